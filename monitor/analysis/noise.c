#include "analysis/noise.h"

#include "common/shm/histogram.h"
#include "model/pauses.h"
#include "util/alloc.h"

#include <math.h>
#include <stdbool.h>

enum {
    MIN_BATCHES = 5,
    MAX_BATCHES = 20,
    MIN_FREEDOM = 3,
    /* A percentile needs this many pauses above it. */
    MIN_TAIL_PAUSES = 5,
    /* Noise that would hide a change by this factor says nothing about a smaller one. */
    USELESS_FACTOR = 2,
    /* On a straight ramp, the mean of a run that follows one half as long is 5.2 of the earlier
     * one's spreads away. */
    STEADY_SPREADS = 6
};

static bool is_usable(struct observation observation) {
    return !isnan(observation.amount) && observation.weight > 0;
}

/* Joins neighbours, so that what lasts less than a batch no longer links one to the next. */
static size_t make_batches(const struct observation *observations, size_t count,
                           struct observation batches[MAX_BATCHES]) {
    size_t usable = 0, seen = 0;
    for (size_t i = 0; i < count; i++)
        usable += is_usable(observations[i]);
    size_t batch_count = usable < MAX_BATCHES ? usable : MAX_BATCHES;
    for (size_t i = 0; seen < usable; i++) {
        if (!is_usable(observations[i]))
            continue;
        struct observation *batch = &batches[seen++ * batch_count / usable];
        batch->amount += observations[i].amount;
        batch->weight += observations[i].weight;
    }
    return batch_count;
}

static double spread_around(double ratio, const struct observation *observations, size_t count) {
    double squares = 0, weight = 0;
    for (size_t i = 0; i < count; i++)
        if (is_usable(observations[i])) {
            squares += observations[i].weight *
                       pow(observations[i].amount / observations[i].weight - ratio, 2);
            weight += observations[i].weight;
        }
    return sqrt(squares / weight);
}

struct estimate noise_of_ratio(const struct observation *observations, size_t count, double span) {
    struct observation batches[MAX_BATCHES] = {0}, total = {0};
    size_t batch_count = make_batches(observations, count, batches);
    for (size_t i = 0; i < batch_count; i++) {
        total.amount += batches[i].amount;
        total.weight += batches[i].weight;
    }
    double ratio = batch_count ? total.amount / total.weight : NAN;
    if (batch_count < MIN_BATCHES)
        return (struct estimate){ratio, NAN, NAN, NAN, span};
    double squares = 0, products = 0, previous = 0, n = (double)batch_count;
    for (size_t i = 0; i < batch_count; i++) {
        double residual = batches[i].amount - ratio * batches[i].weight;
        squares += residual * residual;
        products += residual * previous;
        previous = residual;
    }
    /* What is left of the correlation makes the batches count as fewer, as in an AR(1) process. Its
     * estimate from few batches is too low by about (1 + 3r) / n. */
    double correlation = squares > 0 ? products / squares : -1;
    correlation = fmin(fmax(correlation + (1 + 3 * correlation) / n, 0), 1);
    double independent = fmax(n * (1 - correlation) / (1 + correlation), 1);
    double deviation = sqrt(squares / (n - 1)) / (total.weight / n);
    return (struct estimate){ratio, deviation / sqrt(independent),
                             fmax(independent - 1, MIN_FREEDOM),
                             spread_around(ratio, observations, count), span};
}

/* Woodruff's method: the error of the percentile's rank, mapped through the histogram. */
struct estimate noise_of_percentile(const uint64_t *histogram, double percent,
                                    struct estimate mean) {
    double count = 0, sum = 0, squares = 0, share = percent / 100;
    for (unsigned bucket = 0; bucket < VMC_BUCKETS; bucket++) {
        double pauses = (double)histogram[bucket], us = pauses_bucket_us(bucket);
        count += pauses;
        sum += pauses * us;
        squares += pauses * us * us;
    }
    double value = pauses_percentile(histogram, percent);
    struct estimate estimate = {value, NAN, mean.freedom, value * mean.spread / mean.value,
                                mean.span};
    if (isnan(mean.error) || count * (1 - share) < MIN_TAIL_PAUSES)
        return estimate;
    double independent = pow(standard_deviation(count, sum, squares) / mean.error, 2);
    double rank_error = 100 * sqrt(share * (1 - share) / fmax(fmin(independent, count), 1));
    double low = pauses_percentile(histogram, fmax(percent - 2 * rank_error, 100 / count));
    double high = pauses_percentile(histogram, fmin(percent + 2 * rank_error, 100));
    estimate.error = estimate.value * fmax(log(high / low) / 4, mean.error / mean.value);
    return estimate;
}

