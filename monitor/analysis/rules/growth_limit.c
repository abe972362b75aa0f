/* The rule on a VM that its cgroup is going to kill or throttle. */
#include "analysis/leak_trend.h"
#include "analysis/rules.h"
#include "analysis/rules/growth.h"
#include "analysis/sizing.h"
#include "analysis/thresholds.h"
#include "model/memory_rows.h"
#include "model/runtimes.h"

enum {
    FULL_PCT = 97,
    MIB = 1 << 20
};

/* RSS has mapped files too, which do not press on the limit, so it only stands in. */
static struct trend_point read_use(const struct series_sample *sample) {
    const double *value = sample->value;
    double swing = value[SERIES_ANON_RSS_PEAK_BYTES] - value[SERIES_ANON_RSS_BYTES];
    double used = isnan(value[SERIES_CGROUP_USED_BYTES]) ? value[SERIES_RSS_BYTES]
                                                         : value[SERIES_CGROUP_USED_BYTES];
    return (struct trend_point){.least = used, .most = used + swing};
}

static struct trend_point read_rest(const struct series_sample *sample) {
    return (struct trend_point){.least = memory_rest_of_cgroup(sample, false), .most = NAN};
}

static struct trend_point read_rest_beside_shared_heap(const struct series_sample *sample) {
    return (struct trend_point){.least = memory_rest_of_cgroup(sample, true), .most = NAN};
}

/* Like growth_test, but with the thresholds of memory outside the heap, and true only for growth.
 */
static bool grows(const struct vm *vm, trend_reader *read, double limit, struct growth *growth) {
    struct quantity quantity = growth_offheap;
    struct answer unused;
    quantity.read = read;
    return growth_test(vm, &quantity, limit, &unused, growth) == OUTCOME_FOUND;
}

/* Returns the most heap that can be resident. */
static double resident_heap(const struct vm *vm) {
    const struct vm_row *row = &vm->row;
    if (memory_has_shared_heap(row))
        return row->heap_committed_bytes;
    double counted = row->anon_rss_bytes - row->offheap_anon_bytes;
    return isnan(counted) ? fmin(row->heap_committed_bytes, row->rss_bytes) : counted;
}

/* Returns the least that the process needs beside its heap. Mapped files do not count, because the
 * kernel drops their pages first. */
static double beside_heap(const struct vm *vm) {
    const struct vm_row *row = &vm->row;
    if (!isnan(row->offheap_anon_bytes))
        return row->offheap_anon_bytes;
    if (memory_has_shared_heap(row))
        return fmax(row->anon_rss_bytes, 0);
    /* All that has been added since the latest account may be heap. */
    struct memory_account account = vm_memory_latest(&vm->memory);
    double heap = account.bytes[PART_HEAP] + fmax(row->rss_bytes - account.rss_bytes, 0);
    return fmax(row->anon_rss_bytes - fmin(heap, resident_heap(vm)), fmax(row->meta_used_bytes, 0));
}

/* A heap that is being touched raises the use too, but stops at its own limit. So that counts only
 * if the rest of the heap does not fit, or if something else grows. */
static struct growth growth_towards_limit(const struct vm *vm, struct room room) {
    const struct vm_row *row = &vm->row;
    struct growth growth;
    bool heap_fits = !(row->heap_max_bytes - resident_heap(vm) > room.bytes);
    if ((!heap_fits && grows(vm, read_use, room.limit, &growth)) ||
        grows(vm, growth_outside_heap(vm)->read, NAN, &growth) ||
        grows(vm, memory_has_shared_heap(row) ? read_rest_beside_shared_heap : read_rest, NAN,
              &growth))
        return growth;
    return (struct growth){0};
}

/* A heap that is not committed may never be needed, so it is a warning only if it can never fit. */
static enum severity severity_of_heap(const struct vm *vm, double limit) {
    const struct vm_row *row = &vm->row;
    double beside = beside_heap(vm);
    /* V8 sizes its heap by its live data, and its default limit exceeds many a small container. */
    if (!runtime_of_row(row)->is_jvm)
        return runtime_of_row(row)->heap_flag && row->heap_max_bytes >= limit ? SEVERITY_INFO
                                                                              : SEVERITY_NONE;
    if (!(row->heap_max_bytes + beside > limit))
        return SEVERITY_NONE;
    return row->heap_max_bytes >= limit || row->heap_committed_bytes + beside > limit
               ? SEVERITY_WARNING
               : SEVERITY_INFO;
}

