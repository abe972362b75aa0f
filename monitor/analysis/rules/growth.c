#include "analysis/rules/growth.h"

#include "model/memory_rows.h"
#include "model/runtimes.h"

#include <stdio.h>

enum {
    MIN_SPAN_MS = 20000,
    WARM_UP_S = 30 * MINUTE_S,

    /* A forecast is trusted for this many times as long as the growth has lasted. In a young VM,
     * old collections prove more than a count of pages does. */
    REACH = 8,
    YOUNG_REACH_IN_HEAP = 5,
    YOUNG_REACH_OUTSIDE_HEAP = 1,
    /* The shortest growth has to earn that reach, by one for each so many seconds. */
    SPAN_PER_REACH_S = 5,
    /* Growth of under a day may be that day's load, which the night will undo. */
    WARNING_WITHIN_A_DAY_S = 4 * HOUR_S,
    WARNING_S = 14 * DAY_S,
    CRITICAL_S = 15 * MINUTE_S,

    /* Compilers and buffers take tens of megabytes while a program warms up. */
    MIN_RISE_BYTES = 32 << 20,
    MIN_YOUNG_RISE_BYTES = 64 << 20,
    /* What a JVM needs beside its heap and metaspace, at the least. */
    JVM_BASE_BYTES = 40 << 20,
    JVM_FILES_BYTES = 24 << 20,
    COLLECTOR_TABLES_PCT = 5
};

static struct trend_point read_offheap(const struct series_sample *sample) {
    return (struct trend_point){.least = sample->value[SERIES_OFFHEAP_ANON_BYTES],
                                .most = sample->value[SERIES_OFFHEAP_ANON_PEAK_BYTES]};
}

/* RSS rises as a JVM touches heap that it has committed, so only what lies beyond all of that heap
 * counts. Older recordings do not tell mapped files from the rest. */
static struct trend_point beyond_jvm(const struct series_sample *sample, bool is_heap_shared) {
    const double *value = sample->value;
    double heap = value[SERIES_HEAP_COMMITTED_BYTES];
    double own = value[SERIES_ANON_RSS_BYTES] - (is_heap_shared ? 0 : heap);
    if (isnan(value[SERIES_ANON_RSS_BYTES]))
        own = value[SERIES_RSS_BYTES] - heap - JVM_FILES_BYTES;
    double beyond = own + fmax(value[SERIES_SWAP_BYTES], 0) - heap * COLLECTOR_TABLES_PCT / 100 -
                    fmax(value[SERIES_META_USED_BYTES], 0) - JVM_BASE_BYTES;
    double swing = value[SERIES_ANON_RSS_PEAK_BYTES] - value[SERIES_ANON_RSS_BYTES];
    return (struct trend_point){.least = beyond < 0 ? 0 : beyond, .most = beyond + swing};
}

static struct trend_point read_jvm_beyond_heap(const struct series_sample *sample) {
    return beyond_jvm(sample, false);
}

static struct trend_point read_jvm_beside_shared_heap(const struct series_sample *sample) {
    return beyond_jvm(sample, true);
}

static struct trend_point read_beyond_heap(const struct series_sample *sample) {
    const double *value = sample->value;
    double anonymous = value[SERIES_ANON_RSS_BYTES];
    double rest = fmax(value[SERIES_SWAP_BYTES], 0) - fmax(value[SERIES_HEAP_COMMITTED_BYTES], 0);
    double beyond = (isnan(anonymous) ? value[SERIES_RSS_BYTES] : anonymous) + rest;
    return (struct trend_point){.least = beyond < 0 ? 0 : beyond,
                                .most = value[SERIES_ANON_RSS_PEAK_BYTES] + rest};
}

const struct quantity growth_offheap = {read_offheap, MIN_RISE_BYTES, MIN_YOUNG_RISE_BYTES};

const struct quantity *growth_outside_heap(const struct vm *vm) {
    static const struct quantity of_jvm = {read_jvm_beyond_heap, MIN_RISE_BYTES,
                                           MIN_YOUNG_RISE_BYTES},
                                 of_zgc = {read_jvm_beside_shared_heap, MIN_RISE_BYTES,
                                           MIN_YOUNG_RISE_BYTES},
                                 of_others = {read_beyond_heap, MIN_RISE_BYTES,
                                              MIN_YOUNG_RISE_BYTES};
    if (!isnan(series_latest(vm_series(vm), SERIES_OFFHEAP_ANON_BYTES)))
        return &growth_offheap;
    if (!runtime_of_row(&vm->row)->is_jvm)
        return &of_others;
    return memory_has_shared_heap(&vm->row) ? &of_zgc : &of_jvm;
}

bool growth_is_young(const struct vm_row *row) {
    return row->uptime_s < WARM_UP_S;
}

bool growth_applies(const struct vm_row *row) {
    return row->state != STATE_EXITED || vm_row_is_log_file(row);
}

bool growth_has_ended(const struct vm_row *row) {
    return vm_row_is_dead(row) && !vm_row_is_log_file(row);
}

