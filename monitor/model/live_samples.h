/* Collects how much heap a VM's GCs left in use: the evidence for its live data and for leaks.
 * Only collections that covered the old generation form the series, because after young GCs
 * promoted garbage rises just as a leak does. */
#ifndef MODEL_LIVE_SAMPLES_H
#define MODEL_LIVE_SAMPLES_H

#include "common/shm/layout.h"
#include "model/tables.h"

enum {
    LIVE_MAX_POINTS = 96
};

/* What one GC left. */
struct live_sample {
    double time, heap_bytes, old_bytes;
    bool exact; /* it was a full GC */
};

/* The lowest sample in one step of time. */
struct live_point {
    double time, bytes, old_bytes;
    double highest_bytes; /* the highest sample in that step */
};

struct live {
    struct live_sample latest_cycle, latest_old, latest_mixed;
    double latest_point_bytes, latest_point_time, peak_point_bytes; /* valid if there are samples */
    bool was_point_exact, is_first_exact; /* the latest point: a full GC, and one after no other */
    struct vmc_marking marking;

    /* The series, from old collections and from markings that found nothing to collect. Its steps
     * widen as it fills. */
    struct live_point *points;
    size_t point_count, old_collections, samples;
    double step_ms, step_start;

    double growth_bytes_per_s; /* as of the latest verdict, because fitting a trend is slow */
};

/* Initialises a zeroed struct, or frees the samples of a used one. */
void live_reset(struct live *live);

void live_swap(struct live *a, struct live *b);

/* Cycles must arrive in the order in which they ended. `whole_heap` is VMC_CYCLE_WHOLE_HEAP. */
void live_add_cycle(struct live *live, const struct cycle_row *cycle, bool whole_heap);

/* Takes a sample from a row's live_* and old_after_gc_bytes, for sources that see no cycles. */
void live_add_snapshot(struct live *live, const struct vm_row *row);

/* Sets after_gc_bytes, after_old_gc_bytes, old_collections and peak_live_bytes, for sources that
 * have only the cycles. */
void live_fill_row(const struct live *live, struct vm_row *row);

/* Moves all times after the wall clock was stepped. Otherwise the step would look like a period
 * without growth, and hide a leak. */
void live_shift(struct live *live, double ms);

/* Merges each two points into one. */
void live_halve_points(struct live *live);

/* Drops the points and their counts, but keeps what decides how the next cycles count. */
void live_forget_samples(struct live *live);

/* Adds what `later` has collected since it forgot its samples, when it was where `live` is. */
void live_append(struct live *live, const struct live *later);

#endif
