#include "heap/piles.h"

#include "heap/stale_loaders.h"

#include <stdlib.h>

enum {
    MIN_HUGE_ENTRIES = 4,
    /* Smaller piles are not looked at. It also keeps their number below MAX_PILES. */
    MIN_PCT = 1,
    /* What fewer of a pile's objects hold has not piled up with them. */
    MIN_SPREAD = 3
};

/* The JDK's records of loaded classes and open jars grow with the program, not with its work. */
static bool is_about_code(const struct holder *holder) {
    static const char *const prefixes[] = {"java.lang.ClassLoader.",   "java.lang.Class.",
                                           "java.lang.Module",         "java.lang.invoke.",
                                           "java.net.URLClassLoader.", "java.util.zip.ZipFile$",
                                           "jdk.internal.loader.",     "jdk.internal.module.",
                                           "sun.misc.URLClassPath.",   SYSTEM_CLASSES};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (strncmp(holder->name, prefixes[i], strlen(prefixes[i])) == 0)
            return true;
    return strstr(holder->name, ".<resolved_references>");
}

static void add_site(struct piles *piles, uint32_t number, uint64_t bytes, uint64_t *largest) {
    const struct site *site = &piles->sites->items[number];
    const struct holder *holder = sites_owner(piles->sites, number);
    size_t at = 0;
    while (at < piles->count &&
           (piles->items[at].holder != holder || piles->items[at].duplicate_class))
        at++;
    if (at == MAX_PILES)
        return;
    piles->count += at == piles->count;
    piles->of_site[number] = (uint8_t)at;
    if (bytes <= largest[at])
        return;
    largest[at] = bytes;
    piles->items[at] = (struct pile){.holder = holder,
                                     .site = number,
                                     .is_pending = site->is_pending,
                                     .is_linked = site->links + site->recursions >= MIN_ENTRIES};
}

/* Threads are roots, so no field has what is spread over many of them. The largest collection that
 * they all have is then the pile. */
static uint32_t find_below_roots(const struct sites *sites, uint32_t root, const uint64_t *bytes,
                                 const uint32_t *largest_child) {
    for (uint32_t at = largest_child[root]; at && 2 * bytes[at] >= bytes[root];
         at = largest_child[at])
        if (site_entries(&sites->items[at]) >= (double)MIN_ENTRIES * sites->items[at].holders)
            return at;
    return root;
}

/* Where it is half of the heap, a collection of a few objects or a buffer that grows is one too. */
static bool is_pile(const struct sites *sites, const struct site *site, uint64_t bytes) {
    bool is_huge = 2 * bytes >= sites->live_bytes;
    if (is_huge && site_is_growing_buffer(site))
        return true;
    bool has_collection = site->objects > site->elements + 1 && !site->holder->is_root;
    return site_entries(site) >= (is_huge && has_collection ? MIN_HUGE_ENTRIES : MIN_ENTRIES) &&
           100 * (bytes - site->largest_bytes) >= MIN_PCT * sites->ordinary_bytes;
}

static bool is_part(const struct piles *piles, const struct site *site) {
    for (size_t i = 0; i < piles->parts->count; i++)
        if (piles->parts->items[i] == site)
            return true;
    return false;
}

/* Goes up the tree of sites, so that the innermost structure takes its bytes first. */
static bool choose_sites(struct piles *piles, struct heap_job *job) {
    const struct sites *sites = piles->sites;
    uint64_t *bytes = job_calloc(job, sites->count, sizeof *bytes), largest[MAX_PILES] = {0};
    uint32_t *largest_child = job_calloc(job, sites->count, sizeof *largest_child);
    bool ok = bytes && largest_child;
    for (uint32_t i = (uint32_t)sites->count; ok && i--;) {
        const struct site *site = &sites->items[i];
        bytes[i] += site->bytes;
        if (is_about_code(site->holder))
            continue;
        if (site->structure == i && is_pile(sites, site, bytes[i]) && !is_part(piles, site)) {
            add_site(piles,
                     site->holder->is_root ? find_below_roots(sites, i, bytes, largest_child) : i,
                     bytes[i], largest);
        } else if (site->parent != NO_INDEX && site_spread(site) >= MIN_SPREAD) {
            bytes[site->parent] += bytes[i];
            if (!largest_child[site->parent] || bytes[i] > bytes[largest_child[site->parent]])
                largest_child[site->parent] = i;
        }
    }
    free(bytes);
    free(largest_child);
    return ok;
}

/* Objects that already have a pile keep it: they belong to a stale loader. */
static bool label_objects(struct piles *piles, struct heap_job *job) {
    const struct sites *sites = piles->sites;
    uint8_t *around = piles->around = job_calloc(job, sites->count, 1);
    if (!around)
        return false;
    for (size_t i = 0; i < sites->count; i++) {
        const struct site *site = &sites->items[i];
        bool inherits = piles->of_site[i] == NO_PILE && site->parent != NO_INDEX &&
                        site_spread(site) >= MIN_SPREAD && !is_about_code(site->holder);
        around[i] = inherits ? around[site->parent] : piles->of_site[i];
    }
    bool ok = true;
    for (uint32_t object = 0; ok && object < sites->dump->object_count; object++) {
        uint8_t *pile = &piles->of_object[object];
        if (*pile == NO_PILE && sites->of_object[object] != NO_INDEX)
            *pile = around[sites->of_object[object]];
        if (*pile != NO_PILE)
            piles->items[*pile].bytes += sites_object_bytes(sites, object);
        ok = job_tick(job, "measuring piles", object, sites->dump->object_count);
    }
    return ok;
}

