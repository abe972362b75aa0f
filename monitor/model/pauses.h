/* Computes statistics of a VM's pauses from its histogram of VMC_BUCKETS counts. */
#ifndef MODEL_PAUSES_H
#define MODEL_PAUSES_H

#include <stddef.h>
#include <stdint.h>

/* Returns the middle of a bucket. */
double pauses_bucket_us(unsigned bucket);

/* Returns the nearest-rank percentile in microseconds, or NAN if there are no pauses. */
double pauses_percentile(const uint64_t *histogram, double percent);

struct pause_bin {
    double from_us, to_us;
    uint64_t count;
};

/* Regroups the histogram into at most `limit` bins with round edges. Returns how many. */
size_t pauses_bin(const uint64_t *histogram, struct pause_bin *bins, size_t limit);

/* Returns the population standard deviation from running sums. */
double standard_deviation(double count, double sum, double sum_of_squares);

#endif
