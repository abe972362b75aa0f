/* A VM that shut down in order has none of these findings, unless it ran out of memory first. */
#include "analysis/rules/end.h"

#include "analysis/leak_trend.h"
#include "analysis/rules.h"
#include "analysis/rules/heap.h"
#include "common/os/signals.h"
#include "model/memory_rows.h"
#include "model/runtimes.h"

#include <stdio.h>
#include <string.h>

enum {
    /* How full the last GC left the heap of a VM that ran out of memory, shortly before it ended.
     */
    EXHAUSTED_OLD_PCT = 95,
    EXHAUSTED_HEAP_PCT = 80,
    EXHAUSTED_WITHIN_MS = 10000,
    /* A VM that has run on for longer has got over an OutOfMemoryError. */
    RECENT_ERROR_MS = 600000,
    /* The kernel only counts its kills. One is this VM's if it fell soon after the VM was last
     * seen, or if the VM was then close to its limit. */
    PROMPT_COUNT_MS = 30000,
    AT_LIMIT_PCT = 90,
    NEAR_LIMIT_PCT = 75,
    HALF_LIMIT_PCT = 50,
    NOTABLE_RISE_PCT = 10
};

bool findings_exited_out_of_memory(const struct vm_row *row) {
    return row->state == STATE_EXITED && row->old_after_gc_pct >= EXHAUSTED_OLD_PCT &&
           percent(row->live_bytes, leak_trend_heap_limit(row)) >= EXHAUSTED_HEAP_PCT &&
           row->last_seen - row->live_time < EXHAUSTED_WITHIN_MS;
}

/* Returns 0 for a number that is unknown or no signal, as a recording may hold. */
static int as_signal(double number) {
    return number >= 1 && number < NSIG ? (int)number : 0;
}

static struct cell_text signal_name(int number) {
    struct cell_text name;
    if (sigabbrev_np(number))
        snprintf(name.text, sizeof name.text, "SIG%s", sigabbrev_np(number));
    else
        snprintf(name.text, sizeof name.text, "signal %d", number);
    return name;
}

/* A JVM answers an orderly signal with the status that a shell would show for it. */
static bool was_asked_to_end(const struct vm_row *row) {
    return signal_is_orderly(as_signal(row->exit_status - STATUS_OF_SIGNAL));
}

static bool has_crashed(const struct vm_row *row) {
    return vm_row_is_dead(row) && (row->crash_log || signal_is_crash(as_signal(row->exit_signal)));
}

/* Whether it died without a word, as far as is known, and a post-mortem has looked into that. */
static bool may_be_killed(const struct vm_row *row) {
    return row->state == STATE_DIED && !isnan(row->post_mortem_time) && !has_crashed(row) &&
           (isnan(row->exit_status) || as_signal(row->exit_signal));
}

static bool may_be_oom_killed(const struct vm_row *row) {
    return may_be_killed(row) && (isnan(row->exit_signal) || row->exit_signal == SIGKILL) &&
           row->cgroup_oom_kills != 0 && row->host_oom_kills != 0;
}

static bool was_oom_killed(const struct vm_row *row) {
    double used_pct = percent(row->cgroup_used_bytes, row->memory_limit_bytes);
    bool is_prompt = row->post_mortem_time - row->last_seen <= PROMPT_COUNT_MS;
    /* Others may have come and gone in a cgroup that is empty now. The last reading of a runtime
     * without a heartbeat says nothing against it. */
    bool was_only_victim =
        row->cgroup_oom_kills == 1 && row->cgroup_empty == 1 &&
        (used_pct >= HALF_LIMIT_PCT || runtime_find(row->runtime)->is_silent_when_idle);
    return may_be_oom_killed(row) &&
           (used_pct >= AT_LIMIT_PCT || was_only_victim ||
            (row->cgroup_oom_kills > 0 && is_prompt) ||
            (row->host_oom_kills > 0 && is_prompt && used_pct >= NEAR_LIMIT_PCT));
}

