#include "large_alloc.h"

enum {
    HEAP_WORD_BYTES = 8,
    /* HotSpot sizes a thread's TLABs so that this many hold its share of eden. */
    TLABS_PER_EDEN = 50,
    /* Sizes that differ by less than one part in this many are alike. */
    ALIKE_PARTS = 10
};

static uint64_t excess(uint64_t bytes, uint64_t over) {
    return bytes > over ? bytes - over : 0;
}

/* A thread whose TLAB is used up, as all are after a GC, gets a new one that is larger by the
 * object, however large that is. What TLABs of the greatest usual size cannot explain was that. */
static uint64_t in_usual_tlabs(const struct allocated *allocated) {
    uint64_t bytes = allocated->tlab_words * HEAP_WORD_BYTES;
    uint64_t size = allocated->eden_bytes / TLABS_PER_EDEN, request = allocated->requested_bytes;
    uint64_t most = allocated->tlabs * (size + (request < size ? request : 0));
    return most && most < bytes ? most : bytes;
}

uint64_t large_alloc_estimate(struct large_alloc *state, const struct allocated *allocated) {
    uint64_t outside = excess(allocated->bytes, in_usual_tlabs(allocated));
    uint64_t objects = allocated->outside_objects, requested = allocated->requested_bytes;
    if (objects < 2)
        return outside;
    uint64_t mean = outside / objects, usual = state->usual_bytes;
    /* The request is a sample of them, so a steady stream of equal arrays is known at once. */
    if (excess(mean, requested) + excess(requested, mean) <= mean / ALIKE_PARTS)
        usual = requested;
    state->usual_bytes = mean;
    /* The largest is never below the mean. */
    return usual < mean ? outside - (objects - 1) * usual : mean;
}
