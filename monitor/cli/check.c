/* `vmctop check` is a Nagios plugin. It prints a status line, a line per alarm, and performance
 * data. */
#include "alarm/summary.h"
#include "cli/commands.h"
#include "util/patterns.h"
#include "util/text.h"

#include <ctype.h>
#include <limits.h>
#include <string.h>

/* The exit status is the worst alarm's level, or this. */
enum {
    NAGIOS_UNKNOWN = LEVELS
};

static const char *const statuses[] = {"OK", "WARNING", "CRITICAL", "UNKNOWN"};

/* Replaces |, which would start the performance data. */
static void print_text(const char *text) {
    char line[1024];
    text_fit(line, sizeof line, text, INT_MAX);
    for (const char *letter = line; *letter; letter++)
        putchar(*letter == '|' ? '/' : *letter);
}

static void report_failure(const char *message) {
    printf("VMCTOP %s - ", statuses[NAGIOS_UNKNOWN]);
    print_text(message);
    putchar('\n');
    exit(NAGIOS_UNKNOWN);
}

static void print_alarm(const struct alarm *alarm, const struct fleet *fleet) {
    char text[512];
    struct alarm_row row = alarm_as_row(alarm, fleet);
    alarm_describe(&row, text, sizeof text);
    print_text(text);
}

static void print_label_part(const char *text) {
    for (; text && *text; text++)
        putchar(isalnum((unsigned char)*text) || strchr("-_.", *text) ? *text : '_');
}

static void print_performance(const struct alarm *alarm, bool name_is_shared) {
    static const char *const units[] = {
        [UNIT_BYTES] = "B", [UNIT_US] = "us", [UNIT_S] = "s", [UNIT_PCT] = "%", [UNIT_REAL] = NULL};
    const struct rule *rule = alarm->rule;
    enum unit unit = rule->field->unit;
    fputs(" '", stdout);
    print_label_part(alarm->subject);
    if (name_is_shared)
        printf("-%.8s", alarm->subject_id);
    putchar(':');
    print_label_part(rule->name);
    printf("'=%s%s", unit_for_programs(unit, alarm->value).text, units[unit] ? units[unit] : "");
    /* "N:" is Nagios's range for "alarm below N". */
    for (enum level level = LEVEL_WARNING; level < LEVELS; level++)
        printf(";%s%s", unit_for_programs(UNIT_REAL, rule->thresholds[level]).text,
               rule->sign < 0 && !isnan(rule->thresholds[level]) ? ":" : "");
    fputs(";0", stdout);
}

static int by_subject(const void *left, const void *right) {
    const struct alarm *a = *(void *const *)left, *b = *(void *const *)right;
    int order = compare_texts(a->subject, b->subject);
    if (!order)
        order = compare_texts(a->rule_name, b->rule_name);
    return order ? order : compare_texts(a->subject_id, b->subject_id);
}

static bool have_same_label(const struct alarm *a, const struct alarm *b) {
    return text_equals(a->subject, b->subject) && a->rule == b->rule;
}

static void print_all_performance(const struct vector *alarms) {
    struct vector measured = {0};
    for (size_t i = 0; i < alarms->count; i++)
        if (!isnan(((const struct alarm *)alarms->items[i])->value))
            vector_add(&measured, alarms->items[i]);
    void **items = measured.items;
    for (size_t i = 0; i < measured.count; i++)
        print_performance(items[i],
                          (i > 0 && have_same_label(items[i], items[i - 1])) ||
                              (i + 1 < measured.count && have_same_label(items[i], items[i + 1])));
    vector_free(&measured);
}

static bool sees_any_heap(const struct fleet *fleet) {
    for (size_t i = 0; i < fleet->vms.count; i++)
        if (!text_equals(((const struct vm *)fleet->vms.items[i])->row.source, SOURCE_PROCESS))
            return true;
    return false;
}

static bool has_running_vm(const struct fleet *fleet, const char *selection) {
    for (size_t i = 0; i < fleet->vms.count; i++) {
        const struct vm_row *row = fleet->vms.items[i];
        if (!vm_row_is_dead(row) &&
            fleet_selects(&(struct fleet){.selection = selection}, &vms_table, row))
            return true;
    }
    return false;
}

