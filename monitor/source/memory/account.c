#include "source/memory/account.h"

#include "host/procfs.h"
#include "source/memory/glibc_malloc.h"
#include "source/memory/hotspot_parts.h"
#include "source/memory/marks.h"

#include <sys/syscall.h>
#include <unistd.h>

static const char no_maps[] = "its mappings may not be read; run vmctop as its user or as root",
                  no_ptrace[] = "its memory may not be read; run vmctop as root or with "
                                "CAP_SYS_PTRACE",
                  other_malloc[] = "it does not use glibc's malloc in the usual way; ask its "
                                   "allocator for statistics",
                  too_large[] = "it has too many mappings or free blocks for one look; "
                                "`vmctop show memory` tries for longer",
                  unsteady[] =
                      "malloc's free lists kept changing, or are partly in swap; try again";

/* What has been found out so far. */
struct survey {
    struct account_job *job;
    struct address_space space;
    struct glibc_malloc malloc;
    bool is_known[MEMORY_PARTS]; /* all of the part's pages are claimed */
    bool is_heap_excluded;
};

static void claim_by_kind(struct survey *survey) {
    struct address_space *space = &survey->space;
    for (const struct region *region = space->regions; region < space->regions + space->count;
         region++) {
        if (region->kind == REGION_FILE)
            space_claim(space, region->start, region->end, PART_FILES);
        else if (region->kind == REGION_MAIN_STACK)
            space_claim(space, region->start, region->end, PART_STACKS);
        else if (region->kind == REGION_ANONYMOUS && region->is_executable)
            space_claim(space, region->start, region->end, PART_CODE);
    }
    survey->is_known[PART_FILES] = survey->is_known[PART_CODE] = true;
}

/* glibc keeps a thread's descriptor at the top of its stack, and tells the kernel the address of
 * the list of robust mutexes in it. A guard page ends the stack's mapping below. */
static bool claim_stack(pid_t thread, void *context) {
    struct survey *survey = context;
    void *list = NULL;
    size_t size;
    if (thread == survey->job->pid)
        return true;
    if (syscall(SYS_get_robust_list, thread, &list, &size) != 0 || !list)
        return true;
    const struct region *region = space_region_at(&survey->space, (uintptr_t)list);
    if (region && region->kind == REGION_ANONYMOUS) {
        space_claim(&survey->space, region->start, (uintptr_t)list + 1, PART_STACKS);
        survey->is_known[PART_STACKS] = true;
    }
    return true;
}

static bool has_file(const struct address_space *space, enum region_file file) {
    for (size_t i = 0; i < space->count; i++)
        if (space->regions[i].file == file)
            return true;
    return false;
}

static void claim_stacks(struct survey *survey) {
    struct procfs_stat stat;
    survey->is_known[PART_STACKS] = procfs_read_stat(survey->job->pid, &stat) && stat.threads == 1;
    if (has_file(&survey->space, FILE_LIBC))
        procfs_each_thread_id(survey->job->pid, claim_stack, survey);
}

/* The heap is then the anonymous memory that is nowhere else, so its size costs no time. A heap in
 * a file, as with -XX:AllocateHeapAt, is not anonymous. */
static void exclude_java_heap(struct survey *survey, struct remote_vmstructs *jvm) {
    uint64_t start, end;
    if (has_file(&survey->space, FILE_ZGC_HEAP) || !hotspot_find_heap(jvm, &start, &end))
        return;
    const struct region *first = space_region_at(&survey->space, start);
    if (first && first->kind == REGION_SHARED)
        return;
    space_exclude(&survey->space, start, end);
    survey->is_heap_excluded = true;
}

static void claim_all(struct survey *survey) {
    struct address_space *space = &survey->space;
    struct account_job *job = survey->job;
    struct remote_vmstructs jvm = {0};
    bool is_hotspot = job->layout == HEAP_HOTSPOT && hotspot_open(&jvm, space);
    if (is_hotspot) {
        exclude_java_heap(survey, &jvm);
        hotspot_read_limits(&jvm, job->limit_bytes);
    }
    claim_by_kind(survey);
    bool has_malloc = survey->is_known[PART_MALLOC] = glibc_claim_arenas(space, &survey->malloc);
    claim_stacks(survey);

    struct map marks = {0};
    /* The pages of another allocator could not be told from those of the JVM beside them. */
    if (is_hotspot && has_malloc && hotspot_mark_metaspace(&jvm, space, &marks)) {
        hotspot_mark_gc_tables(&jvm, space, &marks);
        survey->is_known[PART_METASPACE] = survey->is_known[PART_GC] = true;
    }
    if (space->memory_fd >= 0) {
        marks_claim(&marks, space, job->layout, has_malloc);
        survey->is_known[PART_HEAP] =
            job->layout == HEAP_V8_PAGES || job->layout == HEAP_PYMALLOC_POOLS;
    }
    map_free(&marks);
    remote_vmstructs_close(&jvm);
}

