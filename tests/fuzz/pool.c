/* A pool's file, joined and used. Each call succeeds, or fails in a documented way with a message.
 * The monitor's account of it adds up or is unknown, also if the file changes during the read.
 * The input leaves out all but two of the members' slots, which are most of a small pool. */
#include "common/shm/segment.h"
#include "common/util/hash.h"
#include "fuzz.h"
#include "pool/pool_lock.h"
#include "source/shm/pool_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <vmc/pool.h>

enum {
    MAX_FILE_BYTES = 64 << 10
};

static bool succeeds(int64_t result) {
    if (result >= 0)
        return true;
    REQUIRE(result == -EUCLEAN || result == -ENOENT || result == -ENOSPC || result == -EPROTO ||
            result == -EINVAL || result == -ETIMEDOUT);
    REQUIRE(fuzz_is_message(vmc_pool_error()));
    return false;
}

/* Cut or filled to the size that its header gives, and with the checksum that its owner could
 * compute. Returns that size. */
static size_t make_image(char image[MAX_FILE_BYTES], const uint8_t *data, size_t size) {
    size_t head = offsetof(struct pool_header, members[2]);
    size_t buckets = offsetof(struct pool_header, buckets);
    struct geometry *geometry = memset(image, 0, MAX_FILE_BYTES);
    if (size < head || size - head > MAX_FILE_BYTES - buckets)
        return 0;
    memcpy(image, data, head);
    memcpy(image + buckets, data + head, size - head);
    geometry->pool_id = 1;
    geometry->checksum = hash_checksum(geometry, offsetof(struct geometry, checksum));
    return geometry->end < MAX_FILE_BYTES / GRANULE ? geometry->end * GRANULE : MAX_FILE_BYTES;
}

/* ASan does not watch a mapping, but a wild pointer is a crash. */
static void touch(struct vmc_bytes bytes, size_t pool_size) {
    REQUIRE(bytes.size < pool_size);
    if (bytes.size)
        (void)((const volatile char *)bytes.data)[bytes.size - 1];
}

static void read_closure(vmc_pool *pool, const char *name, size_t pool_size) {
    void *copy;
    size_t size;
    if (succeeds(vmc_pool_copy(pool, name, &copy, &size)))
        REQUIRE(size < pool_size);
    free(copy);
    vmc_view *view;
    if (!succeeds(vmc_pool_map(pool, name, &view)))
        return;
    struct vmc_entry entry;
    struct vmc_bytes value;
    touch(vmc_view_bytes(view), pool_size);
    for (size_t i = 0; succeeds(vmc_view_entry(view, i, &entry)); i++) {
        touch(entry.key, pool_size);
        touch(entry.value, pool_size);
        if (succeeds(vmc_view_find(view, entry.key.data, entry.key.size, &value)))
            touch(value, pool_size);
    }
    vmc_view_release(view);
}

static void use(vmc_pool *pool, size_t pool_size) {
    static const char *const names[] = {"bytes", "table", "graph"};
    static const char fresh[300] = "fresh";
    for (size_t i = 0; i < COUNT_OF(names); i++)
        read_closure(pool, names[i], pool_size);
    vmc_lock *lock;
    if (succeeds(vmc_pool_lock(pool, "lock", 0, &lock)))
        vmc_pool_unlock(lock);
    struct vmc_entry entry = {{"key-0", 5}, {"new", 3}};
    succeeds(vmc_pool_create_table(pool, "table", &entry, 1, VMC_VALUES_TEXT));
    succeeds(vmc_pool_create(pool, "fresh", fresh, sizeof fresh));
    succeeds(vmc_pool_delete(pool, "graph"));
    succeeds(vmc_pool_collect(pool, NULL));
    void *copy;
    size_t size;
    if (succeeds(vmc_pool_copy(pool, "fresh", &copy, &size)))
        REQUIRE(size == sizeof fresh && memcmp(copy, fresh, size) == 0);
    free(copy);
}

