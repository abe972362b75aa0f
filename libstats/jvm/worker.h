/* The agent's own thread: reads the log, publishes cycles and gauges, and keeps the heartbeat.
 * It is no Java thread, so no safepoint waits for it and it allocates nothing on the heap. */
#ifndef AGENT_WORKER_H
#define AGENT_WORKER_H

#include <stdbool.h>
#include <vmc/stats.h>

/* 0 or a negative errno. */
int worker_start(vmc_vm *vm);

/* Safe inside a pause. */
void worker_wake(void);

/* Publishes what is left, in bounded time, and may be called again. Only an `orderly` end, in
 * which the JVM is still intact, reads it once more and says goodbye. */
void worker_finish(bool orderly);

#endif
