/* Tests the entries of JDK 8's log that a short run of a real JVM does not produce at will. */
#include "support/harness.h"

#include "source/gclog/life.h"

#include <stdlib.h>
#include <string.h>

static struct fleet fleet = {.keeps_history = true};
static struct vm *vm;
static size_t misread_lines;

static void read_log(const char *log) {
    if (vm)
        vm_free(vm);
    vm = vm_new();
    struct life *life = life_new(
        vm, &fleet,
        &(struct life_scope){.since = -INFINITY, .until = INFINITY, .id_limit = UINT64_MAX});
    char *copy = xstrdup(log), *rest = copy;
    for (char *text; (text = strsep(&rest, "\n"));) {
        struct log_line line;
        log_line_parse(text, &line);
        life_add_line(life, &line);
    }
    life_flush(life);
    life_fill_last_row(life);
    misread_lines = life->misread_lines;
    free(life);
    free(copy);
}

static void assert_cycle(size_t index, enum vmc_cycle_type type, double time, double pause_us) {
    REQUIRE(index < vm->history.count);
    const struct cycle_row *cycle = history_at(&vm->history, index);
    CU_ASSERT_EQUAL(cycle->type, type);
    CU_ASSERT_EQUAL(cycle->time, time);
    CU_ASSERT_EQUAL(cycle->pause_us, pause_us);
}

TEST(a_concurrent_phase_in_the_middle_of_a_failed_promotion) {
    read_log(
        "5.000: [GC (Allocation Failure) 5.000: [ParNew (promotion failed): 900K->900K(900K), "
        "0.1000000 secs]5.100: [CMS5.200: [CMS-concurrent-mark: 0.100/0.900 secs] [Times: "
        "user=0.10 sys=0.00, real=0.90 secs]\n"
        " (concurrent mode failure): 4000K->1000K(4096K), 2.0000000 secs] 4800K->1000K(4996K), "
        "[Metaspace: 30K->30K(1056768K)], 2.1000000 secs] [Times: user=2.00 sys=0.05, real=2.10 "
        "secs]");
    CU_ASSERT_EQUAL(vm->history.count, 2);
    assert_cycle(0, VMC_TYPE_YOUNG, 5000, 100000);
    assert_cycle(1, VMC_TYPE_FULL, 5100, 2000000);
    const struct cycle_row *full = history_at(&vm->history, 1);
    CU_ASSERT_EQUAL(full->old_after_bytes, 1000 << 10);
    CU_ASSERT_EQUAL(full->cpu_us, 2050000);
    CU_ASSERT(isnan(full->meta_committed_bytes) && isnan(full->gc_id));
    CU_ASSERT_STRING_EQUAL(vm->row.collector, "CMS");
}

TEST(a_young_gc_inside_remark_counts_once) {
    read_log(
        "1,000: [GC (CMS Initial Mark) [1 CMS-initial-mark: 10K(90K)] 20K(99K), 0,0010000 secs]\n"
        "2,000: [GC (CMS Final Remark) [YG occupancy: 5 K (9 K)]2,000: [GC (CMS Final Remark) "
        "2,000: [ParNew: 5K->1K(9K), 0,0030000 secs] 25K->21K(99K), 0,0040000 secs] [Times: "
        "user=0,00 sys=0,00, real=0,00 secs]\n"
        "2,004: [Rescan (parallel) , 0,0050000 secs][1 CMS-remark: 20K(90K)] 21K(99K), "
        "0,0100000 secs]");
    CU_ASSERT_EQUAL(vm->history.count, 2);
    CU_ASSERT_EQUAL(vm->row.pause_total_us, 11000);
    CU_ASSERT_EQUAL(vm->row.pauses, 3);
}

TEST(young_gcs_during_a_sweep_do_not_tell_the_live_data) {
    read_log(
        "1.000: [GC (CMS Initial Mark) [1 CMS-initial-mark: 80K(90K)] 85K(99K), 0.0010000 secs]\n"
        "1.001: [CMS-concurrent-mark-start]\n"
        "1.100: [GC (CMS Final Remark) [1 CMS-remark: 80K(90K)] 85K(99K), 0.0010000 secs]\n"
        "1.110: [GC (Allocation Failure) 1.110: [ParNew: 5K->1K(9K), 0.0010000 secs] "
        "75K->71K(99K), 0.0010000 secs]\n"
        "1.120: [GC (Allocation Failure) 1.120: [ParNew: 5K->1K(9K), 0.0010000 secs] "
        "55K->51K(99K), 0.0010000 secs]\n"
        "1.130: [CMS-concurrent-reset: 0.001/0.001 secs]\n"
        "1.140: [GC (Allocation Failure) 1.140: [ParNew: 5K->1K(9K), 0.0010000 secs] "
        "25K->21K(99K), 0.0010000 secs]\n"
        "1.150: [GC (Allocation Failure) 1.150: [ParNew: 5K->1K(9K), 0.0010000 secs] "
        "28K->24K(99K), 0.0010000 secs]");
    CU_ASSERT(vm->live.samples == 1 && vm->live.peak_point_bytes == 21 << 10);
}

