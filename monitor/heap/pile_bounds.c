#include "heap/pile_bounds.h"

#include <ctype.h>
#include <inttypes.h>

enum {
    /* More threads than a pool is likely to have may be a leak of their own. */
    MAX_POOL_THREADS = 256,
    /* A cache that could still grow more than this many times may as well have no limit. */
    MAX_ROOM_IN_A_CACHE = 10,
    MAX_DEPLOYED_COPIES = 50
};

static bool has_any(const char *name, const char *const *words) {
    for (; *words; words++)
        if (strcasestr(name, *words))
            return true;
    return false;
}

/* A hash table's own capacity is above its size, and the most that were ever active equals it. So
 * the value must match closely, and "max" alone is not enough. Only a cache's maximum may be `room`
 * times larger. */
static bool is_limit_of(const char *name, double value, double room, const struct site *site,
                        const struct pile *pile) {
    static const char *const limits[] = {"capacity", "limit", "bound", NULL};
    static const char *const counts[] = {"size", "entries", "elements", "items", "weight", NULL};
    static const char *const sizes[] = {"bytes", "memory", "weight", NULL};
    static const char *const no_limits[] = {"inbound", "outbound", "unbound", NULL};
    bool is_limit = has_any(name, limits) && !has_any(name, no_limits);
    bool is_max = strcasestr(name, "max");
    bool is_size = (is_limit || is_max) && has_any(name, sizes);
    bool is_count =
        is_limit || (is_max && (has_any(name, counts) || strlen(name) <= strlen("maximum")));
    room = is_max ? room : 1;
    /* The limit may be that of one segment. */
    const double totals[] = {value, value * site->holders};
    for (size_t i = 0; i < COUNT_OF(totals); i++) {
        /* Sizes are the program's own estimates. */
        double ratio = totals[i] / (double)pile->bytes;
        if (is_size && ratio >= 0.5 && ratio <= fmax(2, room))
            return true;
        /* Keys and values may be of one class. */
        for (int per_entry = 1; is_count && per_entry <= 2; per_entry++) {
            ratio = totals[i] * per_entry / pile->instances;
            if (ratio >= 0.99 && ratio <= 1.01 * room)
                return true;
        }
    }
    return false;
}

/* `at` has a field's value. A constant that is just a "limit" or a "max" may be about anything in
 * its class. */
