#include "util/stop.h"

#include <math.h>
#include <poll.h>
#include <signal.h>
#include <vmc/stats.h>

static volatile sig_atomic_t requested;
static sigset_t stopping;

static void on_signal(int number) {
    (void)number;
    requested = 1;
}

void stop_catch_signals(void) {
    static const int signals[] = {SIGINT, SIGTERM, SIGHUP};
    /* SA_RESETHAND lets a second signal end a command that is stuck writing to a full pipe. */
    struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESTART | SA_RESETHAND};
    sigemptyset(&stopping);
    for (size_t i = 0; i < sizeof signals / sizeof *signals; i++) {
        struct sigaction before;
        sigaction(signals[i], NULL, &before);
        if (signals[i] == SIGHUP && before.sa_handler == SIG_IGN)
            continue; /* nohup */
        sigaddset(&stopping, signals[i]);
        sigaction(signals[i], &action, NULL);
    }
}

void stop_defer_resizes(void) {
    sigset_t resize;
    sigemptyset(&resize);
    sigaddset(&resize, SIGWINCH);
    sigprocmask(SIG_BLOCK, &resize, NULL);
}

bool stop_is_requested(void) {
    return requested;
}

double stop_now_s(void) {
    return (double)vmc_now() / 1e9;
}

enum wakeup stop_wait(double seconds, int fd, bool for_input) {
    struct pollfd watched = {.fd = fd, .events = for_input ? POLLIN : 0};
    double whole, fraction = modf(fmin(fmax(seconds, 0), 1e9), &whole);
    struct timespec timeout = {(time_t)whole, (long)(fraction * 1e9)};
    /* Block the signals between the check and the wait, so that none is missed. */
    sigset_t old_mask;
    sigprocmask(SIG_BLOCK, &stopping, &old_mask);
    sigset_t wait_mask = old_mask;
    sigdelset(&wait_mask, SIGWINCH);
    if (!requested)
        ppoll(&watched, 1, &timeout, &wait_mask);
    sigprocmask(SIG_SETMASK, &old_mask, NULL);
    if (watched.revents & (POLLHUP | POLLERR | POLLNVAL))
        return WAKEUP_HANGUP;
    return watched.revents ? WAKEUP_READABLE : WAKEUP_TIMEOUT_OR_SIGNAL;
}
