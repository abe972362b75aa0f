#include "record/recorder.h"

#include "common/shm/cleanup.h"
#include "model/closures.h"
#include "record/access.h"
#include "record/cursors.h"
#include "record/log.h"
#include "record/store.h"
#include "source/csv/folder.h"
#include "source/csv/table_file.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Streams are flushed in this order. Events come first, because when space is short they are the
 * rows that no later snapshot replaces. */
enum {
    /* Two readers place the times of a log without dates this far apart at most. */
    LOG_TIME_SLACK_MS = 2
};

enum stream {
    ALARMS,
    CYCLES,
    SHARED,
    FINDINGS,
    VMS,
    POOLS,
    CLOSURES,
    STREAMS
};

static const struct table *const tables[STREAMS] = {&alarms_table,   &cycles_table, &shared_table,
                                                    &findings_table, &vms_table,    &pools_table,
                                                    &closures_table};

/* A dead VM may stay in the fleet for a day, but its row never changes, so it is written once. */
struct ended_vm {
    struct vm_row *unwritten_row;
    struct vector unwritten_findings;
    bool is_in_fleet;
};

struct recorder {
    const char *folder;
    struct fleet *fleet;
    int lock;
    struct clock clock;
    struct retention retention;
    double start_time; /* or an earlier time, if the clock has since been set back */
    double closures_time;
    bool has_seen_fleet;
    bool buffers_span_a_step; /* because the disk was full when the clock was stepped */
    struct map ended_vms;
    struct store stores[STREAMS];
    struct vector queues[STREAMS];
    struct cursors cursors[STREAMS];
    struct cursors log_cursors; /* for cycles from a GC log, which have no number */
    int write_errno;            /* while writing keeps failing */
    size_t rows_lost;
};

static void restore_alarms(const char *path, struct alarms *alarms) {
    struct error error;
    struct table_file *file = table_file_open(path, &error);
    enum read_result result = file ? READ_END : READ_FAILED;
    for (void *row; file && file->table == tables[ALARMS] &&
                    (result = table_file_read(file, &row, &error)) == READ_ROW;)
        alarms_restore(alarms, row);
    if (file)
        table_file_close(file);
    if (result != READ_END)
        log_message(LOG_WARNING, "%s; alarms after that may be raised again",
                    error_message(&error).text);
}

static void recover_folder(const struct clock *clock, struct alarms *alarms) {
    struct vector files = {0};
    folder_list(clock->folder, &clock->steps, &files);
    for (size_t i = 0; i < files.count; i++) {
        const struct folder_file *file = files.items[i];
        if (file->table && !file->is_compressed && !store_repair_file(file->path))
            log_message(LOG_WARNING, "cannot check the end of %s: %s", file->path, strerror(errno));
        /* The repair deletes a file that has no complete line. */
        if (file->table == tables[ALARMS] && access(file->path, F_OK) == 0)
            restore_alarms(file->path, alarms);
    }
    vector_free_items(&files);
}

struct recorder *recorder_open(const char *folder, struct fleet *fleet, struct alarms *alarms,
                               struct error *error) {
    int lock = access_lock_folder(folder, error);
    if (lock < 0)
        return NULL;
    struct recorder *recorder = xcalloc(1, sizeof *recorder);
    struct clock *clock = &recorder->clock;
    *recorder = (struct recorder){
        .folder = folder,
        .fleet = fleet,
        .lock = lock,
        .cursors = {[CYCLES] = {clock, tables[CYCLES], "vm", .number_key = "seq"},
                    [SHARED] = {clock, tables[SHARED], "pool_id", .number_key = "shared_id"}},
        .log_cursors = {clock, tables[CYCLES], .id_key = "vm"}};
    for (int stream = 0; stream < STREAMS; stream++)
        recorder->stores[stream] = (struct store){.folder = folder, .table = tables[stream]};
    clock_open(clock, folder);
    recorder->start_time = clock->wall_time;
    recover_folder(clock, alarms);
    return recorder;
}

void recorder_queue_event(struct recorder *recorder, const struct table *table, const void *row) {
    for (int stream = 0; stream < STREAMS; stream++)
        if (tables[stream] == table)
            vector_add(&recorder->queues[stream], table_copy_row(table, row));
}

