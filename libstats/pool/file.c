#include "file.h"

#include "blocks.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <unistd.h>

#define MIN_BYTES (UINT64_C(4) << 10)
#define MAX_BYTES (UINT64_C(60) << 30) /* what 32-bit refs can address, less the buckets */
#define DEFAULT_BYTES (UINT64_C(64) << 20)

enum {
    DEFAULT_WATERMARK_PCT = 90,
    BYTES_PER_BUCKET = 256
};

int file_set_name(vmc_pool *pool, const char *segment, const char *name) {
    segment = vmci_segment_or_default(segment);
    if (!vmci_segment_is_valid(segment))
        return POOL_FAIL(EINVAL, "a segment's name is " VMC_SEGMENT_RULE ", not '%s'", segment);
    size_t length = name ? strspn(name, VMC_SEGMENT_LETTERS ".") : 0;
    if (length == 0 || length > MAX_POOL_NAME || name[length])
        return POOL_FAIL(EINVAL, "a pool's name is 1 to 64 letters, digits, -, _ or ., not '%s'",
                         name ? name : "");
    snprintf(pool->name, sizeof pool->name, "%s", name);
    snprintf(pool->path, sizeof pool->path, VMC_POOL_PATH_FORMAT, segment, name);
    return 0;
}

static bool write_at(int fd, const void *bytes, size_t size, uint64_t offset) {
    return pwrite(fd, bytes, size, (off_t)offset) == (ssize_t)size;
}

/* The pool starts dirty, so that the first member builds the derived data. */
static bool initialise(int fd, const struct geometry *geometry) {
    /* With ftruncate alone, a full tmpfs would cause SIGBUS at some later store. */
    while (fallocate(fd, 0, 0, (off_t)geometry_file_bytes(geometry)) != 0)
        if (errno != EINTR)
            return false;
    uint32_t dirty = 1;
    uint64_t all_free = block_word(BLOCK_FREE, geometry->end - geometry->first, 0);
    return fchmod(fd, S_IRUSR | S_IWUSR) == 0 && write_at(fd, geometry, sizeof *geometry, 0) &&
           write_at(fd, &dirty, sizeof dirty, offsetof(struct pool_header, dirty)) &&
           write_at(fd, &all_free, sizeof all_free, (uint64_t)geometry->first * GRANULE);
}

static int create_and_link(const vmc_pool *pool, const struct geometry *geometry) {
    if (access(pool->path, F_OK) == 0)
        return EEXIST;
    /* Growing a file past this limit raises SIGXFSZ, which kills the process. */
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < geometry_file_bytes(geometry))
        return EFBIG;
    int fd = open(VMC_SHM_DIR, O_TMPFILE | O_RDWR | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (fd < 0)
        return errno;
    char unnamed[32];
    snprintf(unnamed, sizeof unnamed, "/proc/self/fd/%d", fd);
    bool is_created = initialise(fd, geometry) &&
                      linkat(AT_FDCWD, unnamed, AT_FDCWD, pool->path, AT_SYMLINK_FOLLOW) == 0;
    int error = is_created ? 0 : errno;
    close(fd);
    /* The space may have run out because another member created the same pool first. */
    return error && access(pool->path, F_OK) == 0 ? EEXIST : error;
}

int file_create(const vmc_pool *pool, uint64_t bytes, double watermark_pct) {
    bytes = bytes ? bytes : DEFAULT_BYTES;
    watermark_pct = watermark_pct == 0 ? DEFAULT_WATERMARK_PCT : watermark_pct;
    if (bytes < MIN_BYTES || bytes > MAX_BYTES)
        return POOL_FAIL(EINVAL, "a pool's size is 4K to 60G, not %" PRIu64 " bytes", bytes);
    if (!(watermark_pct > 0 && watermark_pct <= 100))
        return POOL_FAIL(EINVAL, "a pool's watermark is above 0%% and at most 100%%");
    uint64_t granules = granules_for(bytes);
    struct geometry geometry = {
        .magic = POOL_MAGIC,
        .format = POOL_FORMAT,
        .bucket_count = (uint32_t)(bytes / BYTES_PER_BUCKET),
        .watermark_bytes = (uint64_t)((double)(granules * GRANULE) * watermark_pct / 100 + 0.5)};
    if (getrandom(&geometry.pool_id, sizeof geometry.pool_id, 0) != sizeof geometry.pool_id)
        return POOL_FAIL(EIO, "cannot generate an id for pool '%s'", pool->name);
    geometry.first = first_block(geometry.bucket_count);
    geometry.end = geometry.first + (pool_ref)granules;
    geometry.checksum = geometry_checksum(&geometry);
    int error = create_and_link(pool, &geometry);
    if (error == EEXIST)
        return POOL_FAIL(error, "pool '%s' exists already", pool->name);
    if (error == ENOSPC) /* callers would take ENOSPC for a full pool */
        return POOL_FAIL(ENOMEM,
                         "pool '%s' needs %" PRIu64 " bytes, and " VMC_SHM_DIR
                         " has less free; choose a smaller size, or enlarge " VMC_SHM_DIR,
                         pool->name, geometry_file_bytes(&geometry));
    if (error)
        return POOL_FAIL(error, "cannot create %s: %s", pool->path,
                         error == EFBIG ? "the file size limit (ulimit -f) is too low"
                                        : strerror(error));
    return 0;
}

