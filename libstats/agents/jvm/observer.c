#include "observer.h"

#include "common/hotspot/internals.h"
#include "counters.h"
#include "g1_cleanup.h"
#include "g1_evacuation.h"
#include "heap.h"
#include "large_alloc_figure.h"
#include "pause_ids.h"
#include "pause_kind.h"
#include "pause_queue.h"
#include "pause_usage.h"

#include <stdatomic.h>

static vmc_vm *vm;
static struct collector collector;

static struct pause_sample at_start;
static struct unreported_gcs unreported_at_start;

static _Atomic uint64_t epoch, total_pause_ns;

/* The JVM's counts when the agent started, plus what the observed pauses have added. The worker
 * loads them between two loads of `epoch`. */
static struct { _Atomic uint64_t collections, pauses[PAUSE_KINDS], young_ns; } reported;

static void add_reported(const struct pause_sample *from, const struct pause_sample *to) {
    reported.collections += to->heap_epoch / 2 - from->heap_epoch / 2;
    reported.young_ns += to->counts.time_ns[PAUSE_YOUNG] - from->counts.time_ns[PAUSE_YOUNG];
    for (int kind = 0; kind < PAUSE_KINDS; kind++)
        reported.pauses[kind] += to->counts.pauses[kind] - from->counts.pauses[kind];
}

static void read_counts(struct pause_sample *sample) {
    sample->has_next_id = internals_next_gc_id(&sample->next_id);
    sample->heap_epoch = heap_epoch();
    if (!collector.is_concurrent)
        sample->counts = counters_gc_counts();
}

void observer_init(vmc_vm *own_vm, struct collector running, uint64_t first_id) {
    vm = own_vm;
    collector = running;
    pause_usage_init(collector);
    pause_kind_init(collector, first_id != 0);
    pause_ids_init(collector, first_id);
    pause_queue_init();
    g1_evacuation_init(collector);
    large_alloc_figure_init(collector, first_id != 0);
    struct pause_sample now = {0};
    read_counts(&now);
    add_reported(&(struct pause_sample){0}, &now);
}

static void read_jvm(struct pause_sample *sample, enum heap_phase phase) {
    read_counts(sample);
    sample->has_classes = counters_classes(&sample->loaded_classes, &sample->unloaded_classes);
    sample->humongous_bytes = heap_humongous_bytes(&sample->humongous_is_exact);
    sample->has_full_collections = heap_full_collections(&sample->full_collections);
    sample->sizes = heap_measure(phase);
}

static struct unreported_gcs find_unreported(const struct pause_sample *now) {
    struct unreported_gcs found = {0};
    if (collector.has_regions)
        return found;
    found.time_ns = now->time_ns;
    found.collections = now->heap_epoch / 2 - reported.collections;
    found.young_ns = now->counts.time_ns[PAUSE_YOUNG] - reported.young_ns;
    for (int kind = 0; kind < PAUSE_KINDS; kind++)
        found.pauses[kind] = now->counts.pauses[kind] - reported.pauses[kind];
    /* CMS counts the pauses of its marking as full GCs, just outside the JVMTI events. */
    if (collector.kind == COLLECTOR_CMS && now->counts.known)
        found.pauses[PAUSE_FULL] = found.collections - found.pauses[PAUSE_YOUNG];
    if (now->has_next_id) {
        found.first_id = pause_ids_first_unclaimed();
        found.next_id = now->next_id;
    }
    if (found.collections && counters_cause_starts_with("No GC")) {
        counters_copy_cause(found.cause, sizeof found.cause);
        found.last_full_ns = now->counts.last_full_ns;
    }
    return found;
}

bool observer_read_unreported(struct unreported_gcs *found) {
    uint64_t paused = observer_epoch(), collected = heap_epoch();
    struct pause_sample now = {.time_ns = vmc_now()};
    /* The two fences keep the JVM's counts, which are plain loads, between the epochs' loads. */
    atomic_thread_fence(memory_order_acquire);
    read_counts(&now);
    *found = find_unreported(&now);
    atomic_thread_fence(memory_order_acquire);
    return (paused | collected) % 2 == 0 && observer_epoch() == paused &&
           heap_epoch() == collected && !pause_queue_peek();
}

void observer_pause_started(void) {
    atomic_fetch_add(&epoch, 1);
    /* Whoever sees a size that this GC changes must then see the odd epoch. On ARM the add alone
     * lets later stores pass it. */
    atomic_thread_fence(memory_order_release);
    pause_kind_see_start();
    read_jvm(&at_start, HEAP_PAUSE_START);
    pause_usage_begin();
    at_start.time_ns = vmc_now();
    unreported_at_start = find_unreported(&at_start);
    vmc_pause_begin(vm, at_start.time_ns);
}

