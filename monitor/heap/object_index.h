/* Numbers the objects of a parsed dump, and reads their types and references. The accessors are
 * inline because the analysis spends most of its time in them. */
#ifndef HEAP_OBJECT_INDEX_H
#define HEAP_OBJECT_INDEX_H

#include "heap/hprof.h"

/* Numbers the objects, checks each against its class, and counts the instances of each type. */
bool object_index_build(struct hprof *dump, struct heap_job *job);

/* Returns text such as "java.lang.String #0x1234", which the caller frees. */
char *object_describe(const struct hprof *dump, uint32_t object);

/* Returns what an instance's field refers to, or NO_INDEX. Of two fields with that name, it takes
 * the superclass's. */
uint32_t object_field(const struct hprof *dump, uint32_t object, const char *name);
/* Returns where an instance's record has the value of a primitive field, or NULL. */
const uint8_t *object_primitive(const struct hprof *dump, uint32_t object, const char *name,
                                enum basic_type basic);

static inline uint64_t object_offset(const struct hprof *dump, uint32_t object) {
    return dump->objects[object] & ((UINT64_C(1) << OFFSET_BITS) - 1);
}

static inline const uint8_t *object_record(const struct hprof *dump, uint32_t object) {
    return dump->bytes + object_offset(dump, object);
}

static inline uint32_t object_type(const struct hprof *dump, uint32_t object) {
    return (uint32_t)(dump->objects[object] >> OFFSET_BITS);
}

static inline uint64_t object_id(const struct hprof *dump, uint32_t object) {
    return read_id(dump, object_record(dump, object) + 1);
}

static inline uint32_t object_array_length(const struct hprof *dump, uint32_t object) {
    return read_u4(object_record(dump, object) + 5 + dump->id_size);
}

/* Returns NO_INDEX for null, and for an id that is not in the dump. */
static inline uint32_t object_find(const struct hprof *dump, uint64_t id) {
    if (!id)
        return NO_INDEX;
    uint32_t object = id_table_find(&dump->index, id);
    return object == NO_INDEX ? id_table_find(&dump->class_index, id) : object;
}

/* Objects are visited in random order, so a loop would stall on a cache miss for each. Loops
 * prefetch this many iterations ahead. For 10 million objects, all prefetching together cuts the
 * user CPU time of `heap classes` from 5.4 s to 2.4 s. */
enum {
    PREFETCH_NEAR = 8,
    PREFETCH_MIDDLE = 16,
    PREFETCH_FAR = 32
};

/* The first fields are often in the cache line after the record's header. */
PREFETCHER object_prefetch(const struct hprof *dump, uint32_t object) {
    const uint64_t first_fields_end = 56;
    __builtin_prefetch(object_record(dump, object));
    if (object_offset(dump, object) + first_fields_end < dump->size)
        __builtin_prefetch(object_record(dump, object) + first_fields_end);
}

/* `left` counts the objects from `next` on. */
PREFETCHER objects_prefetch(const struct hprof *dump, const uint32_t *next, size_t left) {
    if (left <= PREFETCH_FAR)
        return;
    __builtin_prefetch(&dump->objects[next[PREFETCH_FAR]]);
    object_prefetch(dump, next[PREFETCH_MIDDLE]);
}

/* An object's outgoing references, at positions 0 to `count`. The last one is its class. */
struct refs {
    const uint8_t *record;
    const struct ref_slot *slots; /* NULL for an array */
    uint32_t count, class;
};

static inline struct refs object_refs(const struct hprof *dump, uint32_t object) {
    uint32_t type = object_type(dump, object);
    struct refs refs = {.record = object_record(dump, object),
                        .class = type < dump->class_count ? type : NO_INDEX};
    struct span span =
        object < dump->class_count ? dump->types[object].class_slots : dump->types[type].slots;
    if (span.count) {
        refs.slots = dump->slots + span.first;
        refs.count = span.count;
    } else if (dump->types[type].element == BASIC_OBJECT) {
        refs.count = object_array_length(dump, object);
        /* The file could have been rewritten since it was checked. */
        if ((uint64_t)refs.count * dump->id_size >
            dump->size - object_offset(dump, object) - record_header_size(dump))
            refs.count = 0;
    }
    return refs;
}

static inline uint64_t refs_id(const struct hprof *dump, const struct refs *refs,
                               uint32_t position) {
    size_t offset = refs->slots ? refs->slots[position].offset
                                : record_header_size(dump) + (size_t)position * dump->id_size;
    return read_id(dump, refs->record + offset);
}

static inline uint32_t refs_target(const struct hprof *dump, const struct refs *refs,
                                   uint32_t position) {
    return position == refs->count ? refs->class : object_find(dump, refs_id(dump, refs, position));
}

static inline enum ref_kind refs_kind(const struct refs *refs, uint32_t position) {
    if (position == refs->count)
        return REF_CLASS;
    return refs->slots ? refs->slots[position].kind : REF_ELEMENT;
}

#endif
