#include "console/console.h"

#include "console/bindings.h"
#include "console/charts.h"
#include "console/input.h"
#include "console/inspect/inspection.h"
#include "console/screens/screens.h"
#include "console/seek.h"
#include "util/stop.h"

#include <curses.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    ESCAPE_DELAY_MS = 25,
    PROGRESS_WIDTH = 30,
    /* A terminal that is readable this often in a row but yields no key has reached end of file. */
    EMPTY_READS_AT_EOF = 100
};

static const double background_poll_s = 0.05;
/* A load that is done sooner shows no progress, and keys that were typed ahead wait for it. */
static const double quick_load_s = 0.3;

/* Returns NULL if the terminal's type is unknown, or if it cannot position the cursor. */
static SCREEN *open_terminal(void) {
    /* ncurses tells of a resize only through getch, which the loop calls after a wait. */
    stop_defer_resizes();
    SCREEN *terminal = newterm(NULL, stdout, stdin);
    if (!terminal)
        return NULL;
    if (!tigetstr("cup")) {
        endwin();
        return NULL;
    }
    /* Until it has been resumed once, ncurses writes after each move of the cursor. From then on a
     * frame is one write, and it need not look for keys in between. */
    endwin();
    refresh();
    typeahead(-1);
    cbreak();
    noecho();
    nodelay(stdscr, TRUE);
    keypad(stdscr, TRUE);
    curs_set(0);
    set_escdelay(ESCAPE_DELAY_MS);
    mouseinterval(0);
    mousemask(BUTTON1_PRESSED | BUTTON1_RELEASED | BUTTON4_PRESSED | BUTTON5_PRESSED, NULL);
    paint_init();
    return terminal;
}

static void draw_progress(const struct console *console, struct area line) {
    int x = paint_format(line, 0, 0, STYLE_TITLE, "Reading %3.0f%%  ", 100 * console->seek.done);
    x = paint_text(line, 0, x, STYLE_LABEL, "Esc cancels  ");
    int width = line.width - x < PROGRESS_WIDTH ? line.width - x : PROGRESS_WIDTH;
    if (width > 0)
        chart_progress((struct area){line.y, line.x + x, line.height, width}, console->seek.done);
}

static void draw(struct console *console) {
    struct area area = {0, 0, LINES, COLS};
    erase();
    struct area bar = area_take_bottom(&area, LINES > 2);
    if (console->seek.is_loading)
        draw_progress(console, area_take_bottom(&area, LINES > 3));
    if (console->seek.loaded != LOADED_NOTHING || !screen_is_root(console))
        screen_current(console)->draw(console, area);
    else
        paint_format(area, 0, 0, STYLE_TITLE, "vmctop %s", console->fleet->source.name);
    input_draw_bar(console, bar);
    refresh();
}

static bool interrupts_load(const struct console *console) {
    return console->quits || console->seek.is_escaped || !isnan(console->seek.wanted_time) ||
           stop_is_requested();
}

static bool attend_while_loading(void *context, double done) {
    struct console *console = context;
    if (stop_now_s() < console->seek.draw_at_s)
        return true;
    console->seek.done = done;
    stop_wait(0, -1, false); /* lets a resize in */
    draw(console);
    for (int key; !interrupts_load(console) && (key = getch()) != ERR; draw(console))
        if (key == INPUT_ESCAPE && !console->prompt.text)
            console->seek.is_escaped = true;
        else
            input_handle(console, key);
    console->seek.draw_at_s = stop_now_s() + background_poll_s;
    return !interrupts_load(console);
}

static bool load_what_is_due(struct console *console, struct error *error) {
    while (!console->quits && !stop_is_requested()) {
        if (seek_is_due(console)) {
            console->seek.draw_at_s =
                stop_now_s() + (console->seek.loaded == LOADED_NOTHING ? 0 : quick_load_s);
            if (!seek_load(console, error))
                return false;
            continue;
        }
        int key = seek_take_step(console);
        if (!key)
            break;
        bindings_dispatch(console, key);
    }
    return true;
}

/* Does not wait. Returns whether any key had arrived. */
static bool handle_keys(struct console *console) {
    bool handled = false;
    for (int key; !console->quits && (key = getch()) != ERR; handled = true) {
        /* Of keys that arrive together, each must act on the layout that the previous one left. */
        if (handled)
            draw(console);
        input_handle(console, key);
        load_what_is_due(console, &(struct error){0});
    }
    return handled;
}

