#include "blocks.h"

#include <string.h>

enum {
    /* Of a list whose blocks may be too small, before a larger block is split. */
    QUICK_TRIES = 16,
    /* A block of this share of the pool counts as large. */
    LARGE_SHARE = 16
};

static bool is_sound(const struct item *item) {
    uint64_t bytes = block_bytes(&item->block);
    return bytes >= sizeof *item && item->name_bytes <= MAX_NAME_BYTES &&
           item->data_bytes <= bytes && item->state < ITEM_STATES && item->shape < SHAPES &&
           item_head_bytes(item->name_bytes) + item_body_bytes(item) == bytes;
}

struct block *block_at(const vmc_pool *pool, pool_ref ref) {
    if (ref < pool->geometry.first || ref >= pool->geometry.end)
        return NULL;
    struct block *block = (struct block *)pool->header + ref;
    if (block_granules(block) == 0 || block_granules(block) > pool->geometry.end - ref ||
        block_kind(block) >= BLOCK_KINDS || block_bytes(block) < sizeof *block)
        return NULL;
    return !block_is_item(block) || is_sound((struct item *)block) ? block : NULL;
}

struct vmc_bytes block_key(const struct block *block) {
    const struct item *item = (const struct item *)block;
    return block_is_item(block) ? (struct vmc_bytes){item_name(item), item->name_bytes}
                                : (struct vmc_bytes){block + 1, block_bytes(block) - sizeof *block};
}

static int size_class(uint32_t granules) {
    return SIZE_CLASSES - 1 - __builtin_clz(granules);
}

static void list_as_free(vmc_pool *pool, struct block *block) {
    pool_ref *list = &pool->header->free_lists[size_class(block_granules(block))];
    block->next = *list;
    *list = ref_of(pool, block);
}

/* Unlinks the first block that is large enough, if one comes within `tries`. */
static int take_from(vmc_pool *pool, int class, uint32_t granules, uint32_t tries,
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

/* Nothing moves, so large blocks keep to the pool's two ends: the room that one version of a
 * large table leaves then joins the rest, and its successor may be larger. */
static bool goes_at_end(const vmc_pool *pool, const struct block *free_block, uint32_t granules) {
    pool_ref ref = ref_of(pool, free_block);
    return (uint64_t)granules * GRANULE >= pool_bytes(pool) / LARGE_SHARE &&
           ref != pool->geometry.first && ref + block_granules(free_block) == pool->geometry.end;
}

static struct block *split(vmc_pool *pool, struct block *block, uint32_t granules) {
    uint32_t spare = block_granules(block) - granules;
    if (spare == 0)
        return block;
    bool at_end = goes_at_end(pool, block, granules);
    uint32_t low = at_end ? spare : granules;
    struct block *high = block + low;
    high->word = block_word(BLOCK_FREE, block_granules(block) - low, 0);
    STEP("allocate.marked");
    block->word = block_word(BLOCK_FREE, low, 0);
    STEP("allocate.split");
    list_as_free(pool, at_end ? block : high);
    return at_end ? high : block;
}

int block_reserve(vmc_pool *pool, uint64_t bytes, struct block **block) {
    if (bytes > pool_bytes(pool))
        return -ENOSPC;
    uint32_t granules = (uint32_t)granules_for(bytes);
    int own_class = size_class(granules), error = -ENOSPC;
    for (int class = own_class; error == -ENOSPC && class < SIZE_CLASSES; class ++)
        error = take_from(pool, class, granules, QUICK_TRIES, block);
    if (error == -ENOSPC)
        error = take_from(pool, own_class, granules, pool->geometry.end, block);
    if (!error)
        *block = split(pool, *block, granules);
    return error;
}

static void count(struct census *census, const struct block *block) {
    census->count[block_kind(block)]++;
    census->bytes[block_kind(block)] += (uint64_t)block_granules(block) * GRANULE;
}

void block_commit(vmc_pool *pool, struct block *block, enum block_kind kind, uint64_t bytes) {
    STEP("allocate.filled");
    uint64_t granules = granules_for(bytes);
    block->word = block_word(kind, granules, granules * GRANULE - bytes);
    STEP("allocate.committed");
    count(&pool->header->census, block);
}

void blocks_rebuild(vmc_pool *pool) {
    struct pool_header *header = pool->header;
    header->census = (struct census){0};
    memset(header->free_lists, 0, sizeof header->free_lists);
    FOR_EACH_BLOCK (pool, block) {
        if (block_kind(block) != BLOCK_FREE) {
            count(&header->census, block);
            continue;
        }
        uint32_t granules = block_granules(block);
        for (const struct block *next; (next = block_at(pool, ref_of(pool, block) + granules)) &&
                                       block_kind(next) == BLOCK_FREE;)
            granules += block_granules(next);
        block->word = block_word(BLOCK_FREE, granules, 0);
        STEP("rebuild.merged");
        list_as_free(pool, block);
    }
}

uint64_t blocks_largest_free_bytes(const vmc_pool *pool) {
    uint32_t largest = 0;
    FOR_EACH_BLOCK (pool, block)
        if (block_kind(block) == BLOCK_FREE && block_granules(block) > largest)
            largest = block_granules(block);
    return (uint64_t)largest * GRANULE;
}
