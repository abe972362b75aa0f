#include "internals.h"

#include "symbols.h"
#include "vmstructs.h"

#include <string.h>

enum symbol {
    NEXT_GC_ID,
    VM_THREAD,
    CURRENT_OPERATION,
    SERIAL_ALLOCATION,
    PARALLEL_ALLOCATION,
    G1_ALLOCATION,
    G1_USED,
    META_USED_WORDS,
    META_COMMITTED_WORDS,
    SYMBOLS
};

static const char *const names[SYMBOLS] = {
    [NEXT_GC_ID] = "_ZN4GCId8_next_idE",
    [VM_THREAD] = "_ZN8VMThread10_vm_threadE",
    [CURRENT_OPERATION] = "_ZN8VMThread17_cur_vm_operationE",
    [SERIAL_ALLOCATION] = "_ZTV26VM_GenCollectForAllocation",
    [PARALLEL_ALLOCATION] = "_ZTV29VM_ParallelGCFailedAllocation",
    [G1_ALLOCATION] = "_ZTV25VM_G1CollectForAllocation",
    /* These three are getters that take no lock and write nothing. */
    [G1_USED] = "_ZNK15G1CollectedHeap4usedEv",
    [META_USED_WORDS] = "_ZN14MetaspaceUtils10used_wordsEv",
    [META_COMMITTED_WORDS] = "_ZN14MetaspaceUtils15committed_wordsEv",
};

enum {
    HEAP_WORD = sizeof(void *),
    /* An object's vtable pointer skips the offset-to-top and the type info. */
    VTABLE_PREFIX = 2 * sizeof(void *)
};

static union {
    uint64_t values[SYMBOLS];
    const char *data[SYMBOLS];
    size_t (*getter[SYMBOLS])(void);
    size_t (*method[SYMBOLS])(const void *);
} found;

static size_t word_size_offset, thread_gc_id_offset;

void internals_init(const struct jdk *jdk, const char *libjvm_path, const void *libjvm_base) {
    if (!jdk)
        return;
    word_size_offset = jdk->word_size_offset;
    symbols_find(libjvm_path, libjvm_base, names, found.values, SYMBOLS);
    /* NamedThread::_gc_id is not described, but it is the one field after this one. */
    ptrdiff_t before = vmstructs_offset("NamedThread", "_processed_thread");
    if (before > 0 && vmstructs_size("NamedThread") == (size_t)before + 2 * sizeof(void *))
        thread_gc_id_offset = (size_t)before + sizeof(void *);
}

bool internals_metaspace(uint64_t *used_bytes, uint64_t *committed_bytes) {
    if (!found.getter[META_USED_WORDS] || !found.getter[META_COMMITTED_WORDS])
        return false;
    *used_bytes = found.getter[META_USED_WORDS]() * HEAP_WORD;
    *committed_bytes = found.getter[META_COMMITTED_WORDS]() * HEAP_WORD;
    return true;
}

bool internals_next_gc_id(uint32_t *id) {
    if (found.data[NEXT_GC_ID])
        memcpy(id, found.data[NEXT_GC_ID], sizeof *id);
    return found.data[NEXT_GC_ID];
}

bool internals_current_gc_id(uint32_t *id) {
    const char *thread = vmstructs_follow(found.data[VM_THREAD]);
    uint32_t next;
    if (!thread || !thread_gc_id_offset || !internals_next_gc_id(&next))
        return false;
    memcpy(id, thread + thread_gc_id_offset, sizeof *id);
    return *id < next;
}

bool internals_failed_allocation(struct allocation *allocation) {
    const char *operation = vmstructs_follow(found.data[CURRENT_OPERATION]);
    const char *vtable = vmstructs_follow(operation);
    for (int kind = SERIAL_ALLOCATION; kind <= G1_ALLOCATION; kind++)
        if (found.data[kind] && vtable == found.data[kind] + VTABLE_PREFIX) {
            const size_t *size_and_result = (const size_t *)(operation + word_size_offset);
            *allocation = (struct allocation){size_and_result[0] * HEAP_WORD, size_and_result[1]};
            /* G1 uses the same operation, with no size, when no allocation has failed. */
            return allocation->bytes != 0;
        }
    return false;
}

bool internals_g1_used(const void *heap, uint64_t *bytes) {
    if (found.method[G1_USED])
        *bytes = found.method[G1_USED](heap);
    return found.method[G1_USED];
}
