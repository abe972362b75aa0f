#include "source/csv/csv_source.h"

#include "source/csv/duplicates.h"
#include "source/csv/inventory.h"
#include "source/csv/rebuild.h"
#include "source/csv/recorded_series.h"
#include "table/sorter.h"

#include <stdlib.h>
#include <string.h>

/* The model needs only these fields of a cycle, unless it keeps the cycles themselves. */
#define ESSENTIAL_CYCLE_KEYS                                                                       \
    "time", "host", "vm", "name", "pid", "collector", "type", "seq", "whole_heap", "wall_us",      \
        "pauses", "pause_us", "pause_max_us", "heap_before_bytes", "heap_after_bytes",             \
        "heap_max_bytes", "old_max_bytes", "old_after_bytes"
static const char *const essential_cycle_keys[] = {ESSENTIAL_CYCLE_KEYS, NULL};
static const char *const judged_cycle_keys[] = {ESSENTIAL_CYCLE_KEYS, RECORDED_SERIES_CYCLE_KEYS,
                                                NULL};

/* The moment that is loaded, and its neighbours for stepping. A missing one has the time NAN. */
struct position {
    struct moment previous, current, next;
};

struct replay {
    struct source_context *context;
    struct position position;
};

/* The state of one pass over the files. */
struct pass {
    struct source_context *context;
    const struct source_options *options;
    const struct inventory *inventory;
    struct moment until; /* rows up to here are loaded */
    struct moment end;   /* --until; rows up to here can be stepped to */
    bool recent_only;
    const struct folder_file *last_needed; /* the recorder's files of later hours are skipped */
    struct map selected_ids;
    struct duplicates duplicates;
    struct rebuild rebuild;
    struct sorter sorter;     /* takes the cycles if it has an order */
    struct vector unfinished; /* shared GCs that a later file may show as finished */
    struct position among_snapshots, among_events;
    bool has_snapshot_files, has_opened_a_file;
    bool file_has_findings; /* for the provenance of the current file's rows */
};

static bool is_later(struct moment a, struct moment b) {
    return isnan(b.time) || moment_compare(a, b) > 0;
}

static void update_position(struct position *position, struct moment moment, struct moment until) {
    if (is_later(moment, until)) {
        if (isnan(position->next.time) || is_later(position->next, moment))
            position->next = moment;
    } else if (is_later(moment, position->current)) {
        position->previous = position->current;
        position->current = moment;
    } else if (is_later(position->current, moment) && is_later(moment, position->previous)) {
        position->previous = moment;
    }
}

static bool has_vm_snapshots(const struct table *table) {
    return table == &vms_table;
}

static bool has_vm_cycles(const struct table *table) {
    return table->kind == TABLE_CYCLES && table->subject == SUBJECT_VM;
}

static void deliver_row(struct pass *pass, const struct table *table, void *row,
                        struct provenance provenance) {
    if (pass->options->only_table)
        fleet_emit(pass->context->fleet, table, row);
    else if (pass->sorter.order.field && table == pass->sorter.table)
        sorter_add(&pass->sorter, row);
    else
        rebuild_add(&pass->rebuild, table, row, provenance);
}

static bool is_unfinished_shared_gc(const struct table *table, const struct shared_row *row) {
    return table->kind == TABLE_CYCLES && table->subject == SUBJECT_POOL && row->phase &&
           !text_equals(row->phase, phase_names[PHASES - 1]);
}

/* Delivers the most advanced row of each shared GC that no file showed as finished. */
static void deliver_unfinished(struct pass *pass) {
    const struct table_file no_file = {.table = &shared_table};
    struct order longest_first = {table_field(&shared_table, "wall_us"), true};
    table_sort(&shared_table, longest_first, &pass->unfinished);
    duplicates_start_file(&pass->duplicates);
    for (size_t i = 0; i < pass->unfinished.count; i++)
        if (duplicates_check(&pass->duplicates, &no_file, pass->unfinished.items[i]) == ROW_NEW)
            deliver_row(pass, &shared_table, pass->unfinished.items[i], (struct provenance){0});
    vector_free_items(&pass->unfinished);
}

static bool is_selected(const struct pass *pass, const struct table *table, const void *row) {
    const char *id = pass->selected_ids.values.count ? table->identify(row).id : NULL;
    return (id && map_find(&pass->selected_ids, id, strlen(id))) ||
           fleet_selects(pass->context->fleet, table, row);
}

/* A cycle is recorded some time after it started, so the name of a later file does not rule it out.
 * But once the recorder has written a snapshot an hour past the span, it has written all that had
 * ended before, and that snapshot is also far enough to find the next step. */
