/* `vmctop profile` runs one profile of a JVM, and prints its report. */
#include "cli/commands.h"
#include "profile/ages.h"
#include "profile/kinds.h"
#include "util/stop.h"

#include <string.h>
#include <unistd.h>

enum {
    DEFAULT_DURATION_S = 10,
    /* More frames would not fit on a line. */
    TABLE_DEPTH = 3,
    MAX_AGE_LIMIT = 1000000
};

static const double poll_s = 0.05, progress_s = 0.25, table_cutoff_pct = 0.5;

struct output {
    bool is_folded;
    struct printer printer;
    struct order order;
    struct profile_view view;
    const char *gc; /* --gc; NULL for the last GC */
};

static const struct profile_kind *choose_kind(const char *name) {
    struct vector names = {0};
    for (const struct profile_kind *const *kind = profile_kinds; *kind; kind++)
        vector_add(&names, (*kind)->name);
    return profile_kinds[arguments_choose("profile", name, &names)];
}

static struct profile_request choose_request(const struct arguments *arguments) {
    char **operands = arguments->operands;
    const struct profile_kind *kind = choose_kind(*operands++);
    if (!*operands)
        message_fail(STATUS_USAGE, "profile %s needs a JVM's pid; `vmctop show vms` lists them",
                     kind->name);
    struct profile_request request = {.kind = kind,
                                      .pid = arguments_pid(*operands++),
                                      .thread = arguments->values[OPTION_THREAD],
                                      .is_forced = arguments->values[OPTION_FORCE]};
    if (kind->operand && !(request.operand = *operands++))
        message_fail(STATUS_USAGE, "profile %s needs %s after the pid", kind->name, kind->operand);
    arguments_refuse_operands(operands);
    request.duration_s = arguments_quantity(arguments, OPTION_DURATION, UNIT_S, DEFAULT_DURATION_S);
    if (request.duration_s <= 0)
        message_fail(STATUS_USAGE, "--duration must be more than 0, such as 10s");
    return request;
}

static void refuse_unless(bool applies, bool is_given, const char *option,
                          const struct profile_kind *kind) {
    if (is_given && !applies)
        message_fail(STATUS_USAGE, "%s does not apply to the profile %s; leave it out", option,
                     kind->name);
}

static bool is_gc_choice(const char *text) {
    const char *digits = text + (*text == '-');
    return strcmp(text, "all") == 0 || (*digits && arguments_is_digits(digits));
}

static const struct table *choose_table(const struct profile_kind *kind, const char *part) {
    refuse_unless(kind->parts, part, "--part", kind);
    if (!part || !kind->parts)
        return kind->table;
    struct vector names = {0};
    vector_add(&names, kind->table->name);
    for (const struct table *const *table = kind->parts; *table; table++)
        vector_add(&names, (*table)->name);
    size_t index = arguments_choose("part", part, &names);
    return index ? kind->parts[index - 1] : kind->table;
}

static struct output choose_output(const struct arguments *arguments,
                                   const struct profile_kind *kind) {
    const char *const *values = arguments->values;
    const char *format = values[OPTION_FORMAT], *keys = values[OPTION_FIELDS];
    const struct table *table = choose_table(kind, values[OPTION_PART]);
    struct output output = {.is_folded = format && strcmp(format, "folded") == 0,

                            .order = arguments_order(arguments, table),
                            .gc = values[OPTION_GC]};
    refuse_unless(kind->weight_key, output.is_folded, "--format folded", kind);
    refuse_unless(kind->weight_key, values[OPTION_DEPTH], "--depth", kind);
    refuse_unless(kind->has_ages, values[OPTION_AGE_LIMIT], "--age-limit", kind);
    refuse_unless(!kind->is_process_wide, values[OPTION_THREAD], "--thread", kind);
    refuse_unless(kind->has_ages, output.gc, "--gc", kind);
    refuse_unless(kind->by_thread_keys, values[OPTION_BY_THREAD], "--by-thread", kind);
    if (output.is_folded && (keys || output.order.field))
        message_fail(STATUS_USAGE, "folded stacks have no fields; leave out --fields and --sort");
    if (output.gc && !is_gc_choice(output.gc))
        message_fail(STATUS_USAGE, "bad value '%s' for --gc: use a gc_id, all, or -N to count back",
                     output.gc);
    output.printer = arguments_printer(arguments, table, kind->weight_key ? "folded" : NULL);
    bool is_for_people = output.printer.format == FORMAT_TABLE;
    if (!keys && is_for_people && values[OPTION_BY_THREAD])
        output.printer.fields = arguments_fields(table, kind->by_thread_keys);
    int depth = output.is_folded                               ? PROFILE_MAX_DEPTH
                : is_for_people && table_field(table, "stack") ? TABLE_DEPTH
                                                               : PROFILE_DEFAULT_DEPTH;
    output.view = (struct profile_view){
        .part = table,
        .cutoff_pct = arguments_quantity(arguments, OPTION_CUTOFF, UNIT_PCT,
                                         is_for_people ? table_cutoff_pct : 0),
        .depth = arguments_count(arguments, OPTION_DEPTH, PROFILE_MAX_DEPTH, depth),
        .by_thread = values[OPTION_BY_THREAD],
        .age_limit = arguments_count(arguments, OPTION_AGE_LIMIT, MAX_AGE_LIMIT, 0)};
    if (output.view.cutoff_pct < 0 || output.view.cutoff_pct > 100)
        message_fail(STATUS_USAGE, "--cutoff must be from 0 to 100%%");
    return output;
}

