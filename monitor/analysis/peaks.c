#include "analysis/peaks.h"

#include "analysis/episode.h"

/* The series holds floats, which must not outdo the exact figure that they were rounded from. */
static const double rounding = 1 + 1e-6;

static void raise_left(struct peaks *peaks, double bytes, double time) {
    if (!isnan(bytes) && !(bytes <= peaks->left.bytes * rounding))
        peaks->left = (struct timeline_peak){bytes, time};
}

static void raise_measured(struct peaks *peaks, double bytes, double time) {
    if (!isnan(bytes) && !(bytes <= peaks->measured_bytes * rounding))
        peaks->measured_bytes = bytes;
    raise_left(peaks, bytes, time);
}

void peaks_merge_sizes(struct peaks *peaks, const struct peaks *other) {
    raise_left(peaks, other->left.bytes, other->left.time);
    raise_measured(peaks, other->measured_bytes, NAN);
    peaks->used_bytes = fmax(peaks->used_bytes, other->used_bytes);
    peaks->beside_bytes = fmax(peaks->beside_bytes, other->beside_bytes);
    peaks->rss_bytes = fmax(peaks->rss_bytes, other->rss_bytes);
    peaks->humongous_bytes = fmax(peaks->humongous_bytes, other->humongous_bytes);
    peaks->large_alloc_bytes = fmax(peaks->large_alloc_bytes, other->large_alloc_bytes);
    peaks->direct_bytes = fmax(peaks->direct_bytes, other->direct_bytes);
    peaks->alloc_bytes_per_s = fmax(peaks->alloc_bytes_per_s, other->alloc_bytes_per_s);
    peaks->cycles = fmax(peaks->cycles, other->cycles);
}

void peaks_merge_shortages(struct peaks *peaks, const struct peaks *other) {
    peaks->unasked_full_cycles = fmax(peaks->unasked_full_cycles, other->unasked_full_cycles);
    peaks->evacuation_failures = fmax(peaks->evacuation_failures, other->evacuation_failures);
    peaks->stall_us = fmax(peaks->stall_us, other->stall_us);
    peaks->out_of_memory_errors = fmax(peaks->out_of_memory_errors, other->out_of_memory_errors);
    peaks->warnings |= other->warnings;
}

/* The account knows which pages are heap, and so does a JVM's agent. The footprint is a guess. */
static double beside_heap(const struct vm *vm) {
    double most = vm->row.offheap_rss_bytes;
    for (size_t i = 0; i < vm->memory.count; i++) {
        const struct memory_account *account = &vm->memory.samples[i];
        most = fmax(most, account->rss_bytes - account->bytes[PART_HEAP]);
    }
    return isnan(most) ? vm->footprint_bytes : most + fmax(vm->row.swap_bytes, 0);
}

static double mapped_files(const struct vm_row *row) {
    return fmax(row->offheap_rss_bytes - row->offheap_anon_bytes, 0);
}

/* A program that has only just started is judged as the rules judge it. */
static double rate_of(double amount, double seconds) {
    return amount / fmax(seconds, MIN_PERIOD_S);
}

struct peaks peaks_of_life(const struct vm *vm) {
    const struct vm_row *row = &vm->row;
    struct period life = period_latest(vm, INFINITY);
    /* A row that was rebuilt from cycles lacks some totals, which its series has. */
    double stall_us = fmax(row->stall_total_us, series_latest(life.series, SERIES_STALL_TOTAL_US));
    struct peaks peaks = {
        .left = {NAN, NAN},
        .measured_bytes = NAN,
        .used_bytes = vm->peak_heap_bytes,
        .beside_bytes = fmax(beside_heap(vm), period_most(&life, SERIES_OFFHEAP_ANON_PEAK_BYTES) +
                                                  mapped_files(row)),
        .rss_bytes = fmax(row->peak_rss_bytes, row->rss_bytes),
        .humongous_bytes = fmax(row->humongous_bytes, period_most(&life, SERIES_HUMONGOUS_BYTES)),
        .large_alloc_bytes = row->peak_large_alloc_bytes,
        .direct_bytes = fmax(row->direct_bytes, period_most(&life, SERIES_DIRECT_PEAK_BYTES)),
        .alloc_bytes_per_s = rate_of(row->alloc_bytes_per_s * row->window_s, row->window_s),
        .cycles = row->cycles,
        .unasked_full_cycles = row->full_cycles - fmax(row->explicit_cycles, 0),
        .evacuation_failures = row->evacuation_failures,
        .stall_us = add_known(stall_us, row->degenerated_pause_us),
        .out_of_memory_errors = row->out_of_memory_errors,
        .first_time = NAN,
        .last_time = NAN,
        .observed_s = NAN};
    raise_left(&peaks, row->live_bytes, row->live_time);
    for (size_t i = 0; i < life.series->count; i++) {
        const struct series_sample *sample = &life.series->samples[i];
        raise_left(&peaks, sample->value[SERIES_AFTER_GC_PEAK_BYTES], sample->time);
        raise_measured(&peaks, sample->value[SERIES_AFTER_OLD_GC_PEAK_BYTES], sample->time);
    }
    raise_measured(&peaks, row->peak_live_bytes, NAN);
    raise_measured(&peaks, row->old_after_gc_bytes, NAN);
    if (vm->live.samples)
        raise_measured(&peaks, vm->live.peak_point_bytes, NAN);
    return peaks;
}

