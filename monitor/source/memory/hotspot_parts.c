#include "source/memory/hotspot_parts.h"

#include "source/memory/glibc_malloc.h"
#include "source/memory/marks.h"

#include <stdlib.h>
#include <string.h>

enum {
    MAX_CLASSES = 1 << 20,
    MAX_CLASS_BYTES = 1024,
    MAX_DATA_BYTES = 16 << 20,
    /* How many pointers lead from the heap's object, and from a static variable, to a table. */
    HEAP_DEPTH = 3,
    STATIC_DEPTH = 1,
    MAX_OBJECTS = 4096,
    MAX_OBJECT_BYTES = 16 << 10,
    /* With Native Memory Tracking, this lies between malloc's header and the object. */
    NMT_HEADER_BYTES = 16,
    /* A flag's default for "no limit" is near the largest number. */
    NO_LIMIT_BITS = 56
};

/* Where a class keeps what the walk needs. */
struct class_layout {
    int64_t subclass, sibling, kind, constants, methods;
    size_t bytes;
};

/* An object that a search has reached. */
struct visit {
    uint64_t address;
    int depth_left;
};

static bool read_mapped(void *space, uint64_t address, void *to, size_t size) {
    return space_region_at(space, address) && space_read(space, address, to, size);
}

bool hotspot_open(struct remote_vmstructs *jvm, struct address_space *space) {
    uint64_t libjvm_address = 0;
    for (size_t i = 0; !libjvm_address && i < space->count; i++)
        if (space->regions[i].file == FILE_LIBJVM)
            libjvm_address = space->regions[i].start;
    return remote_vmstructs_open(jvm, libjvm_address, read_mapped, space);
}

static uint64_t heap_object(struct remote_vmstructs *jvm) {
    return remote_static(jvm, "Universe", "_collectedHeap");
}

bool hotspot_find_heap(struct remote_vmstructs *jvm, uint64_t *start, uint64_t *end) {
    uint64_t heap = heap_object(jvm);
    int64_t offset = remote_offset(jvm, "CollectedHeap", "_reserved");
    if (!heap || offset < 0)
        return false;
    uint64_t reserved = heap + (uint64_t)offset;
    *start = remote_field(jvm, reserved, "MemRegion", "_start");
    *end = *start + remote_field(jvm, reserved, "MemRegion", "_word_size") * sizeof(uint64_t);
    return *start && *end > *start;
}

static bool read_class_layout(struct remote_vmstructs *jvm, struct class_layout *layout) {
    *layout = (struct class_layout){remote_offset(jvm, "Klass", "_subklass"),
                                    remote_offset(jvm, "Klass", "_next_sibling"),
                                    remote_offset(jvm, "Klass", "_layout_helper"),
                                    remote_offset(jvm, "InstanceKlass", "_constants"),
                                    remote_offset(jvm, "InstanceKlass", "_methods"),
                                    0};
    const int64_t offsets[] = {layout->subclass, layout->sibling, layout->kind, layout->constants,
                               layout->methods};
    for (size_t i = 0; i < COUNT_OF(offsets); i++) {
        size_t end = (size_t)offsets[i] + sizeof(uint64_t);
        if (offsets[i] < 0 || end > MAX_CLASS_BYTES)
            return false;
        layout->bytes = end > layout->bytes ? end : layout->bytes;
    }
    return true;
}

static uint64_t word_at(const char *object, int64_t offset) {
    uint64_t word;
    memcpy(&word, object + offset, sizeof word);
    return word;
}

static void add_class(struct vector *pending, uint64_t address) {
    if (address)
        // NOLINTNEXTLINE(performance-no-int-to-ptr): an address in the other process
        vector_add(pending, (const void *)(uintptr_t)address);
}

static void mark_class(struct address_space *space, struct map *marks,
                       const struct class_layout *layout, struct vector *pending) {
    uint64_t address = (uintptr_t)pending->items[--pending->count];
    char class[MAX_CLASS_BYTES];
    if (!space_read_cached(space, address, class, layout->bytes))
        return;
    marks_add(marks, space, address, PART_METASPACE);
    int32_t kind;
    memcpy(&kind, class + layout->kind, sizeof kind);
    /* It is negative for an array's class, which has neither. */
    if (kind > 0) {
        marks_add(marks, space, word_at(class, layout->constants), PART_METASPACE);
        marks_add(marks, space, word_at(class, layout->methods), PART_METASPACE);
    }
    add_class(pending, word_at(class, layout->sibling));
    add_class(pending, word_at(class, layout->subclass));
}

