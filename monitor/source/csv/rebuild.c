#include "source/csv/rebuild.h"

#include "common/hotspot/collector.h"
#include "common/shm/histogram.h"
#include "model/findings.h"
#include "model/sharing.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_VMS = 250000,
    MAX_POOLS = 10000,
    MAX_CLOSURES = 500000,
    MAX_FINDINGS = 256,
    /* Cycles are numbered in the order in which they end. If one seems to have ended this much
     * before its predecessor, the clock was set back. */
    STEP_BACK_MS = 60000,
    /* A VM that is older at its first snapshot was running before the recorder was. */
    MAX_NEW_VM_AGE_S = 60
};

static const char *intern(struct vm *vm, const char *text) {
    return text ? texts_intern(&vm->texts, text, SIZE_MAX) : NULL;
}

struct rebuilt_vm *rebuilt_vm_new(void) {
    struct rebuilt_vm *rebuilt = xcalloc(1, sizeof *rebuilt);
    vm_init(&rebuilt->vm);
    rebuilt->timestamp.time = NAN;
    return rebuilt;
}

void rebuilt_vm_free(struct rebuilt_vm *rebuilt) {
    recorded_series_free(&rebuilt->series);
    free(rebuilt->snapshot);
    vm_free(&rebuilt->vm);
}

#define BRIEF_CYCLE_KEYS                                                                           \
    "time", "host", "vm", "name", "pid", "collector", "type", "seq", "whole_heap", "wall_us",      \
        "pauses", "pause_us", "pause_max_us", "heap_before_bytes", "heap_after_bytes",             \
        "heap_max_bytes", "old_max_bytes", "old_after_bytes"

const char *const *rebuild_cycle_keys(bool is_brief) {
    static const char *const brief[] = {BRIEF_CYCLE_KEYS, NULL};
    static const char *const all[] = {BRIEF_CYCLE_KEYS,
                                      RECORDED_SERIES_CYCLE_KEYS,
                                      "requested_bytes",
                                      "large_alloc_bytes",
                                      "eden_before_bytes",
                                      "eden_committed_bytes",
                                      NULL};
    return is_brief ? brief : all;
}

struct rebuilt_vm *rebuild_get_vm(struct rebuild *rebuild, const char *id, const char *name) {
    const char *key = id ? id : name ? name : "?";
    struct rebuilt_vm *rebuilt = map_find_pointer(&rebuild->vms_by_id, key, strlen(key));
    if (rebuilt)
        return rebuilt;
    rebuilt = rebuilt_vm_new();
    rebuilt->vm.series.is_partial = rebuilt->series.of_cycles.is_partial = rebuild->is_partial;
    rebuilt->vm.row.vm = xstrdup(key);
    vector_add(&rebuilt->vm.texts, rebuilt->vm.row.vm);
    rebuilt->vm.row.name = intern(&rebuilt->vm, name);
    map_put_pointer(&rebuild->vms_by_id, key, strlen(key), rebuilt);
    vector_add(&rebuild->fleet->vms, rebuilt);
    return rebuilt;
}

static void add_pause(struct rebuilt_vm *rebuilt, double us) {
    vm_pause_histogram(&rebuilt->vm)[vmc_bucket_of((uint64_t)fmin(us * 1000, 1e18))]++;
    rebuilt->pause_us_squared += us * us;
}

/* A cycle stores only its longest pause and the sum, so the histogram is exact for cycles of up to
 * two pauses. */
static void add_pauses(struct rebuilt_vm *rebuilt, const struct cycle_row *cycle) {
    struct vm_row *row = &rebuilt->vm.row;
    double longest = cycle->pauses == 1 ? cycle->pause_us : cycle->pause_max_us;
    row->pauses = add_known(row->pauses, cycle->pauses);
    row->pause_total_us = add_known(row->pause_total_us, cycle->pause_us);
    row->pause_max_us = fmax(row->pause_max_us, longest);
    if (cycle->pauses >= 1 && longest >= 0)
        add_pause(rebuilt, longest);
    if (cycle->pauses == 2 && cycle->pause_us >= longest)
        add_pause(rebuilt, cycle->pause_us - longest);
}

