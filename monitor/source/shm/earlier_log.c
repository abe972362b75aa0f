#include "source/shm/earlier_log.h"

#include "common/shm/measures.h"
#include "host/hsperf.h"
#include "source/process.h"
#include "source/records.h"
#include "util/times.h"

#include <stdlib.h>

enum {
    /* No JVM can be attached to sooner. A look at the log settles it for the others. */
    ATTACHED_AFTER_MS = 50,
    /* The GCs that run while the agent starts are in the log alone, and its first cycle shows which
     * those are. */
    FIRST_CYCLE_WAIT_MS = 2000
};

static const enum vmc_series_value counted[EARLIER_COUNTS] = {
    SERIES_CYCLES, SERIES_YOUNG_CYCLES, SERIES_FULL_CYCLES, SERIES_PAUSE_TOTAL_US,
    SERIES_FULL_PAUSE_US};
static const enum vmc_series_value from_attach[] = {SERIES_OLD_COLLECTIONS,
                                                    SERIES_GC_CPU_US,
                                                    SERIES_EXPLICIT_CYCLES,
                                                    SERIES_EXPLICIT_PAUSE_US,
                                                    SERIES_HUMONGOUS_CYCLES,
                                                    SERIES_HUMONGOUS_PAUSE_US,
                                                    SERIES_EVACUATION_FAILURES,
                                                    SERIES_EVACUATION_FAILURE_US,
                                                    SERIES_DEGENERATED_CYCLES,
                                                    SERIES_DEGENERATED_PAUSE_US,
                                                    SERIES_SOFT_CLEARING_CYCLES,
                                                    SERIES_SOFT_CLEARED,
                                                    SERIES_ALLOC_BYTES,
                                                    SERIES_PROMOTED_BYTES,
                                                    SERIES_VM_OPERATION_US,
                                                    SERIES_STALL_TOTAL_US,
                                                    SERIES_STALLS,
                                                    SERIES_LONG_PAUSES,
                                                    SERIES_LONG_PAUSE_US};

static void swap_histories(struct vm *a, struct vm *b) {
    struct history history = a->history;
    struct notable_cycles notable = a->notable;
    a->history = b->history;
    a->notable = b->notable;
    b->history = history;
    b->notable = notable;
    live_swap(&a->live, &b->live);
}

void earlier_log_inherit(struct earlier_log *log, struct log_follower *follower, struct vm *vm) {
    struct life *life = log_follower_life(follower);
    life_fill_totals(life);
    *log = (struct earlier_log){.vm = life->tally.vm, .follower = follower};
    swap_histories(log->vm, vm);
}

bool earlier_log_find_boundary(struct earlier_log *log, const struct object *object,
                               double opened_time, struct log_boundary *boundary) {
    struct vmc_totals totals;
    vmc_ring_read_latest(&object->rings[VMC_PART_TOTALS], &totals, sizeof totals);
    if (log->follower && !totals.cycles && time_now_ms() - opened_time < FIRST_CYCLE_WAIT_MS)
        return false;
    log->is_settled = true;
    *boundary = (struct log_boundary){opened_time, NAN, NAN};
    const struct vmc_ring *drafts = &object->rings[VMC_PART_DRAFTS];
    struct vmc_cycle_record draft;
    if (totals.first_start_unix_ns) {
        boundary->first_id = plausible(totals.first_gc_id);
        boundary->first_time = unix_ms(totals.first_start_unix_ns);
    } else if (vmc_ring_head(drafts) && vmc_ring_read(drafts, 0, &draft, sizeof draft)) {
        /* The agent's thread has yet to publish this cycle. */
        boundary->first_id = METRIC(&draft.cycle, VMC_GC_ID);
        boundary->first_time = unix_ms(draft.summary.start_unix_ns);
    }
    double age_ms = opened_time - unix_ms(object->header.start_unix_ns);
    return log->follower || (boundary->first_id != 0 && age_ms > ATTACHED_AFTER_MS);
}

/* The zero of the log's uptimes. */
static double jvm_start_time(const struct identity *process, const struct vm *vm) {
    struct jvm jvm;
    struct hsperf perf;
    if (jvms_inspect(process->pid, &jvm) != 0)
        return NAN;
    hsperf_read(&jvm, &perf);
    double time = hsperf_start_time(&perf, vm->row.start_time);
    hsperf_free(&perf);
    return time;
}

static void open_log(struct earlier_log *log, const struct log_boundary *boundary,
                     const struct identity *process, struct vm *vm, struct fleet *fleet) {
    struct logging_jvm jvm = {*process, jvm_start_time(process, vm), NAN, .since = -INFINITY,
                              .boundary = boundary};
    log->vm = vm_new();
    process_copy_identity(&log->vm->row, &vm->row);
    log->follower = log_follower_open(&jvm, log->vm, fleet);
    if (!log->follower)
        return;
    life_expect_collector(log_follower_life(log->follower), vm->row.collector);
    /* The log has those GCs again that the counters gave samples of. */
    live_reset(&vm->live);
}

