#include "heap/other_holders.h"

#include <stdlib.h>
#include <sys/param.h>

enum {
    /* Another holder has at least one in this many of a pile's objects. */
    SHARE_OF_A_HOLDER = 4,
    MAX_TIMER_BYTES = 256,
    MAX_HOLDERS = 64,
    CACHED_CLAIMS = 256
};

/* What one structure outside a pile refers to inside it. */
struct claim {
    uint32_t pile, structure, source_pile, number;
    uint32_t objects; /* that stand for one of the pile's instances */
    double words;
    /* Those of the objects that are values in a hash map, and a reference to one of them. */
    uint32_t values, value, entry, position;
};

enum slot_kind {
    SLOT_UNKNOWN,
    SLOT_OTHER,
    SLOT_MAP_VALUE
};

struct inbound {
    uint32_t target, claim;
};

struct scan {
    struct piles *piles;
    const struct sites *sites;
    struct heap_job *job;
    struct map claims;
    struct claim *cache[CACHED_CLAIMS];
    struct inbound *edges;
    size_t edge_count, edge_capacity;
    uint8_t *counted_by;          /* by object: the pile that has it without owning it, plus one */
    uint32_t borrowed[MAX_PILES]; /* how many such instances each pile has */
    uint8_t *slot_kinds;          /* enum slot_kind, by slot */
    uint8_t merged_into[MAX_PILES]; /* where each pile went, or NO_PILE */
    uint32_t *latest_claim;         /* by object, plus one; later a stack of objects */
};

static struct claim *find_claim(struct scan *scan, uint32_t pile, uint32_t source) {
    const struct sites *sites = scan->sites;
    uint32_t source_pile = scan->piles->of_object[source];
    uint32_t key[3] = {pile,
                       source_pile == NO_PILE ? sites->items[sites->of_object[source]].structure
                                              : scan->piles->items[source_pile].site,
                       source_pile};
    struct claim **cached = &scan->cache[(key[0] * 31 + key[1]) % CACHED_CLAIMS];
    if (*cached && (*cached)->pile == pile && (*cached)->structure == key[1] &&
        (*cached)->source_pile == source_pile)
        return *cached;
    uint32_t number = (uint32_t)scan->claims.values.count;
    struct claim *claim = map_get(&scan->claims, key, sizeof key, sizeof *claim);
    if (scan->claims.values.count > number)
        *claim = (struct claim){
            .pile = pile, .structure = key[1], .source_pile = source_pile, .number = number};
    return *cached = claim;
}

/* A timer often has only a helper of each instance, which leads back to it. A timer may also have
 * just its key, but a key or name that another collection shares says nothing. */
static bool stands_for_an_instance(const struct scan *scan, const struct claim *claim,
                                   uint32_t object) {
    const struct pile *pile = &scan->piles->items[claim->pile];
    const struct sites *sites = scan->sites;
    unsigned roles = object_roles(sites->dump, object);
    if (object_type(sites->dump, object) == pile->type)
        return true;
    return !pile->duplicate_class &&
           (!(roles & ROLE_JDK) || roles & ROLE_PENDING ||
            sites->items[claim->structure].is_pending) &&
           sites->items[sites->of_object[object]].objects >= pile->instances / SHARE_OF_A_HOLDER;
}

static bool is_map_value(const struct scan *scan, uint32_t entry, uint32_t position) {
    const struct hprof *dump = scan->sites->dump;
    const struct hprof_type *type =
        entry == NO_INDEX ? NULL : &dump->types[object_type(dump, entry)];
    if (!type || !(type->roles & ROLE_COLLECTION) || position >= type->slots.count)
        return false;
    uint32_t slot = type->slots.first + position;
    uint64_t name = dump->slots[slot].name;
    if (scan->slot_kinds[slot] == SLOT_UNKNOWN)
        scan->slot_kinds[slot] = (strstr(type->name, "Hash") || strstr(type->name, "Cache")) &&
                                         (hprof_string_equals(dump, name, "value") ||
                                          hprof_string_equals(dump, name, "val") ||
                                          hprof_string_equals(dump, name, "referent"))
                                     ? SLOT_MAP_VALUE
                                     : SLOT_OTHER;
    return scan->slot_kinds[slot] == SLOT_MAP_VALUE;
}

