/* The rules on time lost to the collector: explicit-gc, allocation-stalls, long-pause and
 * gc-overhead. */
#include "analysis/rules/heap.h"
#include "analysis/rules/time.h"
#include "analysis/rules/time_host.h"
#include "analysis/thresholds.h"
#include "common/hotspot/collector.h"
#include "model/runtimes.h"

enum {
    NOTABLE_PCT = 1,
    /* Even where each call is cheap, this many in a minute keep the collector busy. */
    FREQUENT_EXPLICIT_GCS = 10,
    /* However short they are on a fast machine, this many show that the collector falls behind. */
    FREQUENT_DEGENERATED_GCS = 10,
    /* Java calls System.gc() when a direct buffer does not fit. */
    DIRECT_FULL_PCT = 90,
    /* Concurrent collectors are chosen for their latency, so steady stalls are a warning sooner. */
    STEADY_STALLS_PCT = 2,
    /* A collector that had a CPU for this much of its pauses hardly waited. */
    WORKING_PCT = 75,
    CRITICAL_PAUSE_US = 10000000,
    /* A cycle reaches the series a moment after its end. */
    PUBLISHING_DELAY_MS = 2000
};

static double time_lost_to_explicit(const struct period *period) {
    const struct vm *vm = period->vm;
    /* An older agent does not time them, but they may be all the full GCs that there are. */
    if (isnan(vm->row.explicit_pause_us) && vm->row.window_explicit_cycles >= REPEATED_GCS &&
        vm->row.window_explicit_cycles >= vm->activity.full_cycles)
        return time_lost_to_pauses(period);
    return time_lost_to(period, SERIES_EXPLICIT_PAUSE_US) -
           period_weigh(period, fmax(vm->row.shared_gc_time_pct, 0));
}

/* Only the row's count leaves out the GCs that a shared GC forced. */
static double explicit_load(const struct period *period) {
    const struct vm *vm = period->vm;
    double calls = vm->row.window_explicit_cycles;
    if (!period_is_latest(period) && !vm->sharing.uses_pool)
        calls = period_count(period, SERIES_EXPLICIT_CYCLES);
    return fmax(calls / FREQUENT_EXPLICIT_GCS, time_lost_to_explicit(period) / NOTABLE_PCT);
}

static void advise_on_explicit(const struct vm_row *row, struct answer *answer) {
    const struct collector *collector = collector_named(row->collector);
    if (percent(row->direct_bytes, row->direct_max_bytes) >= DIRECT_FULL_PCT) {
        answer_evidence(answer, "Direct buffers take %s of %s, and Java collects to free some.",
                        BYTES_TEXT(row->direct_bytes), BYTES_TEXT(row->direct_max_bytes));
        answer_advice(answer, "Raise their limit with `-XX:MaxDirectMemorySize=%.0fm`.",
                      heap_flag_megabytes(2 * row->direct_max_bytes));
    } else if (collector->kind == COLLECTOR_G1 || collector->kind == COLLECTOR_CMS) {
        answer_advice(answer, "Remove the calls, or make their GCs concurrent with "
                              "`-XX:+ExplicitGCInvokesConcurrent`.");
    } else if (runtime_of_row(row)->is_jvm) {
        answer_advice(answer, "Remove the calls, or have the JVM ignore them with "
                              "`-XX:+DisableExplicitGC` if it makes little use of direct buffers.");
    } else {
        answer_advice(answer, "Remove the calls from the program.");
    }
}

static double time_lost_to_full_gcs(const struct period *period) {
    return time_lost_to(period, SERIES_FULL_PAUSE_US);
}

/* Without the agent the calls cannot be counted, so the full GCs stand for them. */
static enum outcome judge_sampled_explicit_gc(struct vm *vm, struct answer *answer) {
    struct episode episode = episode_find(vm, SHORT_PERIOD_S, time_lost_to_full_gcs, NOTABLE_PCT);
    if (!episode.is_on)
        return answer_unchecked(answer, gap_of_agent_signal(vm));
    struct period period = period_latest(vm, SHORT_PERIOD_S);
    double full = period_rise(&period, SERIES_FULL_CYCLES);
    answer_evidence(answer,
                    "%.0f full GCs in %s paused it for %s. Nearly all whose cause was seen came "
                    "from System.gc().",
                    full, SECONDS_TEXT(period.span_s),
                    US_TEXT(period_rise(&period, SERIES_FULL_PAUSE_US)));
    advise_on_explicit(&vm->row, answer);
    return answer_found(answer, time_severity(vm, time_lost_to_full_gcs), episode.since,
                        "System.gc(): %.0f full GCs in %.0fs", full, ceil(period.span_s));
}

