/* Counts the bytes that the program has allocated, from the heap's sizes around each GC. */
#ifndef COMMON_HOTSPOT_ALLOC_COUNTER_H
#define COMMON_HOTSPOT_ALLOC_COUNTER_H

#include "collector.h"
#include "common/shm/metrics.h"

struct alloc_counter {
    bool known;
    /* The total is `counted_bytes` plus the heap's growth beyond `base_bytes`. */
    uint64_t counted_bytes, base_bytes, eden_base_bytes;
    /* For CMS: the total, and the young generation's use, after the latest collection. */
    uint64_t young_counted_bytes, young_base_bytes;
    uint64_t reported_bytes; /* never decreases */
};

/* Counting starts from `sizes`. */
void alloc_counter_init(struct alloc_counter *counter, struct collector collector,
                        const struct vmc_gauges *sizes);

/* For collectors that free memory in their pauses. */
void alloc_counter_add_pause(struct alloc_counter *counter, const struct vmc_cycle *pause,
                             enum collector_kind kind);

/* Sets VMC_GAUGE_ALLOCATED_BYTES. The heap's current use, from `gauges`, counts only if every
 * pause so far has been added. */
void alloc_counter_set_gauge(struct alloc_counter *counter, struct vmc_gauges *gauges,
                             bool has_all_pauses);

#endif
