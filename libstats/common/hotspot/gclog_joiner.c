#include "gclog_joiner.h"

#include <string.h>

enum {
    /* ZGC on JDK 11 pauses and logs nothing while JNI code pins the heap, and then tries again. */
    MAX_IDLE_PAUSES = 2
};

void joiner_init(struct joiner *joiner, const struct joiner_config *config) {
    /* It begins in a gap, because the log starts a little later. */
    *joiner = (struct joiner){.config = *config,
                              .next_id = config->first_id,
                              .pauses_cover_gaps = config->observes_pauses,
                              .in_gap = true,
                              .lost.missed_pacing = config->first_id != 0};
    if (config->read_cleanups)
        joiner->cleanups = config->read_cleanups();
    alloc_counter_init(&joiner->allocated, config->collector, &config->at_start);
}

/* Matching logged pauses with observed ones */

/* Takes one collection, or one pause of a concurrent cycle. `observed` may be NULL. */
static void add_collection(struct joiner *joiner, struct vmc_cycle *record,
                           const struct pause *observed) {
    if (joiner_has_emitted(joiner, record))
        return;
    /* JDK 8 logs no sizes for G1's Remark. */
    if (!joiner_is_concurrent(joiner) && (observed || VMC_KNOWS(record, VMC_HEAP_BEFORE_BYTES)))
        alloc_counter_add_pause(&joiner->allocated, record, joiner->config.collector.kind);
    if (record->type == VMC_TYPE_CONCURRENT) {
        joiner_add_concurrent_pause(joiner, record, observed);
        return;
    }
    if (VMC_KNOWS(record, VMC_GC_ID))
        joiner_advance_to_id(joiner, record->value[VMC_GC_ID]);
    joiner->log_only_cycles += !observed;
    /* G1 logs no generations, but its full GC leaves only the old one. */
    if (record->type == VMC_TYPE_FULL && joiner->config.collector.kind == COLLECTOR_G1 && !observed)
        VMC_COPY(record, VMC_OLD_AFTER_BYTES, record, VMC_HEAP_AFTER_BYTES);
    pause_derive_metrics(record, observed ? observed->humongous_freed_bytes : 0);
    if (record->type == VMC_TYPE_FULL)
        joiner_abort_marking(joiner);
    bool is_timed = record->value[VMC_WALL_NS] || !observed || observed->counts.known;
    if (!is_timed)
        VMC_FORGET(record, VMC_WALL_NS);
    joiner_emit(joiner, record, &record->value[VMC_WALL_NS], is_timed);
}

void joiner_add_unreported(struct joiner *joiner, const struct unreported_gcs *so_far) {
    if (!joiner->config.has_no_log || so_far->collections <= joiner->unreported.collections)
        return;
    struct vmc_cycle records[PAUSE_KINDS];
    uint64_t lost = 0;
    size_t count = pause_split_unreported(&joiner->unreported, so_far, records, &lost);
    joiner->unreported = *so_far;
    if (lost)
        joiner_count_lost(joiner, lost);
    for (struct vmc_cycle *record = records; record < records + count; record++) {
        if (record->type == VMC_TYPE_FULL)
            joiner_abort_marking(joiner);
        joiner_emit(joiner, record, &record->value[VMC_WALL_NS], 1);
    }
}

static void mark_log_silent(struct joiner *joiner, const struct pause *observed) {
    if (!joiner->silent_since_ns)
        joiner->silent_since_ns = observed->whole.start_ns;
}

static void join_without_lines(struct joiner *joiner, const struct pause *observed) {
    struct vmc_cycle records[PAUSE_MAX_COLLECTIONS];
    size_t count = pause_split(observed, records);
    if (count == 0)
        return;
    mark_log_silent(joiner, observed);
    /* The line that ends a marking cycle may never come either. */
    joiner_begin_gap(joiner);
    if (!joiner->pauses_cover_gaps)
        return;
    if (!VMC_KNOWS(&observed->whole, VMC_HEAP_BEFORE_BYTES))
        joiner->allocated.known = false;
    for (size_t i = 0; i < count; i++)
        add_collection(joiner, &records[i], observed);
    joiner->unlogged = observed->whole;
    joiner->expects_late_lines = true;
}

