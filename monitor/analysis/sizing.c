#include "analysis/sizing.h"

#include "analysis/leak_trend.h"
#include "analysis/rules/time.h"
#include "analysis/thresholds.h"
#include "common/hotspot/collector.h"
#include "model/runtimes.h"

#include <string.h>

enum {
    MIN_FREE_HEAP_BYTES = 32 << 20,
    LEAST_RAISE_PCT = 25,
    /* With fewer GCs than this, a burst may well have come and gone between two of them. */
    SAMPLING_GCS = 10,
    /* The collector's own tables, as a share of the heap. */
    GC_TABLES_PCT = 5,
    /* Code, classes and malloc's arenas differ from one run to the next. */
    BESIDE_MARGIN_PCT = 25
};

struct ratios {
    double over_live;  /* the heap at which GC takes a negligible share of the time */
    double over_bound; /* the heap that still has room if all that a GC left was live */
    double over_eden;  /* 0 if pauses do not depend on the size of eden */
};

/* Serial and Parallel keep a third for the young generation. Concurrent collectors need space for
 * what is allocated while they work. */
static struct ratios ratios_of(const struct vm_row *row) {
    const struct collector *collector = collector_named(row->collector);
    return collector->has_contiguous_spaces ? (struct ratios){3.3, 2.5, 4}
           : collector->is_concurrent       ? (struct ratios){4, 3, 0}
                                            : (struct ratios){3, 2.25, 2};
}

double sizing_old_limit(const struct vm_row *row) {
    return fmin(row->old_max_bytes, row->heap_max_bytes);
}

double sizing_round_up(double bytes) {
    return ceil(bytes / SIZING_STEP_BYTES) * SIZING_STEP_BYTES;
}

double sizing_raised(double bytes) {
    return sizing_round_up(bytes * (1 + LEAST_RAISE_PCT / 100.0));
}

static double with_room(double bytes, double ratio) {
    return fmax(bytes * ratio, bytes + MIN_FREE_HEAP_BYTES);
}

bool sizing_has_flag(const struct vm_row *row, const char *flag) {
    return row->gc_flags && strstr(row->gc_flags, flag);
}

/* Where the flags are unknown, a share that is not the collector's default gives it away. */
double sizing_fixed_young_bytes(const struct vm_row *row) {
    const struct collector *collector = collector_named(row->collector);
    double young = collector->has_contiguous_spaces ? row->heap_max_bytes - row->old_max_bytes
                                                    : row->young_max_bytes;
    double share_pct = percent(young, row->heap_max_bytes);
    bool is_fixed = sizing_has_flag(row, "-Xmn") || sizing_has_flag(row, "NewSize=") ||
                    (collector->has_contiguous_spaces && (share_pct < 28 || share_pct > 36)) ||
                    (collector->kind == COLLECTOR_G1 && (share_pct < 55 || share_pct > 65));
    return is_fixed && share_pct < 99 ? young : 0;
}

double sizing_for_live(const struct vm_row *row, double live_bytes) {
    return sizing_round_up(with_room(live_bytes, ratios_of(row).over_live));
}

/* A smaller eden brings more pauses, but hardly shorter ones. */
static double heap_for_allocation(const struct vm_row *row, const struct peaks *peaks) {
    double eden = peaks->alloc_bytes_per_s * row->pause_p50_us / 1e6 / (GC_BUSY_PCT / 100.0);
    bool is_typical = row->cycles >= SAMPLING_GCS && !(row->explicit_cycles > row->cycles / 4);
    return is_typical ? peaks->left.bytes + eden * ratios_of(row).over_eden : NAN;
}

