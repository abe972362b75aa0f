/* Gives cycles their VMC_LARGE_ALLOC_BYTES. G1 needs none: its humongous regions tell the same. */
#ifndef AGENTS_JVM_LARGE_ALLOC_FIGURE_H
#define AGENTS_JVM_LARGE_ALLOC_FIGURE_H

#include "common/hotspot/pause.h"

void large_alloc_figure_init(struct collector collector, bool has_collected);

/* Call it at the end of each pause, once that has its id. */
void large_alloc_figure_see_pause(struct pause *pause);

/* For the worker. The sizes of ZGC and Shenandoah are known only once the cycle is finished. */
void large_alloc_figure_see_cycle(struct vmc_cycle *cycle);

#endif
