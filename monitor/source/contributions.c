#include "source/contributions.h"

#include "source/cycles.h"

enum {
    CONTRIBUTIONS_KEPT = 512
};

void contributions_read(const struct object *object, struct vm *vm) {
    const struct vmc_ring *ring = &object->rings[VMC_PART_CONTRIBUTIONS];
    struct list *kept = &vm->sharing.contributions;
    struct vmc_contribution record;
    uint64_t head = vmc_ring_head(ring), overwritten = 0;
    while (vmc_ring_next(ring, head, &vm->sharing.next_contribution, &overwritten, &record,
                         sizeof record)) {
        struct contribution *part =
            kept->count < CONTRIBUTIONS_KEPT ? memory_zeroed(1, sizeof *part) : kept->items[0];
        *part = (struct contribution){record.pool_id,
                                      plausible(record.shared_id),
                                      FIGURE(&record, VMC_CONTRIBUTION_PAUSE_NS) / 1000,
                                      FIGURE(&record, VMC_CONTRIBUTION_CPU_NS) / 1000,
                                      FIGURE(&record, VMC_CONTRIBUTION_MINOR_FAULTS),
                                      FIGURE(&record, VMC_CONTRIBUTION_MAJOR_FAULTS)};
        list_remove(kept, part);
        list_add(kept, part);
    }
}

void contributions_excuse_forced(struct vm *vm, uint64_t since_ns) {
    vm->sharing.window_start_ns = since_ns;
}
