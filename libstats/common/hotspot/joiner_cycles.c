#include "joiner_cycles.h"

#include "joiner_output.h"

#include <string.h>

enum {
    /* How long after a full GC to wait for the Cleanup of the G1 marking that it aborted. */
    LATE_CLEANUP_NS = 500000000
};

/* Returns the open cycle after `cycle`, or the first if that is NULL. */
static struct concurrent_cycle *next_open(struct joiner *joiner, struct concurrent_cycle *cycle) {
    for (cycle = cycle ? cycle + 1 : joiner->cycles;
         cycle < joiner->cycles + JOINER_MAX_OPEN_CYCLES; cycle++)
        if (cycle->is_open)
            return cycle;
    return NULL;
}

struct concurrent_cycle *joiner_find_cycle(struct joiner *joiner, const struct vmc_cycle *part) {
    for (struct concurrent_cycle *cycle = NULL; (cycle = next_open(joiner, cycle));)
        if (vmc_same_gc_id(&cycle->summary, part) || vmc_same_serial(&cycle->summary, part))
            return cycle;
    return NULL;
}

/* ZGC and Shenandoah unload classes between pauses. So the counts are those at the start of the
 * next pause, or the current ones if there has been none. */
static void set_class_counts(struct joiner *joiner, const struct concurrent_cycle *cycle,
                             struct vmc_cycle *record) {
    uint64_t loaded, unloaded;
    VMC_FORGET(record, VMC_CLASSES_UNLOADED);
    if (!cycle->has_class_counts || !joiner->config.count_classes(&loaded, &unloaded))
        return;
    const struct pause *next = joiner_peek_pause(joiner);
    if (next) {
        loaded = next->whole.value[VMC_CLASSES_LOADED] + next->whole.value[VMC_CLASSES_UNLOADED];
        unloaded = next->classes_unloaded_before;
    }
    VMC_SET(record, VMC_CLASSES_LOADED, loaded);
    VMC_SET(record, VMC_CLASSES_UNLOADED,
            record->type == VMC_TYPE_YOUNG ? 0 : unloaded - cycle->classes_unloaded_before);
}

static void emit_cycle(struct joiner *joiner, struct concurrent_cycle *cycle) {
    struct vmc_cycle record = concurrent_cycle_close(cycle, joiner->config.collector);
    if (joiner_is_concurrent(joiner))
        set_class_counts(joiner, cycle, &record);
    /* The log does not say which cycle a thread waited for, so a stall goes to the next to end. */
    if (joiner->config.logs_stalls && !cycle->lacks_lines)
        VMC_SET(&record, VMC_STALL_NS, joiner->lost.stall_ns - joiner->assigned_stall_ns);
    joiner->assigned_stall_ns = joiner->lost.stall_ns;
    joiner_emit(joiner, &record, cycle->pause_ns, cycle->pauses);
}

/* A GC thread can log a cycle's end before the VM thread logs its last safepoint. The cycle then
 * stays open until that pending pause has been added. */
static void close_cycle(struct joiner *joiner, struct concurrent_cycle *cycle) {
    cycle->is_over = true;
    for (size_t i = 0; i < joiner->pending_count; i++)
        if (vmc_same_gc_id(&joiner->pending[i].cycle, &cycle->summary))
            return;
    emit_cycle(joiner, cycle);
}

/* Only generational ZGC overlaps cycles: it runs minor ones, one at a time, during a major one. */
static void close_cycles_before(struct joiner *joiner, const struct vmc_cycle *later) {
    struct collector collector = joiner->config.collector;
    bool may_overlap = collector.kind == COLLECTOR_Z && collector.generational;
    for (struct concurrent_cycle *cycle = NULL; (cycle = next_open(joiner, cycle));) {
        bool began_before = !VMC_KNOWS(later, VMC_GC_ID) ||
                            cycle->summary.value[VMC_GC_ID] < later->value[VMC_GC_ID];
        bool both_minor = later->type == VMC_TYPE_YOUNG && cycle->summary.type == VMC_TYPE_YOUNG;
        if (began_before && (!may_overlap || later->type == VMC_TYPE_CONCURRENT || both_minor))
            close_cycle(joiner, cycle);
    }
}

/* If all slots are in use, this emits the cycle whose last pause is the oldest. It prefers any
 * other to a major cycle, which may go for long without a pause. */
