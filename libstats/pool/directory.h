/* Finding blocks by their key: named items, locks, interned strings and classes. All but the
 * check of a name needs the pool's lock. */
#ifndef POOL_DIRECTORY_H
#define POOL_DIRECTORY_H

#include "handle.h"

struct key {
    enum block_kind kind;
    uint32_t hash;
    struct vmc_bytes bytes;
};

struct key key_of(enum block_kind kind, struct vmc_bytes bytes);
int key_of_name(enum block_kind kind, const char *name, struct key *key);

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
