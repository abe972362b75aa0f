/* Who belongs to the pool. A member lives as long as the lock on its slot's range. */
#ifndef POOL_MEMBERS_H
#define POOL_MEMBERS_H

#include "handle.h"

struct member_name {
    char text[sizeof((struct member *)0)->name];
};

/* For messages. Takes what range_holder gives. */
struct member_name member_name(const vmc_pool *pool, int slot);

/* From here on the pool cannot be removed. */
int members_take_slot(vmc_pool *pool);
/* Checks the whole pool too. */
int members_join(vmc_pool *pool);
void members_leave(vmc_pool *pool);

/* Each member watches only the next, so that watching takes one call a member. */
bool members_next_is_dead(const vmc_pool *pool);

/* With the pool's lock: gives up all that dead members held or owed. */
void members_reap(vmc_pool *pool);

#endif
