#include "source/agentless/logged.h"

#include "source/gclog/log_choice.h"
#include "source/process.h"

#include <stdlib.h>

enum {
    MAX_RETRY_S = 60,
    /* More than any one cycle has, since ZGC may log nothing of a cycle before its end. */
    MAX_UNLOGGED_PAUSES = 32,
    POLL_INTERVAL_NS = 200000000
};

#define AT(field) offsetof(struct vm_row, field)

/* What the counters know as of now, or exactly. */
static const size_t present[] = {
    AT(heap_used_bytes), AT(heap_committed_bytes), AT(heap_max_bytes), AT(old_max_bytes),
    AT(young_max_bytes), AT(meta_used_bytes),      AT(meta_max_bytes), AT(class_space_bytes),
    AT(classes_loaded),  AT(classes_unloaded),     AT(java_threads),   AT(pause_running_us)};
/* What most logs lack. */
static const size_t sometimes_logged[] = {AT(safepoint_total_us), AT(safepoint_sync_us),
                                          AT(vm_operation_us),    AT(pauses),
                                          AT(pause_total_us),     AT(pause_mean_us)};
/* What a log that has lost its beginning cannot count. */
static const size_t lifelong[] = {
    AT(cycles),         AT(young_cycles),  AT(full_cycles),       AT(pauses),
    AT(pause_total_us), AT(full_pause_us), AT(safepoint_sync_us), AT(safepoint_total_us),
    AT(vm_operation_us)};

static double *field_at(struct vm_row *row, size_t offset) {
    return (double *)((char *)row + offset);
}

static double known_or(double value, double fallback) {
    return isnan(value) ? fallback : value;
}

/* The figures of one source must not pass for the past, or the present, of the other. */
static void forget_figures(struct vm *vm) {
    struct vm_row *row = &vm->row, kept = *row;
    series_store_free(&vm->series);
    live_reset(&vm->live);
    free(vm->pause_histogram);
    vm->pause_histogram = NULL;
    vm->activity = (struct activity){.full_cycles = NAN};
    vm->detail.earlier_pause_us = 0;
    table_clear_row(&vms_table, row);
    process_copy_identity(row, &kept);
    row->time = row->last_seen = kept.time;
    row->uptime_s = kept.uptime_s;
    row->peak_rss_bytes = kept.peak_rss_bytes;
    row->alarm = kept.alarm;
}

static void set_limit(struct life *life, enum vmc_gauge gauge, double bytes) {
    if (bytes > 0)
        VMC_SET(&life->facts.limits, gauge, bytes);
}

bool logged_find(struct logged *logged, const struct identity *process, const struct hsperf *perf,
                 struct vm *vm, struct fleet *fleet) {
    const struct vm_row *row = &vm->row;
    uint64_t now_ns = vmc_now();
    if (logged->follower || now_ns < logged->retry_ns)
        return false;
    /* A JVM that is starting has yet to write its first lines. */
    double wait_s = fmin(fmin(exp2(logged->attempts++), row->uptime_s / 2), MAX_RETRY_S);
    logged->retry_ns = now_ns + (uint64_t)(fmax(wait_s, 0) * 1e9);
    struct logging_jvm jvm = {.process = *process,
                              .start_time = hsperf_start_time(perf, row->start_time),
                              .collections = row->young_cycles + row->full_cycles,
                              .logs_to_stdout =
                                  log_options_use_stdout(hsperf_text(perf, "java.rt.vmArgs")),
                              .since = logged->dropped_time ? logged->dropped_time : -INFINITY};
    logged->follower = log_follower_open(&jvm, vm, fleet);
    if (!logged->follower)
        return false;
    struct life *life = log_follower_life(logged->follower);
    set_limit(life, VMC_GAUGE_HEAP_MAX_BYTES, row->heap_max_bytes);
    set_limit(life, VMC_GAUGE_OLD_MAX_BYTES, row->old_max_bytes);
    life_expect_collector(life, row->collector);
    logged->view = vm_new();
    logged->seen_news = 0;
    forget_figures(vm);
    return true;
}

static void fill_from_view(struct vm *vm, struct vm *view) {
    for (size_t i = 0; i < COUNT_OF(present); i++)
        *field_at(&vm->row, present[i]) =
            known_or(*field_at(&view->row, present[i]), *field_at(&vm->row, present[i]));
    for (size_t i = 0; i < COUNT_OF(sometimes_logged); i++)
        *field_at(&vm->row, sometimes_logged[i]) = known_or(
            *field_at(&vm->row, sometimes_logged[i]), *field_at(&view->row, sometimes_logged[i]));
    for (int space = 0; space < VMC_SPACES; space++) {
        struct vm_detail *detail = &vm->detail;
        detail->used_bytes[space] =
            known_or(view->detail.used_bytes[space], detail->used_bytes[space]);
        detail->committed_bytes[space] =
            known_or(view->detail.committed_bytes[space], detail->committed_bytes[space]);
    }
}

