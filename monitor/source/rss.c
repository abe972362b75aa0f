#include "source/rss.h"

#include "common/hotspot/collector.h"
#include "common/hotspot/jdk.h"
#include "common/shm/layout.h"
#include "common/shm/segment.h"
#include "host/procfs.h"
#include "model/runtimes.h"
#include "util/timeout.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/vfs.h>
#include <time.h>
#include <unistd.h>

enum {
    /* This limits counting to 0.1% of a core: for each ZGC heap, and for all PSS counts together
     * after an initial burst of 100 ms. */
    IDLE_PER_CPU_TIME = 1000,
    BURST_S = 100,
    PSS_INTERVAL_S = 5,
    /* The kernel locks a process's mappings while it walks the pages of each for smaps_rollup. */
    PSS_MAX_RSS_BYTES = 1 << 30,
    /* A JVM with less shared memory than this has no heap there that is worth searching for. */
    MIN_HEAP_BYTES = 4 << 20,
    MAX_DRIFT_PCT = 10,
    /* The heap's file is opened before any Java code runs. */
    EARLY_DESCRIPTORS = 256,
    CHUNK_BYTES = 64 << 20,
    MAX_HEAP_TB = 4
};

struct job {
    pid_t pid;
    double bytes;
    bool found_nothing;
    uint64_t cpu_ns;
    void (*count)(struct job *job);
};

/* Counts through a mapping of our own, so that none of the JVM's locks is taken. */
static double resident_bytes_of(int fd, off_t size) {
    unsigned char pages[CHUNK_BYTES / 4096];
    size_t page_bytes = (size_t)getpagesize(), resident = 0;
    for (off_t at = 0; at < size; at += CHUNK_BYTES) {
        size_t length = size - at < CHUNK_BYTES ? (size_t)(size - at) : CHUNK_BYTES;
        void *chunk = mmap(NULL, length, PROT_NONE, MAP_SHARED, fd, at);
        if (chunk == MAP_FAILED)
            return NAN;
        int failed = mincore(chunk, length, pages);
        munmap(chunk, length);
        if (failed)
            return NAN;
        for (size_t i = 0; i < length / page_bytes; i++)
            resident += pages[i] & 1;
    }
    return (double)(resident * page_bytes);
}

