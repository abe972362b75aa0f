/* Opens and closes a joiner's concurrent cycles, which have several pauses. */
#ifndef COMMON_HOTSPOT_JOINER_CYCLES_H
#define COMMON_HOTSPOT_JOINER_CYCLES_H

#include "joiner_state.h"

struct concurrent_cycle *joiner_find_cycle(struct joiner *joiner, const struct vmc_cycle *part);
void joiner_add_progress(struct joiner *joiner, const struct log_event *event);
void joiner_add_concurrent_pause(struct joiner *joiner, const struct vmc_cycle *pause,
                                 const struct pause *observed);
void joiner_add_cleanups(struct joiner *joiner, struct g1_cleanups so_far);
void joiner_close_finished_cycles(struct joiner *joiner);
/* A full GC aborts a marking cycle. Only G1 goes on to log that cycle's end. */
void joiner_abort_marking(struct joiner *joiner);
void joiner_begin_gap(struct joiner *joiner);
void joiner_close_paused_cycles(struct joiner *joiner);

bool joiner_is_open(const struct joiner *joiner, uint64_t gc_id);

/* True if a concurrent cycle will end without a pause, so that the caller has to poll. */
bool joiner_needs_polling(const struct joiner *joiner);

#endif
