/* When a cycle of several pauses opens and closes. */
#include "join.h"

#include <string.h>

enum {
    LATE_CLEANUP_NS = 500000000
};

static bool is_concurrent(const struct join *join) {
    return collector_is_concurrent(join->ports.collector);
}

/* Classes are unloaded between pauses, so they are counted as the next pause found them, or now. */
static void count_classes(struct join *join, const struct span *span, struct vmc_cycle *cycle) {
    uint64_t loaded, unloaded;
    VMC_FORGET(cycle, VMC_CLASSES_UNLOADED);
    if (!span->counts_classes || !join->ports.count_classes(&loaded, &unloaded))
        return;
    const struct pause *next = join->ports.peek_pause();
    if (next) {
        loaded = next->whole.value[VMC_CLASSES_LOADED] + next->whole.value[VMC_CLASSES_UNLOADED];
        unloaded = next->classes_unloaded_before;
    }
    VMC_SET(cycle, VMC_CLASSES_LOADED, loaded);
    VMC_SET(cycle, VMC_CLASSES_UNLOADED,
            cycle->type == VMC_TYPE_YOUNG ? 0 : unloaded - span->classes_unloaded_before);
}

static void close_span(struct join *join, struct span *span, bool ended) {
    if (!span->open)
        return;
    struct vmc_cycle cycle = span_close(span, join->ports.collector, ended);
    if (is_concurrent(join))
        count_classes(join, span, &cycle);
    join_publish(join, &cycle, span->pause_ns, span->pauses);
}

static struct span *find_span(struct join *join, const struct vmc_cycle *part) {
    for (struct span *span = join->spans; span < join->spans + 2; span++)
        if (span->open && (vmc_same_gc_id(&span->noted, part) || !VMC_KNOWS(part, VMC_GC_ID)))
            return span;
    return NULL;
}

static struct span *open_span(struct join *join, const struct vmc_cycle *first) {
    bool minor = join->ports.collector.kind == COLLECTOR_Z && first->type == VMC_TYPE_YOUNG;
    struct span *span = &join->spans[minor];
    close_span(join, span, false);
    span_open(span, first);
    /* The log names no cause for G1's marking; it is that of the pause which started it. */
    memcpy(span->noted.cause, join->next_marking_cause, sizeof span->noted.cause);
    join->next_marking_cause[0] = '\0';
    return span;
}

static struct span *begin_span(struct join *join, const struct vmc_cycle *news) {
    uint64_t id = news->value[VMC_GC_ID];
    if (join->missed_lines && is_concurrent(join) && id > join->next_span_id)
        vmc_count_dropped(join->ports.vm, id - join->next_span_id);
    join->missed_lines = false;
    join->next_span_id = id + 1;
    if (id < join->ports.first_id)
        join->ports.first_id = id;
    struct span *span = open_span(join, news);
    span->logged = true;
    return span;
}

void join_note_progress(struct join *join, const struct log_event *event) {
    const struct log_progress *progress = &event->progress;
    struct span *span = find_span(join, &progress->news);
    if (!span && progress->begins)
        span = begin_span(join, &progress->news);
    if (!span)
        return;
    join->tally.settled_bytes += progress->reclaimed_bytes;
    span_note(span, event);
    if (progress->ends)
        close_span(join, span, true);
}

/* Without the log, a marking cycle is over once its pauses have come, and CMS has swept. */
static bool is_finished(const struct join *join, const struct span *span) {
    if (span->aborted_ns && vmc_now() - span->aborted_ns > LATE_CLEANUP_NS &&
        !join->ports.peek_pause())
        return true;
    return !span->logged && span->pauses >= join->ports.marking_pauses &&
           !join->ports.read_cleanups && !join->ports.is_sweeping();
}

void join_add_part(struct join *join, const struct vmc_cycle *pause, const struct pause *pair) {
    struct span *span = find_span(join, pause);
    if (span && !span->logged && span->pauses >= join->ports.marking_pauses &&
        !VMC_KNOWS(pause, VMC_GC_ID))
        span = NULL;
    bool began_unseen =
        VMC_KNOWS(pause, VMC_GC_ID) && pause->value[VMC_GC_ID] < join->ports.first_id;
    if (!span && (is_concurrent(join) || began_unseen))
        return;
    span = span ? span : open_span(join, pause);
    span_add_pause(span, pause, pair);
    if (span->pauses == SPAN_MAX_PAUSES || is_finished(join, span))
        close_span(join, span, false);
}

void join_note_cleanups(struct join *join, struct cleanups so_far) {
    struct cleanups before = join->cleanups;
    struct span *span = &join->spans[0];
    /* The JVM may be between writing the one and the other. */
    if (so_far.count <= before.count || so_far.total_ns <= before.total_ns)
        return;
    join->cleanups = so_far;
    if (span->open && so_far.count == before.count + 1) {
        struct vmc_cycle cleanup = {.size = sizeof cleanup};
        VMC_SET(&cleanup, VMC_WALL_NS, so_far.total_ns - before.total_ns);
        VMC_SET(&cleanup, VMC_CLASSES_UNLOADED, 0);
        span_add_pause(span, &cleanup, NULL);
    }
    close_span(join, span, false);
}

/* It ends a marking cycle, and only G1's log goes on to say so. */
void join_note_full_gc(struct join *join) {
    struct span *span = &join->spans[0];
    /* G1 may still pause for a Cleanup that it had asked for. */
    if (!span->logged && join->ports.collector.kind == COLLECTOR_G1 && !join->ports.read_cleanups)
        span->aborted_ns = span->aborted_ns ? span->aborted_ns : vmc_now();
    else if (!span->logged || join->ports.collector.kind == COLLECTOR_CMS)
        close_span(join, span, span->logged);
}

void join_note_missed_lines(struct join *join) {
    join->missed_lines = true;
    join->next_marking_cause[0] = '\0';
    for (struct span *span = join->spans; span < join->spans + 2; span++) {
        span->logged = false;
        /* Its pauses alone make no true cycle. */
        if (span->open && is_concurrent(join)) {
            span->open = false;
            vmc_count_dropped(join->ports.vm, 1);
        }
    }
    if (is_concurrent(join))
        join->tally.known = false;
}

void join_close_spans(struct join *join, bool finished_only) {
    for (struct span *span = join->spans; span < join->spans + 2; span++)
        if (finished_only ? is_finished(join, span) : span->pauses > 0)
            close_span(join, span, false);
}

bool join_expects_lines(const struct join *join) {
    const struct span *span = &join->spans[0];
    return join->next_marking_cause[0] || join->spans[1].open ||
           (span->open && (span->logged || join->ports.read_cleanups ||
                           span->pauses >= join->ports.marking_pauses));
}
