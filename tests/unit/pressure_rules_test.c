/* The rules on heap pressure and lost time, each with a made-up VM and its healthy look-alike. */
#include "support/harness.h"

#include "analysis/findings.h"
#include "model/runtimes.h"

#include <stdio.h>
#include <string.h>

#define M 1048576.0

/* What a VM does in each second. */
struct work {
    double young, full, pause_ms, full_ms;
    double cpu_share; /* of the pauses; 0 means all */
    double after_mb;  /* what a GC leaves */
    double old;       /* old collections that are no full GCs */
    double alloc_mb, promoted_mb, faults;
    double asked, asked_ms, humongous, failures, failure_ms, degenerated_ms, soft_cleared;
    double stall_ms, sync_ms, operation_ms, backlog, cpu_ms;
};

static struct answer answer;

static struct vm *jvm(const char *collector) {
    struct vm *vm = vm_new();
    struct vm_row *row = &vm->row;
#define SERIES(name, field, kind) row->field = 0;
#include "common/shm/series_values.def"
#undef SERIES
    row->after_gc_bytes = row->after_old_gc_bytes = NAN;
    row->state = STATE_RUNNING;
    row->runtime = RUNTIME_HOTSPOT;
    row->source = SOURCE_AGENT;
    row->collector = collector;
    row->pid = 42;
    row->uptime_s = row->pause_running_us = 0;
    row->heap_max_bytes = row->old_max_bytes = 100 * M;
    row->live_bytes = 10 * M;
    row->rss_bytes = 150 * M;
    row->code_max_bytes = 240 * M;
    return vm;
}

static double in_window(struct vm *vm, enum vmc_series_value value, double total) {
    return vm->row.uptime_s <= VMC_WINDOW_S
               ? total
               : series_rise(vm_series(vm), value, VMC_WINDOW_S * 1000).amount;
}

static void add_second(struct vm_row *row, const struct work *work) {
    double pause_us = work->pause_ms * 1000;
    row->time = row->last_seen = 1e12 + ++row->uptime_s * 1000;
    row->cycles += work->young + work->full;
    row->young_cycles += work->young;
    row->full_cycles += work->full;
    row->old_collections += work->full + work->old;
    row->pause_total_us += pause_us;
    row->full_pause_us += work->full_ms * 1000;
    row->gc_cpu_us += pause_us * (work->cpu_share ? work->cpu_share : 1);
    row->long_pauses += pause_us >= 1e6;
    row->long_pause_us += pause_us >= 1e6 ? pause_us : 0;
    row->after_gc_bytes = row->after_old_gc_bytes = (work->after_mb ? work->after_mb : 10) * M;
    row->alloc_bytes += work->alloc_mb * M;
    row->promoted_bytes += work->promoted_mb * M;
    row->gc_major_faults += work->faults;
    row->explicit_cycles += work->asked;
    row->explicit_pause_us += work->asked_ms * 1000;
    row->humongous_cycles += work->humongous;
    row->evacuation_failures += work->failures;
    row->evacuation_failure_us += work->failure_ms * 1000;
    row->degenerated_cycles += work->degenerated_ms > 0;
    row->degenerated_pause_us += work->degenerated_ms * 1000;
    row->soft_clearing_cycles += work->soft_cleared > 0;
    row->soft_cleared += work->soft_cleared;
    row->stall_total_us += work->stall_ms * 1000;
    row->safepoint_sync_us += work->sync_ms * 1000;
    row->vm_operation_us += work->operation_ms * 1000;
    row->cpu_us += work->cpu_ms * 1000;
    row->finalizer_backlog += work->backlog;
}

static struct vm *work_for(struct vm *vm, int seconds, struct work work) {
    struct vm_row *row = &vm->row;
    for (int i = 0; i < seconds; i++) {
        add_second(row, &work);
        series_add_row(&vm->series, row);
        row->window_s = fmin(row->uptime_s, VMC_WINDOW_S);
        row->gc_time_pct =
            percent(in_window(vm, SERIES_PAUSE_TOTAL_US, row->pause_total_us), row->window_s * 1e6);
        row->window_explicit_cycles = in_window(vm, SERIES_EXPLICIT_CYCLES, row->explicit_cycles);
        row->window_gc_major_faults = in_window(vm, SERIES_GC_MAJOR_FAULTS, row->gc_major_faults);
    }
    return vm;
}

