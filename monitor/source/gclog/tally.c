#include "source/gclog/tally.h"

#include "common/hotspot/collector.h"
#include "common/shm/histogram.h"
#include "common/shm/totals.h"
#include "source/records.h"

enum {
    /* A log has CPU time in steps of 10 ms. Their sum is right, but not a short pause's own. */
    MIN_PAUSE_WITH_CPU_US = 100000
};

/* The sizes of a log are those that its latest GC left. */
static void note_sizes(struct vmc_gauges *gauges, const struct vmc_cycle *cycle) {
    /* A marking's sizes are from its last pause, and young GCs since then have newer ones. */
    if (cycle->type == VMC_TYPE_CONCURRENT && !(cycle->flags & VMC_CYCLE_WHOLE_HEAP) &&
        VMC_KNOWS(gauges, VMC_GAUGE_HEAP_USED_BYTES))
        return;
    for (int space = 0; space < VMC_SPACES; space++) {
        VMC_COPY(gauges, VMC_GAUGE_USED(space), cycle, VMC_AFTER(space));
        VMC_COPY(gauges, VMC_GAUGE_COMMITTED(space), cycle, VMC_COMMITTED(space));
    }
    VMC_COPY(gauges, VMC_GAUGE_HUMONGOUS_BYTES, cycle, VMC_HUMONGOUS_BYTES);
}

static void announce(struct tally *tally, const struct vmc_cycle_record *record, double seq) {
    struct vm *vm = tally->vm;
    struct cycle_row row = records_to_cycle_row(record, vm);
    records_track_clock(vm, &tally->noted_offset_ns, tally->status.unix_offset_ns);
    row.seq = seq;
    if (tally->lacks_times)
        row.time = NAN;
    if (tally->lacks_pauses)
        row.pauses = row.pause_us = row.pause_max_us = NAN;
    if (!(row.pause_us >= MIN_PAUSE_WITH_CPU_US))
        row.cpu_us = NAN;
    if (record->summary.pauses && record->summary.pause_max_ns == tally->totals.pause_max_ns)
        tally->longest_pause_time = row.time;
    fleet_add_cycle(tally->fleet, vm, &row, record->cycle.flags & VMC_CYCLE_WHOLE_HEAP);
}

void tally_add_cycle(struct tally *tally, const struct vmc_cycle *cycle, const uint64_t *pause_ns,
                     size_t pauses, double seq) {
    struct vmc_totals *totals = &tally->totals;
    struct vmc_cycle_record record = {
        vmc_summarise(cycle, tally->status.unix_offset_ns, pause_ns, pauses), *cycle};
    for (size_t i = 0; i < pauses; i++) {
        vmc_totals_add_pause(totals, pause_ns[i]);
        vm_pause_histogram(tally->vm)[vmc_bucket_of(pause_ns[i])]++;
    }
    vmc_totals_add_cycle(totals, cycle, &record.summary);
    tally->lacks_pauses =
        !totals->pauses && collector_named(tally->vm->row.collector)->kind == COLLECTOR_Z;
    note_sizes(&tally->gauges, cycle);
    if (tally->fleet)
        announce(tally, &record, seq);
}

void tally_fill_totals(struct tally *tally) {
    struct vm *vm = tally->vm;
    struct vm_row *row = &vm->row;
    records_fill_totals(vm, &tally->totals, 0);
    records_fill_causes(vm, &tally->totals, &tally->status, true);
    records_fill_gauges(vm, &tally->gauges);
    records_fill_shortages(vm, &tally->status);
    /* Before the first GC these read as 0, but no log has them. */
    row->gc_minor_faults = row->gc_major_faults = NAN;
    if (tally->lacks_pauses)
        row->pauses = row->pause_total_us = row->explicit_pause_us = row->long_pauses =
            row->long_pause_us = vm->detail.concurrent_pause_us = NAN;
}

