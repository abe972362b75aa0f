/* Drawing that clips itself, so that no window is too small. */
#ifndef CONSOLE_PAINT_H
#define CONSOLE_PAINT_H

#include "model/tables.h"

struct area {
    int y, x, height, width;
};

enum style {
    STYLE_PLAIN,
    STYLE_TITLE,
    STYLE_LABEL,
    STYLE_HEADING,
    STYLE_SORTED_HEADING,
    STYLE_SELECTED,
    STYLE_WARNING,
    STYLE_CRITICAL,
    STYLE_DEAD,
    STYLE_CHART,
    STYLES
};

void paint_init(void);
enum style paint_level_style(enum level level);

/* Coordinates are relative to the area. These return the column after what they drew. */
int paint_text(struct area area, int y, int x, enum style style, const char *text);
__attribute__((format(printf, 5, 6))) int paint_format(struct area area, int y, int x,
                                                       enum style style, const char *format, ...);
void paint_cell(struct area area, int y, int x, int width, bool right, enum style style,
                const char *text);

/* Wraps at spaces if it can, counting a column for each byte. Returns the line after it. */
int paint_wrapped(struct area area, int y, int x, const char *text);

void paint_fill(struct area area, int y, enum style style);
/* A line across the area, with a title on it. Returns the column after that. */
__attribute__((format(printf, 3, 4))) int paint_rule(struct area area, int y, const char *format,
                                                     ...);

/* Splits lines off an area's top or bottom, or columns off its right, and returns them. */
struct area area_take_top(struct area *area, int lines);
struct area area_take_bottom(struct area *area, int lines);
struct area area_take_right(struct area *area, int columns);
bool area_has(struct area area, int y, int x);

#endif
