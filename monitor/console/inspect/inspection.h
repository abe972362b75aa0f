/* Starts, polls and stops inspections. An inspection examines one JVM with a profile or a heap
 * dump, and shows the result on its own screen. */
#ifndef CONSOLE_INSPECT_INSPECTION_H
#define CONSOLE_INSPECT_INSPECTION_H

#include "console/inspect/task.h"

struct inspection {
    struct screen screen;     /* of the kind SCREEN_INSPECTION, with a grid */
    const char *title, *cost; /* a few words each */
    const char *description;  /* a few sentences */

    const char *profile; /* its kind; NULL for the heap dump, which all such inspections share */
    double duration_s;   /* 0: until it is stopped */
    const char *operand; /* the prompt for the profile's operand, if it takes one */
    const char *warning; /* what the user must confirm first; required if it pauses the JVM */
    /* The screen has its own explanation, so the report's note is shown only if it is urgent, or if
     * rows or samples are missing. */
    bool has_own_note;
};

#define DUMP_COST "pauses the JVM for a heap dump"
#define DUMP_WARNING                                                                               \
    "This pauses the JVM for a full GC and a heap dump: several seconds for each GB of live "      \
    "data. Cancelling does not shorten that pause. The dump is refused if there is too little "    \
    "memory. It takes about as much disk space as the live data, contains any secrets that the "   \
    "JVM holds, and is removed after it has been read. " HEAP_SECOND_PAUSE

/* Asks the user to confirm an inspection's warning. */
extern const struct screen confirm_screen;

/* Returns NULL if the screen is not an inspection's. */
const struct inspection *inspection_of(const struct screen *screen);

/* Returns the inspection's task for the current VM, or NULL. */
struct task *inspection_task(const struct console *console, const struct inspection *inspection);
/* Only for an inspection's screen, which always has a task while it is open. */
struct task *inspection_current_task(const struct console *console);

/* These return why a VM, or the current screen's, cannot be inspected, or NULL if it can. */
const char *inspection_why_not(const struct console *console, const struct vm *vm);
const char *inspection_why_unavailable(const struct console *console);

/* Starts an inspection, after asking for its operand and confirmation, and replaces any earlier
 * result. If `shows`, its screen opens. */
void inspection_restart(struct console *console, const struct inspection *inspection, bool shows);
/* The same, except that a running task or a result is reused. */
void inspection_open(struct console *console, const struct inspection *inspection, bool shows);

bool inspection_any_running(const struct console *console);
/* Call it often while any task is running. Returns whether the screen must be redrawn. */
bool inspection_poll_all(struct console *console);
void inspection_stop_all(struct console *console);
void inspection_free_all(struct console *console);

#endif
