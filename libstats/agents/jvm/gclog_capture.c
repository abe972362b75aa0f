#include "gclog_capture.h"

#include "common/hotspot/internals.h"
#include "common/hotspot/jdk.h"
#include "common/hotspot/vmstructs.h"
#include "common/launch/warn.h"
#include "common/os/thread.h"
#include "diagnostic_command.h"
#include "heap.h"
#include "log_ring.h"

#include <dirent.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#define LOG_NAME "vmctop-gc-log"

enum {
    RELEASE_STEP = 64 << 10,
    DECORATOR_GRACE_MS = 20,
    REQUIRED_TAG_SETS = 2,
    MAX_TAG_SETS = 10,
    WRITER_GONE = -1,
    WRITER_UNKNOWN = -2
};

/* The log is a memfd and never a pipe: a full pipe would block the JVM, or make it print warnings.
 */
static struct {
    /* The worker reads the other fields only after it has seen this set, and while it is set no
     * other thread writes them. */
    _Atomic bool is_enabled;
    int fd, writer_fd; /* ours, and the one that HotSpot opened */
    uint64_t started_ns;
    bool has_output, uses_ring;
    struct stat identity;
    off_t read_offset, released_offset;
    size_t begin, end; /* of the unread part of `text` */
    char text[16 << 10];
} file;

static JavaVM *jvm;
static diagnostic_command *execute;
static bool is_available, gets_vm_death;

/* The cycles cannot do without the first REQUIRED_TAG_SETS. */
static struct tag_set { const char *tags, *level; } selection[MAX_TAG_SETS];
static size_t selected;

/* Returns NULL, or the reason why a log would harm the process in its current state. */
static const char *find_obstacle(void) {
    /* CRaC refuses to checkpoint a process that has a descriptor which it cannot restore. */
    if (internals_may_checkpoint())
        return "the JVM is set up for a CRaC checkpoint";
    /* The file's size only grows, and at the limit the JVM would print warnings on stdout. */
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) != 0 || limit.rlim_cur != RLIM_INFINITY)
        return "a file size limit is set (ulimit -f)";
    /* The log would get that descriptor's number, and keep the program's output in memory. */
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0)
            return "stdin, stdout or stderr is closed (redirect it to /dev/null instead)";
    return NULL;
}

const char *gclog_init(JNIEnv *jni, const struct libjvm *libjvm) {
    if (jdk_running().lacks_unified_log)
        return "this JDK has no unified log";
    execute = diagnostic_command_find(jni, libjvm);
    if (!execute || (*jni)->GetJavaVM(jni, &jvm) != JNI_OK)
        return "this JDK release is unknown, and has neither symbols nor the module jdk.management";
    if (access("/proc/self/fd", X_OK) != 0)
        return "/proc is not mounted";
    const char *obstacle = find_obstacle();
    is_available = !obstacle;
    return obstacle;
}

bool gclog_is_available(void) {
    return is_available;
}

/* Asynchronous outputs share one buffer, so our many lines would push out the user's. */
static bool is_asynchronous(void) {
    return vmstructs_has_argument("-Xlog:async");
}

bool gclog_has_zgc_tables(void) {
    return !is_asynchronous();
}

static bool is_paced(struct collector collector) {
    return collector.kind == COLLECTOR_SHENANDOAH && vmstructs_flag_is_on("ShenandoahPacing");
}

/* Pacing is the end of a table of a hundred lines, which Shenandoah logs outside its pauses. */
bool gclog_has_stalls(struct collector collector) {
    return collector.is_concurrent && !(is_paced(collector) && is_asynchronous());
}

static void select_tag_set(const char *tags, const char *level) {
    selection[selected++] = (struct tag_set){tags, level};
}

/* Every line lengthens the pause. */
static void select_tags(struct collector collector, const struct agent_options *options) {
    /* G1 never runs two collections in one pause, so the observer can measure its spaces itself. */
    struct vmc_gauges readable = heap_measure(HEAP_RUNNING);
    bool measures_metaspace = collector.kind == COLLECTOR_G1 && options->jvmti &&
                              VMC_KNOWS(&readable, VMC_GAUGE_META_USED_BYTES);
    bool is_zgc = collector.kind == COLLECTOR_Z;
    selected = 0;
    select_tag_set("gc", "info");
    select_tag_set("safepoint", "info");
    /* These two log nothing until the JVM runs out of threads or of metaspace. */
    select_tag_set("os+thread", "warning");
    select_tag_set("gc+metaspace+freelist+oom", "info");
    if (is_paced(collector) && gclog_has_stalls(collector))
        select_tag_set("gc+stats", "info");
    if (is_zgc) {
        select_tag_set("gc+start", "info");
        select_tag_set("gc+phases", "info");
    } else if (!measures_metaspace) {
        select_tag_set("gc+metaspace", "info");
    }
    if (is_zgc ? gclog_has_zgc_tables() : collector.has_contiguous_spaces)
        select_tag_set("gc+heap", "info");
    if (!options->references || is_asynchronous())
        return;
    if (collector.is_concurrent)
        select_tag_set("gc+ref", "info");
    else
        select_tag_set("gc+phases+ref", "debug");
}

