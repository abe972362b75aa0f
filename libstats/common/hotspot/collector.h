/* Describes HotSpot's garbage collectors, one row each. No other file compares their names. */
#ifndef COMMON_HOTSPOT_COLLECTOR_H
#define COMMON_HOTSPOT_COLLECTOR_H

#include <stdbool.h>

/* HotSpot's names for some causes of a GC. */
#define CAUSE_ALLOCATION_FAILURE "Allocation Failure"
#define CAUSE_SYSTEM_GC "System.gc()"
#define CAUSE_HUMONGOUS "G1 Humongous Allocation"
#define CAUSE_ERGONOMICS "Ergonomics"
#define CAUSE_CMS_REMARK "CMS Final Remark"

/* A table of facts that only one module needs is an array indexed by this. */
enum collector_kind {
    COLLECTOR_OTHER, /* unknown, or not HotSpot's */
    COLLECTOR_G1,
    COLLECTOR_SERIAL,
    COLLECTOR_PARALLEL,
    COLLECTOR_CMS,
    COLLECTOR_Z,
    COLLECTOR_SHENANDOAH,
    COLLECTOR_EPSILON,
    COLLECTOR_PARNEW, /* with the serial old generation, on JDK 8 */
    COLLECTOR_KINDS
};

struct collector {
    enum collector_kind kind;
    const char *name;  /* as published and shown; NULL for COLLECTOR_OTHER */
    const char *flag;  /* the -XX flag that selects it; NULL for COLLECTOR_OTHER */
    bool is_supported; /* the agent can report its cycles */
    /* For ZGC and Shenandoah this depends on flags, so only collector_find sets it. */
    bool generational;
    /* It frees memory while the program runs, so a pause shows nothing of what its cycle did. */
    bool is_concurrent;
    bool has_regions;           /* any of which may become old */
    bool has_contiguous_spaces; /* two generations, each with a fixed maximum */
    bool has_shmem_heap;        /* the kernel counts its heap as shared memory */
    bool may_degenerate;        /* any cycle may turn into a full GC, which only the log reports */
};

/* Neither returns NULL. An unknown or NULL name gives the row of COLLECTOR_OTHER. */
const struct collector *collector_of_kind(enum collector_kind kind);
const struct collector *collector_named(const char *name);

/* Whether a full GC with this cause ran because the heap was full. `cause` may be NULL. */
bool cause_is_lack_of_room(const char *cause);

/* Finds the collector of the JVM that this process runs. Call vmstructs_init first. */
struct collector collector_find(void);

#endif
