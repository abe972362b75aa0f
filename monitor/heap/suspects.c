#include "heap/suspects.h"

#include "heap/chain_shapes.h"
#include "heap/other_holders.h"
#include "heap/pile_bounds.h"
#include "heap/reference_chains.h"
#include "heap/thread_name.h"
#include "util/text.h"

#include <stdlib.h>

enum {
    /* Healthy servers have structures of a tenth of their heap, so the first suspect needs more. */
    MIN_FIRST_PCT = 20,
    MIN_FURTHER_PCT = 10,
    MIN_NOTED_PCT = 5,
    MIN_BYTES = 2 << 20,
    MAX_OTHER_HOLDERS = 4
};

#define FIELD FIELD_ENTRY
#define ROW struct heap_suspect_row
static const struct field suspect_fields[] = {
#include "heap/suspect_fields.def"
};

static int by_position(const void *left, const void *right) {
    const struct heap_suspect_row *a = left, *b = right;
    return (a->position > b->position) - (a->position < b->position);
}

const struct table heap_suspects_table = {.name = "heap suspects",
                                          TABLE_FIELDS(suspect_fields, struct heap_suspect_row),
                                          .brief_keys =
                                              "class,instances,retained_bytes,retained_pct,holder",
                                          .compare = by_position};

static int largest_first(const void *left, const void *right) {
    const struct pile *a = left, *b = right;
    int order = compare_numbers((double)b->retained_bytes, (double)a->retained_bytes);
    return order ? order : strcmp(a->holder->name, b->holder->name);
}

static double share_of(const struct sites *sites, const struct pile *pile) {
    return percent((double)pile->retained_bytes, (double)sites->live_bytes);
}

static char *list_other_holders(const struct pile *pile) {
    char *text = NULL;
    for (size_t i = 0; i < pile->other_holders.count && i <= MAX_OTHER_HOLDERS; i++) {
        const struct holder *holder = pile->other_holders.items[i];
        text = text_append(text, ", ",
                           i < MAX_OTHER_HOLDERS ? xstrdup(holder->name) : xstrdup("and more"));
    }
    return text;
}

static char *describe_duplicates(const struct pile *pile) {
    if (pile->is_unique)
        return xasprintf("none, but the loader of %s has been closed", pile->duplicate_class);
    if (!pile->other_copies)
        return xasprintf("%s is defined by these", pile->duplicate_class);
    return xasprintf("%s is defined by %s and by %u other loader%s", pile->duplicate_class,
                     pile->instances == 1 ? "this one" : "these", pile->other_copies,
                     pile->other_copies == 1 ? "" : "s");
}

static bool add_row(struct suspects *suspects, const struct sites *sites, const struct pile *pile,
                    struct heap_job *job) {
    char *chain = shapes_describe_reference(sites->dump, sites->paths, pile->example_holder,
                                            pile->example_position, HEAP_STEP_SEPARATOR, job);
    if (!chain)
        return false;
    char *others = list_other_holders(pile);
    char *duplicates = pile->duplicate_class ? describe_duplicates(pile) : NULL;
    bool is_in_thread =
        pile->holder->roles & ROLE_THREAD || sites->items[pile->site].is_thread_local;
    char *thread =
        is_in_thread ? thread_name_of_path(sites->dump, sites->paths, pile->example) : NULL;
    struct heap_suspect_row row = {.class = sites->dump->types[pile->type].name,
                                   .instances = pile->instances,
                                   .retained_bytes = (double)pile->retained_bytes,
                                   .retained_pct = share_of(sites, pile),
                                   .holder = pile->holder->name,
                                   .chain = chain,
                                   .also_held_by = others,
                                   .duplicates = duplicates,
                                   .thread = thread,
                                   .loader = sites->dump->types[pile->type].loader,
                                   .position = suspects->rows.count};
    vector_add(&suspects->rows, table_copy_row(&heap_suspects_table, &row));
    free(chain);
    free(others);
    free(duplicates);
    free(thread);
    return true;
}

