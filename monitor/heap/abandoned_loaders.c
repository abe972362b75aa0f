#include "heap/abandoned_loaders.h"

#include "heap/thread_name.h"
#include "util/map.h"

#include <stdlib.h>

enum {
    MAX_CANDIDATES = 64,
    /* A loader with this many classes, and most of all, is the application's own. */
    MIN_APPLICATION_CLASSES = 100
};

struct candidate {
    uint32_t loader, classes, example;
};

/* A search of the heap that does not go through threads. */
struct search {
    const struct hprof *dump;
    const struct gc_root_paths *paths;
    struct candidate candidates[MAX_CANDIDATES]; /* those that it has not reached */
    size_t count;
    uint8_t *is_seen;
    uint32_t *queue, found;
};

static struct candidate *find_candidate(struct search *search, uint32_t loader) {
    for (size_t i = 0; i < search->count; i++)
        if (search->candidates[i].loader == loader)
            return &search->candidates[i];
    return NULL;
}

static void acquit(struct search *search, uint32_t loader) {
    struct candidate *candidate = find_candidate(search, loader);
    if (candidate)
        *candidate = search->candidates[--search->count];
}

static bool could_be_abandoned(const struct hprof *dump, const struct gc_root_paths *paths,
                               uint32_t loader) {
    if (loader == NO_INDEX || (paths->reach[loader] & REACH_MASK) != REACH_STRONG ||
        (object_roles(dump, loader) & ROLE_JDK &&
         strcmp(dump->types[object_type(dump, loader)].name, "java.net.URLClassLoader") != 0))
        return false;
    uint32_t at = loader;
    for (int i = 0; i < MAX_STEPS_UP && paths->holder[at] != NO_INDEX; i++)
        at = paths->holder[at];
    return paths->holder[at] == NO_INDEX &&
           (paths->position[at] == ROOT_THREAD || paths->position[at] == ROOT_STACK);
}

static void list_candidates(struct search *search) {
    const struct hprof *dump = search->dump;
    uint32_t all = 0;
    for (uint32_t i = 0; i < dump->class_count; i++) {
        if (dump->types[i].roles & (ROLE_JDK | ROLE_DUPLICATE))
            continue;
        all++;
        uint32_t loader = object_find(dump, dump->types[i].loader_id);
        struct candidate *known = find_candidate(search, loader);
        if (known)
            known->classes++;
        else if (search->count < MAX_CANDIDATES && could_be_abandoned(dump, search->paths, loader))
            search->candidates[search->count++] = (struct candidate){loader, 1, i};
    }
    for (size_t i = search->count; i--;) {
        struct candidate each = search->candidates[i];
        if (each.classes >= MIN_APPLICATION_CLASSES && 2 * each.classes > all)
            acquit(search, each.loader);
    }
}

static uint32_t main_thread(const struct hprof *dump) {
    for (const struct id_pair *root = dump->roots.items;
         root < dump->roots.items + dump->roots.count; root++) {
        uint32_t thread = root_kind(*root) == ROOT_THREAD ? object_find(dump, root->id) : NO_INDEX;
        char *name = thread_name_of(dump, thread);
        bool is_main = name && strcmp(name, "main") == 0;
        free(name);
        if (is_main)
            return thread;
    }
    return NO_INDEX;
}

/* Returns the candidate that a thread was started for, or NULL. From JDK 19 on, a thread's task is
 * in its `holder`. */
static struct candidate *candidate_of_thread(struct search *search, uint32_t thread) {
    const struct hprof *dump = search->dump;
    uint32_t holder = object_field(dump, thread, "holder");
    const uint32_t code[] = {thread, object_field(dump, thread, "target"),
                             holder == NO_INDEX ? NO_INDEX : object_field(dump, holder, "task")};
    struct candidate *found = NULL;
    for (size_t i = 0; !found && i < COUNT_OF(code); i++)
        if (code[i] != NO_INDEX)
            found = find_candidate(
                search, object_find(dump, dump->types[object_type(dump, code[i])].loader_id));
    return found;
}

