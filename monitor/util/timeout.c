#include "util/timeout.h"

#include "common/os/process.h"
#include "common/shm/layout.h"
#include "util/alloc.h"

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum {
    TIMEOUT_NS = 1000000000,
    STACK_BYTES = 256 << 10,
    MAX_STUCK_THREADS = 64
};

struct worker {
    sem_t has_work, is_done;
    void (*work)(void *); /* NULL ends the thread */
    void *data;
    atomic_bool is_released; /* by the caller and by the thread; if by the thread second, it ends */
};

static atomic_int stuck_threads;
/* Starting a thread costs more than most reads, so one waits for the next. */
static struct worker *_Atomic idle_worker;

static void *run_worker(void *context) {
    struct worker *worker = context;
    for (;;) {
        if (sem_wait(&worker->has_work) != 0)
            continue;
        if (!worker->work)
            break;
        worker->work(worker->data);
        if (atomic_exchange(&worker->is_released, true)) {
            free(worker->data);
            stuck_threads--;
            break;
        }
        sem_post(&worker->is_done);
    }
    free(worker);
    return NULL;
}

/* A child process has none of its parent's threads. */
static void forget_idle_worker(void) {
    free(atomic_exchange(&idle_worker, NULL));
}

__attribute__((constructor)) static void watch_forks(void) {
    pthread_atfork(NULL, NULL, forget_idle_worker);
}

static struct worker *start_worker(void) {
    struct worker *worker = xcalloc(1, sizeof *worker);
    sem_init(&worker->has_work, 0, 0);
    sem_init(&worker->is_done, 0, 0);
    pthread_attr_t attributes;
    pthread_t thread;
    sigset_t all;
    sigfillset(&all);
    pthread_attr_init(&attributes);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    pthread_attr_setsigmask_np(&attributes, &all);
    if (pthread_create(&thread, &attributes, run_worker, worker) != 0) {
        free(worker);
        worker = NULL;
    }
    pthread_attr_destroy(&attributes);
    return worker;
}

static void keep_idle(struct worker *worker) {
    struct worker *surplus = atomic_exchange(&idle_worker, worker);
    if (surplus) {
        surplus->work = NULL;
        sem_post(&surplus->has_work);
    }
}

/* Returns false if the worker is abandoned. */
static bool await_worker(struct worker *worker, uint64_t timeout_ns) {
    uint64_t end_ns = vmci_clock_ns(CLOCK_MONOTONIC) + timeout_ns;
    struct timespec end = {(time_t)(end_ns / VMC_NS_PER_S), (long)(end_ns % VMC_NS_PER_S)};
    int result;
    do
        result = sem_clockwait(&worker->is_done, CLOCK_MONOTONIC, &end);
    while (result != 0 && errno == EINTR);
    if (!atomic_exchange(&worker->is_released, true))
        return false;
    /* It has finished at the last moment, and is about to say so. */
    while (result != 0)
        result = sem_wait(&worker->is_done);
    return true;
}

bool run_with_timeout(void (*work)(void *), void *data, size_t size) {
    return run_with_timeout_of(TIMEOUT_NS, work, data, size);
}

bool run_with_timeout_of(uint64_t timeout_ns, void (*work)(void *), void *data, size_t size) {
    if (stuck_threads >= MAX_STUCK_THREADS)
        return false;
    struct worker *worker = atomic_exchange(&idle_worker, NULL);
    if (!worker && !(worker = start_worker())) {
        /* Run without a timeout: a host that is out of threads still needs its monitor. */
        work(data);
        return true;
    }
    worker->work = work;
    worker->data = memcpy(xreallocarray(NULL, size, 1), data, size);
    worker->is_released = false;
    sem_post(&worker->has_work);
    if (!await_worker(worker, timeout_ns)) {
        stuck_threads++;
        return false;
    }
    memcpy(data, worker->data, size);
    free(worker->data);
    keep_idle(worker);
    return true;
}
