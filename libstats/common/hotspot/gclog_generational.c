/* The unified log's lines of Serial, Parallel, CMS and G1. */
#include "gclog_collectors.h"
#include "pause.h"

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

enum log_event_kind gclog_parse_generational(struct log_parser *parser, const char *at,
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
