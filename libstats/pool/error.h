#ifndef POOL_ERROR_H
#define POOL_ERROR_H

#include <vmc/pool.h>

/* Sets this thread's message, and gives the negative errno. */
#define POOL_FAIL(code, ...) (pool_say(__VA_ARGS__), -(code))
__attribute__((format(printf, 1, 2))) void pool_say(const char *format, ...);

#define POOL_DAMAGED(pool, what) (pool_say_damaged(pool, what), -EUCLEAN)
void pool_say_damaged(const vmc_pool *pool, const char *what);

#define POOL_OUT_OF_MEMORY() POOL_FAIL(ENOMEM, "out of memory outside the pool")

#endif
