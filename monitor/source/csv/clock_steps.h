/* Describes the order in which a recording was really written, even if the wall clock was stepped.
 *
 * Each step ends one period and starts the next. "Steady time" counts only the time that is known
 * to have passed, so no step moves it. The recorder keeps the steps in DIR/.clock. All times are
 * in milliseconds. */
#ifndef SOURCE_CSV_CLOCK_STEPS_H
#define SOURCE_CSV_CLOCK_STEPS_H

#include "util/times.h"

#include <stdio.h>

struct period {
    double from, to; /* in wall-clock time */
    double offset;   /* wall-clock time minus steady time */
};

/* A zeroed struct describes a recording without steps. */
struct clock_steps {
    struct period *periods;
    size_t count;
    /* The recorder's latest reading of the clocks, from which the next recorder continues. */
    char boot_id[40];
    double boot_time, steady_time;
};

/* A wall-clock time that can be ordered even if the clock showed it twice. */
struct moment {
    size_t period;
    double time;
};

int moment_compare(struct moment a, struct moment b);

/* Returns false and leaves the steps empty if the file is damaged. */
bool steps_read(struct clock_steps *steps, FILE *file);
/* The first line holds the latest reading. It has a fixed width, so it can be rewritten in place.
 */
void steps_write_reading(const struct clock_steps *steps, FILE *file);
void steps_write(const struct clock_steps *steps, FILE *file);

void steps_add(struct clock_steps *steps, struct period period);
void steps_free(struct clock_steps *steps);

/* Returns the last moment at which the clock showed this time, or had not yet passed it. */
struct moment steps_locate(const struct clock_steps *steps, double time);

/* Returns how far the clock was stepped between two periods. */
double steps_between(const struct clock_steps *steps, size_t from, size_t to);

/* Returns the period in which a VM took the timestamp of a row that was `written` at this moment. A
 * VM notices a step slightly before or after the recorder, so this picks the period that puts the
 * timestamp closest to the VM's `previous` one, whose time is NAN if there is none. */
size_t steps_period_of_timestamp(const struct clock_steps *steps, struct moment written,
                                 struct moment previous);

/* Periods that cover the same hour number their files from 0, from 100, from 200 and so on. */
int steps_first_file_number(const struct clock_steps *steps, double hour);
size_t steps_period_of_file(const struct clock_steps *steps, double hour, long number);

/* Returns the steady time by which a period's files for this hour were complete. */
double steps_end_of_hour(const struct clock_steps *steps, size_t period, double hour);

#endif
