/* Handles keys and mouse events, and draws the bottom line: the key bar, a prompt or a message. */
#ifndef CONSOLE_INPUT_H
#define CONSOLE_INPUT_H

#include "console/screen.h"

enum {
    INPUT_ESCAPE = 27
};

/* `key` is a result of ncurses' getch. */
void input_handle(struct console *console, int key);
void input_draw_bar(const struct console *console, struct area bar);

#endif