static void describe_kills(const struct vm_row *row, struct answer *answer) {
    bool has_group = !isnan(row->cgroup_oom_kills);
    double kills = has_group ? row->cgroup_oom_kills : row->host_oom_kills;
    if (!isnan(kills))
        answer_evidence(answer,
                        "The OOM killer has killed %.0f process%s %s since the VM was last seen.%s",
                        kills, kills == 1 ? "" : "es", has_group ? "in its cgroup" : "on this host",
                        has_group ? "" : " Its cgroup has gone, or is not visible from here.");
    if (row->cgroup_used_bytes >= 0 && row->memory_limit_bytes > 0)
        answer_evidence(answer, "When the VM was last seen, the cgroup used %s of %s (%.0f%%).",
                        BYTES_TEXT(row->cgroup_used_bytes), BYTES_TEXT(row->memory_limit_bytes),
                        percent(row->cgroup_used_bytes, row->memory_limit_bytes));
}

static void describe_exit(const struct vm *vm, struct answer *answer) {
    const struct vm_row *row = &vm->row;
    if (as_signal(row->exit_signal))
        answer_evidence(answer, "The process ended by %s.",
                        signal_name(as_signal(row->exit_signal)).text);
    else if (!isnan(row->exit_status))
        answer_evidence(answer, "The process exited with status %.0f.", row->exit_status);
    if (vm->activity.died_in_pause)
        answer_evidence(answer, "It was in a GC pause.");
}

/* Other runtimes than the JVM know only how much heap they have committed. */
static struct memory_rise rise_in_or_outside_heap(const struct vm *vm) {
    const struct vm_series *series = vm_series(vm);
    struct memory_rise none = {NULL, NAN, NAN, NAN};
    if (!series->count)
        return none;
    const struct series_sample *from = &series->samples[0];
    while (from + 1 < series->samples + series->count &&
           from[1].time <= series->samples[0].time + series_span_ms(series) / 2)
        from++;
    double span_s = (series->samples[series->count - 1].time - from->time) / 1000;
    double rss = series_latest(series, SERIES_RSS_BYTES), old_rss = from->value[SERIES_RSS_BYTES];
    double heap = series_latest(series, SERIES_HEAP_COMMITTED_BYTES);
    double old_heap = from->value[SERIES_HEAP_COMMITTED_BYTES];
    if (!(percent(rss - old_rss, rss) >= NOTABLE_RISE_PCT))
        return none;
    if (heap - old_heap >= (rss - old_rss) / 2)
        return (struct memory_rise){"the heap", old_heap, heap, span_s};
    if (old_rss > old_heap && rss > heap)
        return (struct memory_rise){"memory outside the heap", old_rss - old_heap, rss - heap,
                                    span_s};
    return (struct memory_rise){"its RSS", old_rss, rss, span_s};
}

static void advise_on_kill(const struct vm_row *row, const struct memory_rise *rise,
                           struct answer *answer) {
    if (isnan(row->memory_limit_bytes))
        answer_advice(answer, "It had no memory limit, so the host ran out. `journalctl -k` lists "
                              "what each process used at the kill.");
    else if (row->heap_max_bytes >= row->memory_limit_bytes && runtime_find(row->runtime)->is_jvm)
        answer_advice(answer,
                      "A heap of %s cannot fit in %s. Replace -Xmx with "
                      "-XX:MaxRAMPercentage=60, or raise the limit.",
                      BYTES_TEXT(row->heap_max_bytes), BYTES_TEXT(row->memory_limit_bytes));
    else if (rise->what)
        answer_advice(answer,
                      "Find out why %s grows: watch `vmctop show memory` in the next run. "
                      "If it levels off, raise the limit above %s.",
                      rise->what, BYTES_TEXT(row->memory_limit_bytes));
    else
        answer_advice(answer,
                      "Raise the limit above %s, and watch `vmctop show memory` in the next run.",
                      BYTES_TEXT(row->memory_limit_bytes));
}