static double count_heap_file(const char *link) {
    /* Any process can give a file this name, and opening a device has side effects, so check it
     * first. */
    int handle = open(link, O_PATH | O_CLOEXEC);
    if (handle < 0)
        return NAN;
    struct stat file;
    struct statfs system;
    bool is_heap = fstatfs(handle, &system) == 0 && system.f_type == TMPFS_MAGIC &&
                   fstat(handle, &file) == 0 && S_ISREG(file.st_mode) &&
                   file.st_size >> 40 < MAX_HEAP_TB;
    int fd = is_heap ? open(procfs_fd_path(handle).text, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
    close(handle);
    if (fd < 0)
        return NAN;
    double bytes = resident_bytes_of(fd, file.st_size);
    close(fd);
    return bytes;
}

/* ZGC keeps its heap in "/memfd:java_heap". With -XX:AllocateHeapAt it is "DIR/java_heap.PID" or an
 * unnamed file, "DIR/#INODE". Of the unnamed ones, assume the one with most resident pages. */
static void count_zgc_heap(struct job *job) {
    double unnamed_bytes = NAN;
    for (int fd = 0; fd < EARLY_DESCRIPTORS; fd++) {
        struct procfs_path link = procfs_path(job->pid, "fd/%d", fd);
        char target[256] = "";
        if (readlink(link.text, target, sizeof target - 1) < 0 && errno != ENOENT)
            return;
        if (strstr(target, "java_heap")) {
            job->bytes = count_heap_file(link.text);
            return;
        }
        if (fd > STDERR_FILENO && strstr(target, "/#"))
            unnamed_bytes = fmax(unnamed_bytes, count_heap_file(link.text));
    }
    job->bytes = unnamed_bytes;
    job->found_nothing = isnan(unnamed_bytes);
}

static void count_shared_pages(struct job *job) {
    char text[2048];
    if (procfs_read(job->pid, "smaps_rollup", text, sizeof text))
        job->bytes = procfs_bytes_after(text, "\nRss:") - procfs_bytes_after(text, "\nPss:");
}

static void run_job(void *data) {
    struct job *job = data;
    uint64_t before_ns = vmci_clock_ns(CLOCK_THREAD_CPUTIME_ID);
    job->count(job);
    job->cpu_ns = vmci_clock_ns(CLOCK_THREAD_CPUTIME_ID) - before_ns;
}

/* Returns how long to wait before the next count. */
static uint64_t run_count(struct rss_count *count, struct job *job) {
    /* For a small process, handing the job over costs nearly as much as the count. */
    uint64_t before_ns = vmci_clock_ns(CLOCK_THREAD_CPUTIME_ID);
    bool finished = run_with_timeout(run_job, job, sizeof *job);
    job->cpu_ns += vmci_clock_ns(CLOCK_THREAD_CPUTIME_ID) - before_ns;
    count->is_known = !isnan(job->bytes);
    count->bytes = job->bytes;
    count->due_ns = vmc_now() + (finished ? 0 : TIMEOUT_RETRY_S * VMC_NS_PER_S);
    return IDLE_PER_CPU_TIME * job->cpu_ns;
}

/* There may be hundreds of workers, so all share one budget: each adds its wait to one queue. */
static void count_pss_if_due(struct rss_count *count, pid_t pid) {
    static uint64_t queue_end_ns;
    uint64_t now_ns = vmc_now(), soonest_ns = now_ns + PSS_INTERVAL_S * VMC_NS_PER_S;
    if (queue_end_ns < now_ns)
        queue_end_ns = now_ns;
    if (now_ns < count->due_ns ||
        (!count->due_ns && queue_end_ns - now_ns > BURST_S * VMC_NS_PER_S))
        return;
    queue_end_ns += run_count(count, &(struct job){pid, NAN, .count = count_shared_pages});
    count->due_ns += (queue_end_ns > soonest_ns ? queue_end_ns : soonest_ns) - now_ns;
}

bool rss_may_map_heap_thrice(const struct vm_row *row) {
    int release = row->version ? (int)strtol(row->version, NULL, 10) : 0;
    return (!row->collector || collector_named(row->collector)->has_shmem_heap) &&
           !jdk_describe(release).has_only_generational_zgc;
}

static double jvm_shmem_bytes(struct rss_count *count, pid_t pid, double shmem_bytes) {
    struct job job = {pid, NAN, .count = count_zgc_heap};
    bool is_outdated = !count->is_known || shmem_bytes != count->shmem_bytes;
    if (!count->has_no_heap_file && is_outdated && vmc_now() >= count->due_ns) {
        uint64_t idle_ns = run_count(count, &job);
        count->due_ns += idle_ns;
        count->has_no_heap_file = job.found_nothing;
        count->shmem_bytes = shmem_bytes;
    }
    if (count->has_no_heap_file)
        return shmem_bytes;
    /* Since the count, the heap has changed by no more than the kernel's figure has. */
    bool is_close = fabs(shmem_bytes - count->shmem_bytes) <= count->bytes * MAX_DRIFT_PCT / 100;
    return count->is_known && is_close ? fmin(count->bytes, shmem_bytes) : NAN;
}

void rss_read(struct rss_count *count, pid_t pid, const struct procfs_status *status,
              const struct vm_row *row, double *rss_bytes, double *pss_bytes) {
    *rss_bytes = status->rss_bytes;
    *pss_bytes = NAN;
    if (runtime_find(row->runtime)->is_jvm) {
        double shmem_bytes = status->shmem_bytes;
        if (shmem_bytes >= MIN_HEAP_BYTES && rss_may_map_heap_thrice(row))
            *rss_bytes += jvm_shmem_bytes(count, pid, shmem_bytes) - shmem_bytes;
    } else if (*rss_bytes <= PSS_MAX_RSS_BYTES) {
        count_pss_if_due(count, pid);
        if (count->is_known && count->bytes < *rss_bytes)
            *pss_bytes = *rss_bytes - count->bytes;
    }
}
