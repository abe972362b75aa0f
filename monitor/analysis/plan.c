#include "analysis/plan.h"

#include "analysis/leak_trend.h"
#include "analysis/rules/growth.h"
#include "analysis/rules/time.h"
#include "analysis/thresholds.h"
#include "common/hotspot/collector.h"

#include <stdarg.h>
#include <stdio.h>

enum {
    MIN_FREE_HEAP_BYTES = 32 << 20,
    ADVICE_STEP_BYTES = 16 << 20,
    /* Added to the time for which old collections count as recent. */
    RECENT_SLACK_MS = 60000
};

/* The range around a leak's projected time to exhaustion. A nearly full heap slows its program, and
 * with it the leak, which is why the upper end is long. */
static const double soonest_factor = 0.55, latest_factor = 2.1;
static const double settled_factor = 1 + LIVE_SETTLED_PCT / 100.0;

/* Returns the ratio at which GC takes a negligible share of the time. Serial and Parallel keep a
 * third for the young generation. Concurrent collectors need space for what is allocated while they
 * work. */
static double heap_over_live(const struct vm *vm) {
    static const double by_collector[COLLECTOR_KINDS] = {[COLLECTOR_SERIAL] = 3.3,
                                                         [COLLECTOR_PARALLEL] = 3.3,
                                                         [COLLECTOR_Z] = 4,
                                                         [COLLECTOR_SHENANDOAH] = 4};
    double ratio = by_collector[collector_named(vm->row.collector)->kind];
    return ratio > 0 ? ratio : 3;
}

double plan_advised_heap(const struct vm *vm, double live_bytes) {
    double wanted = fmax(live_bytes * heap_over_live(vm), live_bytes + MIN_FREE_HEAP_BYTES);
    return ceil(wanted / ADVICE_STEP_BYTES) * ADVICE_STEP_BYTES;
}

struct plan {
    struct plan_row row;
    char why[160];
};

__attribute__((format(printf, 3, 4))) static void conclude(struct plan *plan, enum verdict verdict,
                                                           const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(plan->why, sizeof plan->why, format, arguments);
    va_end(arguments);
    plan->row.verdict = verdict;
    plan->row.why = plan->why;
}

static void forecast_leak(const struct vm *vm, struct growth growth, struct plan *plan) {
    double seconds = leak_trend_seconds_left(&vm->row, growth);
    plan->row.leak_bytes_per_s = growth.per_s;
    struct cell_text signed_rate = growth_rate_text(UNIT_BYTES, growth.per_s);
    const char *rate = signed_rate.text + 1;
    if (vm_row_is_dead(&vm->row) || isnan(seconds)) {
        conclude(plan, VERDICT_LEAKING, "live data grew %s", rate);
        return;
    }
    plan->row.full_in_min_s = seconds * soonest_factor;
    plan->row.full_in_max_s = seconds * latest_factor;
    conclude(plan, VERDICT_LEAKING, "live data grows %s", rate);
}

/* Summarises the later half of the old collections, which leaves out the warm-up. */
struct recent {
    double median_bytes, median_fill_pct;
    bool is_rising;
};

static struct recent summarise_recent(const struct vm *vm) {
    const struct live *live = &vm->live;
    double bytes[LIVE_MAX_POINTS], fills[LIVE_MAX_POINTS];
    size_t count = 0;
    bool rises_steadily = true;
    for (size_t i = live->point_count ? (live->point_count - 1) / 2 : 0; i < live->point_count;
         i++) {
        const struct live_point *point = &live->points[i];
        rises_steadily &= count == 0 || point->bytes > bytes[count - 1];
        bytes[count] = point->bytes;
        fills[count++] = fmax(percent(point->bytes, vm->row.heap_max_bytes),
                              percent(point->old_bytes, vm->row.old_max_bytes));
    }
    /* This comes first, because median() reorders the values. */
    bool is_rising = count > 1 && rises_steadily && bytes[count - 1] > bytes[0] * settled_factor;
    return (struct recent){median(bytes, count), median(fills, count), is_rising};
}

/* Whether there were enough old collections, late enough, to measure today's live data. */
static bool is_measured(const struct vm *vm) {
    const struct live *live = &vm->live;
    return live->old_collections >= REPEATED_GCS &&
           vm->row.last_seen - live->latest_old.time <=
               live->latest_old.time - live->points[0].time + RECENT_SLACK_MS;
}

/* Returns the live data that the heap must hold. */
static double needed_bytes(const struct vm *vm, struct recent recent) {
    const struct live *live = &vm->live;
    /* The last point can be a marking that found the heap fuller than the last old collection.
     * Without a measurement, only the latest cycle bounds the live data. */
    double needed = is_measured(vm)
                        ? fmax(recent.median_bytes, live->points[live->point_count - 1].bytes)
                        : fmax(vm->row.live_bytes, live->latest_cycle.heap_bytes);
    needed = fmax(needed, live->latest_old.heap_bytes);
    /* No old collection has yet shown that the heap comes down from such a peak. */
    if (vm->row.live_bytes > live->collected_peak_bytes * settled_factor)
        needed = fmax(needed, vm->row.live_bytes);
    return needed;
}

