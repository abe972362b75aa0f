#include "model/fleet.h"

#include "common/shm/histogram.h"
#include "model/pauses.h"
#include "util/patterns.h"
#include "util/text.h"

#include <stdlib.h>
#include <string.h>

enum {
    MAX_TEXTS = 256,
    HISTORY_PER_VM = 8192,
    HISTORY_TOTAL = 131072,
    HISTORY_MIN = 16,
    BUCKETS_TOTAL = 40000,
    BUCKETS_MIN = 2,
    ALARMS_KEPT = 2000
};

struct vm *vm_new(void) {
    struct vm *vm = xcalloc(1, sizeof *vm);
    vm_init(vm);
    return vm;
}

void vm_init(struct vm *vm) {
    vm->peak_heap_bytes = vm->footprint_bytes = vm->first_seq = vm->end_offset_ms = NAN;
    table_clear_row(&vms_table, &vm->row);
    vm->activity = (struct activity){.full_cycles = NAN};
    vm->detail = (struct vm_detail){
        {NAN, NAN, NAN, NAN, NAN}, {NAN, NAN, NAN, NAN, NAN}, NAN, NAN, NAN, NAN, NAN, 0};
    live_reset(&vm->live);
}

void vm_free(struct vm *vm) {
    vector_free_items(&vm->texts);
    vector_free_items(&vm->findings);
    for (size_t i = 0; i < vm->log.earlier.count; i++)
        free(((struct earlier_finding *)vm->log.earlier.items[i])->finding);
    vector_free_items(&vm->log.earlier);
    map_free(&vm->sharing.by_cycle);
    vector_free_items(&vm->sharing.contributions);
    free(vm->sharing.closures);
    live_reset(&vm->live);
    series_store_free(&vm->series);
    timeline_store_free(&vm->timeline);
    free(vm->history.rows);
    free(vm->pause_histogram);
    vm_memory_free(&vm->memory);
    free(vm);
}

struct pool *pool_new(void) {
    struct pool *pool = xcalloc(1, sizeof *pool);
    pool->latest = xcalloc(1, sizeof *pool->latest);
    table_clear_row(&pools_table, &pool->row);
    table_clear_row(&shared_table, pool->latest);
    pool->cycles_done = NAN;
    return pool;
}

void pool_free(struct pool *pool) {
    vector_free_items(&pool->texts);
    free(pool->latest);
    free(pool->open);
    free(pool);
}

const char *texts_intern(struct vector *texts, const char *text, size_t size) {
    char clean[256];
    text_clean(clean, sizeof clean, text, size);
    /* Search backwards, because GC causes are looked up most and were added last. */
    for (size_t i = texts->count; i-- > 0;)
        if (strcmp(texts->items[i], clean) == 0)
            return texts->items[i];
    if (!*clean || texts->count == MAX_TEXTS)
        return NULL;
    vector_add(texts, xstrdup(clean));
    return texts->items[texts->count - 1];
}

uint64_t *vm_pause_histogram(struct vm *vm) {
    if (!vm->pause_histogram)
        vm->pause_histogram = xcalloc(VMC_BUCKETS, sizeof *vm->pause_histogram);
    return vm->pause_histogram;
}

void vm_fill_pause_statistics(struct vm *vm, double pause_us_squared) {
    struct vm_row *row = &vm->row;
    if (!(row->pauses > 0))
        return;
    row->pause_mean_us = row->pause_total_us / row->pauses;
    double deviation = standard_deviation(row->pauses, row->pause_total_us, pause_us_squared);
    row->pause_stddev_us = deviation <= row->pause_max_us ? deviation : NAN;
    double middle = pauses_percentile(vm_pause_histogram(vm), 50);
    double high = pauses_percentile(vm_pause_histogram(vm), 99);
    row->pause_p50_us = middle > row->pause_max_us ? row->pause_max_us : middle;
    row->pause_p99_us = high > row->pause_max_us ? row->pause_max_us : high;
}

