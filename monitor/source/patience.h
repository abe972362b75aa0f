/* Bounds how long a ring's records are held back for the contributions that complete them. */
#ifndef SOURCE_PATIENCE_H
#define SOURCE_PATIENCE_H

#include <vmc/ring.h>

enum {
    PATIENCE_STEPS = 8
};

/* Zero to start. */
struct patience {
    uint64_t expired; /* the records before this one have waited long enough */
    struct sighting {
        uint64_t head, time_ns;
    } sightings[PATIENCE_STEPS];
    size_t count;
};

/* Call at each look at the ring, before patience_allows. */
void patience_note(struct patience *patience, const struct vmc_ring *ring, uint64_t head,
                   uint64_t now_ns);

/* Whether record `index`, of something that ended at that time, may still wait. */
bool patience_allows(const struct patience *patience, uint64_t index, uint64_t end_unix_ns);

#endif
