/* The screen that shows the heap and the memory limit that each VM needs. */
#include "analysis/plan.h"
#include "console/screens/screens.h"

enum {
    WHY_LINES = 2,
    FOOTER_LINES = 2 + WHY_LINES,
    MIN_HEIGHT_FOR_FOOTER = FOOTER_LINES + 3
};

static enum style plan_style(const void *row) {
    const struct plan_row *plan = row;
    if (plan->verdict == VERDICT_LEAKING)
        return STYLE_CRITICAL;
    return plan->verdict == VERDICT_UNDERSIZED || plan->outgrows ? STYLE_WARNING : STYLE_PLAIN;
}

static const struct grid_spec grid = {
    .table = &plan_table,
    .columns =
        "name pid:3 verdict peak_live_bytes peak_time:4 observed_s heap_max_bytes "
        "advised_heap_bytes advised_limit_bytes full_in_min_s:? full_in_max_s:2 fits_more:2 why",
    .identity = "vm",
    .style = plan_style};

static void load(struct console *console, struct vector *rows) {
    plan_fleet(console->fleet, plan_defaults, rows);
}

/* Adds a label and its value to a line, if the value is known. Returns the next column. */
static int add_figure(struct area area, int y, int x, const char *label, const char *key,
                      const struct plan_row *row) {
    const struct field *field = table_field(&plan_table, key);
    struct cell_text buffer;
    if (field_is_unknown(field, row))
        return x;
    x = paint_format(area, y, x, STYLE_LABEL, "%s ", label);
    return paint_format(area, y, x, STYLE_PLAIN, "%s  ",
                        table_show(&plan_table, field, row, &buffer));
}

/* Shows what the columns have no room for at 80 characters. */
static void draw_footer(struct area area, const struct plan_row *row) {
    int x = add_figure(area, 0, 0, "Peak", "peak_live_bytes", row);
    x = add_figure(area, 0, x, "at", "peak_time", row);
    x = add_figure(area, 0, x, "After old GCs", "measured_peak_bytes", row);
    x = add_figure(area, 0, x, "Now", "live_bytes", row);
    add_figure(area, 0, x, "Non-heap", "footprint_bytes", row);
    x = add_figure(area, 1, 0, "PID", "pid", row);
    x = add_figure(area, 1, x, "Limit now", "memory_limit_bytes", row);
    x = add_figure(area, 1, x, "More that fit", "fits_more", row);
    x = add_figure(area, 1, x, "Full in", "full_in_min_s", row);
    add_figure(area, 1, x, "by", "full_in_max_s", row);
    x = paint_format(area, 2, 0, STYLE_LABEL, "%.24s: ", or_dash(row->name));
    paint_wrapped(area, 2, x, or_dash(row->why));
}

static void draw(struct console *console, struct area area) {
    const struct plan_row *selected = screen_selected_row(console);
    screen_draw_title(console, &area, "Plan: the heap and limit that each VM needs");
    if (selected && area.height >= MIN_HEIGHT_FOR_FOOTER)
        draw_footer(area_take_bottom(&area, FOOTER_LINES), selected);
    screen_draw_grid(console, area, NULL);
}

const struct screen plan_screen = {
    .grid = &grid, .load = load, .owns_rows = true, .needs_full_history = true, .draw = draw};