void vm_note_memory(struct vm *vm, const struct vm_row *row) {
    /* Heap that is committed but was never used is not resident. */
    vm->peak_heap_bytes = fmax(vm->peak_heap_bytes, row->heap_used_bytes);
    double non_heap = row->rss_bytes + fmax(row->swap_bytes, 0) -
                      fmin(vm->peak_heap_bytes, row->heap_committed_bytes);
    if (non_heap > 0)
        vm->footprint_bytes = non_heap;
}

void vm_finish_row(struct vm *vm, double other_stopped_pct) {
    struct vm_row *row = &vm->row;
    double stopped_pct = row->gc_time_pct + fmax(other_stopped_pct, 0);
    row->stopped_time_pct = stopped_pct > 100 ? 100 : stopped_pct;
    row->peak_rss_bytes = fmax(row->peak_rss_bytes, row->rss_bytes);
    series_add_row(&vm->series, row);
}

const struct vm_series *vm_series(const struct vm *vm) {
    return series_load(&vm->series, &vm->row);
}

struct timeline vm_timeline(const struct fleet *fleet, const struct vm *vm) {
    bool has_own_past = fleet->keeps_timelines && fleet->source.is_live;
    return timeline_resolve(&vm->timeline, &vm->row, has_own_past ? vm_series(vm) : NULL);
}

struct earlier_finding *vm_earlier_finding(struct vm *vm, const char *id) {
    struct vector *earlier = &vm->log.earlier;
    for (size_t i = 0; i < earlier->count; i++) {
        struct earlier_finding *kept = earlier->items[i];
        if (text_equals(kept->finding->finding, id))
            return kept;
    }
    vector_add(earlier, xcalloc(1, sizeof(struct earlier_finding)));
    return earlier->items[earlier->count - 1];
}

void vm_note_gap(struct vm *vm, double seq, double count) {
    if (seq == vm->first_seq)
        vm->earlier_lost += count;
}

void fleet_free(struct fleet *fleet) {
    vector_free(&fleet->vms);
    vector_free(&fleet->pools);
    vector_free_items(&fleet->alarms);
    vector_free_items(&fleet->sharing.cycles);
    vector_free_items(&fleet->sharing.recorded_closures);
}

void fleet_unload(struct fleet *fleet) {
    for (size_t i = 0; i < fleet->vms.count; i++)
        vm_free(fleet->vms.items[i]);
    for (size_t i = 0; i < fleet->pools.count; i++)
        pool_free(fleet->pools.items[i]);
    fleet_free(fleet);
}

struct fleet fleet_set_aside(struct fleet *fleet) {
    struct fleet aside = *fleet;
    fleet->vms = fleet->pools = fleet->alarms = fleet->sharing.cycles =
        fleet->sharing.recorded_closures = (struct vector){0};
    return aside;
}

bool fleet_selects(const struct fleet *fleet, const struct table *table, const void *row) {
    const char *selection = fleet->selection;
    if (!selection || !table->identify ||
        (table->subject != SUBJECT_VM && table->subject != SUBJECT_ANY))
        return true;
    struct row_key key = table->identify(row);
    return (table == &vms_table ? vm_row_is_called(row, selection)
                                : patterns_match(selection, key.name)) ||
           patterns_contain(selection, key.id) ||
           patterns_contain(selection, unit_for_programs(UNIT_ID, key.pid).text);
}

void fleet_add_event(struct fleet *fleet, const struct table *table, const void *row,
                     struct vector *kept, size_t limit) {
    fleet_emit(fleet, table, row);
    if (!fleet->keeps_history)
        return;
    if (kept->count == limit) {
        void *oldest = kept->items[0];
        vector_remove(kept, oldest);
        free(oldest);
    }
    vector_add(kept, table_copy_row(table, row));
}

void fleet_add_alarm(struct fleet *fleet, const struct alarm_row *alarm) {
    fleet_add_event(fleet, &alarms_table, alarm, &fleet->alarms, ALARMS_KEPT);
}

struct vm *fleet_find(const struct fleet *fleet, const char *id) {
    for (size_t i = 0; i < fleet->vms.count; i++) {
        struct vm *vm = fleet->vms.items[i];
        if (compare_texts(vm->row.vm, id) == 0)
            return vm;
    }
    return NULL;
}

void fleet_emit(const struct fleet *fleet, const struct table *table, const void *row) {
    if (fleet->on_event)
        fleet->on_event(fleet->context, table, row);
}

