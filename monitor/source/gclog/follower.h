/* Follows the GC log that a running JVM is writing, across rotation. */
#ifndef SOURCE_GCLOG_FOLLOWER_H
#define SOURCE_GCLOG_FOLLOWER_H

#include "host/identity.h"
#include "source/gclog/life.h"

/* Where an attached agent takes over. Times are in milliseconds since 1970. */
struct log_boundary {
    double opened_time;
    double first_time, first_id; /* of the agent's first cycle; NAN if unknown */
};

/* The JVM whose log is wanted. */
struct logging_jvm {
    struct identity process;
    double start_time;   /* of the JVM inside the process, if that is known; else NAN */
    double collections;  /* its young and full GCs by its counters; NAN if unknown */
    bool logs_to_stdout; /* by its options. Other processes may write to that file too */
    double since;        /* earlier cycles are left out; may be -INFINITY */
    const struct log_boundary *boundary; /* NULL if no agent has been attached */
};

struct log_follower;

/* Looks for the log, and makes sure that it is this JVM's. Returns NULL if there is none. The VM,
 * whose start_time must be set, gets nothing before the first read. */
struct log_follower *log_follower_open(const struct logging_jvm *jvm, struct vm *vm,
                                       struct fleet *fleet);
void log_follower_close(struct log_follower *follower);

/* Adds the new cycles. Returns false if the log has been closed, or can no longer be trusted. */
bool log_follower_read(struct log_follower *follower);

/* The last read, after the JVM's end. */
void log_follower_finish(struct log_follower *follower);

void log_follower_set_boundary(struct log_follower *follower, const struct log_boundary *boundary);

/* Adds the cycles before the boundary. Returns true as long as one that was running at the attach
 * goes on, since the agent leaves that out. */
bool log_follower_read_to_boundary(struct log_follower *follower);

struct life *log_follower_life(const struct log_follower *follower);
const char *log_follower_name(const struct log_follower *follower);

#endif
