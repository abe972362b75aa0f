#include "gclog_parser.h"

#include "gclog_tokens.h"
#include "pause.h"

/* Sets the event's start and length from " 5.608ms". */
static bool take_timing(const char *at, struct log_event *event) {
    uint64_t wall_ns;
    if (!take(&at, " ") || !take_duration(&at, &wall_ns) || at[-2] != 'm')
        return false;
    VMC_SET(&event->cycle, VMC_WALL_NS, wall_ns);
    event->cycle.start_ns = event->progress.update.start_ns = event->time_ns - wall_ns;
    return true;
}

/* The same for a duration that ends the line. */
static bool parse_timing(const char *line, struct log_event *event) {
    const char *last = strrchr(line, ' ');
    return last && take_timing(last, event);
}

/* Serial, Parallel, CMS and G1 */

static bool take_pause_type(const char **at, struct log_event *event) {
    struct vmc_cycle *cycle = &event->cycle;
    if (take(at, "Young ")) {
        cycle->type = take(at, "(Mixed) ") ? VMC_TYPE_MIXED : VMC_TYPE_YOUNG;
        event->starts_marking = take(at, "(Concurrent Start) ");
        event->young_only = event->starts_marking || take(at, "(Normal) ");
        take(at, "(Prepare Mixed) ");
    } else if (take(at, "Full ")) {
        cycle->type = VMC_TYPE_FULL;
    } else if (take(at, "Mixed ")) {
        cycle->type = VMC_TYPE_MIXED;
    } else if (take(at, "Initial Mark (")) {
        /* G1's word in JDK 9 and 10 for a young GC that starts a marking. CMS gives no cause. */
        --*at;
        cycle->type = VMC_TYPE_YOUNG;
        event->starts_marking = event->young_only = true;
    } else {
        event->progress.begins = take(at, "Initial Mark ");
        if (event->progress.begins || take(at, "Remark ") || take(at, "Cleanup "))
            cycle->type = VMC_TYPE_CONCURRENT;
    }
    return cycle->type != VMC_TYPE_UNKNOWN;
}

/* Refines the heap's sizes: the generations are logged in kilobytes, the summary in megabytes.
 * After a failed young GC, Serial's full GC logs the generations as they were before both, so sizes
 * that disagree with the summary are dropped. */
static void sum_generations(struct vmc_cycle *cycle, const struct log_details *details) {
    static const uint64_t megabyte = 1 << 20, rounding = 3 << 10;
    if (!details->has_young || !VMC_KNOWS(cycle, VMC_OLD_BEFORE_BYTES))
        return;
    for (int i = 0; i < 3; i++) {
        uint64_t *heap = &cycle->value[VMC_BEFORE(VMC_HEAP) + i];
        uint64_t sum = details->young_bytes[i] + cycle->value[VMC_BEFORE(VMC_OLD) + i];
        if (sum + rounding >= *heap && sum < *heap + megabyte)
            *heap = sum > *heap ? sum : *heap;
        else
            for (int space = VMC_EDEN; space <= VMC_OLD; space++)
                VMC_FORGET(cycle, VMC_BEFORE(space) + i);
    }
}

/* Most regions are nearly full, so a region's size is the next power of two above their mean use.
 */
static uint64_t infer_region_bytes(const struct vmc_cycle *cycle, uint64_t regions) {
    static const uint64_t enough_regions = 16, largest = 512 << 20;
    if (regions < enough_regions)
        return 0;
    uint64_t mean = cycle->value[VMC_HEAP_BEFORE_BYTES] / regions, size = 1 << 20;
    while (size < mean && size < largest)
        size *= 2;
    return mean >= size / 4 * 3 && mean <= size ? size : 0;
}

