/* Groups reference chains by shape, and describes them in words. Chains that take the same steps
 * through the same classes have the same shape. Array indexes are ignored and repetitions are
 * folded; otherwise every node of a list would have its own shape. */
#ifndef HEAP_CHAIN_SHAPES_H
#define HEAP_CHAIN_SHAPES_H

#include "heap/gc_root_paths.h"

/* The reference from an object's holder to the object. */
struct chain_step {
    enum ref_kind kind;
    uint32_t type;     /* the holder's type, or the holder itself if it is a class */
    uint32_t position; /* the slot or the array index; NO_INDEX if it varies */
};

/* All indexes of an array count as one step. */
static inline uint32_t step_slot(struct chain_step step) {
    return step.kind == REF_ELEMENT ? 0 : step.position;
}

enum {
    /* A longer shape keeps only the steps at its two ends. */
    MAX_SHAPE_STEPS = 48
};

/* A shape is the holder's shape plus one step. */
struct shape {
    struct chain_step step;
    uint32_t parent;    /* NO_INDEX at a root */
    uint32_t canonical; /* itself, or the shorter shape that it repeats */
    uint64_t links;     /* for REF_LINK: a bit for each slot that was followed */
    uint16_t length;
    bool repeats;
};

struct shapes {
    struct shape *items;
    size_t count;
    uint32_t *of_object;
};

/* Zero `shapes` first, and free its arrays even after a failure. */
bool shapes_build(struct shapes *shapes, const struct hprof *dump,
                  const struct gc_root_paths *paths, struct heap_job *job);

/* Returns the step that the reference at `position` of an object takes. A root is from NO_INDEX,
 * with its kind as the position. */
struct chain_step shapes_step(const struct hprof *dump, uint32_t from, uint32_t position);

/* These return text that the caller frees. A single step includes the holder's id. */
char *shapes_describe(const struct hprof *dump, const struct shapes *shapes, uint32_t shape);
char *shapes_describe_step(const struct hprof *dump, const struct gc_root_paths *paths,
                           uint32_t object);
/* Describes `step`, and then `shape` unless it is NO_INDEX. */
char *shapes_describe_from(const struct hprof *dump, const struct shapes *shapes,
                           struct chain_step step, uint32_t shape);
/* Describes a reference and the shape of its holder, without building all other shapes. Returns
 * NULL with the error set. */
char *shapes_describe_reference(const struct hprof *dump, const struct gc_root_paths *paths,
                                uint32_t object, uint32_t position, struct heap_job *job);

#endif
