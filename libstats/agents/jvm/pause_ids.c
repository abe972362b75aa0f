#include "pause_ids.h"

#include "common/hotspot/internals.h"
#include "g1_cleanup.h"

#include <string.h>

static struct collector collector;
static uint64_t first_id, next_serial;
static size_t reported_marking_pauses;

/* GC ids that no pause has used: the next one, and the latest that was skipped. */
static _Atomic uint64_t unclaimed_id;
static uint64_t skipped_id = PAUSE_UNKNOWN_ID;

void pause_ids_init(struct collector running, uint64_t first_gc_id) {
    collector = running;
    first_id = first_gc_id;
    unclaimed_id = first_gc_id;
    reported_marking_pauses = g1_cleanup_is_hidden(collector) ? 1 : 2;
}

uint32_t pause_ids_first_unclaimed(void) {
    return (uint32_t)unclaimed_id;
}

/* On JDK 8 no thread stores a marking cycle's id. It is the latest id that no collection used: G1
 * takes it in the pause that starts the marking, and CMS on its own thread, at any time before. */
static void track_skipped_id(const struct pause *pause, const struct pause_sample *start,
                             const struct pause_sample *end) {
    uint32_t ids = end->next_id - start->next_id;
    if (collector.kind == COLLECTOR_G1) {
        skipped_id = !pause->in_concurrent_cycle && ids ? start->next_id : skipped_id;
    } else if (!pause->in_concurrent_cycle && ids > 1 && pause->counts.pauses[PAUSE_FULL] == 0) {
        skipped_id = end->next_id - 1;
    } else if (start->next_id > unclaimed_id) {
        skipped_id = start->next_id - 1;
    }
    unclaimed_id = end->next_id;
}

static void find_id(struct pause *pause, const struct pause_sample *start,
                    const struct pause_sample *end) {
    /* Other collections take their ids after the GarbageCollectionStart event. */
    bool has_id_at_start = pause->in_concurrent_cycle || collector.kind == COLLECTOR_G1;
    uint32_t current;
    pause->gc_ids = 1;
    pause->enclosed_id = end->has_next_id ? start->next_id : PAUSE_UNKNOWN_ID;
    if (end->has_next_id)
        track_skipped_id(pause, start, end);
    if (has_id_at_start && internals_current_gc_id(&current)) {
        VMC_SET(&pause->whole, VMC_GC_ID, current);
    } else if (!end->has_next_id && collector.kind == COLLECTOR_Z && !collector.generational &&
               end->heap_epoch >= 2) {
        /* On JDK 11 the VM thread has no id yet, but the first pause of each cycle counts it. */
        VMC_SET(&pause->whole, VMC_GC_ID, end->heap_epoch / 2 - 1);
    } else if (!end->has_next_id) {
        pause->gc_ids = 0;
    } else if (!has_id_at_start) {
        VMC_SET(&pause->whole, VMC_GC_ID, start->next_id);
        pause->gc_ids = end->next_id - start->next_id;
    } else {
        bool is_marking = pause->in_concurrent_cycle && !collector.is_concurrent;
        VMC_SET(&pause->whole, VMC_GC_ID, is_marking ? skipped_id : start->next_id - 1);
    }
}

bool pause_ids_identify(struct pause *pause, const struct pause_sample *start,
                        const struct pause_sample *end) {
    /* A young GC inside Remark that took no id was abandoned at once. */
    if (pause->in_concurrent_cycle && end->has_next_id && end->next_id == start->next_id)
        pause->counts.pauses[PAUSE_YOUNG] = 0;
    static bool saw_initial_mark;
    saw_initial_mark |= strcmp(pause->whole.cause, "CMS Initial Mark") == 0;
    find_id(pause, start, end);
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

uint64_t pause_ids_assign_serials(struct pause *pause) {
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
        if (pause->counts.pauses[PAUSE_FULL] && collector.kind == COLLECTOR_CMS)
            marking_pauses = 0;
        VMC_SET(whole, VMC_SERIAL, next_serial);
        next_serial += pause_count_collections(pause);
    }
    return next_serial - before;
}