/* Every class descends from java.lang.Object, whose variable each release names differently. */
bool hotspot_mark_metaspace(struct remote_vmstructs *jvm, struct address_space *space,
                            struct map *marks) {
    struct class_layout layout;
    uint64_t root = remote_static_containing(jvm, "::Object_klass_knum");
    if (!root || !read_class_layout(jvm, &layout))
        return false;
    struct vector pending = {0};
    add_class(&pending, root);
    for (int i = 0; pending.count && i < MAX_CLASSES; i++)
        mark_class(space, marks, &layout, &pending);
    bool is_complete = !pending.count;
    vector_free(&pending);
    return is_complete;
}

/* A table starts on a page boundary. Any other pointer may lead to an object that points to one. */
static void scan_words(struct address_space *space, struct map *marks, struct map *visits,
                       const uint64_t *words, size_t count, int depth_left) {
    for (const uint64_t *word = words; word < words + count; word++) {
        if (*word < space->page_bytes || *word % (2 * sizeof *word))
            continue;
        if (*word % space->page_bytes == 0)
            marks_add(marks, space, *word, PART_GC);
        if (depth_left && visits->values.count < MAX_OBJECTS &&
            space_owner(space, *word) == PART_MALLOC && !map_find(visits, word, sizeof *word))
            *(struct visit *)map_get(visits, word, sizeof *word, sizeof(struct visit)) =
                (struct visit){*word, depth_left - 1};
    }
}

/* Returns 0 if the address is not that of a block from malloc. */
static size_t object_bytes(struct address_space *space, uint64_t address) {
    uint64_t before[1 + NMT_HEADER_BYTES / sizeof(uint64_t)];
    if (!space_is_resident(space, address) ||
        !space_read_cached(space, address - sizeof before, before, sizeof before))
        return 0;
    uint64_t bytes = glibc_block_bytes(before[COUNT_OF(before) - 1]);
    if (!bytes && glibc_block_bytes(before[0]))
        bytes = glibc_block_bytes(before[0]) - NMT_HEADER_BYTES;
    return bytes < MAX_OBJECT_BYTES ? bytes : MAX_OBJECT_BYTES;
}

/* Searches breadth first, since the map keeps its values in the order in which they were added. */
static void scan_objects(struct address_space *space, struct map *marks, struct map *visits) {
    uint64_t words[MAX_OBJECT_BYTES / sizeof(uint64_t)];
    for (size_t i = 0; i < visits->values.count; i++) {
        const struct visit *visit = visits->values.items[i];
        size_t bytes = object_bytes(space, visit->address);
        if (space_read_cached(space, visit->address, words, bytes))
            scan_words(space, marks, visits, words, bytes / sizeof *words, visit->depth_left);
    }
    map_free(visits);
}

void hotspot_mark_gc_tables(struct remote_vmstructs *jvm, struct address_space *space,
                            struct map *marks) {
    struct map visits = {0};
    uint64_t heap = heap_object(jvm);
    scan_words(space, marks, &visits, &heap, 1, HEAP_DEPTH + 1);
    scan_objects(space, marks, &visits);

    /* Some collectors keep their tables in static variables. */
    uint64_t *words = xcalloc(space->page_bytes, 1), start = space_page_of(space, jvm->data_start);
    for (uint64_t page = start; page < jvm->data_end && page - start < MAX_DATA_BYTES;
         page += space->page_bytes) {
        const struct region *region = space_region_at(space, page);
        if (region && region->is_writable && space_is_resident(space, page) &&
            space_read(space, page, words, space->page_bytes))
            scan_words(space, marks, &visits, words, space->page_bytes / sizeof *words,
                       STATIC_DEPTH);
    }
    free(words);
    scan_objects(space, marks, &visits);
}

static double limit_of_flag(struct remote_vmstructs *jvm, const char *name) {
    uint64_t bytes = remote_flag(jvm, name);
    return bytes && !(bytes >> NO_LIMIT_BITS) ? (double)bytes : NAN;
}

void hotspot_read_limits(struct remote_vmstructs *jvm, double limit_bytes[MEMORY_PARTS]) {
    limit_bytes[PART_HEAP] = limit_of_flag(jvm, "MaxHeapSize");
    limit_bytes[PART_METASPACE] = limit_of_flag(jvm, "MaxMetaspaceSize");
    limit_bytes[PART_CODE] = limit_of_flag(jvm, "ReservedCodeCacheSize");
    limit_bytes[PART_DIRECT] = limit_of_flag(jvm, "MaxDirectMemorySize");
}
