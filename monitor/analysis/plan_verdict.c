#include "analysis/plan_verdict.h"

#include "analysis/episode.h"
#include "analysis/leak_trend.h"
#include "analysis/rules.h"
#include "analysis/rules/growth.h"
#include "analysis/rules/heap.h"
#include "analysis/sizing.h"
#include "analysis/thresholds.h"

#include <stdarg.h>
#include <stdio.h>

/* The range around a leak's projected time to exhaustion. A nearly full heap slows its program, and
 * with it the leak, which is why the upper end is long. */
static const double soonest_factor = 0.55, latest_factor = 2.1;
static const double settled_factor = 1 + LIVE_SETTLED_PCT / 100.0;

#define BIT(rule) (UINT64_C(1) << RULE_INDEX_##rule)

/* Less heap makes these no worse. It may worsen any other finding, a future one included. An OOM
 * kill is not among them, because it cut the peak short. */
static const uint64_t harmless = BIT(crashed) | BIT(killed) | BIT(stopped) | BIT(metaspace_growth) |
                                 BIT(thread_growth) | BIT(native_growth) | BIT(memory_limit) |
                                 BIT(swapping) | BIT(malloc_retention) | BIT(rss_growth) |
                                 BIT(code_cache_full) | BIT(holds_old_versions) | BIT(explicit_gc) |
                                 BIT(slow_safepoint) | BIT(vm_operations);
/* These tell nothing about the heap once they have passed: forecasts that were dropped, and
 * troubles of the host. */
static const uint64_t passing =
    BIT(heap_leak) | BIT(heap_growth) | BIT(direct_growth) | BIT(cpu_starved) | BIT(long_pause);
/* Any trouble with the heap can cause these, and so can System.gc(). */
static const uint64_t symptoms = BIT(gc_overhead) | BIT(long_pause);
static const uint64_t growing_outside_heap = BIT(metaspace_growth) | BIT(direct_growth) |
                                             BIT(thread_growth) | BIT(native_growth) |
                                             BIT(rss_growth);

__attribute__((format(printf, 4, 5))) static void
conclude(struct plan *plan, enum verdict verdict, double heap_bytes, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(plan->why, sizeof plan->why, format, arguments);
    va_end(arguments);
    plan->row.verdict = verdict;
    plan->row.advised_heap_bytes = heap_bytes;
    plan->row.why = plan->why;
}

static uint64_t bit_of(const struct finding_row *finding) {
    int position = finding_position(finding->finding);
    return UINT64_C(1) << (position < 0 ? 63 : position);
}

/* Returns the first finding of these VMs that is among `rules`, or NULL. */
static const struct finding_row *find(const struct vector *vms, uint64_t rules,
                                      enum severity least) {
    for (size_t i = 0; i < vms->count; i++) {
        const struct vector *findings = &((const struct vm *)vms->items[i])->findings;
        for (size_t j = 0; j < findings->count; j++) {
            const struct finding_row *finding = findings->items[j];
            if (bit_of(finding) & rules && finding->severity >= least)
                return finding;
        }
    }
    return NULL;
}

static const char *summary_of(const struct finding_row *finding) {
    return finding->summary ? finding->summary : finding->finding;
}

/* ---- What the findings say ---- */

static void forecast_leak(const struct vm *vm, struct plan *plan) {
    const struct vm_row *row = &vm->row;
    struct growth growth = leak_trend_of(vm);
    /* The recorder may have seen cycles that a replay does not load. */
    if (!(growth.per_s > 0))
        growth = (struct growth){.per_s = row->growth_pct_per_h / 100 * row->heap_max_bytes / 3600,
                                 .time = row->last_seen,
                                 .level = row->after_old_gc_bytes};
    if (!(growth.per_s > 0)) {
        conclude(plan, VERDICT_LEAKING, NAN, "live data keeps growing");
        return;
    }
    double seconds = vm_row_is_dead(row) ? NAN : leak_trend_seconds_left(row, growth);
    plan->row.leak_bytes_per_s = growth.per_s;
    plan->row.full_in_min_s = seconds * soonest_factor;
    plan->row.full_in_max_s = seconds * latest_factor;
    conclude(plan, VERDICT_LEAKING, NAN, "live data %s %s", isnan(seconds) ? "grew" : "grows",
             growth_rate_text(UNIT_BYTES, growth.per_s).text + 1);
}

/* The finding that asks for the most heap. */
struct demand {
    const struct finding_row *finding;
    double heap_bytes;
};

