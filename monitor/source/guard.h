/* Reading a mapped file that someone else can shrink, which would otherwise end in SIGBUS. */
#ifndef SOURCE_GUARD_H
#define SOURCE_GUARD_H

#include <stdbool.h>
#include <stddef.h>

/* Runs `read`, and returns false if it was cut short at a page of the mapping that is gone. What
 * it held then stays held. Any thread may call this, but not from within `read`. */
bool guard_mapping(const void *base, size_t size, void (*read)(void *), void *context);

#endif