#define RUN(vm, seconds, ...) work_for(vm, seconds, (struct work){__VA_ARGS__})

static enum outcome judge(struct vm *vm, const char *id) {
    return findings_judge(findings_rule(id), vm, &answer);
}

static bool passes(struct vm *vm, const char *id) {
    return judge(vm, id) == OUTCOME_PASSED;
}

static bool finds(struct vm *vm, const char *id, enum severity severity, const char *summary) {
    bool is_found = judge(vm, id) == OUTCOME_FOUND;
    if (is_found && answer.severity == severity && strstr(answer.summary, summary) &&
        *answer.evidence && *answer.advice)
        return true;
    fprintf(stderr, "%s: severity %d, \"%s\"\n", id, is_found ? answer.severity : -1,
            answer.summary);
    return false;
}

static bool advises(const char *words) {
    return strstr(answer.advice, words);
}

static bool is_led_by(struct vm *vm, const char *id) {
    findings_evaluate(vm);
    return text_equals(vm->row.finding, id);
}

TEST(a_heap_is_too_small_when_its_floor_is_high) {
    struct vm *full = RUN(jvm("G1"), 40, .young = 1, .old = 1, .after_mb = 88);
    CU_ASSERT(finds(full, "heap-too-small", SEVERITY_WARNING, "heap too small: 88%"));
    CU_ASSERT(advises("`-Xmx272m`"));
    struct vm *tight = RUN(jvm("G1"), 40, .young = 1, .old = 1, .after_mb = 78);
    CU_ASSERT(passes(tight, "heap-too-small"));
    RUN(tight, 60, .full = 2, .pause_ms = 600, .after_mb = 78);
    CU_ASSERT(finds(tight, "heap-too-small", SEVERITY_CRITICAL, "78%"));
    CU_ASSERT(is_led_by(tight, "heap-too-small"));

    struct vm *peaks = jvm("G1");
    for (int i = 0; i < 10; i++)
        RUN(RUN(peaks, 1, .full = 1, .after_mb = 50), 3, .full = 1, .after_mb = 95);
    peaks->row.old_after_gc_bytes = 95 * M;
    CU_ASSERT(passes(peaks, "heap-too-small"));
    peaks->row.state = STATE_DIED;
    CU_ASSERT(finds(peaks, "heap-too-small", SEVERITY_WARNING, "95%"));
    struct vm *unproved = RUN(jvm("G1"), 40, .young = 1, .after_mb = 90);
    unproved->row.live_bytes = 90 * M;
    CU_ASSERT_EQUAL(judge(unproved, "heap-too-small"), OUTCOME_UNCHECKED);
    vm_free(full);
    vm_free(tight);
    vm_free(peaks);
    vm_free(unproved);
}

TEST(the_advice_for_node_names_its_own_flag) {
    struct vm *node = RUN(jvm("V8"), 40, .full = 1, .after_mb = 90);
    node->row.runtime = "node";
    CU_ASSERT(finds(node, "heap-too-small", SEVERITY_WARNING, "90%"));
    CU_ASSERT(advises("`--max-old-space-size=272`"));
    CU_ASSERT_EQUAL(judge(node, "slow-safepoint"), OUTCOME_NOT_APPLICABLE);
    vm_free(node);
}

TEST(a_figure_that_hovers_at_its_threshold_does_not_flap) {
    struct vm *vm = jvm("G1");
    int changes = 0;
    bool was_found = false;
    for (int second = 0; second < 900; second++) {
        RUN(vm, 1, .young = 1, .pause_ms = second / 90 % 2 ? 80 : 110);
        bool is_found = judge(vm, "gc-overhead") == OUTCOME_FOUND;
        changes += is_found != was_found;
        was_found = is_found;
    }
    CU_ASSERT(changes == 1 && answer.since < vm->row.last_seen - 600000);
    CU_ASSERT(passes(RUN(vm, 60, .young = 1, .pause_ms = 40), "gc-overhead"));
    CU_ASSERT(passes(RUN(vm, 120, .young = 1, .pause_ms = 80), "gc-overhead"));
    vm_free(vm);
}

