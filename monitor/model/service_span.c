#include "model/service_span.h"

#include "common/shm/histogram.h"
#include "model/pauses.h"
#include "util/times.h"

#include <stdlib.h>

enum {
    STARTUP_MS = 3000 /* up to the first sample of a series */
};

/* Such a VM counts only what is in the span, and knows when that began. */
static bool is_read_from_log(const struct vm *vm) {
    return vm_row_is_log_file(&vm->row) && !vm->is_analysed;
}

/* Returns when the VM's counts begin if that is before its first GC or row, else NAN. */
static double counted_from(const struct vm *vm) {
    const struct timeline_marks *marks = vm->timeline.marks;
    return is_read_from_log(vm) ? vm->log.first_time : marks ? marks->start_time : NAN;
}

static size_t slot_index(const struct service_span *span, double time) {
    double index = floor((time - span->slots[0].start) / span->timeline.width_ms);
    return (size_t)fmin(fmax(index, 0), (double)span->count - 1);
}

static void make_slots(struct service_span *span, size_t max_slots) {
    struct timeline *timeline = &span->timeline;
    while ((span->last_time - span->first_time) / timeline->width_ms + 2 > (double)max_slots)
        timeline_widen(timeline, nextafter(timeline->width_ms, INFINITY));
    double width = timeline->width_ms, first = floor(span->first_time / width);
    span->count = (size_t)(floor(span->last_time / width) - first) + 1;
    span->slots = xcalloc(span->count, sizeof *span->slots);
    for (size_t i = 0; i < span->count; i++)
        span->slots[i] = (struct span_slot){.start = (first + (double)i) * width, .paused_us = NAN};
    for (size_t i = 0; i < timeline->count; i++) {
        const struct timeline_bucket *bucket = &timeline->buckets[i];
        size_t index = slot_index(span, bucket->start);
        if (span->slots[index].start == bucket->start)
            span->slots[index].bucket = bucket;
    }
}

/* Spreads the time up to a bucket's end over the slots, with what only rows have counted in it. */
static void add_stretch(struct service_span *span, double from, double to,
                        const struct timeline_gcs *gcs) {
    bool is_from_rows = isnan(gcs->pause_us_squared) && !isnan(gcs->cycles);
    struct span_slot *last = &span->slots[slot_index(span, to)];
    if (is_from_rows)
        last->counted_ms += to - from;
    else
        last->paused_us = add_known(last->paused_us, gcs->pause_us);
    span->watched_ms += to - from;
    for (struct span_slot *slot = &span->slots[slot_index(span, from)]; slot <= last; slot++) {
        double ms = fmin(to, slot->start + span->timeline.width_ms) - fmax(from, slot->start);
        if (!(ms > 0))
            continue;
        slot->watched_ms += ms;
        slot->counted_ms += is_from_rows ? 0 : ms;
        slot->paused_us =
            add_known(slot->paused_us, gcs->pause_us * (is_from_rows ? ms / (to - from) : 0));
    }
}

/* A bucket's observed_ms goes by rows alone, so it lacks the time of the GCs before the first row
 * and after the last. It serves only to find the long gaps in which nobody watched. Nor does the
 * time of lost cycles count, which would pass for time without a GC. */
static void add_watched_time(struct service_span *span, const struct vm *vm,
                             const struct timeline *timeline) {
    double from = counted_from(vm);
    for (size_t i = 0; i < timeline->count; i++) {
        const struct timeline_bucket *bucket = &timeline->buckets[i];
        double to = bucket->last_time, observed_ms = fmax(bucket->gcs.observed_ms, 0);
        if (isnan(to))
            continue;
        from = fmin(from, bucket->first_time);
        double kept_from = fmin(from + fmax(bucket->gcs.lost_ms, 0), to);
        if (to - from > observed_ms + HOUR_MS)
            kept_from = to - observed_ms;
        add_stretch(span, kept_from, to, &bucket->gcs);
        from = to;
    }
}

/* A live VM's row has all of its life, of which its series lacks the first moments and the longest
 * pause. */
