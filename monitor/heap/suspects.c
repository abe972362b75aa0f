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
    /* Half of that size is enough with this many objects of one of the application's classes. */
    MANY_INSTANCES = 1000,
    MIN_NOTED_BYTES = 64 << 10,
    MAX_UNDECIDED = 3,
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

static char *describe_inner(const struct site *inner) {
    if (site_is_growing_buffer(inner))
        return xstrdup(inner->holder->name);
    return xasprintf("%s, about %.0f objects each", inner->holder->name,
                     site_entries(inner) / fmax(inner->holders, 1));
}

static char *describe_duplicates(const struct hprof *dump, const struct pile *pile) {
    if (pile->is_unique)
        return xasprintf("none, but the loader of %s %s", pile->duplicate_class,
                         type_roles_is_closed(dump, pile->example) ? "has been closed"
                                                                   : "is kept only by threads");
    if (!pile->other_copies)
        return xasprintf("%s is defined by these", pile->duplicate_class);
    return xasprintf("%s is defined by %s and by %u other loader%s", pile->duplicate_class,
                     pile->instances == 1 ? "this one" : "these", pile->other_copies,
                     pile->other_copies == 1 ? "" : "s");
}

static bool add_row(struct suspects *suspects, const struct sites *sites, const struct pile *pile,
                    struct heap_job *job) {
    char *chain = shapes_describe_reference(sites->dump, sites->paths, pile->example_holder,
                                            pile->example_position, job);
    if (!chain)
        return false;
    char *others = list_other_holders(pile);
    char *duplicates = pile->duplicate_class ? describe_duplicates(sites->dump, pile) : NULL;
    char *inner = pile->inner ? describe_inner(pile->inner) : NULL;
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
                                   .mostly_in = inner,
                                   .loader = sites->dump->types[pile->type].loader,
                                   .position = suspects->rows.count};
    vector_add(&suspects->rows, table_copy_row(&heap_suspects_table, &row));
    free(chain);
    free(others);
    free(duplicates);
    free(thread);
    free(inner);
    return true;
}

/* What the verdict says beside the rows. */
struct notes {
    char *bounded, *undecided;
    int undecided_count;
    double unexplained; /* the bytes that a suspect must stand out from */
};

static void note_undecided(struct notes *notes, const struct holder *holder, uint64_t bytes,
                           const char *what) {
    if (bytes >= MIN_NOTED_BYTES && notes->undecided_count++ < MAX_UNDECIDED)
        notes->undecided =
            text_append(notes->undecided, ", ",
                        xasprintf("%s (%s%s)", holder->name,
                                  unit_for_people(UNIT_BYTES, (double)bytes).text, what));
}

/* Soft references, a few large arrays and bounded piles must not hide a leak beside them. */
static void set_aside(struct notes *notes, const struct piles *piles, char *const *bounds) {
    const struct sites *sites = piles->sites;
    uint32_t largest = NO_INDEX;
    notes->unexplained = (double)sites->ordinary_bytes;
    for (uint32_t i = 0; i < sites->count; i++) {
        uint64_t bytes = sites->items[i].large_array_bytes;
        if (piles->around[i] != NO_PILE)
            notes->unexplained += (double)bytes;
        else if (largest == NO_INDEX || bytes > sites->items[largest].large_array_bytes)
            largest = i;
    }
    if (largest != NO_INDEX)
        note_undecided(notes, sites_owner(sites, largest), sites->items[largest].large_array_bytes,
                       " in large arrays");
    for (size_t i = 0; i < piles->count; i++) {
        const struct pile *pile = &piles->items[i];
        if (!bounds[i])
            continue;
        notes->unexplained -= (double)pile->retained_bytes;
        if (pile->duplicate_class ||
            (pile->retained_bytes >= MIN_BYTES / 2 && share_of(sites, pile) >= MIN_NOTED_PCT))
            notes->bounded = text_append(
                notes->bounded, " ",
                xasprintf("%s has %s (%.0f%%), but %s.", pile->holder->name,
                          unit_for_people(UNIT_BYTES, (double)pile->retained_bytes).text,
                          share_of(sites, pile), bounds[i]));
    }
}

/* Finalizers without their objects wait for nothing but the end of the dump. */
static bool is_empty(const struct sites *sites, const struct pile *pile) {
    return !pile->retained_bytes || !pile->instances ||
           sites->dump->types[pile->type].roles & ROLE_FINALIZER;
}

static bool stands_out(const struct sites *sites, const struct pile *pile, double unexplained,
                       int min_pct) {
    bool is_many =
        pile->instances >= MANY_INSTANCES && !(sites->dump->types[pile->type].roles & ROLE_JDK);
    return pile->retained_bytes >= (is_many ? MIN_BYTES / 2 : MIN_BYTES) &&
           percent((double)pile->retained_bytes, unexplained) >= min_pct;
}

/* Takes the notes' texts. */
static char *word_verdict(const struct sites *sites, size_t count, const struct notes *notes) {
    struct cell_text live = unit_for_people(UNIT_BYTES, (double)sites->live_bytes);
    char *verdict = count ? xasprintf("%zu suspect%s in %s of live objects.", count,
                                      count == 1 ? "" : "s", live.text)
                          : xasprintf("No suspect in %s of live objects.", live.text);
    if (notes->bounded)
        verdict = text_append(verdict, " Set aside: ", notes->bounded);
    if (!count)
        verdict = text_append(verdict, " ",
                              xasprintf("Not ruled out: a leak that is still small%s%s.",
                                        notes->undecided ? ", or growth in " : "",
                                        notes->undecided ? notes->undecided : ""));
    free(notes->undecided);
    return verdict;
}

static bool judge(struct suspects *suspects, struct piles *piles, struct heap_job *job) {
    const struct sites *sites = piles->sites;
    char *bounds[MAX_PILES] = {0};
    struct notes notes = {0};
    bool ok = true;
    int min_pct = MIN_FIRST_PCT;
    qsort(piles->items, piles->count, sizeof *piles->items, largest_first);
    for (size_t i = 0; i < piles->count; i++)
        if (!is_empty(sites, &piles->items[i]))
            bounds[i] = pile_bound(sites, &piles->items[i]);
    set_aside(&notes, piles, bounds);
    for (size_t i = 0; i < piles->count; i++) {
        const struct pile *pile = &piles->items[i];
        bool is_open = !bounds[i] && !is_empty(sites, pile);
        /* A loader's classes take far more metaspace than heap. */
        if (is_open &&
            (pile->duplicate_class || stands_out(sites, pile, notes.unexplained, min_pct))) {
            ok = ok && add_row(suspects, sites, pile, job);
            min_pct = pile->duplicate_class ? min_pct : MIN_FURTHER_PCT;
        } else if (is_open &&
                   percent((double)pile->retained_bytes, notes.unexplained) >= MIN_NOTED_PCT) {
            note_undecided(&notes, pile->holder, pile->retained_bytes, "");
        }
        free(bounds[i]);
    }
    suspects->verdict = word_verdict(sites, suspects->rows.count, &notes);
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
