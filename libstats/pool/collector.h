/* What the pool needs of a VM whose own GC decides when a view ends. The member's thread calls
 * these, never with the pool's lock. */
#ifndef POOL_COLLECTOR_H
#define POOL_COLLECTOR_H

#include <stdbool.h>

/* Garbage is what has lost its name. */
struct garbage_survey {
    bool dropped, kept;
};

struct collector {
    /* Releases the views that the VM has found unreachable. */
    struct garbage_survey (*release_unreachable)(void *context);
    /* Runs a local GC of the whole heap. */
    void (*force)(void *context);
};

#endif
