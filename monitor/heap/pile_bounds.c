#include "heap/pile_bounds.h"

#include <ctype.h>
#include <inttypes.h>

enum {
    MAX_STEPS_UP = 64,
    MAX_DEPLOYED_COPIES = 50
};

static bool has_any(const char *name, const char *const *words) {
    for (; *words; words++)
        if (strcasestr(name, *words))
            return true;
    return false;
}

static bool is_within_twice(double a, double b) {
    return a <= 2 * b && b <= 2 * a;
}

/* A hash table's own capacity is above its size, and the most that were ever active equals it. So
 * the value must match closely, and "max" alone is not enough. */
static bool is_reached_limit(const char *name, double value, const struct site *site,
                             const struct pile *pile) {
    static const char *const limits[] = {"capacity", "limit", "bound", NULL};
    static const char *const counts[] = {"size", "entries", "elements", "items", "weight", NULL};
    static const char *const sizes[] = {"bytes", "memory", "weight", NULL};
    static const char *const no_limits[] = {"inbound", "outbound", "unbound", NULL};
    bool is_limit = has_any(name, limits) && !has_any(name, no_limits);
    bool is_max = strcasestr(name, "max");
    /* Such sizes are the program's own estimates, and may be those of one segment. */
    if ((is_limit || is_max) && has_any(name, sizes) &&
        (is_within_twice(value, (double)pile->bytes) ||
         is_within_twice(value * site->holders, (double)pile->bytes)))
        return true;
    if (!is_limit && !(is_max && (has_any(name, counts) || strlen(name) <= strlen("maximum"))))
        return false;
    /* Keys and values may be of one class. */
    for (int per_entry = 1; per_entry <= 2; per_entry++) {
        double entries = (double)pile->instances / per_entry;
        if (fabs(entries - value) <= value / 100 ||
            fabs(entries / fmax(site->holders, 1) - value) <= value / 100)
            return true;
    }
    return false;
}

/* `at` has a field's value. A constant that is just a "limit" or a "max" may be about anything in
 * its class. */
static char *check_field(const struct sites *sites, const struct pile *pile,
                         struct declared_field field, const uint8_t *at, bool is_static) {
    static const char *const constants[] = {"capacity", "size", "entries", NULL};
    if (field.basic != BASIC_INT && field.basic != BASIC_LONG)
        return NULL;
    uint64_t value =
        field.basic == BASIC_INT ? read_u4(at) : (uint64_t)read_u4(at) << 32 | read_u4(at + 4);
    char name[NAME_SIZE];
    hprof_string(sites->dump, field.name, name);
    return value && (!is_static || has_any(name, constants)) &&
                   is_reached_limit(name, (double)value, &sites->items[pile->site], pile)
               ? xasprintf("is at its limit, %s = %" PRIu64, name, value)
               : NULL;
}

/* The file could have been rewritten since it was parsed, so each offset is checked again. */
static char *find_constant(const struct sites *sites, const struct pile *pile, uint32_t class) {
    const struct hprof *dump = sites->dump;
    const uint8_t *at = dump->bytes + dump->types[class].statics_offset;
    const uint8_t *end = dump->bytes + dump->size;
    char *bound = NULL;
    if (class >= dump->class_count || dump->types[class].roles & ROLE_JDK)
        return NULL;
    unsigned left = (unsigned)at[0] << 8 | at[1];
    for (at += 2; !bound && left && end - at > dump->id_size + 8; left--) {
        struct declared_field field = {read_id(dump, at), at[dump->id_size]};
        at += dump->id_size + 1;
        bound = check_field(sites, pile, field, at, true);
        at += basic_size(field.basic, dump->id_size);
    }
    return bound;
}

static char *find_limit(const struct sites *sites, const struct pile *pile, uint32_t object) {
    const struct hprof *dump = sites->dump;
    const uint8_t *at = object_record(dump, object) + record_header_size(dump);
    char *bound = find_constant(sites, pile, object_type(dump, object));
    for (uint32_t type = object_type(dump, object); type != NO_INDEX;
         type = dump->types[type].super)
        for (uint32_t i = 0; !bound && i < dump->types[type].fields.count; i++) {
            struct declared_field field = dump->fields[dump->types[type].fields.first + i];
            bound = check_field(sites, pile, field, at, false);
            at += basic_size(field.basic, dump->id_size);
        }
    return bound;
}

