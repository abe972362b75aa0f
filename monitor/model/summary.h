/* Sums any number of cycles by VM, type and cause, in memory that does not grow with them. */
#ifndef MODEL_SUMMARY_H
#define MODEL_SUMMARY_H

#include "model/history.h"
#include "util/map.h"

/* Start with zeros. */
struct summary {
    struct map owners; /* VMs by id, or services by name */
    struct map texts;
};

void summary_add(struct summary *summary, const struct cycle_row *cycle);

/* Names the service of a VM, whose cycles do not. */
void summary_note_vm(struct summary *summary, const struct vm_row *vm);

/* Joins the VMs of each service. Call it after the last cycle. */
void summary_join_services(struct summary *summary);

/* Adds a newly allocated summary_row for each VM or service, type and cause. */
void summary_rows(struct summary *summary, struct vector *rows);

void summary_free(struct summary *summary);

/* Does the same for the cycles of one history. */
void summary_list(const struct history *history, struct vector *rows);

#endif
