/* What the rules share about the time that a program loses, which decides their severity. */
#ifndef ANALYSIS_RULES_TIME_H
#define ANALYSIS_RULES_TIME_H

#include "analysis/episode.h"
#include "analysis/rule.h"

enum {
    /* The share of time lost to one known cause that is a warning. It is well below
     * GC_OVERHEAD_PCT, so that a cause of that overhead is a warning too, and leads it. */
    LOSS_WARNING_PCT = 5,
    LOSS_CRITICAL_PCT = 50,
    GC_OVERHEAD_PCT = 10
};

/* Returns the share of time paused, without the pauses that a shared GC forced on the VM. */
double findings_own_gc_time_pct(const struct vm_row *row);

/* The same for a period. */
double time_paused_pct(const struct period *period);

/* That share, weighed as period_weigh does. */
double time_lost_to_pauses(const struct period *period);

/* Returns the weighed share of the period by which a total of microseconds rose. */
double time_lost_to(const struct period *period, enum vmc_series_value total_us);

/* Returns the weighed share in which threads waited for a concurrent collector. */
double time_lost_to_stalls(const struct period *period);

/* Returns NAN if the pauses are too short for their source to time. */
double time_cpu_in_pauses_us(const struct period *period);

/* Whether a pause was long within LONG_PERIOD_S, or is long now. */
bool time_had_long_pause(const struct vm *vm);

/* Grades the share of time that `lost_pct` measures. */
enum severity time_severity(const struct vm *vm, period_measure *lost_pct);

/* The same for a cause of GC pauses, which is also a warning if a pause was long. */
enum severity time_severity_of_pauses(const struct vm *vm, period_measure *lost_pct);

/* Adds a sentence on how much of the latest period GC pauses took, if that is known. */
void time_note_pauses(const struct vm *vm, struct answer *answer);

/* Answers for a rule whose episode is not on. */
enum outcome answer_no_episode(const struct vm *vm, struct answer *answer, struct episode episode);

#endif
