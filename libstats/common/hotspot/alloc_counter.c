#include "alloc_counter.h"

static uint64_t larger(uint64_t a, uint64_t b) {
    return a > b ? a : b;
}

static uint64_t growth(uint64_t from, uint64_t to) {
    return to > from ? to - from : 0;
}

void alloc_counter_init(struct alloc_counter *counter, struct collector collector,
                        const struct vmc_gauges *sizes) {
    /* Shenandoah's heap use includes the copies that it makes, which the program did not allocate.
     */
    *counter = (struct alloc_counter){.known = VMC_KNOWS(sizes, VMC_GAUGE_HEAP_USED_BYTES) &&
                                               collector.kind != COLLECTOR_SHENANDOAH,
                                      .young_base_bytes = UINT64_MAX,
                                      .base_bytes = sizes->value[VMC_GAUGE_HEAP_USED_BYTES],
                                      .eden_base_bytes = sizes->value[VMC_GAUGE_EDEN_USED_BYTES]};
}

/* A size is unknown between two collections of one pause, when nothing can be allocated. So the
 * growth from an unknown size is to be 0. */
static uint64_t base_after(const struct vmc_cycle *pause, enum vmc_space space) {
    return VMC_KNOWS(pause, VMC_AFTER(space)) ? pause->value[VMC_AFTER(space)] : UINT64_MAX;
}

/* `moment` is 0 for before, and 1 for after. */
static uint64_t young_bytes(const struct vmc_cycle *pause, int moment, uint64_t if_unknown) {
    int heap = VMC_BEFORE(VMC_HEAP) + moment, old = VMC_BEFORE(VMC_OLD) + moment;
    return VMC_KNOWS(pause, heap) && VMC_KNOWS(pause, old)
               ? growth(pause->value[old], pause->value[heap])
               : if_unknown;
}

/* Before JDK 14, which dropped CMS, a log has the young generation but not its eden. */
static void add_young_growth(struct alloc_counter *counter, const struct vmc_cycle *pause) {
    uint64_t grown = growth(counter->young_base_bytes, young_bytes(pause, 0, 0));
    counter->counted_bytes = larger(counter->counted_bytes, counter->young_counted_bytes + grown);
    counter->young_counted_bytes = counter->counted_bytes;
    counter->young_base_bytes = young_bytes(pause, 1, UINT64_MAX);
}

void alloc_counter_add_pause(struct alloc_counter *counter, const struct vmc_cycle *pause,
                             enum collector_kind kind) {
    /* Eden grew more than the heap if CMS swept the old generation in the meantime. */
    counter->counted_bytes +=
        larger(growth(counter->base_bytes, vmc_figure_or_zero(pause, VMC_HEAP_BEFORE_BYTES)),
               growth(counter->eden_base_bytes, vmc_figure_or_zero(pause, VMC_EDEN_BEFORE_BYTES)));
    if (kind == COLLECTOR_CMS && pause->type != VMC_TYPE_CONCURRENT)
        add_young_growth(counter, pause);
    counter->reported_bytes = larger(counter->reported_bytes, counter->counted_bytes);
    counter->base_bytes = base_after(pause, VMC_HEAP);
    counter->eden_base_bytes = base_after(pause, VMC_EDEN);
}

void alloc_counter_set_gauge(struct alloc_counter *counter, struct vmc_gauges *gauges,
                             bool has_all_pauses) {
    if (!counter->known)
        return;
    /* The total can only be too low, by what has been freed but not yet counted. */
    if (has_all_pauses && VMC_KNOWS(gauges, VMC_GAUGE_HEAP_USED_BYTES)) {
        uint64_t used = gauges->value[VMC_GAUGE_HEAP_USED_BYTES];
        uint64_t total = growth(counter->base_bytes, counter->counted_bytes + used);
        counter->reported_bytes = larger(counter->reported_bytes, total);
    }
    VMC_SET(gauges, VMC_GAUGE_ALLOCATED_BYTES, counter->reported_bytes);
}
