/* Gets a dump's bytes into memory, and lets them go. */
#include "heap/dump.h"
#include "heap/place.h"
#include "source/guard.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

enum {
    UNPACK_STEP = 1 << 20
};

static const char fix_room[] = "set TMPDIR to a folder with more room, or unpack it with gunzip";

/* It has no name, so it is gone however we end. */
static int open_scratch(struct heap_job *job) {
    const char *chosen = getenv("TMPDIR");
    const char *const folders[] = {chosen ? chosen : "", "/var/tmp", "/tmp"};
    for (size_t i = 0; i < COUNT_OF(folders); i++) {
        int fd = open(folders[i], O_TMPFILE | O_EXCL | O_RDWR | O_CLOEXEC, S_IRUSR | S_IWUSR);
        if (fd >= 0)
            return fd;
    }
    problem_set(&job->problem, fix_room, "cannot make a file to unpack it into: %s",
                strerror(errno));
    return -1;
}

static bool append(int scratch, const char *bytes, size_t size, struct heap_job *job) {
    errno = ENOSPC;
    bool has_room = place_room(scratch, getpid()) >= (double)size;
    if (has_room && write(scratch, bytes, size) == (ssize_t)size)
        return true;
    return problem_set(&job->problem, fix_room, "cannot unpack it: %s",
                       strerror(has_room ? errno : ENOSPC));
}

static bool copy_unpacked(gzFile packed, off_t size, int scratch, struct heap_job *job) {
    char *buffer = memory_resize(NULL, UNPACK_STEP, 1);
    bool is_fine = true, is_dump = true;
    uint64_t total = 0;
    /* What is no dump is not worth unpacking: its start is enough for the error. */
    for (int got; is_fine && is_dump && (got = gzread(packed, buffer, UNPACK_STEP)) > 0;) {
        is_dump = total || strncmp(buffer, HPROF_MAGIC, strlen(HPROF_MAGIC)) == 0;
        total += (size_t)got;
        is_fine = append(scratch, buffer, (size_t)got, job) &&
                  job_report(job, "unpacking", (double)gzoffset(packed) / (double)size);
    }
    free(buffer);
    int error;
    gzerror(packed, &error);
    if (is_fine && error != Z_OK)
        return job_damaged(job, (uint64_t)gzoffset(packed), "its gzip data %s",
                           error == Z_BUF_ERROR ? "ends too soon" : "cannot be unpacked");
    return is_fine;
}

static bool map(struct dump *dump, int fd, struct heap_job *job) {
    struct stat status;
    if (fstat(fd, &status) != 0)
        return problem_set(&job->problem, "copy it to a local disk", "%s", strerror(errno));
    off_t size = status.st_size;
    if (size <= 0)
        return job_damaged(job, 0, "it is empty");
    if (size >> OFFSET_BITS)
        return job_over_limit(job, (uint64_t)size, UINT64_C(1) << OFFSET_BITS, "bytes");
    if ((dump->fd = fcntl(fd, F_DUPFD_CLOEXEC, 0)) < 0)
        return problem_set(&job->problem, "check the limit on open files", "%s", strerror(errno));
    void *bytes = mmap(NULL, (size_t)size, PROT_READ, MAP_PRIVATE, fd, 0);
    if (bytes == MAP_FAILED) {
        problem_set(&job->problem, "check `ulimit -v`, or copy it to a local disk",
                    "cannot map it: %s", strerror(errno));
        close(dump->fd);
        return false;
    }
    dump->modified = status.st_mtim;
    dump->bytes = bytes;
    dump->size = (size_t)size;
    return true;
}

bool dump_map(struct dump *dump, int fd, struct heap_job *job) {
    char magic[2];
    struct stat status;
    if (pread(fd, magic, 2, 0) != 2 || memcmp(magic, "\x1f\x8b", 2) != 0 || fstat(fd, &status) != 0)
        return map(dump, fd, job);
    int scratch = open_scratch(job);
    if (scratch < 0)
        return false;
    gzFile packed = gzdopen(fcntl(fd, F_DUPFD_CLOEXEC, 0), "r");
    bool is_mapped = packed ? copy_unpacked(packed, status.st_size, scratch, job)
                            : problem_set(&job->problem, "check the limit on open files",
                                          "cannot unpack it: %s", strerror(errno));
    is_mapped = is_mapped && map(dump, scratch, job);
    gzclose(packed);
    close(scratch);
    return is_mapped;
}

static bool is_unchanged(const struct dump *dump) {
    struct stat status;
    return fstat(dump->fd, &status) == 0 && (size_t)status.st_size == dump->size &&
           status.st_mtim.tv_sec == dump->modified.tv_sec &&
           status.st_mtim.tv_nsec == dump->modified.tv_nsec;
}

/* A cut within a page, or a file that is written anew, gives other bytes and no fault. */
bool dump_guard(const struct dump *dump, void (*read)(void *), void *context) {
    return guard_mapping(dump->bytes, dump->size, read, context) && is_unchanged(dump);
}

void dump_close(struct dump *dump) {
    if (dump->bytes) {
        munmap((void *)dump->bytes, dump->size);
        close(dump->fd);
    }
    for (size_t i = 0; i < dump->type_count; i++)
        free(dump->types[i].name);
    free(dump->strings.items);
    free(dump->class_names.items);
    free(dump->roots.items);
    free(dump->types);
    free(dump->slots);
    free(dump->fields);
    free(dump->objects);
    free(dump->index);
}