enum outcome growth_test(const struct vm *vm, const struct quantity *quantity, double limit,
                         struct answer *answer, struct growth *growth) {
    const struct vm_row *row = &vm->row;
    *growth = (struct growth){0};
    /* Nothing in so young a VM can have grown for long enough. */
    if (row->uptime_s * 1000 < MIN_SPAN_MS && !vm_row_is_log_file(row))
        return OUTCOME_PASSED;
    struct trend_points points;
    trend_read(&points, vm_series(vm), quantity->read, INFINITY);
    if (!points.count)
        return answer_unchecked(answer, gap_of_agent_signal(vm));
    double seen_ms = points.at[points.count - 1].time - points.at[0].time;
    if (seen_ms < MIN_SPAN_MS && seen_ms < row->uptime_s * 1000 / 2)
        return answer_unchecked(answer, &gap_too_early);
    double min_rise = growth_is_young(row) ? quantity->min_rise_when_young : quantity->min_rise;
    *growth = trend_fit(&points, (struct trend_criteria){MIN_SPAN_MS, min_rise, limit, false});
    bool is_current = row->last_seen - growth->time < growth->span_ms;
    return growth->per_s > 0 && is_current ? OUTCOME_FOUND : OUTCOME_PASSED;
}

struct room growth_room_in_cgroup(const struct vm_row *row) {
    double limit = fmin(row->memory_limit_bytes, row->memory_high_bytes);
    bool is_high = limit == row->memory_high_bytes && limit != row->memory_limit_bytes;
    double used = isnan(row->cgroup_used_bytes) ? row->rss_bytes : row->cgroup_used_bytes;
    /* memory.high may belong to another cgroup than the one whose use the row gives. */
    if (is_high && !isnan(row->limit_used_pct))
        used = limit * row->limit_used_pct / 100;
    return (struct room){limit - used, limit,
                         is_high ? "the cgroup's memory.high" : "the cgroup's limit"};
}

struct room growth_nearer(struct room a, struct room b) {
    return isnan(a.bytes) || b.bytes < a.bytes ? b : a;
}

struct room growth_room_in_memory(const struct vm_row *row) {
    struct room host = {row->host_available_bytes, row->host_memory_bytes, "the host's memory"};
    return growth_nearer(growth_room_in_cgroup(row), host);
}

enum severity growth_severity(const struct vm_row *row, struct growth growth, double seconds_left,
                              enum growth_place place) {
    double span_s = growth.span_ms / 1000;
    double reach = !growth_is_young(row)     ? REACH
                   : place == GROWTH_IN_HEAP ? YOUNG_REACH_IN_HEAP
                                             : YOUNG_REACH_OUTSIDE_HEAP;
    double trusted_s = span_s * fmin(reach, span_s / SPAN_PER_REACH_S);
    double warning_s = fmin(trusted_s, span_s < DAY_S ? WARNING_WITHIN_A_DAY_S : WARNING_S);
    if (growth_has_ended(row) || !(seconds_left <= warning_s))
        return SEVERITY_INFO;
    return seconds_left <= fmin(warning_s / 4, CRITICAL_S) ? SEVERITY_CRITICAL : SEVERITY_WARNING;
}

struct cell_text growth_rate_text(enum unit unit, double per_s) {
    static const struct {
        double seconds;
        const char *name;
    } periods[] = {{MINUTE_S, "min"}, {HOUR_S, "h"}, {DAY_S, "day"}};
    double enough = unit == UNIT_BYTES ? 1 << 20 : 10;
    size_t i = 0;
    while (i + 1 < COUNT_OF(periods) && per_s * periods[i].seconds < enough)
        i++;
    struct cell_text rate;
    snprintf(rate.text, sizeof rate.text, "+%.30s/%.3s",
             unit_for_people(unit, per_s * periods[i].seconds).text, periods[i].name);
    return rate;
}

void growth_describe(struct answer *answer, const char *subject, enum unit unit,
                     struct growth growth) {
    answer_evidence(answer, "%s grew from %s to %s in %s.", subject,
                    unit_for_people(unit, growth.level - growth.rise).text,
                    unit_for_people(unit, growth.level).text, SECONDS_TEXT(growth.span_ms / 1000));
}

enum outcome growth_found(const struct vm_row *row, struct answer *answer, const char *label,
                          struct growth growth, struct room room) {
    double seconds = growth_has_ended(row) ? NAN : (room.bytes < 0 ? 0 : room.bytes) / growth.per_s;
    enum severity severity = growth_severity(row, growth, seconds, GROWTH_OUTSIDE_HEAP);
    struct cell_text rate = growth_rate_text(UNIT_BYTES, growth.per_s);
    if (!isnan(seconds))
        answer_evidence(answer, "At this rate it reaches %s of %s in %s.", room.name,
                        BYTES_TEXT(room.limit), SECONDS_TEXT(seconds));
    if (severity == SEVERITY_INFO)
        return answer_found(answer, severity, growth_since(growth), "%s %s", label, rate.text);
    return answer_found(answer, severity, growth_since(growth), "%s %s; full in %s", label,
                        rate.text, SECONDS_TEXT(seconds));
}
