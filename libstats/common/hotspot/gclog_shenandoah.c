/* The unified log's lines of Shenandoah. It logs only phases: a cycle is the phases that share an
 * id, and the metaspace line follows the last of them. */
#include "gclog_collectors.h"

/* "Trigger: Explicit GC request (System.gc())". Other triggers describe a heuristic's reasoning,
 * and the cause then comes from the counters. */
static void parse_trigger(const char *at, struct vmc_cycle *triggered) {
    *triggered = (struct vmc_cycle){0};
    if (take_through(&at, "GC request "))
        take_cause(&at, triggered);
    else if (strstr(at, "Handle Allocation Failure"))
        strcpy(triggered->cause, "Allocation Failure");
}

/* "Soft: 1, Weak: 0, Final: 0, Phantom: 1" */
static void parse_shenandoah_references(const char *at, bool enqueued, struct vmc_cycle *update) {
    uint64_t count;
    if (!take_through(&at, "references: "))
        return;
    for (int kind; (kind = take_reference_kind(&at)) && take_next_number(&at, &count);
         take(&at, ", "))
        VMC_SET(update, kind + enqueued, count);
}

static void track_gc_id(struct log_parser *parser, const char *at, struct log_event *event) {
    struct vmc_cycle *update = &event->progress.update;
    if (vmc_same_gc_id(&parser->shenandoah.current, update))
        return;
    parser->shenandoah.current = *update;
    parser->shenandoah.updated_references = false;
    parser->shenandoah.marks_only = strstr(at, "(Old)") || strstr(at, "oalescing");
    event->progress.begins = parser->shenandoah.saw_boundary;
    parser->shenandoah.saw_boundary = true;
    memcpy(update->cause, parser->shenandoah.triggered.cause, sizeof update->cause);
    parser->shenandoah.triggered = (struct vmc_cycle){0};
}

/* False for every phase of a cycle that is cancelled, or that only marks the old generation. */
static bool completes_collection(struct log_parser *parser, const char *at, bool has_sizes) {
    if (strstr(at, "Final Update Refs"))
        parser->shenandoah.updated_references = true;
    if (parser->shenandoah.marks_only)
        return false;
    return strstr(at, "Final Roots") ||
           (has_sizes && (parser->shenandoah.updated_references || take(&at, "Pause ")));
}

static enum log_event_kind parse_shenandoah_phase(struct log_parser *parser, const char *at,
                                                  struct log_event *event) {
    struct vmc_cycle *update = &event->progress.update;
    const char *sizes = at + strcspn(at, "0123456789");
    bool has_sizes = take_space_sizes(&sizes, update, VMC_HEAP);
    event->progress.extends = true;
    if (strstr(at, "(Young)"))
        update->type = VMC_TYPE_YOUNG;
    if (completes_collection(parser, at, has_sizes))
        update->flags = VMC_CYCLE_WHOLE_HEAP;
    if (!take(&at, "Pause "))
        return LOG_PROGRESS;
    if (take(&at, "Full"))
        update->type = VMC_TYPE_FULL;
    if (take(&at, "Degenerated"))
        update->flags |= VMC_CYCLE_DEGENERATED;
    event->cycle.type = VMC_TYPE_CONCURRENT;
    return LOG_PAUSE;
}

/* "   28 of    43 ms ( 64.3%): main", for each thread, and then for "<total>" and two averages. The
 * log does not say when each was paced, so the longest is all that is certain of the wall time. */
static bool parse_pacing(struct log_parser *parser, const char *at, struct log_event *event) {
    static const uint64_t ns_per_ms = 1000000;
    uint64_t paced_ms, period_ms, *longest_ms = &parser->shenandoah.longest_pacing_ms;
    at += strspn(at, " ");
    if (!take_number(&at, &paced_ms) || !take(&at, " of ") || !take_next_number(&at, &period_ms) ||
        !take(&at, " ms (") || !take_through(&at, "): ") || take(&at, "<average"))
        return false;
    if (strcmp(at, "<total>") != 0) {
        *longest_ms = paced_ms > *longest_ms ? paced_ms : *longest_ms;
        return false;
    }
    event->length_ns = *longest_ms * ns_per_ms;
    event->period_ns = period_ms * ns_per_ms;
    *longest_ms = 0;
    return true;
}

enum log_event_kind gclog_parse_shenandoah(struct log_parser *parser, const char *at,
                                           struct log_event *event) {
    struct vmc_cycle *update = &event->progress.update;
    if (parse_pacing(parser, at, event))
        return LOG_PACING;
    if (take(&at, "Trigger")) {
        parser->shenandoah.saw_boundary = true;
        parse_trigger(at, &parser->shenandoah.triggered);
        return LOG_NOTHING;
    }
    if (take(&at, "Metaspace: ")) {
        /* Before JDK 25 this line has no id. */
        VMC_COPY(update, VMC_GC_ID, &parser->shenandoah.current, VMC_GC_ID);
        take_space_sizes(&at, update, VMC_META);
        event->progress.ends = true;
        return LOG_PROGRESS;
    }
    if (!VMC_KNOWS(update, VMC_GC_ID))
        return LOG_NOTHING;
    bool timed = parse_timing(at, event);
    track_gc_id(parser, at, event);
    if (timed)
        return parse_shenandoah_phase(parser, at, event);
    bool enqueued = take(&at, "Enqueued ");
    if (enqueued || take(&at, "Discovered "))
        parse_shenandoah_references(at, enqueued, update);
    else if (strstr(at, "o Full GC"))
        update->type = VMC_TYPE_FULL; /* a degenerated GC gives up, and compacts the heap */
    return LOG_PROGRESS;
}
