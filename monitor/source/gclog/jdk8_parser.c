#include "source/gclog/jdk8_parser.h"

#include "common/hotspot/gclog_tokens.h"
#include "common/hotspot/pause.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>

enum bracket {
    BRACKET_OTHER,
    BRACKET_PAUSE,
    BRACKET_YOUNG,
    BRACKET_OLD, /* with its own duration, if it was collected */
    BRACKET_METASPACE
};

/* What precedes a bracket: "2026-12-25T11:18:12.187+0100: 7.096: #3: ". */
struct heading {
    struct stamp stamp;
    bool has_id;
    uint64_t id;
};

/* An uptime has exactly three decimals, which tells where it ends if another thread's follows. */
static bool take_uptime(const char **at, uint64_t *ns) {
    const char *rest = *at;
    uint64_t seconds;
    if (!take_number(&rest, &seconds) || !(take(&rest, ".") || take(&rest, ",")) ||
        !is_digit(rest[0]) || !is_digit(rest[1]) || !is_digit(rest[2]))
        return false;
    int ms = (rest[0] - '0') * 100 + (rest[1] - '0') * 10 + rest[2] - '0';
    *ns = (seconds * 1000 + (uint64_t)ms) * 1000000;
    *at = rest + 3;
    return true;
}

/* Takes stamps for as long as they last. Two threads may have mixed theirs. */
static void take_heading(const char **at, const char *end, struct heading *heading) {
    for (uint64_t number; *at < end;) {
        if (stamp_take_date(at, &number))
            stamp_set(&heading->stamp, STAMP_DATE, number);
        else if (take_uptime(at, &number))
            stamp_set(&heading->stamp, STAMP_UPTIME, number);
        else if (**at == '#' && is_digit((*at)[1]) && take(at, "#"))
            heading->has_id = take_number(at, &heading->id);
        else if (!take(at, ":") && !take(at, " "))
            return;
    }
}

/* Returns the heading that the text ends with. */
static struct heading heading_before(const char *start, const char *end) {
    static const ptrdiff_t longest = 2 * sizeof "2026-12-25T11:18:12.187+0100: 31536000.000: #1: ";
    struct heading heading = {0};
    const char *at = end - start > longest ? end - longest : start;
    for (take_heading(&at, end, &heading); at < end; take_heading(&at, end, &heading)) {
        heading = (struct heading){0};
        at += is_digit(*at) ? strspn(at, "0123456789") : 1;
    }
    return heading;
}

/* Without a cause, whatever else the JVM logs follows the name at once. */
static bool take_pause_name(const char **at) {
    const char *rest = *at;
    if (!take(&rest, "Full GC") && !take(&rest, "GC"))
        return false;
    const char *word = rest + strspn(rest, " ");
    bool is_pause = !*word || is_digit(*word) || strchr("([#", *word) || take(&word, "--") ||
                    take(&word, "pause") || take(&word, "remark") || take(&word, "cleanup") ||
                    take(&word, "AdaptiveSize") || take(&word, "Before GC:");
    if (is_pause)
        *at = rest;
    return is_pause;
}

static bool is_shenandoah_phase(const char *at) {
    return take(&at, "Pause Init ") || take(&at, "Pause Final ") || take(&at, "Pause Full") ||
           take(&at, "Pause Degenerated GC") ||
           (take(&at, "Concurrent ") && islower((unsigned char)*at) && strstr(at, " ms]"));
}

static const char safepoint_words[] = "Total time for which application threads were stopped";

bool jdk8_recognise(const char *line, struct stamp *stamp) {
    struct heading heading = {.stamp = *stamp};
    const char *at = line;
    take_heading(&at, line + strlen(line), &heading);
    bool is_known = heading.stamp.kinds != stamp->kinds && take(&at, safepoint_words);
    for (; !is_known && (at = strchr(at, '['));) {
        const char *name = ++at;
        is_known =
            take_pause_name(&name)
                ? strstr(name, " secs]") || heading.stamp.kinds != stamp->kinds || at == line + 1
                : take(&name, "GC concurrent-") || take(&name, "CMS-concurrent-") ||
                      is_shenandoah_phase(name);
    }
    if (is_known)
        *stamp = heading.stamp;
    return is_known;
}

