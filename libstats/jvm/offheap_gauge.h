/* The agent's latest count of resident memory outside the heap. */
#ifndef AGENT_OFFHEAP_GAUGE_H
#define AGENT_OFFHEAP_GAUGE_H

#include <stdbool.h>
#include <stdint.h>

/* For the worker, with no lock held. True if there is a new value. */
bool offheap_gauge_renew(void);

/* For any thread. Negative if unknown. */
int64_t offheap_gauge_bytes(void);

#endif
