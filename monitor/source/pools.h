/* Keeps a shared heap's row and its shared cycles up to date from its object. */
#ifndef SOURCE_POOLS_H
#define SOURCE_POOLS_H

#include "model/fleet.h"
#include "source/object.h"

struct pool_watch {
    struct object object;
    struct pool *pool;
    uint64_t next_done;
};

/* Takes over `object`, and makes the pool. */
void pool_watch_init(struct pool_watch *watch, const struct object *object,
                     const struct fleet *fleet);

/* Call after reading the VMs, whose contributions it sums. False if the object shrank. */
bool pool_watch_read(struct pool_watch *watch, struct fleet *fleet);

#endif
