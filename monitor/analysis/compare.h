/* Sets two runs side by side, service by service. docs/comparing.md explains the method. */
#ifndef ANALYSIS_COMPARE_H
#define ANALYSIS_COMPARE_H

#include "analysis/noise.h"
#include "model/fleet.h"

#define FIELD FIELD_MEMBER
struct compare_row {
#include "analysis/compare_fields.def"
};
#undef FIELD

extern const struct table compare_table;

/* What is kept of a fleet, so that the next run can be read in its place. Start with zeros. */
struct run {
    struct map services;
    struct map texts;
};

/* The fleet must keep timelines. */
void run_measure(struct run *run, const struct fleet *fleet);
void run_free(struct run *run);

/* Adds newly allocated compare_rows. Those of one service are next to each other. */
void compare_runs(const struct run *before, const struct run *after, struct vector *rows);

#endif
