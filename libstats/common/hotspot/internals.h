/* Reads HotSpot internals that only libjvm's symbol table can locate. If that table was stripped,
 * every function that returns bool returns false. So do all but those on OutOfMemoryErrors if the
 * release has no layout. */
#ifndef COMMON_HOTSPOT_INTERNALS_H
#define COMMON_HOTSPOT_INTERNALS_H

#include "collector.h"
#include "jdk.h"

#include <jni.h>
#include <semaphore.h>
#include <stdbool.h>
#include <stdint.h>

/* Looks up the symbols in the background while the JVM starts. internals_init waits for that. */
void internals_start_search(const char *libjvm_path, const void *libjvm_base);
void internals_init(const struct jdk_layout *jdk, const char *libjvm_path, const void *libjvm_base);
/* Lets internals_current_gc_id work without symbols. `jni` is the calling thread's. */
void internals_find_threads(JNIEnv *jni);

bool internals_metaspace(uint64_t *used_bytes, uint64_t *committed_bytes);
bool internals_class_space(uint64_t *used_bytes, uint64_t *committed_bytes);
/* Only for JDK 8. */
bool internals_code_cache_full_count(uint64_t *count);
/* Only for ZGC and Shenandoah. */
bool internals_heap(struct collector collector, uint64_t *used_bytes, uint64_t *committed_bytes);
bool internals_cms_used(const void *space, uint64_t *bytes);
bool internals_cms_is_sweeping(void);
bool internals_next_gc_id(uint32_t *id);

/* True if the JVM is set up for a CRaC checkpoint. It needs no internals_init. */
bool internals_may_checkpoint(void);

/* Returns that ZGeneration object, or NULL. */
const void *internals_zgc_generation(bool young);

/* How many OutOfMemoryErrors the JVM itself has thrown, or is about to throw. It leaves *count
 * alone if that is unknown. */
bool internals_out_of_memory_errors(uint64_t *count);
/* True once the JVM has begun to act on -XX:+HeapDumpOnOutOfMemoryError and the like. */
bool internals_reported_out_of_memory(void);

/* The safepoint in progress. The states have HotSpot's values. */
struct safepoint {
    enum {
        SAFEPOINT_NONE, /* or unknown */
        SAFEPOINT_REACHING,
        SAFEPOINT_REACHED
    } state;
    uint64_t id;     /* never 0 */
    uint64_t age_ns; /* since the threads were asked to stop */
};

struct safepoint internals_safepoint(void);
/* The name of that safepoint's operation, or NULL. JDK 8 and 11 name only the usual long ones. */
const char *internals_operation_name(void);

/* The unified log's list of outputs. All fields are zero unless all are known. */
struct log_outputs {
    sem_t *lock; /* held while outputs are added, changed or deleted */
    char **const *all;
    const size_t *count;
    const void *file_vtable; /* of the outputs that write to a file */
    size_t stream_offset;
};

struct log_outputs internals_log_outputs(void);

/* The rest may only be called by the VM thread, in a pause. */

/* Succeeds if the GC took its id before the GarbageCollectionStart event, and never on JDK 8. */
bool internals_current_gc_id(uint32_t *id);

struct allocation {
    uint64_t bytes;
    uintptr_t retried_at; /* the object's address if a retry has succeeded; else 0 */
};

bool internals_failed_allocation(struct allocation *allocation);

/* Unlike G1's counters, this includes the region that is being filled. */
bool internals_g1_used(uint64_t *bytes);
/* For the start of a pause. It works on JDK 8, which has no log to give the type. */
bool internals_g1_is_mixed(bool *mixed);
/* Always false before JDK 21, where Remark is not an operation of its own class. */
bool internals_g1_is_remarking(void);

#endif
