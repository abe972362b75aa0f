#include "logparse.h"

#include <string.h>

/* Each take_* moves *at past what it matched, and leaves it alone otherwise. */

static bool take(const char **at, const char *literal) {
    size_t length = strlen(literal);
    if (strncmp(*at, literal, length) != 0)
        return false;
    *at += length;
    return true;
}

static bool take_through(const char **at, const char *literal) {
    const char *found = strstr(*at, literal);
    if (found)
        *at = found + strlen(literal);
    return found;
}

static bool is_digit(char letter) {
    return letter >= '0' && letter <= '9';
}

static bool take_number(const char **at, uint64_t *number) {
    if (!is_digit(**at))
        return false;
    for (*number = 0; is_digit(**at); ++*at)
        *number = *number * 10 + (uint64_t)(**at - '0');
    return true;
}

static bool take_bytes(const char **at, uint64_t *bytes) {
    if (!take_number(at, bytes))
        return false;
    int shift = take(at, "K") ? 10 : take(at, "M") ? 20 : 0;
    *bytes <<= shift;
    return shift;
}

/* "5.608ms", or "5,608ms": the JVM formats it in the program's locale. */
static bool take_duration(const char **at, uint64_t *ns) {
    if (!take_number(at, ns))
        return false;
    *ns *= 1000000;
    while (**at && !is_digit(**at) && **at != 'm')
        ++*at;
    for (uint64_t place = 100000; is_digit(**at); ++*at, place /= 10)
        *ns += place * (uint64_t)(**at - '0');
    return take(at, "ms");
}

/* "17M->4M(61M)", or "503K(43712K)->1921K(43712K)". */
static bool take_change(const char **at, struct vmc_cycle *cycle, enum vmc_space space) {
    uint64_t before, after, committed;
    if (!take_bytes(at, &before) || !take_through(at, "->") || !take_bytes(at, &after) ||
        !take(at, "(") || !take_bytes(at, &committed) || !take(at, ")"))
        return false;
    VMC_SET(cycle, VMC_BEFORE(space), before);
    VMC_SET(cycle, VMC_AFTER(space), after);
    VMC_SET(cycle, VMC_COMMITTED(space), committed);
    return true;
}

/* "(System.gc()) ": a cause may hold brackets of its own. */
static void take_cause(const char **at, struct vmc_cycle *cycle) {
    size_t length = 0;
    for (int depth = 0; (*at)[length] && (length == 0 || depth > 0); length++)
        depth += ((*at)[length] == '(') - ((*at)[length] == ')');
    if (**at != '(' || length < 2)
        return;
    memcpy(cycle->cause, *at + 1,
           length - 2 < sizeof cycle->cause ? length - 2 : sizeof cycle->cause - 1);
    *at += length;
    take(at, " ");
}

static bool take_pause_type(const char **at, struct log_event *event) {
    struct vmc_cycle *cycle = &event->cycle;
    if (take(at, "Young ")) {
        cycle->type = take(at, "(Mixed) ") ? VMC_TYPE_MIXED : VMC_TYPE_YOUNG;
        event->starts_marking = take(at, "(Concurrent Start) ");
        event->young_only = event->starts_marking || take(at, "(Normal) ");
        take(at, "(Prepare Mixed) ");
    } else if (take(at, "Full ")) {
        cycle->type = VMC_TYPE_FULL;
    } else if (take(at, "Remark ") || take(at, "Cleanup ")) {
        cycle->type = VMC_TYPE_CONCURRENT;
    }
    return cycle->type != VMC_TYPE_UNKNOWN;
}

/* The generations' lines are in kilobytes, the summary only in megabytes. But after a young GC
 * that failed, Serial's full GC logs the generations as they were before both. */
static void sum_generations(struct vmc_cycle *cycle) {
    static const uint64_t megabyte = 1 << 20, rounding = 3 << 10;
    if (!VMC_KNOWS(cycle, VMC_SURVIVOR_BEFORE_BYTES) || !VMC_KNOWS(cycle, VMC_OLD_BEFORE_BYTES))
        return;
    for (int moment = 0; moment < 3; moment++) {
        uint64_t sum = 0, *heap = &cycle->value[VMC_BEFORE(VMC_HEAP) + moment];
        for (int space = VMC_EDEN; space <= VMC_OLD; space++)
            sum += cycle->value[VMC_BEFORE(space) + moment];
        if (sum + rounding >= *heap && sum < *heap + megabyte)
            *heap = sum > *heap ? sum : *heap;
        else
            for (int space = VMC_EDEN; space <= VMC_OLD; space++)
                VMC_FORGET(cycle, VMC_BEFORE(space) + moment);
    }
}

