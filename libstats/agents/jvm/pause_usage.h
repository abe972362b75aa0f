/* Measures a pause's CPU time and page faults, in the cheapest way that its JVM allows. */
#ifndef AGENTS_JVM_PAUSE_USAGE_H
#define AGENTS_JVM_PAUSE_USAGE_H

#include "common/hotspot/pause.h"

void pause_usage_init(struct collector collector);

/* The VM thread calls these as close to the collector's work as it can. */
void pause_usage_begin(void);
void pause_usage_end(struct pause *pause);

#endif
