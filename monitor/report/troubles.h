/* The findings of a report: each one once for a service, however many of its VMs had it. */
#ifndef REPORT_TROUBLES_H
#define REPORT_TROUBLES_H

#include "model/services.h"

#include <stdio.h>

struct trouble {
    const struct finding_row *finding; /* the worst, and of those the latest */
    const struct vm *vm;               /* which had that one */
    const struct service *service;
    size_t vms;
    bool is_over; /* no VM had it any more when it was last seen */
};

/* Adds a newly allocated trouble for each finding of the service, the most pressing first. */
void troubles_list(const struct service *service, struct vector *troubles);

/* Orders by severity, and then those that last before those that are over. */
int troubles_compare(const struct trouble *a, const struct trouble *b);

/* Writes a service's troubles, of which there must be one. Its name links to `anchor`. */
void troubles_write(FILE *out, const struct vector *troubles, const char *anchor);

/* Says which checks could not be made on the VM, if any. */
void troubles_write_gaps(FILE *out, struct vm *vm);

#endif
