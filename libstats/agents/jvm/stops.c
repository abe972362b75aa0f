#include "stops.h"

#include "common/hotspot/internals.h"
#include "common/os/text.h"
#include "counters.h"
#include "g1_cleanup.h"
#include "observer.h"

#include <string.h>

enum {
    /* A shorter operation will be over before a reader looks. */
    MIN_RUNNING_NS = 100000000
};

/* The JVM's totals at one moment. */
struct totals {
    bool has_counters;
    uint64_t safepoints, sync_ns, stopped_ns;
    uint64_t pauses, pause_ns; /* as the agent observed them */
    uint64_t collection_ns;    /* as the counters have it, with the GCs that JVMTI omits */
};

/* The safepoint that the worker last found in progress. */
static struct running {
    uint64_t id, since_ns, seen_ns;
    const char *name; /* NULL if it is unknown or a GC */
} running;

/* Without the log, operations have been counted up to `settled`. */
static struct totals settled;
static uint64_t unlogged_operation_ns;

static uint64_t excess(uint64_t value, uint64_t over) {
    return value > over ? value - over : 0;
}

static struct totals read_totals(const struct stops_input *input) {
    struct totals now = {.sync_ns = input->logged->sync_ns,
                         .stopped_ns = input->logged->safepoint_ns};
    uint64_t sync_ns, stopped_ns;
    if (counters_safepoint_time(&stopped_ns) && counters_safepoints(&now.safepoints, &sync_ns)) {
        now.has_counters = true;
        now.sync_ns = sync_ns;
        now.stopped_ns = stopped_ns;
    }
    struct g1_cleanups cleanups = g1_cleanup_read();
    observer_read_totals(&now.pauses, &now.pause_ns);
    now.pauses += cleanups.count;
    now.pause_ns += cleanups.total_ns;
    struct gc_counts counts = counters_gc_counts();
    if (!input->collector.is_concurrent)
        now.collection_ns = counts.time_ns[PAUSE_YOUNG] + counts.time_ns[PAUSE_FULL];
    return now;
}

static uint64_t gc_ns_since_settled(const struct totals *now) {
    uint64_t observed_ns = excess(now->pause_ns, settled.pause_ns);
    uint64_t counted_ns = excess(now->collection_ns, settled.collection_ns);
    return observed_ns > counted_ns ? observed_ns : counted_ns;
}

/* Without the log, operations are what the GCs leave of the time at safepoints. A GC's safepoint is
 * a little longer than its pause, so that counts only if there was another safepoint too. */
static void settle(const struct stops_input *input, const struct totals *now) {
    uint64_t stopped_ns = excess(now->stopped_ns, settled.stopped_ns);
    if (!input->has_log && settled.has_counters &&
        now->safepoints - settled.safepoints > now->pauses - settled.pauses) {
        uint64_t length_ns = excess(stopped_ns, gc_ns_since_settled(now));
        unlogged_operation_ns += length_ns;
        /* It ran at least until it was last seen. If it was the only one, all the time is its. */
        bool was_alone = now->safepoints - settled.safepoints == 1;
        uint64_t seen_ns = running.seen_ns - running.since_ns;
        if (running.name)
            lost_time_name_operation(input->logged, running.name,
                                     was_alone || length_ns < seen_ns ? length_ns : seen_ns,
                                     running.seen_ns);
    }
    running = (struct running){0};
    settled = *now;
}

/* `sync_ns` is at least the time that it took to reach this safepoint. */
static void track_running(const struct safepoint *safepoint, uint64_t sync_ns, uint64_t now_ns) {
    if (running.id != safepoint->id) {
        const char *name = internals_operation_name();
        running = (struct running){.id = safepoint->id,
                                   .since_ns = now_ns - excess(safepoint->age_ns, sync_ns),
                                   .name = name && !lost_time_is_gc_operation(name) ? name : NULL};
    }
    running.seen_ns = now_ns;
}

static void publish_running(vmc_vm *vm, bool is_long) {
    static uint64_t published_id;
    uint64_t id = is_long ? running.id : 0;
    if (id == published_id)
        return;
    struct vmc_note note = {
        .size = sizeof note, .kind = VMC_NOTE_RUNNING_OPERATION, .time_ns = running.since_ns};
    vmci_copy_text(note.text, LOG_OPERATION_SIZE, is_long ? running.name : NULL);
    if (vmc_publish_note(vm, &note) == 0)
        published_id = id;
}

static void publish_costliest(vmc_vm *vm, const struct vm_operation *costliest) {
    static uint64_t published_total_ns;
    if (!costliest || costliest->total_ns == published_total_ns)
        return;
    struct vmc_note note = lost_time_note(costliest);
    if (vmc_publish_note(vm, &note) == 0)
        published_total_ns = costliest->total_ns;
}

/* The JVM counts a safepoint shortly after it has ended, so a total could dip in between. */
static void set_total(struct vmc_gauges *gauges, enum vmc_gauge gauge, uint64_t total) {
    static uint64_t highest[VMC_GAUGES];
    highest[gauge] = total > highest[gauge] ? total : highest[gauge];
    VMC_SET(gauges, gauge, highest[gauge]);
}

void stops_publish(vmc_vm *vm, const struct stops_input *input, struct vmc_gauges *gauges) {
    static uint64_t previous_sync_ns;
    /* The totals come first, so that they cannot include the safepoint that is found running. */
    struct totals now = read_totals(input);
    struct safepoint safepoint = internals_safepoint();
    uint64_t reaching_ns = safepoint.state == SAFEPOINT_REACHING ? safepoint.age_ns : 0;
    uint64_t stopped_ns = 0, operation_ns = 0;
    if (safepoint.state == SAFEPOINT_REACHED) {
        track_running(&safepoint, now.sync_ns - previous_sync_ns, vmc_now());
        stopped_ns = running.seen_ns - running.since_ns;
        uint64_t gc_ns = input->has_log ? input->logged->open_pause_ns : gc_ns_since_settled(&now);
        operation_ns = running.name ? excess(stopped_ns, gc_ns) : 0;
    } else if (safepoint.state == SAFEPOINT_NONE &&
               (input->has_log || !settled.has_counters ||
                excess(now.stopped_ns, settled.stopped_ns) >= gc_ns_since_settled(&now) / 2)) {
        settle(input, &now);
    }
    previous_sync_ns = now.sync_ns;
    publish_running(vm, operation_ns >= MIN_RUNNING_NS);
    publish_costliest(vm, lost_time_costliest(input->logged));

    if (now.has_counters || input->has_log) {
        set_total(gauges, VMC_GAUGE_SAFEPOINT_SYNC_NS, now.sync_ns + reaching_ns);
        set_total(gauges, VMC_GAUGE_SAFEPOINT_NS, now.stopped_ns + stopped_ns);
    }
    if (input->has_log || (now.has_counters && input->observes_pauses))
        set_total(gauges, VMC_GAUGE_VM_OPERATION_NS,
                  input->logged->operation_ns + unlogged_operation_ns + operation_ns);
    /* The other collectors make threads wait only in pauses. */
    if (!input->collector.is_concurrent || (input->has_log && input->logs_stalls)) {
        VMC_SET(gauges, VMC_GAUGE_STALL_NS, input->logged->stall_ns);
        VMC_SET(gauges, VMC_GAUGE_STALLS, input->logged->stalls);
    }
}