static enum outcome judge_explicit_gc(struct vm *vm, struct answer *answer) {
    const struct vm_row *row = &vm->row;
    double calls = row->window_explicit_cycles;
    if (calls == 0 || row->cycles == 0)
        return OUTCOME_PASSED;
    if (isnan(calls))
        return vm->activity.seems_explicit ? judge_sampled_explicit_gc(vm, answer)
                                           : answer_unchecked(answer, gap_of_agent_signal(vm));
    struct episode episode = episode_find(vm, SHORT_PERIOD_S, explicit_load, 1);
    if (!episode.is_on)
        return OUTCOME_PASSED;

    struct period period = period_latest(vm, SHORT_PERIOD_S);
    double us = period_rise(&period, SERIES_EXPLICIT_PAUSE_US);
    answer_evidence(answer, "The program asked for %.0f GC%s in %s.", calls, calls == 1 ? "" : "s",
                    SECONDS_TEXT(row->window_s));
    if (!isnan(us))
        answer_evidence(answer, "That paused it for %s.", US_TEXT(us));
    advise_on_explicit(row, answer);
    enum severity severity = time_severity(vm, time_lost_to_explicit);
    if (severity == SEVERITY_INFO && us / calls * 1000 >= VMC_LONG_PAUSE_NS)
        severity = SEVERITY_WARNING;
    return answer_found(answer, severity, episode.since, "%s: %.0f in %.0fs",
                        runtime_of_row(row)->explicit_gcs, calls, ceil(row->window_s));
}

const struct finding_rule explicit_gc_rule = {
    .id = "explicit-gc",
    .meaning = "The program itself asks for GCs, as with `System.gc()`.",
    .method = "Those GCs paused it for 1% of the last minute, or there were 10. It is a warning "
              "from 5%, or if they take a second each. GCs that a shared GC forced do not count. "
              "Without the agent, a watcher samples the causes of the full GCs.",
    .judge = judge_explicit_gc};

/* One burst, as when a program loads its data, is not steady. */
static double time_lost_to_steady_stalls(const struct period *period) {
    struct period half = period_later_half(period);
    double lost = time_lost_to_stalls(period);
    double later_share = time_lost_to_stalls(&half) * fmax(half.span_s, MIN_PERIOD_S) /
                         (lost * fmax(period->span_s, MIN_PERIOD_S));
    bool is_spread = period->span_s >= MIN_PERIOD_S / 2.0 && later_share > 0.1 && later_share < 0.9;
    return is_spread ? lost : fmin(lost, STEADY_STALLS_PCT * 0.75);
}

static double stall_load(const struct period *period) {
    return fmax(time_lost_to_stalls(period) / NOTABLE_PCT,
                period_count(period, SERIES_DEGENERATED_CYCLES) / FREQUENT_DEGENERATED_GCS);
}

static enum outcome judge_allocation_stalls(struct vm *vm, struct answer *answer) {
    const struct vm_row *row = &vm->row;
    const struct collector *collector = collector_named(row->collector);
    if (!collector->is_concurrent && !(row->stall_total_us > 0))
        return OUTCOME_NOT_APPLICABLE;
    struct episode episode = episode_find(vm, SHORT_PERIOD_S, stall_load, 1);
    if (!episode.is_on) {
        episode.is_unknown = isnan(row->stall_total_us) && row->cycles != 0;
        return answer_no_episode(vm, answer, episode);
    }

