/* What a VM did in the span that is loaded, in buckets of time that widen as the timeline fills.
 *
 * A bucket starts at a multiple of its width, counted from 1970 in UTC. Each width is a multiple of
 * the one before: 250 and 500 ms; 1, 5, 10 and 30 s; 1, 5, 15 and 30 min; 1, 3, 6 and 12 h; a day;
 * and then doubling. So timelines merge exactly, and a bucket lies within one UTC day unless there
 * are more than TIMELINE_MAX_BUCKETS days. Only buckets in which something was seen exist.
 *
 * Timelines are kept only if the fleet's `keeps_timelines` is set before the first read. Readers
 * call vm_timeline. Every figure is NAN where it is unknown. */
#ifndef MODEL_TIMELINE_H
#define MODEL_TIMELINE_H

#include "model/live_samples.h"
#include "model/series.h"

#include <stdint.h>

enum {
    TIMELINE_MAX_BUCKETS = 400
};

struct timeline_peak {
    double bytes, time; /* the earliest, of equal ones */
};

/* A GC counts in the bucket in which it started. Where only rows show it, it counts in the bucket
 * of the row after it, and the members marked "cycles" are unknown. */
struct timeline_gcs {
    /* The watched time that ended in this bucket, so it may be more than the width. Divide the sums
     * by it for rates. A gap of over an hour between a recording's rows is not in it. */
    double observed_ms;
    double lost_ms; /* cycles; the time, ending in this bucket, whose cycles were not recorded */
    double cycles, full_cycles, old_collections, evacuation_failures;
    double pauses, pause_us, stall_us, alloc_bytes;
    double pause_us_squared,
        pause_max_us; /* cycles; rows give a pause that is the longest so far */
    double least_after_gc_bytes, most_after_gc_bytes;
    /* After the collections that measure live data: see old_collections in the table vms. */
    double least_live_bytes;
    struct timeline_peak most_live;
    double most_after_full_gc_bytes; /* cycles */
    /* The most that may have been live: what any GC left, with the allocation that waited for it.
     */
    struct timeline_peak most_left;
    double large_alloc_bytes; /* the largest allocation, which may have died before any GC */
};

struct timeline_bucket {
    double start;
    double first_time, last_time; /* at which the VM was seen */
    struct timeline_gcs gcs;
    struct timeline_levels {
#define LEVEL(field) double field;
#include "model/timeline_levels.def"
#undef LEVEL
        /* offheap_rss_bytes, or else the least that it can be: RSS and swap less committed heap. */
        double outside_heap_bytes;
    } most;
    /* Bit N stands for rule N of finding_order.def, which is RULE_INDEX_x in analysis/rules.h. */
    uint64_t findings, warnings; /* all that were on, and those that were more than info */

    struct timeline_gcs of_rows; /* only for sources; vm_timeline has folded it into `gcs` */
};

/* Start with zeros. */
struct timeline {
    struct timeline_bucket *buckets; /* the oldest first */
    size_t count, capacity;
    double width_ms;
    /* Of the buckets' observed_ms, the time in which a peak may have been missed. Rates count it,
     * since a row's totals do. Only vm_timeline sets it. */
    double missed_ms;
};

/* Adds `other`, at the wider of the two widths. Sums add up, and levels are those of the largest
 * VM, not the sum of several. Of two empty timelines the result is empty. */
void timeline_merge(struct timeline *timeline, const struct timeline *other);

/* Widens the buckets to at least `width_ms`, such as 24 * HOUR_MS for daily peaks. */
void timeline_widen(struct timeline *timeline, double width_ms);

/* Returns all buckets merged into one, in which all is unknown if there are none. */
struct timeline_bucket timeline_total(const struct timeline *timeline);

void timeline_free(struct timeline *timeline);

/* ---- For the fleet and the sources ---- */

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