static void take_totals_from_rows(struct service_span *span, const struct vector *vms) {
    struct timeline_gcs *gcs = &span->total.gcs;
    struct vm_row sum;
    table_total(&vms_table, vms, &sum);
    gcs->cycles = sum.cycles;
    gcs->full_cycles = sum.full_cycles;
    gcs->pauses = sum.pauses;
    gcs->pause_us = sum.pause_total_us;
    gcs->pause_max_us = fmax(gcs->pause_max_us, sum.pause_max_us);
    double uptime_ms = NAN;
    for (size_t i = 0; i < vms->count; i++)
        uptime_ms = add_known(uptime_ms, ((const struct vm_row *)vms->items[i])->uptime_s * 1000);
    /* An agent that was attached late has counted allocation only since then. */
    if (span->watched_ms > uptime_ms - (double)vms->count * STARTUP_MS) {
        gcs->alloc_bytes = sum.alloc_bytes;
        gcs->observed_ms = uptime_ms;
    }
    span->watched_ms = uptime_ms;
}

/* A log gives a row only now and then, but its last one has all that was allocated in the span. */
static void take_allocation_from_logs(struct service_span *span, const struct vector *vms) {
    struct vm_row sum;
    table_total(&vms_table, vms, &sum);
    span->total.gcs.alloc_bytes = sum.alloc_bytes;
    span->total.gcs.observed_ms = span->watched_ms;
}

void service_span_load(struct service_span *span, const struct fleet *fleet,
                       const struct service *service, size_t max_slots) {
    const struct vector *vms = &service->vms;
    *span = (struct service_span){.first_time = NAN,
                                  .watched_ms = NAN,
                                  .histogram = xcalloc(VMC_BUCKETS, sizeof *span->histogram),
                                  .latest = service_latest(service)};
    for (size_t i = 0; i < vms->count; i++) {
        const struct vm *vm = vms->items[i];
        struct timeline timeline = vm_timeline(fleet, vm);
        timeline_merge(&span->timeline, &timeline);
        timeline_free(&timeline);
        for (unsigned bucket = 0; vm->pause_histogram && bucket < VMC_BUCKETS; bucket++)
            span->histogram[bucket] += vm->pause_histogram[bucket];
        span->first_time = fmin(span->first_time, counted_from(vm));
    }
    span->total = timeline_total(&span->timeline);
    span->first_time = fmin(span->first_time, span->total.first_time);
    span->last_time = span->total.last_time;
    if (isfinite(span->last_time - span->first_time)) {
        make_slots(span, max_slots);
        span->watched_ms = 0;
    }
    for (size_t i = 0; span->count && i < vms->count; i++) {
        struct timeline timeline = vm_timeline(fleet, vms->items[i]);
        add_watched_time(span, vms->items[i], &timeline);
        timeline_free(&timeline);
    }
    if (fleet->source.is_live)
        take_totals_from_rows(span, vms);
    else if (is_read_from_log(vms->items[0]))
        take_allocation_from_logs(span, vms);
}

void service_span_free(struct service_span *span) {
    timeline_free(&span->timeline);
    free(span->slots);
    free(span->histogram);
}

double service_span_percentile(const struct service_span *span, double percent) {
    double us = pauses_percentile(span->histogram, percent);
    return us > span->total.gcs.pause_max_us ? span->total.gcs.pause_max_us : us;
}

void vm_count_span_only(const struct fleet *fleet, struct vm *vm) {
    if (is_read_from_log(vm))
        return;
    struct timeline timeline = vm_timeline(fleet, vm);
    struct timeline_gcs gcs = timeline_total(&timeline).gcs;
    timeline_free(&timeline);
    struct vm_row *row = &vm->row;
    row->cycles = gcs.cycles;
    row->full_cycles = gcs.full_cycles;
    row->pauses = gcs.pauses;
    row->pause_total_us = gcs.pause_us;
    row->pause_max_us = gcs.pause_max_us;
    row->pause_mean_us = row->pause_stddev_us = row->pause_p50_us = row->pause_p99_us = NAN;
    vm_fill_pause_statistics(vm, gcs.pause_us_squared);
}