/* Files from release 0.1.0 lack the column whole_heap, so there it follows from the collector. */
static bool covers_whole_heap(const struct cycle_row *cycle, const char *collector) {
    if (!isnan(cycle->whole_heap))
        return cycle->whole_heap > 0;
    return cycle->type == VMC_TYPE_CONCURRENT && collector_named(collector)->is_concurrent;
}

/* Moves the VM's earlier times into the period of the new timestamp. A step would otherwise look
 * like a time without growth, and hide a leak. */
static void apply_clock_step(const struct rebuild *rebuild, struct rebuilt_vm *rebuilt,
                             struct moment timestamp) {
    double step = steps_between(rebuild->steps, rebuilt->timestamp.period, timestamp.period);
    if (step != 0 && !isnan(rebuilt->timestamp.time)) {
        live_shift(&rebuilt->vm.live, step);
        recorded_series_shift(&rebuilt->series, step);
        timeline_note_step(&rebuilt->vm.timeline, step);
        rebuilt->vm.row.last_seen += step;
    }
    rebuilt->timestamp = timestamp;
}

static void add_cycle(struct rebuild *rebuild, struct cycle_row *cycle,
                      struct provenance provenance) {
    struct rebuilt_vm *rebuilt = rebuild_get_vm(rebuild, cycle->vm, cycle->name);
    struct vm *vm = &rebuilt->vm;
    struct vm_row *row = &vm->row;
    bool is_first = isnan(row->cycles);
    if (is_first) {
        row->host = intern(vm, cycle->host);
        row->collector = intern(vm, cycle->collector);
        row->pid = cycle->pid;
        rebuilt->timestamp.time = NAN;
    }
    size_t period =
        steps_period_of_timestamp(rebuild->steps, provenance.moment, rebuilt->timestamp);
    apply_clock_step(rebuild, rebuilt, (struct moment){period, cycle->time});
    double position = rebuild_position(cycle);
    if (position < rebuilt->last_position)
        rebuild->needed_sort_key = isnan(cycle->seq) ? "time" : "seq";
    rebuilt->last_position = position;
    cycle->cause = intern(vm, cycle->cause);
    cycle->pool = intern(vm, cycle->pool);
    row->cycles = add_known(row->cycles, 1);
    row->full_cycles = add_known(row->full_cycles, cycle->type == VMC_TYPE_FULL);
    if (!rebuild->skips_histograms)
        add_pauses(rebuilt, cycle);
    double end = cycle->time + floor(fmax(cycle->wall_us, 0) / 1000);
    bool has_stepped = cycle->wall_us >= 0 && end + STEP_BACK_MS < row->last_seen;
    row->last_seen = has_stepped ? end : fmax(row->last_seen, end);
    row->heap_max_bytes =
        isnan(cycle->heap_max_bytes) ? row->heap_max_bytes : cycle->heap_max_bytes;
    row->old_max_bytes = isnan(cycle->old_max_bytes) ? row->old_max_bytes : cycle->old_max_bytes;
    /* Samples that were taken from snapshots are dropped, or this cycle could count twice. */
    if (is_first)
        live_reset(&vm->live);
    fleet_add_cycle(rebuild->fleet, vm, cycle, covers_whole_heap(cycle, row->collector));
    if (!provenance.has_findings)
        recorded_series_add_cycle(&rebuilt->series, vm, cycle);
}

static bool has_ended(const struct vm_row *row) {
    return row->state == STATE_DIED || row->state == STATE_EXITED;
}

/* Orders two rows of one VM by state and uptime, which no clock step affects. Returns 0 if that is
 * not possible. */
static int compare_by_lifetime(const struct vm_row *a, const struct vm_row *b) {
    if (!a->vm || text_equals(a->vm, a->name) || a->state <= STATE_UNKNOWN ||
        b->state <= STATE_UNKNOWN)
        return 0;
    if (has_ended(a) || has_ended(b))
        return has_ended(a) - has_ended(b);
    return text_equals(a->source, b->source) && !isnan(a->uptime_s + b->uptime_s)
               ? compare_numbers(a->uptime_s, b->uptime_s)
               : 0;
}

