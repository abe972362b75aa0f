/* The interactive console's main loop. The console only reads the fleet, and touches a VM only when
 * the user attaches or inspects.
 *
 * From the bottom up: paint, layout and charts draw; grid is the table widget; screen has the
 * state; inspect/ and screens/ are what the user sees; bindings and input handle the keys. */
#ifndef CONSOLE_CONSOLE_H
#define CONSOLE_CONSOLE_H

#include "app/app.h"

/* Takes over the terminal until the user quits, the terminal hangs up or a stop is requested. The
 * app must have loaded its fleet, unless that was cancelled. Fails if the terminal is unusable, or
 * a refresh fails. */
bool console_run(struct app *app, double interval_s, struct error *error);

#endif
