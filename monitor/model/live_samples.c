#include "model/live_samples.h"

#include "common/shm/marking.h"

#include <stdlib.h>

enum {
    FIRST_STEP_MS = 250
};

static const struct live_sample no_sample = {NAN, NAN, NAN, false};

void live_reset(struct live *live) {
    free(live->points);
    *live = (struct live){.latest_cycle = no_sample,
                          .latest_old = no_sample,
                          .latest_mixed = no_sample,
                          .step_ms = FIRST_STEP_MS};
}

void live_swap(struct live *a, struct live *b) {
    struct live was_a = *a;
    *a = *b;
    *b = was_a;
}

static struct live_point lower_point(struct live_point a, struct live_point b) {
    a.highest_bytes = b.highest_bytes = fmax(a.highest_bytes, b.highest_bytes);
    return b.bytes <= a.bytes ? b : a;
}

void live_halve_points(struct live *live) {
    size_t count = live->point_count;
    live->point_count = (count + 1) / 2;
    for (size_t i = 0; i < count; i += 2)
        live->points[i / 2] = lower_point(live->points[i], live->points[i + (i + 1 < count)]);
}

static void place_point(struct live *live, struct live_point point) {
    if (live->point_count && point.time < live->step_start + live->step_ms) {
        live->points[live->point_count - 1] =
            lower_point(live->points[live->point_count - 1], point);
        return;
    }
    if (live->point_count == LIVE_MAX_POINTS) {
        live_halve_points(live);
        live->step_ms =
            fmax(live->step_ms, (point.time - live->points[0].time) / LIVE_MAX_POINTS * 2);
    }
    live->points = xreallocarray(live->points, live->point_count + 1, sizeof *live->points);
    live->points[live->point_count++] = point;
    live->step_start = point.time;
}

static void add_point(struct live *live, struct live_sample sample) {
    struct live_point point = {sample.time, sample.heap_bytes, sample.old_bytes, sample.heap_bytes};
    live->is_first_exact = sample.exact && !live->was_point_exact;
    live->was_point_exact = sample.exact;
    live->samples++;
    live->latest_point_bytes = point.bytes;
    live->latest_point_time = point.time;
    live->peak_point_bytes = fmax(live->peak_point_bytes, point.bytes);
    place_point(live, point);
}

static void add_old_collection(struct live *live, struct live_sample sample) {
    live->latest_old = sample;
    live->latest_mixed = no_sample;
    live->old_collections++;
    add_point(live, sample);
}

void live_add_cycle(struct live *live, const struct cycle_row *cycle, bool whole_heap) {
    struct live_sample sample = {cycle->time, cycle->heap_after_bytes, cycle->old_after_bytes,
                                 cycle->type == VMC_TYPE_FULL};
    if (isnan(sample.heap_bytes))
        return;
    if (!whole_heap &&
        vmc_marking_was_fruitless(&live->marking, cycle->type, cycle->pauses >= 1, cycle->time))
        add_point(live,
                  cycle->type == VMC_TYPE_YOUNG && sample.heap_bytes < live->latest_cycle.heap_bytes
                      ? sample
                      : live->latest_cycle);
    /* A marking's size is from its last pause, and young GCs since then have newer ones. */
    if (whole_heap || cycle->type != VMC_TYPE_CONCURRENT || isnan(live->latest_cycle.time))
        live->latest_cycle = sample;
    if (sample.exact || whole_heap)
        add_old_collection(live, sample);
    else if (cycle->type == VMC_TYPE_MIXED)
        live->latest_mixed = sample;
    /* Only the next young GC shows that a mixed one was the last of its series. */
    else if (cycle->type == VMC_TYPE_YOUNG && !isnan(live->latest_mixed.heap_bytes))
        add_old_collection(live, live->latest_mixed);
}

void live_add_snapshot(struct live *live, const struct vm_row *row) {
    struct live_sample sample = {row->live_time, row->live_bytes, row->old_after_gc_bytes,
                                 row->live_basis == BASIS_EXACT};
    if (isnan(sample.time) || isnan(sample.heap_bytes) || sample.time <= live->latest_cycle.time)
        return;
    live->latest_cycle = sample;
    /* An upper bound may come from a later young GC, so use only the old generation's size. */
    if (row->live_basis == BASIS_UPPER_BOUND) {
        if (sample.old_bytes == live->latest_old.old_bytes && sample.heap_bytes > sample.old_bytes)
            return;
        sample.heap_bytes = sample.old_bytes;
    }
    if (!isnan(sample.old_bytes))
        add_old_collection(live, sample);
}

void live_fill_row(const struct live *live, struct vm_row *row) {
    row->after_gc_bytes = live->latest_cycle.heap_bytes;
    row->old_collections = (double)live->samples;
    row->after_old_gc_bytes = live->samples ? live->latest_point_bytes : NAN;
    row->peak_live_bytes = live->samples ? live->peak_point_bytes : NAN;
}

void live_shift(struct live *live, double ms) {
    double *const times[] = {&live->latest_cycle.time, &live->latest_old.time,
                             &live->latest_mixed.time, &live->marking.last_reclaim,
                             &live->step_start};
    for (size_t i = 0; i < COUNT_OF(times); i++)
        *times[i] += ms;
    for (size_t i = 0; i < live->point_count; i++)
        live->points[i].time += ms;
}

void live_forget_samples(struct live *live) {
    live->point_count = live->old_collections = live->samples = 0;
    live->peak_point_bytes = 0;
}

void live_append(struct live *live, const struct live *later) {
    if (!isnan(later->latest_cycle.time))
        live->latest_cycle = later->latest_cycle;
    live->latest_mixed = later->latest_mixed;
    live->marking.cycles_since = later->marking.cycles_since;
    live->marking.last_reclaim = fmax(live->marking.last_reclaim, later->marking.last_reclaim);
    if (later->old_collections)
        live->latest_old = later->latest_old;
    if (later->samples) {
        live->is_first_exact = later->samples > 1
                                   ? later->is_first_exact
                                   : later->was_point_exact && !live->was_point_exact;
        live->was_point_exact = later->was_point_exact;
        live->latest_point_bytes = later->latest_point_bytes;
        live->latest_point_time = later->latest_point_time;
        live->peak_point_bytes = fmax(live->peak_point_bytes, later->peak_point_bytes);
    }
    live->old_collections += later->old_collections;
    live->samples += later->samples;
    for (size_t i = 0; i < later->point_count; i++)
        place_point(live, later->points[i]);
}
