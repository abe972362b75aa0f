#include "model/services.h"

#include "util/map.h"
#include "util/times.h"

#include <stdlib.h>
#include <string.h>

#define AT(member) offsetof(struct vm_row, member)

void services_group_unsorted(const struct vector *vms, struct vector *services) {
    struct map by_name = {0};
    for (size_t i = 0; i < vms->count; i++) {
        const char *name = vm_row_service(vms->items[i]);
        struct service *unnamed = NULL;
        struct service **service =
            name ? map_get(&by_name, name, strlen(name), sizeof(void *)) : &unnamed;
        if (!*service) {
            *service = xcalloc(1, sizeof **service);
            (*service)->name = name;
            vector_add(services, *service);
        }
        vector_add(&(*service)->vms, vms->items[i]);
    }
    map_free(&by_name);
}

void services_group(const struct vector *vms, struct vector *services) {
    struct vector sorted = {0};
    vector_add_all(&sorted, vms);
    table_sort(&vms_table, (struct order){0}, &sorted);
    services_group_unsorted(&sorted, services);
    vector_free(&sorted);
}

void services_free(struct vector *services) {
    for (size_t i = 0; i < services->count; i++)
        vector_free(&((struct service *)services->items[i])->vms);
    vector_free_items(services);
}

const struct vm_row *service_latest(const struct service *service) {
    const struct vector *vms = &service->vms;
    const struct vm_row *latest = vms->items[0];
    for (size_t i = 1; i < vms->count; i++) {
        const struct vm_row *row = vms->items[i];
        latest = row->last_seen > latest->last_seen ? row : latest;
    }
    return latest;
}

/* A log does not show a kill, so only its dates can tell that two JVMs ran side by side. */
static bool is_current(const struct vm_row *row, const struct vm_row *latest) {
    if (vm_row_is_dead(row))
        return false;
    return !vm_row_is_log_file(row) || row == latest ||
           (latest->start_time >= TIME_RELATIVE_LIMIT_MS && row->last_seen > latest->start_time);
}

const struct vm *service_worst_vm(const struct service *service) {
    const struct vector *vms = &service->vms;
    const struct vm_row *worst = vms->items[0];
    for (size_t i = 1; i < vms->count; i++) {
        const struct vm_row *row = vms->items[i];
        if (vm_row_concern(row) > vm_row_concern(worst) ||
            (vm_row_concern(row) == vm_row_concern(worst) && !vm_row_is_dead(row) &&
             row->severity > worst->severity))
            worst = row;
    }
    return (const struct vm *)worst;
}

enum combination {
    FROM_WORST,
    IF_SHARED,
    EARLIEST,
    HIGHEST_EVER,
    HIGHEST_NOW,
    SUM_EVER,
    SUM_NOW
};

static enum combination combination_of(const struct field *field) {
    switch (field->offset) {
    case AT(why):
    case AT(finding):
    case AT(severity):
    case AT(exit_status):
    case AT(exit_signal):
    case AT(crash_log):
    case AT(crash_signal):
    case AT(crash_cause):
        return FROM_WORST;
    case AT(start_time):
        return EARLIEST;
    case AT(peak_live_bytes):
    case AT(peak_rss_bytes):
    case AT(pause_p50_us):
    case AT(pause_p99_us):
    case AT(pause_stddev_us):
        return HIGHEST_EVER;
    case AT(alloc_bytes):
    case AT(promoted_bytes):
        return SUM_EVER;
    case AT(threads):
        return SUM_NOW;
    default:
        break;
    }
    if (field->unit == UNIT_TEXT || field->unit == UNIT_ID)
        return IF_SHARED;
    if (field->total == TOTAL_SUM && field->unit != UNIT_BYTES)
        return SUM_EVER;
    if (field->total == TOTAL_SUM || field->total == TOTAL_SUM_ALIVE)
        return SUM_NOW;
    return field->total == TOTAL_MAX || field->unit == UNIT_TIME ? HIGHEST_EVER : HIGHEST_NOW;
}

