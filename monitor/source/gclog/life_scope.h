/* Turns a log's clock into dates, and decides which of its events lie in the scope. */
#ifndef SOURCE_GCLOG_LIFE_SCOPE_H
#define SOURCE_GCLOG_LIFE_SCOPE_H

#include "source/gclog/life_state.h"

/* Brings the tally's clock up to date. A log without dates is placed by when its JVM started, if
 * that is known. */
void life_place_clock(struct life *life);

uint64_t life_since_ns(const struct life *life);
uint64_t life_until_ns(const struct life *life);
uint64_t life_handover_ns(const struct life *life);

static inline bool life_has_ids(const struct life *life) {
    return life->format == FORMAT_UNIFIED || life->jdk8.has_ids;
}

bool life_wants_cycle(const struct life *life, const struct vmc_cycle *cycle);

/* Whether a wanted concurrent cycle that began by then has yet to end. */
bool life_awaits_cycle(const struct life *life, uint64_t latest_start_ns);

/* Returns whether what began at that time counts. */
bool life_enter_scope(struct life *life, uint64_t start_ns);

/* These return from when the GCs count, and the time of the latest line. */
double life_first_time(const struct life *life);
double life_last_time(const struct life *life);

#endif
