#include "heap/sites.h"

#include "util/java_names.h"

#include <stdlib.h>
#include <sys/param.h>

enum {
    /* Beyond this count, a field's new paths share one site. */
    MAX_SITES = 1 << 18,
    LARGE_ARRAY_BYTES = 1 << 20,
    CACHED_STEPS = 1 << 14,
    OBJECTS_PER_ENTRY = 3,
    MIN_RECURSIONS = 16,
    MAX_ELEMENTS_PER_RECURSION = 200
};

/* Where a field leads from a site. */
struct step {
    const struct holder *holder;
    uint32_t from, to;
    bool is_recursion;
};

struct builder {
    struct sites *sites;
    struct heap_job *job;
    const struct holder **holder_of_slot;
    struct map steps;
    struct step *cache;
};

static const char stage[] = "finding owners";
static const struct holder stack_root = {"a thread's stack", ROLE_JDK | ROLE_THREAD, true, false},
                           thread_root = {"a running thread", ROLE_JDK | ROLE_THREAD, true, false},
                           class_root = {SYSTEM_CLASSES, ROLE_JDK, true, false},
                           global_root = {"a global root", ROLE_JDK, true, false};

/* A type's slots are its own, and then its superclasses'. */
static const struct hprof_type *declarer_of(const struct hprof *dump, uint32_t type,
                                            uint32_t position) {
    for (const struct hprof_type *at = &dump->types[type];; at = &dump->types[at->super])
        for (uint32_t i = 0; i < at->fields.count; i++)
            if (dump->fields[at->fields.first + i].basic == BASIC_OBJECT && !position--)
                return at;
}

/* Returns NULL unless the object is held by a field. */
static const struct holder *field_that_holds(struct builder *builder, uint32_t object) {
    const struct hprof *dump = builder->sites->dump;
    uint32_t from = builder->sites->paths->holder[object];
    uint32_t position = builder->sites->paths->position[object];
    bool is_static = from < dump->class_count;
    uint32_t type = is_static ? from : object_type(dump, from);
    struct span slots = is_static ? dump->types[type].class_slots : dump->types[type].slots;
    if (position >= slots.count ||
        dump->slots[slots.first + position].kind != (is_static ? REF_STATIC : REF_FIELD))
        return NULL;
    const struct holder **known = &builder->holder_of_slot[slots.first + position];
    if (*known)
        return *known;
    const struct hprof_type *class =
        is_static ? &dump->types[type] : declarer_of(dump, type, position);
    char field[NAME_SIZE];
    char *name = xasprintf("%.*s.%s", java_names_stable_length(class->name), class->name,
                           hprof_string(dump, dump->slots[slots.first + position].name, field));
    struct holder *holder =
        map_get(&builder->sites->holders, name, strlen(name) + 1, sizeof *holder);
    *holder = (struct holder){map_key(holder, NULL), class->roles, false, is_static};
    free(name);
    return *known = holder;
}

/* Whether the object is only a further part of what holds it. */
static bool is_part(const struct hprof *dump, uint32_t from, uint32_t object) {
    return from >= dump->class_count && (object_roles(dump, from) & ROLE_COLLECTION ||
                                         object_type(dump, from) == object_type(dump, object));
}

/* Returns the field that has the entry's ThreadLocal, or NULL. */
static const struct holder *field_of_key(struct builder *builder, uint32_t entry) {
    const struct hprof *dump = builder->sites->dump;
    const struct gc_root_paths *paths = builder->sites->paths;
    uint32_t object = object_field(dump, entry, "referent");
    if (object == NO_INDEX || (paths->reach[object] & REACH_MASK) != REACH_STRONG)
        return NULL;
    for (int i = 0; i < MAX_STEPS_UP && paths->holder[object] != NO_INDEX; i++) {
        if (!is_part(dump, paths->holder[object], object))
            return field_that_holds(builder, object);
        object = paths->holder[object];
    }
    return NULL;
}

