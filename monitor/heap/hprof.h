/* The in-memory model of an HPROF heap dump: its mapped bytes, strings, classes and roots. Objects
 * are numbered from 0. Their references are read from the file on demand, because a copy would
 * double the memory that the analysis needs. */
#ifndef HEAP_HPROF_H
#define HEAP_HPROF_H

#include "heap/id_table.h"

#include <endian.h>
#include <string.h>
#include <time.h>

#define HPROF_MAGIC "JAVA PROFILE 1.0."
#define HPROF_CHANGED_MESSAGE "the dump shrank, changed or became unreadable while it was open"

enum {
    OFFSET_BITS = 40,
    MAX_OBJECTS = 2000000000,
    MAX_CLASSES = 1 << 22,
    MAX_FIELDS = 1 << 25, /* in total; inherited fields count again */
    MAX_SUPERCLASSES = 4096,
    MAX_STRINGS = 1 << 25,
    MAX_ROOTS = 1 << 26,
    MAX_NAME_BYTES = 1 << 27, /* in total; classes may share one long string */
    NAME_SIZE = 1024,
    FILE_HEADER_SIZE = 31,
    TOP_LEVEL_HEADER_SIZE = 9 /* a tag, a timestamp and the length of the body */
};

enum basic_type {
    BASIC_OBJECT = 2,
    BASIC_BOOLEAN = 4,
    BASIC_CHAR,
    BASIC_FLOAT,
    BASIC_DOUBLE,
    BASIC_BYTE,
    BASIC_SHORT,
    BASIC_INT,
    BASIC_LONG,
    BASIC_TYPES
};

enum heap_tag {
    TAG_CLASS = 0x20,
    TAG_INSTANCE,
    TAG_OBJECT_ARRAY,
    TAG_PRIMITIVE_ARRAY
};

/* The kinds of reference that can keep an object alive. */
enum ref_kind {
    REF_FIELD,
    REF_WEAK,
    REF_ELEMENT,
    REF_CLASS,
    REF_STATIC,
    REF_SUPERCLASS,
    REF_LOADER,
    REF_SIGNERS,
    REF_DOMAIN,
    REF_CONSTANT,
    /* GC roots. */
    ROOT_GLOBAL,
    ROOT_SYSTEM,
    ROOT_THREAD,
    ROOT_MONITOR,
    ROOT_UNKNOWN,
    ROOT_STACK,
    ROOT_NONE, /* stands in for the root of an unreachable object */
    /* These occur only in chain shapes. */
    REF_LINK, /* any field that leads to an instance of the same class */
    REF_ELIDED,
    REF_KINDS
};

/* The position of a reference in a record. `name` is the id of a string in the dump. */
struct ref_slot {
    uint64_t name;
    uint32_t offset;
    enum ref_kind kind;
};

struct declared_field {
    uint64_t name;
    enum basic_type basic;
};

struct span {
    uint32_t first, count;
};

struct hprof_type {
    char *name;
    char *loader; /* a description; NULL if the type has no instances */
    uint64_t id, super_id, loader_id, offset;
    uint32_t super;
    enum basic_type element; /* 0 unless it is an array */
    struct span fields;      /* its own instance fields */
    struct span class_slots; /* in the record of the class */
    struct span slots;       /* in the record of an instance; set if is_prepared */
    uint64_t statics_offset; /* in the file, of their count */
    uint32_t static_bytes, static_references;
    bool is_prepared, has_weak_slot;
    uint8_t roles;        /* enum type_role; set by type_roles_assign */
    uint32_t field_bytes; /* in the record of an instance */
    uint32_t instances;

    /* Set by field_layout_apply. */
    uint64_t instance_bytes;
    uint32_t stack_words_offset; /* of `size` in a virtual thread's StackChunk; otherwise 0 */
};

/* Maps a string id to its record's offset, a class id to its name's id, or a root to its kind and
 * thread. */
struct id_pair {
    uint64_t id, value;
};

static inline enum ref_kind root_kind(struct id_pair root) {
    return (enum ref_kind)(uint32_t)root.value;
}

