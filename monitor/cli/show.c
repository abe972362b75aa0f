/* `vmctop show` prints a table once, or follows it. `vmctop plan` is a short form for one table. */
#include "analysis/compare.h"
#include "analysis/plan.h"
#include "cli/commands.h"
#include "heap/heap.h"
#include "model/closures.h"
#include "model/holds.h"
#include "model/memory_rows.h"
#include "model/service_span.h"
#include "model/services.h"
#include "model/sharing.h"
#include "profile/kinds.h"
#include "table/sorter.h"
#include "util/stop.h"

#include <string.h>
#include <unistd.h>

static const double cycle_poll_s = 0.025, default_interval_s = 1;

struct show {
    struct app app;
    struct sorter sorter;
    struct printer printer;
    const char *selection; /* --vm; the fleet has no selection while it reads all VMs */
    struct plan_options plan;
    bool follows, has_printed;
};

static void add_rows(struct show *show, const struct vector *rows) {
    for (size_t i = 0; i < rows->count; i++)
        sorter_add(&show->sorter, rows->items[i]);
}

static bool is_selected(const struct show *show, const struct vm *vm) {
    return fleet_selects(&(struct fleet){.selection = show->selection}, &vms_table, vm);
}

static void add_vms(struct show *show) {
    add_rows(show, &show->app.fleet.vms);
}

static void add_services(struct show *show) {
    struct vector services = {0};
    services_group(&show->app.fleet.vms, &services);
    for (size_t i = 0; i < services.count; i++) {
        struct service_row row;
        service_fill_row(services.items[i], &row);
        sorter_add(&show->sorter, &row);
    }
    services_free(&services);
}

static void add_findings(struct show *show) {
    for (size_t i = 0; i < show->app.fleet.vms.count; i++)
        add_rows(show, &((const struct vm *)show->app.fleet.vms.items[i])->findings);
}

/* A follower is told only once why parts are unknown. */
static void add_memory(struct show *show) {
    for (size_t i = 0; i < show->app.fleet.vms.count; i++) {
        const struct vm *vm = show->app.fleet.vms.items[i];
        struct memory_row rows[MEMORY_PARTS];
        size_t count = memory_fill_rows(vm, rows);
        for (size_t part = 0; part < count; part++)
            sorter_add(&show->sorter, &rows[part]);
        if (!count && show->app.fleet.selection && !show->has_printed)
            message_print(
                "process %.0f has ended, so its memory cannot be read; see `vmctop explain`",
                vm->row.pid);
        if (count && vm->memory.unknown_why && !show->has_printed)
            message_print("some parts of process %.0f are unknown: %s", vm->row.pid,
                          vm->memory.unknown_why);
    }
}

static void add_pools(struct show *show) {
    add_rows(show, &show->app.fleet.pools);
}

/* Finished shared GCs arrive as events, which is the only way in which a follower gets them. */
static void add_unfinished_shared_gcs(struct show *show) {
    for (size_t i = 0; !show->follows && i < show->app.fleet.pools.count; i++) {
        const struct pool *pool = show->app.fleet.pools.items[i];
        if (pool->open)
            sorter_add(&show->sorter, pool->open);
    }
}

static void add_closures(struct show *show) {
    struct vector rows = {0};
    closures_list(&show->app.fleet, &rows);
    add_rows(show, &rows);
    vector_free_items(&rows);
}

static void add_holds(struct show *show) {
    const struct fleet *fleet = &show->app.fleet;
    struct vector rows = {0};
    holds_list(fleet, &rows);
    add_rows(show, &rows);
    for (size_t i = 0; !show->has_printed && i < fleet->pools.count; i++) {
        const struct pool *pool = fleet->pools.items[i];
        if (pool->account->unknown_why)
            message_print("the holds of pool %s are unknown: %s",
                          pool->row.pool ? pool->row.pool : pool->row.pool_id,
                          pool->account->unknown_why);
        else if (show->printer.format == FORMAT_TABLE && holds_need_shared_gc(pool))
            message_print(HOLDS_SHARED_GC_HINT, pool->row.pool ? pool->row.pool : "NAME");
    }
    vector_free_items(&rows);
}

static void add_plans(struct show *show) {
    struct vector rows = {0};
    plan_fleet(&show->app.fleet, show->plan, &rows);
    add_rows(show, &rows);
    vector_free_items(&rows);
}