void rebuild_set_snapshot(struct rebuild *rebuild, struct rebuilt_vm *rebuilt,
                          const struct vm_row *row, struct provenance provenance) {
    rebuild_update_host(rebuild, row, provenance);
    free(rebuilt->snapshot);
    rebuilt->snapshot = table_copy_row(&vms_table, row);
    rebuilt->provenance = provenance;
    vm_note_memory(&rebuilt->vm, row);
}

/* Whether the VM started in the span, and none of its cycles so far is missing. */
static bool is_seen_from_start(const struct rebuild *rebuild, const struct rebuilt_vm *rebuilt,
                               const struct vm_row *first) {
    return !rebuild->is_partial && first->start_time >= rebuild->since && first->uptime_s > 0 &&
           first->uptime_s <= MAX_NEW_VM_AGE_S &&
           !(rebuilt->vm.row.cycles <= rebuilt->last_position);
}

static void add_snapshot(struct rebuild *rebuild, const struct vm_row *row,
                         struct provenance provenance) {
    struct rebuilt_vm *rebuilt = rebuild_get_vm(rebuild, row->vm, row->name);
    if (rebuilt->snapshot) {
        int by_lifetime = compare_by_lifetime(row, rebuilt->snapshot);
        int by_clock = moment_compare(provenance.moment, rebuilt->provenance.moment);
        rebuild->has_unlisted_step |=
            by_lifetime * by_clock < 0 && !provenance.is_extra && !rebuilt->provenance.is_extra;
        if ((by_lifetime ? by_lifetime : by_clock) < 0) {
            rebuild_update_host(rebuild, row, provenance);
            return;
        }
    } else if (rebuild->fleet->keeps_timelines && is_seen_from_start(rebuild, rebuilt, row)) {
        timeline_note_start(&rebuilt->vm.timeline, row->start_time);
    }
    /* A GC that was already sampled is skipped, because its time may be from before a step. */
    bool has_same_gc = rebuilt->snapshot && rebuilt->snapshot->live_time == row->live_time;
    if (isnan(rebuilt->vm.row.cycles))
        apply_clock_step(rebuild, rebuilt, provenance.moment);
    recorded_series_add_snapshot(&rebuilt->series, rebuild->fleet, &rebuilt->vm, row,
                                 rebuilt->snapshot);
    if (row->finding) {
        struct finding_row leading = finding_of_row(row);
        fleet_track_finding(rebuild->fleet, &rebuilt->vm, &leading);
    }
    rebuild_set_snapshot(rebuild, rebuilt, row, provenance);
    if (isnan(rebuilt->vm.row.cycles) && !has_same_gc)
        live_add_snapshot(&rebuilt->vm.live, row);
}

/* Of each finding, keeps the latest row at its worst severity. */
static void keep_if_worst(struct vm *vm, const struct finding_row *row) {
    struct earlier_finding *kept = vm_earlier_finding(vm, row->finding);
    if (kept->finding && row->severity < kept->weight)
        return;
    free(kept->finding);
    *kept = (struct earlier_finding){table_copy_row(&findings_table, row), row->severity};
}

/* Keeps the VM's latest findings. They count only if its latest snapshot has the same time. */
static void add_finding(struct rebuild *rebuild, const struct finding_row *row,
                        struct moment moment) {
    struct rebuilt_vm *rebuilt = rebuild_get_vm(rebuild, row->vm, row->name);
    struct vector *findings = &rebuilt->vm.findings;
    int order = findings->count ? moment_compare(moment, rebuilt->findings_moment) : 1;
    if (order < 0 || !row->finding)
        return;
    fleet_track_finding(rebuild->fleet, &rebuilt->vm, row);
    if (rebuild->fleet->keeps_timelines)
        keep_if_worst(&rebuilt->vm, row);
    if (order > 0)
        vector_free_items(findings);
    rebuilt->findings_moment = moment;
    if (!finding_find(findings, row->finding))
        finding_insert(findings, row);
    if (findings->count > MAX_FINDINGS || rebuilt->vm.log.earlier.count > MAX_FINDINGS)
        rebuild->exceeded_limit = "256 different findings of one VM; move the findings' files away";
}

