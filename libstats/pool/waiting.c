#include "waiting.h"

#include <limits.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

struct timespec timespec_of(uint64_t ns) {
    return (struct timespec){(time_t)(ns / (1000 * NS_PER_MS)), (long)(ns % (1000 * NS_PER_MS))};
}

void word_wait(_Atomic uint32_t *word, uint32_t seen, uint32_t mask, uint64_t at_most_ns) {
    struct timespec deadline = timespec_of(vmc_now() + at_most_ns);
    syscall(SYS_futex, word, FUTEX_WAIT_BITSET, seen, &deadline, NULL, mask);
}

void word_wake(_Atomic uint32_t *word, uint32_t mask) {
    syscall(SYS_futex, word, FUTEX_WAKE_BITSET, INT_MAX, NULL, NULL, mask);
}

void sleep_ns(uint64_t ns) {
    struct timespec length = timespec_of(ns);
    nanosleep(&length, NULL);
}
