/* `vmctop show summary` sums the cycles of any window by type and cause. */
#include "model/summary.h"
#include "cli/commands.h"
#include "util/times.h"

#include <string.h>

enum {
    /* A pause that began up to this long before the window is named, if enough of it is inside. */
    LOOK_BACK_MS = 300000,
    MIN_OVERLAP_MS = 100
};

struct window_summary {
    struct summary summary;
    double since, until;      /* infinite where the source applies them itself */
    struct map known_earlier; /* the ids of the VMs that have a cycle before the window */
    bool is_complete;
};

static void note_earlier_cycle(struct window_summary *window, const struct cycle_row *cycle) {
    if (cycle->vm)
        map_get(&window->known_earlier, cycle->vm, strlen(cycle->vm), 0);
    double overlap_ms = cycle->time + cycle->pause_us / 1000 - window->since;
    if (cycle->pauses == 1 && overlap_ms >= MIN_OVERLAP_MS)
        message_print("%s was paused for the first %s of the window, by a GC that began at %s; "
                      "an earlier --since counts it",
                      cycle->name ? cycle->name : "a VM",
                      unit_for_people(UNIT_US, overlap_ms * 1000).text,
                      unit_for_people(UNIT_TIME, cycle->time).text);
}

static void add_cycle(void *context, const struct table *table, const void *row) {
    struct window_summary *window = context;
    const struct cycle_row *cycle = row;
    if (table != &cycles_table || window->is_complete)
        return;
    if (cycle->time < window->since)
        note_earlier_cycle(window, cycle);
    else if (!(cycle->time > window->until))
        summary_add(&window->summary, cycle);
}

/* An agent holds only its latest cycles, and counters have none. */
static void report_missing_cycles(const struct vm *vm, bool holds_window) {
    const struct vm_row *row = &vm->row;
    const char *name = row->name ? row->name : row->vm;
    if (!(row->cycles > 0))
        return;
    if (text_equals(row->source, SOURCE_COUNTERS))
        message_print("%s (%.0f) has no agent, so its GCs are left out; see `vmctop attach`", name,
                      row->pid);
    else if (vm->first_seq > 0 && !holds_window)
        message_print("%s (%.0f) no longer holds its first %.0f GCs; `vmctop record` keeps all",
                      name, row->pid, vm->first_seq);
}

/* "No GC" would be a wrong answer for a window in which nobody looked. */
static void explain_no_rows(const struct app *app, bool is_window) {
    const struct fleet *fleet = &app->fleet;
    const char *in_window = is_window ? " in that window" : "";
    bool has_counters = false;
    for (size_t i = 0; i < fleet->vms.count; i++)
        has_counters |=
            text_equals(((const struct vm_row *)fleet->vms.items[i])->source, SOURCE_COUNTERS);
    if (fleet->source.is_live)
        message_print("no GC in segment %s%s", fleet->source.name, in_window);
    else
        message_print(
            "no GC in %s%s%s", fleet->source.name, in_window,
            !fleet->vms.count ? ", but no row of a VM either, so it may not cover that time or VM"
            : has_counters
                ? "; a JVM that was recorded without the agent has only the counts in `show vms`"
                : "");
}

static void check_options(const char *const *values) {
    if (values[OPTION_FOLLOW])
        message_fail(STATUS_USAGE, "a summary covers one window; leave out --follow, or follow "
                                   "`show cycles`");
    if (values[OPTION_ALL])
        message_fail(STATUS_USAGE, "a summary has no snapshots; leave out --all");
}

int show_summary(const struct arguments *given) {
    check_options(given->values);
    struct printer printer = arguments_printer(given, &summary_table, NULL);
    struct order order = arguments_order(given, &summary_table);
    bool is_live = !given->values[OPTION_FROM], is_by_service = arguments_by_service(given);
    if (is_by_service && printer.format == FORMAT_TABLE && !given->values[OPTION_FIELDS])
        printer.fields = arguments_fields(&summary_table, "service," SUMMARY_BRIEF_FIGURES);
    struct arguments arguments = *given;
    struct window_summary window = {.since = -INFINITY, .until = INFINITY};
    if (is_live) {
        setup_window(given, &window.since, &window.until);
        arguments.values[OPTION_SINCE] = arguments.values[OPTION_UNTIL] = NULL;
    }
    struct app app;
    setup_app(&app, &arguments,
              (struct app_options){.source.only_table = is_live ? NULL : &cycles_table,
                                   .is_one_shot = true,
                                   .on_event = add_cycle,
                                   .context = &window});
    /* Only a log itself knows which of its times an uptime stands for. */
    double since = app.source.options.since;
    if (since - LOOK_BACK_MS >= TIME_RELATIVE_LIMIT_MS) {
        window.since = since;
        app.source.options.since -= LOOK_BACK_MS;
    }
    setup_refresh(&app);
    window.is_complete = true;
    app.source.options.since = since;
    bool explains_no_rows = !window.summary.owners.values.count && printer.format == FORMAT_TABLE;
    /* Only a VM's row names its service, or shows that it was watched. */
    if ((is_by_service || explains_no_rows) && !is_live) {
        struct error error;
        app.source.options.only_table = NULL;
        if (!app_refresh(&app, &error))
            message_fail_with(STATUS_USAGE, &error);
    }
    for (size_t i = 0; i < app.fleet.vms.count; i++) {
        const struct vm *vm = app.fleet.vms.items[i];
        summary_note_vm(&window.summary, &vm->row);
        if (is_live)
            report_missing_cycles(vm,
                                  map_find(&window.known_earlier, vm->row.vm, strlen(vm->row.vm)));
    }
    if (is_by_service)
        summary_join_services(&window.summary);
    struct vector rows = {0};
    summary_rows(&window.summary, &rows);
    table_sort(&summary_table, order, &rows);
    message_check_output(printer_print(&printer, &rows));
    if (*app.fleet.warning)
        message_print("%s", app.fleet.warning);
    if (explains_no_rows)
        explain_no_rows(&app, given->values[OPTION_SINCE] || given->values[OPTION_UNTIL]);
    vector_free_items(&rows);
    map_free(&window.known_earlier);
    summary_free(&window.summary);
    app_close(&app);
    return STATUS_OK;
}