/* Student's t for a two-sided test at 99%, rounded towards fewer degrees of freedom. */
static double critical_t(double freedom) {
    static const struct {
        double freedom, t;
    } table[] = {{30, 2.750}, {20, 2.845}, {15, 2.947}, {12, 3.055}, {10, 3.169}, {8, 3.355},
                 {7, 3.499},  {6, 3.707},  {5, 4.032},  {4, 4.604},  {3, 5.841},  {2, 9.925}};
    size_t i = 0;
    while (i + 1 < COUNT_OF(table) && freedom < table[i].freedom)
        i++;
    return table[i].t;
}

/* Welch's test, which lets the runs differ in length and in noise. */
static double margin(double error_a, double freedom_a, double error_b, double freedom_b) {
    double a = error_a * error_a, b = error_b * error_b;
    if (a + b == 0)
        return 0;
    return critical_t((a + b) * (a + b) / (a * a / freedom_a + b * b / freedom_b)) * sqrt(a + b);
}

/* A short run may sit in one phase of a slow swing, and look steady. The longer run shows how far
 * a part of that length can stray. */
static void borrow_error(struct estimate *run, const struct estimate *longer) {
    if (!(longer->span > run->span))
        return;
    double error = fmin(longer->error * sqrt(longer->span / run->span - 1), longer->spread) *
                   run->value / longer->value;
    if (error > run->error) {
        run->error = error;
        run->freedom = fmax(run->freedom, longer->freedom);
    }
}

struct judgement noise_judge(struct estimate before, struct estimate after, double allowance) {
    enum difference direction = after.value > before.value ? DIFFERENCE_HIGHER : DIFFERENCE_LOWER;
    if (isnan(before.error + after.error))
        return (struct judgement){DIFFERENCE_TOO_LITTLE_DATA, NAN};
    if (before.value <= 0 && after.value <= 0)
        return (struct judgement){DIFFERENCE_WITHIN_NOISE, NAN};
    if (before.value <= 0 || after.value <= 0) {
        bool is_beyond = fabs(after.value - before.value) >
                         margin(before.error, before.freedom, after.error, after.freedom);
        return (struct judgement){is_beyond ? direction : DIFFERENCE_TOO_LITTLE_DATA, NAN};
    }
    borrow_error(&before, &after);
    borrow_error(&after, &before);
    /* On a logarithmic scale, so that the answer is the same with the runs swapped. */
    double noise = hypot(margin(before.error / before.value, before.freedom,
                                after.error / after.value, after.freedom),
                         log(allowance));
    double noise_pct = 100 * fabs(expm1(after.value < before.value ? -noise : noise));
    if (fabs(log(after.value / before.value)) > noise)
        return (struct judgement){direction, noise_pct};
    return (struct judgement){noise < log(USELESS_FACTOR) ? DIFFERENCE_WITHIN_NOISE
                                                          : DIFFERENCE_TOO_LITTLE_DATA,
                              noise_pct};
}

/* The logarithm of the factor by which a run like `steady` may differ from it, or NAN. */
static double reach_of(struct estimate steady, struct estimate other) {
    static const double least_factor = 1.5;
    double share =
        copysign(STEADY_SPREADS * steady.spread / steady.value, other.value - steady.value);
    return 2 * steady.span >= other.span && share > -1 ? hypot(log1p(share), log(least_factor))
                                                       : NAN;
}

struct judgement noise_judge_size(struct estimate before, struct estimate after, double allowance) {
    struct judgement judgement = noise_judge(before, after, allowance);
    double change = log(after.value / before.value);
    double noise = fmin(reach_of(before, after), reach_of(after, before));
    if (judgement.difference != DIFFERENCE_TOO_LITTLE_DATA || isnan(judgement.noise_pct) ||
        !(fabs(change) > noise))
        return judgement;
    return (struct judgement){change > 0 ? DIFFERENCE_HIGHER : DIFFERENCE_LOWER,
                              100 * fabs(expm1(copysign(noise, change)))};
}
