#include "source/gclog/life_scope.h"

#include "source/records.h"
#include "util/times.h"

void life_place_clock(struct life *life) {
    struct tally *tally = &life->tally;
    const struct log_clock *clock = &life->clock;
    uint64_t offset_ns = log_clock_unix_offset_ns(clock);
    if (!log_clock_has_date(clock) && !isnan(life->jvm_start_time))
        offset_ns += (uint64_t)life->jvm_start_time * 1000000;
    tally->status.unix_offset_ns = offset_ns;
    tally->lacks_times = !clock->zero.kinds;
    tally->origin_ns = isnan(life->process_start_time)
                           ? log_clock_origin_ns(clock)
                           : (uint64_t)life->process_start_time * 1000000 - offset_ns;
}

static uint64_t bound_ns(const struct life *life, double bound) {
    if (!isfinite(bound) || life->tally.lacks_times)
        return bound < 0 ? 0 : UINT64_MAX;
    uint64_t ns = (uint64_t)fmin(fmax(bound, 0), 0x1p42) * 1000000;
    int64_t time_ns =
        (int64_t)(bound < TIME_RELATIVE_LIMIT_MS ? life->tally.origin_ns + ns
                                                 : ns - life->tally.status.unix_offset_ns);
    return time_ns < 0 ? 0 : (uint64_t)time_ns;
}

uint64_t life_since_ns(const struct life *life) {
    return life->tally.lacks_times ? 0 : bound_ns(life, life->scope.since);
}

/* A time in milliseconds stands for all of that millisecond. */
uint64_t life_until_ns(const struct life *life) {
    uint64_t ns = bound_ns(life, life->scope.until + 1);
    return ns - (ns > 0 && ns < UINT64_MAX);
}

uint64_t life_handover_ns(const struct life *life) {
    return life->scope.handover_time ? bound_ns(life, life->scope.handover_time) : UINT64_MAX;
}

bool life_wants_cycle(const struct life *life, const struct vmc_cycle *cycle) {
    return !(life->scope.lists_cycles && cycle->start_ns < life_since_ns(life)) &&
           cycle->start_ns <= life_until_ns(life) &&
           !(life_has_ids(life) && cycle->value[VMC_GC_ID] >= life->scope.id_limit);
}

bool life_awaits_cycle(const struct life *life, uint64_t latest_start_ns) {
    for (size_t i = 0; i < JOINER_MAX_OPEN_CYCLES; i++) {
        const struct concurrent_cycle *cycle = &life->joiner.cycles[i];
        if (cycle->is_open && cycle->summary.start_ns <= latest_start_ns &&
            life_wants_cycle(life, &cycle->summary))
            return true;
    }
    return false;
}

bool life_enter_scope(struct life *life, uint64_t start_ns) {
    life_place_clock(life);
    uint64_t since = life_since_ns(life);
    if (start_ns < since)
        return false;
    bool is_later = start_ns > life_until_ns(life);
    if (is_later)
        life->later_time = fmin(life->later_time, records_time(&life->tally.status, start_ns));
    /* A JVM that logged before the scope and after it ran all through it. */
    if (is_later && life->clock.first_ns >= since)
        return false;
    if (!life->is_in_scope) {
        uint64_t first_ns =
            life->has_start ? log_clock_origin_ns(&life->clock) : life->clock.first_ns;
        first_ns = first_ns < start_ns ? first_ns : start_ns;
        life->tally.begin_ns = life->settled_ns = first_ns > since ? first_ns : since;
        /* Without the start, nothing tells what the heap held before the first GC. */
        if (!life->has_start || first_ns < since)
            life->joiner.allocated.base_bytes = life->joiner.allocated.eden_base_bytes = UINT64_MAX;
    }
    life->is_in_scope = true;
    return !is_later;
}

/* A running JVM that has yet to log a time has been quiet since its start. */
double life_first_time(const struct life *life) {
    return life->is_in_scope && !life->tally.lacks_times
               ? records_time(&life->tally.status, life->tally.begin_ns)
               : fmax(life->process_start_time,
                      isnan(life->process_start_time) ? NAN : life->scope.since);
}

double life_last_time(const struct life *life) {
    return life->is_in_scope && !life->tally.lacks_times
               ? records_time(&life->tally.status, life->clock.latest_ns)
               : NAN;
}