static enum outcome judge_oom_killed(struct vm *vm, struct answer *answer) {
    const struct vm_row *row = &vm->row;
    if (!was_oom_killed(row))
        return OUTCOME_NOT_APPLICABLE;
    struct memory_rise rise =
        runtime_find(row->runtime)->is_jvm ? memory_largest_rise(vm) : rise_in_or_outside_heap(vm);
    describe_kills(row, answer);
    if (rise.what)
        answer_evidence(answer, "In its last %s, %s grew from %s to %s.", SECONDS_TEXT(rise.span_s),
                        rise.what, BYTES_TEXT(rise.from_bytes), BYTES_TEXT(rise.to_bytes));
    if (row->heap_used_bytes >= 0 && row->heap_max_bytes > 0)
        answer_evidence(answer, "The heap held %s of at most %s.", BYTES_TEXT(row->heap_used_bytes),
                        BYTES_TEXT(row->heap_max_bytes));
    describe_exit(vm, answer);
    advise_on_kill(row, &rise, answer);
    bool has_limit = !isnan(row->memory_limit_bytes);
    return answer_found(answer, SEVERITY_CRITICAL, row->last_seen, "OOM-killed%s%s%s%s%s",
                        has_limit ? " at " : "",
                        has_limit ? BYTES_TEXT(row->memory_limit_bytes) : "", rise.what ? ": " : "",
                        rise.what ? rise.what : "", rise.what ? " grew" : "");
}

const struct finding_rule oom_killed_rule = {
    .id = "oom-killed",
    .meaning = "The kernel killed the process, because its cgroup or the host ran out of memory.",
    .method =
        "The cgroup's `oom_kill` counter has risen since the VM was last seen, and that was "
        "at most 30 s ago, or it was at 90% of its limit. One kill that left the cgroup empty "
        "counts too, from 50%, or for CPython. "
        "If the cgroup has gone, the host's counter must not have stood still, and the cgroup "
        "must have been at 90% of its limit, or at 75% within the last 30 s. The summary names the "
        "part of its memory that had grown.",
    .judge = judge_oom_killed};

static const char *space_name(enum memory_space space) {
    static const char *const names[VMC_MEMORIES] = {[SPACE_HEAP] = "heap",
                                                    [SPACE_METASPACE] = "metaspace",
                                                    [SPACE_CLASS_SPACE] = "metaspace for classes",
                                                    [SPACE_DIRECT] = "direct memory",
                                                    [SPACE_THREADS] = "threads"};
    return space > SPACE_OTHER && (int)space < VMC_MEMORIES ? names[space] : NULL;
}

static void describe_use(struct answer *answer, const char *what, double used, double limit) {
    if (used >= 0 && limit > 0)
        answer_evidence(answer, "%s last held %s of at most %s.", what, BYTES_TEXT(used),
                        BYTES_TEXT(limit));
}

/* Advises twice the limit, in whole megabytes. */
static void advise_doubling(struct answer *answer, const char *flag, double limit,
                            const char *if_it_recurs) {
    if (limit > 0)
        answer_advice(answer, "Try %s%.0fm.", flag, ceil(2 * limit / (1 << 20)));
    else
        answer_advice(answer, "Raise %.*s.", (int)strcspn(flag, "="), flag);
    answer_advice(answer, "If that fills up too, %s.", if_it_recurs);
}

static void describe_heap(const struct vm *vm, struct answer *answer) {
    const struct vm_row *row = &vm->row;
    const struct runtime *runtime = runtime_find(row->runtime);
    if (row->peak_live_bytes > 0)
        answer_evidence(answer, "Collections left up to %s of the heap in use.",
                        BYTES_TEXT(row->peak_live_bytes));
    const char *look =
        runtime->is_jvm
            ? "add -XX:+HeapDumpOnOutOfMemoryError and open the dump with `vmctop heap suspects`"
        : runtime->is_limited_by_old ? "add --heapsnapshot-near-heap-limit=1 to see what fills it"
                                     : NULL;
    bool may_leak = look && leak_trend_of(vm).per_s > 0;
    if (may_leak)
        answer_advice(answer,
                      "Its live data grew steadily, as in a leak, so first %s. More heap helps "
                      "only if it needs that data.",
                      look);
    if (leak_trend_heap_limit(row) > 0)
        heap_advise_larger(vm, answer);
    else
        answer_advice(answer, "Raise the heap's limit.");
    if (look && !may_leak)
        answer_advice(answer, "If that fills up too, %s.", look);
}

