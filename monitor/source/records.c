#include "source/records.h"

#include "common/hotspot/collector.h"
#include "common/shm/measures.h"

static void convert_sizes(const struct vmc_cycle *cycle, struct cycle_row *row) {
    double *const sizes[VMC_SPACES][3] = {
        [VMC_HEAP] = {&row->heap_before_bytes, &row->heap_after_bytes, &row->heap_committed_bytes},
        [VMC_EDEN] = {&row->eden_before_bytes, &row->eden_after_bytes, &row->eden_committed_bytes},
        [VMC_SURVIVOR] = {&row->survivor_before_bytes, &row->survivor_after_bytes,
                          &row->survivor_committed_bytes},
        [VMC_OLD] = {&row->old_before_bytes, &row->old_after_bytes, &row->old_committed_bytes},
        [VMC_META] = {&row->meta_before_bytes, &row->meta_after_bytes, &row->meta_committed_bytes}};
    for (int space = 0; space < VMC_SPACES; space++) {
        *sizes[space][0] = METRIC(cycle, VMC_BEFORE(space));
        *sizes[space][1] = METRIC(cycle, VMC_AFTER(space));
        *sizes[space][2] = METRIC(cycle, VMC_COMMITTED(space));
    }
}

struct cycle_row records_to_cycle_row(const struct vmc_cycle_record *record, struct vm *vm) {
    const struct vmc_cycle *cycle = &record->cycle;
    struct cycle_row row = {.time = unix_ms(record->summary.start_unix_ns),
                            .seq = plausible(record->summary.seq),
                            .gc_id = METRIC(cycle, VMC_GC_ID),
                            .type = cycle->type < CYCLE_TYPES ? cycle->type : VMC_TYPE_UNKNOWN,
                            .cause = texts_intern(&vm->texts, cycle->cause, sizeof cycle->cause),
                            .requested_bytes = METRIC(cycle, VMC_REQUESTED_BYTES),
                            .wall_us = METRIC(cycle, VMC_WALL_NS) / 1000,
                            .pauses = plausible(record->summary.pauses),
                            .pause_us = plausible(record->summary.pause_ns) / 1000,
                            .pause_max_us = plausible(record->summary.pause_max_ns) / 1000,
                            .safepoint_us = METRIC(cycle, VMC_SAFEPOINT_NS) / 1000,
                            .cpu_us = METRIC(cycle, VMC_CPU_NS) / 1000,
                            .minor_faults = METRIC(cycle, VMC_MINOR_FAULTS),
                            .major_faults = METRIC(cycle, VMC_MAJOR_FAULTS),
                            .heap_max_bytes = METRIC(cycle, VMC_HEAP_MAX_BYTES),
                            .old_max_bytes = METRIC(cycle, VMC_OLD_MAX_BYTES),
                            .promoted_bytes = METRIC(cycle, VMC_PROMOTED_BYTES),
                            .classes_loaded = METRIC(cycle, VMC_CLASSES_LOADED),
                            .classes_unloaded = METRIC(cycle, VMC_CLASSES_UNLOADED),
                            .soft_discovered = METRIC(cycle, VMC_SOFT_DISCOVERED),
                            .soft_cleared = METRIC(cycle, VMC_SOFT_CLEARED),
                            .weak_discovered = METRIC(cycle, VMC_WEAK_DISCOVERED),
                            .weak_cleared = METRIC(cycle, VMC_WEAK_CLEARED),
                            .final_discovered = METRIC(cycle, VMC_FINAL_DISCOVERED),
                            .final_cleared = METRIC(cycle, VMC_FINAL_CLEARED),
                            .phantom_discovered = METRIC(cycle, VMC_PHANTOM_DISCOVERED),
                            .phantom_cleared = METRIC(cycle, VMC_PHANTOM_CLEARED),
                            .objects_collected = METRIC(cycle, VMC_OBJECTS_COLLECTED),
                            .whole_heap = (cycle->flags & VMC_CYCLE_WHOLE_HEAP) != 0,
                            .stall_us = METRIC(cycle, VMC_STALL_NS) / 1000,
                            .evacuation_failed = METRIC(cycle, VMC_EVACUATION_FAILED),
                            .humongous_bytes = METRIC(cycle, VMC_HUMONGOUS_BYTES),
                            .large_alloc_bytes = METRIC(cycle, VMC_LARGE_ALLOC_BYTES),
                            .shared_id = NAN};
    convert_sizes(cycle, &row);
    /* This cycle shared its pause with the next one, and nothing timed the two separately. */
    if (VMC_KNOWS(cycle, VMC_SERIAL) && row.pauses == 0 && cycle->type != VMC_TYPE_CONCURRENT)
        row.pause_us = row.pause_max_us = NAN;
    return row;
}

