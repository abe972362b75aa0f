/* Keeps what a JVM's GC log told of the time before its agent was attached: the cycles, the series,
 * and the totals that the agent can only count from then on. */
#ifndef SOURCE_SHM_EARLIER_LOG_H
#define SOURCE_SHM_EARLIER_LOG_H

#include "host/shm_object.h"
#include "source/gclog/follower.h"

enum {
    EARLIER_COUNTS = 5
};

/* Start with zeros. */
struct earlier_log {
    struct vm *vm;                 /* the JVM as its log showed it; NULL if there was no log */
    struct log_follower *follower; /* until its last cycle has been read */
    bool is_settled;
    double counted[EARLIER_COUNTS]; /* what the agent took over from the JVM's counters */
};

/* Takes over a log that was being followed, and its VM. */
void earlier_log_inherit(struct earlier_log *log, struct log_follower *follower, struct vm *vm);

/* Where the agent took over. Returns false if it is too early to say, or if the agent has been
 * there from the start. It reads the mapping, so call it inside object_read_protected. */
bool earlier_log_find_boundary(struct earlier_log *log, const struct object *object,
                               double opened_time, struct log_boundary *boundary);

/* Opens the log, unless it was inherited. `process` is NULL if it has ended. */
void earlier_log_start(struct earlier_log *log, const struct log_boundary *boundary,
                       const struct identity *process, struct vm *vm, struct fleet *fleet);

/* Adds the log's cycles up to the boundary. Call it before each read of the agent's. */
void earlier_log_read(struct earlier_log *log, struct vm *vm, bool is_running);

/* Adds the log's totals to a row that has the agent's. */
void earlier_log_add_to_row(struct earlier_log *log, struct vmc_status *status, struct vm *vm);

/* Does the same for the agent's samples, and puts the log's in front. Returns the new count. */
size_t earlier_log_add_to_series(const struct earlier_log *log, struct vmc_series_sample *samples,
                                 size_t count);

void earlier_log_free(struct earlier_log *log);

#endif
