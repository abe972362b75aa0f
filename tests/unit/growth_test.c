/* The rules on growth, on made-up lives of VMs. */
#include "support/harness.h"

#include "analysis/leak_trend.h"
#include "analysis/rules.h"
#include "source/thread_names.h"

#include <pthread.h>
#include <semaphore.h>
#include <unistd.h>

enum {
    MINUTE = 60,
    HOUR = 3600,
    DAY = 24 * HOUR
};

static const double mib = 1 << 20;
static uint64_t seed = 4;

static double noise(double most) {
    return most * (double)(next_random(&seed) % 1000) / 1000;
}

/* ---- The statistic ---- */

static double growth_of(double (*megabytes)(double), double noise_mb) {
    struct trend_points points = {0};
    for (int i = 0; i < 60; i++)
        trend_add(&points, (struct trend_point){i * 1e4, megabytes(i) + noise(noise_mb), NAN});
    return trend_fit(&points, (struct trend_criteria){10000, 2, NAN, false}).per_s * 10;
}

static double flat(double step) {
    return step < 2 ? 10 : 40;
}

static double one_step_up(double step) {
    return step < 30 ? 40 : 80;
}

static double filled_cache(double step) {
    return 10 + fmin(step, 42);
}

static double second_batch(double step) {
    return 10 + fmod(step, 30);
}

static double leak(double step) {
    return 40 + step;
}

TEST(noise_steps_caches_and_batches_are_no_growth) {
    for (int round = 0; round < 200; round++) {
        CU_ASSERT_EQUAL(growth_of(flat, 15), 0);
        CU_ASSERT_EQUAL(growth_of(one_step_up, 2), 0);
        CU_ASSERT_EQUAL(growth_of(filled_cache, 1), 0);
        CU_ASSERT_EQUAL(growth_of(second_batch, 1), 0);
        CU_ASSERT_DOUBLE_EQUAL(growth_of(leak, 6), 1, 0.25);
    }
}

/* ---- Lives ---- */

/* Changes the row of a healthy JVM, which has just had an old collection, for this second. */
typedef void life(struct vm_row *row, double second);

static void fill_healthy(struct vm_row *row, double second) {
    row->state = STATE_RUNNING;
    row->runtime = "hotspot";
    row->source = SOURCE_AGENT;
    row->uptime_s = second;
    row->time = row->last_seen = second * 1000;
    row->cycles = row->old_collections = add_known(row->cycles, 1);
    row->heap_max_bytes = row->old_max_bytes = row->heap_committed_bytes = 1000 * mib;
    row->after_gc_bytes = row->after_old_gc_bytes = (200 + noise(10)) * mib;
    row->meta_used_bytes = 40 * mib;
    row->direct_bytes = mib;
    row->threads = row->java_threads = 40 + floor(noise(5));
    row->offheap_anon_bytes = (150 + noise(10)) * mib;
    row->rss_bytes = row->anon_rss_bytes = 1200 * mib;
}

/* Runs the VM on until `until`, with a row every `step` seconds. A NULL VM starts a new one. */
static struct vm *live_on(struct vm *vm, life *change, double until, double step) {
    vm = vm ? vm : vm_new();
    double from = fmax(vm->row.uptime_s, 0);
    for (int i = 1; from + i * step <= until; i++) {
        fill_healthy(&vm->row, from + i * step);
        change(&vm->row, from + i * step);
        series_add_row(&vm->series, &vm->row);
    }
    return vm;
}

static struct answer answer;

static enum severity severity_of(const struct finding_rule *rule, struct vm *vm) {
    answer = (struct answer){0};
    return rule->judge(vm, &answer) == OUTCOME_FOUND ? answer.severity : SEVERITY_NONE;
}

static const struct finding_rule *const growth_rules[] = {
    &heap_leak_rule,     &heap_growth_rule,   &metaspace_growth_rule,
    &direct_growth_rule, &thread_growth_rule, &native_growth_rule,
    &rss_growth_rule,    &memory_limit_rule,  &malloc_retention_rule};

static int count_findings(struct vm *vm, enum severity at_least) {
    int count = 0;
    for (size_t i = 0; i < COUNT_OF(growth_rules); i++)
        count += severity_of(growth_rules[i], vm) >= at_least;
    return count;
}

/* Returns the severity, if the rule is the only one to find anything. Leaves its answer. */
static enum severity only(const struct finding_rule *rule, life *change, double until,
                          double step) {
    struct vm *vm = live_on(NULL, change, until, step);
    CU_ASSERT_EQUAL(count_findings(vm, SEVERITY_INFO), 1);
    enum severity severity = severity_of(rule, vm);
    vm_free(vm);
    return severity;
}

