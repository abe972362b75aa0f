/* The peer of publish.c, in a library of its own so that the rest builds without LTTng. */
#define LTTNG_UST_TRACEPOINT_CREATE_PROBES
#define LTTNG_UST_TRACEPOINT_DEFINE
#include "events.h"

#include <stdlib.h>

/* LTTng adds the timestamp. With no session it would do nothing, and seem very fast. */
__attribute__((visibility("default"))) void trace_record(const uint64_t *words) {
    if (!lttng_ust_tracepoint_enabled(bench, record))
        abort();
    lttng_ust_do_tracepoint(bench, record, words);
}
