/* This member's holds. Its bit in an item is set for as long as the item has a vmc_view here. */
#ifndef POOL_HOLDS_H
#define POOL_HOLDS_H

#include "handle.h"

struct vmc_view {
    struct item *item; /* first: the tree's key */
    vmc_pool *pool;
    size_t users;
    _Atomic int row; /* of the VM's closure table, kept for views that are mapped again */
    atomic_bool is_locked;
    void *anchor; /* the collector's own */
};

/* With the pool's lock, in the same turn that found or made the item: a release in between would
 * free it. Undone by vmc_view_release, which needs no lock. */
int holds_take(vmc_pool *pool, struct item *item, vmc_view **view);

/* Forgets them without touching the pool. */
void holds_free_all(vmc_pool *pool);

/* Tells the monitor of an operation on a closure. */
void holds_count(vmc_view *view, enum vmc_closure_operation operation);

#endif
