/* Joins the GC log's events with the pauses that were observed inside the JVM, and emits each GC
 * cycle exactly once. Either input may be missing: JVMTI does not report the GC of a heap dump, the
 * log can be switched off, and a log file comes without observed pauses.
 *
 * A logged pause and an observed one are matched by GC id. Where that does not decide, their order
 * does: the VM thread starts a pause, logs its lines, logs the safepoint, and only then starts the
 * next pause. It can be preempted anywhere in between, so durations and distances in time are never
 * used to match. */
#ifndef COMMON_HOTSPOT_GCLOG_JOINER_H
#define COMMON_HOTSPOT_GCLOG_JOINER_H

#include "joiner_cycles.h"
#include "joiner_output.h"

void joiner_init(struct joiner *joiner, const struct joiner_config *config);
void joiner_add_event(struct joiner *joiner, const struct log_event *event);

/* Emits the collections that only the JVM's counts show. No observed pause may be queued. */
void joiner_add_unreported(struct joiner *joiner, const struct unreported_gcs *so_far);

/* Stops waiting for the lines of the observed pauses that ended before `time_ns`. */
void joiner_expire(struct joiner *joiner, uint64_t time_ns);

/* Stops waiting for a safepoint line, for the pauses that were logged before `time_ns`. Most log
 * files have no such lines. */
void joiner_release(struct joiner *joiner, uint64_t time_ns);

/* Emits everything that is held, at the end of the input. */
void joiner_flush(struct joiner *joiner);

/* True if a logged or observed pause has not been joined yet. */
bool joiner_has_backlog(const struct joiner *joiner);

#endif
