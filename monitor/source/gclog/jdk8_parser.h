/* Parses the GC log of JDK 8 into the events that the unified log gives.
 *
 * An entry is a tree of brackets that may span lines, and concurrent threads write into the middle
 * of it. So this follows the brackets, and gives each piece of text to the innermost open one. */
#ifndef SOURCE_GCLOG_JDK8_PARSER_H
#define SOURCE_GCLOG_JDK8_PARSER_H

#include "common/hotspot/gclog_parser.h"
#include "source/gclog/stamp.h"

enum {
    JDK8_MAX_DEPTH = 8
};

/* One stop of the world, which may be a young GC and the full GC that it led to. */
struct jdk8_pause {
    struct log_event event;
    bool is_cleanup, is_remark, failed_to_promote;
    bool has_young;
    uint64_t young_bytes[3]; /* before, after and committed */
    uint64_t old_ns;         /* of a full GC inside it, or 0 */
    uint64_t old_id;         /* of that GC, if the log has ids */
    uint64_t enclosed_ns;    /* of a young GC inside a Remark */
};

/* Set the first four members, and zero the rest. */
struct jdk8_parser {
    struct log_clock *clock;
    struct log_parser *unified; /* for the lines that later releases have kept */
    void (*emit)(void *context, struct log_event *event);
    void *context;

    unsigned char brackets[JDK8_MAX_DEPTH];
    size_t depth;
    struct jdk8_pause open[2]; /* a Remark may enclose a young GC */
    size_t open_count;
    struct jdk8_pause closed; /* its sizes and CPU time may follow */
    bool has_closed;

    bool has_ids; /* otherwise the events have made-up ones, which only link them */
    uint64_t next_id, marking_id;
    bool is_marking, logs_phases;
    size_t broken_entries;
};

/* Whether the line has the start of an entry, or the end of a safepoint. Adds the stamps that it
 * begins with. */
bool jdk8_recognise(const char *line, struct stamp *stamp);

/* Whether it is the first line of a rotated file, which the banner follows. */
bool jdk8_starts_file(const char *line);

void jdk8_parser_read(struct jdk8_parser *parser, const char *line);

/* Stops waiting for more about the latest entry. With `at_end`, one that is open is broken. */
void jdk8_parser_flush(struct jdk8_parser *parser, bool at_end);

#endif
