/* Finds the value, state or finding that a rule asks about. */
#ifndef ALARM_MEASURE_H
#define ALARM_MEASURE_H

#include "alarm/alarm.h"

/* What a rule is evaluated on. */
struct subject {
    enum subject_kind kind;
    const char *id, *name, *user;
    const char *matched_name; /* what a rule's `vm` patterns apply to, unless it is a VM */
    const void *row;
    const struct vm *vm;     /* set for a VM */
    const struct pool *pool; /* set for a pool */
};

/* What a rule finds for a subject. */
struct measurement {
    double value;
    enum vm_state state;
    enum level level; /* that a finding or a missing VM calls for */
    const char *finding, *summary;
    bool is_unknown; /* the level must stay; otherwise NAN means that there is nothing to raise */
};

/* Adds the value of a cycle that ended at that time. */
void measure_note_cycle(struct alarm *alarm, double value, double end);

/* Returns the worst recent cycle's value. For a rule with `for` it returns the latest instead,
 * because one bad cycle must not count as a value that stayed bad. */
double measure_recent_cycles(bool is_one_shot, const struct alarm *alarm, double now);

/* `alarm` may be NULL. */
struct measurement measure_subject(bool is_one_shot, const struct rule *rule,
                                   const struct alarm *alarm, const struct subject *subject,
                                   const struct fleet *fleet);

#endif
