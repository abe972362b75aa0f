/* A thread's CPU clock is cheap enough for a pause. Its page faults take about 10 µs to read from
 * /proc, so the worker reads them afterwards, while the GC threads sleep until the next pause.
 * Only a pause that comes before the worker has done so reads them itself. */
#include "gc_threads.h"

#include "common/hotspot/internals.h"
#include "common/hotspot/vmstructs.h"
#include "common/os/process.h"
#include "common/shm/layout.h"

#include <dirent.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum {
    /* With this many, a pair of getrusage calls takes about 40 µs. */
    MANY_THREADS = 256,
    MAX_GC_THREADS = 256,
    PAUSES_KEPT = 64,
    MAX_SEARCH_INTERVAL_S = 600,
    /* Between pauses, a GC thread spends less than this on the clean-up of safepoints. More is a
     * heap dump or the like, whose faults are no pause's. */
    IDLE_CPU_NS = 5000000
};

struct faults {
    _Atomic uint64_t minor, major;
    _Atomic uint64_t cpu_ns; /* of the GC threads at that moment */
};

static const volatile int *java_threads;
static size_t wanted; /* 0 if this collector's threads also run between pauses, or it has none */
static pid_t tids[MAX_GC_THREADS];
static atomic_bool is_complete; /* hands `tids` over to the VM thread */

/* The VM thread writes these, by the pause's number. */
static struct {
    struct faults at_start, of_vm_thread;
    _Atomic uint64_t cpu_at_end_ns;
} pauses[PAUSES_KEPT];
static _Atomic uint64_t begun;
static uint64_t cpu_at_start_ns;
static struct rusage vm_thread_at_start;

/* The worker's latest reading, and the pause after which it took it. */
static struct {
    struct faults faults;
    _Atomic uint64_t number;
} latest;

void gc_threads_init(struct collector collector) {
    java_threads = vmstructs_static("Threads", "_number_of_threads");
    const unsigned *count = vmstructs_flag("ParallelGCThreads");
    bool has_workers = !collector.is_concurrent && collector.kind != COLLECTOR_SERIAL;
    /* A checkpoint refuses open files, and a restore may change the ids. */
    wanted = has_workers && !internals_may_checkpoint() && count && *count <= MAX_GC_THREADS
                 ? *count
                 : 0;
}

bool gc_threads_are_outnumbered(void) {
    return java_threads && *java_threads > MANY_THREADS;
}

static bool is_named(pid_t tid, const char *part) {
    char name[32];
    return vmci_read_task_text(tid, "comm", name, sizeof name) && strstr(name, part);
}

/* HotSpot starts GC threads as it needs them, and JDK 8 does not name them. So a search may find
 * too few, and getrusage stays in use. */
void gc_threads_find(void) {
    static uint64_t due_ns, interval_s = 1;
    if (is_complete || !wanted || !gc_threads_are_outnumbered() || vmc_now() < due_ns)
        return;
    due_ns = vmc_now() + interval_s * VMC_NS_PER_S;
    interval_s *= interval_s < MAX_SEARCH_INTERVAL_S ? 2 : 1;
    /* The /proc of another PID namespace has ids that name no clock here. */
    DIR *tasks = is_named((pid_t)syscall(SYS_gettid), "vmctop") ? opendir("/proc/self/task") : NULL;
    if (!tasks)
        return;
    size_t found = 0;
    for (const struct dirent *task; found < wanted && (task = readdir(tasks));) {
        pid_t tid = (pid_t)strtol(task->d_name, NULL, 10);
        if (is_named(tid, "GC Thread#"))
            tids[found++] = tid;
    }
    closedir(tasks);
    is_complete = found == wanted;
}

static uint64_t read_cpu_ns(void) {
    uint64_t sum = 0;
    for (size_t i = 0; i < wanted; i++)
        sum += vmci_clock_ns(vmci_thread_clock(tids[i]));
    return sum;
}

static void copy_faults(struct faults *to, struct faults *from) {
    to->minor = from->minor;
    to->major = from->major;
    to->cpu_ns = from->cpu_ns;
}

/* Sets VMC_UNKNOWN if a file cannot be read, as when the program has used up its descriptors. */
static void read_faults(struct faults *sum) {
    sum->minor = 0;
    sum->major = 0;
    for (size_t i = 0; i < wanted; i++) {
        char stat[1024];
        if (!vmci_read_task_text(tids[i], "stat", stat, sizeof stat)) {
            sum->minor = VMC_UNKNOWN;
            return;
        }
        sum->minor += vmci_stat_field(stat, VMCI_STAT_MINOR_FAULTS);
        sum->major += vmci_stat_field(stat, VMCI_STAT_MAJOR_FAULTS);
    }
}

uint64_t gc_threads_begin_pause(void) {
    if (!is_complete)
        return 0;
    uint64_t number = begun + 1, cpu_ns = read_cpu_ns();
    struct faults *at_start = &pauses[number % PAUSES_KEPT].at_start;
    if (begun && latest.number == begun && cpu_ns - latest.faults.cpu_ns < IDLE_CPU_NS * wanted)
        copy_faults(at_start, &latest.faults);
    else
        read_faults(at_start);
    at_start->cpu_ns = cpu_ns;
    begun = number;
    getrusage(RUSAGE_THREAD, &vm_thread_at_start);
    cpu_at_start_ns = cpu_ns + vmci_clock_ns(CLOCK_THREAD_CPUTIME_ID);
    return number;
}

uint64_t gc_threads_end_pause(void) {
    uint64_t gc_cpu_ns = read_cpu_ns();
    pauses[begun % PAUSES_KEPT].cpu_at_end_ns = gc_cpu_ns;
    uint64_t cpu_ns = gc_cpu_ns + vmci_clock_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_at_start_ns;
    struct rusage now = vm_thread_at_start;
    getrusage(RUSAGE_THREAD, &now);
    struct faults *own = &pauses[begun % PAUSES_KEPT].of_vm_thread;
    own->minor = (uint64_t)(now.ru_minflt - vm_thread_at_start.ru_minflt);
    own->major = (uint64_t)(now.ru_majflt - vm_thread_at_start.ru_majflt);
    return cpu_ns;
}

void gc_threads_set_faults(uint64_t number, struct vmc_cycle *pause) {
    struct faults at_end, at_start, own;
    at_end.cpu_ns = read_cpu_ns();
    read_faults(&at_end);
    if (begun == number) {
        copy_faults(&latest.faults, &at_end);
        latest.number = number;
    } else {
        /* The next pause came first, and has taken the reading itself. */
        copy_faults(&at_end, &pauses[(number + 1) % PAUSES_KEPT].at_start);
    }
    copy_faults(&at_start, &pauses[number % PAUSES_KEPT].at_start);
    copy_faults(&own, &pauses[number % PAUSES_KEPT].of_vm_thread);
    bool is_late =
        at_end.cpu_ns - pauses[number % PAUSES_KEPT].cpu_at_end_ns >= IDLE_CPU_NS * wanted;
    bool is_overwritten = begun + 1 >= number + PAUSES_KEPT;
    if (is_late || is_overwritten || at_start.minor == VMC_UNKNOWN || at_end.minor == VMC_UNKNOWN)
        return;
    VMC_SET(pause, VMC_MINOR_FAULTS, at_end.minor - at_start.minor + own.minor);
    VMC_SET(pause, VMC_MAJOR_FAULTS, at_end.major - at_start.major + own.major);
}
