/* `vmctop heap` prints a heap dump's leak suspects, classes or reference chains, or what grew
 * between two dumps. */
#include "heap/heap.h"

#include "cli/commands.h"
#include "cli/heap_text.h"
#include "cli/progress.h"
#include "util/stop.h"

#include <errno.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    SHAPES_IN_OVERVIEW = 3
};

static void show_progress(void *context, const char *stage, double done) {
    const struct heap_job *job = context;
    if (stage == heap_stage_measuring)
        message_print("memory or disk space may be too low for a dump of %d: measuring its heap "
                      "first, which pauses "
                      "the JVM once more",
                      job->pid);
    if (stage == heap_stage_dumping)
        message_print("dumping the heap of %d: this pauses the JVM for a full GC and the dump, for "
                      "roughly %.1f s",
                      job->pid, fmax(job->expected_pause_s, 0.1));
    if (!isnan(done))
        progress_show(stage, done);
}

/* Escapes all but *, because the brackets of byte[] are part of the name. */
static char *make_pattern(const char *name) {
    char *pattern = xcalloc(2 * strlen(name) + 1, 1);
    for (char *end = pattern; *name; *end++ = *name++)
        if (strchr("[?\\", *name))
            *end++ = '\\';
    return pattern;
}

static struct vector select_rows(const struct table *table, const struct vector *rows,
                                 const char *name) {
    const struct field *class = table_field(table, "class");
    char *pattern = make_pattern(name ? name : "*");
    struct vector chosen = {0};
    for (size_t i = 0; i < rows->count; i++)
        if (fnmatch(pattern, field_text(class, rows->items[i]), 0) == 0)
            vector_add(&chosen, rows->items[i]);
    free(pattern);
    return chosen;
}

static _Noreturn void fail_job(const struct heap_job *job, const char *source) {
    message_fail(job->is_bad_input ? STATUS_USAGE : STATUS_FAILED, "cannot analyse %s: %s", source,
                 error_message(&job->error).text);
}

/* No signal handler is needed, because the dump is removed however this process ends. */
static struct heap *analyse(struct heap_job job, const char *source) {
    job.on_progress = show_progress;
    job.context = &job;
    struct heap *heap = heap_analyse(&job);
    progress_clear();
    if (!heap)
        fail_job(&job, source);
    if (heap_caveat(heap))
        message_print("%s", heap_caveat(heap));
    return heap;
}

/* What the command line asks for. */
struct request {
    const struct arguments *arguments;
    const char *source; /* for a diff, the new one */
    struct heap_job job;
    struct printer printer;
    struct order order;
    bool is_text; /* no option asks for a table's rows */
};

static void print_rows(struct request *request, struct vector *rows) {
    if (request->order.field)
        table_sort(request->printer.table, request->order, rows);
    message_check_output(printer_print(&request->printer, rows));
}

static struct vector select_classes(const struct request *request, const struct vector *rows) {
    const char *name = request->arguments->values[OPTION_CLASS];
    struct vector chosen = select_rows(request->printer.table, rows, name);
    if (name && !chosen.count)
        message_print(
            "the heap has no instance of '%s'; give the name with its package, or try '*%s*'", name,
            name);
    return chosen;
}

static void report_suspects(struct request *request) {
    request->job.wants_suspects = true;
    struct heap *heap = analyse(request->job, request->source);
    const struct suspects *suspects = heap_suspects(heap);
    struct vector rows = {0};
    vector_add_all(&rows, &suspects->rows);
    if (request->is_text)
        heap_text_suspects(&rows, suspects->verdict);
    else
        print_rows(request, &rows);
    if (!request->is_text && !rows.count)
        message_print("%s", suspects->verdict);
    vector_free(&rows);
    heap_free(heap);
}

static void report_classes(struct request *request) {
    request->job.wants_classes = true;
    struct heap *heap = analyse(request->job, request->source);
    struct vector rows = select_classes(request, heap_classes(heap));
    print_rows(request, &rows);
    vector_free(&rows);
    heap_free(heap);
}