void records_fill_totals(struct vm *vm, const struct vmc_totals *totals, double earlier_pauses) {
    struct vm_row *row = &vm->row;
    bool changed = row->pauses != plausible(totals->pauses) + earlier_pauses;
    row->cycles = plausible(totals->cycles);
    row->full_cycles = plausible(totals->full_cycles);
    vm->detail.concurrent_cycles = plausible(totals->concurrent_cycles);
    vm->detail.full_pause_us = plausible(totals->full_pause_ns) / 1000;
    vm->detail.concurrent_pause_us = plausible(totals->concurrent_pause_ns) / 1000;
    row->pauses = plausible(totals->pauses);
    row->pause_total_us = plausible(totals->pause_ns) / 1000;
    row->promoted_bytes = plausible_sum(totals, VMC_PROMOTED_BYTES, totals->promoted_bytes);
    row->gc_minor_faults = plausible_sum(totals, VMC_MINOR_FAULTS, totals->minor_faults);
    row->gc_major_faults = plausible_sum(totals, VMC_MAJOR_FAULTS, totals->major_faults);
    /* Among many threads, the agent stops measuring the pauses of ZGC and Shenandoah. */
    if (collector_named(row->collector)->is_concurrent && totals->lacked >> VMC_MINOR_FAULTS & 1)
        row->gc_minor_faults = row->gc_major_faults = NAN;
    row->peak_large_alloc_bytes =
        plausible_sum(totals, VMC_LARGE_ALLOC_BYTES, totals->large_alloc_bytes);
    if (!changed || totals->pauses == 0)
        return;
    row->pause_max_us = plausible(totals->pause_max_ns) / 1000;
    vm_fill_pause_statistics(vm, totals->pause_ns_squared / 1e6);
}

/* The values that vmci_measure_totals and vmci_measure_gauges give, and that nothing else sets. */
static const enum vmc_series_value of_types[] = {SERIES_YOUNG_CYCLES, SERIES_FULL_PAUSE_US,
                                                 SERIES_EXPLICIT_CYCLES};
static const enum vmc_series_value of_gauges[] = {SERIES_HUMONGOUS_BYTES,
                                                  SERIES_JAVA_THREADS,
                                                  SERIES_CLASSES_UNLOADED,
                                                  SERIES_DIRECT_BYTES,
                                                  SERIES_CODE_USED_BYTES,
                                                  SERIES_CODE_FULL_COUNT,
                                                  SERIES_FINALIZER_BACKLOG,
                                                  SERIES_SAFEPOINT_SYNC_US,
                                                  SERIES_VM_OPERATION_US,
                                                  SERIES_STALL_TOTAL_US,
                                                  SERIES_STALLS};
static const enum vmc_series_value of_causes[] = {SERIES_OLD_COLLECTIONS,
                                                  SERIES_EXPLICIT_PAUSE_US,
                                                  SERIES_HUMONGOUS_CYCLES,
                                                  SERIES_HUMONGOUS_PAUSE_US,
                                                  SERIES_DEGENERATED_CYCLES,
                                                  SERIES_DEGENERATED_PAUSE_US,
                                                  SERIES_LONG_PAUSES,
                                                  SERIES_LONG_PAUSE_US,
                                                  SERIES_EVACUATION_FAILURES,
                                                  SERIES_EVACUATION_FAILURE_US,
                                                  SERIES_SOFT_CLEARING_CYCLES,
                                                  SERIES_SOFT_CLEARED,
                                                  SERIES_GC_CPU_US};

static void copy_values(const double *values, const enum vmc_series_value *chosen, size_t count,
                        struct vm_row *row) {
    for (size_t i = 0; i < count; i++)
        *series_field(row, chosen[i]) = values[chosen[i]];
}

static void fill_limits(const struct vmc_gauges *gauges, struct vm_row *row) {
    row->meta_max_bytes = METRIC(gauges, VMC_GAUGE_META_MAX_BYTES);
    row->class_space_bytes = METRIC(gauges, VMC_GAUGE_CLASS_SPACE_USED_BYTES);
    row->class_space_max_bytes = METRIC(gauges, VMC_GAUGE_CLASS_SPACE_MAX_BYTES);
    row->direct_max_bytes = METRIC(gauges, VMC_GAUGE_DIRECT_MAX_BYTES);
    row->code_max_bytes = METRIC(gauges, VMC_GAUGE_CODE_MAX_BYTES);
    row->region_bytes = METRIC(gauges, VMC_GAUGE_REGION_BYTES);
    row->young_max_bytes = METRIC(gauges, VMC_GAUGE_YOUNG_MAX_BYTES);
    row->heap_min_bytes = METRIC(gauges, VMC_GAUGE_HEAP_MIN_BYTES);
}