static void join_with_lines(struct joiner *joiner, const struct pause *observed,
                            struct logged_pause *lines, size_t count) {
    for (size_t i = 0; i < count; i++) {
        struct vmc_cycle *logged = &lines[i].cycle;
        /* Serial logs no generations for a young GC that it abandoned before moving anything. */
        bool moved_nothing =
            i + 1 < count && logged->type == VMC_TYPE_YOUNG &&
            !VMC_KNOWS(logged, VMC_OLD_BEFORE_BYTES) &&
            logged->value[VMC_HEAP_BEFORE_BYTES] == logged->value[VMC_HEAP_AFTER_BYTES];
        pause_apportion(observed, i, count, logged);
        for (int space = 0; moved_nothing && space < VMC_SPACES; space++)
            VMC_COPY(logged, VMC_AFTER(space), logged, VMC_BEFORE(space));
        add_collection(joiner, logged, observed);
    }
    joiner->expects_late_lines = false;
    joiner->idle_pauses = 0;
    if (VMC_KNOWS(&lines[0].cycle, VMC_SAFEPOINT_NS))
        joiner->silent_since_ns = 0;
    else
        mark_log_silent(joiner, observed);
}

/* Removes the oldest `count` before they are added, so that close_cycle does not wait for them. */
static void pop_pending(struct joiner *joiner, size_t count, struct logged_pause *popped) {
    memcpy(popped, joiner->pending, count * sizeof *popped);
    joiner->pending_count -= count;
    memmove(joiner->pending, joiner->pending + count, joiner->pending_count * sizeof *popped);
}

/* Serial, Parallel and CMS may run the GC of a heap dump or inspection without a JVMTI event. */
static bool is_for_inspection(const struct vmc_cycle *record) {
    return strncmp(record->cause, "Heap ", strlen("Heap ")) == 0;
}

/* Whether a collection that was logged after the pause `whole` began ran inside that pause. */
static bool ran_inside(const struct vmc_cycle *logged, const struct vmc_cycle *whole,
                       uint32_t gc_ids) {
    if (VMC_KNOWS(whole, VMC_GC_ID))
        return logged->value[VMC_GC_ID] - whole->value[VMC_GC_ID] < gc_ids;
    /* A late timestamp moves the logged start too. So a start before the pause's end proves that
     * it ran inside, but a later one proves nothing. */
    return !is_for_inspection(logged) || is_for_inspection(whole) ||
           logged->start_ns < vmc_cycle_end_ns(whole);
}

static bool belongs_to(const struct joiner *joiner, const struct vmc_cycle *logged,
                       const struct pause *observed) {
    /* CMS may run a young GC inside Remark, and the observed pause has only one of their ids. */
    bool may_be_remark = joiner->config.collector.kind == COLLECTOR_CMS &&
                         (observed->in_concurrent_cycle || logged->type == VMC_TYPE_CONCURRENT);
    return may_be_remark || ran_inside(logged, &observed->whole, observed->gc_ids);
}

/* Adds the oldest pending pause without an observed one. */
static void join_log_only(struct joiner *joiner) {
    struct logged_pause line;
    pop_pending(joiner, 1, &line);
    /* The line is late if its own observed pause, or a later one, has been emitted without lines.
     */
    if (joiner->expects_late_lines && (line.logged_ns < joiner->unlogged.start_ns
                                           ? !is_for_inspection(&line.cycle)
                                           : ran_inside(&line.cycle, &joiner->unlogged, 1)))
        joiner->silent_since_ns = 0;
    else
        add_collection(joiner, &line.cycle, NULL);
}

/* The pause's lines have timestamps before `until_ns`. `is_complete` says that the log has been
 * read past all of them. */
