#include "observer.h"

#include "heap.h"
#include "internals.h"
#include "vmstructs.h"

#include <string.h>
#include <sys/resource.h>
#include <time.h>
#include <vmc/layout.h>
#include <vmc/segment.h>

enum {
    QUEUE_LENGTH = 512,
    MANY_THREADS = 256
};

struct reading {
    uint64_t time_ns, cpu_ns;
    bool has_usage, has_next_id, has_classes, has_full_collections, humongous_is_exact;
    struct rusage usage;
    uint32_t next_id, full_collections;
    uint64_t loaded_classes, unloaded_classes, humongous_bytes, heap_epoch;
    struct collector_counts counts;
    struct vmc_gauges sizes;
};

static struct observer_setup setup;
static const volatile int *java_threads;

/* What can only be told as the pause starts. */
static struct reading at_start;
static struct { bool is_part, knows_mixed, is_mixed, counts_costs; } started;

static uint64_t last_marking_ns;
static _Atomic uint64_t epoch, young_only_ns, overflow;

static struct pause queue[QUEUE_LENGTH];
/* Each has one writer, who may read it relaxed. The other side acquires what that one released. */
static _Atomic uint64_t queued, taken;

void observer_init(const struct observer_setup *wanted) {
    setup = *wanted;
    java_threads = vmstructs_static("Threads", "_number_of_threads");
    /* A G1 that has run for a while may be among its mixed GCs. */
    last_marking_ns = setup.first_id != 0;
    /* Touched now, or the queue's page faults would be counted as the collector's. */
    explicit_bzero(queue, sizeof queue);
}

static bool runs(enum collector_kind kind) {
    return setup.collector.kind == kind;
}

static bool cause_starts_with(const char *text) {
    const char *cause = counters_current_cause();
    return cause && strncmp(cause, text, strlen(text)) == 0;
}

/* The kernel adds up a process's usage thread by thread. Other pauses grow with the threads too,
 * but those of a concurrent cycle do not, and would be many times as long. */
static bool costs_are_worth_reading(void) {
    return !collector_is_concurrent(setup.collector) || !java_threads ||
           *java_threads <= MANY_THREADS ||
           (runs(COLLECTOR_SHENANDOAH) && cause_starts_with("Allocation Failure"));
}

static void read_cost(struct reading *reading) {
    /* Serial collects on this thread alone, so it need not be charged for compiler threads. */
    bool alone = runs(COLLECTOR_SERIAL);
    reading->has_usage = started.counts_costs &&
                         getrusage(alone ? RUSAGE_THREAD : RUSAGE_SELF, &reading->usage) == 0;
    /* For one thread, getrusage's times are only as fresh as the last timer tick. */
    reading->cpu_ns =
        alone ? vmci_clock_ns(CLOCK_THREAD_CPUTIME_ID) : vmci_usage_cpu_ns(&reading->usage);
}

static void read_jvm(struct reading *reading, enum moment moment) {
    reading->has_next_id = internals_next_gc_id(&reading->next_id);
    reading->has_classes = counters_classes(&reading->loaded_classes, &reading->unloaded_classes);
    reading->humongous_bytes = heap_humongous_bytes(&reading->humongous_is_exact);
    reading->heap_epoch = heap_epoch();
    reading->has_full_collections = heap_full_collections(&reading->full_collections);
    if (!collector_is_concurrent(setup.collector))
        reading->counts = counters_collectors();
    reading->sizes = heap_measure(moment);
}

void observer_pause_started(void) {
    atomic_fetch_add(&epoch, 1);
    /* Whoever sees a size that this GC changes must then see the odd epoch. On ARM the add alone
     * lets later stores pass it. */
    atomic_thread_fence(memory_order_release);
    started.is_part = collector_is_concurrent(setup.collector) ||
                      (runs(COLLECTOR_G1) && cause_starts_with("No GC")) ||
                      (runs(COLLECTOR_CMS) && (cause_starts_with("CMS Initial Mark") ||
                                               cause_starts_with("CMS Final Remark")));
    started.knows_mixed = runs(COLLECTOR_G1) && internals_g1_is_mixed(&started.is_mixed);
    started.counts_costs = costs_are_worth_reading();
    read_jvm(&at_start, MOMENT_PAUSE_START);
    read_cost(&at_start);
    at_start.time_ns = vmc_now();
    vmc_pause_begin(setup.vm, at_start.time_ns);
}

