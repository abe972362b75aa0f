/* `vmctop report` writes one HTML file, for someone who has no vmctop. */
#include "report/report.h"
#include "analysis/plan.h"
#include "cli/commands.h"
#include "source/gclog/log_set.h"
#include "util/atomic_file.h"

#include <errno.h>
#include <fnmatch.h>
#include <libgen.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct destination {
    char *path;   /* of a regular file, which need not exist yet */
    FILE *stream; /* instead, for a pipe or a device */
    mode_t mode;
};

static _Noreturn void fail_to_write(const char *path, int number) {
    message_fail(STATUS_FAILED, "cannot write %s: %s", path, strerror(number));
}

static bool starts_as_page(const char *path) {
    char start[sizeof REPORT_START] = "";
    FILE *file = fopen(path, "re");
    bool is_page = file && fgets(start, sizeof start, file) && strcmp(start, REPORT_START) == 0;
    if (file)
        fclose(file);
    return is_page;
}

/* A source reads more files than it was given: a folder's, and a log's rotated ones. So only what
 * is a page, by its name or by its content, may be replaced. */
static void check_replaceable(const char *path, const struct stat *status, const char *input) {
    struct stat of_input;
    bool is_input = input && stat(strcmp(input, "-") == 0 ? "/dev/stdin" : input, &of_input) == 0 &&
                    of_input.st_dev == status->st_dev && of_input.st_ino == status->st_ino;
    if (is_input)
        message_fail(STATUS_USAGE, "%s is the input; give --output another name", path);
    bool has_page_name = fnmatch("*.htm?(l)", path, FNM_EXTMATCH | FNM_CASEFOLD) == 0;
    if (status->st_size && !starts_as_page(path) && (!has_page_name || log_set_accepts(path)))
        message_fail(STATUS_USAGE, "%s exists and is no report; give --output another name", path);
}

/* Fails before the source is read, which may take long. */
static struct destination choose_destination(const char *output, const char *input) {
    struct stat status;
    if (!output || !*output)
        message_fail(STATUS_USAGE, "name the file to write, as in --output report.html");
    if (strcmp(output, "-") == 0)
        return (struct destination){.stream = stdout};
    struct destination destination = {0};
    if (stat(output, &status) != 0) {
        if (errno != ENOENT)
            fail_to_write(output, errno);
        mode_t mask = umask(0);
        umask(mask);
        destination = (struct destination){xstrdup(output), .mode = 0666 & ~mask};
    } else if (S_ISREG(status.st_mode)) {
        destination = (struct destination){realpath(output, NULL), .mode = status.st_mode & 0777};
    } else if (!S_ISBLK(status.st_mode)) {
        destination.stream = fopen(output, "we");
    } else {
        errno = EINVAL;
    }
    if (destination.stream)
        return destination;
    if (!destination.path)
        fail_to_write(output, errno);
    if (stat(destination.path, &status) == 0)
        check_replaceable(destination.path, &status, input);
    char *copy = xstrdup(destination.path);
    if (access(dirname(copy), W_OK) != 0)
        fail_to_write(output, errno);
    free(copy);
    return destination;
}

static void save(const struct destination *destination, const struct report *report) {
    char *page;
    size_t size;
    FILE *out = open_memstream(&page, &size);
    message_check_output(out);
    report_write(out, report);
    message_check_output(fclose(out) == 0);
    if (destination->stream) {
        message_check_output(fwrite(page, 1, size, destination->stream) == size &&
                             fflush(destination->stream) == 0);
    } else {
        /* A signal must not leave the temporary file behind. */
        sigset_t all, before;
        sigfillset(&all);
        pthread_sigmask(SIG_BLOCK, &all, &before);
        int number = atomic_file_write(destination->path, page, size, destination->mode);
        if (number)
            fail_to_write(destination->path, number);
        pthread_sigmask(SIG_SETMASK, &before, NULL);
    }
    free(page);
}

static void keep_shared_gc(void *report, const struct table *table, const void *row) {
    if (table == &shared_table)
        report_add_shared_gc(report, row);
}

static int run_report(const struct arguments *arguments) {
    const char *const *values = arguments->values;
    if (*arguments->operands)
        message_fail(STATUS_USAGE,
                     "unexpected '%s'; name the input with --from, and the report "
                     "with --output",
                     *arguments->operands);
    struct destination destination = choose_destination(values[OPTION_OUTPUT], values[OPTION_FROM]);
    struct plan_options plan = setup_plan(arguments);
    plan.by_service = true;
    struct app app;
    struct report report = {.fleet = &app.fleet};
    setup_app(&app, arguments,
              (struct app_options){.keeps_timelines = true,
                                   .hides_folders = true,
                                   .is_one_shot = true,
                                   .on_event = keep_shared_gc,
                                   .context = &report});
    app.fleet.memory_wanted = MEMORY_OF_ALL_VMS;
    setup_refresh(&app);
    if (*app.fleet.warning)
        message_print("%s", app.fleet.warning);
    if (!app.fleet.vms.count)
        message_fail(STATUS_FAILED, "no %sVM in %s%s, so no report was written",
                     app.fleet.selection ? "matching " : "",
                     app.fleet.source.is_live                       ? "segment "
                     : values[OPTION_SINCE] || values[OPTION_UNTIL] ? "that part of "
                                                                    : "",
                     app.fleet.source.name);
    for (size_t i = 0; i < app.fleet.pools.count; i++) {
        const struct pool *pool = app.fleet.pools.items[i];
        if (pool->open)
            report_add_shared_gc(&report, pool->open);
    }
    report.warnings = app.source.warnings.count + (*app.fleet.warning != '\0');
    plan_fleet(&app.fleet, plan, &report.plan);
    table_sort(&plan_table, (struct order){0}, &report.plan);
    save(&destination, &report);
    vector_free_items(&report.plan);
    vector_free_items(&report.shared_gcs);
    free(destination.path);
    app_close(&app);
    return STATUS_OK;
}

const struct command report_command = {
    .name = "report",
    .operands = "",
    .description = "Write one HTML file with the findings, charts and the plan.\n"
                   "It opens with no vmctop and no network, and holds no command line.",
    .options = TAKES_ANY_SOURCE | TAKES(OUTPUT) | TAKES(MIN_SPAN),
    .run = run_report};
