/* A joiner's settings and state. gclog_joiner.h says what it does. */
#ifndef COMMON_HOTSPOT_JOINER_STATE_H
#define COMMON_HOTSPOT_JOINER_STATE_H

#include "alloc_counter.h"
#include "concurrent_cycle.h"
#include "lost_time.h"

enum {
    JOINER_MAX_PENDING = 16,
    JOINER_MAX_OPEN_CYCLES = 8,
    JOINER_REMEMBERED_IDS = 1024
};

struct joiner_config {
    struct collector collector;
    uint64_t first_id; /* earlier cycles began before the input did; PAUSE_UNKNOWN_ID if unknown */
    struct vmc_gauges at_start; /* the heap's limits, and the sizes that allocation counts from */
    bool logs_stalls;           /* the log has every wait for memory outside a pause */
    /* Also emit a concurrent cycle whose first lines are missing, with the pauses that it has. A
     * file may begin anywhere, and may have been written with tags that omit those lines. */
    bool emits_partial_cycles;

    /* The output. Both are called with `context`, and the second may be NULL. */
    void (*emit)(void *context, const struct vmc_cycle *cycle, const uint64_t *pause_ns,
                 size_t pauses);
    void (*count_lost)(void *context, uint64_t cycles);
    void *context;

    /* The rest is for use inside the JVM. It stays zero when the only input is a log. */
    bool observes_pauses;
    bool has_no_log;       /* and there never will be one */
    size_t marking_pauses; /* how many pauses of a G1 or CMS marking cycle can be seen */
    const struct pause *(*peek_pause)(void); /* the oldest in the queue, or NULL */
    void (*pop_pause)(void);
    bool (*count_classes)(uint64_t *loaded_now, uint64_t *unloaded_ever);
    bool (*is_cms_sweeping)(void);
    struct g1_cleanups (*read_cleanups)(void); /* NULL unless they are reported in no other way */
};

struct logged_pause {
    struct vmc_cycle cycle;
    uint64_t logged_ns;
    bool precedes_gap; /* so the next safepoint line may belong to a later pause */
};

struct joiner {
    struct joiner_config config;

    /* Logged pauses whose safepoint line has not come yet. */
    struct logged_pause pending[JOINER_MAX_PENDING];
    size_t pending_count;

    /* The latest observed pause that was emitted without its lines, which may still come. */
    struct vmc_cycle unlogged;
    bool expects_late_lines;
    uint64_t silent_since_ns; /* since when pauses have lacked lines; 0 if the last one had them */
    size_t idle_pauses;       /* consecutive ones for which ZGC or Shenandoah logged no pause */
    bool in_gap, had_gap;

    bool pauses_cover_gaps;   /* observed pauses identify every cycle, so a gap loses none */
    uint64_t log_only_cycles; /* since the last observed pause */
    uint64_t next_id;         /* the highest so far, plus 1; or PAUSE_UNKNOWN_ID */
    uint64_t done_ids[JOINER_REMEMBERED_IDS]; /* emitted or counted as lost: each id plus 1 */

    /* Generational ZGC runs minor cycles during a major one, so several can be open. */
    struct concurrent_cycle cycles[JOINER_MAX_OPEN_CYCLES];
    char next_marking_cause[PAUSE_CAUSE_SIZE];

    /* The totals that have been accounted for. */
    struct g1_cleanups cleanups;
    struct unreported_gcs unreported;

    struct alloc_counter allocated;
    struct lost_time lost;
    uint64_t assigned_stall_ns; /* the part of its stalls that cycles have been given */
};

static inline bool joiner_is_concurrent(const struct joiner *joiner) {
    return joiner->config.collector.is_concurrent;
}

static inline const struct pause *joiner_peek_pause(const struct joiner *joiner) {
    return joiner->config.peek_pause ? joiner->config.peek_pause() : NULL;
}

#endif
