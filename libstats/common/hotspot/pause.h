/* Describes a stop-the-world pause as it was observed from inside the JVM, between JVMTI's
 * GarbageCollectionStart and GarbageCollectionFinish events, and splits it into its collections.
 * With Serial, Parallel and CMS, one pause may hold several. */
#ifndef COMMON_HOTSPOT_PAUSE_H
#define COMMON_HOTSPOT_PAUSE_H

#include "collector.h"
#include "common/shm/metrics.h"

#define PAUSE_UNKNOWN_BYTES UINT64_MAX
#define PAUSE_UNKNOWN_ID UINT64_MAX

enum {
    PAUSE_MAX_COLLECTIONS = 3,
    PAUSE_CAUSE_SIZE = sizeof((struct vmc_cycle *)0)->cause
};

/* In the order of HotSpot's sun.gc.collector.N counters, for Serial, Parallel, CMS and G1. */
enum pause_kind {
    PAUSE_YOUNG,
    PAUSE_FULL,
    PAUSE_KINDS
};

/* The values of those perf counters. */
struct gc_counts {
    bool known;
    bool full_followed_young; /* Parallel's policy chose the first full GC of the pause */
    uint64_t pauses[PAUSE_KINDS];
    uint64_t time_ns[PAUSE_KINDS];
    uint64_t last_full_ns;
};

/* G1's Cleanup pauses so far, on a JDK that reports them neither to JVMTI nor in a counter. */
struct g1_cleanups {
    uint64_t count, total_ns;
};

/* The collections so far that ran outside any observed pause. Serial, Parallel and CMS do not
 * report the GC of a heap dump or inspection to JVMTI, and CMS does not report the young GC that
 * starts a concurrent System.gc(). */
struct unreported_gcs {
    uint64_t time_ns;             /* when these counts were read */
    uint64_t collections;         /* by the heap, which may count a young and a full GC as one */
    uint64_t pauses[PAUSE_KINDS]; /* 0 without perf counters */
    uint64_t young_ns;            /* the total length of the young GCs */
    uint64_t last_full_ns;        /* 0 if unknown */
    uint32_t first_id, next_id;   /* the ids used since the last pause; both 0 if unknown */
    char cause[PAUSE_CAUSE_SIZE]; /* of the latest; may be empty */
};

struct pause {
    struct vmc_cycle whole;   /* the pause as one cycle, with its first GC id and serial number */
    struct gc_counts counts;  /* what the pause added to the counters */
    uint32_t gc_ids;          /* how many ids it used; 0 if unknown */
    bool in_concurrent_cycle; /* `whole` then has the id of that cycle */
    uint64_t enclosed_id;     /* of the young GC that CMS may run inside its Remark */
    uint64_t enclosed_serial; /* of that GC too */
    bool collected_nothing;   /* the heap's own count of collections did not change */
    enum vmc_cycle_type young_type; /* unknown if G1 may be running mixed GCs */
    uint64_t humongous_freed_bytes; /* or PAUSE_UNKNOWN_BYTES */
    uint64_t overflowed_before;     /* cycles since the previous pause that found the queue full */
    struct g1_cleanups cleanups_before;
    struct unreported_gcs unreported_before;
    uint64_t classes_unloaded_before;
    uint64_t gc_threads_number; /* not 0 while its page faults are still to be read */
};

/* Makes a record of each collection in the pause, as far as that is possible without the log.
 * Returns how many there are, as pause_count_collections does. */
size_t pause_split(const struct pause *pause, struct vmc_cycle cycles[PAUSE_MAX_COLLECTIONS]);
size_t pause_count_collections(const struct pause *pause);

/* Gives collection `index` of the pause's `count` its serial number and its share of what was
 * measured. Costs cannot be split, so the last collection, which is the longest, gets them all. */
void pause_apportion(const struct pause *pause, size_t index, size_t count,
                     struct vmc_cycle *cycle);

/* Makes a record of each collection that ran between two readings, and returns how many. If the
 * counters cannot time them separately, it returns 0 and sets *lost to their number. */
size_t pause_split_unreported(const struct unreported_gcs *before, const struct unreported_gcs *now,
                              struct vmc_cycle cycles[PAUSE_KINDS], uint64_t *lost);

/* The type of the concurrent cycle that a pause belongs to. For ZGC and Shenandoah it is often
 * unknown without the log. */
enum vmc_cycle_type pause_cycle_type(const struct vmc_cycle *pause, struct collector collector);

/* True for the types of cycle in which G1 copies live objects to free regions. */
bool pause_evacuates(const struct vmc_cycle *cycle);

/* Sets the flags and metrics that follow from a cycle's others. */
void pause_derive_metrics(struct vmc_cycle *cycle, uint64_t humongous_freed_bytes);

#endif
