#include "analysis/noise.h"
#include "common/shm/histogram.h"
#include "support/harness.h"

#include <math.h>
#include <stdlib.h>

enum {
    TRIALS = 1000,
    MAX_STRETCHES = 400
};

static double gaussian(unsigned short seed[3]) {
    double radius = sqrt(-2 * log(1 - erand48(seed)));
    return radius * cos(2 * M_PI * erand48(seed));
}

/* Each stretch keeps the share `memory` of the last one's deviation, which is 15% of the mean. */
static struct estimate simulate(unsigned short seed[3], double mean, size_t count, double memory) {
    struct observation stretches[MAX_STRETCHES];
    double deviation = gaussian(seed);
    for (size_t i = 0; i < count; i++) {
        deviation = memory * deviation + sqrt(1 - memory * memory) * gaussian(seed);
        stretches[i] = (struct observation){mean * (1 + 0.15 * deviation), 1};
    }
    return noise_of_ratio(stretches, count, (double)count);
}

/* With no allowance, so that the test itself is what is measured. */
static int count_differences(double factor, size_t before, size_t after, double memory) {
    unsigned short seed[3] = {1, 2, 3};
    int count = 0;
    for (int i = 0; i < TRIALS; i++) {
        struct estimate first = simulate(seed, 100, before, memory);
        enum difference found =
            noise_judge(first, simulate(seed, 100 * factor, after, memory), 1).difference;
        count += found == DIFFERENCE_HIGHER || found == DIFFERENCE_LOWER;
    }
    return count;
}

TEST(equal_runs_seldom_differ_however_correlated_or_unequal) {
    CU_ASSERT(count_differences(1, 200, 200, 0) <= TRIALS / 50);
    CU_ASSERT(count_differences(1, 200, 200, 0.9) <= TRIALS / 50);
    CU_ASSERT(count_differences(1, 400, 400, 0.97) <= TRIALS / 50);
    CU_ASSERT(count_differences(1, 400, 30, 0.8) <= TRIALS / 50);
    CU_ASSERT(count_differences(1, 400, 10, 0.9) <= TRIALS / 50);
    CU_ASSERT(count_differences(1, 8, 400, 0) <= TRIALS / 50);
}

TEST(a_real_change_is_found) {
    CU_ASSERT(count_differences(1.1, 200, 200, 0) >= TRIALS * 95 / 100);
    CU_ASSERT(count_differences(0.7, 400, 30, 0) >= TRIALS * 95 / 100);
    /* These runs are worth only some ten independent stretches each. */
    CU_ASSERT(count_differences(0.5, 200, 200, 0.9) >= TRIALS * 90 / 100);
}

TEST(few_stretches_or_much_noise_settle_nothing) {
    struct observation few[] = {{1, 1}, {1, 1}, {NAN, 1}, {1, 0}, {1, 1}, {1, 1}};
    struct estimate scant = noise_of_ratio(few, 6, 1), steady = {50, 0.1, 19, 1, 1};
    CU_ASSERT(scant.value == 1 && isnan(scant.error));
    CU_ASSERT_EQUAL(noise_judge(scant, steady, 1.1).difference, DIFFERENCE_TOO_LITTLE_DATA);
    CU_ASSERT_EQUAL(noise_judge((struct estimate){60, 30, 19, 1, 1}, steady, 1.1).difference,
                    DIFFERENCE_TOO_LITTLE_DATA);
    CU_ASSERT_EQUAL(noise_judge((struct estimate){53, 0.1, 19, 1, 1}, steady, 1.1).difference,
                    DIFFERENCE_WITHIN_NOISE);
    CU_ASSERT_EQUAL(noise_judge(steady, (struct estimate){0, 0, 19, 1, 1}, 1.1).difference,
                    DIFFERENCE_LOWER);
}

TEST(a_percentile_needs_pauses_above_it) {
    uint64_t histogram[VMC_BUCKETS] = {0};
    for (uint64_t us = 1000; us < 1100; us++)
        histogram[vmc_bucket_of(us * 1000)]++;
    struct estimate mean = {1050, 5, 19, 1, 1};
    CU_ASSERT(noise_of_percentile(histogram, 50, mean).error < 20);
    CU_ASSERT(isnan(noise_of_percentile(histogram, 99, mean).error));
}

static struct estimate ramp(double from, double to, size_t count) {
    struct observation stretches[MAX_STRETCHES];
    for (size_t i = 0; i < count; i++)
        stretches[i] = (struct observation){from + (to - from) * (double)i / (double)count, 1};
    return noise_of_ratio(stretches, count, (double)count);
}

TEST(a_leak_differs_from_a_steady_size_but_not_from_itself) {
    struct estimate steady = ramp(100, 105, 200), leak = ramp(100, 600, 200);
    CU_ASSERT_EQUAL(noise_judge_size(steady, leak, 1.1).difference, DIFFERENCE_HIGHER);
    CU_ASSERT_EQUAL(noise_judge_size(leak, steady, 1.1).difference, DIFFERENCE_LOWER);
    CU_ASSERT_EQUAL(noise_judge_size(ramp(100, 350, 100), ramp(350, 850, 200), 1.1).difference,
                    DIFFERENCE_TOO_LITTLE_DATA);
    CU_ASSERT_EQUAL(noise_judge_size(ramp(100, 125, 10), leak, 1.1).difference,
                    DIFFERENCE_TOO_LITTLE_DATA);
}