void earlier_log_start(struct earlier_log *log, const struct log_boundary *boundary,
                       const struct identity *process, struct vm *vm, struct fleet *fleet) {
    if (!log->follower && process)
        open_log(log, boundary, process, vm, fleet);
    if (log->follower)
        log_follower_set_boundary(log->follower, boundary);
    else
        earlier_log_free(log);
}

void earlier_log_read(struct earlier_log *log, struct vm *vm, bool is_running) {
    if (!log->follower || !log->is_settled)
        return;
    swap_histories(log->vm, vm);
    bool goes_on = log_follower_read_to_boundary(log->follower);
    swap_histories(log->vm, vm);
    if (goes_on && is_running)
        return;
    log_follower_close(log->follower);
    log->follower = NULL;
    if (!(log->vm->row.cycles > 0))
        earlier_log_free(log);
}

static double logged(const struct earlier_log *log, enum vmc_series_value value) {
    return fmax(*series_field(&log->vm->row, value), 0);
}

/* What the log has beyond the JVM's counters, which time less of a pause, and with some collectors
 * count nothing. */
static double uncounted(const struct earlier_log *log, size_t index) {
    return fmax(logged(log, counted[index]) - log->counted[index], 0);
}

static void fill_unknown(double *value, double earlier) {
    *value = isnan(*value) ? earlier : *value;
}

void earlier_log_add_to_row(struct earlier_log *log, struct vmc_status *status, struct vm *vm) {
    if (!log->vm)
        return;
    double at_attach[SERIES_VALUES];
    vmci_measure_totals(&(struct vmc_totals){0}, status, at_attach);
    for (size_t i = 0; i < COUNT_OF(counted); i++)
        log->counted[i] = at_attach[counted[i]];
    struct vm_row *row = &vm->row;
    const struct vm_row *earlier = &log->vm->row;
    for (size_t i = 0; i < COUNT_OF(from_attach); i++)
        *series_field(row, from_attach[i]) += logged(log, from_attach[i]);
    row->pause_max_us = fmax(row->pause_max_us, earlier->pause_max_us);
    row->peak_live_bytes = fmax(row->peak_live_bytes, earlier->peak_live_bytes);
    fill_unknown(&row->pause_stddev_us, earlier->pause_stddev_us);
    fill_unknown(&row->pause_p50_us, earlier->pause_p50_us);
    fill_unknown(&row->pause_p99_us, earlier->pause_p99_us);
    fill_unknown(&row->after_old_gc_bytes, earlier->after_old_gc_bytes);
    if (!(row->after_gc_bytes > 0))
        row->after_gc_bytes = earlier->after_gc_bytes;
    for (size_t i = 0; i < COUNT_OF(counted); i++)
        *series_field(row, counted[i]) += uncounted(log, i);
    row->pauses += fmax(earlier->pauses - plausible(status->earlier[VMC_EARLIER_PAUSES]), 0);
    row->pause_mean_us = row->pauses > 0 ? row->pause_total_us / row->pauses : NAN;
    struct vm_detail *detail = &vm->detail;
    detail->earlier_pause_us = fmax(detail->earlier_pause_us, earlier->pause_total_us);
    detail->full_pause_us = row->full_pause_us;
    detail->concurrent_cycles += fmax(log->vm->detail.concurrent_cycles -
                                          plausible(status->earlier[VMC_EARLIER_CONCURRENT_CYCLES]),
                                      0);
    detail->concurrent_pause_us +=
        fmax(log->vm->detail.concurrent_pause_us -
                 plausible(status->earlier[VMC_EARLIER_CONCURRENT_PAUSE_NS]) / 1000,
             0);
}

static void shift(struct vmc_series_sample *samples, size_t count, enum vmc_series_value value,
                  double amount) {
    for (size_t i = 0; i < count; i++)
        samples[i].value[value] += (float)amount;
}

size_t earlier_log_add_to_series(const struct earlier_log *log, struct vmc_series_sample *samples,
                                 size_t count) {
    static struct vmc_series_sample all[2 * VMC_SERIES_SAMPLES];
    if (!log->vm)
        return count;
    const struct series_store *store = &log->vm->series;
    size_t before = 0;
    while (before < store->count && (!count || store->samples[before].time_ns < samples[0].time_ns))
        before++;
    if (before)
        memcpy(all, store->samples, before * sizeof *all);
    memcpy(all + before, samples, count * sizeof *all);
    for (size_t i = 0; i < COUNT_OF(from_attach); i++)
        shift(all + before, count, from_attach[i], logged(log, from_attach[i]));
    /* The agent counts these from the JVM's start, and the log only from its own. */
    for (size_t i = 0; i < COUNT_OF(counted); i++) {
        shift(all, before, counted[i], fmax(log->counted[i] - logged(log, counted[i]), 0));
        shift(all + before, count, counted[i], uncounted(log, i));
    }
    shift(all, before, SERIES_SAFEPOINT_SYNC_US, NAN);
    count = series_thin(all, before + count);
    memcpy(samples, all, count * sizeof *all);
    return count;
}

void earlier_log_free(struct earlier_log *log) {
    log_follower_close(log->follower);
    if (log->vm)
        vm_free(log->vm);
    log->follower = NULL;
    log->vm = NULL;
}
