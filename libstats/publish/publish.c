/* Publishes a VM's records. This runs inside GC pauses, so nothing here may lock, allocate or make
 * a system call. */
#include "common/shm/totals.h"
#include "probes.h"
#include "vm.h"

/* Every call that writes to a ring starts with this. On success, the caller must release the
 * writer. */
static inline int acquire_writer(vmc_vm *vm, enum vmci_writer writer, const void *record) {
    if (!vmci_is_open(vm))
        return -EBADF;
    if (!record)
        return -EINVAL;
    return vmci_try_acquire(&vm->busy[writer]) ? 0 : -EBUSY;
}

static inline struct vmc_cycle_summary summarise(vmc_vm *vm, const struct vmc_cycle *cycle,
                                                 const uint64_t *pause_ns, size_t pauses) {
    /* Relaxed: any recent offset will do. */
    uint64_t offset_ns = atomic_load_explicit(&vm->unix_offset_ns, memory_order_relaxed);
    return vmc_summarise(cycle, offset_ns, pause_ns, pauses);
}

static void write_cycle(struct vmc_ring *ring, const struct vmc_cycle_summary *summary,
                        const struct vmc_cycle *cycle) {
    _Atomic uint64_t *words = vmc_ring_begin(ring);
    vmc_store_words(words, summary, sizeof *summary);
    vmc_store_words(words + sizeof *summary / VMC_WORD, cycle, sizeof *cycle);
    vmc_ring_commit(ring);
}

static inline void mark_new_second(vmc_vm *vm, const struct vmc_cycle *cycle, size_t pauses) {
    uint64_t end_ns = vmc_cycle_end_ns(cycle);
    if (end_ns < vm->next_mark_ns)
        return;
    bool one_pause = pauses == 1 && cycle->type != VMC_TYPE_CONCURRENT;
    struct vmc_mark mark = {.second_ns = end_ns - end_ns % VMC_NS_PER_S,
                            .pause_start_ns = one_pause ? cycle->start_ns : end_ns,
                            .before = vm->totals};
    vmc_ring_write(&vm->rings[VMC_PART_MARKS], &mark, VMC_MARK_BYTES);
    vm->next_mark_ns = mark.second_ns + VMC_NS_PER_S;
}

static inline void count_pause(vmc_vm *vm, uint64_t pause_ns) {
    vmc_totals_add_pause(&vm->totals, pause_ns);
    /* There is one writer, so a load and a store can replace a locked add. Relaxed is enough,
     * because the commit of the totals releases the store. */
    _Atomic uint64_t *bucket = &vm->histogram[vmc_bucket_of(pause_ns)];
    atomic_store_explicit(bucket, atomic_load_explicit(bucket, memory_order_relaxed) + 1,
                          memory_order_relaxed);
}

int vmc_publish_cycle(vmc_vm *vm, const struct vmc_cycle *cycle, const uint64_t *pause_ns,
                      size_t pauses) {
    struct vmc_cycle copy;
    cycle = pauses && !pause_ns ? NULL : vmci_resize_struct(cycle, &copy, sizeof copy);
    int error = acquire_writer(vm, VMCI_CYCLE_WRITER, cycle);
    if (error) {
        vmc_count_dropped(vm, error == -EBUSY);
        return error;
    }
    struct vmc_cycle_summary summary = summarise(vm, cycle, pause_ns, pauses);
    summary.seq = vm->rings[VMC_PART_CYCLES].next;
    /* Write the cycle before the totals. If the VM dies in between, a reader adds it to the
     * totals. */
    write_cycle(&vm->rings[VMC_PART_CYCLES], &summary, cycle);
    /* A process dies between two instructions, so only the compiler could break that order. */
    atomic_signal_fence(memory_order_seq_cst);
    if (cycle->type == VMC_TYPE_FULL || cycle->type == VMC_TYPE_MIXED ||
        cycle->flags & VMC_CYCLE_WHOLE_HEAP)
        write_cycle(&vm->rings[VMC_PART_OLD_CYCLE], &summary, cycle);
    mark_new_second(vm, cycle, pauses);
    for (size_t i = 0; i < pauses; i++)
        count_pause(vm, pause_ns[i]);
    const struct vmc_live *live = &vm->totals.live;
    uint64_t old_collections = live->old_collections;
    vmc_totals_add_cycle(&vm->totals, cycle, &summary);
    vmci_sampler_note_cycle(&vm->sampler, cycle, live, live->old_collections != old_collections);
    vmc_ring_write(&vm->rings[VMC_PART_TOTALS], &vm->totals, sizeof vm->totals);
    vmci_release(&vm->busy[VMCI_CYCLE_WRITER]);
    vmci_probe_cycle(cycle, summary.pause_ns);
    return 0;
}

