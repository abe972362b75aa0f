/* The rules on stops that a JVM's GC pauses do not include: slow-safepoint and vm-operations. */
#include "analysis/rules/time.h"
#include "model/runtimes.h"

#include <string.h>

enum {
    NOTABLE_PCT = 2,
    LONG_OPERATION_US = 2000000,
    /* A thread that merely waits for a CPU holds a safepoint up for a few time slices. */
    SCHEDULING_DELAY_US = 20000
};

static struct period latest_knowing(const struct vm *vm, enum vmc_series_value total) {
    struct period period = period_latest(vm, SHORT_PERIOD_S);
    return period_knowing(&period, total);
}

static double time_lost_reaching(const struct period *period) {
    struct period known = period_knowing(period, SERIES_SAFEPOINT_SYNC_US);
    return time_lost_to(&known, SERIES_SAFEPOINT_SYNC_US);
}

static enum outcome judge_slow_safepoint(struct vm *vm, struct answer *answer) {
    const struct vm_row *row = &vm->row;
    if (!runtime_of_row(row)->is_jvm)
        return OUTCOME_NOT_APPLICABLE;
    struct episode episode = episode_find(vm, SHORT_PERIOD_S, time_lost_reaching, NOTABLE_PCT);
    if (!episode.is_on)
        return answer_no_episode(vm, answer, episode);

    struct period period = latest_knowing(vm, SERIES_SAFEPOINT_SYNC_US);
    double us = period_rise(&period, SERIES_SAFEPOINT_SYNC_US), pct = period_pct(&period, us);
    double cycles = period_rise(&period, SERIES_CYCLES);
    answer_evidence(answer,
                    "Threads took %s of %s to reach safepoints, and those that had arrived waited.",
                    US_TEXT(us), SECONDS_TEXT(period.span_s));
    time_note_pauses(vm, answer);
    if (us / cycles < SCHEDULING_DELAY_US && row->cpu_wait_pct >= pct) {
        answer_evidence(answer, "That is %s for each GC, and its threads often wait for a CPU.",
                        US_TEXT(us / cycles));
        answer_advice(answer, "Give it more CPU time, so that every thread can run to its stop.");
    } else {
        answer_advice(answer, "Add `-XX:+UseCountedLoopSafepoints`, which lets long loops stop. If "
                              "that is on already, `-XX:+SafepointTimeout "
                              "-XX:SafepointTimeoutDelay=200` names the late threads.");
    }
    return answer_found(answer, time_severity(vm, time_lost_reaching), episode.since,
                        "%.0f%% lost to slow safepoints", pct);
}

const struct finding_rule slow_safepoint_rule = {
    .id = "slow-safepoint",
    .meaning = "Some thread is slow to stop for a safepoint, and all others wait for it. No GC "
               "pause includes that time.",
    .method = "Reaching safepoints took 2% of the last minute. It is a warning from 5%.",
    .judge = judge_slow_safepoint};

static double time_lost_to_operations(const struct period *period) {
    struct period known = period_knowing(period, SERIES_VM_OPERATION_US);
    return time_lost_to(&known, SERIES_VM_OPERATION_US);
}

static const char *advice_for(const char *operation) {
    static const struct {
        const char *word, *advice;
    } known[] = {
        {"ThreadDump",
         "Find the tool or code that dumps all threads, and have it do so less often."},
        {"PrintThreads", "Find what runs `jstack` or sends SIGQUIT, and have it do so less often."},
        {"StackTrace", "Find the profiler that samples stacks, and have it do so less often."},
        {"Deadlock", "Find the health check that looks for deadlocks, and run it less often."},
        {"HeapDump", "Take the VM out of service before you dump its heap."},
        {"HeapInspection", "Find what runs `jmap -histo`, and have it do so less often."},
        {"Bias", "Add `-XX:-UseBiasedLocking`."},
        {"Redefine", "Find the Java agent that redefines classes, and limit what it instruments."}};
    for (size_t i = 0; operation && i < COUNT_OF(known); i++)
        if (strstr(operation, known[i].word))
            return known[i].advice;
    return "Log each operation with `jcmd PID VM.log output=safepoints.log what=safepoint`, or on "
           "JDK 8 with `-XX:+PrintSafepointStatistics`.";
}

static enum outcome report_running(const struct vm *vm, struct answer *answer, double us) {
    const char *operation = vm->events.running_operation;
    answer_evidence(answer, "The operation %s has stopped all threads for %s so far.", operation,
                    US_TEXT(us));
    answer_advice(answer, "%s", advice_for(operation));
    return answer_found(answer, SEVERITY_WARNING, vm->events.running_operation_time,
                        "stopped for %s by %s", US_TEXT(us), operation);
}

static enum outcome judge_vm_operations(struct vm *vm, struct answer *answer) {
    const struct vm_row *row = &vm->row;
    const struct vm_events *events = &vm->events;
    if (!runtime_of_row(row)->is_jvm)
        return OUTCOME_NOT_APPLICABLE;
    double running_us = (row->last_seen - events->running_operation_time) * 1000;
    if (events->running_operation && running_us >= LONG_OPERATION_US)
        return report_running(vm, answer, running_us);
    struct episode episode = episode_find(vm, SHORT_PERIOD_S, time_lost_to_operations, NOTABLE_PCT);
    if (!episode.is_on)
        return answer_no_episode(vm, answer, episode);

    struct period period = latest_knowing(vm, SERIES_VM_OPERATION_US);
    double us = period_rise(&period, SERIES_VM_OPERATION_US);
    answer_evidence(answer, "Operations that are no GC stopped all threads for %s of %s.",
                    US_TEXT(us), SECONDS_TEXT(period.span_s));
    const char *operation = row->vm_operation;
    if (operation)
        answer_evidence(answer, "The costliest was %s, with up to %s at a time.", operation,
                        US_TEXT(row->vm_operation_max_us));
    answer_advice(answer, "%s", advice_for(operation));
    enum severity severity = time_severity(vm, time_lost_to_operations);
    if (severity == SEVERITY_INFO && row->vm_operation_max_us >= LONG_OPERATION_US &&
        row->last_seen - events->operation_time <= period.span_s * 1000)
        severity = SEVERITY_WARNING;
    return answer_found(answer, severity, episode.since, "%.0f%% lost to %s",
                        period_pct(&period, us), operation ? operation : "VM operations");
}

const struct finding_rule vm_operations_rule = {
    .id = "vm-operations",
    .meaning = "Operations that are no GC, such as thread dumps and heap dumps, stop the program.",
    .method = "They took 2% of the last minute. It is a warning from 5%, or if one lasts 2 s.",
    .judge = judge_vm_operations};
