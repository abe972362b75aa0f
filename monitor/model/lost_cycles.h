/* Counts the cycles that a window lacks, by their numbers. They may come in any order. */
#ifndef MODEL_LOST_CYCLES_H
#define MODEL_LOST_CYCLES_H

#include "model/tables.h"
#include "util/map.h"

/* Start with zeros. */
struct lost_cycles {
    struct map vms;
};

struct lost_count {
    size_t vms;
    double cycles; /* at most: a gap across the window's edge counts whole */
};

/* Takes the cycles around the window too, which show a gap across its edge. */
void lost_cycles_add(struct lost_cycles *lost, const struct cycle_row *cycle, double since,
                     double until);

struct lost_count lost_cycles_count(const struct lost_cycles *lost);

void lost_cycles_free(struct lost_cycles *lost);

#endif
