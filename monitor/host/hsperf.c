#include "host/hsperf.h"

#include "common/hotspot/naming.h"
#include "common/hotspot/perfdata.h"
#include "host/open_in_root.h"
#include "host/procfs.h"
#include "util/sigbus.h"
#include "util/timeout.h"
#include "util/times.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

enum {
    /* The most that -XX:PerfDataMemorySize allows. */
    MAX_FILE_BYTES = 2 << 20
};

struct hsperf_counter {
    const char *name, *text; /* `text` is NULL for a number */
    size_t name_length;
    int64_t number;
};

/* Returns the entry's length, or 0 if it is malformed or longer than `available`. */
static size_t parse_entry(char *at, size_t available, struct hsperf_counter *counter) {
    struct perf_entry entry;
    if (available < sizeof entry)
        return 0;
    memcpy(&entry, at, sizeof entry);
    bool is_text = entry.type == 'B' && entry.vector_length;
    bool is_number = entry.type == 'J' && !entry.vector_length;
    uint64_t data_end =
        (uint64_t)entry.data_offset + (is_text ? entry.vector_length : sizeof counter->number);
    if (!(is_text || is_number) || entry.length > available || data_end > entry.length ||
        entry.name_offset < sizeof entry || entry.name_offset >= entry.data_offset ||
        !memchr(at + entry.name_offset, '\0', entry.data_offset - entry.name_offset))
        return 0;
    *counter = (struct hsperf_counter){.name = at + entry.name_offset};
    counter->name_length = strlen(counter->name);
    if (is_text) {
        at[data_end - 1] = '\0';
        counter->text = at + entry.data_offset;
    } else {
        memcpy(&counter->number, at + entry.data_offset, sizeof counter->number);
    }
    return entry.length;
}

static enum hsperf_result parse(struct hsperf *perf, size_t size) {
    struct perf_prologue prologue;
    if (size < sizeof prologue)
        return HSPERF_DAMAGED;
    memcpy(&prologue, perf->bytes, sizeof prologue);
    if (memcmp(prologue.magic, "\xca\xfe\xc0\xc0", sizeof prologue.magic) != 0 ||
        prologue.major != 2 ||
        prologue.is_little_endian != (__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__))
        return HSPERF_DAMAGED;
    if (!prologue.is_ready)
        return HSPERF_STARTING;
    if (prologue.used > size || prologue.first_entry > prologue.used || !prologue.entries ||
        prologue.entries > size / sizeof(struct perf_entry))
        return HSPERF_DAMAGED;
    perf->counters = xcalloc(prologue.entries, sizeof *perf->counters);
    for (size_t at = prologue.first_entry; perf->count < prologue.entries; perf->count++) {
        size_t length =
            parse_entry(perf->bytes + at, prologue.used - at, &perf->counters[perf->count]);
        /* HotSpot counts a new entry before it fills it in. */
        if (!length && perf->count && perf->count + 1 == prologue.entries)
            break;
        if (!length)
            return HSPERF_DAMAGED;
        at += length;
    }
    return HSPERF_OK;
}

enum hsperf_result hsperf_parse(char *bytes, size_t size, struct hsperf *perf) {
    *perf = (struct hsperf){0};
    perf->bytes = bytes;
    enum hsperf_result result = parse(perf, size);
    if (result != HSPERF_OK)
        hsperf_free(perf);
    return result;
}

void hsperf_free(struct hsperf *perf) {
    free(perf->bytes);
    free(perf->counters);
    *perf = (struct hsperf){0};
}

struct read_job {
    struct jvm jvm;
    char guessed_path[320]; /* in our own /tmp, for a JVM whose maps we may not read */
    struct hsperf_file file;
    bool keeps_file;
    enum hsperf_result result;
    char *bytes;
    size_t size;
    bool is_outside_tmp, is_from_memory;
};

