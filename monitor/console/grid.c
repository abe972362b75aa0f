#include "console/grid.h"

#include "util/text.h"

#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

/* Columns */

static void parse_fields(const struct table *table, const char *text, struct field_list *list,
                         struct column_box *boxes) {
    while (*(text += strspn(text, " "))) {
        char key[64];
        int length = (int)strcspn(text, " :");
        snprintf(key, sizeof key, "%.*s", length, text);
        list->fields[list->count] = table_field(table, key);
        assert(list->fields[list->count]);
        if (boxes && text[length] == ':') {
            boxes[list->count].rank = (int)strtol(text + length + 1, NULL, 10);
            boxes[list->count].needs_value = text[length + 1] == '?';
        }
        list->count++;
        text += strcspn(text, " ");
    }
}

void grid_parse_columns(struct grid *grid, const char *columns) {
    grid->columns.count = grid->scroll = 0;
    memset(grid->boxes, 0, sizeof grid->boxes);
    parse_fields(grid->spec->table, columns, &grid->columns, grid->boxes);
    grid->boxes[grid->columns.count - 1].reserved = grid->spec->last_column_width;
}

void grid_set_columns(struct grid *grid, const struct field_list *columns) {
    if (columns->count == 0)
        return;
    grid->columns = *columns;
    grid->scroll = 0;
    memset(grid->boxes, 0, sizeof grid->boxes);
}

static long find_column(const struct grid *grid, const struct field *field) {
    for (size_t i = 0; i < grid->columns.count; i++)
        if (grid->columns.fields[i] == field)
            return (long)i;
    return -1;
}

/* A required column counts as shown even while it is scrolled out of view. */
static bool is_shown(const struct column_box *box) {
    return box->rank == 0 || box->width;
}

bool grid_shows(const struct grid *grid, const struct field *field) {
    long column = find_column(grid, field);
    return column >= 0 && is_shown(&grid->boxes[column]);
}

void grid_toggle_column(struct grid *grid, const struct field *field) {
    struct field_list chosen = {0};
    for (size_t i = 0; i < grid->columns.count; i++)
        if (grid->columns.fields[i] != field && is_shown(&grid->boxes[i]))
            chosen.fields[chosen.count++] = grid->columns.fields[i];
    if (!grid_shows(grid, field))
        chosen.fields[chosen.count++] = field;
    grid_set_columns(grid, &chosen);
}

void grid_rank_column(struct grid *grid, const char *key, int rank) {
    long column = find_column(grid, table_field(grid->spec->table, key));
    if (column >= 0 && grid->boxes[column].rank > 0)
        grid->boxes[column].rank = rank;
}

void grid_scroll_sideways(struct grid *grid, int step) {
    if (step > 0 && grid->overflows && grid->scroll + 2 < grid->columns.count)
        grid->scroll++;
    else if (step < 0 && grid->scroll > 0)
        grid->scroll--;
}

const struct field *grid_field_at(const struct grid *grid, int x) {
    x -= grid->body.x;
    for (size_t i = 0; i < grid->columns.count; i++)
        if (grid->boxes[i].width && x >= grid->boxes[i].x &&
            x <= grid->boxes[i].x + grid->boxes[i].width)
            return grid->columns.fields[i];
    return NULL;
}

void grid_init(struct grid *grid, const struct grid_spec *spec) {
    *grid = (struct grid){.spec = spec};
    grid_parse_columns(grid, spec->columns);
    parse_fields(spec->table, spec->identity, &grid->identity, NULL);
    grid_reset_order(grid);
}

void grid_free(struct grid *grid) {
    vector_free(&grid->loaded);
    vector_free(&grid->rows);
    free(grid->nodes);
    free(grid->toggled);
}

/* Sorting */

void grid_reset_order(struct grid *grid) {
    const char *key = grid->spec->sort_key;
    grid->order = (struct order){key ? table_field(grid->spec->table, key) : NULL, key};
    grid->pinned = false;
}

void grid_sort_by(struct grid *grid, const struct field *field) {
    bool again = field && field == grid->order.field;
    grid->order =
        (struct order){field, again ? !grid->order.descending : field && field->unit != UNIT_TEXT};
    grid->pinned = false;
}

