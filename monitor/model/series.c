#include "model/series.h"

#include "model/runtimes.h"

#include <stdlib.h>
#include <string.h>

enum {
    /* Rows that come faster than this share a sample. */
    MIN_STEP_NS = 900 * 1000 * 1000,
    MAX_UPTIME_S = 1 << 30,
    PARTIAL_SAMPLES = 192
};

static const size_t field_offsets[SERIES_VALUES] = {
#define SERIES(name, field, kind) offsetof(struct vm_row, field),
#include "common/shm/series_values.def"
#undef SERIES
};

double series_span_ms(const struct vm_series *series) {
    return series->count ? series->samples[series->count - 1].time - series->samples[0].time : 0;
}

double series_latest(const struct vm_series *series, enum vmc_series_value value) {
    for (size_t i = series->count; i-- > 0;)
        if (!isnan(series->samples[i].value[value]))
            return series->samples[i].value[value];
    return NAN;
}

double series_least(const struct vm_series *series, enum vmc_series_value value, double from,
                    double to) {
    double least = NAN;
    for (size_t i = 0; i < series->count && series->samples[i].time <= to; i++)
        if (series->samples[i].time > from)
            least = fmin(least, series->samples[i].value[value]);
    return least;
}

struct series_rise series_rise(const struct vm_series *series, enum vmc_series_value value,
                               double span_ms) {
    struct series_rise rise = {NAN, NAN};
    const struct series_sample *last = NULL;
    for (size_t i = series->count; i-- > 0 && !(rise.span_ms >= span_ms);) {
        const struct series_sample *sample = &series->samples[i];
        if (isnan(sample->value[value]))
            continue;
        if (last)
            rise = (struct series_rise){fmax(0, last->value[value] - sample->value[value]),
                                        last->time - sample->time};
        else
            last = sample;
    }
    return rise;
}

double *series_field(struct vm_row *row, enum vmc_series_value value) {
    return (double *)((char *)row + field_offsets[value]);
}

static bool has_uptime(const struct vm_row *row) {
    return row->uptime_s >= 0 && row->uptime_s < MAX_UPTIME_S;
}

/* A row shows what the latest GC left however long ago that was. It belongs to this stretch only if
 * the counts have changed since the previous sample. */
static struct vmc_series_sample sample_row(const struct vm_row *row, double cycles,
                                           double old_collections) {
    struct vmc_series_sample sample = {.time_ns = (uint64_t)(row->uptime_s * 1e9)};
    for (int i = 0; i < SERIES_VALUES; i++)
        sample.value[i] = (float)*(const double *)((const char *)row + field_offsets[i]);
    if ((float)row->cycles == (float)cycles)
        sample.value[SERIES_AFTER_GC_BYTES] = sample.value[SERIES_AFTER_GC_PEAK_BYTES] = NAN;
    if ((float)row->old_collections == (float)old_collections)
        sample.value[SERIES_AFTER_OLD_GC_BYTES] = sample.value[SERIES_AFTER_OLD_GC_PEAK_BYTES] =
            NAN;
    return sample;
}

static size_t merge_into_next(struct vmc_series_sample *samples, size_t count, size_t index) {
    vmci_series_merge(samples[index + 1].value, samples[index].value);
    memmove(samples + index, samples + index + 1, (count - index - 1) * sizeof *samples);
    return count - 1;
}

size_t series_thin(struct vmc_series_sample *samples, size_t count) {
    uint64_t times_ns[2 * VMC_SERIES_SAMPLES];
    while (count > VMC_SERIES_SAMPLES) {
        for (size_t i = 0; i < count; i++)
            times_ns[i] = samples[i].time_ns;
        count = merge_into_next(samples, count, vmci_series_victim(times_ns, count));
    }
    return count;
}

static void thin(struct series_store *store) {
    struct vmc_series_sample *samples = store->samples;
    size_t count = store->count;
    if (count >= 3 && samples[count - 2].time_ns - samples[count - 3].time_ns < MIN_STEP_NS)
        count = merge_into_next(samples, count, count - 2);
    store->count = series_thin(samples, count);
}

void series_coarsen(struct series_store *store, double ratio, double max_step_ms) {
    struct vmc_series_sample *samples = store->samples;
    if (store->count < 3)
        return;
    size_t last = store->count - 1, kept = 1;
    for (size_t i = 1; i <= last; i++) {
        if (i < last) {
            double stretch_ns = (double)(samples[i + 1].time_ns - samples[kept - 1].time_ns);
            double age_ns = (double)(samples[last].time_ns - samples[i + 1].time_ns);
            if (stretch_ns < MIN_STEP_NS ||
                (stretch_ns * ratio <= age_ns && stretch_ns <= max_step_ms * 1e6)) {
                vmci_series_merge(samples[i + 1].value, samples[i].value);
                continue;
            }
        }
        if (kept != i)
            samples[kept] = samples[i];
        kept++;
    }
    store->count = series_thin(samples, kept);
}