/* Each table is named by the command that prints it. */
static void add_fields(struct show *show) {
    struct vector rows = {0};
    for (const struct table *const *table = all_tables; *table; table++)
        tables_describe(*table, (*table)->name, &rows);
    struct table own_fields = services_table;
    own_fields.fields += vms_table.field_count;
    own_fields.field_count -= vms_table.field_count;
    tables_describe(&own_fields, services_table.name, &rows);
    tables_describe(&compare_table, compare_table.name, &rows);
    tables_describe(&heap_classes_table, heap_classes_table.name, &rows);
    tables_describe(&heap_chains_table, heap_chains_table.name, &rows);
    tables_describe(&heap_suspects_table, heap_suspects_table.name, &rows);
    tables_describe(&heap_diff_table, heap_diff_table.name, &rows);
    char name[64];
    for (const struct profile_kind *const *kind = profile_kinds; *kind; kind++) {
        snprintf(name, sizeof name, "profile %s", (*kind)->name);
        tables_describe((*kind)->table, name, &rows);
        for (const struct table *const *part = (*kind)->parts; part && *part; part++) {
            snprintf(name, sizeof name, "profile %s --part %s", (*kind)->name, (*part)->name);
            tables_describe(*part, name, &rows);
        }
    }
    add_rows(show, &rows);
    vector_free_items(&rows);
}

static const struct field_list *vm_columns(const struct config *config) {
    return &config->vm_columns;
}

static const struct field_list *cycle_columns(const struct config *config) {
    return &config->cycle_columns;
}

/* How to show a table. A table whose rows all arrive as events needs no entry. */
static const struct listing {
    const struct table *table;
    void (*add_current_rows)(struct show *show); /* called after each refresh */
    const struct field_list *(*configured_columns)(const struct config *config);
    bool explains_no_vms;
    bool takes_by_service;
    bool needs_all_vms;  /* how many more VMs fit depends on the unselected ones too */
    bool needs_accounts; /* of memory, which only a live process can give */
    bool has_counts;     /* of GCs and pauses, which --since applies to */
    bool reports_lost_cycles;
    bool is_recorded_as_sums; /* over all VMs, so --vm cannot apply to a recording */
} listings[] = {
    {&vms_table, add_vms, vm_columns, .has_counts = true, .explains_no_vms = true},
    {&services_table, add_services, .has_counts = true, .explains_no_vms = true,
     .takes_by_service = true},
    {&cycles_table, NULL, cycle_columns, .explains_no_vms = true, .reports_lost_cycles = true},
    {&findings_table, add_findings, .explains_no_vms = true},
    {&memory_table, add_memory, .explains_no_vms = true, .needs_accounts = true},
    {&pools_table, .add_current_rows = add_pools},
    {&shared_table, .add_current_rows = add_unfinished_shared_gcs},
    {&closures_table, add_closures, .is_recorded_as_sums = true},
    {&holds_table, .add_current_rows = add_holds},
    {&plan_table, add_plans, .explains_no_vms = true, .takes_by_service = true,
     .needs_all_vms = true},
    {&fields_table, .add_current_rows = add_fields},
};

static struct listing find_listing(const struct table *table) {
    for (size_t i = 0; i < COUNT_OF(listings); i++)
        if (listings[i].table == table)
            return listings[i];
    return (struct listing){.table = table};
}

static void add_event(void *context, const struct table *table, const void *row) {
    struct sorter *sorter = context;
    if (table == sorter->table)
        sorter_add(sorter, row);
}

static void print_batch(void *printer, const struct vector *rows) {
    message_check_output(printer_print(printer, rows));
}

static void print_rows(struct show *show, const struct listing *listing) {
    if (listing->add_current_rows)
        listing->add_current_rows(show);
    int error = sorter_drain(&show->sorter, print_batch, &show->printer);
    if (error)
        message_fail(STATUS_FAILED, SORTER_FAILURE, strerror(error));
    show->has_printed = true;
}

/* Falls back on the selected VMs if a recording has too many to read. */
static void read_all_vms(struct show *show) {
    struct app *app = &show->app;
    struct error error;
    app->fleet.selection = NULL;
    bool loaded = app_refresh(app, &error);
    if (!loaded && app->source.is_too_large && show->selection) {
        app->fleet.selection = show->selection;
        loaded = app_refresh(app, &error);
    }
    setup_report_read(app, loaded ? NULL : &error);
}

