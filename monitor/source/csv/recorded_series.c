#include "source/csv/recorded_series.h"

#include "common/hotspot/collector.h"
#include "common/hotspot/pause.h"
#include "util/times.h"

#include <stdlib.h>
#include <string.h>

enum {
    WINDOW_MS = VMC_WINDOW_S * 1000,
    MIN_SPAN_MS = 10000
};

static const enum vmc_series_kind kinds[SERIES_VALUES] = {
#define SERIES(name, field, kind) VMC_SERIES_##kind,
#include "common/shm/series_values.def"
#undef SERIES
};

/* An hour's cycles are read before its snapshots, so the first row need not be the earliest. */
static double seconds_since_origin(struct recorded_series *series, double time) {
    if (series->origin_ms == 0)
        series->origin_ms = time - HOUR_MS;
    return (time - series->origin_ms) / 1000;
}

void recorded_series_shift(struct recorded_series *series, double ms) {
    if (series->origin_ms != 0)
        series->origin_ms += ms;
}

static void count_if(bool applies, double *count, double *pause_us, const struct cycle_row *cycle) {
    add_to(count, applies);
    add_to(pause_us, applies ? cycle->pause_us : 0);
}

/* A row does not keep the flags that the JVM agent took from the cause. Other runtimes set theirs
 * without one, so for them these stay unknown. */
static void add_by_cause(struct vm_row *totals, const struct cycle_row *cycle) {
    if (!cycle->cause || collector_named(cycle->collector)->kind == COLLECTOR_OTHER)
        return;
    struct vmc_cycle derived = {.type = (uint16_t)cycle->type};
    memcpy(derived.cause, cycle->cause, strnlen(cycle->cause, sizeof derived.cause - 1));
    pause_derive_metrics(&derived, PAUSE_UNKNOWN_BYTES);
    count_if(derived.flags & VMC_CYCLE_EXPLICIT, &totals->explicit_cycles,
             &totals->explicit_pause_us, cycle);
    count_if(derived.flags & VMC_CYCLE_HUMONGOUS, &totals->humongous_cycles,
             &totals->humongous_pause_us, cycle);
}

static void add_costs(struct vm_row *totals, const struct cycle_row *cycle) {
    add_to(&totals->cycles, 1);
    add_to(&totals->young_cycles, cycle->type == VMC_TYPE_YOUNG || cycle->type == VMC_TYPE_MIXED);
    add_to(&totals->pause_total_us, cycle->pause_us);
    add_to(&totals->gc_cpu_us, cycle->cpu_us);
    add_to(&totals->gc_major_faults, cycle->major_faults);
    add_to(&totals->stall_total_us, cycle->stall_us);
    add_to(&totals->promoted_bytes, cycle->promoted_bytes);
    count_if(cycle->type == VMC_TYPE_FULL, &totals->full_cycles, &totals->full_pause_us, cycle);
    if (!isnan(cycle->evacuation_failed))
        count_if(cycle->evacuation_failed > 0, &totals->evacuation_failures,
                 &totals->evacuation_failure_us, cycle);
    if (!isnan(cycle->soft_cleared)) {
        add_to(&totals->soft_clearing_cycles, cycle->soft_cleared > 0);
        add_to(&totals->soft_cleared, cycle->soft_cleared);
    }
    double longest_us = cycle->pauses == 1 ? cycle->pause_us : cycle->pause_max_us;
    bool is_long = longest_us * 1000 >= VMC_LONG_PAUSE_NS;
    if (!isnan(longest_us)) {
        add_to(&totals->long_pauses, is_long);
        add_to(&totals->long_pause_us, is_long ? longest_us : 0);
    }
    add_by_cause(totals, cycle);
}

static void add_sizes(struct vm_row *totals, const struct live *live,
                      const struct cycle_row *cycle) {
    double allocated = cycle->heap_before_bytes - totals->after_gc_bytes;
    if (cycle->type != VMC_TYPE_CONCURRENT && allocated >= 0)
        add_to(&totals->alloc_bytes, allocated);
    live_fill_row(live, totals);
    totals->heap_committed_bytes = cycle->heap_committed_bytes;
    totals->meta_used_bytes = cycle->meta_after_bytes;
    totals->humongous_bytes = cycle->humongous_bytes;
}