/* G1 logs its spaces in whole regions. The old generation includes the humongous ones. */
static void sum_regions(struct log_parser *parser, struct vmc_cycle *cycle,
                        const struct log_details *details) {
    const uint64_t(*regions)[2] = details->regions;
    if (details->region_kinds != (1 << REGION_KINDS) - 1)
        return;
    if (!parser->region_bytes)
        parser->region_bytes =
            infer_region_bytes(cycle, regions[REGION_EDEN][0] + regions[REGION_SURVIVOR][0] +
                                          regions[REGION_OLD][0] + regions[REGION_HUMONGOUS][0]);
    uint64_t size = parser->region_bytes;
    if (!size)
        return;
    for (int i = 0; i < 2; i++) {
        uint64_t heap = cycle->value[VMC_BEFORE(VMC_HEAP) + i];
        uint64_t old = (regions[REGION_OLD][i] + regions[REGION_HUMONGOUS][i]) * size;
        VMC_SET(cycle, VMC_BEFORE(VMC_EDEN) + i, regions[REGION_EDEN][i] * size);
        VMC_SET(cycle, VMC_BEFORE(VMC_SURVIVOR) + i, regions[REGION_SURVIVOR][i] * size);
        VMC_SET(cycle, VMC_BEFORE(VMC_OLD) + i, old < heap ? old : heap);
    }
    VMC_SET(cycle, VMC_HUMONGOUS_BYTES, regions[REGION_HUMONGOUS][0] * size);
    if (cycle->type == VMC_TYPE_YOUNG && regions[REGION_OLD][1] >= regions[REGION_OLD][0])
        VMC_SET(cycle, VMC_PROMOTED_BYTES,
                (regions[REGION_OLD][1] - regions[REGION_OLD][0]) * size);
}

static enum log_event_kind parse_pause(struct log_parser *parser, const char *at,
                                       const struct log_details *details, struct log_event *event) {
    event->cycle = details->cycle;
    if (!take_pause_type(&at, event))
        return LOG_NOTHING;
    take_cause(&at, &event->cycle);
    /* An object that is pinned cannot be moved either, but not for lack of room. */
    if (take(&at, "(Evacuation Failure")) {
        VMC_SET(&event->cycle, VMC_EVACUATION_FAILED, !take(&at, ": Pinned"));
        take_through(&at, ") ");
    }
    if (!take_space_sizes(&at, &event->cycle, VMC_HEAP) || !take_timing(at, event))
        return LOG_NOTHING;
    sum_generations(&event->cycle, details);
    if (parser->counts_regions)
        sum_regions(parser, &event->cycle, details);
    return LOG_PAUSE;
}

/* Each kind of reference has one line from JDK 21, and three before. */
static void parse_reference_line(struct log_details *details, const char *at) {
    struct vmc_cycle *cycle = &details->cycle;
    int kind = take_reference_kind(&at);
    if (kind && take(&at, "Reference"))
        details->reference_metric = kind;
    int discovered = details->reference_metric;
    uint64_t count;
    if (!discovered)
        return;
    take(&at, " ");
    if (take(&at, "Discovered: ") && take_number(&at, &count))
        VMC_SET(cycle, discovered, count);
    /* What the JVM calls cleared or dropped was taken off its list because the referent is alive.
     */
    if ((take(&at, "Cleared: ") || take(&at, ", Dropped: ")) && take_number(&at, &count) &&
        VMC_KNOWS(cycle, discovered) && count <= cycle->value[discovered])
        VMC_SET(cycle, discovered + 1, cycle->value[discovered] - count);
}

/* "Eden regions: 3->0(960)" */
static void parse_region_line(struct log_details *details, const char *at) {
    enum region_kind kind = take(&at, "Eden")        ? REGION_EDEN
                            : take(&at, "Survivor")  ? REGION_SURVIVOR
                            : take(&at, "Old")       ? REGION_OLD
                            : take(&at, "Humongous") ? REGION_HUMONGOUS
                                                     : REGION_KINDS;
    if (kind < REGION_KINDS && take(&at, " regions: ") &&
        take_number(&at, &details->regions[kind][0]) && take(&at, "->") &&
        take_number(&at, &details->regions[kind][1]))
        details->region_kinds |= 1U << kind;
}

