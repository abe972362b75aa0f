#include "model/summary.h"

#include "common/shm/histogram.h"
#include "model/pauses.h"

#include <stdlib.h>
#include <string.h>

enum {
    /* Percentiles are exact up to here, which is all that the console holds of a VM. */
    EXACT_PAUSES = 8192,
    /* Further causes count as unknown, as they do in a live VM. */
    MAX_KINDS = 256
};

/* The cycles of one type and cause. */
struct kind {
    struct summary_row row;
    double squares;
    size_t count;        /* of the cycles whose pause is known */
    double *pauses_us;   /* NULL once there is a histogram */
    uint64_t *histogram; /* VMC_BUCKETS counts */
};

struct owner {
    const char *vm, *name, *service;
    double pid;
    struct vector kinds;
};

static const char *intern(struct summary *summary, const char *text) {
    return text ? map_text(&summary->texts, text) : NULL;
}

static struct kind *find_kind(const struct owner *owner, enum vmc_cycle_type type,
                              const char *cause) {
    for (size_t i = 0; i < owner->kinds.count; i++) {
        struct kind *kind = owner->kinds.items[i];
        if (kind->row.type == type && text_equals(kind->row.cause, cause))
            return kind;
    }
    return NULL;
}

static struct kind *get_kind(struct summary *summary, struct owner *owner, enum vmc_cycle_type type,
                             const char *cause) {
    struct kind *kind = find_kind(owner, type, cause);
    if (!kind && owner->kinds.count >= MAX_KINDS) {
        cause = NULL;
        kind = find_kind(owner, type, cause);
    }
    if (kind)
        return kind;
    kind = xcalloc(1, sizeof *kind);
    table_clear_row(&summary_table, &kind->row);
    kind->row.type = type;
    kind->row.cause = intern(summary, cause);
    vector_add(&owner->kinds, kind);
    return kind;
}

static unsigned bucket_of(double us) {
    return vmc_bucket_of((uint64_t)fmin(us * 1000, 1e18));
}

static void switch_to_histogram(struct kind *kind) {
    if (kind->histogram)
        return;
    kind->histogram = xcalloc(VMC_BUCKETS, sizeof *kind->histogram);
    for (size_t i = 0; i < kind->count; i++)
        kind->histogram[bucket_of(kind->pauses_us[i])]++;
    free(kind->pauses_us);
    kind->pauses_us = NULL;
}

static void add_pause(struct kind *kind, double us) {
    if (kind->count == EXACT_PAUSES)
        switch_to_histogram(kind);
    if (kind->histogram) {
        kind->histogram[bucket_of(us)]++;
    } else {
        bool is_full = (kind->count & (kind->count - 1)) == 0;
        if (is_full)
            kind->pauses_us =
                xreallocarray(kind->pauses_us, kind->count ? 2 * kind->count : 1, sizeof us);
        kind->pauses_us[kind->count] = us;
    }
    kind->count++;
    kind->squares += us * us;
}

static void add_sums(struct summary_row *row, const struct summary_row *more) {
    row->cycles = add_known(row->cycles, more->cycles);
    row->pause_total_us = add_known(row->pause_total_us, more->pause_total_us);
    row->cpu_us = add_known(row->cpu_us, more->cpu_us);
    row->freed_bytes = add_known(row->freed_bytes, more->freed_bytes);
    row->major_faults = add_known(row->major_faults, more->major_faults);
    row->stall_us = add_known(row->stall_us, more->stall_us);
    row->safepoint_us = add_known(row->safepoint_us, more->safepoint_us);
    if (more->pause_max_us > fmax(row->pause_max_us, -1)) {
        row->pause_max_us = more->pause_max_us;
        row->pause_max_time = more->pause_max_time;
    }
}

/* The name stands in for the id in a file that has lost the column vm. */
static const char *key_of(const char *vm, const char *name) {
    return vm ? vm : name ? name : "?";
}

void summary_add(struct summary *summary, const struct cycle_row *cycle) {
    const char *key = key_of(cycle->vm, cycle->name);
    struct owner *owner = map_get(&summary->owners, key, strlen(key), sizeof *owner);
    if (!owner->kinds.count)
        *owner = (struct owner){.vm = intern(summary, cycle->vm), .pid = cycle->pid};
    if (cycle->name && !text_equals(owner->name, cycle->name))
        owner->name = intern(summary, cycle->name);
    struct kind *kind = get_kind(summary, owner, cycle->type, cycle->cause);
    /* Between the pauses of a cycle that has several, the program allocates and other cycles free.
     */
    double freed = cycle->pauses == 1 ? cycle->heap_before_bytes - cycle->heap_after_bytes : NAN;
    add_sums(&kind->row, &(struct summary_row){.cycles = 1,
                                               .pause_total_us = cycle->pause_us,
                                               .pause_max_us = cycle->pause_us,
                                               .pause_max_time = cycle->time,
                                               .cpu_us = cycle->cpu_us,
                                               .freed_bytes = freed,
                                               .major_faults = cycle->major_faults,
                                               .stall_us = cycle->stall_us,
                                               .safepoint_us = cycle->safepoint_us});
    if (cycle->pause_us >= 0)
        add_pause(kind, cycle->pause_us);
}