static bool is_refreshing(const struct console *console) {
    return console->fleet->source.is_live && !console->frozen;
}

/* An account of a VM's memory is costly, so only the one on screen is kept fresh. Returns whether
 * that screen has just been opened. */
static bool request_memory(struct console *console) {
    const char **wanted = &console->app->fleet.memory_wanted;
    bool was_wanted = *wanted;
    *wanted = screen_current(console) == &memory_screen ? console->vm_id : NULL;
    return *wanted && !was_wanted;
}

/* The same for the accounts of the pools. */
static bool request_holds(struct console *console) {
    bool *wanted = &console->app->fleet.sharing.wants_holds, was_wanted = *wanted;
    *wanted = screen_current(console) == &shared_screen || screen_current(console) == &holds_screen;
    return *wanted && !was_wanted;
}

/* A live VM's series stands for the time before a screen needed its timeline. Returns whether that
 * has just happened. */
static bool request_timelines(struct console *console) {
    struct fleet *fleet = &console->app->fleet;
    bool is_new = fleet->source.is_live && !fleet->keeps_timelines &&
                  screen_current(console)->needs_full_history;
    fleet->keeps_timelines |= is_new;
    return is_new;
}

static bool run_loop(struct console *console, double interval_s, struct error *error) {
    double refresh_at = stop_now_s() + interval_s;
    bool changed = true;
    for (int empty_reads = 0;
         !console->quits && !stop_is_requested() && empty_reads < EMPTY_READS_AT_EOF;) {
        if (changed)
            draw(console);
        double timeout_s = is_refreshing(console) ? refresh_at - stop_now_s() : INFINITY;
        if (console->attach.job || inspection_any_running(console))
            timeout_s = fmin(timeout_s, background_poll_s);
        enum wakeup woken = stop_wait(timeout_s, STDIN_FILENO, true);
        if (woken == WAKEUP_HANGUP)
            break;
        changed = handle_keys(console);
        if (console->quits)
            break;
        empty_reads = woken == WAKEUP_READABLE && !changed ? empty_reads + 1 : 0;
        changed |= inspection_poll_all(console);
        if (attach_poll(console)) {
            refresh_at = 0;
            changed = true;
        }
        if (request_timelines(console))
            screen_reload(console);
        if (request_memory(console))
            refresh_at = 0;
        if (request_holds(console))
            refresh_at = 0;
        if (!is_refreshing(console) || stop_now_s() < refresh_at)
            continue;
        if (!app_refresh(console->app, error))
            return false;
        screen_reload(console);
        refresh_at = stop_now_s() + interval_s;
        changed = true;
    }
    return true;
}

bool console_run(struct app *app, double interval_s, struct error *error) {
    SCREEN *terminal = open_terminal();
    if (!terminal)
        return error_set(error, "set TERM=xterm, or use `vmctop show vms`",
                         "cannot draw on a terminal of type '%s'",
                         getenv("TERM") ? getenv("TERM") : "");
    struct console console = {
        .app = app, .fleet = &app->fleet, .seek = {.loaded = LOADED_RECENT, .wanted_time = NAN}};
    if (app->source.is_cancelled) {
        console.seek = (struct seek_state){.loaded = LOADED_NOTHING, .wanted_time = INFINITY};
        app->fleet.time = NAN;
    }
    app->source.on_progress = attend_while_loading;
    app->source.progress_context = &console;
    grid_set_columns(&screen_view(&console, &vms_screen)->grid, &app->config->vm_columns);
    grid_set_columns(&screen_view(&console, &cycles_screen)->grid, &app->config->cycle_columns);
    grid_set_columns(&screen_view(&console, &all_cycles_screen)->grid, &app->config->cycle_columns);
    screen_open(&console, &vms_screen);
    seek_show_warnings(&console);
    bool succeeded = load_what_is_due(&console, error) && run_loop(&console, interval_s, error);
    app->source.on_progress = NULL;
    app->fleet.memory_wanted = NULL;
    endwin();
    delscreen(terminal);
    inspection_free_all(&console);
    screen_free_all(&console);
    return succeeded;
}