static enum log_event_kind timed(const char *at, struct log_event *event,
                                 enum log_event_kind kind) {
    uint64_t wall_ns;
    if (!take(&at, " ") || !take_duration(&at, &wall_ns))
        return LOG_NOTHING;
    VMC_SET(&event->cycle, VMC_WALL_NS, wall_ns);
    event->cycle.start_ns = event->time_ns - wall_ns;
    return kind;
}

static enum log_event_kind parse_pause(const char *at, struct log_event *event) {
    if (!take_pause_type(&at, event))
        return LOG_NOTHING;
    take_cause(&at, &event->cycle);
    if (!take_change(&at, &event->cycle, VMC_HEAP))
        return LOG_NOTHING;
    sum_generations(&event->cycle);
    return timed(at, event, LOG_PAUSE);
}

static void parse_reference_line(struct log_parser *parser, const char *at) {
    static const char *const kinds[] = {
        "SoftReference:", "WeakReference:", "FinalReference:", "PhantomReference:"};
    struct vmc_cycle *details = &parser->details;
    int discovered = parser->reference_figure;
    uint64_t count;
    for (int kind = 0; kind < 4; kind++)
        if (strcmp(at, kinds[kind]) == 0)
            parser->reference_figure = VMC_SOFT_DISCOVERED + 2 * kind;
    if (!discovered)
        return;
    if (take(&at, "Discovered: ") && take_number(&at, &count))
        VMC_SET(details, discovered, count);
    /* What the JVM calls cleared was taken off its list because the referent is alive. */
    else if (take(&at, "Cleared: ") && take_number(&at, &count) && VMC_KNOWS(details, discovered) &&
             count <= details->value[discovered])
        VMC_SET(details, discovered + 1, details->value[discovered] - count);
}

static void parse_detail(struct log_parser *parser, const char *at) {
    struct vmc_cycle *details = &parser->details;
    if (*at == ' ')
        parse_reference_line(parser, at + strspn(at, " "));
    else if (take(&at, "Tenured: ") || take(&at, "ParOldGen: "))
        take_change(&at, details, VMC_OLD);
    else if (take(&at, "Metaspace: "))
        take_change(&at, details, VMC_META);
    else if (take_through(&at, " Eden: ") && take_change(&at, details, VMC_EDEN) &&
             take(&at, " From: "))
        take_change(&at, details, VMC_SURVIVOR);
}

static enum log_event_kind parse_gc_line(struct log_parser *parser, const char *at,
                                         struct log_event *event) {
    /* The marking thread's lines fall among a pause's, and must not disturb them. */
    if (take(&at, "Concurrent ")) {
        event->cycle.type = VMC_TYPE_CONCURRENT;
        if (!take(&at, "Mark Cycle") && !take(&at, "Undo Cycle"))
            return LOG_NOTHING;
        return *at ? timed(at, event, LOG_CONCURRENT_END) : LOG_CONCURRENT_BEGIN;
    }
    if (!vmc_same_gc_id(&parser->details, &event->cycle))
        *parser = (struct log_parser){.details = event->cycle};
    if (!take(&at, "Pause ")) {
        parse_detail(parser, at);
        return LOG_NOTHING;
    }
    event->cycle = parser->details;
    *parser = (struct log_parser){0};
    return parse_pause(at, event);
}

bool log_parse_line(struct log_parser *parser, const char *line, struct log_event *event) {
    *event = (struct log_event){.cycle.size = sizeof event->cycle};
    uint64_t number;
    if (!take(&line, "[") || !take_number(&line, &event->time_ns) || !take_through(&line, "] "))
        return false;
    event->cycle.start_ns = event->time_ns;
    if (take(&line, "GC(") && take_number(&line, &number) && take(&line, ") ")) {
        VMC_SET(&event->cycle, VMC_GC_ID, number);
        event->kind = parse_gc_line(parser, line, event);
    } else if (take(&line, "Safepoint \"") && take_through(&line, "Reaching safepoint: ") &&
               take_number(&line, &number)) {
        VMC_SET(&event->cycle, VMC_SAFEPOINT_NS, number);
        event->kind = LOG_SAFEPOINT;
    }
    return event->kind != LOG_NOTHING;
}
