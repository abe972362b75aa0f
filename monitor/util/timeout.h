/* Runs a read that another process can block, and gives up after a second. Reading a process's
 * maps, command line or environment needs the lock on its address space, and its files may be on a
 * server that is down. */
#ifndef UTIL_TIMEOUT_H
#define UTIL_TIMEOUT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    TIMEOUT_RETRY_S = 30 /* how long callers wait before they retry a read that timed out */
};

/* Runs `work` in a thread on a copy of `data`, and copies the result back. On timeout it returns
 * false and abandons the thread, so `work` must touch nothing but that copy. The thread serves
 * other callers too, so `work` cannot count on ids that as_user has given the caller. */
bool run_with_timeout(void (*work)(void *), void *data, size_t size);

/* The same, for work that may need more than a second. */
bool run_with_timeout_of(uint64_t timeout_ns, void (*work)(void *), void *data, size_t size);

#endif
