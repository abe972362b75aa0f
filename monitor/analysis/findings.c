#include "analysis/findings.h"

#include "analysis/rules/end.h"
#include "util/text.h"

#include <stdlib.h>

static const char healthy[] = "healthy";

const struct finding_rule *const finding_rules[FINDING_RULES] = {
#define RULE(name) &name##_rule,
#include "model/finding_order.def"
#undef RULE
};

const struct finding_rule *findings_rule(const char *id) {
    for (size_t i = 0; i < FINDING_RULES; i++)
        if (text_equals(finding_rules[i]->id, id))
            return finding_rules[i];
    return NULL;
}

bool findings_is_about_end(const char *id) {
    for (size_t i = 0; i <= RULE_INDEX_killed; i++)
        if (text_equals(finding_rules[i]->id, id))
            return true;
    return false;
}

enum outcome findings_judge(const struct finding_rule *rule, struct vm *vm, struct answer *answer) {
    static const struct gap no_times = {"the log has no times",
                                        "Add the decorator `uptime` or `time` to -Xlog, or on "
                                        "JDK 8 add `-XX:+PrintGCDateStamps`."};
    answer->summary[0] = answer->evidence[0] = answer->advice[0] = '\0';
    if (vm->log.lacks_times && !findings_is_about_end(rule->id))
        return answer_unchecked(answer, &no_times);
    return rule->judge(vm, answer);
}

/* Rules quote what a VM wrote, and a full buffer may have cut a character in two. */
#define CLEANED(text) (text_clean(text, sizeof(text), text, sizeof(text)), *(text) ? (text) : NULL)

static void add_finding(struct vm *vm, const char *id, struct answer *answer) {
    struct finding_row finding = finding_of_row(&vm->row);
    finding.finding = id;
    finding.severity = answer->severity;
    finding.since = floor(answer->since);
    finding.summary = CLEANED(answer->summary);
    finding.evidence = CLEANED(answer->evidence);
    finding.advice = CLEANED(answer->advice);
    finding_insert(&vm->findings, &finding);
}

/* Returns the gap that `why` tells, or NULL if there is none. A heap that cannot be judged matters
 * most. Otherwise it is the gap that blocks the most rules. */
static const struct gap *leading_gap(const struct gap *const gaps[FINDING_RULES]) {
    if (gaps[RULE_INDEX_heap_too_small])
        return gaps[RULE_INDEX_heap_too_small];
    const struct gap *widest = NULL;
    size_t most = 0;
    for (size_t i = 0; i + most < FINDING_RULES; i++) {
        size_t blocked = 0;
        for (size_t j = i; gaps[i] && j < FINDING_RULES; j++)
            blocked += gaps[j] == gaps[i];
        if (blocked > most) {
            most = blocked;
            widest = gaps[i];
        }
    }
    return widest;
}

/* Replaces the VM's findings. Returns the leading gap. */
static const struct gap *run_rules(struct vm *vm) {
    const struct gap *gaps[FINDING_RULES];
    vector_free_items(&vm->findings);
    for (size_t i = 0; i < FINDING_RULES; i++) {
        struct answer answer;
        enum outcome outcome = findings_judge(finding_rules[i], vm, &answer);
        if (outcome == OUTCOME_FOUND)
            add_finding(vm, finding_rules[i]->id, &answer);
        gaps[i] = outcome == OUTCOME_UNCHECKED ? answer.gap : NULL;
    }
    return leading_gap(gaps);
}

static void set_verdict(struct vm *vm, const struct gap *gap) {
    struct vm_row *row = &vm->row;
    const struct finding_row *first = vm->findings.count ? vm->findings.items[0] : NULL;
    row->finding = first ? first->finding : NULL;
    row->severity = first ? first->severity : SEVERITY_NONE;
    row->why = first                 ? first->summary
               : vm_row_is_dead(row) ? end_describe(vm)
               : gap                 ? gap->what
                                     : healthy;
}

void findings_evaluate(struct vm *vm) {
    vm->row.finding = vm->row.why = NULL;
    set_verdict(vm, run_rules(vm));
}

/* The recorded words stand, and the rule adds its evidence if it comes to the same finding. */
static void keep_recorded_finding(struct vm *vm) {
    struct finding_row recorded = finding_of_row(&vm->row);
    struct finding_row *again = finding_find(&vm->findings, recorded.finding);
    if (again) {
        vector_remove(&vm->findings, again);
        recorded.since = again->since;
        recorded.evidence = again->evidence;
        recorded.advice = again->advice;
        recorded.summary = recorded.summary ? recorded.summary : again->summary;
    }
    finding_insert(&vm->findings, &recorded);
    free(again);
}

void findings_complete_recorded(struct vm *vm) {
    /* The row may point into these. */
    struct vector earlier = vm->findings;
    vm->findings = (struct vector){0};
    const struct gap *gap = run_rules(vm);
    if (vm->row.finding)
        keep_recorded_finding(vm);
    if (vm->findings.count || !vm->row.why)
        set_verdict(vm, gap);
    vector_free_items(&earlier);
}

size_t findings_list_gaps(struct vm *vm, const struct gap *gaps[FINDING_RULES]) {
    /* The recorder may have had data that a replay does not load. */
    bool had_no_gaps = vm->has_recorded_findings && text_equals(vm->row.why, healthy);
    size_t count = 0;
    for (size_t i = 0; i < FINDING_RULES; i++) {
        const struct finding_rule *rule = finding_rules[i];
        struct answer answer;
        bool is_unchecked = !had_no_gaps && !finding_find(&vm->findings, rule->id) &&
                            findings_judge(rule, vm, &answer) == OUTCOME_UNCHECKED;
        gaps[i] = is_unchecked ? answer.gap : NULL;
        count += is_unchecked;
    }
    return count;
}
