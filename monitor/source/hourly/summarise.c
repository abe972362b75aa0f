#include "source/hourly/summarise.h"

#include "source/csv/table_file.h"
#include "source/hourly/format.h"

#include <stdlib.h>
#include <string.h>

enum {
    /* A span with summaries has six hours or more, over which the model keeps no more than this. */
    POINTS_PER_HOUR = 12,
    BUCKET_MS = 300000
};

/* One VM's hour so far. */
struct gathered {
    struct vm_hour hour;
    double finding_time;
    bool is_latest_kept; /* its latest snapshot is among those of `hour` */
};

struct summariser {
    const struct hour *hour;
    const atomic_bool *is_cancelled;
    struct hour_head head;
    struct fleet fleet;
    struct rebuild rebuild;
    struct map vms; /* of struct gathered, by id */
    const struct table *latest_table;
    bool is_incomplete;
};

static struct gathered *gathered_of(struct summariser *summariser, struct row_key key) {
    struct gathered *vm = map_get(&summariser->vms, key.id, strlen(key.id), sizeof *vm);
    if (!vm->hour.rest) {
        vm->hour.rest = rebuild_get_vm(&summariser->rebuild, key.id, key.name);
        vm->hour.id = vm->hour.rest->vm.row.vm;
        timeline_widen(&vm->hour.rest->vm.timeline.timeline, BUCKET_MS);
    }
    return vm;
}

/* The reader will add these cycles itself. */
static void forget_cycles(struct rebuilt_vm *rebuilt) {
    struct vm *vm = &rebuilt->vm;
    vm->row.cycles = vm->row.full_cycles = rebuilt->pause_us_squared = 0;
    vm->row.pauses = vm->row.pause_total_us = NAN;
    free(vm->pause_histogram);
    vm->pause_histogram = NULL;
    vm->notable = (struct notable_cycles){.last_resorts.full_end_time =
                                              vm->notable.last_resorts.full_end_time};
    timeline_forget_cycles(&vm->timeline);
    live_forget_samples(&vm->live);
    recorded_series_restart(&rebuilt->series);
}

static void note_seq(struct vm_hour *vm, double seq) {
    if (!vm->run_count || vm->runs[vm->run_count - 1].last != seq - 1) {
        vm->runs = xreallocarray(vm->runs, ++vm->run_count, sizeof *vm->runs);
        vm->runs[vm->run_count - 1].first = seq;
    }
    vm->runs[vm->run_count - 1].last = seq;
}

/* These three return false if the row makes the hour irregular. One that repeats the VM's row
 * before it is a duplicate. */
static bool add_cycle(struct summariser *summariser, struct vm_hour *vm, struct cycle_row *cycle,
                      struct provenance provenance) {
    if (vm->cycles.count && !(rebuild_position(cycle) > vm->rest->last_position))
        return cycle->seq == vm->rest->last_position && !text_equals(cycle->vm, cycle->name);
    if (cycle->seq >= 0x1p53)
        return false;
    bool is_first = vm->cycles.count < FIRST_CYCLES;
    if (is_first)
        vector_add(&vm->cycles, table_copy_row(&cycles_table, cycle));
    else if (!isnan(cycle->seq))
        note_seq(vm, cycle->seq);
    rebuild_add(&summariser->rebuild, &cycles_table, cycle, provenance);
    if (is_first)
        forget_cycles(vm->rest);
    return true;
}

static bool add_finding(struct summariser *summariser, struct gathered *vm, struct finding_row *row,
                        struct provenance provenance) {
    if (row->time < vm->finding_time || !row->finding)
        return false;
    vm->finding_time = row->time;
    rebuild_add(&summariser->rebuild, &findings_table, row, provenance);
    return true;
}

/* The reader will add this snapshot itself. */
static void add_first_snapshot(struct summariser *summariser, struct rebuilt_vm *rebuilt,
                               struct vm_row *row, struct provenance provenance) {
    struct timeline *timeline = &rebuilt->vm.timeline.timeline, of_cycles = *timeline;
    *timeline = (struct timeline){0};
    rebuild_add(&summariser->rebuild, &vms_table, row, provenance);
    timeline_free(timeline);
    *timeline = of_cycles;
    if (isnan(rebuilt->vm.row.cycles))
        live_forget_samples(&rebuilt->vm.live);
}

static void keep_latest_snapshot(struct gathered *vm) {
    if (vm->hour.rest->snapshot && !vm->is_latest_kept)
        vector_add(&vm->hour.snapshots, table_copy_row(&vms_table, vm->hour.rest->snapshot));
    vm->is_latest_kept = true;
}

static bool has_same_names(const struct vm_row *a, const struct vm_row *b) {
    return text_equals(a->name, b->name) && text_equals(a->service, b->service) &&
           compare_numbers(a->pid, b->pid) == 0;
}

static bool add_snapshot(struct summariser *summariser, struct gathered *vm, struct vm_row *row,
                         struct provenance provenance) {
    struct rebuilt_vm *rebuilt = vm->hour.rest;
    const struct vm_row *previous = rebuilt->snapshot;
    if (previous && row->time <= previous->time)
        return row->time == previous->time;
    if (previous && !isnan(previous->rss_bytes) && isnan(row->rss_bytes))
        keep_latest_snapshot(vm);
    bool is_kept = !previous || !has_same_names(previous, row);
    if (previous)
        rebuild_add(&summariser->rebuild, &vms_table, row, provenance);
    else
        add_first_snapshot(summariser, rebuilt, row, provenance);
    vm->is_latest_kept = false;
    if (is_kept)
        keep_latest_snapshot(vm);
    return !summariser->rebuild.has_unlisted_step;
}

