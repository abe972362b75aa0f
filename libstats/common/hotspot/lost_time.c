#include "lost_time.h"

#include "common/os/text.h"

#include <string.h>

static const uint64_t half_life_ns = UINT64_C(30000000000), longest_life_ns = 2 * half_life_ns;

static uint64_t excess(uint64_t value, uint64_t over) {
    return value > over ? value - over : 0;
}

static uint64_t least(uint64_t a, uint64_t b) {
    return a < b ? a : b;
}

/* Returns how much of the span is new. Threads stall side by side and through safepoints, so the
 * sum of their stalls can be many times the time that has passed. */
static uint64_t add_span(struct lost_time *lost, uint64_t length_ns, uint64_t end_ns) {
    uint64_t start_ns = excess(end_ns, length_ns), counted_ns = 0;
    if (start_ns < lost->forgotten_until_ns)
        start_ns = least(lost->forgotten_until_ns, end_ns);
    /* Lines come in the order of their ends, give or take the time that it takes to write one. */
    for (; lost->span_count && lost->spans[lost->span_count - 1].end_ns >= start_ns;
         lost->span_count--) {
        uint64_t from_ns = lost->spans[lost->span_count - 1].start_ns;
        uint64_t to_ns = lost->spans[lost->span_count - 1].end_ns;
        counted_ns += to_ns - from_ns;
        start_ns = least(start_ns, from_ns);
        end_ns = to_ns > end_ns ? to_ns : end_ns;
    }
    if (lost->span_count == LOST_TIME_SPANS) {
        lost->forgotten_until_ns = lost->spans[0].end_ns;
        memmove(lost->spans, lost->spans + 1, --lost->span_count * sizeof *lost->spans);
    }
    lost->spans[lost->span_count].start_ns = start_ns;
    lost->spans[lost->span_count++].end_ns = end_ns;
    return end_ns - start_ns - counted_ns;
}

/* A paced thread may sleep through a safepoint, which has been counted already. */
static void add_pacing(struct lost_time *lost, const struct log_event *event) {
    uint64_t stopped_ns = lost->sync_ns + lost->safepoint_ns;
    uint64_t running_ns = excess(event->period_ns, stopped_ns - lost->stopped_at_pacing_ns);
    uint64_t paced_ns = lost->missed_pacing ? 0 : least(event->length_ns, running_ns);
    lost->stall_ns += paced_ns;
    lost->stalls += paced_ns > 0;
    lost->stopped_at_pacing_ns = stopped_ns;
    lost->missed_pacing = false;
}

bool lost_time_is_gc_operation(const char *name) {
    static const char *const prefixes[] = {"G1",       "CGC_",       "CMS_",    "GenCollect", "Z",
                                           "Parallel", "Shenandoah", "Collect", "Serial",     "X"};
    for (size_t i = 0; i < sizeof prefixes / sizeof *prefixes; i++)
        if (strncmp(name, prefixes[i], strlen(prefixes[i])) == 0)
            return true;
    return false;
}

static void age_operations(struct lost_time *lost, uint64_t now_ns) {
    uint64_t halvings = excess(now_ns, lost->halved_ns) / half_life_ns;
    lost->halved_ns += halvings * half_life_ns;
    for (size_t i = 0; halvings && i < LOST_TIME_OPERATIONS; i++)
        lost->operations[i].recent_ns >>= least(halvings, 63);
}

/* A new name replaces the one that has cost the least lately. */
static struct vm_operation *find_operation(struct lost_time *lost, const char *name) {
    struct vm_operation *cheapest = lost->operations;
    for (size_t i = 0; i < LOST_TIME_OPERATIONS; i++) {
        struct vm_operation *operation = &lost->operations[i];
        if (strcmp(operation->name, name) == 0)
            return operation;
        if (cheapest->count && (!operation->count || operation->recent_ns < cheapest->recent_ns))
            cheapest = operation;
    }
    *cheapest = (struct vm_operation){0};
    vmci_copy_text(cheapest->name, sizeof cheapest->name, name);
    return cheapest;
}

void lost_time_name_operation(struct lost_time *lost, const char *name, uint64_t length_ns,
                              uint64_t end_ns) {
    age_operations(lost, end_ns);
    struct vm_operation *operation = find_operation(lost, name);
    operation->count++;
    operation->total_ns += length_ns;
    operation->recent_ns += length_ns;
    if (length_ns >= operation->longest_ns ||
        excess(end_ns, operation->longest_end_ns) > longest_life_ns) {
        operation->longest_ns = length_ns;
        operation->longest_end_ns = end_ns;
    }
}

const struct vm_operation *lost_time_costliest(const struct lost_time *lost) {
    const struct vm_operation *costliest = lost->operations;
    for (size_t i = 1; i < LOST_TIME_OPERATIONS; i++)
        if (lost->operations[i].recent_ns > costliest->recent_ns)
            costliest = &lost->operations[i];
    return costliest->count ? costliest : NULL;
}

struct vmc_note lost_time_note(const struct vm_operation *operation) {
    struct vmc_note note = {.size = sizeof note,
                            .kind = VMC_NOTE_OPERATION,
                            .time_ns = operation->longest_end_ns,
                            .count = operation->count,
                            .total_ns = operation->total_ns,
                            .longest_ns = operation->longest_ns};
    vmci_copy_text(note.text, sizeof note.text, operation->name);
    return note;
}

/* A heap dump or a class histogram begins with a GC, which counts as a pause. */
static void add_safepoint(struct lost_time *lost, const struct log_event *event) {
    uint64_t sync_ns = event->cycle.value[VMC_SAFEPOINT_NS];
    lost->sync_ns += sync_ns;
    lost->safepoint_ns += event->length_ns;
    add_span(lost, sync_ns + event->length_ns, event->time_ns);
    if (*event->operation && !lost_time_is_gc_operation(event->operation)) {
        uint64_t length_ns = excess(event->length_ns, lost->open_pause_ns);
        lost->operation_ns += length_ns;
        lost_time_name_operation(lost, event->operation, length_ns, event->time_ns);
    }
    lost->open_pause_ns = 0;
}

void lost_time_add_event(struct lost_time *lost, const struct log_event *event) {
    if (event->kind == LOG_PAUSE) {
        lost->open_pause_ns += event->cycle.value[VMC_WALL_NS];
    } else if (event->kind == LOG_SAFEPOINT) {
        add_safepoint(lost, event);
    } else if (event->kind == LOG_STALL) {
        lost->stall_ns += add_span(lost, event->length_ns, event->time_ns);
        lost->stalls++;
    } else if (event->kind == LOG_PACING) {
        add_pacing(lost, event);
    } else if (event->kind == LOG_GAP) {
        lost->open_pause_ns = 0;
        lost->missed_pacing = true;
    }
}
