#include "large_alloc_figure.h"

#include "common/hotspot/jdk.h"
#include "counters.h"

#include <stdatomic.h>

enum {
    KEPT_COUNTS = 8 /* the worker may be late */
};

static struct collector collector;
static bool counts_concurrent_cycles;

/* Only the pauses use these two, or for a concurrent collector only the worker. */
static struct large_alloc state;
static uint64_t left_bytes;

/* The counts at a concurrent cycle's last pause, since ZGC sets them while it marks. The id is 0
 * while the rest changes. */
static struct counts {
    _Atomic uint64_t id_plus_one, tlab_words, outside_objects;
} kept[KEPT_COUNTS];

void large_alloc_figure_init(struct collector running, bool has_collected) {
    collector = running;
    /* Where young and old cycles overlap, no count matches a cycle's sizes. */
    counts_concurrent_cycles =
        collector.is_concurrent && !collector.generational &&
        (collector.kind != COLLECTOR_SHENANDOAH || jdk_running().shenandoah_counts_tlabs_late);
    state.usual_bytes = collector.is_concurrent ? LARGE_ALLOC_FIRST_USUAL_BYTES : 0;
    left_bytes = has_collected ? PAUSE_UNKNOWN_BYTES : 0;
}

/* Returns 0 if it is unknown. */
static uint64_t take_growth(const struct vmc_cycle *cycle) {
    uint64_t before = vmc_figure_or_zero(cycle, VMC_HEAP_BEFORE_BYTES), left = left_bytes;
    left_bytes = VMC_KNOWS(cycle, VMC_HEAP_AFTER_BYTES) ? cycle->value[VMC_HEAP_AFTER_BYTES]
                                                        : PAUSE_UNKNOWN_BYTES;
    return before > left ? before - left : 0;
}

static void set_figure(struct vmc_cycle *cycle, struct allocated allocated) {
    allocated.requested_bytes = vmc_figure_or_zero(cycle, VMC_REQUESTED_BYTES);
    if (allocated.tlab_words && allocated.bytes)
        VMC_SET(cycle, VMC_LARGE_ALLOC_BYTES, large_alloc_estimate(&state, &allocated));
}

static void keep_counts(uint64_t id) {
    struct allocated counted = counters_tlabs();
    struct counts *counts = &kept[id % KEPT_COUNTS];
    counts->id_plus_one = 0;
    counts->tlab_words = counted.tlab_words;
    counts->outside_objects = counted.outside_objects;
    counts->id_plus_one = id + 1;
}

static void see_collection(struct vmc_cycle *cycle) {
    static uint64_t eden_bytes;
    struct allocated allocated = counters_tlabs();
    uint64_t next_eden_bytes = vmc_figure_or_zero(cycle, VMC_EDEN_COMMITTED_BYTES);
    allocated.bytes = take_growth(cycle);
    allocated.eden_bytes = eden_bytes ? eden_bytes : next_eden_bytes;
    eden_bytes = next_eden_bytes;
    set_figure(cycle, allocated);
}

void large_alloc_figure_see_pause(struct pause *pause) {
    if (counts_concurrent_cycles && VMC_KNOWS(&pause->whole, VMC_GC_ID))
        keep_counts(pause->whole.value[VMC_GC_ID]);
    else if (collector.has_contiguous_spaces && !pause->in_concurrent_cycle &&
             !pause->collected_nothing) {
        see_collection(&pause->whole);
    }
}

void large_alloc_figure_see_cycle(struct vmc_cycle *cycle) {
    if (!counts_concurrent_cycles)
        return;
    uint64_t id = vmc_figure_or_zero(cycle, VMC_GC_ID);
    struct counts *counts = &kept[id % KEPT_COUNTS];
    struct allocated counted = {0};
    counted.tlab_words = counts->tlab_words;
    counted.outside_objects = counts->outside_objects;
    /* The cycle's own store came before it was finished, so only a later one can interfere. */
    bool is_own = VMC_KNOWS(cycle, VMC_GC_ID) && counts->id_plus_one == id + 1;
    static uint64_t earlier_bytes;
    uint64_t grown = take_growth(cycle);
    counted.bytes = collector.kind == COLLECTOR_SHENANDOAH ? earlier_bytes : grown;
    earlier_bytes = grown;
    if (is_own)
        set_figure(cycle, counted);
}
