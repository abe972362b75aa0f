#include "support/harness.h"

#include "common/shm/measures.h"
#include "publish/vm.h"
#include "source/agentless/old_floor.h"

#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

static struct bench bench;
static vmc_vm *vm;

static void start(struct vmc_options options) {
    bench_open(&bench);
    vm = bench_start_vm(&bench, options);
}

static void end(void) {
    vmc_close(vm);
    bench_close(&bench);
}

static void take_sample(void) {
    vm->next_usage_ns = vm->sampler.next_ns = 1;
    REQUIRE(vmc_heartbeat(vm) == 0);
}

static void collect(enum vmc_cycle_type type, double after_mb) {
    struct vmc_cycle cycle = cycle_of(type, vm->totals.cycles, vmc_now(), 1000);
    VMC_SET(&cycle, VMC_HEAP_AFTER_BYTES, MB(after_mb));
    publish(vm, &cycle);
}

/* Each sample's floor and peak are its own second, so a merged one shows which stretch it covers.
 */
static void store_second(struct vmci_sampler *sampler, struct vmc_ring *part, uint64_t second) {
    double *values = sampler->latest;
    values[SERIES_THREADS] = values[SERIES_THREADS_PEAK] = values[SERIES_CYCLES] = (double)second;
    values[SERIES_CPU_WAIT_US] = (double)second;
    vmci_sampler_store(sampler, part, second * VMC_NS_PER_S);
}

static double second_of(const struct vmc_series_sample *sample) {
    return (double)sample->time_ns / 1e9;
}

static void check_weeks(uint32_t history, size_t length, double longest_share) {
    static struct vmc_series_sample samples[VMC_SERIES_SAMPLES];
    start((struct vmc_options){.history = history});
    struct vmc_ring *part = &vm->rings[VMC_PART_SERIES];
    const uint64_t last = UINT64_C(21) * DAY_S;
    /* Only the last hour has every sample, to keep the test quick. */
    for (uint64_t second = 0; second <= last; second += second < last - 3600 ? 60 : 2)
        store_second(&vm->sampler, part, second);
    REQUIRE(vmci_series_read_slots(part, samples) == length);
    CU_ASSERT(second_of(&samples[0]) == 0 && second_of(&samples[length - 1]) == (double)last);
    for (size_t i = 1; i < length; i++) {
        double from = second_of(&samples[i - 1]), to = second_of(&samples[i]);
        CU_ASSERT(to - from <= longest_share * ((double)last - to + 30));
        CU_ASSERT_EQUAL(samples[i].value[SERIES_THREADS], from + (from < last - 3600 ? 60 : 2));
        CU_ASSERT(samples[i].value[SERIES_THREADS_PEAK] == to);
        CU_ASSERT(samples[i].value[SERIES_CYCLES] == to && isnan(samples[i].value[SERIES_STALLS]));
    }
    end();
}

TEST(weeks_thin_out_without_a_gap_and_keep_floors_and_peaks) {
    check_weeks(0, VMC_SERIES_SAMPLES, 0.15);
    check_weeks(16, VMC_MIN_SERIES_SAMPLES, 2);
}

static bool is_whole(const struct vmc_series_sample *samples, size_t count) {
    for (size_t i = 0; i < count; i++) {
        const float *values = samples[i].value;
        float second = (float)second_of(&samples[i]);
        if (values[SERIES_CYCLES] != second || values[SERIES_CPU_WAIT_US] != second ||
            values[SERIES_THREADS_PEAK] != second || !(values[SERIES_THREADS] <= second) ||
            (i && samples[i].time_ns <= samples[i - 1].time_ns))
            return false;
    }
    return true;
}

TEST(a_running_or_killed_writer_tears_no_sample) {
    static struct vmc_series_sample samples[VMC_SERIES_SAMPLES];
    const struct vmc_part layout = {0, sizeof *samples, VMC_MIN_SERIES_SAMPLES, 0};
    for (int round = 0; round < 40; round++) {
        void *base = mmap(NULL, vmc_ring_bytes(&layout), PROT_READ | PROT_WRITE,
                          MAP_SHARED | MAP_ANONYMOUS, -1, 0);
        REQUIRE(base != MAP_FAILED);
        struct vmc_ring part = vmc_ring_at(base, &layout);
        pid_t writer = fork();
        REQUIRE(writer >= 0);
        if (!writer) {
            static struct vmci_sampler sampler;
            for (uint64_t second = 0; second < 1 << 24; second++)
                store_second(&sampler, &part, second);
            _exit(0);
        }
        bool was_whole = true;
        while (vmc_ring_head(&part) < 2000)
            was_whole &= is_whole(samples, vmci_series_read_slots(&part, samples));
        kill(writer, SIGKILL);
        waitpid(writer, NULL, 0);
        size_t count = vmci_series_read_slots(&part, samples);
        CU_ASSERT(was_whole && is_whole(samples, count) && count >= VMC_MIN_SERIES_SAMPLES - 1);
        /* No stretch has lost its floor. */
        for (size_t i = 1; i < count; i++)
            CU_ASSERT(samples[i].value[SERIES_THREADS] <= samples[i - 1].value[SERIES_CYCLES] + 1);
        munmap(base, vmc_ring_bytes(&layout));
    }
}

