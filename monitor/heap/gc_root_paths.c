#include "heap/gc_root_paths.h"

#include <stdlib.h>

/* How unlikely a reference is to be the owner's. One is followed only when all of lower ranks have
 * been. */
enum rank {
    RANK_FIELD,
    RANK_IN_USE,  /* from a thread or its stack, to one of the application's objects */
    RANK_PENDING, /* to a timer, a queue, or what waits in one */
    RANK_THREAD,  /* other references from threads, and those that keep a duplicate loader */
    RANKS
};

/* The objects that wait for their rank's turn. */
struct waiting {
    uint32_t *objects;
    size_t count, capacity, done;
};

/* A breadth-first search, with paths->order as its queue. */
struct search {
    struct gc_root_paths *paths;
    const struct hprof *dump;
    struct heap_job *job;
    enum reachability reach;
    uint32_t found, done;
    struct waiting waiting[RANKS];
};

static void visit(struct search *search, uint32_t object, uint32_t holder, uint32_t position) {
    struct gc_root_paths *paths = search->paths;
    if (object == NO_INDEX || paths->reach[object] & REACH_MASK)
        return;
    paths->reach[object] |= search->reach;
    if (paths->holder) {
        paths->holder[object] = holder;
        paths->position[object] = position;
    }
    paths->order[search->found++] = object;
}

static enum rank rank_of(const struct hprof *dump, uint32_t object, uint32_t holder,
                         enum ref_kind kind) {
    bool is_from_thread =
        holder == NO_INDEX ? kind == ROOT_STACK : object_roles(dump, holder) & ROLE_THREAD;
    if (object < dump->class_count)
        return dump->types[object].roles & ROLE_DUPLICATE && (kind == REF_CLASS || is_from_thread)
                   ? RANK_THREAD
               : kind == ROOT_STACK ? RANK_IN_USE
                                    : RANK_FIELD;
    unsigned roles = object_roles(dump, object);
    if (!is_from_thread)
        return roles & ROLE_PENDING && holder != NO_INDEX ? RANK_PENDING : RANK_FIELD;
    /* An application that has its own loader may have no other root. */
    if (roles & ROLE_LOADER && holder != NO_INDEX)
        return type_roles_find_duplicate(dump, object_id(dump, object)) == NO_INDEX ? RANK_FIELD
                                                                                    : RANK_THREAD;
    if (roles & ROLE_THREAD && holder != NO_INDEX)
        return RANK_FIELD;
    if (roles & (ROLE_JDK | ROLE_COLLECTION | ROLE_DUPLICATE))
        return RANK_THREAD;
    return roles & ROLE_PENDING ? RANK_PENDING : RANK_IN_USE;
}

/* Visits the object now, or has it wait. Of the references of one rank, the first one counts. */
static bool offer(struct search *search, uint32_t object, uint32_t holder, uint32_t position,
                  enum ref_kind kind) {
    struct gc_root_paths *paths = search->paths;
    if (object == NO_INDEX || paths->reach[object] & REACH_MASK)
        return true;
    enum rank rank = paths->holder && search->reach == REACH_STRONG
                         ? rank_of(search->dump, object, holder, kind)
                         : RANK_FIELD;
    if (rank == RANK_FIELD) {
        visit(search, object, holder, position);
        return true;
    }
    unsigned earlier = paths->reach[object] >> REACH_RANK_SHIFT;
    struct waiting *waiting = &search->waiting[rank];
    if (earlier && earlier <= rank)
        return true;
    if (!job_grow(search->job, &waiting->objects, waiting->count, &waiting->capacity,
                  sizeof object))
        return false;
    waiting->objects[waiting->count++] = object;
    paths->reach[object] ^= (uint8_t)((earlier ^ rank) << REACH_RANK_SHIFT);
    paths->holder[object] = holder;
    paths->position[object] = position;
    return true;
}

static bool add_root(struct search *search, uint32_t object, enum ref_kind kind) {
    if (object != NO_INDEX)
        search->paths->reach[object] |= REACH_IS_ROOT;
    return offer(search, object, NO_INDEX, kind, kind);
}

static const char stage_following[] = "following references";

PREFETCHER prefetch_targets(const struct search *search, const struct refs *refs, uint32_t at) {
    if (at + PREFETCH_FAR >= refs->count)
        return;
    id_table_prefetch(&search->dump->index, refs_id(search->dump, refs, at + PREFETCH_FAR));
    uint32_t target = refs_target(search->dump, refs, at + PREFETCH_MIDDLE);
    if (target != NO_INDEX)
        __builtin_prefetch(&search->paths->reach[target]);
}

static bool visit_references(struct search *search, uint32_t object) {
    const struct hprof *dump = search->dump;
    struct refs refs = object_refs(dump, object);
    for (uint32_t at = 0; at <= refs.count; at++) {
        if (!job_tick_within(search->job, stage_following, at, search->done, dump->object_count))
            return false;
        prefetch_targets(search, &refs, at);
        enum ref_kind kind = refs_kind(&refs, at);
        if ((search->reach != REACH_STRONG || kind != REF_WEAK) &&
            !offer(search, refs_target(dump, &refs, at), object, at, kind))
            return false;
    }
    return true;
}

PREFETCHER prefetch_queue(const struct search *search) {
    const struct gc_root_paths *paths = search->paths;
    const uint32_t *next = paths->order + search->done;
    objects_prefetch(search->dump, next, search->found - search->done);
    if (search->found - search->done <= PREFETCH_NEAR)
        return;
    struct refs refs = object_refs(search->dump, next[PREFETCH_NEAR]);
    for (uint32_t at = 0; at < refs.count && at < PREFETCH_NEAR; at++)
        id_table_prefetch(&search->dump->index, refs_id(search->dump, &refs, at));
}

