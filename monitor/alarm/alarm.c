#include "alarm/alarm.h"

#include "util/patterns.h"

#include <stdlib.h>

void alarm_free(struct alarm *alarm) {
    free(alarm->rule_name);
    free(alarm->subject_id);
    free(alarm->subject);
    free(alarm->service);
    free(alarm->table_name);
    free(alarm->field_key);
    free(alarm->finding);
    free(alarm->summary);
    free(alarm->reported);
    free(alarm);
}

void alarm_set_text(char **owned, const char *text) {
    if (text_equals(*owned, text))
        return;
    free(*owned);
    *owned = text ? xstrdup(text) : NULL;
}

void alarm_clear_values(struct alarm *alarm) {
    alarm->value = alarm->threshold = alarm->latest = NAN;
    for (int level = 0; level < LEVELS; level++)
        alarm->over_since[level] = alarm->calm_since[level] = NAN;
    for (int slice = 0; slice < ALARM_SLICES; slice++)
        alarm->worst[slice] = alarm->slice_starts[slice] = NAN;
}

void alarm_set_field(struct alarm *alarm, const char *table_name, const char *field_key) {
    /* After a reload, the same name may belong to a rule on another field. */
    if (!text_equals(alarm->table_name, table_name) || !text_equals(alarm->field_key, field_key))
        alarm_clear_values(alarm);
    alarm_set_text(&alarm->table_name, table_name);
    alarm_set_text(&alarm->field_key, field_key);
}

struct alarm *alarm_bind_rule(struct alarm *alarm, const struct rule *rule) {
    alarm->rule = rule;
    alarm_set_field(alarm, rule->table->name, rule->field ? rule->field->key : NULL);
    return alarm;
}

bool alarm_note_finding(struct alarm *alarm) {
    if (alarm->level == LEVEL_OK)
        alarm_set_text(&alarm->reported, NULL);
    const char *before = alarm->reported ? alarm->reported : "";
    if (alarm->level == LEVEL_OK || !alarm->finding || patterns_contain(before, alarm->finding))
        return false;
    char *list = xasprintf("%s,%s", before, alarm->finding);
    free(alarm->reported);
    alarm->reported = list;
    return true;
}

struct alarm_row alarm_as_row(const struct alarm *alarm, const struct fleet *fleet) {
    return (struct alarm_row){.time = fleet->time,
                              .host = fleet->host,
                              .alarm = alarm->rule_name,
                              .table = alarm->table_name,
                              .subject = alarm->subject,
                              .level = alarm->level,
                              .field = alarm->field_key,
                              .value = alarm->value,
                              .threshold = alarm->threshold,
                              .subject_id = alarm->subject_id,
                              .pid = alarm->pid,
                              .finding = alarm->finding,
                              .summary = alarm->summary,
                              .service = alarm->service};
}
