/* Makes SIGTERM, SIGINT and SIGHUP count as a clean exit when they end the process, as in a JVM.
 * Publishes an end by SIGABRT too. The process still dies of that signal, and the program's own
 * handlers are left alone. */
#ifndef AGENTS_RUNTIME_SIGNALS_H
#define AGENTS_RUNTIME_SIGNALS_H

#include <stdbool.h>

/* Handles each such signal whenever it has its default action, but only under `vmctop run`, which
 * hides the handler. With `replaces_one_shot` it also wraps SA_RESETHAND handlers, which Node.js
 * uses to end itself. Call it again after a fork. */
void signals_install_handlers(bool replaces_one_shot);

#endif