static int open_guess(const char *path, int flags) {
    int tmp = open("/tmp", O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (tmp < 0)
        return -errno;
    int fd = openat_in_root(tmp, path, flags);
    close(tmp);
    return fd;
}

/* Try the JVM's /tmp first, because after a chroot the maps show paths from the outer root. */
static int open_mapped(struct read_job *job, int flags) {
    const struct jvm *jvm = &job->jvm;
    const char *directory = strstr(jvm->perf_file, "/hsperfdata_");
    char tmp_path[sizeof jvm->perf_file + sizeof "/tmp"];
    snprintf(tmp_path, sizeof tmp_path, "/tmp%s", directory ? directory : "");
    int fd = open_in_root(jvm->process.pid, tmp_path, flags);
    struct stat status;
    if (fd >= 0 && fstat(fd, &status) == 0 && status.st_ino == jvm->perf_inode)
        return fd;
    if (fd >= 0)
        close(fd);
    job->is_outside_tmp = true;
    return open_in_root(jvm->process.pid, jvm->perf_file, flags);
}

/* An older file was left by an earlier JVM with the same pid. */
static bool is_newer_than_process(const struct hsperf *perf, const struct jvm *jvm) {
    static const double rounding_ms = 20;
    return time_now_ms() - hsperf_number(perf, "sun.rt.createVmBeginTime") <=
           procfs_uptime_s(jvm->process.start_ticks) * 1000 + rounding_ms;
}

/* A page of any other file system might have to come from a server, and stop us. */
static bool is_local(int fd) {
    static const unsigned types[] = {TMPFS_MAGIC, EXT4_SUPER_MAGIC, XFS_SUPER_MAGIC,
                                     BTRFS_SUPER_MAGIC, OVERLAYFS_SUPER_MAGIC};
    struct statfs system;
    bool is_known = fstatfs(fd, &system) == 0;
    for (size_t i = 0; is_known && i < COUNT_OF(types); i++)
        if ((unsigned)system.f_type == types[i])
            return true;
    return false;
}

static void read_file(struct read_job *job) {
    const struct jvm *jvm = &job->jvm;
    int flags = O_PATH | O_NOFOLLOW;
    int fd = reopen_regular_file(jvm->is_verified ? open_mapped(job, flags)
                                                  : open_guess(job->guessed_path, flags));
    job->result = fd == -EACCES || !jvm->is_verified ? HSPERF_DENIED : HSPERF_DELETED;
    if (fd < 0)
        return;
    struct stat status;
    if (fstat(fd, &status) == 0 &&
        (jvm->is_verified ? status.st_ino == jvm->perf_inode : status.st_uid == jvm->process.uid)) {
        size_t size = status.st_size < MAX_FILE_BYTES ? (size_t)status.st_size : MAX_FILE_BYTES;
        job->bytes = xreallocarray(NULL, size + 1, 1);
        ssize_t got = pread(fd, job->bytes, size, 0);
        job->size = got > 0 ? (size_t)got : 0;
        job->result = HSPERF_OK;
    }
    if (job->keeps_file && job->size && is_local(fd)) {
        void *mapping = mmap(NULL, job->size, PROT_READ, MAP_SHARED | MAP_POPULATE, fd, 0);
        job->file = (struct hsperf_file){mapping == MAP_FAILED ? NULL : mapping, job->size};
    }
    close(fd);
}

static void run_read_job(void *data) {
    struct read_job *job = data;
    struct jvm *jvm = &job->jvm;
    if (jvm->is_verified && !*jvm->perf_file)
        job->result = HSPERF_OFF;
    else if (jvm->is_perf_file_deleted)
        job->result = HSPERF_DELETED;
    else
        read_file(job);
    if (job->result == HSPERF_OK || !jvm->is_verified)
        return;
    job->bytes = perf_memory_copy(jvm->process.pid, &jvm->perf_memory, MAX_FILE_BYTES, &job->size);
    job->is_from_memory = job->bytes;
    if (job->is_from_memory)
        job->result = HSPERF_OK;
}

/* Maps the file into `*kept`, unless that is NULL. */
static enum hsperf_result read_counters(struct jvm *jvm, struct hsperf_file *kept,
                                        struct hsperf *perf) {
    *perf = (struct hsperf){0};
    /* A pid in a container is not unique, so the file's name proves nothing. */
    if (!jvm->is_verified && jvm->process.inner_pid != jvm->process.pid)
        return HSPERF_DENIED;
    struct read_job job = {.jvm = *jvm, .keeps_file = kept};
    if (!jvm->is_verified)
        snprintf(job.guessed_path, sizeof job.guessed_path, "hsperfdata_%s/%d",
                 identity_user_name(jvm->process.uid), jvm->process.inner_pid);
    if (!run_with_timeout(run_read_job, &job, sizeof job))
        return HSPERF_STUCK;
    if (kept)
        *kept = job.file;
    jvm->perf_memory = job.jvm.perf_memory;
    if (job.result != HSPERF_OK)
        return job.result;
    enum hsperf_result result = hsperf_parse(job.bytes, job.size, perf);
    perf->is_outside_tmp = job.is_outside_tmp && !job.is_from_memory;
    perf->is_from_memory = job.is_from_memory;
    if (result != HSPERF_OK || jvm->is_verified || is_newer_than_process(perf, jvm))
        return result;
    hsperf_free(perf);
    return HSPERF_DENIED;
}

enum hsperf_result hsperf_read(struct jvm *jvm, struct hsperf *perf) {
    return read_counters(jvm, NULL, perf);
}

struct copy_job {
    struct hsperf_file file;
    char *bytes;
};

static void copy_mapping(void *data) {
    const struct copy_job *job = data;
    memcpy(job->bytes, job->file.mapping, job->file.size);
}

enum hsperf_result hsperf_read_again(struct jvm *jvm, struct hsperf_file *file,
                                     struct hsperf *perf) {
    /* A guessed file is not kept, since the JVM may yet replace a stale one. */
    if (!file->mapping)
        return read_counters(jvm, jvm->is_verified ? file : NULL, perf);
    struct copy_job job = {*file, xreallocarray(NULL, file->size, 1)};
    bool is_whole = sigbus_protect(file->mapping, file->size, copy_mapping, &job);
    enum hsperf_result result = hsperf_parse(job.bytes, is_whole ? file->size : 0, perf);
    if (result != HSPERF_OK)
        hsperf_close(file);
    return result;
}

static void unmap_file(void *data) {
    const struct hsperf_file *file = data;
    munmap(file->mapping, file->size);
}

/* The last user of a deleted file waits for the disk. */
void hsperf_close(struct hsperf_file *file) {
    if (file->mapping)
        run_with_timeout(unmap_file, file, sizeof *file);
    *file = (struct hsperf_file){0};
}

/* Too few of the counters are looked up to repay sorting them. */
static const struct hsperf_counter *find(const struct hsperf *perf, const char *name) {
    size_t length = strlen(name);
    for (size_t i = 0; i < perf->count; i++)
        if (perf->counters[i].name_length == length &&
            memcmp(perf->counters[i].name, name, length) == 0)
            return &perf->counters[i];
    return NULL;
}

double hsperf_number(const struct hsperf *perf, const char *name_format, ...) {
    char name[128];
    va_list arguments;
    va_start(arguments, name_format);
    vsnprintf(name, sizeof name, name_format, arguments);
    va_end(arguments);
    const struct hsperf_counter *counter = find(perf, name);
    return counter && !counter->text && counter->number >= 0 ? (double)counter->number : NAN;
}

const char *hsperf_text(const struct hsperf *perf, const char *name) {
    const struct hsperf_counter *counter = find(perf, name);
    return counter ? counter->text : NULL;
}

double hsperf_start_time(const struct hsperf *perf, double process_start_time) {
    double time = hsperf_number(perf, "sun.rt.createVmBeginTime");
    /* That counter is by the date of the time, which may have been changed since. */
    return time > process_start_time - 1000 && time <= time_now_ms() ? time : NAN;
}

void hsperf_name(const struct hsperf *perf, const struct jvm *jvm, char *name, size_t size) {
    const char *command = hsperf_text(perf, "sun.rt.javaCommand");
    const char *options = hsperf_text(perf, "java.rt.vmArgs");
    /* HotSpot may have truncated the options before the main module's. */
    bool has_main_module =
        (options && strstr(options, NAMING_MODULE_OPTION)) ||
        (command && strncmp(command, jvm->name, strlen(jvm->name)) == 0 && strchr(jvm->name, '.'));
    if (jvm->is_name_certain || !command || !*command)
        snprintf(name, size, "%s", jvm->name);
    else
        naming_from_command(command, hsperf_text(perf, "java.property.java.class.path"),
                            has_main_module, name, size);
}
