/* Reads a GC log from a plain or gzipped file, line by line. */
#ifndef SOURCE_GCLOG_LOG_FILE_H
#define SOURCE_GCLOG_LOG_FILE_H

#include "source/gclog/line.h"
#include "util/error.h"

/* Is told how many of a file's bytes have been read, and returns false to stop. */
typedef bool log_progress(void *context, double bytes);

/* Calls `visit` with each line that is not empty, until it returns false. It reads at most about
 * `max_bytes`. Returns false if the file cannot be read that far; the error does not name it.
 * `progress` may be NULL. */
bool log_file_each_line(const char *path, uint64_t max_bytes,
                        bool (*visit)(void *context, char *text, long number),
                        log_progress *progress, void *context, struct error *error);

/* How a file's GC log begins. */
struct log_head {
    enum log_format format; /* FORMAT_UNPROVED if the file has none */
    bool is_startup;        /* it begins with a JVM */
    struct stamp stamp;     /* the first that it has */
    bool has_id;
    uint64_t id;
    bool is_instant;   /* the whole file has that stamp and that id */
    uint64_t hash;     /* of its first lines */
    const char *other; /* what else the file is, as an error's cause and fix; or NULL */
    const char *other_fix;
};

/* Looks for a GC log in the first `max_bytes`. */
bool log_file_read_head(const char *path, uint64_t max_bytes, struct log_head *head,
                        struct error *error);

#endif
