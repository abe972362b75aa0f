/* Forecasts when a service outgrows its heap or its memory limit, from its daily peaks. */
#ifndef ANALYSIS_PLAN_AHEAD_H
#define ANALYSIS_PLAN_AHEAD_H

#include "analysis/outlook.h"
#include "analysis/plan_verdict.h"

/* The peaks of a service's VMs on each day, counted back from `end_time`. */
struct daily_peaks {
    double end_time;
    double measured[OUTLOOK_DAYS], left[OUTLOOK_DAYS], rss[OUTLOOK_DAYS], beside[OUTLOOK_DAYS];
    double longest_life_days;
};

void daily_peaks_init(struct daily_peaks *days, double end_time);
void daily_peaks_add(struct daily_peaks *days, const struct timeline *timeline);

struct trends {
    double time;
    struct outlook live, rss, beside;
};

struct trends trends_of(const struct daily_peaks *days);

/* Returns by how much the peak of live data will rise while advice should hold, or 0. */
double trends_growth_bytes(const struct trends *trends);

/* Adds the trend and the dates to a plan that has its verdict. */
void plan_add_forecast(const struct plan_case *subject, const struct trends *trends,
                       struct plan *plan);

#endif