static bool add_edge(struct scan *scan, uint32_t source, uint32_t position, uint32_t target) {
    uint32_t pile = scan->piles->of_object[target];
    struct claim *claim = find_claim(scan, pile, source);
    if (scan->latest_claim[target] == claim->number + 1)
        return true;
    scan->latest_claim[target] = claim->number + 1;
    bool is_instance = stands_for_an_instance(scan, claim, target);
    if (is_instance && is_map_value(scan, source, position) && !claim->values++) {
        claim->value = target;
        claim->entry = source;
        claim->position = position;
    }
    if (is_instance)
        claim->objects++;
    else if (scan->sites->items[scan->sites->of_object[target]].holders >=
             scan->piles->items[pile].instances / SHARE_OF_A_HOLDER)
        claim->words += scan->sites->words_below[target];
    if (!job_grow(scan->job, &scan->edges, scan->edge_count, &scan->edge_capacity,
                  sizeof *scan->edges))
        return false;
    scan->edges[scan->edge_count++] = (struct inbound){target, claim->number};
    return true;
}

/* An instance in a pile's collection counts as one of it, even if its path leads elsewhere. */
static void count_borrowed(struct scan *scan, uint32_t source, uint32_t target) {
    const struct piles *piles = scan->piles;
    const struct hprof *dump = scan->sites->dump;
    uint8_t pile = piles->of_object[source];
    if (pile == NO_PILE || object_type(dump, target) != piles->items[pile].type ||
        piles->of_site[scan->sites->of_object[source]] != pile ||
        !(object_roles(dump, source) & ROLE_COLLECTION) || scan->counted_by[target] == pile + 1)
        return;
    scan->counted_by[target] = pile + 1;
    scan->borrowed[pile]++;
}

static bool scan_references(struct scan *scan) {
    static const char stage[] = "finding other holders";
    const struct hprof *dump = scan->sites->dump;
    const uint8_t *pile_of = scan->piles->of_object;
    for (uint32_t object = 0; object < dump->object_count; object++) {
        if (!job_tick(scan->job, stage, object, dump->object_count))
            return false;
        if (scan->sites->of_object[object] == NO_INDEX)
            continue;
        struct refs refs = object_refs(dump, object);
        for (uint32_t at = 0; at < refs.count; at++) {
            if (!job_tick_within(scan->job, stage, at, object, dump->object_count))
                return false;
            if (at + PREFETCH_MIDDLE < refs.count)
                id_table_prefetch(&dump->index, refs_id(dump, &refs, at + PREFETCH_MIDDLE));
            uint32_t target = refs_target(dump, &refs, at);
            if (target == NO_INDEX || pile_of[target] == pile_of[object] ||
                refs_kind(&refs, at) == REF_WEAK || scan->sites->paths->holder[target] == object)
                continue;
            count_borrowed(scan, object, target);
            if (pile_of[target] != NO_PILE && !add_edge(scan, object, at, target))
                return false;
        }
    }
    return true;
}

static bool is_holder(const struct piles *piles, const struct claim *claim) {
    const struct pile *pile = &piles->items[claim->pile];
    return (uint64_t)claim->objects * SHARE_OF_A_HOLDER >= pile->instances ||
           2 * 8 * claim->words >= (double)pile->bytes;
}

/* Whether the object is retained whoever else refers to it. */
static bool is_core(const struct piles *piles, uint32_t object) {
    const struct hprof *dump = piles->sites->dump;
    uint8_t pile = piles->of_object[object];
    if (!piles->items[pile].duplicate_class)
        return piles->of_site[piles->sites->of_object[object]] == pile;
    return object < dump->class_count ||
           object_roles(dump, object) & (ROLE_DUPLICATE | ROLE_LOADER);
}

