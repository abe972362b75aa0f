#include "observer.h"

#include "heap.h"
#include "internals.h"

#include <string.h>
#include <sys/resource.h>
#include <time.h>
#include <vmc/layout.h>
#include <vmc/segment.h>

enum {
    QUEUE_LENGTH = 512
};

struct reading {
    uint64_t time_ns, cpu_ns;
    bool has_usage, has_next_id, has_classes;
    struct rusage usage;
    uint32_t next_id;
    uint64_t loaded_classes, unloaded_classes, humongous_bytes;
    struct collector_counts counts;
    struct vmc_gauges sizes;
};

static vmc_vm *publisher;
static struct reading at_start;
static uint64_t last_marking_ns;
static _Atomic uint64_t epoch, young_only_ns, overflow;

static struct pause queue[QUEUE_LENGTH];
static _Atomic uint64_t queued, taken;

void observer_init(vmc_vm *vm) {
    publisher = vm;
    /* Touched now, or the queue's page faults would be counted as the collector's. */
    explicit_bzero(queue, sizeof queue);
}

static void read_cost(struct reading *reading) {
    /* Serial collects on this thread alone, so it need not be charged for compiler threads. */
    bool alone = heap_collector() == COLLECTOR_SERIAL;
    reading->has_usage = getrusage(alone ? RUSAGE_THREAD : RUSAGE_SELF, &reading->usage) == 0;
    /* For one thread, getrusage's times are only as fresh as the last timer tick. */
    reading->cpu_ns =
        alone ? vmci_clock_ns(CLOCK_THREAD_CPUTIME_ID) : vmci_usage_cpu_ns(&reading->usage);
}

static void read_jvm(struct reading *reading, enum moment moment) {
    reading->has_next_id = internals_next_gc_id(&reading->next_id);
    reading->has_classes = counters_classes(&reading->loaded_classes, &reading->unloaded_classes);
    reading->humongous_bytes = heap_humongous_bytes();
    reading->counts = counters_collectors();
    reading->sizes = heap_measure(moment);
}

void observer_pause_started(void) {
    atomic_fetch_add(&epoch, 1);
    read_jvm(&at_start, MOMENT_PAUSE_START);
    read_cost(&at_start);
    at_start.time_ns = vmc_now();
    vmc_pause_begin(publisher, at_start.time_ns);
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

static void identify(struct pause *pause, const struct reading *end) {
    uint32_t id;
    if (heap_collector() != COLLECTOR_G1 && end->has_next_id) {
        VMC_SET(&pause->whole, VMC_GC_ID, at_start.next_id);
        pause->gc_ids = end->next_id - at_start.next_id;
    } else if (internals_current_gc_id(&id)) {
        VMC_SET(&pause->whole, VMC_GC_ID, id);
        pause->gc_ids = 1;
    }
    counters_cause(pause->whole.cause, sizeof pause->whole.cause);
    pause->counts = end->counts;
    for (int kind = 0; kind < PAUSE_KINDS; kind++) {
        pause->counts.pauses[kind] -= at_start.counts.pauses[kind];
        pause->counts.time_ns[kind] -= at_start.counts.time_ns[kind];
    }
    /* G1 counts Remark and Cleanup before JVMTI hears of them. */
    static uint64_t marking_pauses_seen;
    pause->counts.pauses[PAUSE_CONCURRENT] =
        end->counts.pauses[PAUSE_CONCURRENT] - marking_pauses_seen;
    marking_pauses_seen = end->counts.pauses[PAUSE_CONCURRENT];
    /* Only the log says "Mixed". They come after marking, and a full GC calls them off. */
    if (pause->counts.pauses[PAUSE_CONCURRENT])
        last_marking_ns = end->time_ns;
    else if (pause->counts.pauses[PAUSE_FULL])
        last_marking_ns = 0;
    pause->may_be_mixed = last_marking_ns > atomic_load(&young_only_ns);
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

void observer_pause_finished(void) {
    /* Events were switched on in mid-pause. */
    if (observer_epoch() % 2 == 0)
        return;
    struct reading end = {.time_ns = vmc_now()};
    read_cost(&end);
    read_jvm(&end, MOMENT_PAUSE_END);
    struct pause pause = {.whole = {.size = sizeof pause.whole, .start_ns = at_start.time_ns},
                          .humongous_freed_bytes = at_start.humongous_bytes - end.humongous_bytes};
    struct allocation failed;
    if (internals_failed_allocation(&failed)) {
        VMC_SET(&pause.whole, VMC_REQUESTED_BYTES, failed.bytes);
        heap_discount(&end.sizes, failed.retried_at, failed.bytes);
    }
    describe_sizes(&pause.whole, &end.sizes);
    describe_costs(&pause.whole, &end);
    identify(&pause, &end);

    /* The JVM may be gone before the agent's thread runs again. */
    struct vmc_cycle drafts[PAUSE_MAX_DRAFTS];
    size_t count = pause_drafts(&pause, drafts);
    for (size_t i = 0; i < count; i++)
        vmc_publish_draft(publisher, &drafts[i]);
    vmc_pause_end(publisher);
    enqueue(&pause, count);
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
