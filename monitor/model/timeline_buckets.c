#include "model/timeline_buckets.h"

#include "util/times.h"

#include <stdlib.h>
#include <string.h>

static double next_width(double width_ms) {
    static const double widths_s[] = {0.25, 0.5,  1,    5,     10,    30,    60,   300,
                                      900,  1800, 3600, 10800, 21600, 43200, 86400};
    for (size_t i = 0; i < COUNT_OF(widths_s); i++)
        if (widths_s[i] * 1000 > width_ms)
            return widths_s[i] * 1000;
    return 2 * width_ms;
}

struct timeline_gcs timeline_unknown_gcs(void) {
    return (struct timeline_gcs){NAN, NAN, NAN, NAN, NAN, NAN,        NAN, NAN,        NAN, NAN,
                                 NAN, NAN, NAN, NAN, NAN, {NAN, NAN}, NAN, {NAN, NAN}, NAN};
}

static struct timeline_bucket empty_bucket(double start) {
    struct timeline_bucket bucket = {start, NAN, NAN, timeline_unknown_gcs(),
                                     .of_rows = timeline_unknown_gcs()};
#define LEVEL(field) bucket.most.field = NAN;
#include "model/timeline_levels.def"
    LEVEL(outside_heap_bytes)
#undef LEVEL
    return bucket;
}

static void merge_gcs(struct timeline_gcs *gcs, const struct timeline_gcs *other) {
    add_to(&gcs->observed_ms, other->observed_ms);
    add_to(&gcs->lost_ms, other->lost_ms);
    add_to(&gcs->cycles, other->cycles);
    add_to(&gcs->full_cycles, other->full_cycles);
    add_to(&gcs->old_collections, other->old_collections);
    add_to(&gcs->evacuation_failures, other->evacuation_failures);
    add_to(&gcs->pauses, other->pauses);
    add_to(&gcs->pause_us, other->pause_us);
    add_to(&gcs->stall_us, other->stall_us);
    add_to(&gcs->alloc_bytes, other->alloc_bytes);
    add_to(&gcs->pause_us_squared, other->pause_us_squared);
    raise_to(&gcs->pause_max_us, other->pause_max_us);
    lower_to(&gcs->least_after_gc_bytes, other->least_after_gc_bytes);
    raise_to(&gcs->most_after_gc_bytes, other->most_after_gc_bytes);
    lower_to(&gcs->least_live_bytes, other->least_live_bytes);
    raise_peak(&gcs->most_live, other->most_live);
    raise_to(&gcs->most_after_full_gc_bytes, other->most_after_full_gc_bytes);
    raise_peak(&gcs->most_left, other->most_left);
    raise_to(&gcs->large_alloc_bytes, other->large_alloc_bytes);
}

static void merge_bucket(struct timeline_bucket *bucket, const struct timeline_bucket *other) {
    lower_to(&bucket->first_time, other->first_time);
    raise_to(&bucket->last_time, other->last_time);
    merge_gcs(&bucket->gcs, &other->gcs);
    merge_gcs(&bucket->of_rows, &other->of_rows);
#define LEVEL(field) raise_to(&bucket->most.field, other->most.field);
#include "model/timeline_levels.def"
    LEVEL(outside_heap_bytes)
#undef LEVEL
    bucket->findings |= other->findings;
    bucket->warnings |= other->warnings;
}

static double start_of(const struct timeline *timeline, double time) {
    return floor(time / timeline->width_ms) * timeline->width_ms;
}

void timeline_widen(struct timeline *timeline, double width_ms) {
    if (timeline->width_ms >= width_ms)
        return;
    while (timeline->width_ms < width_ms)
        timeline->width_ms = next_width(timeline->width_ms);
    struct timeline_bucket *buckets = timeline->buckets;
    size_t kept = 0;
    for (size_t i = 0; i < timeline->count; i++) {
        buckets[i].start = start_of(timeline, buckets[i].start);
        if (kept && buckets[kept - 1].start == buckets[i].start)
            merge_bucket(&buckets[kept - 1], &buckets[i]);
        else
            buckets[kept++] = buckets[i];
    }
    timeline->count = kept;
}

/* Days stay apart even in a fleet whose size leaves each VM only a few buckets. */
static bool is_full(const struct timeline *timeline, size_t limit) {
    return timeline->count >= (timeline->width_ms < DAY_MS ? limit : TIMELINE_MAX_BUCKETS);
}

struct timeline_bucket *timeline_bucket_at(struct timeline *timeline, double time, size_t limit) {
    size_t at = 0;
    for (timeline_widen(timeline, 1);; timeline_widen(timeline, next_width(timeline->width_ms))) {
        for (at = timeline->count; at > 0 && timeline->buckets[at - 1].start > time;)
            at--;
        if (at > 0 && time - timeline->buckets[at - 1].start < timeline->width_ms)
            return &timeline->buckets[at - 1];
        if (!is_full(timeline, limit))
            break;
    }
    if (timeline->count == timeline->capacity) {
        timeline->capacity += timeline->capacity / 2 + 1;
        timeline->buckets =
            xreallocarray(timeline->buckets, timeline->capacity, sizeof *timeline->buckets);
    }
    struct timeline_bucket *bucket = &timeline->buckets[at];
    memmove(bucket + 1, bucket, (timeline->count++ - at) * sizeof *bucket);
    *bucket = empty_bucket(start_of(timeline, time));
    return bucket;
}

struct timeline_bucket *timeline_see_at(struct timeline *timeline, double time, size_t limit) {
    struct timeline_bucket *bucket = timeline_bucket_at(timeline, time, limit);
    lower_to(&bucket->first_time, time);
    raise_to(&bucket->last_time, time);
    return bucket;
}

void timeline_merge_within(struct timeline *timeline, const struct timeline *other, size_t limit) {
    if (other->count)
        timeline_widen(timeline, other->width_ms);
    for (size_t i = 0; i < other->count; i++)
        merge_bucket(timeline_bucket_at(timeline, other->buckets[i].start, limit),
                     &other->buckets[i]);
}

void timeline_merge(struct timeline *timeline, const struct timeline *other) {
    timeline_merge_within(timeline, other, TIMELINE_MAX_BUCKETS);
}

struct timeline_bucket timeline_total(const struct timeline *timeline) {
    struct timeline_bucket total = empty_bucket(timeline->count ? timeline->buckets->start : NAN);
    for (size_t i = 0; i < timeline->count; i++)
        merge_bucket(&total, &timeline->buckets[i]);
    return total;
}

void timeline_free(struct timeline *timeline) {
    free(timeline->buckets);
    *timeline = (struct timeline){0};
}
