#include "support/harness.h"

#include "analysis/outlook.h"
#include "analysis/sizing.h"
#include "common/hotspot/large_alloc.h"

#include <stdlib.h>

/* Returns a day's peak. `day` counts from the first one, and `seed` varies the shape. */
typedef double shape(int day, int seed);

static double weekdays(int day, int seed) {
    return (day + seed) % 7 >= 5 ? 300 : 500;
}

static double weekly_ramp(int day, int seed) {
    return 300 + 40 * ((day + seed) % 7);
}

static double spike(int day, int seed) {
    return day == seed % OUTLOOK_DAYS ? 1500 : 500;
}

static double step(int day, int seed) {
    return day > seed % OUTLOOK_DAYS ? 700 : 500;
}

static double sawtooth(int day, int seed) {
    return 300 + 30 * ((day + seed) % (3 + seed % 7));
}

static double growing(int day, int seed) {
    return weekdays(day, seed) + 10 * day;
}

static struct outlook observe(shape *peak, int days, int seed) {
    unsigned short state[3] = {(unsigned short)seed, (unsigned short)days, 1};
    double peaks[OUTLOOK_DAYS];
    for (int ago = 0; ago < OUTLOOK_DAYS; ago++)
        peaks[ago] = ago < days ? peak(days - 1 - ago, seed) + 30 * erand48(state) : NAN;
    return outlook_of(peaks);
}

enum {
    SEEDS = 56
};

TEST(noise_weeks_spikes_steps_and_restarts_are_no_trend) {
    shape *const shapes[] = {weekdays, weekly_ramp, spike, step, sawtooth};
    for (size_t i = 0; i < COUNT_OF(shapes); i++) {
        int trends = 0;
        for (int days = 1; days <= OUTLOOK_DAYS; days++)
            for (int seed = 0; seed < SEEDS; seed++)
                trends += !isnan(observe(shapes[i], days, seed).per_day);
        CU_ASSERT_EQUAL(trends, 0);
    }
}

TEST(growth_under_the_weeks_is_found_and_its_range_holds) {
    int missed = 0;
    for (int days = 21; days <= OUTLOOK_DAYS; days++) {
        for (int seed = 0; seed < SEEDS; seed++) {
            struct outlook outlook = observe(growing, days, seed);
            missed += isnan(outlook.per_day);
            CU_ASSERT(!(outlook.least_per_day > 10 || outlook.most_per_day < 10));
            CU_ASSERT(!(fabs(outlook.level - (525 + 10 * (days - 1))) > 30));
        }
    }
    CU_ASSERT_EQUAL(missed, 0);
    CU_ASSERT(isnan(observe(growing, 9, 0).per_day));
}

static struct vm *vm_that_left(const char *collector, double megabytes) {
    struct vm *vm = vm_new();
    vm->row.collector = collector;
    vm->row.cycles = 100;
    vm->row.heap_max_bytes = vm->row.old_max_bytes = MB(3000);
    vm->row.live_bytes = vm->row.peak_live_bytes = MB(megabytes);
    return vm;
}

static double heap_of(struct vm *vm) {
    struct peaks peaks = peaks_of_life(vm);
    double heap = sizing_heap(&vm->row, &peaks);
    vm_free(vm);
    return heap;
}

TEST(the_advised_heap_has_room_for_more_than_live_data) {
    CU_ASSERT(heap_of(vm_that_left("G1", 32)) == MB(96));
    struct vm *vm = vm_that_left("Serial", 32);
    vm->row.old_max_bytes = MB(1000);
    CU_ASSERT(heap_of(vm) > MB(2032));
    vm = vm_that_left("G1", 32);
    vm->row.direct_bytes = MB(500);
    CU_ASSERT(heap_of(vm) > MB(500));
    vm = vm_that_left("G1", 32);
    vm->row.direct_bytes = MB(500);
    vm->row.direct_max_bytes = MB(600);
    CU_ASSERT(heap_of(vm) == MB(96));
    vm = vm_that_left("G1", 32);
    vm->row.cycles = 2;
    vm->peak_heap_bytes = MB(400);
    CU_ASSERT(heap_of(vm) > MB(400));
    vm = vm_that_left("G1", 32);
    vm->row.window_s = 60;
    vm->row.alloc_bytes_per_s = MB(1000);
    vm->row.pause_p50_us = 10000;
    CU_ASSERT(heap_of(vm) > MB(400));
}

/* An eden of 400M has filled up. Returns megabytes. */
static uint64_t largest(struct large_alloc *state, uint64_t tlab_mb, uint64_t tlabs,
                        uint64_t outside, uint64_t requested) {
    return large_alloc_estimate(state, &(struct allocated){400 << 20, tlab_mb << 17, tlabs, outside,
                                                           requested, 400 << 20}) >>
           20;
}

TEST(a_large_array_is_told_from_tlabs_and_from_a_stream_of_arrays) {
    struct large_alloc state = {0};
    CU_ASSERT_EQUAL(largest(&state, 400, 50, 0, 16), 0);
    CU_ASSERT_EQUAL(largest(&state, 200, 25, 1, 16), 200);
    CU_ASSERT_EQUAL(largest(&state, 400, 25, 0, 0), 200); /* it got a TLAB of its own */
    CU_ASSERT_EQUAL(largest(&state, 400, 45, 0, 1 << 20), 0);
    CU_ASSERT_EQUAL(largest(&state, 8, 1, 392, 1 << 20), 1);
    CU_ASSERT_EQUAL(largest(&state, 8, 1, 193, 1 << 20), 200);
}
