/* When a shared GC starts, forces its members and ends. What only reads needs no lock, and is a
 * hint without it. */
#ifndef POOL_PACING_H
#define POOL_PACING_H

#include "handle.h"

/* Members may live in different time namespaces, which share only this clock. */
uint64_t pacing_unix_ns(void);

/* Both on this process's monotonic clock. */
uint64_t pacing_start_ns(const struct cycle *cycle);
bool pacing_garbage_came_after(const vmc_pool *pool, uint64_t moment_ns);

/* A name is being withdrawn. */
void pacing_note_garbage(vmc_pool *pool);

/* Whether members that have not collected by themselves must do so now. */
bool pacing_is_due(const vmc_pool *pool);
/* Whether all have contributed, or the rest are too late. */
bool pacing_is_ripe(const vmc_pool *pool);

bool pacing_is_over_watermark(const vmc_pool *pool, uint64_t used_bytes);
uint64_t pacing_next_trigger_bytes(const vmc_pool *pool, uint64_t used_bytes);

/* Whether a failed allocation may ask all holders: not again and again in vain. */
bool pacing_may_ask_all(const vmc_pool *pool);
void pacing_note_asking_all(vmc_pool *pool, bool made_room);

#endif