static struct concurrent_cycle *allocate_slot(struct joiner *joiner) {
    struct concurrent_cycle *oldest = joiner->cycles;
    for (struct concurrent_cycle *cycle = oldest; cycle < joiner->cycles + JOINER_MAX_OPEN_CYCLES;
         cycle++) {
        if (!cycle->is_open)
            return cycle;
        if (oldest->summary.type == VMC_TYPE_CONCURRENT ||
            (cycle->summary.type != VMC_TYPE_CONCURRENT &&
             cycle->last_pause_ns < oldest->last_pause_ns))
            oldest = cycle;
    }
    emit_cycle(joiner, oldest);
    return oldest;
}

static struct concurrent_cycle *open_cycle(struct joiner *joiner, const struct vmc_cycle *first) {
    close_cycles_before(joiner, first);
    struct concurrent_cycle *cycle = allocate_slot(joiner);
    concurrent_cycle_open(cycle, first);
    /* G1 logs no cause for its marking. It is the cause of the pause that started it. */
    memcpy(cycle->summary.cause, joiner->next_marking_cause, sizeof cycle->summary.cause);
    joiner->next_marking_cause[0] = '\0';
    return cycle;
}

/* Opens a cycle whose beginning the log did not show. NULL if it may lack an earlier pause. */
static struct concurrent_cycle *open_unlogged_cycle(struct joiner *joiner,
                                                    const struct vmc_cycle *pause) {
    bool began_before_input =
        !joiner->had_gap ||
        (VMC_KNOWS(pause, VMC_GC_ID) && pause->value[VMC_GC_ID] < joiner->config.first_id);
    if (began_before_input || !joiner->pauses_cover_gaps)
        return NULL;
    struct vmc_cycle first = *pause;
    first.type = pause_cycle_type(pause, joiner->config.collector);
    struct concurrent_cycle *cycle = open_cycle(joiner, &first);
    cycle->summary.type = first.type;
    cycle->lacks_lines = true;
    return cycle;
}

void joiner_add_progress(struct joiner *joiner, const struct log_event *event) {
    const struct log_progress *progress = &event->progress;
    struct concurrent_cycle *cycle = joiner_find_cycle(joiner, &progress->update);
    if (!cycle) {
        /* With the tag `gc` alone, all that ZGC logs of a cycle is its end. */
        bool is_evident = event->kind == LOG_PAUSE ||
                          (progress->ends && joiner->config.collector.kind == COLLECTOR_Z);
        if (!(progress->begins || (is_evident && joiner->config.emits_partial_cycles)) ||
            joiner_has_emitted(joiner, &progress->update))
            return;
        uint64_t id = progress->update.value[VMC_GC_ID];
        joiner_advance_to_id(joiner, id);
        if (id < joiner->config.first_id)
            joiner->config.first_id = id;
        cycle = open_cycle(joiner, &progress->update);
        cycle->expects_end_line = true;
        cycle->lacks_lines = cycle->lacks_start = !progress->begins;
    }
    joiner->allocated.counted_bytes += progress->reclaimed_bytes;
    concurrent_cycle_add_progress(cycle, event);
    if (progress->ends) {
        cycle->has_end_line = true;
        close_cycles_before(joiner, &cycle->summary);
        close_cycle(joiner, cycle);
    }
}

/* Without the log, a marking cycle is over once all its pauses have come and CMS has swept. */
static bool is_finished(const struct joiner *joiner, const struct concurrent_cycle *cycle) {
    const struct joiner_config *config = &joiner->config;
    if (cycle->is_over || joiner_is_concurrent(joiner))
        return cycle->is_over;
    if (cycle->aborted_ns && vmc_now() - cycle->aborted_ns > LATE_CLEANUP_NS &&
        !joiner_peek_pause(joiner))
        return true;
    return !cycle->expects_end_line && cycle->pauses >= config->marking_pauses &&
           !config->read_cleanups && !(config->is_cms_sweeping && config->is_cms_sweeping());
}

void joiner_add_concurrent_pause(struct joiner *joiner, const struct vmc_cycle *pause,
                                 const struct pause *observed) {
    struct concurrent_cycle *cycle = joiner_find_cycle(joiner, pause);
    if (!cycle && observed)
        cycle = open_unlogged_cycle(joiner, pause);
    if (!cycle)
        return;
    joiner->log_only_cycles += !observed && cycle->pauses == 0;
    concurrent_cycle_add_pause(cycle, pause, observed);
    if (cycle->pauses == CONCURRENT_CYCLE_MAX_PAUSES)
        emit_cycle(joiner, cycle);
    else if (is_finished(joiner, cycle))
        close_cycle(joiner, cycle);
}

