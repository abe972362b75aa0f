#include "analysis/rules/heap.h"

#include "analysis/leak_trend.h"
#include "model/runtimes.h"

#include <stdlib.h>
#include <string.h>

/* Recordings hold these words, and heap_advised_by looks for them there. */
#define LARGER_HEAP_ADVICE "Raise the heap's limit from "

/* The stretch with a VM's first old collection also has the GCs from while it was loading its data,
 * which would hide a full heap until that stretch has left the period. */
static double least_after_any_gc(const struct period *period) {
    const struct series_sample *samples = period->series->samples;
    double least = NAN;
    for (size_t i = period->first; i < period->end; i++) {
        bool has_first = samples[i].value[SERIES_OLD_COLLECTIONS] > 0 &&
                         !isnan(samples[i].value[SERIES_AFTER_OLD_GC_BYTES]) &&
                         (i == 0 || samples[i - 1].value[SERIES_OLD_COLLECTIONS] == 0);
        least = has_first ? least : fmin(least, samples[i].value[SERIES_AFTER_GC_BYTES]);
    }
    return least;
}

double heap_live_floor(const struct period *period) {
    struct period half = period_later_half(period);
    double after_old = period_least(&half, SERIES_AFTER_OLD_GC_BYTES);
    const struct vm_row *row = &period->vm->row;
    /* A stretch has only the least of its collections, but the row has the latest. */
    if (isnan(after_old) && period->end &&
        period->series->samples[period->end - 1].value[SERIES_OLD_COLLECTIONS] ==
            row->old_collections)
        after_old = row->old_collections > 0 ? row->after_old_gc_bytes : NAN;
    for (size_t i = half.first; isnan(after_old) && i-- > 0;)
        after_old = period->series->samples[i].value[SERIES_AFTER_OLD_GC_BYTES];
    /* What any GC leaves is an upper bound on the live data, and may be the lower one. */
    return isnan(after_old) ? NAN : fmin(after_old, least_after_any_gc(&half));
}

double heap_flag_megabytes(double bytes) {
    double megabytes = bytes / (1 << 20), step = megabytes > 1024 ? 256 : megabytes > 16 ? 16 : 1;
    return ceil(megabytes / step) * step;
}

void heap_note_allocation(const struct vm_row *row, struct answer *answer) {
    if (row->alloc_bytes_per_s > 0 && row->heap_max_bytes > 0)
        answer_evidence(answer, "It allocates %s a second in a heap of %s.",
                        BYTES_TEXT(row->alloc_bytes_per_s), BYTES_TEXT(row->heap_max_bytes));
}

double heap_larger(const struct vm *vm) {
    const struct vm_row *row = &vm->row;
    double limit = leak_trend_heap_limit(row);
    /* What was in use when the heap ran out, or while the program outran a concurrent collector,
     * says only that it needs more. */
    bool was_overrun = row->out_of_memory_errors > 0 || vm_row_is_dead(row) ||
                       row->stall_total_us > 0 || row->degenerated_cycles > 0;
    double peak = was_overrun || isnan(limit) ? NAN : peaks_of_life(vm).measured_bytes;
    return heap_flag_megabytes(fmax(2 * limit, sizing_for_live(row, peak))) * (1 << 20);
}

void heap_advise_larger(const struct vm *vm, struct answer *answer) {
    const struct vm_row *row = &vm->row;
    const struct runtime *runtime = runtime_of_row(row);
    const char *flag = runtime->heap_flag;
    double limit = leak_trend_heap_limit(row);
    if (!flag || isnan(limit)) {
        answer_advice(answer, "%s",
                      isnan(limit) ? "Have the program allocate less, or collect less often."
                                   : "Raise the heap's limit.");
        return;
    }
    double advised = heap_larger(vm);
    answer_advice(answer, LARGER_HEAP_ADVICE "%s with `%s%.0f%s`%s.", BYTES_TEXT(limit), flag,
                  advised / (1 << 20), runtime->is_jvm ? "m" : "",
                  advised + fmax(vm->footprint_bytes, 0) > row->memory_limit_bytes
                      ? ", and its cgroup's memory limit with it"
                      : "");
}

double heap_advised_by(const struct finding_row *finding) {
    const char *advice = finding->advice ? strstr(finding->advice, LARGER_HEAP_ADVICE) : NULL;
    const char *flag = advice ? strchr(advice, '`') : NULL;
    const char *digits = flag ? strpbrk(flag, "123456789") : NULL;
    return digits ? (double)strtoull(digits, NULL, 10) * (1 << 20) : NAN;
}

static const struct finding_row *asks_for_more(const struct finding_row *most,
                                               const struct finding_row *other) {
    return heap_advised_by(other) > (most ? heap_advised_by(most) : 0) ? other : most;
}

const char *heap_advice_to_show(const struct vm *vm, const struct finding_row *finding) {
    if (isnan(heap_advised_by(finding)))
        return finding->advice;
    const struct finding_row *now = NULL, *before = NULL;
    for (size_t i = 0; i < vm->findings.count; i++)
        now = asks_for_more(now, vm->findings.items[i]);
    for (size_t i = 0; i < vm->log.earlier.count; i++)
        before = asks_for_more(before,
                               ((const struct earlier_finding *)vm->log.earlier.items[i])->finding);
    const struct finding_row *most = now ? now : before ? before : finding;
    return (heap_advised_by(most) == heap_advised_by(finding) ? finding : most)->advice;
}