/* Returns 0 without the option. */
static uint64_t object_id_of(const struct request *request) {
    const char *const *values = request->arguments->values;
    const char *text = values[OPTION_OBJECT];
    if (!text)
        return 0;
    const char *digits = text + (*text == '#');
    char *end = NULL;
    errno = 0;
    uint64_t id = strncmp(digits, "0x", 2) == 0 ? strtoull(digits, &end, 16) : 0;
    if (!id || *end || errno)
        message_fail(STATUS_USAGE, "bad value '%s' for --object: use an id such as 0xf8a1c2d0",
                     text);
    if (values[OPTION_CLASS])
        message_fail(STATUS_USAGE, "give --class or --object, not both");
    if (!request->job.path)
        message_fail(STATUS_USAGE, "--object needs a file, because each dump of a JVM moves its "
                                   "objects; take one with `jcmd PID GC.heap_dump FILE`");
    return id;
}

static void report_chains(struct request *request) {
    const char *const *values = request->arguments->values;
    bool wants_referrers = values[OPTION_REFERRERS];
    uint64_t id = object_id_of(request);
    if (wants_referrers && !id && !values[OPTION_CLASS])
        message_fail(STATUS_USAGE, "--referrers needs --class or --object");
    request->job.wants_chains = true;
    struct heap *heap = analyse(request->job, request->source);
    struct vector rows = id ? (struct vector){0} : select_classes(request, heap_chains(heap));
    const struct heap_chain_row *instance = id ? heap_find_instance(heap, id) : NULL;
    if (instance)
        vector_add(&rows, instance);
    /* Finish reading the dump first, so that an error never follows partial output. */
    bool ok = !wants_referrers || heap_chain_find_referrers(&rows, &request->job);
    struct vector children = {0};
    for (size_t i = 0; i < rows.count; i++)
        vector_add_all(&children, wants_referrers ? heap_chain_referrers(rows.items[i])
                                                  : heap_chain_children(rows.items[i]));
    if (!heap_check(heap, &request->job) || !ok)
        fail_job(&request->job, request->source);
    if (id && !instance)
        message_fail(STATUS_USAGE, "%s has no object %s; an id is valid only in its own dump",
                     request->source, values[OPTION_OBJECT]);
    if (!request->is_text)
        print_rows(request, &children);
    else if (wants_referrers)
        heap_text_referrers(&rows);
    else
        heap_text_chains(&rows, values[OPTION_CLASS] ? SIZE_MAX : SHAPES_IN_OVERVIEW);
    vector_free(&children);
    vector_free(&rows);
    heap_free(heap);
}

static void print_changes(struct request *request, const struct heap_diff *diff, bool by_holder) {
    struct vector all = {0};
    (by_holder ? heap_diff_by_holder : heap_diff_by_class)(diff, &all);
    table_sort(&heap_diff_table, (struct order){0}, &all);
    const char *name = request->arguments->values[OPTION_CLASS];
    struct vector rows = select_rows(&heap_diff_table, &all, name);
    if (name && !rows.count && !by_holder)
        message_print(
            "no class named '%s' has changed; give the name with its package, or try '*%s*'", name,
            name);
    if (request->is_text)
        heap_text_growth(by_holder ? "By owning field" : "By class", &rows, by_holder);
    else
        print_rows(request, &rows);
    vector_free(&rows);
    vector_free_items(&all);
}