void joiner_add_cleanups(struct joiner *joiner, struct g1_cleanups so_far) {
    struct g1_cleanups before = joiner->cleanups;
    /* The JVM may have updated only one of the two so far. */
    if (so_far.count <= before.count || so_far.total_ns <= before.total_ns)
        return;
    joiner->cleanups = so_far;
    for (struct concurrent_cycle *cycle = NULL; (cycle = next_open(joiner, cycle));) {
        if (so_far.count == before.count + 1) {
            struct vmc_cycle cleanup = {.size = sizeof cleanup};
            VMC_SET(&cleanup, VMC_WALL_NS, so_far.total_ns - before.total_ns);
            VMC_SET(&cleanup, VMC_CLASSES_UNLOADED, 0);
            concurrent_cycle_add_pause(cycle, &cleanup, NULL);
        }
        close_cycle(joiner, cycle);
    }
}

void joiner_close_finished_cycles(struct joiner *joiner) {
    if (joiner->config.read_cleanups) {
        /* Read first: if no pause is queued after that, the Remark before it has been joined. */
        struct g1_cleanups so_far = joiner->config.read_cleanups();
        if (!joiner_peek_pause(joiner))
            joiner_add_cleanups(joiner, so_far);
    }
    for (struct concurrent_cycle *cycle = NULL; (cycle = next_open(joiner, cycle));)
        if (is_finished(joiner, cycle))
            close_cycle(joiner, cycle);
}

void joiner_abort_marking(struct joiner *joiner) {
    enum collector_kind kind = joiner->config.collector.kind;
    for (struct concurrent_cycle *cycle = NULL; (cycle = next_open(joiner, cycle));) {
        /* G1 may still pause for a Cleanup that it had requested. */
        if (!cycle->expects_end_line && kind == COLLECTOR_G1 && !joiner->config.read_cleanups) {
            cycle->aborted_ns = cycle->aborted_ns ? cycle->aborted_ns : vmc_now();
        } else if (!cycle->expects_end_line || kind == COLLECTOR_CMS) {
            cycle->has_end_line = cycle->expects_end_line;
            close_cycle(joiner, cycle);
        }
    }
}

void joiner_begin_gap(struct joiner *joiner) {
    joiner->in_gap = joiner->had_gap = true;
    joiner->next_marking_cause[0] = '\0';
    for (struct concurrent_cycle *cycle = NULL; (cycle = next_open(joiner, cycle));) {
        cycle->expects_end_line = false;
        cycle->lacks_lines = true;
        /* Some of its pauses may be missing, and the rest would give false totals. */
        if (!joiner->pauses_cover_gaps && !cycle->is_over &&
            (joiner_is_concurrent(joiner) || cycle->pauses)) {
            cycle->is_open = false;
            joiner_mark_done(joiner, &cycle->summary);
            joiner_count_lost(joiner, 1);
        }
    }
    if (joiner_is_concurrent(joiner))
        joiner->allocated.known = false;
}

void joiner_close_paused_cycles(struct joiner *joiner) {
    for (struct concurrent_cycle *cycle = NULL; (cycle = next_open(joiner, cycle));)
        if (cycle->pauses > 0)
            close_cycle(joiner, cycle);
}

bool joiner_is_open(const struct joiner *joiner, uint64_t gc_id) {
    for (size_t i = 0; i < JOINER_MAX_OPEN_CYCLES; i++)
        if (joiner->cycles[i].is_open && joiner->cycles[i].summary.value[VMC_GC_ID] == gc_id)
            return true;
    return false;
}

bool joiner_needs_polling(const struct joiner *joiner) {
    for (size_t i = 0; i < JOINER_MAX_OPEN_CYCLES; i++) {
        const struct concurrent_cycle *cycle = &joiner->cycles[i];
        if (cycle->is_open &&
            (cycle->expects_end_line || joiner->config.read_cleanups ||
             (!joiner_is_concurrent(joiner) && cycle->pauses >= joiner->config.marking_pauses)))
            return true;
    }
    return joiner->next_marking_cause[0];
}
