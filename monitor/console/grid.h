/* The grid widget: a table on screen, with its columns, sort order, filter, selection and rows that
 * expand into a tree. Every list in the console is a grid. */
#ifndef CONSOLE_GRID_H
#define CONSOLE_GRID_H

#include "console/layout.h"
#include "console/paint.h"
#include "util/error.h"

#include <stdint.h>

enum {
    GRID_TEXT_SIZE = 64,
    GRID_MAX_DEPTH = 8
};

/* Backs the text of a cell. */
struct cell_buffer {
    struct cell_text number;
    char text[1024];
};

struct grid_spec {
    const struct table *table;
    /* The fields' keys, in order. "key:3" is shown only if it fits after all lower ranks, and
     * "key:?" only if a row on screen has a value for it. */
    const char *columns;
    const char *identity;     /* the keys that identify a row across refreshes */
    const char *sort_key;     /* sorted descending; NULL for the table's natural order */
    bool ends_in_description; /* a search tries the last column only after the others */
    bool is_presorted;        /* the order of loading replaces the table's natural order */
    bool is_grouped;          /* if the selected row goes, one with the same first key follows it */
    bool has_java_names;      /* package names are abbreviated in a narrow column */

    /* The rest is optional. */
    /* The last default column keeps this width at the expense of all optional ones, and grows
     * beyond it only after they have been placed. */
    int last_column_width;
    enum style (*style)(const void *row);
    /* Returns a cell's text, or NULL to show the field's value. */
    const char *(*label)(const void *row, const struct field *field, struct cell_buffer *buffer);
    /* Returns the rows, of the same table, that a row sums up and expands into. They may have
     * children too, and their identity has to be unique only among their siblings. */
    const struct vector *(*children)(const void *row);
    bool (*has_children)(const void *row); /* for when `children` is expensive */
    /* Returns the text of a text row, such as a stack frame, or NULL for an ordinary row. Text rows
     * take the whole width, keep their order, and are not saved. */
    const char *(*row_text)(const void *row);
    /* If not 0, rows below this many levels are only examples. They expand one at a time, and are
     * not searched while collapsed, nor saved. */
    int levels;
};

/* A visible row's place in the tree. */
struct grid_node {
    uint64_t identity;
    int depth;
    bool can_expand, is_expanded;
};

struct grid {
    const struct grid_spec *spec;
    struct field_list columns, identity;
    struct column_box boxes[TABLE_MAX_FIELDS];
    struct order order;
    char filter[GRID_TEXT_SIZE];
    bool shows_totals;

    struct vector loaded;    /* the top-level rows, which the screen supplies */
    struct vector rows;      /* those that pass the filter, with expanded children, in order */
    struct grid_node *nodes; /* one for each of `rows` */
    bool is_search_copy;     /* in which every row counts as expanded */
    bool expands_all;
    bool has_branches; /* some row can expand */
    uint64_t *toggled; /* the identities of the rows that differ from `expands_all` */
    size_t toggled_count;
    /* The rows that the search expanded. It collapses them when it moves on. */
    struct grid_node revealed[GRID_MAX_DEPTH];
    size_t revealed_count;

    size_t selected, top, scroll;
    /* Whether the selection follows its row. Until the user moves it, it stays on the first row. */
    bool pinned;
    uint64_t pinned_identity, pinned_group;

    struct area body; /* as last drawn, for the mouse and for paging */
    bool overflows;
};

void grid_init(struct grid *grid, const struct grid_spec *spec);
void grid_free(struct grid *grid);

/* Filters and sorts `loaded`, and finds the selected row again. Call it after changing `loaded`. */
void grid_update(struct grid *grid);

const char *grid_cell(const struct grid *grid, const struct field *field, const void *row,
                      struct cell_buffer *buffer);
/* Returns NULL unless this is a text row. */
const char *grid_row_text(const struct grid *grid, const void *row);

/* Returns NULL if there are no rows. */
const void *grid_selected_row(const struct grid *grid);
/* Selects and pins a row. The index is clamped. */
void grid_select(struct grid *grid, long index);
/* Pins the selected row, so that it is still selected when the user returns to this grid. */
void grid_pin(struct grid *grid);
/* Returns the index of the selected row's ancestor at `depth`, or else of that row itself. */
size_t grid_find_ancestor(const struct grid *grid, int depth);
/* Selects the next match, wrapping around, and expands the rows that hide it. */
bool grid_search(struct grid *grid, const char *text, bool skips_selected);

/* Takes effect at the next grid_update. */
void grid_set_expanded(struct grid *grid, struct grid_node node, bool expands);
/* Expands or collapses the selected row. On a leaf, it collapses the parent. */
void grid_toggle_selected(struct grid *grid);
void grid_expand_all(struct grid *grid, bool expands);
/* Each of these covers all that passes the filter exactly once, whether expanded or not. */
void grid_list_roots(const struct grid *grid, struct vector *roots);
void grid_list_leaves(const struct grid *grid, struct vector *leaves);

/* Numbers are sorted descending at first. Sorting by the same field again reverses the order. */
void grid_sort_by(struct grid *grid, const struct field *field);
/* Sorts by the visible column to the right (1) or left (-1) of the sorted one. */
void grid_sort_by_neighbour(struct grid *grid, int step);
void grid_reset_order(struct grid *grid);

bool grid_shows(const struct grid *grid, const struct field *field);
/* `columns` has the syntax of grid_spec.columns. */
void grid_parse_columns(struct grid *grid, const char *columns);
/* After these two, the grid has exactly the chosen columns at any width. An empty choice is
 * ignored. */
void grid_set_columns(struct grid *grid, const struct field_list *columns);
void grid_toggle_column(struct grid *grid, const struct field *field);
/* Changes the rank of an optional column. It has no effect once the user has chosen the columns. */
void grid_rank_column(struct grid *grid, const char *key, int rank);
void grid_scroll_sideways(struct grid *grid, int step);
/* Returns the field that is drawn at screen column `x`, or NULL. */
const struct field *grid_field_at(const struct grid *grid, int x);

/* In grid_draw.c. */
void grid_draw(struct grid *grid, struct area area, bool with_selection);

/* In grid_save.c. Writes the leaves, with all fields, to a new CSV file in the current folder. */
struct fleet;
struct saved_file {
    char name[96];
    size_t rows;
};
bool grid_save_csv(const struct grid *grid, const struct fleet *fleet, struct saved_file *saved,
                   struct error *error);

#endif
