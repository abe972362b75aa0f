#include "heap/hprof_file.h"

#include "heap/dump_dir.h"
#include "heap/hprof_parser.h"
#include "util/sigbus.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

enum {
    GUNZIP_BUFFER_BYTES = 1 << 20
};

static const char fix_space[] =
    "set TMPDIR to a directory with more space, or unpack it with gunzip";

/* Tracks the top-level records in the decompressed stream. */
struct framing {
    uint64_t next; /* the offset of the next byte of a record's header */
    uint8_t header[TOP_LEVEL_HEADER_SIZE];
    unsigned filled;
};

static bool is_gzipped(int fd) {
    char magic[2];
    return pread(fd, magic, 2, 0) == 2 && memcmp(magic, "\x1f\x8b", 2) == 0;
}

struct temporary {
    int fd;
    bool is_in_memory;
};

static bool open_temporary(struct temporary *out, struct heap_job *job) {
    const char *tmpdir = getenv("TMPDIR");
    const char *const dirs[] = {tmpdir ? tmpdir : "", "/var/tmp", "/tmp"};
    for (size_t i = 0; i < COUNT_OF(dirs); i++) {
        int dir = open(dirs[i], O_PATH | O_DIRECTORY | O_CLOEXEC);
        if (dir < 0)
            continue;
        out->is_in_memory = dump_dir_is_in_memory(dir);
        out->fd = dump_dir_open_unlinked(dir);
        close(dir);
        if (out->fd >= 0)
            return true;
    }
    error_set_errno(&job->error, errno, fix_space, "cannot create a file to unpack it into");
    return false;
}

static bool could_be_hprof(struct framing *framing, const uint8_t *bytes, uint64_t offset,
                           size_t size) {
    if (!offset && strncmp((const char *)bytes, HPROF_MAGIC, strlen(HPROF_MAGIC)) != 0)
        return false;
    while (framing->next < offset + size) {
        framing->header[framing->filled++] = bytes[framing->next++ - offset];
        if (!hprof_is_top_level_tag(*framing->header))
            return false;
        if (framing->filled == TOP_LEVEL_HEADER_SIZE) {
            framing->next += read_u4(framing->header + TOP_LEVEL_HEADER_SIZE - 4);
            framing->filled = 0;
        }
    }
    return true;
}

/* Zeros become a hole. A heap may hold gigabytes of them, from a small gzip file. */
static bool write_sparse(struct temporary out, const uint8_t *bytes, uint64_t offset, size_t size,
                         struct heap_job *job) {
    struct rlimit limit;
    if ((offset + size) >> OFFSET_BITS)
        return job_fail_limit(job, offset, UINT64_C(1) << OFFSET_BITS, "bytes");
    /* Writing past this limit would raise SIGXFSZ. */
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && offset + size > limit.rlim_cur)
        return error_set_errno(&job->error, EFBIG, "raise `ulimit -f`", "cannot unpack it");
    bool is_hole = !*bytes && memcmp(bytes, bytes + 1, size - 1) == 0;
    bool has_space = is_hole || (dump_dir_free_bytes(out.fd) >= (double)size &&
                                 (!out.is_in_memory || job_can_allocate(job, (double)size)));
    errno = ENOSPC;
    if (is_hole ? ftruncate(out.fd, (off_t)(offset + size)) == 0
                : has_space && pwrite(out.fd, bytes, size, (off_t)offset) == (ssize_t)size)
        return true;
    return error_set_errno(&job->error, errno, fix_space, "cannot unpack it");
}

static bool copy(gzFile compressed, off_t size, struct temporary out, struct heap_job *job) {
    uint8_t *buffer = job_calloc(job, GUNZIP_BUFFER_BYTES, 1);
    struct framing framing = {.next = FILE_HEADER_SIZE};
    bool ok = buffer, is_dump = true;
    uint64_t total = 0;
    for (int got; ok && is_dump && (got = gzread(compressed, buffer, GUNZIP_BUFFER_BYTES)) > 0;) {
        is_dump = could_be_hprof(&framing, buffer, total, (size_t)got);
        ok = write_sparse(out, buffer, total, (size_t)got, job) &&
             job_progress(job, "unpacking", (double)gzoffset(compressed) / (double)size);
        total += (size_t)got;
    }
    free(buffer);
    int error;
    gzerror(compressed, &error);
    if (!ok || error == Z_OK)
        return ok;
    if (error == Z_MEM_ERROR)
        return job_fail_memory(job);
    return job_fail_damaged(job, (uint64_t)gzoffset(compressed), "its gzip data %s",
                            error == Z_BUF_ERROR ? "ends too soon" : "cannot be unpacked");
}

