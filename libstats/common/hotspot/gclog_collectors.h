/* The parts of the unified log's parser that each know the lines of one kind of collector. */
#ifndef COMMON_HOTSPOT_GCLOG_COLLECTORS_H
#define COMMON_HOTSPOT_GCLOG_COLLECTORS_H

#include "gclog_events.h"
#include "gclog_tokens.h"

/* `at` is what follows the GC id, which the event already has. Only Shenandoah's may lack one. */
enum log_event_kind gclog_parse_generational(struct log_parser *parser, const char *at,
                                             struct log_event *event);
enum log_event_kind gclog_parse_zgc(struct log_parser *parser, const char *at,
                                    struct log_event *event);
enum log_event_kind gclog_parse_shenandoah(struct log_parser *parser, const char *at,
                                           struct log_event *event);

/* Sets the event's start and length from " 5.608ms". */
static inline bool take_timing(const char *at, struct log_event *event) {
    uint64_t wall_ns;
    if (!take(&at, " ") || !take_duration(&at, &wall_ns) || at[-2] != 'm')
        return false;
    VMC_SET(&event->cycle, VMC_WALL_NS, wall_ns);
    event->cycle.start_ns = event->progress.update.start_ns = event->time_ns - wall_ns;
    return true;
}

/* The same for a duration that ends the line. */
static inline bool parse_timing(const char *line, struct log_event *event) {
    const char *last = strrchr(line, ' ');
    return last && take_timing(last, event);
}

#endif
