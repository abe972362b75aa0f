#include "model/notable_cycles.h"

#include "common/hotspot/collector.h"
#include "common/shm/layout.h"

#include <string.h>

enum {
    /* Half of G1's smallest region. */
    LARGE_REQUEST_BYTES = 512 << 10,
    /* Without the time to safepoint, this must show that the program did not run in between. */
    BACK_TO_BACK_MS = 5,
    FUTILE_BYTES = 64 << 10,
    FULL_PCT = 80
};

static void note_purge(struct last_resorts *resorts, double time, double before, double after) {
    memmove(resorts->purge_times + 1, resorts->purge_times, (NOTABLE_PURGES - 1) * sizeof(double));
    resorts->purge_times[0] = time;
    resorts->purged_from_bytes = before;
    resorts->purged_to_bytes = after;
}

static void note_last_resort(struct last_resorts *resorts, const struct cycle_row *cycle) {
    bool is_for_room = cycle->type == VMC_TYPE_FULL && cause_is_lack_of_room(cycle->cause);
    bool is_last_resort = is_for_room && resorts->full_end_time && !(cycle->safepoint_us > 0) &&
                          !text_equals(cycle->cause, CAUSE_ERGONOMICS) &&
                          cycle->time - resorts->full_end_time < BACK_TO_BACK_MS;
    double before = cycle->heap_before_bytes, after = cycle->heap_after_bytes;
    double end_time = cycle->time + cycle->wall_us / 1000;
    resorts->full_end_time = is_for_room && !is_last_resort ? end_time : 0;
    if (!is_last_resort)
        return;
    if (before - after < FUTILE_BYTES && percent(after, cycle->heap_committed_bytes) >= FULL_PCT) {
        resorts->futile_time = end_time;
    } else if (after <= before / 2) {
        note_purge(resorts, end_time, before, after);
    }
}

void notable_cycles_add(struct notable_cycles *notable, const struct cycle_row *cycle) {
    /* G1 logs the end of a marking that a full GC has aborted. */
    if (cycle->type != VMC_TYPE_CONCURRENT)
        note_last_resort(&notable->last_resorts, cycle);
    if (cycle->requested_bytes >= LARGE_REQUEST_BYTES)
        notable->large_request_bytes = cycle->requested_bytes;
    if (cycle->pause_max_us * 1000 >= VMC_LONG_PAUSE_NS)
        notable->long_pause = (struct long_pause){
            .end_time = cycle->time + fmax(cycle->wall_us, cycle->pause_us) / 1000,
            .longest_us = cycle->pause_max_us,
            .pause_us = cycle->pause_us,
            .cpu_us = cycle->cpu_us,
            .major_faults = cycle->major_faults,
            .type = cycle->type,
            .cause = cycle->cause};
}

void notable_cycles_append(struct notable_cycles *notable, const struct notable_cycles *later) {
    struct last_resorts *resorts = &notable->last_resorts;
    const struct last_resorts *added = &later->last_resorts;
    resorts->full_end_time = added->full_end_time;
    if (added->futile_time > 0)
        resorts->futile_time = added->futile_time;
    for (size_t i = NOTABLE_PURGES; i-- > 0;)
        if (added->purge_times[i] > 0)
            note_purge(resorts, added->purge_times[i], added->purged_from_bytes,
                       added->purged_to_bytes);
    if (later->large_request_bytes > 0)
        notable->large_request_bytes = later->large_request_bytes;
    if (later->long_pause.end_time > 0)
        notable->long_pause = later->long_pause;
}