void recorded_series_add_cycle(struct recorded_series *series, const struct vm *vm,
                               const struct cycle_row *cycle) {
    if (!series->totals) {
        series->totals = xcalloc(1, sizeof *series->totals);
        table_clear_row(&vms_table, series->totals);
    }
    add_costs(series->totals, cycle);
    add_sizes(series->totals, &vm->live, cycle);
    series->totals->uptime_s = seconds_since_origin(series, vm->row.last_seen);
    series_add_row(&series->of_cycles, series->totals);
}

/* Release 0.1.0 shows an old collection only by what it changed. */
static void infer_old_collection(struct recorded_series *series, struct vm_row *row,
                                 const struct vm_row *previous) {
    series->old_collections += !previous || row->full_cycles > previous->full_cycles ||
                               row->old_after_gc_bytes != previous->old_after_gc_bytes;
    row->old_collections = series->old_collections;
    row->after_old_gc_bytes = row->old_after_gc_bytes;
}

void recorded_series_add_snapshot(struct recorded_series *series, const struct fleet *fleet,
                                  struct vm *vm, const struct vm_row *row,
                                  const struct vm_row *previous) {
    struct vm_row completed = *row;
    if (isnan(row->uptime_s))
        completed.uptime_s =
            seconds_since_origin(series, isnan(row->last_seen) ? row->time : row->last_seen);
    /* The cycles, if there are any, give these more exactly. */
    if (!series->totals && isnan(row->after_gc_bytes))
        completed.after_gc_bytes = row->live_bytes;
    if (!series->totals && isnan(row->old_collections) && !isnan(row->old_after_gc_bytes))
        infer_old_collection(series, &completed, previous);
    series_add_row(&vm->series, &completed);
    fleet_track_row(fleet, vm, &completed);
}

/* Gives each sample the cycles of its stretch, for the values that no snapshot had. `offset_ns` is
 * the cycles' clock less the snapshots'. */
static void supplement(struct series_store *series, const struct series_store *cycles,
                       double offset_ns) {
    bool is_known[SERIES_VALUES] = {0};
    float stretch[SERIES_VALUES];
    for (int value = 0; value < SERIES_VALUES; value++) {
        stretch[value] = NAN;
        for (size_t i = 0; i < series->count; i++)
            is_known[value] |= !isnan(series->samples[i].value[value]);
    }
    for (size_t i = 0, next = 0; i < series->count; i++) {
        struct vmc_series_sample *sample = &series->samples[i];
        double end_ns = (double)sample->time_ns + offset_ns;
        for (; next < cycles->count && (double)cycles->samples[next].time_ns <= end_ns; next++) {
            struct vmc_series_sample later = cycles->samples[next];
            vmci_series_merge(later.value, stretch);
            memcpy(stretch, later.value, sizeof stretch);
        }
        for (int value = 0; value < SERIES_VALUES; value++) {
            if (!is_known[value])
                sample->value[value] = stretch[value];
            if (kinds[value] != VMC_SERIES_TOTAL)
                stretch[value] = NAN;
        }
    }
}

/* For a VM that has only cycles. The rules also read the row's figures for the window. */
static void adopt_cycles(struct recorded_series *series, struct vm *vm) {
    struct vm_row *row = &vm->row;
    vm->series = series->of_cycles;
    series->of_cycles = (struct series_store){0};
    live_fill_row(&vm->live, row);
    /* A burst of GCs does not show how long the VM ran around it, so only its result counts. */
    if (series_span_ms(vm_series(vm)) < MIN_SPAN_MS) {
        series_store_free(&vm->series);
        series_add_row(&vm->series, series->totals);
    }
    struct series_rise paused = series_rise(vm_series(vm), SERIES_PAUSE_TOTAL_US, WINDOW_MS);
    row->window_s = paused.span_ms / 1000;
    row->gc_time_pct = percent(paused.amount, paused.span_ms * 1000);
    row->window_explicit_cycles =
        series_rise(vm_series(vm), SERIES_EXPLICIT_CYCLES, WINDOW_MS).amount;
    row->explicit_cycles = series->totals->explicit_cycles;
    row->explicit_pause_us = series->totals->explicit_pause_us;
    row->long_pauses = series->totals->long_pauses;
    row->long_pause_us = series->totals->long_pause_us;
}

