/* Gives a JVM with no agent the cycles of its own GC log, and joins those with its counters: the
 * log has each GC, and the counters have the present and the totals of the JVM's whole life. */
#ifndef SOURCE_AGENTLESS_LOGGED_H
#define SOURCE_AGENTLESS_LOGGED_H

#include "host/hsperf.h"
#include "source/gclog/follower.h"

/* Start with zeros. */
struct logged {
    struct log_follower *follower; /* NULL while no log is followed */
    struct vm *view;               /* meanwhile, the VM as the counters alone show it */
    uint64_t retry_ns, polled_ns;
    unsigned attempts;
    double dropped_time; /* when an earlier log was given up; 0 if none was */
    double seen_pauses;  /* by the counters, when the log last had news */
    double seen_news;    /* rises with each cycle and pause of the log; 0 before the first look */
};

/* Looks for the log if it is time to. The VM's row must have what the counters give. Returns true
 * if the log is followed from now on. */
bool logged_find(struct logged *logged, const struct identity *process, const struct hsperf *perf,
                 struct vm *vm, struct fleet *fleet);

/* Reads the log, and fills the row from it and from the view. If the log turns out to have ended,
 * this gives it up and returns false. */
bool logged_fill_row(struct logged *logged, struct vm *vm);

/* Completes that row. `other_stopped_pct` is what the counters show to be lost outside pauses. */
void logged_finish_row(const struct logged *logged, struct vm *vm, double other_stopped_pct);

/* Reads only the new cycles. */
void logged_poll_cycles(struct logged *logged);

/* Reads the rest after the JVM has ended, and stops following. */
void logged_end(struct logged *logged, struct vm *vm);

void logged_free(struct logged *logged);

#endif
