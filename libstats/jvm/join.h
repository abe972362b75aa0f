/* Joins the log's events with the observed pauses, by time, and publishes the cycles. Either side
 * may be missing: a heap dump's GC has no JVMTI pair, and the log can be switched off. */
#ifndef AGENT_JOIN_H
#define AGENT_JOIN_H

#include "spans.h"
#include "tally.h"

enum {
    JOIN_MAX_WAITING = 16
};

struct join_ports {
    const struct pause *(*peek_pause)(void);
    void (*take_pause)(void);
    bool (*count_classes)(uint64_t *loaded_now, uint64_t *unloaded_ever);
    bool (*is_sweeping)(void);
    struct cleanups (*read_cleanups)(void); /* NULL unless they are to be had no other way */
    vmc_vm *vm;
    struct collector collector;
    size_t marking_pauses;      /* how many of a marking cycle's pauses JVMTI reports */
    uint64_t first_id;          /* cycles below it began before the agent; UINT64_MAX if unknown */
    struct vmc_gauges at_start; /* for the limits, and where allocation is counted from */
};

struct join {
    struct join_ports ports;

    /* Logged pauses whose safepoint has not ended yet. */
    struct vmc_cycle waiting[JOIN_MAX_WAITING];
    size_t waiting_count;
    bool log_is_silent;
    uint64_t published_until_ns; /* without the log: lines about earlier pauses come too late */

    struct span spans[2]; /* the second is for ZGC's minor cycles */
    char next_marking_cause[sizeof((struct vmc_cycle *)0)->cause];
    uint64_t next_span_id; /* UINT64_MAX if unknown */
    bool missed_lines;
    struct cleanups cleanups; /* that are accounted for */

    struct tally tally;
};

void join_init(struct join *join, const struct join_ports *ports);
void join_event(struct join *join, const struct log_event *event);

/* Stops waiting for the lines of pauses that ended before `time_ns`. */
void join_give_up_before(struct join *join, uint64_t time_ns);

/* Publishes all that is held, because the JVM is ending. */
void join_flush(struct join *join);

/* Whether a pause is still unpublished. */
bool join_has_backlog(const struct join *join);
/* Whether a cycle will end that no pause announces. */
bool join_expects_lines(const struct join *join);

/* For join.c: the part in join_spans.c, which decides when a span opens and closes. */
void join_publish(struct join *join, struct vmc_cycle *cycle, const uint64_t *pause_ns,
                  size_t pauses);
void join_note_progress(struct join *join, const struct log_event *event);
void join_add_part(struct join *join, const struct vmc_cycle *pause, const struct pause *pair);
void join_note_cleanups(struct join *join, struct cleanups so_far);
void join_note_full_gc(struct join *join);
void join_note_missed_lines(struct join *join);
void join_close_spans(struct join *join, bool finished_only);

#endif