static void check_end_of_span(struct pass *pass, const struct folder_file *entry, double time) {
    struct moment hour_before = {entry->period, fmin(time - HOUR_MS, entry->hour)};
    if (!pass->last_needed && is_later(hour_before, pass->until))
        pass->last_needed = entry;
}

/* Returns false if the row was dropped without being a proven duplicate. */
static bool process_row(struct pass *pass, const struct folder_file *entry,
                        const struct table_file *file, void *row) {
    const struct source_options *options = pass->options;
    const struct table *table = file->table;
    double time = *(const double *)row;
    struct moment moment = entry->table ? (struct moment){entry->period, time}
                                        : steps_locate(&pass->inventory->steps, time);
    struct provenance provenance = {moment, !entry->table, pass->file_has_findings};
    if (entry->table && has_vm_snapshots(table) && !options->only_table && time >= options->since)
        check_end_of_span(pass, entry, time);
    /* A listing goes by the times that rows show, but a state by the order in which they happened.
     */
    if (time < options->since ||
        (options->only_table ? time > options->until : is_later(moment, pass->end)))
        return true;
    if (!options->only_table) {
        update_position(has_vm_snapshots(table) ? &pass->among_snapshots : &pass->among_events,
                        moment, pass->until);
        if (is_later(moment, pass->until))
            return true;
    }
    if (!is_selected(pass, table, row)) {
        if (has_vm_snapshots(table))
            rebuild_update_host(&pass->rebuild, row, provenance);
        return true;
    }
    if (is_unfinished_shared_gc(table, row)) {
        vector_add(&pass->unfinished, table_copy_row(table, row));
        return true;
    }
    enum duplicate_check check = duplicates_check(&pass->duplicates, file, row);
    if (check == ROW_NEW)
        deliver_row(pass, table, row, provenance);
    return check != ROW_COVERED;
}

/* In a folder, a bad row only causes a warning. In a file that was named by itself, it fails. */
static bool read_rows(struct pass *pass, const struct folder_file *entry, struct table_file *file,
                      struct error *error) {
    struct vector *warnings = &pass->context->warnings;
    struct error first_error;
    size_t bad = 0, covered = 0;
    enum read_result result = READ_END;
    duplicates_start_file(&pass->duplicates);
    for (void *row; !pass->rebuild.exceeded_limit;) {
        result = table_file_read(file, &row, error);
        if (result == READ_ROW)
            covered += !process_row(pass, entry, file, row);
        else if (result != READ_BAD_ROW || !pass->inventory->is_folder)
            break;
        else if (bad++ == 0)
            first_error = *error;
    }
    if (bad)
        vector_add(warnings,
                   xasprintf("%s; rows left out: %zu", error_message(&first_error).text, bad));
    if (covered)
        vector_add(warnings,
                   xasprintf("%s: more complete files cover the same minutes; rows left out: %zu",
                             entry->path, covered));
    if (file->truncated_line && !entry->table)
        vector_add(warnings, xasprintf("%s:%ld: the last line is cut short, and is left out",
                                       entry->path, file->truncated_line));
    return result == READ_END || result == READ_ROW;
}

static struct table_file *open_file(const struct pass *pass, const struct folder_file *entry,
                                    struct error *error) {
    struct table_file *file = table_file_open(entry->path, error);
    const struct folder_file *first = pass->inventory->files.items[0];
    /* Next to the recorder's files, a header of a few common words is likely another program's. */
    if (file && first->table && !entry->table && !file->import.header.is_distinctive) {
        error_set(error, NULL, "%s: its header is not that of a table", entry->path);
        table_file_close(file);
        return NULL;
    }
    return file;
}

/* An hour without findings has no file of them, so the other files must show who wrote them. Only a
 * recorder leaves a list of steps, and these columns are as old as the table. */
static bool comes_with_findings(const struct pass *pass, const struct folder_file *entry,
                                const struct table_file *file) {
    return entry->table && pass->has_snapshot_files && pass->inventory->steps.count &&
           import_has_column(&file->import,
                             has_vm_cycles(file->table) ? "stall_us" : "stopped_time_pct");
}

static bool read_file(struct pass *pass, const struct folder_file *entry, struct error *error) {
    const struct table *only_table = pass->options->only_table;
    struct table_file *file = open_file(pass, entry, error);
    const char *lost_part = file ? "the rest of the file" : "the file";
    bool ok = file;
    if (file) {
        pass->file_has_findings = comes_with_findings(pass, entry, file);
        if (has_vm_cycles(file->table) && !only_table && !pass->context->fleet->keeps_history)
            table_file_select(file,
                              pass->file_has_findings && !pass->context->fleet->keeps_timelines
                                  ? essential_cycle_keys
                                  : judged_cycle_keys);
        file->may_grow = entry->table && !entry->is_compressed;
        if (!only_table || file->table == only_table)
            ok = read_rows(pass, entry, file, error);
        table_file_close(file);
        pass->has_opened_a_file = true;
    }
    if (!ok && pass->inventory->is_folder)
        vector_add(&pass->context->warnings,
                   xasprintf("%s; %s is left out", error_message(error).text, lost_part));
    return ok || pass->inventory->is_folder;
}