static void parse_detail(struct log_details *details, const char *at) {
    struct vmc_cycle *cycle = &details->cycle;
    if (*at == ' ') {
        parse_reference_line(details, at + strspn(at, " "));
    } else if (take(&at, "Tenured: ") || take(&at, "ParOldGen: ") || take(&at, "PSOldGen: ") ||
               take(&at, "CMS: ")) {
        take_space_sizes(&at, cycle, VMC_OLD);
    } else if (take(&at, "Metaspace: ")) {
        take_space_sizes(&at, cycle, VMC_META);
    } else if (take(&at, "To-space exhausted")) {
        VMC_SET(cycle, VMC_EVACUATION_FAILED, 1);
    } else if (take(&at, "DefNew: ") || take(&at, "PSYoungGen: ") || take(&at, "ParNew: ")) {
        details->has_young = take_sizes(&at, details->young_bytes);
        if (take(&at, " Eden: ") && take_space_sizes(&at, cycle, VMC_EDEN) && take(&at, " From: "))
            take_space_sizes(&at, cycle, VMC_SURVIVOR);
    } else {
        parse_region_line(details, at);
    }
}

/* "User=0.01s Sys=0.00s Real=0.01s" */
static enum log_event_kind parse_cpu_times(const char *at, struct log_event *event) {
    uint64_t user_ns, system_ns;
    if (!take_duration(&at, &user_ns) || !take(&at, " Sys=") || !take_duration(&at, &system_ns))
        return LOG_NOTHING;
    VMC_SET(&event->cycle, VMC_CPU_NS, user_ns + system_ns);
    return LOG_CPU;
}

static enum log_event_kind parse_concurrent_phase(const char *at, struct log_event *event) {
    struct log_progress *progress = &event->progress;
    bool timed = parse_timing(at, event);
    if (take(&at, "Mark Cycle") || take(&at, "Undo Cycle") || take(&at, "Cycle")) {
        progress->begins = !*at;
        progress->ends = timed;
        VMC_COPY(&progress->update, VMC_WALL_NS, &event->cycle, VMC_WALL_NS);
        return LOG_PROGRESS;
    }
    /* CMS logs only its phases. */
    progress->extends = true;
    progress->ends = take(&at, "Reset");
    return timed ? LOG_PROGRESS : LOG_NOTHING;
}

static enum log_event_kind parse_generational_line(struct log_parser *parser, const char *at,
                                                   struct log_event *event) {
    /* The marking thread's lines are interleaved with a pause's, and must not reset its details. */
    if (take(&at, "Concurrent "))
        return parse_concurrent_phase(at, event);
    if (take(&at, "Old: "))
        return LOG_NOTHING;
    if (take(&at, "User="))
        return parse_cpu_times(at, event);
    size_t slots = sizeof parser->details / sizeof *parser->details;
    struct log_details *details = &parser->details[event->cycle.value[VMC_GC_ID] % slots];
    if (!vmc_same_gc_id(&details->cycle, &event->cycle))
        *details = (struct log_details){.cycle = event->cycle};
    if (!take(&at, "Pause ")) {
        parse_detail(details, at);
        return LOG_NOTHING;
    }
    enum log_event_kind kind = parse_pause(parser, at, details, event);
    *details = (struct log_details){0};
    if (parser->collector.kind == COLLECTOR_G1 && pause_evacuates(&event->cycle))
        VMC_SET(&event->cycle, VMC_EVACUATION_FAILED,
                vmc_figure_or_zero(&event->cycle, VMC_EVACUATION_FAILED));
    return kind;
}

/* ZGC. With generations, most lines start with "y: " in a minor cycle, and with "Y: " or "O: " in
 * a major one. */

enum column {
    MARK_START,
    RELOCATE_END = 3
};

/* A cell is "2M (3%)" or "-". */
static bool take_cell(const char *at, enum column column, uint64_t *bytes) {
    for (int skipped = 0;; skipped++) {
        at += strspn(at, " ");
        bool filled = !take(&at, "-");
        if (filled && !(take_bytes(&at, bytes) && take_through(&at, ")")))
            return false;
        if (skipped == (int)column)
            return filled;
    }
}

static void set_from_cell(const char *at, enum column column, struct vmc_cycle *update,
                          int metric) {
    uint64_t bytes;
    if (take_cell(at, column, &bytes))
        VMC_SET(update, metric, bytes);
}