static void store_rows(struct recorder *recorder, enum stream stream, const struct vector *rows) {
    if (!store_add(&recorder->stores[stream], rows))
        recorder->rows_lost += rows->count;
}

static bool is_from_log(enum stream stream, const struct cycle_row *cycle) {
    return stream == CYCLES && isnan(cycle->seq);
}

static struct cursor *get_cursor(struct recorder *recorder, enum stream stream, const void *row) {
    const char *id = tables[stream]->identify(row).id;
    struct cursor *cursor = cursors_get(
        is_from_log(stream, row) ? &recorder->log_cursors : &recorder->cursors[stream], id);
    if (!cursor->is_resolved && isnan(cursor->not_before)) {
        const struct vm *vm = stream == CYCLES ? fleet_find(recorder->fleet, id) : NULL;
        /* After a step back, a VM that was already running seems to have started in the future. */
        bool has_stepped = clock_has_stepped_since_boot(&recorder->clock);
        cursor->not_before = vm ? vm->row.start_time : *(const double *)row;
        cursor->is_resolved = cursor->is_new =
            cursor->not_before > recorder->start_time && (recorder->has_seen_fleet || !has_stepped);
    }
    return cursor;
}

static void report_gap(struct recorder *recorder, const struct cycle_row *cycle, double missing) {
    log_message(LOG_WARNING,
                "lost %.0f cycles of %s, which were overwritten before they were recorded; raise "
                "the agent's `history` option to keep more",
                missing, cycle->name ? cycle->name : cycle->vm);
    /* The source counts the cycles that it missed itself, but not those since an earlier recorder.
     */
    struct vm *vm = fleet_find(recorder->fleet, cycle->vm);
    if (vm)
        vm_note_gap(vm, cycle->seq, missing);
}

static void store_new_cycles(struct recorder *recorder, enum stream stream, void (*poll)(void *),
                             void *context) {
    struct vector queued = recorder->queues[stream], unrecorded = {0};
    recorder->queues[stream] = (struct vector){0};
    for (size_t i = 0; i < queued.count; i++)
        get_cursor(recorder, stream, queued.items[i]);
    if (queued.count)
        cursors_resolve(&recorder->cursors[stream], poll, context);
    if (queued.count && stream == CYCLES)
        cursors_resolve(&recorder->log_cursors, poll, context);
    for (size_t i = 0; i < queued.count; i++) {
        struct cursor *cursor = get_cursor(recorder, stream, queued.items[i]);
        /* The source gives each cycle once, so this cursor stays where an earlier recorder was. */
        if (is_from_log(stream, queued.items[i])) {
            if (!(cursors_end_time(queued.items[i]) <= cursor->last + LOG_TIME_SLACK_MS))
                vector_add(&unrecorded, queued.items[i]);
            continue;
        }
        double number = tables[stream]->identify(queued.items[i]).number;
        if (number <= cursor->last)
            continue;
        /* A VM that started after the recorder should have been seen from its first cycle. */
        double expected = isnan(cursor->last) && cursor->is_new ? 0 : cursor->last + 1;
        if (stream == CYCLES && number > expected)
            report_gap(recorder, queued.items[i], number - expected);
        cursor->last = number;
        vector_add(&unrecorded, queued.items[i]);
    }
    store_rows(recorder, stream, &unrecorded);
    vector_free(&unrecorded);
    vector_free_items(&queued);
}

void recorder_store_events(struct recorder *recorder, void (*poll)(void *), void *context) {
    while (recorder->queues[CYCLES].count || recorder->queues[SHARED].count) {
        store_new_cycles(recorder, CYCLES, poll, context);
        store_new_cycles(recorder, SHARED, poll, context);
    }
    recorder->has_seen_fleet = true;
    store_rows(recorder, ALARMS, &recorder->queues[ALARMS]);
    vector_free_items(&recorder->queues[ALARMS]);
}

