#include "pause_usage.h"

#include "common/os/process.h"
#include "counters.h"
#include "gc_threads.h"

#include <sys/resource.h>
#include <time.h>

struct usage {
    bool is_known;
    uint64_t cpu_ns;
    struct rusage counts;
};

static struct collector collector;
static struct usage at_start;
static uint64_t gc_threads_number;

void pause_usage_init(struct collector running) {
    collector = running;
    gc_threads_init(collector);
}

/* The kernel adds up a process's usage thread by thread. That would make the pauses of ZGC and
 * Shenandoah many times as long. Other collectors pay it wherever gc_threads.h cannot measure. */
static bool is_usage_cheap(void) {
    return !collector.is_concurrent || !gc_threads_are_outnumbered() ||
           (collector.may_degenerate && counters_cause_starts_with("Allocation Failure"));
}

static struct usage read_usage(void) {
    struct usage usage = {0};
    /* Serial collects on this thread alone, so the compiler threads can be left out. */
    bool is_single_thread = collector.kind == COLLECTOR_SERIAL;
    usage.is_known = getrusage(is_single_thread ? RUSAGE_THREAD : RUSAGE_SELF, &usage.counts) == 0;
    /* For one thread, getrusage's times are only as fresh as the last timer tick. */
    usage.cpu_ns = is_single_thread ? vmci_clock_ns(CLOCK_THREAD_CPUTIME_ID)
                                    : vmci_usage_cpu_ns(&usage.counts);
    return usage;
}

void pause_usage_begin(void) {
    gc_threads_number = gc_threads_begin_pause();
    at_start = !gc_threads_number && is_usage_cheap() ? read_usage() : (struct usage){0};
}

void pause_usage_end(struct pause *pause) {
    struct vmc_cycle *whole = &pause->whole;
    pause->gc_threads_number = gc_threads_number;
    if (gc_threads_number)
        VMC_SET(whole, VMC_CPU_NS, gc_threads_end_pause());
    if (!at_start.is_known)
        return;
    struct usage end = read_usage();
    if (!end.is_known)
        return;
    VMC_SET(whole, VMC_CPU_NS, end.cpu_ns - at_start.cpu_ns);
    VMC_SET(whole, VMC_MINOR_FAULTS, end.counts.ru_minflt - at_start.counts.ru_minflt);
    VMC_SET(whole, VMC_MAJOR_FAULTS, end.counts.ru_majflt - at_start.counts.ru_majflt);
}
