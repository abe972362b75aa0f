/* The little that the agent needs from V8 and Node-API lacks. V8's own headers would tie a build to
 * one release, because their inline functions know its internals.
 *
 * A mangled name includes the types of the parameters, so the agent fails to load on a release that
 * has changed one. It says nothing of constants and layouts: preload.cjs compares those with what
 * Node.js reports. */
#ifndef AGENTS_NODE_V8_ABI_H
#define AGENTS_NODE_V8_ABI_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct v8_isolate;

/* v8::GCType */
enum {
    V8_GC_SCAVENGE = 1 << 0,
    V8_GC_MINOR_MARK_SWEEP = 1 << 1,
    V8_GC_MARK_COMPACT = 1 << 2,
    V8_GC_INCREMENTAL_MARKING = 1 << 3,
    V8_GC_WEAK_CALLBACKS = 1 << 4
};

/* v8::GCCallbackFlags */
enum {
    V8_FLAG_FORCED = 1 << 2,
    V8_FLAG_ALL_AVAILABLE_GARBAGE = 1 << 4,
    V8_FLAG_ALL_EXTERNAL_MEMORY = 1 << 5
};

/* Each struct has the first members of V8's class, and room for far more than any release adds. */
enum {
    V8_SPARE_WORDS = 64
};

struct v8_heap_statistics {
    size_t total, executable, physical, available, used, limit;
    uint64_t spare[V8_SPARE_WORDS];
};

struct v8_space_statistics {
    const char *name;
    size_t size, used;
    uint64_t spare[V8_SPARE_WORDS];
};

struct v8_resource_constraints {
    size_t code_range, max_old_generation, max_young_generation;
    uint64_t spare[V8_SPARE_WORDS];
};

typedef void v8_gc_callback(struct v8_isolate *isolate, unsigned type, unsigned flags, void *data);

#define V8_ISOLATE(method) __asm__("_ZN2v87Isolate" method)
#define V8_CALLBACK_AND_DATA "EPFvPS0_NS_6GCTypeENS_15GCCallbackFlagsEPvES4_"
#if __SIZEOF_LONG__ == 8
#define V8_SIZE_T "m"
#define V8_UINT64_T "m"
#else
#define V8_SIZE_T "j"
#define V8_UINT64_T "y"
#endif

struct v8_isolate *v8_current_isolate(void) V8_ISOLATE("10GetCurrentEv");

void v8_add_gc_prologue(struct v8_isolate *isolate, v8_gc_callback *callback, void *data,
                        unsigned types)
    V8_ISOLATE("21AddGCPrologueCallback" V8_CALLBACK_AND_DATA "S2_");
void v8_add_gc_epilogue(struct v8_isolate *isolate, v8_gc_callback *callback, void *data,
                        unsigned types)
    V8_ISOLATE("21AddGCEpilogueCallback" V8_CALLBACK_AND_DATA "S2_");
void v8_remove_gc_prologue(struct v8_isolate *isolate, v8_gc_callback *callback, void *data)
    V8_ISOLATE("24RemoveGCPrologueCallback" V8_CALLBACK_AND_DATA);
void v8_remove_gc_epilogue(struct v8_isolate *isolate, v8_gc_callback *callback, void *data)
    V8_ISOLATE("24RemoveGCEpilogueCallback" V8_CALLBACK_AND_DATA);

void v8_get_heap_statistics(struct v8_isolate *isolate, struct v8_heap_statistics *heap)
    V8_ISOLATE("17GetHeapStatisticsEPNS_14HeapStatisticsE");
size_t v8_count_spaces(struct v8_isolate *isolate) V8_ISOLATE("18NumberOfHeapSpacesEv");
bool v8_get_space_statistics(struct v8_isolate *isolate, struct v8_space_statistics *space,
                             size_t index)
    V8_ISOLATE("22GetHeapSpaceStatisticsEPNS_19HeapSpaceStatisticsE" V8_SIZE_T);

/* Only the default limit of the old generation depends on this one, so it may be absent. */
__attribute__((weak)) void v8_configure_defaults(
    struct v8_resource_constraints *limits, uint64_t physical_bytes,
    uint64_t virtual_bytes) __asm__("_ZN2v819ResourceConstraints17ConfigureDefaultsE" V8_UINT64_T
                                        V8_UINT64_T);

#endif
