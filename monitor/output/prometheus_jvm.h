/* The metrics that Prometheus's client_java would give from inside a HotSpot JVM. */
#ifndef OUTPUT_PROMETHEUS_JVM_H
#define OUTPUT_PROMETHEUS_JVM_H

#include "output/exposition.h"

/* Their rows are those of `struct vm`s. */
extern const struct metric jvm_metrics[];

#endif
