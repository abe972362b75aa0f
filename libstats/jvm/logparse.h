/* Turns the lines of HotSpot's unified log into events. */
#ifndef AGENT_LOGPARSE_H
#define AGENT_LOGPARSE_H

#include <vmc/figures.h>

enum log_event_kind {
    LOG_NOTHING,
    LOG_PAUSE,     /* `cycle` has all that the pause's lines said */
    LOG_SAFEPOINT, /* it ended at `time_ns`; `cycle` has VMC_SAFEPOINT_NS */
    LOG_CONCURRENT_BEGIN,
    LOG_CONCURRENT_END /* `cycle` has the id, start and wall time */
};

struct log_event {
    enum log_event_kind kind;
    uint64_t time_ns;
    bool starts_marking;
    bool young_only; /* no mixed GC can follow before the next marking */
    struct vmc_cycle cycle;
};

/* Zero to start. A pause's details come first, and wait here for its summary line. */
struct log_parser {
    struct vmc_cycle details;
    int reference_figure; /* the kind whose counts come next; 0 for none */
};

/* `line` has no newline. False if it completed no event. */
bool log_parse_line(struct log_parser *parser, const char *line, struct log_event *event);

#endif
