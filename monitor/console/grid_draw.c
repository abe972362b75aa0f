/* Measures a grid's columns, and draws its heading, rows and totals. */
#include "console/grid.h"

#include "util/java_names.h"
#include "util/text.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

enum {
    MIN_TEXT_WIDTH = 10,
    MIN_JAVA_NAME_PCT = 42 /* of the grid's width */
};

static const char *heading_text(const struct grid *grid, const struct field *field,
                                struct cell_buffer *buffer) {
    static const char *const arrows[2][2] = {{"^", "v"}, {"\u25b2", "\u25bc"}};
    if (field != grid->order.field)
        return field->heading;
    snprintf(buffer->text, sizeof buffer->text, "%s%s", field->heading,
             arrows[text_is_unicode()][grid->order.descending]);
    return buffer->text;
}

/* `node` is NULL for the totals. In a tree, the first column marks the rows that can expand. */
static const char *column_text(const struct grid *grid, size_t column, const void *row,
                               const struct grid_node *node, struct cell_buffer *buffer) {
    static const char *const marks[2][2] = {{"+", "-"}, {"\u25b8", "\u25be"}};
    const struct field *field = grid->columns.fields[column];
    if (!node && field->total == TOTAL_NONE)
        return column == 0 ? "TOTAL" : "";
    if (!node)
        return table_show(grid->spec->table, field, row, &buffer->number);
    if (column > 0 || !grid->has_branches)
        return grid_cell(grid, field, row, buffer);
    struct cell_buffer unmarked;
    snprintf(buffer->text, sizeof buffer->text, "%*s%s %.900s", node->depth, "",
             node->can_expand ? marks[text_is_unicode()][node->is_expanded] : " ",
             grid_cell(grid, field, row, &unmarked));
    return buffer->text;
}

/* `row` is NULL for the heading. Columns only grow, so that they do not jump as values change. */
static void measure_row(struct grid *grid, const void *row, const struct grid_node *node) {
    for (size_t i = 0; i < grid->columns.count; i++) {
        const struct field *field = grid->columns.fields[i];
        struct column_box *box = &grid->boxes[i];
        struct cell_buffer buffer;
        int width = text_width(row ? column_text(grid, i, row, node, &buffer)
                                   : heading_text(grid, field, &buffer));
        box->natural = MAX(width, box->natural);
        if (box->needs_value && (!row || !field_is_unknown(field, row)))
            box->rank = row ? 0 : RANK_HIDDEN;
        box->minimum = field->unit == UNIT_TEXT ? MAX(MIN_TEXT_WIDTH, box->reserved) : box->natural;
    }
}

static void place_columns(struct grid *grid, size_t visible, int width) {
    measure_row(grid, NULL, NULL);
    for (size_t i = grid->top; i < grid->top + visible; i++)
        if (!grid_row_text(grid, grid->rows.items[i]))
            measure_row(grid, grid->rows.items[i], &grid->nodes[i]);
    if (grid->spec->has_java_names && grid->columns.fields[0]->unit == UNIT_TEXT)
        grid->boxes[0].minimum = MAX(width * MIN_JAVA_NAME_PCT / 100, MIN_TEXT_WIDTH);
    /* After the window has grown, columns that were scrolled away may fit again. */
    while (grid->scroll &&
           !layout_columns(grid->boxes, grid->columns.count, width, grid->scroll - 1))
        grid->scroll--;
    grid->overflows = layout_columns(grid->boxes, grid->columns.count, width, grid->scroll);
}

static void draw_heading(const struct grid *grid, struct area area) {
    paint_fill(area, 0, STYLE_HEADING);
    for (size_t i = 0; i < grid->columns.count; i++) {
        const struct field *field = grid->columns.fields[i];
        struct cell_buffer buffer;
        if (grid->boxes[i].width)
            paint_cell(area, 0, grid->boxes[i].x, grid->boxes[i].width, field->unit != UNIT_TEXT,
                       field == grid->order.field ? STYLE_SORTED_HEADING : STYLE_HEADING,
                       heading_text(grid, field, &buffer));
    }
    if (grid->overflows)
        paint_text(area, 0, area.width - 1, STYLE_SORTED_HEADING, ">");
}

static void draw_cell(const struct grid *grid, struct area line, int x, int width, bool is_number,
                      enum style style, const char *text) {
    struct cell_buffer shortened;
    if (grid->spec->has_java_names && !is_number)
        text = java_names_shorten(shortened.text, sizeof shortened.text, text, width);
    paint_cell(line, 0, x, width, is_number, style, text);
}

static void draw_row(const struct grid *grid, struct area line, const void *row,
                     const struct grid_node *node, enum style style) {
    paint_fill(line, 0, style);
    if (node && grid_row_text(grid, row)) {
        int indent = node->depth + 2;
        draw_cell(grid, line, indent, line.width - indent, false, style, grid_row_text(grid, row));
        return;
    }
    for (size_t i = 0; i < grid->columns.count; i++) {
        const struct column_box *box = &grid->boxes[i];
        struct cell_buffer buffer;
        if (box->width)
            draw_cell(grid, line, box->x, box->width, grid->columns.fields[i]->unit != UNIT_TEXT,
                      style, column_text(grid, i, row, node, &buffer));
    }
}

static enum style row_style(const struct grid *grid, const void *row) {
    if (grid_row_text(grid, row))
        return STYLE_LABEL;
    return grid->spec->style ? grid->spec->style(row) : STYLE_PLAIN;
}

/* Returns how many rows are visible. */
static size_t scroll_to_selection(struct grid *grid, size_t lines) {
    size_t count = grid->rows.count;
    if (grid->top + lines > count)
        grid->top = count > lines ? count - lines : 0;
    if (grid->selected < grid->top)
        grid->top = grid->selected;
    else if (lines && grid->selected >= grid->top + lines)
        grid->top = grid->selected - lines + 1;
    return MIN(count - grid->top, lines);
}

/* The caller frees the row. */
static void *sum_rows(const struct grid *grid) {
    void *total = xcalloc(1, grid->spec->table->row_size);
    struct vector roots = {0};
    grid_list_roots(grid, &roots);
    table_total(grid->spec->table, &roots, total);
    vector_free(&roots);
    return total;
}

void grid_draw(struct grid *grid, struct area area, bool with_selection) {
    struct area heading = area_take_top(&area, 1);
    grid->body = area;
    area_take_bottom(&grid->body, grid->shows_totals);
    size_t visible = scroll_to_selection(grid, (size_t)grid->body.height);
    void *total = grid->shows_totals ? sum_rows(grid) : NULL;
    if (total)
        measure_row(grid, total, NULL);
    place_columns(grid, visible, area.width);

    draw_heading(grid, heading);
    for (size_t i = grid->top; i < grid->top + visible; i++) {
        const void *row = grid->rows.items[i];
        draw_row(grid, area_take_top(&area, 1), row, &grid->nodes[i],
                 with_selection && i == grid->selected ? STYLE_SELECTED : row_style(grid, row));
    }
    if (total)
        draw_row(grid, area, total, NULL, STYLE_TITLE);
    free(total);
}
