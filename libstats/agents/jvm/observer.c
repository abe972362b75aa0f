#include "observer.h"

#include "common/hotspot/internals.h"
#include "common/os/process.h"
#include "counters.h"
#include "g1_cleanup.h"
#include "g1_evacuation.h"
#include "gc_threads.h"
#include "heap.h"
#include "large_alloc_figure.h"

#include <stdatomic.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>

enum {
    QUEUE_LENGTH = 512
};

struct sample {
    uint64_t time_ns, cpu_ns;
    bool has_usage, has_next_id, has_classes, has_full_collections, humongous_is_exact;
    struct rusage usage;
    uint32_t next_id, full_collections;
    uint64_t loaded_classes, unloaded_classes, humongous_bytes, heap_epoch;
    struct gc_counts counts;
    struct vmc_gauges sizes;
};

static vmc_vm *vm;
static struct collector collector;
static uint64_t first_id;
static size_t reported_marking_pauses;

/* What can only be read as the pause starts. */
static struct sample at_start;
static struct {
    bool in_concurrent_cycle, knows_mixed, is_mixed, reads_usage;
    uint64_t gc_threads_number;
    struct unreported_gcs unreported;
} started;

/* GC ids that no pause has used: the next one, and the latest that was skipped. */
static _Atomic uint64_t unclaimed_id;
static uint64_t skipped_id = PAUSE_UNKNOWN_ID;
static uint64_t next_serial, overflowed;

static uint64_t last_marking_ns;
static _Atomic uint64_t epoch, young_only_ns, total_pause_ns;

/* The JVM's counts when the agent started, plus what the observed pauses have added. The worker
 * loads them between two loads of `epoch`. */
static struct { _Atomic uint64_t collections, pauses[PAUSE_KINDS], young_ns; } reported;

static struct pause queue[QUEUE_LENGTH];
/* Each has one writer, which may load it relaxed. The other side acquires what it releases. */
static _Atomic uint64_t pushed, popped;

static void add_reported(const struct sample *from, const struct sample *to) {
    reported.collections += to->heap_epoch / 2 - from->heap_epoch / 2;
    reported.young_ns += to->counts.time_ns[PAUSE_YOUNG] - from->counts.time_ns[PAUSE_YOUNG];
    for (int kind = 0; kind < PAUSE_KINDS; kind++)
        reported.pauses[kind] += to->counts.pauses[kind] - from->counts.pauses[kind];
}

static void read_counts(struct sample *sample) {
    sample->has_next_id = internals_next_gc_id(&sample->next_id);
    sample->heap_epoch = heap_epoch();
    if (!collector.is_concurrent)
        sample->counts = counters_gc_counts();
}

void observer_init(vmc_vm *own_vm, struct collector running, uint64_t first_gc_id) {
    vm = own_vm;
    collector = running;
    first_id = first_gc_id;
    gc_threads_init(collector);
    reported_marking_pauses = g1_cleanup_is_hidden(collector) ? 1 : 2;
    g1_evacuation_init(collector);
    large_alloc_figure_init(collector, first_id != 0);
    unclaimed_id = first_id;
    struct sample now = {0};
    read_counts(&now);
    add_reported(&(struct sample){0}, &now);
    /* If G1 has run before, it may be in the middle of its mixed GCs. */
    last_marking_ns = first_id != 0;
    /* Touch the queue now, or its page faults would be counted as the collector's. */
    explicit_bzero(queue, sizeof queue);
}

static bool uses(enum collector_kind kind) {
    return collector.kind == kind;
}

static bool cause_starts_with(const char *text) {
    const char *cause = counters_current_cause();
    return cause && strncmp(cause, text, strlen(text)) == 0;
}

/* The kernel adds up a process's usage thread by thread. That would make the pauses of ZGC and
 * Shenandoah many times as long. Other collectors pay it wherever gc_threads.h cannot measure. */
static bool is_usage_cheap(void) {
    return !collector.is_concurrent || !gc_threads_are_outnumbered() ||
           (collector.may_degenerate && cause_starts_with("Allocation Failure"));
}

static void read_usage(struct sample *sample) {
    /* Serial collects on this thread alone, so the compiler threads can be left out. */
    bool is_single_thread = uses(COLLECTOR_SERIAL);
    sample->has_usage =
        started.reads_usage &&
        getrusage(is_single_thread ? RUSAGE_THREAD : RUSAGE_SELF, &sample->usage) == 0;
    /* For one thread, getrusage's times are only as fresh as the last timer tick. */
    sample->cpu_ns = is_single_thread ? vmci_clock_ns(CLOCK_THREAD_CPUTIME_ID)
                                      : vmci_usage_cpu_ns(&sample->usage);
}

