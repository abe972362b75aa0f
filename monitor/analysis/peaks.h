/* The most that a VM, or several, were seen to need. Each figure is NAN if it is unknown. */
#ifndef ANALYSIS_PEAKS_H
#define ANALYSIS_PEAKS_H

#include "model/fleet.h"

struct peaks {
    /* What any GC left. A later old collection does not prove that this was garbage: it may have
     * been a burst, which was over by then. */
    struct timeline_peak left;
    double measured_bytes; /* what an old collection left */
    double used_bytes;     /* the heap in use, garbage and all */
    double beside_bytes;   /* the memory outside the heap */
    double rss_bytes;
    double humongous_bytes;   /* G1's, which the first GC to meet them may have freed */
    double large_alloc_bytes; /* the other collectors' largest allocation, likewise */
    double direct_bytes, alloc_bytes_per_s;

    double cycles, unasked_full_cycles, evacuation_failures, stall_us, out_of_memory_errors;
    uint64_t warnings; /* as in a timeline */

    double first_time, last_time, observed_s;
};

/* Reads the VM's whole life, as far as its row and its series tell it. It needs no timeline. */
struct peaks peaks_of_life(const struct vm *vm);

/* Reads the VM's timeline, and unless `is_window` is set, its life before that too. */
struct peaks peaks_of(const struct vm *vm, const struct timeline *timeline, bool is_window);

/* Takes the higher of each size, and of each count. The times are left alone. */
void peaks_merge_sizes(struct peaks *peaks, const struct peaks *other);
void peaks_merge_shortages(struct peaks *peaks, const struct peaks *other);

#endif
