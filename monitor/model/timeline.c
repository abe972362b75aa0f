#include "model/timeline.h"

#include "common/hotspot/collector.h"
#include "util/times.h"

#include <stdlib.h>

/* A recorder that is silent for longer was not running. */
#define MAX_GAP_MS (1.1 * HOUR_MS)

enum {
    /* Cycles are numbered as they end, so the numbers skip those that began before the span. */
    MAX_OVERLAPPING_CYCLES = 2,
    /* Rows that are closer than this show the peak, even if cycles were lost. */
    MIN_HOLE_MS = 60000
};

/* Cycles */

static const struct timeline_gaps no_gaps = {NAN, 0, 0};

static void add_gap(struct timeline_gaps *gaps, double ms, bool skips_gcs) {
    lower_to(&gaps->least_ms, ms);
    if (skips_gcs && ms > MIN_HOLE_MS && ms <= MAX_GAP_MS) {
        gaps->holes++;
        gaps->holes_ms += ms;
    }
}

static void merge_gaps(struct timeline_gaps *gaps, const struct timeline_gaps *other) {
    lower_to(&gaps->least_ms, other->least_ms);
    gaps->holes += other->holes;
    gaps->holes_ms += other->holes_ms;
}

static struct timeline_marks *marks_of(struct timeline_store *store) {
    if (!store->marks) {
        store->marks = xcalloc(1, sizeof *store->marks);
        *store->marks =
            (struct timeline_marks){{.time = NAN}, NAN, NAN, NAN, NAN, NAN, NAN, no_gaps, no_gaps};
    }
    return store->marks;
}

void timeline_note_start(struct timeline_store *store, double time) {
    struct timeline_marks *marks = marks_of(store);
    marks->start_time = time;
    marks->row = (struct timeline_totals){.time = time};
}

void timeline_forget_cycles(struct timeline_store *store) {
    store->timeline.count = 0;
    marks_of(store)->cycle_gaps = no_gaps;
}

void timeline_note_step(struct timeline_store *store, double ms) {
    marks_of(store)->cycle_time += ms;
}

static void add_live_sample(struct timeline_gcs *gcs, double bytes, double time) {
    lower_to(&gcs->least_live_bytes, bytes);
    raise_peak(&gcs->most_live, (struct timeline_peak){bytes, time});
}

static void add_pauses(struct timeline_gcs *gcs, const struct cycle_row *cycle) {
    double longest = cycle->pauses == 1 ? cycle->pause_us : cycle->pause_max_us;
    double rest = cycle->pause_us - longest;
    add_to(&gcs->pauses, cycle->pauses);
    add_to(&gcs->pause_us, cycle->pause_us);
    raise_to(&gcs->pause_max_us, longest);
    /* A cycle has only its longest pause and the sum, so the others count as equally long. */
    add_to(&gcs->pause_us_squared,
           longest * longest + (cycle->pauses > 1 ? rest * rest / (cycle->pauses - 1) : 0));
}

/* A log lacks the size of the allocation that failed, but that was more than eden had free. */
static double least_request(const struct timeline_marks *marks, const struct cycle_row *cycle) {
    double free_bytes = marks->eden_bytes - cycle->eden_before_bytes;
    return isnan(cycle->requested_bytes) && free_bytes > 0 && cycle->type == VMC_TYPE_YOUNG &&
                   text_equals(cycle->cause, CAUSE_ALLOCATION_FAILURE) &&
                   collector_named(cycle->collector)->has_contiguous_spaces
               ? free_bytes
               : NAN;
}

