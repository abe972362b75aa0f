#include "heap.h"

#include <string.h>
#include <uv.h>

/* The limit from V8's flags, which apply to the whole process and override a worker's own limits.
 * It is written before any worker runs. UINT64_MAX means unknown. */
static uint64_t flag_old_bytes;

/* Node.js derives its default limits from the memory of the machine or the cgroup. */
static struct v8_resource_constraints default_limits(void) {
    uint64_t memory = uv_get_total_memory(), allowed = uv_get_constrained_memory();
    struct v8_resource_constraints limits = {0};
    if (v8_configure_defaults)
        v8_configure_defaults(&limits, allowed && allowed < memory ? allowed : memory, 0);
    return limits;
}

/* If the default limits add up to V8's heap limit, they are in force. Otherwise returns 0. */
static uint64_t default_old_bytes(uint64_t heap_max_bytes) {
    struct v8_resource_constraints limits = default_limits();
    uint64_t old_bytes = limits.max_old_generation, young_bytes = limits.max_young_generation;
    return old_bytes > young_bytes && old_bytes + young_bytes == heap_max_bytes ? old_bytes : 0;
}

/* A flag can be overridden where preload.cjs cannot see it, such as in a configuration file. If it
 * is in force, the rest of V8's limit is a young generation: the default, or three semi-spaces. */
static bool is_in_force(uint64_t old_bytes, uint64_t heap_max_bytes) {
    uint64_t young = heap_max_bytes - old_bytes, semi_space = young / 3;
    return old_bytes < heap_max_bytes && (young == default_limits().max_young_generation ||
                                          (young % 3 == 0 && (semi_space & (semi_space - 1)) == 0));
}

static bool starts_with(const char *text, const char *start) {
    return strncmp(text, start, strlen(start)) == 0;
}

uint64_t heap_read_limit(struct v8_isolate *isolate) {
    struct v8_heap_statistics whole = {0};
    v8_get_heap_statistics(isolate, &whole);
    return whole.limit;
}

struct heap heap_describe(struct v8_isolate *isolate, bool is_main, uint64_t given_old_bytes) {
    uint64_t limit = heap_read_limit(isolate);
    if (is_main && given_old_bytes)
        flag_old_bytes = is_in_force(given_old_bytes, limit) ? given_old_bytes : UINT64_MAX;
    uint64_t old_bytes = flag_old_bytes    ? flag_old_bytes
                         : given_old_bytes ? given_old_bytes
                                           : default_old_bytes(limit);
    struct heap found = {isolate, 0, 0, limit, old_bytes < limit ? old_bytes : 0};
    for (size_t i = 0; i < v8_count_spaces(isolate) && i < HEAP_MAX_SPACES; i++) {
        struct v8_space_statistics space = {0};
        if (!v8_get_space_statistics(isolate, &space, i))
            continue;
        /* Read-only and shared spaces belong to the process, and count towards no isolate's
         * limit. */
        if (starts_with(space.name, "new_"))
            found.young_spaces |= UINT64_C(1) << i;
        else if (!starts_with(space.name, "read_only_") && !starts_with(space.name, "shared_"))
            found.old_spaces |= UINT64_C(1) << i;
    }
    return found;
}

static struct heap_space sum_of(struct v8_isolate *isolate, uint64_t spaces) {
    struct heap_space sum = {0};
    struct v8_space_statistics space = {0};
    for (; spaces; spaces &= spaces - 1) {
        if (!v8_get_space_statistics(isolate, &space, (size_t)__builtin_ctzll(spaces)))
            continue;
        sum.used += space.used;
        sum.committed += space.size;
    }
    return sum;
}

struct heap_sizes heap_measure(const struct heap *heap) {
    struct heap_space young = sum_of(heap->isolate, heap->young_spaces);
    struct heap_space old = sum_of(heap->isolate, heap->old_spaces);
    return (struct heap_sizes){
        young, old, {young.used + old.used, young.committed + old.committed}};
}