/* Returns why the heap cannot be sized, or NULL if it can. */
static const char *find_obstacle(const struct vm *vm, double needed, struct recent recent) {
    const struct vm_row *row = &vm->row;
    if (vm->log.lacks_times)
        return "the log has no times, so a leak cannot be told";
    if (isnan(needed) && row->cycles != 0 && row->source && !vm_row_has_agent(row) &&
        !vm_row_is_log_file(row))
        return "live data is not visible; try vmctop attach";
    if (isnan(needed))
        return row->cycles > 0 ? "its GCs report no heap sizes" : "no GC seen";
    if (isnan(leak_trend_heap_limit(row)))
        return "the heap's limit is unknown";
    if (finding_find(&vm->findings, "heap-growth"))
        return "the heap is filling; too few old collections to tell a leak";
    return recent.is_rising ? "live data is rising; too early to tell a leak" : NULL;
}

static void advise_larger(const struct vm *vm, double advised, double fill_pct, struct plan *plan) {
    plan->row.advised_heap_bytes =
        fmax(advised, leak_trend_heap_limit(&vm->row) + ADVICE_STEP_BYTES);
    conclude(plan, VERDICT_UNDERSIZED, "old collections leave it %.0f%% full", fill_pct);
}

static void evaluate(struct vm *vm, struct plan *plan) {
    const struct vm_row *row = &vm->row;
    struct growth growth = leak_trend_of(vm);
    struct recent recent = summarise_recent(vm);
    double needed = needed_bytes(vm, recent), fill_pct = recent.median_fill_pct;
    double advised = plan_advised_heap(vm, needed), limit = leak_trend_heap_limit(row);
    const char *obstacle = find_obstacle(vm, needed, recent);
    /* A larger heap does not make explicit GCs any rarer. */
    bool is_busy =
        findings_own_gc_time_pct(row) >= GC_BUSY_PCT && !(row->window_explicit_cycles > 0);

    if (growth.per_s > 0) {
        forecast_leak(vm, growth, plan);
    } else if (finding_find(&vm->findings, "heap-too-small") && !isnan(needed + limit)) {
        advise_larger(vm, advised, fmax(fill_pct, percent(needed, limit)), plan);
    } else if (obstacle) {
        conclude(plan, VERDICT_UNKNOWN, "%s", obstacle);
    } else if (vm->live.old_collections >= REPEATED_GCS && fill_pct > HEAP_TIGHT_PCT) {
        advise_larger(vm, advised, fill_pct, plan);
    } else if (limit >= OVERSIZED_FACTOR * advised && !is_busy) {
        struct cell_text size = unit_for_people(UNIT_BYTES, needed);
        bool is_exact = is_measured(vm) && row->live_basis == BASIS_EXACT;
        plan->row.advised_heap_bytes = advised;
        if (needed < row->live_bytes)
            conclude(plan, VERDICT_OVERSIZED, "old collections leave %s", size.text);
        else
            conclude(plan, VERDICT_OVERSIZED, "%s%s is live", is_exact ? "" : "at most ",
                     size.text);
    } else if (vm->live.old_collections && fill_pct <= HEAP_TIGHT_PCT) {
        plan->row.advised_heap_bytes = is_busy || !is_measured(vm) ? limit : advised;
        conclude(plan, VERDICT_OK, "old collections leave it %.0f%% full", fill_pct);
    } else {
        conclude(plan, VERDICT_UNKNOWN, "too few old collections; at most %s is live",
                 unit_for_people(UNIT_BYTES, fmax(needed, row->live_bytes)).text);
    }
}

static double planned_bytes(const struct plan_row *row) {
    return (isnan(row->advised_heap_bytes) ? row->heap_max_bytes : row->advised_heap_bytes) +
           row->footprint_bytes;
}

void plan_fleet(const struct fleet *fleet, struct vector *rows) {
    size_t first = rows->count;
    double host_free = fleet->memory_available_bytes;
    for (size_t i = 0; i < fleet->vms.count; i++) {
        struct vm *vm = fleet->vms.items[i];
        struct plan plan;
        table_clear_row(&plan_table, &plan.row);
        plan.row.vm = vm->row.vm;
        plan.row.name = vm->row.name;
        plan.row.live_bytes = vm->row.live_bytes;
        plan.row.heap_max_bytes = vm->row.heap_max_bytes;
        plan.row.footprint_bytes = vm->footprint_bytes;
        evaluate(vm, &plan);
        /* Memory that running VMs have yet to grow into is not free. */
        if (!vm_row_is_dead(&vm->row))
            host_free -= fmax(0, planned_bytes(&plan.row) - vm->row.rss_bytes);
        vector_add(rows, table_copy_row(&plan_table, &plan.row));
    }
    for (size_t i = 0; i < fleet->vms.count; i++) {
        const struct vm_row *vm = fleet->vms.items[i];
        struct plan_row *row = rows->items[first + i];
        double each = planned_bytes(row);
        double used_by_others = fmax(0, vm->cgroup_used_bytes - fmax(vm->rss_bytes, 0));
        double cgroup_free = vm->memory_limit_bytes - used_by_others - each;
        double fits = floor(fmin(host_free, cgroup_free) / each);
        /* With a selection, the needs of the other VMs are unknown. */
        row->fits_more = fleet->selection ? NAN : fits < 0 ? 0 : fits;
    }
}
