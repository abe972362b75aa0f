/* Recognises the lines that a JVM logs as it starts. */
#ifndef SOURCE_GCLOG_STARTUP_H
#define SOURCE_GCLOG_STARTUP_H

#include "common/hotspot/collector.h"

enum log_format {
    FORMAT_UNPROVED, /* a program's output, or a line that only makes sense after others */
    FORMAT_UNIFIED,
    FORMAT_JDK_8
};

/* Returns the format of a line that a JVM logs as it starts, or FORMAT_UNPROVED for any other. */
enum log_format startup_format(const char *message);

/* Returns the collector of "Using G1", or COLLECTOR_OTHER for any other line. */
enum collector_kind startup_collector(const char *message);

/* Takes JDK 8's banner up to its version. */
bool startup_take_banner(const char **at);

#endif
