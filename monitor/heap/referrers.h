/* Finds every reference to some objects, not only the ones on their chains. */
#ifndef HEAP_REFERRERS_H
#define HEAP_REFERRERS_H

#include "heap/chain_shapes.h"
#include "heap/field_layout.h"

/* The references to objects of one type, by one step from objects of one shape. */
struct referrer {
    uint32_t type;
    uint32_t shape; /* NO_INDEX if the step is a root */
    struct chain_step step;
    uint32_t instances; /* each counts once, however many of the references lead to it */
    uint64_t bytes;
};

struct referrer_search {
    const struct hprof *dump;
    const struct field_layout *layout;
    const struct shapes *shapes;
    bool (*is_wanted)(const void *context, uint32_t object);
    const void *context;

    struct referrer *found; /* by type, and then with the most instances first */
    size_t count, capacity;
};

/* Reads the whole dump once. Free `found` even after a failure. */
bool referrers_find(struct referrer_search *search, struct heap_job *job);

#endif
