/* Groups the recorder's files of VMs, cycles and findings by the hour, as summaries cover them. */
#ifndef SOURCE_HOURLY_HOURS_H
#define SOURCE_HOURLY_HOURS_H

#include "source/csv/inventory.h"

struct hour {
    struct moment start;
    struct vector files; /* of the inventory, in its order */
    uint64_t bytes;
    bool is_beside_step;    /* its rows may be from either side of a step of the clock */
    bool may_have_findings; /* as in the inventory */
    char *summary_path;
};

/* Adds a struct hour for each, in the order in which they were written. */
void hours_list(const struct inventory *inventory, struct vector *hours);

/* Lists only those whose summaries stand for their rows in a span. The last two hours are always
 * read row by row, and so is all of a short span. */
void hours_choose(const struct inventory *inventory, double since, struct moment until,
                  struct vector *hours);
void hours_free(struct vector *hours);

#endif
