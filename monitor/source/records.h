/* Converts the records that an agent publishes, and that a GC log is parsed into, into the model. A
 * number that no VM could have becomes unknown. */
#ifndef SOURCE_RECORDS_H
#define SOURCE_RECORDS_H

#include "common/shm/plausible.h"
#include "model/fleet.h"

static inline double unix_ms(uint64_t unix_ns) {
    return unix_ns < UINT64_C(1) << 62 ? plausible(unix_ns / 1000000) : NAN;
}

/* Converts a time on the VM's own clock. */
double records_time(const struct vmc_status *status, uint64_t vm_ns);

/* Call before each cycle with the wall clock minus the VM's. If that has changed since the previous
 * call, which `noted_offset_ns` remembers, the VM's samples move with it. */
void records_track_clock(struct vm *vm, uint64_t *noted_offset_ns, uint64_t offset_ns);

/* The VM keeps the text of the cause. */
struct cycle_row records_to_cycle_row(const struct vmc_cycle_record *record, struct vm *vm);

/* Sets the counts and the statistics of pauses. The caller keeps the VM's histogram, and adds the
 * `earlier_pauses` that it does not have. */
void records_fill_totals(struct vm *vm, const struct vmc_totals *totals, double earlier_pauses);

/* Sets the totals by type and cause, and what GCs left. Totals of an early format lack most. */
void records_fill_causes(struct vm *vm, const struct vmc_totals *totals, struct vmc_status *status,
                         bool has_causes);

void records_fill_gauges(struct vm *vm, const struct vmc_gauges *gauges);
void records_fill_shortages(struct vm *vm, struct vmc_status *status);

/* `note` is of the kind VMC_NOTE_OPERATION, or NULL. */
void records_fill_operation(struct vm *vm, const struct vmc_note *note,
                            const struct vmc_status *status);

#endif
