/* Reads the lines of one run of one JVM into its VM, through the agent's parser and joiner. */
#ifndef SOURCE_GCLOG_LIFE_H
#define SOURCE_GCLOG_LIFE_H

#include "source/gclog/life_row.h"

/* The VM is the caller's. Without a fleet, cycles are only counted. */
struct life *life_new(struct vm *vm, struct fleet *fleet, const struct life_scope *scope);

/* Whether the line, which is not FORMAT_UNPROVED, must be from a later run. */
bool life_is_over_at(const struct life *life, const struct log_line *line);

void life_add_line(struct life *life, const struct log_line *line);

/* Counts the pauses that are still waiting for lines about them, since the JVM has gone quiet. */
void life_release(struct life *life);

/* The JVM's counters may know its collector before the log shows it. `name` may be NULL. */
void life_expect_collector(struct life *life, const char *name);

/* Counts all that is unfinished too. */
void life_flush(struct life *life);

#endif
