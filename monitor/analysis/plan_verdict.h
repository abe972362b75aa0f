/* Judges the heap and the memory limit of a VM or a service. The verdicts `leaking` and
 * `undersized` repeat the findings, and every other one yields to them, so the two cannot disagree.
 */
#ifndef ANALYSIS_PLAN_VERDICT_H
#define ANALYSIS_PLAN_VERDICT_H

#include "analysis/peaks.h"

/* What is judged. */
struct plan_case {
    struct vm *lead; /* whose flags and limits are the present ones */
    struct peaks peaks;
    /* The VMs whose findings count: those that run now, and earlier lives with no smaller heap. */
    const struct vector *current, *earlier;
    double least_heap_bytes; /* what other lives have shown to be needed; else NAN */
    double growth_bytes;     /* by which the peak is expected to rise soon; else 0 */
    double min_span_s;
};

struct plan {
    struct plan_row row;
    char why[200];
    bool was_short; /* something was seen that rules out less heap for later lives too */
};

/* Sets the verdict, its reason, the advice, and the forecast of a leak. */
void plan_judge(const struct plan_case *subject, struct plan *plan);

#endif
