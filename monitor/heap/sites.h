/* Assigns each strongly reachable object to a site: the nearest field on its path from a root, seen
 * through collections and linked lists. A field has one site for each sequence of fields that leads
 * to it, so the sites form a tree, which sums up who holds what. */
#ifndef HEAP_SITES_H
#define HEAP_SITES_H

#include "heap/field_layout.h"
#include "heap/gc_root_paths.h"
#include "util/map.h"

#define SYSTEM_CLASSES "the system classes"

enum {
    /* With fewer, a field's objects are not worth calling a collection. */
    MIN_ENTRIES = 10,
    /* Up to this many collections are taken for the segments or shards of one. */
    MAX_SEGMENTS = 32
};

/* A field, under one name for all loaders and subclasses. Or else a kind of root. */
struct holder {
    const char *name; /* Class.field */
    unsigned roles;   /* of the class that declares it */
    bool is_root, is_static;
};

struct site {
    const struct holder *holder;
    uint32_t parent; /* a lower number; NO_INDEX for a root or a static field */
    /* The nearest site, from this one up, that has few holders with many objects each. For a
     * session's attributes, it is the map of sessions. */
    uint32_t structure;
    bool is_thread_local; /* `holder` then has the ThreadLocal, and threads have the objects */
    bool is_pending;      /* it is a queue or a timer */
    uint32_t objects, elements; /* the elements are the objects that are no part of a collection */
    uint32_t links, recursions; /* within a list, and from the sites below this one */
    uint32_t holders;           /* how many instances of the field lead here */
    double held, held_squares;  /* sums over those of all that they lead to */
    uint32_t first;             /* the first object that the field refers to */
    uint64_t bytes, largest_bytes;
    uint64_t soft_bytes;        /* of what only its soft and weak references lead to */
    uint64_t large_array_bytes; /* the part of `bytes` that is in arrays of 1 MiB or more */
};

struct sites {
    const struct hprof *dump;
    const struct field_layout *layout;
    const struct gc_root_paths *paths;
    struct site *items;
    size_t count, capacity;
    uint32_t *of_object; /* NO_INDEX unless it is strongly reachable, or its finalizer is overdue */
    uint32_t *words_below;   /* of each object and all whose path leads through it, in 8 bytes */
    uint64_t live_bytes;     /* also counts what is weakly reachable */
    uint64_t ordinary_bytes; /* of the sites, without their large arrays */
    struct map holders;
};

/* The first three members must be set, and the rest zero. Free it even after a failure. */
bool sites_build(struct sites *sites, struct heap_job *job);
void sites_free(struct sites *sites);

/* Returns the number of holders that matter: 1 if one of a thousand has nearly all the bytes. */
double site_spread(const struct site *site);
/* Returns about how many entries the site's collections have together. */
double site_entries(const struct site *site);
/* Whether its holders have a collection each, and not just a few objects. */
bool site_has_collections(const struct site *site);
/* Whether it has the bytes of a StringBuilder or a ByteArrayOutputStream. */
bool site_is_growing_buffer(const struct site *site);
/* Returns the field to name for a site: the application's, where the JDK holds something for it. */
const struct holder *sites_owner(const struct sites *sites, uint32_t site);

static inline uint64_t sites_object_bytes(const struct sites *sites, uint32_t object) {
    return field_layout_object_bytes(sites->layout, sites->dump, object);
}

#endif