/* What happens to the file in the middle of an account, before a certain one of its reads. */
static struct disturbance {
    void (*run)(const struct disturbance *self);
    size_t reads_before, file_size;
    int fd;
    vmc_pool *pool;
} disturbance;

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's names are reserved
ssize_t pread(int fd, void *buffer, size_t size, off_t offset) {
    if (disturbance.run && disturbance.reads_before-- == 0)
        disturbance.run(&disturbance);
    return syscall(SYS_pread64, fd, buffer, size, offset);
}

static void truncate_file(const struct disturbance *self) {
    REQUIRE(ftruncate(self->fd, (off_t)(self->file_size - self->file_size / 16)) == 0);
}

static void use_pool(const struct disturbance *self) {
    use(self->pool, self->file_size);
}

static void check_rows(struct pool *pool, double size_bytes) {
    struct fleet fleet = {0};
    struct vector rows = {0};
    struct hold_row total;
    vector_add(&fleet.pools, pool);
    holds_list(&fleet, &rows);
    table_total(&holds_table, &rows, &total);
    REQUIRE(pool->account->unknown_why || total.share_bytes == size_bytes);
    vector_free_items(&rows);
    vector_free(&fleet.pools);
}

static void check_account(const char *path, const struct geometry *geometry,
                          struct disturbance meanwhile) {
    int fd = open(path, O_RDONLY);
    struct pool *pool = pool_new();
    disturbance = meanwhile;
    pool->account = pool_file_read(fd, geometry->pool_id, MAX_FILE_BYTES);
    disturbance.run = NULL;
    for (size_t i = 0; i < pool->account->holders.count; i++) {
        struct holder *holder = pool->account->holders.items[i];
        holder->is_selected = true;
        holder_sum_up(holder, &(struct contribution){.old_version_bytes = NAN});
    }
    check_rows(pool, ((double)geometry->end - geometry->first) * GRANULE);
    pool_account_free(pool->account);
    pool_free(pool);
    REQUIRE(close(fd) == 0);
}

/* Only a member that lives counts as a holder. */
static void check_account_with_holds(vmc_pool *pool, size_t file_size, size_t reads_before) {
    vmc_view *view;
    succeeds(vmc_pool_map(pool, "table", &view));
    check_account(pool->path, &pool->geometry,
                  (struct disturbance){use_pool, reads_before, file_size, .pool = pool});
    vmc_view_release(view);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static _Alignas(struct geometry) char image[MAX_FILE_BYTES];
    size_t file_size = make_image(image, data, size);
    if (!file_size)
        return 0;
    char segment[32], path[VMC_FILE_NAME_SIZE];
    snprintf(segment, sizeof segment, "fuzz-%d", getpid());
    snprintf(path, sizeof path, VMC_POOL_PATH_FORMAT, segment, "p");
    int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW, 0600);
    const struct geometry *geometry = (const struct geometry *)image;
    size_t reads_before = hash_key(data, size) % 4;
    REQUIRE(write(fd, image, file_size) == (ssize_t)file_size);
    check_account(path, geometry, (struct disturbance){0});
    check_account(path, geometry,
                  (struct disturbance){truncate_file, reads_before, file_size, .fd = fd});
    REQUIRE(pwrite(fd, image, file_size, 0) == (ssize_t)file_size);
    vmc_pool *pool;
    struct vmc_pool_options options = {
        .size = sizeof options, .name = "p", .segment = segment, .timeout_ms = 200};
    if (succeeds(vmc_pool_open(&options, &pool))) {
        use(pool, file_size);
        /* Write the input again while the pool is open, when the derived data is not rebuilt. The
         * lock keeps the member thread from seeing half of it. */
        if (succeeds(pool_lock(pool))) {
            size_t from = offsetof(struct pool_header, totals);
            struct member own = pool->header->members[pool->slot];
            memcpy((char *)pool->header + from, image + from, file_size - from);
            pool->header->members[pool->slot] = own;
            pool_unlock_unchanged(pool);
            check_account_with_holds(pool, file_size, reads_before);
            use(pool, file_size);
        }
    }
    vmc_pool_close(pool);
    REQUIRE(close(fd) == 0 && vmc_pool_remove(segment, "p") == 0);
    return 0;
}
