/* The fleet as Prometheus metrics. Their names, types and labels are frozen, as field keys are. */
#ifndef OUTPUT_PROMETHEUS_H
#define OUTPUT_PROMETHEUS_H

#include "model/fleet.h"

#include <stdio.h>

void prometheus_write(FILE *out, const struct fleet *fleet);

#endif
