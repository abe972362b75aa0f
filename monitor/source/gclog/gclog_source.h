/* The source that reads GC log files. */
#ifndef SOURCE_GCLOG_GCLOG_SOURCE_H
#define SOURCE_GCLOG_GCLOG_SOURCE_H

#include "source/source.h"

extern const struct source_type gclog_source;

#endif
