#include "support/pool_bench.h"

#include "pool/builder.h"
#include "pool/pool_lock.h"
#include "source/shm/pool_file.h"

#include <fcntl.h>

/* The caller frees the rows. */
static struct vector holds_of(struct bench *bench) {
    struct vector rows = {0};
    bench->fleet.sharing.wants_holds = true;
    only_pool(bench);
    holds_list(&bench->fleet, &rows);
    table_sort(&holds_table, (struct order){0}, &rows);
    return rows;
}

TEST(three_members_in_c_divide_an_old_version_without_losing_a_byte) {
    struct bench bench;
    vmc_pool *pools[] = {start_pool(&bench, KB(64)),
                         join_pool(&bench, (struct vmc_pool_options){0}),
                         join_pool(&bench, (struct vmc_pool_options){0})};
    create_filled(pools[0], "a", 'a', 1000);
    for (size_t i = 0; i < COUNT_OF(pools); i++)
        map_of(pools[i], "a");
    vmc_pool_delete(pools[0], "a");
    struct vector rows = holds_of(&bench);
    REQUIRE(rows.count == 4);
    double shares = 0;
    for (size_t i = 0; i < COUNT_OF(pools); i++) {
        const struct hold_row *row = rows.items[i];
        CU_ASSERT(row->part == POOL_PART_OLD && row->confirmed == 1 && row->bytes == 1136);
        CU_ASSERT(!row->vm && strstr(row->name, "(pid "));
        shares += row->share_bytes;
    }
    CU_ASSERT_EQUAL(shares, 1136);
    vector_free_items(&rows);
    vmc_pool_close(pools[2]);
    vmc_pool_close(pools[1]);
    end_pool(&bench, pools[0]);
}

TEST(an_account_is_taken_while_a_member_builds_and_holds_the_pool_lock) {
    struct bench bench;
    vmc_pool *pool = start_pool(&bench, KB(64));
    struct builder builder;
    struct item_spec spec = {
        .kind = BLOCK_VERSION, .name = "t", .shape = SHAPE_TEXT_TABLE, .strings = 4};
    REQUIRE(builder_begin(pool, &spec, &builder) == 0);
    REQUIRE(builder_add_strings(&builder, &TEXT("half"), 1) == 0 && pool_lock(pool) == 0);
    struct vector rows = holds_of(&bench);
    REQUIRE(rows.count == 2);
    const struct hold_row *row = rows.items[0];
    CU_ASSERT(row->part == POOL_PART_BUILDING && isnan(row->version) && row->string_bytes == 4);
    CU_ASSERT_EQUAL(row->bytes, only_pool(&bench)->row.used_bytes);
    vector_free_items(&rows);
    pool_unlock(pool, 0);
    builder_abort(&builder);
    end_pool(&bench, pool);
}

TEST(an_account_is_taken_only_on_demand_and_within_its_limit) {
    struct bench bench;
    vmc_pool *pool = start_pool(&bench, KB(64));
    create_filled(pool, "a", 'a', KB(40));
    CU_ASSERT_PTR_NULL(only_pool(&bench)->account);
    int fd = open(pool->path, O_RDONLY);
    uint64_t id = pool->geometry.pool_id;
    struct pool_account *whole = pool_file_read(fd, id, 2), *cut = pool_file_read(fd, id, 1),
                        *other = pool_file_read(fd, id + 1, 2);
    CU_ASSERT(!whole->unknown_why && whole->entries.count == 1);
    CU_ASSERT(cut->unknown_why && strstr(cut->unknown_why, "too many") && !cut->entries.count);
    CU_ASSERT(other->unknown_why && strstr(other->unknown_why, "another pool"));
    pool_account_free(whole);
    pool_account_free(cut);
    pool_account_free(other);
    close(fd);
    end_pool(&bench, pool);
}
