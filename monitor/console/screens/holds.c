/* The screen that lists who holds which version, and all other bytes of the pools. */
#include "model/holds.h"
#include "console/screens/screens.h"

static enum style hold_style(const void *row) {
    const struct hold_row *hold = row;
    return hold->confirmed == 1 ? STYLE_WARNING : STYLE_PLAIN;
}

static const struct grid_spec grid = {
    .table = &holds_table,
    .columns = "closure pool:2 version part bytes share_bytes:1 name pid confirmed holders:7 "
               "data_bytes:3 string_bytes:4 metadata_bytes:5 overhead_bytes:6",
    .identity = "pool_id part closure version vm name",
    .style = hold_style};

static void load(struct console *console, struct vector *rows) {
    holds_list(console->fleet, rows);
}

static void draw(struct console *console, struct area area) {
    const struct fleet *fleet = console->fleet;
    screen_draw_title(console, &area, "Holds: who keeps which version in the pools");
    pools_draw(fleet, &area);
    screen_draw_grid(console, area,
                     !fleet->source.is_live ? "Only a live pool shows who holds its versions."
                     : !fleet->pools.count  ? pools_none
                     : console->frozen      ? "Press Z to unfreeze the data."
                     : fleet->selection     ? "The selected VMs hold nothing."
                                            : NULL);
}

const struct screen holds_screen = {.grid = &grid, .load = load, .owns_rows = true, .draw = draw};
