#include "source/csv/pass.h"

bool pass_is_over(const struct pass *pass) {
    return pass->rebuild.exceeded_limit || pass->needs_all_rows || pass->context->is_cancelled;
}

bool pass_goes_on(const struct pass *pass, double bytes_into_file) {
    source_goes_on(pass->context, (pass->done_bytes + bytes_into_file) / pass->total_bytes);
    return !pass_is_over(pass);
}

bool pass_goes_on_at(const struct pass *pass, const struct table_file *file, size_t row_number) {
    return row_number % ROWS_PER_PROGRESS ? !pass_is_over(pass)
                                          : pass_goes_on(pass, csvfile_offset(file->csv));
}

void pass_finish_file(struct pass *pass, const struct folder_file *entry) {
    pass->done_bytes += (double)entry->bytes;
    pass_goes_on(pass, 0);
}

bool pass_is_in_span(const struct pass *pass, size_t index) {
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

bool pass_is_long_after_span(const struct pass *pass, const struct folder_file *entry) {
    struct moment hour_before = {entry->period, entry->hour - HOUR_MS};
    return pass->options->only_table ? hour_before.time > pass->options->until
                                     : is_later(hour_before, pass->until);
}

static bool walk_goes_on(void *pass) {
    return pass_goes_on(pass, 0);
}

void pass_start_walk(struct pass *pass, struct walk *walk) {
    walk->since = pass->options->since;
    walk->until = pass->until;
    walk->goes_on = walk_goes_on;
    walk->context = pass;
    if (pass->may_use_summaries)
        walk_start(walk, pass->inventory);
}

bool pass_is_summarised(struct pass *pass, struct walk *walk, const struct folder_file *entry) {
    bool is_covered = walk_covers(walk, entry);
    pass->needs_all_rows |= walk->has_failed;
    return is_covered;
}
