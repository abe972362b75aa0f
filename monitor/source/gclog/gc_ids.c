#include "source/gclog/gc_ids.h"

static void give_up(struct gc_ids *ids, int kept) {
    uint64_t overdue = ids->awaited >> kept << kept;
    ids->missing += (uint64_t)__builtin_popcountll(overdue);
    ids->awaited &= ~overdue;
}

void gc_ids_add(struct gc_ids *ids, uint64_t id) {
    if (ids->has_any && id <= ids->highest) {
        if (ids->highest - id < GC_IDS_MAX_STEP)
            ids->awaited &= ~(UINT64_C(1) << (ids->highest - id));
        return;
    }
    uint64_t step = id - ids->highest;
    if (!ids->has_any || !ids->counts_gaps) {
        ids->awaited = 0;
    } else if (step > GC_IDS_MAX_STEP) {
        give_up(ids, 0);
        ids->missing += step - 1;
        ids->follows_gap = true;
    } else if (!ids->are_sparse) {
        ids->awaited = ids->awaited << step | ((UINT64_C(1) << step) - 2);
        give_up(ids, GC_IDS_MAX_STEP);
    }
    ids->second = ids->has_any && !ids->second ? id : ids->second;
    ids->first = ids->has_any ? ids->first : id;
    ids->highest = id;
    ids->has_any = true;
}

/* The first id may be that of a marking that began many GCs before. */
bool gc_ids_follow(const struct gc_ids *later, const struct gc_ids *earlier) {
    uint64_t second = later->second ? later->second : later->first + GC_IDS_MAX_STEP;
    return later->has_any && earlier->has_any && later->first <= earlier->highest + 1 &&
           earlier->highest <= second;
}

void gc_ids_finish(struct gc_ids *ids) {
    give_up(ids, 2);
}
