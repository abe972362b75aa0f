/* The chain of blocks in a pool's file: accessors that validate what they read, and the
 * allocator. */
#ifndef POOL_BLOCKS_H
#define POOL_BLOCKS_H

#include "handle.h"

static inline pool_ref ref_of(const vmc_pool *pool, const void *block) {
    return (pool_ref)(((const char *)block - (const char *)pool->header) / GRANULE);
}

/* Returns NULL unless the block lies inside the pool, and all its parts lie inside the block. */
struct block *block_at(const vmc_pool *pool, pool_ref ref);

/* Returns the bytes of a string or class, or the name of an item. */
struct vmc_bytes block_key(const struct block *block);

/* An invalid block ends the loop early, so use it on a pool that has passed mark_verify. */
#define FOR_EACH_BLOCK(pool, block)                                                                \
    for (struct block * (block) = block_at(pool, (pool)->geometry.first); block;                   \
         (block) = block_at(pool, ref_of(pool, block) + block_granules(block)))

/* The following functions need the pool lock. */

/* Finds a free block and splits it to size. The caller fills it in and commits it. -ENOSPC sets no
 * message. */
int block_reserve(vmc_pool *pool, uint64_t bytes, struct block **block);
void block_commit(vmc_pool *pool, struct block *block, enum block_kind kind, uint64_t bytes);

/* Merges adjacent free blocks, and rebuilds the free lists and the block totals. */
void blocks_rebuild(vmc_pool *pool);

uint64_t blocks_largest_free_bytes(const vmc_pool *pool);

#endif