/* Returns NULL with the error set. */
static const struct step *add_step(struct builder *builder, uint32_t from,
                                   const struct holder *holder) {
    struct sites *sites = builder->sites;
    uint64_t key[2] = {from, (uintptr_t)holder};
    struct step *step = map_find(&builder->steps, key, sizeof key);
    if (step)
        return step;
    if (builder->steps.values.count >= MAX_SITES && from != NO_INDEX) {
        key[0] = from = NO_INDEX;
        if ((step = map_find(&builder->steps, key, sizeof key)))
            return step;
    }
    if (!job_grow(builder->job, &sites->items, sites->count, &sites->capacity, sizeof(struct site)))
        return NULL;
    step = map_get(&builder->steps, key, sizeof key, sizeof *step);
    uint32_t above = from;
    for (int i = 0; above != NO_INDEX && sites->items[above].holder != holder; i++)
        above = i < MAX_STEPS_UP ? sites->items[above].parent : NO_INDEX;
    bool is_recursion = above != NO_INDEX;
    *step =
        (struct step){holder, from, is_recursion ? above : (uint32_t)sites->count, is_recursion};
    if (!is_recursion)
        sites->items[sites->count++] = (struct site){
            .holder = holder, .parent = from, .is_pending = holder->roles & ROLE_PENDING};
    return step;
}

static const struct step *take_step(struct builder *builder, uint32_t from,
                                    const struct holder *holder) {
    struct step *cached = &builder->cache[mix_bits((uintptr_t)holder * 31 + from) % CACHED_STEPS];
    if (cached->holder == holder && cached->from == from)
        return cached;
    const struct step *step = add_step(builder, from, holder);
    if (step)
        *cached = *step;
    return step;
}

/* The dump's own GC finds finalizable garbage. Only a finalizer that was in its queue before that
 * is overdue, and the JDK marks one with a dummy queue. */
static bool is_overdue_finalizer(const struct hprof *dump, uint32_t object) {
    uint32_t queue = object_roles(dump, object) & ROLE_FINALIZER
                         ? object_field(dump, object, "queue")
                         : NO_INDEX;
    return queue != NO_INDEX && strcmp(dump->types[object_type(dump, queue)].name,
                                       "java.lang.ref.ReferenceQueue$Null") == 0;
}

/* A weak reference does not keep its object, but an overdue finalizer does. */
static bool is_kept_by_holder(const struct sites *sites, uint32_t object) {
    const uint8_t *reach = sites->paths->reach;
    uint32_t from = sites->paths->holder[object];
    return (reach[object] & REACH_MASK) == (reach[from] & REACH_MASK) ||
           is_overdue_finalizer(sites->dump, from);
}

/* Of the objects without a site, those of soft and weak references still count as live. */
static void discount_garbage(struct sites *sites, uint32_t object) {
    uint32_t from = sites->paths->holder[object];
    if (object_roles(sites->dump, from) & ROLE_FINALIZER || !sites->words_below[from]) {
        sites->live_bytes -= MIN(sites->live_bytes, sites_object_bytes(sites, object));
        sites->words_below[object] = 0;
    }
}