bool jdk8_starts_file(const char *line) {
    return is_digit(*line) && strstr(line, " GC log file created ");
}

/* Ids and events */

static uint64_t new_id(struct jdk8_parser *parser, const struct heading *heading) {
    parser->has_ids |= heading->has_id;
    uint64_t id = heading->has_id && heading->id > parser->next_id ? heading->id : parser->next_id;
    parser->next_id = id + 1;
    return id;
}

/* A marking may log its first line after a later GC has logged its own. */
static uint64_t marking_id(struct jdk8_parser *parser, const struct heading *heading, bool begins) {
    if (begins || !parser->is_marking) {
        bool was_passed = heading->has_id && heading->id < parser->next_id;
        parser->marking_id = was_passed ? heading->id : new_id(parser, heading);
    }
    parser->is_marking = true;
    return parser->marking_id;
}

static struct log_event event_at(enum log_event_kind kind, uint64_t time_ns, uint64_t id) {
    struct log_event event = {.kind = kind,
                              .time_ns = time_ns,
                              .cycle = {.size = sizeof event.cycle, .start_ns = time_ns}};
    VMC_SET(&event.cycle, VMC_GC_ID, id);
    event.progress.update = event.cycle;
    return event;
}

static void end_marking(struct jdk8_parser *parser, uint64_t time_ns, bool is_timed) {
    struct log_event event = event_at(LOG_PROGRESS, time_ns, parser->marking_id);
    event.progress.ends = true;
    event.progress.extends = is_timed;
    if (parser->is_marking)
        parser->emit(parser->context, &event);
    parser->is_marking = false;
}

/* The old generation is what the young one leaves of the heap. */
static void derive_old_sizes(struct jdk8_pause *pause) {
    struct vmc_cycle *cycle = &pause->event.cycle;
    for (int i = 0; pause->has_young && i < 3; i++) {
        uint64_t heap = vmc_figure_or_zero(cycle, VMC_BEFORE(VMC_HEAP) + i);
        if (heap >= pause->young_bytes[i] && !VMC_KNOWS(cycle, VMC_BEFORE(VMC_OLD) + i))
            VMC_SET(cycle, VMC_BEFORE(VMC_OLD) + i, heap - pause->young_bytes[i]);
    }
}

/* Emits the young GC of an entry that went on to a full GC, and leaves that one. */
static void split_off_young_gc(struct jdk8_parser *parser, struct jdk8_pause *pause) {
    struct vmc_cycle *full = &pause->event.cycle;
    uint64_t young_ns = full->value[VMC_WALL_NS] - pause->old_ns;
    struct log_event event = event_at(LOG_PAUSE, full->start_ns, full->value[VMC_GC_ID]);
    event.time_ns += young_ns;
    event.cycle.type = VMC_TYPE_YOUNG;
    memcpy(event.cycle.cause, full->cause, sizeof full->cause);
    VMC_SET(&event.cycle, VMC_WALL_NS, young_ns);
    VMC_COPY(&event.cycle, VMC_HEAP_BEFORE_BYTES, full, VMC_HEAP_BEFORE_BYTES);
    VMC_SET(full, VMC_HEAP_BEFORE_BYTES, full->value[VMC_OLD_BEFORE_BYTES] + pause->young_bytes[1]);
    VMC_COPY(&event.cycle, VMC_HEAP_AFTER_BYTES, full, VMC_HEAP_BEFORE_BYTES);
    parser->emit(parser->context, &event);
    full->start_ns += young_ns;
    VMC_SET(full, VMC_WALL_NS, pause->old_ns);
    VMC_SET(full, VMC_GC_ID,
            new_id(parser, &(struct heading){.has_id = parser->has_ids, .id = pause->old_id}));
}

