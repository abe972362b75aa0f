#include "heap/job.h"

#include "source/cgroups.h"
#include "source/procfs.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    HUGE_PAGES_FROM = 4 << 20,
    CHECKED_FROM = 16 << 20
};

bool job_report(struct heap_job *job, const char *stage, double done) {
    if (job->on_progress)
        job->on_progress(job->context, stage, done);
    if (job->is_cancelled && job->is_cancelled())
        return problem_set(&job->problem, "start it again for a result", "interrupted");
    return true;
}

bool job_out_of_memory(struct heap_job *job) {
    return problem_set(&job->problem, "check `ulimit -v`, or analyse a dump on a machine with more",
                       "out of memory");
}

bool job_can_spare(double bytes) {
    return bytes < CHECKED_FROM || !(bytes > job_available_memory(getpid()));
}

bool job_has_reserve(void) {
    void *trial =
        mmap(NULL, CHECKED_FROM, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return trial != MAP_FAILED && munmap(trial, CHECKED_FROM) == 0 && job_can_spare(CHECKED_FROM);
}

void *job_array(struct heap_job *job, size_t count, size_t size) {
    void *array =
        job_can_spare((double)count * (double)size) ? calloc(count ? count : 1, size) : NULL;
    if (!array)
        job_out_of_memory(job);
    /* They are read in no order, and with small pages most reads would miss the TLB too. */
    if (array && count * size >= HUGE_PAGES_FROM) {
        size_t skipped = -(uintptr_t)array % (size_t)getpagesize();
        madvise((char *)array + skipped, count * size - skipped, MADV_HUGEPAGE);
    }
    return array;
}

bool job_grow(struct heap_job *job, void *array, size_t count, size_t *capacity, size_t size) {
    if (count < *capacity)
        return true;
    void *items;
    memcpy(&items, array, sizeof items);
    size_t larger = count + count / 2 + 64;
    if (!job_can_spare((double)(larger - count) * (double)size) ||
        !(items = reallocarray(items, larger, size)))
        return job_out_of_memory(job);
    memcpy(array, &items, sizeof items);
    *capacity = larger;
    return true;
}

double job_available_memory(pid_t pid) {
    struct fleet host = {0};
    struct vm_row limits;
    procfs_read_host(&host);
    cgroups_read(pid, &limits);
    return fmin(host.memory_available_bytes, limits.memory_limit_bytes - limits.cgroup_used_bytes);
}

bool job_damaged(struct heap_job *job, uint64_t offset, const char *format, ...) {
    char what[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(what, sizeof what, format, arguments);
    va_end(arguments);
    job->is_bad_input = true;
    return problem_set(&job->problem, "copy it again, or take a new dump",
                       "it is truncated or damaged at offset %" PRIu64 ": %s", offset, what);
}

bool job_over_limit(struct heap_job *job, uint64_t offset, uint64_t limit, const char *things) {
    job->is_bad_input = true;
    return problem_set(&job->problem, "take a new dump, of a smaller heap if this one is sound",
                       "at offset %" PRIu64 " it passes the limit of %" PRIu64 " %s", offset, limit,
                       things);
}
