/* Finds the duplicate class loaders that are held by accident. Two copies of a library may both be
 * in use, so being a duplicate is not enough. */
#ifndef HEAP_STALE_LOADERS_H
#define HEAP_STALE_LOADERS_H

#include "heap/sites.h"

enum {
    MAX_STALE_GROUPS = 16
};

/* The loaders of one class that one field keeps. */
struct stale_group {
    const struct holder *holder;
    uint32_t type, loaders;
    uint32_t example;      /* one of the loaders */
    const char *class;     /* one that it and others define */
    uint32_t other_copies; /* of that class, in loaders outside this group */
    bool is_unique;        /* no other loader has a copy of that class */
    bool is_direct;        /* the field refers to the loaders themselves, and is no thread's */
};

struct stale_loaders {
    struct stale_group groups[MAX_STALE_GROUPS]; /* those with the most loaders */
    size_t count;
};

/* Also sets `labels`, which is `unlabelled` throughout, to the number of a group for each object
 * that is a part of its loaders, an instance of their classes, or held by those. */
bool stale_loaders_find(struct stale_loaders *stale, const struct sites *sites, uint8_t *labels,
                        uint8_t unlabelled, struct heap_job *job);

#endif
