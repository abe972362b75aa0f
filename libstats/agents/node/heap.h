/* The sizes and limits of an isolate's heap. */
#ifndef AGENTS_NODE_HEAP_H
#define AGENTS_NODE_HEAP_H

#include "v8_abi.h"

enum {
    HEAP_MAX_SPACES = 64
};

struct heap_space {
    uint64_t used, committed;
};

struct heap_sizes {
    struct heap_space young, old, whole;
};

struct heap {
    struct v8_isolate *isolate;
    uint64_t young_spaces, old_spaces; /* bit sets of V8's space indexes */
    uint64_t max_bytes, old_max_bytes; /* the second is 0 if unknown */
};

/* `given_old_bytes` is the old-generation limit from a flag or a worker's resourceLimits, or 0. */
struct heap heap_describe(struct v8_isolate *isolate, bool is_main, uint64_t given_old_bytes);

/* Returns V8's heap_size_limit as it is now. */
uint64_t heap_read_limit(struct v8_isolate *isolate);

struct heap_sizes heap_measure(const struct heap *heap);

#endif