void grid_sort_by_neighbour(struct grid *grid, int step) {
    long count = (long)grid->columns.count, at = find_column(grid, grid->order.field);
    if (at < 0)
        at = step > 0 ? -1 : 0;
    const struct field *neighbour = NULL;
    for (long tries = 0; !neighbour && tries < count; tries++) {
        at = (at + step + count) % count;
        neighbour = grid->boxes[at].width ? grid->columns.fields[at] : NULL;
    }
    grid_sort_by(grid, neighbour);
}

/* Cells */

const char *grid_cell(const struct grid *grid, const struct field *field, const void *row,
                      struct cell_buffer *buffer) {
    const char *label = grid->spec->label ? grid->spec->label(row, field, buffer) : NULL;
    return label ? label : table_show(grid->spec->table, field, row, &buffer->number);
}

const char *grid_row_text(const struct grid *grid, const void *row) {
    return grid->spec->row_text ? grid->spec->row_text(row) : NULL;
}

/* Checks the first `columns` columns. Measurements change every second, so only text and ids are
 * matched. */
static bool row_matches(const struct grid *grid, const void *row, const char *text,
                        size_t columns) {
    if (grid_row_text(grid, row))
        return strcasestr(grid_row_text(grid, row), text);
    for (size_t i = 0; i < columns; i++) {
        const struct field *field = grid->columns.fields[i];
        struct cell_buffer buffer;
        if ((field->unit == UNIT_TEXT || field->unit == UNIT_ID) && is_shown(&grid->boxes[i]) &&
            strcasestr(grid_cell(grid, field, row, &buffer), text))
            return true;
    }
    return false;
}

/* The tree of visible rows */

static const struct vector no_children;

static const struct vector *children_of(const struct grid *grid, const void *row) {
    return grid->spec->children ? grid->spec->children(row) : &no_children;
}

static uint64_t hash_keys(const struct grid *grid, const void *row, size_t keys, uint64_t hash) {
    for (size_t i = 0; i < keys; i++) {
        const struct field *field = grid->identity.fields[i];
        if (field->unit != UNIT_TEXT)
            hash = text_hash(hash, (const char *)row + field->offset, sizeof(double));
        else if (field_text(field, row))
            hash = text_hash(hash, field_text(field, row), strlen(field_text(field, row)) + 1);
    }
    return hash;
}

static uint64_t identity_of(const struct grid *grid, const void *row, uint64_t parent) {
    return hash_keys(grid, row, grid->identity.count, parent);
}

static uint64_t group_of(const struct grid *grid, size_t index) {
    return grid->spec->is_grouped ? hash_keys(grid, grid->rows.items[index], 1, TEXT_HASH_START)
                                  : 0;
}

/* Returns toggled_count if it is not there. */
static size_t find_toggled(const struct grid *grid, uint64_t identity) {
    size_t at = 0;
    while (at < grid->toggled_count && grid->toggled[at] != identity)
        at++;
    return at;
}

static bool children_are_examples(const struct grid *grid, int depth) {
    return grid->spec->levels && depth + 1 >= grid->spec->levels;
}

static bool is_expanded(const struct grid *grid, struct grid_node node) {
    bool has_examples = children_are_examples(grid, node.depth);
    if (grid->is_search_copy && !has_examples)
        return true;
    bool by_default = grid->expands_all && !has_examples;
    return by_default != (find_toggled(grid, node.identity) < grid->toggled_count);
}

static bool are_text_rows(const struct grid *grid, const struct vector *siblings) {
    return siblings->count && grid_row_text(grid, siblings->items[0]);
}

static void append_node(struct grid *grid, const void *row, struct grid_node node) {
    size_t capacity = grid->rows.capacity;
    vector_add(&grid->rows, row);
    if (grid->rows.capacity != capacity)
        grid->nodes = xreallocarray(grid->nodes, grid->rows.capacity, sizeof *grid->nodes);
    grid->nodes[grid->rows.count - 1] = node;
}

/* NOLINTBEGIN(misc-no-recursion): the depth is that of the screen's own tree */
static bool passes_filter(const struct grid *grid, const void *row, int depth) {
    bool found = row_matches(grid, row, grid->filter, grid->columns.count);
    if (found || children_are_examples(grid, depth))
        return found;
    const struct vector *children = children_of(grid, row);
    for (size_t i = 0; !found && i < children->count; i++)
        found = passes_filter(grid, children->items[i], depth + 1);
    return found;
}

