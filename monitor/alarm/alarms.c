#include "alarm/alarms.h"

#include "alarm/measure.h"
#include "alarm/presence.h"
#include "alarm/summary.h"
#include "model/closures.h"
#include "util/patterns.h"

#include <stdlib.h>
#include <string.h>

static struct alarm *first_alarm_of(const struct alarms *alarms, const char *subject_id) {
    return map_find_pointer(&alarms->by_subject, subject_id, strlen(subject_id));
}

/* Searches one subject's alarms, starting at `alarm`, which may be NULL. */
static struct alarm *find_by_rule(struct alarm *alarm, const char *rule_name) {
    while (alarm && strcmp(alarm->rule_name, rule_name) != 0)
        alarm = alarm->next;
    return alarm;
}

static struct alarm *find_or_add(struct alarms *alarms, const char *rule_name,
                                 const char *subject_id) {
    struct alarm *first = first_alarm_of(alarms, subject_id),
                 *alarm = find_by_rule(first, rule_name);
    if (alarm)
        return alarm;
    alarm = xcalloc(1, sizeof *alarm);
    *alarm = (struct alarm){xstrdup(rule_name), xstrdup(subject_id), .pid = NAN, .next = first};
    alarm_clear_values(alarm);
    map_put_pointer(&alarms->by_subject, subject_id, strlen(subject_id), alarm);
    vector_add(&alarms->all, alarm);
    return alarm;
}

/* The caller removes the alarm from `all`. */
static void free_alarm(struct alarms *alarms, struct alarm *alarm) {
    struct alarm *first = first_alarm_of(alarms, alarm->subject_id), **link = &first;
    while (*link != alarm)
        link = &(*link)->next;
    *link = alarm->next;
    map_put_pointer(&alarms->by_subject, alarm->subject_id, strlen(alarm->subject_id), first);
    alarm_free(alarm);
}

void alarms_free(struct alarms *alarms) {
    for (size_t i = 0; i < alarms->all.count; i++)
        free_alarm(alarms, alarms->all.items[i]);
    vector_free(&alarms->all);
    map_free(&alarms->by_subject);
}

void alarms_restore(struct alarms *alarms, const struct alarm_row *row) {
    if (!row->alarm || !row->subject_id)
        return;
    struct alarm *alarm = find_or_add(alarms, row->alarm, row->subject_id);
    alarm_set_field(alarm, row->table, row->field);
    alarm_set_text(&alarm->subject, row->subject);
    alarm_set_text(&alarm->service, row->service);
    alarm->level = row->level == LEVEL_UNKNOWN ? LEVEL_OK : row->level;
    alarm->pid = row->pid;
    alarm_set_text(&alarm->finding, row->finding);
    alarm_set_text(&alarm->summary, row->summary);
    alarm_note_finding(alarm);
}

static bool is_over(const struct rule *rule, enum level level, struct measurement found) {
    return found.level >= level || rule->sign * (found.value - rule->thresholds[level]) >= 0 ||
           (found.state > STATE_UNKNOWN &&
            text_equals(state_names[found.state], rule->states[level]));
}

/* Nearly all alarms would be ok, and 10,000 VMs would have 80,000 of them, so most are not kept. */
static bool needs_alarm(const struct alarms *alarms, const struct rule *rule,
                        struct measurement found) {
    return alarms->is_one_shot || is_over(rule, LEVEL_WARNING, found) ||
           is_over(rule, LEVEL_CRITICAL, found);
}

void alarms_observe(struct alarms *alarms, const struct table *table, const void *row) {
    for (size_t i = 0; table->kind == TABLE_CYCLES && i < alarms->rules->count; i++) {
        const struct rule *rule = alarms->rules->items[i];
        double value = rule->table == table ? field_number(rule->field, row) : NAN;
        if (isnan(value))
            continue;
        double wall_us = table->subject == SUBJECT_VM ? ((const struct cycle_row *)row)->wall_us
                                                      : ((const struct shared_row *)row)->wall_us;
        double end = *(const double *)row + fmax(wall_us, 0) / 1000;
        const char *id = table->identify(row).id;
        bool is_kept =
            find_by_rule(first_alarm_of(alarms, id), rule->name) ||
            needs_alarm(alarms, rule, (struct measurement){value, .state = STATE_UNKNOWN});
        if (!(end >= 0) || !is_kept)
            continue;
        struct alarm *alarm = alarm_bind_rule(find_or_add(alarms, rule->name, id), rule);
        measure_note_cycle(alarm, value, end);
    }
}

