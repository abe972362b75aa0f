/* Keeps a VM's series. The heartbeat takes the samples, so a VM needs no thread for it. */
#ifndef PUBLISH_SAMPLER_H
#define PUBLISH_SAMPLER_H

#include "common/shm/series_slots.h"

#include <sys/resource.h>

struct vmci_sampler {
    /* The next sample's values. Those that the sampler does not measure itself stay as they are set
     * here, by the heartbeat writer. */
    double latest[SERIES_VALUES];
    /* What GCs have left since the last sample. The cycle writer moves these, and the sampler takes
     * them. Each is VMC_UNKNOWN if there was no such GC. */
    _Atomic uint64_t least_after_gc, most_after_gc, least_after_old_gc, most_after_old_gc;
    _Atomic uint64_t most_humongous; /* likewise, but what they found */

    /* The samples in the object, the oldest first. */
    uint64_t times_ns[VMC_SERIES_SAMPLES];
    uint8_t slots[VMC_SERIES_SAMPLES];
    size_t count;

    uint64_t next_ns, peak_rss_bytes;
    long inherited_max_rss_kb;
};

/* What a sample is taken from. */
struct vmci_heartbeat {
    const struct vmc_header *header;
    struct vmc_ring *rings;
    struct vmc_status *status;
    const struct vmc_gauges *gauges;
    const struct rusage *used;
    uint64_t now_ns;
    bool is_final;
};

void vmci_sampler_init(struct vmci_sampler *sampler, const struct rusage *used);

/* The cycle writer calls this after it has added a cycle to the totals. It takes no lock. */
void vmci_sampler_note_cycle(struct vmci_sampler *sampler, const struct vmc_cycle *cycle,
                             const struct vmc_live *live, bool was_old_collection);

/* The heartbeat writer calls these. The first takes a sample if one is due or `is_final`, and is
 * async-signal-safe. The second is its last step, which stores `latest` as the sample. */
void vmci_sampler_tick(struct vmci_sampler *sampler, const struct vmci_heartbeat *beat);
void vmci_sampler_store(struct vmci_sampler *sampler, struct vmc_ring *part, uint64_t now_ns);

#endif