/* Returns the highest rate over buckets that add up to a period of the rules. */
static double busiest_allocation(const struct timeline *timeline) {
    double most = NAN, bytes = 0, seconds = 0;
    for (size_t i = 0; i < timeline->count; i++) {
        const struct timeline_gcs *gcs = &timeline->buckets[i].gcs;
        if (isnan(gcs->alloc_bytes + gcs->observed_ms))
            continue;
        bytes += gcs->alloc_bytes;
        seconds += gcs->observed_ms / 1000;
        if (seconds >= SHORT_PERIOD_S) {
            most = fmax(most, bytes / seconds);
            bytes = seconds = 0;
        }
    }
    return seconds > 0 ? fmax(most, rate_of(bytes, seconds)) : most;
}

struct peaks peaks_of(const struct vm *vm, const struct timeline *timeline, bool is_window) {
    const struct vm_row *row = &vm->row;
    struct timeline_bucket total = timeline_total(timeline);
    struct peaks life = peaks_of_life(vm);
    /* The timeline's own figure is only a lower bound where no agent counted. */
    double beside =
        fmax(total.most.offheap_rss_bytes, total.most.offheap_anon_bytes + mapped_files(row));
    if (isnan(beside) && !vm->memory.count)
        beside = total.most.outside_heap_bytes;
    double seen_ms = fmax(total.gcs.observed_ms - timeline->missed_ms, 0);
    struct peaks peaks = {
        .left = total.gcs.most_left,
        .measured_bytes = NAN,
        .used_bytes = total.most.heap_used_bytes,
        .beside_bytes = fmax(beside, beside_heap(vm)),
        .rss_bytes = total.most.rss_bytes,
        .humongous_bytes = total.most.humongous_bytes,
        .large_alloc_bytes = total.gcs.large_alloc_bytes,
        .direct_bytes = total.most.direct_bytes,
        .alloc_bytes_per_s = busiest_allocation(timeline),
        .cycles = total.gcs.cycles,
        .unasked_full_cycles = fmin(total.gcs.full_cycles, life.unasked_full_cycles),
        .evacuation_failures = total.gcs.evacuation_failures,
        .stall_us = total.gcs.stall_us,
        .out_of_memory_errors =
            row->out_of_memory_time < total.first_time ? 0 : row->out_of_memory_errors,
        .warnings = total.warnings,
        .first_time = total.first_time,
        .last_time = total.last_time,
        .observed_s = isnan(total.first_time) ? NAN : seen_ms / 1000};
    raise_measured(&peaks, total.gcs.most_live.bytes, total.gcs.most_live.time);
    if (!is_window) {
        peaks_merge_sizes(&peaks, &life);
        peaks_merge_shortages(&peaks, &life);
    }
    /* Where no agent counts it, a burst outside the heap, as of Node's buffers, shows only in RSS.
     */
    double most_heap = fmax(total.most.heap_committed_bytes, peaks.used_bytes);
    if (isnan(row->offheap_rss_bytes) && !isnan(peaks.beside_bytes))
        peaks.beside_bytes = fmax(peaks.beside_bytes, peaks.rss_bytes - most_heap);
    return peaks;
}
