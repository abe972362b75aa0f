/* The screen that shows the parts of one VM's memory, each over time and against its limit. */
#include "console/charts.h"
#include "console/screens/screens.h"
#include "model/memory_rows.h"

#include <stdlib.h>

enum {
    /* The first row is the whole process, which the model has no part for. */
    WHOLE_PROCESS = MEMORY_PARTS,
    TABLE_WIDTH = 38,
    GAUGE_WIDTH = 10,
    PERCENT_WIDTH = 5,
    MIN_SPARKLINE_WIDTH = 12,
    MIN_CHART_HEIGHT = 4,
    NEAR_LIMIT_PCT = 90,
    MAX_POINTS = VMC_SERIES_SAMPLES + 1 + MEMORY_MAX_SAMPLES
};

static const char *part_name(enum memory_part part) {
    const char *name = vocabulary_name(&memory_part_words, (int)part);
    return name ? name : "RSS";
}

static const char *label_cell(const void *row, const struct field *field,
                              struct cell_buffer *buffer) {
    (void)buffer;
    return field->words == &memory_part_words ? part_name(((const struct memory_row *)row)->part)
                                              : NULL;
}

static enum style style_at(double full_pct) {
    return full_pct >= NEAR_LIMIT_PCT ? STYLE_TITLE : STYLE_PLAIN;
}

static enum style part_style(const void *row) {
    const struct memory_row *part = row;
    return style_at((int)part->part == WHOLE_PROCESS ? NAN
                                                     : percent(part->bytes, part->limit_bytes));
}

static const struct grid_spec grid = {.table = &memory_table,
                                      .columns = "part bytes limit_bytes growth_bytes_per_s",
                                      .identity = "part",
                                      .is_presorted = true,
                                      .style = part_style,
                                      .label = label_cell};

/* Takes the part from the VM's series if that has it, since it covers the VM's whole life. The
 * accounts cover only the time in which this reader took them. */
static struct chart_data timeline_of(const struct vm *vm, enum memory_part part,
                                     struct chart_point points[MAX_POINTS]) {
    const struct vm_series *series = vm_series(vm);
    size_t count = 0;
    for (size_t i = 0; i < series->count; i++) {
        const struct series_sample *sample = &series->samples[i];
        double bytes = (int)part == WHOLE_PROCESS ? sample->value[SERIES_RSS_BYTES]
                                                  : memory_part_at(vm, sample, part);
        if (!isnan(bytes))
            points[count++] = (struct chart_point){sample->time, bytes};
    }
    bool has_series = count > 0;
    for (size_t i = 0; !has_series && i < vm->memory.count; i++) {
        const struct memory_account *account = &vm->memory.samples[i];
        double bytes = (int)part == WHOLE_PROCESS ? account->rss_bytes : account->bytes[part];
        if (!isnan(bytes))
            points[count++] = (struct chart_point){account->time, bytes};
    }
    struct time_span span = {count ? points[0].time : NAN, vm->row.last_seen};
    return (struct chart_data){CHART_PEAK, UNIT_BYTES, span, points, count, NAN};
}

static double latest_in_series(const struct vm *vm, enum memory_part part) {
    struct chart_point points[MAX_POINTS];
    size_t count = timeline_of(vm, part, points).count;
    return count ? points[count - 1].value : NAN;
}

static struct memory_row row_of(const struct vm *vm, enum memory_part part, double bytes,
                                double limit_bytes) {
    const struct vm_row *row = &vm->row;
    return (struct memory_row){row->time, row->host,   row->vm,
                               row->name, row->pid,    part,
                               bytes,     limit_bytes, memory_growth_in_series(vm, part)};
}

/* A recording, and a VM that has ended, have no account. */
static double size_without_account(const struct vm *vm, enum memory_part part) {
    return part == PART_MALLOC        ? vm->row.malloc_bytes
           : part == PART_MALLOC_FREE ? vm->row.malloc_free_bytes
                                      : latest_in_series(vm, part);
}

static void load(struct console *console, struct vector *rows) {
    const struct vm *vm = screen_vm(console);
    if (!vm)
        return;
    struct memory_row parts[1 + MEMORY_PARTS];
    parts[0] =
        row_of(vm, (enum memory_part)WHOLE_PROCESS, vm->row.rss_bytes, vm->row.memory_limit_bytes);
    if (isnan(parts[0].bytes))
        parts[0].bytes = latest_in_series(vm, parts[0].part);
    bool has_account = vm->memory.count && !vm_row_is_dead(&vm->row);
    size_t count = 1 + (has_account ? memory_fill_rows(vm, parts + 1) : 0);
    for (enum memory_part part = 0; !has_account && part < MEMORY_PARTS; part++) {
        parts[count] = row_of(vm, part, size_without_account(vm, part), memory_limit_of(vm, part));
        count += !isnan(parts[count].bytes);
    }
    for (size_t i = 0; i < count; i++)
        vector_add(rows, table_copy_row(&memory_table, &parts[i]));
}