static bool tick(const struct search *search, const char *stage, uint32_t iteration) {
    return job_tick(search->job, stage, iteration, search->dump->object_count);
}

static bool drain_queue(struct search *search) {
    for (; search->done < search->found; search->done++) {
        prefetch_queue(search);
        if (!tick(search, stage_following, search->done) ||
            !visit_references(search, search->paths->order[search->done]))
            return false;
    }
    return true;
}

static bool search_from_roots(struct search *search, bool stack_roots) {
    const struct hprof *dump = search->dump;
    for (size_t i = 0; i < dump->roots.count; i++)
        if ((root_kind(dump->roots.items[i]) == ROOT_STACK) == stack_roots &&
            !add_root(search, object_find(dump, dump->roots.items[i].id),
                      root_kind(dump->roots.items[i])))
            return false;
    /* A dump lists the bootstrap loader's classes as roots, but not their array classes. */
    for (uint32_t i = 0; !stack_roots && i < dump->class_count; i++)
        if (dump->types[i].element && !dump->types[i].loader_id)
            add_root(search, i, ROOT_SYSTEM);
    return drain_queue(search);
}

/* Takes the waiting objects one at a time. Where only timers lead to a cache, the first timer's
 * object then leads to the cache, which gets all the others. */
static bool search_waiting(struct search *search) {
    struct gc_root_paths *paths = search->paths;
    for (enum rank rank = RANK_IN_USE; rank < RANKS;) {
        struct waiting *waiting = &search->waiting[rank];
        if (waiting->done == waiting->count) {
            waiting->done = waiting->count = 0;
            rank++;
            continue;
        }
        do {
            uint32_t object = waiting->objects[waiting->done++];
            visit(search, object, paths->holder[object], paths->position[object]);
        } while (rank == RANK_IN_USE && waiting->done < waiting->count);
        if (!drain_queue(search))
            return false;
        rank = RANK_IN_USE;
    }
    return true;
}

static bool search_weak_references(struct search *search) {
    const struct hprof *dump = search->dump;
    search->reach = REACH_WEAK;
    for (uint32_t object = 0; object < dump->object_count; object++) {
        if (!tick(search, "finding weak references", object))
            return false;
        if (dump->types[object_type(dump, object)].has_weak_slot &&
            (search->paths->reach[object] & REACH_MASK) == REACH_STRONG &&
            !visit_references(search, object))
            return false;
    }
    return drain_queue(search);
}

/* Unreachable objects that nothing refers to act as roots. After them, only cycles and what they
 * refer to are left. */
static bool search_unreachable(struct search *search) {
    const struct hprof *dump = search->dump;
    uint8_t *reach = search->paths->reach;
    search->reach = REACH_NONE;
    search->paths->reachable_count = search->found;
    for (uint32_t object = 0; object < dump->object_count; object++) {
        if (!tick(search, "reading garbage", object))
            return false;
        if (reach[object] & REACH_MASK)
            continue;
        struct refs refs = object_refs(dump, object);
        for (uint32_t at = 0; at <= refs.count; at++) {
            if (!job_tick_within(search->job, "reading garbage", at, object, dump->object_count))
                return false;
            uint32_t target = refs_target(dump, &refs, at);
            if (target != NO_INDEX)
                reach[target] |= REACH_IS_REFERRED_TO;
        }
    }
    for (uint32_t object = 0; object < dump->object_count; object++) {
        if (!tick(search, "finding unreachable objects", object))
            return false;
        if (!reach[object])
            add_root(search, object, ROOT_NONE);
    }
    if (!drain_queue(search))
        return false;
    for (uint32_t object = 0; search->found < dump->object_count; object++)
        if (!(reach[object] & REACH_MASK)) {
            add_root(search, object, ROOT_NONE);
            if (!drain_queue(search))
                return false;
        }
    return true;
}

bool gc_root_paths_find(struct gc_root_paths *paths, const struct hprof *dump,
                        struct heap_job *job) {
    paths->reach = job_calloc(job, dump->object_count, sizeof *paths->reach);
    paths->order = job_calloc(job, dump->object_count, sizeof *paths->order);
    if (job_needs_paths(job) &&
        (!(paths->holder = job_calloc(job, dump->object_count, sizeof *paths->holder)) ||
         !(paths->position = job_calloc(job, dump->object_count, sizeof *paths->position))))
        return false;
    struct search search = {.paths = paths, .dump = dump, .job = job, .reach = REACH_STRONG};
    /* Stack roots come second, so that a thread which is using a leaking list does not hide the
     * field that holds the list. */
    bool ok = paths->reach && paths->order && search_from_roots(&search, false) &&
              search_from_roots(&search, true) && search_waiting(&search);
    for (size_t i = 0; i < RANKS; i++)
        free(search.waiting[i].objects);
    return ok && search_weak_references(&search) && search_unreachable(&search);
}

uint32_t gc_root_paths_length(const struct gc_root_paths *paths, uint32_t object) {
    uint32_t length = 0;
    for (; object != NO_INDEX; object = paths->holder[object])
        length++;
    return length;
}

void gc_root_paths_trim(struct gc_root_paths *paths) {
    free(paths->order);
    free(paths->holder);
    free(paths->position);
    *paths = (struct gc_root_paths){.reach = paths->reach};
}
