/* Draws bar charts, histograms and progress bars with block characters. */
#ifndef CONSOLE_CHARTS_H
#define CONSOLE_CHARTS_H

#include "console/paint.h"

#include <stdint.h>

/* The time that a chart's width stands for, in milliseconds since 1970. */
struct time_span {
    double start, end;
};

struct chart_point {
    double time, value;
};

/* How the points of one column make its bar. */
enum chart_kind {
    CHART_FLOOR, /* a level: the least, which lasts until the next point */
    CHART_PEAK,  /* a level: the greatest, which lasts until the next point */
    CHART_EVENTS /* the greatest, and no bar where nothing happened */
};

struct chart_data {
    enum chart_kind kind;
    enum unit unit;
    struct time_span span;
    const struct chart_point *points; /* oldest first; unknown values are skipped */
    size_t count;
    double top; /* the value of a full bar */
};

/* Returns a round top for the timeline that is just above its data, and not above `limit` unless
 * the data is. `limit` may be NAN. */
double chart_fit_top(const struct chart_data *timeline, double limit);

/* Draws the bars alone. One line of them is a sparkline. */
void chart_bars(struct area area, const struct chart_data *timeline);

/* Draws the bars with the axis of values, and with that of time if `with_times` is set. */
void chart_timeline(struct area area, const struct chart_data *timeline, bool with_times);

/* Plots durations by length. `histogram` has VMC_BUCKETS counts, or is NULL. */
void chart_histogram(struct area area, const uint64_t *histogram);

/* Plots the values from left to right as bars, with their maximum on the axis. Returns the area of
 * the bars, which is empty if they do not fit. */
struct area chart_series(struct area area, const double *values, size_t count, enum unit unit);

/* Labels the two ends of a horizontal axis. The last label is left out if it does not fit. */
void chart_label_axis(struct area line, const char *first, const char *last);

/* Fills one line to `fraction` of its width. */
void chart_progress(struct area area, double fraction);

#endif