static bool applies_to(const struct rule *rule, const struct subject *subject) {
    return rule->kind != RULE_PRESENCE && rule->table->subject == subject->kind &&
           (!rule->vm || (subject->vm ? vm_row_is_called(subject->row, rule->vm)
                                      : patterns_match(rule->vm, subject->matched_name))) &&
           (!rule->service || (subject->vm && vm_row_is_of_service(subject->row, rule->service))) &&
           (!rule->user || patterns_match(rule->user, subject->user));
}

/* Applies `for` on the way up, and `clear` and `hold` on the way down. `vm` may be NULL. */
static enum level next_level(const struct alarms *alarms, struct alarm *alarm, const struct vm *vm,
                             struct measurement found, const struct fleet *fleet) {
    const struct rule *rule = alarm->rule;
    double now = fleet->time - fleet->clock_offset_ms;
    /* A VM's cycle says nothing about the time after it. A shared GC may still be running. */
    double until =
        vm && rule->table->kind == TABLE_CYCLES ? alarm->latest_time - fleet->clock_offset_ms : now;
    /* Nothing can come back to a VM that has ended. */
    double hold_ms = vm && vm_row_is_dead(&vm->row) ? 0 : rule->hold_s * 1000;
    enum level next = LEVEL_OK;
    for (enum level level = LEVEL_WARNING; level < LEVELS; level++) {
        double excess = rule->sign * (found.value - rule->thresholds[level]);
        bool over = is_over(rule, level, found), calm = !over && !(excess >= -rule->margin);
        double *over_since = &alarm->over_since[level], *calm_since = &alarm->calm_since[level];
        *over_since = over ? fmin(*over_since, until) : NAN;
        *calm_since = calm && !found.is_unknown ? fmin(*calm_since, now) : NAN;
        bool holds = level <= alarm->level && (!calm || now - *calm_since < hold_ms);
        if (holds || (over && (alarms->is_one_shot || until - *over_since >= rule->for_s * 1000)))
            next = level;
    }
    return found.is_unknown ? alarm->level : next;
}

static void change_level(struct alarm *alarm, enum level level, struct fleet *fleet) {
    bool has_changed = level != alarm->level;
    alarm->level = level;
    /* Otherwise a lasting warning would hide every later one, even that of the VM's death. */
    if (!alarm_note_finding(alarm) && !has_changed)
        return;
    struct alarm_row row = alarm_as_row(alarm, fleet);
    fleet_add_alarm(fleet, &row);
}

/* Returns the threshold that the value went over, or came back under. */
static double crossed_threshold(const struct rule *rule, enum level from, enum level to) {
    if (to >= from)
        return rule->thresholds[to];
    double above = rule->thresholds[to + 1];
    return (isnan(above) ? rule->thresholds[from] : above) - rule->sign * rule->margin;
}

static void update(struct alarms *alarms, struct alarm *alarm, const struct subject *subject,
                   struct measurement found, struct fleet *fleet) {
    const struct rule *rule = alarm->rule;
    enum level level = next_level(alarms, alarm, subject->vm, found, fleet);
    alarm->is_current = true;
    alarm->pid = subject->vm ? subject->vm->row.pid : NAN;
    alarm_set_text(&alarm->subject, subject->name);
    alarm_set_text(&alarm->service, subject->vm ? vm_row_service(&subject->vm->row) : NULL);
    alarm->value = found.value;
    alarm->threshold = crossed_threshold(rule, alarm->level, level);
    if (level != LEVEL_OK || alarm->level != LEVEL_OK)
        alarm_summarise(alarm, subject->vm, found, level, fleet);
    change_level(alarm, level, fleet);
}

/* Returns the subject's worst level. */
static enum level evaluate_subject(struct alarms *alarms, const struct subject *subject,
                                   struct fleet *fleet) {
    enum level worst = LEVEL_OK;
    struct alarm *first = first_alarm_of(alarms, subject->id);
    for (size_t i = 0; i < alarms->rules->count; i++) {
        const struct rule *rule = alarms->rules->items[i];
        if (!applies_to(rule, subject))
            continue;
        struct alarm *alarm = find_by_rule(first, rule->name);
        if (alarm)
            alarm_bind_rule(alarm, rule);
        struct measurement found =
            measure_subject(alarms->is_one_shot, rule, alarm, subject, fleet);
        bool has_state =
            alarm && (alarm->level != LEVEL_OK ||
                      !isnan(measure_recent_cycles(alarms->is_one_shot, alarm, fleet->time)));
        if (!has_state && !needs_alarm(alarms, rule, found))
            continue;
        if (!alarm)
            alarm = alarm_bind_rule(find_or_add(alarms, rule->name, subject->id), rule);
        update(alarms, alarm, subject, found, fleet);
        worst = alarm->level > worst ? alarm->level : worst;
    }
    return worst;
}

