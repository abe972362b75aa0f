/* The inspection of reference chains. A class expands into the shapes of its chains, a shape into
 * instances, and an instance into the steps of its chain. A second screen lists all the referrers
 * of any of those. */
#include "console/inspect/inspections.h"
#include "heap/chain_label.h"

#include <stdio.h>
#include <stdlib.h>

static const struct vector *children_of(const void *row) {
    return heap_chain_children(row);
}

static bool has_children(const void *row) {
    return ((const struct heap_chain_row *)row)->level < HEAP_STEP;
}

static const char *step_text(const void *row) {
    const struct heap_chain_row *step = row;
    return isnan(step->instances) && !has_children(row) ? step->chain : NULL;
}

static const char *label(const void *row, const struct field *field, struct cell_buffer *buffer) {
    const struct heap_chain_row *shape = row;
    if ((shape->level != HEAP_SHAPE && shape->level != HEAP_REFERRER) ||
        field->offset != offsetof(struct heap_chain_row, chain))
        return NULL;
    char *text = chain_label(shape->chain);
    snprintf(buffer->text, sizeof buffer->text, "%s", text);
    free(text);
    return buffer->text;
}

static const struct grid_spec grid = {.table = &heap_chains_table,
                                      .columns = "chain instances shallow_bytes",
                                      .identity = "chain",
                                      .label = label,
                                      .children = children_of,
                                      .has_children = has_children,
                                      .row_text = step_text,
                                      .levels = HEAP_SHAPE + 1,
                                      .has_java_names = true};

static void load(struct console *console, struct vector *rows) {
    const struct heap *heap = inspection_current_task(console)->heap;
    if (heap)
        vector_add_all(rows, heap_chains(heap));
}

static const char *text_in(const struct grid *from, const void *row, const char *key) {
    const struct field *field = table_field(from->spec->table, key);
    return field ? field_text(field, row) : NULL;
}

void chains_open_at_class(struct console *console) {
    struct grid *from = screen_grid(console);
    if (!grid_selected_row(from))
        return;
    grid_pin(from);
    const void *root = from->rows.items[grid_find_ancestor(from, 0)];
    chains_set_target(console, text_in(from, root, "class"), text_in(from, root, "loader"));
    *screen_view(console, &chains_inspection.screen)->grid.filter = '\0';
    inspection_open(console, &chains_inspection, true);
}

void chains_set_target(struct console *console, const char *class, const char *loader) {
    struct inspect_state *state = &console->inspect;
    free(state->target_class);
    free(state->target_loader);
    state->target_class = class ? xstrdup(class) : NULL;
    state->target_loader = loader ? xstrdup(loader) : NULL;
}

static void select_target(struct console *console) {
    const struct inspect_state *state = &console->inspect;
    struct grid *chains = screen_grid(console);
    size_t at = 0;
    for (; at < chains->rows.count; at++) {
        const struct heap_chain_row *row = chains->rows.items[at];
        if (row->level == HEAP_CLASS && text_equals(row->class, state->target_class) &&
            (!state->target_loader || text_equals(row->loader, state->target_loader)))
            break;
    }
    if (at == chains->rows.count) {
        screen_notify(console, true, "the dump has no live %s; press r for a new dump",
                      state->target_class);
    } else {
        grid_set_expanded(chains, chains->nodes[at], true);
        grid_select(chains, (long)at);
        grid_update(chains);
        grid_select(chains, (long)at + 1);
        chains->top = at;
    }
    chains_set_target(console, NULL, NULL);
}

static void draw_full_chain(struct console *console, struct area *area) {
    const struct heap_chain_row *selected = screen_selected_row(console);
    parts_draw_footer(area, area->height / 4, selected ? selected->chain : NULL);
}

static void draw(struct console *console, struct area area) {
    if (!parts_draw_header(console, &area))
        return;
    if (console->inspect.target_class)
        select_target(console);
    draw_full_chain(console, &area);
    grid_draw(screen_grid(console), area, true);
}

static const struct grid_spec referrers_grid = {.table = &heap_chains_table,
                                                .columns = "chain instances shallow_bytes",
                                                .identity = "chain",
                                                .label = label,
                                                .row_text = step_text,
                                                .has_java_names = true};

static void load_referrers(struct console *console, struct vector *rows) {
    const struct heap_chain_row *of = inspection_current_task(console)->referred_to;
    if (of)
        vector_add_all(rows, heap_chain_referrers(of));
}

static void draw_referrers(struct console *console, struct area area) {
    const struct heap_chain_row *of = inspection_current_task(console)->referred_to;
    if (!parts_draw_header(console, &area))
        return;
    if (of)
        paint_format(area_take_top(&area, 1), 0, 0, STYLE_LABEL, "%.0f of %s", of->instances,
                     of->level == HEAP_INSTANCE ? of->chain : of->class);
    draw_full_chain(console, &area);
    screen_draw_grid(console, area,
                     of ? "Nothing in the dump refers to them."
                        : "This is a new dump. Press Esc, and choose the objects again.");
}

static const struct inspection referrers_inspection = {.screen = {.kind = SCREEN_INSPECTION,
                                                                  .grid = &referrers_grid,
                                                                  .load = load_referrers,
                                                                  .draw = draw_referrers},
                                                       .title = "Referrers",
                                                       .warning = DUMP_WARNING};

void chains_open_referrers(struct console *console, const struct heap_chain_row *row) {
    struct vector rows = {0};
    struct heap_job job = {0};
    vector_add(&rows, row);
    grid_pin(screen_grid(console));
    if (heap_chain_referrers(row)->count || heap_chain_find_referrers(&rows, &job)) {
        inspection_current_task(console)->referred_to = row;
        *screen_view(console, &referrers_inspection.screen)->grid.filter = '\0';
        screen_open(console, &referrers_inspection.screen);
    } else {
        screen_notify(console, true, "%s", error_message(&job.error).text);
    }
    vector_free(&rows);
}

/* On a step, they are those of its instance. */
static void show_referrers(struct console *console) {
    const struct grid *chains = screen_grid(console);
    const struct heap_chain_row *row = grid_selected_row(chains);
    if (row && !has_children(row))
        row = chains->rows
                  .items[grid_find_ancestor(chains, chains->nodes[chains->selected].depth - 1)];
    if (row)
        chains_open_referrers(console, row);
}

static const struct binding keys[] = {REFERRERS_BINDING(show_referrers), {.names = NULL}};

const struct inspection chains_inspection = {
    .screen = {.kind = SCREEN_INSPECTION,
               .grid = &grid,
               .load = load,
               .draw = draw,
               .open = screen_toggle_row,
               .open_label = "Expand",
               .keys = keys},
    .title = "Reference chains",
    .cost = DUMP_COST,
    .description = "Shows what holds each class's objects: the chains from their owners to a GC "
                   "root, the most common first.",
    .warning = DUMP_WARNING};
