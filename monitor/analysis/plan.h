/* Works out what heap and memory limit each VM or service needs, from the GCs that it ran anyway.
 * docs/planning.md explains the method. */
#ifndef ANALYSIS_PLAN_H
#define ANALYSIS_PLAN_H

#include "model/fleet.h"

struct plan_options {
    double min_span_s; /* how much must have been seen before less memory is advised */
    bool by_service;
    bool is_window;        /* what came before --since does not count */
    const char *selection; /* as the fleet's; NULL selects all */
};

extern const struct plan_options plan_defaults;

/* Adds a newly allocated plan_row for each selected VM, or for each service that has one. */
void plan_fleet(const struct fleet *fleet, struct plan_options options, struct vector *rows);

#endif
