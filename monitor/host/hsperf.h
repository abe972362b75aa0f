/* Reads a JVM's hsperfdata, the file of performance counters that jstat also reads. Without such a
 * file, the counters come from the JVM's memory. They are untrusted. */
#ifndef HOST_HSPERF_H
#define HOST_HSPERF_H

#include "host/jvms.h"

enum {
    /* HotSpot truncates a text to about this length. */
    HSPERF_MAX_TEXT_BYTES = 1023
};

enum hsperf_result {
    HSPERF_OK,
    HSPERF_OFF,      /* -XX:-UsePerfData, -XX:+PerfDisableSharedMem, or its /tmp is full */
    HSPERF_DENIED,   /* the file is another user's */
    HSPERF_DELETED,  /* or replaced, for example by a /tmp cleaner */
    HSPERF_STARTING, /* the JVM has not filled it in yet */
    HSPERF_DAMAGED,
    HSPERF_STUCK /* its file system, or the JVM's memory, does not answer */
};

/* A private copy of the counters. */
struct hsperf {
    char *bytes;
    struct hsperf_counter *counters;
    size_t count;
    bool is_outside_tmp; /* which suggests -XX:AltTempDir */
    bool is_from_memory;
};

/* Reads the file that the process has mapped, which rules out a stale or planted one. If we may not
 * read its maps, this accepts a file that its user owns and that is newer than the process. If it
 * gets no file, it tries the JVM's memory and updates `jvm->perf_memory`; if that fails too, the
 * result describes the file. Unless the result is HSPERF_OK, `perf` is empty. Call hsperf_free in
 * either case. */
enum hsperf_result hsperf_read(struct jvm *jvm, struct hsperf *perf);
void hsperf_free(struct hsperf *perf);

/* Start with zeros. */
struct hsperf_file {
    void *mapping;
    size_t size;
};

/* Like hsperf_read, for a JVM that is read at every refresh: finding its file costs more than
 * reading it, so that may stay mapped. Close it as soon as the JVM ends, since it pins a mount. */
enum hsperf_result hsperf_read_again(struct jvm *jvm, struct hsperf_file *file,
                                     struct hsperf *perf);
void hsperf_close(struct hsperf_file *file);

/* Takes ownership of `bytes`, which must come from malloc. */
enum hsperf_result hsperf_parse(char *bytes, size_t size, struct hsperf *perf);

/* Returns NAN if the counter is absent or negative. */
__attribute__((format(printf, 2, 3))) double hsperf_number(const struct hsperf *perf,
                                                           const char *name_format, ...);
/* Returns unsanitized text, or NULL if it is absent. */
const char *hsperf_text(const struct hsperf *perf, const char *name);

/* When the JVM began inside its process, which may have run a start script first. Times are in
 * milliseconds since 1970. Returns NAN if that is unknown. */
double hsperf_start_time(const struct hsperf *perf, double process_start_time);

/* Writes the unsanitized name that the agent would give the JVM. `perf` may be empty. */
void hsperf_name(const struct hsperf *perf, const struct jvm *jvm, char *name, size_t size);

#endif
