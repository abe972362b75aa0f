/* The rules on time that the host takes from a program: stopped, swapping and cpu-starved. */
#include "analysis/rules/time_host.h"

#include "analysis/rules/time.h"

enum {
    /* Above the few pages of the collector's own code that a cold start faults in. */
    SWAPPING_GC_FAULTS = 100,
    /* Faults anywhere in the process count only while much of it is in swap. */
    SWAPPING_FAULTS = 1000,
    SWAPPED_PCT = 10,
    /* Time that pauses wait for the disk or for the quota is a warning sooner than other losses,
     * because the program waits for the same outside them. */
    WAITING_PCT = 1,

    /* The shares of periods throttled and of time on the run queue that explain a wait. */
    THROTTLED_PCT = 20,
    RUN_QUEUE_PCT = 20,
    /* A program that runs at its quota is starved even if it never collects. Compiling takes all
     * the CPU that it can get, so this waits for the warm-up. */
    AT_QUOTA_PCT = 80,
    WARM_UP_S = 600,
    WARM_UP_WAITING_PCT = 3
};

static enum outcome judge_stopped(struct vm *vm, struct answer *answer) {
    if (vm->row.state != STATE_STOPPED)
        return OUTCOME_PASSED;
    answer_evidence(answer, "The kernel reports process %.0f as stopped.", vm->row.pid);
    answer_advice(answer, "Unless a debugger holds it, resume it with `kill -CONT %.0f`.",
                  vm->row.pid);
    return answer_found(answer, SEVERITY_WARNING, NAN, "stopped by a signal");
}

const struct finding_rule stopped_rule = {.id = "stopped",
                                          .meaning = "A signal or a debugger has stopped the VM.",
                                          .method = "The kernel reports the process as stopped.",
                                          .judge = judge_stopped};

static bool is_in_swap(const struct vm_row *row) {
    return percent(row->swap_bytes, row->swap_bytes + row->rss_bytes) >= SWAPPED_PCT;
}

/* One busy thread uses as much CPU time as the pause lasts, and several use more. */
bool pauses_mostly_waited(double pause_us, double cpu_us) {
    return cpu_us < pause_us / 2;
}

enum delay delay_of_pauses(const struct vm_row *row, double pause_us, double cpu_us,
                           double faults) {
    if (!isnan(pause_us + cpu_us) && !pauses_mostly_waited(pause_us, cpu_us))
        return DELAY_NONE;
    if (faults >= SWAPPING_GC_FAULTS)
        return DELAY_SWAP;
    if (row->cpu_throttled_pct >= THROTTLED_PCT)
        return DELAY_QUOTA;
    if (isnan(cpu_us))
        return DELAY_UNKNOWN;
    return row->cpu_wait_pct >= RUN_QUEUE_PCT ? DELAY_BUSY_HOST : DELAY_UNEXPLAINED;
}

static void explain_swap(const struct vm_row *row, struct answer *answer) {
    double needed = row->rss_bytes + row->swap_bytes;
    if (!(row->swap_bytes > 0 && needed > 0)) {
        answer_advice(answer, "Give it enough memory to keep its whole heap resident.");
        return;
    }
    answer_evidence(answer, "%s of the process is in swap, and %s is resident.",
                    BYTES_TEXT(row->swap_bytes), BYTES_TEXT(row->rss_bytes));
    if (needed > row->memory_limit_bytes)
        answer_advice(answer, "Raise its cgroup's memory limit from %s to more than %s.",
                      BYTES_TEXT(row->memory_limit_bytes), BYTES_TEXT(needed));
    else
        answer_advice(answer, "Free %s of memory on the host, or move the VM to one that has it.",
                      BYTES_TEXT(row->swap_bytes));
}

static void explain_quota(const struct vm_row *row, struct answer *answer) {
    /* A collector works in bursts, which less than one core always cuts up. */
    double advised_pct = fmax(100, 2 * row->cpu_quota_pct);
    answer_evidence(answer, "Its cgroup's CPU quota ran out in %.0f%% of the recent periods.",
                    row->cpu_throttled_pct);
    if (isnan(row->cpu_quota_pct))
        answer_advice(answer, "Raise its cgroup's CPU quota.");
    else
        answer_advice(answer,
                      "Raise the quota from %.0f%% to %.0f%% of a core: `CPUQuota=%.0f%%` in "
                      "systemd, or a CPU limit of %.0fm in Kubernetes.",
                      row->cpu_quota_pct, advised_pct, advised_pct, advised_pct * 10);
}