static void emit_closed(struct jdk8_parser *parser) {
    struct jdk8_pause *pause = &parser->closed;
    struct vmc_cycle *cycle = &pause->event.cycle;
    if (!parser->has_closed)
        return;
    parser->has_closed = false;
    if (cycle->type == VMC_TYPE_YOUNG && pause->old_ns) {
        /* A young GC that finds too little room in the old generation gives up at once. ParNew
         * then does not count it. */
        bool was_abandoned = pause->young_bytes[0] == pause->young_bytes[1] &&
                             !pause->failed_to_promote &&
                             parser->unified->collector.kind != COLLECTOR_SERIAL;
        if (!was_abandoned && pause->old_ns < cycle->value[VMC_WALL_NS])
            split_off_young_gc(parser, pause);
        cycle->type = VMC_TYPE_FULL;
    }
    derive_old_sizes(pause);
    parser->emit(parser->context, &pause->event);
    /* Nothing else ends G1's marking, or one of CMS that logs no phases. */
    if (pause->is_cleanup || (pause->is_remark && !parser->logs_phases))
        end_marking(parser, pause->event.time_ns, pause->is_cleanup);
    /* CMS abandons its marking at a full GC. */
    if (cycle->type == VMC_TYPE_FULL && parser->unified->collector.kind != COLLECTOR_G1)
        parser->is_marking = false;
}

/* Pauses */

static void break_off(struct jdk8_parser *parser) {
    parser->broken_entries += parser->open_count > 0;
    parser->open_count = parser->depth = 0;
}

static void open_pause(struct jdk8_parser *parser, const char *name, const char *at,
                       const struct heading *heading) {
    struct vmc_cycle named = {0};
    take(&at, " ");
    bool is_g1 = take(&at, "pause "), is_cleanup = take(&at, "cleanup");
    bool is_g1_remark = take(&at, "remark");
    /* JDK 7 gives no cause. */
    if (strncmp(at, "(young)", 7) != 0 && strncmp(at, "(mixed)", 7) != 0)
        take_cause(&at, &named);
    bool begins = strcmp(named.cause, "CMS Initial Mark") == 0 || strstr(at, "CMS-initial-mark");
    bool is_remark = strcmp(named.cause, CAUSE_CMS_REMARK) == 0 || strstr(at, "[YG occupancy");
    bool is_enclosed = *name == 'G' && !begins && parser->depth == 1 && parser->open[0].is_remark &&
                       !strstr(at, "[YG occupancy");
    if (is_enclosed)
        strcpy(named.cause, CAUSE_CMS_REMARK);
    emit_closed(parser);
    if (!is_enclosed)
        break_off(parser);
    bool is_concurrent = !is_enclosed && (begins || is_remark || is_cleanup || is_g1_remark);
    log_clock_set(parser->clock, &heading->stamp);
    struct jdk8_pause *pause = &parser->open[parser->open_count++];
    *pause =
        (struct jdk8_pause){.event = event_at(LOG_PAUSE, parser->clock->now_ns,
                                              is_concurrent ? marking_id(parser, heading, begins)
                                                            : new_id(parser, heading)),
                            .is_cleanup = is_cleanup,
                            .is_remark = is_remark && !is_enclosed};
    struct vmc_cycle *cycle = &pause->event.cycle;
    pause->event.progress.begins = begins;
    cycle->type = is_concurrent  ? VMC_TYPE_CONCURRENT
                  : *name == 'F' ? VMC_TYPE_FULL
                                 : VMC_TYPE_YOUNG;
    if (!is_concurrent)
        memcpy(cycle->cause, named.cause, sizeof cycle->cause);
    if (is_g1)
        VMC_SET(cycle, VMC_EVACUATION_FAILED, 0);
}

/* Finds the duration in "..., 0.0039925 secs]", where `end` is the bracket. */
static bool duration_before(const char *start, const char *end, uint64_t *ns) {
    const char *at = end - strlen(" secs");
    if (end - start < (ptrdiff_t)strlen("0 secs") || strncmp(at, " secs", strlen(" secs")) != 0)
        return false;
    while (at > start && at[-1] != ' ')
        at--;
    return take_duration(&at, ns);
}

