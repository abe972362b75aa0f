/* Evaluates alarm rules on a fleet, keeps each rule's level for each subject, and reports changes.
 */
#ifndef ALARM_ALARMS_H
#define ALARM_ALARMS_H

#include "alarm/alarm.h"
#include "util/map.h"

/* Start with zeros, and set the first two members. */
struct alarms {
    const struct vector *rules; /* may be replaced at any time */
    bool is_one_shot;           /* there is only one evaluation, so `for` is ignored */

    struct vector all;     /* leaves out those that are ok, unless is_one_shot is set */
    struct map by_subject; /* from a subject's id to its first alarm */
};

void alarms_free(struct alarms *alarms);

/* Call with each event that the fleet announces. */
void alarms_observe(struct alarms *alarms, const struct table *table, const void *row);

/* Call after each refresh. Sets every VM's `alarm`, and adds each change of level to the fleet.
 * A raised alarm is added again when a new finding takes the lead. */
void alarms_evaluate(struct alarms *alarms, struct fleet *fleet);

/* Restores a recorded level, so that it is not reported again. */
void alarms_restore(struct alarms *alarms, const struct alarm_row *row);

#endif