void tally_forget_totals(struct tally *tally) {
    struct vm_row *row = &tally->vm->row;
    for (int value = SERIES_CYCLES; value <= SERIES_PROMOTED_BYTES; value++)
        *series_field(row, value) = NAN;
    row->pauses = row->long_pauses = row->long_pause_us = NAN;
}

void tally_fill_time(struct tally *tally, uint64_t now_ns) {
    struct vm_row *row = &tally->vm->row;
    if (tally->lacks_times)
        return;
    row->time = row->last_seen = records_time(&tally->status, now_ns);
    row->uptime_s = plausible(now_ns - tally->origin_ns) / 1e9;
}

struct window {
    const struct vmc_series_sample *before, *first; /* NULL if there is none */
    double first_s;                                 /* how far into the window `first` is */
    double span_s;
};

/* The samples before and after a second with GCs are at most that second apart, so the last one
 * before the window has the totals as it began. */
static struct window find_window(const struct vm *vm) {
    const struct series_store *store = &vm->series;
    const struct vm_row *row = &vm->row;
    double span_s = (row->last_seen - fmax(vm->log.first_time, vm->log.gap_end_time)) / 1000;
    struct window window = {.span_s = span_s > 0 ? fmin(span_s, VMC_WINDOW_S) : NAN};
    /* The row's times are whole milliseconds. */
    double start_s = row->uptime_s - window.span_s + 0.002;
    size_t i = store->count;
    while (i > 0 && (double)store->samples[i - 1].time_ns / 1e9 > start_s)
        i--;
    window.before = i && row->last_seen - window.span_s * 1000 > vm->log.first_time + 1
                        ? &store->samples[i - 1]
                        : NULL;
    window.first = i < store->count ? &store->samples[i] : NULL;
    window.first_s = window.first ? (double)window.first->time_ns / 1e9 - start_s : window.span_s;
    return window;
}

/* Samples have seven digits, so the row's total is rounded alike. */
static double rise(const struct window *window, struct vm_row *row, enum vmc_series_value total) {
    double before = window->before ? window->before->value[total] : 0;
    double gained =
        window->before ? (float)*series_field(row, total) - before : *series_field(row, total);
    return gained < 0 ? 0 : gained;
}

static double share_pct(const struct window *window, struct vm_row *row,
                        enum vmc_series_value total_us, double running_us) {
    double us = rise(window, row, total_us) + running_us;
    /* A stop is counted when it ends, so trim one that began before the window. */
    if (window->before && window->first)
        us -= fmax(0, window->first->value[total_us] - window->before->value[total_us] -
                          window->first_s * 1e6);
    double pct = percent(us, window->span_s * 1e6);
    return pct > 100 ? 100 : pct;
}

void tally_fill_window(struct vm *vm) {
    struct vm_row *row = &vm->row;
    struct window window = find_window(vm);
    row->window_s = window.span_s;
    row->gc_time_pct =
        share_pct(&window, row, SERIES_PAUSE_TOTAL_US, fmax(row->pause_running_us, 0));
    row->alloc_bytes_per_s = rise(&window, row, SERIES_ALLOC_BYTES) / window.span_s;
    row->promoted_bytes_per_s = rise(&window, row, SERIES_PROMOTED_BYTES) / window.span_s;
    row->window_explicit_cycles =
        isnan(window.span_s) ? NAN : rise(&window, row, SERIES_EXPLICIT_CYCLES);
    vm->activity.full_cycles = rise(&window, row, SERIES_FULL_CYCLES);
}

double tally_other_stopped_pct(struct vm *vm, double safepoints_pct) {
    struct vm_row *row = &vm->row;
    struct window window = find_window(vm);
    if (isnan(safepoints_pct))
        safepoints_pct = add_known(share_pct(&window, row, SERIES_SAFEPOINT_SYNC_US, 0),
                                   share_pct(&window, row, SERIES_VM_OPERATION_US, 0));
    return add_known(share_pct(&window, row, SERIES_STALL_TOTAL_US, 0), safepoints_pct);
}
