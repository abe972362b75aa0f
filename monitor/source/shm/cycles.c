#include "source/shm/cycles.h"

#include "common/shm/histogram.h"
#include "common/shm/totals.h"
#include "source/records.h"
#include "source/shm/closures.h"
#include "source/shm/contributions.h"
#include "source/shm/drafts.h"

/* Each record has both clocks' readings, so a change in their offset shows a step of the wall
 * clock. */
static void track_clock_steps(struct cycle_cursor *cursor, const struct vmc_cycle_record *record,
                              struct vm *vm) {
    records_track_clock(vm, &cursor->unix_offset_ns,
                        record->summary.start_unix_ns - record->cycle.start_ns);
}

static void deliver(struct cycle_cursor *cursor, const struct vmc_cycle_record *record,
                    struct fleet *fleet, struct vm *vm) {
    struct cycle_row row = records_to_cycle_row(record, vm);
    track_clock_steps(cursor, record, vm);
    contributions_join(fleet, vm, &record->cycle, &row);
    fleet_add_cycle(fleet, vm, &row, record->cycle.flags & VMC_CYCLE_WHOLE_HEAP);
    cursor->has_untyped_cycle |= record->cycle.type == VMC_TYPE_UNKNOWN;
    if (vmc_cycle_end_ns(&record->cycle) > cursor->last_end_ns)
        cursor->last_end_ns = vmc_cycle_end_ns(&record->cycle);
}

/* Cycles that were overwritten before this reader started do not count as lost. The object keeps
 * the latest old collection outside the ring, because the live data depends on it. */
static void start(struct cycle_cursor *cursor, const struct object *object, struct vm *vm,
                  uint64_t head) {
    cursor->started = true;
    cursor->next = vmc_ring_oldest(&object->rings[VMC_PART_CYCLES], head);
    struct vmc_cycle_record old;
    if (vmc_ring_read_latest(&object->rings[VMC_PART_OLD_CYCLE], &old, sizeof old) &&
        old.summary.seq < cursor->next) {
        struct cycle_row row = records_to_cycle_row(&old, vm);
        track_clock_steps(cursor, &old, vm);
        live_add_cycle(&vm->live, &row, old.cycle.flags & VMC_CYCLE_WHOLE_HEAP);
    }
}

static bool lacks_contribution(const struct cycle_cursor *cursor,
                               const struct vmc_cycle_record *record, struct vm *vm) {
    const struct vmc_cycle *cycle = &record->cycle;
    return (cycle->type == VMC_TYPE_FULL || cycle->flags & VMC_CYCLE_WHOLE_HEAP) &&
           !contributions_find(vm, cycle) &&
           holdback_allows(&cursor->holdback, record->summary.seq,
                           record->summary.start_unix_ns + vmc_figure_or_zero(cycle, VMC_WALL_NS));
}

static void read_published(struct cycle_cursor *cursor, const struct object *object,
                           struct fleet *fleet, struct vm *vm, bool may_wait) {
    const struct vmc_ring *ring = &object->rings[VMC_PART_CYCLES];
    uint64_t head = vmc_ring_head(ring), before_start = 0;
    uint64_t *lost = cursor->started ? &cursor->lost : &before_start;
    contributions_read(object, vm);
    if (!cursor->started)
        start(cursor, object, vm, head);
    may_wait =
        may_wait && cursor->next < head && (vm->sharing.uses_pool || closures_are_counted(object));
    if (may_wait)
        holdback_note(&cursor->holdback, ring, head, vmc_now());
    struct vmc_cycle_record record;
    while (vmc_ring_next(ring, head, &cursor->next, lost, &record, sizeof record)) {
        lost = &cursor->lost;
        record.summary.seq = cursor->next - 1;
        if (may_wait && lacks_contribution(cursor, &record, vm)) {
            cursor->next--;
            return;
        }
        deliver(cursor, &record, fleet, vm);
    }
}

void cycles_read(struct cycle_cursor *cursor, const struct object *object, struct fleet *fleet,
                 struct vm *vm) {
    read_published(cursor, object, fleet, vm, fleet->sharing.awaits_contributions);
}

static void count_pause(struct vm *vm, struct vmc_totals *totals, uint64_t pause_ns) {
    vmc_totals_add_pause(totals, pause_ns);
    vm_pause_histogram(vm)[vmc_bucket_of(pause_ns)]++;
}

/* The histogram may lack some of the last cycle's pauses. Count those at that cycle's mean. */
static void complete_histogram(struct vm *vm, uint64_t pauses,
                               const struct vmc_cycle_summary *last) {
    uint64_t *histogram = vm_pause_histogram(vm), missing = pauses;
    for (int bucket = 0; bucket < VMC_BUCKETS; bucket++)
        missing -= histogram[bucket];
    if (missing > 0 && missing <= last->pauses)
        histogram[vmc_bucket_of(last->pause_ns / last->pauses)] += missing;
}

/* The VM may have died between writing its last cycle and adding it to the totals. */
static void count_last_cycle(const struct cycle_cursor *cursor, const struct object *object,
                             struct vm *vm, struct vmc_totals *totals) {
    struct vmc_cycle_record last;
    if (totals->cycles + 1 != cursor->next ||
        !vmc_ring_read(&object->rings[VMC_PART_CYCLES], totals->cycles, &last, sizeof last))
        return;
    vmc_totals_add_cycle(totals, &last.cycle, &last.summary);
    if (last.summary.pauses > 0)
        vmc_totals_add_pause(totals, last.summary.pause_max_ns);
    /* Only their sum was kept, so the shorter pauses count as equal in the deviation. */
    if (last.summary.pauses > 1) {
        uint64_t others = last.summary.pauses - 1;
        uint64_t others_ns = last.summary.pause_ns - last.summary.pause_max_ns;
        totals->pauses += others;
        totals->pause_ns += others_ns;
        totals->pause_ns_squared += (double)others_ns * (double)others_ns / (double)others;
    }
    complete_histogram(vm, totals->pauses, &last.summary);
}

void cycles_read_uncommitted(struct cycle_cursor *cursor, const struct object *object,
                             struct fleet *fleet, struct vm *vm, struct vmc_totals *totals) {
    static struct uncommitted uncommitted;
    read_published(cursor, object, fleet, vm, false);
    count_last_cycle(cursor, object, vm, totals);
    drafts_read(object, totals->pauses, &uncommitted);
    cursor->lost += uncommitted.lost;
    for (size_t i = 0; i < uncommitted.pauses; i++)
        count_pause(vm, totals, uncommitted.pause_ns[i]);
    for (struct vmc_cycle_record *record = uncommitted.cycles;
         record < uncommitted.cycles + uncommitted.count; record++) {
        record->summary.seq = cursor->next++;
        vmc_totals_add_cycle(totals, &record->cycle, &record->summary);
        deliver(cursor, record, fleet, vm);
    }
}