static void fill_live_data(const struct vmc_totals *totals, struct vm_row *row) {
    const struct vmc_live *live = &totals->live;
    row->after_gc_bytes =
        VMC_KNOWS(totals, VMC_HEAP_AFTER_BYTES) ? plausible(live->after_gc_bytes) : NAN;
    row->after_old_gc_bytes = live->old_collections ? plausible(live->after_old_gc_bytes) : NAN;
    row->peak_live_bytes = live->old_collections ? plausible(live->peak_bytes) : NAN;
}

void records_fill_causes(struct vm *vm, const struct vmc_totals *totals, struct vmc_status *status,
                         bool has_causes) {
    double values[SERIES_VALUES];
    vmci_measure_totals(totals, status, values);
    copy_values(values, of_types, COUNT_OF(of_types), &vm->row);
    if (has_causes) {
        copy_values(values, of_causes, COUNT_OF(of_causes), &vm->row);
        fill_live_data(totals, &vm->row);
    } else {
        live_fill_row(&vm->live, &vm->row);
    }
}

void records_fill_gauges(struct vm *vm, const struct vmc_gauges *gauges) {
    struct vm_row *row = &vm->row;
    for (int space = 0; space < VMC_SPACES; space++) {
        vm->detail.used_bytes[space] = METRIC(gauges, VMC_GAUGE_USED(space));
        vm->detail.committed_bytes[space] = METRIC(gauges, VMC_GAUGE_COMMITTED(space));
    }
    row->heap_used_bytes = METRIC(gauges, VMC_GAUGE_HEAP_USED_BYTES);
    row->heap_committed_bytes = METRIC(gauges, VMC_GAUGE_HEAP_COMMITTED_BYTES);
    row->heap_max_bytes = METRIC(gauges, VMC_GAUGE_HEAP_MAX_BYTES);
    row->old_max_bytes = METRIC(gauges, VMC_GAUGE_OLD_MAX_BYTES);
    row->meta_used_bytes = METRIC(gauges, VMC_GAUGE_META_USED_BYTES);
    row->classes_loaded = METRIC(gauges, VMC_GAUGE_CLASSES_LOADED);
    row->offheap_rss_bytes = METRIC(gauges, VMC_GAUGE_OFFHEAP_RSS_BYTES);
    row->offheap_anon_bytes = METRIC(gauges, VMC_GAUGE_OFFHEAP_ANON_BYTES);
    row->alloc_bytes = METRIC(gauges, VMC_GAUGE_ALLOCATED_BYTES);
    row->safepoint_total_us = METRIC(gauges, VMC_GAUGE_SAFEPOINT_NS) / 1000;
    fill_limits(gauges, row);
    double values[SERIES_VALUES];
    vmci_measure_gauges(gauges, values);
    copy_values(values, of_gauges, COUNT_OF(of_gauges), row);
}

double records_time(const struct vmc_status *status, uint64_t vm_ns) {
    return unix_ms(vm_ns + status->unix_offset_ns);
}

void records_track_clock(struct vm *vm, uint64_t *noted_offset_ns, uint64_t offset_ns) {
    double step_ms = round((double)(int64_t)(offset_ns - *noted_offset_ns) / 1e6);
    if (*noted_offset_ns && fabs(step_ms) >= 1000)
        live_shift(&vm->live, step_ms);
    *noted_offset_ns = offset_ns;
}

void records_fill_shortages(struct vm *vm, struct vmc_status *status) {
    struct vm_row *row = &vm->row;
    row->out_of_memory_errors = row->out_of_memory_time = NAN;
    row->out_of_memory_space = SPACE_NONE;
    uint64_t latest_ns = 0;
    for (int space = 0; space < VMC_MEMORIES; space++) {
        struct vmc_shortage *shortage = &status->shortages[space];
        double count = vm->events.out_of_memory[space].count = fmax(plausible(shortage->count), 0);
        if (count == 0)
            continue;
        uint64_t last_ns = shortage->last_ns;
        vm->events.out_of_memory[space].first_time = records_time(status, shortage->first_ns);
        vm->events.out_of_memory[space].last_time = records_time(status, last_ns);
        row->out_of_memory_errors = fmax(row->out_of_memory_errors, 0) + count;
        if (last_ns < latest_ns)
            continue;
        latest_ns = last_ns;
        row->out_of_memory_space = (enum memory_space)space;
        row->out_of_memory_time = records_time(status, last_ns);
    }
}

void records_fill_operation(struct vm *vm, const struct vmc_note *note,
                            const struct vmc_status *status) {
    vm->row.vm_operation = note ? texts_intern(&vm->texts, note->text, sizeof note->text) : NULL;
    vm->row.vm_operation_max_us = NAN;
    if (!note || !vm->row.vm_operation)
        return;
    vm->row.vm_operation_max_us = plausible(note->longest_ns) / 1000;
    vm->events.operation_count = plausible(note->count);
    vm->events.operation_total_us = plausible(note->total_ns) / 1000;
    vm->events.operation_time = records_time(status, note->time_ns);
}
