#include "cli/progress.h"

#include "util/stop.h"

#include <stdio.h>
#include <unistd.h>

static const double interval_s = 0.25;

static double due_s; /* 0 before the first call */
static int width;    /* of the line on screen */

/* A job in the background must not write over the shell's prompt. */
static bool is_watched(void) {
    pid_t foreground = tcgetpgrp(STDERR_FILENO);
    return isatty(STDERR_FILENO) && (foreground <= 0 || foreground == getpgrp());
}

void progress_show(const char *stage, double done) {
    double now_s = stop_now_s();
    if (now_s < due_s)
        return;
    if (due_s > 0 && is_watched()) {
        progress_clear();
        width = fprintf(stderr, "%s: %.0f%%", stage, 100 * done);
    }
    due_s = now_s + interval_s;
}

void progress_clear(void) {
    if (width > 0)
        fprintf(stderr, "\r%*s\r", width, "");
    width = 0;
    due_s = 0;
}
