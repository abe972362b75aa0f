/* The metrics of shared heaps, their GCs and their closures. */
#ifndef OUTPUT_PROMETHEUS_SHARED_H
#define OUTPUT_PROMETHEUS_SHARED_H

#include "model/fleet.h"
#include "output/exposition.h"

/* For subjects that are VMs. */
extern const struct metric vm_closure_metrics[];

void prometheus_write_shared(FILE *out, const struct fleet *fleet);

#endif