static void close_pause(struct jdk8_parser *parser, uint64_t ns) {
    struct jdk8_pause *pause = &parser->open[--parser->open_count];
    if (ns < pause->enclosed_ns) {
        parser->broken_entries++;
        return;
    }
    emit_closed(parser);
    /* The joiner takes an enclosed GC's time off its Remark. */
    if (parser->open_count)
        parser->open[0].enclosed_ns = ns;
    VMC_SET(&pause->event.cycle, VMC_WALL_NS, ns);
    pause->event.time_ns += ns;
    parser->closed = *pause;
    parser->has_closed = true;
}

/* Returns where the last "17K->4K(61K)" of the text begins, or NULL. */
static const char *find_sizes(const char *start, const char *end) {
    const char *found = NULL;
    for (const char *at = start; (at = memmem(at, (size_t)(end - at), "->", 2)); at += 2)
        found = at;
    while (found && found > start && found[-1] != ' ')
        found--;
    return found;
}

static bool contains(const char *start, const char *end, const char *word) {
    return memmem(start, (size_t)(end - start), word, strlen(word));
}

static void read_pause_text(struct jdk8_pause *pause, const char *start, const char *end) {
    struct vmc_cycle *cycle = &pause->event.cycle;
    const char *sizes = find_sizes(start, end);
    uint64_t used, committed;
    if (sizes)
        take_space_sizes(&sizes, cycle, VMC_HEAP);
    /* CMS's pauses free nothing, and have only "1880341K(4019584K)". */
    for (const char *at = start; !sizes && cycle->type == VMC_TYPE_CONCURRENT && at < end;)
        if (*at++ == ' ' && take_bytes(&at, &used) && take(&at, "(") &&
            take_bytes(&at, &committed)) {
            VMC_SET(cycle, VMC_HEAP_BEFORE_BYTES, used);
            VMC_SET(cycle, VMC_HEAP_AFTER_BYTES, used);
            VMC_SET(cycle, VMC_HEAP_COMMITTED_BYTES, committed);
        }
    if (!VMC_KNOWS(cycle, VMC_EVACUATION_FAILED))
        return;
    if (contains(start, end, "(mixed)"))
        cycle->type = VMC_TYPE_MIXED;
    pause->event.starts_marking |= contains(start, end, "(initial-mark)");
    if (contains(start, end, "(to-space ") || contains(start, end, "-- "))
        VMC_SET(cycle, VMC_EVACUATION_FAILED, 1);
}

static void read_text(struct jdk8_parser *parser, const char *start, const char *end) {
    enum bracket bracket = parser->depth ? parser->brackets[parser->depth - 1] : BRACKET_OTHER;
    if (bracket == BRACKET_OTHER || !parser->open_count)
        return;
    struct jdk8_pause *pause = &parser->open[parser->open_count - 1];
    const char *sizes = bracket == BRACKET_PAUSE ? NULL : find_sizes(start, end);
    pause->failed_to_promote |= contains(start, end, "promotion failed");
    if (bracket == BRACKET_PAUSE)
        read_pause_text(pause, start, end);
    else if (sizes && bracket == BRACKET_YOUNG)
        pause->has_young = take_sizes(&sizes, pause->young_bytes);
    else if (sizes)
        take_space_sizes(&sizes, &pause->event.cycle, bracket == BRACKET_OLD ? VMC_OLD : VMC_META);
}

/* Brackets that end on their own line */

/* "184.0M(184.0M)->0.0B(160.0M) Survivors: 0.0B->24.0M Heap: 184.0M(3800.0M)->19.3M(3800.0M)" */
static void read_g1_sizes(const char *at, struct vmc_cycle *cycle) {
    uint64_t survivors[2];
    if (!take_space_sizes(&at, cycle, VMC_EDEN) || !take(&at, " Survivors: ") ||
        !take_bytes(&at, &survivors[0]) || !take(&at, "->") || !take_bytes(&at, &survivors[1]) ||
        !take(&at, " Heap: ") || !take_space_sizes(&at, cycle, VMC_HEAP))
        return;
    VMC_SET(cycle, VMC_SURVIVOR_BEFORE_BYTES, survivors[0]);
    VMC_SET(cycle, VMC_SURVIVOR_AFTER_BYTES, survivors[1]);
    /* The old generation's growth would pass for promotion, though humongous objects are in it. */
    uint64_t young = cycle->value[VMC_EDEN_AFTER_BYTES] + survivors[1];
    uint64_t heap = cycle->value[VMC_HEAP_AFTER_BYTES];
    VMC_SET(cycle, VMC_OLD_AFTER_BYTES, heap > young ? heap - young : 0);
}

