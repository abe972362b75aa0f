/* A VM's series: samples of its row that thin out over its whole life. They are a second or two
 * apart in the last minute, and further back a stretch lasts up to about a tenth of its age.
 * common/shm/series_values.def lists the values, and says which are floors and which are totals.
 *
 * Values have seven digits. A long stretch has a lower floor than a short one, even if nothing
 * grows, so compare the floors of equally long spans. */
#ifndef MODEL_SERIES_H
#define MODEL_SERIES_H

#include "common/shm/series.h"
#include "model/tables.h"

/* Stands for the stretch since the sample before it. The values after a GC are NAN if the
 * stretch had no such GC. */
struct series_sample {
    double time; /* the stretch's end, in Unix milliseconds */
    double value[SERIES_VALUES];
};

/* The oldest sample is first. The last is as new as the VM's row. */
struct vm_series {
    size_t count;
    struct series_sample samples[VMC_SERIES_SAMPLES + 1];
};

/* Returns the time from the first sample to the last, or 0. */
double series_span_ms(const struct vm_series *series);

/* Returns the newest known value, or NAN. */
double series_latest(const struct vm_series *series, enum vmc_series_value value);

/* Returns the least value of the samples whose time is after `from` and not after `to`, or NAN. */
double series_least(const struct vm_series *series, enum vmc_series_value value, double from,
                    double to);

/* How much a total rose in `span_ms`. Both are NAN if fewer than two samples know it. */
struct series_rise {
    double amount, span_ms;
};

/* Measures back from the newest sample that knows the value, to the first one that is at least
 * `span_ms` older, or else to the oldest. */
struct series_rise series_rise(const struct vm_series *series, enum vmc_series_value value,
                               double span_ms);

/* ---- For sources ---- */

enum {
    /* For series_coarsen: about as fine as the series of a week is, with no stretch that would be
     * too long for one of some hours. */
    SERIES_FINE_RATIO = 16,
    SERIES_PARTIAL_STEP_MS = 300000
};

/* Where a VM's series is kept. Start with zeros. */
struct series_store {
    /* Set by a source whose VM keeps its own series. Copies up to VMC_SERIES_SAMPLES samples, the
     * oldest first and with their times since the VM's start, and returns their number. */
    size_t (*fetch)(void *context, struct vmc_series_sample *samples);
    void *context;

    struct vmc_series_sample *samples; /* otherwise the samples are here */
    size_t count, capacity;
    /* Thins seldom and much, which is faster. Only for a store that is to be appended to another.
     */
    bool is_partial;
    double cycles, old_collections; /* of the latest row */
    uint64_t revision;
};

/* Call with each new row of a VM, in order. The row's uptime_s places it, so a step of the wall
 * clock does no harm. A row that is no newer than the last adds no sample. */
void series_add_row(struct series_store *store, const struct vm_row *row);

/* Merges up to twice VMC_SERIES_SAMPLES samples until they fit a series. Returns their new count.
 */
size_t series_thin(struct vmc_series_sample *samples, size_t count);

/* Merges samples as long as no stretch gets longer than `max_step_ms`, or than its age over
 * `ratio`.
 */
void series_coarsen(struct series_store *store, double ratio, double max_step_ms);

/* Adds the samples of `later` but its first, which stands for the last one of `store`. */
void series_append(struct series_store *store, const struct series_store *later);

/* Returns the field of the row that a value is a sample of. */
double *series_field(struct vm_row *row, enum vmc_series_value value);

/* Empties the store. */
void series_store_free(struct series_store *store);

/* See vm_series. The times are counted back from the row's last_seen and uptime_s. */
const struct vm_series *series_load(const struct series_store *store, const struct vm_row *row);

#endif
