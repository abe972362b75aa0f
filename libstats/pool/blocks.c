#include "blocks.h"

#include <string.h>

enum {
    /* How many blocks of one free list are tried before a block of a larger class is split. */
    QUICK_TRIES = 16,
    /* A block that takes 1/16 of the pool counts as large. */
    LARGE_SHARE = 16
};

struct block *block_at(const vmc_pool *pool, pool_ref ref) {
    if (ref < pool->geometry.first || ref >= pool->geometry.end)
        return NULL;
    struct block *block = (struct block *)pool->header + ref;
    return block_is_valid(block, pool->geometry.end - ref) ? block : NULL;
}

struct vmc_bytes block_key(const struct block *block) {
    const struct item *item = (const struct item *)block;
    return block_is_item(block) ? (struct vmc_bytes){item_name(item), item->name_bytes}
                                : (struct vmc_bytes){block + 1, block_bytes(block) - sizeof *block};
}

static int size_class(uint32_t granules) {
    return SIZE_CLASSES - 1 - __builtin_clz(granules);
}

static void add_to_free_list(vmc_pool *pool, struct block *block) {
    pool_ref *list = &pool->header->free_lists[size_class(block_granules(block))];
    block->next = *list;
    *list = ref_of(pool, block);
}

/* Unlinks the first block that is large enough, if it is among the first `tries`. */
static int take_first_fit(vmc_pool *pool, int class, uint32_t granules, uint32_t tries,
                          struct block **found) {
    for (pool_ref *link = &pool->header->free_lists[class]; *link && tries > 0; tries--) {
        struct block *block = block_at(pool, *link);
        if (!block || block_kind(block) != BLOCK_FREE)
            return POOL_DAMAGED(pool, "a free list is broken");
        if (block_granules(block) >= granules) {
            *link = block->next;
            *found = block;
            return 0;
        }
        link = &block->next;
    }
    return -ENOSPC;
}

/* Blocks never move, so large ones are placed at the two ends of the pool. The space that one
 * version of a large table frees then merges with the rest, and the next version may be larger. */
static bool goes_at_end(const vmc_pool *pool, const struct block *free_block, uint32_t granules) {
    pool_ref ref = ref_of(pool, free_block);
    return (uint64_t)granules * GRANULE >= pool_bytes(pool) / LARGE_SHARE &&
           ref != pool->geometry.first && ref + block_granules(free_block) == pool->geometry.end;
}

static struct block *split(vmc_pool *pool, struct block *block, uint32_t granules) {
    uint32_t excess = block_granules(block) - granules;
    if (excess == 0)
        return block;
    bool at_end = goes_at_end(pool, block, granules);
    uint32_t low = at_end ? excess : granules;
    struct block *high = block + low;
    high->word = block_word(BLOCK_FREE, block_granules(block) - low, 0);
    STEP("allocate.marked");
    block->word = block_word(BLOCK_FREE, low, 0);
    STEP("allocate.split");
    add_to_free_list(pool, at_end ? block : high);
    return at_end ? high : block;
}

int block_reserve(vmc_pool *pool, uint64_t bytes, struct block **block) {
    if (bytes > pool_bytes(pool))
        return -ENOSPC;
    uint32_t granules = (uint32_t)granules_for(bytes);
    int own_class = size_class(granules), error = -ENOSPC;
    for (int class = own_class; error == -ENOSPC && class < SIZE_CLASSES; class ++)
        error = take_first_fit(pool, class, granules, QUICK_TRIES, block);
    if (error == -ENOSPC)
        error = take_first_fit(pool, own_class, granules, pool->geometry.end, block);
    if (!error)
        *block = split(pool, *block, granules);
    return error;
}

static void add_to_totals(struct block_totals *totals, const struct block *block) {
    totals->count[block_kind(block)]++;
    totals->bytes[block_kind(block)] += (uint64_t)block_granules(block) * GRANULE;
}

void block_commit(vmc_pool *pool, struct block *block, enum block_kind kind, uint64_t bytes) {
    STEP("allocate.filled");
    uint64_t granules = granules_for(bytes);
    block->word = block_word(kind, granules, granules * GRANULE - bytes);
    STEP("allocate.committed");
    add_to_totals(&pool->header->totals, block);
}

void blocks_rebuild(vmc_pool *pool) {
    struct pool_header *header = pool->header;
    header->totals = (struct block_totals){0};
    memset(header->free_lists, 0, sizeof header->free_lists);
    FOR_EACH_BLOCK (pool, block) {
        if (block_kind(block) != BLOCK_FREE) {
            add_to_totals(&header->totals, block);
            continue;
        }
        uint32_t granules = block_granules(block);
        for (const struct block *next; (next = block_at(pool, ref_of(pool, block) + granules)) &&
                                       block_kind(next) == BLOCK_FREE;)
            granules += block_granules(next);
        block->word = block_word(BLOCK_FREE, granules, 0);
        STEP("rebuild.merged");
        add_to_free_list(pool, block);
    }
}

uint64_t blocks_largest_free_bytes(const vmc_pool *pool) {
    uint32_t largest = 0;
    FOR_EACH_BLOCK (pool, block)
        if (block_kind(block) == BLOCK_FREE && block_granules(block) > largest)
            largest = block_granules(block);
    return (uint64_t)largest * GRANULE;
}