TEST(a_busy_start_is_no_overhead_unless_it_loses_much_time) {
    struct vm *vm = RUN(jvm("G1"), 8, .young = 5, .pause_ms = 250);
    CU_ASSERT(passes(vm, "gc-overhead"));
    RUN(vm, 8, .young = 5, .pause_ms = 250);
    CU_ASSERT(finds(vm, "gc-overhead", SEVERITY_WARNING, "paused 25% of the time"));
    vm_free(vm);
}

static struct vm *with_young(double megabytes) {
    struct vm *vm = jvm("Parallel");
    vm->row.old_max_bytes -= megabytes * M;
    return vm;
}

TEST(promoting_what_soon_dies_means_a_small_young_generation) {
    struct work premature = {
        .young = 20, .full = 1, .pause_ms = 150, .alloc_mb = 60, .promoted_mb = 40};
    struct vm *sick = work_for(with_young(4), 35, premature);
    CU_ASSERT(finds(sick, "young-too-small", SEVERITY_WARNING, "67% promoted"));
    CU_ASSERT(advises("-Xmn") && is_led_by(sick, "young-too-small"));
    struct vm *cache =
        RUN(with_young(30), 35, .young = 2, .full = 1, .alloc_mb = 24, .promoted_mb = 4);
    CU_ASSERT(passes(cache, "young-too-small"));
    premature.cpu_share = 0.1;
    struct vm *throttled = work_for(with_young(4), 35, premature);
    CU_ASSERT(finds(throttled, "young-too-small", SEVERITY_INFO, "67% promoted"));
    vm_free(throttled);
    premature.after_mb = 70;
    struct vm *crowded = work_for(with_young(4), 35, premature);
    CU_ASSERT(passes(crowded, "young-too-small"));
    vm_free(sick);
    vm_free(cache);
    vm_free(crowded);
}

TEST(overhead_in_a_fixed_young_generation_calls_for_a_larger_one) {
    struct vm *fixed = RUN(with_young(4), 35, .young = 40, .pause_ms = 200, .after_mb = 10);
    CU_ASSERT(finds(fixed, "gc-overhead", SEVERITY_WARNING, "paused 20%") && advises("-Xmn"));
    struct vm *usual = RUN(with_young(33), 35, .young = 40, .pause_ms = 200, .after_mb = 10);
    CU_ASSERT(finds(usual, "gc-overhead", SEVERITY_WARNING, "paused 20%") && advises("-Xmx"));
    CU_ASSERT_FALSE(advises("-Xmn"));
    struct vm *crowded = RUN(with_young(20), 35, .young = 40, .pause_ms = 200, .after_mb = 45);
    CU_ASSERT(finds(crowded, "gc-overhead", SEVERITY_WARNING, "paused 20%"));
    CU_ASSERT(advises("-Xmx") && advises("In that heap") && advises("-Xmn") && !advises("-Xms"));
    crowded->row.gc_flags = "-Xms32m -Xmn20m";
    crowded->row.heap_min_bytes = 32 * M;
    CU_ASSERT(finds(crowded, "gc-overhead", SEVERITY_WARNING, "paused 20%") && advises("-Xms"));
    struct vm *mostly_young = RUN(with_young(62), 35, .young = 40, .pause_ms = 200, .after_mb = 10);
    CU_ASSERT(finds(mostly_young, "gc-overhead", SEVERITY_WARNING, "paused") && !advises("-Xmn"));
    vm_free(mostly_young);
    vm_free(fixed);
    vm_free(usual);
    vm_free(crowded);
}

