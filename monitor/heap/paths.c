#include "heap/paths.h"

#include <stdlib.h>

/* Breadth first, with `order` as the queue. */
struct search {
    struct paths *paths;
    const struct dump *dump;
    struct heap_job *job;
    enum reach reach;
    uint32_t found, done;
};

static void arrive(struct search *search, uint32_t object, uint32_t holder, uint32_t position) {
    struct paths *paths = search->paths;
    if (object == NO_INDEX || paths->reach[object] & REACH_MASK)
        return;
    paths->reach[object] |= search->reach;
    paths->holder[object] = holder;
    paths->position[object] = position;
    paths->order[search->found++] = object;
}

static void add_root(struct search *search, uint32_t object, enum hold hold) {
    arrive(search, object, NO_INDEX, hold);
    if (object != NO_INDEX)
        search->paths->reach[object] |= REACH_IS_ROOT;
}

static void follow(struct search *search, uint32_t object) {
    struct holder holder = holder_of(search->dump, object);
    for (uint32_t at = 0; at <= holder.count; at++)
        if (search->reach != REACH_STRONG || holder_hold(&holder, at) != HOLD_WEAK)
            arrive(search, holder_target(search->dump, &holder, at), object, at);
}

static bool tick(const struct search *search, const char *stage, uint32_t turn) {
    return job_tick(search->job, stage, turn, search->dump->object_count);
}

static bool spread(struct search *search) {
    for (; search->done < search->found; search->done++) {
        if (!tick(search, "following references", search->done))
            return false;
        follow(search, search->paths->order[search->done]);
    }
    return true;
}

static bool spread_from_roots(struct search *search, bool of_stacks) {
    const struct dump *dump = search->dump;
    for (size_t i = 0; i < dump->roots.count; i++)
        if ((dump->roots.items[i].value == HOLD_STACK) == of_stacks)
            add_root(search, object_find(dump, dump->roots.items[i].id),
                     (enum hold)dump->roots.items[i].value);
    /* A dump lists the bootstrap loader's classes as roots, but not their array classes. */
    for (uint32_t i = 0; !of_stacks && i < dump->class_count; i++)
        if (dump->types[i].element && !dump->types[i].loader_id)
            add_root(search, i, HOLD_SYSTEM);
    return spread(search);
}

static bool spread_weakly(struct search *search) {
    const struct dump *dump = search->dump;
    search->reach = REACH_WEAK;
    for (uint32_t object = 0; object < dump->object_count; object++) {
        if (!tick(search, "finding weak references", object))
            return false;
        if (dump->types[object_type(dump, object)].has_weak_slot &&
            (search->paths->reach[object] & REACH_MASK) == REACH_STRONG)
            follow(search, object);
    }
    return spread(search);
}

/* What nothing refers to stands in for a root. After that, only cycles and what they hold remain.
 */
static bool spread_to_the_rest(struct search *search) {
    const struct dump *dump = search->dump;
    uint8_t *reach = search->paths->reach;
    search->reach = REACH_NONE;
    for (uint32_t object = 0; object < dump->object_count; object++) {
        if (!tick(search, "reading garbage", object))
            return false;
        if (reach[object] & REACH_MASK)
            continue;
        struct holder holder = holder_of(dump, object);
        for (uint32_t at = 0; at <= holder.count; at++) {
            uint32_t target = holder_target(dump, &holder, at);
            if (target != NO_INDEX)
                reach[target] |= REACH_IS_REFERRED_TO;
        }
    }
    for (uint32_t object = 0; object < dump->object_count; object++) {
        if (!tick(search, "finding what nothing holds", object))
            return false;
        if (!reach[object])
            add_root(search, object, HOLD_NOTHING);
    }
    if (!spread(search))
        return false;
    for (uint32_t object = 0; search->found < dump->object_count; object++)
        if (!(reach[object] & REACH_MASK)) {
            add_root(search, object, HOLD_NOTHING);
            if (!spread(search))
                return false;
        }
    return true;
}

bool paths_find(struct paths *paths, const struct dump *dump, struct heap_job *job) {
    paths->reach = job_array(job, dump->object_count, sizeof *paths->reach);
    paths->order = job_array(job, dump->object_count, sizeof *paths->order);
    paths->holder = job_array(job, dump->object_count, sizeof *paths->holder);
    paths->position = job_array(job, dump->object_count, sizeof *paths->position);
    struct search search = {paths, dump, job, REACH_STRONG, 0, 0};
    /* Stacks come second: a thread that is using a leaking list must not hide the list's field. */
    return paths->reach && paths->order && paths->holder && paths->position &&
           spread_from_roots(&search, false) && spread_from_roots(&search, true) &&
           spread_weakly(&search) && spread_to_the_rest(&search);
}

void paths_free_chains(struct paths *paths) {
    free(paths->order);
    free(paths->holder);
    free(paths->position);
    *paths = (struct paths){.reach = paths->reach};
}