bool delay_explain(const struct vm_row *row, enum delay delay, struct answer *answer) {
    switch (delay) {
    case DELAY_SWAP:
        explain_swap(row, answer);
        return true;
    case DELAY_QUOTA:
        explain_quota(row, answer);
        return true;
    case DELAY_BUSY_HOST:
        answer_evidence(answer,
                        "Its threads waited for a CPU in %.0f%% of the time that they could run.",
                        row->cpu_wait_pct);
        answer_advice(answer, "Move other work off this host's CPUs.");
        return true;
    default:
        return false;
    }
}

/* Returns the least share of time in which the VM was paused and its collector was not running. */
static double time_lost_waiting(const struct period *period) {
    double waited =
        time_lost_to(period, SERIES_PAUSE_TOTAL_US) - time_lost_to(period, SERIES_GC_CPU_US);
    return waited < 0 ? 0 : waited;
}

static double gc_faults(const struct period *period) {
    return period_is_latest(period) ? period->vm->row.window_gc_major_faults
                                    : period_count(period, SERIES_GC_MAJOR_FAULTS);
}

static double swapping_load(const struct period *period) {
    double faults = is_in_swap(&period->vm->row) ? period_count(period, SERIES_MAJOR_FAULTS) : 0;
    return fmax(gc_faults(period) / SWAPPING_GC_FAULTS, faults / SWAPPING_FAULTS);
}

static enum outcome judge_swapping(struct vm *vm, struct answer *answer) {
    const struct vm_row *row = &vm->row;
    if (vm_row_is_log_file(row))
        return answer_unchecked(answer, &gap_not_logged);
    if (!(row->window_gc_major_faults > 0) && !is_in_swap(row))
        return OUTCOME_PASSED;
    struct episode episode = episode_find(vm, SHORT_PERIOD_S, swapping_load, 1);
    if (!episode.is_on)
        return answer_no_episode(vm, answer, episode);

    struct period period = period_latest(vm, SHORT_PERIOD_S);
    bool is_in_gc = row->window_gc_major_faults >= SWAPPING_GC_FAULTS / 2.0;
    double faults =
        is_in_gc ? row->window_gc_major_faults : period_rise(&period, SERIES_MAJOR_FAULTS);
    const char *where = is_in_gc ? " in GC pauses" : "";
    answer_evidence(answer, "It had %.0f major page faults%s in %s, and each waits for the disk.",
                    faults, where, SECONDS_TEXT(is_in_gc ? row->window_s : period.span_s));
    time_note_pauses(vm, answer);
    explain_swap(row, answer);
    enum severity severity = time_severity_of_pauses(vm, time_lost_to_pauses);
    if (severity == SEVERITY_INFO &&
        episode_find(vm, SHORT_PERIOD_S, time_lost_waiting, WAITING_PCT).is_on)
        severity = SEVERITY_WARNING;
    return answer_found(answer, severity, episode.since, "swapping: %s major faults%s",
                        unit_for_people(UNIT_COUNT, faults).text, where);
}

const struct finding_rule swapping_rule = {
    .id = "swapping",
    .meaning = "The VM waits for its memory to come back from swap.",
    .method = "Within a minute, GC pauses had 100 major page faults, or the process had 1,000 with "
              "10% of it in swap. It is a warning if pauses waited for 1% of the time, took 5%, or "
              "one was long.",
    .judge = judge_swapping};