static void look_inside(struct piles *piles) {
    for (size_t i = 0; i < piles->sites->count; i++) {
        const struct site *site = &piles->sites->items[i];
        if (piles->around[i] == NO_PILE)
            continue;
        struct pile *pile = &piles->items[piles->around[i]];
        pile->soft_bytes += site->soft_bytes;
        if (!pile->inner && piles->of_site[i] == NO_PILE &&
            2 * 8 * site->held >= (double)pile->bytes &&
            (site_has_collections(site) || site_is_growing_buffer(site)))
            pile->inner = site;
    }
}

struct tally {
    uint32_t pile, type, instances;
    double words;
};

/* The application's class says more than the JDK's, and an element more than a collection's part.
 * Among equals, the one that leads to the most bytes wins. */
static double merit(const struct piles *piles, const struct tally *tally) {
    const struct hprof_type *type = &piles->sites->dump->types[tally->type];
    const struct pile *pile = &piles->items[tally->pile];
    double share = fmin(8 * tally->words / (double)pile->bytes, 1);
    double frequency = (double)tally->instances / piles->sites->items[pile->site].objects;
    if (type->roles & ROLE_COLLECTION)
        return fmin(frequency, 1) / 8;
    if (tally->instances < MIN_HUGE_ENTRIES)
        return share / 16;
    return share + fmin(frequency, 1) / 4 + (!(type->roles & ROLE_JDK) && frequency > 0.1);
}

static bool choose_types(struct piles *piles, struct heap_job *job) {
    const struct sites *sites = piles->sites;
    const struct hprof *dump = sites->dump;
    struct map tallies = {0};
    struct tally **latest = job_calloc(job, dump->type_count, sizeof(struct tally *));
    if (!latest)
        return false;
    for (uint32_t object = 0; object < dump->object_count; object++) {
        uint32_t key[2] = {piles->of_object[object], object_type(dump, object)};
        if (key[0] == NO_PILE || piles->of_site[sites->of_object[object]] != key[0])
            continue;
        struct tally **tally = &latest[key[1]];
        if (!*tally || (*tally)->pile != key[0])
            *tally = map_get(&tallies, key, sizeof key, sizeof **tally);
        **tally = (struct tally){key[0], key[1], (*tally)->instances + 1,
                                 (*tally)->words + sites->words_below[object]};
    }
    double best[MAX_PILES] = {0};
    for (size_t i = 0; i < tallies.values.count; i++) {
        const struct tally *tally = tallies.values.items[i];
        struct pile *pile = &piles->items[tally->pile];
        if (pile->instances && merit(piles, tally) <= best[tally->pile])
            continue;
        best[tally->pile] = merit(piles, tally);
        pile->type = tally->type;
        pile->instances = tally->instances;
    }
    map_free(&tallies);
    free(latest);
    return true;
}

/* Takes the instances nearest to a root, whose chains are the shortest. */
static void choose_examples(struct piles *piles) {
    const struct sites *sites = piles->sites;
    size_t missing = 0;
    for (struct pile *pile = piles->items; pile < piles->items + piles->count; pile++)
        if (!pile->duplicate_class) {
            pile->example = NO_INDEX;
            missing += pile->instances > 0;
        }
    for (size_t i = 0; missing && i < sites->paths->reachable_count; i++) {
        uint32_t object = sites->paths->order[i], number = piles->of_object[object];
        struct pile *pile = number == NO_PILE ? NULL : &piles->items[number];
        if (pile && pile->example == NO_INDEX && object_type(sites->dump, object) == pile->type &&
            piles->of_site[sites->of_object[object]] == number) {
            pile->example = object;
            missing--;
        }
    }
    for (struct pile *pile = piles->items; pile < piles->items + piles->count; pile++)
        if (pile->instances) {
            pile->example_holder = sites->paths->holder[pile->example];
            pile->example_position = sites->paths->position[pile->example];
        }
}

bool piles_find(struct piles *piles, struct heap_job *job) {
    const struct sites *sites = piles->sites;
    if (!(piles->of_object = job_calloc(job, sites->dump->object_count, 1)) ||
        !(piles->of_site = job_calloc(job, sites->count, 1)))
        return false;
    memset(piles->of_object, NO_PILE, sites->dump->object_count);
    memset(piles->of_site, NO_PILE, sites->count);
    struct stale_loaders stale;
    if (!stale_loaders_find(&stale, sites, piles->of_object, NO_PILE, job))
        return false;
    for (; piles->count < stale.count; piles->count++) {
        const struct stale_group *group = &stale.groups[piles->count];
        piles->items[piles->count] = (struct pile){.holder = group->holder,
                                                   .site = sites->of_object[group->example],
                                                   .type = group->type,
                                                   .instances = group->loaders,
                                                   .example = group->example,
                                                   .duplicate_class = group->class,
                                                   .other_copies = group->other_copies,
                                                   .is_unique = group->is_unique,
                                                   .is_direct = group->is_direct};
    }
    if (!choose_sites(piles, job) || !label_objects(piles, job) || !choose_types(piles, job))
        return false;
    choose_examples(piles);
    look_inside(piles);
    return true;
}

void piles_free(struct piles *piles) {
    for (size_t i = 0; i < piles->count; i++)
        vector_free(&piles->items[i].other_holders);
    free(piles->of_object);
    free(piles->of_site);
    free(piles->around);
}
