/* Finds what has piled up in a heap: many objects in one field's collection, and class loaders that
 * have been replaced but are still held. */
#ifndef HEAP_PILES_H
#define HEAP_PILES_H

#include "heap/sites.h"

enum {
    MAX_PILES = 128,
    NO_PILE = UINT8_MAX
};

struct pile {
    const struct holder *holder;
    uint32_t site; /* the largest that has its instances */
    uint32_t type, instances;
    uint32_t example;                          /* one of the instances */
    uint32_t example_holder, example_position; /* the reference to it, as in gc_root_paths */
    uint64_t bytes;      /* of all objects whose path leads through the pile */
    uint64_t soft_bytes; /* as in struct site */
    /* A collection or buffer that each instance has, if those are half of the bytes. Or NULL. */
    const struct site *inner;
    bool is_pending, is_linked;
    /* For loaders: one class that they all define, and how many more loaders of their kind do. */
    const char *duplicate_class;
    uint32_t other_copies;
    bool is_unique, is_direct; /* as in struct stale_group */

    /* Set by other_holders_find. */
    uint64_t retained_bytes; /* 0 if it was merged into another pile */
    struct vector other_holders;
};

struct piles {
    const struct sites *sites;
    const struct vector *parts; /* sites that are no piles, so that what holds them can be one */
    struct pile items[MAX_PILES];
    size_t count;
    uint8_t *of_object; /* the pile that an object's path leads through, or NO_PILE */
    uint8_t *of_site;   /* the pile whose collection or instances a site has, or NO_PILE */
    uint8_t *around;    /* the same for all that those lead to */
};

/* `sites` and `parts` must be set, and the rest zero. Free it even after a failure. */
bool piles_find(struct piles *piles, struct heap_job *job);
void piles_free(struct piles *piles);

#endif