/* The recorder's snapshots are complete, so they take precedence over all others. */
static int compare_snapshots(struct provenance a, struct provenance b) {
    return a.is_extra != b.is_extra ? b.is_extra - a.is_extra : moment_compare(a.moment, b.moment);
}

void rebuild_update_host(struct rebuild *rebuild, const struct vm_row *row,
                         struct provenance provenance) {
    struct fleet *fleet = rebuild->fleet;
    if (rebuild->has_host && compare_snapshots(provenance, rebuild->host) < 0)
        return;
    rebuild->has_host = true;
    rebuild->host = provenance;
    if (!text_equals(fleet->host, row->host))
        snprintf(fleet->host, sizeof fleet->host, "%s", row->host ? row->host : "-");
    fleet->memory_bytes = row->host_memory_bytes;
    fleet->memory_available_bytes = row->host_available_bytes;
}

static void add_pool(struct fleet *fleet, const struct pool_row *row, bool is_extra) {
    struct pool *pool = NULL;
    for (size_t i = 0; !pool && i < fleet->pools.count; i++) {
        struct pool *known = fleet->pools.items[i];
        if (text_equals(known->row.pool_id, row->pool_id) &&
            text_equals(known->row.pool, row->pool))
            pool = known;
    }
    if (pool && is_extra && row->time < pool->row.time)
        return;
    if (!pool)
        vector_add(&fleet->pools, pool = pool_new());
    vector_free_items(&pool->texts);
    struct pool_row *copy = table_copy_row(&pools_table, row);
    vector_add(&pool->texts, copy);
    pool->row = *copy;
}

/* Keeps only the latest snapshot. An older one's rows may since have been added to "(the rest)". */
static void add_closure(struct rebuild *rebuild, const struct closure_row *row,
                        struct provenance provenance) {
    struct vector *kept = &rebuild->fleet->sharing.recorded_closures;
    int order = kept->count ? compare_snapshots(provenance, rebuild->closures) : 0;
    if (order < 0)
        return;
    if (order > 0)
        vector_free_items(kept);
    rebuild->closures = provenance;
    vector_add(kept, table_copy_row(&closures_table, row));
}

void rebuild_add(struct rebuild *rebuild, const struct table *table, void *row,
                 struct provenance provenance) {
    if (rebuild->exceeded_limit)
        return;
    bool has_cycles = table->kind == TABLE_CYCLES;
    if (table->subject == SUBJECT_VM && has_cycles)
        add_cycle(rebuild, row, provenance);
    else if (table == &findings_table)
        add_finding(rebuild, row, provenance.moment);
    else if (table->subject == SUBJECT_VM)
        add_snapshot(rebuild, row, provenance);
    else if (table->subject == SUBJECT_POOL && has_cycles)
        shared_add(rebuild->fleet, row);
    else if (table->subject == SUBJECT_POOL)
        add_pool(rebuild->fleet, row, provenance.is_extra);
    else if (table->subject == SUBJECT_CLOSURE)
        add_closure(rebuild, row, provenance);
    else if (table->kind == TABLE_EVENTS)
        fleet_add_alarm(rebuild->fleet, row);
    const struct fleet *fleet = rebuild->fleet;
    if (fleet->vms.count > MAX_VMS)
        rebuild->exceeded_limit = "250,000 VMs; choose some with --vm, --since or --until";
    else if (fleet->pools.count > MAX_POOLS)
        rebuild->exceeded_limit = "10,000 pools; choose a time with --since or --until";
    else if (fleet->sharing.recorded_closures.count > MAX_CLOSURES)
        rebuild->exceeded_limit = "500,000 closures at one time; move the closures' files away";
}

static void complete_row_from_cycles(struct rebuilt_vm *rebuilt) {
    struct vm *vm = &rebuilt->vm;
    vm->row.time = vm->row.last_seen;
    vm_fill_pause_statistics(vm, rebuilt->pause_us_squared);
}

