/* Analyses a JVM's heap from an HPROF dump: what fills it, and what keeps those objects alive.
 *
 * Any thread may use a heap, but only one at a time. All text in its rows is sanitised. */
#ifndef HEAP_HEAP_H
#define HEAP_HEAP_H

#include "heap/class_histogram.h"
#include "heap/heap_diff.h"
#include "heap/job.h"
#include "heap/reference_chains.h"
#include "heap/suspects.h"

#define HEAP_SECOND_PAUSE "If memory or disk is short, a class histogram pauses it once more."

struct heap;

/* Returns NULL on failure, with job->error set. From the first call on, the OOM killer picks this
 * process before any other. */
struct heap *heap_analyse(struct heap_job *job);
/* Frees all rows too. Accepts NULL. */
void heap_free(struct heap *heap);

/* Fails if the file changed before heap_chain_children had read all that it needed. */
bool heap_check(const struct heap *heap, struct heap_job *job);

/* Returns a warning about the accuracy of the figures, or NULL. */
const char *heap_caveat(const struct heap *heap);

/* Returns heap_class_rows, largest retained size first, if the job had wants_classes. */
const struct vector *heap_classes(const struct heap *heap);

/* Returns the heap_chain_rows of level HEAP_CLASS, most instances first, if the job had
 * wants_chains. */
const struct vector *heap_chains(const struct heap *heap);
/* Returns a row of level HEAP_INSTANCE, or NULL if no object has the id. Needs wants_chains. */
const struct heap_chain_row *heap_find_instance(const struct heap *heap, uint64_t id);

/* Needs wants_suspects. */
const struct suspects *heap_suspects(const struct heap *heap);

#endif
