/* Reads a set of logs, and gives each run of a JVM in them a VM. One file may hold many runs, one
 * after another or side by side, and one run may go on through many files. */
#ifndef SOURCE_GCLOG_LIVES_H
#define SOURCE_GCLOG_LIVES_H

#include "source/gclog/life.h"
#include "source/gclog/log_set.h"
#include "source/source.h"

struct lives_result {
    double later_time;             /* of the first event past the scope; NAN if there is none */
    bool lacks_dates, lacks_times; /* some run's lines do */
};

/* Adds the VMs to the context's fleet, even if it fails. The caller frees them. */
bool lives_read(const struct log_set *set, const struct life_scope *scope,
                struct source_context *context, struct lives_result *result, struct error *error);

#endif
