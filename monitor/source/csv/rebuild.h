/* Rebuilds a fleet from recorded rows. A VM gets its latest snapshot as its row, or if it has only
 * cycles, the totals of those. */
#ifndef SOURCE_CSV_REBUILD_H
#define SOURCE_CSV_REBUILD_H

#include "model/fleet.h"
#include "source/csv/clock_steps.h"
#include "source/csv/recorded_series.h"
#include "util/map.h"

/* When a row was written, and by what. */
struct provenance {
    struct moment moment;
    bool is_extra;     /* the file is not the recorder's, so it may hold only part of a snapshot */
    bool has_findings; /* its recorder also wrote findings, and snapshots that hold the series */
};

/* Each VM of the fleet is one of these until the rebuild is finished. */
struct rebuilt_vm {
    struct vm vm;            /* first, so that vm_free frees the whole struct */
    struct vm_row *snapshot; /* the latest */
    struct provenance provenance;
    struct moment timestamp;       /* its latest; the times in `vm.live` belong to that period */
    struct moment findings_moment; /* of the rows in `vm.findings` */
    struct recorded_series series;
    double pause_us_squared;
    double last_position; /* the latest cycle's seq, or its time if there is no seq */
};

/* Set the first group of members, and zero the rest. */
struct rebuild {
    struct fleet *fleet;
    const struct clock_steps *steps;
    double since; /* where the span begins */
    bool skips_histograms;
    bool
        is_partial; /* its VMs are to be appended to those of another rebuild, and never finished */

    struct map vms_by_id;
    struct provenance host, closures; /* of the latest snapshot of each */
    bool has_host;
    bool has_unlisted_step; /* the rows show that the clock went back, but no step is listed */
    /* Set if cycles arrived out of order, which makes the result wrong: the key to sort them by. */
    const char *needed_sort_key;
    /* Set once the fleet is too large, to the limit and its fix. Later rows are ignored. */
    const char *exceeded_limit;
};

struct rebuilt_vm *rebuilt_vm_new(void);
void rebuilt_vm_free(struct rebuilt_vm *rebuilt);

/* Adds the VM if it is new. The name stands in for the id in a file that has lost the column vm. */
struct rebuilt_vm *rebuild_get_vm(struct rebuild *rebuild, const char *id, const char *name);

/* Returns a cycle's seq, or its time if it has none. */
static inline double rebuild_position(const struct cycle_row *cycle) {
    return isnan(cycle->seq) ? cycle->time : cycle->seq;
}

/* The fields of a cycle that a rebuild needs: if `is_brief`, only for a VM's row and live samples.
 * The list ends with NULL. */
const char *const *rebuild_cycle_keys(bool is_brief);

void rebuild_add(struct rebuild *rebuild, const struct table *table, void *row,
                 struct provenance provenance);

/* Makes a copy of the row the VM's latest snapshot, without adding it to its series. */
void rebuild_set_snapshot(struct rebuild *rebuild, struct rebuilt_vm *rebuilt,
                          const struct vm_row *row, struct provenance provenance);

/* Takes only the host's name and memory from the row, for a VM that is not selected. */
void rebuild_update_host(struct rebuild *rebuild, const struct vm_row *row,
                         struct provenance provenance);
void rebuild_finish(struct rebuild *rebuild);

/* Frees everything that a rebuild has put into the fleet. */
void rebuild_clear_fleet(struct fleet *fleet);

#endif