int vmc_publish_draft(vmc_vm *vm, const struct vmc_cycle *draft) {
    struct vmc_cycle copy;
    draft = vmci_resize_struct(draft, &copy, sizeof copy);
    int error = acquire_writer(vm, VMCI_DRAFT_WRITER,
                               draft && VMC_KNOWS(draft, VMC_WALL_NS) ? draft : NULL);
    if (error)
        return error;
    const uint64_t *pause_ns = &draft->value[VMC_WALL_NS];
    struct vmc_cycle_summary summary = summarise(vm, draft, pause_ns, *pause_ns != 0);
    write_cycle(&vm->rings[VMC_PART_DRAFTS], &summary, draft);
    vmci_release(&vm->busy[VMCI_DRAFT_WRITER]);
    return 0;
}

void vmc_count_dropped(vmc_vm *vm, uint64_t cycles) {
    if (vmci_is_open(vm))
        atomic_fetch_add_explicit(&vm->status->dropped_cycles, cycles, memory_order_relaxed);
}

void vmc_pause_begin(vmc_vm *vm, uint64_t now_ns) {
    if (vmci_is_open(vm))
        atomic_store_explicit(&vm->status->pause_since_ns, now_ns, memory_order_relaxed);
}

void vmc_pause_end(vmc_vm *vm) {
    vmc_pause_begin(vm, 0);
}

int vmc_publish_gauges(vmc_vm *vm, const struct vmc_gauges *gauges) {
    struct vmc_gauges copy;
    gauges = vmci_resize_struct(gauges, &copy, sizeof copy);
    int error = acquire_writer(vm, VMCI_GAUGE_WRITER, gauges);
    if (error)
        return error;
    vmc_ring_write(&vm->rings[VMC_PART_GAUGES], gauges, sizeof *gauges);
    if (VMC_KNOWS(gauges, VMC_GAUGE_ALLOCATED_BYTES) && gauges->time_ns >= vm->next_allocation_ns) {
        struct vmc_sample sample = {gauges->time_ns, gauges->value[VMC_GAUGE_ALLOCATED_BYTES]};
        vmc_ring_write(&vm->rings[VMC_PART_ALLOCATION], &sample, sizeof sample);
        vm->next_allocation_ns = (gauges->time_ns / VMC_NS_PER_S + 1) * VMC_NS_PER_S;
    }
    vmci_release(&vm->busy[VMCI_GAUGE_WRITER]);
    return 0;
}

int vmc_publish_contribution(vmc_vm *vm, const struct vmc_contribution *contribution) {
    struct vmc_contribution copy;
    contribution = vmci_resize_struct(contribution, &copy, sizeof copy);
    int error = acquire_writer(vm, VMCI_CONTRIBUTION_WRITER, contribution);
    if (error == -EBUSY)
        atomic_fetch_add_explicit(&vm->status->dropped_contributions, 1, memory_order_relaxed);
    if (error)
        return error;
    vmc_ring_write(&vm->rings[VMC_PART_CONTRIBUTIONS], contribution, sizeof *contribution);
    vmci_release(&vm->busy[VMCI_CONTRIBUTION_WRITER]);
    return 0;
}