/* Only a thread, and what is on its stack, has this number. */
static inline uint32_t root_thread_serial(struct id_pair root) {
    return (uint32_t)(root.value >> 32);
}

struct id_pairs {
    struct id_pair *items;
    size_t count, capacity;
};

struct hprof {
    const uint8_t *bytes;
    size_t size;
    int fd; /* open while `bytes` is set, to detect changes to the file */
    struct timespec modified;
    unsigned id_size;
    uint64_t taken_ms; /* since 1970 */
    struct id_pairs strings, class_names, roots;
    struct id_pairs duplicate_loaders; /* each with a class that another one defines too */

    /* The first class_count types are also the first objects. The others are types that the dump
     * only implies, such as int[]. */
    struct hprof_type *types;
    size_t class_count, type_count, type_capacity;
    uint32_t class_type, array_types[BASIC_TYPES];
    struct ref_slot *slots;
    size_t slot_count, slot_capacity;
    struct declared_field *fields;
    size_t field_count, field_capacity;

    uint64_t *offsets; /* of all objects except classes; freed after indexing */
    size_t offset_count, offset_capacity;
    uint64_t *objects; /* (type << OFFSET_BITS) | record offset */
    size_t object_count;
    uint64_t id_bits; /* the bitwise OR of all object ids except those of classes */

    struct id_table class_index, index; /* of classes, and of all other objects */
};

/* Computes the reference slots and the size of the type's instance records. */
bool hprof_prepare_type(struct hprof *dump, struct hprof_type *type, struct heap_job *job);
bool hprof_add_slot(struct hprof *dump, struct ref_slot slot, uint64_t offset,
                    struct heap_job *job);
/* Finds a type of the bootstrap loader. Returns NO_INDEX if there is none. */
uint32_t hprof_find_type(const struct hprof *dump, const char *name);
/* Returns the offset in an instance record of a field that the type itself declares, or 0. */
uint32_t hprof_field_offset(const struct hprof *dump, const struct hprof_type *type,
                            const char *name, enum basic_type basic);

/* Compares ids, or structs that start with an id, for qsort and bsearch. */
int hprof_compare_ids(const void *left, const void *right);
/* The pairs must be sorted. Returns NULL if none has the id. */
const struct id_pair *hprof_find_pair(const struct id_pairs *pairs, uint64_t id);
/* Copies a string into `text`, sanitised, and returns `text`. A missing string reads "?". */
char *hprof_string(const struct hprof *dump, uint64_t id, char text[static NAME_SIZE]);
bool hprof_string_equals(const struct hprof *dump, uint64_t id, const char *text);
/* Returns the length of the name as the dump stores it. */
size_t hprof_class_name_length(const struct hprof *dump, uint64_t class_id);
/* These return a name as written in Java source. The caller frees it. */
char *hprof_class_name(const struct hprof *dump, uint64_t class_id, enum basic_type *element);
char *hprof_primitive_array_name(enum basic_type element);

static inline uint32_t read_u4(const uint8_t *at) {
    uint32_t value;
    memcpy(&value, at, sizeof value);
    return be32toh(value);
}

static inline uint64_t read_id(const struct hprof *dump, const uint8_t *at) {
    if (dump->id_size == 4)
        return read_u4(at);
    uint64_t value;
    memcpy(&value, at, sizeof value);
    return be64toh(value);
}

/* Returns 0 if `basic` is not a valid type. */
static inline unsigned basic_size(unsigned basic, unsigned reference_size) {
    if (basic == BASIC_OBJECT)
        return reference_size;
    return basic >= BASIC_BOOLEAN && basic < BASIC_TYPES ? 1u << basic % 4 : 0;
}

/* Returns the bytes before an instance's fields, or before an object array's elements. */
static inline unsigned record_header_size(const struct hprof *dump) {
    return 9 + 2 * dump->id_size;
}

static inline unsigned primitives_header_size(const struct hprof *dump) {
    return 10 + dump->id_size;
}

#endif