/* A symptom outlasts the starvation that caused it, by up to the period that its rule looks at. */
static bool was_starved_then(const struct vm *vm, const struct finding_row *symptom) {
    double time = fmin(symptom->time, vm->row.last_seen);
    for (size_t i = 0; i < vm->log.earlier.count; i++) {
        const struct finding_row *cause =
            ((const struct earlier_finding *)vm->log.earlier.items[i])->finding;
        if (bit_of(cause) == BIT(cpu_starved))
            return !(time + LONG_PERIOD_S * 1000 < cause->since) &&
                   time <= cause->time + LONG_PERIOD_S * 1000;
    }
    return false;
}

static void raise_demand(struct demand *demand, const struct vm *vm,
                         const struct finding_row *finding) {
    double bytes = heap_advised_by(finding);
    /* Its advice may be to move the border between the generations, but more heap helps too. */
    if (isnan(bytes) && bit_of(finding) == BIT(heap_too_small))
        bytes = heap_larger(vm);
    bool has_other_cause = bit_of(finding) & symptoms &&
                           ((vm->findings.count && !(bit_of(vm->findings.items[0]) & symptoms)) ||
                            was_starved_then(vm, finding));
    if (bytes > demand->heap_bytes && !has_other_cause)
        *demand = (struct demand){finding, bytes};
}

/* A VM that leaked has asked for more heap too, but no size would have been enough. */
static void add_demands(struct demand *demand, const struct vector *vms, bool are_past) {
    for (size_t i = 0; i < vms->count; i++) {
        const struct vm *vm = vms->items[i];
        const struct vector *list = are_past ? &vm->log.earlier : &vm->findings;
        for (size_t j = 0; !finding_find(&vm->findings, heap_leak_rule.id) && j < list->count;
             j++) {
            const struct finding_row *finding =
                are_past ? ((const struct earlier_finding *)list->items[j])->finding
                         : list->items[j];
            if (!are_past || finding->severity > SEVERITY_INFO)
                raise_demand(demand, vm, finding);
        }
    }
}

/* Another VM of the service, with a larger heap, may have had a peak that this one cannot hold. */
static double cover_other_lives(const struct plan_case *subject, double heap_bytes) {
    const struct vm_row *row = &subject->lead->row;
    return subject->peaks.left.bytes > row->heap_max_bytes
               ? fmax(heap_bytes, sizing_heap(row, &subject->peaks))
               : heap_bytes;
}

static bool follow_demands(const struct plan_case *subject, struct plan *plan) {
    struct demand now = {0}, before = {0};
    add_demands(&now, subject->current, false);
    add_demands(&before, subject->current, true);
    add_demands(&before, subject->earlier, false);
    add_demands(&before, subject->earlier, true);
    struct demand demand = now.finding ? now : before;
    if (demand.finding)
        conclude(plan, VERDICT_UNDERSIZED, cover_other_lives(subject, demand.heap_bytes), "%s%s%s",
                 now.finding ? "" : "earlier: ", summary_of(demand.finding),
                 heap_advises_young_too(demand.finding) ? "; raise -Xmn too" : "");
    return demand.finding;
}

static uint64_t harmless_to(const struct plan_case *subject) {
    return harmless | (find(subject->current, BIT(explicit_gc), SEVERITY_INFO) ? symptoms : 0);
}

static const struct finding_row *find_worsened(const struct plan_case *subject) {
    /* Nearly every VM on a busy host waits for a CPU now and then. */
    const struct finding_row *finding =
        find(subject->current, ~(harmless_to(subject) | BIT(cpu_starved)), SEVERITY_INFO);
    return finding ? finding : find(subject->current, BIT(cpu_starved), SEVERITY_WARNING);
}

/* ---- What the peaks say ---- */

/* Whether each of the later half of the old collections left more than the one before, up to a new
 * peak. */
static bool is_rising(const struct vm *vm) {
    const struct live *live = &vm->live;
    if (live->point_count < 2)
        return false;
    const struct live_point *first = &live->points[(live->point_count - 1) / 2];
    const struct live_point *last = &live->points[live->point_count - 1];
    for (const struct live_point *point = first; point < last; point++)
        if (point[1].bytes <= point->bytes)
            return false;
    return last->bytes > first->bytes * settled_factor &&
           last->bytes * settled_factor > live->peak_point_bytes;
}

