/* The objects of an indexed dump, and their references. Inline: this is where the time goes. */
#ifndef HEAP_OBJECTS_H
#define HEAP_OBJECTS_H

#include "heap/dump.h"

static inline uint64_t object_offset(const struct dump *dump, uint32_t object) {
    return dump->objects[object] & ((UINT64_C(1) << OFFSET_BITS) - 1);
}

static inline const uint8_t *object_record(const struct dump *dump, uint32_t object) {
    return dump->bytes + object_offset(dump, object);
}

static inline uint32_t object_type(const struct dump *dump, uint32_t object) {
    return (uint32_t)(dump->objects[object] >> OFFSET_BITS);
}

static inline uint64_t object_id(const struct dump *dump, uint32_t object) {
    return read_id(dump, object_record(dump, object) + 1);
}

static inline uint32_t array_length(const struct dump *dump, uint32_t object) {
    return read_u4(object_record(dump, object) + 5 + dump->id_size);
}

static inline uint64_t mix_bits(uint64_t bits) {
    bits = (bits ^ bits >> 32) * UINT64_C(0x9e3779b97f4a7c15);
    bits = (bits ^ bits >> 29) * UINT64_C(0xd6e8feb86659fd93);
    return bits ^ bits >> 32;
}

/* The id's entry, or the empty one where it belongs. Ids are addresses, and objects tend to refer
 * to their neighbours, so those of one KiB get neighbouring entries, also after a collision. */
static inline uint32_t *index_entry(const struct dump *dump, uint64_t id) {
    const uint64_t neighbours = 0x3f8;
    uint64_t hash = mix_bits((id & ~neighbours) ^ dump->index_seed);
    for (uint64_t at = hash + (id & neighbours) / 8;; at += hash >> 32 | 1) {
        uint32_t *entry = &dump->index[at & dump->index_mask];
        if (!*entry || object_id(dump, *entry - 1) == id)
            return entry;
    }
}

/* NO_INDEX for null, and for what the dump lacks. */
static inline uint32_t object_find(const struct dump *dump, uint64_t id) {
    return id ? *index_entry(dump, id) - 1 : NO_INDEX;
}

/* An object's references are at positions 0 to `count`. The last is its class. */
struct holder {
    const uint8_t *record;
    const struct slot *slots; /* NULL for an array */
    uint32_t count, class;
};

static inline struct holder holder_of(const struct dump *dump, uint32_t object) {
    uint32_t type = object_type(dump, object);
    struct holder holder = {.record = object_record(dump, object),
                            .class = type < dump->class_count ? type : NO_INDEX};
    struct span span =
        object < dump->class_count ? dump->types[object].class_slots : dump->types[type].slots;
    if (span.count) {
        holder.slots = dump->slots + span.first;
        holder.count = span.count;
    } else if (dump->types[type].element == BASIC_OBJECT) {
        holder.count = array_length(dump, object);
        /* The file could have been rewritten since it was checked. */
        if ((uint64_t)holder.count * dump->id_size >
            dump->size - object_offset(dump, object) - record_header_size(dump))
            holder.count = 0;
    }
    return holder;
}

static inline uint32_t holder_target(const struct dump *dump, const struct holder *holder,
                                     uint32_t position) {
    if (position == holder->count)
        return holder->class;
    size_t offset = holder->slots ? holder->slots[position].offset
                                  : record_header_size(dump) + (size_t)position * dump->id_size;
    return object_find(dump, read_id(dump, holder->record + offset));
}

static inline enum hold holder_hold(const struct holder *holder, uint32_t position) {
    if (position == holder->count)
        return HOLD_CLASS;
    return holder->slots ? holder->slots[position].hold : HOLD_ELEMENT;
}

#endif
