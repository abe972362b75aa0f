/* Builds the dominator tree. An object's parent in it is the nearest object through which every
 * path from a GC root passes. */
#ifndef HEAP_DOMINATOR_TREE_H
#define HEAP_DOMINATOR_TREE_H

#include "heap/gc_root_paths.h"

/* The arrays are indexed by node. Node 0 is the parent of all roots and has no object. A parent has
 * a lower number than its children. */
struct dominator_tree {
    uint32_t *object, *parent;
};

/* Frees dump->index midway to lower peak memory, unless the job wants chains. Free the tree's
 * arrays even after a failure. */
bool dominator_tree_build(struct dominator_tree *tree, struct hprof *dump, const uint8_t *reach,
                          struct heap_job *job);

#endif
