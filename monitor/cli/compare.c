/* `vmctop compare` sets two runs side by side, and says which differences are beyond the noise. */
#include "analysis/compare.h"
#include "cli/commands.h"
#include "util/text.h"

#include <limits.h>
#include <string.h>

static void open_run(struct app *app, const struct arguments *given, const char *path) {
    struct arguments arguments = *given;
    arguments.values[OPTION_FROM] = path;
    setup_app(app, &arguments, (struct app_options){.keeps_timelines = true, .is_one_shot = true});
}

/* `part` says which part of the source is read, for the error message. */
static void read_run(struct app *app, struct run *run, const char *part) {
    setup_refresh(app);
    if (!app->fleet.vms.count)
        message_fail(STATUS_FAILED, "no %sVM in %s%s; `vmctop show vms --from` lists what it holds",
                     app->fleet.selection ? "matching " : "", app->fleet.source.name, part);
    run_measure(run, &app->fleet);
}

static void read_two_paths(const struct arguments *arguments, struct run runs[2]) {
    char *const *paths = arguments->operands;
    if (!paths[0] || !paths[1])
        message_fail(STATUS_USAGE, "name two recordings or GC logs, or give --from PATH --at TIME");
    arguments_refuse_operands(paths + 2);
    if (strcmp(paths[0], "-") == 0 && strcmp(paths[1], "-") == 0)
        message_fail(STATUS_USAGE, "only one of the runs can come from a pipe");
    for (int side = 0; side < 2; side++) {
        struct app app;
        open_run(&app, arguments, paths[side]);
        read_run(&app, &runs[side], "");
        app_close(&app);
    }
}

/* One app reads both parts, because a pipe cannot be opened twice. */
static void read_around_time(const struct arguments *arguments, struct run runs[2]) {
    const char *const *values = arguments->values;
    if (*arguments->operands)
        message_fail(STATUS_USAGE, "give either two paths or --from and --at, not both");
    if (!values[OPTION_FROM] || !values[OPTION_AT])
        message_fail(STATUS_USAGE, "--from and --at go together: a path, and when it changed");
    double at = setup_time(arguments, OPTION_AT, NAN);
    struct app app;
    open_run(&app, arguments, values[OPTION_FROM]);
    struct source_options *options = &app.source.options;
    double until = options->until;
    if (at <= options->since || at >= until)
        message_fail(STATUS_USAGE, "--at must be between --since and --until");
    options->until = nextafter(at, -INFINITY);
    read_run(&app, &runs[0], " before --at");
    options->since = at;
    options->until = until;
    read_run(&app, &runs[1], " after --at");
    app_close(&app);
}

static void print_text(const char *text) {
    char printable[1024];
    text_fit(printable, sizeof printable, text, INT_MAX);
    fputs(printable, stdout);
}

static void print_change(const struct compare_row *row) {
    const char *before = row->before_text, *after = row->after_text;
    printf("%s: ", row->metric);
    print_text(before ? before : after);
    if (before && after && strcmp(before, after) != 0) {
        fputs(" -> ", stdout);
        print_text(after);
    } else {
        fputs(!before ? " (only after)" : !after ? " (only before)" : " (in both)", stdout);
    }
    putchar('\n');
}

static void print_conclusion(const struct vector *figures) {
    size_t beyond = 0, within = 0, unsettled = 0;
    for (size_t i = 0; i < figures->count; i++) {
        enum difference verdict = ((const struct compare_row *)figures->items[i])->verdict;
        beyond += verdict == DIFFERENCE_HIGHER || verdict == DIFFERENCE_LOWER;
        within += verdict == DIFFERENCE_WITHIN_NOISE;
        unsettled += verdict == DIFFERENCE_TOO_LITTLE_DATA;
    }
    if (!beyond && !within) {
        puts("There is too little data to tell; compare longer runs.");
        return;
    }
    if (beyond)
        printf("%zu difference%s beyond the noise.", beyond, beyond == 1 ? " is" : "s are");
    else
        fputs("No difference is beyond the noise.", stdout);
    if (unsettled)
        printf(" There is too little data for %zu of %zu figures.", unsettled,
               beyond + within + unsettled);
    putchar('\n');
}

static void print_service(struct printer printer, void *const *rows, size_t count) {
    struct vector figures = {0};
    size_t i = 0;
    for (; i < count; i++) {
        const struct compare_row *row = rows[i];
        if (row->before_text || row->after_text)
            break;
        vector_add(&figures, row);
    }
    if (figures.count) {
        print_text(((const struct compare_row *)rows[0])->service);
        putchar('\n');
        message_check_output(printer_print(&printer, &figures));
    }
    for (; i < count; i++)
        print_change(rows[i]);
    if (figures.count)
        print_conclusion(&figures);
    vector_free(&figures);
}

static void print_for_people(struct printer printer, const struct vector *rows) {
    for (size_t first = 0, next = 1; first < rows->count; next++) {
        const struct compare_row *row = rows->items[first];
        if (next < rows->count &&
            text_equals(row->service, ((const struct compare_row *)rows->items[next])->service))
            continue;
        fputs(first ? "\n" : "", stdout);
        print_service(printer, rows->items + first, next - first);
        first = next;
    }
    message_check_output(fflush(stdout) == 0 && !ferror(stdout));
}

static int compare(const struct arguments *arguments) {
    const char *const *values = arguments->values;
    struct printer printer = arguments_printer(arguments, &compare_table, NULL);
    struct order order = arguments_order(arguments, &compare_table);
    struct run runs[2] = {0};
    if (values[OPTION_FROM] || values[OPTION_AT])
        read_around_time(arguments, runs);
    else
        read_two_paths(arguments, runs);
    struct vector rows = {0};
    compare_runs(&runs[0], &runs[1], &rows);
    if (order.field)
        table_sort(&compare_table, order, &rows);
    if (printer.format == FORMAT_TABLE && !values[OPTION_FIELDS] && !order.field) {
        printer.fields =
            arguments_fields(&compare_table, "metric,before,after,change_pct,noise_pct,verdict");
        print_for_people(printer, &rows);
    } else {
        message_check_output(printer_print(&printer, &rows));
    }
    vector_free_items(&rows);
    run_free(&runs[0]);
    run_free(&runs[1]);
    return STATUS_OK;
}

const struct command compare_command = {
    .name = "compare",
    .operands = "[BEFORE AFTER]",
    .description = "Compare two runs, and say which differences are beyond the noise.\n"
                   "Each is a recording or a GC log. --from and --at split one in two instead.",
    .options = TAKES(VM) | TAKES(CONFIG) | TAKES(FROM) | TAKES(AT) | TAKES(SINCE) | TAKES(UNTIL) |
               TAKES(FORMAT) | TAKES(FIELDS) | TAKES(SORT),
    .own_help = {[OPTION_SINCE] = "the start of both runs, such as 11:30, or +2m in logs",
                 [OPTION_UNTIL] = "the end of both runs"},
    .run = compare};