/* Whether a file of the recorder's may have rows of the time span that is loaded. */
static bool is_in_span(const struct pass *pass, size_t index) {
    const struct folder_file *entry = pass->inventory->files.items[index];
    const struct source_options *options = pass->options;
    const struct clock_steps *steps = &pass->inventory->steps;
    /* A row is never written before its own time, unless the clock was set back in between. */
    bool follows_step = entry->period && entry->hour <= steps->periods[entry->period].from;
    if (entry->hour + HOUR_MS <= options->since && !follows_step)
        return false;
    /* There can be many closures, and the fleet keeps only their last snapshot. */
    bool recent_only =
        pass->recent_only || (entry->table->subject == SUBJECT_CLOSURE && !options->only_table);
    if (!recent_only || entry->table->kind == TABLE_EVENTS)
        return true;
    struct moment since = steps_locate(steps, options->since);
    return inventory_is_near(pass->inventory, index,
                             is_later(since, pass->until) ? since : pass->until);
}

static bool is_needed(const struct pass *pass, size_t index) {
    const struct folder_file *entry = pass->inventory->files.items[index];
    const struct source_options *options = pass->options;
    const struct folder_file *last = pass->last_needed;
    if (!entry->table)
        return true;
    if (last && !folder_file_starts_by(entry, (struct moment){last->period, last->hour}))
        return false;
    return entry->bytes && (!options->only_table || entry->table == options->only_table) &&
           !(options->is_for_plan && entry->table->subject == SUBJECT_CLOSURE) &&
           is_in_span(pass, index);
}

static void add_selected_ids(struct pass *pass, const char *path) {
    struct error ignored; /* the main read reports it */
    struct table_file *file = table_file_open(path, &ignored);
    if (!file)
        return;
    const struct table *table = file->table;
    table_file_select(file, (const char *const[]){"time", "vm", "name", "pid", NULL});
    for (enum read_result result = READ_ROW;
         table->subject == SUBJECT_VM && result != READ_END && result != READ_FAILED;) {
        void *row;
        result = table_file_read(file, &row, &ignored);
        const char *id = result == READ_ROW ? table->identify(row).id : NULL;
        if (id && is_selected(pass, table, row))
            map_get(&pass->selected_ids, id, strlen(id), 0);
    }
    table_file_close(file);
}

/* A VM's name and pid may change or be missing in some of its rows, and its alarms have no pid. So
 * --vm first collects the ids of the VMs that match in any row. It reads the snapshots for that, or
 * the far more numerous cycles if there are no snapshots. */
static void find_selected_ids(struct pass *pass) {
    const struct vector *files = &pass->inventory->files;
    const struct table *only_table = pass->options->only_table;
    bool lists_alarms = only_table && only_table->kind == TABLE_EVENTS;
    if (!pass->context->fleet->selection ||
        (only_table && !lists_alarms && !has_vm_snapshots(only_table)))
        return;
    for (size_t i = 0; i < files->count; i++) {
        const struct folder_file *entry = files->items[i];
        /* An alarm may end long after its VM's last row, so for alarms every hour is read. */
        if (!entry->table ||
            ((pass->has_snapshot_files ? has_vm_snapshots : has_vm_cycles)(entry->table) &&
             (lists_alarms || is_in_span(pass, i))))
            add_selected_ids(pass, entry->path);
    }
}

static bool read_files(struct pass *pass, struct error *error) {
    const struct vector *files = &pass->inventory->files;
    bool ok = true, has_skipped_a_file = false;
    for (size_t i = 0; i < files->count; i++) {
        const struct folder_file *entry = files->items[i];
        pass->has_snapshot_files |= entry->table && has_vm_snapshots(entry->table);
    }
    find_selected_ids(pass);
    for (size_t i = 0; ok && !pass->rebuild.exceeded_limit && i < files->count; i++) {
        if (is_needed(pass, i))
            ok = read_file(pass, files->items[i], error);
        else
            has_skipped_a_file = true;
    }
    deliver_unfinished(pass);
    duplicates_free(&pass->duplicates);
    map_free(&pass->selected_ids);
    return ok && (pass->has_opened_a_file || has_skipped_a_file ||
                  error_set(error, NULL, "%s holds no file that can be read", pass->options->path));
}

