/* Rebuilds a VM's series from a recording. The snapshots give it, and the cycles supply whatever
 * the snapshots lack, as those of release 0.1.0 do. */
#ifndef SOURCE_CSV_RECORDED_SERIES_H
#define SOURCE_CSV_RECORDED_SERIES_H

#include "model/fleet.h"

/* Start with zeros. */
struct recorded_series {
    double origin_ms;      /* stands for the VM's start where the rows do not give its uptime */
    struct vm_row *totals; /* of the cycles so far */
    struct series_store of_cycles;
    double old_collections; /* counted here for snapshots that do not count them */
};

/* The fields of a cycle that this needs, besides those that its row's totals do. */
#define RECORDED_SERIES_CYCLE_KEYS                                                                 \
    "cause", "cpu_us", "major_faults", "heap_committed_bytes", "promoted_bytes",                   \
        "meta_after_bytes", "soft_cleared", "stall_us", "evacuation_failed", "humongous_bytes"

/* Call it once the cycle is in the VM's row and live samples. */
void recorded_series_add_cycle(struct recorded_series *series, const struct vm *vm,
                               const struct cycle_row *cycle);

/* Adds to the VM's own series and timeline. `previous` is its snapshot before this one, or NULL. */
void recorded_series_add_snapshot(struct recorded_series *series, const struct fleet *fleet,
                                  struct vm *vm, const struct vm_row *row,
                                  const struct vm_row *previous);

/* Moves the times after the wall clock was stepped. */
void recorded_series_shift(struct recorded_series *series, double ms);

/* Completes the VM's series, once the VM has its final row, and frees the rest. */
void recorded_series_finish(struct recorded_series *series, struct vm *vm, bool has_snapshots);

/* Makes the cycles' totals and series count from here on. */
void recorded_series_restart(struct recorded_series *series);

/* Adds the series of cycles that `later` has gathered since its restart. */
void recorded_series_append_cycles(struct recorded_series *series, struct recorded_series *later);

/* Adds the series of snapshots of `later`, whose first snapshot the VM has been given, and whose
 * last one is `last`. */
void recorded_series_append_snapshots(struct recorded_series *series, struct vm *vm,
                                      const struct recorded_series *later, struct vm *later_vm,
                                      const struct vm_row *last);

void recorded_series_free(struct recorded_series *series);

#endif
