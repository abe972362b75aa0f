#include "heap/thread_name.h"

#include "heap/chain_shapes.h"
#include "util/alloc.h"

#include <sys/param.h>

enum {
    MAX_NAME_LENGTH = 100
};

/* Characters beyond ASCII become `?`, so the two encodings of a string need no telling apart. */
static char *read_characters(const struct hprof *dump, uint32_t array) {
    enum basic_type element = dump->types[object_type(dump, array)].element;
    if (element != BASIC_BYTE && element != BASIC_CHAR)
        return NULL;
    uint64_t start = object_offset(dump, array) + primitives_header_size(dump);
    uint64_t size = (uint64_t)object_array_length(dump, array) * basic_size(element, 0);
    char *name = xcalloc(MAX_NAME_LENGTH + 1, 1), *end = name;
    for (uint64_t at = start; at < MIN(start + size, dump->size) && end < name + MAX_NAME_LENGTH;
         at++)
        if (dump->bytes[at])
            *end++ =
                (char)(dump->bytes[at] >= ' ' && dump->bytes[at] <= '~' ? dump->bytes[at] : '?');
    return name;
}

static uint32_t thread_of_stack(const struct hprof *dump, uint32_t object) {
    const struct id_pair *first = dump->roots.items, *end = first + dump->roots.count,
                         *local = first;
    while (local < end && (local->id != object_id(dump, object) || root_kind(*local) != ROOT_STACK))
        local++;
    for (const struct id_pair *root = first; local < end && root < end; root++)
        if (root_kind(*root) == ROOT_THREAD &&
            root_thread_serial(*root) == root_thread_serial(*local))
            return object_find(dump, root->id);
    return NO_INDEX;
}

char *thread_name_of(const struct hprof *dump, uint32_t object) {
    if (object == NO_INDEX || !(object_roles(dump, object) & ROLE_THREAD))
        return NULL;
    uint32_t name = object_field(dump, object, "name");
    /* Early updates of JDK 8 keep the characters themselves. */
    if (name != NO_INDEX && !dump->types[object_type(dump, name)].element)
        name = object_field(dump, name, "value");
    return name == NO_INDEX ? NULL : read_characters(dump, name);
}

char *thread_name_of_path(const struct hprof *dump, const struct gc_root_paths *paths,
                          uint32_t object) {
    for (uint32_t holder; (holder = paths->holder[object]) != NO_INDEX; object = holder)
        if (holder < dump->class_count &&
            shapes_step(dump, holder, paths->position[object]).kind == REF_STATIC)
            return NULL;
    if (paths->position[object] == ROOT_STACK)
        object = thread_of_stack(dump, object);
    return thread_name_of(dump, object);
}