TEST(one_look_after_death_finds_each_stretch) {
    start((struct vmc_options){0});
    collect(VMC_TYPE_YOUNG, 30);
    collect(VMC_TYPE_FULL, 10);
    collect(VMC_TYPE_FULL, 12);
    take_sample();
    take_sample();
    collect(VMC_TYPE_MIXED, 25);
    collect(VMC_TYPE_MIXED, 20);
    take_sample();
    collect(VMC_TYPE_YOUNG, 22);
    die(vm);
    vm = NULL;
    const struct vm *dead = bench_only_vm(&bench);
    const struct vm_series *series = vm_series(dead);
    REQUIRE(series->count == 4);
    const double *first = series->samples[0].value, *idle = series->samples[1].value,
                 *mixed = series->samples[2].value, *last = series->samples[3].value;
    CU_ASSERT(first[SERIES_AFTER_GC_BYTES] == MB(10) && first[SERIES_OLD_COLLECTIONS] == 2);
    CU_ASSERT(first[SERIES_AFTER_OLD_GC_BYTES] == MB(10));
    CU_ASSERT(first[SERIES_AFTER_OLD_GC_PEAK_BYTES] == MB(12));
    CU_ASSERT(isnan(idle[SERIES_AFTER_GC_BYTES]) && idle[SERIES_CYCLES] == 3);
    CU_ASSERT(mixed[SERIES_AFTER_GC_BYTES] == MB(20) && isnan(mixed[SERIES_AFTER_OLD_GC_BYTES]));
    CU_ASSERT(last[SERIES_AFTER_GC_BYTES] == MB(22) && last[SERIES_AFTER_OLD_GC_BYTES] == MB(20));
    CU_ASSERT(first[SERIES_ANON_RSS_BYTES] > 0 && first[SERIES_THREADS] >= 1);
    CU_ASSERT(dead->row.peak_rss_bytes >= first[SERIES_RSS_BYTES] && isnan(dead->row.rss_bytes));
    CU_ASSERT(dead->row.peak_live_bytes == MB(20) && dead->row.old_collections == 3);
    CU_ASSERT_EQUAL(series_rise(series, SERIES_CYCLES, INFINITY).amount, 3);
    end();
}

TEST(publisher_and_monitor_count_the_same_old_collections) {
    uint64_t seed = 7;
    start((struct vmc_options){0});
    for (int i = 0; i < 300; i++) {
        uint64_t choice = next_random(&seed) % 8;
        struct vmc_cycle cycle = cycle_of(choice < 4 ? VMC_TYPE_YOUNG : (int)choice - 3, i,
                                          vm->header.opened_ns + MS(10 * i), 1000);
        VMC_SET(&cycle, VMC_HEAP_AFTER_BYTES, MB(1 + next_random(&seed) % 90));
        publish(vm, &cycle);
    }
    const struct vm *read = bench_only_vm(&bench);
    struct vm_row counted = read->row;
    live_fill_row(&read->live, &counted);
    CU_ASSERT(counted.old_collections > 50 && counted.old_collections == read->row.old_collections);
    CU_ASSERT_EQUAL(counted.after_old_gc_bytes, read->row.after_old_gc_bytes);
    CU_ASSERT_EQUAL(counted.after_gc_bytes, read->row.after_gc_bytes);
    CU_ASSERT_EQUAL(counted.peak_live_bytes, read->row.peak_live_bytes);
    end();
}

static void publish_troubles(void) {
    static const uint16_t flags[] = {VMC_CYCLE_EXPLICIT, VMC_CYCLE_HUMONGOUS, VMC_CYCLE_DEGENERATED,
                                     0};
    for (size_t i = 0; i < COUNT_OF(flags); i++) {
        struct vmc_cycle cycle = cycle_of(VMC_TYPE_YOUNG, i, vmc_now(), MS(300 * (i + 1)));
        cycle.flags = flags[i];
        VMC_SET(&cycle, VMC_EVACUATION_FAILED, i == 1);
        publish(vm, &cycle);
    }
}

