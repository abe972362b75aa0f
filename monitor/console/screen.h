/* The console's state, what a screen consists of, and the stack of open screens. */
#ifndef CONSOLE_SCREEN_H
#define CONSOLE_SCREEN_H

#include "console/grid.h"
#include "model/fleet.h"

enum {
    VM_ID_SIZE = 256,
    OPERAND_SIZE = 256
};

struct console;

/* A key binding feeds the dispatch, the key bar and the help. An array of them ends with an entry
 * that has no `names`. */
struct binding {
    int keys[4];
    const char *names; /* the first name goes on the key bar */
    const char *label; /* for the key bar; NULL to stay off it */
    const char *help;
    void (*run)(struct console *console);
    bool (*applies)(const struct console *console);   /* NULL: on every screen */
    bool (*is_on_bar)(const struct console *console); /* NULL: wherever it applies */
};

enum screen_kind {
    SCREEN_PLAIN,
    SCREEN_CHOOSER,   /* a list of choices, which cannot be sorted or saved */
    SCREEN_INSPECTION /* the first member of a struct inspection */
};

/* A screen is either a grid with `load`, or a page of text that scrolls. */
struct screen {
    enum screen_kind kind;
    const struct grid_spec *grid;
    void (*load)(struct console *console, struct vector *rows);
    bool owns_rows;          /* the loaded rows are freed at the next load */
    bool needs_full_history; /* other screens load only the last hours of a recording */
    void (*draw)(struct console *console, struct area area);

    /* The rest is optional. `open` handles Enter; on a grid, only if a row is selected. */
    void (*open)(struct console *console);
    bool (*can_open)(const struct console *console);
    const char *open_label;
    const struct vm *(*vm_of_row)(const void *row); /* only on the root screen */
    const struct binding *keys;
};

/* What the console remembers about a screen, also while the screen is closed. */
struct view {
    const struct screen *screen;
    struct grid grid;
    struct page {
        int top, lines, height;
    } page;
};

/* A line of input in place of the key bar. */
struct prompt {
    const char *label, *hint;
    char *text; /* NULL if no prompt is open */
    size_t size;
    void (*on_change)(struct console *console); /* optional */
    void (*on_enter)(struct console *console);  /* optional */
};

/* The state of the latest attach. */
struct attach_state {
    char vm[VM_ID_SIZE];
    struct background *job; /* NULL unless an attach is in progress */
    bool has_result;
    struct error error;
};

struct inspect_state {
    struct vector tasks; /* at most one for each kind of profile, and one heap dump */
    /* The inspection that was last requested. It may still wait for an operand or confirmation. */
    const struct inspection *requested;
    bool shows_requested; /* false if it only supplies data to the screen that requested it */
    char operand[OPERAND_SIZE];
    char *target_class, *target_loader; /* what the chains select once the dump is loaded */
};

/* Where the console is in a recording or a log, and where it is going. */
struct seek_state {
    enum {
        LOADED_NOTHING,
        LOADED_RECENT,
        LOADED_HISTORY
    } loaded;
    double wanted_time; /* NAN unless a load is due */

    bool is_loading, is_escaped;
    double done, draw_at_s;
    /* Keys that step from the moment that is being loaded, and so wait for it. */
    int steps[32];
    size_t step_count;
};

struct console {
    struct app *app;
    const struct fleet *fleet;

    struct vector views;      /* of every screen that has been used */
    struct vector stack;      /* the open views, from the list of VMs to the current screen */
    struct vector owned_rows; /* freed at the next load */
    struct grid latest_cycles;

    char vm_id[VM_ID_SIZE]; /* the VM that the current screen is about */
    /* The rows on the detail screens are copies, because the history moves on. */
    struct cycle_row *cycle;
    struct shared_row *shared_cycle;
    struct command_line *command_line; /* of the VM whose details were last opened, or NULL */
    const struct binding *help_keys;
    struct attach_state attach;
    struct inspect_state inspect;
    struct seek_state seek;

    int key; /* the key that is being handled */
    struct prompt prompt;
    char search[GRID_TEXT_SIZE], typed_time[GRID_TEXT_SIZE];
    char message[256];
    bool message_is_error;
    bool frozen, quits, hides_clean_exits;
};

/* Creates the view on first use. */
struct view *screen_view(struct console *console, const struct screen *screen);
void screen_free_all(struct console *console);

struct view *screen_current_view(const struct console *console);
/* Returns the view from which the current one was opened. Not for the root screen. */
struct view *screen_previous_view(const struct console *console);
const struct screen *screen_current(const struct console *console);
/* Whether the current screen is the list of VMs. */
bool screen_is_root(const struct console *console);
/* Returns the current screen's grid, or NULL on a page. */
struct grid *screen_grid(const struct console *console);
const void *screen_selected_row(const struct console *console);

/* Whether the current screen needs more of a recording than is loaded. It then has no rows. */
bool screen_lacks_history(const struct console *console);

/* Opens a screen, or returns to it if it is already on the stack. */
void screen_open(struct console *console, const struct screen *screen);
void screen_close(struct console *console);
/* Must follow every change of the fleet, because the grid's rows point into it. */
void screen_reload(struct console *console);
/* Expands or collapses the selected row. It is the `open` of screens that show a tree. */
void screen_toggle_row(struct console *console);

/* Returns the VM that the current screen is about, which on the root screen is the selected one, or
 * the worst of a folded service. Returns NULL if there is none, or if it has been removed. */
const struct vm *screen_vm(const struct console *console);
/* Makes the screens that are opened next refer to this VM. */
void screen_set_vm(struct console *console, const char *vm_id);

/* Shows a message in place of the key bar until the next key. */
__attribute__((format(printf, 3, 4))) void screen_notify(struct console *console, bool is_error,
                                                         const char *format, ...);

/* Takes the top line off the area for the time, the mode, the filter and the title. Returns the
 * column after the title. */
__attribute__((format(printf, 3, 4))) int
screen_draw_title(const struct console *console, struct area *area, const char *format, ...);
/* Draws the current screen's grid. `if_empty`, unless NULL, explains why it has no rows. */
void screen_draw_grid(struct console *console, struct area area, const char *if_empty);
void screen_draw_error(struct area area, int y, const struct error *error);

#endif
