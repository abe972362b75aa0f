/* What a VM's cycles tell about its live data. Only collections that covered the old generation
 * count: after young GCs, promoted garbage rises just like a leak. */
#ifndef MODEL_LIVE_H
#define MODEL_LIVE_H

#include "model/tables.h"

enum {
    LIVE_POINTS = 96
};

struct live_sample {
    double time, heap_bytes, old_bytes;
    bool exact;
};

struct live_point {
    double time, bytes;
};

struct live {
    struct live_sample latest_cycle, latest_old, latest_mixed;

    /* The least that old collections left in each step of time. The steps widen as it fills. */
    struct live_point points[LIVE_POINTS];
    size_t point_count;
    double step_ms, step_start;
};

void live_init(struct live *live);

/* Cycles come in the order in which they ended. `whole_heap` as VMC_CYCLE_WHOLE_HEAP. */
void live_add_cycle(struct live *live, const struct cycle_row *cycle, bool whole_heap);

/* Sets the row's live_* and old_after_gc_* fields. */
void live_fill_row(const struct live *live, struct vm_row *row);

/* Bytes a second by which live data has kept growing up to `now`; 0 if it has not. */
double live_growth(const struct live *live, double heap_max_bytes, double now);

#endif