/* Returns why the heap cannot be sized, or NULL if it can. */
static const char *find_obstacle(const struct plan_case *subject) {
    const struct vm_row *row = &subject->lead->row;
    bool has_sizes = !isnan(subject->peaks.left.bytes);
    if (subject->lead->log.lacks_times)
        return "the log has no times, so a leak cannot be told";
    if (!has_sizes && row->cycles != 0 && row->source && !vm_row_has_agent(row) &&
        !vm_row_is_log_file(row))
        return "live data is not visible; try vmctop attach";
    if (!has_sizes)
        return row->cycles > 0 ? "its GCs report no heap sizes" : "no GC seen";
    if (isnan(leak_trend_heap_limit(row)))
        return "the heap's limit is unknown";
    if (find(subject->current, BIT(heap_growth), SEVERITY_INFO))
        return "the heap is filling; too few old collections to tell a leak";
    if (find(subject->earlier, BIT(heap_leak), SEVERITY_WARNING))
        return "an earlier life leaked";
    return is_rising(subject->lead) ? "live data is rising; too early to tell a leak" : NULL;
}

/* Returns what speaks against less heap, or NULL. */
static const char *find_objection(const struct plan_case *subject) {
    const char *objection = sizing_objection(&subject->lead->row, &subject->peaks);
    uint64_t lasting = ~(harmless_to(subject) | passing);
    bool had_finding =
        subject->peaks.warnings & lasting || find(subject->earlier, lasting, SEVERITY_WARNING);
    return objection ? objection : had_finding ? "it had a finding that less heap worsens" : NULL;
}

static bool has_seen_enough(const struct plan_case *subject) {
    return fmax(subject->peaks.observed_s, 0) >= subject->min_span_s;
}

static double suitable_heap(const struct plan_case *subject) {
    struct peaks peaks = subject->peaks;
    peaks.left.bytes += subject->growth_bytes;
    peaks.measured_bytes += subject->growth_bytes;
    return fmax(sizing_heap(&subject->lead->row, &peaks), subject->least_heap_bytes);
}

/* For a heap that old collections have left nearly full, though no finding says so now. */
static void judge_tight(const struct plan_case *subject, double fill_pct, struct plan *plan) {
    const struct peaks *peaks = &subject->peaks;
    double larger = heap_larger(subject->lead);
    bool was_short = peaks->unasked_full_cycles >= REPEATED_GCS || peaks->evacuation_failures > 0 ||
                     peaks->stall_us > 0;
    /* The rules have the last word on the period that they have just judged. */
    bool is_past = subject->lead->row.last_seen - peaks->left.time > SHORT_PERIOD_S * 1000;
    if (fill_pct >= HEAP_FULL_PCT && was_short && is_past)
        conclude(plan, VERDICT_UNDERSIZED, larger, "earlier: %.0f%% full after GC",
                 fmin(fill_pct, 100));
    else
        conclude(plan, VERDICT_OK, larger, "little to spare: its peak left it %.0f%% full",
                 fmin(fill_pct, 100));
}

/* Says why the heap is more than what GCs left would suggest. */
static struct cell_text raise_note(const struct plan_case *subject, double heap) {
    struct cell_text note = {""};
    const struct peaks *peaks = &subject->peaks;
    bool is_raised = heap == subject->least_heap_bytes &&
                     heap > sizing_heap(&subject->lead->row, &subject->peaks);
    if (is_raised)
        snprintf(note.text, sizeof note.text, ", but another life needed more");
    else if (peaks->large_alloc_bytes > fmax(peaks->left.bytes, SIZING_STEP_BYTES))
        snprintf(note.text, sizeof note.text, ", but it allocated %.8s at once",
                 BYTES_TEXT(peaks->large_alloc_bytes));
    return note;
}

static void advise_smaller(const struct plan_case *subject, double heap, struct plan *plan) {
    const struct vm_row *row = &subject->lead->row;
    const struct peaks *peaks = &subject->peaks;
    bool sets_start = sizing_has_flag(row, "-Xms") || sizing_has_flag(row, "InitialHeapSize=") ||
                      (!row->gc_flags && row->heap_min_bytes >= row->heap_max_bytes);
    conclude(plan,
             leak_trend_heap_limit(row) >= OVERSIZED_FACTOR * heap ? VERDICT_OVERSIZED : VERDICT_OK,
             heap, "GCs left at most %s%s%s", BYTES_TEXT(peaks->left.bytes),
             raise_note(subject, heap).text,
             sets_start && !(row->heap_min_bytes <= heap) ? "; lower -Xms too" : "");
}