TEST(totals_by_cause_outlive_the_ring) {
    start((struct vmc_options){.history = 2});
    publish_troubles();
    const struct vm_row *row = &bench_only_vm(&bench)->row;
    CU_ASSERT(row->explicit_cycles == 1 && row->explicit_pause_us == 300e3);
    CU_ASSERT(row->humongous_cycles == 1 && row->humongous_pause_us == 600e3);
    CU_ASSERT(row->evacuation_failures == 1 && row->evacuation_failure_us == 600e3);
    CU_ASSERT(row->degenerated_cycles == 1 && row->degenerated_pause_us == 900e3);
    CU_ASSERT(row->long_pauses == 1 && row->long_pause_us == 1200e3 && row->young_cycles == 4);
    CU_ASSERT(isnan(row->soft_cleared) && isnan(row->gc_cpu_us) && isnan(row->stall_total_us));
    end();
}

TEST(an_older_object_has_no_causes_and_gets_its_series_from_the_reader) {
    start((struct vmc_options){0});
    struct vmc_header *header = vm->object.base;
    header->minor = 1;
    header->parts[VMC_PART_SERIES].capacity = 0;
    publish_troubles();
    collect(VMC_TYPE_FULL, 10);
    bench_only_vm(&bench);
    const struct vm *read = bench_only_vm(&bench);
    const struct vm_series *series = vm_series(read);
    CU_ASSERT(read->row.explicit_cycles == 1 && isnan(read->row.humongous_cycles));
    REQUIRE(series->count == 2);
    CU_ASSERT_EQUAL(series->samples[0].value[SERIES_AFTER_OLD_GC_BYTES], MB(10));
    CU_ASSERT(isnan(series->samples[1].value[SERIES_AFTER_OLD_GC_BYTES]));
    end();
}

TEST(stopped_time_adds_what_is_no_gc_pause) {
    start((struct vmc_options){0});
    uint64_t zero = ((struct vmc_header *)vm->object.base)->opened_ns = MS(1000000);
    struct vmc_gauges gauges = {.size = sizeof gauges};
    for (uint64_t second = 0; second <= 200; second++) {
        struct vmc_cycle cycle = cycle_of(VMC_TYPE_YOUNG, second, zero + MS(1000 * second), MS(50));
        if (second < 200)
            publish(vm, &cycle);
        VMC_SET(&gauges, VMC_GAUGE_SAFEPOINT_SYNC_NS, MS(100 * second));
        VMC_SET(&gauges, VMC_GAUGE_STALL_NS, MS(second < 100 ? 500 * second : 50000));
        struct vmc_usage usage = {.cpu_ns.time_ns = cycle.start_ns,
                                  .other_stopped_ns = vmci_other_stopped_ns(&gauges)};
        vmc_ring_write(&vm->rings[VMC_PART_USAGE], &usage, sizeof usage);
    }
    vmc_publish_gauges(vm, &gauges);
    vm->status->seen_ns = zero + MS(200000);
    die(vm);
    vm = NULL;
    const struct vm_row *row = &bench_only_vm(&bench)->row;
    CU_ASSERT_DOUBLE_EQUAL(row->gc_time_pct, 5, 0.001);
    CU_ASSERT_DOUBLE_EQUAL(row->stopped_time_pct, 15, 0.001);
    end();
}

TEST(events_and_the_series_survive_an_unlink_and_death) {
    start((struct vmc_options){0});
    struct vmc_note note = {.size = sizeof note, .kind = VMC_NOTE_OPERATION, .count = 3};
    note.longest_ns = MS(2);
    memset(note.text, 'x', sizeof note.text);
    note.text[0] = '\033';
    CU_ASSERT_EQUAL(vmc_publish_note(vm, &note), 0);
    note.kind = VMC_NOTE_KINDS;
    CU_ASSERT_EQUAL(vmc_publish_note(vm, &note), -EINVAL);
    vmc_count_out_of_memory(vm, VMC_MEMORY_HEAP);
    vmc_publish_exit(vm, 0, SIGABRT);
    collect(VMC_TYPE_FULL, 10);
    take_sample();
    REQUIRE(unlink(vm->object.path) == 0);
    take_sample();
    vmc_count_out_of_memory(vm, VMC_MEMORY_HEAP);
    vmc_count_out_of_memory(vm, VMC_MEMORY_DIRECT);
    collect(VMC_TYPE_FULL, 11);
    take_sample();
    die(vm);
    vm = NULL;
    const struct vm *dead = bench_only_vm(&bench);
    const struct vm_row *row = &dead->row;
    CU_ASSERT(row->out_of_memory_errors == 3 && row->out_of_memory_space == SPACE_DIRECT);
    CU_ASSERT_EQUAL(dead->events.out_of_memory[VMC_MEMORY_HEAP].count, 2);
    CU_ASSERT(dead->events.out_of_memory[VMC_MEMORY_HEAP].first_time >= row->start_time);
    CU_ASSERT(row->exit_signal == SIGABRT && row->exit_status == 128 + SIGABRT);
    REQUIRE(row->vm_operation);
    CU_ASSERT(row->vm_operation_max_us == 2000 && !strchr(row->vm_operation, '\033'));
    CU_ASSERT_EQUAL(vm_series(dead)->samples[0].value[SERIES_AFTER_OLD_GC_BYTES], MB(10));
    CU_ASSERT_EQUAL(series_latest(vm_series(dead), SERIES_AFTER_OLD_GC_BYTES), MB(11));
    end();
}

