#include "worker.h"

#include "common/hotspot/gclog_joiner.h"
#include "common/hotspot/internals.h"
#include "common/launch/warn.h"
#include "common/os/thread.h"
#include "common/shm/layout.h"
#include "counters.h"
#include "g1_cleanup.h"
#include "gc_threads.h"
#include "gclog_capture.h"
#include "heap.h"
#include "large_alloc_figure.h"
#include "observer.h"
#include "offheap_gauge.h"
#include "other_gauges.h"
#include "out_of_memory.h"
#include "pause_kind.h"
#include "pause_queue.h"
#include "pool_link.h"
#include "stops.h"

#include <semaphore.h>
#include <time.h>
#include <unistd.h>

enum {
    /* A pause's last lines are written just after it ends, so the worker waits before it reads. */
    READ_DELAY_NS = 1000000,
    POLL_NS = 10000000,
    LOG_ONLY_POLL_NS = 50000000,
    FIRST_SAMPLE_TIMEOUT_NS = 2000000000,
    EXIT_TIMEOUT_NS = 1000000000,
    CATCH_UP_TIMEOUT_NS = 500000000,
    /* With the log switched off, more than this would overflow the segment's drafts. */
    MAX_PAUSES_AWAITING_LINES = 16
};

/* This is long because, on a busy host, the logging thread may only be waiting for a core. */
static const uint64_t lines_timeout_ns = 3 * VMC_NS_PER_S;

static struct worker_config config;
static pid_t owner; /* the process in which the thread runs; 0 before it does */
static sem_t pause_ended;
/* When run_once is next due, unless a pause ends first. Only the worker uses it. */
static uint64_t due_ns;
static _Atomic uint64_t finished_rounds;

/* Guards the rest, between the worker and a thread that ends the JVM. No pause ever takes it. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static bool is_ready; /* for the gauges and events that the worker itself prepares */
static bool is_stopped, log_was_reconfigured;
static uint64_t log_started_ns; /* of the log that is being read; 0 for none */
static struct log_parser parser;
static struct joiner joiner;

static struct timespec to_timespec(uint64_t ns) {
    return (struct timespec){(time_t)(ns / VMC_NS_PER_S), (long)(ns % VMC_NS_PER_S)};
}

static void sleep_read_delay(void) {
    nanosleep(&(struct timespec){.tv_nsec = READ_DELAY_NS}, NULL);
}

static void publish_cycle(void *vm, const struct vmc_cycle *cycle, const uint64_t *pause_ns,
                          size_t pauses) {
    struct vmc_cycle whole = *cycle;
    large_alloc_figure_see_cycle(&whole);
    vmc_publish_cycle(vm, &whole, pause_ns, pauses);
    out_of_memory_see_cycle(cycle);
    pool_link_notify(cycle, pause_ns, pauses);
}

static void count_lost(void *vm, uint64_t cycles) {
    vmc_count_dropped(vm, cycles);
}

static void read_log(void) {
    struct log_event event;
    for (const char *line; !log_was_reconfigured && (line = gclog_next_line());) {
        if (!log_parser_read_line(&parser, line, &event))
            continue;
        if (event.young_only)
            pause_kind_set_young_only(event.time_ns);
        log_was_reconfigured = event.kind == LOG_RECONFIGURED;
        joiner_add_event(&joiner, &event);
        out_of_memory_see_event(&event);
    }
}

static void add_gap_until(uint64_t time_ns) {
    joiner_add_event(&joiner, &(struct log_event){.kind = LOG_GAP, .time_ns = time_ns});
}

static void publish_cycles(void) {
    static bool had_log;
    /* The clock is read before the log, so that a SIGSTOP in between makes no line seem overdue. */
    uint64_t now = vmc_now(), overdue_ns = now > lines_timeout_ns ? now - lines_timeout_ns : 0;
    uint64_t overtaken_ns = pause_queue_start_of_newest(MAX_PAUSES_AWAITING_LINES);
    uint64_t started_ns = gclog_started_ns();
    out_of_memory_count();
    if (had_log && started_ns && started_ns != log_started_ns)
        add_gap_until(started_ns);
    log_started_ns = started_ns;
    had_log |= started_ns != 0;
    if (started_ns)
        read_log();
    uint64_t expired_ns = overtaken_ns > overdue_ns ? overtaken_ns : overdue_ns;
    joiner_expire(&joiner, started_ns ? expired_ns : now);
    struct unreported_gcs unreported;
    if (joiner.config.has_no_log && observer_read_unreported(&unreported))
        joiner_add_unreported(&joiner, &unreported);
    out_of_memory_publish();
}

