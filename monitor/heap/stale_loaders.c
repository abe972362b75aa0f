#include "heap/stale_loaders.h"

#include <stdlib.h>

enum {
    /* No more copies than this are taken to be wanted, where a field refers to the loaders. */
    MAX_WANTED_COPIES = 9,
    /* The same, where it has only objects of their classes. */
    MAX_WANTED_WITHOUT_LOADER = 2
};

struct candidate {
    struct stale_group group;
    uint32_t indirect; /* loaders that only their own objects lead to */
    bool is_by_thread;
    uint32_t number; /* among the stale groups, plus one */
};

struct duplicate {
    uint32_t entrance; /* the first of its objects on the loader's path, or NO_INDEX */
    struct candidate *candidate;
};

/* Returns the duplicate loader that the object is, or that defined it or its class. */
static uint32_t duplicate_of(const struct hprof *dump, uint32_t object) {
    const struct hprof_type *type =
        &dump->types[object < dump->class_count ? object : object_type(dump, object)];
    if (type->roles & ROLE_DUPLICATE)
        return type_roles_find_duplicate(dump, type->loader_id);
    return type->roles & ROLE_LOADER && object >= dump->class_count
               ? type_roles_find_duplicate(dump, object_id(dump, object))
               : NO_INDEX;
}

/* The paths of loaders in one linked list are long, so only their ends are searched. */
static uint32_t find_entrance(const struct sites *sites, uint32_t loader, uint32_t duplicate) {
    enum {
        MAX_STEPS = 256
    };
    uint32_t entrance = loader;
    for (uint32_t at = loader, i = 0; at != NO_INDEX && i < MAX_STEPS;
         at = sites->paths->holder[at], i++)
        if (duplicate_of(sites->dump, at) == duplicate)
            entrance = at;
    return entrance;
}

/* A stack may be using a loader that is still wanted, so it does not count. */
static bool is_kept_by_thread(const struct sites *sites, uint32_t entrance) {
    const struct site *site = &sites->items[sites->of_object[entrance]];
    if (site->holder->is_root)
        return sites->paths->position[entrance] == ROOT_THREAD;
    for (; site->parent != NO_INDEX && site->holder->roles & ROLE_JDK && !site->is_thread_local;
         site = &sites->items[site->parent])
        if (site->holder->roles & ROLE_THREAD || site->is_pending)
            return true;
    return site->is_thread_local || site->is_pending;
}

/* The JDK's nearest field is often a detail, such as a protection domain's. Its outermost one says
 * more. */
static const struct holder *keeper_of(const struct sites *sites, uint32_t site) {
    const struct holder *holder = sites_owner(sites, site);
    if (!(holder->roles & ROLE_JDK) || sites->items[site].is_pending)
        return holder;
    for (; site != NO_INDEX; site = sites->items[site].parent) {
        const struct holder *above = sites->items[site].holder;
        bool is_threads = above->roles & ROLE_THREAD && !(holder->roles & ROLE_THREAD);
        if (above->is_static || (is_threads && !above->is_root))
            holder = above;
    }
    return holder;
}

static void add_loader(struct map *candidates, const struct sites *sites, uint32_t number,
                       struct duplicate *duplicate) {
    const struct hprof *dump = sites->dump;
    struct id_pair pair = dump->duplicate_loaders.items[number];
    uint32_t loader = object_find(dump, pair.id);
    if (loader == NO_INDEX || (sites->paths->reach[loader] & REACH_MASK) != REACH_STRONG)
        return;
    duplicate->entrance = find_entrance(sites, loader, number);
    uint32_t site = sites->items[sites->of_object[duplicate->entrance]].structure;
    bool is_by_thread = is_kept_by_thread(sites, duplicate->entrance);
    const struct holder *holder =
        keeper_of(sites, is_by_thread ? sites->of_object[duplicate->entrance] : site);
    uint64_t key[2] = {(uintptr_t)holder, object_type(dump, loader)};
    struct candidate *candidate = map_get(candidates, key, sizeof key, sizeof *candidate);
    if (!candidate->group.loaders)
        candidate->group = (struct stale_group){.holder = holder,
                                                .type = object_type(dump, loader),
                                                .example = loader,
                                                .class = dump->types[pair.value].name};
    candidate->group.loaders++;
    candidate->indirect += duplicate->entrance != loader;
    candidate->is_by_thread |= is_by_thread;
    duplicate->candidate = candidate;
}

