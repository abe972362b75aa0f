/* Tells which of the files that a JVM is writing is its GC log. */
#ifndef SOURCE_GCLOG_LOG_CHOICE_H
#define SOURCE_GCLOG_LOG_CHOICE_H

#include "host/open_files.h"

/* Whether a JVM's options send a GC log to its standard output. `options` may be NULL. */
bool log_options_use_stdout(const char *options);

/* Returns NULL if none is. Of several logs it takes the largest, which has the most detail. Files
 * from before `since_time` do not count, and standard output only with `takes_output`. */
const struct open_file *log_choice_pick(const struct identity *process, double since_time,
                                        bool takes_output, const struct open_files *files);

#endif