/* A refusal shows only in the reply's text. An output that already existed is not ours. A tag set
 * under which this release logs nothing is only remarked on. */
static bool is_acceptance(const char *reply) {
    static const char exists[] = "Output options for existing outputs are ignored.\n";
    static const char unused[] = "No tag set matches";
    if (file.has_output && strncmp(reply, exists, strlen(exists)) == 0)
        reply += strlen(exists);
    return !*reply || strncmp(reply, unused, strlen(unused)) == 0;
}

/* Creates our output or changes its tags, with the diagnostic command VM.log. */
static bool configure(JNIEnv *jni, const char *decorators, const char *tags) {
    char command[320];
    snprintf(command, sizeof command,
             "VM.log output=/proc/self/fd/%d output_options=filecount=0 decorators=%s what=%s",
             file.fd, decorators, tags);
    jstring request = (*jni)->NewStringUTF(jni, command);
    jstring reply = request ? execute(jni, request) : NULL;
    const char *text =
        reply && !(*jni)->ExceptionCheck(jni) ? (*jni)->GetStringUTFChars(jni, reply, NULL) : NULL;
    (*jni)->ExceptionClear(jni);
    if (!text)
        return false;
    bool done = is_acceptance(text);
    file.has_output |= done;
    (*jni)->ReleaseStringUTFChars(jni, reply, text);
    return done;
}

/* At the level `error`, our tag sets log next to nothing. */
static bool configure_sets(JNIEnv *jni, const char *decorators, const struct tag_set *sets,
                           size_t count, bool is_silent) {
    char list[192] = "";
    for (const struct tag_set *set = sets; set < sets + count; set++) {
        size_t length = strlen(list);
        snprintf(list + length, sizeof list - length, "%s%s=%s", length ? "," : "", set->tags,
                 is_silent ? "error" : set->level);
    }
    return configure(jni, decorators, list);
}

/* One tag that the JVM does not know makes it refuse them all. Each optional set is then tried
 * alone and silently, so that the rest still start at one moment. */
static bool configure_selection(JNIEnv *jni, const char *decorators, bool is_silent) {
    if (configure_sets(jni, decorators, selection, selected, is_silent))
        return true;
    size_t known = REQUIRED_TAG_SETS;
    for (size_t i = known; i < selected; i++)
        if (configure_sets(jni, decorators, &selection[i], 1, true))
            selection[known++] = selection[i];
    selected = known;
    return configure_sets(jni, decorators, selection, selected, is_silent);
}

/* Native code may have closed a descriptor, and its number may now be one of the program's. */
static bool is_the_log(int fd) {
    struct stat now;
    return fstat(fd, &now) == 0 && now.st_ino == file.identity.st_ino &&
           now.st_dev == file.identity.st_dev;
}

/* Finds the descriptor that the JVM writes through. It checks names first, because a stat of the
 * program's files could hang on a dead file server. */
static int find_writer(void) {
    DIR *descriptors = opendir("/proc/self/fd");
    int found = descriptors ? WRITER_GONE : WRITER_UNKNOWN;
    for (struct dirent *entry; descriptors && found < 0 && (entry = readdir(descriptors));) {
        char target[64] = "";
        int fd = (int)strtol(entry->d_name, NULL, 10);
        if (readlinkat(dirfd(descriptors), entry->d_name, target, sizeof target - 1) > 0 &&
            strstr(target, "memfd:" LOG_NAME) && fd != file.fd && is_the_log(fd))
            found = fd;
    }
    if (descriptors)
        closedir(descriptors);
    return found;
}

/* HotSpot attaches an output to its tag sets before it sets that output's decorators. On JDK 11, a
 * thread that is logging meanwhile then prints a decoration that was never formatted, and crashes.
 * So the output is created silent, and gclog_enable changes only its levels. */
static bool create_output(JNIEnv *jni, bool is_late) {
    /* The ring adds the timestamp as a line is written, which is too late for an asynchronous log.
     * In a running JVM, only VMDeath can keep the installation from racing with the shutdown. */
    bool may_use_ring = !is_asynchronous() && (!is_late || gets_vm_death) && log_ring_can_install();
    file.has_output = file.uses_ring = false;
    /* Nothing is ever logged under this selection, so no thread is using the replaced stream. */
    if (may_use_ring && configure(jni, "none", "gc+phases+ref=error")) {
        file.writer_fd = find_writer();
        file.uses_ring = log_ring_install(file.writer_fd);
    }
    if (file.uses_ring)
        return true;
    if (!configure_selection(jni, "tn", true))
        return false;
    file.writer_fd = find_writer();
    /* A thread may have formatted its decorations before its tag set had the timestamp. It gets
     * time to finish its line, since JDK 11 offers no way to wait for it. */
    if (is_late && !jdk_running().waits_for_log_writers)
        poll(NULL, 0, DECORATOR_GRACE_MS);
    return true;
}

