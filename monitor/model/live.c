#include "model/live.h"

#include <vmc/stats.h>

enum {
    FIRST_STEP_MS = 250,
    /* Below this, growth is most likely a program warming up. */
    SHORTEST_TREND_MS = 10000,
    TREND_PARTS = 4
};

/* Each part of a trend must add this share of the heap. */
static const double least_rise = 0.01;

static const struct live_sample no_sample = {NAN, NAN, NAN, false};

void live_init(struct live *live) {
    *live = (struct live){.latest_cycle = no_sample,
                          .latest_old = no_sample,
                          .latest_mixed = no_sample,
                          .step_ms = FIRST_STEP_MS};
}

static struct live_point lower(struct live_point a, struct live_point b) {
    return b.bytes <= a.bytes ? b : a;
}

static void add_point(struct live *live, struct live_point point) {
    if (live->point_count && point.time < live->step_start + live->step_ms) {
        live->points[live->point_count - 1] = lower(live->points[live->point_count - 1], point);
        return;
    }
    if (live->point_count == LIVE_POINTS) {
        live->point_count /= 2;
        for (size_t i = 0; i < live->point_count; i++)
            live->points[i] = lower(live->points[2 * i], live->points[2 * i + 1]);
        live->step_ms = fmax(live->step_ms, (point.time - live->points[0].time) / LIVE_POINTS * 2);
    }
    live->points[live->point_count++] = point;
    live->step_start = point.time;
}

static void add_old_collection(struct live *live, struct live_sample sample) {
    live->latest_old = sample;
    live->latest_mixed = no_sample;
    add_point(live, (struct live_point){sample.time, sample.heap_bytes});
}

void live_add_cycle(struct live *live, const struct cycle_row *cycle, bool whole_heap) {
    struct live_sample sample = {cycle->time, cycle->heap_after_bytes, cycle->old_after_bytes,
                                 is_word(cycle->type, type_names[VMC_TYPE_FULL])};
    if (isnan(sample.heap_bytes))
        return;
    /* Marking ends after pauses that came later than its own last one. */
    if (!is_word(cycle->type, type_names[VMC_TYPE_CONCURRENT]) || isnan(live->latest_cycle.time))
        live->latest_cycle = sample;
    if (sample.exact || whole_heap)
        add_old_collection(live, sample);
    else if (is_word(cycle->type, type_names[VMC_TYPE_MIXED]))
        live->latest_mixed = sample;
    /* Only the next young GC shows that a mixed one was the last of its series. */
    else if (is_word(cycle->type, type_names[VMC_TYPE_YOUNG]) &&
             !isnan(live->latest_mixed.heap_bytes))
        add_old_collection(live, live->latest_mixed);
}

void live_fill_row(const struct live *live, struct vm_row *row) {
    const struct live_sample *best =
        isnan(live->latest_old.heap_bytes) ? &live->latest_cycle : &live->latest_old;
    row->live_bytes = best->heap_bytes;
    row->live_time = best->time;
    row->live_basis =
        isnan(best->heap_bytes) ? NULL : basis_names[best->exact ? BASIS_EXACT : BASIS_UPPER_BOUND];
    row->old_after_gc_bytes = live->latest_old.old_bytes;
    row->old_after_gc_pct = percent(row->old_after_gc_bytes, row->old_max_bytes);
}

/* The floor must rise through every part of the span, the last included, so that neither a
 * sawtooth nor a cache that has filled passes for a leak. */
static double growth_since(const struct live *live, double start, double heap_max_bytes) {
    double end = live->points[live->point_count - 1].time;
    struct live_point floors[TREND_PARTS];
    for (int part = 0; part < TREND_PARTS; part++)
        floors[part] = (struct live_point){NAN, INFINITY};
    for (const struct live_point *point = live->points; point < live->points + live->point_count;
         point++)
        if (point->time >= start) {
            int part =
                (int)fmin(TREND_PARTS - 1, (point->time - start) / (end - start) * TREND_PARTS);
            floors[part] = lower(floors[part], *point);
        }
    for (int part = 1; part < TREND_PARTS; part++)
        if (isinf(floors[part].bytes) ||
            !(floors[part].bytes - floors[part - 1].bytes >= least_rise * heap_max_bytes))
            return 0;
    const struct live_point *last = &floors[TREND_PARTS - 1];
    return 1000 * (last->bytes - floors[1].bytes) / (last->time - floors[1].time);
}

double live_growth(const struct live *live, double heap_max_bytes, double now) {
    if (live->point_count < TREND_PARTS)
        return 0;
    double end = live->points[live->point_count - 1].time, span = end - live->points[0].time;
    /* A leak may begin late in a long life, so shorter and shorter spans are tried. */
    while (span >= SHORTEST_TREND_MS && now - end < span) {
        double growth = growth_since(live, end - span, heap_max_bytes);
        if (growth > 0)
            return growth;
        span /= 2;
    }
    return 0;
}
