#include "source/shm/drafts.h"

#include "common/shm/metrics.h"

/* The VM's last published cycles, newest first. */
struct published {
    struct vmc_cycle_record records[DRAFTS_MAX];
    size_t count;
};

static void read_published(const struct object *object, struct published *published) {
    const struct vmc_ring *ring = &object->rings[VMC_PART_CYCLES];
    uint64_t next = vmc_ring_head(ring);
    published->count = 0;
    while (next > 0 && published->count < DRAFTS_MAX &&
           vmc_ring_read(ring, next - 1, &published->records[published->count],
                         sizeof *published->records)) {
        published->count++;
        next--;
    }
}

/* Whether the draft is one pause of a cycle that may have more. */
static bool is_partial(const struct vmc_cycle *draft) {
    return draft->type == VMC_TYPE_CONCURRENT ||
           (draft->type == VMC_TYPE_UNKNOWN && VMC_KNOWS(draft, VMC_GC_ID) &&
            !VMC_KNOWS(draft, VMC_HEAP_AFTER_BYTES));
}

static bool both_know(const struct vmc_cycle *a, const struct vmc_cycle *b, int metric) {
    return VMC_KNOWS(a, metric) && VMC_KNOWS(b, metric);
}

static bool is_same_cycle(const struct vmc_cycle *a, const struct vmc_cycle *b) {
    return vmc_same_gc_id(a, b) || vmc_same_serial(a, b);
}

/* For a record with neither id nor serial number. A thread can be delayed between any two readings
 * of the clock, so this compares no durations, only order: a pause starts before its cycle ends. */
static bool replaces_by_time(struct vmc_cycle_record *record, const struct vmc_cycle *draft) {
    const struct vmc_cycle *cycle = &record->cycle;
    if (draft->start_ns < cycle->start_ns)
        return true;
    if (cycle->type != VMC_TYPE_CONCURRENT)
        return draft->start_ns == cycle->start_ns || draft->start_ns < vmc_cycle_end_ns(cycle);
    /* Count the pauses instead, since a concurrent cycle's end may be unknown. */
    if (record->summary.pauses == 0)
        return false;
    record->summary.pauses--;
    return true;
}

static bool replaces_as_earlier(struct vmc_cycle_record *record, const struct vmc_cycle *draft) {
    const struct vmc_cycle *cycle = &record->cycle;
    if (both_know(cycle, draft, VMC_SERIAL))
        return draft->value[VMC_SERIAL] < cycle->value[VMC_SERIAL];
    if (both_know(cycle, draft, VMC_GC_ID))
        return draft->value[VMC_GC_ID] < cycle->value[VMC_GC_ID];
    return replaces_by_time(record, draft);
}

static bool is_replaced(struct published *published, const struct vmc_cycle *draft) {
    struct vmc_cycle_record *records = published->records;
    for (size_t i = 0; i < published->count; i++)
        if (is_same_cycle(&records[i].cycle, draft))
            return true;
    /* Concurrent cycles are published in order, and so are the others, but the two overlap. */
    for (size_t i = 0; i < published->count; i++)
        if (is_partial(draft) == (records[i].cycle.type == VMC_TYPE_CONCURRENT))
            return replaces_as_earlier(&records[i], draft);
    return false;
}

static void add_pause_to(struct vmc_cycle_record *cycle, const struct vmc_cycle_record *pause) {
    vmc_merge_pause(&cycle->cycle, &pause->cycle);
    cycle->summary.pauses++;
    cycle->summary.pause_ns += pause->summary.pause_ns;
    if (pause->summary.pause_ns > cycle->summary.pause_max_ns)
        cycle->summary.pause_max_ns = pause->summary.pause_ns;
}

static void add_draft(struct uncommitted *found, struct vmc_cycle_record draft) {
    if (draft.summary.pauses)
        found->pause_ns[found->pauses++] = draft.summary.pause_ns;
    else
        VMC_FORGET(&draft.cycle, VMC_WALL_NS);
    if (is_partial(&draft.cycle)) {
        VMC_FORGET(&draft.cycle, VMC_WALL_NS);
        for (size_t i = 0; i < found->count; i++)
            if (is_same_cycle(&found->cycles[i].cycle, &draft.cycle)) {
                add_pause_to(&found->cycles[i], &draft);
                return;
            }
    }
    found->cycles[found->count++] = draft;
}

/* Counts the values of `metric` between the last published cycle's and the last draft's that belong
 * to no cycle found. Returns false if the records lack that metric. */
static bool count_skipped(const struct published *published, const struct uncommitted *found,
                          int metric, uint64_t *skipped) {
    uint64_t first = 0, end = 0, present = 0;
    for (size_t i = 0; i < published->count; i++) {
        const struct vmc_cycle *cycle = &published->records[i].cycle;
        if (VMC_KNOWS(cycle, metric) && cycle->value[metric] >= first)
            first = cycle->value[metric] + 1;
    }
    for (size_t i = 0; i < found->count; i++) {
        const struct vmc_cycle *cycle = &found->cycles[i].cycle;
        if (!VMC_KNOWS(cycle, metric))
            return false;
        present += cycle->value[metric] >= first;
        end = cycle->value[metric] >= end ? cycle->value[metric] + 1 : end;
    }
    *skipped = end > first + present ? end - first - present : 0;
    /* Serial numbers start at 0, but after an attach the GC ids do not. */
    return first > 0 || (metric == VMC_SERIAL && published->count == 0);
}

static uint64_t count_lost(const struct published *published, const struct uncommitted *found,
                           uint64_t overwritten, uint64_t published_pauses) {
    uint64_t skipped;
    if (count_skipped(published, found, VMC_GC_ID, &skipped) ||
        count_skipped(published, found, VMC_SERIAL, &skipped))
        return skipped < overwritten ? skipped : overwritten;
    /* Each pause leaves a draft. */
    return overwritten > published_pauses ? overwritten - published_pauses : 0;
}

void drafts_read(const struct object *object, uint64_t published_pauses,
                 struct uncommitted *found) {
    static struct published published;
    const struct vmc_ring *ring = &object->rings[VMC_PART_DRAFTS];
    uint64_t head = vmc_ring_head(ring), next = 0, overwritten = 0;
    found->count = found->pauses = found->lost = 0;
    if (head == 0)
        return;
    read_published(object, &published);
    bool replaced_any = false;
    struct vmc_cycle_record draft;
    while (found->count < DRAFTS_MAX && found->pauses < DRAFTS_MAX &&
           vmc_ring_next(ring, head, &next, &overwritten, &draft, sizeof draft))
        if (is_replaced(&published, &draft.cycle))
            replaced_any = true;
        else
            add_draft(found, draft);
    /* A replaced draft proves that the publisher got past all the overwritten ones. */
    if (!replaced_any)
        found->lost = count_lost(&published, found, overwritten, published_pauses);
}