TEST(a_damaged_series_gives_ordered_and_possible_samples) {
    uint64_t seed = 3;
    start((struct vmc_options){0});
    for (int i = 0; i < 200; i++)
        take_sample();
    const struct vmc_part *part = &vm->header.parts[VMC_PART_SERIES];
    uint64_t *words = (void *)((char *)vm->object.base + part->offset);
    size_t samples = 0;
    for (int round = 0; round < 30; round++) {
        for (int i = 0; i < 100; i++)
            words[next_random(&seed) % (vmc_ring_bytes(part) / VMC_WORD)] = next_random(&seed);
        const struct vm_series *series = vm_series(bench_only_vm(&bench));
        bool is_sound = series->count <= COUNT_OF(series->samples);
        for (size_t i = 0; i < series->count; i++) {
            is_sound &= !i || series->samples[i].time >= series->samples[i - 1].time;
            for (int value = 0; value < SERIES_VALUES; value++)
                is_sound &= !(series->samples[i].value[value] < 0) &&
                            !isinf(series->samples[i].value[value]);
        }
        CU_ASSERT(is_sound);
        samples += series->count;
    }
    CU_ASSERT(samples > 1000);
    end();
}

TEST(rows_make_a_series_however_often_they_come) {
    struct vm *watched = vm_new();
    struct vm_row *row = &watched->row;
    for (int tenth = 0; tenth <= 6000; tenth++) {
        row->uptime_s = tenth / 10.0;
        /* The wall clock is set back by an hour half-way. */
        row->last_seen = 1e12 + tenth * 100 - (tenth > 3000 ? 3600e3 : 0);
        row->pause_total_us = tenth * 1000;
        row->threads = tenth == 1234 ? 5 : 20;
        series_add_row(&watched->series, row);
    }
    const struct vm_series *series = vm_series(watched);
    struct series_rise rise = series_rise(series, SERIES_PAUSE_TOTAL_US, 60e3);
    CU_ASSERT(series->count == VMC_SERIES_SAMPLES && series_span_ms(series) == 600e3);
    CU_ASSERT(rise.span_ms >= 60e3 && rise.span_ms < 65e3);
    CU_ASSERT_DOUBLE_EQUAL(rise.amount / rise.span_ms, 10, 0.001);
    CU_ASSERT_EQUAL(series_least(series, SERIES_THREADS, -INFINITY, INFINITY), 5);
    CU_ASSERT_EQUAL(series_least(series, SERIES_THREADS, row->last_seen - 300e3, INFINITY), 20);
    CU_ASSERT(isnan(series_rise(series, SERIES_STALLS, 60e3).amount));
    vm_free(watched);
}

TEST(counters_give_the_old_generation_once_it_has_stopped_falling) {
    static const struct {
        struct old_reading reading;
        double collections, bytes;
    } steps[] = {{{10, 1, 3, 70, false}, 0, 0}, /* when those ran is not known */
                 {{11, 1, 4, 80, false}, 0, 0},  {{12, 1, 4, 81, false}, 0, 0},
                 {{13, 1, 4, 60, false}, 0, 0},  {{14, 1, 4, 40, false}, 0, 0},
                 {{15, 1, 4, 42, false}, 1, 40}, {{16, 1, 4, 35, false}, 1, 40},
                 {{17, 1, 5, 90, false}, 1, 40}, /* this marking will free nothing */
                 {{19, 1, 5, 92, false}, 2, 90}, {{19, 2, 5, 85, true}, 3, 85}};
    struct old_floor floor = {0};
    struct vm *watched = vm_new();
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        old_floor_add(&floor, &steps[i].reading, &watched->row);
        CU_ASSERT_EQUAL(watched->row.old_collections, steps[i].collections);
        CU_ASSERT_EQUAL(fmax(watched->row.after_old_gc_bytes, 0), steps[i].bytes);
    }
    CU_ASSERT_EQUAL(watched->row.peak_live_bytes, 90);
    vm_free(watched);
}
