#include "gclog.h"

#include "heap.h"
#include "vmstructs.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    RELEASE_STEP = 64 << 10
};

/* A memfd, never a pipe: one that fills up hangs the JVM or makes it complain on stderr. */
static struct {
    _Atomic int fd; /* set last: the reading thread already runs */
    struct stat identity;
    off_t read_offset, released_offset;
    size_t begin, end;
    char text[16 << 10];
} file = {.fd = -1};

typedef jstring JNICALL execute_command(JNIEnv *, jstring);
typedef execute_command *const *JNICALL get_management(jint version);

static execute_command *find_executor(void *libjvm, const struct jdk *jdk) {
    get_management *get = (get_management *)dlsym(libjvm, "JVM_GetManagement");
    execute_command *const *interface = get ? get(jdk->management_version) : NULL;
    return interface ? interface[jdk->command_slot] : NULL;
}

static bool run_command(JNIEnv *jni, execute_command *execute, const char *command) {
    jstring request = (*jni)->NewStringUTF(jni, command);
    jstring answer = request ? execute(jni, request) : NULL;
    bool threw = (*jni)->ExceptionCheck(jni);
    (*jni)->ExceptionClear(jni);
    /* A refusal is only told in the answer's text. */
    return !threw && answer && (*jni)->GetStringLength(jni, answer) == 0;
}

const char *gclog_start(JNIEnv *jni, void *libjvm, const struct jdk *jdk, bool references) {
    execute_command *execute = jdk ? find_executor(libjvm, jdk) : NULL;
    if (!execute)
        return "this JDK release is not supported";
    /* The file's size only grows, and at the limit the JVM would complain on stdout. */
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) != 0 || limit.rlim_cur != RLIM_INFINITY)
        return "a file size limit is set (ulimit -f)";
    int fd = memfd_create("vmctop-gc-log", MFD_CLOEXEC);
    if (fd < 0)
        return "memfd_create failed";
    /* Asynchronous logs share one buffer, and our many lines would push out the user's. */
    references = references && !vmstructs_has_argument("-Xlog:async");
    /* Every line lengthens the pause. Sizes are wanted from the log only between the collections
     * of one pair, which G1 never has, or where the callbacks cannot read them. */
    bool shares_pairs = heap_collector() != COLLECTOR_G1;
    struct vmc_gauges readable = heap_measure(MOMENT_RUNNING);
    bool metaspace = shares_pairs || !VMC_KNOWS(&readable, VMC_GAUGE_META_USED_BYTES);
    char command[256];
    snprintf(command, sizeof command,
             "VM.log output=/proc/self/fd/%d output_options=filecount=0 decorators=tn "
             "what=gc,safepoint%s%s%s",
             fd, shares_pairs ? ",gc+heap" : "", metaspace ? ",gc+metaspace" : "",
             references ? ",gc+phases+ref=debug" : "");
    if (fstat(fd, &file.identity) != 0 || !run_command(jni, execute, command)) {
        close(fd);
        return "the JVM refused VM.log";
    }
    file.fd = fd;
    return NULL;
}

bool gclog_is_on(void) {
    return file.fd >= 0;
}

/* Native code may have closed our descriptor, and its number may now be one of the program's. */
static bool is_still_ours(void) {
    struct stat now;
    return fstat(file.fd, &now) == 0 && now.st_ino == file.identity.st_ino &&
           now.st_dev == file.identity.st_dev;
}

static bool refill(void) {
    if (file.fd < 0)
        return false;
    if (!is_still_ours()) {
        file.fd = -1;
        return false;
    }
    off_t releasable = file.read_offset / RELEASE_STEP * RELEASE_STEP;
    if (releasable > file.released_offset &&
        fallocate(file.fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, file.released_offset,
                  releasable - file.released_offset) == 0)
        file.released_offset = releasable;
    size_t partial = file.end - file.begin;
    if (partial == sizeof file.text)
        partial = 0; /* no line of interest is that long */
    memmove(file.text, file.text + file.begin, partial);
    ssize_t got = pread(file.fd, file.text + partial, sizeof file.text - partial, file.read_offset);
    got = got > 0 ? got : 0;
    file.begin = 0;
    file.end = partial + (size_t)got;
    file.read_offset += got;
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
