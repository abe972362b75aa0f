/* What the VM thread reads as a pause starts, and again as it ends. */
#ifndef AGENTS_JVM_PAUSE_SAMPLE_H
#define AGENTS_JVM_PAUSE_SAMPLE_H

#include "common/hotspot/pause.h"

struct pause_sample {
    uint64_t time_ns;
    bool has_next_id, has_classes, has_full_collections, humongous_is_exact;
    uint32_t next_id, full_collections;
    uint64_t loaded_classes, unloaded_classes, humongous_bytes, heap_epoch;
    struct gc_counts counts;
    struct vmc_gauges sizes;
};

#endif
