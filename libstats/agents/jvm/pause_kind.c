#include "pause_kind.h"

#include "common/hotspot/internals.h"
#include "counters.h"

#include <stdatomic.h>

static struct collector collector;
static struct { bool in_concurrent_cycle, knows_mixed, is_mixed; } started;
static uint64_t last_marking_ns;
static _Atomic uint64_t young_only_ns;

void pause_kind_init(struct collector running, bool has_run_before) {
    collector = running;
    /* If G1 has run before, it may be in the middle of its mixed GCs. */
    last_marking_ns = has_run_before;
}

static bool uses(enum collector_kind kind) {
    return collector.kind == kind;
}

void pause_kind_see_start(void) {
    started.in_concurrent_cycle =
        collector.is_concurrent || (uses(COLLECTOR_G1) && counters_cause_starts_with("No GC")) ||
        (uses(COLLECTOR_CMS) && (counters_cause_starts_with("CMS Initial Mark") ||
                                 counters_cause_starts_with("CMS Final Remark")));
    started.knows_mixed = uses(COLLECTOR_G1) && internals_g1_is_mixed(&started.is_mixed);
}

/* For a JVM without symbols. Only a marking pause leaves eden in use, or reuses an id. A Remark
 * that finds eden empty does neither. But where G1 sets the heap's "GC active" flag before the
 * start event of a young GC, it sets it only after that of a Remark. */
static bool infer_g1_marking(const struct pause_sample *start, const struct pause_sample *end) {
    static uint64_t newest_id_plus_one;
    static bool young_gcs_start_active;
    uint32_t id;
    if (end->has_next_id || !internals_current_gc_id(&id))
        return false;
    bool is_old_id = id < newest_id_plus_one;
    newest_id_plus_one = is_old_id ? newest_id_plus_one : id + UINT64_C(1);
    uint64_t eden = end->sizes.value[VMC_GAUGE_EDEN_USED_BYTES];
    if (is_old_id || (eden > 0 && eden == start->sizes.value[VMC_GAUGE_EDEN_USED_BYTES]))
        return true;
    if (!end->has_full_collections || end->full_collections != start->full_collections)
        return false;
    bool started_active = start->heap_epoch % 2;
    young_gcs_start_active |= started_active;
    return young_gcs_start_active && !started_active;
}

/* For a JVM without perf counters. G1 counts its Cleanup among the collections, but takes no id for
 * it. JDK 25 counts Remark too, which may be the first pause after its marking took one. */
static bool infer_concurrent_pause(const struct pause_sample *start, const struct pause_sample *end,
                                   bool collected_nothing) {
    static uint64_t next_id_before = UINT64_MAX;
    bool took_no_id = end->has_next_id && end->next_id == next_id_before;
    next_id_before = end->next_id;
    if (!uses(COLLECTOR_G1))
        return uses(COLLECTOR_CMS) && collected_nothing;
    return infer_g1_marking(start, end) || collected_nothing || took_no_id ||
           internals_g1_is_remarking();
}

/* Serial and CMS count a young GC and the full one that it led to as one, but give each an id. */
static void count_without_counters(struct pause *pause, const struct pause_sample *start,
                                   const struct pause_sample *end) {
    uint64_t full = end->full_collections - start->full_collections;
    uint64_t all = end->has_next_id && !uses(COLLECTOR_G1)
                       ? end->next_id - start->next_id
                       : end->heap_epoch / 2 - start->heap_epoch / 2;
    pause->counts.pauses[PAUSE_FULL] = full;
    pause->counts.pauses[PAUSE_YOUNG] = full == 0 || all > full;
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

void pause_kind_classify(struct pause *pause, const struct pause_sample *start,
                         const struct pause_sample *end) {
    pause->counts = end->counts;
    for (int kind = 0; kind < PAUSE_KINDS; kind++) {
        pause->counts.pauses[kind] -= start->counts.pauses[kind];
        pause->counts.time_ns[kind] -= start->counts.time_ns[kind];
    }
    bool collected_nothing = end->heap_epoch / 2 == start->heap_epoch / 2;
    pause->in_concurrent_cycle =
        started.in_concurrent_cycle ||
        (!counters_current_cause() && infer_concurrent_pause(start, end, collected_nothing));
    pause->collected_nothing = collected_nothing && end->has_full_collections;
    bool is_g1_marking = pause->in_concurrent_cycle && uses(COLLECTOR_G1);
    /* ZGC and Shenandoah count a cycle in its first pause, which holds no young GC of its own. */
    bool counts_collections = !is_g1_marking && !collector.is_concurrent;
    if (!end->counts.known && end->has_full_collections && !collected_nothing && counts_collections)
        count_without_counters(pause, start, end);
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
    forget_inexact_sizes(pause);
}

void pause_kind_set_young_only(uint64_t time_ns) {
    atomic_store(&young_only_ns, time_ns);
}
