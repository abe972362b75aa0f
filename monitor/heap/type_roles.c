#include "heap/type_roles.h"

#include "util/java_names.h"

#include <stdlib.h>

/* Subclasses inherit these. */
static const struct {
    const char *name;
    unsigned roles;
} bases[] = {{"java.util.AbstractCollection", ROLE_COLLECTION},
             {"java.util.AbstractMap", ROLE_COLLECTION},
             {"java.util.Dictionary", ROLE_COLLECTION},
             {"java.util.concurrent.atomic.AtomicReferenceArray", ROLE_COLLECTION},
             {"java.lang.ref.Reference", ROLE_COLLECTION},
             {"java.lang.ref.PhantomReference", ROLE_PENDING},
             {"java.lang.ref.FinalReference", ROLE_PENDING | ROLE_FINALIZER},
             {"java.lang.ThreadLocal$ThreadLocalMap", ROLE_COLLECTION},
             {"java.lang.ThreadLocal$ThreadLocalMap$Entry", ROLE_LOCAL_ENTRY},
             {"java.util.concurrent.FutureTask", ROLE_PENDING},
             {"java.util.concurrent.ForkJoinTask", ROLE_PENDING},
             {"java.lang.Thread", ROLE_THREAD},
             {"java.lang.Thread$FieldHolder", ROLE_THREAD},
             {"java.lang.ClassLoader", ROLE_LOADER}};

static const char *const pending_words[] = {"Queue", "Deque",   "Expiry",  "Wheel",
                                            "Timer", "Timeout", "Schedul", "Cleaner"};
/* For the collections of libraries that only implement the JDK's interfaces. */
static const char *const collection_endings[] = {"HashMap",   "HashSet",    "TreeMap",   "Multimap",
                                                 "ArrayList", "LinkedList", "ArrayQueue"};
static const char *const collection_packages[] = {"java.util.", "java.util.concurrent.",
                                                  "java.util.concurrent.atomic."};

static const char *simple_name(const char *name) {
    const char *dot = strrchr(name, '.');
    return dot ? dot + 1 : name;
}

/* Executors and timers are in those packages too, but their fields are worth naming. */
static bool is_named_like_a_collection(const char *name) {
    const char *simple = simple_name(name);
    size_t length = strlen(name), package = (size_t)(simple - name);
    for (size_t i = 0; i < COUNT_OF(collection_endings); i++) {
        size_t ending = strlen(collection_endings[i]);
        if (length >= ending && strcmp(name + length - ending, collection_endings[i]) == 0)
            return true;
    }
    bool is_runner = (strstr(simple, "Executor") || strstr(simple, "Pool") ||
                      strstr(simple, "Timer") || strstr(simple, "Thread")) &&
                     !strstr(simple, "Future") && !strstr(simple, "Adapter");
    for (size_t i = 0; !is_runner && i < COUNT_OF(collection_packages); i++)
        if (strlen(collection_packages[i]) == package &&
            strncmp(name, collection_packages[i], package) == 0)
            return true;
    return false;
}

static unsigned inheritable_roles(const char *name) {
    unsigned roles = 0;
    for (size_t i = 0; i < COUNT_OF(bases); i++)
        if (strcmp(name, bases[i].name) == 0)
            roles |= bases[i].roles;
    for (size_t i = 0; i < COUNT_OF(pending_words); i++)
        if (strstr(simple_name(name), pending_words[i]))
            roles |= ROLE_PENDING;
    return roles;
}

static bool assign_by_name(struct hprof *dump, struct heap_job *job) {
    uint8_t *inheritable = job_calloc(job, dump->type_count, sizeof *inheritable);
    if (!inheritable)
        return false;
    for (size_t i = 0; i < dump->type_count; i++)
        inheritable[i] = (uint8_t)inheritable_roles(dump->types[i].name);
    for (uint32_t i = 0; i < dump->type_count; i++) {
        struct hprof_type *type = &dump->types[i];
        unsigned roles = 0;
        for (uint32_t at = i; at != NO_INDEX && !type->element; at = dump->types[at].super)
            roles |= inheritable[at];
        if (type->element ? type->element == BASIC_OBJECT : is_named_like_a_collection(type->name))
            roles |= ROLE_COLLECTION;
        if (type->element || java_names_is_jdk(type->name))
            roles |= ROLE_JDK;
        type->roles = (uint8_t)roles;
    }
    free(inheritable);
    return true;
}

struct named_type {
    const char *name;
    uint32_t type, loader_type;
};

static int by_name(const void *left, const void *right) {
    const struct named_type *a = left, *b = right;
    int order = strcmp(a->name, b->name);
    return order ? order : compare_numbers(a->loader_type, b->loader_type);
}

/* A library's entries and segments are nested in their collection, and sort right after it. A
 * lambda or an anonymous class is an element, wherever it was written. */