/* Takes an object that something else keeps alive out of its pile, with all that it leads to. */
static void release(struct scan *scan, uint32_t first) {
    struct piles *piles = scan->piles;
    const struct hprof *dump = scan->sites->dump;
    uint8_t pile = piles->of_object[first];
    if (pile == NO_PILE || is_core(piles, first))
        return;
    uint32_t *stack = scan->latest_claim, depth = 0;
    piles->of_object[stack[depth++] = first] = NO_PILE;
    while (depth) {
        uint32_t object = stack[--depth];
        uint64_t bytes = sites_object_bytes(scan->sites, object);
        uint64_t *retained = &piles->items[pile].retained_bytes;
        *retained -= MIN(bytes, *retained);
        struct refs refs = object_refs(dump, object);
        for (uint32_t at = 0; at < refs.count; at++) {
            uint32_t target = refs_target(dump, &refs, at);
            if (target != NO_INDEX && piles->of_object[target] == pile &&
                refs_kind(&refs, at) != REF_WEAK && !is_core(piles, target))
                piles->of_object[stack[depth++] = target] = NO_PILE;
        }
    }
}

static void add_holder(struct pile *pile, const struct holder *holder) {
    vector_remove(&pile->other_holders, holder);
    if (holder != pile->holder && pile->other_holders.count < MAX_HOLDERS)
        vector_add(&pile->other_holders, holder);
}

static bool is_likelier_owner(const struct pile *one, const struct pile *other) {
    return one->is_pending != other->is_pending ? other->is_pending : one->bytes > other->bytes;
}

/* Objects are looked up in a hash map. A list or a tree of the same objects only keeps them in
 * order, as of their expiry, even if it is nearer to a root. */
static bool is_owners_claim(const struct scan *scan, const struct claim *claim) {
    const struct pile *pile = &scan->piles->items[claim->pile];
    return claim->values && claim->values >= pile->instances - pile->instances / 10 &&
           !pile->duplicate_class && !scan->sites->items[claim->structure].is_pending &&
           !is_map_value(scan, pile->example_holder, pile->example_position);
}

/* The claim lacks the values that a third holder owns. */
static uint32_t count_values(struct scan *scan, const struct pile *pile) {
    const struct hprof *dump = scan->sites->dump;
    uint32_t count = 0;
    memset(scan->counted_by, 0, dump->object_count);
    for (uint32_t entry = 0; entry < dump->object_count; entry++) {
        if (scan->sites->of_object[entry] != pile->site)
            continue;
        struct refs refs = object_refs(dump, entry);
        for (uint32_t at = 0; refs.slots && at < refs.count; at++) {
            uint32_t value =
                is_map_value(scan, entry, at) ? refs_target(dump, &refs, at) : NO_INDEX;
            if (value != NO_INDEX && object_type(dump, value) == pile->type) {
                count += !scan->counted_by[value];
                scan->counted_by[value] = 1;
            }
        }
    }
    return count;
}

static void hand_over(struct scan *scan, const struct claim *claim) {
    const struct sites *sites = scan->sites;
    struct pile *pile = &scan->piles->items[claim->pile];
    const struct holder *former = pile->holder;
    pile->holder = sites_owner(sites, claim->structure);
    pile->site = sites->of_object[claim->entry];
    pile->type = object_type(sites->dump, claim->value);
    pile->instances = count_values(scan, pile);
    pile->example = claim->value;
    pile->example_holder = claim->entry;
    pile->example_position = claim->position;
    scan->borrowed[claim->pile] = 0;
    vector_remove(&pile->other_holders, pile->holder);
    add_holder(pile, former);
}

