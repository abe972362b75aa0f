/* Passes pauses from the VM thread to the worker, without a lock. */
#ifndef AGENTS_JVM_PAUSE_QUEUE_H
#define AGENTS_JVM_PAUSE_QUEUE_H

#include "common/hotspot/pause.h"

void pause_queue_init(void);

/* If the queue is full, the `new_cycles` that begin with this pause are counted as lost. */
void pause_queue_push(struct pause *pause, uint64_t new_cycles);

/* The rest is for the worker. */

/* Returns the oldest queued pause, or NULL. It stays valid until pause_queue_pop. */
const struct pause *pause_queue_peek(void);
void pause_queue_pop(void);

/* When the oldest of the newest `count` queued pauses began; 0 if at most `count` are queued. */
uint64_t pause_queue_start_of_newest(size_t count);

#endif