/* For a VM of which only findings were read, as from a file of that table. */
static void complete_row_from_findings(struct vm *vm) {
    const struct finding_row *first = vm->findings.items[0];
    vm->row.time = vm->row.last_seen = first->time;
    vm->row.host = first->host;
    vm->row.pid = first->pid;
    vm->row.finding = first->finding;
    vm->row.severity = first->severity;
    vm->row.why = first->summary;
    vm->is_analysed = vm->has_recorded_findings = true;
}

/* Drops the findings unless they are those of the snapshot. */
static void match_findings(struct rebuilt_vm *rebuilt) {
    struct vm *vm = &rebuilt->vm;
    const struct finding_row *first = vm->findings.count ? vm->findings.items[0] : NULL;
    bool is_match =
        first && first->time == vm->row.time && text_equals(first->finding, vm->row.finding);
    if (!is_match)
        vector_free_items(&vm->findings);
    vm->has_recorded_findings =
        is_match || vm->row.state == STATE_GONE ||
        (rebuilt->provenance.has_findings && vm->row.why && !vm->row.finding);
}

static void complete_row_from_snapshot(const struct rebuild *rebuild, struct rebuilt_vm *rebuilt) {
    struct vm *vm = &rebuilt->vm;
    if (!has_ended(rebuilt->snapshot))
        apply_clock_step(rebuild, rebuilt, rebuilt->provenance.moment);
    struct vm_row from_cycles = vm->row;
    vm->row = *rebuilt->snapshot;
    vector_add(&vm->texts, rebuilt->snapshot);
    vm->row.vm = from_cycles.vm;
    vm->is_analysed = true;
    /* A living VM is in every snapshot, so one that the last lacks ended while no recorder ran. */
    if (moment_compare(rebuilt->provenance.moment, rebuild->host.moment) < 0 &&
        !vm_row_is_dead(&vm->row) && text_equals(vm->row.host, rebuild->fleet->host)) {
        vm->row.state = STATE_GONE;
        vm->row.alarm = LEVEL_UNKNOWN;
        vm->row.finding = NULL;
        vm->row.severity = SEVERITY_NONE;
        vm->row.why = "gone; its end was not recorded";
    }
    if (isnan(vm->row.last_seen))
        vm->row.last_seen = vm->row.time;
    if (!(vm->row.cycles > rebuilt->last_position))
        vm->row.last_seen = fmax(vm->row.last_seen, from_cycles.last_seen);
    match_findings(rebuilt);
}

/* After an unlisted step, the snapshot with the highest time need not be the last one. The last is
 * then found among the rows that the VMs have ended up with. */
static void find_latest_snapshot(struct rebuild *rebuild) {
    rebuild->has_host = false;
    for (size_t i = 0; i < rebuild->fleet->vms.count; i++) {
        const struct rebuilt_vm *rebuilt = rebuild->fleet->vms.items[i];
        if (rebuilt->snapshot)
            rebuild_update_host(rebuild, rebuilt->snapshot, rebuilt->provenance);
    }
}

void rebuild_finish(struct rebuild *rebuild) {
    if (rebuild->has_unlisted_step)
        find_latest_snapshot(rebuild);
    map_free(&rebuild->vms_by_id);
    for (size_t i = 0; i < rebuild->fleet->vms.count; i++) {
        struct rebuilt_vm *rebuilt = rebuild->fleet->vms.items[i];
        if (rebuilt->snapshot)
            complete_row_from_snapshot(rebuild, rebuilt);
        else if (rebuilt->vm.findings.count && isnan(rebuilt->vm.row.cycles))
            complete_row_from_findings(&rebuilt->vm);
        else
            complete_row_from_cycles(rebuilt);
        recorded_series_finish(&rebuilt->series, &rebuilt->vm, rebuilt->snapshot);
    }
}

void rebuild_clear_fleet(struct fleet *fleet) {
    fleet_unload(fleet);
    snprintf(fleet->host, sizeof fleet->host, "-");
    fleet->memory_bytes = fleet->memory_available_bytes = NAN;
}
