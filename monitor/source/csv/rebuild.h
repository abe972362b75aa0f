/* Rebuilds a fleet from recorded rows. A VM gets its latest snapshot as its row, or if it has only
 * cycles, the totals of those. */
#ifndef SOURCE_CSV_REBUILD_H
#define SOURCE_CSV_REBUILD_H

#include "model/fleet.h"
#include "source/csv/clock_steps.h"
#include "util/map.h"

/* When a row was written, and by what. */
struct provenance {
    struct moment moment;
    bool is_extra;     /* the file is not the recorder's, so it may hold only part of a snapshot */
    bool has_findings; /* its recorder also wrote findings, and snapshots that hold the series */
};

/* Set the first group of members, and zero the rest. */
struct rebuild {
    struct fleet *fleet;
    const struct clock_steps *steps;
    bool skips_histograms;

    struct map vms_by_id;
    struct provenance host, closures; /* of the latest snapshot of each */
    bool has_host;
    bool has_unlisted_step; /* the rows show that the clock went back, but no step is listed */
    /* Set if cycles arrived out of order, which makes the result wrong: the key to sort them by. */
    const char *needed_sort_key;
    /* Set once the fleet is too large, to the limit and its fix. Later rows are ignored. */
    const char *exceeded_limit;
};

void rebuild_add(struct rebuild *rebuild, const struct table *table, void *row,
                 struct provenance provenance);

/* Takes only the host's name and memory from the row, for a VM that is not selected. */
void rebuild_update_host(struct rebuild *rebuild, const struct vm_row *row,
                         struct provenance provenance);
void rebuild_finish(struct rebuild *rebuild);

/* Frees everything that a rebuild has put into the fleet. */
void rebuild_clear_fleet(struct fleet *fleet);

#endif
