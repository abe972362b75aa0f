/* What a process can find out about itself: clocks, CPU time, namespaces and /proc. */
#ifndef COMMON_OS_PROCESS_H
#define COMMON_OS_PROCESS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/resource.h>

enum {
    VMCI_STAT_MINOR_FAULTS = 10,
    VMCI_STAT_MAJOR_FAULTS = 12,
    VMCI_STAT_START_TICKS = 22
};

uint64_t vmci_clock_ns(int clock);
/* The CPU clock of any thread of this process, as the kernel's MAKE_THREAD_CPUCLOCK encodes it. */
static inline int vmci_thread_clock(int tid) {
    return (int)(~(unsigned)tid << 3 | 6);
}
uint64_t vmci_usage_cpu_ns(const struct rusage *usage);

/* Returns the inode of one of this process's namespaces, such as "pid", or 0 if it is unknown. */
uint64_t vmci_own_namespace(const char *kind);

/* Returns a numeric field of the text of /proc/PID/stat, or 0 if it is missing. `number` is as in
 * proc(5), and at least 4. */
uint64_t vmci_stat_field(const char *stat_text, int number);

/* Reads a small file as a string. Returns false if nothing could be read. */
bool vmci_read_text(const char *path, char *text, size_t size);
/* The same for a file in /proc/self/task/TID. */
bool vmci_read_task_text(int tid, const char *file, char *text, size_t size);

#endif
