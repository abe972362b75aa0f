/* Writes a fleet as one page of HTML that needs no other file, and no script. */
#ifndef REPORT_REPORT_H
#define REPORT_REPORT_H

#include "model/fleet.h"

#include <stdio.h>

#define REPORT_START "<!DOCTYPE html>"

/* What the report shows beyond the fleet, which must keep timelines. */
struct report {
    const struct fleet *fleet;
    struct vector shared_gcs; /* shared_rows, the latest first */
    size_t shared_gc_count;
    struct vector plan; /* plan_rows */
    size_t warnings;    /* about data that could not be read */
};

/* Counts it, and keeps a copy while it is among the latest. */
void report_add_shared_gc(struct report *report, const struct shared_row *row);

/* The fleet must have a VM. `out` must be able to tell its position, by which the page is kept
 * under 2 MB. */
void report_write(FILE *out, const struct report *report);

#endif