static void reserve(struct series_store *store, size_t count) {
    if (count <= store->capacity)
        return;
    store->capacity = store->is_partial ? count + PARTIAL_SAMPLES / 8 - 1 : count;
    store->samples = xreallocarray(store->samples, store->capacity, sizeof *store->samples);
}

/* Partial stores are never loaded, and may belong to other threads. */
static void note_change(struct series_store *store) {
    static uint64_t revisions;
    if (!store->is_partial)
        store->revision = ++revisions;
}

void series_add_row(struct series_store *store, const struct vm_row *row) {
    note_change(store);
    if (store->fetch || !has_uptime(row))
        return;
    struct vmc_series_sample sample = sample_row(row, store->cycles, store->old_collections);
    if (store->count && sample.time_ns <= store->samples[store->count - 1].time_ns)
        return;
    store->cycles = row->cycles;
    store->old_collections = row->old_collections;
    reserve(store, store->count + 1);
    store->samples[store->count++] = sample;
    if (!store->is_partial)
        thin(store);
    else if (store->count == PARTIAL_SAMPLES)
        series_coarsen(store, SERIES_FINE_RATIO, SERIES_PARTIAL_STEP_MS);
}

void series_append(struct series_store *store, const struct series_store *later) {
    if (later->count < 2)
        return;
    note_change(store);
    uint64_t offset_ns =
        store->count ? store->samples[store->count - 1].time_ns - later->samples[0].time_ns : 0;
    reserve(store, store->count + later->count - 1);
    for (size_t i = 1; i < later->count; i++) {
        store->samples[store->count] = later->samples[i];
        store->samples[store->count++].time_ns += offset_ns;
    }
    store->cycles = later->cycles;
    store->old_collections = later->old_collections;
    series_coarsen(store, SERIES_FINE_RATIO, INFINITY);
}

void series_store_free(struct series_store *store) {
    free(store->samples);
    *store = (struct series_store){0};
}

/* The VM's own samples end a moment before the row does. */
static size_t fetch_with_row(const struct series_store *store, const struct vm_row *row,
                             struct vmc_series_sample *samples) {
    size_t count = store->fetch(store->context, samples);
    const struct vmc_series_sample *last = count ? &samples[count - 1] : NULL;
    struct vmc_series_sample now = sample_row(row, last ? last->value[SERIES_CYCLES] : 0,
                                              last ? last->value[SERIES_OLD_COLLECTIONS] : 0);
    if (!last || now.time_ns > last->time_ns)
        samples[count++] = now;
    return count;
}

/* A replayed row may lack its uptime, and is then as old as the last sample. */
static double end_s(const struct series_store *store, const struct vm_row *row) {
    if (has_uptime(row))
        return row->uptime_s;
    return store->count && !store->fetch ? (double)store->samples[store->count - 1].time_ns / 1e9
                                         : NAN;
}

/* Counting back from the row keeps the series in step with the wall clock. But the uptime of a VM
 * that died in silence ends at its last sign of life, which may be long before last_seen. */
static double start_of(const struct series_store *store, const struct vm_row *row) {
    if (row->state == STATE_DIED && runtime_find(row->runtime)->is_silent_when_idle &&
        has_uptime(row) && !isnan(row->start_time))
        return row->start_time;
    return (isnan(row->last_seen) ? row->time : row->last_seen) - end_s(store, row) * 1000;
}

/* One buffer serves all VMs, because a copy for each of thousands would take most of our memory. */
const struct vm_series *series_load(const struct series_store *store, const struct vm_row *row) {
    static struct vm_series loaded;
    static uint64_t loaded_revision;
    static double loaded_start;
    static struct vmc_series_sample fetched[VMC_SERIES_SAMPLES + 1];
    double start = start_of(store, row);
    if (store->revision == loaded_revision && start == loaded_start)
        return &loaded;
    loaded_revision = store->revision;
    loaded_start = start;
    loaded.count = isnan(start)   ? 0
                   : store->fetch ? fetch_with_row(store, row, fetched)
                                  : store->count;
    const struct vmc_series_sample *samples = store->fetch ? fetched : store->samples;
    for (size_t i = 0; i < loaded.count; i++) {
        loaded.samples[i].time = start + (double)samples[i].time_ns / 1e6;
        for (int value = 0; value < SERIES_VALUES; value++)
            loaded.samples[i].value[value] = samples[i].value[value];
    }
    return &loaded;
}