static void total_claims(struct survey *survey, double anonymous_bytes) {
    double *bytes = survey->job->account.bytes, claimed[MEMORY_PARTS];
    space_total(&survey->space, claimed);
    /* Every such runtime has a heap, so finding only a stray page means that its layout has
     * changed. */
    static const double min_heap_bytes = 256 << 10;
    survey->is_known[PART_HEAP] &= claimed[PART_HEAP] >= min_heap_bytes;
    for (int part = 0; part < MEMORY_PARTS; part++) {
        anonymous_bytes -= claimed[part];
        if (survey->is_known[part])
            bytes[part] = add_known(bytes[part], claimed[part]);
    }
    if (survey->is_heap_excluded)
        bytes[PART_HEAP] = fmax(anonymous_bytes, 0);
}

/* Where ZGC maps its heap several times, RSS has the heap's pages and no other shared memory. */
static void split_zgc_heap(struct survey *survey) {
    struct address_space *space = &survey->space;
    double *bytes = survey->job->account.bytes, others = 0;
    if (!has_file(space, FILE_ZGC_HEAP))
        return;
    for (size_t i = 0; !survey->job->overcounted_bytes && i < space->count; i++)
        if (space->regions[i].file == FILE_SHM_OBJECT && space->regions[i].kind == REGION_SHARED)
            others += (double)space_shared_bytes(space, &space->regions[i]);
    bytes[PART_HEAP] = fmax(bytes[PART_SHARED] - others, 0);
    bytes[PART_SHARED] = survey->job->overcounted_bytes ? NAN : fmin(others, bytes[PART_SHARED]);
}

static const char *split_malloc(struct survey *survey) {
    double *bytes = survey->job->account.bytes;
    if (!survey->is_known[PART_MALLOC])
        return survey->space.memory_fd < 0 ? no_ptrace : other_malloc;
    double free_bytes = glibc_free_bytes(&survey->space, &survey->malloc);
    if (isnan(free_bytes)) {
        bytes[PART_MALLOC] = NAN;
        return survey->space.is_late ? too_large : unsteady;
    }
    bytes[PART_MALLOC_FREE] = fmin(free_bytes, bytes[PART_MALLOC]);
    bytes[PART_MALLOC] -= bytes[PART_MALLOC_FREE];
    return NULL;
}

static double unexplained_bytes(const struct memory_account *account) {
    double bytes = account->rss_bytes;
    for (int part = 0; part < PART_OTHER; part++)
        bytes -= isnan(account->bytes[part]) ? 0 : account->bytes[part];
    return bytes;
}

/* A direct buffer comes from malloc, and is resident because the JVM fills it with zeros. */
static void use_gauges(struct account_job *job, const struct procfs_status *status) {
    double *bytes = job->account.bytes;
    double heap_bytes = status->rss_bytes - status->shmem_bytes - job->offheap_rss_bytes;
    if (isnan(bytes[PART_HEAP]) && heap_bytes > bytes[PART_SHARED] &&
        heap_bytes <= unexplained_bytes(&job->account))
        bytes[PART_HEAP] = heap_bytes;
    double room = isnan(bytes[PART_MALLOC]) ? unexplained_bytes(&job->account) : bytes[PART_MALLOC];
    if (job->direct_bytes <= room && (!status->swap_bytes || !job->direct_bytes)) {
        bytes[PART_DIRECT] = job->direct_bytes;
        bytes[PART_MALLOC] -= job->direct_bytes;
    }
}

static const char *survey_process(struct account_job *job, double anonymous_bytes) {
    struct survey survey = {.job = job};
    const char *unknown_why = no_maps;
    if (space_open(&survey.space, job->pid, job->layout != HEAP_HOTSPOT, job->cpu_ns)) {
        claim_all(&survey);
        split_zgc_heap(&survey);
        unknown_why = too_large;
        if (!survey.space.is_late && !survey.space.is_incomplete) {
            total_claims(&survey, anonymous_bytes);
            unknown_why = split_malloc(&survey);
        }
    }
    space_close(&survey.space);
    return unknown_why;
}

void account_take(void *data) {
    struct account_job *job = data;
    struct memory_account *account = &job->account;
    *account = memory_account_unknown();
    for (int part = 0; part < MEMORY_PARTS; part++)
        job->limit_bytes[part] = NAN;
    struct procfs_status status;
    if (!procfs_read_status(job->pid, &status) || isnan(job->overcounted_bytes)) {
        job->unknown_why = no_maps;
        return;
    }
    account->rss_bytes = status.rss_bytes - job->overcounted_bytes;
    account->bytes[PART_SHARED] = status.shmem_bytes - job->overcounted_bytes;
    account->bytes[PART_FILES] = status.rss_bytes - status.anon_bytes - status.shmem_bytes;
    job->unknown_why = survey_process(job, status.anon_bytes);
    use_gauges(job, &status);
    /* The process may have grown since its RSS was read. */
    double other_bytes = unexplained_bytes(account);
    account->rss_bytes -= fmin(other_bytes, 0);
    account->bytes[PART_OTHER] = other_bytes < 0 ? 0 : other_bytes;
}
