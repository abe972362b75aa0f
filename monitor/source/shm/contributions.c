#include "source/shm/contributions.h"

#include "model/sharing.h"
#include "source/records.h"

#include <stdlib.h>

/* Finds a contribution's cycle: by GC id, or by start time if the VM does not number its cycles. */
struct cycle_key {
    uint64_t gc_id, start_ns;
};

static struct cycle_key key_of(double gc_id, uint64_t start_ns) {
    return isnan(gc_id) ? (struct cycle_key){UINT64_MAX, start_ns}
                        : (struct cycle_key){(uint64_t)gc_id, 0};
}

static struct contribution *find(const struct vm_sharing *sharing, struct cycle_key key) {
    return map_find_pointer(&sharing->by_cycle, &key, sizeof key);
}

static void add(struct vm_sharing *sharing, const struct vmc_contribution *record) {
    struct contribution *part = xcalloc(1, sizeof *part);
    *part = (struct contribution){.pool_id = record->pool_id,
                                  .time_ns = record->time_ns,
                                  .shared_id = plausible(record->shared_id),
                                  .gc_id = METRIC(record, VMC_CONTRIBUTION_GC_ID),
                                  .pause_us = METRIC(record, VMC_CONTRIBUTION_PAUSE_NS) / 1000,
                                  .cpu_us = METRIC(record, VMC_CONTRIBUTION_CPU_NS) / 1000,
                                  .minor_faults = METRIC(record, VMC_CONTRIBUTION_MINOR_FAULTS),
                                  .major_faults = METRIC(record, VMC_CONTRIBUTION_MAJOR_FAULTS),
                                  .old_version_bytes =
                                      METRIC(record, VMC_CONTRIBUTION_OLD_VERSION_BYTES),
                                  .is_forced = record->flags & VMC_CONTRIBUTION_FORCED,
                                  /* Assume a full GC, in case the cycle was read before this. */
                                  .was_full = true};
    vector_add(&sharing->contributions, part);
    sharing->uses_pool = true;
    struct cycle_key key = key_of(part->gc_id, part->time_ns);
    struct contribution *indexed = find(sharing, key);
    if (indexed && (!part->is_forced || indexed->is_forced))
        return;
    if (indexed)
        indexed->is_indexed = false;
    part->is_indexed = true;
    map_put_pointer(&sharing->by_cycle, &key, sizeof key, part);
}

static void drop_oldest(struct vm_sharing *sharing, size_t count) {
    struct vector *kept = &sharing->contributions;
    for (size_t i = 0; i < count; i++) {
        struct contribution *part = kept->items[i];
        struct cycle_key key = key_of(part->gc_id, part->time_ns);
        if (part->is_indexed)
            map_put_pointer(&sharing->by_cycle, &key, sizeof key, NULL);
        free(part);
    }
    kept->count -= count;
    memmove(kept->items, kept->items + count, kept->count * sizeof *kept->items);
}

void contributions_read(const struct object *object, struct vm *vm) {
    const struct vmc_ring *ring = &object->rings[VMC_PART_CONTRIBUTIONS];
    struct vm_sharing *sharing = &vm->sharing;
    struct vmc_contribution record;
    uint64_t head = vmc_ring_head(ring), overwritten = 0;
    while (vmc_ring_next(ring, head, &sharing->next_contribution, &overwritten, &record,
                         sizeof record)) {
        if (sharing->contributions.count >= 2 * (size_t)ring->capacity)
            drop_oldest(sharing, ring->capacity);
        add(sharing, &record);
    }
}

struct contribution *contributions_find(struct vm *vm, const struct vmc_cycle *cycle) {
    struct contribution *part =
        find(&vm->sharing, key_of(METRIC(cycle, VMC_GC_ID), cycle->start_ns));
    return part ? part : find(&vm->sharing, key_of(NAN, cycle->start_ns));
}

void contributions_join(const struct fleet *fleet, struct vm *vm, const struct vmc_cycle *cycle,
                        struct cycle_row *row) {
    struct contribution *part = contributions_find(vm, cycle);
    if (!part)
        return;
    const struct pool *pool = pool_find(fleet, part->pool_id, &vm->row);
    struct cell_text id = pool_id_of(part->pool_id);
    row->pool =
        texts_intern(&vm->texts, pool && pool->row.pool ? pool->row.pool : id.text, SIZE_MAX);
    row->shared_id = part->shared_id;
    row->cause = part->is_forced ? forced_cause : row->cause;
    part->was_full = cycle->type == VMC_TYPE_FULL;
    part->was_explicit = cycle->flags & VMC_CYCLE_EXPLICIT;
}

void contributions_discount_forced(struct vm *vm, uint64_t since_ns) {
    struct activity *activity = &vm->activity;
    double paused_us = 0;
    for (size_t i = vm->sharing.contributions.count; i-- > 0;) {
        const struct contribution *part = vm->sharing.contributions.items[i];
        if (part->time_ns < since_ns)
            break;
        if (!part->is_forced || !part->is_indexed)
            continue;
        activity->full_cycles -= part->was_full && activity->full_cycles > 0;
        vm->row.window_explicit_cycles -= part->was_explicit && vm->row.window_explicit_cycles > 0;
        paused_us = add_known(paused_us, part->pause_us);
    }
    vm->row.shared_gc_time_pct = fmax(0, percent(paused_us, vm->row.window_s * 1e6));
}