void recorded_series_finish(struct recorded_series *series, struct vm *vm, bool has_snapshots) {
    if (series->totals && !has_snapshots) {
        adopt_cycles(series, vm);
    } else if (series->totals && vm->series.count) {
        double end_ns = (double)vm->series.samples[vm->series.count - 1].time_ns;
        supplement(&vm->series, &series->of_cycles,
                   seconds_since_origin(series, vm->row.last_seen) * 1e9 - end_ns);
    }
    recorded_series_free(series);
}

void recorded_series_restart(struct recorded_series *series) {
    struct series_store *store = &series->of_cycles;
    for (int value = 0; series->totals && value < SERIES_VALUES; value++)
        if (kinds[value] == VMC_SERIES_TOTAL)
            *series_field(series->totals, value) = NAN;
    if (store->count) {
        store->samples[0] = store->samples[store->count - 1];
        store->count = 1;
    }
    store->cycles = store->old_collections = 0;
}

static void raise_total(struct series_store *store, enum vmc_series_value total, double amount) {
    for (size_t i = 0; !isnan(amount) && i < store->count; i++)
        store->samples[i].value[total] = (float)add_known(amount, store->samples[i].value[total]);
}

void recorded_series_append_cycles(struct recorded_series *series, struct recorded_series *later) {
    struct vm_row *totals = series->totals;
    if (!totals || !later->totals)
        return;
    later->of_cycles.cycles += totals->cycles;
    later->of_cycles.old_collections += totals->old_collections;
    for (int value = 0; value < SERIES_VALUES; value++) {
        double *field = series_field(totals, value), added = *series_field(later->totals, value);
        if (kinds[value] == VMC_SERIES_TOTAL) {
            raise_total(&later->of_cycles, value, *field);
            add_to(field, added);
        } else if (!isnan(added)) {
            *field = added;
        }
    }
    series_append(&series->of_cycles, &later->of_cycles);
}

static void forget_value(struct series_store *store, enum vmc_series_value value) {
    for (size_t i = 0; i < store->count; i++)
        store->samples[i].value[value] = NAN;
}

/* What `later` inferred from the snapshots, it inferred without knowing of the VM's earlier cycles
 * and old collections. */
static void correct_inferred(struct recorded_series *series, struct vm *later_vm) {
    static const enum vmc_series_value inferred[] = {
        SERIES_AFTER_GC_BYTES, SERIES_AFTER_GC_PEAK_BYTES, SERIES_AFTER_OLD_GC_BYTES,
        SERIES_AFTER_OLD_GC_PEAK_BYTES, SERIES_OLD_COLLECTIONS};
    struct series_store *store = &later_vm->series;
    double offset = NAN;
    if (series->totals) {
        for (size_t i = 0; i < COUNT_OF(inferred); i++)
            forget_value(store, inferred[i]);
    } else if (store->count) {
        offset = series->old_collections - fmax(store->samples[0].value[SERIES_OLD_COLLECTIONS], 0);
        for (size_t i = 0; i < store->count; i++)
            store->samples[i].value[SERIES_OLD_COLLECTIONS] += (float)offset;
        series->old_collections = fmax(series->old_collections, store->old_collections + offset);
    }
    store->old_collections += offset;
    if (later_vm->timeline.marks)
        later_vm->timeline.marks->row.old_collections += offset;
}

void recorded_series_append_snapshots(struct recorded_series *series, struct vm *vm,
                                      const struct recorded_series *later, struct vm *later_vm,
                                      const struct vm_row *last) {
    if (!later->totals && isnan(last->old_collections))
        correct_inferred(series, later_vm);
    series_append(&vm->series, &later_vm->series);
}

void recorded_series_free(struct recorded_series *series) {
    series_store_free(&series->of_cycles);
    free(series->totals);
    *series = (struct recorded_series){0};
}