/* Returns an unnamed file with the contents, or -1. It stops early once the output is clearly not
 * HPROF, because that much is enough for the parser's error message. */
static int gunzip(int fd, struct heap_job *job) {
    struct temporary out;
    if (!open_temporary(&out, job))
        return -1;
    struct stat status;
    gzFile compressed =
        fstat(fd, &status) == 0 ? gzdopen(fcntl(fd, F_DUPFD_CLOEXEC, 0), "r") : NULL;
    bool ok = compressed ? copy(compressed, status.st_size, out, job)
                         : error_set_errno(&job->error, errno, "check the limit on open files",
                                           "cannot unpack it");
    gzclose(compressed);
    if (ok)
        return out.fd;
    close(out.fd);
    return -1;
}

int hprof_file_open(struct heap_job *job) {
    struct stat status;
    int fd = open(job->path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (fd >= 0 && fstat(fd, &status) == 0 && S_ISREG(status.st_mode))
        return fd;
    job->is_bad_input = true;
    error_set(&job->error, "name an HPROF file that you can read, or a JVM's pid", "%s",
              fd < 0 ? strerror(errno) : "it is not a regular file");
    if (fd >= 0)
        close(fd);
    return -1;
}

static bool map_file(struct hprof *dump, int fd, struct heap_job *job) {
    struct stat status;
    if (fstat(fd, &status) != 0)
        return error_set(&job->error, "copy it to a local disk", "%s", strerror(errno));
    off_t size = status.st_size;
    if (size <= 0)
        return job_fail_damaged(job, 0, "it is empty");
    if (size >> OFFSET_BITS)
        return job_fail_limit(job, (uint64_t)size, UINT64_C(1) << OFFSET_BITS, "bytes");
    void *bytes = mmap(NULL, (size_t)size, PROT_READ, MAP_PRIVATE, fd, 0);
    if (bytes == MAP_FAILED)
        return error_set_errno(&job->error, errno, "check `ulimit -v`, or copy it to a local disk",
                               "cannot map it");
    dump->fd = fd;
    dump->modified = status.st_mtim;
    dump->bytes = bytes;
    dump->size = (size_t)size;
    return true;
}

bool hprof_file_map(struct hprof *dump, int fd, struct heap_job *job) {
    if (is_gzipped(fd)) {
        int compressed = fd;
        fd = gunzip(compressed, job);
        close(compressed);
    }
    if (fd >= 0 && !map_file(dump, fd, job))
        close(fd);
    return dump->bytes;
}

static bool is_unchanged(const struct hprof *dump) {
    struct stat status;
    return fstat(dump->fd, &status) == 0 && (size_t)status.st_size == dump->size &&
           status.st_mtim.tv_sec == dump->modified.tv_sec &&
           status.st_mtim.tv_nsec == dump->modified.tv_nsec;
}

/* Truncation within a page, or rewriting, changes the bytes without a SIGBUS. */
bool hprof_file_read(const struct hprof *dump, void (*read)(void *), void *context) {
    return sigbus_protect_with_zeros(dump->bytes, dump->size, read, context) && is_unchanged(dump);
}

void hprof_file_close(struct hprof *dump) {
    if (dump->bytes) {
        munmap((void *)dump->bytes, dump->size);
        close(dump->fd);
    }
    for (size_t i = 0; i < dump->type_count; i++) {
        free(dump->types[i].name);
        free(dump->types[i].loader);
    }
    free(dump->strings.items);
    free(dump->class_names.items);
    free(dump->roots.items);
    free(dump->duplicate_loaders.items);
    free(dump->types);
    free(dump->slots);
    free(dump->fields);
    free(dump->offsets);
    free(dump->objects);
    id_table_free(&dump->class_index);
    id_table_free(&dump->index);
}
