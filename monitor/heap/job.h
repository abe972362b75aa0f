/* A job describes one heap analysis. Every stage uses it to report progress, to notice
 * cancellation, and to allocate memory that may not be available. */
#ifndef HEAP_JOB_H
#define HEAP_JOB_H

#include "table/table.h"
#include "util/error.h"

#include <stdint.h>
#include <sys/types.h>

struct heap_job {
    /* Set by the caller. */
    const char *path; /* if NULL, the JVM `pid` is paused and dumped */
    pid_t pid;
    bool wants_classes, wants_chains, wants_suspects;
    struct heap_diff *diff;     /* if set, with wants_classes, the dump's sums are added to it */
    bool (*is_cancelled)(void); /* may be NULL */
    /* May be NULL. `stage` is a string literal. `done` runs from 0 to 1 in each, or is NAN. */
    void (*on_progress)(void *context, const char *stage, double done);
    void *context;

    /* Set by the analysis. */
    struct error error;
    bool is_bad_input;       /* the file caused the error */
    double expected_pause_s; /* a rough estimate, valid from heap_stage_dumping on */

    /* Private: these limit how often free memory is read. */
    double unchecked_bytes;
    uint64_t next_check_ns;
};

/* The stages during which a live JVM is paused. */
extern const char heap_stage_dumping[], heap_stage_measuring[];

/* Reports progress. Fails if the job is cancelled or memory has run out. */
bool job_progress(struct heap_job *job, const char *stage, double done);

/* Calls job_progress once in 65,536 iterations of a loop. */
static inline bool job_tick(struct heap_job *job, const char *stage, size_t done, size_t total) {
    return done % 65536 || job_progress(job, stage, (double)done / (double)total);
}

/* Does the same for a loop over one object's references, since an array can fill the heap. */
static inline bool job_tick_within(struct heap_job *job, const char *stage, uint32_t position,
                                   size_t done, size_t total) {
    return (position + 1) % 65536 || job_progress(job, stage, (double)done / (double)total);
}

/* Allocates a zeroed array whose size depends on the dump. Returns NULL with the error set. */
void *job_calloc(struct heap_job *job, size_t count, size_t size);
/* Makes space for one more item after `count`. `array` is the address of the array's pointer. */
bool job_grow(struct heap_job *job, void *array, size_t count, size_t *capacity, size_t size);

static inline bool job_needs_paths(const struct heap_job *job) {
    return job->wants_chains || job->wants_suspects || job->diff;
}

/* Returns the peak memory that the analysis needs for each object, without the id table. */
double job_bytes_per_object(const struct heap_job *job);
/* Call this before allocating. Linux overcommits and then kills a process, perhaps a JVM. */
bool job_can_allocate(struct heap_job *job, double bytes);
/* Tells whether some megabytes are left for small allocations, whose failure would be fatal. */
bool job_has_reserve(void);

/* These set the error and return false. The last two also set is_bad_input. */
bool job_fail_memory(struct heap_job *job);
__attribute__((format(printf, 3, 4))) bool job_fail_damaged(struct heap_job *job, uint64_t offset,
                                                            const char *format, ...);
bool job_fail_limit(struct heap_job *job, uint64_t offset, uint64_t limit, const char *things);

#endif
