#include "pause.h"

#include <string.h>

enum {
    LOG_ROUNDING_BYTES = 3 * 1024 /* the heap is the sum of three spaces, each in kilobytes */
};

struct collection {
    enum vmc_cycle_type type;
    uint64_t length_ns;
};

/* True if the collector declined to run, as it does while JNI code pins the heap. */
static bool is_empty(const struct pause *pause) {
    if (pause->in_concurrent_cycle)
        return false;
    if (pause->counts.known)
        return pause->counts.pauses[PAUSE_YOUNG] + pause->counts.pauses[PAUSE_FULL] == 0;
    return VMC_KNOWS(&pause->whole, VMC_GC_ID) ? pause->gc_ids == 0 : pause->collected_nothing;
}

/* The counters can time one young GC and two full ones separately, which is all that a failed
 * allocation can cause. Without counters, the last collection gets the whole pause. */
static size_t list_collections(const struct pause *pause,
                               struct collection list[PAUSE_MAX_COLLECTIONS]) {
    const struct gc_counts *counts = &pause->counts;
    uint64_t young = counts->pauses[PAUSE_YOUNG], full = counts->pauses[PAUSE_FULL];
    uint64_t wall_ns = pause->whole.value[VMC_WALL_NS], young_ns = counts->time_ns[PAUSE_YOUNG];
    if (is_empty(pause))
        return 0;
    if (pause->in_concurrent_cycle) {
        bool has_young = young == 1 && young_ns < wall_ns;
        list[0] = (struct collection){VMC_TYPE_CONCURRENT, wall_ns - (has_young ? young_ns : 0)};
        list[1] = (struct collection){VMC_TYPE_YOUNG, young_ns};
        return 1 + has_young;
    }
    /* CMS on JDK 8 counts a young GC that it abandoned at once, but gives it no id. */
    if (young == 1 && full && pause->gc_ids == full)
        young = 0;
    if (young > 1 || full > 2 || young + full < 2) {
        enum vmc_cycle_type type = young ? pause->young_type : VMC_TYPE_UNKNOWN;
        list[0] = (struct collection){full ? VMC_TYPE_FULL : type, wall_ns};
        return 1;
    }
    size_t count = 0;
    if (young)
        list[count++] = (struct collection){VMC_TYPE_YOUNG, counts->known ? young_ns : 0};
    if (full == 2)
        list[count++] = (struct collection){
            VMC_TYPE_FULL, counts->known ? counts->time_ns[PAUSE_FULL] - counts->last_full_ns : 0};
    list[count++] =
        (struct collection){VMC_TYPE_FULL, counts->known ? counts->last_full_ns : wall_ns};
    return count;
}

size_t pause_count_collections(const struct pause *pause) {
    struct collection list[PAUSE_MAX_COLLECTIONS];
    return list_collections(pause, list);
}

/* The log may show more or fewer collections than the counters did. They are aligned at the end,
 * so that publishing them all replaces every draft in the segment. */
static void assign_serial(const struct pause *pause, size_t index, size_t count,
                          struct vmc_cycle *cycle) {
    size_t counted = pause_count_collections(pause);
    if (!VMC_KNOWS(&pause->whole, VMC_SERIAL))
        return;
    uint64_t first = pause->whole.value[VMC_SERIAL];
    if (pause->in_concurrent_cycle && index < counted)
        VMC_SET(cycle, VMC_SERIAL, index == 0 ? first : pause->enclosed_serial);
    else if (!pause->in_concurrent_cycle && index + counted >= count)
        VMC_SET(cycle, VMC_SERIAL, first + index + counted - count);
}

static void assign_gc_id(const struct pause *pause, size_t index, size_t count,
                         struct vmc_cycle *cycle) {
    if (!VMC_KNOWS(&pause->whole, VMC_GC_ID))
        return;
    uint64_t first = pause->whole.value[VMC_GC_ID];
    /* Without a full GC, an extra id is one that the CMS thread took during the pause. */
    if (index == 0 && (pause->in_concurrent_cycle || pause->counts.pauses[PAUSE_FULL] == 0))
        VMC_SET(cycle, VMC_GC_ID, first);
    else if (pause->in_concurrent_cycle && pause->enclosed_id != PAUSE_UNKNOWN_ID)
        VMC_SET(cycle, VMC_GC_ID, pause->enclosed_id);
    else if (!pause->in_concurrent_cycle && pause->gc_ids >= count)
        VMC_SET(cycle, VMC_GC_ID, first + pause->gc_ids - count + index);
}

