/* Parses the lines of HotSpot's unified GC log (-Xlog, JDK 9 and later) into events. */
#ifndef COMMON_HOTSPOT_GCLOG_PARSER_H
#define COMMON_HOTSPOT_GCLOG_PARSER_H

#include "gclog_events.h"

/* Both return false if the text, which has no newline, completes no event. The first takes a line
 * with the `timenanos` decorator alone, and the second the message after a line's decorators. */
bool log_parser_read_line(struct log_parser *parser, const char *line, struct log_event *event);
bool log_parser_read_message(struct log_parser *parser, uint64_t time_ns, const char *message,
                             struct log_event *event);

#endif
