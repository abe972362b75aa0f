/* Turns SIGINT, SIGTERM and SIGHUP into a request to stop, so that a command can finish its work.
 */
#ifndef UTIL_STOP_H
#define UTIL_STOP_H

#include <stdbool.h>

void stop_catch_signals(void);
bool stop_is_requested(void);

/* From now on SIGWINCH is delivered only inside stop_wait, which it therefore always ends. Threads
 * that start later never get it. */
void stop_defer_resizes(void);

/* Reads the monotonic clock, for computing timeouts. */
double stop_now_s(void);

enum wakeup {
    WAKEUP_TIMEOUT_OR_SIGNAL,
    WAKEUP_READABLE,
    WAKEUP_HANGUP
};

/* Waits for the timeout, a signal, or a hangup of `fd`, which may be -1. With `for_input`, it also
 * returns when `fd` is readable. */
enum wakeup stop_wait(double seconds, int fd, bool for_input);

#endif