/* Draws how full the part is, and its course scaled to its own data. */
static void draw_trend(struct area line, const struct vm *vm, const struct memory_row *row) {
    struct chart_point points[MAX_POINTS];
    struct chart_data timeline = timeline_of(vm, row->part, points);
    /* The cgroup's limit applies to what the cgroup uses, and not to RSS. */
    double used_bytes = (int)row->part == WHOLE_PROCESS ? vm->row.cgroup_used_bytes : row->bytes;
    double full_pct = percent(used_bytes, row->limit_bytes);
    if (!isnan(full_pct)) {
        chart_progress((struct area){line.y, line.x, line.height, GAUGE_WIDTH}, full_pct / 100);
        paint_format(line, 0, GAUGE_WIDTH, style_at(full_pct), "%3.0f%%", full_pct);
    }
    area_take_left(&line, GAUGE_WIDTH + PERCENT_WIDTH);
    /* All lines share one axis of time, so that parts that grew together are seen to. */
    if (vm_series(vm)->count)
        timeline.span.start = vm_series(vm)->samples[0].time;
    timeline.top = chart_fit_top(&timeline, NAN);
    chart_bars(line, &timeline);
}

static void draw_trends(const struct grid *list, struct area area, const struct vm *vm) {
    struct area heading = area_take_top(&area, 1);
    paint_fill(heading, 0, STYLE_HEADING);
    paint_text(heading, 0, 0, STYLE_HEADING, "OF LIMIT");
    paint_text(heading, 0, GAUGE_WIDTH + PERCENT_WIDTH, STYLE_HEADING, "OVER TIME");
    area.height = list->body.height;
    for (size_t i = list->top; i < list->rows.count && area.height; i++)
        draw_trend(area_take_top(&area, 1), vm, list->rows.items[i]);
}

static void draw_chart(struct area area, const struct vm *vm, const struct memory_row *row) {
    struct chart_point points[MAX_POINTS];
    struct chart_data timeline = timeline_of(vm, row->part, points);
    bool has_limit = row->limit_bytes > 0;
    paint_rule(area_take_top(&area, 1), 0, "%s over time%s%s", part_name(row->part),
               has_limit ? ", up to its limit of " : "",
               has_limit ? unit_for_people(UNIT_BYTES, row->limit_bytes).text : "");
    timeline.top = chart_fit_top(&timeline, row->limit_bytes);
    timeline.top = fmax(timeline.top, row->limit_bytes);
    if (timeline.count)
        chart_timeline(area, &timeline, true);
    else
        paint_wrapped(area, 1, 2, "Its sizes over time are unknown.");
}

/* Returns NULL if nothing is missing. */
static const char *what_is_missing(const struct console *console, const struct vm *vm) {
    if (vm_row_is_dead(&vm->row))
        return "It has ended. These are the last sizes that it reported.";
    if (!console->fleet->source.is_live)
        return "A recording has only some of the parts.";
    return vm->memory.unknown_why;
}

static void draw(struct console *console, struct area area) {
    const struct vm *vm = screen_vm(console);
    if (!vm) {
        screen_draw_title(console, &area, "This VM is no longer listed");
        return;
    }
    const struct grid *list = screen_grid(console);
    screen_draw_title(console, &area, "Memory of %.60s (%s): what is resident",
                      or_dash(vm->row.name), unit_for_people(UNIT_ID, vm->row.pid).text);
    if (!isnan(vm->row.memory_limit_bytes))
        paint_format(area_take_top(&area, 1), 0, 0, STYLE_LABEL,
                     "The limit of RSS is its cgroup's, of which all processes there use %s.",
                     unit_for_people(UNIT_BYTES, vm->row.cgroup_used_bytes).text);
    if (what_is_missing(console, vm))
        area_take_top(&area, paint_wrapped(area, 0, 0, what_is_missing(console, vm)));
    int chart_height = area.height - (int)list->rows.count - 1 - list->shows_totals;
    if (chart_height >= MIN_CHART_HEIGHT && screen_selected_row(console))
        draw_chart(area_take_bottom(&area, chart_height), vm, screen_selected_row(console));
    struct area trends = {0};
    if (area.width >= TABLE_WIDTH + GAUGE_WIDTH + PERCENT_WIDTH + MIN_SPARKLINE_WIDTH)
        trends = area_take_right(&area, area.width - TABLE_WIDTH);
    screen_draw_grid(console, area, NULL);
    if (trends.height)
        draw_trends(list, trends, vm);
}

const struct screen memory_screen = {.grid = &grid, .load = load, .owns_rows = true, .draw = draw};
