#include "console/input.h"

#include "console/bindings.h"
#include "util/text.h"

#include <curses.h>
#include <string.h>

enum {
    DELETE = 127,
    CONTROL_U = 21,
    WHEEL_LINES = 3
};

/* Draws the key bar, and returns the binding at column `x`, if any. Entries that do not fit are
 * left out, but there is always space for the last one, Quit. */
static const struct binding *draw_keys(const struct console *console, struct area bar, int x) {
    const struct binding *hit = NULL;
    struct vector bindings = {0};
    bindings_list_for_bar(console, &bindings);
    int at = 0, reserved = text_width("q Quit ");
    for (size_t i = 0; i < bindings.count; i++) {
        const struct binding *binding = bindings.items[i];
        const char *label = bindings_label(console, binding);
        int name_length = (int)strcspn(binding->names, " ");
        int end = at + name_length + 1 + text_width(label);
        if (i + 1 < bindings.count && end + reserved > bar.width)
            continue;
        paint_format(bar, 0, at, STYLE_TITLE, "%.*s", name_length, binding->names);
        paint_text(bar, 0, at + name_length + 1, STYLE_SELECTED, label);
        hit = x >= at && x < end ? binding : hit;
        at = end + 1;
    }
    vector_free(&bindings);
    return hit;
}

void input_draw_bar(const struct console *console, struct area bar) {
    const struct prompt *prompt = &console->prompt;
    int x = 0;
    if (prompt->text) {
        x = paint_text(bar, 0, 0, STYLE_SELECTED, prompt->label);
        x = paint_format(bar, 0, x, STYLE_TITLE, " %s_  ", prompt->text);
    }
    if (*console->message)
        paint_text(bar, 0, x, console->message_is_error ? STYLE_CRITICAL : STYLE_TITLE,
                   console->message);
    else if (prompt->text)
        paint_text(bar, 0, x, STYLE_LABEL, prompt->hint);
    else
        draw_keys(console, bar, -1);
}

static void edit_text(char *text, size_t size, int key) {
    size_t length = strlen(text);
    if (key == INPUT_ESCAPE || key == CONTROL_U) {
        *text = '\0';
    } else if (key == KEY_BACKSPACE || key == DELETE || key == '\b') {
        /* Remove a whole UTF-8 sequence. */
        while (length > 0 && (text[--length] & 0xc0) == 0x80)
            continue;
        text[length] = '\0';
    } else if (key >= ' ' && key <= UINT8_MAX && length + 1 < size) {
        text[length] = (char)key;
        text[length + 1] = '\0';
    }
}

static void type_into_prompt(struct console *console, int key) {
    struct prompt prompt = console->prompt;
    bool is_enter = key == '\n' || key == KEY_ENTER;
    edit_text(prompt.text, prompt.size, key);
    if (is_enter || key == INPUT_ESCAPE)
        console->prompt.text = NULL;
    if (prompt.on_change)
        prompt.on_change(console);
    if (prompt.on_enter && is_enter)
        prompt.on_enter(console);
}

static void click(struct console *console, int y, int x) {
    struct grid *grid = screen_grid(console);
    if (y == LINES - 1) {
        /* Nothing is drawn into an area without height. */
        const struct binding *binding = draw_keys(console, (struct area){.width = COLS}, x);
        if (binding)
            bindings_dispatch(console, binding->keys[0]);
    } else if (grid && y == grid->body.y - 1 && grid_field_at(grid, x)) {
        grid_sort_by(grid, grid_field_at(grid, x));
        screen_reload(console);
    } else if (grid && area_contains(grid->body, y, x)) {
        size_t row = grid->top + (size_t)(y - grid->body.y);
        if (row == grid->selected)
            bindings_dispatch(console, '\n');
        else if (row < grid->rows.count)
            grid_select(grid, (long)row);
    }
}

static void handle_mouse_event(struct console *console, MEVENT event) {
    if (event.bstate & BUTTON1_RELEASED)
        return;
    console->prompt.text = NULL;
    *console->message = '\0';
    if (event.bstate & BUTTON1_PRESSED)
        click(console, event.y, event.x);
    for (int i = 0; i < WHEEL_LINES && event.bstate & (BUTTON4_PRESSED | BUTTON5_PRESSED); i++)
        bindings_dispatch(console, event.bstate & BUTTON4_PRESSED ? KEY_UP : KEY_DOWN);
}

/* ncurses reports events that arrive together, such as a tap's press and release, as one key, and
 * returns them newest first. */
static void handle_mouse(struct console *console) {
    MEVENT events[8];
    size_t count = 0;
    while (count < COUNT_OF(events) && getmouse(&events[count]) == OK)
        count++;
    while (count > 0)
        handle_mouse_event(console, events[--count]);
}

void input_handle(struct console *console, int key) {
    if (key == KEY_RESIZE) {
        /* ncurses repaints only if the size differs, but it may have shrunk and grown back. */
        clearok(curscr, TRUE);
        return;
    }
    if (key == KEY_MOUSE) {
        handle_mouse(console);
        return;
    }
    *console->message = '\0';
    if (console->prompt.text && (key <= UINT8_MAX || key == KEY_BACKSPACE || key == KEY_ENTER)) {
        type_into_prompt(console, key);
        return;
    }
    console->prompt.text = NULL;
    bindings_dispatch(console, key);
}
