/* Measures each GC pause from inside JVMTI's callbacks, and queues the result for the worker. */
#ifndef AGENTS_JVM_OBSERVER_H
#define AGENTS_JVM_OBSERVER_H

#include "common/hotspot/pause.h"

/* `first_id` is as in struct joiner_config. */
void observer_init(vmc_vm *vm, struct collector collector, uint64_t first_id);

/* The VM thread calls these with the world stopped, so they only read and copy numbers. */
void observer_pause_started(void);
void observer_pause_finished(void);

/* The rest is for the worker. */

/* False if a collection ran during the reading, or a pause from before it is still queued. */
bool observer_read_unreported(struct unreported_gcs *so_far);

/* The number and the total length of the pauses that have been observed. */
void observer_read_totals(uint64_t *pauses, uint64_t *pause_ns);

/* A sequence number that is odd during a pause, and higher after each. */
uint64_t observer_epoch(void);

#endif
