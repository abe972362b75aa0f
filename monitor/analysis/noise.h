/* Tells a difference between two runs from their noise. docs/comparing.md explains the method. */
#ifndef ANALYSIS_NOISE_H
#define ANALYSIS_NOISE_H

#include <stddef.h>
#include <stdint.h>

/* What one stretch of a run adds to a ratio, such as time paused to time seen. */
struct observation {
    double amount, weight;
};

struct estimate {
    double value;   /* NAN if nothing was observed */
    double error;   /* its standard error; NAN if there is too little data */
    double freedom; /* the degrees of freedom of that */
    double spread;  /* the standard deviation of a single stretch */
    double span;    /* how long the run is, in any unit */
};

/* Estimates the sum of the amounts over that of the weights, from stretches in the order of time.
 * It skips those with an unknown amount or no weight. */
struct estimate noise_of_ratio(const struct observation *observations, size_t count, double span);

/* Estimates a percentile of a histogram of pauses. `mean` is the estimate of their mean, which
 * shows how far they are from being independent. */
struct estimate noise_of_percentile(const uint64_t *histogram, double percent,
                                    struct estimate mean);

enum difference {
    DIFFERENCE_UNTESTED = -1,
    DIFFERENCE_HIGHER,
    DIFFERENCE_LOWER,
    DIFFERENCE_WITHIN_NOISE,
    DIFFERENCE_TOO_LITTLE_DATA,
    DIFFERENCE_CHANGED /* of something that has no noise, such as a flag */
};

struct judgement {
    enum difference difference;
    double noise_pct; /* the largest change in the same direction that noise explains, or NAN */
};

/* No run shows how much equal runs differ, so `allowance` gives the factor that is assumed. */
struct judgement noise_judge(struct estimate before, struct estimate after, double allowance);

/* For a size, such as live data. A run that keeps rising has a large error, although it may be far
 * from anything that a steady run showed. That counts as a difference too. */
struct judgement noise_judge_size(struct estimate before, struct estimate after, double allowance);

#endif
