#include "heap/heap_diff.h"

#include "heap/class_histogram.h"
#include "heap/sites.h"
#include "util/java_names.h"

#include <stdlib.h>

#define FIELD FIELD_ENTRY
#define ROW struct heap_diff_row
static const struct field diff_fields[] = {
#include "heap/diff_fields.def"
};

static int most_growth_first(const void *left, const void *right) {
    const struct heap_diff_row *a = left, *b = right;
    int order = compare_numbers(-a->rank, -b->rank);
    order = order ? order : compare_texts(a->class, b->class);
    order = order ? order : compare_texts(a->loader, b->loader);
    return order ? order : compare_texts(a->holder, b->holder);
}

const struct table heap_diff_table = {
    .name = "heap diff",
    TABLE_FIELDS(diff_fields, struct heap_diff_row),
    .brief_keys =
        "instances_before,instances_after,shallow_bytes_change,retained_bytes_change,class,holder",
    .compare = most_growth_first};

/* Collections within the elements of another. Either their number or their size may grow, and only
 * both dumps together tell which field is to blame. */
struct nesting {
    const char *outer, *inner;
    double collections[2], words[2];
    bool is_inner_likelier; /* by one dump alone */
};

/* The sums of a class, or of its instances under one field. The names are interned. */
struct sums {
    struct sums_key {
        const char *class, *loader, *holder;
        const struct nesting *nesting; /* stands for the holder until that is known */
    } key;
    double instances[2], shallow[2], retained[2];
    unsigned roles;
    bool is_element; /* the field's collection has some itself */
};

static const char *stable_name(struct heap_diff *diff, const char *name) {
    const char *address = strstr(name, " #0x");
    int length = address ? (int)(address - name) : java_names_stable_length(name);
    char *text = xasprintf("%.*s%s", length, name, address ? "" : strchrnul(name + length, '['));
    const char *interned = map_text(&diff->names, text);
    free(text);
    return interned;
}

static double change(const double *values) {
    return values[1] - values[0];
}

static struct sums_key key_of(struct heap_diff *diff, const char *class, const char *loader) {
    return (struct sums_key){.class = stable_name(diff, class),
                             .loader = stable_name(diff, loader)};
}

static struct sums *sums_of(struct heap_diff *diff, struct sums_key key) {
    struct map *map = key.nesting  ? &diff->nested_holdings
                      : key.holder ? &diff->holdings
                                   : &diff->classes;
    struct sums *sums = map_get(map, &key, sizeof key, sizeof *sums);
    sums->key = key;
    return sums;
}

static const char *owner_name(struct heap_diff *diff, const struct sites *sites, uint32_t site) {
    return map_text(&diff->names, sites_owner(sites, site)->name);
}

/* Returns NULL unless the site has collections within the elements of another. */
static struct nesting *add_nesting(struct heap_diff *diff, const struct sites *sites,
                                   uint32_t number) {
    const struct site *site = &sites->items[number];
    if (site->parent == NO_INDEX || site->is_thread_local || site_spread(site) < 2 ||
        !site_has_collections(site))
        return NULL;
    uint32_t outer = sites->items[site->parent].structure;
    if (sites->items[outer].holder->is_root)
        return NULL;
    const char *key[2] = {owner_name(diff, sites, outer), owner_name(diff, sites, number)};
    struct nesting *nesting = map_get(&diff->nestings, key, sizeof key, sizeof *nesting);
    nesting->outer = key[0];
    nesting->inner = key[1];
    nesting->collections[diff->is_after] += site->holders;
    nesting->words[diff->is_after] += site->held;
    nesting->is_inner_likelier = site->structure == number;
    return nesting;
}

static double relative_change(const double *values) {
    return fabs(change(values)) / fmax(values[0], values[1]);
}

static void settle_nestings(struct heap_diff *diff) {
    for (size_t i = 0; i < diff->nested_holdings.values.count; i++) {
        const struct sums *nested = diff->nested_holdings.values.items[i];
        const struct nesting *nesting = nested->key.nesting;
        bool is_inner =
            nesting->collections[0] > 0 && nesting->collections[1] > 0
                ? 2 * relative_change(nesting->collections) < relative_change(nesting->words)
                : nesting->is_inner_likelier;
        struct sums *sums =
            sums_of(diff, (struct sums_key){nested->key.class, nested->key.loader,
                                            is_inner ? nesting->inner : nesting->outer, NULL});
        sums->roles = nested->roles;
        sums->is_element |= is_inner && nested->is_element;
        for (int dump = 0; dump < 2; dump++) {
            sums->instances[dump] += nested->instances[dump];
            sums->shallow[dump] += nested->shallow[dump];
        }
    }
}

/* Where a site's objects are counted: the nearest site that is a structure or has a nesting. */
struct account {
    uint32_t site;
    const struct nesting *nesting;
};

