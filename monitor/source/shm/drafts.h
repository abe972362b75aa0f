/* Recovers the cycles that a dead VM never committed. An agent writes a draft at the end of each
 * pause, and publishes the full record later; see docs/segment-format.md. */
#ifndef SOURCE_SHM_DRAFTS_H
#define SOURCE_SHM_DRAFTS_H

#include "host/shm_object.h"

enum {
    DRAFTS_MAX = 256
};

struct uncommitted {
    struct vmc_cycle_record cycles[DRAFTS_MAX];
    size_t count;
    uint64_t pause_ns[DRAFTS_MAX]; /* of all those cycles */
    size_t pauses;
    uint64_t lost; /* cycles that were not published, and whose drafts are overwritten */
};

/* `published_pauses` comes from the VM's totals. */
void drafts_read(const struct object *object, uint64_t published_pauses, struct uncommitted *found);

#endif
