#include "source/gclog/life_events.h"

#include "source/records.h"

enum {
    /* A safepoint's lines, and the GCs that it holds, follow each other more closely than this. */
    RELEASE_AFTER_NS = 50000000,
    MAX_PAUSE_S = 30 * 24 * 3600
};

void life_add_cycle(void *context, const struct vmc_cycle *joined, const uint64_t *pause_ns,
                    size_t pauses) {
    struct life *life = context;
    struct vmc_cycle cycle = *joined;
    struct alloc_counter *allocated = &life->joiner.allocated;
    if (!life_wants_cycle(life, &cycle))
        return;
    if (!life_has_ids(life))
        VMC_FORGET(&cycle, VMC_GC_ID);
    facts_infer_limits(&life->facts, &cycle);
    VMC_COPY(&cycle, VMC_HEAP_MAX_BYTES, &life->facts.limits, VMC_GAUGE_HEAP_MAX_BYTES);
    VMC_COPY(&cycle, VMC_OLD_MAX_BYTES, &life->facts.limits, VMC_GAUGE_OLD_MAX_BYTES);
    if (life->facts.collector.is_concurrent && allocated->base_bytes == UINT64_MAX &&
        VMC_KNOWS(&cycle, VMC_HEAP_AFTER_BYTES))
        allocated->base_bytes = cycle.value[VMC_HEAP_AFTER_BYTES] + allocated->counted_bytes;
    double seq = life->scope.numbers_cycles ? (double)life->tally.totals.cycles : NAN;
    tally_add_cycle(&life->tally, &cycle, pause_ns, pauses, seq);
    if (life->tally.fleet && cycle.type == VMC_TYPE_FULL && pauses &&
        *pause_ns >= VMC_LONG_PAUSE_NS)
        life->tally.vm->notable.long_pause.dump_us =
            (double)dumps_ns_within(&life->dumps, cycle.start_ns, vmc_cycle_end_ns(&cycle)) / 1000;
    life_settle(life, vmc_cycle_end_ns(&cycle));
}

void life_count_shortage(struct life *life, enum vmc_memory memory) {
    struct vmc_shortage *shortage = &life->tally.status.shortages[memory];
    uint64_t now_ns = life->clock.latest_ns;
    /* The log and the program's output may each report the same error. */
    for (int kind = 0; kind < VMC_MEMORIES; kind++)
        if (life->tally.status.shortages[kind].last_ns == now_ns)
            return;
    shortage->first_ns = shortage->count ? shortage->first_ns : now_ns;
    shortage->last_ns = now_ns;
    shortage->count++;
}

void life_note_id(struct life *life, uint64_t id) {
    struct gc_ids *ids = &life->ids;
    /* A file's first line may be of a marking that began long before. */
    bool is_first = ids->highest == ids->first && !life->has_start;
    ids->counts_gaps = life->is_in_scope && isnan(life->later_time) && !is_first;
    ids->are_sparse = life->format == FORMAT_JDK_8 || life->facts.collector.kind == COLLECTOR_CMS;
    gc_ids_add(ids, id);
}

static uint64_t start_of(const struct log_event *event) {
    if (event->kind != LOG_SAFEPOINT)
        return event->cycle.start_ns;
    return event->time_ns - event->length_ns - event->cycle.value[VMC_SAFEPOINT_NS];
}

/* Without stamps, each pause follows the one before at once. */
static void invent_times(struct life *life, struct log_event *event) {
    uint64_t length_ns = event->time_ns - start_of(event);
    log_clock_advance(&life->clock, event->kind == LOG_PAUSE ? length_ns : 0);
    event->time_ns = life->clock.now_ns;
    event->cycle.start_ns = event->progress.update.start_ns = event->time_ns - length_ns;
    /* The length of a cycle's last phase says nothing of the cycle's. */
    event->progress.extends = false;
}

