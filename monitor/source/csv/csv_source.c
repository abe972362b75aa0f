#include "source/csv/csv_source.h"

#include "source/csv/selection.h"
#include "source/hourly/append.h"

#include <stdlib.h>
#include <string.h>

struct replay {
    struct source_context *context;
    struct position position;
};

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
    const struct row_origin no_file = {.table = &shared_table};
    struct order longest_first = {table_field(&shared_table, "wall_us"), true};
    table_sort(&shared_table, longest_first, &pass->unfinished);
    duplicates_start_file(&pass->duplicates);
    for (size_t i = 0; i < pass->unfinished.count; i++)
        if (duplicates_check(&pass->duplicates, &no_file, pass->unfinished.items[i]) == ROW_NEW)
            deliver_row(pass, &shared_table, pass->unfinished.items[i], (struct provenance){0});
    vector_free_items(&pass->unfinished);
}

/* A cycle is recorded some time after it started, so the name of a later file does not rule it out.
 * But once the recorder has written a snapshot an hour past the span, it has written all that had
 * ended before, and that snapshot is also far enough to find the next step. Where snapshots are not
 * read, another row shows the same. A listing may meet its span again after each clock step. */
static void check_end_of_span(struct pass *pass, const struct folder_file *entry,
                              const struct table *table, double time) {
    const struct folder_file *last = pass->last_needed;
    struct moment hour_before = {entry->period, fmin(time - HOUR_MS, entry->hour)};
    bool is_past =
        pass->options->only_table
            ? (!last || last->period < entry->period) && hour_before.time > pass->options->until
            : !last &&
                  (pass->inventory->has_snapshot_files ? has_vm_snapshots : has_vm_cycles)(table) &&
                  is_later(hour_before, pass->until);
    if (is_past)
        pass->last_needed = entry;
}