static void evaluate_closure(struct alarms *alarms, const struct closure_row *row,
                             struct fleet *fleet) {
    char label[CLOSURE_LABEL_SIZE];
    char *id = xasprintf("%s/%s", row->pool_id, closure_label(row, label));
    struct subject subject = {SUBJECT_CLOSURE, id, label, .matched_name = row->closure, .row = row};
    for (size_t i = 0; row->pool && i < fleet->pools.count; i++) {
        const struct pool_row *pool = fleet->pools.items[i];
        if (text_equals(pool->pool_id, row->pool_id) && text_equals(pool->pool, row->pool))
            subject.user = pool->user;
    }
    evaluate_subject(alarms, &subject, fleet);
    free(id);
}

static void evaluate_closures(struct alarms *alarms, struct fleet *fleet) {
    struct vector rows = {0};
    bool has_rule = false;
    for (size_t i = 0; i < alarms->rules->count; i++)
        has_rule |=
            ((const struct rule *)alarms->rules->items[i])->table->subject == SUBJECT_CLOSURE;
    if (has_rule)
        closures_list(fleet, &rows);
    /* Skip the row "(the rest)", which is no closure and only ever grows. */
    for (size_t i = 0; i < rows.count; i++)
        if (((const struct closure_row *)rows.items[i])->pool_id)
            evaluate_closure(alarms, rows.items[i], fleet);
    vector_free_items(&rows);
}

static void evaluate_presence(struct alarms *alarms, const struct rule *rule, struct fleet *fleet) {
    const char *list = rule->present;
    for (char pattern[PATTERN_SIZE]; list && patterns_next(&list, pattern);) {
        if (!presence_is_knowable(fleet, pattern))
            continue;
        bool is_missing = !presence_is_running(fleet, pattern, rule->user);
        char *id = xasprintf("present/%s", pattern);
        struct alarm *alarm = alarm_bind_rule(find_or_add(alarms, rule->name, id), rule);
        struct measurement found = {NAN, STATE_UNKNOWN, is_missing ? rule->level : LEVEL_OK,
                                    .summary =
                                        is_missing ? "no such VM is running" : "it is running"};
        update(alarms, alarm, &(struct subject){.name = pattern}, found, fleet);
        free(id);
    }
}

/* An alarm whose subject or rule is gone changes to ok, so that no receiver waits for that forever.
 */
static void clear_stale_alarms(struct alarms *alarms, struct fleet *fleet) {
    size_t kept = 0;
    for (size_t i = 0; i < alarms->all.count; i++) {
        struct alarm *alarm = alarms->all.items[i];
        if (alarm->is_current) {
            alarm->is_current = false;
            alarms->all.items[kept++] = alarm;
            continue;
        }
        alarm_clear_values(alarm);
        alarm_set_text(&alarm->summary, NULL);
        change_level(alarm, LEVEL_OK, fleet);
        free_alarm(alarms, alarm);
    }
    alarms->all.count = kept;
}

void alarms_evaluate(struct alarms *alarms, struct fleet *fleet) {
    for (size_t i = 0; i < fleet->vms.count; i++) {
        struct vm *vm = fleet->vms.items[i];
        struct vm_row *row = &vm->row;
        if (vm_row_is_dead(row) && isnan(vm->end_offset_ms))
            vm->end_offset_ms = fleet->clock_offset_ms;
        struct subject subject = {SUBJECT_VM, row->vm, row->name, row->user, .row = row, .vm = vm};
        row->alarm = evaluate_subject(alarms, &subject, fleet);
    }
    for (size_t i = 0; i < fleet->pools.count; i++) {
        const struct pool *pool = fleet->pools.items[i];
        const struct pool_row *row = &pool->row;
        struct subject subject = {SUBJECT_POOL, row->pool_id, row->pool,   row->user,
                                  row->pool,    row,          .pool = pool};
        evaluate_subject(alarms, &subject, fleet);
    }
    evaluate_closures(alarms, fleet);
    for (size_t i = 0; i < alarms->rules->count; i++)
        evaluate_presence(alarms, alarms->rules->items[i], fleet);
    clear_stale_alarms(alarms, fleet);
}
