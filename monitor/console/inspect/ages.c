/* The inspection of classes by age. It can chart one class over the GCs, and estimate retained
 * (gross) sizes from a heap dump. */
#include "profile/ages.h"
#include "console/charts.h"
#include "console/inspect/inspections.h"
#include "util/text.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum {
    MAX_AGE_LIMIT = 999,
    BAND_LABEL_WIDTH = 7,
    MIN_GRID_HEIGHT = 4
};

#define GROSS_FIELDS(FIELD)                                                                        \
    FIELD(young_gross_bytes, BYTES, NONE, NONE, "~YOUNG-RETAINED",                                 \
          "The retained size of the young objects: young_bytes times the class's ratio of "        \
          "retained to shallow size in a heap dump.")                                              \
    FIELD(old_gross_bytes, BYTES, NONE, NONE, "~OLD-RETAINED", "The same for old_bytes.")

struct aged_class {
#define FIELD FIELD_MEMBER
#include "profile/ages_fields.def"
    GROSS_FIELDS(FIELD)
#undef FIELD
};

#define ROW struct aged_class
#define FIELD FIELD_ENTRY
static const struct field fields[] = {
#include "profile/ages_fields.def"
    GROSS_FIELDS(FIELD)};

static int compare(const void *left, const void *right) {
    return ages_table.compare(left, right);
}

static const struct table table = {.name = "ages",
                                   .fields = fields,
                                   .field_count = COUNT_OF(fields),
                                   .row_size = sizeof(struct aged_class),
                                   .compare = compare};

static enum style row_style(const void *row) {
    return text_equals(((const struct aged_class *)row)->trend, AGES_RISING) ? STYLE_WARNING
                                                                             : STYLE_PLAIN;
}

static const struct grid_spec grid = {.table = &table,
                                      .columns =
                                          "class trend old_bytes old_objects young_bytes:1 "
                                          "young_objects:2 total_bytes:3 total_objects:4 samples",
                                      .identity = "class",
                                      .style = row_style,
                                      .has_java_names = true};

static const char columns_with_gross[] =
    "class trend old_bytes old_gross_bytes old_objects:1 young_bytes:2 young_gross_bytes:3 "
    "young_objects:4 total_bytes:5 total_objects:6 samples";

static const struct heap *dumped_heap(const struct console *console) {
    const struct task *task = inspection_task(console, &classes_inspection);
    return task ? task->heap : NULL;
}

/* Estimates use this ratio. Dividing up the class's retained size instead would count the objects
 * from before the profile as young. */
static double retained_ratio(const struct heap *heap, const char *class) {
    double shallow = 0, retained = 0;
    for (size_t i = 0; heap && i < heap_classes(heap)->count; i++) {
        const struct heap_class_row *row = heap_classes(heap)->items[i];
        if (text_equals(row->class, class)) {
            shallow += row->shallow_bytes;
            retained += row->retained_bytes;
        }
    }
    return shallow > 0 ? retained / shallow : NAN;
}

static void load(struct console *console, struct vector *rows) {
    struct task *task = inspection_current_task(console);
    if (dumped_heap(console) && !task->shows_retained)
        grid_parse_columns(screen_grid(console), columns_with_gross);
    task->shows_retained |= dumped_heap(console) != NULL;
    parts_load_report(console, rows);
    for (size_t i = 0; i < rows->count; i++) {
        struct aged_class *row = xcalloc(1, sizeof *row);
        memcpy(row, rows->items[i], sizeof(struct ages_row));
        double factor = retained_ratio(dumped_heap(console), row->class);
        row->young_gross_bytes = round(row->young_bytes * factor);
        row->old_gross_bytes = round(row->old_bytes * factor);
        rows->items[i] = row;
    }
}

static int age_limit(const struct task *task) {
    return task->view.age_limit ? task->view.age_limit : PROFILE_DEFAULT_AGE_LIMIT;
}

static void change_limit(struct console *console) {
    struct task *task = inspection_current_task(console);
    struct profile_view view = task->view;
    view.age_limit = age_limit(task) + (console->key == '+' ? 1 : -1);
    if (view.age_limit >= 1 && view.age_limit <= MAX_AGE_LIMIT)
        task_set_view(task, view);
    screen_reload(console);
}

/* Once the user steps to the latest GC, the screen follows new GCs again. */
static void change_gc(struct console *console) {
    int key = console->key;
    struct task *task = inspection_current_task(console);
    struct profile_view view = task->view;
    size_t count;
    free(ages_series(task->profile, NULL, age_limit(task), &count));
    long step = key == ',' ? -1 : key == '.' ? 1 : key == '[' ? -10 : 10;
    long gc = MAX((long)(view.gc ? view.gc : count) + step, 1);
    view.gc = gc < (long)count ? (size_t)gc : 0;
    task_set_view(task, view);
    screen_reload(console);
}