/* Returns at how many moments from `from` to `until` a rule finds something. */
static int count_moments(life *change, double from, double until, double step,
                         enum severity at_least) {
    struct vm *vm = live_on(NULL, change, from, step);
    int moments = 0;
    while (vm->row.uptime_s + 3 * step <= until)
        moments +=
            count_findings(live_on(vm, change, vm->row.uptime_s + 3 * step, step), at_least) > 0;
    vm_free(vm);
    return moments;
}

static void add_live(struct vm_row *row, double megabytes) {
    row->after_gc_bytes = row->after_old_gc_bytes += megabytes * mib;
}

static void add_native(struct vm_row *row, double megabytes) {
    row->offheap_anon_bytes += megabytes * mib;
    row->rss_bytes = row->anon_rss_bytes += megabytes * mib;
}

/* From 0 at midnight to 1 at noon. Weekends are quiet, and no two days are equally busy. */
static double load(double second) {
    double day = floor(second / DAY), busy = fmod(day, 7) >= 5 ? 0.2 : 0.9 + 0.1 * sin(day * 2.4);
    return busy * (1 - cos(2 * M_PI * second / DAY)) / 2;
}

static void weekly(struct vm_row *row, double second) {
    add_live(row, 300 * load(second));
    add_native(row, 400 * load(second));
    row->direct_bytes += 100 * mib * load(second);
    row->threads = row->java_threads += floor(200 * load(second));
}

TEST(daily_and_weekly_cycles_are_no_growth) {
    CU_ASSERT_EQUAL(count_moments(weekly, 0, DAY, 600, SEVERITY_WARNING), 0);
    CU_ASSERT_EQUAL(count_moments(weekly, DAY, 30 * DAY, 600, SEVERITY_INFO), 0);
}

static void leak_under_cycles(struct vm_row *row, double second) {
    weekly(row, second);
    add_live(row, 15 * second / DAY);
}

TEST(a_slow_leak_shows_under_cycles_and_does_not_flap) {
    struct vm *vm = live_on(NULL, leak_under_cycles, 10 * DAY, 600);
    for (int hour = 10 * 24; hour < 30 * 24; hour += 5) {
        live_on(vm, leak_under_cycles, hour * HOUR, 600);
        CU_ASSERT_DOUBLE_EQUAL(leak_trend_of(vm).per_s * DAY / mib, 15, 5);
    }
    vm_free(vm);
}

static void late_leak(struct vm_row *row, double second) {
    add_live(row, fmax(0, second - 20 * DAY) * 200 / HOUR);
}

TEST(a_fast_leak_shows_late_in_a_long_life) {
    struct vm *vm = live_on(NULL, late_leak, 20 * DAY, HOUR);
    CU_ASSERT_EQUAL(severity_of(&heap_leak_rule, vm), SEVERITY_NONE);
    live_on(vm, late_leak, 20 * DAY + HOUR, 10);
    CU_ASSERT_EQUAL(severity_of(&heap_leak_rule, vm), SEVERITY_WARNING);
    live_on(vm, late_leak, 20 * DAY + 3.9 * HOUR, 10);
    CU_ASSERT_EQUAL(severity_of(&heap_leak_rule, vm), SEVERITY_CRITICAL);
    vm_free(vm);
}

static void steady_leak(struct vm_row *row, double second) {
    add_live(row, fmin(780, 20 * second / DAY));
}

TEST(severity_follows_the_time_left) {
    CU_ASSERT_EQUAL(only(&heap_leak_rule, steady_leak, 5 * DAY, HOUR), SEVERITY_INFO);
    CU_ASSERT_EQUAL(only(&heap_leak_rule, steady_leak, 30 * DAY, HOUR), SEVERITY_WARNING);
    CU_ASSERT_PTR_NOT_NULL(strstr(answer.summary, "/day; full in "));
}

TEST(the_advice_after_an_error_starts_with_the_leak) {
    for (int leaks = 0; leaks < 2; leaks++) {
        struct vm *vm = live_on(NULL, leaks ? steady_leak : weekly, 39 * DAY, HOUR);
        vm->row.out_of_memory_errors = 1;
        vm->row.out_of_memory_space = SPACE_HEAP;
        vm->row.out_of_memory_time = vm->row.last_seen;
        CU_ASSERT_EQUAL(severity_of(&out_of_memory_rule, vm), SEVERITY_CRITICAL);
        const char *dump = strstr(answer.advice, "heap suspects"),
                   *more = strstr(answer.advice, "-Xmx");
        CU_ASSERT(dump && more && (dump < more) == leaks);
        vm_free(vm);
    }
}

TEST(a_leak_that_has_filled_the_heap_is_still_one) {
    CU_ASSERT_EQUAL(only(&heap_leak_rule, steady_leak, 55 * DAY, HOUR), SEVERITY_WARNING);
}