/* `jcmd VM.log` can remove tags from our output, and the only sign is that lines stop coming. */
static bool log_is_silent(void) {
    return log_started_ns && joiner.silent_since_ns > log_started_ns &&
           vmc_now() - joiner.silent_since_ns > lines_timeout_ns;
}

static void restart_log(void) {
    add_gap_until(vmc_now());
    parser = (struct log_parser){.collector = config.collector};
    log_was_reconfigured = false;
    gclog_restart();
}

/* False if a collection may have changed the sizes while they were read. */
static bool sample_gauges(struct vmc_gauges *gauges) {
    uint64_t paused = observer_epoch(), collected = heap_epoch();
    /* The two fences keep the sizes, which are plain loads, between the readings of the epochs. */
    atomic_thread_fence(memory_order_acquire);
    *gauges = heap_measure(HEAP_RUNNING);
    atomic_thread_fence(memory_order_acquire);
    gauges->time_ns = vmc_now();
    return (paused | collected) % 2 == 0 && observer_epoch() == paused && heap_epoch() == collected;
}

static void set_other_gauges(struct vmc_gauges *gauges) {
    other_gauges_set(gauges);
    stops_publish(
        config.vm,
        &(struct stops_input){.collector = config.collector,
                              .has_log = log_started_ns != 0,
                              .observes_pauses = config.reports_cycles && config.observes_pauses,
                              .logs_stalls = joiner.config.logs_stalls,
                              .logged = &joiner.lost},
        gauges);
}

/* This is left to the worker's first round, so that the program's start does not wait for it. */
static void prepare(void) {
    if (is_ready)
        return;
    is_ready = true;
    other_gauges_init(config.collector);
    other_gauges_update(true);
    if (config.was_attached)
        out_of_memory_forget_direct();
}

static void publish_cycles_and_gauges(void) {
    uint64_t epochs = observer_epoch() + heap_epoch();
    publish_cycles();
    struct vmc_gauges gauges;
    if (!sample_gauges(&gauges))
        return;
    bool has_all_pauses = epochs == observer_epoch() + heap_epoch() && !joiner_has_backlog(&joiner);
    alloc_counter_set_gauge(&joiner.allocated, &gauges, has_all_pauses);
    offheap_gauge_set(&gauges);
    set_other_gauges(&gauges);
    vmc_publish_gauges(config.vm, &gauges);
}

/* Without JVMTI, a pause shows as running only if the worker polls during it. */
static void publish_running_pause(void) {
    static uint64_t published_epoch;
    uint64_t epoch = heap_epoch();
    if (epoch % 2 == 0)
        vmc_pause_end(config.vm);
    else if (epoch != published_epoch)
        vmc_pause_begin(config.vm, vmc_now());
    published_epoch = epoch;
}

/* Does all periodic work, and sets `due_ns`. That is 0 once the worker has been stopped. */
static void run_once(void) {
    static uint64_t next_heartbeat_ns;
    while (sem_trywait(&pause_ended) == 0)
        continue;
    pthread_mutex_lock(&lock);
    due_ns = 0;
    if (!is_stopped) {
        bool is_log_only = config.reports_cycles && !config.observes_pauses;
        /* Asked first, so that the removed output's last lines are still read. */
        bool log_was_removed = gclog_was_removed();
        prepare();
        other_gauges_update(false);
        publish_cycles_and_gauges();
        if (log_was_removed || log_was_reconfigured || log_is_silent())
            restart_log();
        if (is_log_only)
            publish_running_pause();
        uint64_t now = vmc_now();
        if (now >= next_heartbeat_ns) {
            vmc_heartbeat(config.vm);
            next_heartbeat_ns = now + VMC_NS_PER_S;
        }
        due_ns = joiner_has_backlog(&joiner) || joiner_needs_polling(&joiner) ? now + POLL_NS
                 : is_log_only ? now + LOG_ONLY_POLL_NS
                               : next_heartbeat_ns;
    }
    pthread_mutex_unlock(&lock);
    finished_rounds++;
}

/* Stands in for the main loop during a long page count. */
static void run_if_due(void) {
    uint64_t now = vmc_now();
    if (sem_trywait(&pause_ended) == 0 && due_ns > now + READ_DELAY_NS)
        due_ns = now + READ_DELAY_NS;
    if (due_ns && now >= due_ns)
        run_once();
}