static void describe_space(const struct vm *vm, enum memory_space space, struct answer *answer) {
    const struct vm_row *row = &vm->row;
    static const char loaders_leak[] =
        "class loaders leak: `jcmd PID VM.classloader_stats` lists them";
    switch (space) {
    case SPACE_HEAP:
        describe_heap(vm, answer);
        break;
    case SPACE_METASPACE:
        describe_use(answer, "Metaspace", row->meta_used_bytes, row->meta_max_bytes);
        advise_doubling(answer, "-XX:MaxMetaspaceSize=", row->meta_max_bytes, loaders_leak);
        break;
    case SPACE_CLASS_SPACE:
        describe_use(answer, "The class space", row->class_space_bytes, row->class_space_max_bytes);
        advise_doubling(answer, "-XX:CompressedClassSpaceSize=", row->class_space_max_bytes,
                        loaders_leak);
        break;
    case SPACE_DIRECT:
        describe_use(answer, "Direct buffers", row->direct_bytes, row->direct_max_bytes);
        advise_doubling(answer, "-XX:MaxDirectMemorySize=", row->direct_max_bytes,
                        "look in `vmctop heap` for what keeps the DirectByteBuffers");
        break;
    case SPACE_THREADS:
        if (row->java_threads > 0)
            answer_evidence(answer, "It last had %.0f threads.", row->java_threads);
        answer_advice(answer, "Bound the pool that starts the threads. If it needs them all, raise "
                              "TasksMax, the container's limit on pids or `ulimit -u`.");
        break;
    default:
        answer_advice(answer, "Look up the error in the VM's own output, which names the memory. "
                              "The kernel refuses what exceeds `ulimit -v`, or what the host can "
                              "commit.");
    }
}

/* Whether the VM ended right after an error. A heap dump may come between the two. */
static bool ended_on_error(const struct vm_row *row) {
    double dump_ms = 2 * fmax(row->vm_operation_max_us, 0) / 1000;
    return row->last_seen - row->out_of_memory_time < EXHAUSTED_WITHIN_MS + dump_ms;
}

/* Without an agent, only the heap's last figures can show that a failed exit was for memory. */
static bool infer_exhausted_heap(const struct vm *vm, struct answer *answer) {
    const struct vm_row *row = &vm->row;
    double futile_time = vm->notable.last_resorts.futile_time;
    bool may_have_failed = !(row->exit_status == 0) && !was_asked_to_end(row) && !has_crashed(row);
    if (text_equals(row->source, SOURCE_LOG) && futile_time && may_have_failed &&
        (vm_row_is_dead(row) || vm_row_is_log_file(row)) &&
        row->last_seen - futile_time < EXHAUSTED_WITHIN_MS) {
        answer_evidence(answer,
                        "At %s the JVM's last resort, a full GC that clears all soft references, "
                        "freed nothing. The log ends %s later.",
                        unit_for_people(UNIT_TIME, futile_time).text,
                        SECONDS_TEXT(fmax(row->last_seen - futile_time, 0) / 1000));
        return true;
    }
    if (row->state != STATE_EXITED || row->exit_status == 0 || was_asked_to_end(row))
        return false;
    if (findings_exited_out_of_memory(row)) {
        answer_evidence(answer,
                        "It ended right after a collection that left %.0f%% of the old "
                        "generation in use.",
                        row->old_after_gc_pct);
        return true;
    }
    if (vm_row_has_agent(row) || isnan(row->exit_status))
        return false;
    struct growth leak = leak_trend_of(vm);
    double seconds_left = leak_trend_seconds_left(row, leak);
    if (!(leak.per_s > 0 && seconds_left * 1000 < EXHAUSTED_WITHIN_MS))
        return false;
    answer_evidence(answer, "It failed when its growing live data was %s from filling the heap.",
                    SECONDS_TEXT(seconds_left));
    return true;
}

static enum outcome answer_no_error(const struct vm_row *row, struct answer *answer) {
    static const struct gap unseen = {"its errors were not visible",
                                      "Read the end of its standard error. Under `vmctop run`, the "
                                      "agent sees each OutOfMemoryError."};
    if (!runtime_find(row->runtime)->is_jvm || !row->source || vm_row_has_agent(row))
        return OUTCOME_NOT_APPLICABLE;
    if (!vm_row_is_dead(row) && !vm_row_is_log_file(row))
        return answer_unchecked(answer, &gap_no_agent);
    return row->exit_status == 0 || was_asked_to_end(row) ? OUTCOME_NOT_APPLICABLE
                                                          : answer_unchecked(answer, &unseen);
}

