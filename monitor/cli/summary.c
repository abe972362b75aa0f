/* `vmctop show summary` sums the cycles of any window by type and cause. */
#include "model/summary.h"
#include "cli/commands.h"
#include "model/lost_cycles.h"
#include "source/gclog/log_set.h"
#include "util/times.h"

#include <string.h>

enum {
    /* A pause that began up to this long before the window is named, if enough of it is inside. */
    LOOK_BACK_MS = 300000,
    /* A recording is read this far around the window, to find a gap across its edge. */
    LOOK_AROUND_MS = 3600000,
    MIN_OVERLAP_MS = 100
};

struct seen_cycles {
    double count;
    bool has_earlier; /* one of them began before the window */
};

struct window_summary {
    struct summary summary;
    double since, until; /* infinite where the source applies them itself */
    struct map seen;     /* struct seen_cycles, by the VM's id */
    struct lost_cycles lost;
    bool is_live, is_complete;
};

static struct seen_cycles *seen_of(struct window_summary *window, const char *vm) {
    return map_get(&window->seen, vm, strlen(vm), sizeof(struct seen_cycles));
}

static void note_earlier_cycle(const struct window_summary *window, const struct cycle_row *cycle) {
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
    lost_cycles_add(&window->lost, cycle, window->since, window->until);
    if (window->is_live) {
        struct seen_cycles *seen = seen_of(window, cycle->vm);
        seen->count++;
        seen->has_earlier |= cycle->time < window->since;
    }
    if (cycle->time < window->since)
        note_earlier_cycle(window, cycle);
    else if (!(cycle->time > window->until))
        summary_add(&window->summary, cycle);
}

/* An agent holds only its latest cycles, and none from before it was attached. Counters have none.
 */
static void report_missing_cycles(const struct vm *vm, const struct seen_cycles *seen) {
    const struct vm_row *row = &vm->row;
    const char *name = row->name ? row->name : row->vm;
    if (!(row->cycles > 0))
        return;
    if (text_equals(row->source, SOURCE_COUNTERS))
        message_print("%s (%.0f) has no agent, so its GCs are left out; see `vmctop attach`", name,
                      row->pid);
    else if (vm->first_seq > 0 && !seen->has_earlier)
        message_print("%s (%.0f) no longer holds its first %.0f GCs; `vmctop record` keeps all",
                      name, row->pid, vm->first_seq);
    else if (vm->detail.earlier_pause_us > 0 && seen->count < row->cycles && !seen->has_earlier)
        message_print("%s (%.0f) had GCs before its agent was attached, and they are left out",
                      name, row->pid);
}

static void report_lost_cycles(const struct lost_cycles *lost) {
    struct lost_count count = lost_cycles_count(lost);
    if (count.vms)
        message_print("up to %.0f GC%s of %zu VM%s in that time went unrecorded, so the summary "
                      "may be too low",
                      count.cycles, count.cycles == 1 ? "" : "s", count.vms,
                      count.vms == 1 ? "" : "s");
}

/* "No GC" would be a wrong answer for a window in which nobody looked. */
static void explain_no_rows(const struct fleet *fleet, bool is_window) {
    bool is_live = fleet->source.is_live;
    message_print("no GC in %s%s%s%s", is_live ? "segment " : "", fleet->source.name,
                  is_window ? " in that window" : "",
                  is_live || fleet->vms.count
                      ? ""
                      : ", but no row of a VM either, so it may not cover that time or VM");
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
    struct window_summary window = {.since = -INFINITY, .until = INFINITY, .is_live = is_live};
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
    double since = app.source.options.since, until = app.source.options.until;
    bool is_recording = !is_live && !log_set_accepts(app.source.options.path);
    if (since - LOOK_BACK_MS >= TIME_RELATIVE_LIMIT_MS) {
        window.since = since;
        app.source.options.since -= is_recording ? LOOK_AROUND_MS : LOOK_BACK_MS;
    }
    if (is_recording) {
        window.until = until;
        app.source.options.until += LOOK_AROUND_MS;
    }
    setup_refresh(&app);
    window.is_complete = true;
    app.source.options.since = since;
    app.source.options.until = until;
    bool is_for_people = printer.format == FORMAT_TABLE;
    bool explains_no_rows = is_for_people && !window.summary.owners.values.count;
    bool is_short_recording = is_recording && fmin(until, time_now_ms()) - since <= HOUR_MS;
    /* Only a VM's row names its service, or shows how it was watched. That takes a second read. */
    if (!is_live && (is_by_service || explains_no_rows || (is_for_people && is_short_recording))) {
        struct error error;
        app.source.options.only_table = NULL;
        if (!app_refresh(&app, &error))
            message_fail_with(STATUS_USAGE, &error);
    }
    size_t without_cycles = 0;
    for (size_t i = 0; i < app.fleet.vms.count; i++) {
        const struct vm *vm = app.fleet.vms.items[i];
        summary_note_vm(&window.summary, &vm->row);
        if (is_live)
            report_missing_cycles(vm, seen_of(&window, vm->row.vm));
        else
            without_cycles += text_equals(vm->row.source, SOURCE_COUNTERS) && vm->row.cycles > 0;
    }
    if (is_by_service)
        summary_join_services(&window.summary);
    struct vector rows = {0};
    summary_rows(&window.summary, &rows);
    table_sort(&summary_table, order, &rows);
    message_check_output(printer_print(&printer, &rows));
    if (*app.fleet.warning)
        message_print("%s", app.fleet.warning);
    if (is_recording)
        report_lost_cycles(&window.lost);
    if (without_cycles)
        message_print("the GCs of %zu JVM%s without the agent are left out; `show vms --since` has "
                      "their counts",
                      without_cycles, without_cycles == 1 ? "" : "s");
    else if (explains_no_rows)
        explain_no_rows(&app.fleet, given->values[OPTION_SINCE] || given->values[OPTION_UNTIL]);
    vector_free_items(&rows);
    lost_cycles_free(&window.lost);
    map_free(&window.seen);
    summary_free(&window.summary);
    app_close(&app);
    return STATUS_OK;
}
