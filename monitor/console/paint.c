#include "console/paint.h"

#include "util/text.h"

#include <curses.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum {
    MIN_WRAP_WIDTH = 16
};

static attr_t attributes[STYLES];

void paint_init(void) {
    static const struct {
        short foreground, background;
        attr_t with_colour, monochrome;
    } styles[STYLES] = {
        [STYLE_PLAIN] = {-1, -1, A_NORMAL, A_NORMAL},
        [STYLE_TITLE] = {-1, -1, A_BOLD, A_BOLD},
        [STYLE_LABEL] = {COLOR_CYAN, -1, A_NORMAL, A_NORMAL},
        [STYLE_HEADING] = {COLOR_BLACK, COLOR_GREEN, A_NORMAL, A_UNDERLINE},
        [STYLE_SORTED_HEADING] = {COLOR_BLACK, COLOR_CYAN, A_NORMAL, A_UNDERLINE | A_BOLD},
        [STYLE_SELECTED] = {COLOR_BLACK, COLOR_CYAN, A_NORMAL, A_REVERSE},
        [STYLE_WARNING] = {COLOR_YELLOW, -1, A_NORMAL, A_BOLD},
        [STYLE_CRITICAL] = {COLOR_RED, -1, A_BOLD, A_BOLD},
        [STYLE_DEAD] = {-1, -1, A_DIM, A_DIM},
        [STYLE_CHART] = {COLOR_GREEN, -1, A_NORMAL, A_NORMAL},
    };
    const char *no_colour = getenv("NO_COLOR");
    bool coloured = !(no_colour && *no_colour) && has_colors() && start_color() == OK &&
                    use_default_colors() == OK;
    for (int style = 0; style < STYLES; style++) {
        attributes[style] = styles[style].monochrome;
        if (coloured &&
            init_pair((short)(style + 1), styles[style].foreground, styles[style].background) == OK)
            attributes[style] = COLOR_PAIR(style + 1) | styles[style].with_colour;
    }
}

enum style paint_level_style(enum level level) {
    static const enum style styles[LEVELS] = {STYLE_PLAIN, STYLE_WARNING, STYLE_CRITICAL};
    return styles[level];
}

enum style paint_vm_style(const struct vm_row *vm) {
    enum level level = vm_row_concern(vm);
    return level == LEVEL_OK && vm_row_is_dead(vm) ? STYLE_DEAD : paint_level_style(level);
}

int paint_text(struct area area, int y, int x, enum style style, const char *text) {
    if (y < 0 || y >= area.height || x < 0 || x >= area.width)
        return x + text_width(text);
    char fitted[2048];
    int width = text_fit(fitted, sizeof fitted, text, area.width - x);
    attrset(attributes[style]);
    /* ncurses would decode the text itself, but starts again at each byte of a character. */
    wchar_t wide[sizeof fitted];
    if (mbstowcs(wide, fitted, sizeof fitted) != (size_t)-1)
        mvaddwstr(area.y + y, area.x + x, wide);
    return x + width;
}

int paint_format(struct area area, int y, int x, enum style style, const char *format, ...) {
    char text[1024];
    va_list values;
    va_start(values, format);
    vsnprintf(text, sizeof text, format, values);
    va_end(values);
    return paint_text(area, y, x, style, text);
}

int paint_wrapped(struct area area, int y, int x, const char *text) {
    size_t width = (size_t)MAX(area.width - x, MIN_WRAP_WIDTH);
    while (*text) {
        size_t length = strlen(text);
        const char *gap = length > width ? memrchr(text, ' ', width + 1) : NULL;
        length = gap ? (size_t)(gap - text) : MIN(length, width);
        /* Do not split a UTF-8 sequence. */
        while (length > 1 && (text[length] & 0xc0) == 0x80)
            length--;
        paint_format(area, y++, x, STYLE_PLAIN, "%.*s", (int)length, text);
        text += length + (gap != NULL);
    }
    return y;
}

void paint_cell(struct area area, int y, int x, int width, bool align_right, enum style style,
                const char *text) {
    int padding = width - text_width(text);
    if (x + width < area.width)
        area.width = x + width;
    paint_text(area, y, align_right && padding > 0 ? x + padding : x, style, text);
}

void paint_fill(struct area area, int y, enum style style) {
    attrset(A_NORMAL);
    if (y >= 0 && y < area.height && area.width > 0)
        mvhline(area.y + y, area.x, ' ' | attributes[style], area.width);
}

int paint_rule(struct area area, int y, const char *format, ...) {
    if (y >= 0 && y < area.height && area.width > 0) {
        cchar_t piece;
        setcchar(&piece, text_is_unicode() ? L"\u2500" : L"-", attributes[STYLE_LABEL],
                 (short)PAIR_NUMBER(attributes[STYLE_LABEL]), NULL);
        attrset(A_NORMAL);
        mvhline_set(area.y + y, area.x, &piece, area.width);
    }
    char title[1024];
    va_list values;
    va_start(values, format);
    vsnprintf(title, sizeof title, format, values);
    va_end(values);
    return paint_format(area, y, 2, STYLE_TITLE, *title ? " %s " : "%s", title);
}

struct area area_take_top(struct area *area, int lines) {
    struct area top = {area->y, area->x, MIN(lines, area->height), area->width};
    area->y += top.height;
    area->height -= top.height;
    return top;
}

struct area area_take_bottom(struct area *area, int lines) {
    lines = MIN(lines, area->height);
    area->height -= lines;
    return (struct area){area->y + area->height, area->x, lines, area->width};
}

struct area area_take_left(struct area *area, int columns) {
    struct area left = {area->y, area->x, area->height, MIN(columns, area->width)};
    area->x += left.width;
    area->width -= left.width;
    return left;
}

struct area area_take_right(struct area *area, int columns) {
    columns = MIN(columns, area->width);
    area->width -= columns;
    return (struct area){area->y, area->x + area->width, area->height, columns};
}

bool area_contains(struct area area, int y, int x) {
    return y >= area.y && y < area.y + area.height && x >= area.x && x < area.x + area.width;
}
