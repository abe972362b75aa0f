/* The table of `vmctop heap diff`: what changed between two dumps, by class and by owning field.
 * Each dump is reduced to sums under names that hold no address, so that it can be closed before
 * the other is opened. */
#ifndef HEAP_HEAP_DIFF_H
#define HEAP_HEAP_DIFF_H

#include "heap/job.h"
#include "util/map.h"

#define FIELD FIELD_MEMBER
struct heap_diff_row {
#include "heap/diff_fields.def"
    double rank; /* the default order has the largest first */
};
#undef FIELD

extern const struct table heap_diff_table;

/* Zero it first. */
struct heap_diff {
    bool is_after; /* set it once the old dump has been added */
    double live_bytes[2];
    uint64_t taken_ms[2];
    struct map names, classes, holdings;
    struct map nestings, nested_holdings; /* until both dumps have been added */
};

struct sites;

/* These add one dump's sums. `classes` has heap_class_rows. */
bool heap_diff_add_holders(struct heap_diff *diff, const struct sites *sites, struct heap_job *job);
void heap_diff_add_classes(struct heap_diff *diff, const struct vector *classes);

/* These add a heap_diff_row, which the caller frees, for everything that has changed. */
void heap_diff_by_class(const struct heap_diff *diff, struct vector *rows);
void heap_diff_by_holder(const struct heap_diff *diff, struct vector *rows);

void heap_diff_free(struct heap_diff *diff);

#endif
