/* Distinguishes steps of the wall clock from time that has really passed, also across restarts, and
 * maintains the recording's clock steps (see source/csv/clock_steps.h). */
#ifndef RECORD_CLOCK_H
#define RECORD_CLOCK_H

#include "source/csv/clock_steps.h"

struct clock {
    const char *folder;
    struct clock_steps steps;
    double wall_time;  /* as last read */
    double saved_time; /* clock_now() at the last save */
    bool is_saved;     /* the file lists all the periods */
};

void clock_open(struct clock *clock, const char *folder);
void clock_close(struct clock *clock);

/* Reads the clocks, and returns by how many milliseconds the wall clock was stepped, or 0. After a
 * step, clock_now stands still until the caller starts a new period. */
double clock_advance(struct clock *clock);
void clock_start_period(struct clock *clock);

/* Returns the wall-clock time, which never goes back within a period. */
double clock_now(const struct clock *clock);

/* Call this before writing rows. If it returns an errno, write none: a reader could not tell their
 * files from those of an earlier period. */
int clock_save(struct clock *clock);

/* Returns a steady time that is no later than the host's boot. */
double clock_boot_time(const struct clock *clock);
bool clock_has_stepped_since_boot(const struct clock *clock);

#endif
