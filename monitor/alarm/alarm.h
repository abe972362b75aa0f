/* One alarm: its level, its recent values and the texts that it is reported with. */
#ifndef ALARM_ALARM_H
#define ALARM_ALARM_H

#include "alarm/rule.h"
#include "model/fleet.h"

enum {
    ALARM_SLICES = 7
};

/* The state of one rule for one VM, pool, closure version or name that must be present. */
struct alarm {
    char *rule_name, *subject_id, *subject, *service;
    const struct rule *rule; /* as of the latest evaluation */
    char *table_name, *field_key;
    enum level level;
    double value, threshold, pid;
    char *finding, *summary;
    char *reported; /* the findings that were announced since the level was last ok, as a list */

    double over_since[LEVELS], calm_since[LEVELS]; /* on the monotonic clock */
    /* For tables of cycles: the latest value, and the worst in each slice of ten seconds. */
    double latest, latest_time, worst[ALARM_SLICES], slice_starts[ALARM_SLICES];
    bool is_current;    /* the evaluation in progress has visited it */
    struct alarm *next; /* of the same subject */
};

void alarm_free(struct alarm *alarm);

/* Replaces one of an alarm's texts with a copy of `text`, which may be NULL. */
void alarm_set_text(char **owned, const char *text);
void alarm_clear_values(struct alarm *alarm);
void alarm_set_field(struct alarm *alarm, const char *table_name, const char *field_key);
/* Returns the alarm. */
struct alarm *alarm_bind_rule(struct alarm *alarm, const struct rule *rule);

/* Returns whether the alarm's finding is new since the level was last ok. */
bool alarm_note_finding(struct alarm *alarm);

struct alarm_row alarm_as_row(const struct alarm *alarm, const struct fleet *fleet);

#endif
