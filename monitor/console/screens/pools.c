/* The screen that shows the fill of each pool and its holders, and lists the shared GCs. */
#include "console/screens/screens.h"
#include "model/sharing.h"
#include "util/text.h"

#include <string.h>
#include <sys/param.h>

enum {
    MAX_NAME_WIDTH = 20,
    NUMBERS_WIDTH = 46,
    MAX_GAUGE_WIDTH = 60,
    MIN_GAUGE_WIDTH = 8,
    ACCOUNT_LINES = 2
};

const char pools_none[] = "No pools. Create one with `vmctop pool create NAME`.";

static bool is_done(const struct shared_row *cycle) {
    return text_equals(cycle->phase, phase_names[VMC_PHASE_DONE]);
}

static enum style cycle_style(const void *row) {
    const struct shared_row *cycle = row;
    return cycle->waiting_for || !is_done(cycle) ? STYLE_WARNING : STYLE_PLAIN;
}

/* Drops "shared" from the reason: it is redundant here, and does not fit into 80 columns. */
static const char *label(const void *row, const struct field *field, struct cell_buffer *buffer) {
    static const char prefix[] = "shared ";
    const char *reason = ((const struct shared_row *)row)->reason;
    (void)buffer;
    bool has_prefix = field->offset == offsetof(struct shared_row, reason) && reason &&
                      strncmp(reason, prefix, strlen(prefix)) == 0;
    return has_prefix ? reason + strlen(prefix) : NULL;
}

static const struct grid_spec shared_grid = {
    .table = &shared_table,
    .columns = "time pool shared_id reason phase started_by:7 vms:5 contributed:6 wall_us:2 "
               "pause_us:3 freed_bytes release_us freed_versions:8 pool_before_pct:9 "
               "pool_after_pct:4 waiting_for",
    .identity = "pool_id shared_id",
    .sort_key = "time",
    .style = cycle_style,
    .label = label};

enum style pools_style(const struct pool_row *pool) {
    return pool->used_pct >= pool->watermark_pct ? STYLE_WARNING : STYLE_PLAIN;
}

void pools_list_by_fill(const struct fleet *fleet, struct vector *pools) {
    vector_add_all(pools, &fleet->pools);
    table_sort(&pools_table, (struct order){table_field(&pools_table, "used_pct"), true}, pools);
}

static void draw_gauge(struct area line, int x, int width, const struct pool_row *pool) {
    bool unicode = text_is_unicode();
    double used = round(pool->used_pct / 100 * width);
    double watermark = floor(pool->watermark_pct / 100 * width);
    enum style style = pools_style(pool) == STYLE_PLAIN ? STYLE_CHART : STYLE_WARNING;
    for (int cell = 0; cell < width; cell++)
        if (cell == watermark)
            paint_text(line, 0, x + cell, STYLE_TITLE, "|");
        else if (cell < used)
            paint_text(line, 0, x + cell, style, unicode ? "\u2588" : "#");
        else
            paint_text(line, 0, x + cell, STYLE_DEAD, unicode ? "\u00b7" : ".");
}

static void draw_pool(struct area line, int name_width, const struct pool_row *pool) {
    int gauge = MIN(line.width - name_width - NUMBERS_WIDTH, MAX_GAUGE_WIDTH), x = name_width + 1;
    paint_cell(line, 0, 0, name_width, false, STYLE_TITLE, or_dash(pool->pool));
    if (gauge >= MIN_GAUGE_WIDTH) {
        draw_gauge(line, x, gauge, pool);
        x += gauge + 1;
    }
    paint_format(line, 0, x, pools_style(pool), "%s%s of %s, watermark %s%s, %s VM%s",
                 unit_for_people(UNIT_PCT, pool->used_pct).text, isnan(pool->used_pct) ? "" : "%",
                 unit_for_people(UNIT_BYTES, pool->size_bytes).text,
                 unit_for_people(UNIT_PCT, pool->watermark_pct).text,
                 isnan(pool->watermark_pct) ? "" : "%", unit_for_people(UNIT_COUNT, pool->vms).text,
                 pool->vms == 1 ? "" : "s");
}

/* Takes up to a third of the area. The fullest pools are the first to get their accounts. */
void pools_draw(const struct fleet *fleet, struct area *area) {
    struct vector pools = {0};
    pools_list_by_fill(fleet, &pools);
    size_t limit = (size_t)area->height / 3, shown = pools.count > limit + 1 ? limit : pools.count;
    int name_width = 1;
    for (size_t i = 0; i < shown; i++) {
        int width = text_width(or_dash(((const struct pool_row *)pools.items[i])->pool));
        name_width = MAX(name_width, width);
    }
    for (size_t i = 0, lines = shown; i < shown; i++) {
        const struct pool *pool = pools.items[i];
        draw_pool(area_take_top(area, 1), MIN(name_width, MAX_NAME_WIDTH), &pool->row);
        if (pool->account && (lines += ACCOUNT_LINES) <= limit)
            pool_sums_draw_parts(area_take_top(area, ACCOUNT_LINES), pool);
    }
    if (shown < pools.count)
        paint_format(area_take_top(area, 1), 0, 0, STYLE_LABEL,
                     "and %zu emptier pools: see `vmctop show pools`", pools.count - shown);
    vector_free(&pools);
}

static void load(struct console *console, struct vector *rows) {
    shared_list(console->fleet, rows);
}

static void draw(struct console *console, struct area area) {
    const struct shared_row *selected = screen_selected_row(console);
    screen_draw_title(console, &area, "Shared GC: the pools and their cycles");
    pools_draw(console->fleet, &area);
    pool_sums_draw_members(console->fleet, &area);
    if (selected && selected->waiting_for)
        paint_format(area_take_bottom(&area, area.height > 4), 0, 0, STYLE_WARNING, "%s for %s",
                     is_done(selected) ? "gave up waiting" : "waiting", selected->waiting_for);
    screen_draw_grid(console, area,
                     console->fleet->pools.count      ? "No shared GC has run yet."
                     : console->fleet->source.is_live ? pools_none
                                                      : "No pool is recorded at this time.");
}

const struct screen shared_screen = {.grid = &shared_grid,
                                     .load = load,
                                     .draw = draw,
                                     .open = details_open_shared_cycle,
                                     .open_label = "Detail"};
