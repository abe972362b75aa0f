#include "model/lost_cycles.h"

#include <math.h>
#include <string.h>

/* The numbers of one VM's cycles. */
struct numbers {
    bool is_started;
    double last_before, first_after;
    double first, last, count; /* of the window */
};

void lost_cycles_add(struct lost_cycles *lost, const struct cycle_row *cycle, double since,
                     double until) {
    if (!cycle->vm || isnan(cycle->seq))
        return;
    struct numbers *vm = map_get(&lost->vms, cycle->vm, strlen(cycle->vm), sizeof *vm);
    if (!vm->is_started)
        *vm = (struct numbers){true, NAN, NAN, NAN, NAN, 0};
    /* Its start was rounded down to a millisecond. */
    double end = cycle->time + fmax(cycle->wall_us, 0) / 1000 + 1;
    if (end < since) {
        vm->last_before = fmax(vm->last_before, cycle->seq);
    } else if (cycle->time > until) {
        vm->first_after = fmin(vm->first_after, cycle->seq);
    } else {
        vm->count++;
        /* Cycles are numbered as they end, so one across an edge is out of order. */
        if (cycle->time >= since && end <= until) {
            vm->first = fmin(vm->first, cycle->seq);
            vm->last = fmax(vm->last, cycle->seq);
        }
    }
}

struct lost_count lost_cycles_count(const struct lost_cycles *lost) {
    struct lost_count count = {0};
    for (size_t i = 0; i < lost->vms.values.count; i++) {
        const struct numbers *vm = lost->vms.values.items[i];
        double missing = fmax(vm->last, vm->first_after - 1) -
                         fmin(vm->first, vm->last_before + 1) + 1 - vm->count;
        if (missing > 0) {
            count.vms++;
            count.cycles += missing;
        }
    }
    return count;
}

void lost_cycles_free(struct lost_cycles *lost) {
    map_free(&lost->vms);
}
