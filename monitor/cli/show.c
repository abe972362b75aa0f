#include "cli/commands.h"
#include "cli/stop.h"
#include "output/printer.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

static const double cycle_poll_s = 0.025, vm_interval_s = 1;

static const struct table *choose_table(char *const *operands) {
    char names[128] = "";
    for (const struct table *const *table = all_tables; *table; table++) {
        if (*operands && strcmp((*table)->name, *operands) == 0) {
            arguments_refuse_operands(operands + 1);
            return *table;
        }
        size_t used = strlen(names);
        snprintf(names + used, sizeof names - used, "%s%s", used ? ", " : "", (*table)->name);
    }
    if (*operands)
        fail(STATUS_USAGE, "no table '%s'; choose from %s", *operands, names);
    fail(STATUS_USAGE, "show needs a table; choose from %s", names);
}

static enum format choose_format(const char *name) {
    for (enum format format = 0; format < FORMATS; format++)
        if (!name || strcmp(name, format_names[format]) == 0)
            return format;
    fail(STATUS_USAGE, "no format '%s'; choose from table, csv, json", name);
}

static struct field_list choose_fields(const struct table *table, const char *keys) {
    if (!keys || strcmp(keys, "all") == 0)
        return table_all_fields(table);
    struct field_list fields;
    char problem[256];
    if (!table_parse_fields(table, keys, &fields, problem, sizeof problem))
        fail(STATUS_USAGE, "%s", problem);
    return fields;
}

static struct order choose_order(const struct table *table, const char *key) {
    if (!key)
        return (struct order){0};
    bool descending = *key == '-';
    struct field_list fields = choose_fields(table, key + descending);
    if (fields.count > 1)
        fail(STATUS_USAGE, "--sort takes one field, not '%s'", key);
    return (struct order){fields.fields[0], descending};
}

static void print_sorted(struct printer *printer, struct order order, struct list *rows) {
    table_sort(printer->table, order, rows);
    if (!printer_print(printer, rows))
        fail(STATUS_FAILED, "cannot write the output: %s", strerror(errno));
}

static void collect_cycle(void *rows, const struct table *table, const void *row) {
    if (table == &cycles_table)
        list_add(rows, table_copy_row(table, row));
}

/* On stderr, since a gap in the rows must not pass unnoticed, nor spoil the format. */
static void report_losses(const struct fleet *fleet, double *reported) {
    if (fleet->lost_cycles > *reported)
        complain("%.0f cycles were overwritten before they could be read; "
                 "raise the agent's history option",
                 fleet->lost_cycles - *reported);
    *reported = fleet->lost_cycles;
}

static void explain_gaps(const struct fleet *fleet, bool hints) {
    if (*fleet->trouble)
        complain("%s", fleet->trouble);
    if (!hints || fleet->vms.count)
        return;
    if (fleet->selection)
        complain("no VM in segment %s matches '%s'", fleet->segment, fleet->selection);
    else
        complain("no VMs in segment %s; start one with `vmctop run -- java ...`", fleet->segment);
}

static void show_live(const struct arguments *arguments, struct printer *printer,
                      struct order order) {
    bool of_cycles = printer->table == &cycles_table, follows = arguments->values[OPTION_FOLLOW];
    double interval = arguments_interval(arguments, of_cycles ? cycle_poll_s : vm_interval_s);
    double reported_losses = 0;
    struct list cycles = {0};
    struct fleet fleet = {.on_event = of_cycles ? collect_cycle : NULL, .context = &cycles};
    struct segment *segment = open_segment(arguments, &fleet);
    if (follows)
        stop_catch_signals();
    for (bool first = true, last = !follows;; first = false) {
        if (of_cycles && !first && !last)
            segment_poll_cycles(segment);
        else
            segment_refresh(segment);
        print_sorted(printer, order, of_cycles ? &cycles : &fleet.vms);
        list_free_items(&cycles);
        if (first)
            explain_gaps(&fleet, !follows && printer->format == FORMAT_TABLE);
        if (of_cycles)
            report_losses(&fleet, &reported_losses);
        /* With no row to write, nothing else would tell that the pipe's reader has left. */
        if (last || stop_wait(interval, STDOUT_FILENO, false) == WAKE_HUNG_UP)
            break;
        last = stop_is_requested();
    }
    segment_close(segment);
}

static int show(const struct arguments *arguments) {
    const struct table *table = choose_table(arguments->operands);
    enum format format = choose_format(arguments->values[OPTION_FORMAT]);
    const char *keys = arguments->values[OPTION_FIELDS];
    struct printer printer = {
        .out = stdout,
        .format = format,
        .table = table,
        .fields = choose_fields(table, !keys && format == FORMAT_TABLE ? table->brief_keys : keys)};
    struct order order = choose_order(table, arguments->values[OPTION_SORT]);
    if (table != &fields_table) {
        show_live(arguments, &printer, order);
        return STATUS_OK;
    }
    if (arguments->values[OPTION_FOLLOW])
        fail(STATUS_USAGE, "the table fields never changes; leave out --follow");
    struct list rows = {0};
    tables_describe(&rows);
    print_sorted(&printer, order, &rows);
    list_free_items(&rows);
    return STATUS_OK;
}

const struct command show_command = {
    .name = "show",
    .operands = "vms|cycles|fields",
    .purpose = "Print a table, dead VMs included.\n"
               "CSV and JSON have every field, unscaled; `vmctop show fields` explains them.",
    .options = TAKES(SEGMENT) | TAKES(VM) | TAKES(INTERVAL) | TAKES(FORMAT) | TAKES(FIELDS) |
               TAKES(SORT) | TAKES(FOLLOW),
    .run = show};