/* The old dump comes first, so that a JVM is not paused for nothing if that one is bad. */
static void report_diff(struct request *request) {
    const char *old = request->arguments->operands[1], *by = request->arguments->values[OPTION_BY];
    if (by && strcmp(by, "holder") != 0)
        message_fail(STATUS_USAGE, "bad value '%s' for --by: use --by holder", by);
    if (arguments_is_digits(old))
        message_fail(STATUS_USAGE, "the old dump must be a file; take one with "
                                   "`jcmd PID GC.heap_dump FILE`, and compare later");
    struct heap_diff diff = {0};
    heap_free(analyse((struct heap_job){.path = old, .wants_classes = true, .diff = &diff}, old));
    diff.is_after = request->job.wants_classes = true;
    request->job.diff = &diff;
    heap_free(analyse(request->job, request->source));
    if (diff.taken_ms[0] > diff.taken_ms[1])
        message_print("%s was taken after %s, so growth shows as a loss; give the older dump first",
                      old, request->source);
    if (request->is_text)
        printf("Live objects: %s before, %s after.\n",
               unit_for_people(UNIT_BYTES, diff.live_bytes[0]).text,
               unit_for_people(UNIT_BYTES, diff.live_bytes[1]).text);
    if (request->is_text || by)
        print_changes(request, &diff, true);
    if (!by)
        print_changes(request, &diff, false);
    heap_diff_free(&diff);
}

#define TABLE_OPTIONS (TAKES(FORMAT) | TAKES(FIELDS) | TAKES(SORT))

static const struct report {
    const char *name;
    const struct table *table;
    size_t sources;
    uint64_t options;
    void (*run)(struct request *request);
} reports[] = {{"suspects", &heap_suspects_table, 1, 0, report_suspects},
               {"classes", &heap_classes_table, 1, TAKES(CLASS), report_classes},
               {"chains", &heap_chains_table, 1, TAKES(CLASS) | TAKES(OBJECT) | TAKES(REFERRERS),
                report_chains},
               {"diff", &heap_diff_table, 2, TAKES(CLASS) | TAKES(BY), report_diff}};

static const struct report *choose_report(const struct arguments *arguments) {
    struct vector names = {0};
    for (size_t i = 0; i < COUNT_OF(reports); i++)
        vector_add(&names, reports[i].name);
    const struct report *report =
        &reports[arguments_choose("report", *arguments->operands, &names)];
    for (size_t i = 1; i <= report->sources; i++)
        if (!arguments->operands[i])
            message_fail(STATUS_USAGE, "heap %s; `vmctop show vms` lists pids",
                         report->sources == 1
                             ? "needs a JVM's pid or an HPROF file"
                             : "diff needs an HPROF file, and then a later one or a JVM's pid");
    arguments_refuse_operands(arguments->operands + 1 + report->sources);
    for (enum option_id option = 0; option < OPTIONS; option++)
        if (arguments->values[option] &&
            (heap_command.options & ~(report->options | TABLE_OPTIONS)) >> option & 1)
            message_fail(STATUS_USAGE, "heap %s does not take --%s", report->name,
                         arguments_option_name(option));
    return report;
}

static int run(const struct arguments *arguments) {
    const struct report *report = choose_report(arguments);
    struct request request = {.arguments = arguments,
                              .source = arguments->operands[report->sources]};
    if (arguments_is_digits(request.source))
        request.job.pid = arguments_pid(request.source);
    else
        request.job.path = request.source;
    request.printer = arguments_printer(arguments, report->table, NULL);
    request.order = arguments_order(arguments, report->table);
    request.is_text = request.printer.format == FORMAT_TABLE && !arguments->values[OPTION_FIELDS] &&
                      !request.order.field;
    report->run(&request);
    message_check_output(fflush(stdout) == 0 && !ferror(stdout));
    return STATUS_OK;
}

const struct command heap_command = {
    .name = "heap",
    .operands = "suspects|classes|chains|diff [OLD.hprof] PID|FILE.hprof",
    .description = "Show what fills a JVM's heap, and what holds it.\n"
                   "  suspects  what has piled up, and the field that owns it\n"
                   "  classes   each class's instances, and its shallow and retained bytes\n"
                   "  chains    the references that lead to a GC root\n"
                   "  diff      what grew since the dump OLD, by class and by owning field\n"
                   "A live JVM is paused for a full GC and a dump. A file may be gzipped.",
    .options = TABLE_OPTIONS | TAKES(CLASS) | TAKES(OBJECT) | TAKES(REFERRERS) | TAKES(BY),
    .own_help = {[OPTION_BY] = "diff: `--by holder` gives a row for each owning field"},
    .run = run};
