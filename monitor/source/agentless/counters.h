/* Fills a row from a JVM's hsperfdata counters, as far as they are accurate for its collector.
 * docs/sources.md has the table. */
#ifndef SOURCE_AGENTLESS_COUNTERS_H
#define SOURCE_AGENTLESS_COUNTERS_H

#include "common/hotspot/large_alloc.h"
#include "host/hsperf.h"
#include "model/fleet.h"
#include "source/agentless/old_floor.h"

/* What one read keeps for the next. Start with zeros. */
struct counters_state {
    double pauses, full_cycles, markings; /* at the latest sample of live data */
    double old_bytes;                     /* the lowest seen since a full GC; 0 before one */
    int explicit_votes, humongous_votes;  /* from the causes that have been seen */
    struct old_floor old_floor;
    double young_gcs, eden_bytes; /* at the latest read between GCs */
    struct large_alloc large_alloc;
};

/* Sets every field that counters can give, to unknown if `perf` is empty. Set the row's time and
 * uptime_s first. */
void counters_fill(const struct hsperf *perf, struct counters_state *state, struct vm *vm);

#endif
