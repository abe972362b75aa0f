#include "worker.h"

#include "gclog.h"
#include "heap.h"
#include "join.h"
#include "observer.h"

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <time.h>
#include <unistd.h>
#include <vmc/layout.h>

enum {
    /* A pause's last lines are written just after it, so reading at once would be too early. */
    SETTLE_NS = 1000000,
    POLL_NS = 10000000,
    LINES_OVERDUE_NS = 500000000,
    /* With the log switched off, more would outgrow the drafts that stand in for them. */
    PAUSES_AWAITING_LINES = 16,
    EXIT_WAIT_NS = 200000000
};

static vmc_vm *publisher;
static pid_t owner;
static sem_t pause_ended;

/* Guards all below, between the worker and a thread that ends the JVM. Never taken in a pause. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static bool finished;
static struct log_parser parser;
static struct join join;
static uint64_t allocated_bytes;

static struct timespec deadline_in(uint64_t ns) {
    uint64_t at = vmc_now() + ns;
    return (struct timespec){(time_t)(at / VMC_NS_PER_S), (long)(at % VMC_NS_PER_S)};
}

static void publish_cycles(void) {
    /* Taken before reading, so that a SIGSTOP in between cannot make lines seem overdue. */
    uint64_t overdue_ns = vmc_now() - LINES_OVERDUE_NS;
    uint64_t overtaken_ns = observer_start_of_newest(PAUSES_AWAITING_LINES);
    struct log_event event;
    for (const char *line; (line = gclog_next_line());) {
        if (!log_parse_line(&parser, line, &event))
            continue;
        if (event.young_only)
            observer_note_young_only(event.time_ns);
        join_event(&join, &event);
    }
    join_give_up_before(&join, !gclog_is_on()              ? UINT64_MAX
                               : overtaken_ns > overdue_ns ? overtaken_ns
                                                           : overdue_ns);
    uint64_t unqueued = observer_take_overflow();
    if (!gclog_is_on() || join.log_is_silent)
        vmc_count_dropped(publisher, unqueued);
}

static void publish_gauges(void) {
    uint64_t epoch = observer_epoch();
    struct vmc_gauges gauges = heap_measure(MOMENT_RUNNING);
    bool up_to_date = !join_has_backlog(&join);
    atomic_thread_fence(memory_order_acquire); /* the sizes are read before the epoch is again */
    if (epoch % 2 || observer_epoch() != epoch)
        return;
    gauges.time_ns = vmc_now();
    if (join.allocation_known) {
        uint64_t used = gauges.value[VMC_GAUGE_HEAP_USED_BYTES], total = join.allocated_bytes;
        if (up_to_date && used > join.heap_after_bytes)
            total += used - join.heap_after_bytes;
        allocated_bytes = total > allocated_bytes ? total : allocated_bytes;
        VMC_SET(&gauges, VMC_GAUGE_ALLOCATED_BYTES, allocated_bytes);
    }
    vmc_publish_gauges(publisher, &gauges);
}

/* Returns how long to wait for the next pause, or 0 once the JVM has ended. */
static uint64_t work_once(void) {
    static uint64_t next_heartbeat_ns;
    uint64_t wait_ns = 0;
    pthread_mutex_lock(&lock);
    if (!finished) {
        publish_cycles();
        publish_gauges();
        uint64_t now = vmc_now();
        if (now >= next_heartbeat_ns) {
            vmc_heartbeat(publisher);
            next_heartbeat_ns = now + VMC_NS_PER_S;
        }
        bool expecting = join_has_backlog(&join) || join_expects_lines(&join);
        wait_ns = expecting ? POLL_NS : next_heartbeat_ns - now;
    }
    pthread_mutex_unlock(&lock);
    return wait_ns;
}

static void *work(void *unused) {
    (void)unused;
    pthread_setname_np(pthread_self(), "vmctop");
    for (uint64_t wait_ns; (wait_ns = work_once());) {
        struct timespec deadline = deadline_in(wait_ns);
        if (sem_clockwait(&pause_ended, CLOCK_MONOTONIC, &deadline) != 0)
            continue;
        nanosleep(&(struct timespec){.tv_nsec = SETTLE_NS}, NULL);
        while (sem_trywait(&pause_ended) == 0)
            continue;
    }
    return NULL;
}

int worker_start(vmc_vm *vm) {
    publisher = vm;
    owner = getpid();
    sem_init(&pause_ended, 0, 0);
    join_init(&join, &(struct join_ports){.peek_pause = observer_peek,
                                          .take_pause = observer_take,
                                          .vm = vm,
                                          .at_start = heap_measure(MOMENT_RUNNING)});
    publish_gauges();
    /* Signals are the program's: none may be delivered to this thread. */
    sigset_t all, previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    pthread_t thread;
    int error = pthread_create(&thread, NULL, work, NULL);
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    if (!error)
        pthread_detach(thread);
    return -error;
}

void worker_wake(void) {
    sem_post(&pause_ended);
}

void worker_finish(bool orderly) {
    /* A forked child runs the exit handlers too, perhaps with the lock taken for good. */
    if (!publisher || owner != getpid())
        return;
    struct timespec deadline = deadline_in(EXIT_WAIT_NS);
    if (pthread_mutex_clocklock(&lock, CLOCK_MONOTONIC, &deadline) == 0) {
        publish_cycles();
        join_flush(&join);
        if (orderly)
            publish_gauges();
        finished = true;
        pthread_mutex_unlock(&lock);
    }
    if (orderly)
        vmc_goodbye(publisher);
    else
        vmc_heartbeat(publisher);
}
