/* `vmctop heap` prints the classes or the reference chains of a heap dump. */
#include "heap/heap.h"

#include "cli/commands.h"
#include "cli/progress.h"
#include "util/stop.h"
#include "util/text.h"

#include <fnmatch.h>
#include <limits.h>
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
    if (name && !chosen.count)
        message_print(
            "the heap has no instance of '%s'; give the name with its package, or try '*%s*'", name,
            name);
    return chosen;
}

/* If `row` is NULL, the numbers are left blank. */
static void print_line(const struct heap_chain_row *row, int indent, const char *text) {
    char line[4096];
    text_fit(line, sizeof line, text, INT_MAX);
    printf("%9s %7s  %*s%s\n", row ? unit_for_programs(UNIT_COUNT, row->instances).text : "",
           row ? unit_for_people(UNIT_BYTES, row->shallow_bytes).text : "", indent, "", line);
}

static void print_steps(const struct heap_chain_row *shape) {
    char *steps = xstrdup(shape->chain);
    for (char *step = steps, *end; step; step = end ? end + strlen(HEAP_STEP_SEPARATOR) : NULL) {
        if ((end = strstr(step, HEAP_STEP_SEPARATOR)))
            *end = '\0';
        print_line(step == steps ? shape : NULL, step == steps ? 2 : 4, step);
    }
    free(steps);
}

/* Prints an outline, because a chain is too long for a table's column. */
static bool print_outline(const struct vector *classes, size_t max_shapes) {
    puts("INSTANCES SHALLOW  CLASS@LOADER, AND WHAT HOLDS THEM");
    for (size_t i = 0; i < classes->count; i++) {
        const struct heap_chain_row *class = classes->items[i];
        const struct vector *shapes = heap_chain_children(class);
        struct heap_chain_row rest = *class;
        print_line(class, 0, class->chain);
        for (size_t j = 0; j < shapes->count; j++) {
            const struct heap_chain_row *shape = shapes->items[j];
            /* Always list a shape that holds much memory, even in a few large arrays. */
            if (j >= max_shapes && shape->shallow_bytes <= class->shallow_bytes / 4)
                continue;
            print_steps(shape);
            rest.instances -= shape->instances;
            rest.shallow_bytes -= shape->shallow_bytes;
        }
        if (rest.instances > 0)
            print_line(&rest, 2, "held by other chains, which --class lists");
    }
    return fflush(stdout) == 0 && !ferror(stdout);
}

static bool print_shapes(struct printer *printer, const struct vector *classes,
                         struct order order) {
    struct vector rows = {0};
    for (size_t i = 0; i < classes->count; i++) {
        const struct vector *shapes = heap_chain_children(classes->items[i]);
        for (size_t j = 0; j < shapes->count; j++)
            vector_add(&rows, shapes->items[j]);
    }
    if (order.field)
        table_sort(printer->table, order, &rows);
    bool is_printed = printer_print(printer, &rows);
    vector_free(&rows);
    return is_printed;
}

static struct heap_job choose_job(char *const *operands) {
    struct vector names = {0};
    vector_add(&names, "classes");
    vector_add(&names, "chains");
    bool wants_chains = arguments_choose("report", *operands, &names) == 1;
    struct heap_job job = {.wants_classes = !wants_chains, .wants_chains = wants_chains};
    const char *source = operands[1];
    if (!source)
        message_fail(STATUS_USAGE,
                     "heap needs a JVM's pid or an HPROF file; `vmctop show vms` lists pids");
    arguments_refuse_operands(operands + 2);
    if (!arguments_is_digits(source))
        job.path = source;
    else
        job.pid = arguments_pid(source);
    return job;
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

static int run(const struct arguments *arguments) {
    const char *const *values = arguments->values;
    struct heap_job job = choose_job(arguments->operands);
    const struct table *table = job.wants_classes ? &heap_classes_table : &heap_chains_table;
    struct printer printer = arguments_printer(arguments, table, NULL);
    struct order order = arguments_order(arguments, table);
    bool is_outline = printer.format == FORMAT_TABLE && !values[OPTION_FIELDS] && !order.field;
    struct heap *heap = analyse(job, arguments->operands[1]);
    struct vector rows = select_rows(
        table, job.wants_classes ? heap_classes(heap) : heap_chains(heap), values[OPTION_CLASS]);
    /* Finish reading the dump first, so that an error never follows partial output. */
    for (size_t i = 0; job.wants_chains && i < rows.count; i++)
        heap_chain_children(rows.items[i]);
    if (!heap_check(heap, &job))
        fail_job(&job, arguments->operands[1]);
    bool is_printed;
    if (job.wants_classes) {
        table_sort(table, order, &rows);
        is_printed = printer_print(&printer, &rows);
    } else if (is_outline) {
        is_printed = print_outline(&rows, values[OPTION_CLASS] ? SIZE_MAX : SHAPES_IN_OVERVIEW);
    } else {
        is_printed = print_shapes(&printer, &rows, order);
    }
    message_check_output(is_printed);
    vector_free(&rows);
    heap_free(heap);
    return STATUS_OK;
}

const struct command heap_command = {
    .name = "heap",
    .operands = "classes|chains PID|FILE.hprof",
    .description =
        "Show what fills a JVM's heap, and what holds it.\n"
        "classes: instances, shallow and retained bytes. chains: the references that lead\n"
        "to a GC root. A live JVM is paused for a full GC and a dump. A file may be gzipped.",
    .options = TAKES(CLASS) | TAKES(FORMAT) | TAKES(FIELDS) | TAKES(SORT),
    .run = run};