TEST(humongous_objects_count_when_they_cause_most_gcs) {
    struct vm *storm = RUN(jvm("G1"), 35, .young = 6, .humongous = 6, .pause_ms = 20);
    storm->row.region_bytes = M;
    storm->row.heap_max_bytes = 512 * M;
    notable_cycles_add(&storm->notable, &(struct cycle_row){.requested_bytes = 5 * M});
    CU_ASSERT(finds(storm, "humongous", SEVERITY_INFO, "210 humongous GCs in 35s"));
    CU_ASSERT(advises("-XX:G1HeapRegionSize=16m"));
    notable_cycles_add(&storm->notable, &(struct cycle_row){.requested_bytes = 40 * M});
    RUN(storm, 60, .young = 6, .humongous = 6, .pause_ms = 150);
    CU_ASSERT(finds(storm, "humongous", SEVERITY_WARNING, "") && advises("Reuse"));
    CU_ASSERT(is_led_by(storm, "humongous"));
    struct vm *few = RUN(jvm("G1"), 35, .young = 6, .humongous = 1, .pause_ms = 20);
    CU_ASSERT(passes(few, "humongous"));
    few->row.collector = "Serial";
    CU_ASSERT_EQUAL(judge(few, "humongous"), OUTCOME_NOT_APPLICABLE);
    vm_free(storm);
    vm_free(few);
}

TEST(one_failed_evacuation_may_be_chance) {
    struct vm *vm = RUN(jvm("G1"), 1, .young = 1, .failures = 1, .failure_ms = 50, .pause_ms = 50);
    CU_ASSERT(passes(RUN(vm, 30, .young = 1), "evacuation-failure"));
    vm->row.young_max_bytes = 50 * M;
    RUN(vm, 400, .young = 1, .full = 1, .failures = 1, .failure_ms = 50, .full_ms = 200,
        .pause_ms = 250, .after_mb = 45);
    CU_ASSERT(finds(vm, "evacuation-failure", SEVERITY_WARNING, "failed evacuations"));
    CU_ASSERT(advises("Remove `-Xmn`") && is_led_by(vm, "evacuation-failure"));
    CU_ASSERT(passes(RUN(vm, 400, .young = 1), "evacuation-failure"));
    vm_free(vm);
}

static struct vm *refill_cache(double cleared, double left_mb) {
    struct vm *vm = jvm("Parallel");
    for (int i = 0; i < 10; i++) {
        RUN(vm, 2, .full = 2, .pause_ms = 150, .after_mb = 92);
        RUN(vm, 1, .full = 1, .pause_ms = 30, .after_mb = left_mb, .soft_cleared = cleared);
    }
    return vm;
}

TEST(soft_references_thrash_when_they_are_many_or_large) {
    struct vm *many = refill_cache(3000, 80), *large = refill_cache(40, 5),
              *jdk_caches = refill_cache(40, 90);
    CU_ASSERT(finds(many, "soft-references", SEVERITY_WARNING, "soft refs cleared"));
    CU_ASSERT(is_led_by(many, "soft-references") && is_led_by(large, "soft-references"));
    CU_ASSERT(passes(jdk_caches, "soft-references") && is_led_by(jdk_caches, "heap-too-small"));
    vm_free(many);
    vm_free(large);
    vm_free(jdk_caches);
}

TEST(a_finalizer_queue_that_never_empties_is_a_backlog) {
    struct vm *behind = RUN(jvm("G1"), 35, .young = 1, .backlog = 180), *bursts = jvm("G1");
    CU_ASSERT(finds(behind, "finalizer-backlog", SEVERITY_WARNING, "await finalizers"));
    for (int i = 0; i < 20; i++)
        RUN(RUN(bursts, 1, .young = 1, .backlog = 9000), 3, .backlog = -3000);
    CU_ASSERT(passes(RUN(bursts, 1, .young = 1, .backlog = 9000), "finalizer-backlog"));
    struct vm *small = RUN(jvm("G1"), 60, .young = 1, .backlog = 5);
    CU_ASSERT(finds(small, "finalizer-backlog", SEVERITY_INFO, "300 objects"));
    RUN(small, 40, .young = 1, .backlog = 5, .after_mb = 40);
    CU_ASSERT(finds(small, "finalizer-backlog", SEVERITY_WARNING, "500 objects"));
    vm_free(behind);
    vm_free(bursts);
    vm_free(small);
}

