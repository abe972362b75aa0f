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
    int order = compare_numbers(-a->retained_bytes_change, -b->retained_bytes_change);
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

/* The sums of a class, or of its instances under one field. The names are interned. */
struct sums {
    struct sums_key {
        const char *class, *loader, *holder;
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

static struct sums *sums_of(struct heap_diff *diff, const char *class, const char *loader,
                            const char *holder) {
    struct sums_key key = {stable_name(diff, class), stable_name(diff, loader),
                           holder ? map_text(&diff->names, holder) : NULL};
    struct sums *sums =
        map_get(holder ? &diff->holdings : &diff->classes, &key, sizeof key, sizeof *sums);
    sums->key = key;
    return sums;
}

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
    bool ok = cache;
    diff->live_bytes[diff->is_after] = (double)sites->live_bytes;
    diff->taken_ms[diff->is_after] = dump->taken_ms;
    for (uint32_t object = 0; ok && object < dump->object_count; object++) {
        ok = job_tick(job, "adding up owners", object, dump->object_count);
        if (sites->of_object[object] == NO_INDEX)
            continue;
        uint32_t structure = sites->items[sites->of_object[object]].structure;
        uint64_t key = (uint64_t)structure << 32 | object_type(dump, object);
        struct cached_sums *cached = &cache[mix_bits(key) % CACHED];
        if (!cached->sums || cached->key != key) {
            const struct hprof_type *type = &dump->types[object_type(dump, object)];
            cached->key = key;
            cached->sums =
                sums_of(diff, type->name, type->loader, sites_owner(sites, structure)->name);
            cached->sums->roles = type->roles;
        }
        cached->sums->is_element |= sites->of_object[object] == structure;
        cached->sums->instances[diff->is_after]++;
        cached->sums->shallow[diff->is_after] += (double)sites_object_bytes(sites, object);
    }
    free(cache);
    return ok;
}

void heap_diff_add_classes(struct heap_diff *diff, const struct vector *classes) {
    for (size_t i = 0; i < classes->count; i++) {
        const struct heap_class_row *row = classes->items[i];
        struct sums *sums = sums_of(diff, row->class, row->loader, NULL);
        sums->instances[diff->is_after] += row->instances;
        sums->shallow[diff->is_after] += row->shallow_bytes;
        sums->retained[diff->is_after] += row->retained_bytes;
    }
}

static double change(const double *values) {
    return values[1] - values[0];
}

static void add_row(struct vector *rows, const struct sums *sums, const char *holder,
                    double retained_change) {
    struct heap_diff_row row = {.class = sums->key.class,
                                .instances_before = sums->instances[0],
                                .instances_after = sums->instances[1],
                                .shallow_bytes_change = change(sums->shallow),
                                .retained_bytes_change = retained_change,
                                .holder = holder,
                                .loader = sums->key.loader};
    if (change(sums->instances) != 0 || row.shallow_bytes_change != 0 || retained_change != 0)
        vector_add(rows, table_copy_row(&heap_diff_table, &row));
}

void heap_diff_by_class(const struct heap_diff *diff, struct vector *rows) {
    struct map leaders = {0};
    for (size_t i = 0; i < diff->holdings.values.count; i++) {
        struct sums *holding = diff->holdings.values.items[i];
        struct sums_key key = {holding->key.class, holding->key.loader, NULL};
        const struct sums *class = map_find(&diff->classes, &key, sizeof key);
        const struct sums *leader = map_find_pointer(&leaders, &key, sizeof key);
        double sign = class ? change(class->shallow) : 0;
        if (sign * change(holding->shallow) > (leader ? sign * change(leader->shallow) : 0))
            map_put_pointer(&leaders, &key, sizeof key, holding);
    }
    for (size_t i = 0; i < diff->classes.values.count; i++) {
        const struct sums *class = diff->classes.values.items[i];
        const struct sums *leader = map_find_pointer(&leaders, &class->key, sizeof class->key);
        add_row(rows, class, leader ? leader->key.holder : NULL, change(class->retained));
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
        add_row(rows, total->leader, total->leader->key.holder, total->change);
    }
    map_free(&holders);
}

void heap_diff_free(struct heap_diff *diff) {
    map_free(&diff->names);
    map_free(&diff->classes);
    map_free(&diff->holdings);
}
