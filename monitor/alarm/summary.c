#include "alarm/summary.h"

#include "analysis/rules.h"
#include "analysis/rules/end.h"
#include "model/secrets.h"

#include <stdio.h>
#include <stdlib.h>

static void summarise_number(struct alarm *alarm, const struct fleet *fleet) {
    struct alarm_row row = alarm_as_row(alarm, fleet);
    struct cell_text value, threshold;
    const char *suffix = alarm->rule->field->unit == UNIT_PCT ? "%" : "";
    table_show(&alarms_table, table_field(&alarms_table, "value"), &row, &value);
    table_show(&alarms_table, table_field(&alarms_table, "threshold"), &row, &threshold);
    free(alarm->summary);
    alarm->summary = xasprintf("%s is %s%s (threshold %s%s)", row.field, value.text, suffix,
                               threshold.text, suffix);
}

/* A restarted recorder knows less of a death than the one that saw it. */
static bool knows_cause_of_death(const struct alarm *alarm, struct measurement found) {
    return text_equals(found.finding, killed_rule.id) &&
           (text_equals(alarm->finding, crashed_rule.id) ||
            text_equals(alarm->finding, oom_killed_rule.id));
}

void alarm_summarise(struct alarm *alarm, const struct vm *vm, struct measurement found,
                     enum level level, const struct fleet *fleet) {
    bool is_on_finding = alarm->rule->kind == RULE_FINDING;
    if (is_on_finding && level != LEVEL_OK &&
        (!found.finding || knows_cause_of_death(alarm, found)))
        return;
    /* The last finding stays, so that the change to ok says what has ended. */
    if (is_on_finding && level == LEVEL_OK) {
        alarm_set_text(&alarm->summary,
                       vm && vm_row_is_dead(&vm->row) ? "the VM has ended" : "no longer found");
    } else if (isnan(found.value)) {
        alarm_set_text(&alarm->finding, found.finding);
        alarm_set_text(&alarm->summary, found.summary);
        if (vm)
            secrets_cut(&vm->row, alarm->summary);
    } else {
        alarm_set_text(&alarm->finding, NULL);
        summarise_number(alarm, fleet);
    }
}

void alarm_describe(const struct alarm_row *row, char *text, size_t size) {
    int used =
        snprintf(text, size, "%.100s on %.130s", row->alarm, row->subject ? row->subject : "-");
    if (!row->summary || text_equals(row->field, "state") || (size_t)used >= size)
        return;
    if (row->finding)
        snprintf(text + used, size - (size_t)used, ": %s (%s)", row->summary, row->finding);
    else
        snprintf(text + used, size - (size_t)used, ": %s", row->summary);
}
