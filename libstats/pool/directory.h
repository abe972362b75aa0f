/* Finding blocks by their key: named items, locks, interned strings and classes. All need the
 * pool's lock. */
#ifndef POOL_DIRECTORY_H
#define POOL_DIRECTORY_H

#include "key.h"

/* Sets NULL if there is none. */
int directory_find(vmc_pool *pool, const struct key *key, struct block **found);

/* The same for a closure or a jar, whose absence is an error. */
int directory_find_named(vmc_pool *pool, const struct key *key, struct item **found);

void directory_add(vmc_pool *pool, struct block *block);

/* Finds a string or class, or stores it. -ENOSPC comes with no message. */
int directory_intern(vmc_pool *pool, const struct key *key, pool_ref *ref);

/* Takes the name from an item. */
void directory_retire(vmc_pool *pool, struct item *item);

/* Makes all that is derived anew. */
void directory_rebuild(vmc_pool *pool);

#endif
