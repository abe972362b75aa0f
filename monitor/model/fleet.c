#include "model/fleet.h"

#include "model/text.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <vmc/histogram.h>

enum {
    MAX_TEXTS = 256,
    HISTORY_PER_VM = 8192,
    HISTORY_IN_ALL = 131072,
    HISTORY_AT_LEAST = 16
};

struct vm *vm_new(void) {
    struct vm *vm = memory_zeroed(1, sizeof *vm);
    table_clear_row(&vms_table, &vm->row);
    vm->activity = (struct activity){NAN, NAN, NAN, NAN};
    vm->detail = (struct vm_detail){
        {NAN, NAN, NAN, NAN, NAN}, {NAN, NAN, NAN, NAN, NAN}, NAN, NAN, NAN, NAN, NAN};
    live_init(&vm->live);
    return vm;
}

void vm_free(struct vm *vm) {
    list_free_items(&vm->texts);
    list_free_items(&vm->contributions);
    free(vm->history.rows);
    free(vm->pause_histogram);
    free(vm);
}

struct pool *pool_new(void) {
    struct pool *pool = memory_zeroed(1, sizeof *pool);
    table_clear_row(&pools_table, &pool->row);
    table_clear_row(&shared_table, &pool->latest);
    pool->cycles_done = NAN;
    return pool;
}

void pool_free(struct pool *pool) {
    list_free_items(&pool->texts);
    free(pool);
}

const char *texts_keep(struct list *texts, const char *text, size_t size) {
    char clean[256];
    text_clean(clean, sizeof clean, text, size);
    /* From the end: causes are asked for most, and were added last. */
    for (size_t i = texts->count; i-- > 0;)
        if (strcmp(texts->items[i], clean) == 0)
            return texts->items[i];
    if (!*clean || texts->count == MAX_TEXTS)
        return NULL;
    list_add(texts, memory_copy_text(clean));
    return texts->items[texts->count - 1];
}

uint64_t *vm_pause_histogram(struct vm *vm) {
    if (!vm->pause_histogram)
        vm->pause_histogram = memory_zeroed(VMC_BUCKETS, sizeof *vm->pause_histogram);
    return vm->pause_histogram;
}

static bool matches(const char *pattern, const char *text) {
    return text && (strcmp(pattern, text) == 0 || fnmatch(pattern, text, 0) == 0);
}

bool fleet_selects(const struct fleet *fleet, const struct vm *vm) {
    const char *wanted = fleet->selection;
    return !wanted || matches(wanted, vm->row.name) || compare_texts(wanted, vm->row.vm) == 0 ||
           strcmp(wanted, unit_for_programs(UNIT_ID, vm->row.pid).text) == 0;
}

struct vm *fleet_find(const struct fleet *fleet, const char *id) {
    for (size_t i = 0; i < fleet->vms.count; i++) {
        struct vm *vm = fleet->vms.items[i];
        if (compare_texts(vm->row.vm, id) == 0)
            return vm;
    }
    return NULL;
}

void fleet_announce(const struct fleet *fleet, const struct table *table, const void *row) {
    if (fleet->on_event)
        fleet->on_event(fleet->context, table, row);
}

static size_t history_limit(const struct fleet *fleet) {
    size_t share = HISTORY_IN_ALL / (fleet->vms.count ? fleet->vms.count : 1);
    return share > HISTORY_PER_VM     ? HISTORY_PER_VM
           : share < HISTORY_AT_LEAST ? HISTORY_AT_LEAST
                                      : share;
}

void fleet_add_cycle(struct fleet *fleet, struct vm *vm, struct cycle_row *cycle, bool whole_heap) {
    struct vm_row *row = &vm->row;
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
    if (!isnan(cycle->eden_after_bytes) && !is_word(cycle->type, type_names[VMC_TYPE_CONCURRENT])) {
        vm->detail.eden_after_gc_bytes = cycle->eden_after_bytes;
        vm->detail.survivor_after_gc_bytes = cycle->survivor_after_bytes;
    }
    live_add_cycle(&vm->live, cycle, whole_heap);
    if (fleet->keeps_history)
        history_add(&vm->history, cycle, history_limit(fleet));
    fleet_announce(fleet, &cycles_table, cycle);
}

struct fleet_totals fleet_total(const struct fleet *fleet) {
    struct fleet_totals totals = {0};
    struct list alive = {0};
    for (size_t i = 0; i < fleet->vms.count; i++) {
        const struct vm_row *row = fleet->vms.items[i];
        if (vm_row_is_dead(row))
            continue;
        list_add(&alive, row);
        totals.alarmed[level_of(row->alarm)]++;
    }
    totals.alive = alive.count;
    totals.dead = fleet->vms.count - alive.count;
    table_total(&vms_table, &alive, &totals.of_alive);
    list_free(&alive);
    return totals;
}
