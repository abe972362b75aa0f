/* Emits a joiner's cycles, and keeps track of the GC ids that are done or lost. */
#ifndef COMMON_HOTSPOT_JOINER_OUTPUT_H
#define COMMON_HOTSPOT_JOINER_OUTPUT_H

#include "joiner_state.h"

/* True if the cycle with that GC id has recently been emitted, or counted as lost. */
bool joiner_has_emitted(const struct joiner *joiner, const struct vmc_cycle *record);

void joiner_mark_done(struct joiner *joiner, const struct vmc_cycle *record);
void joiner_count_lost(struct joiner *joiner, uint64_t cycles);
/* With only the log, the ids that a gap skipped are lost cycles. */
void joiner_advance_to_id(struct joiner *joiner, uint64_t id);
void joiner_emit(struct joiner *joiner, struct vmc_cycle *record, const uint64_t *pause_ns,
                 size_t pauses);

#endif
