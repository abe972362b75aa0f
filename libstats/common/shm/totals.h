/* Adds a cycle to a VM's totals. The publisher does this, and so does a reader that completes the
 * totals of a dead VM, or reads a GC log. */
#ifndef COMMON_SHM_TOTALS_H
#define COMMON_SHM_TOTALS_H

#include "layout.h"
#include "marking.h"
#include "metrics.h"

static inline struct vmc_cycle_summary vmc_summarise(const struct vmc_cycle *cycle,
                                                     uint64_t unix_offset_ns,
                                                     const uint64_t *pause_ns, size_t pauses) {
    struct vmc_cycle_summary summary = {.start_unix_ns = cycle->start_ns + unix_offset_ns,
                                        .pauses = pauses};
    for (size_t i = 0; i < pauses; i++) {
        summary.pause_ns += pause_ns[i];
        if (pause_ns[i] > summary.pause_max_ns)
            summary.pause_max_ns = pause_ns[i];
    }
    return summary;
}

static inline void vmc_totals_add_pause(struct vmc_totals *totals, uint64_t pause_ns) {
    totals->pauses++;
    totals->pause_ns += pause_ns;
    totals->pause_ns_squared += (double)pause_ns * (double)pause_ns;
    if (pause_ns > totals->pause_max_ns)
        totals->pause_max_ns = pause_ns;
}

static inline void vmc_tally_if(bool applies, struct vmc_tally *tally, uint64_t pause_ns) {
    tally->cycles += applies;
    tally->pause_ns += applies ? pause_ns : 0;
}

static inline void vmc_causes_add(struct vmc_causes *causes, const struct vmc_cycle *cycle,
                                  const struct vmc_cycle_summary *summary) {
    uint64_t pause_ns = summary->pause_ns, cleared = vmc_figure_or_zero(cycle, VMC_SOFT_CLEARED);
    causes->explicit_pause_ns += cycle->flags & VMC_CYCLE_EXPLICIT ? pause_ns : 0;
    vmc_tally_if(cycle->flags & VMC_CYCLE_HUMONGOUS && cycle->type != VMC_TYPE_CONCURRENT,
                 &causes->humongous, pause_ns);
    vmc_tally_if(vmc_figure_or_zero(cycle, VMC_EVACUATION_FAILED), &causes->evacuation_failed,
                 pause_ns);
    vmc_tally_if(cycle->flags & VMC_CYCLE_DEGENERATED, &causes->degenerated, pause_ns);
    vmc_tally_if(summary->pause_max_ns >= VMC_LONG_PAUSE_NS, &causes->long_pauses,
                 summary->pause_max_ns);
    causes->soft_clearing_cycles += cleared > 0;
    causes->soft_cleared += cleared;
    causes->cpu_ns += vmc_figure_or_zero(cycle, VMC_CPU_NS);
}

static inline void vmc_live_add_old_collection(struct vmc_live *live, uint64_t bytes) {
    live->old_collections++;
    live->after_old_gc_bytes = bytes;
    live->after_mixed_bytes = 0;
    if (bytes > live->peak_bytes)
        live->peak_bytes = bytes;
}

/* This counts as old collections the cycles that the monitor's live_add_cycle makes points of. */
static inline void vmc_live_add(struct vmc_live *live, const struct vmc_cycle *cycle,
                                bool has_paused) {
    if (!VMC_KNOWS(cycle, VMC_HEAP_AFTER_BYTES))
        return;
    uint64_t bytes = cycle->value[VMC_HEAP_AFTER_BYTES];
    bool is_whole = cycle->flags & VMC_CYCLE_WHOLE_HEAP;
    if (!is_whole &&
        vmc_marking_was_fruitless(&live->marking, cycle->type, has_paused, (double)cycle->start_ns))
        vmc_live_add_old_collection(live,
                                    cycle->type == VMC_TYPE_YOUNG && bytes < live->after_gc_bytes
                                        ? bytes
                                        : live->after_gc_bytes);
    /* A marking's size is from its last pause, and young GCs since then have newer ones. */
    if (is_whole || cycle->type != VMC_TYPE_CONCURRENT || !live->after_gc_bytes)
        live->after_gc_bytes = bytes;
    if (is_whole || cycle->type == VMC_TYPE_FULL)
        vmc_live_add_old_collection(live, bytes);
    else if (cycle->type == VMC_TYPE_MIXED)
        live->after_mixed_bytes = bytes;
    /* Only the next young GC shows that a mixed one was the last of its series. */
    else if (cycle->type == VMC_TYPE_YOUNG && live->after_mixed_bytes)
        vmc_live_add_old_collection(live, live->after_mixed_bytes);
}

static inline void vmc_totals_add_cycle(struct vmc_totals *totals, const struct vmc_cycle *cycle,
                                        const struct vmc_cycle_summary *summary) {
    uint64_t pause_ns = summary->pause_ns;
    bool full = cycle->type == VMC_TYPE_FULL, concurrent = cycle->type == VMC_TYPE_CONCURRENT;
    uint64_t id = VMC_KNOWS(cycle, VMC_GC_ID) ? cycle->value[VMC_GC_ID] : UINT64_MAX;
    if (!totals->cycles || id < totals->first_gc_id) {
        totals->first_gc_id = id;
        totals->first_start_unix_ns = summary->start_unix_ns;
    }
    totals->cycles++;
    totals->full_cycles += full;
    totals->full_pause_ns += full ? pause_ns : 0;
    totals->concurrent_cycles += concurrent;
    totals->concurrent_pause_ns += concurrent ? pause_ns : 0;
    totals->explicit_cycles += (cycle->flags & VMC_CYCLE_EXPLICIT) != 0;
    totals->known |= cycle->known;
    totals->lacked |= summary->pauses ? ~cycle->known : 0;
    totals->promoted_bytes += vmc_figure_or_zero(cycle, VMC_PROMOTED_BYTES);
    totals->minor_faults += vmc_figure_or_zero(cycle, VMC_MINOR_FAULTS);
    totals->major_faults += vmc_figure_or_zero(cycle, VMC_MAJOR_FAULTS);
    if (vmc_figure_or_zero(cycle, VMC_LARGE_ALLOC_BYTES) > totals->large_alloc_bytes)
        totals->large_alloc_bytes = cycle->value[VMC_LARGE_ALLOC_BYTES];
    vmc_causes_add(&totals->causes, cycle, summary);
    vmc_live_add(&totals->live, cycle, summary->pauses);
}

#endif
