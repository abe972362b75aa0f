#include "room.h"

#include "blocks.h"
#include "cycle.h"
#include "guard.h"

#include <inttypes.h>
#include <string.h>

enum {
    /* Others may take the room that a cycle made, but not for ever. */
    MAX_CYCLES = 8
};

static int fail_full(const vmc_pool *pool, uint64_t needed_bytes) {
    return POOL_FAIL(ENOSPC,
                     "pool '%s' is full, also after a shared GC: %" PRIu64
                     " bytes are needed in one piece, the largest free one has %" PRIu64
                     ", and %" PRIu64 " of %" PRIu64 " are in use; delete closures, drop views of "
                     "old versions, or make a larger pool",
                     pool->name, needed_bytes, blocks_largest_free_bytes(pool),
                     census_used_bytes(&pool->header->census), pool_bytes(pool));
}

int room_find(vmc_pool *pool, room_attempt *attempt, void *context) {
    int error = guard_enter(pool);
    bool has_collected = false;
    for (int cycles = 0; !error; cycles++) {
        uint64_t needed_bytes = 0;
        error = attempt(pool, context, &needed_bytes);
        if (error != -ENOSPC)
            return guard_leave_and_yield(pool, error);
        bool is_open = cycle_is_open(pool);
        bool is_worthwhile = has_collected ? pool->header->garbage_waits : cycle_may_help(pool);
        if (cycles == MAX_CYCLES || !(is_open || is_worthwhile))
            return guard_leave(pool, fail_full(pool, needed_bytes));
        has_collected |= !is_open;
        error = cycle_run(pool, VMC_REASON_ALLOCATION_FAILED);
    }
    return error;
}

int room_make_item(vmc_pool *pool, const struct key *key, const struct item *model,
                   uint64_t *needed_bytes, vmc_view **view) {
    *needed_bytes = item_head_bytes(key->bytes.size) + item_body_bytes(model);
    struct block *block;
    int error = block_reserve(pool, *needed_bytes, &block);
    if (error)
        return error;
    struct item *item = (struct item *)block;
    memcpy(block + 1, &model->block + 1, sizeof *item - sizeof *block);
    block->hash = key->hash;
    item->name_bytes = (uint32_t)key->bytes.size;
    memcpy(item_name(item), key->bytes.data, key->bytes.size);
    block_commit(pool, block, key->kind, *needed_bytes);
    return holds_take(pool, item, view);
}