static char *check_field(const struct sites *sites, const struct pile *pile, uint32_t class,
                         struct declared_field field, const uint8_t *at, bool is_static) {
    static const char *const constants[] = {"capacity", "size", "entries", NULL};
    if (field.basic != BASIC_INT && field.basic != BASIC_LONG)
        return NULL;
    uint64_t value =
        field.basic == BASIC_INT ? read_u4(at) : (uint64_t)read_u4(at) << 32 | read_u4(at + 4);
    char name[NAME_SIZE];
    hprof_string(sites->dump, field.name, name);
    bool is_cache = !is_static && strstr(sites->dump->types[class].name, "Cache");
    return value && (!is_static || has_any(name, constants)) &&
                   is_limit_of(name, (double)value, is_cache ? MAX_ROOM_IN_A_CACHE : 1,
                               &sites->items[pile->site], pile)
               ? xasprintf("has a limit, %s = %" PRIu64, name, value)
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
        bound = check_field(sites, pile, class, field, at, true);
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
            bound = check_field(sites, pile, type, field, at, false);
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

/* People choose sizes such as 300 or 12 * 1024, which are mostly made of twos and fives. Around
 * 20,000, one number in 60 is. */
static bool is_round(uint64_t number) {
    uint64_t rest = number;
    while (rest && rest % 2 == 0)
        rest /= 2;
    while (rest && rest % 5 == 0)
        rest /= 5;
    return rest * rest < number;
}

/* An array that is copied to add an element is always full too, but seldom of a round length, and
 * seldom a matrix. */
static bool is_full_table(const struct sites *sites, const struct pile *pile, uint32_t array) {
    uint64_t length = object_array_length(sites->dump, array);
    bool is_matrix = strstr(sites->dump->types[object_type(sites->dump, array)].name, "[][]");
    return length * sites->items[pile->site].holders == pile->instances &&
           (is_matrix || is_round(length));
}

/* Returns 0 if the object has no such field. */
static uint32_t int_field(const struct hprof *dump, uint32_t object, const char *name) {
    const uint8_t *at = object_primitive(dump, object, name, BASIC_INT);
    return at ? read_u4(at) : 0;
}

/* Returns the size of a collection of the JDK that is made for dropping its oldest entry, if it has
 * had entries removed. Otherwise returns 0. */
static uint32_t size_after_removals(const struct hprof *dump, uint32_t object) {
    uint32_t type = object_type(dump, object);
    if (type_extends(dump, type, "java.util.ArrayDeque")) {
        uint32_t array = object_field(dump, object, "elements");
        bool is_array = array != NO_INDEX && dump->types[object_type(dump, array)].element;
        uint32_t length = is_array ? object_array_length(dump, array) : 0;
        uint32_t head = int_field(dump, object, "head"), tail = int_field(dump, object, "tail");
        /* One end stays at 0 until something is removed. JDK 8 moves it to the middle to grow. */
        return length && head && tail && tail != length / 2 ? (tail + length - head) % length : 0;
    }
    if (!type_extends(dump, type, "java.util.LinkedList") &&
        !type_extends(dump, type, "java.util.LinkedHashMap"))
        return 0;
    /* To replace an entry takes two changes. A tenth must have been replaced. */
    uint32_t size = int_field(dump, object, "size");
    return int_field(dump, object, "modCount") >= size + size / 5 ? size : 0;
}

/* A backlog loses entries too, but is seldom of a round size. The dump may have come between an
 * addition and its removal. */
static char *find_trimming(const struct hprof *dump, uint32_t object) {
    enum {
        MIN_SIZE_FOR_ONE_MORE = 100
    };
    uint32_t size = size_after_removals(dump, object);
    if (size % MIN_SIZE_FOR_ONE_MORE == 1)
        size--;
    return size >= MIN_ENTRIES && is_round(size)
               ? xasprintf("seems to be trimmed to %u entries", size)
               : NULL;
}

/* To add to an immutable list, programs replace it with a longer copy. Immutable maps and sets are
 * mostly tables that were loaded once. */
static bool is_constant_table(const struct sites *sites, const struct pile *pile,
                              const struct hprof_type *type) {
    const struct hprof *dump = sites->dump;
    const char *outermost = dump->types[object_type(dump, sites->items[pile->site].first)].name;
    return type->roles & ROLE_COLLECTION && strstr(type->name, "Immutable") &&
           !strstr(type->name, "List") && !strstr(outermost, "AtomicReference");
}

static char *examine(const struct sites *sites, const struct pile *pile, uint32_t object) {
    const struct hprof *dump = sites->dump;
    const struct hprof_type *type = &dump->types[object_type(dump, object)];
    uint32_t holder = sites->paths->holder[object];
    if (type->element) {
        bool is_bare = holder == NO_INDEX || holder < dump->class_count ||
                       !(object_roles(dump, holder) & ROLE_COLLECTION) ||
                       type_extends(dump, object_type(dump, holder),
                                    "java.util.concurrent.atomic.AtomicReferenceArray");
        return is_bare && is_full_table(sites, pile, object)
                   ? xstrdup("is a full array, which grows only by copying")
                   : NULL;
    }
    if (is_constant_table(sites, pile, type))
        return xstrdup("is an immutable table, which grows only by copying");
    if (strcmp(type->name, "java.util.concurrent.ArrayBlockingQueue") == 0)
        return xstrdup("is a bounded queue");
    char *bound =
        is_lru_map(dump, object) ? xstrdup("is an LRU map") : find_limit(sites, pile, object);
    return bound ? bound : find_trimming(dump, object);
}

/* Counts the values that the thread of the pile's example has in the pile. */
static uint32_t count_local_values(const struct sites *sites, const struct pile *pile) {
    const struct hprof *dump = sites->dump;
    uint32_t entry = pile->example_holder, count = 0;
    for (int i = 0; entry != NO_INDEX && !(object_roles(dump, entry) & ROLE_LOCAL_ENTRY); i++)
        entry = i < MAX_STEPS_UP ? sites->paths->holder[entry] : NO_INDEX;
    if (entry == NO_INDEX || sites->paths->holder[entry] == NO_INDEX)
        return 0;
    struct refs table = object_refs(dump, sites->paths->holder[entry]);
    for (uint32_t at = 0; at < table.count; at++) {
        entry = refs_target(dump, &table, at);
        uint32_t value = entry == NO_INDEX ? NO_INDEX : object_field(dump, entry, "value");
        count += value != NO_INDEX && sites->of_object[value] == pile->site &&
                 object_type(dump, value) == object_type(dump, sites->items[pile->site].first);
    }
    return count;
}

/* Each thread has a buffer or the like, and no collection that could grow. */
static char *find_thread_bound(const struct sites *sites, const struct pile *pile) {
    const struct site *site = &sites->items[pile->site];
    double spread = round(site_spread(site)), threads = 0;
    for (size_t i = 0; i < sites->dump->roots.count; i++)
        threads += root_kind(sites->dump->roots.items[i]) == ROOT_THREAD;
    bool is_each_threads = site->is_thread_local
                               ? count_local_values(sites, pile) == 1
                               : site->holder->is_root && site->holder->roles & ROLE_THREAD;
    bool is_one_each =
        pile->instances <= 2 * spread || sites->dump->types[pile->type].roles & ROLE_THREAD;
    return is_each_threads && is_one_each && !pile->inner && spread >= 2 &&
                   spread <= fmin(threads, MAX_POOL_THREADS)
               ? xasprintf("that is one for each of about %.0f threads", spread)
               : NULL;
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
    if (pile->soft_bytes >= pile->bytes)
        return xstrdup("is a cache of soft references");
    /* A few objects with a cache each, as a pool's connections. */
    if (pile->inner && pile->instances <= MAX_SEGMENTS &&
        is_lru_map(sites->dump, pile->inner->first))
        return xasprintf("most of that is in the LRU maps of %s", pile->inner->holder->name);
    char *bound = find_thread_bound(sites, pile);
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