static void read_sequel(struct jdk8_parser *parser, const char *at) {
    struct vmc_cycle *cycle = &parser->closed.event.cycle;
    uint64_t user_ns, system_ns;
    if (take(&at, "Eden: ")) {
        read_g1_sizes(at, cycle);
    } else if (take(&at, "Metaspace: ")) {
        take_space_sizes(&at, cycle, VMC_META);
    } else if (take(&at, "Times: user=") && take_billionths(&at, &user_ns) && take(&at, " sys=") &&
               take_billionths(&at, &system_ns)) {
        VMC_SET(cycle, VMC_CPU_NS, user_ns + system_ns);
        emit_closed(parser);
    }
}

static void read_concurrent_phase(struct jdk8_parser *parser, const char *at,
                                  const struct heading *heading) {
    bool begins = take(&at, "root-region-scan-start");
    bool ends = take(&at, "mark-abort") || take(&at, "reset: ");
    parser->logs_phases = true;
    if (!begins && !ends)
        return;
    emit_closed(parser);
    log_clock_set(parser->clock, &heading->stamp);
    if (ends) {
        end_marking(parser, parser->clock->now_ns, true);
        return;
    }
    struct log_event event =
        event_at(LOG_PROGRESS, parser->clock->now_ns, marking_id(parser, heading, true));
    event.progress.begins = true;
    parser->emit(parser->context, &event);
}

static void emit_as_unified(struct jdk8_parser *parser, const char *message, uint64_t length_ns) {
    struct log_event event;
    if (log_parser_read_message(parser->unified, parser->clock->now_ns + length_ns, message,
                                &event))
        parser->emit(parser->context, &event);
}

/* "Pause Init Mark, 0.419 ms]" differs from the unified line only by its punctuation and id. */
static void read_shenandoah_phase(struct jdk8_parser *parser, const char *at,
                                  const struct heading *heading) {
    const char *comma = strstr(at, ", "), *duration = comma ? comma + 2 : "", *name = at;
    uint64_t ns;
    bool is_timed = take_duration(&duration, &ns);
    parser->broken_entries += !is_timed && *at == 'P' && !strstr(at, ", start]");
    if (!is_timed || take(&name, "Concurrent uncommit"))
        return;
    bool is_first = (take(&name, "Concurrent reset") && !take(&name, " bitmaps")) ||
                    (take(&name, "Pause Init Mark") && !parser->is_marking) ||
                    strstr(at, "(Outside of Cycle)") ||
                    (take(&name, "Pause Full") && !parser->is_marking);
    parser->is_marking = parser->next_id > 0;
    char message[256];
    snprintf(message, sizeof message, "GC(%" PRIu64 ") %.*s %" PRIu64 ".%06" PRIu64 "ms",
             marking_id(parser, heading, is_first), (int)(comma - at < 160 ? comma - at : 160), at,
             ns / 1000000, ns % 1000000);
    parser->unified->shenandoah.saw_boundary |= is_first;
    log_clock_set(parser->clock, &heading->stamp);
    emit_as_unified(parser, message, ns);
    /* A full GC that was asked for is a cycle of its own. */
    parser->is_marking = take(&at, "Pause ") ? !take(&at, "Full") && !take(&at, "Degenerated")
                                             : !take(&at, "Concurrent cleanup");
}

/* The walk through a line */

static enum bracket bracket_named(const char *at) {
    if (take(&at, "PSYoungGen") || take(&at, "ParNew") || take(&at, "DefNew") ||
        take(&at, "ASParNew"))
        return BRACKET_YOUNG;
    if (take(&at, "ParOldGen") || take(&at, "PSOldGen") || take(&at, "Tenured") ||
        ((take(&at, "CMS") || take(&at, "ASCMS")) && *at != '-' && strncmp(at, " Perm", 5) != 0))
        return BRACKET_OLD;
    return take(&at, "Metaspace") ? BRACKET_METASPACE : BRACKET_OTHER;
}

