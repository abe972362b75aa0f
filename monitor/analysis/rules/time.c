#include "analysis/rules/time.h"

#include "common/hotspot/collector.h"

enum {
    /* A log gives CPU time in steps of 10 ms, which says nothing about shorter pauses than this. */
    TIMED_PAUSE_US = 50000
};

double findings_own_gc_time_pct(const struct vm_row *row) {
    return row->gc_time_pct - fmax(row->shared_gc_time_pct, 0);
}

double time_paused_pct(const struct period *period) {
    const struct vm_row *row = &period->vm->row;
    /* The row's figure is the one that people see, and it includes a running pause. */
    if (period_is_latest(period) && period->wanted_s == SHORT_PERIOD_S)
        return findings_own_gc_time_pct(row);
    return period_pct(period, period_rise(period, SERIES_PAUSE_TOTAL_US)) -
           fmax(row->shared_gc_time_pct, 0);
}

double time_lost_to_pauses(const struct period *period) {
    return period_weigh(period, time_paused_pct(period));
}

double time_lost_to(const struct period *period, enum vmc_series_value total_us) {
    return period_weigh(period, period_pct(period, period_rise(period, total_us)));
}

double time_lost_to_stalls(const struct period *period) {
    double stalled = time_lost_to(period, SERIES_STALL_TOTAL_US);
    if (!collector_named(period->vm->row.collector)->may_degenerate)
        return stalled;
    return add_known(stalled, time_lost_to(period, SERIES_DEGENERATED_PAUSE_US));
}

double time_cpu_in_pauses_us(const struct period *period) {
    double mean_us =
        period_rise(period, SERIES_PAUSE_TOTAL_US) / period_rise(period, SERIES_CYCLES);
    return vm_row_has_agent(&period->vm->row) || mean_us >= TIMED_PAUSE_US
               ? period_rise(period, SERIES_GC_CPU_US)
               : NAN;
}

bool time_had_long_pause(const struct vm *vm) {
    if (vm->row.pause_running_us * 1000 >= VMC_LONG_PAUSE_NS)
        return true;
    if (!(vm->row.long_pauses > 0))
        return false;
    /* A first sample that is older than the period says nothing of when its pauses were. */
    struct period period = period_latest(vm, LONG_PERIOD_S);
    if (period.first == 0 && period.span_s > LONG_PERIOD_S)
        return false;
    return period_rise(&period, SERIES_LONG_PAUSES) > 0;
}

enum severity time_severity(const struct vm *vm, period_measure *lost_pct) {
    if (!episode_find(vm, SHORT_PERIOD_S, lost_pct, LOSS_WARNING_PCT).is_on)
        return SEVERITY_INFO;
    return episode_find(vm, SHORT_PERIOD_S, lost_pct, LOSS_CRITICAL_PCT).is_on ? SEVERITY_CRITICAL
                                                                               : SEVERITY_WARNING;
}

enum severity time_severity_of_pauses(const struct vm *vm, period_measure *lost_pct) {
    enum severity severity = time_severity(vm, lost_pct);
    return severity == SEVERITY_INFO && time_had_long_pause(vm) ? SEVERITY_WARNING : severity;
}

void time_note_pauses(const struct vm *vm, struct answer *answer) {
    if (!isnan(vm->row.gc_time_pct))
        answer_evidence(answer, "GC pauses took %.1f%% of the last %s.", vm->row.gc_time_pct,
                        SECONDS_TEXT(vm->row.window_s));
}

enum outcome answer_no_episode(const struct vm *vm, struct answer *answer, struct episode episode) {
    return episode.is_unknown ? answer_unchecked(answer, gap_of_agent_signal(vm)) : OUTCOME_PASSED;
}
