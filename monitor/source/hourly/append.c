#include "source/hourly/append.h"

#include "common/shm/histogram.h"

#include <stdlib.h>

struct appending {
    struct rebuild *rebuild;
    struct duplicates *duplicates;
    size_t period;
};

static struct provenance provenance_of(const struct appending *appending,
                                       const struct file_traits *traits, const void *row) {
    return (struct provenance){
        {appending->period, *(const double *)row}, false, traits->has_findings};
}

static bool is_new(const struct appending *appending, const struct table *table,
                   const struct file_traits *traits, const void *row) {
    struct row_origin origin = {.table = table, .time_is_exact = traits->has_exact_times};
    return duplicates_check(appending->duplicates, &origin, row) == ROW_NEW;
}

static bool add_rows(const struct appending *appending, const struct table *table,
                     const struct file_traits *traits, void *const *rows, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (!is_new(appending, table, traits, rows[i]))
            return false;
        rebuild_add(appending->rebuild, table, rows[i], provenance_of(appending, traits, rows[i]));
    }
    return true;
}

static void append_pauses(struct rebuilt_vm *rebuilt, const struct rebuilt_vm *rest) {
    struct vm_row *row = &rebuilt->vm.row;
    row->pauses = add_known(row->pauses, rest->vm.row.pauses);
    row->pause_total_us = add_known(row->pause_total_us, rest->vm.row.pause_total_us);
    row->pause_max_us = fmax(row->pause_max_us, rest->vm.row.pause_max_us);
    rebuilt->pause_us_squared += rest->pause_us_squared;
    const uint64_t *added = rest->vm.pause_histogram;
    uint64_t *histogram = added ? vm_pause_histogram(&rebuilt->vm) : NULL;
    for (unsigned bucket = 0; added && bucket < VMC_BUCKETS; bucket++)
        histogram[bucket] += added[bucket];
}

static void append_cycles(const struct rebuild *rebuild, struct rebuilt_vm *rebuilt,
                          struct rebuilt_vm *rest) {
    struct vm *vm = &rebuilt->vm;
    struct vm_row *row = &vm->row;
    const struct vm_row *added = &rest->vm.row;
    row->cycles += added->cycles;
    row->full_cycles += added->full_cycles;
    row->last_seen = added->last_seen;
    row->heap_max_bytes =
        isnan(added->heap_max_bytes) ? row->heap_max_bytes : added->heap_max_bytes;
    row->old_max_bytes = isnan(added->old_max_bytes) ? row->old_max_bytes : added->old_max_bytes;
    if (!rebuild->skips_histograms)
        append_pauses(rebuilt, rest);
    rebuilt->last_position = rest->last_position;
    rebuilt->timestamp.time = rest->timestamp.time;
    const char **cause = &rest->vm.notable.long_pause.cause;
    *cause = *cause ? texts_intern(&vm->texts, *cause, SIZE_MAX) : NULL;
    notable_cycles_append(&vm->notable, &rest->vm.notable);
    live_append(&vm->live, &rest->vm.live);
    recorded_series_append_cycles(&rebuilt->series, &rest->series);
}

static bool append_snapshots(const struct appending *appending, const struct file_traits *traits,
                             struct rebuilt_vm *rebuilt, struct vm_hour *hour) {
    const struct vector *rows = &hour->snapshots;
    const struct vm_row *first = rows->items[0], *last = rows->items[rows->count - 1];
    if (!add_rows(appending, &vms_table, traits, rows->items, 1) || !rebuilt->snapshot ||
        rebuilt->snapshot->time != first->time)
        return false;
    recorded_series_append_snapshots(&rebuilt->series, &rebuilt->vm, &hour->rest->series,
                                     &hour->rest->vm, last);
    if (isnan(rebuilt->vm.row.cycles)) {
        live_append(&rebuilt->vm.live, &hour->rest->vm.live);
        rebuilt->timestamp.time = last->time;
    }
    for (size_t i = 1; i + 1 < rows->count; i++)
        vm_note_memory(&rebuilt->vm, rows->items[i]);
    if (last != first && !is_new(appending, &vms_table, traits, last))
        return false;
    rebuild_set_snapshot(appending->rebuild, rebuilt, last, provenance_of(appending, traits, last));
    return true;
}

static bool append_rows(const struct appending *appending, const struct hour_head *head,
                        struct vm_hour *hour) {
    struct rebuild *rebuild = appending->rebuild;
    if (!add_rows(appending, &cycles_table, &head->cycles, hour->cycles.items, hour->cycles.count))
        return false;
    for (size_t i = 0; i < hour->run_count; i++)
        duplicates_add_cycles(appending->duplicates, hour->id, hour->runs[i].first,
                              hour->runs[i].last);
    if (!add_rows(appending, &findings_table, &head->findings, hour->findings.items,
                  hour->findings.count))
        return false;
    const struct vm_row *first = hour->snapshots.count ? hour->snapshots.items[0] : NULL;
    struct rebuilt_vm *rebuilt = rebuild_get_vm(rebuild, hour->id, first ? first->name : NULL);
    struct vm *vm = &rebuilt->vm;
    if (hour->cycles.count && hour->rest->vm.row.cycles > 0)
        append_cycles(rebuild, rebuilt, hour->rest);
    vm->peak_heap_bytes = fmax(vm->peak_heap_bytes, hour->rest->vm.peak_heap_bytes);
    if (first && !append_snapshots(appending, &head->snapshots, rebuilt, hour))
        return false;
    if (rebuild->fleet->keeps_timelines)
        timeline_append(&vm->timeline, &hour->rest->vm.timeline,
                        fleet_bucket_limit(rebuild->fleet));
    return true;
}

bool hourly_append(struct rebuild *rebuild, struct duplicates *duplicates,
                   const struct hour_head *head, size_t period, struct vm_hour *hour) {
    struct fleet *fleet = rebuild->fleet;
    const struct fleet before = *fleet;
    duplicates_start_file(duplicates);
    fleet->keeps_history = false;
    fleet->on_event = NULL;
    bool follows = append_rows(&(struct appending){rebuild, duplicates, period}, head, hour);
    fleet->keeps_history = before.keeps_history;
    fleet->on_event = before.on_event;
    return follows || rebuild->exceeded_limit;
}
