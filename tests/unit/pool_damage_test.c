#include "support/pool_bench.h"

#include "common/shm/pool_format.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    SPECIMEN_BYTES = 4096,
    MAX_FILE_BYTES = 32 << 10,
    CORRUPTIONS = 1500
};

/* A small pool with a bit of everything in it, no member, and a copy of its file. */
struct specimen {
    struct bench bench;
    int fd;
    size_t size;
    char image[MAX_FILE_BYTES];
};

static void make_specimen(struct specimen *specimen) {
    vmc_pool *pool = start_pool(&specimen->bench, SPECIMEN_BYTES);
    struct vmc_entry entries[] = {{TEXT("one"), TEXT("1")}, {TEXT("two"), TEXT("2")}};
    vmc_lock *lock;
    create_filled(pool, "bytes", 'x', 50);
    vmc_pool_create_table(pool, "table", entries, 2, VMC_VALUES_TEXT);
    create_filled(pool, "bytes", 'y', 50);
    collect(pool);
    create_filled(pool, "bytes", 'z', 100);
    vmc_pool_lock(pool, "lock", 0, &lock);
    vmc_pool_close(pool);
    char path[VMC_FILE_NAME_SIZE];
    snprintf(path, sizeof path, VMC_SHM_DIR "/" VMC_FILE_PREFIX "%s.pool.p", specimen->bench.name);
    specimen->fd = open(path, O_RDWR);
    ssize_t size = pread(specimen->fd, specimen->image, MAX_FILE_BYTES, 0);
    REQUIRE(size > SPECIMEN_BYTES && size < MAX_FILE_BYTES);
    specimen->size = (size_t)size;
}

static void overwrite(const struct specimen *specimen, size_t at, const void *bytes, size_t size) {
    REQUIRE(pwrite(specimen->fd, bytes, size, (off_t)at) == (ssize_t)size);
}

static void discard(struct specimen *specimen) {
    CU_ASSERT_EQUAL(vmc_pool_remove(specimen->bench.name, "p"), 0);
    close(specimen->fd);
    bench_close(&specimen->bench);
}

/* If the join fails, the file must be unchanged. */
static int join_specimen(const struct specimen *specimen, vmc_pool **pool) {
    static char before[MAX_FILE_BYTES], after[MAX_FILE_BYTES];
    ssize_t size = pread(specimen->fd, before, MAX_FILE_BYTES, 0);
    int error =
        try_pool(&specimen->bench,
                 (struct vmc_pool_options){.flags = VMC_POOL_CREATE, .timeout_ms = 1000}, pool);
    if (error)
        CU_ASSERT(pread(specimen->fd, after, MAX_FILE_BYTES, 0) == size &&
                  memcmp(before, after, (size_t)size) == 0);
    return error;
}

TEST(a_pool_of_another_format_is_refused) {
    struct specimen specimen;
    make_specimen(&specimen);
    overwrite(&specimen, offsetof(struct geometry, format), &(uint32_t){77}, sizeof(uint32_t));
    vmc_pool *pool;
    ASSERT_FAILS(join_specimen(&specimen, &pool), EPROTO, "format version 77");
    discard(&specimen);
}

TEST(a_truncated_or_extended_pool_is_refused) {
    struct specimen specimen;
    make_specimen(&specimen);
    size_t sizes[] = {specimen.size + 1, specimen.size - 1, 4096, 10, 0};
    vmc_pool *pool;
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
        REQUIRE(ftruncate(specimen.fd, (off_t)sizes[i]) == 0);
        ASSERT_FAILS(join_specimen(&specimen, &pool), EUCLEAN, "`vmctop pool remove p`");
    }
    discard(&specimen);
}

TEST(every_byte_of_the_geometry_is_checked) {
    struct specimen specimen;
    make_specimen(&specimen);
    vmc_pool *pool;
    for (size_t at = 0; at < sizeof(struct geometry); at++) {
        overwrite(&specimen, 0, specimen.image, sizeof(struct geometry));
        overwrite(&specimen, at, &(char){(char)(specimen.image[at] ^ 1)}, 1);
        int error = join_specimen(&specimen, &pool);
        CU_ASSERT(error == -EUCLEAN || error == -EPROTO);
    }
    CU_ASSERT_EQUAL(vmc_pool_remove(specimen.bench.name, "p"), 0);
    bench_refresh(&specimen.bench);
    CU_ASSERT_EQUAL(specimen.bench.fleet.pools.count, 0);
    close(specimen.fd);
    bench_close(&specimen.bench);
}