static void batches(struct vm_row *row, double second) {
    add_live(row, fmod(second, HOUR) / 6);
}

TEST(only_the_first_batch_looks_like_a_leak) {
    CU_ASSERT_EQUAL(count_moments(batches, HOUR + MINUTE, DAY, 30, SEVERITY_INFO), 0);
}

/* Everything rises quickly at first and ever more slowly, and the heap is touched bit by bit. */
static void warming_up(struct vm_row *row, double second) {
    double warmth = log1p(second / 10) / log1p(60), touched = fmin(1000, 2 * second);
    row->after_gc_bytes = row->after_old_gc_bytes = (20 + 100 * warmth + noise(2)) * mib;
    row->meta_used_bytes = 90 * warmth * mib;
    row->meta_max_bytes = 256 * mib;
    row->threads = row->java_threads = floor(20 + 200 * warmth);
    row->offheap_anon_bytes = (40 + 250 * warmth) * mib;
    row->rss_bytes = row->anon_rss_bytes = row->offheap_anon_bytes + touched * mib;
    row->cgroup_used_bytes = row->rss_bytes;
    row->memory_limit_bytes = 1600 * mib;
}

static void warming_up_without_agent(struct vm_row *row, double second) {
    warming_up(row, second);
    row->offheap_anon_bytes = row->direct_bytes = NAN;
}

TEST(warming_up_raises_no_warning) {
    CU_ASSERT_EQUAL(count_moments(warming_up, 0, HOUR, 1, SEVERITY_WARNING), 0);
    CU_ASSERT_EQUAL(count_moments(warming_up_without_agent, 0, HOUR, 1, SEVERITY_WARNING), 0);
}

static void promoting(struct vm_row *row, double second) {
    row->old_collections = 0;
    row->after_old_gc_bytes = NAN;
    row->after_gc_bytes += 10 * second * mib;
}

TEST(growth_that_no_old_collection_has_proved_is_only_info) {
    CU_ASSERT_EQUAL(only(&heap_growth_rule, promoting, 75, 1), SEVERITY_INFO);
}

static void leaking_classes(struct vm_row *row, double second) {
    row->meta_used_bytes += 2 * second * mib;
    add_native(row, 3.5 * second);
}

static void leaking_threads(struct vm_row *row, double second) {
    row->threads = row->java_threads += 30 * second;
    add_native(row, 4 * second);
}

static void leaking_buffers(struct vm_row *row, double second) {
    row->direct_max_bytes = 256 * mib;
    row->direct_bytes = fmin(4 * second, 256) * mib;
    add_native(row, row->direct_bytes / mib);
}

static void leaking_malloc(struct vm_row *row, double second) {
    add_native(row, 6 * second);
}

static void fragmenting(struct vm_row *row, double second) {
    add_native(row, 10 * second);
    row->malloc_free_bytes = 10 * second * mib;
    row->malloc_bytes = 20 * mib;
}

static void leaking_in_python(struct vm_row *row, double second) {
    row->runtime = "cpython";
    row->offheap_anon_bytes = row->heap_committed_bytes = NAN;
    row->rss_bytes = row->anon_rss_bytes = (10 + 4 * second) * mib;
}

TEST(growth_is_blamed_on_its_part_alone) {
    CU_ASSERT_EQUAL(only(&metaspace_growth_rule, leaking_classes, 60, 1), SEVERITY_INFO);
    CU_ASSERT_EQUAL(only(&thread_growth_rule, leaking_threads, 60, 1), SEVERITY_INFO);
    CU_ASSERT_EQUAL(only(&native_growth_rule, leaking_malloc, 60, 1), SEVERITY_INFO);
    CU_ASSERT_EQUAL(only(&malloc_retention_rule, fragmenting, 60, 1), SEVERITY_INFO);
    CU_ASSERT_EQUAL(only(&rss_growth_rule, leaking_in_python, 60, 1), SEVERITY_INFO);
    CU_ASSERT_EQUAL(only(&direct_growth_rule, leaking_buffers, 25, 1), SEVERITY_INFO);
    CU_ASSERT_EQUAL(only(&direct_growth_rule, leaking_buffers, 40, 1), SEVERITY_WARNING);
    CU_ASSERT_EQUAL(only(&direct_growth_rule, leaking_buffers, 600, 1), SEVERITY_CRITICAL);
    CU_ASSERT_STRING_EQUAL(answer.summary, "direct buffers 100% full: 256M of 256M");
}

TEST(threads_are_named_and_run_into_their_limit) {
    struct vm *vm = live_on(NULL, leaking_threads, 60, 1);
    vm->thread_names = (struct thread_names){
        .prefix = "pool-", .with_prefix = 1800, .threads = 1840, .limit = 3000};
    CU_ASSERT_EQUAL(severity_of(&thread_growth_rule, vm), SEVERITY_WARNING);
    CU_ASSERT(strstr(answer.summary, ": pool-*") && strstr(answer.evidence, "3000 tasks"));
    vm_free(vm);
}

