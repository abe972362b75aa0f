/* Moves through a recording or a log. Keys only say where to, and the main loop then loads that. */
#ifndef CONSOLE_SEEK_H
#define CONSOLE_SEEK_H

#include "console/screen.h"

/* These handle keys, and take the direction from `console->key`. */
void seek_snapshot(struct console *console);
void seek_ten_minutes(struct console *console);
void seek_prompt(struct console *console);

/* Whether a key has asked for another time, or the current screen needs more of the past. */
bool seek_is_due(struct console *console);

/* Loads that, while the source's progress callback may draw and handle keys. It fails only if
 * nothing has been loaded before; other errors are shown as a message. */
bool seek_load(struct console *console, struct error *error);

/* Returns the next key that had to wait for a load, or 0. */
int seek_take_step(struct console *console);

/* Shows what the latest load had to leave out. */
void seek_show_warnings(struct console *console);

#endif
