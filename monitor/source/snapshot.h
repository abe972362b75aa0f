/* One snapshot file as a stream of rows. Its header tells the table and the columns. */
#ifndef SOURCE_SNAPSHOT_H
#define SOURCE_SNAPSHOT_H

#include "model/tables.h"

enum {
    PROBLEM_SIZE = 1024
};

struct snapshot;

/* NULL on failure. That, and any later one, is described in `problem` with file, line and cause. */
struct snapshot *snapshot_open(const char *path, char problem[PROBLEM_SIZE]);
void snapshot_close(struct snapshot *snapshot);

const struct table *snapshot_table(const struct snapshot *snapshot);

/* Leaves all other fields unknown, which is quicker. `keys` may name fields of other tables. */
void snapshot_read_only(struct snapshot *snapshot, const char *const *keys);

/* Valid until the next call. NULL at the end, or on a failure. */
void *snapshot_next(struct snapshot *snapshot);

#endif
