/* The source of JVMs that have no object in the segment: reads their GC logs and their hsperfdata
 * counters, or else only /proc. */
#ifndef SOURCE_AGENTLESS_AGENTLESS_H
#define SOURCE_AGENTLESS_AGENTLESS_H

#include "source/gclog/follower.h"
#include "source/source.h"

extern const struct source_type agentless_source;

/* Removes a JVM's agentless row as soon as an agent's row, `successor`, replaces it. The successor
 * inherits the samples of live data if they are all from before `agent_start_time`.
 * If the JVM's log was followed, the caller gets the follower and its VM instead. */
struct log_follower *agentless_hand_over(struct source_context *context, pid_t pid,
                                         struct vm *successor, double agent_start_time);

#endif