static void add_sizes(struct timeline_bucket *bucket, struct timeline_marks *marks,
                      const struct cycle_row *cycle, bool is_old_collection) {
    struct timeline_gcs *gcs = &bucket->gcs;
    double after = cycle->heap_after_bytes;
    /* What G1's marking leaves includes the young generation's garbage. */
    if (cycle->type != VMC_TYPE_CONCURRENT || is_old_collection) {
        lower_to(&gcs->least_after_gc_bytes, after);
        raise_to(&gcs->most_after_gc_bytes, after);
        double waiting = cycle->requested_bytes > 0 ? cycle->requested_bytes : 0;
        raise_peak(&gcs->most_left, (struct timeline_peak){after + waiting, cycle->time});
    }
    if (cycle->type == VMC_TYPE_FULL)
        raise_to(&gcs->most_after_full_gc_bytes, after);
    raise_to(&gcs->large_alloc_bytes, cycle->large_alloc_bytes);
    raise_to(&gcs->large_alloc_bytes, least_request(marks, cycle));
    if (cycle->type != VMC_TYPE_CONCURRENT) {
        marks->eden_bytes = cycle->eden_committed_bytes;
        if (cycle->heap_before_bytes >= marks->heap_after_bytes)
            add_to(&gcs->alloc_bytes, cycle->heap_before_bytes - marks->heap_after_bytes);
        marks->heap_after_bytes = after;
    }
    raise_to(&bucket->most.heap_max_bytes, cycle->heap_max_bytes);
    raise_to(&bucket->most.heap_committed_bytes, cycle->heap_committed_bytes);
    raise_to(&bucket->most.heap_used_bytes, cycle->heap_before_bytes);
    raise_to(&bucket->most.meta_used_bytes, cycle->meta_after_bytes);
    raise_to(&bucket->most.humongous_bytes, cycle->humongous_bytes);
}

void timeline_add_cycle(struct timeline_store *store, const struct cycle_row *cycle,
                        const struct live *live, bool is_live_sample, size_t limit) {
    /* A log without times has one bucket, which is never seen at any time. */
    bool has_time = !isnan(cycle->time);
    struct timeline_marks *marks = marks_of(store);
    struct timeline_bucket *bucket = has_time
                                         ? timeline_see_at(&store->timeline, cycle->time, limit)
                                         : timeline_bucket_at(&store->timeline, 0, limit);
    struct timeline_gcs *gcs = &bucket->gcs;
    double gap_ms = cycle->time - marks->cycle_time;
    if (gap_ms >= 0 && (gap_ms <= MAX_GAP_MS || cycle->seq == marks->cycle_seq + 1))
        add_to(&gcs->observed_ms, gap_ms);
    bool follows_loss = cycle->seq > marks->cycle_seq + 1 + MAX_OVERLAPPING_CYCLES;
    if (gap_ms > 0 && follows_loss)
        add_to(&gcs->lost_ms, gap_ms);
    if (gap_ms > 0)
        add_gap(&marks->cycle_gaps, gap_ms, follows_loss);
    /* A concurrent cycle ends after the young GCs that started during it. */
    if (cycle->type != VMC_TYPE_CONCURRENT || !(gap_ms < 0))
        marks->cycle_time = cycle->time;
    marks->cycle_seq = cycle->seq;
    add_to(&gcs->cycles, 1);
    add_to(&gcs->full_cycles, cycle->type == VMC_TYPE_FULL);
    add_to(&gcs->old_collections, is_live_sample);
    add_to(&gcs->evacuation_failures, cycle->evacuation_failed);
    add_to(&gcs->stall_us, cycle->stall_us);
    add_pauses(gcs, cycle);
    add_sizes(bucket, marks, cycle,
              is_live_sample && live->latest_point_bytes == cycle->heap_after_bytes);
    if (is_live_sample) {
        double time = live->latest_point_time;
        add_live_sample(&timeline_bucket_at(&store->timeline, isnan(time) ? 0 : time, limit)->gcs,
                        live->latest_point_bytes, time);
    }
}

/* Rows */