static double combine_numbers(const struct field *field, enum combination how,
                              const struct vector *rows) {
    double result = field_number(field, rows->items[0]);
    if (rows->count == 1)
        return result;
    result = how == IF_SHARED ? result : NAN;
    for (size_t i = 0; i < rows->count; i++) {
        const struct field *addend = vms_table.addend(rows->items[i], field);
        double value = field_number(addend ? addend : field, rows->items[i]);
        if (how == IF_SHARED)
            result = value == result ? result : NAN;
        else if (how == SUM_EVER || how == SUM_NOW)
            result = add_known(result, value);
        else
            result = how == EARLIEST ? fmin(result, value) : fmax(result, value);
    }
    return result;
}

static const char *shared_text(const struct field *field, const struct vector *rows) {
    const char *text = field_text(field, rows->items[0]);
    for (size_t i = 1; text && i < rows->count; i++)
        if (!text_equals(text, field_text(field, rows->items[i])))
            return NULL;
    return text;
}

static void combine_fields(const struct vector *all, const struct vector *current,
                           struct vm_row *row) {
    for (size_t i = 0; i < vms_table.field_count; i++) {
        const struct field *field = &vms_table.fields[i];
        enum combination how = combination_of(field);
        bool is_ever = how == EARLIEST || how == HIGHEST_EVER || how == SUM_EVER ||
                       field->offset == AT(vm) || field->offset == AT(pid);
        const struct vector *rows = is_ever ? all : current;
        if (how != FROM_WORST && field->unit == UNIT_TEXT)
            field_set_text(field, row, shared_text(field, rows));
        else if (how != FROM_WORST)
            *field_number_at(field, row) = combine_numbers(field, how, rows);
    }
}

void service_fill_row(const struct service *service, struct service_row *row) {
    const struct vector *all = &service->vms;
    const struct vm_row *latest = service_latest(service), *worst = &service_worst_vm(service)->row;
    struct vector current = {0};
    for (size_t i = 0; i < all->count; i++)
        if (is_current(all->items[i], latest))
            vector_add(&current, all->items[i]);
    *row = (struct service_row){*worst, .vms = (double)all->count,
                                .running_vms =
                                    vm_row_is_log_file(latest) ? NAN : (double)current.count};
    /* A service that has ended has the sizes of its last VM. */
    if (!current.count)
        vector_add(&current, latest);

    struct vm_row *total = &row->row;
    combine_fields(all, &current, total);
    total->service = service->name;
    total->name = total->name ? total->name : service->name;
    total->state = ((const struct vm_row *)all->items[0])->state;
    total->alarm = worst->alarm;
    if (total->live_basis == BASIS_UNKNOWN && !isnan(total->live_bytes))
        total->live_basis = BASIS_UPPER_BOUND;
    if (all->count > 1)
        total->pause_mean_us = total->pauses > 0 ? total->pause_total_us / total->pauses : NAN;
    vector_free(&current);
}

#define FIELD FIELD_ENTRY
static const struct field service_fields[] = {
#define ROW struct vm_row
#include "model/vm_fields.def"
#undef ROW
#define ROW struct service_row
#include "model/service_fields.def"
};

_Static_assert(COUNT_OF(service_fields) <= TABLE_MAX_FIELDS, "raise TABLE_MAX_FIELDS");

static double rank_as_vm(const void *row) {
    return vms_table.rank(row);
}

static int by_pauses_then_service(const void *left, const void *right) {
    const struct vm_row *a = left, *b = right;
    int order = compare_numbers(-floor(a->gc_time_pct), -floor(b->gc_time_pct));
    return order ? order : compare_texts(a->service, b->service);
}

static bool show_as_vm(const void *row, const struct field *field, struct cell_text *text) {
    return vms_table.show(row, field, text);
}

const struct table services_table = {
    "vms --by service",
    TABLE_COMPUTED,
    SUBJECT_VM,
    TABLE_FIELDS(service_fields, struct service_row),
    .brief_keys = "service,vms,running_vms,state,alarm,live_bytes,heap_max_bytes,gc_time_pct,"
                  "cycles,pause_total_us,pause_max_us,cpu_us,rss_bytes,peak_rss_bytes,why",
    .rank = rank_as_vm,
    .compare = by_pauses_then_service,
    .show = show_as_vm};