/* Serial and Parallel may allocate or expand the heap between the collection and the end of the
 * pause. So where they logged their generations, the measured size may only add the bytes that
 * the log rounded off. */
static void refine_size(struct vmc_cycle *logged, const struct vmc_cycle *whole, int metric) {
    if (!VMC_KNOWS(logged, VMC_OLD_AFTER_BYTES) || !VMC_KNOWS(logged, metric) ||
        whole->value[metric] - logged->value[metric] < LOG_ROUNDING_BYTES)
        VMC_COPY(logged, metric, whole, metric);
}

void pause_apportion(const struct pause *pause, size_t index, size_t count,
                     struct vmc_cycle *cycle) {
    static const int for_all[] = {VMC_REQUESTED_BYTES, VMC_HEAP_MAX_BYTES, VMC_OLD_MAX_BYTES};
    static const int for_last[] = {VMC_CPU_NS, VMC_MINOR_FAULTS, VMC_MAJOR_FAULTS,
                                   VMC_CLASSES_LOADED, VMC_CLASSES_UNLOADED};
    const struct vmc_cycle *whole = &pause->whole;
    bool first = index == 0, last = index + 1 == count;
    assign_serial(pause, index, count, cycle);
    if (!*cycle->cause)
        memcpy(cycle->cause, whole->cause, sizeof cycle->cause);
    for (size_t i = 0; i < sizeof for_all / sizeof *for_all; i++)
        VMC_COPY(cycle, for_all[i], whole, for_all[i]);
    for (size_t i = 0; last && i < sizeof for_last / sizeof *for_last; i++)
        VMC_COPY(cycle, for_last[i], whole, for_last[i]);
    if (first) {
        VMC_COPY(cycle, VMC_HUMONGOUS_BYTES, whole, VMC_HUMONGOUS_BYTES);
        VMC_COPY(cycle, VMC_LARGE_ALLOC_BYTES, whole, VMC_LARGE_ALLOC_BYTES);
    }
    if (pause_evacuates(cycle))
        VMC_COPY(cycle, VMC_EVACUATION_FAILED, whole, VMC_EVACUATION_FAILED);
    for (int space = 0; space < VMC_SPACES; space++) {
        if (first)
            VMC_COPY(cycle, VMC_BEFORE(space), whole, VMC_BEFORE(space));
        if (last) {
            refine_size(cycle, whole, VMC_AFTER(space));
            refine_size(cycle, whole, VMC_COMMITTED(space));
        }
    }
    /* Only a full GC unloads classes, so a young GC that starts the pause still has them all. */
    if (first && !last && cycle->type == VMC_TYPE_YOUNG && VMC_KNOWS(whole, VMC_CLASSES_LOADED)) {
        VMC_SET(cycle, VMC_CLASSES_LOADED,
                whole->value[VMC_CLASSES_LOADED] + whole->value[VMC_CLASSES_UNLOADED]);
        VMC_SET(cycle, VMC_CLASSES_UNLOADED, 0);
    }
}

size_t pause_split(const struct pause *pause, struct vmc_cycle cycles[PAUSE_MAX_COLLECTIONS]) {
    const struct vmc_cycle *whole = &pause->whole;
    struct collection list[PAUSE_MAX_COLLECTIONS];
    size_t count = list_collections(pause, list);
    uint64_t start_ns = whole->start_ns;
    bool is_ergonomic =
        pause->counts.full_followed_young && strcmp(whole->cause, CAUSE_ALLOCATION_FAILURE) == 0;
    for (size_t i = 0; i < count; i++) {
        struct vmc_cycle *cycle = &cycles[i];
        *cycle =
            (struct vmc_cycle){.size = sizeof *cycle, .type = list[i].type, .start_ns = start_ns};
        /* A young GC inside Remark runs at its start. */
        start_ns += pause->in_concurrent_cycle ? 0 : list[i].length_ns;
        VMC_SET(cycle, VMC_WALL_NS, list[i].length_ns);
        assign_gc_id(pause, i, count, cycle);
        if (VMC_KNOWS(whole, VMC_SAFEPOINT_NS))
            VMC_SET(cycle, VMC_SAFEPOINT_NS, i == 0 ? whole->value[VMC_SAFEPOINT_NS] : 0);
        if (is_ergonomic && cycle->type == VMC_TYPE_FULL) {
            strcpy(cycle->cause, CAUSE_ERGONOMICS);
            is_ergonomic = false;
        }
        pause_apportion(pause, i, count, cycle);
        pause_derive_metrics(cycle, pause->humongous_freed_bytes);
    }
    return count;
}