static void take_dump(struct console *console) {
    if (dumped_heap(console))
        inspection_restart(console, &classes_inspection, false);
    else
        inspection_open(console, &classes_inspection, false);
}

static void toggle_chart(struct console *console) {
    inspection_current_task(console)->shows_chart ^= true;
}

static void draw_axis(struct area line, const struct ages_point *points, size_t count,
                      size_t shown_gc) {
    char first[48], last[48];
    snprintf(first, sizeof first, "GC %s", unit_for_people(UNIT_ID, points[0].gc_id).text);
    snprintf(last, sizeof last, "GC %s", unit_for_people(UNIT_ID, points[count - 1].gc_id).text);
    chart_label_axis(line, first, last);
    if (shown_gc)
        paint_text(line, 0, (int)((2 * shown_gc - 1) * (size_t)line.width / (2 * count)),
                   STYLE_SELECTED, "^");
}

static void draw_chart(const struct task *task, struct area area, const char *class) {
    static const char *const names[AGE_BANDS] = {"young", "middle", "old"};
    size_t count;
    struct ages_point *points = ages_series(task->profile, class, age_limit(task), &count);
    double *values = xcalloc(count + 1, sizeof *values);
    struct area title = area_take_top(&area, 1), axis = area_take_bottom(&area, 1), plot = {0};
    paint_rule(title, 0, "~objects of %s", class);
    for (int band = 0; band < AGE_BANDS; band++) {
        struct area strip = area_take_top(&area, area.height / (AGE_BANDS - band));
        paint_text(area_take_left(&strip, BAND_LABEL_WIDTH), 0, 0, STYLE_TITLE, names[band]);
        for (size_t i = 0; i < count; i++)
            values[i] = round(points[i].objects[band]);
        plot = chart_series(strip, values, count, UNIT_COUNT);
    }
    if (count)
        draw_axis(area_take_right(&axis, plot.width), points, count, task->view.gc);
    free(values);
    free(points);
}

static void draw_settings(const struct console *console, const struct grid *ages,
                          struct area *area) {
    const struct task *task = inspection_current_task(console),
                      *dump = inspection_task(console, &classes_inspection);
    const struct aged_class *any = ages->loaded.count ? ages->loaded.items[0] : NULL;
    struct area line = area_take_top(area, 1);
    int x = paint_format(line, 0, 0, STYLE_TITLE, "Old: survived %d+ GCs. ", age_limit(task));
    if (any)
        x = paint_format(line, 0, x, task->view.gc ? STYLE_WARNING : STYLE_TITLE, "After GC %s%s. ",
                         unit_for_people(UNIT_ID, any->gc_id).text,
                         task->view.gc ? "" : ", the latest");
    paint_text(line, 0, x, STYLE_LABEL, "~Estimates; new objects only.");
    if (dump)
        parts_draw_progress(area_take_top(area, 1), "Retained sizes: ", dump);
}

static void draw(struct console *console, struct area area) {
    struct grid *ages = screen_grid(console);
    const struct aged_class *selected = grid_selected_row(ages);
    if (!parts_draw_header(console, &area))
        return;
    draw_settings(console, ages, &area);
    if (!selected || !inspection_current_task(console)->shows_chart) {
        parts_draw_grid(console, area);
        return;
    }
    int grid_height = MAX(area.height / 3, MIN_GRID_HEIGHT);
    grid_draw(ages, area_take_top(&area, grid_height), true);
    draw_chart(inspection_current_task(console), area, selected->class);
}

/* clang-format off */
static const struct binding keys[] = {
    CHAINS_BINDING("Chains"),
    {{'d'}, "d", "Dump", "Take a heap dump, after confirmation, to estimate the retained size of young and old objects", .run = take_dump},
    {{'+', '-'}, "+-", "Limit", "Raise or lower the number of GCs that an old object has survived", .run = change_limit},
    {{',', '.'}, ",.", "GC", "Show the previous or next GC; at the latest one, follow new GCs", .run = change_gc},
    {{'[', ']'}, "[ ]", NULL, "Go ten GCs back or forward", .run = change_gc},
    {.names = NULL}};
/* clang-format on */

const struct inspection ages_inspection = {
    .screen = {.kind = SCREEN_INSPECTION,
               .grid = &grid,
               .load = load,
               .owns_rows = true,
               .draw = draw,
               .open = toggle_chart,
               .open_label = "Chart",
               .keys = keys},
    .title = "Classes by age",
    .cost = "no pause; samples until stopped",
    .description =
        "Shows which classes accumulate: the objects that are allocated from now on and "
        "survive GCs, sorted by old bytes. It finds a leak without a pause. Enter charts a "
        "class over the GCs; middle-aged objects have survived half the age limit. "
        "Needs JDK 11 or later.",
    .has_own_note = true,
    .profile = "ages"};
