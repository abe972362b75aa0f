#include "console/screen.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

struct view *screen_view(struct console *console, const struct screen *screen) {
    for (size_t i = 0; i < console->views.count; i++) {
        struct view *view = console->views.items[i];
        if (view->screen == screen)
            return view;
    }
    struct view *view = xcalloc(1, sizeof *view);
    view->screen = screen;
    if (screen->grid)
        grid_init(&view->grid, screen->grid);
    vector_add(&console->views, view);
    return view;
}

void screen_free_all(struct console *console) {
    for (size_t i = 0; i < console->views.count; i++)
        grid_free(&((struct view *)console->views.items[i])->grid);
    grid_free(&console->latest_cycles);
    vector_free_items(&console->views);
    vector_free(&console->stack);
    vector_free_items(&console->owned_rows);
    free(console->command_line);
    free(console->cycle);
    free(console->shared_cycle);
}

struct view *screen_current_view(const struct console *console) {
    return console->stack.items[console->stack.count - 1];
}

struct view *screen_previous_view(const struct console *console) {
    return console->stack.items[console->stack.count - 2];
}

const struct screen *screen_current(const struct console *console) {
    return screen_current_view(console)->screen;
}

bool screen_is_root(const struct console *console) {
    return console->stack.count == 1;
}

struct grid *screen_grid(const struct console *console) {
    return screen_current(console)->grid ? &screen_current_view(console)->grid : NULL;
}

const void *screen_selected_row(const struct console *console) {
    return grid_selected_row(&screen_current_view(console)->grid);
}

bool screen_lacks_history(const struct console *console) {
    return screen_current(console)->needs_full_history && console->fleet->source.can_seek &&
           console->seek.loaded != LOADED_HISTORY;
}

void screen_reload(struct console *console) {
    const struct screen *screen = screen_current(console);
    struct grid *grid = screen_grid(console);
    vector_free_items(&console->owned_rows);
    if (!grid)
        return;
    grid->loaded.count = 0;
    if (!screen_lacks_history(console))
        screen->load(console, &grid->loaded);
    if (screen->owns_rows)
        vector_add_all(&console->owned_rows, &grid->loaded);
    grid_update(grid);
}

void screen_open(struct console *console, const struct screen *screen) {
    struct view *view = screen_view(console, screen);
    size_t depth = 0;
    while (depth < console->stack.count && console->stack.items[depth] != view)
        depth++;
    if (depth == console->stack.count) {
        view->page.top = 0;
        view->grid.pinned = false;
        if (screen->kind == SCREEN_CHOOSER)
            *view->grid.filter = '\0';
    }
    console->stack.count = depth;
    vector_add(&console->stack, view);
    screen_reload(console);
}

void screen_close(struct console *console) {
    if (!screen_is_root(console))
        screen_open(console, screen_previous_view(console)->screen);
}

void screen_toggle_row(struct console *console) {
    grid_toggle_selected(screen_grid(console));
}

const struct vm *screen_vm(const struct console *console) {
    if (!screen_is_root(console))
        return fleet_find(console->fleet, console->vm_id);
    const void *row = screen_selected_row(console);
    return row ? screen_current(console)->vm_of_row(row) : NULL;
}

void screen_set_vm(struct console *console, const char *vm_id) {
    snprintf(console->vm_id, sizeof console->vm_id, "%s", vm_id);
}

void screen_notify(struct console *console, bool is_error, const char *format, ...) {
    va_list values;
    va_start(values, format);
    vsnprintf(console->message, sizeof console->message, format, values);
    va_end(values);
    console->message_is_error = is_error;
}

int screen_draw_title(const struct console *console, struct area *area, const char *format, ...) {
    char title[512];
    va_list values;
    va_start(values, format);
    vsnprintf(title, sizeof title, format, values);
    va_end(values);
    struct area line = area_take_top(area, 1);
    const struct grid *grid = screen_grid(console);
    int x = paint_format(line, 0, 0, STYLE_TITLE, "vmctop %s ",
                         unit_for_people(UNIT_TIME, console->fleet->time).text);
    if (!console->fleet->source.is_live || console->frozen)
        x = paint_text(line, 0, x, STYLE_SELECTED,
                       console->fleet->source.is_live ? "FROZEN" : "REPLAY") +
            1;
    if (grid && *grid->filter)
        x = paint_format(line, 0, x, STYLE_SELECTED, "filter: %s", grid->filter) + 1;
    return paint_format(line, 0, x, STYLE_TITLE, " %s", title);
}

void screen_draw_grid(struct console *console, struct area area, const char *if_empty) {
    grid_draw(screen_grid(console), area, true);
    if (if_empty && screen_grid(console)->loaded.count == 0)
        paint_wrapped(area, 2, 2, if_empty);
}

void screen_draw_error(struct area area, int y, const struct error *error) {
    paint_text(area, y, 2, STYLE_CRITICAL, "Failed:");
    y = paint_wrapped(area, y, 10, error->cause) + 1;
    paint_text(area, y, 2, STYLE_LABEL, *error->fix ? "Fix:" : "");
    paint_wrapped(area, y, 10, error->fix);
}