TEST(a_full_code_cache_stays_a_finding_until_it_is_flushed) {
    struct vm *vm = jvm("G1");
    vm->row.code_used_bytes = 120 * M;
    CU_ASSERT(passes(RUN(vm, 10, .young = 1), "code-cache-full"));
    vm->row.code_full_count = 1;
    CU_ASSERT(finds(RUN(vm, 900, .young = 1), "code-cache-full", SEVERITY_WARNING, "full at 120M"));
    CU_ASSERT(advises("-XX:ReservedCodeCacheSize=480m"));
    vm->row.code_used_bytes = 80 * M;
    CU_ASSERT(passes(RUN(vm, 10, .young = 1), "code-cache-full"));
    vm->row.code_used_bytes = 228 * M;
    CU_ASSERT(finds(RUN(vm, 40, .young = 1), "code-cache-full", SEVERITY_INFO, "95% full"));
    vm_free(vm);
}

TEST(explicit_gcs_count_by_what_they_cost) {
    struct vm *cheap = jvm("G1");
    for (int i = 0; i < 3; i++)
        RUN(RUN(cheap, 10, .young = 1), 1, .full = 1, .asked = 1, .asked_ms = 8, .pause_ms = 8);
    CU_ASSERT(passes(cheap, "explicit-gc"));
    struct vm *dear = RUN(jvm("G1"), 34, .full = 1, .asked = 1, .asked_ms = 120, .pause_ms = 120);
    CU_ASSERT(finds(dear, "explicit-gc", SEVERITY_WARNING, "System.gc() calls: 34 in 34s"));
    CU_ASSERT(advises("ExplicitGCInvokesConcurrent") && is_led_by(dear, "explicit-gc"));
    dear->row.direct_bytes = dear->row.direct_max_bytes = 64 * M;
    CU_ASSERT(finds(dear, "explicit-gc", SEVERITY_WARNING, "") &&
              advises("-XX:MaxDirectMemorySize=128m"));
    vm_free(cheap);
    vm_free(dear);
}

TEST(stalls_are_a_warning_when_they_are_steady_or_long) {
    struct vm *steady = RUN(jvm("ZGC"), 35, .young = 1, .old = 1, .stall_ms = 30, .after_mb = 88);
    CU_ASSERT(finds(steady, "allocation-stalls", SEVERITY_WARNING, "3% lost to allocation stalls"));
    CU_ASSERT(advises("-Xmx208m") && is_led_by(steady, "allocation-stalls"));
    struct vm *start = RUN(RUN(jvm("Shenandoah"), 2, .young = 1, .stall_ms = 500), 33, .young = 1);
    CU_ASSERT(finds(start, "allocation-stalls", SEVERITY_INFO, "pacing"));
    CU_ASSERT(passes(RUN(start, 60, .young = 1), "allocation-stalls"));
    RUN(start, 60, .young = 1, .degenerated_ms = 150, .pause_ms = 150);
    CU_ASSERT(finds(start, "allocation-stalls", SEVERITY_WARNING, "15% lost to degenerated GCs"));
    RUN(start, 120, .young = 1, .degenerated_ms = 5, .pause_ms = 5);
    CU_ASSERT(finds(start, "allocation-stalls", SEVERITY_INFO, "degenerated GCs: "));
    CU_ASSERT(is_led_by(start, "allocation-stalls"));
    vm_free(steady);
    vm_free(start);
}

TEST(stops_outside_gc_pauses_are_found) {
    struct vm *vm = RUN(jvm("Serial"), 60, .young = 5, .sync_ms = 2, .operation_ms = 2);
    CU_ASSERT(passes(vm, "slow-safepoint") && passes(vm, "vm-operations"));
    RUN(vm, 60, .young = 5, .sync_ms = 160);
    CU_ASSERT(finds(vm, "slow-safepoint", SEVERITY_WARNING, "16% lost"));
    CU_ASSERT(advises("UseCountedLoopSafepoints"));
    vm->row.vm_operation = "ThreadDump";
    RUN(vm, 70, .young = 5, .operation_ms = 170);
    CU_ASSERT(finds(vm, "vm-operations", SEVERITY_WARNING, "17% lost to ThreadDump"));
    CU_ASSERT(advises("dumps all threads") && passes(vm, "slow-safepoint"));
    vm->events.running_operation = "HeapDumper";
    vm->events.running_operation_time = vm->row.last_seen - 4000;
    CU_ASSERT(finds(vm, "vm-operations", SEVERITY_WARNING, "stopped for 4.0s by HeapDumper"));
    vm_free(vm);
}

