/* Copies a JVM's performance counters from its memory, for one that has no hsperfdata file. It
 * needs permission to ptrace, but neither stops the JVM nor writes to it. */
#ifndef HOST_PERF_MEMORY_H
#define HOST_PERF_MEMORY_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* What one read leaves for the next, so that VMStructs are searched only once. */
struct perf_memory {
    uint64_t libjvm_address;
    uint64_t pointer_address; /* of PerfMemory::_prologue; 0 until it is found */
    uint64_t next_search_ns;
    bool is_denied; /* the kernel refused the latest read */
};

/* Returns untrusted bytes from malloc in hsperfdata's format, at most `max_size` of them, or NULL.
 * This may block, so call it inside run_with_timeout. */
char *perf_memory_copy(pid_t pid, struct perf_memory *memory, size_t max_size, size_t *size);

#endif
