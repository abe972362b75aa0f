#include "join.h"

#include "pool_link.h"

#include <string.h>

void join_init(struct join *join, const struct join_ports *ports) {
    *join = (struct join){.ports = *ports, .next_span_id = ports->first_id};
    if (ports->read_cleanups)
        join->cleanups = ports->read_cleanups();
    tally_init(&join->tally, ports->collector, &ports->at_start);
}

void join_publish(struct join *join, struct vmc_cycle *cycle, const uint64_t *pause_ns,
                  size_t pauses) {
    VMC_COPY(cycle, VMC_HEAP_MAX_BYTES, &join->ports.at_start, VMC_GAUGE_HEAP_MAX_BYTES);
    VMC_COPY(cycle, VMC_OLD_MAX_BYTES, &join->ports.at_start, VMC_GAUGE_OLD_MAX_BYTES);
    vmc_publish_cycle(join->ports.vm, cycle, pause_ns, pauses);
    pool_link_note_cycle(cycle, pause_ns, pauses);
}

static void finish_pause(struct join *join, struct vmc_cycle *pause, const struct pause *pair) {
    if (!collector_is_concurrent(join->ports.collector))
        tally_add_pause(&join->tally, pause);
    if (pause->type == VMC_TYPE_CONCURRENT) {
        join_add_part(join, pause, pair);
        return;
    }
    /* G1 logs no generations, but its full GC leaves only the old one. */
    if (pause->type == VMC_TYPE_FULL && join->ports.collector.kind == COLLECTOR_G1 && !pair)
        VMC_COPY(pause, VMC_OLD_AFTER_BYTES, pause, VMC_HEAP_AFTER_BYTES);
    pause_derive(pause, pair ? pair->humongous_freed_bytes : 0);
    if (pause->type == VMC_TYPE_FULL)
        join_note_full_gc(join);
    join_publish(join, pause, &pause->value[VMC_WALL_NS], 1);
}

static void finish_without_log(struct join *join, const struct pause *pair) {
    struct vmc_cycle drafts[PAUSE_MAX_DRAFTS];
    if (collector_is_concurrent(join->ports.collector))
        return;
    size_t count = pause_drafts(pair, drafts);
    /* The log has fallen silent, so the line that ends a marking cycle may never come. */
    if (count) {
        join->log_is_silent = true;
        join_note_missed_lines(join);
    }
    if (count && !VMC_KNOWS(&pair->whole, VMC_HEAP_BEFORE_BYTES))
        join->tally.known = false;
    for (size_t i = 0; i < count; i++)
        finish_pause(join, &drafts[i], pair);
    join->published_until_ns = vmc_cycle_end_ns(&pair->whole);
}

static void finish_waiting(struct join *join, size_t count, const struct pause *pair) {
    for (size_t i = 0; i < count; i++) {
        struct vmc_cycle *logged = &join->waiting[i];
        /* Serial logs no generations for a young GC that it gave up before moving anything. */
        bool moved_nothing =
            i + 1 < count && logged->type == VMC_TYPE_YOUNG &&
            !VMC_KNOWS(logged, VMC_OLD_BEFORE_BYTES) &&
            logged->value[VMC_HEAP_BEFORE_BYTES] == logged->value[VMC_HEAP_AFTER_BYTES];
        if (pair)
            pause_share(pair, i, count, logged);
        if (moved_nothing)
            for (int space = 0; space < VMC_SPACES; space++)
                VMC_COPY(logged, VMC_AFTER(space), logged, VMC_BEFORE(space));
        finish_pause(join, logged, pair);
    }
    join->waiting_count -= count;
    memmove(join->waiting, join->waiting + count, join->waiting_count * sizeof *join->waiting);
}

static size_t waiting_that_start_before(const struct join *join, uint64_t time_ns) {
    size_t count = 0;
    while (count < join->waiting_count && join->waiting[count].start_ns < time_ns)
        count++;
    return count;
}

static const struct pause *peek_before(const struct join *join, uint64_t time_ns) {
    const struct pause *pair = join->ports.peek_pause();
    return pair && vmc_cycle_end_ns(&pair->whole) < time_ns ? pair : NULL;
}