TEST(a_long_pause_says_why_it_was_long) {
    static const struct {
        double cpu_share, faults, throttled_pct, wait_pct;
        const char *summary;
    } cases[] = {{1, 0, 60, 60, "1.5s pause: its own work"},
                 {0.1, 5000, 0, 0, "1.5s pause: swap"},
                 {0.1, 0, 60, 60, "1.5s pause: CPU quota"},
                 {0.1, 0, 0, 60, "1.5s pause: busy host"},
                 {0.1, 0, 0, 0, "1.5s pause: mostly waiting"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct vm *vm = RUN(jvm("Serial"), 30, .young = 1, .pause_ms = 900);
        vm->row.cpu_throttled_pct = cases[i].throttled_pct;
        vm->row.cpu_wait_pct = cases[i].wait_pct;
        CU_ASSERT(passes(vm, "long-pause"));
        RUN(vm, 1, .full = 1, .pause_ms = 1500, .cpu_share = cases[i].cpu_share,
            .faults = cases[i].faults);
        CU_ASSERT(
            finds(RUN(vm, 200, .young = 1), "long-pause", SEVERITY_WARNING, cases[i].summary));
        CU_ASSERT(passes(RUN(vm, 200, .young = 1), "long-pause"));
        vm->row.pause_running_us = 12e6;
        CU_ASSERT(finds(vm, "long-pause", SEVERITY_CRITICAL, "in a GC pause for 12s"));
        vm_free(vm);
    }
}

TEST(a_long_pause_quotes_its_cycle_if_that_was_seen) {
    struct vm *vm = RUN(RUN(jvm("Serial"), 30, .young = 1), 1, .full = 1, .pause_ms = 1600);
    struct cycle_row cycle = {
        .time = vm->row.last_seen - 1500, .type = VMC_TYPE_FULL, .cause = "Ergonomics"};
    cycle.pause_us = cycle.pause_max_us = cycle.cpu_us = 1.5e6;
    notable_cycles_add(&vm->notable, &cycle);
    CU_ASSERT(finds(vm, "long-pause", SEVERITY_WARNING, "1.5s pause: its own work"));
    CU_ASSERT(strstr(answer.evidence, "full GC (Ergonomics)") && advises("UseG1GC"));
    cycle.cause = "System.gc()";
    notable_cycles_add(&vm->notable, &cycle);
    CU_ASSERT(finds(vm, "long-pause", SEVERITY_WARNING, "1.5s") && advises("Remove the calls"));
    RUN(RUN(vm, 30, .young = 1), 1, .full = 1, .pause_ms = 2500);
    CU_ASSERT(finds(vm, "long-pause", SEVERITY_WARNING, "2.5s pause"));
    vm_free(vm);
}

TEST(a_quota_starves_a_vm_whose_pauses_wait_for_it) {
    struct vm *vm = RUN(jvm("Parallel"), 35, .young = 1, .pause_ms = 30);
    vm->row.cpu_quota_pct = 10;
    vm->row.cpu_throttled_pct = 60;
    CU_ASSERT(passes(vm, "cpu-starved"));
    RUN(vm, 1, .young = 1, .pause_ms = 1200, .cpu_share = 0.1);
    CU_ASSERT(finds(vm, "cpu-starved", SEVERITY_WARNING, "throttled 60%"));
    CU_ASSERT(advises("CPUQuota=100%") && is_led_by(vm, "cpu-starved"));
    vm_free(vm);
}

TEST(a_vm_that_runs_at_its_quota_is_starved_once_it_has_warmed_up) {
    struct vm *vm = jvm("G1");
    vm->row.cpu_quota_pct = vm->row.cpu_throttled_pct = 50;
    CU_ASSERT(passes(RUN(vm, 40, .young = 1, .pause_ms = 20, .cpu_share = 0.2, .cpu_ms = 500),
                     "cpu-starved"));
    CU_ASSERT(passes(RUN(vm, 600, .cpu_ms = 100), "cpu-starved"));
    CU_ASSERT(finds(RUN(vm, 60, .cpu_ms = 500), "cpu-starved", SEVERITY_WARNING, "throttled 50%"));
    vm_free(vm);
}

TEST(a_busy_host_is_no_finding_until_it_costs_much_time) {
    struct vm *vm = jvm("G1");
    vm->row.cpu_wait_pct = 80;
    RUN(vm, 60, .young = 1, .pause_ms = 70, .cpu_share = 0.2, .sync_ms = 5);
    findings_evaluate(vm);
    CU_ASSERT_EQUAL(vm->findings.count, 0);
    RUN(vm, 60, .young = 1, .pause_ms = 200, .cpu_share = 0.2);
    CU_ASSERT(finds(vm, "cpu-starved", SEVERITY_WARNING, "paused 20% on a busy host"));
    CU_ASSERT(finds(vm, "gc-overhead", SEVERITY_WARNING, "20%") && !advises("-Xmx"));
    CU_ASSERT(passes(RUN(vm, 60, .young = 1, .pause_ms = 200, .cpu_share = 0.9), "cpu-starved"));
    vm_free(vm);
}

TEST(an_overhead_that_waiting_may_explain_gets_no_larger_heap) {
    struct vm *vm = RUN(jvm("G1"), 60, .young = 1, .pause_ms = 400, .cpu_share = 0.3);
    CU_ASSERT(finds(vm, "gc-overhead", SEVERITY_WARNING, "40%") && !advises("-Xmx"));
    RUN(vm, 60, .young = 1, .pause_ms = 120, .cpu_share = 0.6);
    CU_ASSERT(finds(vm, "gc-overhead", SEVERITY_WARNING, "12%") && !advises("-Xmx"));
    RUN(vm, 60, .young = 1, .pause_ms = 400, .cpu_share = 0.6);
    CU_ASSERT(finds(vm, "gc-overhead", SEVERITY_WARNING, "40%") && advises("-Xmx"));
    vm_free(vm);
}

TEST(major_faults_in_pauses_are_swapping) {
    struct vm *vm = RUN(RUN(jvm("G1"), 1, .young = 1, .faults = 20), 30, .young = 1);
    CU_ASSERT(passes(vm, "swapping"));
    vm->row.swap_bytes = 50 * M;
    CU_ASSERT(passes(vm, "swapping"));
    RUN(vm, 5, .young = 1, .pause_ms = 300, .cpu_share = 0.1, .faults = 100);
    CU_ASSERT(finds(vm, "swapping", SEVERITY_WARNING, "520 major faults in GC pauses"));
    CU_ASSERT(advises("Free 50M"));
    vm_free(vm);
}

TEST(a_stopped_vm_is_told_how_to_resume) {
    struct vm *vm = RUN(jvm("G1"), 5, .young = 1);
    CU_ASSERT(passes(vm, "stopped"));
    vm->row.state = STATE_STOPPED;
    CU_ASSERT(finds(vm, "stopped", SEVERITY_WARNING, "stopped") && advises("kill -CONT 42"));
    vm_free(vm);
}

TEST(without_the_agent_a_rule_passes_only_if_the_counters_rule_it_out) {
    struct vm *vm = jvm("G1");
    struct vm_row *row = &vm->row;
    row->source = SOURCE_COUNTERS;
    row->humongous_cycles = row->evacuation_failures = row->explicit_cycles = NAN;
    RUN(RUN(vm, 2, .young = 1), 30, .sync_ms = 200);
    CU_ASSERT(passes(vm, "humongous") && finds(vm, "slow-safepoint", SEVERITY_WARNING, "19%"));
    RUN(vm, 20, .young = 5);
    const char *const unknown[] = {"humongous", "evacuation-failure", "explicit-gc"};
    for (size_t i = 0; i < COUNT_OF(unknown); i++)
        CU_ASSERT(judge(vm, unknown[i]) == OUTCOME_UNCHECKED && answer.gap == &gap_no_agent);
    vm_free(vm);
}

TEST(the_gcs_of_its_loading_do_not_hide_a_full_heap) {
    struct vm *vm = RUN(jvm("G1"), 1, .young = 2, .full = 1, .after_mb = 92);
    vm->series.samples[vm->series.count - 1].value[SERIES_AFTER_GC_BYTES] = (float)(30 * M);
    CU_ASSERT(finds(vm, "heap-too-small", SEVERITY_WARNING, "92%"));
    vm_free(vm);
}
