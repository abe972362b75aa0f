/* Reads HotSpot's perf counters in the JVM's own memory. -XX:-UsePerfData removes them all, and a
 * function that returns bool then returns false. */
#ifndef AGENTS_JVM_COUNTERS_H
#define AGENTS_JVM_COUNTERS_H

#include "common/hotspot/large_alloc.h"
#include "common/hotspot/pause.h"

void counters_init(void);
struct gc_counts counters_gc_counts(void);
/* The pauses of concurrent cycles so far. JDK 8 has no counter for them. */
bool counters_concurrent_pauses(uint64_t *count, uint64_t *time_ns);
bool counters_classes(uint64_t *loaded_now, uint64_t *unloaded_ever);

/* As of the latest GC. */
bool counters_metaspace(uint64_t *used_bytes, uint64_t *committed_bytes);

/* All safepoints so far, for any purpose, and the total time that it took to reach them. */
bool counters_safepoints(uint64_t *count, uint64_t *sync_ns);
/* The total time at them, once they had been reached. */
bool counters_safepoint_time(uint64_t *time_ns);

/* The live Java threads, as ThreadMXBean counts them. */
bool counters_threads(uint64_t *count);

/* What the latest GC counted of the allocations before it; zeros if unknown. */
struct allocated counters_tlabs(void);

/* The cause of the running GC: "No GC" if there is none, and NULL if unknown. */
const char *counters_current_cause(void);
bool counters_cause_starts_with(const char *text);

/* Copies the cause of the GC that is finishing or has just finished; empty if unknown. */
void counters_copy_cause(char *cause, size_t size);

#endif
