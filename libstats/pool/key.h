/* What the directory finds a block by, and the rules for names. */
#ifndef POOL_KEY_H
#define POOL_KEY_H

#include "handle.h"

struct key {
    enum block_kind kind;
    uint32_t hash;
    struct vmc_bytes bytes;
};

struct key key_of(enum block_kind kind, struct vmc_bytes bytes);

/* Refuses a bad name, and says what is wrong with it. */
int key_of_name(enum block_kind kind, const char *name, struct key *key);

struct key key_of_block(const struct block *block);

#endif
