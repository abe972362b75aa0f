/* Takes one line of a file apart: who wrote it and when, and whether it is part of a GC log. */
#ifndef SOURCE_GCLOG_LINE_H
#define SOURCE_GCLOG_LINE_H

#include "source/gclog/prefix.h"
#include "source/gclog/startup.h"

struct log_line {
    const char *message; /* without prefixes and decorators */
    enum log_format format;
    struct stamp stamp;
    struct writer writer;
    const char *tags; /* up to a space or a bracket; NULL if the line has none */
    bool is_decorated, is_debug;
    bool is_startup; /* a JVM writes it as it starts, and on JDK 8 also atop each rotated file */
    bool has_id;
    uint64_t id;
    const char *after_id; /* the message, if it has no id */
};

/* The result points into the text, which this may change. */
void log_line_parse(char *text, struct log_line *line);

#endif
