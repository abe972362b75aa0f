/* What a service's VMs did in the span that is loaded, on an even grid of time. The fleet must keep
 * timelines. */
#ifndef MODEL_SERVICE_SPAN_H
#define MODEL_SERVICE_SPAN_H

#include "model/services.h"

/* Times add up over the VMs, so a rate is that of the average VM. */
struct span_slot {
    double start;
    const struct timeline_bucket *bucket; /* NULL if no GC started and no row was read in it */
    double watched_ms;                    /* 0 if no VM is known to have run */
    double paused_us;                     /* of that time; NAN if unknown */
    /* The time that the bucket's counts cover. Those that come from rows reach back to the row
     * before. */
    double counted_ms;
};

struct service_span {
    struct timeline timeline;
    struct timeline_bucket total;
    double first_time, last_time, watched_ms; /* NAN for a log without times */
    struct span_slot *slots;
    size_t count;
    uint64_t *histogram;         /* VMC_BUCKETS counts of pauses */
    const struct vm_row *latest; /* of the VM that was seen last */
};

void service_span_load(struct service_span *span, const struct fleet *fleet,
                       const struct service *service, size_t max_slots);
void service_span_free(struct service_span *span);

/* Returns a percentile of the pauses, or NAN. */
double service_span_percentile(const struct service_span *span, double percent);

/* A recorded row counts GCs and pauses from the VM's start. This makes those counts, and the
 * statistics of the pauses, the span's. Call it after the analysis. */
void vm_count_span_only(const struct fleet *fleet, struct vm *vm);

#endif
