#include "concurrent_cycle.h"

#include <string.h>

void concurrent_cycle_open(struct concurrent_cycle *cycle, const struct vmc_cycle *first) {
    *cycle = (struct concurrent_cycle){.is_open = true,
                                       .summary = {.size = sizeof cycle->summary,
                                                   .type = VMC_TYPE_CONCURRENT,
                                                   .start_ns = first->start_ns}};
    VMC_COPY(&cycle->summary, VMC_GC_ID, first, VMC_GC_ID);
    VMC_COPY(&cycle->summary, VMC_SERIAL, first, VMC_SERIAL);
}

static void default_cause(struct vmc_cycle *record, const struct vmc_cycle *from) {
    if (!*record->cause)
        memcpy(record->cause, from->cause, sizeof record->cause);
}

void concurrent_cycle_add_progress(struct concurrent_cycle *cycle, const struct log_event *event) {
    const struct vmc_cycle *update = &event->progress.update;
    struct vmc_cycle *summary = &cycle->summary;
    if (update->type != VMC_TYPE_UNKNOWN && summary->type != VMC_TYPE_FULL)
        summary->type = update->type;
    summary->flags |= update->flags;
    default_cause(summary, update);
    for (int space = 0; space < VMC_SPACES; space++) {
        if (!VMC_KNOWS(summary, VMC_BEFORE(space)))
            VMC_COPY(summary, VMC_BEFORE(space), update, VMC_BEFORE(space));
        VMC_COPY(summary, VMC_AFTER(space), update, VMC_AFTER(space));
        VMC_COPY(summary, VMC_COMMITTED(space), update, VMC_COMMITTED(space));
    }
    for (int sum = VMC_PROMOTED_BYTES; sum <= VMC_PHANTOM_CLEARED; sum++)
        if (VMC_KNOWS(update, sum))
            VMC_SET(summary, sum, vmc_figure_or_zero(summary, sum) + update->value[sum]);
    /* Shenandoah may log a line from inside a cycle's first phase, before that phase's own line. */
    if (update->start_ns < summary->start_ns || VMC_KNOWS(update, VMC_WALL_NS))
        summary->start_ns = update->start_ns;
    if (event->progress.extends || VMC_KNOWS(update, VMC_WALL_NS))
        VMC_SET(summary, VMC_WALL_NS, event->time_ns - summary->start_ns);
}

void concurrent_cycle_add_pause(struct concurrent_cycle *cycle, const struct vmc_cycle *pause,
                                const struct pause *observed) {
    if (cycle->pauses == 0) {
        cycle->merged_pauses = *pause;
        cycle->has_class_counts = observed && VMC_KNOWS(&observed->whole, VMC_CLASSES_LOADED);
        cycle->classes_unloaded_before = observed ? observed->classes_unloaded_before : 0;
    } else {
        vmc_merge_pause(&cycle->merged_pauses, pause);
    }
    VMC_COPY(&cycle->summary, VMC_SERIAL, pause, VMC_SERIAL);
    cycle->last_pause_ns = pause->start_ns;
    cycle->pause_ns[cycle->pauses++] = pause->value[VMC_WALL_NS];
}

/* ZGC's sizes are all in its last line. Shenandoah's size before is in whichever comes first. */
static void forget_partial_metrics(struct vmc_cycle *record, struct collector collector) {
    for (int sum = VMC_PROMOTED_BYTES; sum <= VMC_PHANTOM_CLEARED; sum++)
        VMC_FORGET(record, sum);
    VMC_FORGET(record, VMC_WALL_NS);
    if (collector.kind == COLLECTOR_SHENANDOAH)
        VMC_FORGET(record, VMC_HEAP_BEFORE_BYTES);
}

/* For ZGC and Shenandoah, whose sizes after a cycle are known only if it ran to completion. */
static void finish_sizes(struct vmc_cycle *record, struct collector collector) {
    if (!(record->flags & VMC_CYCLE_WHOLE_HEAP)) {
        VMC_FORGET(record, VMC_HEAP_AFTER_BYTES);
        VMC_FORGET(record, VMC_OLD_AFTER_BYTES);
    }
    if (record->type != VMC_TYPE_CONCURRENT)
        record->flags &= ~VMC_CYCLE_WHOLE_HEAP;
    /* With one generation, all of the heap is old: before, after and committed. */
    for (int i = 0; !collector.generational && i < 3; i++)
        VMC_COPY(record, VMC_BEFORE(VMC_OLD) + i, record, VMC_BEFORE(VMC_HEAP) + i);
}

struct vmc_cycle concurrent_cycle_close(struct concurrent_cycle *cycle,
                                        struct collector collector) {
    struct vmc_cycle record = cycle->summary;
    cycle->is_open = false;
    if (cycle->lacks_lines && collector.is_concurrent)
        forget_partial_metrics(&record, collector);
    for (int metric = 0; metric < VMC_CYCLE_FIGURES; metric++)
        if (metric != VMC_WALL_NS && !VMC_KNOWS(&record, metric))
            VMC_COPY(&record, metric, &cycle->merged_pauses, metric);
    default_cause(&record, &cycle->merged_pauses);
    /* Only G1's last line has the whole cycle's length. */
    if ((!cycle->has_end_line && !(record.flags & VMC_CYCLE_WHOLE_HEAP)) ||
        (cycle->lacks_start && collector.kind != COLLECTOR_G1))
        VMC_FORGET(&record, VMC_WALL_NS);
    if (collector.is_concurrent)
        finish_sizes(&record, collector);
    pause_derive_metrics(&record, PAUSE_UNKNOWN_BYTES);
    return record;
}