static struct timeline_totals totals_of(const struct vm_row *row) {
    return (struct timeline_totals){.time = isnan(row->last_seen) ? row->time : row->last_seen,
                                    .uptime_s = row->uptime_s,
                                    .cycles = row->cycles,
                                    .full_cycles = row->full_cycles,
                                    .old_collections = row->old_collections,
                                    .evacuation_failures = row->evacuation_failures,
                                    .pauses = row->pauses,
                                    .pause_us = row->pause_total_us,
                                    .stall_us = row->stall_total_us,
                                    .alloc_bytes = row->alloc_bytes,
                                    .pause_max_us = row->pause_max_us,
                                    .peak_live_bytes = row->peak_live_bytes,
                                    .peak_rss_bytes = row->peak_rss_bytes,
                                    .peak_large_alloc_bytes = row->peak_large_alloc_bytes};
}

/* The uptime is not moved by a step of the wall clock. */
static double elapsed_ms(const struct timeline_totals *before, const struct timeline_totals *now) {
    double uptime_ms = round((now->uptime_s - before->uptime_s) * 1000);
    return uptime_ms > 0 ? uptime_ms : now->time - before->time;
}

/* A total falls when an agent is attached, and counts from 0 again. */
static void add_rise(double *sum, double before, double now) {
    if (now >= before)
        add_to(sum, now - before);
}

/* A row shows what the latest GC left however long ago that was, so only a change counts. */
static void add_stretch(struct timeline_bucket *bucket, const struct timeline_totals *before,
                        const struct timeline_totals *now, const struct vm_row *row) {
    struct timeline_gcs *gcs = &bucket->of_rows;
    add_to(&gcs->observed_ms, elapsed_ms(before, now));
    add_rise(&gcs->cycles, before->cycles, now->cycles);
    add_rise(&gcs->full_cycles, before->full_cycles, now->full_cycles);
    add_rise(&gcs->old_collections, before->old_collections, now->old_collections);
    add_rise(&gcs->evacuation_failures, before->evacuation_failures, now->evacuation_failures);
    add_rise(&gcs->pauses, before->pauses, now->pauses);
    add_rise(&gcs->pause_us, before->pause_us, now->pause_us);
    add_rise(&gcs->stall_us, before->stall_us, now->stall_us);
    add_rise(&gcs->alloc_bytes, before->alloc_bytes, now->alloc_bytes);
    if (now->cycles > before->cycles) {
        lower_to(&gcs->least_after_gc_bytes, row->after_gc_bytes);
        raise_to(&gcs->most_after_gc_bytes, row->after_gc_bytes);
    }
    if (now->old_collections > before->old_collections)
        add_live_sample(gcs, row->after_old_gc_bytes, now->time);
    /* These catch what came and went between two rows. */
    if (now->pause_max_us > before->pause_max_us)
        raise_to(&gcs->pause_max_us, now->pause_max_us);
    if (now->peak_live_bytes > before->peak_live_bytes)
        add_live_sample(gcs, now->peak_live_bytes, now->time);
    if (now->peak_large_alloc_bytes > before->peak_large_alloc_bytes)
        raise_to(&gcs->large_alloc_bytes, now->peak_large_alloc_bytes);
    if (now->peak_rss_bytes > before->peak_rss_bytes)
        raise_to(&bucket->most.rss_bytes, now->peak_rss_bytes);
}

static void add_levels(struct timeline_levels *most, const struct vm_row *row) {
#define LEVEL(field) raise_to(&most->field, row->field);
#include "model/timeline_levels.def"
#undef LEVEL
    double outside = row->offheap_rss_bytes;
    if (isnan(outside))
        outside = add_known(row->swap_bytes, 0) + row->rss_bytes - row->heap_committed_bytes;
    if (outside > 0)
        raise_to(&most->outside_heap_bytes, outside);
}

/* Rows of release 0.1.0 have only live_bytes. */
static void add_latest_gc(struct timeline_gcs *gcs, const struct vm_row *row, double seen_time) {
    double time = isnan(row->live_time) ? seen_time : row->live_time;
    raise_peak(&gcs->most_left, (struct timeline_peak){row->live_bytes, time});
    raise_peak(&gcs->most_left, (struct timeline_peak){row->after_gc_bytes, time});
    if (isnan(row->old_collections) && row->live_basis == BASIS_EXACT)
        add_live_sample(gcs, row->live_bytes, time);
}

