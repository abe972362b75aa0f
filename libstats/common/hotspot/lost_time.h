/* Adds up, from the events of a JVM's log, the time that its program lost outside GC pauses. */
#ifndef COMMON_HOTSPOT_LOST_TIME_H
#define COMMON_HOTSPOT_LOST_TIME_H

#include "gclog_parser.h"

enum {
    LOST_TIME_SPANS = 128,
    LOST_TIME_OPERATIONS = 16
};

/* One kind of VM operation that is no GC. */
struct vm_operation {
    char name[LOG_OPERATION_SIZE];
    uint64_t count, total_ns;
    uint64_t recent_ns; /* like the total, but it halves every half minute */
    /* Any run replaces the longest one once that is a minute old. */
    uint64_t longest_ns, longest_end_ns;
};

/* To initialise one, zero it. */
struct lost_time {
    uint64_t sync_ns, safepoint_ns; /* reaching all safepoints, and stopped at them */
    uint64_t operation_ns;          /* the part of safepoint_ns that was no GC */
    uint64_t open_pause_ns;         /* the GC pauses of the safepoint that has not ended yet */
    /* Wall time outside safepoints in which a thread waited for memory, and how many waited. */
    uint64_t stall_ns, stalls;

    /* The latest spans of time that have been counted, in order and without overlap. */
    struct {
        uint64_t start_ns, end_ns;
    } spans[LOST_TIME_SPANS];
    size_t span_count;
    uint64_t forgotten_until_ns;

    bool missed_pacing; /* so the next report of it includes time from before the log */
    uint64_t stopped_at_pacing_ns;

    struct vm_operation operations[LOST_TIME_OPERATIONS];
    uint64_t halved_ns;
};

void lost_time_add_event(struct lost_time *lost, const struct log_event *event);

/* True for the names of the collectors' own operations. */
bool lost_time_is_gc_operation(const char *name);

/* Records one run of an operation under its name. It does not change `operation_ns`. */
void lost_time_name_operation(struct lost_time *lost, const char *name, uint64_t length_ns,
                              uint64_t end_ns);

/* Returns the operation that has cost the most lately, or NULL. */
const struct vm_operation *lost_time_costliest(const struct lost_time *lost);

struct vmc_note lost_time_note(const struct vm_operation *operation);

#endif