static bool place(struct builder *builder, uint32_t object) {
    struct sites *sites = builder->sites;
    const struct hprof *dump = sites->dump;
    uint32_t from = sites->paths->holder[object], kind = sites->paths->position[object];
    uint32_t at = from == NO_INDEX ? NO_INDEX : sites->of_object[from];
    if (from != NO_INDEX && (at == NO_INDEX || !is_kept_by_holder(sites, object))) {
        discount_garbage(sites, object);
        if (at != NO_INDEX)
            sites->items[at].soft_bytes += UINT64_C(8) * sites->words_below[object];
        return true;
    }
    const struct holder *holder = NULL;
    bool is_local = from != NO_INDEX && object_roles(dump, from) & ROLE_LOCAL_ENTRY;
    if (from == NO_INDEX)
        holder = kind == ROOT_STACK    ? &stack_root
                 : kind == ROOT_THREAD ? &thread_root
                 : kind == ROOT_SYSTEM ? &class_root
                                       : &global_root;
    else if (is_local)
        holder = field_of_key(builder, from);
    else if (!is_part(dump, from, object))
        holder = field_that_holds(builder, object);
    else if (!(object_roles(dump, from) & ROLE_COLLECTION))
        sites->items[at].links++;
    if (holder) {
        const struct step *step =
            take_step(builder, holder->is_static && !is_local ? NO_INDEX : at, holder);
        if (!step)
            return false;
        struct site *site = &sites->items[at = step->to];
        double held = step->is_recursion ? 0 : sites->words_below[object];
        if (!site->holders)
            site->first = object;
        site->recursions += step->is_recursion;
        site->holders += !step->is_recursion;
        site->held += held;
        site->held_squares += held * held;
    }
    struct site *site = &sites->items[sites->of_object[object] = at];
    unsigned roles = object_roles(dump, object);
    site->is_thread_local |= is_local;
    site->is_pending |=
        (roles & (ROLE_PENDING | ROLE_COLLECTION)) == (ROLE_PENDING | ROLE_COLLECTION) && holder &&
        !holder->is_root;
    site->objects++;
    site->elements += !(roles & ROLE_COLLECTION);
    return true;
}

/* Goes through the objects in the order of the file where it can, since that is much faster. */
static bool measure_objects(struct sites *sites, struct heap_job *job) {
    const struct gc_root_paths *paths = sites->paths;
    for (uint32_t object = 0; object < sites->dump->object_count; object++) {
        if (!job_tick(job, "adding up sizes", object, sites->dump->object_count))
            return false;
        uint64_t bytes = sites_object_bytes(sites, object);
        sites->words_below[object] = (uint32_t)(bytes / 8);
        sites->of_object[object] = NO_INDEX;
        if ((paths->reach[object] & REACH_MASK) != REACH_NONE)
            sites->live_bytes += bytes;
    }
    for (size_t i = paths->reachable_count; i--;) {
        uint32_t object = paths->order[i], from = paths->holder[object];
        if (from != NO_INDEX && is_kept_by_holder(sites, object) &&
            __builtin_add_overflow(sites->words_below[from], sites->words_below[object],
                                   &sites->words_below[from]))
            sites->words_below[from] = UINT32_MAX;
    }
    return true;
}

/* Of nested collections, the one with more entries has probably grown. But a program seldom makes
 * more than a few shards, and it adds to an inner collection only if it can look that up. */
static bool is_structure(const struct sites *sites, const struct site *site) {
    double spread = site_spread(site), each = site_entries(site) / spread;
    if (site->parent == NO_INDEX || site->is_thread_local || spread < 2)
        return true;
    /* Without a collection, a few large objects among many make the spread small too. */
    if (each < spread || site->objects == site->holders)
        return false;
    if (spread <= MAX_SEGMENTS)
        return true;
    const struct site *outer = &sites->items[sites->items[site->parent].structure];
    const struct hprof_type *type = &sites->dump->types[object_type(sites->dump, outer->first)];
    if (outer->holder->is_root || outer->is_thread_local || type->element)
        return true;
    return each > spread * spread && (strstr(type->name, "Map") || strstr(type->name, "Hashtable"));
}