double sizing_heap(const struct vm_row *row, const struct peaks *peaks) {
    if (isnan(peaks->left.bytes))
        return NAN;
    struct ratios ratios = ratios_of(row);
    /* Without an old collection, all that the others left may be live for good. */
    double live = isnan(peaks->measured_bytes) ? peaks->left.bytes : peaks->measured_bytes;
    double most = fmax(peaks->left.bytes, peaks->humongous_bytes);
    double bound = with_room(fmax(most, live + peaks->large_alloc_bytes), ratios.over_bound);
    double heap = fmax(sizing_for_live(row, live), bound + sizing_fixed_young_bytes(row));
    heap = fmax(heap, heap_for_allocation(row, peaks));
    /* Explicit GCs often come in a row, and when the program is quiet. */
    double asked = fmin(fmax(row->explicit_cycles, 0), peaks->cycles);
    if (!(peaks->cycles - asked + asked / SAMPLING_GCS >= SAMPLING_GCS))
        heap = fmax(heap, with_room(peaks->used_bytes, 1));
    /* Unless it is set, the limit on direct buffers is that of the heap. */
    if (!(fabs(row->direct_max_bytes - row->heap_max_bytes) > row->heap_max_bytes / 5))
        heap = fmax(heap, peaks->direct_bytes * ratios.over_bound);
    return sizing_round_up(heap);
}

const char *sizing_objection(const struct vm_row *row, const struct peaks *peaks) {
    if (peaks->out_of_memory_errors > 0)
        return "it has run out of memory";
    if (peaks->stall_us > 0)
        return "threads have waited for memory";
    if (peaks->evacuation_failures > 0)
        return "evacuations have failed";
    /* Full GCs in a roomy heap ran to grow it, or to unload classes. */
    if (peaks->unasked_full_cycles > 0 &&
        percent(peaks->left.bytes, sizing_old_limit(row)) >= HEAP_ROOMY_PCT)
        return "it has needed full GCs";
    /* A young VM is weighed as the rules weigh it. No heap makes explicit GCs any rarer. */
    double lost_pct = findings_own_gc_time_pct(row) * fmin(row->window_s / MIN_PERIOD_S, 1);
    if (lost_pct >= GC_BUSY_PCT && !(row->window_explicit_cycles > 0))
        return "it is busy with GC";
    return NULL;
}

double sizing_others_in_cgroup(const struct vm_row *row) {
    double own =
        collector_named(row->collector)->has_shmem_heap ? row->rss_bytes : row->anon_rss_bytes;
    return fmax(row->cgroup_used_bytes - (isnan(own) ? row->rss_bytes : own), 0);
}

bool sizing_owns_cgroup(const struct vm_row *row) {
    return row->memory_limit_bytes > 0 &&
           !(sizing_others_in_cgroup(row) > row->cgroup_used_bytes / 2);
}

bool sizing_has_boundless_heap(const struct vm_row *row) {
    const struct runtime *runtime = runtime_of_row(row);
    return row->runtime && !runtime->is_jvm && !runtime->heap_flag && isnan(row->heap_max_bytes);
}

static double limit_with(const struct vm_row *row, const struct peaks *peaks, double heap_bytes,
                         double other_bytes) {
    /* V8's flag leaves out the young generation. */
    double heap = heap_bytes + fmax(row->heap_max_bytes - leak_trend_heap_limit(row), 0);
    double used =
        heap * (1 + GC_TABLES_PCT / 100.0) + peaks->beside_bytes * (1 + BESIDE_MARGIN_PCT / 100.0);
    if (sizing_has_boundless_heap(row))
        used = (peaks->rss_bytes + fmax(row->swap_bytes, 0)) * (1 + BESIDE_MARGIN_PCT / 100.0);
    return sizing_round_up((used + other_bytes) / (1 - SIZING_SPARE_PCT / 100.0));
}

double sizing_limit_alone(const struct vm_row *row, const struct peaks *peaks, double heap_bytes) {
    return limit_with(row, peaks, heap_bytes, 0);
}

double sizing_limit(const struct vm_row *row, const struct peaks *peaks, double heap_bytes) {
    /* A cgroup that is filling up needs room for all that is in it, whoever's that is. */
    bool counts_others = sizing_owns_cgroup(row) ||
                         percent(row->cgroup_used_bytes, row->memory_limit_bytes) > HEAP_TIGHT_PCT;
    return limit_with(row, peaks, heap_bytes, counts_others ? sizing_others_in_cgroup(row) : 0);
}
