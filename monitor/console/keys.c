/* Dispatch of keys and clicks, and the line at the bottom. */
#include "console/keys.h"

#include "model/text.h"
#include "model/times.h"

#include <curses.h>
#include <string.h>

enum {
    ESCAPE = 27,
    DELETE = 127,
    CONTROL_U = 21,
    WHEEL_LINES = 3
};

static bool applies(const struct console *console, const struct binding *binding) {
    const struct screen *screen = console_screen(console);
    switch (binding->scope) {
    case SCOPE_LIVE:
        return !console->fleet->recording;
    case SCOPE_REPLAY:
        return console->fleet->recording;
    case SCOPE_BELOW_TOP:
        return console->depth > 1 || (screen->grid && *console->grids[SCREEN_VMS].filter);
    case SCOPE_OPENABLE:
        return screen->open && (!screen->can_open || screen->can_open(console));
    case SCOPE_CLOSURES:
        return screen == &closures_screen || screen == &vm_closures_screen;
    case SCOPE_TREES:
        return screen->grid && screen->grid->children;
    case SCOPE_ATTACH:
        return !console->fleet->recording && (screen == &vms_screen || screen == &cycles_screen);
    case SCOPE_LISTS:
        return screen->grid;
    case SCOPE_TABLES:
        return screen->grid && !screen->is_chooser;
    case SCOPE_OF_A_VM:
        return screen->grid && table_field(screen->grid->table, "vm");
    default:
        return true;
    }
}

static void dispatch(struct console *console, int key) {
    for (const struct binding *binding = bindings; binding->names; binding++)
        for (size_t i = 0; i < COUNT_OF(binding->keys); i++)
            if (key && binding->keys[i] == key && applies(console, binding)) {
                binding->act(console, key);
                return;
            }
}

static char *prompt_text(struct console *console) {
    if (console->prompt == PROMPT_TIME)
        return console->typed_time;
    return console->prompt == PROMPT_SEARCH ? console->search : console_grid(console)->filter;
}

static void edit(char *text, int key) {
    size_t length = strlen(text);
    if (key == ESCAPE || key == CONTROL_U) {
        *text = '\0';
    } else if (key == KEY_BACKSPACE || key == DELETE || key == '\b') {
        while (length > 0 && (text[--length] & 0xc0) == 0x80)
            continue;
        text[length] = '\0';
    } else if (key >= ' ' && key <= UINT8_MAX && length + 1 < GRID_TEXT_SIZE) {
        text[length] = (char)key;
        text[length + 1] = '\0';
    }
}

static void go_to_typed_time(struct console *console) {
    const char *text = console->typed_time;
    console->travel = (struct travel){.time = strcmp(text, "start") == 0 ? -INFINITY : INFINITY};
    console->travels = strcmp(text, "start") == 0 || strcmp(text, "end") == 0 ||
                       time_read_typed(text, console->fleet->time, &console->travel.time);
    if (*text && !console->travels)
        console_notify(console, true, "write a time as " TIME_TYPED_FORMS);
}

static void type_into_prompt(struct console *console, int key) {
    struct grid *grid = console_grid(console);
    edit(prompt_text(console), key);
    if (console->prompt == PROMPT_FILTER)
        console_reload(console);
    else if (console->prompt == PROMPT_TIME && (key == '\n' || key == KEY_ENTER))
        go_to_typed_time(console);
    else if (console->prompt == PROMPT_SEARCH && *console->search &&
             !grid_search(grid, console->search, grid->selected))
        console_notify(console, true, "not found");
    if (key == ESCAPE || key == '\n' || key == KEY_ENTER)
        console->prompt = PROMPT_NONE;
}

/* Walks the bar's entries. Draws them, and returns the one at `x`, if any. Quit is last in the
 * table and always gets its place. */
