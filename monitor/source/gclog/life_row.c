#include "source/gclog/life_row.h"

#include "source/records.h"
#include "util/times.h"

bool life_lacks_cycles(const struct life *life) {
    return life->ids.highest > life->ids.first + JOINER_MAX_PENDING / 4 && !life->has_pauses;
}

static void fill_allocation(struct life *life) {
    struct alloc_counter *allocated = &life->joiner.allocated;
    enum collector_kind kind = life->facts.collector.kind;
    allocated->known = kind != COLLECTOR_SHENANDOAH && (kind != COLLECTOR_Z || life->has_reclaimed);
    /* What CMS sweeps hides the heap's growth, so it takes the generations' sizes. */
    allocated->known &= kind != COLLECTOR_CMS || allocated->young_base_bytes != UINT64_MAX;
    VMC_FORGET(&life->tally.gauges, VMC_GAUGE_ALLOCATED_BYTES);
    /* What was allocated since the latest GC is not in the log. */
    if (VMC_KNOWS(&life->tally.totals, VMC_HEAP_AFTER_BYTES))
        alloc_counter_set_gauge(allocated, &life->tally.gauges, kind == COLLECTOR_Z);
}

static void fill_lost_time(struct life *life) {
    struct vmc_gauges *gauges = &life->tally.gauges;
    const struct lost_time *lost = &life->joiner.lost;
    if (life->has_safepoints) {
        VMC_SET(gauges, VMC_GAUGE_SAFEPOINT_SYNC_NS, lost->sync_ns);
        VMC_SET(gauges, VMC_GAUGE_SAFEPOINT_NS, lost->safepoint_ns);
        VMC_SET(gauges, VMC_GAUGE_VM_OPERATION_NS, lost->operation_ns + life->unnamed_operation_ns);
    }
    VMC_FORGET(gauges, VMC_GAUGE_STALL_NS);
    VMC_FORGET(gauges, VMC_GAUGE_STALLS);
    if (life->facts.collector.kind != COLLECTOR_SHENANDOAH || life->has_pacing) {
        VMC_SET(gauges, VMC_GAUGE_STALL_NS, lost->stall_ns);
        VMC_SET(gauges, VMC_GAUGE_STALLS, lost->stalls);
    }
    const struct vm_operation *costliest = lost_time_costliest(lost);
    struct vmc_note note = costliest ? lost_time_note(costliest) : (struct vmc_note){0};
    records_fill_operation(life->tally.vm, costliest ? &note : NULL, &life->tally.status);
}

void life_fill_totals(struct life *life) {
    static const enum vmc_gauge limits[] = {VMC_GAUGE_HEAP_MAX_BYTES,  VMC_GAUGE_OLD_MAX_BYTES,
                                            VMC_GAUGE_YOUNG_MAX_BYTES, VMC_GAUGE_HEAP_MIN_BYTES,
                                            VMC_GAUGE_META_MAX_BYTES,  VMC_GAUGE_REGION_BYTES};
    struct vmc_gauges *gauges = &life->tally.gauges;
    struct vm *vm = life->tally.vm;
    for (size_t i = 0; i < COUNT_OF(limits); i++) {
        VMC_FORGET(gauges, limits[i]);
        VMC_COPY(gauges, limits[i], &life->facts.limits, limits[i]);
    }
    if (life->parser.region_bytes)
        VMC_SET(gauges, VMC_GAUGE_REGION_BYTES, life->parser.region_bytes);
    if (life->code_cache_overflows)
        VMC_SET(gauges, VMC_GAUGE_CODE_FULL_COUNT, life->code_cache_overflows);
    if (!life->has_final_gauges) {
        fill_allocation(life);
        fill_lost_time(life);
    }
    tally_fill_totals(&life->tally);
    if (life_lacks_cycles(life))
        tally_forget_totals(&life->tally);
    vm->row.lost_records = (double)life->ids.missing;
    vm->log.lacks_times = !life->clock.zero.kinds && life->ids.has_any;
    vm->log.longest_pause_time = life->tally.totals.pauses ? life->tally.longest_pause_time : NAN;
}

static void fill_row(struct life *life, uint64_t time_ns) {
    life_fill_totals(life);
    tally_fill_time(&life->tally, time_ns);
    life->tally.vm->log.first_time = life_first_time(life);
    tally_fill_window(life->tally.vm);
    vm_finish_row(life->tally.vm, tally_other_stopped_pct(life->tally.vm, NAN));
    /* The series needed some uptime, but the row shows only a true one. */
    struct vm_row *row = &life->tally.vm->row;
    bool has_uptime = life->has_start || stamp_has(&life->clock.zero, STAMP_UPTIME);
    if (!isnan(life->process_start_time))
        return;
    row->start_time = has_uptime && !life->tally.lacks_times
                          ? records_time(&life->tally.status, life->tally.origin_ns)
                          : NAN;
    row->uptime_s = has_uptime ? row->uptime_s : NAN;
}

void life_take_sample(struct life *life, uint64_t time_ns) {
    fill_row(life, time_ns);
    life->sampled_ns = time_ns;
    if (life->scope.on_sample)
        life->scope.on_sample(life->scope.context, life->tally.vm);
}

void life_sample_before(struct life *life, uint64_t start_ns, uint64_t end_ns) {
    static const uint64_t window_ns = VMC_WINDOW_S * VMC_NS_PER_S;
    if (!life->takes_samples || life->tally.lacks_times || end_ns < life->sampled_ns + VMC_NS_PER_S)
        return;
    /* A log that begins with the VM needs no sample of zeros. */
    if (life->settled_ns > life->sampled_ns && life->settled_ns > life->tally.origin_ns)
        life_take_sample(life, life->settled_ns);
    uint64_t quiet_ns = end_ns - window_ns < start_ns ? end_ns - window_ns : start_ns;
    if (quiet_ns > life->settled_ns + VMC_NS_PER_S && !life->joiner.pending_count)
        life_take_sample(life, life->settled_ns = quiet_ns);
}

void life_settle(struct life *life, uint64_t time_ns) {
    life->settled_ns = time_ns > life->settled_ns ? time_ns : life->settled_ns;
}

void life_stop_sampling(struct life *life) {
    uint64_t end_ns = (uint64_t)fmin(time_now_ms(), life->scope.until) * 1000000 -
                      life->tally.status.unix_offset_ns;
    if (life->is_in_scope && end_ns > life->settled_ns) {
        life->sampled_ns -= life->sampled_ns ? VMC_NS_PER_S : 0;
        life_sample_before(life, end_ns, end_ns);
    }
    life->takes_samples = false;
}

void life_fill_last_row(struct life *life) {
    life_place_clock(life);
    bool is_cut = !isnan(life->later_time);
    uint64_t end_ns = is_cut ? life_until_ns(life) : life->clock.latest_ns;
    end_ns = end_ns > life->settled_ns ? end_ns : life->settled_ns;
    life_sample_before(life, end_ns, end_ns);
    life->tally.vm->row.state = life->facts.has_exited && !is_cut ? STATE_EXITED : STATE_UNKNOWN;
    if (life->open_pause_ns && !is_cut && !life->facts.has_exited && !life->tally.lacks_times &&
        life->open_pause_ns <= end_ns) {
        life->tally.vm->row.pause_running_us = (double)(end_ns - life->open_pause_ns) / 1000;
        life->tally.vm->activity.died_in_pause = true;
    }
    fill_row(life, end_ns);
}
