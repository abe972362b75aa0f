/* The interactive console. It shows a fleet, and never changes it. */
#ifndef CONSOLE_CONSOLE_H
#define CONSOLE_CONSOLE_H

#include "model/fleet.h"

struct console;

/* Takes over the terminal. NULL if its type is unknown or cannot place the cursor. */
struct console *console_open(const struct fleet *fleet);
void console_close(struct console *console);

/* Must follow every refresh of the fleet, because the screens point into it. */
void console_reload(struct console *console);
void console_draw(struct console *console);

enum console_input {
    INPUT_NONE,
    INPUT_HANDLED,
    INPUT_QUIT
};

/* Handles the keys that have arrived, without waiting. */
enum console_input console_take_input(struct console *console);

/* While it is, the fleet must not be refreshed. */
bool console_is_frozen(const struct console *console);

#endif