/* A row that passes the filter keeps all its children, so that they add up to it. */
static void append_subtrees(struct grid *grid, const struct vector *siblings, uint64_t parent,
                            int depth) {
    struct vector kept = {0};
    for (size_t i = 0; i < siblings->count; i++)
        if (depth > 0 || !*grid->filter || passes_filter(grid, siblings->items[i], 0))
            vector_add(&kept, siblings->items[i]);
    if (!are_text_rows(grid, siblings) && (grid->order.field || !grid->spec->is_presorted))
        table_sort(grid->spec->table, grid->order, &kept);
    for (size_t i = 0; i < kept.count; i++) {
        const void *row = kept.items[i];
        /* Text rows go by position, because they may repeat, as the frames of a recursion do. */
        struct grid_node node = {grid_row_text(grid, row) ? parent + i + 1
                                                          : identity_of(grid, row, parent),
                                 .depth = depth};
        node.can_expand = grid->spec->has_children ? grid->spec->has_children(row)
                                                   : children_of(grid, row)->count > 0;
        grid->has_branches |= node.can_expand;
        node.is_expanded = node.can_expand && is_expanded(grid, node);
        append_node(grid, row, node);
        if (node.is_expanded)
            append_subtrees(grid, children_of(grid, row), node.identity, depth + 1);
    }
    vector_free(&kept);
}

static void append_leaves(const struct grid *grid, const void *row, int depth,
                          struct vector *leaves) {
    const struct vector *children =
        children_are_examples(grid, depth) ? &no_children : children_of(grid, row);
    if (children->count == 0 || are_text_rows(grid, children)) {
        vector_add(leaves, row);
        return;
    }
    struct vector sorted = {0};
    vector_add_all(&sorted, children);
    table_sort(grid->spec->table, grid->order, &sorted);
    for (size_t i = 0; i < sorted.count; i++)
        append_leaves(grid, sorted.items[i], depth + 1, leaves);
    vector_free(&sorted);
}
/* NOLINTEND(misc-no-recursion) */

static void build_rows(struct grid *grid) {
    grid->rows.count = 0;
    grid->has_branches = false;
    append_subtrees(grid, &grid->loaded, TEXT_HASH_START, 0);
}

void grid_list_roots(const struct grid *grid, struct vector *roots) {
    for (size_t i = 0; i < grid->rows.count; i++)
        if (grid->nodes[i].depth == 0)
            vector_add(roots, grid->rows.items[i]);
}

void grid_list_leaves(const struct grid *grid, struct vector *leaves) {
    for (size_t i = 0; i < grid->rows.count; i++)
        if (grid->nodes[i].depth == 0)
            append_leaves(grid, grid->rows.items[i], 0, leaves);
}

/* Selection */

const void *grid_selected_row(const struct grid *grid) {
    return grid->selected < grid->rows.count ? grid->rows.items[grid->selected] : NULL;
}

void grid_select(struct grid *grid, long index) {
    long last = (long)grid->rows.count - 1;
    grid->selected = (size_t)MAX(MIN(index, last), 0);
    grid->pinned = last >= 0;
    if (!grid->pinned)
        return;
    grid->pinned_identity = grid->nodes[grid->selected].identity;
    grid->pinned_group = group_of(grid, grid->selected);
}

void grid_pin(struct grid *grid) {
    grid_select(grid, (long)grid->selected);
}

void grid_update(struct grid *grid) {
    build_rows(grid);
    if (!grid->pinned) {
        grid->selected = 0;
        return;
    }
    for (size_t i = 0; i < grid->rows.count; i++)
        if (grid->nodes[i].identity == grid->pinned_identity) {
            /* A scrolled view moves with the row, so that new rows above do not push it away. */
            if (grid->top > 0 && grid->top + i >= grid->selected)
                grid->top += i - grid->selected;
            grid->selected = i;
            grid->pinned_group = group_of(grid, i);
            return;
        }
    for (size_t i = grid->rows.count; grid->pinned_group && i-- > 0;)
        if (group_of(grid, i) == grid->pinned_group)
            grid->selected = i;
    grid_pin(grid);
}

size_t grid_find_ancestor(const struct grid *grid, int depth) {
    size_t at = grid->selected;
    while (at > 0 && grid->nodes[at].depth > depth)
        at--;
    return at;
}