static void mark_nested_parts(struct hprof *dump, const struct named_type *sorted, size_t count) {
    const char *outer = NULL;
    for (size_t i = 0; i < count; i++) {
        struct hprof_type *type = &dump->types[sorted[i].type];
        size_t length = outer ? strlen(outer) : 0;
        if (!outer || strncmp(type->name, outer, length) != 0 || type->name[length] != '$')
            outer = type->roles & ROLE_COLLECTION ? type->name : NULL;
        else if (!strchr("$0123456789", type->name[length + 1]))
            type->roles |= ROLE_COLLECTION;
    }
}

bool type_roles_is_closed(const struct hprof *dump, uint32_t loader) {
    uint32_t path = loader == NO_INDEX ? NO_INDEX : object_field(dump, loader, "ucp");
    const uint8_t *closed =
        path == NO_INDEX ? NULL : object_primitive(dump, path, "closed", BASIC_BOOLEAN);
    return closed && *closed;
}

bool type_roles_add_duplicate(struct hprof *dump, uint64_t loader_id, uint32_t example,
                              struct heap_job *job) {
    struct id_pairs *loaders = &dump->duplicate_loaders;
    if (!job_grow(job, &loaders->items, loaders->count, &loaders->capacity, sizeof *loaders->items))
        return false;
    loaders->items[loaders->count++] = (struct id_pair){loader_id, example};
    return true;
}

void type_roles_mark_duplicates(struct hprof *dump) {
    struct id_pairs *loaders = &dump->duplicate_loaders;
    if (loaders->count)
        qsort(loaders->items, loaders->count, sizeof *loaders->items, hprof_compare_ids);
    for (size_t i = 0; i < dump->class_count; i++)
        if (type_roles_find_duplicate(dump, dump->types[i].loader_id) != NO_INDEX)
            dump->types[i].roles |= ROLE_DUPLICATE;
}

/* Sums the votes of each loader's classes, which `votes` has as a loader and (type << 1 | twin). */
static bool list_duplicates(struct hprof *dump, struct id_pair *votes, size_t count,
                            struct heap_job *job) {
    qsort(votes, count, sizeof *votes, hprof_compare_ids);
    for (size_t first = 0, end = 0; first < count; first = end) {
        size_t twins = 0;
        uint64_t example = votes[first].value >> 1;
        for (; end < count && votes[end].id == votes[first].id; end++) {
            uint64_t type = votes[end].value >> 1;
            if (votes[end].value & 1 &&
                (!twins++ || strcmp(dump->types[type].name, dump->types[example].name) < 0))
                example = type;
        }
        if (2 * twins < end - first &&
            !type_roles_is_closed(dump, object_find(dump, votes[first].id)))
            continue;
        if (!type_roles_add_duplicate(dump, votes[first].id, (uint32_t)example, job))
            return false;
    }
    return true;
}

static bool find_duplicates(struct hprof *dump, const struct named_type *sorted, size_t count,
                            struct heap_job *job) {
    struct id_pair *votes = job_calloc(job, count, sizeof *votes);
    size_t voters = 0;
    for (size_t i = 0; votes && i < count; i++) {
        bool has_twin = (i && !by_name(&sorted[i - 1], &sorted[i])) ||
                        (i + 1 < count && !by_name(&sorted[i], &sorted[i + 1]));
        /* A lambda's name differs from loader to loader. */
        if (sorted[i].loader_type != NO_INDEX && !strstr(sorted[i].name, "$$Lambda"))
            votes[voters++] = (struct id_pair){dump->types[sorted[i].type].loader_id,
                                               (uint64_t)sorted[i].type << 1 | has_twin};
    }
    bool ok = votes && list_duplicates(dump, votes, voters, job);
    free(votes);
    type_roles_mark_duplicates(dump);
    return ok;
}

bool type_roles_assign(struct hprof *dump, struct heap_job *job) {
    struct named_type *sorted = job_calloc(job, dump->class_count, sizeof *sorted);
    size_t count = 0;
    bool ok = sorted && assign_by_name(dump, job);
    for (uint32_t i = 0; ok && i < dump->class_count; i++) {
        uint32_t loader = object_find(dump, dump->types[i].loader_id);
        if (!dump->types[i].element && dump->types[i].loader_id)
            sorted[count++] = (struct named_type){
                dump->types[i].name, i, loader == NO_INDEX ? NO_INDEX : object_type(dump, loader)};
    }
    if (ok) {
        qsort(sorted, count, sizeof *sorted, by_name);
        mark_nested_parts(dump, sorted, count);
    }
    ok = ok && find_duplicates(dump, sorted, count, job);
    free(sorted);
    return ok;
}

uint32_t type_roles_find_duplicate(const struct hprof *dump, uint64_t loader_id) {
    const struct id_pair *found = hprof_find_pair(&dump->duplicate_loaders, loader_id);
    return found ? (uint32_t)(found - dump->duplicate_loaders.items) : NO_INDEX;
}

bool type_extends(const struct hprof *dump, uint32_t type, const char *name) {
    while (type != NO_INDEX && strcmp(dump->types[type].name, name) != 0)
        type = dump->types[type].super;
    return type != NO_INDEX;
}
