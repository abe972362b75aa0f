/* Finds whether a trouble is going on, and since when, from a VM's series alone.
 *
 * A rule measures its trouble in a period of the series as a load, which is 1 at its threshold. An
 * episode begins when the load reaches 1, and ends when it falls below a half. That gives a rule
 * hysteresis without a memory, so a figure that hovers at its threshold does not flap, and a first
 * look agrees with a reader that has watched all along. */
#ifndef ANALYSIS_EPISODE_H
#define ANALYSIS_EPISODE_H

#include "model/fleet.h"

enum {
    /* The usual length of a period, and that for events which come minutes apart. */
    SHORT_PERIOD_S = VMC_WINDOW_S,
    LONG_PERIOD_S = 5 * VMC_WINDOW_S,
    /* Every program works hard as it starts, so a shorter life is judged as if it were this long.
     */
    MIN_PERIOD_S = 30
};

/* The samples from `first` up to but not including `end`. It is shorter than `wanted_s` in a young
 * VM, and longer where samples are sparse. It is valid for as long as vm_series is. */
struct period {
    const struct vm *vm;
    const struct vm_series *series;
    size_t first, end; /* if `first` is 0, the period begins with the VM */
    double wanted_s, span_s;
};

/* Returns the period that ends now. */
struct period period_latest(const struct vm *vm, double wanted_s);

/* Returns the period of the one sample at `index`. */
struct period period_of_sample(const struct period *within, size_t index);

/* A total from the counters is unknown in the samples that a log gave. Returns the part of the
 * period that knows it or, if that is too short, the VM's whole life. */
struct period period_knowing(const struct period *period, enum vmc_series_value total);

struct period period_later_half(const struct period *period);

bool period_is_latest(const struct period *period);

double period_end_time(const struct period *period);

/* How much a total rose. */
double period_rise(const struct period *period, enum vmc_series_value total);

/* The rise, scaled down to `wanted_s` if the period is longer. */
double period_count(const struct period *period, enum vmc_series_value total);

/* The share of the period that some microseconds are. */
double period_pct(const struct period *period, double us);

/* Scales a share of a period that is shorter than MIN_PERIOD_S down to that length. */
double period_weigh(const struct period *period, double pct);

/* These return NAN if no sample of the period knows the value. */
double period_least(const struct period *period, enum vmc_series_value value);
double period_most(const struct period *period, enum vmc_series_value value);

/* Returns the load of two conditions that must both hold. Either of them is `fmax`. */
static inline double load_of_both(double a, double b) {
    return isnan(a) || isnan(b) ? NAN : fmin(a, b);
}

/* Returns the load of a level whose episode begins at `begins` and ends beyond `ends`. */
static inline double load_of_level(double level, double begins, double ends) {
    return 1 - (begins - level) / (begins - ends) / 2;
}

typedef double period_measure(const struct period *period);

struct episode {
    bool is_on;
    bool is_unknown; /* the latest period could not be measured */
    double since;
};

/* The load is `measure` over `threshold`. */
struct episode episode_find(const struct vm *vm, double period_s, period_measure *measure,
                            double threshold);

#endif