static void note_event(struct life *life, const struct log_event *event) {
    life->has_safepoints |= event->kind == LOG_SAFEPOINT;
    life->has_pacing |= event->kind == LOG_PACING;
    life->has_reclaimed |= event->progress.reclaimed_bytes > 0;
    life->joiner.config.logs_stalls = life->has_pacing || life->facts.collector.kind == COLLECTOR_Z;
    life->has_doubles |=
        event->kind == LOG_PAUSE && joiner_has_emitted(&life->joiner, &event->cycle);
    /* JDK 8 does not name its operations. */
    if (event->kind == LOG_SAFEPOINT && !*event->operation && !life->joiner.lost.open_pause_ns &&
        life->format == FORMAT_JDK_8)
        life->unnamed_operation_ns += event->length_ns;
    /* The JVM survives some failures to start a thread. */
    if (event->kind == LOG_EXHAUSTED && event->memory != VMC_MEMORY_THREADS)
        life_count_shortage(life, event->memory);
}

/* The window must not take the time of missing GCs for a quiet one. */
static void close_gap(struct life *life, uint64_t time_ns) {
    life->ids.follows_gap = false;
    if (time_ns <= life->settled_ns)
        return;
    joiner_release(&life->joiner, time_ns);
    life->tally.vm->log.gap_end_time = records_time(&life->tally.status, time_ns);
    if (life->takes_samples && !life->tally.lacks_times)
        life_take_sample(life, life->settled_ns = time_ns);
}

void life_add_event(void *context, struct log_event *event) {
    struct life *life = context;
    if (event->time_ns - start_of(event) > MAX_PAUSE_S * VMC_NS_PER_S) {
        life->misread_lines++;
        return;
    }
    /* The ids show what was dropped, and the cycles that it cut still count. */
    if (event->kind == LOG_GAP)
        return;
    if (!life->clock.zero.kinds)
        invent_times(life, event);
    uint64_t start_ns = start_of(event);
    /* Other GCs ran during a concurrent phase that began before the first line. */
    if (event->kind == LOG_PROGRESS && !life->has_start && start_ns < life->clock.first_ns)
        start_ns = life->clock.first_ns;
    life->has_pauses |= event->kind == LOG_PAUSE || event->progress.ends;
    life->open_pause_ns = event->kind == LOG_PAUSE ? 0 : life->open_pause_ns;
    /* The CPU time is that of a pause before. */
    bool is_wanted = event->kind == LOG_CPU
                         ? life->is_in_scope
                         : life_enter_scope(life, start_ns) ||
                               (life->scope.finishes_cycles && life->is_in_scope);
    /* A listed cycle is the same whatever the scope: a marking has the cause of the GC before. */
    is_wanted |= life->scope.lists_cycles && start_ns < life_since_ns(life);
    if (event->kind == LOG_PAUSE && life->format == FORMAT_JDK_8)
        life_note_id(life, event->cycle.value[VMC_GC_ID]);
    if (!is_wanted)
        return;
    if (event->kind != LOG_CPU) {
        /* The joiner can hold only a few cycles open for their pauses. And the young GCs during a
         * sweep must come before its end, or they would pass for what it left. */
        bool ends_sweep = event->progress.ends && life->facts.collector.kind == COLLECTOR_CMS;
        bool is_overdue = (event->progress.begins || ends_sweep) && !life->has_safepoints;
        joiner_release(&life->joiner, is_overdue ? UINT64_MAX : start_ns - RELEASE_AFTER_NS);
        life_sample_before(life, start_ns, event->time_ns);
    }
    if (life->ids.follows_gap && event->kind != LOG_CPU)
        close_gap(life, start_ns);
    if (event->kind != LOG_CPU && start_ns > life_handover_ns(life) && !life->has_final_gauges) {
        joiner_release(&life->joiner, UINT64_MAX);
        life_fill_totals(life);
        life->has_final_gauges = true;
    }
    note_event(life, event);
    joiner_add_event(&life->joiner, event);
    if (event->kind == LOG_SAFEPOINT || event->kind == LOG_STALL || event->kind == LOG_PACING)
        life_settle(life, event->time_ns);
}
