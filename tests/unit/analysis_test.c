#include "support/harness.h"

#include "analysis/analysis.h"
#include "analysis/leak_trend.h"
#include "analysis/rules.h"
#include "common/shm/histogram.h"
#include "model/pauses.h"
#include "model/summary.h"

#include <stdlib.h>

static struct fleet fleet = {.keeps_history = true};

static struct vm *running_vm(void) {
    struct vm *vm = vm_new();
    vm->row.state = STATE_RUNNING;
    vm->row.heap_max_bytes = vm->row.old_max_bytes = MB(100);
    vm->row.window_s = 60;
    vm->row.cycles = 1;
    vm->row.gc_time_pct = vm->row.window_explicit_cycles = 0;
    vm->row.uptime_s = 1; /* too young for the rules on growth to miss a series */
    return vm;
}

static void add_cycle(struct vm *vm, enum vmc_cycle_type type, double second, double after_mb) {
    struct cycle_row cycle;
    table_clear_row(&cycles_table, &cycle);
    cycle.time = vm->row.last_seen = second * 1000;
    cycle.type = type;
    cycle.heap_after_bytes = cycle.old_after_bytes = after_mb * 1048576;
    cycle.pause_us = second;
    cycle.pauses = type == VMC_TYPE_CONCURRENT ? 2 : 1;
    fleet_add_cycle(&fleet, vm, &cycle, false);
    analysis_run_vm(vm);
}

static bool says(struct vm *vm, const char *words) {
    analysis_run_vm(vm);
    return strstr(vm->row.why, words);
}

TEST(only_old_collections_tell_the_live_data) {
    struct vm *vm = running_vm();
    add_cycle(vm, VMC_TYPE_YOUNG, 1, 92);
    add_cycle(vm, VMC_TYPE_CONCURRENT, 2, 95);
    CU_ASSERT(vm->row.live_bytes == MB(92) && isnan(vm->row.old_after_gc_pct));
    CU_ASSERT(says(vm, "no old GC seen yet"));
    add_cycle(vm, VMC_TYPE_MIXED, 3, 60);
    add_cycle(vm, VMC_TYPE_MIXED, 4, 30);
    CU_ASSERT(isnan(vm->row.old_after_gc_pct));
    add_cycle(vm, VMC_TYPE_YOUNG, 5, 35);
    CU_ASSERT(vm->row.old_after_gc_pct == 30 && vm->row.live_bytes == MB(35));
    CU_ASSERT_EQUAL(vm->row.live_basis, BASIS_UPPER_BOUND);
    add_cycle(vm, VMC_TYPE_FULL, 6, 20);
    add_cycle(vm, VMC_TYPE_YOUNG, 7, 20.5);
    CU_ASSERT(vm->row.live_bytes == MB(20) && vm->row.live_time == 6000);
    CU_ASSERT_EQUAL(vm->row.live_basis, BASIS_EXACT);
    add_cycle(vm, VMC_TYPE_YOUNG, 8, 80);
    CU_ASSERT(vm->row.live_bytes == MB(80) && vm->row.old_after_gc_pct == 20);
    CU_ASSERT_EQUAL(vm->row.live_basis, BASIS_UPPER_BOUND);
    vm_free(vm);
}

TEST(recorded_bounds_from_young_gcs_are_no_evidence_of_a_leak) {
    struct vm *vm = running_vm();
    for (int second = 1; second <= 60; second++)
        live_add_snapshot(&vm->live, &(struct vm_row){.live_time = second * 1000,
                                                      .live_bytes = MB(20 + second),
                                                      .live_basis = BASIS_UPPER_BOUND,
                                                      .old_after_gc_bytes = MB(20)});
    vm->row.last_seen = 60000;
    CU_ASSERT(vm->live.old_collections == 1 && leak_trend_of(vm).per_s == 0);
    vm_free(vm);
}

