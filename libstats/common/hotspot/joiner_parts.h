/* What the files of gclog_joiner.h share. */
#ifndef COMMON_HOTSPOT_JOINER_PARTS_H
#define COMMON_HOTSPOT_JOINER_PARTS_H

#include "gclog_joiner.h"

static inline bool joiner_is_concurrent(const struct joiner *joiner) {
    return joiner->config.collector.is_concurrent;
}

static inline const struct pause *joiner_peek_pause(const struct joiner *joiner) {
    return joiner->config.peek_pause ? joiner->config.peek_pause() : NULL;
}

/* joiner_output.c */

void joiner_mark_done(struct joiner *joiner, const struct vmc_cycle *record);
void joiner_count_lost(struct joiner *joiner, uint64_t cycles);
/* With only the log, the ids that a gap skipped are lost cycles. */
void joiner_advance_to_id(struct joiner *joiner, uint64_t id);
void joiner_emit(struct joiner *joiner, struct vmc_cycle *record, const uint64_t *pause_ns,
                 size_t pauses);

/* joiner_cycles.c */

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

#endif