static struct profile_status wait_for_end(struct profile *profile) {
    bool shows_progress = isatty(STDERR_FILENO);
    int width = 0;
    struct profile_status status;
    while ((status = profile_poll(profile)).phase < PROFILE_DONE) {
        if (shows_progress && status.phase == PROFILE_RUNNING)
            width = fprintf(stderr, "\r%.0f of %g s, %.0f samples; Ctrl-C ends it early",
                            floor(status.elapsed_s), status.duration_s, status.samples);
        if (stop_is_requested())
            profile_stop(profile);
        /* Each wake-up takes a core from the JVM. A signal ends the longer sleep. */
        bool goes_on = status.phase == PROFILE_RUNNING && !stop_is_requested() &&
                       status.elapsed_s + progress_s < status.duration_s;
        usleep((useconds_t)((goes_on ? progress_s : poll_s) * 1e6));
    }
    if (width > 0)
        fprintf(stderr, "\r%*s\r", width, "");
    return status;
}

/* Sets the range of profile_view.gc to print. Returns false if the profile has no such GC. */
static bool find_gcs(struct profile *profile, const char *choice, size_t *first, size_t *last) {
    size_t count, found = 0;
    struct ages_point *points = ages_series(profile, NULL, 0, &count);
    double number = strtod(choice, NULL);
    for (size_t i = 0; i < count; i++)
        if (*choice == '-' ? (double)(count - 1 - i) == -number : points[i].gc_id == number)
            found = i + 1;
    bool is_all = strcmp(choice, "all") == 0;
    *first = is_all ? count > 0 : found;
    *last = is_all ? count : found;
    if (!is_all && !found && count)
        message_print(
            "no GC %s among the %zu in this profile, with ids from %s to %s; showing the last one",
            choice, count, unit_for_people(UNIT_ID, points[0].gc_id).text,
            unit_for_people(UNIT_ID, points[count - 1].gc_id).text);
    free(points);
    return is_all || found;
}

static void print_report(struct profile *profile, struct output *output, bool with_note) {
    struct profile_report *report = profile_report(profile, &output->view);
    char *folded = output->is_folded ? profile_fold(profile, &output->view) : NULL;
    if (output->order.field)
        table_sort(report->table, output->order, &report->rows);
    message_check_output(folded ? fputs(folded, stdout) >= 0 && fflush(stdout) == 0
                                : printer_print(&output->printer, &report->rows));
    bool is_for_people = output->printer.format == FORMAT_TABLE;
    if (with_note && *report->note &&
        (is_for_people || report->is_note_urgent || !report->rows.count ||
         profile_poll(profile).lost_samples))
        message_print("%s", report->note);
    free(folded);
    profile_report_free(report);
}

static int run(const struct arguments *arguments) {
    struct profile_request request = choose_request(arguments);
    struct output output = choose_output(arguments, request.kind);
    request.depth = output.view.depth;
    stop_catch_signals();
    struct profile *profile = profile_start(&request);
    struct profile_status status = wait_for_end(profile);
    if (status.phase == PROFILE_FAILED)
        message_fail(status.is_bad_operand ? STATUS_USAGE : STATUS_FAILED, "cannot profile %d: %s",
                     request.pid, error_message(&status.error).text);
    size_t last = 0;
    bool has_gc = !output.gc || find_gcs(profile, output.gc, &output.view.gc, &last);
    for (; output.view.gc <= last; output.view.gc++)
        print_report(profile, &output, output.view.gc == last);
    if (status.ended_early)
        message_print("the profile of %d was cut short after %.1f s: %s", request.pid,
                      status.elapsed_s, error_message(&status.error).text);
    profile_free(profile);
    return has_gc && (!status.ended_early || status.jvm_has_ended) ? STATUS_OK : STATUS_FAILED;
}

const struct command profile_command = {
    .name = "profile",
    .operands = "KIND PID [CLASS.METHOD]",
    .description =
        "Profile a running JVM for a while; Ctrl-C ends it early.\n"
        "Run it as root or as the JVM's user. It costs nothing afterwards. KIND is:\n"
        "  alloc   which classes are allocated where, and how much of that is still live\n"
        "  ages    each class's live objects by the number of GCs that they survived\n"
        "  cpu     which methods use the CPU, sampled at 100 Hz\n"
        "  locks   where threads wait for monitors, and for how long\n"
        "  method  calls of CLASS.METHOD, with their wall time and CPU time\n"
        "  jit     jumps in memory outside the heap, and what was being compiled then\n"
        "For flame graphs, alloc, cpu and locks also take --format folded.",
    .options = TAKES(FORMAT) | TAKES(FIELDS) | TAKES(SORT) | TAKES(DURATION) | TAKES(THREAD) |
               TAKES(DEPTH) | TAKES(CUTOFF) | TAKES(AGE_LIMIT) | TAKES(GC) | TAKES(BY_THREAD) |
               TAKES(PART) | TAKES(FORCE),
    .run = run};
