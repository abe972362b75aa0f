/* Does for a log what the agent and its reader do together: adds up the cycles, and fills the VM's
 * row and series. */
#ifndef SOURCE_GCLOG_TALLY_H
#define SOURCE_GCLOG_TALLY_H

#include "common/shm/layout.h"
#include "model/fleet.h"

/* Set the first two members, and zero the rest. Times are on the log's clock. */
struct tally {
    struct vm *vm;
    struct fleet *fleet; /* NULL if only the totals are wanted */

    /* The caller keeps these up to date. */
    struct vmc_status status; /* with the offset that makes dates of times */
    struct vmc_gauges gauges;
    uint64_t origin_ns, begin_ns; /* of the VM's uptime, and of what is counted */
    bool lacks_times;

    struct vmc_totals totals;
    bool lacks_pauses; /* ZGC has finished a cycle, but the log has had none of its pauses */
    uint64_t noted_offset_ns;
    double longest_pause_time;
};

/* Announces the cycle too. `seq` may be NAN. */
void tally_add_cycle(struct tally *tally, const struct vmc_cycle *cycle, const uint64_t *pause_ns,
                     size_t pauses, double seq);

/* Sets the row's totals and sizes. */
void tally_fill_totals(struct tally *tally);

/* Makes those totals unknown. */
void tally_forget_totals(struct tally *tally);

/* Sets when the row is of. */
void tally_fill_time(struct tally *tally, uint64_t now_ns);

/* Sets the window and its rates, from the row's totals and the series before it. */
void tally_fill_window(struct vm *vm);

/* Returns the share of that window that was lost outside GC pauses, or NAN. If the log lacks the
 * safepoints, `safepoints_pct` stands for them. */
double tally_other_stopped_pct(struct vm *vm, double safepoints_pct);

#endif