static bool measure_sites(struct sites *sites, struct heap_job *job) {
    for (uint32_t object = 0; object < sites->dump->object_count; object++) {
        if (!job_tick(job, "adding up sizes", object, sites->dump->object_count))
            return false;
        if (sites->of_object[object] == NO_INDEX)
            continue;
        struct site *site = &sites->items[sites->of_object[object]];
        uint64_t bytes = sites_object_bytes(sites, object);
        site->bytes += bytes;
        *(bytes >= LARGE_ARRAY_BYTES ? &site->large_array_bytes : &sites->ordinary_bytes) += bytes;
        if (bytes > site->largest_bytes)
            site->largest_bytes = bytes;
    }
    for (uint32_t i = 0; i < sites->count; i++) {
        struct site *site = &sites->items[i];
        site->structure = is_structure(sites, site) ? i : sites->items[site->parent].structure;
    }
    return true;
}

PREFETCHER prefetch_places(const struct sites *sites, size_t iteration) {
    const struct gc_root_paths *paths = sites->paths;
    if (iteration + PREFETCH_FAR >= paths->reachable_count)
        return;
    uint32_t later = paths->order[iteration + PREFETCH_FAR];
    __builtin_prefetch(&paths->holder[later]);
    __builtin_prefetch(&paths->position[later]);
    __builtin_prefetch(&sites->dump->objects[later]);
    __builtin_prefetch(&sites->of_object[later]);
    __builtin_prefetch(&sites->words_below[later]);
    uint32_t holder = paths->holder[paths->order[iteration + PREFETCH_MIDDLE]];
    if (holder != NO_INDEX) {
        __builtin_prefetch(&sites->dump->objects[holder]);
        __builtin_prefetch(&sites->of_object[holder]);
    }
}

bool sites_build(struct sites *sites, struct heap_job *job) {
    size_t objects = sites->dump->object_count, reachable = sites->paths->reachable_count;
    struct builder builder = {.sites = sites,
                              .job = job,
                              .holder_of_slot =
                                  job_calloc(job, sites->dump->slot_count, sizeof(struct holder *)),
                              .cache = job_calloc(job, CACHED_STEPS, sizeof(struct step))};
    bool ok = builder.holder_of_slot && builder.cache &&
              (sites->of_object = job_calloc(job, objects, sizeof(uint32_t))) &&
              (sites->words_below = job_calloc(job, objects, sizeof(uint32_t))) &&
              measure_objects(sites, job);
    for (size_t i = 0; ok && i < reachable; i++) {
        prefetch_places(sites, i);
        ok = job_tick(job, stage, i, reachable) && place(&builder, sites->paths->order[i]);
    }
    free(builder.holder_of_slot);
    free(builder.cache);
    map_free(&builder.steps);
    return ok && measure_sites(sites, job);
}

void sites_free(struct sites *sites) {
    free(sites->items);
    free(sites->of_object);
    free(sites->words_below);
    map_free(&sites->holders);
}

double site_spread(const struct site *site) {
    return site->held_squares > 0 ? site->held * site->held / site->held_squares : 1;
}

double site_entries(const struct site *site) {
    return fmax(site->elements, (double)site->objects / OBJECTS_PER_ENTRY);
}

bool site_has_collections(const struct site *site) {
    return site->objects > site->holders && site_entries(site) >= MIN_ENTRIES * site_spread(site);
}

bool site_is_growing_buffer(const struct site *site) {
    return strcmp(site->holder->name, "java.lang.AbstractStringBuilder.value") == 0 ||
           strcmp(site->holder->name, "java.io.ByteArrayOutputStream.buf") == 0;
}

/* In a tree, the field that matters is the one that has its root. */
static bool is_inside_a_tree(const struct site *site) {
    return site->recursions >= MIN_RECURSIONS &&
           site->recursions >= site->elements / MAX_ELEMENTS_PER_RECURSION;
}

const struct holder *sites_owner(const struct sites *sites, uint32_t site) {
    const struct holder *nearest = sites->items[site].holder;
    for (uint32_t at = site; at != NO_INDEX; at = sites->items[at].parent) {
        const struct holder *holder = sites->items[at].holder;
        if (!(holder->roles & ROLE_JDK) && !is_inside_a_tree(&sites->items[at]))
            return holder;
    }
    return nearest;
}