static void read_jvm(struct sample *sample, enum heap_phase phase) {
    read_counts(sample);
    sample->has_classes = counters_classes(&sample->loaded_classes, &sample->unloaded_classes);
    sample->humongous_bytes = heap_humongous_bytes(&sample->humongous_is_exact);
    sample->has_full_collections = heap_full_collections(&sample->full_collections);
    sample->sizes = heap_measure(phase);
}

static struct unreported_gcs find_unreported(const struct sample *now) {
    struct unreported_gcs found = {0};
    if (collector.has_regions)
        return found;
    found.time_ns = now->time_ns;
    found.collections = now->heap_epoch / 2 - reported.collections;
    found.young_ns = now->counts.time_ns[PAUSE_YOUNG] - reported.young_ns;
    for (int kind = 0; kind < PAUSE_KINDS; kind++)
        found.pauses[kind] = now->counts.pauses[kind] - reported.pauses[kind];
    /* CMS counts the pauses of its marking as full GCs, just outside the JVMTI events. */
    if (uses(COLLECTOR_CMS) && now->counts.known)
        found.pauses[PAUSE_FULL] = found.collections - found.pauses[PAUSE_YOUNG];
    if (now->has_next_id) {
        found.first_id = (uint32_t)unclaimed_id;
        found.next_id = now->next_id;
    }
    if (found.collections && cause_starts_with("No GC")) {
        counters_copy_cause(found.cause, sizeof found.cause);
        found.last_full_ns = now->counts.last_full_ns;
    }
    return found;
}

bool observer_read_unreported(struct unreported_gcs *found) {
    uint64_t paused = observer_epoch(), collected = heap_epoch();
    struct sample now = {.time_ns = vmc_now()};
    /* The two fences keep the JVM's counts, which are plain loads, between the epochs' loads. */
    atomic_thread_fence(memory_order_acquire);
    read_counts(&now);
    *found = find_unreported(&now);
    atomic_thread_fence(memory_order_acquire);
    return (paused | collected) % 2 == 0 && observer_epoch() == paused &&
           heap_epoch() == collected && !observer_peek();
}