static void add_row(struct timeline_store *store, const struct vm_row *row, bool has_no_gaps,
                    size_t limit) {
    struct timeline_marks *marks = marks_of(store);
    struct timeline_totals now = totals_of(row);
    double gap_ms = isnan(marks->row.time) ? NAN : elapsed_ms(&marks->row, &now);
    if (isnan(now.time) || gap_ms <= 0)
        return;
    struct timeline_bucket *bucket = timeline_see_at(&store->timeline, now.time, limit);
    if (gap_ms <= (has_no_gaps ? INFINITY : MAX_GAP_MS))
        add_stretch(bucket, &marks->row, &now, row);
    /* A row shows the latest GC, so one alone is not missed. */
    if (gap_ms > 0 && !has_no_gaps)
        add_gap(&marks->row_gaps, gap_ms, now.cycles > marks->row.cycles + 1);
    add_levels(&bucket->most, row);
    add_latest_gc(&bucket->of_rows, row, now.time);
    marks->row = now;
    lower_to(&marks->first_row_time, now.time);
}

void timeline_add_row(struct timeline_store *store, const struct vm_row *row, size_t limit) {
    add_row(store, row, vm_row_is_log_file(row), limit);
}

void timeline_add_finding(struct timeline_store *store, double time, const char *id,
                          enum severity severity, size_t limit) {
    int position = finding_position(id);
    if (position < 0 || isnan(time))
        return;
    struct timeline_bucket *bucket = timeline_bucket_at(&store->timeline, time, limit);
    bucket->findings |= UINT64_C(1) << position;
    bucket->warnings |= (uint64_t)(severity > SEVERITY_INFO) << position;
}

void timeline_append(struct timeline_store *store, const struct timeline_store *later,
                     size_t limit) {
    timeline_merge_within(&store->timeline, &later->timeline, limit);
    struct timeline_marks *marks = marks_of(store);
    const struct timeline_marks *added = later->marks;
    if (added && !isnan(added->row.time))
        marks->row = added->row;
    if (added && !isnan(added->cycle_time)) {
        marks->cycle_time = added->cycle_time;
        marks->cycle_seq = added->cycle_seq;
        marks->eden_bytes = added->eden_bytes;
    }
    if (added && !isnan(added->heap_after_bytes))
        marks->heap_after_bytes = added->heap_after_bytes;
    if (added) {
        merge_gaps(&marks->row_gaps, &added->row_gaps);
        merge_gaps(&marks->cycle_gaps, &added->cycle_gaps);
    }
}

/* Reading */

/* The series has the least of each size in a stretch, and the most of only a few. */
static void add_sample(struct timeline_store *store, const struct series_sample *sample,
                       const struct vm_row *latest) {
    struct vm_row row;
    table_clear_row(&vms_table, &row);
    /* A peak comes after the floor of the same field, and replaces it. */
    for (int value = 0; value < SERIES_VALUES; value++)
        if (!isnan(sample->value[value]))
            *series_field(&row, value) = sample->value[value];
    row.time = sample->time;
    row.heap_max_bytes = latest->heap_max_bytes;
    row.memory_limit_bytes = latest->memory_limit_bytes;
    add_row(store, &row, true, TIMELINE_MAX_BUCKETS);
    struct timeline_gcs *gcs =
        &timeline_see_at(&store->timeline, row.time, TIMELINE_MAX_BUCKETS)->of_rows;
    add_live_sample(gcs, sample->value[SERIES_AFTER_OLD_GC_BYTES], row.time);
    add_live_sample(gcs, sample->value[SERIES_AFTER_OLD_GC_PEAK_BYTES], row.time);
}

