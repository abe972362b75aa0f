#include "analysis/leak_trend.h"

#include "analysis/thresholds.h"
#include "common/hotspot/collector.h"
#include "model/runtimes.h"

enum {
    /* Anything shorter is most likely a program warming up. */
    MIN_SPAN_MS = 10000,
    MIN_RISE_BYTES = 2 << 20,
    /* Every healthy program promotes some garbage, so unproved growth must be larger. */
    UNPROVED_MIN_SPAN_MS = 20000,
    UNPROVED_MIN_RISE_BYTES = 16 << 20,
    UNPROVED_MIN_RISE_PCT = 5,

    /* A leak stops rising once the heap is this full, and stays within the second figure. */
    CEILING_PCT = 90,
    AT_CEILING_PCT = 97,
    /* A program that fills its heap faster than this is loading its data. */
    MIN_SPAN_TO_CEILING_MS = 60000
};

double leak_trend_heap_limit(const struct vm_row *row) {
    return runtime_of_row(row)->is_limited_by_old ? row->old_max_bytes : row->heap_max_bytes;
}

/* Serial and Parallel keep one survivor space empty. Concurrent collectors need space for what is
 * allocated while they work. */
static double usable_bytes(const struct vm_row *row) {
    static const double shares[COLLECTOR_KINDS] = {[COLLECTOR_SERIAL] = 0.96,
                                                   [COLLECTOR_PARALLEL] = 0.87,
                                                   [COLLECTOR_Z] = 0.95,
                                                   [COLLECTOR_SHENANDOAH] = 0.95};
    double share = shares[collector_named(row->collector)->kind];
    return leak_trend_heap_limit(row) * (share > 0 ? share : 1);
}

/* Once Parallel's old generation is full, it runs only full GCs and eden stops growing. Eden is
 * then anywhere from a third of the young generation to nearly all of it. */
static double capacity_bytes(const struct vm_row *row, double live_bytes) {
    bool is_fixed = collector_named(row->collector)->kind == COLLECTOR_PARALLEL &&
                    live_bytes > row->old_max_bytes && row->heap_committed_bytes > live_bytes;
    return is_fixed ? row->heap_committed_bytes * 0.99 : usable_bytes(row);
}

double leak_trend_seconds_left(const struct vm_row *row, struct growth growth) {
    double live_now = growth.level + growth.per_s * (row->last_seen - growth.time) / 1000;
    double free_bytes = capacity_bytes(row, live_now) - live_now,
           least = leak_trend_heap_limit(row) / 100;
    return (free_bytes < least ? least : free_bytes) / growth.per_s;
}

static struct trend_point after_old_gc(const struct series_sample *sample) {
    return (struct trend_point){.least = sample->value[SERIES_AFTER_OLD_GC_BYTES],
                                .most = sample->value[SERIES_AFTER_OLD_GC_PEAK_BYTES]};
}

static struct trend_point after_any_gc(const struct series_sample *sample) {
    return (struct trend_point){.least = sample->value[SERIES_AFTER_GC_BYTES],
                                .most = sample->value[SERIES_AFTER_OLD_GC_PEAK_BYTES]};
}

/* A leak brings collections ever closer together, so a long gap means that it stopped. And no GC
 * leaves less than is live, so one that leaves far less than the line disproves it. */
static bool still_holds(const struct vm *vm, struct growth growth) {
    return growth.per_s > 0 && vm->row.last_seen - growth.time < growth.span_ms &&
           !(vm->live.latest_cycle.heap_bytes < growth.level - growth.rise / 2);
}

/* A leak that has filled the heap cannot rise any further, but is still the cause. This drops the
 * points at the ceiling. */
static struct growth growth_up_to_ceiling(struct trend_points *points,
                                          struct trend_criteria criteria) {
    double top = points->count ? points->at[points->count - 1].least : 0;
    if (!(percent(top, criteria.limit) >= CEILING_PCT))
        return (struct growth){0};
    while (points->count > 1 && percent(points->at[points->count - 2].least, top) >= AT_CEILING_PCT)
        points->count--;
    criteria.min_span_ms = MIN_SPAN_TO_CEILING_MS;
    return trend_fit(points, criteria);
}

static struct growth fit_live_data(const struct vm *vm, struct trend_points *points) {
    struct trend_criteria criteria = {MIN_SPAN_MS, MIN_RISE_BYTES, usable_bytes(&vm->row), false};
    struct growth growth = trend_fit(points, criteria);
    if (growth.per_s == 0)
        growth = growth_up_to_ceiling(points, criteria);
    return still_holds(vm, growth) ? growth : (struct growth){0};
}

/* The cycles have exact times, but may not reach back to the VM's start, and their points get ever
 * wider. The series covers the whole life, and stays dense at its end. */
struct growth leak_trend_of(const struct vm *vm) {
    const struct live *live = &vm->live;
    const struct vm_series *series = vm_series(vm);
    struct trend_points points;
    if (live->point_count) {
        trend_read(&points, series, after_old_gc, live->points[0].time);
        for (const struct live_point *point = live->points;
             point < live->points + live->point_count; point++)
            trend_add(&points,
                      (struct trend_point){point->time, point->bytes, point->highest_bytes});
        struct trend_points all = points;
        struct growth growth = fit_live_data(vm, &points);
        /* A full GC also frees the garbage that mixed and concurrent ones always leave, so it lies
         * below their line even in a leak. It only has to leave enough. */
        if (growth.per_s == 0 && live->is_first_exact && all.count > 1 &&
            all.at[all.count - 1].least < all.at[all.count - 2].least) {
            double least = all.at[--all.count].least;
            growth = fit_live_data(vm, &all);
            growth.per_s = least >= growth.level - growth.rise / 2 ? growth.per_s : 0;
        }
        if (growth.per_s > 0)
            return growth;
    }
    trend_read(&points, series, after_old_gc, INFINITY);
    return fit_live_data(vm, &points);
}

/* Whether the latest old collection belongs to the growth, and left no more than the one before. */
static bool has_settled(const struct vm_series *series, struct growth growth) {
    struct trend_points old;
    trend_read(&old, series, after_old_gc, INFINITY);
    if (old.count < REPEATED_GCS)
        return false;
    const struct trend_point *last = &old.at[old.count - 1];
    const struct trend_point *earlier = last - (REPEATED_GCS - 1);
    return earlier->time > growth.time - growth.span_ms &&
           last->least - earlier->least < growth.per_s * (last->time - earlier->time) / 1000 / 4;
}

struct growth leak_trend_unproved(const struct vm *vm) {
    double limit = leak_trend_heap_limit(&vm->row);
    struct trend_criteria criteria = {
        UNPROVED_MIN_SPAN_MS, fmax(UNPROVED_MIN_RISE_BYTES, limit * UNPROVED_MIN_RISE_PCT / 100),
        limit, true};
    const struct vm_series *series = vm_series(vm);
    struct trend_points points;
    trend_read(&points, series, after_any_gc, INFINITY);
    struct growth growth = trend_fit(&points, criteria);
    return still_holds(vm, growth) && !has_settled(series, growth) ? growth : (struct growth){0};
}