/* Expanding and collapsing */

void grid_set_expanded(struct grid *grid, struct grid_node node, bool expands) {
    if (is_expanded(grid, node) == expands)
        return;
    size_t at = find_toggled(grid, node.identity);
    if (at < grid->toggled_count) {
        grid->toggled[at] = grid->toggled[--grid->toggled_count];
    } else {
        grid->toggled = xreallocarray(grid->toggled, at + 1, sizeof *grid->toggled);
        grid->toggled[grid->toggled_count++] = node.identity;
    }
}

/* Shows as many children as possible without scrolling the selected row out of view. */
static void scroll_to_children(struct grid *grid) {
    size_t end = grid->selected + 1, height = (size_t)grid->body.height;
    while (end < grid->rows.count && grid->nodes[end].depth > grid->nodes[grid->selected].depth)
        end++;
    if (end > grid->top + height)
        grid->top = MIN(end - height, grid->selected);
}

void grid_toggle_selected(struct grid *grid) {
    if (!grid_selected_row(grid))
        return;
    struct grid_node node = grid->nodes[grid->selected];
    if (!node.can_expand && node.depth == 0)
        return;
    grid_select(grid, (long)grid_find_ancestor(grid, node.depth - !node.can_expand));
    node = grid->nodes[grid->selected];
    grid_set_expanded(grid, node, !node.is_expanded);
    grid->revealed_count = 0;
    grid_update(grid);
    scroll_to_children(grid);
}

void grid_expand_all(struct grid *grid, bool expands) {
    if (!expands && grid_selected_row(grid))
        grid_select(grid, (long)grid_find_ancestor(grid, 0));
    grid->expands_all = expands;
    grid->toggled_count = grid->revealed_count = 0;
    grid_update(grid);
}

/* Searching. It works on a copy of the grid in which all rows are expanded. */

/* Returns the number of rows if nothing matches. */
static size_t find_match(const struct grid *grid, const char *text, size_t from) {
    /* A row that is named by the text wins over one whose description merely mentions it. */
    size_t count = grid->rows.count, passes = grid->spec->ends_in_description ? 2 : 1;
    for (size_t i = 0; count && i < passes * count; i++) {
        bool skips_description = grid->spec->ends_in_description && i < count;
        if (row_matches(grid, grid->rows.items[(from + i) % count], text,
                        grid->columns.count - skips_description))
            return (from + i) % count;
    }
    return count;
}

/* Returns the selected row's index in the copy, whose rows include the grid's in the same order. */
static size_t find_selected(const struct grid *grid, const struct grid *copy) {
    size_t at = 0;
    for (size_t i = 0; i <= grid->selected && i < grid->rows.count; at++)
        if (at == copy->rows.count)
            return 0;
        else if (copy->nodes[at].identity == grid->nodes[i].identity)
            i++;
    return at ? at - 1 : 0;
}

static void reveal(struct grid *grid, const struct grid *copy, size_t match) {
    /* Without this, each typed letter would leave another row expanded. */
    while (grid->revealed_count)
        grid_set_expanded(grid, grid->revealed[--grid->revealed_count], false);
    for (size_t at = match, depth = (size_t)copy->nodes[match].depth; depth > 0; depth--) {
        while ((size_t)copy->nodes[at].depth >= depth)
            at--;
        size_t toggled_before = grid->toggled_count;
        grid_set_expanded(grid, copy->nodes[at], true);
        if (grid->toggled_count != toggled_before && grid->revealed_count < GRID_MAX_DEPTH)
            grid->revealed[grid->revealed_count++] = copy->nodes[at];
    }
    grid->pinned = true;
    grid->pinned_identity = copy->nodes[match].identity;
    size_t top = grid->top;
    grid_update(grid);
    grid->top = top;
}

bool grid_search(struct grid *grid, const char *text, bool skips_selected) {
    struct grid copy = *grid;
    copy.rows = (struct vector){0};
    copy.nodes = NULL;
    copy.is_search_copy = true;
    build_rows(&copy);
    size_t match = find_match(&copy, text, find_selected(grid, &copy) + skips_selected);
    bool found = match < copy.rows.count;
    if (found)
        reveal(grid, &copy, match);
    vector_free(&copy.rows);
    free(copy.nodes);
    return found;
}
