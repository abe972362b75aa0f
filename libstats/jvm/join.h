/* Joins the log's events with the observed pauses, by time, and publishes the cycles. Either side
 * may be missing: a heap dump's GC has no JVMTI pair, and the log can be switched off. */
#ifndef AGENT_JOIN_H
#define AGENT_JOIN_H

#include "logparse.h"
#include "pause.h"

enum {
    JOIN_MAX_WAITING = 16,
    JOIN_MAX_MARKING_PAUSES = 16
};

struct join_ports {
    const struct pause *(*peek_pause)(void);
    void (*take_pause)(void);
    vmc_vm *vm;
    struct vmc_gauges at_start; /* for the limits, and where allocation is counted from */
};

struct join {
    struct join_ports ports;

    /* Logged pauses whose safepoint has not ended yet. */
    struct vmc_cycle waiting[JOIN_MAX_WAITING];
    size_t waiting_count;
    bool log_is_silent;
    uint64_t published_until_ns; /* without the log: lines about earlier pauses come too late */

    struct {
        bool open, logged;
        struct vmc_cycle cycle;
        uint64_t pause_ns[JOIN_MAX_MARKING_PAUSES];
        size_t pauses;
        char next_cause[sizeof((struct vmc_cycle *)0)->cause];
    } marking;

    bool allocation_known;
    uint64_t allocated_bytes, heap_after_bytes;
};

void join_init(struct join *join, const struct join_ports *ports);
void join_event(struct join *join, const struct log_event *event);

/* Stops waiting for the lines of pauses that ended before `time_ns`. */
void join_give_up_before(struct join *join, uint64_t time_ns);

/* Publishes all that is held, because the JVM is ending. */
void join_flush(struct join *join);

/* Whether a pause is still unpublished. */
bool join_has_backlog(const struct join *join);
/* Whether lines will come that no pause announces. */
bool join_expects_lines(const struct join *join);

#endif
