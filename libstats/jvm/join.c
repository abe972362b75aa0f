#include "join.h"

#include "pool_link.h"

#include <string.h>

void join_init(struct join *join, const struct join_ports *ports) {
    *join =
        (struct join){.ports = *ports,
                      .allocation_known = VMC_KNOWS(&ports->at_start, VMC_GAUGE_HEAP_USED_BYTES),
                      .heap_after_bytes = ports->at_start.value[VMC_GAUGE_HEAP_USED_BYTES]};
}

static void publish(struct join *join, struct vmc_cycle *cycle, const uint64_t *pause_ns,
                    size_t pauses) {
    VMC_COPY(cycle, VMC_HEAP_MAX_BYTES, &join->ports.at_start, VMC_GAUGE_HEAP_MAX_BYTES);
    VMC_COPY(cycle, VMC_OLD_MAX_BYTES, &join->ports.at_start, VMC_GAUGE_OLD_MAX_BYTES);
    vmc_publish_cycle(join->ports.vm, cycle, pause_ns, pauses);
    pool_link_note_cycle(cycle, pause_ns, pauses);
}

static void close_marking(struct join *join) {
    struct vmc_cycle *cycle = &join->marking.cycle;
    if (!join->marking.open)
        return;
    pause_derive(cycle, 0);
    publish(join, cycle, join->marking.pause_ns, join->marking.pauses);
    join->marking.open = false;
}

/* Makes the open marking cycle the one that `part`, a line or a pause of it, belongs to. */
static void open_marking(struct join *join, const struct vmc_cycle *part) {
    struct vmc_cycle *cycle = &join->marking.cycle;
    if (join->marking.open && (!VMC_KNOWS(part, VMC_GC_ID) || vmc_same_gc_id(cycle, part)))
        return;
    close_marking(join);
    *cycle = (struct vmc_cycle){
        .size = sizeof *cycle, .type = VMC_TYPE_CONCURRENT, .start_ns = part->start_ns};
    VMC_COPY(cycle, VMC_GC_ID, part, VMC_GC_ID);
    /* The log names no cause for marking; it is that of the pause which started it. */
    memcpy(cycle->cause, join->marking.next_cause, sizeof cycle->cause);
    join->marking.next_cause[0] = '\0';
    join->marking.open = true;
    join->marking.logged = false;
    join->marking.pauses = 0;
}

static void add_marking_pause(struct join *join, const struct vmc_cycle *pause) {
    open_marking(join, pause);
    struct vmc_cycle *cycle = &join->marking.cycle;
    if (join->marking.pauses == 0) {
        for (int figure = 0; figure < VMC_CYCLE_FIGURES; figure++)
            if (figure != VMC_WALL_NS)
                VMC_COPY(cycle, figure, pause, figure);
    } else {
        vmc_merge_pause(cycle, pause);
    }
    join->marking.pause_ns[join->marking.pauses++] = pause->value[VMC_WALL_NS];
    /* Without the log, Remark and Cleanup are all that is ever seen of it. */
    if (join->marking.pauses >= (join->marking.logged ? JOIN_MAX_MARKING_PAUSES : 2))
        close_marking(join);
}

static void count_allocation(struct join *join, const struct vmc_cycle *pause) {
    uint64_t before = vmc_figure_or_zero(pause, VMC_HEAP_BEFORE_BYTES);
    if (before > join->heap_after_bytes)
        join->allocated_bytes += before - join->heap_after_bytes;
    if (VMC_KNOWS(pause, VMC_HEAP_AFTER_BYTES))
        join->heap_after_bytes = pause->value[VMC_HEAP_AFTER_BYTES];
    else
        join->heap_after_bytes = UINT64_MAX; /* the next collection of the same pair follows */
}

static void finish_pause(struct join *join, struct vmc_cycle *pause, uint64_t humongous_freed) {
    count_allocation(join, pause);
    if (pause->type == VMC_TYPE_CONCURRENT) {
        add_marking_pause(join, pause);
        return;
    }
    pause_derive(pause, humongous_freed);
    publish(join, pause, &pause->value[VMC_WALL_NS], 1);
}

