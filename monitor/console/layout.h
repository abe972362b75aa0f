/* Which columns fit a width, and where. Pure arithmetic, so it is tested without a terminal. */
#ifndef CONSOLE_LAYOUT_H
#define CONSOLE_LAYOUT_H

#include <stdbool.h>
#include <stddef.h>

enum {
    RANK_HIDDEN = -1
};

struct column_box {
    int natural;      /* what its content needs */
    int least;        /* what it may be squeezed to */
    int rank;         /* 0 is always there; higher ranks are added in order, while there is room */
    int x, width;     /* the result; width is 0 if it is not shown */
    bool needs_value; /* hidden unless a row on screen has one */
};

/* `scroll` hides that many columns after the first. Returns whether columns that must be shown
 * lie beyond the right edge. */
bool layout_columns(struct column_box *boxes, size_t count, int width, size_t scroll);

/* How many of `height` lines a pane below a table of `rows` gets: 0 if too few are left. */
int layout_pane_height(int height, size_t rows);

#endif