static void judge_by_peaks(const struct plan_case *subject, struct plan *plan) {
    const struct vm_row *row = &subject->lead->row;
    const struct peaks *peaks = &subject->peaks;
    double limit = leak_trend_heap_limit(row), heap = suitable_heap(subject);
    double fill_pct = percent(peaks->measured_bytes, sizing_old_limit(row));
    const char *objection = find_objection(subject);
    const struct finding_row *cramped = find(subject->current, BIT(memory_limit), SEVERITY_INFO);
    if (heap < limit && !objection && has_seen_enough(subject))
        advise_smaller(subject, heap, plan);
    /* That finding may advise less heap to fit the limit, so the present one is not approved. */
    else if (cramped)
        conclude(plan, VERDICT_UNKNOWN, NAN, "%s", summary_of(cramped));
    else if (peaks->left.bytes > row->heap_max_bytes)
        conclude(plan, VERDICT_UNKNOWN, heap, "its peak of up to %s may not fit",
                 BYTES_TEXT(peaks->left.bytes));
    else if (fill_pct > HEAP_TIGHT_PCT)
        judge_tight(subject, fill_pct, plan);
    else if (isnan(fill_pct) && percent(peaks->left.bytes, limit) > HEAP_ROOMY_PCT)
        conclude(plan, VERDICT_UNKNOWN, NAN, "no old collection; at most %s is live",
                 BYTES_TEXT(peaks->left.bytes));
    else if (objection)
        conclude(plan, VERDICT_OK, limit, "keep it: %s", objection);
    else if (heap < limit)
        conclude(plan, VERDICT_OK, limit, "keep it: a smaller heap needs %s seen (--min-span)",
                 SECONDS_TEXT(subject->min_span_s));
    else
        conclude(plan, VERDICT_OK, limit, "keep it: GCs left up to %s%s",
                 BYTES_TEXT(peaks->left.bytes), raise_note(subject, heap).text);
}

static void judge_heap(const struct plan_case *subject, struct plan *plan) {
    if (finding_find(&subject->lead->findings, heap_leak_rule.id)) {
        forecast_leak(subject->lead, plan);
        return;
    }
    if (follow_demands(subject, plan))
        return;
    const char *obstacle = find_obstacle(subject);
    const struct finding_row *worsened = find_worsened(subject);
    if (obstacle)
        conclude(plan, VERDICT_UNKNOWN, NAN, "%s", obstacle);
    else if (worsened)
        conclude(plan, VERDICT_UNKNOWN, NAN, "first see to this: %s", summary_of(worsened));
    else
        judge_by_peaks(subject, plan);
}

static double advise_limit(const struct plan_case *subject, const struct plan_row *judged) {
    const struct vm_row *row = &subject->lead->row;
    if (judged->verdict == VERDICT_LEAKING ||
        find(subject->current, growing_outside_heap, SEVERITY_WARNING))
        return NAN;
    double present = leak_trend_heap_limit(row);
    double heap = isnan(judged->advised_heap_bytes) ? present : judged->advised_heap_bytes;
    double limit = sizing_limit(row, &subject->peaks, heap);
    bool was_too_low =
        !(heap < present) &&
        (find(subject->current, BIT(oom_killed) | BIT(memory_limit), SEVERITY_INFO) ||
         find(subject->earlier, BIT(oom_killed), SEVERITY_INFO));
    /* A lower limit needs as much evidence as a smaller heap does. */
    bool may_lower =
        has_seen_enough(subject) && !find(subject->current, growing_outside_heap, SEVERITY_INFO);
    /* Where no flag bounds the heap, so does any limit, and a kill has hidden the peak. */
    bool is_guess =
        sizing_has_boundless_heap(row) &&
        (!may_lower || find(subject->current, BIT(heap_growth) | BIT(oom_killed), SEVERITY_INFO));
    if (isnan(limit) || is_guess)
        return NAN;
    if (was_too_low)
        return fmax(limit, sizing_raised(fmin(row->memory_limit_bytes, row->memory_high_bytes)));
    return may_lower || !sizing_owns_cgroup(row) ? limit : fmax(limit, row->memory_limit_bytes);
}

void plan_judge(const struct plan_case *subject, struct plan *plan) {
    judge_heap(subject, plan);
    plan->was_short = find_objection(subject) ||
                      find(subject->current, ~(harmless_to(subject) | passing), SEVERITY_INFO);
    plan->row.advised_limit_bytes = advise_limit(subject, &plan->row);
}
