/* Synchronisation between members: locks on byte ranges of the pool's file, and futexes in it.
 *
 * The locks are open-file-description (OFD) locks. The kernel releases one when its holder dies,
 * and needs no pid for that. A robust mutex would not work across PID namespaces. */
#ifndef POOL_SYNC_H
#define POOL_SYNC_H

#include "handle.h"

#include <time.h>

enum {
    NOBODY = -1
};

bool range_try_lock(const vmc_pool *pool, off_t range);
void range_unlock(const vmc_pool *pool, off_t range);
void range_unlock_named_locks(const vmc_pool *pool);

/* Locks the whole file. This succeeds only if the pool has no members, and keeps new ones out. */
bool range_try_lock_all(const vmc_pool *pool);

/* Returns the slot of the other member that holds the range, NOBODY if no other member does, or
 * MAX_MEMBERS if the holder is unknown. */
int range_holder(const vmc_pool *pool, off_t range);

/* Sleeps while `*word` equals `seen`, until the timeout or a wake whose mask overlaps `mask`. */
void futex_wait(_Atomic uint32_t *word, uint32_t seen, uint32_t mask, uint64_t timeout_ns);
void futex_wake(_Atomic uint32_t *word, uint32_t mask);

struct timespec timespec_of(uint64_t ns);
void sleep_ns(uint64_t ns);

#endif