static void advise_on_heap(const struct vm *vm, double limit, struct answer *answer) {
    const struct vm_row *row = &vm->row;
    const struct runtime *runtime = runtime_of_row(row);
    double beside = beside_heap(vm), usable_share = 1 - SIZING_SPARE_PCT / 100.0;
    double fitting = floor((limit * usable_share - beside) / SIZING_STEP_BYTES) * SIZING_STEP_BYTES;
    answer_evidence(answer, "The heap may grow to %s, and the VM needs at least %s beside it.",
                    BYTES_TEXT(row->heap_max_bytes), BYTES_TEXT(beside));
    struct peaks peaks = peaks_of_life(vm);
    peaks.beside_bytes = fmax(peaks.beside_bytes, beside);
    if (fitting >= fmax(SIZING_STEP_BYTES, sizing_heap(row, &peaks)) &&
        !sizing_objection(row, &peaks))
        answer_advice(answer, "Restart with %s%.0f%s%s.", runtime->heap_flag, fitting / MIB,
                      runtime->is_jvm ? "m" : "",
                      row->heap_min_bytes > fitting ? ", and an -Xms that is no larger" : "");
    else
        answer_advice(answer, "Raise the limit to %s.",
                      BYTES_TEXT(sizing_limit(row, &peaks, leak_trend_heap_limit(row))));
}

static enum severity worse(enum severity a, enum severity b) {
    return a > b ? a : b;
}

static enum outcome judge_memory_limit(struct vm *vm, struct answer *answer) {
    const struct vm_row *row = &vm->row;
    struct room room = growth_room_in_cgroup(row);
    if (vm_row_is_dead(row) || !(room.limit > 0))
        return OUTCOME_NOT_APPLICABLE;
    if (isnan(room.bytes))
        return answer_unchecked(answer, &gap_not_recorded);
    double used = room.limit - room.bytes, used_pct = percent(used, room.limit);
    struct growth growth = growth_towards_limit(vm, room);
    double seconds = growth.per_s > 0 ? fmax(room.bytes, 0) / growth.per_s : NAN;
    enum severity by_growth = growth_severity(row, growth, seconds, GROWTH_OUTSIDE_HEAP);
    enum severity by_heap = severity_of_heap(vm, room.limit);
    enum severity by_use = used_pct >= FULL_PCT                 ? SEVERITY_CRITICAL
                           : used_pct >= CGROUP_NEARLY_FULL_PCT ? SEVERITY_WARNING
                                                                : SEVERITY_NONE;
    /* Growth that is far from the limit is left to the rule on the part that grows. */
    bool is_near = by_growth > SEVERITY_INFO;
    enum severity severity = worse(worse(by_heap, by_use), is_near ? by_growth : SEVERITY_NONE);
    if (severity == SEVERITY_NONE)
        return OUTCOME_PASSED;

    answer_evidence(answer, "The cgroup uses %s, and %s is %s. There the kernel %s.",
                    BYTES_TEXT(used), room.name, BYTES_TEXT(room.limit),
                    room.limit == row->memory_limit_bytes ? "kills a process" : "slows it down");
    if (is_near)
        answer_evidence(answer, "At %s it gets there in %s.",
                        growth_rate_text(UNIT_BYTES, growth.per_s).text, SECONDS_TEXT(seconds));
    double since = is_near ? growth_since(growth) : NAN;
    if (by_heap == severity || by_heap > SEVERITY_INFO) {
        advise_on_heap(vm, room.limit, answer);
        return answer_found(answer, severity, row->start_time, "%s %s cannot fit %s limit",
                            runtime_of_row(row)->is_jvm ? "-Xmx" : "heap",
                            BYTES_TEXT(row->heap_max_bytes), BYTES_TEXT(room.limit));
    }
    double own = isnan(row->anon_rss_bytes)
                     ? row->rss_bytes
                     : row->anon_rss_bytes + (memory_has_shared_heap(row) ? resident_heap(vm) : 0);
    if (own < used / 2)
        answer_advice(answer,
                      "Look at the cgroup's other processes and its files in tmpfs: this "
                      "VM's own memory is only %s.",
                      BYTES_TEXT(own));
    else
        answer_advice(answer, "Raise the limit, or see with `vmctop show memory` which part can "
                              "shrink.");
    if (is_near)
        return answer_found(answer, severity, since, "cgroup full in %s: %s of %s",
                            SECONDS_TEXT(seconds), BYTES_TEXT(used), BYTES_TEXT(room.limit));
    return answer_found(answer, severity, since, "cgroup %.0f%% full: %s of %s", used_pct,
                        BYTES_TEXT(used), BYTES_TEXT(room.limit));
}

const struct finding_rule memory_limit_rule = {
    .id = "memory-limit",
    .meaning = "The VM's cgroup is going to reach its memory limit, where the kernel kills a "
               "process, or its `memory.high`, where the kernel slows it down.",
    .method = "The cgroup is 90% full (critical at 97%), or its use [keeps growing](growth.md) and "
              "gets there soon, or `-Xmx` and what the JVM needs beside the heap exceed the limit. "
              "The last is `info` while the committed heap fits and `-Xmx` is under the limit, "
              "and for Node.js, whose heap limit must itself exceed the cgroup's.",
    .judge = judge_memory_limit};
