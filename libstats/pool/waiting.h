/* Sleeping, for a time or until another member has news. */
#ifndef POOL_WAITING_H
#define POOL_WAITING_H

#include "handle.h"

#include <time.h>

/* Sleeps while `*word` is `seen`, until woken with a `mask` that meets this one. */
void word_wait(_Atomic uint32_t *word, uint32_t seen, uint32_t mask, uint64_t at_most_ns);
void word_wake(_Atomic uint32_t *word, uint32_t mask);

struct timespec timespec_of(uint64_t ns);
void sleep_ns(uint64_t ns);

#endif