static struct file_traits *traits_of(struct hour_head *head, const struct table *table) {
    return table == &cycles_table ? &head->cycles
           : table == &vms_table  ? &head->snapshots
                                  : &head->findings;
}

static bool add_row(struct summariser *summariser, const struct table_file *file, void *row,
                    bool has_findings) {
    const struct table *table = file->table;
    struct hour_head *head = &summariser->head;
    struct file_traits *traits = traits_of(head, table);
    struct row_key key = table->identify(row);
    double time = *(const double *)row;
    if (summariser->latest_table != table)
        *traits = (struct file_traits){has_findings, file->time_is_exact};
    summariser->latest_table = table;
    if (!key.id || traits->has_findings != has_findings)
        return false;
    traits->has_exact_times &= file->time_is_exact;
    head->first_time = time >= head->first_time ? head->first_time : time;
    head->last_time = time <= head->last_time ? head->last_time : time;
    struct provenance provenance = {{0, time}, false, has_findings};
    struct gathered *vm = gathered_of(summariser, key);
    bool is_regular = table == &cycles_table ? add_cycle(summariser, &vm->hour, row, provenance)
                      : table == &vms_table  ? add_snapshot(summariser, vm, row, provenance)
                                             : add_finding(summariser, vm, row, provenance);
    return is_regular && !summariser->rebuild.exceeded_limit;
}

/* The reader reports what is wrong, since it reads an irregular hour's files itself. */
static bool read_file(struct summariser *summariser, const struct folder_file *entry) {
    struct error ignored;
    struct table_file *file = table_file_open(entry->path, &ignored);
    summariser->is_incomplete = !file;
    if (!file)
        return false;
    bool has_findings = summariser->hour->may_have_findings && inventory_is_of_findings_era(file);
    if (file->table == &cycles_table)
        table_file_select(file, rebuild_cycle_keys(false));
    file->may_grow = !entry->is_compressed;
    enum read_result result = file->table == entry->table ? READ_ROW : READ_FAILED;
    for (void *row; result == READ_ROW && !summariser->is_incomplete;) {
        result = table_file_read(file, &row, &ignored);
        if (result == READ_ROW && !add_row(summariser, file, row, has_findings))
            result = READ_BAD_ROW;
        summariser->is_incomplete =
            atomic_load_explicit(summariser->is_cancelled, memory_order_relaxed);
    }
    table_file_close(file);
    return result == READ_END;
}

static void list_findings(struct vm_hour *hour) {
    const struct vm *vm = &hour->rest->vm;
    double last_time = hour->rest->findings_moment.time;
    for (size_t i = 0; i < vm->log.earlier.count; i++) {
        const struct earlier_finding *worst = vm->log.earlier.items[i];
        if (worst->finding->time < last_time)
            vector_add(&hour->findings, table_copy_row(&findings_table, worst->finding));
    }
    table_sort(&findings_table, (struct order){table_field(&findings_table, "time"), false},
               &hour->findings);
    for (size_t i = 0; i < vm->findings.count; i++)
        vector_add(&hour->findings, table_copy_row(&findings_table, vm->findings.items[i]));
}

/* The rules look closely at the end of a VM's life. One that goes on needs less, but may yet end in
 * the first minutes of the next hour. */
static void thin_out(const struct summariser *summariser, struct rebuilt_vm *rebuilt) {
    static const double still_running_ms = 60000;
    const struct vm_row *last = rebuilt->snapshot;
    bool goes_on =
        last ? !vm_row_is_dead(last) && last->time + still_running_ms >= summariser->head.last_time
             : rebuilt->vm.row.last_seen + BUCKET_MS >= summariser->head.last_time;
    double ratio = goes_on ? 1 : SERIES_FINE_RATIO;
    series_coarsen(&rebuilt->vm.series, ratio, SERIES_PARTIAL_STEP_MS);
    series_coarsen(&rebuilt->series.of_cycles, ratio, SERIES_PARTIAL_STEP_MS);
    while (goes_on && rebuilt->vm.live.point_count > POINTS_PER_HOUR)
        live_halve_points(&rebuilt->vm.live);
}

bool hourly_summarise(const struct hour *hour, const atomic_bool *is_cancelled,
                      struct codec *codec) {
    static const struct clock_steps no_steps;
    struct summariser summariser = {
        .hour = hour,
        .is_cancelled = is_cancelled,
        .head = {.is_regular = true, .first_time = NAN, .last_time = NAN},
        .fleet.keeps_timelines = true,
        .rebuild = {.fleet = &summariser.fleet, .steps = &no_steps, .is_partial = true}};
    struct hour_head *head = &summariser.head;
    for (size_t i = 0; head->is_regular && i < hour->files.count; i++)
        head->is_regular = read_file(&summariser, hour->files.items[i]);
    head->vm_count = head->is_regular ? summariser.vms.values.count : 0;
    hourly_code_head(codec, head);
    for (size_t i = 0; i < summariser.vms.values.count; i++) {
        struct gathered *vm = summariser.vms.values.items[i];
        if (head->is_regular) {
            keep_latest_snapshot(vm);
            list_findings(&vm->hour);
            thin_out(&summariser, vm->hour.rest);
            hourly_code_vm(codec, &vm->hour, DETAIL_TIMELINE);
        }
        vm_hour_free(&vm->hour);
    }
    map_free(&summariser.vms);
    map_free(&summariser.rebuild.vms_by_id);
    fleet_free(&summariser.fleet);
    return !summariser.is_incomplete;
}
