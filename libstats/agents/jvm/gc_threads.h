/* Measures a pause by the threads that work in it: the VM thread and the parallel GC threads. That
 * is for a JVM with so many threads that getrusage, which visits them all, would lengthen it. */
#ifndef AGENTS_JVM_GC_THREADS_H
#define AGENTS_JVM_GC_THREADS_H

#include "common/hotspot/collector.h"

#include <vmc/stats.h>

void gc_threads_init(struct collector collector);

/* True if the JVM has too many threads for getrusage. */
bool gc_threads_are_outnumbered(void);

/* The VM thread calls these two in a pause. The first returns the pause's number, or 0 if it has to
 * be measured in another way. The second returns its CPU time. */
uint64_t gc_threads_begin_pause(void);
uint64_t gc_threads_end_pause(void);

/* The worker calls these two. The first looks for the GC threads, once they are outnumbered. The
 * second sets the page faults of a pause that has ended. */
void gc_threads_find(void);
void gc_threads_set_faults(uint64_t number, struct vmc_cycle *pause);

#endif
