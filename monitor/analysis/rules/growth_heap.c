/* The rules on a heap that keeps growing. */
#include "analysis/leak_trend.h"
#include "analysis/rules.h"
#include "analysis/rules/growth.h"
#include "analysis/rules/heap.h"
#include "model/runtimes.h"

/* Answers for a VM in whose heap no leak was found. */
static enum outcome judge_evidence(const struct vm *vm, struct answer *answer) {
    const struct vm_row *row = &vm->row;
    /* A runtime that does not measure its heap is left to the rule on RSS. */
    if (!runtime_of_row(row)->is_jvm && row->cycles > 0 && isnan(row->live_bytes))
        return OUTCOME_NOT_APPLICABLE;
    const struct gap *gap = heap_gap_in_live_data(vm);
    return gap ? answer_unchecked(answer, gap) : OUTCOME_PASSED;
}

static enum outcome judge_heap_leak(struct vm *vm, struct answer *answer) {
    const struct vm_row *row = &vm->row;
    struct growth growth = leak_trend_of(vm);
    if (!(growth.per_s > 0))
        return judge_evidence(vm, answer);
    double seconds = growth_has_ended(row) ? NAN : leak_trend_seconds_left(row, growth);
    enum severity severity = growth_severity(row, growth, seconds, GROWTH_IN_HEAP);
    struct cell_text rate = growth_rate_text(UNIT_BYTES, growth.per_s);
    growth_describe(answer, "What old collections leave", UNIT_BYTES, growth);
    if (!isnan(seconds))
        answer_evidence(answer, "At this rate the heap of %s is full in %s.",
                        BYTES_TEXT(leak_trend_heap_limit(row)), SECONDS_TEXT(seconds));
    if (runtime_of_row(row)->is_jvm)
        answer_advice(answer,
                      "%s the field that holds it with `vmctop heap suspects %s`, which "
                      "pauses the JVM for a dump. A larger heap only delays the end.",
                      vm_row_is_dead(row) ? "In its next run, find" : "Find", answer_pid(row).text);
    else
        answer_advice(answer, "Compare two heap snapshots that are taken some minutes apart. A "
                              "larger heap only delays the end.");
    if (severity == SEVERITY_INFO)
        return answer_found(answer, severity, growth_since(growth), "may leak: %s", rate.text);
    return answer_found(answer, severity, growth_since(growth), "may leak: %s; full in %s",
                        rate.text, SECONDS_TEXT(seconds));
}

const struct finding_rule heap_leak_rule = {
    .id = "heap-leak",
    .meaning = "Live data keeps growing, so the heap will run out. A cache that is still filling "
               "looks the same until it is full.",
    .method = "What old collections leave [keeps growing](growth.md), by at least 2 MiB over 10 s. "
              "The severity follows the time until the heap is full.",
    .judge = judge_heap_leak};

static enum outcome judge_heap_growth(struct vm *vm, struct answer *answer) {
    const struct vm_row *row = &vm->row;
    if (!growth_applies(row))
        return OUTCOME_NOT_APPLICABLE;
    struct growth growth = leak_trend_unproved(vm);
    if (!(growth.per_s > 0))
        return isnan(row->live_bytes) ? judge_evidence(vm, answer) : OUTCOME_PASSED;
    if (leak_trend_of(vm).per_s > 0)
        return OUTCOME_NOT_APPLICABLE;
    growth_describe(answer, "The least that GCs leave", UNIT_BYTES, growth);
    answer_evidence(answer, "Too few old collections were seen to tell a leak from garbage.");
    answer_advice(answer, "%s", gap_no_old_gc.remedy);
    return answer_found(answer, SEVERITY_INFO, growth_since(growth), "heap %s; may be garbage",
                        growth_rate_text(UNIT_BYTES, growth.per_s).text);
}

const struct finding_rule heap_growth_rule = {
    .id = "heap-growth",
    .meaning = "The heap fills, but no old collection has shown whether with live data or with "
               "promoted garbage.",
    .method = "The least that any GC leaves [keeps growing](growth.md), by at least 16 MiB and 5% "
              "of the heap's limit, and the last three old collections do not contradict that. It "
              "is always `info`.",
    .judge = judge_heap_growth};