static void add_note(char **notes, const struct sites *sites, const struct pile *pile,
                     const char *reason) {
    *notes = text_append(*notes, " ",
                         xasprintf("%s has %s (%.0f%%), but %s.", pile->holder->name,
                                   unit_for_people(UNIT_BYTES, (double)pile->retained_bytes).text,
                                   share_of(sites, pile), reason));
}

static bool judge(struct suspects *suspects, struct piles *piles, struct heap_job *job) {
    const struct sites *sites = piles->sites;
    char *notes = NULL;
    const struct pile *too_small = NULL;
    bool ok = true, has_first = false;
    double unexplained = (double)sites->live_bytes; /* a large cache must not hide a leak */
    qsort(piles->items, piles->count, sizeof *piles->items, largest_first);
    for (const struct pile *pile = piles->items; ok && pile < piles->items + piles->count; pile++) {
        /* Finalizers without their objects wait for nothing but the end of the dump. */
        if (!pile->retained_bytes || !pile->instances ||
            sites->dump->types[pile->type].roles & ROLE_FINALIZER)
            continue;
        char *bound = pile_bound(sites, pile);
        /* A loader's classes take far more metaspace than heap. */
        bool is_large =
            pile->duplicate_class ||
            (pile->retained_bytes >= MIN_BYTES && share_of(sites, pile) >= MIN_FURTHER_PCT &&
             (has_first || 100 * (double)pile->retained_bytes >= MIN_FIRST_PCT * unexplained));
        unexplained -= is_large && bound ? (double)pile->retained_bytes : 0;
        if (is_large && bound)
            add_note(&notes, sites, pile, bound);
        else if (is_large)
            ok = add_row(suspects, sites, pile, job);
        else if (!too_small && !bound && share_of(sites, pile) >= MIN_NOTED_PCT)
            too_small = pile;
        has_first |= is_large && !bound && !pile->duplicate_class;
        free(bound);
    }
    struct cell_text live = unit_for_people(UNIT_BYTES, (double)sites->live_bytes);
    size_t count = suspects->rows.count;
    if (!count && too_small)
        add_note(&notes, sites, too_small, "that is too little to stand out");
    suspects->verdict =
        count ? xasprintf("%zu suspect%s in %s of live objects.", count, count == 1 ? "" : "s",
                          live.text)
              : xasprintf("No suspect: nothing has piled up in %s of live objects.", live.text);
    if (notes)
        suspects->verdict = text_append(suspects->verdict, " ", notes);
    return ok;
}

/* A bound on each of many collections does not bound their number. */
static void find_bounded_parts(const struct piles *piles, struct vector *parts) {
    const struct sites *sites = piles->sites;
    for (const struct pile *pile = piles->items; pile < piles->items + piles->count; pile++) {
        const struct site *site = &sites->items[pile->site];
        if (pile->duplicate_class || !pile->instances || site->is_thread_local ||
            site->parent == NO_INDEX || site_spread(site) <= MAX_SEGMENTS ||
            sites->items[sites->items[site->parent].structure].holder->is_root ||
            100 * pile->bytes < MIN_NOTED_PCT * sites->live_bytes)
            continue;
        char *bound = pile_bound(sites, pile);
        if (bound)
            vector_add(parts, site);
        free(bound);
    }
}

bool suspects_find(struct suspects *suspects, const struct sites *sites, struct heap_job *job) {
    struct vector parts = {0};
    struct piles piles = {.sites = sites, .parts = &parts};
    bool ok = piles_find(&piles, job);
    if (ok)
        find_bounded_parts(&piles, &parts);
    if (parts.count) {
        piles_free(&piles);
        piles = (struct piles){.sites = sites, .parts = &parts};
        ok = piles_find(&piles, job);
    }
    ok = ok && other_holders_find(&piles, job) && judge(suspects, &piles, job);
    piles_free(&piles);
    vector_free(&parts);
    return ok;
}

void suspects_free(struct suspects *suspects) {
    vector_free_items(&suspects->rows);
    free(suspects->verdict);
}