/* Without the agent, only the pauses' length is known. */
static double quota_load(const struct period *period) {
    const struct vm_row *row = &period->vm->row;
    bool is_warm = row->uptime_s - (row->last_seen - period_end_time(period)) / 1000 >= WARM_UP_S;
    double waiting = time_lost_waiting(period);
    double in_pauses = isnan(waiting) ? time_lost_to_pauses(period) / LOSS_WARNING_PCT
                                      : waiting / (is_warm ? WAITING_PCT : WARM_UP_WAITING_PCT);
    if (!is_warm || !(row->cpu_throttled_pct >= THROTTLED_PCT))
        return in_pauses;
    double used_pct = percent(period_rise(period, SERIES_CPU_US), period->span_s * 1e6);
    return fmax(in_pauses, percent(used_pct, row->cpu_quota_pct) / AT_QUOTA_PCT);
}

/* A busy host only explains an overhead that is a finding anyway, and only if it is the largest
 * loss. Other programs' work is no trouble in itself. */
static double busy_host_load(const struct period *period) {
    double paused = time_lost_to_pauses(period), waiting = time_lost_waiting(period);
    double others = fmax(fmax(time_lost_to(period, SERIES_SAFEPOINT_SYNC_US),
                              time_lost_to(period, SERIES_VM_OPERATION_US)),
                         fmax(time_lost_to_stalls(period), paused - waiting));
    return load_of_both(paused / GC_OVERHEAD_PCT, waiting > 0 ? waiting / fmax(others, 0) : 0);
}

static enum outcome report_starved(const struct vm *vm, struct answer *answer, enum delay delay,
                                   double since) {
    const struct vm_row *row = &vm->row;
    struct period period = period_latest(vm, SHORT_PERIOD_S);
    double pause_us = period_rise(&period, SERIES_PAUSE_TOTAL_US),
           cpu_us = period_rise(&period, SERIES_GC_CPU_US);
    if (cpu_us < pause_us)
        answer_evidence(answer, "In %s, GC pauses lasted %s and got %s of CPU time.",
                        SECONDS_TEXT(period.span_s), US_TEXT(pause_us), US_TEXT(cpu_us));
    else
        time_note_pauses(vm, answer);
    delay_explain(row, delay, answer);
    enum severity severity = time_severity(vm, time_lost_to_pauses) == SEVERITY_CRITICAL
                                 ? SEVERITY_CRITICAL
                                 : SEVERITY_WARNING;
    if (delay == DELAY_QUOTA)
        return answer_found(answer, severity, since, "throttled %.0f%% by its CPU quota",
                            row->cpu_throttled_pct);
    return answer_found(answer, severity, since, "paused %.0f%% on a busy host", row->gc_time_pct);
}

static enum outcome judge_cpu_starved(struct vm *vm, struct answer *answer) {
    const struct vm_row *row = &vm->row;
    if (vm_row_is_log_file(row))
        return answer_unchecked(answer, &gap_not_logged);
    /* The series has no past of these two shares, so they count from the level at which an episode
     * would end. The time lost decides. */
    if (row->cpu_throttled_pct >= THROTTLED_PCT / 2.0) {
        struct episode episode = episode_find(vm, SHORT_PERIOD_S, quota_load, 1);
        if (episode.is_on)
            return report_starved(vm, answer, DELAY_QUOTA, episode.since);
    }
    if (!(findings_own_gc_time_pct(row) >= GC_OVERHEAD_PCT / 2.0) ||
        !(row->cpu_wait_pct >= RUN_QUEUE_PCT / 2.0))
        return OUTCOME_PASSED;
    struct episode episode = episode_find(vm, SHORT_PERIOD_S, busy_host_load, 1);
    if (episode.is_on)
        return report_starved(vm, answer, DELAY_BUSY_HOST, episode.since);
    return isnan(row->gc_cpu_us) ? answer_unchecked(answer, gap_of_agent_signal(vm))
                                 : OUTCOME_PASSED;
}

const struct finding_rule cpu_starved_rule = {
    .id = "cpu-starved",
    .meaning = "The VM cannot get the CPU time that it needs, because of its cgroup's quota or a "
               "busy host.",
    .method = "The quota ran out in 10% of the periods, and GC pauses waited for 1% of the last "
              "minute: 3% in the first 10 minutes, and without the agent they must take 5%. Or it "
              "ran out in 20%, and an older VM uses 80% of it. On a busy host, pauses took 10% of "
              "the minute, and most of the time lost was their wait for a CPU.",
    .judge = judge_cpu_starved};
