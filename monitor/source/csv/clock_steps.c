#include "source/csv/clock_steps.h"

#include "table/table.h"

#include <stdlib.h>

enum {
    NUMBERS_PER_PERIOD = 100,
    MAX_PERIODS = 100000,
    /* Both the recorder and a VM notice a step within this time. */
    STEP_DETECTION_MS = 3000
};

int moment_compare(struct moment a, struct moment b) {
    return a.period != b.period ? (a.period > b.period ? 1 : -1) : compare_numbers(a.time, b.time);
}

void steps_add(struct clock_steps *steps, struct period period) {
    steps->periods = xreallocarray(steps->periods, steps->count + 1, sizeof period);
    steps->periods[steps->count++] = period;
}

void steps_free(struct clock_steps *steps) {
    free(steps->periods);
    *steps = (struct clock_steps){0};
}

bool steps_read(struct clock_steps *steps, FILE *file) {
    *steps = (struct clock_steps){0};
    double now;
    bool ok = fscanf(file, "%39s %20lf %20lf %20lf", steps->boot_id, &steps->boot_time,
                     &steps->steady_time, &now) == 4 &&
              isfinite(steps->boot_time + steps->steady_time + now);
    for (struct period period;
         ok && fscanf(file, "%20lf %20lf %20lf", &period.from, &period.to, &period.offset) == 3;) {
        ok = isfinite(period.from + period.to + period.offset) && steps->count < MAX_PERIODS;
        steps_add(steps, period);
    }
    ok = ok && feof(file) && steps->count;
    if (ok)
        steps->periods[steps->count - 1].to = now;
    else
        steps_free(steps);
    return ok;
}

void steps_write_reading(const struct clock_steps *steps, FILE *file) {
    fprintf(file, "%-39s %16.0f %16.0f %16.0f\n", steps->boot_id, steps->boot_time,
            steps->steady_time, steps->periods[steps->count - 1].to);
}

void steps_write(const struct clock_steps *steps, FILE *file) {
    steps_write_reading(steps, file);
    for (const struct period *period = steps->periods; period < steps->periods + steps->count;
         period++)
        fprintf(file, "%.0f %.0f %.0f\n", period->from, period->to, period->offset);
}

/* The last period may still be open. */
static double period_end(const struct clock_steps *steps, size_t period) {
    return period + 1 == steps->count ? INFINITY : steps->periods[period].to;
}

struct moment steps_locate(const struct clock_steps *steps, double time) {
    struct moment found = {0, time};
    double nearest = -INFINITY;
    for (size_t i = 0; i < steps->count; i++) {
        double reached = fmin(time, period_end(steps, i));
        if (steps->periods[i].from <= time && reached >= nearest) {
            nearest = reached;
            found.period = i;
        }
    }
    return found;
}

double steps_between(const struct clock_steps *steps, size_t from, size_t to) {
    return from == to ? 0 : steps->periods[to].offset - steps->periods[from].offset;
}

static bool contains_time(const struct clock_steps *steps, size_t period, double time) {
    return steps->periods[period].from - STEP_DETECTION_MS <= time &&
           time <= period_end(steps, period) + STEP_DETECTION_MS;
}

size_t steps_period_of_timestamp(const struct clock_steps *steps, struct moment written,
                                 struct moment previous) {
    if (steps->count < 2)
        return 0;
    if (isnan(previous.time))
        return contains_time(steps, written.period, written.time)
                   ? written.period
                   : steps_locate(steps, written.time).period;
    size_t best = previous.period;
    double gap = written.time - previous.time;
    for (size_t i = previous.period + 1; i <= written.period + 1 && i < steps->count; i++)
        if (contains_time(steps, i, written.time) &&
            fabs(gap - steps_between(steps, previous.period, i)) <
                fabs(gap - steps_between(steps, previous.period, best)))
            best = i;
    return best;
}

static bool overlaps_hour(const struct clock_steps *steps, size_t period, double hour) {
    return steps->periods[period].from < hour + HOUR_MS && hour <= period_end(steps, period);
}

int steps_first_file_number(const struct clock_steps *steps, double hour) {
    int number = 0;
    for (size_t i = 0; i + 1 < steps->count; i++)
        number += overlaps_hour(steps, i, hour) ? NUMBERS_PER_PERIOD : 0;
    return number;
}

size_t steps_period_of_file(const struct clock_steps *steps, double hour, long number) {
    for (size_t i = 0; i < steps->count; i++)
        if (overlaps_hour(steps, i, hour) && (number -= NUMBERS_PER_PERIOD) < 0)
            return i;
    return steps_locate(steps, hour).period;
}

double steps_end_of_hour(const struct clock_steps *steps, size_t period, double hour) {
    if (period >= steps->count)
        return hour + HOUR_MS;
    const struct period *current = &steps->periods[period];
    double start = hour - current->offset;
    /* A file may be named for a future hour, but it already existed when the next period began. */
    if (period + 1 < steps->count)
        start = fmin(start, current[1].from - current[1].offset);
    return start + HOUR_MS;
}
