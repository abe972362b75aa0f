/* The table of `vmctop heap chains`: the chains of references from GC roots that keep each class's
 * instances alive. This is what finds the field that holds a leak. The rows form a tree. */
#ifndef HEAP_REFERENCE_CHAINS_H
#define HEAP_REFERENCE_CHAINS_H

#include "heap/job.h"

/* The levels of the tree, and what a row's `chain` holds on each. */
enum heap_level {
    HEAP_CLASS,    /* class@loader #id */
    HEAP_SHAPE,    /* every step, on one line */
    HEAP_INSTANCE, /* class #id */
    HEAP_STEP,     /* one step; its numbers are unknown */
    HEAP_REFERRER, /* like a shape, but it starts with any reference, and has no children */
    HEAP_MORE      /* a summary of the siblings that are not listed */
};

#define FIELD FIELD_MEMBER
struct heap_chain_row {
#include "heap/chain_fields.def"
    enum heap_level level;
    size_t position; /* among its siblings; this is the table's default order */
};
#undef FIELD

extern const struct table heap_chains_table;

/* `row` must be a row of the tree, not a copy. The first call creates the children, quickly, and
 * they last as long as the heap. A truncated list ends with a HEAP_MORE row. If the file has
 * changed, the only child is such a row that says so. */
const struct vector *heap_chain_children(const struct heap_chain_row *row);

/* Finds every reference to the objects of some rows, in one pass over the dump. The rows are all
 * classes, or one shape or instance. Returns false with the error set. */
bool heap_chain_find_referrers(const struct vector *rows, struct heap_job *job);
/* Returns the rows of level HEAP_REFERRER that were found for `row`, most instances first. They
 * last as long as the heap, and may end with a HEAP_MORE row. */
const struct vector *heap_chain_referrers(const struct heap_chain_row *row);

struct chains;
struct hprof;
struct field_layout;
struct gc_root_paths;

/* Returns NULL with the error set. The first three arguments must outlive the result. */
struct chains *chains_build(const struct hprof *dump, const struct field_layout *layout,
                            const struct gc_root_paths *paths, struct heap_job *job);
/* Returns the rows of level HEAP_CLASS. */
const struct vector *chains_classes(const struct chains *chains);
const struct heap_chain_row *chains_find_instance(struct chains *chains, uint64_t id);
bool chains_have_lost_dump(const struct chains *chains);
/* Accepts NULL. */
void chains_free(struct chains *chains);

#endif