static void *worker_main(void *unused) {
    (void)unused;
    pthread_setname_np(pthread_self(), "vmctop");
    for (run_once(); due_ns; run_once()) {
        gc_threads_find();
        if (offheap_gauge_update(run_if_due))
            continue;
        struct timespec deadline = to_timespec(due_ns);
        if (sem_clockwait(&pause_ended, CLOCK_MONOTONIC, &deadline) == 0)
            sleep_read_delay();
    }
    return NULL;
}

/* An attach can come in the middle of a collection. */
static struct vmc_gauges sample_between_collections(void) {
    struct vmc_gauges sizes;
    for (uint64_t deadline_ns = vmc_now() + FIRST_SAMPLE_TIMEOUT_NS; !sample_gauges(&sizes);) {
        if (vmc_now() > deadline_ns) {
            VMC_FORGET(&sizes, VMC_GAUGE_HEAP_USED_BYTES);
            break;
        }
        sleep_read_delay();
    }
    return sizes;
}

int worker_start(const struct worker_config *wanted) {
    config = *wanted;
    sem_init(&pause_ended, 0, 0);
    out_of_memory_init(config.vm, config.collector);
    parser = (struct log_parser){.collector = config.collector};
    bool hides_cleanup = config.reports_cycles && g1_cleanup_is_hidden(config.collector);
    bool sees_only_remark = hides_cleanup && !g1_cleanup_init();
    if (sees_only_remark)
        warn_once("G1's Cleanup pauses are not counted: this build of JDK 8 is not known");
    joiner_init(
        &joiner,
        &(struct joiner_config){
            .collector = config.collector,
            .first_id = config.first_id,
            .at_start = sample_between_collections(),
            .logs_stalls = gclog_has_stalls(config.collector),
            .emit = publish_cycle,
            .count_lost = count_lost,
            .context = config.vm,
            .observes_pauses = config.observes_pauses,
            .has_no_log = config.reports_cycles && config.observes_pauses && !gclog_is_available(),
            .marking_pauses = sees_only_remark ? 1 : 2,
            .peek_pause = pause_queue_peek,
            .pop_pause = pause_queue_pop,
            .count_classes = counters_classes,
            .is_cms_sweeping = internals_cms_is_sweeping,
            .read_cleanups = hides_cleanup && !sees_only_remark ? g1_cleanup_read : NULL});
    if (!config.reports_cycles || (config.collector.kind == COLLECTOR_Z && !gclog_has_zgc_tables()))
        joiner.allocated.known = false;
    publish_cycles_and_gauges();
    int error = vmci_start_thread(worker_main, NULL, NULL);
    owner = error ? 0 : getpid();
    return error;
}

void worker_wake(void) {
    sem_post(&pause_ended);
}

void worker_catch_up(void) {
    /* A round that is in progress may have read too early. */
    uint64_t wanted = finished_rounds + 2, deadline_ns = vmc_now() + CATCH_UP_TIMEOUT_NS;
    while (finished_rounds < wanted && vmc_now() < deadline_ns) {
        worker_wake();
        sleep_read_delay();
    }
}

/* A forked child runs the exit handlers too, and may have inherited the lock in the held state. */
static bool lock_for_exit(void) {
    struct timespec deadline = to_timespec(vmc_now() + EXIT_TIMEOUT_NS);
    return owner == getpid() && pthread_mutex_clocklock(&lock, CLOCK_MONOTONIC, &deadline) == 0;
}

void worker_shut_down(void) {
    if (lock_for_exit()) {
        prepare();
        other_gauges_update(true);
        publish_cycles_and_gauges();
        is_stopped = true;
        pthread_mutex_unlock(&lock);
    }
    if (owner == getpid())
        vmc_goodbye(config.vm);
}

static void flush(bool follows_error) {
    if (!lock_for_exit())
        return;
    /* An orderly shutdown has stopped the worker, whatever status the program chose. */
    bool is_fatal = follows_error && !is_stopped;
    if (is_fatal)
        publish_cycles_and_gauges();
    else
        publish_cycles();
    joiner_flush(&joiner);
    if (is_fatal)
        out_of_memory_publish_fatal();
    is_stopped = true;
    pthread_mutex_unlock(&lock);
    vmc_heartbeat(config.vm);
}

void worker_flush(void) {
    flush(false);
}

void worker_flush_after_error(void) {
    flush(true);
}
