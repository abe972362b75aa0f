/* Finds the GC logs among files and folders, and puts them in the order in which they were written.
 * Their names and dates of change prove nothing: rotation reuses numbers, and copying resets dates.
 */
#ifndef SOURCE_GCLOG_LOG_SET_H
#define SOURCE_GCLOG_LOG_SET_H

#include "source/gclog/log_file.h"
#include "util/vector.h"

struct log_entry {
    struct log_head head;
    uint64_t bytes;
    const char *label; /* what messages call it */
    char stem[256];    /* its name without what rotation has added */
    char path[];
};

/* Start with zeros. */
struct log_set {
    struct vector entries;
    struct vector warnings; /* about the files that were left out */
    int spool_fd;           /* holds what a pipe gave; 0 if there is none */
};

/* Whether the path is a GC log, a folder or pattern that has some, a pipe, or something that is
 * often mistaken for a log. */
bool log_set_accepts(const char *path);

/* `paths` ends with NULL. */
bool log_set_load(struct log_set *set, const char *const *paths, struct error *error);
void log_set_free(struct log_set *set);

#endif
