/* Tells what kind of holder each type is. A dump has no interfaces and no code, so this goes by the
 * JDK's own classes, by superclasses, and by the ordinary words in a class's name. */
#ifndef HEAP_TYPE_ROLES_H
#define HEAP_TYPE_ROLES_H

#include "heap/object_index.h"

enum type_role {
    ROLE_JDK = 1 << 0,
    ROLE_COLLECTION = 1 << 1, /* or a part of one: it holds objects for whoever holds it */
    ROLE_PENDING = 1 << 2,    /* a timer, a queue, or what waits in one */
    ROLE_THREAD = 1 << 3,
    ROLE_LOADER = 1 << 4,
    ROLE_FINALIZER = 1 << 5,
    ROLE_LOCAL_ENTRY = 1 << 6, /* pairs a ThreadLocal with one thread's value */
    ROLE_DUPLICATE = 1 << 7    /* its loader is in dump->duplicate_loaders */
};

/* Sets each type's `roles`, and lists the duplicate loaders: those that define mostly the same
 * classes as other loaders of their own class. A closed loader is listed too, as it is done with.
 */
bool type_roles_assign(struct hprof *dump, struct heap_job *job);

/* Lists one more loader, with one of its classes. After the last, call the second function. */
bool type_roles_add_duplicate(struct hprof *dump, uint64_t loader_id, uint32_t example,
                              struct heap_job *job);
void type_roles_mark_duplicates(struct hprof *dump);

/* Returns the loader's place in dump->duplicate_loaders, or NO_INDEX. */
uint32_t type_roles_find_duplicate(const struct hprof *dump, uint64_t loader_id);

/* Whether the object, which may be NO_INDEX, is a URLClassLoader that has been closed. */
bool type_roles_is_closed(const struct hprof *dump, uint32_t loader);

/* Whether the type is the named class or a subclass of it. */
bool type_extends(const struct hprof *dump, uint32_t type, const char *name);

static inline unsigned object_roles(const struct hprof *dump, uint32_t object) {
    return dump->types[object_type(dump, object)].roles;
}

#endif
