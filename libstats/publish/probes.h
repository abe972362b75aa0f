/* USDT probes, as docs/usdt.md lists them. Their names and arguments never change. Each is one nop
 * until a tracer attaches, and has no semaphore, which a tracer would have to write. */
#ifndef VMC_PROBES_H
#define VMC_PROBES_H

#include "vm.h"

#include <sys/sdt.h>

/* Each library needs its own. Given one probe in two files of a process, `bpftrace -p` 0.17 sets
 * the one's breakpoint at its address in the other. */
#ifndef VMCI_PROVIDER
#define VMCI_PROVIDER vmcstats
#endif

#define VMCI_FIGURE(record, figure)                                                                \
    (VMC_KNOWS(record, figure) ? (int64_t)(record)->value[figure] : INT64_C(-1))

/* Every argument has 64 bits, and is in a register: not every tracer reads other operands. */
#undef STAP_SDT_ARG_CONSTRAINT
#define STAP_SDT_ARG_CONSTRAINT r

static inline void vmci_probe_cycle(const struct vmc_cycle *cycle, uint64_t pause_ns) {
    STAP_PROBE6(VMCI_PROVIDER, cycle, VMCI_FIGURE(cycle, VMC_GC_ID), (uint64_t)cycle->type,
                (uintptr_t)cycle->cause, pause_ns, VMCI_FIGURE(cycle, VMC_HEAP_BEFORE_BYTES),
                VMCI_FIGURE(cycle, VMC_HEAP_AFTER_BYTES));
}

static inline void vmci_probe_shared_phase(uint64_t pool_id, const struct vmc_shared_cycle *cycle) {
    STAP_PROBE6(VMCI_PROVIDER, shared_phase, pool_id, cycle->shared_id, (uint64_t)cycle->phase,
                (uint64_t)cycle->reason, VMCI_FIGURE(cycle, VMC_SHARED_CONTRIBUTED),
                VMCI_FIGURE(cycle, VMC_SHARED_VMS));
}

static inline void vmci_probe_closure(const vmc_vm *vm, int row, uint64_t operation,
                                      uint64_t bytes) {
    const struct vmci_closure_slot *slot = &vm->closure_slots[row];
    uintptr_t name = (uintptr_t)vm->closure_rows[row].closure + offsetof(struct vmc_closure, name);
    STAP_PROBE5(VMCI_PROVIDER, closure, slot->pool_id, name, slot->version, operation, bytes);
}

#endif
