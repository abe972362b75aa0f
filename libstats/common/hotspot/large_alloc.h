/* Estimates the largest allocation between two GCs, which may have died before the second.
 *
 * Small objects come from the threads' allocation buffers (TLABs), whose total HotSpot counts. The
 * rest of the heap's growth went to the objects that did not fit one. */
#ifndef COMMON_HOTSPOT_LARGE_ALLOC_H
#define COMMON_HOTSPOT_LARGE_ALLOC_H

#include <stdint.h>

#define LARGE_ALLOC_TLAB_COUNTER "sun.gc.tlab.alloc"
#define LARGE_ALLOC_FILLS_COUNTER "sun.gc.tlab.fills"
#define LARGE_ALLOC_OUTSIDE_COUNTER "sun.gc.tlab.slowAlloc"

enum {
    /* To start with, where no request is known from which the first cycle could learn better. */
    LARGE_ALLOC_FIRST_USUAL_BYTES = 1 << 20
};

/* From one GC to the next. */
struct allocated {
    uint64_t bytes;
    uint64_t tlab_words, tlabs, outside_objects; /* the counters, as the second GC set them */
    uint64_t requested_bytes; /* by the allocation that caused it; 0 if unknown */
    uint64_t eden_bytes;      /* its size meanwhile; 0 if unknown */
};

/* Start with zeros. */
struct large_alloc {
    uint64_t usual_bytes; /* the mean of the objects outside TLABs, when there last were several */
};

/* Returns what is left outside TLABs for one object, if the others were of their usual size. */
uint64_t large_alloc_estimate(struct large_alloc *state, const struct allocated *allocated);

#endif