void observer_pause_started(void) {
    atomic_fetch_add(&epoch, 1);
    /* Whoever sees a size that this GC changes must then see the odd epoch. On ARM the add alone
     * lets later stores pass it. */
    atomic_thread_fence(memory_order_release);
    started.in_concurrent_cycle =
        collector.is_concurrent || (uses(COLLECTOR_G1) && cause_starts_with("No GC")) ||
        (uses(COLLECTOR_CMS) &&
         (cause_starts_with("CMS Initial Mark") || cause_starts_with("CMS Final Remark")));
    started.knows_mixed = uses(COLLECTOR_G1) && internals_g1_is_mixed(&started.is_mixed);
    read_jvm(&at_start, HEAP_PAUSE_START);
    started.gc_threads_number = gc_threads_begin_pause();
    started.reads_usage = !started.gc_threads_number && is_usage_cheap();
    read_usage(&at_start);
    at_start.time_ns = vmc_now();
    started.unreported = find_unreported(&at_start);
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

static void set_g1_figures(struct vmc_cycle *whole) {
    bool failed;
    if (heap_region_bytes())
        VMC_SET(whole, VMC_HUMONGOUS_BYTES, at_start.humongous_bytes);
    if (g1_evacuation_read(&failed))
        VMC_SET(whole, VMC_EVACUATION_FAILED, failed);
}

static void set_costs(struct vmc_cycle *whole, const struct sample *end) {
    VMC_SET(whole, VMC_WALL_NS, end->time_ns - at_start.time_ns);
    if (started.gc_threads_number)
        VMC_SET(whole, VMC_CPU_NS, end->cpu_ns);
    if (at_start.has_usage && end->has_usage) {
        VMC_SET(whole, VMC_CPU_NS, end->cpu_ns - at_start.cpu_ns);
        VMC_SET(whole, VMC_MINOR_FAULTS, end->usage.ru_minflt - at_start.usage.ru_minflt);
        VMC_SET(whole, VMC_MAJOR_FAULTS, end->usage.ru_majflt - at_start.usage.ru_majflt);
    }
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

/* For a JVM without symbols. Only a marking pause leaves eden in use, or reuses an id. A Remark
 * that finds eden empty does neither. But where G1 sets the heap's "GC active" flag before the
 * start event of a young GC, it sets it only after that of a Remark. */
static bool infer_g1_marking(const struct sample *end) {
    static uint64_t newest_id_plus_one;
    static bool young_gcs_start_active;
    uint32_t id;
    if (end->has_next_id || !internals_current_gc_id(&id))
        return false;
    bool is_old_id = id < newest_id_plus_one;
    newest_id_plus_one = is_old_id ? newest_id_plus_one : id + UINT64_C(1);
    uint64_t eden = end->sizes.value[VMC_GAUGE_EDEN_USED_BYTES];
    if (is_old_id || (eden > 0 && eden == at_start.sizes.value[VMC_GAUGE_EDEN_USED_BYTES]))
        return true;
    if (!end->has_full_collections || end->full_collections != at_start.full_collections)
        return false;
    bool started_active = at_start.heap_epoch % 2;
    young_gcs_start_active |= started_active;
    return young_gcs_start_active && !started_active;
}

/* For a JVM without perf counters. G1 counts its Cleanup among the collections, but takes no id for
 * it. JDK 25 counts Remark too, which may be the first pause after its marking took one. */
static bool infer_concurrent_pause(const struct sample *end, bool collected_nothing) {
    static uint64_t next_id_before = UINT64_MAX;
    bool took_no_id = end->has_next_id && end->next_id == next_id_before;
    next_id_before = end->next_id;
    if (!uses(COLLECTOR_G1))
        return uses(COLLECTOR_CMS) && collected_nothing;
    return infer_g1_marking(end) || collected_nothing || took_no_id || internals_g1_is_remarking();
}

/* Serial and CMS count a young GC and the full one that it led to as one, but give each an id. */
static void count_without_counters(struct pause *pause, const struct sample *end) {
    uint64_t full = end->full_collections - at_start.full_collections;
    uint64_t all = end->has_next_id && !uses(COLLECTOR_G1)
                       ? end->next_id - at_start.next_id
                       : end->heap_epoch / 2 - at_start.heap_epoch / 2;
    pause->counts.pauses[PAUSE_FULL] = full;
    pause->counts.pauses[PAUSE_YOUNG] = full == 0 || all > full;
}

static void classify(struct pause *pause, const struct sample *end) {
    pause->counts = end->counts;
    for (int kind = 0; kind < PAUSE_KINDS; kind++) {
        pause->counts.pauses[kind] -= at_start.counts.pauses[kind];
        pause->counts.time_ns[kind] -= at_start.counts.time_ns[kind];
    }
    bool collected_nothing = end->heap_epoch / 2 == at_start.heap_epoch / 2;
    pause->in_concurrent_cycle =
        started.in_concurrent_cycle ||
        (!counters_current_cause() && infer_concurrent_pause(end, collected_nothing));
    pause->collected_nothing = collected_nothing && end->has_full_collections;
    bool is_g1_marking = pause->in_concurrent_cycle && uses(COLLECTOR_G1);
    /* ZGC and Shenandoah count a cycle in its first pause, which holds no young GC of its own. */
    bool counts_collections = !is_g1_marking && !collector.is_concurrent;
    if (!end->counts.known && end->has_full_collections && !collected_nothing && counts_collections)
        count_without_counters(pause, end);
    if (!is_g1_marking)
        counters_copy_cause(pause->whole.cause, sizeof pause->whole.cause);
    /* Mixed GCs follow a marking cycle, and a full GC cancels them. */
    if (pause->in_concurrent_cycle)
        last_marking_ns = end->time_ns;
    else if (pause->counts.pauses[PAUSE_FULL])
        last_marking_ns = 0;
    pause->young_type = started.is_mixed ? VMC_TYPE_MIXED : VMC_TYPE_YOUNG;
    if (uses(COLLECTOR_G1) && !started.knows_mixed && last_marking_ns > atomic_load(&young_only_ns))
        pause->young_type = VMC_TYPE_UNKNOWN;
}

/* Without symbols, G1's use lacks the region that is being filled. A marking pause leaves that
 * region as it is, so its sizes after are no better than those before. */
static void forget_inexact_sizes(struct pause *pause) {
    if (uses(COLLECTOR_G1) && pause->in_concurrent_cycle &&
        !VMC_KNOWS(&pause->whole, VMC_HEAP_BEFORE_BYTES)) {
        VMC_FORGET(&pause->whole, VMC_HEAP_AFTER_BYTES);
        VMC_FORGET(&pause->whole, VMC_EDEN_AFTER_BYTES);
    }
}

/* On JDK 8 no thread stores a marking cycle's id. It is the latest id that no collection used: G1
 * takes it in the pause that starts the marking, and CMS on its own thread, at any time before. */
static void track_skipped_id(const struct pause *pause, const struct sample *end) {
    uint32_t ids = end->next_id - at_start.next_id;
    if (uses(COLLECTOR_G1)) {
        skipped_id = !pause->in_concurrent_cycle && ids ? at_start.next_id : skipped_id;
    } else if (!pause->in_concurrent_cycle && ids > 1 && pause->counts.pauses[PAUSE_FULL] == 0) {
        skipped_id = end->next_id - 1;
    } else if (at_start.next_id > unclaimed_id) {
        skipped_id = at_start.next_id - 1;
    }
    unclaimed_id = end->next_id;
}

static void find_id(struct pause *pause, const struct sample *end) {
    /* Other collections take their ids after the GarbageCollectionStart event. */
    bool has_id_at_start = pause->in_concurrent_cycle || uses(COLLECTOR_G1);
    uint32_t current;
    pause->gc_ids = 1;
    pause->enclosed_id = end->has_next_id ? at_start.next_id : PAUSE_UNKNOWN_ID;
    if (end->has_next_id)
        track_skipped_id(pause, end);
    if (has_id_at_start && internals_current_gc_id(&current)) {
        VMC_SET(&pause->whole, VMC_GC_ID, current);
    } else if (!end->has_next_id && uses(COLLECTOR_Z) && !collector.generational &&
               end->heap_epoch >= 2) {
        /* On JDK 11 the VM thread has no id yet, but the first pause of each cycle counts it. */
        VMC_SET(&pause->whole, VMC_GC_ID, end->heap_epoch / 2 - 1);
    } else if (!end->has_next_id) {
        pause->gc_ids = 0;
    } else if (!has_id_at_start) {
        VMC_SET(&pause->whole, VMC_GC_ID, at_start.next_id);
        pause->gc_ids = end->next_id - at_start.next_id;
    } else {
        bool is_marking = pause->in_concurrent_cycle && !collector.is_concurrent;
        VMC_SET(&pause->whole, VMC_GC_ID, is_marking ? skipped_id : at_start.next_id - 1);
    }
}

/* Sets the GC id. Returns false for a pause of a cycle that began before the agent started. */
static bool identify(struct pause *pause, const struct sample *end) {
    /* A young GC inside Remark that took no id was abandoned at once. */
    if (pause->in_concurrent_cycle && end->has_next_id && end->next_id == at_start.next_id)
        pause->counts.pauses[PAUSE_YOUNG] = 0;
    static bool saw_initial_mark;
    saw_initial_mark |= strcmp(pause->whole.cause, "CMS Initial Mark") == 0;
    find_id(pause, end);
    if (!saw_initial_mark && strcmp(pause->whole.cause, "CMS Final Remark") == 0)
        return false;
    if (!VMC_KNOWS(&pause->whole, VMC_GC_ID))
        return true;
    uint64_t id = pause->whole.value[VMC_GC_ID];
    if (first_id == PAUSE_UNKNOWN_ID)
        first_id = id + pause->in_concurrent_cycle;
    return !pause->in_concurrent_cycle || (id != PAUSE_UNKNOWN_ID && id >= first_id);
}

/* Without ids, a marking cycle is CMS's two pauses, or the one that G1 reports on JDK 8. */
static bool continues_marking(const struct pause *pause, const struct vmc_cycle *first,
                              size_t pauses_so_far) {
    if (pauses_so_far == 0 || VMC_KNOWS(&pause->whole, VMC_GC_ID))
        return vmc_same_gc_id(&pause->whole, first);
    return pauses_so_far < reported_marking_pauses &&
           strcmp(pause->whole.cause, "CMS Initial Mark") != 0;
}

/* Gives each cycle its serial number. Returns how many cycles begin with this pause. */
static uint64_t assign_serials(struct pause *pause) {
    static struct vmc_cycle marking;
    static size_t marking_pauses;
    struct vmc_cycle *whole = &pause->whole;
    uint64_t before = next_serial;
    if (collector.is_concurrent) {
        if (!VMC_KNOWS(whole, VMC_GC_ID))
            return 0;
        uint64_t serial = whole->value[VMC_GC_ID] - first_id;
        VMC_SET(whole, VMC_SERIAL, serial);
        next_serial = serial < next_serial ? next_serial : serial + 1;
    } else if (pause->in_concurrent_cycle) {
        if (!continues_marking(pause, &marking, marking_pauses)) {
            marking = *whole;
            marking_pauses = 0;
            VMC_SET(&marking, VMC_SERIAL, next_serial++);
        }
        marking_pauses++;
        VMC_COPY(whole, VMC_SERIAL, &marking, VMC_SERIAL);
        pause->enclosed_serial = next_serial;
        next_serial += pause_count_collections(pause) - 1;
    } else {
        /* G1 may still pause for a Cleanup that it had requested. */
        if (pause->counts.pauses[PAUSE_FULL] && uses(COLLECTOR_CMS))
            marking_pauses = 0;
        VMC_SET(whole, VMC_SERIAL, next_serial);
        next_serial += pause_count_collections(pause);
    }
    return next_serial - before;
}

static void enqueue(struct pause *pause, uint64_t new_cycles) {
    uint64_t position = atomic_load_explicit(&pushed, memory_order_relaxed);
    /* Acquire: the worker is done with a slot before it is written again. */
    if (position - atomic_load_explicit(&popped, memory_order_acquire) == QUEUE_LENGTH) {
        overflowed += new_cycles;
        return;
    }
    pause->overflowed_before = overflowed;
    overflowed = 0;
    queue[position % QUEUE_LENGTH] = *pause;
    atomic_store_explicit(&pushed, position + 1, memory_order_release);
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
    struct sample end = {.time_ns = vmc_now()};
    read_usage(&end);
    if (started.gc_threads_number)
        end.cpu_ns = gc_threads_end_pause();
    read_jvm(&end, HEAP_PAUSE_END);
    uint64_t humongous_freed = at_start.humongous_bytes - end.humongous_bytes;
    struct pause pause = {.whole = {.size = sizeof pause.whole, .start_ns = at_start.time_ns},
                          .humongous_freed_bytes = humongous_freed && !end.humongous_is_exact
                                                       ? PAUSE_UNKNOWN_BYTES
                                                       : humongous_freed,
                          .cleanups_before = g1_cleanup_read(),
                          .unreported_before = started.unreported,
                          .classes_unloaded_before = at_start.unloaded_classes,
                          .gc_threads_number = started.gc_threads_number};
    struct allocation failed;
    if (internals_failed_allocation(&failed)) {
        VMC_SET(&pause.whole, VMC_REQUESTED_BYTES, failed.bytes);
        heap_subtract_object(&end.sizes, failed.retried_at, failed.bytes);
    }
    set_sizes(&pause.whole, &end.sizes);
    set_g1_figures(&pause.whole);
    set_costs(&pause.whole, &end);
    total_pause_ns += end.time_ns - at_start.time_ns;
    set_time_to_safepoint(&pause.whole);
    classify(&pause, &end);
    forget_inexact_sizes(&pause);
    add_reported(&at_start, &end);
    if (identify(&pause, &end)) {
        large_alloc_figure_see_pause(&pause);
        uint64_t new_cycles = assign_serials(&pause);
        publish_drafts(&pause);
        enqueue(&pause, new_cycles);
    }
    vmc_pause_end(vm);
    atomic_fetch_add(&epoch, 1);
}

const struct pause *observer_peek(void) {
    uint64_t position = atomic_load_explicit(&popped, memory_order_relaxed);
    /* Acquire pairs with the release in enqueue. */
    if (position == atomic_load_explicit(&pushed, memory_order_acquire))
        return NULL;
    struct pause *oldest = &queue[position % QUEUE_LENGTH];
    if (oldest->gc_threads_number)
        gc_threads_set_faults(oldest->gc_threads_number, &oldest->whole);
    oldest->gc_threads_number = 0;
    return oldest;
}

void observer_pop(void) {
    atomic_fetch_add_explicit(&popped, 1, memory_order_release);
}

uint64_t observer_start_of_newest(size_t count) {
    uint64_t end = atomic_load_explicit(&pushed, memory_order_acquire);
    if (end - atomic_load_explicit(&popped, memory_order_relaxed) <= count)
        return 0;
    return queue[(end - count) % QUEUE_LENGTH].whole.start_ns;
}

void observer_read_totals(uint64_t *pauses, uint64_t *pause_ns) {
    *pauses = observer_epoch() / 2;
    *pause_ns = total_pause_ns;
}

uint64_t observer_epoch(void) {
    return atomic_load(&epoch);
}

void observer_set_young_only(uint64_t time_ns) {
    atomic_store(&young_only_ns, time_ns);
}