static void join_observed(struct joiner *joiner, const struct pause *observed, uint64_t until_ns,
                          bool is_complete) {
    const struct vmc_cycle *whole = &observed->whole;
    joiner_add_cleanups(joiner, observed->cleanups_before);
    joiner_add_unreported(joiner, &observed->unreported_before);
    while (joiner->pending_count && joiner->pending[0].logged_ns < whole->start_ns)
        join_log_only(joiner);

    /* The cycles that found the queue full are lost, except those that the log showed. */
    if (observed->overflowed_before > joiner->log_only_cycles)
        joiner_count_lost(joiner, observed->overflowed_before - joiner->log_only_cycles);
    joiner->log_only_cycles = 0;
    joiner->pauses_cover_gaps = VMC_KNOWS(whole, VMC_GC_ID) || !joiner_is_concurrent(joiner);
    if (VMC_KNOWS(whole, VMC_GC_ID) && joiner->config.first_id == PAUSE_UNKNOWN_ID)
        joiner->config.first_id = whole->value[VMC_GC_ID];

    struct logged_pause lines[JOINER_MAX_PENDING];
    size_t count = 0;
    while (count < joiner->pending_count && joiner->pending[count].logged_ns < until_ns &&
           belongs_to(joiner, &joiner->pending[count].cycle, observed))
        count++;
    pop_pending(joiner, count, lines);
    if (count && (is_complete || count >= pause_count_collections(observed))) {
        join_with_lines(joiner, observed, lines, count);
        return;
    }
    /* If the log is following the cycle, a pause without lines did nothing. */
    const struct concurrent_cycle *cycle = joiner_find_cycle(joiner, whole);
    bool is_idle = is_complete && joiner_is_concurrent(joiner) &&
                   (cycle ? cycle->expects_end_line
                          : !joiner->pauses_cover_gaps || joiner_has_emitted(joiner, whole));
    if (!is_idle || ++joiner->idle_pauses > MAX_IDLE_PAUSES)
        join_without_lines(joiner, observed);
}

/* `at_safepoint_line` says that the log has the end of a safepoint at `time_ns`. */
static void join_observed_before(struct joiner *joiner, uint64_t time_ns, bool at_safepoint_line) {
    for (const struct pause *next;
         (next = joiner_peek_pause(joiner)) && vmc_cycle_end_ns(&next->whole) < time_ns;) {
        struct pause observed = *next;
        joiner->config.pop_pause();
        next = joiner_peek_pause(joiner);
        join_observed(joiner, &observed, next ? next->whole.start_ns : time_ns, at_safepoint_line);
    }
}

static void join_all_before(struct joiner *joiner, uint64_t time_ns, bool at_safepoint_line) {
    join_observed_before(joiner, time_ns, at_safepoint_line);
    while (joiner->pending_count)
        join_log_only(joiner);
    joiner_close_finished_cycles(joiner);
}

/* Log events */

static bool encloses(const struct vmc_cycle *outer, const struct logged_pause *inner,
                     struct collector collector) {
    /* Without safepoint lines, the young GCs from before a Remark may still be pending. */
    if (outer->type == VMC_TYPE_CONCURRENT && strcmp(inner->cycle.cause, CAUSE_CMS_REMARK) != 0)
        return false;
    return collector.has_contiguous_spaces && !inner->precedes_gap &&
           inner->cycle.value[VMC_GC_ID] > outer->value[VMC_GC_ID] &&
           inner->cycle.value[VMC_WALL_NS] <= outer->value[VMC_WALL_NS];
}