static void set_sizes(struct vmc_cycle *whole, const struct vmc_gauges *after) {
    for (int space = 0; space < VMC_SPACES; space++) {
        VMC_COPY(whole, VMC_BEFORE(space), &at_start.sizes, VMC_GAUGE_USED(space));
        VMC_COPY(whole, VMC_AFTER(space), after, VMC_GAUGE_USED(space));
        VMC_COPY(whole, VMC_COMMITTED(space), after, VMC_GAUGE_COMMITTED(space));
    }
    VMC_COPY(whole, VMC_HEAP_MAX_BYTES, after, VMC_GAUGE_HEAP_MAX_BYTES);
    VMC_COPY(whole, VMC_OLD_MAX_BYTES, after, VMC_GAUGE_OLD_MAX_BYTES);
}

static void set_g1_figures(struct pause *pause, const struct pause_sample *end) {
    uint64_t freed = at_start.humongous_bytes - end->humongous_bytes;
    pause->humongous_freed_bytes = freed && !end->humongous_is_exact ? PAUSE_UNKNOWN_BYTES : freed;
    pause->cleanups_before = g1_cleanup_read();
    bool failed;
    if (heap_region_bytes())
        VMC_SET(&pause->whole, VMC_HUMONGOUS_BYTES, at_start.humongous_bytes);
    if (g1_evacuation_read(&failed))
        VMC_SET(&pause->whole, VMC_EVACUATION_FAILED, failed);
}

static void set_classes(struct vmc_cycle *whole, const struct pause_sample *end) {
    if (end->has_classes) {
        VMC_SET(whole, VMC_CLASSES_LOADED, end->loaded_classes);
        VMC_SET(whole, VMC_CLASSES_UNLOADED, end->unloaded_classes - at_start.unloaded_classes);
    }
}

/* The counter covers all safepoints, so it is usable only if no other came since the last pause. */
static void set_time_to_safepoint(struct vmc_cycle *whole) {
    static uint64_t count_before = UINT64_MAX / 2, sync_before_ns;
    uint64_t count, sync_ns;
    if (counters_safepoints(&count, &sync_ns) && count - count_before <= 1)
        VMC_SET(whole, VMC_SAFEPOINT_NS, sync_ns - sync_before_ns);
    count_before = count;
    sync_before_ns = sync_ns;
}

/* The JVM may be killed before the worker runs again, so the segment gets drafts at once. */
static void publish_drafts(const struct pause *pause) {
    struct vmc_cycle drafts[PAUSE_MAX_COLLECTIONS];
    size_t count = pause_split(pause, drafts);
    for (struct vmc_cycle *draft = drafts; draft < drafts + count; draft++) {
        if (collector.is_concurrent) {
            if (!VMC_KNOWS(draft, VMC_GC_ID))
                return;
            draft->type = pause_cycle_type(draft, collector);
            VMC_FORGET(draft, VMC_CLASSES_UNLOADED); /* they unload classes between their pauses */
        }
        vmc_publish_draft(vm, draft);
    }
}

void observer_pause_finished(void) {
    /* The events were enabled in the middle of this pause. */
    if (observer_epoch() % 2 == 0)
        return;
    struct pause_sample end = {.time_ns = vmc_now()};
    struct pause pause = {.whole = {.size = sizeof pause.whole, .start_ns = at_start.time_ns},
                          .unreported_before = unreported_at_start,
                          .classes_unloaded_before = at_start.unloaded_classes};
    pause_usage_end(&pause);
    read_jvm(&end, HEAP_PAUSE_END);
    struct allocation failed;
    if (internals_failed_allocation(&failed)) {
        VMC_SET(&pause.whole, VMC_REQUESTED_BYTES, failed.bytes);
        heap_subtract_object(&end.sizes, failed.retried_at, failed.bytes);
    }
    set_sizes(&pause.whole, &end.sizes);
    set_g1_figures(&pause, &end);
    set_classes(&pause.whole, &end);
    VMC_SET(&pause.whole, VMC_WALL_NS, end.time_ns - at_start.time_ns);
    total_pause_ns += end.time_ns - at_start.time_ns;
    set_time_to_safepoint(&pause.whole);
    pause_kind_classify(&pause, &at_start, &end);
    add_reported(&at_start, &end);
    if (pause_ids_identify(&pause, &at_start, &end)) {
        large_alloc_figure_see_pause(&pause);
        uint64_t new_cycles = pause_ids_assign_serials(&pause);
        publish_drafts(&pause);
        pause_queue_push(&pause, new_cycles);
    }
    vmc_pause_end(vm);
    atomic_fetch_add(&epoch, 1);
}

void observer_read_totals(uint64_t *pauses, uint64_t *pause_ns) {
    *pauses = observer_epoch() / 2;
    *pause_ns = total_pause_ns;
}

uint64_t observer_epoch(void) {
    return atomic_load(&epoch);
}
