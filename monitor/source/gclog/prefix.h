/* Removes what journald, syslog, Docker and Kubernetes put around the lines of a program. */
#ifndef SOURCE_GCLOG_PREFIX_H
#define SOURCE_GCLOG_PREFIX_H

#include "source/gclog/stamp.h"

#include <stddef.h>

/* Who wrote a line. The texts point into it, and have no NUL. */
struct writer {
    const char *name, *host;
    size_t name_length, host_length;
    size_t key_length; /* of the name, with the container that follows a pod's */
    uint64_t pid;      /* 0 if unknown */
};

/* Returns the line as the program wrote it, and may change the text to do so. Sets what the prefix
 * tells. */
char *prefix_remove(char *line, struct stamp *stamp, struct writer *writer);

#endif
