#include "source/guard.h"

#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdint.h>

static _Thread_local volatile uintptr_t guarded_base, guarded_size;
static _Thread_local sigjmp_buf escape;

static void on_bus_error(int number, siginfo_t *info, void *context) {
    (void)context;
    if ((uintptr_t)info->si_addr - guarded_base < guarded_size)
        siglongjmp(escape, 1);
    signal(number, SIG_DFL);
    raise(number);
}

static void handle_bus_errors(void) {
    /* SA_NODEFER leaves the mask alone, so that each guard need not save it. */
    struct sigaction action = {.sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO | SA_NODEFER};
    sigaction(SIGBUS, &action, NULL);
}

bool guard_mapping(const void *base, size_t size, void (*read)(void *), void *context) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, handle_bus_errors);
    if (sigsetjmp(escape, 0)) {
        guarded_size = 0;
        return false;
    }
    guarded_base = (uintptr_t)base;
    guarded_size = size;
    read(context);
    guarded_size = 0;
    return true;
}