TEST(totals_take_rates_from_the_living_and_shared_pages_once) {
    struct vm_row rows[3], total;
    struct vector list = {0};
    for (int i = 0; i < 3; i++) {
        table_clear_row(&vms_table, &rows[i]);
        rows[i].state = i ? STATE_RUNNING : STATE_EXITED;
        rows[i].alloc_bytes_per_s = rows[i].gc_time_pct = i ? 10 : 90;
        rows[i].cycles = 1;
        vector_add(&list, &rows[i]);
    }
    rows[1].rss_bytes = rows[2].rss_bytes = 100;
    rows[2].pss_bytes = 30;
    table_total(&vms_table, &list, &total);
    CU_ASSERT(total.alloc_bytes_per_s == 20 && total.gc_time_pct == 10 && total.cycles == 3);
    CU_ASSERT_EQUAL(total.rss_bytes, 130);
    vector_free(&list);
}

TEST(a_jvm_whose_gcs_have_no_sizes_is_not_called_healthy) {
    struct vm *vm = running_vm();
    vm->row.runtime = "hotspot";
    add_cycle(vm, VMC_TYPE_FULL, 1, NAN);
    struct answer answer;
    CU_ASSERT_FALSE(says(vm, "healthy"));
    REQUIRE(heap_leak_rule.judge(vm, &answer) == OUTCOME_UNCHECKED);
    CU_ASSERT_STRING_EQUAL(answer.gap->what, "old generation not visible");
    vm_free(vm);
}

TEST(a_leak_is_growth_that_goes_on) {
    struct vm *promoting = running_vm(), *cache = running_vm(), *leak = running_vm();
    for (int second = 0; second < 3000; second++) {
        add_cycle(promoting, VMC_TYPE_YOUNG, second, 10 + second * 0.02);
        add_cycle(cache, VMC_TYPE_FULL, second, fmin(second * 0.05, 50) + second % 7);
        add_cycle(leak, VMC_TYPE_FULL, second, 10 + fmax(second - 2000, 0) * 0.05 + second % 7);
    }
    CU_ASSERT(says(promoting, "no old GC seen yet"));
    CU_ASSERT(says(cache, "healthy"));
    CU_ASSERT(says(leak, "leak"));
    vm_free(promoting);
    vm_free(cache);
    vm_free(leak);
}

TEST(only_markings_that_find_nothing_count_towards_a_leak) {
    struct vm *leak = running_vm(), *collecting = running_vm();
    for (int second = 0; second < 200; second += 5)
        for (int step = 0; step < 5; step++) {
            enum vmc_cycle_type type = step ? VMC_TYPE_YOUNG : VMC_TYPE_CONCURRENT;
            add_cycle(leak, type, second + step, 45 + second * 0.1);
            add_cycle(collecting, step == 2 ? VMC_TYPE_MIXED : type, second + step,
                      step == 2 ? 20 : 45 + second * 0.1);
        }
    CU_ASSERT(says(leak, "may leak: +6.0M/min") && isnan(leak->row.old_after_gc_pct));
    CU_ASSERT(says(collecting, "healthy") && collecting->row.growth_pct_per_h == 0);
    vm_free(leak);
    vm_free(collecting);
}

TEST(a_slight_drift_after_a_step_up_is_no_leak) {
    struct vm *vm = running_vm();
    for (int second = 0; second < 32; second += 2)
        add_cycle(vm, VMC_TYPE_FULL, second, second < 6 ? 30 + second * 0.15 : 60 + second * 0.15);
    CU_ASSERT(!says(vm, "leak"));
    vm_free(vm);
}

/* The sizes after young GCs on CMS, with 9 MB promoted by each. A 0 is a marking. */
TEST(a_leak_shows_while_the_markings_come_closer_together) {
    static const double after_mb[] = {55, 0,  36, 45, 54, 64, 73, 0,  48, 56, 67, 0,  52,
                                      63, 73, 0,  57, 67, 76, 0,  61, 70, 0,  66, 74, 0,
                                      69, 78, 0,  73, 0,  74, 0,  76, 0,  78, 0};
    struct vm *vm = running_vm();
    double second = 0;
    for (const double *mb = after_mb; mb < after_mb + COUNT_OF(after_mb); mb++) {
        second += *mb > 0 ? 1.15 : 0.01;
        add_cycle(vm, *mb > 0 ? VMC_TYPE_YOUNG : VMC_TYPE_CONCURRENT, second, *mb > 0 ? *mb : 80);
    }
    CU_ASSERT(says(vm, "leak") && vm->live.points[0].bytes == MB(36));
    vm_free(vm);
}

