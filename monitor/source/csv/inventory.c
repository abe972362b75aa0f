#include "source/csv/inventory.h"

#include "model/tables.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum {
    /* This allows for nearly four years of all tables. */
    MAX_FILES = 200000
};

struct ranked_file {
    struct folder_file *file;
    size_t completeness;
};

/* Exact times and whole rows count for more than any number of columns. */
static size_t measure_completeness(const char *path) {
    struct error ignored; /* the main read reports it */
    struct table_file *file = table_file_open(path, &ignored);
    if (!file)
        return 0;
    table_file_read(file, &(void *){NULL}, &ignored);
    size_t completeness = file->import.header.known_count +
                          (file->time_is_exact && !file->has_vm_shares ? TABLE_MAX_FIELDS : 0);
    table_file_close(file);
    return completeness;
}

static int most_complete_first(const void *left, const void *right) {
    const struct ranked_file *a = left, *b = right;
    int order = compare_numbers((double)b->completeness, (double)a->completeness);
    return order ? order : strverscmp(a->file->path, b->file->path);
}

/* The order matters because, of a row that several files have, the first copy is used. */
static void sort_extra_files(struct vector *files) {
    size_t first = files->count;
    while (first && !((const struct folder_file *)files->items[first - 1])->table)
        first--;
    size_t count = files->count - first;
    if (count < 2)
        return;
    struct ranked_file *ranked = xcalloc(count, sizeof *ranked);
    for (size_t i = 0; i < count; i++) {
        ranked[i].file = files->items[first + i];
        ranked[i].completeness = measure_completeness(ranked[i].file->path);
    }
    qsort(ranked, count, sizeof *ranked, most_complete_first);
    for (size_t i = 0; i < count; i++)
        files->items[first + i] = ranked[i].file;
    free(ranked);
}

bool inventory_load(struct inventory *inventory, const char *path, struct error *error) {
    struct vector *files = &inventory->files;
    *inventory = (struct inventory){0};
    folder_load_steps(path, &inventory->steps);
    inventory->is_folder = folder_list(path, &inventory->steps, files);
    if (!inventory->is_folder && errno != ENOTDIR)
        return error_set_errno(
            error, errno, errno == EACCES ? "a recording is private to the user who made it" : NULL,
            "%s", path);
    if (!inventory->is_folder)
        vector_add(files, folder_describe_file(path));
    if (files->count == 0)
        return error_set(error, "`vmctop record` makes them", "%s holds no CSV files and no GC log",
                         path);
    if (files->count > MAX_FILES)
        return error_set(error, "move the older ones to another folder",
                         "%s holds over 200,000 CSV files", path);
    sort_extra_files(files);
    for (size_t i = 0; i < files->count; i++)
        inventory->has_snapshot_files |=
            ((const struct folder_file *)files->items[i])->table == &vms_table;
    inventory->may_have_findings = inventory->has_snapshot_files && inventory->steps.count;
    return true;
}

void inventory_free(struct inventory *inventory) {
    steps_free(&inventory->steps);
    vector_free_items(&inventory->files);
}

bool inventory_is_near(const struct inventory *inventory, size_t index, struct moment moment) {
    const struct vector *files = &inventory->files;
    const struct folder_file *file = files->items[index];
    bool is_earlier = folder_file_starts_by(file, moment);
    size_t hours_left = is_earlier ? 2 : 1;
    double end = file->steady_end;
    /* Walk towards the moment, and count the hours in between that have a file of this table. */
    while ((is_earlier ? ++index : --index) < files->count && hours_left) {
        const struct folder_file *other = files->items[index];
        if (!other->table || folder_file_starts_by(other, moment) != is_earlier)
            break;
        if (other->table == file->table && fabs(other->steady_end - end) >= HOUR_MS) {
            end = other->steady_end;
            hours_left--;
        }
    }
    return hours_left;
}

bool inventory_is_of_findings_era(const struct table_file *file) {
    return import_has_column(&file->import,
                             file->table == &cycles_table ? "stall_us" : "stopped_time_pct");
}
