/* Gives a pause the GC id that the log has for it, and the agent's own serial number of its cycle.
 */
#ifndef AGENTS_JVM_PAUSE_IDS_H
#define AGENTS_JVM_PAUSE_IDS_H

#include "pause_sample.h"

/* `first_id` is as in struct joiner_config. */
void pause_ids_init(struct collector collector, uint64_t first_id);

/* The VM thread calls these two on a classified pause. The first sets the GC id, and returns false
 * for a cycle that began before the agent started. The second returns how many cycles begin with
 * this pause. */
bool pause_ids_identify(struct pause *pause, const struct pause_sample *start,
                        const struct pause_sample *end);
uint64_t pause_ids_assign_serials(struct pause *pause);

/* The next id after those of all pauses so far. Any thread may call it. */
uint32_t pause_ids_first_unclaimed(void);

#endif