void join_give_up_before(struct join *join, uint64_t time_ns) {
    for (const struct pause *next; (next = peek_before(join, time_ns));) {
        struct pause pair = *next;
        join->ports.take_pause();
        join_note_cleanups(join, pair.cleanups_before);
        while (join->waiting_count && vmc_cycle_end_ns(&join->waiting[0]) < pair.whole.start_ns)
            finish_waiting(join, 1, NULL);
        /* A line can be stamped so late that a short pause seems to start after its pair. */
        size_t overlapping = waiting_that_start_before(
            join, peek_before(join, time_ns) ? vmc_cycle_end_ns(&pair.whole) : time_ns);
        if (overlapping)
            finish_waiting(join, overlapping, &pair);
        else
            finish_without_log(join, &pair);
    }
    if (join->ports.read_cleanups) {
        /* Read first: with no pause queued after that, no Remark has come that is still unseen. */
        struct cleanups so_far = join->ports.read_cleanups();
        if (!join->ports.peek_pause())
            join_note_cleanups(join, so_far);
    }
    join_close_spans(join, true);
}

static void settle_before(struct join *join, uint64_t time_ns) {
    join_give_up_before(join, time_ns);
    finish_waiting(join, join->waiting_count, NULL);
}

/* The young GC's lines tell how the full GC left the generations, and not how it did itself. */
static void hand_over_sizes(struct vmc_cycle *young, const struct vmc_cycle *first_full,
                            struct vmc_cycle *last_full) {
    for (int space = 0; space < VMC_SPACES; space++) {
        VMC_COPY(last_full, VMC_AFTER(space), young, VMC_AFTER(space));
        VMC_COPY(last_full, VMC_COMMITTED(space), young, VMC_COMMITTED(space));
        VMC_FORGET(young, VMC_AFTER(space));
        VMC_FORGET(young, VMC_COMMITTED(space));
    }
    VMC_COPY(young, VMC_HEAP_AFTER_BYTES, first_full, VMC_HEAP_BEFORE_BYTES);
}

/* JDK 11 logs a young GC around the full GC that it led to, and CMS a Remark around a young GC.
 * The outer one comes last in the log, with the time of both. */
static void add_waiting(struct join *join, struct vmc_cycle pause) {
    struct vmc_cycle *end = join->waiting + join->waiting_count++, *place = end;
    while (place > join->waiting && place[-1].value[VMC_GC_ID] > pause.value[VMC_GC_ID] &&
           vmc_cycle_end_ns(&place[-1]) > pause.start_ns &&
           place[-1].value[VMC_WALL_NS] <= pause.value[VMC_WALL_NS] &&
           !collector_is_concurrent(join->ports.collector)) {
        place--;
        pause.value[VMC_WALL_NS] -= place->value[VMC_WALL_NS];
    }
    if (place < end && pause.type == VMC_TYPE_YOUNG)
        hand_over_sizes(&pause, place, end - 1);
    memmove(place + 1, place, (size_t)(end - place) * sizeof *place);
    *place = pause;
}

static void on_pause(struct join *join, const struct log_event *event) {
    if (event->cycle.start_ns < join->published_until_ns)
        return;
    join->log_is_silent = false;
    if (event->starts_marking)
        memcpy(join->next_marking_cause, event->cycle.cause, sizeof event->cycle.cause);
    if (join->waiting_count == JOIN_MAX_WAITING)
        settle_before(join, event->cycle.start_ns);
    if (event->cycle.type == VMC_TYPE_CONCURRENT)
        join_note_progress(join, event);
    add_waiting(join, event->cycle);
}

static void on_safepoint(struct join *join, const struct log_event *event) {
    /* The threads stopped once, however many collections followed. */
    for (size_t i = 0; i < join->waiting_count; i++)
        VMC_SET(&join->waiting[i], VMC_SAFEPOINT_NS,
                i == 0 ? event->cycle.value[VMC_SAFEPOINT_NS] : 0);
    settle_before(join, event->time_ns);
}

static void on_progress(struct join *join, const struct log_event *event) {
    /* A cycle's end can overtake the line that ends its last safepoint. */
    if (event->progress.ends && join->waiting_count &&
        vmc_same_gc_id(&join->waiting[0], &event->progress.news))
        settle_before(join, event->time_ns);
    join_note_progress(join, event);
}

void join_event(struct join *join, const struct log_event *event) {
    switch (event->kind) {
    case LOG_PAUSE:
        on_pause(join, event);
        break;
    case LOG_SAFEPOINT:
        on_safepoint(join, event);
        break;
    case LOG_PROGRESS:
        on_progress(join, event);
        break;
    case LOG_GAP:
        join_note_missed_lines(join);
        break;
    case LOG_NOTHING:
        break;
    }
}

void join_flush(struct join *join) {
    settle_before(join, UINT64_MAX);
    join_close_spans(join, false);
}

bool join_has_backlog(const struct join *join) {
    return join->waiting_count || join->ports.peek_pause();
}