static void *wait_on(void *semaphore) {
    sem_wait(semaphore);
    return NULL;
}

TEST(thread_names_give_the_commonest_prefix_among_real_threads) {
    static const char *const names[] = {
        "timer", "pool-1-thread-1", "pool-22-thread-", "io-1", "io-2", "pool-3-thread-9", "42"};
    pthread_t threads[COUNT_OF(names)];
    sem_t end;
    sem_init(&end, 0, 0);
    for (size_t i = 0; i < COUNT_OF(names); i++)
        REQUIRE(!pthread_create(&threads[i], NULL, wait_on, &end) &&
                !pthread_setname_np(threads[i], names[i]));
    struct vm *vm = live_on(NULL, leaking_threads, 1, 1);
    vm->row.pid = getpid();
    CU_ASSERT(thread_names_update(vm));
    CU_ASSERT_STRING_EQUAL(vm->thread_names.prefix, "pool-");
    CU_ASSERT_EQUAL(vm->thread_names.with_prefix, 3);
    CU_ASSERT_FALSE(thread_names_update(vm));
    for (size_t i = 0; i < COUNT_OF(names); i++)
        sem_post(&end);
    for (size_t i = 0; i < COUNT_OF(names); i++)
        pthread_join(threads[i], NULL);
    vm_free(vm);
}

TEST(one_look_at_an_old_vm_claims_nothing) {
    struct vm *vm = live_on(NULL, leaking_malloc, HOUR, HOUR);
    CU_ASSERT_EQUAL(native_growth_rule.judge(vm, &answer), OUTCOME_UNCHECKED);
    CU_ASSERT_PTR_EQUAL(answer.gap, &gap_too_early);
    vm_free(vm);
}

/* ---- The cgroup's limit ---- */

static enum severity in_cgroup(struct vm *vm, double limit_mb, double high_mb) {
    vm->row.cgroup_used_bytes = vm->row.rss_bytes;
    vm->row.memory_limit_bytes = limit_mb * mib;
    vm->row.memory_high_bytes = high_mb * mib;
    return severity_of(&memory_limit_rule, vm);
}

static void just_started(struct vm_row *row, double second) {
    row->offheap_anon_bytes = 160 * mib;
    row->rss_bytes = row->anon_rss_bytes = row->offheap_anon_bytes + 50 * second * mib;
    row->heap_committed_bytes = 100 * mib;
}

TEST(a_heap_that_cannot_fit_shows_in_the_first_second) {
    struct vm *vm = live_on(NULL, just_started, 1, 1);
    CU_ASSERT_EQUAL(in_cgroup(vm, 2000, NAN), SEVERITY_NONE);
    CU_ASSERT_EQUAL(in_cgroup(vm, 1100, NAN), SEVERITY_INFO);
    CU_ASSERT_EQUAL(in_cgroup(vm, 2000, 800), SEVERITY_WARNING);
    CU_ASSERT_PTR_NOT_NULL(strstr(answer.evidence, "memory.high"));
    CU_ASSERT_EQUAL(in_cgroup(vm, 800, NAN), SEVERITY_WARNING);
    /* The 512M that would fit are less than the plan advises for 200M of live data. */
    CU_ASSERT_PTR_NOT_NULL(strstr(answer.advice, "Raise the limit to 1.4G"));
    CU_ASSERT_EQUAL(in_cgroup(vm, 1000, NAN), SEVERITY_WARNING);
    CU_ASSERT_STRING_EQUAL(answer.advice, "Restart with -Xmx688m.");
    vm_free(vm);
}

TEST(a_cgroup_that_fills_or_is_nearly_full_is_a_warning) {
    struct vm *filling = live_on(NULL, leaking_in_python, 100, 1);
    filling->row.heap_max_bytes = NAN;
    CU_ASSERT_EQUAL(in_cgroup(filling, 4000, NAN), SEVERITY_NONE);
    CU_ASSERT_EQUAL(in_cgroup(filling, 600, NAN), SEVERITY_WARNING);
    CU_ASSERT_PTR_NOT_NULL(strstr(answer.summary, "cgroup full in 48s"));
    vm_free(filling);
    struct vm *steady = live_on(NULL, batches, 100, 1);
    CU_ASSERT_EQUAL(in_cgroup(steady, 1400, NAN), SEVERITY_NONE);
    CU_ASSERT_EQUAL(in_cgroup(steady, 1300, NAN), SEVERITY_WARNING);
    CU_ASSERT_EQUAL(in_cgroup(steady, 1220, NAN), SEVERITY_CRITICAL);
    vm_free(steady);
}
