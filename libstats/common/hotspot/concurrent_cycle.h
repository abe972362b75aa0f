/* Accumulates the pauses and log lines of one concurrent cycle: a marking cycle of G1 or CMS, or
 * any cycle of ZGC or Shenandoah. The joiner decides when one opens and closes. */
#ifndef COMMON_HOTSPOT_CONCURRENT_CYCLE_H
#define COMMON_HOTSPOT_CONCURRENT_CYCLE_H

#include "gclog_parser.h"
#include "pause.h"

enum {
    CONCURRENT_CYCLE_MAX_PAUSES = 256
};

struct concurrent_cycle {
    bool is_open;
    bool expects_end_line; /* the log showed its beginning, and has had no gap since */
    bool has_end_line;
    bool lacks_lines;    /* so sums over its lines are incomplete */
    bool lacks_start;    /* so it began earlier than `summary` says */
    bool is_over;        /* it closes as soon as its last pause has been joined */
    uint64_t aborted_ns; /* when a full GC was found to have aborted it; else 0 */
    uint64_t last_pause_ns;
    struct vmc_cycle summary; /* its identity, and what the log said of it as a whole */
    struct vmc_cycle merged_pauses;
    uint64_t pause_ns[CONCURRENT_CYCLE_MAX_PAUSES];
    size_t pauses;
    bool has_class_counts;
    uint64_t classes_unloaded_before;
};

/* Takes the start, GC id and serial number from `first`. */
void concurrent_cycle_open(struct concurrent_cycle *cycle, const struct vmc_cycle *first);
void concurrent_cycle_add_progress(struct concurrent_cycle *cycle, const struct log_event *event);
/* `observed` is NULL for a pause that only the log showed. */
void concurrent_cycle_add_pause(struct concurrent_cycle *cycle, const struct vmc_cycle *pause,
                                const struct pause *observed);
/* Returns the finished record. Its wall time is unknown unless the log showed the cycle's end. */
struct vmc_cycle concurrent_cycle_close(struct concurrent_cycle *cycle, struct collector collector);

#endif