static enum outcome judge_out_of_memory(struct vm *vm, struct answer *answer) {
    const struct vm_row *row = &vm->row;
    bool is_reported = row->out_of_memory_errors > 0;
    if (!is_reported && !infer_exhausted_heap(vm, answer))
        return answer_no_error(row, answer);
    enum memory_space space = is_reported ? row->out_of_memory_space : SPACE_HEAP;
    double time = is_reported ? row->out_of_memory_time : row->live_time;
    /* A JVM that has no room left to print the error's message does not name the memory. */
    if (space == SPACE_OTHER && text_equals(row->source, SOURCE_LOG) &&
        fabs(time - vm->notable.last_resorts.futile_time) < EXHAUSTED_WITHIN_MS &&
        vm->notable.last_resorts.futile_time)
        space = SPACE_HEAP;
    /* A later crash or kill is how the VM ended, and so must lead. */
    bool is_past =
        row->last_seen - time > RECENT_ERROR_MS ||
        (is_reported && !ended_on_error(row) && (has_crashed(row) || may_be_killed(row)));
    if (row->out_of_memory_errors == 1)
        answer_evidence(answer, "An allocation failed at %s.",
                        unit_for_people(UNIT_TIME, time).text);
    else if (is_reported)
        answer_evidence(answer, "%.0f allocations have failed, the last at %s.",
                        row->out_of_memory_errors, unit_for_people(UNIT_TIME, time).text);
    describe_space(vm, space, answer);
    if (vm_row_is_dead(row))
        describe_exit(vm, answer);
    else if (!vm_row_is_log_file(row))
        answer_evidence(answer,
                        "The VM runs on, but the threads that got the error may have ended.");
    const char *name = space_name(space);
    return answer_found(answer, is_past ? SEVERITY_INFO : SEVERITY_CRITICAL, time, "%s%s%s",
                        is_past ? "was out of memory" : "out of memory", name ? ": " : "",
                        name ? name : "");
}

const struct finding_rule out_of_memory_rule = {
    .id = "out-of-memory",
    .meaning = "An allocation failed for good, whether or not the VM survived it.",
    .method =
        "The agent reports an OutOfMemoryError, V8's abort on a full heap or an uncaught "
        "MemoryError, or the crash log names one. It is critical until the VM has run on for "
        "10 minutes or has died of something else, and then `info`. Without a report, a VM "
        "that exits unasked within 10 s of a collection that left 95% of the old generation "
        "and 80% of the heap in use counts too, unless its status is 0. So does a watched JVM "
        "with no agent that fails within 10 s of when a leak fills its heap, or with the "
        "status of `-XX:+ExitOnOutOfMemoryError`. A GC log shows it by the JVM's own report, or by "
        "ending within 10 s of two full GCs in a row that freed nothing of a full heap. The "
        "summary names what ran out: the heap, metaspace, direct memory or threads.",
    .judge = judge_out_of_memory};

static enum outcome judge_crashed(struct vm *vm, struct answer *answer) {
    const struct vm_row *row = &vm->row;
    /* A runtime that gives up for lack of memory aborts, which is no crash of its own. */
    if (!has_crashed(row) || (!row->crash_log && row->exit_signal != SIGSEGV &&
                              row->exit_signal != SIGBUS && ended_on_error(row)))
        return OUTCOME_NOT_APPLICABLE;
    /* HotSpot ends with SIGABRT whatever the fault was. */
    int signal = as_signal(row->crash_log ? row->crash_signal : row->exit_signal);
    if (row->crash_log)
        answer_evidence(answer, "It wrote the crash log %s.", row->crash_log);
    if (row->crash_cause)
        answer_evidence(answer, "The cause in that log is: %s.", row->crash_cause);
    describe_exit(vm, answer);
    if (row->crash_log)
        answer_advice(answer,
                      "Read the stack in %s. A top frame marked C points to a native "
                      "library, and V or J to the JVM or to misuse of Unsafe.",
                      row->crash_log);
    else
        answer_advice(answer, "Read the end of its standard error, and look for a core dump with "
                              "`coredumpctl list`.");
    return answer_found(answer, SEVERITY_CRITICAL, row->last_seen, "crashed%s%s%s%s",
                        signal ? " with " : "", signal ? signal_name(signal).text : "",
                        row->crash_log ? ": see " : "", row->crash_log ? row->crash_log : "");
}

