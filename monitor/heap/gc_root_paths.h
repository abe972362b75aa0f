/* Finds a path from a GC root to each object, and how strongly it is reachable. The path is the
 * shortest one through the likeliest owner: whatever has a timer is nearest to that timer's thread,
 * which says nothing about why it is alive. */
#ifndef HEAP_GC_ROOT_PATHS_H
#define HEAP_GC_ROOT_PATHS_H

#include "heap/type_roles.h"

/* A lower value means more strongly reachable. */
enum reachability {
    REACH_STRONG = 1,
    REACH_WEAK,     /* only through the referent of a java.lang.ref.Reference */
    REACH_NONE,     /* garbage, or held by what a dump does not record */
    REACH_MASK = 3, /* the other bits are flags */
    REACH_IS_ROOT = 4,
    REACH_IS_REFERRED_TO = 8,
    REACH_RANK_SHIFT = 4 /* the higher bits are the search's own */
};

enum {
    /* A path along a linked list can be as long as the heap, so a walk towards a root ends here. */
    MAX_STEPS_UP = 64
};

/* The arrays are indexed by object, except `order`. */
struct gc_root_paths {
    uint8_t *reach;
    size_t reachable_count; /* the strongly and then the weakly reachable objects come first in
                               `order` */
    uint32_t *order;        /* the objects, each after its holder */
    uint32_t *holder;       /* NO_INDEX for a root */
    uint32_t *position;     /* of the reference in the holder; for a root, its enum ref_kind */
};

/* Zero `paths` first, and free it even after a failure. `holder` and `position` are set only if the
 * job needs paths, and then the types must have their roles. */
bool gc_root_paths_find(struct gc_root_paths *paths, const struct hprof *dump,
                        struct heap_job *job);
/* Counts the objects on the path, with both of its ends. */
uint32_t gc_root_paths_length(const struct gc_root_paths *paths, uint32_t object);
/* Frees all arrays except `reach`. */
void gc_root_paths_trim(struct gc_root_paths *paths);

#endif