    struct period period = period_latest(vm, SHORT_PERIOD_S);
    double stall_us = fmax(0, period_rise(&period, SERIES_STALL_TOTAL_US));
    double degenerated_us = fmax(0, period_rise(&period, SERIES_DEGENERATED_PAUSE_US));
    if (stall_us > 0)
        answer_evidence(answer, "Threads waited %s of %s for the collector to free memory.",
                        US_TEXT(stall_us), SECONDS_TEXT(period.span_s));
    if (degenerated_us > 0)
        answer_evidence(answer, "%.0f degenerated GCs paused the program for %s of %s.",
                        period_rise(&period, SERIES_DEGENERATED_CYCLES), US_TEXT(degenerated_us),
                        SECONDS_TEXT(period.span_s));
    if (isnan(row->stall_total_us))
        answer_evidence(answer, "How long threads waited outside those pauses is unknown.");
    heap_note_allocation(row, answer);
    heap_advise_larger(vm, answer);
    enum severity severity = time_severity(vm, time_lost_to_stalls);
    if (severity == SEVERITY_INFO &&
        ((degenerated_us > 0 && time_had_long_pause(vm)) ||
         episode_find(vm, SHORT_PERIOD_S, time_lost_to_steady_stalls, STEADY_STALLS_PCT).is_on))
        severity = SEVERITY_WARNING;
    double lost_pct = period_pct(&period, stall_us + degenerated_us);
    if (lost_pct < NOTABLE_PCT && degenerated_us > 0)
        return answer_found(answer, severity, episode.since, "degenerated GCs: %.0f in %.0fs",
                            period_rise(&period, SERIES_DEGENERATED_CYCLES), ceil(period.span_s));
    const char *kind = degenerated_us > stall_us   ? "degenerated GCs"
                       : collector->may_degenerate ? "allocation pacing"
                                                   : "allocation stalls";
    return answer_found(answer, severity, episode.since, "%.0f%% lost to %s", lost_pct, kind);
}

const struct finding_rule allocation_stalls_rule = {
    .id = "allocation-stalls",
    .meaning = "The program allocates faster than a concurrent collector frees, and must wait: "
               "ZGC's stalls, and Shenandoah's pacing and degenerated GCs.",
    .method = "The waits took 1% of the last minute, or there were 10 degenerated GCs. It is a "
              "warning from 5%, or from 2% if they are spread over that minute.",
    .judge = judge_allocation_stalls};

/* The cycle itself may have left the VM's ring. Its stretch of the series then stands for it. */
static struct long_pause latest_long_pause(const struct vm *vm) {
    struct period period = period_latest(vm, LONG_PERIOD_S), stretch = period;
    for (size_t i = period.end; i-- > period.first;) {
        stretch = period_of_sample(&period, i);
        if (period_rise(&stretch, SERIES_LONG_PAUSES) > 0)
            break;
    }
    double end_time = period_end_time(&stretch);
    const struct long_pause *seen = &vm->notable.long_pause;
    if (seen->end_time >= end_time - stretch.span_s * 1000 - PUBLISHING_DELAY_MS &&
        seen->end_time <= end_time + PUBLISHING_DELAY_MS)
        return *seen;
    return (struct long_pause){.end_time = end_time,
                               .longest_us = period_rise(&stretch, SERIES_LONG_PAUSE_US) /
                                             period_rise(&stretch, SERIES_LONG_PAUSES),
                               .pause_us = period_rise(&stretch, SERIES_PAUSE_TOTAL_US),
                               .cpu_us = period_rise(&stretch, SERIES_GC_CPU_US),
                               .major_faults = period_rise(&stretch, SERIES_GC_MAJOR_FAULTS),
                               .type = VMC_TYPE_UNKNOWN};
}

static void advise_on_work(const struct vm *vm, const struct long_pause *pause,
                           struct answer *answer) {
    const struct vm_row *row = &vm->row;
    const struct collector *collector = collector_named(row->collector);
    if (!isnan(row->after_gc_bytes))
        answer_evidence(answer, "The latest GC left %s in use.", BYTES_TEXT(row->after_gc_bytes));
    if (text_equals(pause->cause, CAUSE_SYSTEM_GC))
        advise_on_explicit(row, answer);
    else if (collector->has_contiguous_spaces)
        answer_advice(answer, "Use `-XX:+UseG1GC`, which collects the heap in parts.");
    else if (collector->kind == COLLECTOR_G1 && pause->type != VMC_TYPE_FULL)
        answer_advice(answer, "Use `-XX:+UseZGC` (JDK 15 or later), which copies while the "
                              "program runs.");
    else if (collector->has_regions)
        heap_advise_larger(vm, answer);
    else
        answer_advice(answer, "Keep fewer objects alive: a pause grows with their number.");
}