int file_open(vmc_pool *pool) {
    pool->fd = open(pool->path, O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    int error = pool->fd < 0 ? errno : 0;
    if (error == ENOENT)
        return POOL_FAIL(error, "there is no pool '%s' (%s); `vmctop pool create %s` makes it",
                         pool->name, pool->path, pool->name);
    struct stat status;
    /* Another owner could truncate the file, and so crash this process. */
    if ((error ? lstat(pool->path, &status) : fstat(pool->fd, &status)) == 0 &&
        status.st_uid != geteuid())
        return POOL_FAIL(EPERM, "pool '%s' belongs to user %u, and only its owner can use it",
                         pool->name, (unsigned)status.st_uid);
    if (error)
        return POOL_FAIL(error, "cannot open %s: %s", pool->path, strerror(error));
    return 0;
}

static int check_geometry(vmc_pool *pool) {
    struct geometry *geometry = &pool->geometry;
    struct stat status;
    if (fstat(pool->fd, &status) != 0 || !S_ISREG(status.st_mode) ||
        pread(pool->fd, geometry, sizeof *geometry, 0) != sizeof *geometry ||
        geometry->magic != POOL_MAGIC)
        return POOL_DAMAGED(pool, "its file has no pool header");
    if (geometry->format != POOL_FORMAT)
        return POOL_FAIL(EPROTO,
                         "pool '%s' has format version %" PRIu32 ", and this library knows %d; "
                         "use the vmctop that made it, or another name",
                         pool->name, geometry->format, POOL_FORMAT);
    if (!geometry_is_valid(geometry))
        return POOL_DAMAGED(pool, "its header fails its checksum");
    if ((uint64_t)status.st_size != geometry_file_bytes(geometry))
        return POOL_DAMAGED(pool, "its file was truncated or extended");
    if ((uint64_t)status.st_blocks * 512 < geometry_file_bytes(geometry))
        return POOL_DAMAGED(pool, "its file has holes");
    return 0;
}

/* A mapping keeps the file's locks alive, so a child must not inherit it. */
static void *map_file(const vmc_pool *pool, int protection) {
    size_t size = geometry_file_bytes(&pool->geometry);
    void *base = mmap(NULL, size, protection, MAP_SHARED, pool->fd, 0);
    if (base == MAP_FAILED)
        return NULL;
    if (madvise(base, size, MADV_DONTFORK) == 0)
        return base;
    munmap(base, size);
    return NULL;
}

int file_map(vmc_pool *pool) {
    int error = check_geometry(pool);
    if (error)
        return error;
    pool->header = map_file(pool, PROT_READ | PROT_WRITE);
    pool->read_only = map_file(pool, PROT_READ);
    if (!pool->header || !pool->read_only)
        return POOL_FAIL(ENOMEM, "cannot map pool '%s': %s", pool->name, strerror(errno));
    return 0;
}

void file_close(vmc_pool *pool) {
    if (pool->header)
        munmap(pool->header, geometry_file_bytes(&pool->geometry));
    if (pool->read_only)
        munmap((void *)pool->read_only, geometry_file_bytes(&pool->geometry));
    if (pool->fd >= 0)
        close(pool->fd);
    pool->header = NULL;
    pool->read_only = NULL;
    pool->fd = -1;
}

bool file_is_removed(const vmc_pool *pool) {
    struct stat status;
    return fstat(pool->fd, &status) != 0 || status.st_nlink == 0;
}