static int most_loaders_first(const void *left, const void *right) {
    const struct candidate *a = *(struct candidate *const *)left;
    const struct candidate *b = *(struct candidate *const *)right;
    int order = compare_numbers(b->group.loaders, a->group.loaders);
    return order ? order : compare_numbers(a->group.example, b->group.example);
}

/* Counts the reachable copies of the group's class, in it and outside it. */
static uint32_t count_copies(struct candidate *candidate, const struct hprof *dump,
                             const struct duplicate *duplicates) {
    uint32_t copies = 0;
    for (const struct hprof_type *type = dump->types; type < dump->types + dump->class_count;
         type++) {
        if (!(type->roles & ROLE_DUPLICATE) || strcmp(type->name, candidate->group.class) != 0)
            continue;
        const struct candidate *keeper =
            duplicates[type_roles_find_duplicate(dump, type->loader_id)].candidate;
        copies += keeper != NULL;
        candidate->group.other_copies += keeper && keeper != candidate;
    }
    return copies;
}

static void choose(struct stale_loaders *stale, const struct map *candidates,
                   const struct hprof *dump, const struct duplicate *duplicates) {
    struct vector sorted = {0};
    vector_add_all(&sorted, &candidates->values);
    if (sorted.count)
        qsort(sorted.items, sorted.count, sizeof *sorted.items, most_loaders_first);
    for (size_t i = 0, tried = 0; i < sorted.count && tried < MAX_STALE_GROUPS; i++) {
        struct candidate *candidate = sorted.items[i];
        if (!candidate->is_by_thread && candidate->group.loaders <= MAX_WANTED_COPIES &&
            candidate->indirect <= MAX_WANTED_WITHOUT_LOADER)
            continue;
        tried++;
        candidate->group.is_unique = count_copies(candidate, dump, duplicates) < 2;
        if (candidate->group.is_unique && !candidate->is_by_thread &&
            !type_roles_is_closed(dump, candidate->group.example))
            continue;
        candidate->group.is_direct = !candidate->is_by_thread && !candidate->indirect;
        stale->groups[stale->count++] = candidate->group;
        candidate->number = (uint32_t)stale->count;
    }
    vector_free(&sorted);
}

bool stale_loaders_find(struct stale_loaders *stale, const struct sites *sites, uint8_t *labels,
                        uint8_t unlabelled, struct heap_job *job) {
    const struct hprof *dump = sites->dump;
    struct duplicate *duplicates =
        job_calloc(job, dump->duplicate_loaders.count, sizeof *duplicates);
    struct map candidates = {0};
    stale->count = 0;
    if (!duplicates)
        return false;
    for (uint32_t i = 0; i < dump->duplicate_loaders.count; i++)
        add_loader(&candidates, sites, i, &duplicates[i]);
    choose(stale, &candidates, dump, duplicates);
    bool ok = true;
    for (size_t i = 0; ok && stale->count && i < sites->paths->reachable_count; i++) {
        uint32_t object = sites->paths->order[i], holder = sites->paths->holder[object];
        if (sites->of_object[object] == NO_INDEX)
            continue;
        uint32_t own = duplicate_of(dump, object);
        const struct candidate *candidate = own == NO_INDEX ? NULL : duplicates[own].candidate;
        if (candidate)
            labels[object] = candidate->number ? (uint8_t)(candidate->number - 1) : unlabelled;
        else if (holder != NO_INDEX)
            labels[object] = labels[holder];
        ok = job_tick(job, "measuring class loaders", i, sites->paths->reachable_count);
    }
    map_free(&candidates);
    free(duplicates);
    return ok;
}