static void note_cpu_in_pauses(double pause_us, double cpu_us, struct answer *answer) {
    if (!isnan(cpu_us))
        answer_evidence(answer, "The collector got %s of CPU time in %s of pauses.",
                        US_TEXT(cpu_us), US_TEXT(pause_us));
}

static const char *explain_long_pause(const struct vm *vm, const struct long_pause *pause,
                                      struct answer *answer) {
    static const char *const reasons[] = {[DELAY_NONE] = ": its own work",
                                          [DELAY_SWAP] = ": swap",
                                          [DELAY_QUOTA] = ": CPU quota",
                                          [DELAY_BUSY_HOST] = ": busy host",
                                          [DELAY_UNEXPLAINED] = ": mostly waiting",
                                          [DELAY_UNKNOWN] = ""};
    if (pause->dump_us > 0)
        answer_evidence(answer, "Writing a heap dump took %s of it.", US_TEXT(pause->dump_us));
    if (pause->dump_us >= pause->longest_us / 2) {
        answer_advice(answer, "Remove `-XX:+HeapDumpBeforeFullGC` and `-XX:+HeapDumpAfterFullGC`. "
                              "`jinfo -flag` turns them off in a running JVM.");
        return ": heap dump";
    }
    enum delay delay =
        delay_of_pauses(&vm->row, pause->pause_us, pause->cpu_us, pause->major_faults);
    note_cpu_in_pauses(pause->pause_us, pause->cpu_us, answer);
    if (delay == DELAY_SWAP)
        answer_evidence(answer, "It had %.0f major page faults.", pause->major_faults);
    if (delay == DELAY_NONE)
        advise_on_work(vm, pause, answer);
    else if (!delay_explain(&vm->row, delay, answer))
        answer_advice(
            answer, "%s",
            delay == DELAY_UNKNOWN
                ? "Look at its CPU time in `vmctop show cycles`, which needs the agent or a "
                  "GC log with details."
                : "Look for what held the process up then: a slow disk under its GC log "
                  "or /tmp, a stop by a signal, or the hypervisor.");
    return reasons[delay];
}

static enum severity severity_of_pause(double us) {
    return us >= CRITICAL_PAUSE_US ? SEVERITY_CRITICAL : SEVERITY_WARNING;
}

static double long_pauses(const struct period *period) {
    return period_rise(period, SERIES_LONG_PAUSES);
}

/* Pauses that share a stretch count at their mean. */
static double longest_in_period(const struct period *period) {
    double longest_us = NAN;
    for (size_t i = period->first; i < period->end; i++) {
        struct period stretch = period_of_sample(period, i);
        longest_us =
            fmax(longest_us, period_rise(&stretch, SERIES_LONG_PAUSE_US) / long_pauses(&stretch));
    }
    return longest_us;
}

static enum outcome judge_long_pause(struct vm *vm, struct answer *answer) {
    const struct vm_row *row = &vm->row;
    if (!time_had_long_pause(vm)) {
        /* All pauses together may be too short to hold a long one. */
        if (!isnan(row->long_pauses) || row->pause_max_us * 1000 < VMC_LONG_PAUSE_NS ||
            row->gc_time_pct / 100 * row->window_s * 1e9 < VMC_LONG_PAUSE_NS)
            return OUTCOME_PASSED;
        return answer_unchecked(answer, gap_of_agent_signal(vm));
    }
    struct period period = period_latest(vm, LONG_PERIOD_S);
    double running_us = row->pause_running_us;
    enum severity severity = severity_of_pause(fmax(running_us, longest_in_period(&period)));
    double since = episode_find(vm, LONG_PERIOD_S, long_pauses, 1).since;
    if (running_us * 1000 >= VMC_LONG_PAUSE_NS) {
        answer_evidence(answer, "The pause in progress has lasted %s.", US_TEXT(running_us));
        if (vm_row_is_log_file(row))
            answer_advice(answer, "The log ends inside it. If the JVM did not go on, look in its "
                                  "supervisor's log for a health check that had it killed.");
        else if (!delay_explain(row, delay_of_pauses(row, running_us, NAN, NAN), answer))
            answer_advice(answer, "Look again when it has ended, to learn why it was long.");
        return answer_found(answer, severity, fmin(since, row->time - running_us / 1000),
                            "in a GC pause for %s", US_TEXT(running_us));
    }
    struct long_pause pause = latest_long_pause(vm);
    answer_evidence(answer, "%.0f GC%s in %s paused it for a second or more, the latest for %s.",
                    long_pauses(&period), long_pauses(&period) == 1 ? "" : "s",
                    SECONDS_TEXT(period.span_s), US_TEXT(pause.longest_us));
    if (cycle_type_name(pause.type) && pause.cause)
        answer_evidence(answer, "That was a %s GC (%s).", cycle_type_name(pause.type), pause.cause);
    const char *reason = explain_long_pause(vm, &pause, answer);
    return answer_found(answer, severity, since, "%s pause%s", US_TEXT(pause.longest_us), reason);
}

