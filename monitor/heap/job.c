#include "heap/job.h"

#include "common/shm/layout.h"
#include "host/headroom.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    MIN_HUGE_PAGE_ARRAY_BYTES = 4 << 20,
    CHECK_EVERY_BYTES = 1 << 20,
    CHECK_EVERY_MS = 50,
    PREFAULT_STEP_BYTES = 16 << 20,
    RESERVE_BYTES = 16 << 20
};

const char heap_stage_dumping[] = "dumping the heap";
const char heap_stage_measuring[] = "measuring the heap";

bool job_progress(struct heap_job *job, const char *stage, double done) {
    if (job->on_progress)
        job->on_progress(job->context, stage, done);
    if (job->is_cancelled && job->is_cancelled())
        return error_set(&job->error, "run it again to get a result", "interrupted");
    /* Other processes allocate too, above all the JVM. In a stage of unknown length, vmctop only
     * waits and allocates nothing. */
    if (isnan(done) || vmc_now() < job->next_check_ns)
        return true;
    job->next_check_ns = vmc_now() + CHECK_EVERY_MS * (VMC_NS_PER_S / 1000);
    return headroom_own_bytes() > 0 || job_fail_memory(job);
}

bool job_fail_memory(struct heap_job *job) {
    return error_set(&job->error,
                     "check `ulimit -v` and the limit of vmctop's cgroup, or analyse a dump on a "
                     "machine with more memory",
                     "out of memory");
}

double job_bytes_per_object(const struct heap_job *job) {
    /* Every object has a record offset, a reachability byte and a queue entry. The dominator tree
     * needs six arrays, the suspects three and two bytes, and the chains two; each reuses the
     * memory of the one before. Paths also need the holder and the position in it. */
    int reused = job->wants_classes ? 24 : job->wants_suspects ? 14 : 8;
    bool keeps_paths = job->wants_chains || (job->wants_suspects && !job->wants_classes);
    return 8 + 1 + 4 + reused + (keeps_paths ? 8 : 0);
}

bool job_can_allocate(struct heap_job *job, double bytes) {
    if ((job->unchecked_bytes += bytes) < CHECK_EVERY_BYTES)
        return true;
    job->unchecked_bytes = 0;
    return bytes <= headroom_own_bytes();
}

bool job_has_reserve(void) {
    void *probe =
        mmap(NULL, RESERVE_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return probe != MAP_FAILED && munmap(probe, RESERVE_BYTES) == 0 &&
           headroom_own_bytes() >= RESERVE_BYTES;
}

/* The kernel charges a page at its first write. Until then, the next check would not count it. */
static bool prefault(struct heap_job *job, volatile char *bytes, size_t size) {
    for (size_t at = 0, page = (size_t)getpagesize(); at < size; at += page) {
        if (at % PREFAULT_STEP_BYTES == 0 && !job_can_allocate(job, (double)(size - at)))
            return false;
        bytes[at] = 0;
    }
    return true;
}

void *job_calloc(struct heap_job *job, size_t count, size_t size) {
    void *array = calloc(count ? count : 1, size);
    /* Access is random, so with small pages most reads would also miss the TLB. */
    if (array && count * size >= MIN_HUGE_PAGE_ARRAY_BYTES) {
        size_t skipped = -(uintptr_t)array % (size_t)getpagesize();
        madvise((char *)array + skipped, count * size - skipped, MADV_HUGEPAGE);
    }
    if (array && prefault(job, array, count * size))
        return array;
    free(array);
    job_fail_memory(job);
    return NULL;
}

bool job_grow(struct heap_job *job, void *array, size_t count, size_t *capacity, size_t size) {
    if (count < *capacity)
        return true;
    void *items;
    memcpy(&items, array, sizeof items);
    size_t new_capacity = count + count / 2 + 64;
    if (!job_can_allocate(job, (double)(new_capacity - count) * (double)size) ||
        !(items = reallocarray(items, new_capacity, size)))
        return job_fail_memory(job);
    memcpy(array, &items, sizeof items);
    *capacity = new_capacity;
    return true;
}

bool job_fail_damaged(struct heap_job *job, uint64_t offset, const char *format, ...) {
    char detail[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(detail, sizeof detail, format, arguments);
    va_end(arguments);
    job->is_bad_input = true;
    return error_set(&job->error, "copy it again, or take a new dump",
                     "it is truncated or damaged at offset %" PRIu64 ": %s", offset, detail);
}

bool job_fail_limit(struct heap_job *job, uint64_t offset, uint64_t limit, const char *things) {
    job->is_bad_input = true;
    return error_set(&job->error, "take a new dump, of a smaller heap if this one is not damaged",
                     "at offset %" PRIu64 " it exceeds the limit of %" PRIu64 " %s", offset, limit,
                     things);
}