static void finish_without_log(struct join *join, const struct pause *pair) {
    struct vmc_cycle drafts[PAUSE_MAX_DRAFTS];
    size_t count = pause_drafts(pair, drafts);
    if (count && !VMC_KNOWS(&pair->whole, VMC_HEAP_BEFORE_BYTES))
        join->allocation_known = false;
    for (size_t i = 0; i < count; i++)
        finish_pause(join, &drafts[i], pair->humongous_freed_bytes);
    /* The log has fallen silent, so the line that ends a marking cycle may never come. */
    if (count) {
        join->log_is_silent = true;
        join->marking.logged = false;
        join->marking.next_cause[0] = '\0';
    }
    join->published_until_ns = vmc_cycle_end_ns(&pair->whole);
}

static void finish_waiting(struct join *join, size_t count, const struct pause *pair) {
    for (size_t i = 0; i < count; i++) {
        struct vmc_cycle *logged = &join->waiting[i];
        /* Serial logs no generations for a young GC that it gave up before moving anything. */
        bool moved_nothing =
            i + 1 < count && !VMC_KNOWS(logged, VMC_OLD_AFTER_BYTES) &&
            logged->value[VMC_HEAP_BEFORE_BYTES] == logged->value[VMC_HEAP_AFTER_BYTES];
        if (pair)
            pause_share(pair, i, count, logged);
        if (moved_nothing)
            for (int space = 0; space < VMC_SPACES; space++)
                VMC_COPY(logged, VMC_AFTER(space), logged, VMC_BEFORE(space));
        finish_pause(join, logged, pair ? pair->humongous_freed_bytes : 0);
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

void join_give_up_before(struct join *join, uint64_t time_ns) {
    for (const struct pause *pair; (pair = join->ports.peek_pause()); join->ports.take_pause()) {
        uint64_t end_ns = vmc_cycle_end_ns(&pair->whole);
        if (end_ns >= time_ns)
            break;
        while (join->waiting_count && vmc_cycle_end_ns(&join->waiting[0]) < pair->whole.start_ns)
            finish_waiting(join, 1, NULL);
        size_t overlapping = waiting_that_start_before(join, end_ns);
        if (overlapping)
            finish_waiting(join, overlapping, pair);
        else
            finish_without_log(join, pair);
    }
}

static void settle_before(struct join *join, uint64_t time_ns) {
    join_give_up_before(join, time_ns);
    finish_waiting(join, join->waiting_count, NULL);
}

static void on_pause(struct join *join, const struct log_event *event) {
    if (event->cycle.start_ns < join->published_until_ns)
        return;
    join->log_is_silent = false;
    if (event->starts_marking)
        memcpy(join->marking.next_cause, event->cycle.cause, sizeof event->cycle.cause);
    if (join->waiting_count == JOIN_MAX_WAITING)
        settle_before(join, event->cycle.start_ns);
    join->waiting[join->waiting_count++] = event->cycle;
}

static void on_safepoint(struct join *join, const struct log_event *event) {
    /* The threads stopped once, however many collections followed. */
    for (size_t i = 0; i < join->waiting_count; i++)
        VMC_SET(&join->waiting[i], VMC_SAFEPOINT_NS,
                i == 0 ? event->cycle.value[VMC_SAFEPOINT_NS] : 0);
    settle_before(join, event->time_ns);
}

static void on_marking_end(struct join *join, const struct log_event *event) {
    open_marking(join, &event->cycle);
    join->marking.cycle.start_ns = event->cycle.start_ns;
    VMC_COPY(&join->marking.cycle, VMC_WALL_NS, &event->cycle, VMC_WALL_NS);
    close_marking(join);
}

void join_event(struct join *join, const struct log_event *event) {
    switch (event->kind) {
    case LOG_PAUSE:
        on_pause(join, event);
        break;
    case LOG_SAFEPOINT:
        on_safepoint(join, event);
        break;
    case LOG_CONCURRENT_BEGIN:
        open_marking(join, &event->cycle);
        join->marking.logged = true;
        break;
    case LOG_CONCURRENT_END:
        on_marking_end(join, event);
        break;
    case LOG_NOTHING:
        break;
    }
}

void join_flush(struct join *join) {
    settle_before(join, UINT64_MAX);
    if (join->marking.pauses)
        close_marking(join);
}

bool join_has_backlog(const struct join *join) {
    return join->waiting_count || join->ports.peek_pause();
}

bool join_expects_lines(const struct join *join) {
    return join->marking.next_cause[0] || (join->marking.open && join->marking.logged);
}
