#include "record/cursors.h"

#include "record/log.h"
#include "source/csv/folder.h"
#include "source/csv/table_file.h"

#include <string.h>

enum {
    ROWS_BETWEEN_POLLS = 8192
};

static struct cursor *find(const struct cursors *cursors, const char *id) {
    return id ? map_find(&cursors->by_id, id, strlen(id)) : NULL;
}

struct cursor *cursors_get(struct cursors *cursors, const char *id) {
    struct cursor *cursor = find(cursors, id);
    if (!cursor) {
        cursor = map_get(&cursors->by_id, id, strlen(id), sizeof *cursor);
        cursor->last = cursor->not_before = NAN;
    }
    return cursor;
}

/* Resolves the cursors that were found in a file, or that cannot be in the unread files, which end
 * at `unread_until` (NAN if unknown). Returns whether all are resolved. */
static bool resolve_known(struct cursors *cursors, double unread_until) {
    bool all_resolved = true;
    for (size_t i = 0; i < cursors->by_id.values.count; i++) {
        struct cursor *cursor = cursors->by_id.values.items[i];
        cursor->is_resolved |=
            !isnan(cursor->last) || cursor->not_before >= unread_until || isinf(unread_until);
        all_resolved &= cursor->is_resolved;
    }
    return all_resolved;
}

double cursors_end_time(const struct cycle_row *cycle) {
    return cycle->time + fmax(cycle->wall_us, 0) / 1000;
}

static void scan_file(struct cursors *cursors, const char *path, void (*poll)(void *),
                      void *context) {
    const struct field *id = table_field(cursors->table, cursors->id_key);
    const struct field *number =
        table_field(cursors->table, cursors->number_key ? cursors->number_key : "wall_us");
    struct error error;
    struct table_file *file = table_file_open(path, &error);
    enum read_result result = file ? READ_END : READ_FAILED;
    if (file && file->table == cursors->table) {
        table_file_select(file, (const char *const[]){"time", id->key, number->key, NULL});
        void *row;
        for (size_t count = 1; (result = table_file_read(file, &row, &error)) == READ_ROW;
             count++) {
            struct cursor *cursor = find(cursors, field_text(id, row));
            if (cursor && !cursor->is_resolved)
                cursor->last = fmax(cursor->last, cursors->number_key ? field_number(number, row)
                                                                      : cursors_end_time(row));
            if (count % ROWS_BETWEEN_POLLS == 0)
                poll(context);
        }
    }
    if (file)
        table_file_close(file);
    if (result != READ_END)
        log_message(LOG_WARNING, "%s; rows after that may be written again",
                    error_message(&error).text);
}

void cursors_resolve(struct cursors *cursors, void (*poll)(void *), void *context) {
    struct vector files = {0};
    const struct clock *clock = cursors->clock;
    const struct folder_file *newer = NULL;
    bool has_stepped = clock_has_stepped_since_boot(clock);
    if (!resolve_known(cursors, NAN))
        folder_list(clock->folder, &clock->steps, &files);
    for (size_t i = files.count; i-- > 0;) {
        const struct folder_file *file = files.items[i];
        if (file->table != cursors->table)
            continue;
        /* The search stops only between hours, because the highest number may be in any of an
         * hour's files. After a clock step start times prove nothing, but no VM predates the boot.
         */
        bool starts_hour = newer && (file->hour != newer->hour || file->period != newer->period);
        bool newer_is_in_future =
            file->period + 1 == clock->steps.count && newer && newer->hour > clock_now(clock);
        if (starts_hour && !newer_is_in_future &&
            (resolve_known(cursors, has_stepped ? NAN : file->hour + HOUR_MS) ||
             file->steady_end < clock_boot_time(clock)))
            break;
        newer = file;
        scan_file(cursors, file->path, poll, context);
    }
    resolve_known(cursors, -INFINITY);
    vector_free_items(&files);
}

void cursors_mark(struct cursors *cursors, const char *id) {
    struct cursor *cursor = find(cursors, id);
    if (cursor)
        cursor->is_marked = true;
}

void cursors_sweep(struct cursors *cursors) {
    for (size_t i = cursors->by_id.values.count; i-- > 0;) {
        struct cursor *cursor = cursors->by_id.values.items[i];
        if (cursor->is_marked)
            cursor->is_marked = false;
        else
            map_remove(&cursors->by_id, cursor);
    }
}
