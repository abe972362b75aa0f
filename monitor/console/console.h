/* The interactive console. It shows a fleet, and touches a VM only on request. */
#ifndef CONSOLE_CONSOLE_H
#define CONSOLE_CONSOLE_H

#include "model/fleet.h"

struct console;

/* Takes over the terminal. NULL if its type is unknown or cannot place the cursor. */
struct console *console_open(const struct fleet *fleet, const struct field_list *vm_columns,
                             const struct field_list *cycle_columns);
void console_close(struct console *console);

/* Must follow every refresh of the fleet, because the screens point into it. */
void console_reload(struct console *console);
void console_draw(struct console *console);

enum console_input {
    INPUT_NONE,
    INPUT_HANDLED,
    INPUT_TRAVEL,
    INPUT_QUIT
};

/* Where in a recording the user wants to be. */
struct travel {
    int step; /* to the previous or next snapshot; if 0, to: */
    double time;
    bool needs_whole_past; /* the plan does; the other screens, just the last hours */
};

/* Handles the keys that have arrived, without waiting, up to one that asks to travel. */
enum console_input console_take_input(struct console *console, struct travel *travel);

/* Shown in place of the key bar until the next key. */
__attribute__((format(printf, 3, 4))) void console_notify(struct console *console, bool is_bad,
                                                          const char *format, ...);

/* While it is, the fleet must not be refreshed. */
bool console_is_frozen(const struct console *console);

/* While it is, ask console_finish_attach often. That is true once, when the result is there. */
bool console_is_attaching(const struct console *console);
bool console_finish_attach(struct console *console);

/* While it is, ask console_follow_inspections often. That is true if there is news to draw. */
bool console_is_inspecting(const struct console *console);
bool console_follow_inspections(struct console *console);

#endif
