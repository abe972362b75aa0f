/* Adds up the shallow and the retained size of each type, from the dominator tree. */
#ifndef HEAP_RETAINED_SIZE_H
#define HEAP_RETAINED_SIZE_H

#include "heap/field_layout.h"

struct type_size {
    uint64_t shallow, retained;
    uint32_t open; /* private: its instances on the current path of the walk */
};

/* Returns an array indexed by type, which the caller frees, or NULL. May free dump->index. */
struct type_size *retained_size_by_type(struct hprof *dump, const struct field_layout *layout,
                                        const uint8_t *reach, struct heap_job *job);

#endif
