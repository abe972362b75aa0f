#include "source/csv/selection.h"

#include <string.h>

bool selection_has(const struct pass *pass, const struct table *table, const void *row) {
    const char *id = pass->selected_ids.values.count ? table->identify(row).id : NULL;
    return (id && map_find(&pass->selected_ids, id, strlen(id))) ||
           fleet_selects(pass->context->fleet, table, row);
}

static void select_if_matching(struct pass *pass, const struct table *table, const void *row) {
    const char *id = table->identify(row).id;
    if (id && selection_has(pass, table, row))
        map_get(&pass->selected_ids, id, strlen(id), 0);
}

static void select_from_summary(void *context, const struct hour_head *head, size_t period,
                                struct vm_hour *vm) {
    struct pass *pass = context;
    (void)head;
    (void)period;
    for (size_t i = 0; i < vm->snapshots.count; i++)
        select_if_matching(pass, &vms_table, vm->snapshots.items[i]);
    if (vm->cycles.count)
        select_if_matching(pass, &cycles_table, vm->cycles.items[0]);
}

static void select_from_file(struct pass *pass, const char *path) {
    struct error ignored; /* the main read reports it */
    struct table_file *file = table_file_open(path, &ignored);
    if (!file)
        return;
    table_file_select(file, (const char *const[]){"time", "vm", "name", "pid", "service", NULL});
    enum read_result result = file->table->subject == SUBJECT_VM ? READ_ROW : READ_END;
    for (size_t rows = 0;
         result != READ_END && result != READ_FAILED && pass_goes_on_at(pass, file, rows); rows++) {
        void *row;
        result = table_file_read(file, &row, &ignored);
        if (result == READ_ROW)
            select_if_matching(pass, file->table, row);
    }
    table_file_close(file);
}

/* An alarm may end long after its VM's last row, so for alarms every hour is read. */
static bool lists_alarms(const struct pass *pass) {
    return pass->options->only_table && pass->options->only_table->kind == TABLE_EVENTS;
}

/* A VM's name and pid may change or be missing in some of its rows, its alarms have no pid, and
 * only its snapshots have its service. So --vm first collects the ids of the VMs that match in any
 * row. It reads the snapshots for that, or the far more numerous cycles if there are no snapshots.
 */
bool selection_reads(const struct pass *pass, size_t index) {
    const struct folder_file *entry = pass->inventory->files.items[index];
    const struct table *only_table = pass->options->only_table;
    bool has_snapshots = pass->inventory->has_snapshot_files;
    if (!pass->context->fleet->selection ||
        (only_table && !lists_alarms(pass) && !has_vm_snapshots(only_table) &&
         !(has_snapshots && only_table->subject == SUBJECT_VM)))
        return false;
    return !entry->table || ((has_snapshots ? has_vm_snapshots : has_vm_cycles)(entry->table) &&
                             (lists_alarms(pass) || (pass_is_in_span(pass, index) &&
                                                     !pass_is_long_after_span(pass, entry))));
}

void selection_find(struct pass *pass) {
    const struct vector *files = &pass->inventory->files;
    struct walk walk = {.detail = DETAIL_ROWS, .visit = select_from_summary};
    bool is_wanted = false;
    for (size_t i = 0; i < files->count && !is_wanted; i++)
        is_wanted = selection_reads(pass, i);
    if (is_wanted)
        pass_start_walk(pass, &walk);
    for (size_t i = 0; is_wanted && i < files->count && !pass_is_over(pass); i++) {
        const struct folder_file *entry = files->items[i];
        bool is_covered = pass_is_summarised(pass, &walk, entry);
        if (!selection_reads(pass, i))
            continue;
        if (!is_covered)
            select_from_file(pass, entry->path);
        pass_finish_file(pass, entry);
    }
    walk_stop(&walk);
}