/* An enclosing young GC logs the generations as the full GC left them, not as it did itself. */
static void move_sizes_to_full_gc(struct vmc_cycle *young, const struct vmc_cycle *first_full,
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
 * The outer one comes last in the log, with the duration of both. It is inserted before the inner
 * ones, with only its own. */
static void add_pending(struct joiner *joiner, struct logged_pause line) {
    struct vmc_cycle *pause = &line.cycle;
    struct logged_pause *end = joiner->pending + joiner->pending_count++, *slot = end;
    while (slot > joiner->pending && encloses(pause, &slot[-1], joiner->config.collector)) {
        slot--;
        pause->value[VMC_WALL_NS] -= slot->cycle.value[VMC_WALL_NS];
    }
    if (slot < end && pause->type == VMC_TYPE_YOUNG)
        move_sizes_to_full_gc(pause, &slot->cycle, &end[-1].cycle);
    memmove(slot + 1, slot, (size_t)(end - slot) * sizeof *slot);
    *slot = line;
}

static void on_pause(struct joiner *joiner, const struct log_event *event) {
    if (event->starts_marking)
        memcpy(joiner->next_marking_cause, event->cycle.cause, sizeof event->cycle.cause);
    if (joiner->pending_count == JOINER_MAX_PENDING)
        join_all_before(joiner, joiner->pending[JOINER_MAX_PENDING - 1].logged_ns, false);
    if (event->cycle.type == VMC_TYPE_CONCURRENT)
        joiner_add_progress(joiner, event);
    add_pending(joiner, (struct logged_pause){.cycle = event->cycle, .logged_ns = event->time_ns});
}

static void on_safepoint(struct joiner *joiner, const struct log_event *event) {
    /* The threads stopped only once, so the first collection gets the time to safepoint. */
    uint64_t time_to_safepoint_ns = event->cycle.value[VMC_SAFEPOINT_NS];
    for (size_t i = 0; i < joiner->pending_count; i++)
        if (!joiner->pending[i].precedes_gap) {
            VMC_SET(&joiner->pending[i].cycle, VMC_SAFEPOINT_NS, time_to_safepoint_ns);
            time_to_safepoint_ns = 0;
        }
    join_all_before(joiner, event->time_ns, true);
    if (event->time_ns > joiner->unlogged.start_ns)
        joiner->expects_late_lines = false;
}

static void on_cpu_times(struct joiner *joiner, const struct log_event *event) {
    for (size_t i = joiner->pending_count; i-- > 0;) {
        struct vmc_cycle *pause = &joiner->pending[i].cycle;
        if (!vmc_same_gc_id(pause, &event->cycle))
            continue;
        /* CMS's concurrent phases have such lines too. */
        if (!VMC_KNOWS(pause, VMC_CPU_NS))
            VMC_COPY(pause, VMC_CPU_NS, &event->cycle, VMC_CPU_NS);
        return;
    }
}

static void on_gap(struct joiner *joiner, const struct log_event *event) {
    for (size_t i = 0; i < joiner->pending_count; i++)
        joiner->pending[i].precedes_gap = true;
    /* This cannot wait, or the lines of later cycles would close one before it has its pauses. */
    join_observed_before(joiner, event->time_ns, false);
    while (joiner->pending_count && !joiner->pauses_cover_gaps)
        join_log_only(joiner);
    joiner_begin_gap(joiner);
    joiner->silent_since_ns = 0;
}

void joiner_add_event(struct joiner *joiner, const struct log_event *event) {
    lost_time_add_event(&joiner->lost, event);
    if (event->kind == LOG_PAUSE)
        on_pause(joiner, event);
    else if (event->kind == LOG_SAFEPOINT)
        on_safepoint(joiner, event);
    else if (event->kind == LOG_CPU)
        on_cpu_times(joiner, event);
    else if (event->kind == LOG_PROGRESS)
        joiner_add_progress(joiner, event);
    else if (event->kind == LOG_GAP)
        on_gap(joiner, event);
}

void joiner_expire(struct joiner *joiner, uint64_t time_ns) {
    join_observed_before(joiner, time_ns, false);
    joiner_close_finished_cycles(joiner);
}

void joiner_release(struct joiner *joiner, uint64_t time_ns) {
    while (joiner->pending_count && joiner->pending[joiner->pending_count - 1].logged_ns < time_ns)
        join_log_only(joiner);
}

void joiner_flush(struct joiner *joiner) {
    join_all_before(joiner, UINT64_MAX, false);
    joiner_close_paused_cycles(joiner);
}

bool joiner_has_backlog(const struct joiner *joiner) {
    return joiner->pending_count || joiner_peek_pause(joiner);
}