void summary_note_vm(struct summary *summary, const struct vm_row *vm) {
    const char *key = key_of(vm->vm, vm->name);
    struct owner *owner = map_find(&summary->owners, key, strlen(key));
    if (owner)
        owner->service = intern(summary, vm_row_service(vm));
}

static void merge_kind(struct kind *into, const struct kind *kind) {
    add_sums(&into->row, &kind->row);
    if (!kind->histogram) {
        for (size_t i = 0; i < kind->count; i++)
            add_pause(into, kind->pauses_us[i]);
        return;
    }
    switch_to_histogram(into);
    for (unsigned bucket = 0; bucket < VMC_BUCKETS; bucket++)
        into->histogram[bucket] += kind->histogram[bucket];
    into->count += kind->count;
    into->squares += kind->squares;
}

static void free_owners(struct map *owners) {
    for (size_t i = 0; i < owners->values.count; i++) {
        struct owner *owner = owners->values.items[i];
        for (size_t k = 0; k < owner->kinds.count; k++) {
            const struct kind *kind = owner->kinds.items[k];
            free(kind->pauses_us);
            free(kind->histogram);
        }
        vector_free_items(&owner->kinds);
    }
    map_free(owners);
}

void summary_join_services(struct summary *summary) {
    struct map services = {0};
    for (size_t i = 0; i < summary->owners.values.count; i++) {
        const struct owner *vm = summary->owners.values.items[i];
        const char *name = vm->service ? vm->service : vm->name, *key = key_of(name, vm->vm);
        struct owner *service = map_get(&services, key, strlen(key), sizeof *service);
        service->name = service->service = name;
        service->pid = NAN;
        for (size_t k = 0; k < vm->kinds.count; k++) {
            const struct kind *kind = vm->kinds.items[k];
            merge_kind(get_kind(summary, service, kind->row.type, kind->row.cause), kind);
        }
    }
    free_owners(&summary->owners);
    summary->owners = services;
}

static int by_value(const void *left, const void *right) {
    return compare_numbers(*(const double *)left, *(const double *)right);
}

static double percentile(const struct kind *kind, size_t percent) {
    if (!kind->pauses_us)
        return fmin(pauses_percentile(kind->histogram, (double)percent), kind->row.pause_max_us);
    return kind->pauses_us[(kind->count * percent + 99) / 100 - 1];
}

static void fill_statistics(struct kind *kind) {
    struct summary_row *row = &kind->row;
    if (!kind->count)
        return;
    if (kind->pauses_us)
        qsort(kind->pauses_us, kind->count, sizeof *kind->pauses_us, by_value);
    row->pause_mean_us = row->pause_total_us / (double)kind->count;
    row->pause_stddev_us =
        standard_deviation((double)kind->count, row->pause_total_us, kind->squares);
    row->pause_p50_us = percentile(kind, 50);
    row->pause_p90_us = percentile(kind, 90);
    row->pause_p99_us = percentile(kind, 99);
}

void summary_rows(struct summary *summary, struct vector *rows) {
    for (size_t i = 0; i < summary->owners.values.count; i++) {
        const struct owner *owner = summary->owners.values.items[i];
        for (size_t k = 0; k < owner->kinds.count; k++) {
            struct kind *kind = owner->kinds.items[k];
            fill_statistics(kind);
            kind->row.vm = owner->vm;
            kind->row.name = owner->name;
            kind->row.pid = owner->pid;
            kind->row.service = owner->service;
            vector_add(rows, table_copy_row(&summary_table, &kind->row));
        }
    }
}

void summary_free(struct summary *summary) {
    free_owners(&summary->owners);
    map_free(&summary->texts);
}

void summary_list(const struct history *history, struct vector *rows) {
    struct summary summary = {0};
    for (size_t i = 0; i < history->count; i++)
        summary_add(&summary, history_at(history, i));
    summary_rows(&summary, rows);
    summary_free(&summary);
}