static const struct binding *walk_bar(struct console *console, struct area bar, int x) {
    const struct binding *hit = NULL;
    int at = 0, kept_for_quit = text_width("q Quit ");
    for (const struct binding *binding = bindings; binding->names; binding++) {
        if (!binding->label || !applies(console, binding) ||
            (binding->scope == SCOPE_ATTACH && !attach_is_offered(console)) ||
            (binding->scope == SCOPE_POOLS && !console->fleet->pools.count))
            continue;
        const char *label =
            binding->scope == SCOPE_OPENABLE ? console_screen(console)->open_label : binding->label;
        int name_length = (int)strcspn(binding->names, " ");
        int end = at + name_length + 1 + text_width(label);
        if (binding[1].names && end + kept_for_quit > bar.width)
            continue;
        paint_format(bar, 0, at, STYLE_TITLE, "%.*s", name_length, binding->names);
        paint_text(bar, 0, at + name_length + 1, STYLE_SELECTED, label);
        hit = x >= at && x < end ? binding : hit;
        at = end + 1;
    }
    return hit;
}

void keys_draw_bar(struct console *console, struct area bar) {
    int x = 0;
    if (console->prompt) {
        static const char *const labels[] = {
            [PROMPT_SEARCH] = "Search:", [PROMPT_FILTER] = "Filter:", [PROMPT_TIME] = "Go to:"};
        x = paint_text(bar, 0, 0, STYLE_SELECTED, labels[console->prompt]);
        x = paint_format(bar, 0, x, STYLE_TITLE, " %s_  ", prompt_text(console));
        if (!*console->notice)
            paint_text(bar, 0, x, STYLE_LABEL,
                       console->prompt == PROMPT_TIME
                           ? "11:30, 2026-12-25 11:30, -2h, +10m, start or end"
                           : "Enter keeps it, Esc clears it");
    }
    if (*console->notice)
        paint_text(bar, 0, x, console->notice_is_bad ? STYLE_CRITICAL : STYLE_TITLE,
                   console->notice);
    else if (!console->prompt)
        walk_bar(console, bar, -1);
}

static void click(struct console *console, int y, int x) {
    struct grid *grid = console_grid(console);
    if (y == LINES - 1) {
        const struct binding *binding = walk_bar(console, (struct area){.width = COLS}, x);
        if (binding)
            binding->act(console, binding->keys[0]);
    } else if (grid && y == grid->body.y - 1 && grid_field_at(grid, x)) {
        grid_sort_by(grid, grid_field_at(grid, x));
        console_reload(console);
    } else if (grid && area_has(grid->body, y, x)) {
        size_t row = grid->top + (size_t)(y - grid->body.y);
        if (row == grid->selected)
            dispatch(console, '\n');
        else if (row < grid->rows.count)
            grid_select(grid, (long)row);
    }
}

static void handle_mouse_event(struct console *console, MEVENT event) {
    if (event.bstate & BUTTON1_RELEASED)
        return;
    console->prompt = PROMPT_NONE;
    *console->notice = '\0';
    if (event.bstate & BUTTON1_PRESSED)
        click(console, event.y, event.x);
    for (int i = 0; i < WHEEL_LINES && event.bstate & (BUTTON4_PRESSED | BUTTON5_PRESSED); i++)
        dispatch(console, event.bstate & BUTTON4_PRESSED ? KEY_UP : KEY_DOWN);
}

/* Events that arrive together, as a tap's press and release do, come as one key, newest first. */
static void handle_mouse(struct console *console) {
    MEVENT events[8];
    size_t count = 0;
    while (count < COUNT_OF(events) && getmouse(&events[count]) == OK)
        count++;
    while (count > 0)
        handle_mouse_event(console, events[--count]);
}

static bool is_typed(int key) {
    return key <= UINT8_MAX || key == KEY_BACKSPACE || key == KEY_ENTER;
}

void keys_handle(struct console *console, int key) {
    if (key == KEY_RESIZE)
        return;
    if (key == KEY_MOUSE) {
        handle_mouse(console);
        return;
    }
    *console->notice = '\0';
    if (console->prompt && is_typed(key)) {
        type_into_prompt(console, key);
        return;
    }
    console->prompt = PROMPT_NONE;
    dispatch(console, key);
}
