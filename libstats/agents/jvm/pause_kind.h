/* Works out what ran in a pause: which collections, for what cause, and whether a concurrent cycle
 * made it. JVMTI says none of that. */
#ifndef AGENTS_JVM_PAUSE_KIND_H
#define AGENTS_JVM_PAUSE_KIND_H

#include "pause_sample.h"

void pause_kind_init(struct collector collector, bool has_run_before);

/* The VM thread calls these two in a pause, the second once the pause has its sizes. */
void pause_kind_see_start(void);
void pause_kind_classify(struct pause *pause, const struct pause_sample *start,
                         const struct pause_sample *end);

/* Records that, according to the log, G1 was not running mixed GCs at this time. */
void pause_kind_set_young_only(uint64_t time_ns);

#endif
