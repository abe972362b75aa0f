/* What must hold of rows, whichever source they came from. */
#include "fuzz.h"

#include "analysis/plan.h"
#include "model/closures.h"
#include "model/sharing.h"
#include "output/printer.h"
#include "output/prometheus.h"
#include "source/csv/table_file.h"

#include <stdlib.h>
#include <string.h>

static char *print(const struct table *table, const struct vector *rows, enum format format) {
    char *text;
    size_t size;
    struct printer printer = {.out = open_memstream(&text, &size),
                              .format = format,
                              .table = table,
                              .fields = table_all_fields(table)};
    REQUIRE(printer_print(&printer, rows) && fclose(printer.out) == 0);
    REQUIRE(strlen(text) == size && fuzz_is_text(text, format == FORMAT_CSV ? "\n\t" : "\n"));
    return text;
}

void fuzz_print(const struct table *table, const struct vector *rows) {
    for (enum format format = 0; rows->count && format < FORMATS; format++) {
        char *text = print(table, rows, format);
        size_t lines = 0;
        for (const char *end = text; (end = strchr(end, '\n')); end++)
            lines++;
        REQUIRE(format == FORMAT_CSV || lines == rows->count + (format == FORMAT_TABLE));
        free(text);
    }
}

static bool is_same(const struct field *field, const void *written, const void *read) {
    if (field->unit == UNIT_TEXT)
        return field_text(field, read)
                   ? text_equals(field_text(field, written), field_text(field, read))
                   : !field_text(field, written) || !*field_text(field, written);
    double before = field_number(field, written), after = field_number(field, read);
    return isnan(before) ? isnan(after) : fabs(before - after) <= 1 + before * 1e-15;
}

/* One row that replay refuses would spoil a whole recording. */
static void read_back(const struct table *table, const struct vector *rows) {
    struct error error = {0};
    char *written = print(table, rows, FORMAT_CSV);
    struct table_file *file = table_file_open(fuzz_file(written, strlen(written)), &error);
    REQUIRE(file && file->table == table);
    for (size_t i = 0; i < rows->count; i++) {
        void *row = NULL;
        table_file_read(file, &row, &error);
        size_t same = 0;
        while (row && same < table->field_count &&
               is_same(&table->fields[same], rows->items[i], row))
            same++;
        if (same < table->field_count)
            fprintf(stderr, "%srow %zu, %s\n", written, i,
                    row ? table->fields[same].key : error.cause);
        REQUIRE(same == table->field_count);
    }
    REQUIRE(table_file_read(file, &(void *){NULL}, &error) == READ_END);
    table_file_close(file);
    free(written);
}

static void check_stored(const struct table *table, const struct vector *rows) {
    struct vector timed = {0};
    fuzz_print(table, rows);
    for (size_t i = 0; i < rows->count; i++)
        if (table_file_sanitize_row(table, rows->items[i]))
            vector_add(&timed, rows->items[i]);
    if (timed.count)
        read_back(table, &timed);
    vector_free(&timed);
}

static void check_metrics(const struct fleet *fleet) {
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    prometheus_write(out, fleet);
    REQUIRE(fclose(out) == 0 && fuzz_is_text(text, "\n\t"));
    for (const char *line = text; *line; line = strchr(line, '\n') + 1)
        REQUIRE(*line == '#' || line[strspn(line, "abcdefghijklmnopqrstuvwxyz0123456789_")] == '{');
    free(text);
}

void fuzz_fleet(const struct fleet *fleet) {
    struct vector cycles = {0}, shared = {0}, closures = {0}, plan = {0};
    for (size_t i = 0; i < fleet->vms.count; i++)
        history_list(&((const struct vm *)fleet->vms.items[i])->history, &cycles);
    shared_list(fleet, &shared);
    closures_list(fleet, &closures);
    plan_fleet(fleet, plan_defaults, &plan);
    REQUIRE(plan.count == fleet->vms.count);
    check_stored(&vms_table, &fleet->vms);
    check_stored(&cycles_table, &cycles);
    check_stored(&pools_table, &fleet->pools);
    check_stored(&shared_table, &shared);
    check_stored(&closures_table, &closures);
    check_stored(&alarms_table, &fleet->alarms);
    fuzz_print(&plan_table, &plan);
    if (fleet->segment)
        check_metrics(fleet);
    vector_free(&cycles);
    vector_free(&shared);
    vector_free_items(&closures);
    vector_free_items(&plan);
}

bool fuzz_read(struct app *app, const struct app_options *options, struct error *error) {
    REQUIRE(app_open(app, xcalloc(1, sizeof(struct config)), options, error));
    bool ok = app_refresh(app, error);
    if (ok)
        fuzz_fleet(&app->fleet);
    else
        REQUIRE(fuzz_is_message(error_message(error).text));
    return ok;
}