const struct finding_rule crashed_rule = {
    .id = "crashed",
    .meaning = "The process ended by a fault or an abort.",
    .method =
        "The JVM wrote an `hs_err` file as it ended, or the process ended by SIGSEGV, SIGBUS, "
        "SIGILL, SIGFPE, SIGABRT, SIGTRAP or SIGSYS. The summary names the signal and a JVM's "
        "crash log.",
    .judge = judge_crashed};

static enum outcome judge_killed(struct vm *vm, struct answer *answer) {
    const struct vm_row *row = &vm->row;
    int signal = as_signal(row->exit_signal);
    /* SIGKILL goes without saying, so that a watcher and one look have the same findings. */
    bool is_unusual = signal && signal != SIGKILL;
    /* A VM that had just run out of memory has given up, or has had itself killed. */
    if (!may_be_killed(row) || was_oom_killed(row) || (!is_unusual && ended_on_error(row)))
        return OUTCOME_NOT_APPLICABLE;
    bool suspects_kernel =
        may_be_oom_killed(row) && (row->cgroup_oom_kills > 0 || row->host_oom_kills > 0);
    bool may_be_fault = !signal && runtime_find(row->runtime)->lacks_crash_log;
    answer_evidence(answer, "It ended without shutting down, and no sign of a crash was found.");
    describe_exit(vm, answer);
    if (!signal)
        answer_evidence(answer, "Only a vmctop that was watching at the time learns the signal.");
    if (!is_unusual)
        describe_kills(row, answer);
    if (suspects_kernel)
        answer_advice(answer,
                      "Look for its pid in `journalctl -k`, which names the OOM killer's victims.");
    else if (may_be_fault)
        answer_advice(answer, "Look for a fault in `journalctl -k` and `coredumpctl list`. Its "
                              "supervisor's log has the signal that ended it.");
    else
        answer_advice(answer,
                      "Look in its supervisor's log for who sent the signal, as after a failed "
                      "health check or a stop that timed out.");
    return answer_found(answer, SEVERITY_CRITICAL, row->last_seen, "killed%s%s%s%s%s",
                        may_be_fault && !suspects_kernel ? " or crashed" : "",
                        is_unusual ? " by " : "", is_unusual ? signal_name(signal).text : "",
                        suspects_kernel ? ", perhaps for lack of memory" : "",
                        vm->activity.died_in_pause ? " in a GC pause" : "");
}

const struct finding_rule killed_rule = {
    .id = "killed",
    .meaning = "The process ended without shutting down, as by SIGKILL, and nothing proves a crash "
               "or an OOM kill.",
    .method = "The VM has gone without a goodbye or an exit status. A crash that leaves no trace "
              "looks the same, unless a vmctop was watching. If the OOM killer has acted since, "
              "but perhaps on another process, the summary says so.",
    .judge = judge_killed};

const char *end_describe(struct vm *vm) {
    const struct vm_row *row = &vm->row;
    if (row->state != STATE_DIED && row->state != STATE_EXITED)
        return "gone; its end was not recorded";
    if (was_asked_to_end(row) || as_signal(row->exit_signal))
        snprintf(vm->why, sizeof vm->why, "exited on %s",
                 signal_name(as_signal(row->exit_status - STATUS_OF_SIGNAL)).text);
    else if (row->exit_status > 0)
        snprintf(vm->why, sizeof vm->why, "exited with status %.0f", row->exit_status);
    else if (row->state == STATE_EXITED)
        return "exited";
    else if (row->exit_status == 0)
        return "exited without shutting down";
    else
        return vm->activity.died_in_pause ? "died in a GC pause" : "killed or crashed";
    return vm->why;
}