/* Where the name stands in for the id, seq starts from 0 again at each restart. */
static bool is_numbered(const struct cycle_row *cycle) {
    return cycle->vm && !text_equals(cycle->vm, cycle->name) && !isnan(cycle->seq);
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
    if (entry->table && time >= options->since)
        check_end_of_span(pass, entry, table, time);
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
    if (!selection_has(pass, table, row)) {
        if (has_vm_snapshots(table))
            rebuild_update_host(&pass->rebuild, row, provenance);
        return true;
    }
    if (is_unfinished_shared_gc(table, row)) {
        vector_add(&pass->unfinished, table_copy_row(table, row));
        return true;
    }
    /* A summary knows its cycles only by their seq. */
    pass->needs_all_rows |=
        pass->has_used_summaries && !entry->table && has_vm_cycles(table) && !is_numbered(row);
    struct row_origin origin = {table, file->has_vm_shares, file->time_is_exact,
                                file->header_count};
    enum duplicate_check check = duplicates_check(&pass->duplicates, &origin, row);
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
    for (size_t rows = 0; pass_goes_on_at(pass, file, rows); rows++) {
        void *row;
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
    return result == READ_END || pass_is_over(pass);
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

/* Rows outside the span need only their time. A file that is not the recorder's is checked whole.
 */
static void narrow_to_span(const struct pass *pass, const struct folder_file *entry,
                           struct table_file *file) {
    if (!entry->table)
        return;
    file->since = pass->options->since;
    if (pass->options->only_table)
        file->until = pass->options->until;
    else if (entry->period >= pass->until.period)
        file->until = entry->period == pass->until.period ? pass->until.time : -INFINITY;
}

static bool read_file(struct pass *pass, const struct folder_file *entry, struct error *error) {
    const struct table *only_table = pass->options->only_table;
    struct table_file *file = open_file(pass, entry, error);
    const char *lost_part = file ? "the rest of the file" : "the file";
    bool ok = file;
    if (file) {
        const struct fleet *fleet = pass->context->fleet;
        pass->file_has_findings = entry->table && pass->inventory->may_have_findings &&
                                  inventory_is_of_findings_era(file);
        if (has_vm_cycles(file->table) && !only_table && !fleet->keeps_history)
            table_file_select(
                file, rebuild_cycle_keys(pass->file_has_findings && !fleet->keeps_timelines));
        narrow_to_span(pass, entry, file);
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

static bool is_needed(const struct pass *pass, size_t index) {
    const struct folder_file *entry = pass->inventory->files.items[index];
    const struct source_options *options = pass->options;
    const struct folder_file *last = pass->last_needed;
    if (!entry->table)
        return true;
    if (last && !folder_file_starts_by(entry, (struct moment){last->period, last->hour}) &&
        (!options->only_table || entry->period == last->period))
        return false;
    return entry->bytes && (!options->only_table || entry->table == options->only_table) &&
           !(options->is_for_plan && entry->table->subject == SUBJECT_CLOSURE) &&
           pass_is_in_span(pass, index);
}

/* Summaries */

static void append_vm_hour(void *context, const struct hour_head *head, size_t period,
                           struct vm_hour *vm) {
    struct pass *pass = context;
    const struct vm_row *last =
        vm->snapshots.count ? vm->snapshots.items[vm->snapshots.count - 1] : NULL;
    struct provenance provenance = {.moment = {period, last ? last->time : head->last_time}};
    update_position(last ? &pass->among_snapshots : &pass->among_events, provenance.moment,
                    pass->until);
    pass->has_used_summaries = true;
    if (vm->cycles.count ? selection_has(pass, &cycles_table, vm->cycles.items[0])
        : last           ? selection_has(pass, &vms_table, last)
                         : selection_has(pass, &findings_table, vm->findings.items[0]))
        pass->needs_all_rows |= !hourly_append(&pass->rebuild, &pass->duplicates, head, period, vm);
    else if (last)
        rebuild_update_host(&pass->rebuild, last, provenance);
}

/* The pass */

static double count_bytes_to_read(const struct pass *pass) {
    double bytes = 1;
    for (size_t i = 0; i < pass->inventory->files.count; i++) {
        const struct folder_file *entry = pass->inventory->files.items[i];
        bool is_read =
            !entry->table || (!pass_is_long_after_span(pass, entry) && is_needed(pass, i));
        bytes += (double)entry->bytes * (is_read + selection_reads(pass, i));
    }
    return bytes;
}

static bool read_files(struct pass *pass, struct error *error) {
    const struct vector *files = &pass->inventory->files;
    struct walk walk = {.detail =
                            pass->context->fleet->keeps_timelines ? DETAIL_TIMELINE : DETAIL_TOTALS,
                        .visit = append_vm_hour};
    bool ok = true, has_skipped_a_file = false;
    pass->total_bytes = count_bytes_to_read(pass);
    selection_find(pass);
    if (!pass->options->only_table && !pass_is_over(pass))
        pass_start_walk(pass, &walk);
    for (size_t i = 0; ok && !pass_is_over(pass) && i < files->count; i++) {
        bool is_covered = pass_is_summarised(pass, &walk, files->items[i]);
        bool is_read = !is_covered && is_needed(pass, i);
        if (is_read)
            ok = read_file(pass, files->items[i], error);
        if (is_read || is_covered)
            pass_finish_file(pass, files->items[i]);
        has_skipped_a_file |= !is_read;
    }
    walk_stop(&walk);
    deliver_unfinished(pass);
    duplicates_free(&pass->duplicates);
    map_free(&pass->selected_ids);
    return ok && (pass->has_opened_a_file || has_skipped_a_file || pass_is_over(pass) ||
                  error_set(error, NULL, "%s holds no file that can be read", pass->options->path));
}

static void add_sorted_cycles(void *context, const struct vector *rows) {
    struct pass *pass = context;
    struct rebuild *rebuild = &pass->rebuild;
    for (size_t i = 0; i < rows->count && (i % ROWS_PER_PROGRESS || pass_goes_on(pass, 0)); i++) {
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

/* How to go through the files. A pass that finds its result wrong changes this for the next. */
struct method {
    const char *sort_key; /* of the cycles; NULL if they are in order */
    bool reads_all_rows, is_changed;
};

static bool run_pass(struct replay *replay, const struct inventory *inventory, struct moment moment,
                     bool recent_only, struct method *method, struct error *error) {
    static const struct position nowhere = {{0, NAN}, {0, NAN}, {0, NAN}};
    struct source_context *context = replay->context;
    struct moment end = steps_locate(&inventory->steps, context->options.until);
    struct pass pass = {.context = context,
                        .options = &context->options,
                        .inventory = inventory,
                        .until = is_later(moment, end) ? end : moment,
                        .end = end,
                        .recent_only = recent_only,
                        .may_use_summaries = !recent_only && !method->reads_all_rows,
                        .duplicates.has_several_files = inventory->files.count > 1,
                        .rebuild = {.fleet = context->fleet,
                                    .steps = &inventory->steps,
                                    .since = context->options.since,
                                    .skips_histograms = context->options.is_for_plan},
                        .sorter = {.table = &cycles_table,
                                   .order.field = method->sort_key
                                                      ? table_field(&cycles_table, method->sort_key)
                                                      : NULL,
                                   .rows_in_memory = SORTER_USUAL_ROWS},
                        .among_snapshots = nowhere,
                        .among_events = nowhere};
    unload(context);
    bool ok = read_files(&pass, error);
    int sort_errno = sorter_drain(&pass.sorter, add_sorted_cycles, &pass);
    if (ok && sort_errno)
        ok = error_set(error, NULL, SORTER_FAILURE, strerror(sort_errno));
    context->is_too_large = ok && pass.rebuild.exceeded_limit;
    if (context->is_too_large)
        ok = error_set(error, NULL, "%s holds over %s", context->options.path,
                       pass.rebuild.exceeded_limit);
    rebuild_finish(&pass.rebuild);
    if (context->is_cancelled)
        return error_set(error, NULL, "cancelled");
    const char *sort_key = pass.needs_all_rows ? NULL : pass.rebuild.needed_sort_key;
    *method =
        (struct method){sort_key, true, !method->sort_key && (sort_key || pass.needs_all_rows)};
    bool has_snapshots =
        !isnan(pass.among_snapshots.current.time) || !isnan(pass.among_snapshots.next.time);
    replay->position = has_snapshots ? pass.among_snapshots : pass.among_events;
    context->fleet->time = replay->position.current.time;
    context->previous_time = replay->position.previous.time;
    context->next_time = replay->position.next.time;
    return ok;
}

/* The recorder writes cycles in order, but a spreadsheet or the console may have sorted them
 * otherwise. Only then, or if rows overlap the summaries, is another pass needed. */
static bool load(struct replay *replay, const struct inventory *inventory, struct moment moment,
                 bool recent_only, struct error *error) {
    struct method method = {.is_changed = true};
    while (method.is_changed)
        if (!run_pass(replay, inventory, moment, recent_only, &method, error))
            return false;
    return true;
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
    const struct position before = *position;
    struct inventory inventory;
    unload(replay->context);
    bool ok =
        inventory_load(&inventory, replay->context->options.path, error) &&
        load(replay, &inventory, locate(position, &inventory.steps, time), recent_only, error);
    /* A time before the recording's start means its first snapshot. */
    if (ok && recent_only && isnan(position->current.time) && !isnan(position->next.time))
        ok = load(replay, &inventory, position->next, recent_only, error);
    if (replay->context->is_cancelled)
        *position = before;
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
