#include "model/pauses.h"

#include "common/shm/histogram.h"

#include <math.h>

double pauses_bucket_us(unsigned bucket) {
    return (double)(vmc_bucket_start_ns(bucket) + vmc_bucket_start_ns(bucket + 1)) / 2000;
}

double pauses_percentile(const uint64_t *histogram, double percent) {
    double total = 0, seen = 0;
    for (unsigned bucket = 0; bucket < VMC_BUCKETS; bucket++)
        total += (double)histogram[bucket];
    for (unsigned bucket = 0; total > 0 && bucket < VMC_BUCKETS; bucket++) {
        seen += (double)histogram[bucket];
        if (seen * 100 >= total * percent)
            return pauses_bucket_us(bucket);
    }
    return NAN;
}

/* Edge 0 is 0, and then come 1, 2, 5, 10, 20, 50 and so on. */
static double edge_us(unsigned index) {
    static const double digits[] = {1, 2, 5};
    unsigned decade = (index - 1) / 3;
    return index == 0 ? 0 : digits[(index - 1) % 3] * pow(10, decade);
}

static int edge_below(unsigned bucket) {
    int index = 0;
    while (edge_us(index + 1) <= pauses_bucket_us(bucket))
        index++;
    return index;
}

size_t pauses_bin(const uint64_t *histogram, struct pause_bin *bins, size_t limit) {
    unsigned first = 0, last = VMC_BUCKETS - 1;
    while (first < VMC_BUCKETS && !histogram[first])
        first++;
    if (first == VMC_BUCKETS || limit == 0)
        return 0;
    while (!histogram[last])
        last--;
    int lowest = edge_below(first), edges = edge_below(last) - lowest;
    int stride = edges / (int)limit + 1, count = edges / stride + 1;
    for (int i = 0; i < count; i++)
        bins[i] =
            (struct pause_bin){edge_us(lowest + i * stride), edge_us(lowest + (i + 1) * stride), 0};
    for (unsigned bucket = first; bucket <= last; bucket++)
        if (histogram[bucket])
            bins[(edge_below(bucket) - lowest) / stride].count += histogram[bucket];
    return (size_t)count;
}

double standard_deviation(double count, double sum, double sum_of_squares) {
    double mean = sum / count, variance = sum_of_squares / count - mean * mean;
    /* Rounding can leave equal values a variance just under zero. */
    return variance < 0 ? 0 : sqrt(variance);
}