static struct ended_vm *get_ended(struct recorder *recorder, const struct vm *vm) {
    /* The id alone is not unique, because a JVM that execs another one keeps it. */
    char *key = xasprintf("%s %" PRIx64, vm->row.vm, vm->token);
    struct ended_vm *ended = map_find(&recorder->ended_vms, key, strlen(key));
    if (!ended) {
        ended = map_get(&recorder->ended_vms, key, strlen(key), sizeof *ended);
        ended->unwritten_row = table_copy_row(&vms_table, &vm->row);
        for (size_t i = 0; i < vm->findings.count; i++)
            vector_add(&ended->unwritten_findings,
                       table_copy_row(&findings_table, vm->findings.items[i]));
    }
    free(key);
    return ended;
}

static void drop_unwritten(struct ended_vm *ended) {
    free(ended->unwritten_row);
    ended->unwritten_row = NULL;
    vector_free_items(&ended->unwritten_findings);
}

void recorder_keep_ended(struct recorder *recorder) {
    for (size_t i = 0; i < recorder->fleet->vms.count; i++) {
        const struct vm *vm = recorder->fleet->vms.items[i];
        if (vm_row_is_dead(&vm->row))
            get_ended(recorder, vm);
    }
}

void recorder_skip_recorded_deaths(struct recorder *recorder, void (*poll)(void *), void *context) {
    struct cursors deaths = {&recorder->clock, tables[VMS], "vm", .number_key = "post_mortem_time"};
    const struct vector *vms = &recorder->fleet->vms;
    for (size_t i = 0; i < vms->count; i++) {
        const struct vm_row *row = vms->items[i];
        if (row->state == STATE_DIED)
            cursors_get(&deaths, row->vm)->not_before = row->last_seen;
    }
    recorder_keep_ended(recorder);
    cursors_resolve(&deaths, poll, context);
    for (size_t i = 0; i < vms->count; i++) {
        const struct vm *vm = vms->items[i];
        if (vm->row.state == STATE_DIED && !isnan(cursors_get(&deaths, vm->row.vm)->last))
            drop_unwritten(get_ended(recorder, vm));
    }
    map_free(&deaths.by_id);
}

/* A reader takes a VM's findings for those of the snapshot that has the same time. */
static void add_findings(struct vector *rows, const struct vector *findings, double time) {
    for (size_t i = 0; i < findings->count; i++) {
        struct finding_row *finding = findings->items[i];
        finding->time = time;
        vector_add(rows, finding);
    }
}

static void store_vms(struct recorder *recorder) {
    const struct fleet *fleet = recorder->fleet;
    struct vector rows = {0}, findings = {0}, copies = {0};
    for (size_t i = 0; i < fleet->vms.count; i++) {
        const struct vm *vm = fleet->vms.items[i];
        struct ended_vm *ended = vm_row_is_dead(&vm->row) ? get_ended(recorder, vm) : NULL;
        if (!ended || ended->unwritten_row) {
            vector_add(&rows, vm);
            add_findings(&findings, &vm->findings, vm->row.time);
        }
        if (ended)
            ended->is_in_fleet = true;
    }
    for (size_t i = recorder->ended_vms.values.count; i-- > 0;) {
        struct ended_vm *ended = recorder->ended_vms.values.items[i];
        struct vm_row *row = ended->unwritten_row;
        vector_add(&copies, row);
        vector_add_all(&copies, &ended->unwritten_findings);
        if (row && !ended->is_in_fleet) {
            /* Readers take the rows that share a time for one snapshot of the whole fleet. */
            row->time = fleet->time;
            vector_add(&rows, row);
            add_findings(&findings, &ended->unwritten_findings, row->time);
        }
        vector_free(&ended->unwritten_findings);
        if (ended->is_in_fleet)
            *ended = (struct ended_vm){0};
        else
            map_remove(&recorder->ended_vms, ended);
    }
    table_sort(&vms_table, (struct order){0}, &rows);
    store_rows(recorder, VMS, &rows);
    store_rows(recorder, FINDINGS, &findings);
    vector_free(&findings);
    vector_free(&rows);
    vector_free_items(&copies);
}

static void store_closures(struct recorder *recorder) {
    /* Readers sum the rows that share a time, so no time may be written twice. */
    if (recorder->closures_time == recorder->fleet->time)
        return;
    recorder->closures_time = recorder->fleet->time;
    struct vector rows = {0};
    closures_list(recorder->fleet, &rows);
    store_rows(recorder, CLOSURES, &rows);
    vector_free_items(&rows);
}