bool heap_diff_add_holders(struct heap_diff *diff, const struct sites *sites,
                           struct heap_job *job) {
    enum {
        CACHED = 1 << 14
    };
    const struct hprof *dump = sites->dump;
    struct cached_sums {
        uint64_t key;
        struct sums *sums;
    } *cache = job_calloc(job, CACHED, sizeof *cache);
    struct account *accounts = job_calloc(job, sites->count, sizeof *accounts);
    bool ok = cache && accounts;
    diff->live_bytes[diff->is_after] = (double)sites->live_bytes;
    diff->taken_ms[diff->is_after] = dump->taken_ms;
    for (uint32_t i = 0; ok && i < sites->count; i++) {
        accounts[i] = (struct account){i, add_nesting(diff, sites, i)};
        if (!accounts[i].nesting && sites->items[i].structure != i)
            accounts[i] = accounts[sites->items[i].parent];
    }
    for (uint32_t object = 0; ok && object < dump->object_count; object++) {
        ok = job_tick(job, "adding up owners", object, dump->object_count);
        if (sites->of_object[object] == NO_INDEX)
            continue;
        struct account account = accounts[sites->of_object[object]];
        uint64_t key = (uint64_t)account.site << 32 | object_type(dump, object);
        struct cached_sums *cached = &cache[mix_bits(key) % CACHED];
        if (!cached->sums || cached->key != key) {
            const struct hprof_type *type = &dump->types[object_type(dump, object)];
            struct sums_key names = key_of(diff, type->name, type->loader);
            names.nesting = account.nesting;
            names.holder = account.nesting ? NULL : owner_name(diff, sites, account.site);
            cached->key = key;
            cached->sums = sums_of(diff, names);
            cached->sums->roles = type->roles;
        }
        cached->sums->is_element |= sites->of_object[object] == account.site;
        cached->sums->instances[diff->is_after]++;
        cached->sums->shallow[diff->is_after] += (double)sites_object_bytes(sites, object);
    }
    if (ok && diff->is_after)
        settle_nestings(diff);
    free(accounts);
    free(cache);
    return ok;
}

void heap_diff_add_classes(struct heap_diff *diff, const struct vector *classes) {
    for (size_t i = 0; i < classes->count; i++) {
        const struct heap_class_row *row = classes->items[i];
        struct sums *sums = sums_of(diff, key_of(diff, row->class, row->loader));
        sums->instances[diff->is_after] += row->instances;
        sums->shallow[diff->is_after] += row->shallow_bytes;
        sums->retained[diff->is_after] += row->retained_bytes;
    }
}

static void add_row(struct vector *rows, const struct sums *sums, const char *holder,
                    double retained_change, double rank) {
    struct heap_diff_row row = {.class = sums->key.class,
                                .instances_before = sums->instances[0],
                                .instances_after = sums->instances[1],
                                .shallow_bytes_change = change(sums->shallow),
                                .retained_bytes_change = retained_change,
                                .holder = holder,
                                .loader = sums->key.loader,
                                .rank = rank};
    if (change(sums->instances) != 0 || row.shallow_bytes_change != 0 || retained_change != 0)
        vector_add(rows, table_copy_row(&heap_diff_table, &row));
}

/* Whatever holds a leak retains its growth too, up to the java.lang.Class with the static field. So
 * a class ranks by what its new instances retain, and a collection's part only by its own size. The
 * application's class says more than the arrays and strings that it has. */
static double rank_of(const struct sums *class, unsigned roles) {
    double retained = change(class->retained), own = change(class->shallow);
    if (own <= 0)
        return fmin(retained, own);
    if (roles & ROLE_COLLECTION)
        return own / 4;
    /* One new cache or executor has not piled up. */
    double share = change(class->instances) / fmax(class->instances[1], MIN_ENTRIES);
    return fmax(own, fmin(retained, share * class->retained[1])) / (roles & ROLE_JDK ? 2 : 1);
}

void heap_diff_by_class(const struct heap_diff *diff, struct vector *rows) {
    struct map leaders = {0};
    for (size_t i = 0; i < diff->holdings.values.count; i++) {
        struct sums *holding = diff->holdings.values.items[i];
        struct sums_key key = {holding->key.class, holding->key.loader, NULL, NULL};
        const struct sums *class = map_find(&diff->classes, &key, sizeof key);
        const struct sums *leader = map_find_pointer(&leaders, &key, sizeof key);
        double sign = class ? change(class->shallow) : 0;
        if (sign * change(holding->shallow) > (leader ? sign * change(leader->shallow) : 0))
            map_put_pointer(&leaders, &key, sizeof key, holding);
    }
    for (size_t i = 0; i < diff->classes.values.count; i++) {
        const struct sums *class = diff->classes.values.items[i];
        const struct sums *leader = map_find_pointer(&leaders, &class->key, sizeof class->key);
        add_row(rows, class, leader ? leader->key.holder : NULL, change(class->retained),
                rank_of(class, leader ? leader->roles : ROLE_JDK));
    }
    map_free(&leaders);
}

/* The application's classes say more than the arrays that they have, and those more than the parts
 * of a collection. An element says more than what it leads to. */
static double merit(const struct sums *holding) {
    double weight = holding->roles & ROLE_COLLECTION ? 0.01 : holding->roles & ROLE_JDK ? 1 : 1000;
    return (holding->is_element ? 10 : 1) * weight * fabs(change(holding->shallow));
}

void heap_diff_by_holder(const struct heap_diff *diff, struct vector *rows) {
    struct map holders = {0};
    struct total_of_holder {
        const struct sums *leader;
        double change;
    };
    for (size_t i = 0; i < diff->holdings.values.count; i++) {
        const struct sums *holding = diff->holdings.values.items[i];
        struct total_of_holder *total =
            map_get(&holders, &holding->key.holder, sizeof(char *), sizeof *total);
        total->change += change(holding->shallow);
        if (!total->leader || merit(holding) > merit(total->leader))
            total->leader = holding;
    }
    for (size_t i = 0; i < holders.values.count; i++) {
        const struct total_of_holder *total = holders.values.items[i];
        add_row(rows, total->leader, total->leader->key.holder, total->change, total->change);
    }
    map_free(&holders);
}

void heap_diff_free(struct heap_diff *diff) {
    map_free(&diff->names);
    map_free(&diff->classes);
    map_free(&diff->holdings);
    map_free(&diff->nestings);
    map_free(&diff->nested_holdings);
}