/* Whether an int field that the map's own class declares equals its size. */
static bool has_field_of_its_size(const struct hprof *dump, uint32_t map) {
    const uint8_t *size = object_primitive(dump, map, "size", BASIC_INT);
    const uint8_t *at = object_record(dump, map) + record_header_size(dump);
    struct span fields = dump->types[object_type(dump, map)].fields;
    for (uint32_t i = 0; size && i < fields.count; i++) {
        enum basic_type basic = dump->fields[fields.first + i].basic;
        if (basic == BASIC_INT && read_u4(at) == read_u4(size))
            return true;
        at += basic_size(basic, dump->id_size);
    }
    return false;
}

/* A subclass of LinkedHashMap that keeps the order of access, has no name, or knows its size, was
 * written to override removeEldestEntry. */
static bool is_lru_map(const struct hprof *dump, uint32_t object) {
    const struct hprof_type *type = &dump->types[object_type(dump, object)];
    if (type->roles & ROLE_JDK || !type_extends(dump, type->super, "java.util.LinkedHashMap"))
        return false;
    const uint8_t *is_by_access = object_primitive(dump, object, "accessOrder", BASIC_BOOLEAN);
    const char *dollar = strrchr(type->name, '$');
    return (is_by_access && *is_by_access) || (dollar && isdigit((unsigned char)dollar[1])) ||
           has_field_of_its_size(dump, object);
}

/* An array that is copied to add an element is always full too, but seldom of a round length, and
 * seldom a matrix. */
static bool is_full_table(const struct sites *sites, const struct pile *pile, uint32_t array) {
    uint64_t length = object_array_length(sites->dump, array);
    bool is_matrix = strstr(sites->dump->types[object_type(sites->dump, array)].name, "[][]");
    return length * sites->items[pile->site].holders == pile->instances &&
           (is_matrix || length % 10 == 0 || (length & (length - 1)) == 0);
}

static char *examine(const struct sites *sites, const struct pile *pile, uint32_t object) {
    const struct hprof *dump = sites->dump;
    const struct hprof_type *type = &dump->types[object_type(dump, object)];
    uint32_t holder = sites->paths->holder[object];
    if (type->element) {
        bool is_bare = holder == NO_INDEX || holder < dump->class_count ||
                       !(object_roles(dump, holder) & ROLE_COLLECTION);
        return is_bare && is_full_table(sites, pile, object) ? xstrdup("is a full array") : NULL;
    }
    if (type->roles & ROLE_COLLECTION && strstr(type->name, "Immutable"))
        return xstrdup("is immutable");
    if (strcmp(type->name, "java.util.concurrent.ArrayBlockingQueue") == 0)
        return xstrdup("is a bounded queue");
    return is_lru_map(dump, object) ? xstrdup("is an LRU map") : find_limit(sites, pile, object);
}

/* Returns the size of the outermost collection around the pile's example. */
static uint32_t words_of_collection(const struct sites *sites, const struct pile *pile) {
    uint32_t words = 0, at = pile->example_holder;
    for (int i = 0; i < MAX_STEPS_UP && at != NO_INDEX && sites->of_object[at] == pile->site;
         i++, at = sites->paths->holder[at])
        words = sites->words_below[at];
    return words;
}

char *pile_bound(const struct sites *sites, const struct pile *pile) {
    /* A server refers to a deployed application from many places, and a leak from one. */
    if (pile->duplicate_class)
        return pile->is_direct && pile->other_holders.count &&
                       pile->instances <= MAX_DEPLOYED_COPIES
                   ? xasprintf("its %u duplicate loaders seem to be in use", pile->instances)
                   : NULL;
    char *bound = NULL;
    uint32_t at = pile->example_holder;
    uint32_t segment_words = words_of_collection(sites, pile) / (MAX_SEGMENTS + 1);
    /* The collection's parts, the object that has the field, and the one that wraps that. */
    for (int i = 0, outside = 0; !bound && at != NO_INDEX && i < MAX_STEPS_UP && outside < 2;
         i++, at = sites->paths->holder[at]) {
        if (at < sites->dump->class_count)
            return find_constant(sites, pile, at);
        bool is_inside = sites->of_object[at] == pile->site;
        outside += !is_inside;
        if (is_inside)
            bound = sites->words_below[at] > segment_words ? examine(sites, pile, at) : NULL;
        else if (!sites->dump->types[object_type(sites->dump, at)].element)
            bound = find_limit(sites, pile, at);
    }
    return bound;
}