TEST(causes_come_before_symptoms) {
    struct vm *vm = running_vm();
    add_cycle(vm, VMC_TYPE_FULL, 1, 20);
    vm->row.runtime = "hotspot";
    vm->row.gc_time_pct = 12;
    CU_ASSERT(says(vm, "paused 12% of the time"));
    vm->activity.full_cycles = vm->row.window_explicit_cycles = 30;
    CU_ASSERT(says(vm, "System.gc() calls: 30 in 60s"));
    add_cycle(vm, VMC_TYPE_FULL, 2, 96);
    CU_ASSERT(says(vm, "heap too small"));
    vm->row.window_gc_major_faults = 5000;
    CU_ASSERT(says(vm, "swapping: "));
    vm_free(vm);
}

TEST(summary_is_exact_over_the_held_cycles) {
    struct vm *vm = running_vm();
    for (int i = 1; i <= 100; i++)
        add_cycle(vm, VMC_TYPE_YOUNG, i, 1);
    add_cycle(vm, VMC_TYPE_FULL, 7, 1);
    struct vector rows = {0};
    summary_list(&vm->history, &rows);
    table_sort(&summary_table, (struct order){0}, &rows);
    REQUIRE(rows.count == 2);
    const struct summary_row *young = rows.items[0], *full = rows.items[1];
    CU_ASSERT(young->cycles == 100 && young->pause_mean_us == 50.5 && young->pause_max_us == 100);
    CU_ASSERT(young->pause_p50_us == 50 && young->pause_p90_us == 90 && young->pause_p99_us == 99);
    CU_ASSERT_DOUBLE_EQUAL(young->pause_stddev_us, 28.866, 0.001);
    CU_ASSERT(full->pause_stddev_us == 0 && isnan(full->cpu_us));
    vector_free_items(&rows);
    vm_free(vm);
}

TEST(history_keeps_the_latest) {
    struct history history = {0};
    for (int i = 0; i < 100; i++)
        history_add(&history, &(struct cycle_row){.seq = i}, i < 50 ? 20 : 40);
    CU_ASSERT(history.count == 40 && history_at(&history, 0)->seq == 60);
    CU_ASSERT_EQUAL(history_at(&history, 39)->seq, 99);
    free(history.rows);
}

TEST(every_percentile_is_within_two_percent) {
    for (uint64_t ns = 4000; ns < 2000 * VMC_NS_PER_S; ns += ns / 97) {
        uint64_t histogram[VMC_BUCKETS] = {0};
        histogram[vmc_bucket_of(ns)] = 1;
        CU_ASSERT_DOUBLE_EQUAL(pauses_percentile(histogram, 50) * 1000, ns, (double)ns * 0.02);
    }
    CU_ASSERT_EQUAL(vmc_bucket_of(UINT64_MAX), VMC_BUCKETS - 1);
}

TEST(bins_hold_every_pause_in_any_height) {
    uint64_t histogram[VMC_BUCKETS] = {[0] = 1, [300] = 2, [301] = 3, [VMC_BUCKETS - 1] = 4};
    struct pause_bin bins[40];
    for (size_t limit = 1; limit <= COUNT_OF(bins); limit++) {
        size_t count = pauses_bin(histogram, bins, limit);
        uint64_t sum = 0;
        for (size_t i = 0; i < count; i++)
            sum += bins[i].count;
        CU_ASSERT(count <= limit && sum == 10);
    }
}

TEST(unknown_sorts_last_both_ways_and_is_left_out_of_totals) {
    struct cycle_row rows[3] = {{.cpu_us = NAN}, {.cpu_us = 5}, {.cpu_us = 9}}, total;
    struct vector list = {0};
    for (int i = 0; i < 3; i++)
        vector_add(&list, &rows[i]);
    for (int descending = 0; descending < 2; descending++) {
        table_sort(&cycles_table, (struct order){table_field(&cycles_table, "cpu_us"), descending},
                   &list);
        CU_ASSERT(list.items[0] == &rows[1 + descending] && list.items[2] == &rows[0]);
    }
    table_total(&cycles_table, &list, &total);
    CU_ASSERT(total.cpu_us == 14 && isnan(total.gc_id));
    vector_free(&list);
}
