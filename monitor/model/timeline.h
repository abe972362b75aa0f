/* What a VM did in the span that is loaded: its cycles, rows and findings, summed into buckets.
 *
 * Timelines are kept only if the fleet's `keeps_timelines` is set before the first read. Readers
 * call vm_timeline. What follows is for the fleet and the sources. */
#ifndef MODEL_TIMELINE_H
#define MODEL_TIMELINE_H

#include "model/live_samples.h"
#include "model/series.h"
#include "model/timeline_buckets.h"

/* The running totals of a row. */
struct timeline_totals {
    double time, uptime_s;
    double cycles, full_cycles, old_collections, evacuation_failures;
    double pauses, pause_us, stall_us, alloc_bytes, pause_max_us, peak_live_bytes, peak_rss_bytes;
    double peak_large_alloc_bytes;
};

/* The spacing of a VM's rows, or of its cycles. A hole is a long gap in which GCs went by. */
struct timeline_gaps {
    double least_ms, holes, holes_ms;
};

/* What the next row and the next cycle are compared with. */
struct timeline_marks {
    struct timeline_totals row;
    double first_row_time;
    double start_time; /* NAN unless the timeline reaches back to it */
    double cycle_time, cycle_seq, heap_after_bytes, eden_bytes;
    struct timeline_gaps row_gaps, cycle_gaps;
};

/* Where a VM's timeline is built. Start with zeros. A `limit` is the most buckets to keep. */
struct timeline_store {
    struct timeline timeline;
    struct timeline_marks *marks; /* NULL before the first row or cycle */
};

/* Call it once the cycle is in `live`. `is_live_sample` says that it added a sample there. */
void timeline_add_cycle(struct timeline_store *store, const struct cycle_row *cycle,
                        const struct live *live, bool is_live_sample, size_t limit);

/* Rows must come in order. One that is no newer than the last is ignored. */
void timeline_add_row(struct timeline_store *store, const struct vm_row *row, size_t limit);

/* Call it before the first row of a VM whose whole life is in the span. That row's totals then
 * count. */
void timeline_note_start(struct timeline_store *store, double time);

/* Forgets what the cycles so far have added, but goes on from the last of them. */
void timeline_forget_cycles(struct timeline_store *store);

/* Keeps a step of the wall clock from counting as time that was watched. */
void timeline_note_step(struct timeline_store *store, double ms);

/* Adding a finding twice does no harm. */
void timeline_add_finding(struct timeline_store *store, double time, const char *id,
                          enum severity severity, size_t limit);

/* Adds the buckets of a store that has gone on from where this one is. */
void timeline_append(struct timeline_store *store, const struct timeline_store *later,
                     size_t limit);

/* Returns the timeline for readers. `earlier` supplies the time before the first row, or is NULL.
 */
struct timeline timeline_resolve(const struct timeline_store *store, const struct vm_row *row,
                                 const struct vm_series *earlier);

void timeline_store_free(struct timeline_store *store);

#endif
