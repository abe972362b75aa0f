#ifndef CONSOLE_CHARTS_H
#define CONSOLE_CHARTS_H

#include "console/paint.h"
#include "model/fleet.h"

/* The heap after each of the VM's held cycles, over time, from 0 to its limit. */
void chart_heap(struct area area, const struct vm *vm);

/* Durations by length, from VMC_BUCKETS counts or NULL. */
void chart_histogram(struct area area, const uint64_t *histogram);

/* Values from left to right as bars from 0, with the highest of them on an axis. Returns the area
 * of the bars, which is empty if there is no room. */
struct area chart_series(struct area area, const double *values, size_t count, enum unit unit);

/* One line, filled to `share` of its width. */
void chart_progress(struct area area, double share);

#endif