static void explain_if_no_vms(const struct show *show) {
    const struct fleet *fleet = &show->app.fleet;
    for (size_t i = 0; i < fleet->vms.count; i++)
        if (is_selected(show, fleet->vms.items[i]))
            return;
    if (!fleet->source.is_live)
        message_print("no VM in that part of %s", fleet->source.name);
    else if (show->selection)
        message_print("no VM in segment %s matches '%s'", fleet->source.name, show->selection);
    else
        message_print("no VMs in segment %s; start one with `vmctop run -- java ...`",
                      fleet->source.name);
}

static void follow(struct show *show, const struct listing *listing, double interval_s) {
    struct app *app = &show->app;
    bool polls_cycles = listing->table->kind == TABLE_CYCLES;
    double reported_losses = 0;
    /* Polling never evaluates the alarms, so their state for each VM would never be freed. */
    static const struct vector no_rules;
    if (polls_cycles)
        app->alarms.rules = &no_rules;
    for (bool last = false; !last;) {
        /* Watch stdout: while there is no row to write, nothing else reveals a closed pipe. */
        if (stop_wait(interval_s, STDOUT_FILENO, false) == WAKEUP_HANGUP)
            return;
        last = stop_is_requested();
        app->fleet.sharing.awaits_contributions &= !last;
        if (polls_cycles && !last)
            app_poll_cycles(app);
        else
            setup_refresh(app);
        print_rows(show, listing);
        /* A gap must not go unnoticed. The warning goes to stderr, to keep the output parsable. */
        if (listing->reports_lost_cycles && app->fleet.lost_cycles > reported_losses)
            message_print("%.0f cycles were overwritten before they could be read; "
                          "raise the agent's history option",
                          app->fleet.lost_cycles - reported_losses);
        reported_losses = app->fleet.lost_cycles;
    }
}

static void check_options(const struct listing *listing, const char *const *values) {
    if (values[OPTION_FOLLOW] && (listing->table->kind == TABLE_STATIC || values[OPTION_FROM]))
        message_fail(STATUS_USAGE, "only a live table changes; leave out --follow");
    if (values[OPTION_ALL] && !values[OPTION_FROM])
        message_fail(STATUS_USAGE, "--all needs a recording; name one with --from");
    if (values[OPTION_BY] && !listing->takes_by_service)
        message_fail(STATUS_USAGE, "the table %s has no rows by service; leave out --by",
                     listing->table->name);
    if (values[OPTION_MIN_SPAN] && listing->table != &plan_table)
        message_fail(STATUS_USAGE, "only the plan has a minimum span; leave out --min-span");
    if (values[OPTION_BY] && values[OPTION_ALL])
        message_fail(STATUS_USAGE, "--all lists each VM's snapshots; leave out --all or --by");
    if (listing->needs_accounts && values[OPTION_FROM])
        message_fail(STATUS_USAGE,
                     "only a running VM's memory can be split into parts; leave out --from, or see "
                     "malloc_bytes and the other sizes in `show vms`");
    if (listing->table == &holds_table && values[OPTION_FROM])
        message_fail(STATUS_USAGE, "only a live pool has holds; leave out --from, or see "
                                   "holds-old-versions in `show findings`");
    if (listing->is_recorded_as_sums && values[OPTION_FROM] && values[OPTION_VM])
        message_fail(STATUS_USAGE,
                     "a recording has the %s only as sums over all VMs; leave out --vm",
                     listing->table->name);
}

static void set_up_plan(struct show *show, const struct arguments *arguments) {
    show->plan = setup_plan(arguments);
    if (show->plan.by_service && show->printer.format == FORMAT_TABLE &&
        !arguments->values[OPTION_FIELDS])
        show->printer.fields = arguments_fields(&plan_table, "service,vms," PLAN_BRIEF_KEYS);
}

