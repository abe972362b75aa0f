/* One JVMTI Start/Finish pair. On Serial and Parallel it may hold several collections. */
#ifndef AGENT_PAUSE_H
#define AGENT_PAUSE_H

#include "cleanups.h"
#include "counters.h"

#include <vmc/figures.h>

#define PAUSE_UNKNOWN_BYTES UINT64_MAX

enum {
    PAUSE_MAX_DRAFTS = 3
};

struct pause {
    struct vmc_cycle whole;         /* the pair as if it were one cycle; its id is the first */
    struct collector_counts counts; /* what the pair added to them */
    uint32_t gc_ids;                /* how many it used; 0 if unknown */
    bool is_part;                   /* of a longer cycle, whose id `whole` has */
    uint32_t enclosed_id;           /* of the young GC that CMS may run inside its Remark */
    enum vmc_cycle_type young_type; /* unknown if G1 may be doing mixed GCs */
    uint64_t humongous_freed_bytes; /* or PAUSE_UNKNOWN_BYTES */
    struct cleanups cleanups_before;
    uint64_t classes_unloaded_before;
};

/* Gives collection `index` of the pair's `count` its part of what was measured. Costs cannot be
 * split, so the last one, which is the longest, takes them all. */
void pause_share(const struct pause *pause, size_t index, size_t count, struct vmc_cycle *cycle);

/* The pair's collections, as far as they can be told without the log. Returns how many. */
size_t pause_drafts(const struct pause *pause, struct vmc_cycle drafts[PAUSE_MAX_DRAFTS]);

/* Fills in what follows from a cycle's other figures. */
void pause_derive(struct vmc_cycle *cycle, uint64_t humongous_freed_bytes);

#endif
