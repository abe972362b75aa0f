#include "thread_timers.h"

#include "agents/profiler/local_refs.h"
#include "agents/profiler/session.h"
#include "common/os/process.h"

#include <dirent.h>
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define TASKS "/proc/self/task"

enum {
    MAX_THREADS = 32 << 10,
    BUCKETS = 1024,
    COMM_SIZE = 17, /* with a newline and a NUL */
    /* The period divided by the golden ratio, which spreads the threads' first expiries evenly. */
    PHASE_STEP_NS = 6180339
};

/* This lock is never held during a call into the JVM. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct thread_table {
    struct timed_thread *buckets[BUCKETS], *free;
    struct timed_thread threads[MAX_THREADS];
} * table;
static atomic_int slots_used; /* the high-water mark */

/* This makes system calls directly: an older glibc has timers in librt, which may not be loaded. */
static bool create_timer(pid_t id, int slot, int *timer) {
    static long phase_ns;
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID,
                             .sigev_signo = TIMER_SIGNAL,
                             .sigev_value.sival_int = slot,
                             ._sigev_un._tid = id};
    clockid_t cpu_clock = vmci_thread_clock(id);
    if (syscall(SYS_timer_create, cpu_clock, &event, timer) != 0)
        return false;
    /* With a full first period, a thread that uses less CPU time would never be sampled. */
    phase_ns = (phase_ns + PHASE_STEP_NS) % WIRE_CPU_PERIOD_NS;
    struct itimerspec times = {{0, WIRE_CPU_PERIOD_NS}, {0, phase_ns + 1}};
    syscall(SYS_timer_settime, *timer, 0, &times, NULL);
    return true;
}

static struct timed_thread *find_or_add(pid_t id) {
    struct timed_thread **bucket = &table->buckets[id % BUCKETS], *thread;
    for (thread = *bucket; thread; thread = thread->next)
        if (thread->id == id && !thread->has_exited)
            return thread;
    if (!table->free && slots_used < MAX_THREADS)
        table->free = &table->threads[slots_used++];
    if (!(thread = table->free))
        return NULL;
    *thread = (struct timed_thread){.is_listed = true, .next = thread->next};
    if (!create_timer(id, (int)(thread - table->threads), &thread->timer))
        return NULL;
    thread->id = id;
    table->free = thread->next;
    thread->next = *bucket;
    return *bucket = thread;
}

static void remove_thread(struct timed_thread *thread) {
    pthread_mutex_lock(&lock);
    syscall(SYS_timer_delete, thread->timer);
    struct timed_thread **link = &table->buckets[thread->id % BUCKETS];
    while (*link != thread)
        link = &(*link)->next;
    *link = thread->next;
    thread->next = table->free;
    table->free = thread;
    thread->id = 0;
    pthread_mutex_unlock(&lock);
}

static void set_name_once(struct timed_thread *thread, const char *name, bool is_java) {
    pthread_mutex_lock(&lock);
    if (!thread->has_name) {
        snprintf(thread->name, sizeof thread->name, "%s", name);
        thread->is_java = is_java;
        thread->has_name = true;
    }
    pthread_mutex_unlock(&lock);
}

static struct timed_thread *mark_listed(pid_t id) {
    pthread_mutex_lock(&lock);
    struct timed_thread *thread = find_or_add(id);
    if (thread)
        thread->is_listed = true;
    pthread_mutex_unlock(&lock);
    return thread;
}

void thread_timers_add_self(const char *name) {
    /* The entry stays valid without the lock, since only an exited thread's is removed. */
    struct timed_thread *thread = mark_listed((pid_t)syscall(SYS_gettid));
    if (thread && name)
        set_name_once(thread, name, true);
}

struct timed_thread *thread_timers_find(const siginfo_t *signal) {
    int slot = signal->si_value.sival_int;
    return signal->si_code == SI_TIMER && slot >= 0 && slot < slots_used ? &table->threads[slot]
                                                                         : NULL;
}

void thread_timers_scan(void) {
    DIR *tasks = opendir(TASKS);
    if (!tasks)
        return;
    for (const struct dirent *task; (task = readdir(tasks));)
        if (*task->d_name != '.')
            mark_listed((pid_t)strtol(task->d_name, NULL, 10));
    closedir(tasks);
    pthread_mutex_lock(&lock);
    for (int slot = 0; slot < slots_used; slot++) {
        struct timed_thread *thread = &table->threads[slot];
        /* A listing can miss a live thread while others exit, so ask the kernel again. */
        if (thread->id && !thread->is_listed && syscall(SYS_tgkill, getpid(), thread->id, 0) != 0)
            thread->has_exited = true;
        thread->is_listed = false;
    }
    pthread_mutex_unlock(&lock);
}

void thread_timers_visit(void (*visit)(struct timed_thread *thread)) {
    for (int slot = 0; slot < slots_used; slot++) {
        struct timed_thread *thread = &table->threads[slot];
        pthread_mutex_lock(&lock);
        bool is_used = thread->id;
        pthread_mutex_unlock(&lock);
        if (is_used)
            visit(thread);
        if (is_used && thread->has_exited)
            remove_thread(thread);
    }
}

static void find_java_name(struct timed_thread *thread) {
    jfieldID eetop = session_thread_field("eetop", "J");
    struct ref_list threads;
    if (!eetop || !local_refs_list_threads(&threads))
        return;
    jvmtiThreadInfo info;
    for (jint i = 0; i < threads.count && !thread->has_name; i++)
        if (JNI(GetLongField, threads.items[i], eetop) == (jlong)thread->vm_thread &&
            !JVMTI(GetThreadInfo, threads.items[i], &info)) {
            set_name_once(thread, info.name ? info.name : "", true);
            session_deallocate(info.name);
        }
    local_refs_release(&threads);
}

static void read_comm(pid_t id, char comm[COMM_SIZE]) {
    char path[64];
    snprintf(path, sizeof path, TASKS "/%d/comm", id);
    comm[vmci_read_text(path, comm, COMM_SIZE) ? strcspn(comm, "\n") : 0] = '\0';
}

const char *thread_timers_name(struct timed_thread *thread) {
    if (!thread->has_name && thread->has_jni)
        find_java_name(thread);
    if (thread->has_name)
        return thread->name;
    char comm[COMM_SIZE], process_comm[COMM_SIZE];
    read_comm(thread->id, comm);
    read_comm(getpid(), process_comm);
    /* JDK 8 does not give its threads' names to the kernel. */
    const char *name = *comm && strcmp(comm, process_comm) != 0 ? comm
                       : thread->has_jni                        ? "compiler or service"
                       : thread->vm_thread                      ? "GC or VM"
                                                                : "unnamed";
    set_name_once(thread, name, false);
    return thread->name;
}

bool thread_timers_start(void) {
    if (access(TASKS, R_OK) != 0)
        return session_refuse("mount /proc for it", "the JVM cannot read " TASKS);
    return (table = session_mmap(sizeof *table)) &&
           (find_or_add((pid_t)syscall(SYS_gettid)) ||
            session_refuse("raise its limit on pending signals (ulimit -i), and allow it to call "
                           "timer_create",
                           "the JVM cannot create a CPU timer: %s", strerror(errno)));
}

void thread_timers_stop(void) {
    if (!table)
        return;
    for (int slot = 0; slot < slots_used; slot++)
        if (table->threads[slot].id)
            syscall(SYS_timer_delete, table->threads[slot].timer);
    slots_used = 0;
    munmap(table, sizeof *table);
    table = NULL;
}
