/* The events that a GC log's lines give, and what the parser keeps from one line to the next. */
#ifndef COMMON_HOTSPOT_GCLOG_EVENTS_H
#define COMMON_HOTSPOT_GCLOG_EVENTS_H

#include "collector.h"
#include "common/shm/metrics.h"

enum {
    LOG_OPERATION_SIZE = 48
};

enum log_event_kind {
    LOG_NOTHING,
    LOG_PAUSE,       /* `cycle` has everything that the pause's lines said */
    LOG_SAFEPOINT,   /* a safepoint ended at `time_ns`; `cycle` has VMC_SAFEPOINT_NS */
    LOG_CPU,         /* `cycle` has the id and the VMC_CPU_NS of the pause or phase before */
    LOG_PROGRESS,    /* `progress` describes a concurrent cycle */
    LOG_STALL,       /* a thread has waited for ZGC to free or move memory */
    LOG_PACING,      /* Shenandoah has slowed allocating threads since its previous report */
    LOG_EXHAUSTED,   /* the JVM could not get more of `memory` */
    LOG_GAP,         /* lines from before `time_ns` may be missing */
    LOG_RECONFIGURED /* the line has decorators that the agent did not ask for */
};

/* What one line says about a cycle that runs concurrently with the program. */
struct log_progress {
    bool begins;  /* the cycle begins here, unless it already has */
    bool extends; /* the cycle ran at least until this line */
    bool ends;
    uint64_t reclaimed_bytes;
    struct vmc_cycle update; /* the GC id and the line's metrics; it starts when the phase did */
};

/* A pause of type VMC_TYPE_CONCURRENT is part of a concurrent cycle, and has `progress` too. */
struct log_event {
    enum log_event_kind kind;
    uint64_t time_ns;
    bool starts_marking;
    bool young_only; /* G1 cannot run a mixed GC before its next marking */
    struct vmc_cycle cycle;
    struct log_progress progress;
    /* The time at a safepoint, of a stall, or of the thread that was paced the most. */
    uint64_t length_ns;
    uint64_t period_ns;                 /* that a report of pacing covers */
    char operation[LOG_OPERATION_SIZE]; /* of a safepoint; may be empty */
    enum vmc_memory memory;
};

enum region_kind {
    REGION_EDEN,
    REGION_SURVIVOR,
    REGION_OLD,
    REGION_HUMONGOUS,
    REGION_KINDS
};

/* The detail lines of a pause come before its summary line, and are kept here until then. */
struct log_details {
    struct vmc_cycle cycle;
    int reference_metric; /* the VMC_*_DISCOVERED whose counts come next; 0 for none */
    bool has_young;
    uint64_t young_bytes[3];           /* before, after and committed */
    uint64_t regions[REGION_KINDS][2]; /* G1's, before and after */
    unsigned region_kinds;             /* a bit for each that was logged */
};

/* To initialise one, set `collector` and zero the rest. */
struct log_parser {
    struct collector collector;
    /* Set this to have G1's spaces from its counts of regions, where nothing measures them. */
    bool counts_regions;
    uint64_t region_bytes;         /* 0 until it is set, or the counts show it */
    struct log_details details[3]; /* indexed by GC id: one collection can enclose two more */
    bool in_z_old_table;
    char operation[LOG_OPERATION_SIZE]; /* JDK 11 names it as its safepoint begins */
    struct {
        bool saw_boundary; /* between two cycles, so the next id is seen from its first line */
        bool marks_only, updated_references;
        struct vmc_cycle current, triggered;
        uint64_t longest_pacing_ms;
    } shenandoah;
};

#endif