static void add_series(struct timeline *timeline, const struct vm_series *series, double until,
                       const struct vm_row *row) {
    struct timeline_store store = {0};
    /* The last sample is the row, but its time has been rounded on the way. */
    for (size_t i = 0; i < series->count && !(series->samples[i].time > until + 1); i++)
        add_sample(&store, &series->samples[i], row);
    timeline_merge(timeline, &store.timeline);
    timeline_store_free(&store);
}

/* Cycles are exact, so from the first of them on, rows give only what cycles cannot. */
static void fold_rows(struct timeline_bucket *bucket, const struct timeline_bucket *total,
                      bool has_cycles) {
    struct timeline_gcs *gcs = &bucket->gcs;
    const struct timeline_gcs *rows = &bucket->of_rows;
    if (!has_cycles) {
        *gcs = *rows;
        return;
    }
    if (isnan(gcs->cycles)) {
        gcs->cycles = gcs->full_cycles = gcs->old_collections = 0;
        if (!isnan(total->gcs.pauses))
            gcs->pauses = gcs->pause_us = gcs->pause_us_squared = 0;
        gcs->evacuation_failures = isnan(total->gcs.evacuation_failures) ? NAN : 0;
        gcs->stall_us = isnan(total->gcs.stall_us) ? NAN : 0;
        gcs->alloc_bytes = isnan(total->gcs.alloc_bytes) ? NAN : 0;
    }
    if (!isnan(total->of_rows.observed_ms))
        gcs->observed_ms = rows->observed_ms;
    if (!isnan(total->of_rows.alloc_bytes))
        gcs->alloc_bytes = rows->alloc_bytes;
    if (isnan(total->gcs.stall_us))
        gcs->stall_us = rows->stall_us;
    /* The cycle that left it may have been lost. */
    raise_to(&gcs->large_alloc_bytes, rows->large_alloc_bytes);
    if (!(rows->most_live.bytes <= total->gcs.most_live.bytes * (1 + 1e-6)))
        raise_peak(&gcs->most_live, rows->most_live);
    if (!(rows->most_left.bytes <= total->gcs.most_left.bytes * (1 + 1e-6)))
        raise_peak(&gcs->most_left, rows->most_left);
}

/* A file that is evenly sparse was sampled so on purpose, and has no time beyond its spacing. */
static double beyond_spacing_ms(const struct timeline_gaps *gaps) {
    return fmax(gaps->holes_ms - gaps->holes * gaps->least_ms, 0);
}

/* A recorder that comes back finds the latest cycles in the ring, and their time was seen. */
static double missed_ms(const struct timeline_marks *marks, const struct timeline_bucket *total) {
    if (isnan(total->of_rows.observed_ms))
        return beyond_spacing_ms(&marks->cycle_gaps);
    double lost_ms = total->gcs.cycles > 0 ? fmax(total->gcs.lost_ms, 0) : INFINITY;
    return fmin(beyond_spacing_ms(&marks->row_gaps), lost_ms);
}

struct timeline timeline_resolve(const struct timeline_store *store, const struct vm_row *row,
                                 const struct vm_series *earlier) {
    struct timeline timeline = {0};
    timeline_merge(&timeline, &store->timeline);
    if (earlier)
        add_series(&timeline, earlier, store->marks ? store->marks->first_row_time : NAN, row);
    struct timeline_bucket total = timeline_total(&timeline);
    timeline.missed_ms = store->marks ? missed_ms(store->marks, &total) : 0;
    bool has_cycles = false;
    for (size_t i = 0; i < timeline.count; i++) {
        struct timeline_bucket *bucket = &timeline.buckets[i];
        has_cycles |= bucket->gcs.cycles > 0;
        fold_rows(bucket, &total, has_cycles);
        bucket->of_rows = timeline_unknown_gcs();
    }
    return timeline;
}

void timeline_store_free(struct timeline_store *store) {
    timeline_free(&store->timeline);
    free(store->marks);
    store->marks = NULL;
}