/* Where logging has been turned off, the file stays open. */
static bool keeps_up(struct logged *logged) {
    const struct life *life = log_follower_life(logged->follower);
    double pauses = logged->view->row.pauses;
    double news = (double)(life->tally.totals.cycles + life->tally.totals.pauses) + 1;
    bool is_first_look = !logged->seen_news;
    if (news > logged->seen_news) {
        bool is_whole = life->has_start && !life->ids.missing && !life->tally.lacks_pauses &&
                        !logged->dropped_time;
        logged->seen_pauses =
            is_first_look && is_whole ? (double)life->tally.totals.pauses : pauses;
        logged->seen_news = news;
    }
    return !(pauses > logged->seen_pauses + MAX_UNLOGGED_PAUSES + JOINER_MAX_PENDING);
}

bool logged_fill_row(struct logged *logged, struct vm *vm) {
    struct vm_row *row = &vm->row;
    double time = row->time, uptime_s = row->uptime_s;
    bool is_alive = log_follower_read(logged->follower) && keeps_up(logged);
    /* The first read goes through the VM's past. */
    row->time = row->last_seen = time;
    row->uptime_s = uptime_s;
    if (!is_alive) {
        logged_free(logged);
        logged->dropped_time = time;
        forget_figures(vm);
        return false;
    }
    life_fill_totals(log_follower_life(logged->follower));
    fill_from_view(vm, logged->view);
    row->source = SOURCE_LOG;
    return true;
}

/* The series has the log's totals by now, which must not jump. */
static void count_whole_life(const struct life *life, struct vm *vm, struct vm *view) {
    struct vm_row *row = &vm->row;
    double logged_us = life->tally.lacks_pauses ? 0 : (double)life->tally.totals.pause_ns / 1000;
    if (!life->has_start || life->ids.missing || isfinite(life->scope.since)) {
        for (size_t i = 0; i < COUNT_OF(lifelong); i++)
            *field_at(row, lifelong[i]) =
                fmax(*field_at(row, lifelong[i]), *field_at(&view->row, lifelong[i]));
        vm->detail.full_pause_us = row->full_pause_us;
        vm->detail.concurrent_cycles =
            fmax(vm->detail.concurrent_cycles, view->detail.concurrent_cycles);
        vm->detail.concurrent_pause_us =
            fmax(vm->detail.concurrent_pause_us, view->detail.concurrent_pause_us);
        row->pause_mean_us = row->pauses > 0 ? row->pause_total_us / row->pauses : NAN;
    }
    vm->detail.earlier_pause_us = fmax(row->pause_total_us - logged_us, 0);
}

void logged_finish_row(const struct logged *logged, struct vm *vm, double other_stopped_pct) {
    const struct life *life = log_follower_life(logged->follower);
    double counted_pct = vm->row.gc_time_pct;
    vm->log.first_time = life_first_time(life);
    tally_fill_window(vm);
    if (life->tally.lacks_pauses)
        vm->row.gc_time_pct = counted_pct;
    vm_finish_row(vm, tally_other_stopped_pct(vm, life->has_safepoints ? NAN : other_stopped_pct));
    count_whole_life(life, vm, logged->view);
}

void logged_poll_cycles(struct logged *logged) {
    uint64_t now_ns = vmc_now();
    if (!logged->follower || now_ns - logged->polled_ns < POLL_INTERVAL_NS)
        return;
    logged->polled_ns = now_ns;
    /* The next row finds out again if this fails. */
    log_follower_read(logged->follower);
}

void logged_end(struct logged *logged, struct vm *vm) {
    if (!logged->follower)
        return;
    struct life *life = log_follower_life(logged->follower);
    /* The counters have gone with the JVM, and the last row stands for them. */
    logged->view->row = vm->row;
    logged->view->detail = vm->detail;
    log_follower_finish(logged->follower);
    /* The log has gone on for up to a refresh after the last row. */
    double later_ms = fmax(life_last_time(life) - vm->row.last_seen, 0);
    vm->row.last_seen += later_ms;
    vm->row.uptime_s += later_ms / 1000;
    fill_from_view(vm, logged->view);
    logged_finish_row(logged, vm, NAN);
    logged_free(logged);
}

void logged_free(struct logged *logged) {
    log_follower_close(logged->follower);
    if (logged->view)
        vm_free(logged->view);
    logged->follower = NULL;
    logged->view = NULL;
}