TEST(two_threads_mix_their_stamps) {
    read_log(
        "7.001: 7.002: [GC concurrent-root-region-scan-start]\n"
        "8.1008.101: : [GC pause (G1 Evacuation Pause) (young)[GC concurrent-root-region-scan-end, "
        "1.1000000 secs]\n"
        " 20M->10M(64M), 0.0050000 secs]\n"
        "9.000: [GC remark, 0.0010000 secs]\n"
        "9.500: [GC cleanup 12M->11M(64M), 0.0020000 secs]");
    assert_cycle(0, VMC_TYPE_YOUNG, 8101, 5000);
    assert_cycle(1, VMC_TYPE_CONCURRENT, 7002, 3000);
    CU_ASSERT_EQUAL(misread_lines, 0);
}

TEST(a_class_histogram_leaves_brackets_open) {
    read_log("3.000: [Full GC (Allocation Failure) 3.000: [Class Histogram (before full gc):\n"
             "   1:        50000       4800000  [C\n"
             "   2:          300        100000  [Ljava.lang.Object;\n"
             ", 0.2000000 secs]\n"
             " 60M->30M(64M), 0.9000000 secs]");
    assert_cycle(0, VMC_TYPE_FULL, 3000, 900000);
}

TEST(ranges_of_addresses_and_entries_without_a_cause) {
    read_log("1.000: [GC pause (G1 Evacuation Pause) (young) Region with most: "
             "3:(O)[0x00f0,0x00f8,0x00ff], "
             "size = 3K]\n"
             " heap [0x00f0, 0x00ff)\n"
             ", 0.0020000 secs]\n"
             "2.000: [GCAdaptiveSizePolicy::update_averages: survived: 1\n"
             " 9K->1K(10K), 0.0030000 secs]");
    assert_cycle(0, VMC_TYPE_YOUNG, 1000, 2000);
    assert_cycle(1, VMC_TYPE_YOUNG, 2000, 3000);
}

TEST(an_entry_that_never_ends_is_counted_and_the_next_is_read) {
    read_log(
        "1.000: [GC (Allocation Failure) [PSYoungGen: 9K->\n"
        "2.000: [GC (Allocation Failure) [PSYoungGen: 9K->1K(10K)] 19K->12K(50K), 0.0010000 secs]");
    CU_ASSERT_EQUAL(misread_lines, 1);
    assert_cycle(0, VMC_TYPE_YOUNG, 2000, 1000);
    CU_ASSERT_EQUAL(history_at(&vm->history, 0)->promoted_bytes, 1 << 10);
}

TEST(shenandoahs_phases_make_cycles) {
    read_log("1.000: [Concurrent reset 9M->9M(64M), 0.100 ms]\n"
             "1.001: [Pause Init Mark (process weakrefs), 0.400 ms]\n"
             "1.010: [Pause Final Mark (process weakrefs), 0.600 ms]\n"
             "1.011: [Concurrent cleanup 10M->8M(64M), 0.050 ms]\n"
             "1.020: [Pause Init Update Refs, 0.010 ms]\n"
             "1.030: [Pause Final Update Refs, 0.090 ms]\n"
             "1.031: [Concurrent cleanup 11M->4M(64M), 0.050 ms]\n"
             "2.000: [Pause Full 5M->2M(64M), 20.000 ms]");
    CU_ASSERT_EQUAL(vm->history.count, 2);
    assert_cycle(0, VMC_TYPE_CONCURRENT, 1000, 1100);
    assert_cycle(1, VMC_TYPE_FULL, 2000, 20000);
    CU_ASSERT_EQUAL(history_at(&vm->history, 0)->heap_after_bytes, MB(4));
    vm_free(vm);
    vm = NULL;
}