/* A program that keeps a plugin's thread can still stop it. Every thread is in its group's array.
 * `referrer` is NO_INDEX for a stack. */
static void see_kept_thread(struct search *search, uint32_t referrer, uint32_t object) {
    const struct hprof *dump = search->dump;
    if (object == NO_INDEX || !(object_roles(dump, object) & ROLE_THREAD))
        return;
    uint32_t owner = referrer == NO_INDEX ? NO_INDEX : search->paths->holder[referrer];
    const struct candidate *candidate = candidate_of_thread(search, object);
    if (candidate && (owner == NO_INDEX ||
                      !type_extends(dump, object_type(dump, owner), "java.lang.ThreadGroup")))
        acquit(search, candidate->loader);
}

static void visit(struct search *search, uint32_t object) {
    if (object == NO_INDEX || search->is_seen[object])
        return;
    search->is_seen[object] = true;
    unsigned roles = object_roles(search->dump, object);
    if (roles & ROLE_LOADER)
        acquit(search, object);
    if (!(roles & ROLE_THREAD))
        search->queue[search->found++] = object;
}

/* A stack that has a loader is using it, unless the thread is the loader's own. */
static void visit_roots(struct search *search) {
    const struct hprof *dump = search->dump;
    const struct id_pair *first = dump->roots.items, *end = first + dump->roots.count;
    struct map own_threads = {0};
    for (const struct id_pair *root = first; root < end; root++) {
        uint32_t thread = root_kind(*root) == ROOT_THREAD ? object_find(dump, root->id) : NO_INDEX;
        uint32_t serial = root_thread_serial(*root);
        if (thread != NO_INDEX && candidate_of_thread(search, thread))
            map_get(&own_threads, &serial, sizeof serial, 1);
    }
    for (const struct id_pair *root = first; root < end; root++) {
        uint32_t serial = root_thread_serial(*root);
        bool is_stack = root_kind(*root) == ROOT_STACK;
        if (is_stack && map_find(&own_threads, &serial, sizeof serial))
            continue;
        uint32_t object = object_find(dump, root->id);
        if (is_stack)
            see_kept_thread(search, NO_INDEX, object);
        visit(search, object);
    }
    map_free(&own_threads);
}

static bool follow_references(struct search *search, struct heap_job *job) {
    static const char stage[] = "checking class loaders";
    const struct hprof *dump = search->dump;
    for (uint32_t done = 0; search->count && done < search->found; done++) {
        if (!job_tick(job, stage, done, dump->object_count))
            return false;
        objects_prefetch(dump, search->queue + done, search->found - done);
        struct refs refs = object_refs(dump, search->queue[done]);
        for (uint32_t at = 0; at <= refs.count; at++) {
            if (!job_tick_within(job, stage, at, done, dump->object_count))
                return false;
            uint32_t target =
                refs_kind(&refs, at) == REF_WEAK ? NO_INDEX : refs_target(dump, &refs, at);
            see_kept_thread(search, search->queue[done], target);
            visit(search, target);
        }
    }
    return true;
}

/* A launcher leaves its application to threads too. It then ends, or gives the loader to its main
 * thread. */
bool abandoned_loaders_find(struct hprof *dump, const struct gc_root_paths *paths,
                            struct heap_job *job) {
    struct search search = {.dump = dump, .paths = paths};
    list_candidates(&search);
    uint32_t launcher = search.count ? main_thread(dump) : NO_INDEX;
    if (launcher == NO_INDEX)
        return true;
    bool ok = (search.is_seen = job_calloc(job, dump->object_count, 1)) &&
              (search.queue = job_calloc(job, dump->object_count, sizeof *search.queue));
    if (ok) {
        visit(&search, object_field(dump, launcher, "contextClassLoader"));
        visit_roots(&search);
        ok = follow_references(&search, job);
    }
    for (size_t i = 0; ok && i < search.count; i++)
        ok = type_roles_add_duplicate(dump, object_id(dump, search.candidates[i].loader),
                                      search.candidates[i].example, job);
    type_roles_mark_duplicates(dump);
    free(search.is_seen);
    free(search.queue);
    return ok;
}
