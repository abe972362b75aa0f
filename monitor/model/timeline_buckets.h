/* A timeline's buckets of time, which widen as it fills. Every figure is NAN where it is unknown.
 *
 * A bucket starts at a multiple of its width, counted from 1970 in UTC. Each width is a multiple of
 * the one before: 250 and 500 ms; 1, 5, 10 and 30 s; 1, 5, 15 and 30 min; 1, 3, 6 and 12 h; a day;
 * and then doubling. So timelines merge exactly, and a bucket lies within one UTC day unless there
 * are more than TIMELINE_MAX_BUCKETS days. Only buckets in which something was seen exist. */
#ifndef MODEL_TIMELINE_BUCKETS_H
#define MODEL_TIMELINE_BUCKETS_H

#include "model/tables.h"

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

/* ---- For filling them. A `limit` is the most buckets to keep. ---- */

struct timeline_gcs timeline_unknown_gcs(void);

/* Returns the bucket of that time, which it adds if need be. It is valid until the next call. */
struct timeline_bucket *timeline_bucket_at(struct timeline *timeline, double time, size_t limit);

/* The same, and notes that the VM was seen then. */
struct timeline_bucket *timeline_see_at(struct timeline *timeline, double time, size_t limit);

void timeline_merge_within(struct timeline *timeline, const struct timeline *other, size_t limit);

/* These run for every row of a recording, where fmax and fmin would be calls. */
static inline void raise_to(double *most, double value) {
    if (value > *most || isnan(*most))
        *most = value;
}

static inline void lower_to(double *least, double value) {
    if (value < *least || isnan(*least))
        *least = value;
}

static inline void raise_peak(struct timeline_peak *peak, struct timeline_peak other) {
    if (other.bytes > peak->bytes || (isnan(peak->bytes) && !isnan(other.bytes)) ||
        (other.bytes == peak->bytes && other.time < peak->time))
        *peak = other;
}

#endif
