#include "host/process_table.h"

#include "common/os/process.h"
#include "host/jvms.h"
#include "host/procfs.h"
#include "util/text.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    MAX_CHECK_INTERVAL_S = 10,
    LIST_INTERVAL_S = 10,
    LONGEST_FORK_NS = 500000000,
    AGE_PER_INTERVAL = 4
};

static int compare_pids(const void *left, const void *right) {
    return ((const struct process_entry *)left)->pid - ((const struct process_entry *)right)->pid;
}

struct process_entry *process_table_find(const struct process_table *table, pid_t pid) {
    return table->count ? bsearch(&(struct process_entry){.pid = pid}, table->entries, table->count,
                                  sizeof *table->entries, compare_pids)
                        : NULL;
}

uint64_t process_table_next_time(const struct process_table *table,
                                 const struct process_entry *entry, unsigned max_interval_s) {
    enum {
        JITTER_STEPS = 16
    };
    uint64_t interval_ns = (table->updated_ns - entry->started_ns) / AGE_PER_INTERVAL;
    if (interval_ns > max_interval_s * VMC_NS_PER_S)
        interval_ns = max_interval_s * VMC_NS_PER_S;
    /* Subtract up to half, so that processes first seen together do not all fall due together. */
    return table->updated_ns + interval_ns -
           interval_ns / 2 / JITTER_STEPS * ((unsigned)entry->pid % JITTER_STEPS);
}

/* This hashes the links' text, because a stat of the root could block on a network file system. */
static uint64_t hash_view(int proc, const char *process) {
    static const char *const links[] = {"ns/mnt", "root"};
    uint64_t view = TEXT_HASH_START;
    for (size_t i = 0; i < COUNT_OF(links); i++) {
        char path[64], target[PATH_MAX];
        snprintf(path, sizeof path, "%.16s/%s", process, links[i]);
        ssize_t length = readlinkat(proc, path, target, sizeof target);
        if (length <= 0)
            return 0;
        view = text_hash(view, target, (size_t)length);
    }
    return view;
}

/* Returns the pid that the kernel gave out last, or 0 if that is unknown. */
static pid_t read_last_pid(const struct process_table *table) {
    char text[16] = "";
    if (table->shows_own_pids)
        vmci_read_text("/proc/sys/kernel/ns_last_pid", text, sizeof text);
    return (pid_t)strtol(text, NULL, 10);
}

/* Lists /proc anew from the entry at `first` on, or all of it for 0. */
static void list_from(struct process_table *table, size_t first) {
    size_t count = first, capacity = table->count + 64;
    struct process_entry *entries = xreallocarray(NULL, capacity, sizeof *entries);
    long position = first ? table->entries[first].position : 0;
    if (first)
        memcpy(entries, table->entries, first * sizeof *entries);
    else
        table->listed_ns = table->updated_ns;
    seekdir(table->proc, position);
    /* The kernel lists processes in pid order. */
    for (const struct dirent *file; (file = readdir(table->proc)); position = file->d_off) {
        pid_t pid = (pid_t)strtol(file->d_name, NULL, 10);
        if (pid <= (count ? entries[count - 1].pid : 0))
            continue;
        if (count == capacity)
            entries = xreallocarray(entries, capacity *= 2, sizeof *entries);
        struct process_entry *entry = &entries[count++], *known = process_table_find(table, pid);
        *entry = known && known->inode == file->d_ino
                     ? *known
                     : (struct process_entry){.pid = pid, .inode = file->d_ino};
        entry->position = position;
    }
    free(table->entries);
    table->entries = entries;
    table->count = count;
}

/* Pids rise until they wrap around, so new processes are above the last pid of an earlier update.
 * That is the one before last, because a process has its pid a moment before /proc shows it. */
static void list_processes(struct process_table *table) {
    pid_t earlier = table->last_pids[0], previous = table->last_pids[1], now = read_last_pid(table);
    if (table->updated_ns - table->last_pid_ns >= LONGEST_FORK_NS) {
        table->last_pids[0] = previous;
        table->last_pids[1] = now;
        table->last_pid_ns = table->updated_ns;
    }
    if (!earlier || previous < earlier || now < previous ||
        table->updated_ns - table->listed_ns >= LIST_INTERVAL_S * VMC_NS_PER_S) {
        list_from(table, 0);
    } else if (now > earlier) {
        size_t first = 0;
        while (first + 1 < table->count && table->entries[first + 1].pid <= earlier)
            first++;
        list_from(table, first);
    }
}

/* Sets the start and the threads. Returns false for a kernel thread: they are most of a host's
 * processes, and never become anything else. */
static bool read_new_process(const struct process_table *table, struct process_entry *entry) {
    struct procfs_stat stat;
    entry->started_ns = table->updated_ns;
    if (!procfs_read_stat(entry->pid, &stat))
        return true;
    /* Modulo 2^64, because the machine may have been suspended since. */
    entry->started_ns -= (uint64_t)(fmax(procfs_uptime_s(stat.start_ticks), 0) * 1e9);
    entry->threads = stat.threads >= JVM_MIN_THREADS ? (unsigned)stat.threads : 0;
    return !stat.is_kernel_thread;
}

static void check_due_processes(struct process_table *table) {
    int proc = dirfd(table->proc);
    uint64_t own_view = 0;
    for (struct process_entry *entry = table->entries; entry < table->entries + table->count;
         entry++) {
        bool is_due = table->updated_ns >= entry->check_at_ns && !entry->skips_update;
        entry->skips_update = false;
        if (!is_due)
            continue;
        if (entry->started_ns) {
            entry->threads = jvms_enough_threads(proc, entry->pid);
        } else if (!read_new_process(table, entry)) {
            entry->check_at_ns = UINT64_MAX;
            continue;
        }
        char name[16];
        snprintf(name, sizeof name, "%d", entry->pid);
        own_view = own_view ? own_view : hash_view(proc, "self");
        uint64_t view = hash_view(proc, name);
        entry->view = view == own_view ? 0 : view;
        entry->needs_shm_lookup = true;
        entry->check_at_ns = process_table_next_time(table, entry, MAX_CHECK_INTERVAL_S);
    }
}

static bool open_proc(struct process_table *table) {
    struct procfs_status self;
    table->shows_own_pids = procfs_read_status(PROCFS_SELF, &self) && self.is_in_our_pid_namespace;
    table->proc = opendir("/proc");
    return table->proc;
}

void process_table_update(struct process_table *table) {
    table->updated_ns = vmc_now();
    if (!table->proc && !open_proc(table))
        return;
    list_processes(table);
    check_due_processes(table);
}

void process_table_renew(struct process_table *table) {
    table->last_pids[0] = 0;
    process_table_update(table);
}

bool process_table_may_be(struct process_entry *entry, uint64_t pid_namespace, uint64_t inner_pid) {
    if (!entry->pid_namespace && !entry->inner_pid)
        entry->pid_namespace = procfs_namespace(entry->pid, "pid");
    if (pid_namespace && entry->pid_namespace && pid_namespace != entry->pid_namespace)
        return false;
    struct identity identity;
    if (!entry->inner_pid)
        entry->inner_pid = identity_read(entry->pid, &identity) ? identity.inner_pid : -1;
    return (uint64_t)entry->inner_pid == inner_pid;
}

void process_table_free(struct process_table *table) {
    if (table->proc)
        closedir(table->proc);
    free(table->entries);
}