/* Drops the cursors of the VMs or pools that have left the fleet. */
static void prune_cursors(struct cursors *cursors, const struct table *table,
                          const struct vector *subjects) {
    for (size_t i = 0; i < subjects->count; i++)
        cursors_mark(cursors, table->identify(subjects->items[i]).id);
    cursors_sweep(cursors);
}

void recorder_store_snapshot(struct recorder *recorder) {
    const struct fleet *fleet = recorder->fleet;
    prune_cursors(&recorder->cursors[CYCLES], &vms_table, &fleet->vms);
    prune_cursors(&recorder->log_cursors, &vms_table, &fleet->vms);
    prune_cursors(&recorder->cursors[SHARED], &pools_table, &fleet->pools);
    store_vms(recorder);
    store_rows(recorder, POOLS, &fleet->pools);
    store_closures(recorder);
}

bool recorder_check_clock(struct recorder *recorder) {
    /* Rows that were buffered across a step have times from both sides of it. Once they are
     * written, another period starts, to keep later rows apart from them. */
    bool has_caught_up = recorder->buffers_span_a_step && !recorder->write_errno;
    if (clock_advance(&recorder->clock) == 0 && !has_caught_up)
        return false;
    /* A retention run from before the step would misjudge the age of the files from after it. */
    retention_cancel(&recorder->retention);
    clock_start_period(&recorder->clock);
    recorder->buffers_span_a_step = recorder->write_errno;
    recorder->start_time = fmin(recorder->start_time, recorder->clock.wall_time);
    for (int stream = 0; stream < STREAMS; stream++)
        store_close_file(&recorder->stores[stream]);
    return true;
}

void recorder_flush(struct recorder *recorder) {
    clock_advance(&recorder->clock);
    int clock_errno = clock_save(&recorder->clock), first_errno = clock_errno;
    for (int stream = 0; stream < STREAMS && !clock_errno; stream++) {
        int result = store_flush(&recorder->stores[stream], &recorder->clock);
        first_errno = first_errno ? first_errno : result;
    }
    if (first_errno && !recorder->write_errno)
        log_message(LOG_ERR,
                    "cannot write in %s: %s; rows are buffered in memory, and recording resumes "
                    "by itself once they fit",
                    recorder->folder, strerror(first_errno));
    if (!first_errno && recorder->write_errno) {
        log_message(LOG_NOTICE, "recording in %s has resumed; %zu rows were lost", recorder->folder,
                    recorder->rows_lost);
        recorder->rows_lost = 0;
    }
    recorder->write_errno = first_errno;
}

static void clean_segment(const char *segment) {
    struct vmci_cleanup cleanup = vmci_cleanup_defaults();
    cleanup.segment = segment;
    vmci_cleanup_run(&cleanup);
    /* The limit on bytes is per user, so other users' objects are removed only by age. */
    cleanup = (struct vmci_cleanup){.segment = segment,
                                    .all_owners = true,
                                    .is_routine = true,
                                    .keep_ns = cleanup.keep_ns,
                                    .keep_bytes = UINT64_MAX};
    if (geteuid() == 0)
        vmci_cleanup_run(&cleanup);
}

void recorder_maintain(struct recorder *recorder, struct retention_limits limits, double now_s) {
    if (retention_start_if_due(&recorder->retention, limits, &recorder->clock, recorder->lock,
                               now_s))
        clean_segment(recorder->fleet->segment);
}

bool recorder_close(struct recorder *recorder) {
    bool is_complete = !recorder->write_errno;
    if (!is_complete)
        log_message(LOG_ERR, "ending with rows that could not be written in %s: %s",
                    recorder->folder, strerror(recorder->write_errno));
    for (int stream = 0; stream < STREAMS; stream++) {
        store_free(&recorder->stores[stream]);
        vector_free_items(&recorder->queues[stream]);
        map_free(&recorder->cursors[stream].by_id);
    }
    for (size_t i = 0; i < recorder->ended_vms.values.count; i++)
        drop_unwritten(recorder->ended_vms.values.items[i]);
    map_free(&recorder->log_cursors.by_id);
    map_free(&recorder->ended_vms);
    clock_close(&recorder->clock);
    close(recorder->lock);
    free(recorder);
    return is_complete;
}
