/* What the model holds about pools, and about each VM's use of them. */
#ifndef MODEL_POOL_H
#define MODEL_POOL_H

#include "common/shm/layout.h"
#include "model/tables.h"
#include "util/map.h"

#include <stdint.h>

/* One VM's part in one shared GC. */
struct contribution {
    uint64_t pool_id, time_ns;
    double shared_id, gc_id, pause_us, cpu_us, minor_faults, major_faults;
    double old_version_bytes;
    bool is_forced;
    bool is_indexed; /* in by_cycle, which has only one of a cycle's contributions to several pools
                      */
    bool was_full, was_explicit;
};

/* One row of a VM's closure table, as it was published. */
struct closure_count {
    uint64_t generation;
    bool is_counted; /* else the row is being reassigned, and its counts are in `rest` */
    uint64_t counters[VMC_CLOSURE_COUNTERS];
    struct vmc_closure closure;
};

/* What a VM is known to keep, in the pool where that is the largest share. */
struct old_versions {
    const char *pool; /* NULL if nothing is known */
    double shared_id; /* of its latest contribution; NAN for a member that has no collector */
    double bytes, pool_bytes, pool_used_pct;
    double group_bytes; /* what the pool's small keepers keep together, if it is one of them */
    bool is_pool_short;
    double versions;
    const struct pool_entry *oldest; /* of one closure; NULL if the pool has no account */
};

struct vm_sharing {
    bool uses_pool;
    struct old_versions old_versions;
    struct vector contributions; /* the latest, oldest first */
    struct map by_cycle;
    uint64_t next_contribution;

    struct closure_count *closures;
    size_t closure_count, closure_capacity;
    double rest[VMC_CLOSURE_COUNTERS]; /* the sums for closures that have no row any more */
};

struct fleet_sharing {
    /* Set this in a reader that polls repeatedly: new cycles then wait briefly for the
     * contributions that complete them. Clear it for the last poll. */
    bool awaits_contributions;
    bool wants_holds;                /* so each live pool needs its account */
    struct vector cycles;            /* the latest finished shared_rows, if history is kept */
    struct vector recorded_closures; /* a recording has only the sums over its VMs */
};

struct pool {
    struct pool_row row; /* first, so that a pointer to either is a pointer to both */
    uint64_t token;
    double cycles_done;
    struct shared_row *latest;    /* the latest finished shared GC; all unknown before one */
    struct shared_row *open;      /* the one in progress, or NULL */
    struct pool_account *account; /* NULL unless it is needed; a live source owns it */
    struct vector texts;          /* owns the row's strings */
};

#endif
