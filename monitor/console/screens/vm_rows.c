#include "console/screens/vm_rows.h"

#include "model/services.h"
#include "util/map.h"

#include <stdio.h>
#include <string.h>

struct folded_row {
    struct service_row total; /* first, so that a pointer to either is a pointer to both */
    const struct vm *worst;
    struct vector vms; /* its items are those below */
    void *items[];
};

/* The `vm` of a folded row. */
static const char folded_id[] = "";

/* The top-level rows that go by their service. A grid's label has no context to keep this in. */
static struct map shows_service;

static const struct folded_row *as_folded(const void *row) {
    return ((const struct vm_row *)row)->vm == folded_id ? row : NULL;
}

static struct folded_row *fold(struct service *service) {
    table_sort(&vms_table, (struct order){0}, &service->vms);
    size_t count = service->vms.count, size = count * sizeof(void *);
    struct folded_row *row = xcalloc(1, sizeof *row + size);
    service_fill_row(service, &row->total);
    row->total.row.vm = folded_id;
    row->worst = service_worst_vm(service);
    row->vms = (struct vector){memcpy(row->items, service->vms.items, size), count, count};
    return row;
}

/* Fills `counts` on first use, since most fleets have no tag. */
static bool has_namesake(struct map *counts, const struct vector *rows, const char *name) {
    for (size_t i = counts->values.count ? rows->count : 0; i < rows->count; i++) {
        const char *other = or_dash(((const struct vm_row *)rows->items[i])->name);
        ++*(size_t *)map_get(counts, other, strlen(other), sizeof(size_t));
    }
    return *(size_t *)map_find(counts, name, strlen(name)) > 1;
}

/* A tag says nothing until there is another row of that name, and the list is short of room. */
static void choose_labels(const struct vector *rows) {
    struct map counts = {0};
    map_free(&shows_service);
    for (size_t i = 0; i < rows->count; i++) {
        const struct vm_row *row = rows->items[i];
        if (!row->service || !row->name || strcmp(row->service, row->name) == 0)
            continue;
        size_t length = strlen(row->name);
        bool adds_tag =
            strncmp(row->service, row->name, length) == 0 && row->service[length] == '@';
        if (!adds_tag || has_namesake(&counts, rows, row->name))
            map_put_pointer(&shows_service, &rows->items[i], sizeof(void *), rows->items[i]);
    }
    map_free(&counts);
}

void vm_rows_fold(const struct vector *vms, struct vector *rows, struct vector *owned) {
    struct vector services = {0};
    /* The grid sorts the rows. */
    services_group_unsorted(vms, &services);
    for (size_t i = 0; i < services.count; i++) {
        struct service *service = services.items[i];
        void *row = service->vms.count == 1 ? service->vms.items[0] : fold(service);
        vector_add(rows, row);
        if (as_folded(row))
            vector_add(owned, row);
    }
    services_free(&services);
    choose_labels(rows);
}

const struct vm *vm_rows_vm(const void *row) {
    return as_folded(row) ? as_folded(row)->worst : row;
}

const struct vector *vm_rows_children(const void *row) {
    static const struct vector none;
    return as_folded(row) ? &as_folded(row)->vms : &none;
}

const char *vm_rows_label(const void *row, const struct field *field, struct cell_buffer *buffer) {
    if (field->offset == offsetof(struct vm_row, name))
        return map_find(&shows_service, &row, sizeof row) ? ((const struct vm_row *)row)->service
                                                          : NULL;
    if (field->offset != offsetof(struct vm_row, pid) || !as_folded(row))
        return NULL;
    snprintf(buffer->text, sizeof buffer->text, "%zu VMs", as_folded(row)->vms.count);
    return buffer->text;
}