int show_table(const struct table *table, const struct arguments *arguments) {
    const char *const *values = arguments->values;
    if (arguments_by_service(arguments) && table == &vms_table)
        table = &services_table;
    struct listing listing = find_listing(table);
    check_options(&listing, values);
    struct show show = {
        .sorter = {table, arguments_order(arguments, table), .rows_in_memory = SORTER_USUAL_ROWS},
        .printer = arguments_printer(arguments, table, NULL),
        .selection = values[OPTION_VM],
        .follows = values[OPTION_FOLLOW]};
    bool lists_snapshots = table->kind == TABLE_STATE && values[OPTION_ALL];
    bool is_cycles = table->kind == TABLE_CYCLES;
    bool streams_rows = lists_snapshots || is_cycles || table->kind == TABLE_EVENTS;
    if (lists_snapshots && !show.sorter.order.field)
        show.sorter.order.field = table_field(table, "time");

    if (table == &plan_table)
        set_up_plan(&show, arguments);

    struct app *app = &show.app;
    setup_app(app, arguments,
              (struct app_options){.source = {.only_table = streams_rows ? table : NULL,
                                              .is_for_plan = listing.needs_all_vms},
                                   .is_one_shot = !show.follows,
                                   .keeps_timelines = table == &plan_table,
                                   .on_event = add_event,
                                   .context = &show.sorter});
    app->fleet.sharing.awaits_contributions = show.follows && is_cycles;
    app->fleet.sharing.wants_holds = table == &holds_table;
    /* Accounts are costly, so a plan that is followed makes do with the occasional ones. */
    bool wants_accounts = listing.needs_accounts || (table == &plan_table && !show.follows);
    app->fleet.memory_wanted = !wants_accounts  ? NULL
                               : show.selection ? show.selection
                                                : MEMORY_OF_ALL_VMS;
    bool is_for_people = show.printer.format == FORMAT_TABLE;
    if (is_for_people && !values[OPTION_FIELDS] && listing.configured_columns &&
        listing.configured_columns(app->config)->count)
        show.printer.fields = *listing.configured_columns(app->config);
    double interval_s = is_cycles ? arguments_interval(arguments, cycle_poll_s)
                                  : setup_interval(app, arguments, default_interval_s);
    /* A large buffer delays nothing, because the printer flushes each batch of rows. */
    static char output[1 << 16];
    setvbuf(stdout, output, _IOFBF, sizeof output);
    if (show.follows)
        stop_catch_signals();

    bool counts_window = values[OPTION_SINCE] && !streams_rows && listing.has_counts;
    app->fleet.keeps_timelines |= counts_window;
    if (listing.needs_all_vms)
        read_all_vms(&show);
    else if (table->kind != TABLE_STATIC)
        setup_refresh(app);
    for (size_t i = 0; counts_window && i < app->fleet.vms.count; i++)
        vm_count_span_only(&app->fleet, app->fleet.vms.items[i]);
    print_rows(&show, &listing);
    if (*app->fleet.warning)
        message_print("%s", app->fleet.warning);
    /* Rows that are streamed from a recording leave the fleet empty. */
    if (show.follows)
        follow(&show, &listing, interval_s);
    else if (listing.explains_no_vms && is_for_people &&
             (app->fleet.source.is_live || !streams_rows))
        explain_if_no_vms(&show);
    app_close(app);
    return STATUS_OK;
}

static int run_show(const struct arguments *arguments) {
    struct vector names = {0};
    for (const struct table *const *table = all_tables; *table; table++)
        vector_add(&names, (*table)->name);
    size_t index = arguments_choose("table", *arguments->operands, &names);
    arguments_refuse_operands(arguments->operands + 1);
    if (all_tables[index] == &summary_table)
        return show_summary(arguments);
    return show_table(all_tables[index], arguments);
}

static int run_plan(const struct arguments *arguments) {
    arguments_refuse_operands(arguments->operands);
    return show_table(&plan_table, arguments);
}

const struct command show_command = {
    .name = "show",
    .operands = "vms|cycles|pools|shared|closures|holds|alarms|findings|memory|summary|plan|fields",
    .description = "Print a table, including dead VMs.\n"
                   "CSV and JSON have every field, unscaled; `vmctop show fields` explains them.\n"
                   "summary sums the GCs from --since to --until, with or without --from.",
    .options = TAKES_ANY_SOURCE | TAKES(ALL) | TAKES(INTERVAL) | TAKES(FORMAT) | TAKES(FIELDS) |
               TAKES(SORT) | TAKES(BY) | TAKES(MIN_SPAN) | TAKES(FOLLOW),
    .run = run_show};

const struct command plan_command = {
    .name = "plan",
    .operands = "",
    .description = "Advise on heaps and memory limits, and say when they will be outgrown.\n"
                   "It forces no GC. The verdict is unknown if the GCs so far do not settle it.",
    .options = TAKES_ANY_SOURCE | TAKES(FORMAT) | TAKES(FIELDS) | TAKES(SORT) | TAKES(BY) |
               TAKES(MIN_SPAN),
    .run = run_plan};
