#include "analysis/earlier_findings.h"

#include "analysis/analysis.h"
#include "analysis/rules.h"
#include "analysis/rules/time.h"

#include <stdlib.h>

enum {
    MIN_INTERVAL_MS = 10000,
    /* The rules cost as much as parsing some dozen GCs does, so a long, sick log gets fewer runs.
     */
    FREE_REVIEWS = 100,
    CYCLES_PER_REVIEW = 1000
};

/* A forecast that has since been dropped was wrong, so only these count. */
static bool is_about_facts(const char *id) {
    const struct finding_rule *const rules[] = {
        &heap_too_small_rule,  &humongous_rule,   &young_too_small_rule,   &evacuation_failure_rule,
        &soft_references_rule, &explicit_gc_rule, &allocation_stalls_rule, &slow_safepoint_rule,
        &vm_operations_rule,   &long_pause_rule,  &gc_overhead_rule};
    for (size_t i = 0; i < COUNT_OF(rules); i++)
        if (text_equals(rules[i]->id, id))
            return true;
    return false;
}

static double lost_us(const struct vm_row *row) {
    return fmax(row->stopped_time_pct, 0) / 100 * row->window_s * 1e6;
}

static bool is_due(struct vm *vm) {
    struct log_review *review = &vm->log.review;
    const struct vm_row *row = &vm->row;
    double pause_us = vm->notable.long_pause.longest_us;
    bool had_long_pause = vm->notable.long_pause.end_time > review->long_pause_time;
    if (!had_long_pause && !(lost_us(row) >= LOSS_WARNING_PCT / 100.0 * MIN_PERIOD_S * 1e6))
        return false;
    /* Records by a tenth are few, however long the log is. */
    bool is_worst = lost_us(row) > 1.1 * review->most_lost_us ||
                    (had_long_pause && pause_us > 1.1 * review->longest_pause_us);
    bool is_affordable = review->count < FREE_REVIEWS + row->cycles / CYCLES_PER_REVIEW;
    if (!is_worst &&
        !(is_affordable && (had_long_pause || row->time >= review->time + MIN_INTERVAL_MS)))
        return false;
    *review = (struct log_review){.time = row->time,
                                  .count = review->count + 1,
                                  .long_pause_time = vm->notable.long_pause.end_time,
                                  .longest_pause_us = fmax(review->longest_pause_us, pause_us),
                                  .most_lost_us = fmax(review->most_lost_us, lost_us(row))};
    return true;
}

static void keep_if_worst(struct vm *vm, const struct finding_row *finding) {
    double weight = text_equals(finding->finding, long_pause_rule.id)
                        ? vm->notable.long_pause.longest_us
                        : lost_us(&vm->row);
    struct earlier_finding *kept = vm_earlier_finding(vm, finding->finding);
    if (kept->finding && weight <= kept->weight)
        return;
    free(kept->finding);
    *kept = (struct earlier_finding){table_copy_row(&findings_table, finding), weight};
}

void earlier_findings_review(struct vm *vm) {
    if (!is_due(vm))
        return;
    analysis_run_vm(vm);
    for (size_t i = 0; i < vm->findings.count; i++) {
        const struct finding_row *finding = vm->findings.items[i];
        if (finding->severity > SEVERITY_INFO && is_about_facts(finding->finding))
            keep_if_worst(vm, finding);
    }
}