static void read_reference_count(struct jdk8_pause *pause, const char *at) {
    int kind = take_reference_kind(&at);
    uint64_t count;
    if (kind && take(&at, "Reference, ") && take_number(&at, &count))
        VMC_SET(&pause->event.cycle, kind, count);
}

/* `text` is what precedes the bracket on its line, since the previous one. */
static void open_bracket(struct jdk8_parser *parser, const char *text, const char *bracket) {
    const char *name = bracket + 1, *at = name;
    enum bracket kind = take_pause_name(&at) ? BRACKET_PAUSE : bracket_named(name);
    bool is_phase =
        kind == BRACKET_OTHER && (take(&at, "GC concurrent-") || take(&at, "CMS-concurrent-"));
    bool is_shenandoahs = kind == BRACKET_OTHER && is_shenandoah_phase(name);
    struct heading heading = {0};
    if (kind == BRACKET_PAUSE || kind == BRACKET_OLD || is_phase || is_shenandoahs)
        heading = heading_before(text, bracket);
    if (parser->depth == JDK8_MAX_DEPTH)
        break_off(parser);
    if (kind == BRACKET_PAUSE)
        open_pause(parser, name, at, &heading);
    else if (is_phase)
        read_concurrent_phase(parser, at, &heading);
    else if (is_shenandoahs)
        read_shenandoah_phase(parser, name, &heading);
    else if (parser->has_closed)
        read_sequel(parser, name);
    else if (parser->open_count && kind == BRACKET_OLD)
        parser->open[parser->open_count - 1].old_id = heading.id;
    else if (parser->open_count)
        read_reference_count(&parser->open[parser->open_count - 1], name);
    if (parser->open_count)
        parser->brackets[parser->depth++] = (unsigned char)kind;
}

static void close_bracket(struct jdk8_parser *parser, const char *text, const char *bracket) {
    uint64_t ns;
    if (!parser->depth)
        return;
    enum bracket kind = parser->brackets[parser->depth - 1];
    /* It belongs to something that was printed into the entry. */
    if (kind == BRACKET_PAUSE && !duration_before(text, bracket, &ns))
        return;
    parser->depth--;
    if (kind == BRACKET_PAUSE)
        close_pause(parser, ns);
    else if (kind == BRACKET_OLD && duration_before(text, bracket, &ns))
        parser->open[parser->open_count - 1].old_ns = ns;
}

/* A class histogram names arrays with brackets that nothing closes. */
static bool is_histogram_row(const char *at) {
    uint64_t number;
    at += strspn(at, " ");
    return take_number(&at, &number) && take(&at, ":  ");
}

static void read_safepoint(struct jdk8_parser *parser, const char *line, const char *words) {
    struct heading heading = heading_before(line, words);
    emit_closed(parser);
    log_clock_set(parser->clock, &heading.stamp);
    emit_as_unified(parser, words, 0);
}

void jdk8_parser_read(struct jdk8_parser *parser, const char *line) {
    /* Most lines of G1 are the times of its phases. */
    if ((!parser->depth && strncmp(line, "      [", 7) == 0) || is_histogram_row(line))
        return;
    const char *text = line;
    for (const char *at = line; *(at += strcspn(at, "[]")); at++) {
        /* A range of addresses ends in a parenthesis or a bracket. */
        if (*at == '[' && at[1] == '0' && at[2] == 'x') {
            at += strspn(at + 1, "0123456789abcdefx, ");
            at += at[1] == ']';
            continue;
        }
        read_text(parser, text, at);
        (*at == '[' ? open_bracket : close_bracket)(parser, text, at);
        text = at + 1;
    }
    read_text(parser, text, text + strlen(text));
    const char *words = strstr(line, safepoint_words);
    if (words && !parser->open_count)
        read_safepoint(parser, line, words);
}

void jdk8_parser_flush(struct jdk8_parser *parser, bool at_end) {
    emit_closed(parser);
    if (at_end)
        break_off(parser);
}
