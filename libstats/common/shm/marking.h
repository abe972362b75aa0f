/* Finds the markings that no mixed GC follows. G1 runs none after a marking that found too little
 * garbage, which is how a plain leak looks, and CMS sweeps by itself. So what the first young GC
 * after such a marking leaves measures live data, as an old collection does. */
#ifndef COMMON_SHM_MARKING_H
#define COMMON_SHM_MARKING_H

#include "layout.h"

#include <stdbool.h>

/* Call for each cycle that is not VMC_CYCLE_WHOLE_HEAP, in order. `start` may be on any clock.
 * Returns true at the second young GC after such a marking, because the first may still be
 * preparing for a mixed GC, or at the next marking if that comes sooner. Either way, go by the GC
 * before this cycle. A later one has promoted more, and a mix of the two would hide a leak just as
 * the markings come closer together. The second counts only if it left less, as when CMS was still
 * sweeping. */
static inline bool vmc_marking_was_fruitless(struct vmc_marking *marking, enum vmc_cycle_type type,
                                             bool has_paused, double start) {
    bool is_marking = type == VMC_TYPE_CONCURRENT, is_young = type == VMC_TYPE_YOUNG;
    if (is_young && marking->cycles_since)
        marking->cycles_since++;
    bool was_fruitless = marking->cycles_since > (is_marking ? 1 : 2);
    if (was_fruitless)
        marking->cycles_since = 0;
    if (!is_marking && !is_young)
        marking->last_reclaim = start;
    if (!is_young)
        marking->cycles_since = is_marking && has_paused && marking->last_reclaim < start;
    return was_fruitless;
}

#endif
