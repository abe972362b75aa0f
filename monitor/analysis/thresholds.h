/* The thresholds that the plan shares with the rules. A rule's own are in its file. */
#ifndef ANALYSIS_THRESHOLDS_H
#define ANALYSIS_THRESHOLDS_H

enum {
    /* Fewer GCs of a kind than this may be chance. */
    REPEATED_GCS = 3,
    /* How full GCs leave a heap that has room, one that is tight, and one that is too small. */
    HEAP_ROOMY_PCT = 50,
    HEAP_TIGHT_PCT = 75,
    HEAP_FULL_PCT = 85,
    CGROUP_NEARLY_FULL_PCT = 90,
    /* The share of time paused that rules out a smaller heap. */
    GC_BUSY_PCT = 5,

    /* Young GCs always leave a few survivors, which say nothing new about the live data. */
    LIVE_UNCHANGED_PCT = 5,
    /* Live data that varies by less than this has settled. */
    LIVE_SETTLED_PCT = 10,

    /* A heap is oversized at this multiple of the advised size. */
    OVERSIZED_FACTOR = 2
};

#endif
