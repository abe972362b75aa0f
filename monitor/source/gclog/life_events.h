/* Passes a log's events to the joiner, and its cycles to the tally. */
#ifndef SOURCE_GCLOG_LIFE_EVENTS_H
#define SOURCE_GCLOG_LIFE_EVENTS_H

#include "source/gclog/life_row.h"

/* For the parsers, and for the joiner. The context is the life. */
void life_add_event(void *context, struct log_event *event);
void life_add_cycle(void *context, const struct vmc_cycle *joined, const uint64_t *pause_ns,
                    size_t pauses);

void life_note_id(struct life *life, uint64_t id);

/* Counts an OutOfMemoryError at the time of the latest line. */
void life_count_shortage(struct life *life, enum vmc_memory memory);

#endif