const struct finding_rule long_pause_rule = {
    .id = "long-pause",
    .meaning = "One GC pause stopped the program for a long time.",
    .method = "A pause in the last 5 minutes, or the one in progress, lasted a second; 10 s is "
              "critical. The summary [says why](pauses.md#why-a-pause-was-long).",
    .judge = judge_long_pause};

/* Whether the pauses mostly waited, or would be no finding without their waits. The cause may be
 * out of sight, as is the quota of a VM that ended before anyone looked. */
static bool is_overhead_from_waiting(const struct period *period, double pause_us) {
    double cpu_us = time_cpu_in_pauses_us(period);
    return pauses_mostly_waited(pause_us, cpu_us) ||
           (percent(cpu_us, pause_us) < WORKING_PCT &&
            time_lost_to(period, SERIES_GC_CPU_US) < GC_OVERHEAD_PCT);
}

static void advise_on_overhead(const struct period *period, struct answer *answer) {
    const struct vm_row *row = &period->vm->row;
    double pause_us = period_rise(period, SERIES_PAUSE_TOTAL_US),
           cpu_us = period_rise(period, SERIES_GC_CPU_US);
    if (delay_explain(row, delay_of_pauses(row, pause_us, cpu_us, row->window_gc_major_faults),
                      answer))
        return;
    if (!is_overhead_from_waiting(period, pause_us)) {
        heap_advise_fewer_gcs(period, answer);
        return;
    }
    note_cpu_in_pauses(pause_us, cpu_us, answer);
    answer_advice(
        answer,
        "Look for what kept the collector waiting: a CPU quota, a busy host or a slow disk.");
}

static enum outcome judge_gc_overhead(struct vm *vm, struct answer *answer) {
    static const struct gap omits_marking = {"totals omit G1's marking",
                                             "Load the agent with `vmctop attach PID`."};
    const struct vm_row *row = &vm->row;
    if (isnan(row->gc_time_pct) && row->cycles != 0)
        return answer_unchecked(answer,
                                vm_row_is_log_file(row) ? &gap_not_logged : &gap_gcs_not_visible);
    struct episode episode = episode_find(vm, SHORT_PERIOD_S, time_lost_to_pauses, GC_OVERHEAD_PCT);
    if (!episode.is_on)
        return vm->activity.omits_marking ? answer_unchecked(answer, &omits_marking)
                                          : OUTCOME_PASSED;

    struct period period = period_latest(vm, SHORT_PERIOD_S);
    double cycles = period_rise(&period, SERIES_CYCLES),
           full = period_rise(&period, SERIES_FULL_CYCLES);
    time_note_pauses(vm, answer);
    if (cycles > 0 && !isnan(full))
        answer_evidence(answer, "%.0f of its %.0f GCs were full ones.", full, cycles);
    heap_note_allocation(row, answer);
    bool is_asked_for = period_rise(&period, SERIES_EXPLICIT_PAUSE_US) >
                            period_rise(&period, SERIES_PAUSE_TOTAL_US) / 2 ||
                        vm->activity.seems_explicit;
    if (is_asked_for)
        answer_advice(answer, "Have the program ask for fewer GCs. A larger heap would not help.");
    else
        advise_on_overhead(&period, answer);
    return answer_found(answer, time_severity(vm, time_lost_to_pauses), episode.since,
                        "paused %.0f%% of the time", row->gc_time_pct);
}

const struct finding_rule gc_overhead_rule = {
    .id = "gc-overhead",
    .meaning = "GC pauses take much of the VM's time.",
    .method = "They took 10% of the last minute, without those that a shared GC forced; 50% is "
              "critical.",
    .judge = judge_gc_overhead};
