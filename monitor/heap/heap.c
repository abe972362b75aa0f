#include "heap/heap.h"

#include "heap/abandoned_loaders.h"
#include "heap/gc_root_paths.h"
#include "heap/hprof_file.h"
#include "heap/hprof_parser.h"
#include "heap/layout_inference.h"
#include "heap/live_dump.h"
#include "heap/sites.h"
#include "host/headroom.h"

#include <stdlib.h>

struct heap {
    struct hprof dump;
    struct field_layout layout;
    struct gc_root_paths paths;
    const char *caveat;
    struct vector classes;
    struct suspects suspects;
    struct chains *chains; /* NULL unless the job wants them */
};

struct analysis {
    struct heap *heap;
    struct heap_job *job;
    bool ok;
};

static bool find_owners(struct heap *heap, struct heap_job *job) {
    struct sites sites = {.dump = &heap->dump, .layout = &heap->layout, .paths = &heap->paths};
    bool ok = (!job->wants_suspects || abandoned_loaders_find(&heap->dump, &heap->paths, job)) &&
              sites_build(&sites, job) &&
              (!job->wants_suspects || suspects_find(&heap->suspects, &sites, job)) &&
              (!job->diff || heap_diff_add_holders(job->diff, &sites, job));
    sites_free(&sites);
    return ok;
}

static bool run_stages(struct heap *heap, struct heap_job *job) {
    struct hprof *dump = &heap->dump;
    if (!hprof_parse(dump, job) || !object_index_build(dump, job) ||
        (job_needs_paths(job) && !type_roles_assign(dump, job)) ||
        !gc_root_paths_find(&heap->paths, dump, job))
        return false;
    heap->caveat = layout_inference_complete(&heap->layout, dump);
    if ((job->wants_suspects || job->diff) && !find_owners(heap, job))
        return false;
    if (!job->wants_chains)
        gc_root_paths_trim(&heap->paths);
    if (job->wants_classes &&
        !class_histogram_build(&heap->classes, dump, &heap->layout, heap->paths.reach, job))
        return false;
    if (job->diff)
        heap_diff_add_classes(job->diff, &heap->classes);
    return !job->wants_chains ||
           (heap->chains = chains_build(dump, &heap->layout, &heap->paths, job));
}

static void run_analysis(void *context) {
    struct analysis *analysis = context;
    analysis->ok = run_stages(analysis->heap, analysis->job);
}

static bool fail_changed(struct heap_job *job) {
    job->is_bad_input = job->path != NULL;
    return error_set(&job->error, "try again when nothing writes to it", HPROF_CHANGED_MESSAGE);
}

struct heap *heap_analyse(struct heap_job *job) {
    struct heap *heap = xcalloc(1, sizeof *heap);
    struct analysis analysis = {heap, job, false};
    job->is_bad_input = false;
    headroom_raise_oom_score();
    int fd = job->path ? hprof_file_open(job) : live_dump_take(job, &heap->layout);
    if (fd >= 0 && hprof_file_map(&heap->dump, fd, job) &&
        !hprof_file_read(&heap->dump, run_analysis, &analysis))
        analysis.ok = fail_changed(job);
    if (analysis.ok)
        return heap;
    job->is_bad_input &= job->path != NULL;
    heap_free(heap);
    return NULL;
}

void heap_free(struct heap *heap) {
    if (!heap)
        return;
    chains_free(heap->chains);
    suspects_free(&heap->suspects);
    vector_free_items(&heap->classes);
    vector_free(&heap->classes);
    gc_root_paths_trim(&heap->paths);
    free(heap->paths.reach);
    hprof_file_close(&heap->dump);
    free(heap);
}

static bool has_changed(const struct heap *heap) {
    return heap->chains && chains_have_lost_dump(heap->chains);
}

bool heap_check(const struct heap *heap, struct heap_job *job) {
    return !has_changed(heap) || fail_changed(job);
}

const char *heap_caveat(const struct heap *heap) {
    return has_changed(heap) ? HPROF_CHANGED_MESSAGE : heap->caveat;
}

const struct vector *heap_classes(const struct heap *heap) {
    return &heap->classes;
}

const struct vector *heap_chains(const struct heap *heap) {
    static const struct vector empty;
    return heap->chains ? chains_classes(heap->chains) : &empty;
}

const struct suspects *heap_suspects(const struct heap *heap) {
    return &heap->suspects;
}

const struct heap_chain_row *heap_find_instance(const struct heap *heap, uint64_t id) {
    return chains_find_instance(heap->chains, id);
}
