/* Tracks the last cycle that has been recorded for each VM or pool, so that a restarted recorder
 * writes no cycle twice. */
#ifndef RECORD_CURSORS_H
#define RECORD_CURSORS_H

#include "model/tables.h"
#include "record/clock.h"
#include "table/table.h"
#include "util/map.h"

struct cursor {
    double last;       /* the highest number written; NAN if there is none */
    double not_before; /* files of earlier hours cannot have its rows */
    bool is_resolved;  /* `last` accounts for the files of earlier recorders */
    bool is_new;       /* its VM or pool started after this recorder, so no older file has it */
    bool is_marked;
};

/* Set all but `by_id`, which starts as zero. */
struct cursors {
    const struct clock *clock;
    const struct table *table;
    const char *id_key, *number_key; /* without a number, a cycle's end stands for it */

    struct map by_id;
};

/* Returns when a cycle ended. */
double cursors_end_time(const struct cycle_row *cycle);

/* Creates an unresolved cursor if the id has none. */
struct cursor *cursors_get(struct cursors *cursors, const char *id);

/* Reads files, newest first, until every cursor is resolved. That can take a while, so it calls
 * `poll` often. */
void cursors_resolve(struct cursors *cursors, void (*poll)(void *), void *context);

/* A sweep removes the cursors that have not been marked since the previous sweep. */
void cursors_mark(struct cursors *cursors, const char *id);
void cursors_sweep(struct cursors *cursors);

#endif