TEST(a_cycle_in_no_known_phase_is_an_error_and_no_wait) {
    struct specimen specimen;
    make_specimen(&specimen);
    vmc_pool *pool;
    REQUIRE(join_specimen(&specimen, &pool) == 0);
    overwrite(&specimen, offsetof(struct pool_header, gc.phase), "\x09", 1);
    ASSERT_FAILS(vmc_pool_collect(pool, NULL), EUCLEAN, "no known phase");
    vmc_pool_close(pool);
    discard(&specimen);
}

TEST(another_users_pool_is_refused) {
    struct specimen specimen;
    make_specimen(&specimen);
    vmc_pool *pool;
    if (fchown(specimen.fd, geteuid() + 1, (gid_t)-1) == 0) {
        ASSERT_FAILS(join_specimen(&specimen, &pool), EPERM, "only its owner");
        ASSERT_FAILS(vmc_pool_remove(specimen.bench.name, "p"), EPERM, "only its owner");
        REQUIRE(fchown(specimen.fd, geteuid(), (gid_t)-1) == 0);
    } else {
        puts("SKIPPED another_users_pool_is_refused: only root can give a file away");
    }
    discard(&specimen);
}

/* Any offset except in unused member slots and free space, which are most of the bytes. */
static size_t significant_offset(const struct specimen *specimen, uint64_t *random) {
    size_t buckets = offsetof(struct pool_header, buckets);
    size_t used = specimen->size - SPECIMEN_BYTES + 1200 - buckets;
    return next_random(random) % 3 ? buckets + next_random(random) % used
                                   : next_random(random) % offsetof(struct pool_header, members[2]);
}

static bool is_expected_result(int64_t result) {
    return result >= 0 || result == -EUCLEAN || result == -ENOENT || result == -ENOSPC;
}

/* A view is not compared with its checksum, so it need only stay inside the pool. */
static void read_all_of(const vmc_view *view) {
    struct vmc_entry entry;
    struct vmc_bytes value;
    for (size_t i = 0; vmc_view_entry(view, i, &entry) == 0; i++)
        CU_ASSERT(is_expected_result(vmc_view_find(view, entry.key.data, entry.key.size, &value)));
}

/* Returns whether the data could still be copied. */
static bool use_damaged(vmc_pool *pool) {
    void *data;
    size_t size;
    int64_t version = vmc_pool_copy(pool, "bytes", &data, &size);
    CU_ASSERT(version < 0 ? is_expected_result(version)
                          : version == 3 && is_filled((struct vmc_bytes){data, size}, 'z', 100));
    free(data);
    vmc_view *view;
    CU_ASSERT(is_expected_result(vmc_pool_map(pool, "table", &view)));
    read_all_of(view);
    vmc_lock *lock;
    CU_ASSERT(is_expected_result(vmc_pool_lock(pool, "lock", 0, &lock)));
    CU_ASSERT(is_expected_result(create_filled(pool, "new", 'n', 300)));
    CU_ASSERT(is_expected_result(vmc_pool_delete(pool, "table")));
    CU_ASSERT(is_expected_result(vmc_pool_collect(pool, NULL)));
    return version > 0;
}

TEST(random_damage_gives_a_clear_error_or_the_right_data) {
    struct specimen specimen;
    make_specimen(&specimen);
    int refused = 0, right = 0;
    for (uint64_t seed = 1; seed <= CORRUPTIONS; seed++) {
        uint64_t random = seed * seed;
        vmc_pool *pool = NULL;
        overwrite(&specimen, 0, specimen.image, specimen.size);
        /* Damage some pools while they are open. */
        int error = seed % 4 ? 0 : join_specimen(&specimen, &pool);
        for (uint64_t left = 1 + seed % 3; left > 0; left--) {
            uint64_t value = next_random(&random);
            char byte = (char)(value & 256 ? value : value % 6);
            overwrite(&specimen, significant_offset(&specimen, &random), &byte, 1);
        }
        if (!pool)
            error = join_specimen(&specimen, &pool);
        CU_ASSERT(!error || error == -EUCLEAN || error == -EPROTO);
        refused += error != 0;
        right += pool && use_damaged(pool);
        vmc_pool_close(pool);
    }
    CU_ASSERT(refused > CORRUPTIONS / 10 && right > CORRUPTIONS / 10);
    discard(&specimen);
}
