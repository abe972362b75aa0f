/* Gzipped dumps. */
#ifndef HEAP_UNPACK_H
#define HEAP_UNPACK_H

#include "heap/job.h"

bool unpack_is_needed(int fd);
/* Gives a file that has no name, or -1. It ends early where what comes out is plainly no dump:
 * that much is enough for the error. */
int unpack(int fd, struct heap_job *job);

#endif