static size_t share_of(const struct fleet *fleet, size_t total, size_t least, size_t most) {
    size_t share = total / (fleet->vms.count ? fleet->vms.count : 1);
    return share > most ? most : share < least ? least : share;
}

static size_t history_limit(const struct fleet *fleet) {
    return share_of(fleet, HISTORY_TOTAL, HISTORY_MIN, HISTORY_PER_VM);
}

size_t fleet_bucket_limit(const struct fleet *fleet) {
    return share_of(fleet, BUCKETS_TOTAL, BUCKETS_MIN, TIMELINE_MAX_BUCKETS);
}

void fleet_track_row(const struct fleet *fleet, struct vm *vm, const struct vm_row *row) {
    if (fleet->keeps_timelines)
        timeline_add_row(&vm->timeline, row, fleet_bucket_limit(fleet));
}

void fleet_track_finding(const struct fleet *fleet, struct vm *vm, const struct finding_row *row) {
    /* A dead VM's row goes on getting new times. */
    double time = vm_row_is_dead(&vm->row) ? fmin(row->time, vm->row.last_seen) : row->time;
    if (fleet->keeps_timelines)
        timeline_add_finding(&vm->timeline, time, row->finding, row->severity,
                             fleet_bucket_limit(fleet));
}

void fleet_track_vm(const struct fleet *fleet, struct vm *vm) {
    fleet_track_row(fleet, vm, &vm->row);
    for (size_t i = 0; i < vm->findings.count; i++)
        fleet_track_finding(fleet, vm, vm->findings.items[i]);
}

void fleet_add_cycle(struct fleet *fleet, struct vm *vm, struct cycle_row *cycle, bool whole_heap) {
    struct vm_row *row = &vm->row;
    vm->first_seq = fmin(vm->first_seq, cycle->seq);
    cycle->host = row->host;
    cycle->vm = row->vm;
    cycle->name = row->name;
    cycle->pid = row->pid;
    cycle->collector = row->collector;
    if (!isnan(cycle->weak_discovered)) {
        row->soft_refs = cycle->soft_discovered;
        row->weak_refs = cycle->weak_discovered;
        row->final_refs = cycle->final_discovered;
        row->phantom_refs = cycle->phantom_discovered;
    }
    if (!isnan(cycle->eden_after_bytes) && cycle->type != VMC_TYPE_CONCURRENT) {
        vm->detail.eden_after_gc_bytes = cycle->eden_after_bytes;
        vm->detail.survivor_after_gc_bytes = cycle->survivor_after_bytes;
    }
    vm->peak_heap_bytes = fmax(vm->peak_heap_bytes, cycle->heap_before_bytes);
    size_t live_samples = vm->live.samples;
    live_add_cycle(&vm->live, cycle, whole_heap);
    if (fleet->keeps_timelines)
        timeline_add_cycle(&vm->timeline, cycle, &vm->live, vm->live.samples != live_samples,
                           fleet_bucket_limit(fleet));
    notable_cycles_add(&vm->notable, cycle);
    if (fleet->keeps_history)
        history_add(&vm->history, cycle, history_limit(fleet));
    fleet_emit(fleet, &cycles_table, cycle);
}

struct fleet_totals fleet_total(const struct fleet *fleet) {
    struct fleet_totals totals = {0};
    struct vector alive = {0};
    for (size_t i = 0; i < fleet->vms.count; i++) {
        const struct vm_row *row = fleet->vms.items[i];
        if (vm_row_is_dead(row))
            continue;
        vector_add(&alive, row);
        totals.alarmed[row->alarm == LEVEL_UNKNOWN ? LEVEL_OK : row->alarm]++;
    }
    totals.alive = alive.count;
    totals.dead = fleet->vms.count - alive.count;
    struct field_list summed;
    table_parse_fields(&vms_table,
                       "rss_bytes heap_used_bytes heap_max_bytes alloc_bytes_per_s cpu_pct",
                       &summed, &(struct error){0});
    table_total_fields(&vms_table, &summed, &alive, &totals.of_alive);
    vector_free(&alive);
    return totals;
}