/* A pid or an id asks about one run, which may well be over. A name asks for a service. */
static bool names_orderly_exit(const struct fleet *fleet, const char *pattern) {
    for (size_t i = 0; i < fleet->vms.count; i++) {
        const struct vm_row *row = fleet->vms.items[i];
        if (row->state == STATE_EXITED &&
            (text_equals(row->vm, pattern) ||
             text_equals(unit_for_programs(UNIT_ID, row->pid).text, pattern)))
            return true;
    }
    return false;
}

/* Finds a pattern of --vm that no running VM matches. */
static bool find_missing(const struct fleet *fleet, char pattern[PATTERN_SIZE]) {
    const char *list = fleet->selection;
    /* An empty list, as from an unset shell variable, must not be reported as OK. */
    if (list && !list[strspn(list, ", ")])
        message_fail(NAGIOS_UNKNOWN, "--vm is empty; give a name, a pid or a vm id");
    for (size_t i = 0; list && i < fleet->vms.count; i++) {
        const struct vm_row *row = fleet->vms.items[i];
        if (text_equals(row->name, list) && !vm_row_is_dead(row))
            return false;
    }
    while (list && patterns_next(&list, pattern))
        if (!has_running_vm(fleet, pattern) && !names_orderly_exit(fleet, pattern))
            return true;
    return false;
}

static void print_missing(const char *pattern) {
    fputs("no running VM matches '", stdout);
    print_text(pattern);
    putchar('\'');
}

/* Prints a line for each item that the status line omits. Returns whether there was any. */
static bool print_details(const struct vector *raised, const char *missing,
                          const struct fleet *fleet) {
    for (size_t i = 0; raised->count > 1 && i < raised->count; i++) {
        printf("\n%s: ", statuses[((const struct alarm *)raised->items[i])->level]);
        print_alarm(raised->items[i], fleet);
    }
    if (raised->count && missing) {
        putchar('\n');
        print_missing(missing);
    }
    if (*fleet->warning)
        printf("\n%s", fleet->warning);
    return raised->count > 1 || (raised->count && missing) || *fleet->warning;
}

static int check(const struct arguments *arguments) {
    arguments_refuse_operands(arguments->operands);
    struct app app;
    setup_app(&app, arguments, (struct app_options){.is_one_shot = true, .hides_folders = true});
    setup_refresh(&app);
    /* OK would be wrong if the VMs are merely hidden from this user. */
    if (*app.fleet.warning && !sees_any_heap(&app.fleet))
        message_fail(NAGIOS_UNKNOWN, "%s", app.fleet.warning);
    struct vector *all = &app.alarms.all, raised = {0};
    if (all->count)
        qsort(all->items, all->count, sizeof(void *), by_subject);
    for (enum level level = LEVEL_CRITICAL; level > LEVEL_OK; level--)
        for (size_t i = 0; i < all->count; i++)
            if (((const struct alarm *)all->items[i])->level == level)
                vector_add(&raised, all->items[i]);

    char missing[PATTERN_SIZE];
    bool has_missing = find_missing(&app.fleet, missing);
    int status = raised.count  ? (int)((const struct alarm *)raised.items[0])->level
                 : has_missing ? NAGIOS_UNKNOWN
                               : LEVEL_OK;
    struct fleet_totals totals = fleet_total(&app.fleet);
    printf("VMCTOP %s - ", statuses[status]);
    if (raised.count)
        print_alarm(raised.items[0], &app.fleet);
    else if (has_missing)
        print_missing(missing);
    else
        printf("%zu VM%s, no alarm", totals.alive, totals.alive == 1 ? "" : "s");
    if (raised.count > 1)
        printf(", and %zu more", raised.count - 1);
    printf(" | vms=%zu;;;0 dead=%zu;;;0", totals.alive, totals.dead);
    /* NRPE passes on only the first kilobyte, so these come before the bulk of the data. */
    if (print_details(&raised, has_missing ? missing : NULL, &app.fleet))
        fputs(" |", stdout);
    print_all_performance(all);
    putchar('\n');
    vector_free(&raised);
    app_close(&app);
    return fflush(stdout) == 0 ? status : NAGIOS_UNKNOWN;
}

const struct command check_command = {
    .name = "check",
    .operands = "",
    .description = "Evaluate the alarms once, as a Nagios plugin.\n"
                   "The exit status is 0 for OK, 1 for warning, 2 for critical, and 3 if the\n"
                   "check could not run or no running VM matches --vm.",
    .options = TAKES_LIVE_SOURCE,
    .on_failure = report_failure,
    .run = check};