static const char *open_file(JNIEnv *jni, bool is_late) {
    const char *obstacle = find_obstacle();
    if (obstacle)
        return obstacle;
    file.fd = memfd_create(LOG_NAME, MFD_CLOEXEC);
    if (file.fd < 0)
        return "memfd_create failed";
    if (fstat(file.fd, &file.identity) == 0 && create_output(jni, is_late))
        return NULL;
    close(file.fd);
    return "the JVM refused VM.log";
}

const char *gclog_open(JNIEnv *jni, struct collector collector, const struct agent_options *options,
                       bool is_late) {
    gets_vm_death = options->jvmti;
    select_tags(collector, options);
    const char *reason = open_file(jni, is_late);
    is_available = !reason;
    return reason;
}

/* If the output is removed just before a command of ours, that command creates a new one, which
 * may have the same descriptor but does not have the ring. */
static bool has_lost_output(void) {
    return (file.writer_fd != WRITER_UNKNOWN && !is_the_log(file.writer_fd)) ||
           (file.uses_ring && !log_ring_is_open());
}

const char *gclog_enable(JNIEnv *jni) {
    /* If the output was removed meanwhile, the worker notices that and starts again. */
    if (!has_lost_output() && !configure_selection(jni, file.uses_ring ? "none" : "tn", false)) {
        gclog_close(jni);
        return "the JVM refused VM.log";
    }
    file.read_offset = file.released_offset = 0;
    file.begin = file.end = 0;
    file.started_ns = vmc_now();
    file.is_enabled = true;
    return NULL;
}

/* An output that was only reconfigured still exists, and would fill its file for ever. */
void gclog_close(JNIEnv *jni) {
    if (!is_the_log(file.fd))
        return;
    if (jni && find_writer() != WRITER_GONE)
        configure(jni, "none", "all=off");
    close(file.fd);
}

uint64_t gclog_started_ns(void) {
    return file.is_enabled ? file.started_ns : 0;
}

bool gclog_was_removed(void) {
    return file.is_enabled && has_lost_output();
}

static void *reopen(void *unused) {
    (void)unused;
    JNIEnv *jni = libjvm_attach_thread(jvm, GCLOG_SETUP_THREAD);
    gclog_close(jni);
    if (!jni) {
        /* This prints nothing, because the JVM also closes the output when it shuts down. */
        warn_leave_note("the GC log was switched off, and it cannot be started again");
        return NULL;
    }
    const char *reason = open_file(jni, true);
    if (!reason)
        reason = gclog_enable(jni);
    (*jvm)->DetachCurrentThread(jvm);
    if (reason)
        warn_once("the GC log was switched off, and %s", reason);
    return NULL;
}

void gclog_restart(void) {
    file.is_enabled = false;
    vmci_start_thread(reopen, NULL, NULL);
}

static size_t read_more(char *to, size_t capacity) {
    if (file.uses_ring)
        return log_ring_read(to, capacity, file.fd, &file.read_offset);
    ssize_t got = pread(file.fd, to, capacity, file.read_offset);
    file.read_offset += got > 0 ? got : 0;
    return got > 0 ? (size_t)got : 0;
}

static bool refill(void) {
    if (file.is_enabled && !is_the_log(file.fd))
        file.is_enabled = false;
    if (!file.is_enabled)
        return false;
    /* Give the pages that have been read back to the kernel. */
    off_t releasable = file.read_offset / RELEASE_STEP * RELEASE_STEP;
    if (releasable > file.released_offset &&
        fallocate(file.fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, file.released_offset,
                  releasable - file.released_offset) == 0)
        file.released_offset = releasable;
    size_t partial = file.end - file.begin;
    if (partial == sizeof file.text)
        partial = 0; /* no line of interest is that long */
    memmove(file.text, file.text + file.begin, partial);
    size_t got = read_more(file.text + partial, sizeof file.text - partial);
    file.begin = 0;
    file.end = partial + got;
    return got > 0;
}

const char *gclog_next_line(void) {
    do {
        char *line = file.text + file.begin;
        char *newline = memchr(line, '\n', file.end - file.begin);
        if (newline) {
            *newline = '\0';
            file.begin = (size_t)(newline + 1 - file.text);
            return line;
        }
    } while (refill());
    return NULL;
}
