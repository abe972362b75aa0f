/* A row's figures in titled groups, as detail pages show them. */
#ifndef CONSOLE_GROUPS_H
#define CONSOLE_GROUPS_H

#include "console/paint.h"

/* Draws the groups that the table has, from line `y` on and `gap` lines apart. Returns the line
 * after them. */
int groups_draw(struct area area, int y, int gap, const struct table *table, const void *row);

#endif
