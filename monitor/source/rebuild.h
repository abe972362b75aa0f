/* Makes a fleet from recorded rows. A VM with only cycles gets the row that they imply. */
#ifndef SOURCE_REBUILD_H
#define SOURCE_REBUILD_H

#include "model/fleet.h"

/* Set `fleet`; the rest starts as zero. */
struct rebuild {
    struct fleet *fleet;
    void *by_id;
    double host_time;
    bool skips_histograms;
    /* Set if cycles came out of order, which spoils the result: what to sort them by. */
    const char *disorder_key;
    /* Set if there is more than a fleet may hold: the limit, and the fix. No more is taken then. */
    const char *excess;
};

void rebuild_add(struct rebuild *rebuild, const struct table *table, void *row);
void rebuild_finish(struct rebuild *rebuild);

/* Frees all that was rebuilt in the fleet. */
void rebuild_clear(struct fleet *fleet);

#endif