static void parse_table_row(struct log_parser *parser, const char *at, bool is_old,
                            struct log_progress *progress) {
    struct vmc_cycle *update = &progress->update;
    uint64_t bytes;
    if (take(&at, "Capacity: ")) {
        set_from_cell(at, RELOCATE_END, update, VMC_HEAP_COMMITTED_BYTES);
    } else if (take(&at, "Old Generation Statistics")) {
        parser->in_z_old_table = true;
    } else if (take(&at, "Promoted: ")) {
        set_from_cell(at, RELOCATE_END, update, VMC_PROMOTED_BYTES);
    } else if (take(&at, "Reclaimed: ") && take_cell(at, RELOCATE_END, &bytes)) {
        progress->reclaimed_bytes = bytes;
    } else if (is_old && parser->in_z_old_table && take(&at, "Used: ")) {
        parser->in_z_old_table = false;
        set_from_cell(at, MARK_START, update, VMC_OLD_BEFORE_BYTES);
        set_from_cell(at, RELOCATE_END, update, VMC_OLD_AFTER_BYTES);
    }
}

/* "Weak: 5 encountered, 3 discovered, 2 enqueued", or "Weak References: 5 3 2". */
static void parse_z_references(const char *at, int kind, struct vmc_cycle *update) {
    uint64_t encountered, discovered, enqueued;
    if ((take(&at, ":") || take(&at, " References:")) && take_next_number(&at, &encountered) &&
        take_next_number(&at, &discovered) && take_next_number(&at, &enqueued)) {
        VMC_SET(update, kind, discovered);
        VMC_SET(update, kind + 1, enqueued);
    }
}

/* A line with only the cause begins a cycle. One with sizes, or with "Aborted", ends it. */
static void parse_z_summary(const char *at, bool minor, struct log_progress *progress) {
    struct vmc_cycle *update = &progress->update;
    uint64_t before, after;
    update->type = minor ? VMC_TYPE_YOUNG : VMC_TYPE_CONCURRENT;
    take_cause(&at, update);
    progress->begins = !*at;
    progress->ends = progress->extends = *at;
    if (take_bytes(&at, &before) && take_through(&at, "->") && take_bytes(&at, &after)) {
        VMC_SET(update, VMC_HEAP_BEFORE_BYTES, before);
        VMC_SET(update, VMC_HEAP_AFTER_BYTES, after);
        update->flags = VMC_CYCLE_WHOLE_HEAP;
    }
}

static enum log_event_kind parse_z_line(struct log_parser *parser, const char *at,
                                        struct log_event *event) {
    bool minor = take(&at, "Minor Collection ");
    if (minor || take(&at, "Major Collection ") || take(&at, "Garbage Collection ")) {
        parse_z_summary(at, minor, &event->progress);
        return LOG_PROGRESS;
    }
    bool is_old = take(&at, "O: ");
    if (!is_old && !take(&at, "Y: "))
        take(&at, "y: ");
    if (take(&at, "Pause ")) {
        /* At the level `debug`, the parts of a pause have such lines too. */
        bool is_whole =
            take(&at, "Mark Start ") || take(&at, "Mark End ") || take(&at, "Relocate Start ");
        event->cycle.type = VMC_TYPE_CONCURRENT;
        return is_whole && parse_timing(at - 1, event) ? LOG_PAUSE : LOG_NOTHING;
    }
    at += strspn(at, " ");
    int kind = take_reference_kind(&at);
    if (kind)
        parse_z_references(at, kind, &event->progress.update);
    else
        parse_table_row(parser, at, is_old, &event->progress);
    return LOG_PROGRESS;
}

/* Shenandoah. It logs only phases: a cycle is the phases that share an id, and the metaspace line
 * follows the last of them. */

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

