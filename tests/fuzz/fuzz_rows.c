/* What must hold of rows, whichever source they came from. */
#include "fuzz.h"

#include "analysis/compare.h"
#include "analysis/plan.h"
#include "model/closures.h"
#include "model/memory_rows.h"
#include "model/services.h"
#include "model/sharing.h"
#include "output/explanation.h"
#include "output/printer.h"
#include "output/prometheus.h"
#include "report/report.h"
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

static void check_vm(struct vm *vm) {
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    explanation_write(out, vm);
    REQUIRE(fclose(out) == 0 && fuzz_is_text(text, "\n"));
    free(text);
    check_stored(&findings_table, &vm->findings);
    struct memory_row parts[MEMORY_PARTS];
    struct vector rows = {0};
    for (size_t i = 0, count = memory_fill_rows(vm, parts); i < count; i++)
        vector_add(&rows, &parts[i]);
    fuzz_print(&memory_table, &rows);
    vector_free(&rows);
}

static void check_services(const struct fleet *fleet) {
    struct vector services = {0};
    services_group(&fleet->vms, &services);
    for (size_t i = 0; i < services.count; i++) {
        struct service_row row;
        service_fill_row(services.items[i], &row);
        fuzz_print(&services_table, &(struct vector){.items = (void *[]){&row}, .count = 1});
    }
    services_free(&services);
}

static void check_comparison(const struct fleet *fleet) {
    struct run run = {0};
    struct vector rows = {0};
    run_measure(&run, fleet);
    compare_runs(&run, &run, &rows);
    fuzz_print(&compare_table, &rows);
    vector_free_items(&rows);
    run_free(&run);
}

static void check_report(const struct fleet *fleet) {
    char *page;
    size_t size;
    struct report report = {.fleet = fleet};
    struct plan_options options = plan_defaults;
    options.by_service = true;
    plan_fleet(fleet, options, &report.plan);
    FILE *out = open_memstream(&page, &size);
    report_write(out, &report);
    REQUIRE(fclose(out) == 0 && fuzz_is_text(page, "\n\t") && !strstr(page, "<script"));
    free(page);
    vector_free_items(&report.plan);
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
    for (size_t i = 0; i < fleet->vms.count; i++)
        check_vm(fleet->vms.items[i]);
    check_services(fleet);
    if (fleet->keeps_timelines && fleet->vms.count) {
        check_comparison(fleet);
        check_report(fleet);
    }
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
        /* A quoted cell keeps its tabs and newlines, which each output escapes. */
        REQUIRE(*error->cause && fuzz_is_text(error_message(error).text, "\n\t"));
    return ok;
}
