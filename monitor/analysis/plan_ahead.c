#include "analysis/plan_ahead.h"

#include "analysis/leak_trend.h"
#include "analysis/rules/heap.h"
#include "analysis/sizing.h"
#include "analysis/thresholds.h"
#include "util/times.h"

#include <stdio.h>
#include <string.h>

enum {
    ADVICE_HOLDS_DAYS = 90,
    HORIZON_DAYS = 365,
    /* Promoted garbage piles up for as long as a life lasts, so only short lives rule it out. */
    SHORT_LIFE_DAYS = 3
};

void daily_peaks_init(struct daily_peaks *days, double end_time) {
    days->end_time = end_time;
    days->longest_life_days = 0;
    for (int day = 0; day < OUTLOOK_DAYS; day++)
        days->measured[day] = days->left[day] = days->rss[day] = days->beside[day] = NAN;
}

/* Counting back from the end makes the latest day a whole one. */
static void raise_day(const struct daily_peaks *days, double *peaks, double bytes, double time) {
    double day = floor((days->end_time - time) / DAY_MS);
    if (day >= 0 && day < OUTLOOK_DAYS)
        peaks[(int)day] = fmax(peaks[(int)day], bytes);
}

void daily_peaks_add(struct daily_peaks *days, const struct timeline *timeline) {
    for (size_t i = 0; i < timeline->count; i++) {
        const struct timeline_bucket *bucket = &timeline->buckets[i];
        const struct timeline_levels *most = &bucket->most;
        raise_day(days, days->measured, bucket->gcs.most_live.bytes, bucket->gcs.most_live.time);
        raise_day(days, days->left, bucket->gcs.most_left.bytes, bucket->gcs.most_left.time);
        raise_day(days, days->rss, most->rss_bytes + fmax(most->swap_bytes, 0), bucket->last_time);
        raise_day(days, days->beside,
                  isnan(most->offheap_anon_bytes) ? most->outside_heap_bytes
                                                  : most->offheap_anon_bytes,
                  bucket->last_time);
        days->longest_life_days = fmax(
            days->longest_life_days, (bucket->last_time - timeline->buckets->first_time) / DAY_MS);
    }
}

static size_t count_known(const double *peaks) {
    size_t count = 0;
    for (int day = 0; day < OUTLOOK_DAYS; day++)
        count += !isnan(peaks[day]);
    return count;
}

struct trends trends_of(const struct daily_peaks *days) {
    bool is_measured = 2 * count_known(days->measured) > count_known(days->left);
    bool uses_bounds = !is_measured && days->longest_life_days <= SHORT_LIFE_DAYS;
    return (struct trends){days->end_time, outlook_of(uses_bounds ? days->left : days->measured),
                           outlook_of(days->rss), outlook_of(days->beside)};
}

double trends_growth_bytes(const struct trends *trends) {
    return fmax(trends->live.per_day * ADVICE_HOLDS_DAYS, 0);
}

/* The days until a trend gets tight, at its fastest, and until it cannot go on, at its slowest. */
struct crossing {
    const char *what;
    double per_day, soonest_days, latest_days;
};

static struct crossing cross(const char *what, struct outlook trend, double tight, double full) {
    if (isnan(trend.per_day + tight + full))
        return (struct crossing){NULL, trend.per_day, INFINITY, INFINITY};
    return (struct crossing){what, trend.per_day, fmax(tight - trend.level, 0) / trend.most_per_day,
                             fmax(full - trend.level, 0) / trend.least_per_day};
}

static struct crossing cross_limit(const struct plan_case *subject, const struct trends *trends) {
    const struct vm_row *row = &subject->lead->row;
    double limit = fmin(row->memory_limit_bytes, row->memory_high_bytes);
    /* A heap that is being touched raises RSS too, but stops at its own limit. */
    if (isnan(trends->beside.per_day) && row->heap_max_bytes + subject->peaks.beside_bytes < limit)
        limit = NAN;
    double others = sizing_others_in_cgroup(row);
    return cross("limit", trends->rss, limit * CGROUP_NEARLY_FULL_PCT / 100 - others,
                 limit - others);
}

static void describe(struct plan *plan, struct crossing first) {
    char verdicts_why[sizeof plan->why];
    memcpy(verdicts_why, plan->why, sizeof verdicts_why);
    snprintf(plan->why, sizeof plan->why,
             "outgrows its %s between %.12s and %.12s at +%.8s a day; %.120s", first.what,
             unit_day_for_people(plan->row.outgrows_from).text,
             unit_day_for_people(plan->row.outgrows_by).text, BYTES_TEXT(first.per_day),
             verdicts_why);
}

void plan_add_forecast(const struct plan_case *subject, const struct trends *trends,
                       struct plan *plan) {
    const struct vm_row *lead = &subject->lead->row;
    struct plan_row *row = &plan->row;
    struct crossing heap = cross("heap", trends->live, heap_old_limit(lead) * HEAP_FULL_PCT / 100,
                                 leak_trend_heap_limit(lead));
    struct crossing limit = cross_limit(subject, trends);
    struct crossing first = limit.soonest_days < heap.soonest_days ? limit : heap;
    row->peak_growth_bytes_per_day = round(first.per_day);
    if (first.soonest_days > HORIZON_DAYS)
        return;
    row->outgrows = first.what;
    /* A leak has its own forecast, and two would differ. */
    if (row->verdict == VERDICT_LEAKING && !isnan(row->full_in_min_s) &&
        (first.what == heap.what || row->full_in_min_s * 1000 < first.soonest_days * DAY_MS)) {
        row->outgrows = "heap";
        row->outgrows_from = round(lead->last_seen + row->full_in_min_s * 1000);
        row->outgrows_by = round(lead->last_seen + row->full_in_max_s * 1000);
        return;
    }
    row->outgrows_from = round(trends->time + first.soonest_days * DAY_MS);
    row->outgrows_by = round(trends->time + first.latest_days * DAY_MS);
    if (row->verdict != VERDICT_LEAKING) {
        row->full_in_min_s = (row->outgrows_from - trends->time) / 1000;
        row->full_in_max_s = (row->outgrows_by - trends->time) / 1000;
    }
    /* The limit that suits today's memory would be outgrown sooner still. */
    if (limit.what && !isnan(row->advised_limit_bytes))
        row->advised_limit_bytes =
            fmax(sizing_round_up(row->advised_limit_bytes +
                                 fmax(trends->beside.per_day, 0) * ADVICE_HOLDS_DAYS),
                 lead->memory_limit_bytes);
    describe(plan, first);
}