static void add_sorted_cycles(void *context, const struct vector *rows) {
    struct rebuild *rebuild = context;
    for (size_t i = 0; i < rows->count; i++) {
        struct cycle_row *cycle = rows->items[i];
        rebuild_add(rebuild, &cycles_table, cycle,
                    (struct provenance){.moment = steps_locate(rebuild->steps, cycle->time)});
    }
}

static void unload(struct source_context *context) {
    rebuild_clear_fleet(context->fleet);
    vector_free_items(&context->warnings);
    context->is_too_large = false;
}

/* Sorts the cycles by `*sort_key` unless that is NULL, and sets it if they were out of order. */
static bool run_pass(struct replay *replay, const struct inventory *inventory, struct moment moment,
                     bool recent_only, const char **sort_key, struct error *error) {
    static const struct position nowhere = {{0, NAN}, {0, NAN}, {0, NAN}};
    struct source_context *context = replay->context;
    struct moment end = steps_locate(&inventory->steps, context->options.until);
    struct pass pass = {
        .context = context,
        .options = &context->options,
        .inventory = inventory,
        .until = is_later(moment, end) ? end : moment,
        .end = end,
        .recent_only = recent_only,
        .duplicates.has_several_files = inventory->files.count > 1,
        .rebuild = {.fleet = context->fleet,
                    .steps = &inventory->steps,
                    .skips_histograms = context->options.is_for_plan},
        .sorter = {.table = &cycles_table,
                   .order.field = *sort_key ? table_field(&cycles_table, *sort_key) : NULL,
                   .rows_in_memory = SORTER_USUAL_ROWS},
        .among_snapshots = nowhere,
        .among_events = nowhere};
    unload(context);
    bool ok = read_files(&pass, error);
    int sort_errno = sorter_drain(&pass.sorter, add_sorted_cycles, &pass.rebuild);
    if (ok && sort_errno)
        ok = error_set(error, NULL, SORTER_FAILURE, strerror(sort_errno));
    context->is_too_large = ok && pass.rebuild.exceeded_limit;
    if (context->is_too_large)
        ok = error_set(error, NULL, "%s holds over %s", context->options.path,
                       pass.rebuild.exceeded_limit);
    rebuild_finish(&pass.rebuild);
    *sort_key = pass.rebuild.needed_sort_key;
    bool has_snapshots =
        !isnan(pass.among_snapshots.current.time) || !isnan(pass.among_snapshots.next.time);
    replay->position = has_snapshots ? pass.among_snapshots : pass.among_events;
    context->fleet->time = replay->position.current.time;
    context->previous_time = replay->position.previous.time;
    context->next_time = replay->position.next.time;
    return ok;
}

/* The recorder writes cycles in order, but a spreadsheet or the console may have sorted them
 * otherwise. Only then is a second pass needed. */
static bool load(struct replay *replay, const struct inventory *inventory, struct moment moment,
                 bool recent_only, struct error *error) {
    const char *sort_key = NULL;
    return run_pass(replay, inventory, moment, recent_only, &sort_key, error) &&
           (!sort_key || run_pass(replay, inventory, moment, recent_only, &sort_key, error));
}

/* If the clock showed a time twice, this prefers the occurrence at or next to the current position,
 * so that stepping passes through both. */
static struct moment locate(const struct position *position, const struct clock_steps *steps,
                            double time) {
    return time == position->current.time    ? position->current
           : time == position->previous.time ? position->previous
           : time == position->next.time     ? position->next
                                             : steps_locate(steps, time);
}

static bool replay_seek(void *state, double time, bool recent_only, struct error *error) {
    struct replay *replay = state;
    struct position *position = &replay->position;
    struct inventory inventory;
    unload(replay->context);
    bool ok =
        inventory_load(&inventory, replay->context->options.path, error) &&
        load(replay, &inventory, locate(position, &inventory.steps, time), recent_only, error);
    /* A time before the recording's start means its first snapshot. */
    if (ok && recent_only && isnan(position->current.time) && !isnan(position->next.time))
        ok = load(replay, &inventory, position->next, recent_only, error);
    inventory_free(&inventory);
    return ok;
}

static bool replay_poll(void *state, struct error *error) {
    return replay_seek(state, INFINITY, false, error);
}

static bool replay_accepts(const struct source_options *options) {
    return options->path;
}

static void *replay_open(struct source_context *context, struct error *error) {
    (void)error;
    struct replay *replay = xcalloc(1, sizeof *replay);
    replay->context = context;
    return replay;
}

static void replay_close(void *state) {
    unload(((struct replay *)state)->context);
    free(state);
}

const struct source_type csv_source = {.accepts = replay_accepts,
                                       .open = replay_open,
                                       .poll = replay_poll,
                                       .seek = replay_seek,
                                       .close = replay_close};
