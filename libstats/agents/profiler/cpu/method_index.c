#include "method_index.h"

#include "agents/profiler/session.h"
#include "common/util/hash.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>

enum {
    MIN_SLOTS = 1 << 12
};

struct entry {
    struct entry *next;
    jweak class;
    size_t key_count;
    const void *keys[]; /* its methods' ids, and its InstanceKlass if that is known */
};

/* A lock-free stack, so that threads that load classes never wait for the profiler thread. */
static _Atomic(struct entry *) queued;

/* The list of all entries, and a hash table with linear probing that has a slot for each key. */
static struct entry *entries, **slots;
static size_t slot_count, key_count;

void method_index_add(JNIEnv *jni, jclass class, const void *klass) {
    jint count;
    jmethodID *methods;
    if (JVMTI(GetClassMethods, class, &count, &methods))
        return;
    struct entry *entry = malloc(sizeof *entry + ((size_t)count + 1) * sizeof *entry->keys);
    if (entry && (entry->class = (*jni)->NewWeakGlobalRef(jni, class))) {
        for (jint i = 0; i < count; i++)
            entry->keys[i] = methods[i];
        entry->keys[count] = klass;
        entry->key_count = (size_t)count + (klass != NULL);
        entry->next = queued;
        while (!atomic_compare_exchange_weak(&queued, &entry->next, entry))
            continue;
    } else {
        (*jni)->ExceptionClear(jni); /* The program must not see this OutOfMemoryError. */
        free(entry);
    }
    session_deallocate(methods);
}

static size_t first_slot(const void *key) {
    return hash_checksum(&key, sizeof key) % slot_count;
}

static void insert(struct entry *entry) {
    for (size_t i = 0; i < entry->key_count; i++) {
        size_t slot = first_slot(entry->keys[i]);
        while (slots[slot])
            slot = (slot + 1) % slot_count;
        slots[slot] = entry;
    }
}

static void free_entry(struct entry *entry) {
    JNI(DeleteWeakGlobalRef, entry->class);
    free(entry);
}

/* The table is not from malloc, which would keep its pages in another arena after each profile. */
static void replace_slots(size_t count) {
    if (slots)
        munmap(slots, slot_count * sizeof(struct entry *));
    void *pages = count ? mmap(NULL, count * sizeof(struct entry *), PROT_READ | PROT_WRITE,
                               MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)
                        : MAP_FAILED;
    slots = pages == MAP_FAILED ? NULL : pages;
    slot_count = slots ? count : 0;
}

static bool rebuild(size_t new_keys) {
    for (struct entry **link = &entries, *entry; (entry = *link);) {
        if (JNI(IsSameObject, entry->class, NULL)) {
            *link = entry->next;
            key_count -= entry->key_count;
            free_entry(entry);
        } else {
            link = &entry->next;
        }
    }
    replace_slots(2 * (key_count + new_keys) + MIN_SLOTS);
    for (struct entry *entry = entries; slots && entry; entry = entry->next)
        insert(entry);
    return slots;
}

void method_index_update(void) {
    struct entry *incoming = atomic_exchange(&queued, NULL);
    size_t new_keys = 0;
    for (const struct entry *entry = incoming; entry; entry = entry->next)
        new_keys += entry->key_count;
    bool fits = 3 * (key_count + new_keys) <= 2 * slot_count || rebuild(new_keys);
    for (struct entry *entry; (entry = incoming);) {
        incoming = entry->next;
        if (!fits || !entry->key_count) {
            free_entry(entry);
            continue;
        }
        entry->next = entries;
        entries = entry;
        key_count += entry->key_count;
        insert(entry);
    }
}

static bool has_key(const struct entry *entry, const void *key) {
    for (size_t i = 0; i < entry->key_count; i++)
        if (entry->keys[i] == key)
            return true;
    return false;
}

/* An unloaded InstanceKlass's address is reused, so a key may have several entries. */
static jclass pin_class(const void *key) {
    if (!key || !slots)
        return NULL;
    jclass class = NULL;
    for (size_t slot = first_slot(key); !class && slots[slot]; slot = (slot + 1) % slot_count)
        if (has_key(slots[slot], key))
            class = JNI(NewLocalRef, slots[slot]->class);
    return class;
}

bool method_index_has_klass(const void *klass) {
    jclass class = pin_class(klass);
    JNI(DeleteLocalRef, class);
    return class;
}

jclass method_index_pin(jmethodID method) {
    if (queued)
        method_index_update();
    return pin_class(method);
}

void method_index_clear(void) {
    method_index_update();
    for (struct entry *entry; (entry = entries); free_entry(entry))
        entries = entry->next;
    replace_slots(0);
    key_count = 0;
}
