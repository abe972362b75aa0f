/* A private folder for a JVM to dump its heap into. It is removed however we end. */
#ifndef HEAP_PLACE_H
#define HEAP_PLACE_H

#include "inspect/errand.h"

/* The bytes that `writer` can put on the file system of `fd`, and still leave some to others. */
double place_room(int fd, pid_t writer);

/* Gives the path of a file yet to be made, as the JVM sees it. Whatever the result, errand_end
 * removes the place. */
bool place_make(struct errand *errand, const struct target *target, double needed_bytes,
                const struct patience *patience, struct errand_report *report);

#endif