static struct pile *after_merges(const struct scan *scan, uint32_t pile) {
    while (scan->merged_into[pile] != NO_PILE)
        pile = scan->merged_into[pile];
    return &scan->piles->items[pile];
}

static void merge(struct scan *scan, const struct claim *claim) {
    struct piles *piles = scan->piles;
    bool is_owners = is_owners_claim(scan, claim);
    struct pile *owner = after_merges(scan, claim->pile),
                *other = after_merges(scan, claim->source_pile);
    bool holds = is_holder(piles, claim);
    /* Two fields share the objects of one class, or a list is entered from both of its ends. */
    bool is_split = owner->type == other->type && !owner->duplicate_class &&
                    (holds || (owner->is_linked && other->is_linked));
    /* A queue with many more entries than the pile has, or with large ones, is a leak of its own.
     */
    bool is_index = holds && other->instances <= (uint64_t)SHARE_OF_A_HOLDER * owner->instances &&
                    !is_likelier_owner(other, owner) &&
                    other->bytes <= owner->bytes + (uint64_t)MAX_TIMER_BYTES * other->instances;
    if (owner == other || (!is_split && !is_index && !is_owners) || other->duplicate_class)
        return;
    if (!is_owners && is_likelier_owner(other, owner)) {
        struct pile *likelier = other;
        other = owner;
        owner = likelier;
    }
    owner->instances += is_split && !holds ? other->instances : 0;
    owner->retained_bytes += other->retained_bytes;
    other->retained_bytes = 0;
    scan->merged_into[other - piles->items] = (uint8_t)(owner - piles->items);
    add_holder(owner, other->holder);
    for (size_t i = 0; i < other->other_holders.count; i++)
        add_holder(owner, other->other_holders.items[i]);
}

static void settle_claims(struct scan *scan) {
    struct piles *piles = scan->piles;
    const struct vector *claims = &scan->claims.values;
    for (size_t i = 0; i < piles->count; i++)
        piles->items[i].retained_bytes = piles->items[i].bytes;
    for (size_t i = 0; i < scan->edge_count; i++)
        if (!is_holder(piles, claims->items[scan->edges[i].claim]))
            release(scan, scan->edges[i].target);
    /* Queues and timers are named last. */
    for (int is_pending = 0; is_pending < 2; is_pending++)
        for (size_t i = 0; i < claims->count; i++) {
            const struct claim *claim = claims->items[i];
            if (is_holder(piles, claim) &&
                scan->sites->items[claim->structure].is_pending == is_pending)
                add_holder(&piles->items[claim->pile], sites_owner(scan->sites, claim->structure));
        }
    memset(scan->merged_into, NO_PILE, sizeof scan->merged_into);
    for (size_t i = 0; i < claims->count; i++)
        if (((const struct claim *)claims->items[i])->source_pile != NO_PILE)
            merge(scan, claims->items[i]);
    for (size_t i = 0; i < claims->count; i++)
        if (is_owners_claim(scan, claims->items[i]))
            hand_over(scan, claims->items[i]);
    for (size_t i = 0; i < piles->count; i++)
        piles->items[i].instances += scan->borrowed[i];
}

bool other_holders_find(struct piles *piles, struct heap_job *job) {
    if (!piles->count)
        return true;
    struct scan scan = {.piles = piles,
                        .sites = piles->sites,
                        .job = job,
                        .slot_kinds = job_calloc(job, piles->sites->dump->slot_count, 1),
                        .counted_by = job_calloc(job, piles->sites->dump->object_count, 1),
                        .latest_claim =
                            job_calloc(job, piles->sites->dump->object_count, sizeof(uint32_t))};
    bool ok = scan.slot_kinds && scan.counted_by && scan.latest_claim && scan_references(&scan);
    if (ok)
        settle_claims(&scan);
    map_free(&scan.claims);
    free(scan.edges);
    free(scan.slot_kinds);
    free(scan.counted_by);
    free(scan.latest_claim);
    return ok;
}
