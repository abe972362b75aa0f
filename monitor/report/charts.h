/* The four charts of a service. */
#ifndef REPORT_CHARTS_H
#define REPORT_CHARTS_H

#include "model/service_span.h"

#include <stdio.h>

void charts_write(FILE *out, const struct service *service, const struct service_span *span);

#endif
