/* Saves a grid's rows as a CSV file. */
#include "console/grid.h"

#include "model/secrets.h"
#include "output/printer.h"
#include "source/csv/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

/* Never overwrites a file: a name that is taken gets a number. */
static FILE *create_file(const char *table, char *name, size_t size) {
    char stamp[24], stem[72];
    time_t now = time(NULL);
    struct tm parts;
    strftime(stamp, sizeof stamp, "%Y%m%dT%H%M%S", gmtime_r(&now, &parts));
    snprintf(stem, sizeof stem, SAVED_PREFIX "%.40s-%s", table, stamp);
    for (char *space = stem; (space = strchr(space, ' '));)
        *space = '-';
    snprintf(name, size, "%s.csv", stem);
    FILE *file;
    for (int copy = 2; !(file = folder_open(name, O_WRONLY | O_CREAT | O_EXCL, "w")) &&
                       errno == EEXIST && copy < 100;
         copy++)
        snprintf(name, size, "%s-%d.csv", stem, copy);
    return file;
}

bool grid_save_csv(const struct grid *grid, const struct fleet *fleet, struct saved_file *saved,
                   struct error *error) {
    const struct table *table = grid->spec->table;
    struct vector leaves = {0}, rows = {0};
    grid_list_leaves(grid, &leaves);
    secrets_copy_rows(fleet, table, &leaves, &rows);
    vector_free(&leaves);
    saved->rows = rows.count;
    struct printer printer = {
        .format = FORMAT_CSV, .table = table, .fields = table_all_fields(table)};
    printer.out = create_file(table->name, saved->name, sizeof saved->name);
    int failure = printer.out && printer_print(&printer, &rows) ? 0 : errno;
    if (printer.out && fclose(printer.out) != 0 && !failure)
        failure = errno;
    if (printer.out && failure)
        unlink(saved->name);
    vector_free_items(&rows);
    return !failure || error_set_errno(error, failure, NULL, "cannot save in this folder");
}