static enum log_event_kind parse_shenandoah_line(struct log_parser *parser, const char *at,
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

/* All collectors */

static void copy_operation(const char *at, char operation[LOG_OPERATION_SIZE]) {
    size_t length = strcspn(at, "\"");
    length = length < LOG_OPERATION_SIZE ? length : LOG_OPERATION_SIZE - 1;
    memcpy(operation, at, length);
    operation[length] = '\0';
}

/* JDK 11 has a line at each end of a safepoint, and later releases have one in all. */
static bool parse_safepoint(struct log_parser *parser, const char *at, struct log_event *event) {
    uint64_t sync_ns, total_ns = 0;
    if (take(&at, "Entering safepoint region: ")) {
        copy_operation(at, parser->operation);
        return false;
    }
    if (take(&at, "Safepoint \"")) {
        copy_operation(at, event->operation);
        if (!take_through(&at, "Reaching safepoint: ") || !take_number(&at, &sync_ns))
            return false;
        if (take_through(&at, "Total: "))
            take_number(&at, &total_ns);
    } else if (take(&at, "Total time ") && take_through(&at, "stopped: ") &&
               take_duration(&at, &total_ns) && take_through(&at, "Stopping threads took: ") &&
               take_duration(&at, &sync_ns)) {
        copy_operation(parser->operation, event->operation);
        *parser->operation = '\0';
    } else {
        return false;
    }
    VMC_SET(&event->cycle, VMC_SAFEPOINT_NS, sync_ns);
    event->length_ns = total_ns > sync_ns ? total_ns - sync_ns : 0;
    return true;
}

/* These lines come from the program's own threads. */
static enum log_event_kind parse_shortage(const char *at, struct log_event *event) {
    if (take(&at, "Allocation Stall (") || take(&at, "Relocation Stall (")) {
        if (!parse_timing(at, event))
            return LOG_NOTHING;
        event->length_ns = event->cycle.value[VMC_WALL_NS];
        return LOG_STALL;
    }
    if (take(&at, "Out Of Memory ("))
        event->memory = VMC_MEMORY_HEAP;
    else if (take(&at, "Metaspace (") && strstr(at, ") allocation failed"))
        event->memory = take(&at, "class)") ? VMC_MEMORY_CLASS_SPACE : VMC_MEMORY_METASPACE;
    else if (take(&at, "Failed to start thread"))
        event->memory = VMC_MEMORY_THREADS;
    return event->memory == VMC_MEMORY_OTHER ? LOG_NOTHING : LOG_EXHAUSTED;
}

static enum log_event_kind parse_message(struct log_parser *parser, const char *at,
                                         struct log_event *event) {
    uint64_t number = 0;
    bool has_id = take_gc_id(&at, &number);
    enum log_event_kind shortage = parse_shortage(at, event);
    if (shortage != LOG_NOTHING)
        return shortage;
    if (has_id) {
        VMC_SET(&event->cycle, VMC_GC_ID, number);
    } else if (parse_safepoint(parser, at, event)) {
        return LOG_SAFEPOINT;
    } else if (strstr(at, "messages dropped")) {
        *parser = (struct log_parser){.collector = parser->collector,
                                      .counts_regions = parser->counts_regions,
                                      .region_bytes = parser->region_bytes};
        return LOG_GAP;
    }
    event->progress.update = event->cycle;
    if (parser->collector.kind == COLLECTOR_SHENANDOAH)
        return parse_shenandoah_line(parser, at, event);
    if (!has_id)
        return LOG_NOTHING;
    return parser->collector.kind == COLLECTOR_Z ? parse_z_line(parser, at, event)
                                                 : parse_generational_line(parser, at, event);
}

bool log_parser_read_message(struct log_parser *parser, uint64_t time_ns, const char *message,
                             struct log_event *event) {
    *event = (struct log_event){.time_ns = time_ns,
                                .cycle = {.size = sizeof event->cycle, .start_ns = time_ns}};
    event->kind = parse_message(parser, message, event);
    return event->kind != LOG_NOTHING;
}

bool log_parser_read_line(struct log_parser *parser, const char *line, struct log_event *event) {
    uint64_t time_ns = 0;
    if (!take(&line, "["))
        return false;
    bool has_time = take_number(&line, &time_ns) && take(&line, "ns");
    if (!take_through(&line, "]"))
        return false;
    if (take(&line, "[") || take(&line, " [")) {
        *event = (struct log_event){.kind = LOG_RECONFIGURED, .time_ns = time_ns};
        return true;
    }
    return has_time && take(&line, " ") && log_parser_read_message(parser, time_ns, line, event);
}
