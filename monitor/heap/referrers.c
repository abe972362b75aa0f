#include "heap/referrers.h"

#include <stdlib.h>

struct reference {
    uint32_t type, shape, holder_type, slot;
    enum ref_kind kind;
    uint32_t target, index;
};

struct references {
    struct reference *items;
    size_t count, capacity;
};

static int compare_referrers(const struct reference *a, const struct reference *b) {
    const uint32_t left[] = {a->type, a->shape, a->holder_type, a->slot, a->kind};
    const uint32_t right[] = {b->type, b->shape, b->holder_type, b->slot, b->kind};
    for (size_t i = 0; i < COUNT_OF(left); i++)
        if (left[i] != right[i])
            return left[i] < right[i] ? -1 : 1;
    return 0;
}

static int by_referrer(const void *left, const void *right) {
    const struct reference *a = left, *b = right;
    int order = compare_referrers(a, b);
    return order ? order : (a->target > b->target) - (a->target < b->target);
}

static int by_instances(const void *left, const void *right) {
    const struct referrer *a = left, *b = right;
    int order = compare_numbers(a->type, b->type);
    order = order ? order : compare_numbers(b->instances, a->instances);
    order = order ? order : compare_numbers(a->shape, b->shape);
    return order ? order : compare_numbers(a->step.position, b->step.position);
}

static bool add(struct references *references, const struct hprof *dump, uint32_t target,
                uint32_t shape, struct chain_step step, struct heap_job *job) {
    if (!job_grow(job, &references->items, references->count, &references->capacity,
                  sizeof *references->items))
        return false;
    references->items[references->count++] = (struct reference){.type = object_type(dump, target),
                                                                .shape = shape,
                                                                .holder_type = step.type,
                                                                .slot = step_slot(step),
                                                                .kind = step.kind,
                                                                .target = target,
                                                                .index = step.position};
    return true;
}

static bool collect(struct references *references, const struct referrer_search *search,
                    struct heap_job *job) {
    static const char stage[] = "finding referrers";
    const struct hprof *dump = search->dump;
    for (size_t i = 0; i < dump->roots.count; i++) {
        uint32_t target = object_find(dump, dump->roots.items[i].id);
        struct chain_step root = {.kind = root_kind(dump->roots.items[i])};
        if (target != NO_INDEX && search->is_wanted(search->context, target) &&
            !add(references, dump, target, NO_INDEX, root, job))
            return false;
    }
    for (uint32_t object = 0; object < dump->object_count; object++) {
        if (!job_tick(job, stage, object, dump->object_count))
            return false;
        struct refs refs = object_refs(dump, object);
        for (uint32_t at = 0; at <= refs.count; at++) {
            uint32_t target = refs_target(dump, &refs, at);
            if (target != NO_INDEX && search->is_wanted(search->context, target) &&
                !add(references, dump, target, search->shapes->of_object[object],
                     shapes_step(dump, object, at), job))
                return false;
        }
    }
    return true;
}

static bool sum_up(struct referrer_search *search, const struct references *references,
                   struct heap_job *job) {
    for (size_t i = 0; i < references->count; i++) {
        const struct reference *each = &references->items[i];
        bool is_new = !i || compare_referrers(each - 1, each);
        if (!job_grow(job, &search->found, search->count, &search->capacity, sizeof *search->found))
            return false;
        if (is_new)
            search->found[search->count++] = (struct referrer){
                each->type, each->shape, {each->kind, each->holder_type, each->index}, 0, 0};
        struct referrer *referrer = &search->found[search->count - 1];
        if (referrer->step.position != each->index)
            referrer->step.position = NO_INDEX;
        if (is_new || each[-1].target != each->target) {
            referrer->instances++;
            referrer->bytes +=
                field_layout_object_bytes(search->layout, search->dump, each->target);
        }
    }
    return true;
}

bool referrers_find(struct referrer_search *search, struct heap_job *job) {
    struct references references = {0};
    bool ok = collect(&references, search, job);
    if (ok && references.count)
        qsort(references.items, references.count, sizeof *references.items, by_referrer);
    ok = ok && sum_up(search, &references, job);
    if (ok && search->count)
        qsort(search->found, search->count, sizeof *search->found, by_instances);
    free(references.items);
    return ok;
}
