#include "source/shm/closures.h"

#include "source/records.h"

enum {
    MAX_ATTEMPTS = 64
};

static size_t count_rows(const struct object *object) {
    const struct vmc_part *part = &object->header.parts[VMC_PART_CLOSURES];
    if (part->record_size < sizeof(struct vmc_closure_row))
        return 0;
    return part->capacity <= VMC_MAX_CLOSURES ? part->capacity : VMC_MAX_CLOSURES + 1;
}

static struct vmc_closure_row *row_at(const struct object *object, size_t index) {
    const struct vmc_part *part = &object->header.parts[VMC_PART_CLOSURES];
    return (void *)((char *)object->base + part->offset + index * part->record_size);
}

static uint64_t generation_of(struct vmc_closure_row *row) {
    /* Acquire pairs with the writer's release as it names the row, and so also covers the fold
     * before that. */
    return atomic_load_explicit(&row->generation, memory_order_acquire);
}

bool closures_are_counted(const struct object *object) {
    return count_rows(object) > 1 && generation_of(row_at(object, 1));
}

static struct closure_count *next_count(struct vm_sharing *sharing) {
    size_t old = sharing->closure_capacity;
    if (sharing->closure_count == old) {
        sharing->closure_capacity = old ? 2 * old : 8;
        sharing->closures =
            xreallocarray(sharing->closures, sharing->closure_capacity, sizeof *sharing->closures);
        memset(sharing->closures + old, 0,
               (sharing->closure_capacity - old) * sizeof *sharing->closures);
    }
    return &sharing->closures[sharing->closure_count++];
}

static void read_row(struct vmc_closure_row *row, uint64_t generation,
                     struct closure_count *count) {
    vmc_load_words(count->counters, row->counters, sizeof count->counters);
    /* The name is most of a row. Skipping it shortens the pass, so the writer disturbs it less
     * often. */
    if (generation != count->generation)
        vmc_load_words(&count->closure, row->closure, sizeof count->closure);
    /* Pairs with the writer's fence as it names the row: newer words imply a newer generation. */
    atomic_thread_fence(memory_order_acquire);
    count->is_counted = generation % 2 == 0 && generation_of(row) == generation;
    count->generation = count->is_counted ? generation : 0;
}

/* Returns false if a row was folded into the rest meanwhile. Its counts were then seen in neither.
 */
static bool read_once(const struct object *object, struct vm_sharing *sharing) {
    const struct vmc_ring *ring = &object->rings[VMC_PART_FOLDED];
    struct vmc_folded folded = {0};
    uint64_t folds = vmc_ring_head(ring), overflow[VMC_CLOSURE_COUNTERS];
    bool has_folded = folds == 0 || vmc_ring_read(ring, folds - 1, &folded, sizeof folded);
    sharing->closure_count = 0;
    for (size_t index = 1, rows = count_rows(object); index < rows; index++) {
        uint64_t generation = generation_of(row_at(object, index));
        /* Rows fill in order. */
        if (generation == 0)
            break;
        struct closure_count *count = next_count(sharing);
        read_row(row_at(object, index), generation, count);
        count->is_counted &= index != folded.row || generation != folded.generation;
    }
    vmc_load_words(overflow, row_at(object, 0)->counters, sizeof overflow);
    bool is_consistent = has_folded && vmc_ring_head(ring) == folds;
    for (int i = 0; i < VMC_CLOSURE_COUNTERS; i++)
        sharing->rest[i] =
            is_consistent ? plausible(overflow[i]) + plausible(folded.counters[i]) : NAN;
    return is_consistent;
}

void closures_read(const struct object *object, struct vm_sharing *sharing) {
    /* Row 0 holds the overflow, so it is used only once the others are taken. */
    if (!closures_are_counted(object))
        return;
    sharing->uses_pool = true;
    for (int attempt = 0; attempt < MAX_ATTEMPTS && !read_once(object, sharing);)
        attempt++;
}