static void describe_sizes(struct vmc_cycle *whole, const struct vmc_gauges *after) {
    for (int space = 0; space < VMC_SPACES; space++) {
        VMC_COPY(whole, VMC_BEFORE(space), &at_start.sizes, VMC_GAUGE_USED(space));
        VMC_COPY(whole, VMC_AFTER(space), after, VMC_GAUGE_USED(space));
        VMC_COPY(whole, VMC_COMMITTED(space), after, VMC_GAUGE_COMMITTED(space));
    }
    VMC_COPY(whole, VMC_HEAP_MAX_BYTES, after, VMC_GAUGE_HEAP_MAX_BYTES);
    VMC_COPY(whole, VMC_OLD_MAX_BYTES, after, VMC_GAUGE_OLD_MAX_BYTES);
}

static void describe_costs(struct vmc_cycle *whole, const struct reading *end) {
    VMC_SET(whole, VMC_WALL_NS, end->time_ns - at_start.time_ns);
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

/* The counter covers all safepoints, so it serves only if no other came since the last pause. */
static void describe_safepoint(struct vmc_cycle *whole) {
    static uint64_t count_before = UINT64_MAX / 2, reaching_before_ns;
    uint64_t count, reaching_ns;
    if (counters_safepoints(&count, &reaching_ns) && count - count_before <= 1)
        VMC_SET(whole, VMC_SAFEPOINT_NS, reaching_ns - reaching_before_ns);
    count_before = count;
    reaching_before_ns = reaching_ns;
}

/* For want of counters. G1 counts its Cleanup among the collections, but takes no id for it.
 * JDK 25 counts Remark too, which may be the first pause after its marking took one. */
static bool seems_part(const struct reading *end, bool collected_nothing) {
    static uint64_t next_id_before = UINT64_MAX;
    bool took_no_id = end->has_next_id && end->next_id == next_id_before;
    next_id_before = end->next_id;
    return runs(COLLECTOR_G1) ? collected_nothing || took_no_id || internals_g1_is_remarking()
                              : runs(COLLECTOR_CMS) && collected_nothing;
}

static void classify(struct pause *pause, const struct reading *end) {
    pause->counts = end->counts;
    for (int kind = 0; kind < PAUSE_KINDS; kind++) {
        pause->counts.pauses[kind] -= at_start.counts.pauses[kind];
        pause->counts.time_ns[kind] -= at_start.counts.time_ns[kind];
    }
    bool collected_nothing = end->heap_epoch / 2 == at_start.heap_epoch / 2;
    pause->is_part =
        started.is_part || (!counters_current_cause() && seems_part(end, collected_nothing));
    bool is_g1_marking = pause->is_part && runs(COLLECTOR_G1);
    if (!end->counts.known && end->has_full_collections && !collected_nothing && !is_g1_marking) {
        bool full = end->full_collections != at_start.full_collections;
        pause->counts.pauses[full ? PAUSE_FULL : PAUSE_YOUNG] = 1;
    }
    if (!is_g1_marking)
        counters_cause(pause->whole.cause, sizeof pause->whole.cause);
    /* Mixed GCs come after marking, and a full GC calls them off. */
    if (pause->is_part)
        last_marking_ns = end->time_ns;
    else if (pause->counts.pauses[PAUSE_FULL])
        last_marking_ns = 0;
    pause->young_type = started.is_mixed ? VMC_TYPE_MIXED : VMC_TYPE_YOUNG;
    if (runs(COLLECTOR_G1) && !started.knows_mixed && last_marking_ns > atomic_load(&young_only_ns))
        pause->young_type = VMC_TYPE_UNKNOWN;
}

/* False for a pause of a cycle that began before the agent did. */
static bool identify(struct pause *pause, const struct reading *end) {
    static uint64_t marking_id = UINT64_MAX; /* for JDK 8, where no thread holds it */
    if (!end->has_next_id)
        return true;
    uint32_t current;
    uint64_t id = at_start.next_id - 1;
    pause->gc_ids = 1;
    pause->enclosed_id = at_start.next_id;
    /* A young GC inside Remark that took no id was given up at once. */
    if (pause->is_part && end->next_id == at_start.next_id)
        pause->counts.pauses[PAUSE_YOUNG] = 0;
    if (!pause->is_part && !runs(COLLECTOR_G1)) {
        id = at_start.next_id;
        pause->gc_ids = end->next_id - at_start.next_id;
    } else if (internals_current_gc_id(&current)) {
        id = current;
    } else if (!pause->is_part) {
        marking_id = end->next_id != at_start.next_id ? at_start.next_id : marking_id;
    } else if (strcmp(pause->whole.cause, "CMS Initial Mark") == 0) {
        marking_id = id;
    } else if (runs(COLLECTOR_CMS) && !*pause->whole.cause) {
        return true;
    } else if (!collector_is_concurrent(setup.collector)) {
        id = marking_id;
    }
    VMC_SET(&pause->whole, VMC_GC_ID, id);
    return !pause->is_part || (id != UINT64_MAX && id >= setup.first_id);
}

static void enqueue(const struct pause *pause, size_t collections) {
    uint64_t position = atomic_load_explicit(&queued, memory_order_relaxed);
    /* Acquire: the agent's thread is done with a slot before it is written again. */
    if (position - atomic_load_explicit(&taken, memory_order_acquire) == QUEUE_LENGTH) {
        atomic_fetch_add(&overflow, collections);
        return;
    }
    queue[position % QUEUE_LENGTH] = *pause;
    atomic_store_explicit(&queued, position + 1, memory_order_release);
}

/* Only the log says whether a pause of these collectors is of a young, concurrent or full cycle. */
static void leave_draft_of_part(struct vmc_cycle *draft) {
    bool surely_concurrent = !setup.collector.generational &&
                             (runs(COLLECTOR_Z) || strcmp(draft->cause, "Concurrent GC") == 0);
    if (!surely_concurrent)
        draft->type = VMC_TYPE_UNKNOWN;
    VMC_FORGET(draft, VMC_CLASSES_UNLOADED); /* they unload between their pauses */
    if (VMC_KNOWS(draft, VMC_GC_ID))
        vmc_publish_draft(setup.vm, draft);
}

/* The JVM may be gone before the agent's thread runs again. Returns the pause's collections. */
static size_t leave_drafts(const struct pause *pause) {
    struct vmc_cycle drafts[PAUSE_MAX_DRAFTS];
    size_t count = pause_drafts(pause, drafts);
    for (size_t i = 0; i < count; i++)
        if (collector_is_concurrent(setup.collector))
            leave_draft_of_part(&drafts[i]);
        else
            vmc_publish_draft(setup.vm, &drafts[i]);
    return count;
}

void observer_pause_finished(void) {
    /* Events were switched on in mid-pause. */
    if (observer_epoch() % 2 == 0)
        return;
    struct reading end = {.time_ns = vmc_now()};
    read_cost(&end);
    read_jvm(&end, MOMENT_PAUSE_END);
    uint64_t humongous_freed = at_start.humongous_bytes - end.humongous_bytes;
    struct pause pause = {.whole = {.size = sizeof pause.whole, .start_ns = at_start.time_ns},
                          .humongous_freed_bytes = humongous_freed && !end.humongous_is_exact
                                                       ? PAUSE_UNKNOWN_BYTES
                                                       : humongous_freed,
                          .cleanups_before = cleanups_read(),
                          .classes_unloaded_before = at_start.unloaded_classes};
    struct allocation failed;
    if (internals_failed_allocation(&failed)) {
        VMC_SET(&pause.whole, VMC_REQUESTED_BYTES, failed.bytes);
        heap_discount(&end.sizes, failed.retried_at, failed.bytes);
    }
    describe_sizes(&pause.whole, &end.sizes);
    describe_costs(&pause.whole, &end);
    describe_safepoint(&pause.whole);
    classify(&pause, &end);
    if (identify(&pause, &end))
        enqueue(&pause, leave_drafts(&pause));
    vmc_pause_end(setup.vm);
    atomic_fetch_add(&epoch, 1);
}

const struct pause *observer_peek(void) {
    uint64_t position = atomic_load_explicit(&taken, memory_order_relaxed);
    /* Acquire pairs with the release in enqueue. */
    if (position == atomic_load_explicit(&queued, memory_order_acquire))
        return NULL;
    return &queue[position % QUEUE_LENGTH];
}

void observer_take(void) {
    atomic_fetch_add_explicit(&taken, 1, memory_order_release);
}

uint64_t observer_start_of_newest(size_t count) {
    uint64_t end = atomic_load_explicit(&queued, memory_order_acquire);
    if (end - atomic_load_explicit(&taken, memory_order_relaxed) <= count)
        return 0;
    return queue[(end - count) % QUEUE_LENGTH].whole.start_ns;
}

uint64_t observer_take_overflow(void) {
    return atomic_exchange(&overflow, 0);
}

uint64_t observer_epoch(void) {
    return atomic_load(&epoch);
}

void observer_note_young_only(uint64_t time_ns) {
    atomic_store(&young_only_ns, time_ns);
}
