#include "alarm/measure.h"

#include "analysis/findings.h"
#include "analysis/rules/end.h"
#include "util/patterns.h"

enum {
    /* A cycle counts for a minute. Otherwise `check` and the console would rarely catch it. */
    SLICE_MS = 10000,
    RECENT_MS = (ALARM_SLICES - 1) * SLICE_MS,
    /* A dead VM is listed for a day, which is too long to keep an alarm raised. */
    DEATH_ALARM_MS = 3600000
};

static double worse(const struct rule *rule, double a, double b) {
    return rule->sign * fmax(rule->sign * a, rule->sign * b);
}

void measure_note_cycle(struct alarm *alarm, double value, double end) {
    double number = floor(end / SLICE_MS);
    int slice = (int)fmod(number, ALARM_SLICES);
    alarm->latest = value;
    alarm->latest_time = end;
    if (alarm->slice_starts[slice] != number * SLICE_MS)
        alarm->worst[slice] = NAN;
    alarm->slice_starts[slice] = number * SLICE_MS;
    alarm->worst[slice] = worse(alarm->rule, alarm->worst[slice], value);
}

double measure_recent_cycles(bool is_one_shot, const struct alarm *alarm, double now) {
    double worst = NAN;
    for (int slice = 0; slice < ALARM_SLICES; slice++)
        /* A slice in the future is from before the clock was set back. */
        if (alarm->slice_starts[slice] + SLICE_MS > now - RECENT_MS &&
            alarm->slice_starts[slice] < now + RECENT_MS)
            worst = worse(alarm->rule, worst, alarm->worst[slice]);
    return alarm->rule->for_s > 0 && !is_one_shot && !isnan(worst) ? alarm->latest : worst;
}

static bool was_seen_lately(const struct vm *vm, const struct fleet *fleet) {
    double end_ms = fmax(vm->row.last_seen, vm->row.state == STATE_DIED ? vm->found_dead_ms : 0);
    double clock_step_ms =
        vm_row_is_dead(&vm->row) ? fleet->clock_offset_ms - vm->end_offset_ms : 0;
    return fleet->time - end_ms - clock_step_ms < DEATH_ALARM_MS;
}

static enum vm_state state_for_alarms(const struct vm *vm, const struct fleet *fleet) {
    if (!was_seen_lately(vm, fleet))
        return STATE_UNKNOWN;
    return findings_exited_out_of_memory(&vm->row) ? STATE_DIED : vm->row.state;
}

static enum level level_of_finding(const struct rule *rule, const struct finding_row *finding) {
    if (!patterns_match(rule->findings, finding->finding) ||
        (rule->except && patterns_match(rule->except, finding->finding)))
        return LEVEL_OK;
    if (rule->level != LEVEL_UNKNOWN)
        return rule->level;
    return finding->severity == SEVERITY_CRITICAL  ? LEVEL_CRITICAL
           : finding->severity == SEVERITY_WARNING ? LEVEL_WARNING
                                                   : LEVEL_OK;
}

/* Takes the worst finding, and of equal ones the first, because causes come before symptoms. What
 * troubled a VM while it ran ends with it, so that a batch job that finished raises nothing. */
static void measure_findings(const struct rule *rule, const struct vm *vm,
                             const struct fleet *fleet, struct measurement *found) {
    for (size_t i = 0; i < vm->findings.count; i++) {
        const struct finding_row *finding = vm->findings.items[i];
        if (vm_row_is_dead(&vm->row) &&
            !(findings_is_about_end(finding->finding) && was_seen_lately(vm, fleet)))
            continue;
        enum level level = level_of_finding(rule, finding);
        if (level > found->level) {
            found->level = level;
            found->finding = finding->finding;
            found->summary = finding->summary;
        }
    }
}

struct measurement measure_subject(bool is_one_shot, const struct rule *rule,
                                   const struct alarm *alarm, const struct subject *subject,
                                   const struct fleet *fleet) {
    const struct vm *vm = subject->vm;
    struct measurement found = {NAN, .state = STATE_UNKNOWN};
    if (vm && vm->row.uptime_s < rule->grace_s)
        return found;
    if (rule->table->kind == TABLE_CYCLES) {
        found.value = alarm ? measure_recent_cycles(is_one_shot, alarm, fleet->time) : NAN;
        if (subject->pool && subject->pool->open)
            found.value = worse(rule, found.value, field_number(rule->field, subject->pool->open));
    } else if (vm && rule->kind == RULE_STATE) {
        found.state = state_for_alarms(vm, fleet);
        found.summary = vm->row.why;
    } else if (vm && rule->kind == RULE_FINDING) {
        measure_findings(rule, vm, fleet, &found);
    } else if (!vm || !vm_row_is_dead(&vm->row)) {
        found.value = field_number(rule->field, subject->row);
        found.is_unknown = isnan(found.value);
    }
    return found;
}