size_t pause_split_unreported(const struct unreported_gcs *before, const struct unreported_gcs *now,
                              struct vmc_cycle cycles[PAUSE_KINDS], uint64_t *lost) {
    uint64_t young = now->pauses[PAUSE_YOUNG] - before->pauses[PAUSE_YOUNG];
    uint64_t full = now->pauses[PAUSE_FULL] - before->pauses[PAUSE_FULL];
    struct collection list[PAUSE_KINDS] = {{VMC_TYPE_YOUNG, now->young_ns - before->young_ns},
                                           {VMC_TYPE_FULL, full ? now->last_full_ns : 0}};
    if (young + full == 0 || young > 1 || full > 1 || (full && !now->last_full_ns)) {
        *lost = young + full ? young + full : now->collections - before->collections;
        return 0;
    }
    uint64_t id = now->first_id > before->next_id ? now->first_id : before->next_id;
    bool has_ids = id + young + full <= now->next_id;
    uint64_t start_ns = now->time_ns - list[PAUSE_YOUNG].length_ns - list[PAUSE_FULL].length_ns;
    size_t count = 0;
    for (const struct collection *next = list; next < list + PAUSE_KINDS; next++) {
        if (!next->length_ns)
            continue;
        struct vmc_cycle *cycle = &cycles[count++];
        *cycle =
            (struct vmc_cycle){.size = sizeof *cycle, .type = next->type, .start_ns = start_ns};
        VMC_SET(cycle, VMC_WALL_NS, next->length_ns);
        start_ns += next->length_ns;
        if (has_ids)
            VMC_SET(cycle, VMC_GC_ID, id++);
        memcpy(cycle->cause, now->cause, sizeof cycle->cause);
    }
    return count;
}

enum vmc_cycle_type pause_cycle_type(const struct vmc_cycle *pause, struct collector collector) {
    bool is_certain = !collector.is_concurrent ||
                      (!collector.generational &&
                       (!collector.may_degenerate || strcmp(pause->cause, "Concurrent GC") == 0));
    return is_certain ? VMC_TYPE_CONCURRENT : VMC_TYPE_UNKNOWN;
}

bool pause_evacuates(const struct vmc_cycle *cycle) {
    return cycle->type != VMC_TYPE_FULL && cycle->type != VMC_TYPE_CONCURRENT;
}

void pause_derive_metrics(struct vmc_cycle *cycle, uint64_t humongous_freed_bytes) {
    /* A marking has the cause of the pause that started it, and must not count a second time. */
    if (cycle->type != VMC_TYPE_CONCURRENT && strcmp(cycle->cause, CAUSE_HUMONGOUS) == 0)
        cycle->flags |= VMC_CYCLE_HUMONGOUS;
    /* For System.gc(), Parallel also runs a young GC, and G1 one that starts the marking. */
    if ((cycle->type == VMC_TYPE_FULL || cycle->type == VMC_TYPE_CONCURRENT) &&
        strcmp(cycle->cause, CAUSE_SYSTEM_GC) == 0)
        cycle->flags |= VMC_CYCLE_EXPLICIT;
    /* A mixed or full GC also frees and moves old objects, which hides what it promoted. */
    if (cycle->type == VMC_TYPE_YOUNG && !VMC_KNOWS(cycle, VMC_PROMOTED_BYTES) &&
        VMC_KNOWS(cycle, VMC_OLD_BEFORE_BYTES) && VMC_KNOWS(cycle, VMC_OLD_AFTER_BYTES) &&
        humongous_freed_bytes != PAUSE_UNKNOWN_BYTES) {
        uint64_t before = cycle->value[VMC_OLD_BEFORE_BYTES];
        uint64_t after = cycle->value[VMC_OLD_AFTER_BYTES] + humongous_freed_bytes;
        VMC_SET(cycle, VMC_PROMOTED_BYTES, after > before ? after - before : 0);
    }
}
