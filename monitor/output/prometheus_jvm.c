#include "output/prometheus_jvm.h"

#include "model/fleet.h"

#include <stdlib.h>

enum {
    /* Before it, G1's Remark and Cleanup are counted by no MXBean. */
    FIRST_JDK_WITH_CONCURRENT_BEAN = 20
};

/* The names of a collector's GarbageCollectorMXBeans and MemoryPoolMXBeans. */
struct beans {
    const char *collector, *young, *full, *concurrent;
    const char *pools[VMC_SPACES];
};

#define POOLS(eden, survivor, old)                                                                 \
    {                                                                                              \
        [VMC_EDEN] = (eden), [VMC_SURVIVOR] = (survivor), [VMC_OLD] = (old),                       \
        [VMC_META] = "Metaspace"                                                                   \
    }

static const struct beans *beans_of(const struct vm *vm) {
    static const struct beans known[] = {
        {"Serial", "Copy", "MarkSweepCompact", NULL,
         POOLS("Eden Space", "Survivor Space", "Tenured Gen")},
        {"Parallel", "PS Scavenge", "PS MarkSweep", NULL,
         POOLS("PS Eden Space", "PS Survivor Space", "PS Old Gen")},
        {"G1", "G1 Young Generation", "G1 Old Generation", "G1 Concurrent GC",
         POOLS("G1 Eden Space", "G1 Survivor Space", "G1 Old Gen")}};
    static const struct beans other = {.pools = POOLS(NULL, NULL, NULL)};
    for (size_t i = 0; i < COUNT_OF(known); i++)
        if (is_word(vm->row.collector, known[i].collector))
            return &known[i];
    return &other;
}

/* There is no area "nonheap": it includes the code cache, which the agent does not measure. */
static void write_used(struct series *series, const void *row) {
    series_put_labelled(series, "area", "heap", ((const struct vm_row *)row)->heap_used_bytes);
}

static void write_committed(struct series *series, const void *row) {
    series_put_labelled(series, "area", "heap", ((const struct vm_row *)row)->heap_committed_bytes);
}

static void write_max(struct series *series, const void *row) {
    series_put_labelled(series, "area", "heap", ((const struct vm_row *)row)->heap_max_bytes);
}

static void put_pool(struct series *series, const struct vm *vm, int space, double bytes) {
    series_put_labelled(series, "pool", beans_of(vm)->pools[space], bytes);
}

static void write_pools_used(struct series *series, const void *row) {
    const struct vm *vm = row;
    for (int space = 0; space < VMC_SPACES; space++)
        put_pool(series, vm, space, vm->detail.used_bytes[space]);
}

static void write_pools_committed(struct series *series, const void *row) {
    const struct vm *vm = row;
    for (int space = 0; space < VMC_SPACES; space++)
        put_pool(series, vm, space, vm->detail.committed_bytes[space]);
}

static void write_pools_max(struct series *series, const void *row) {
    const struct vm *vm = row;
    put_pool(series, vm, VMC_OLD, vm->row.old_max_bytes);
}

static void write_pools_after_gc(struct series *series, const void *row) {
    const struct vm *vm = row;
    put_pool(series, vm, VMC_EDEN, vm->detail.eden_after_gc_bytes);
    put_pool(series, vm, VMC_SURVIVOR, vm->detail.survivor_after_gc_bytes);
    put_pool(series, vm, VMC_OLD, vm->row.old_after_gc_bytes);
}

static void put_collections(struct series *series, const char *bean, double count, double us) {
    series_put_part(series, "_count", "gc", bean, count);
    series_put_part(series, "_sum", "gc", bean, us / 1e6);
}

/* In whole nanoseconds: a rounding error that made a counter fall would read as a restart. */
static double young_pause_us(const struct vm *vm) {
    return (round(vm->row.pause_total_us * 1000) - round(vm->detail.full_pause_us * 1000) -
            round(vm->detail.concurrent_pause_us * 1000)) /
           1000;
}

static void write_collections(struct series *series, const void *row) {
    const struct vm *vm = row;
    const struct beans *beans = beans_of(vm);
    double stopping = vm->row.cycles - vm->detail.concurrent_cycles;
    put_collections(series, beans->young, stopping - vm->row.full_cycles, young_pause_us(vm));
    put_collections(series, beans->full, vm->row.full_cycles, vm->detail.full_pause_us);
    /* This bean counts pauses, not cycles. */
    if (vm->row.version && strtol(vm->row.version, NULL, 10) >= FIRST_JDK_WITH_CONCURRENT_BEAN)
        put_collections(series, beans->concurrent, vm->row.pauses - stopping,
                        vm->detail.concurrent_pause_us);
}

const struct metric jvm_metrics[] = {
    {"jvm_memory_used_bytes", "gauge", "Heap in use, garbage included.", .write = write_used},
    {"jvm_memory_committed_bytes", "gauge", "Heap taken from the system.",
     .write = write_committed},
    {"jvm_memory_max_bytes", "gauge", "The heap's limit (-Xmx).", .write = write_max},
    {"jvm_memory_pool_used_bytes", "gauge", "A memory pool's use.", .write = write_pools_used},
    {"jvm_memory_pool_committed_bytes", "gauge", "What a memory pool has taken from the system.",
     .write = write_pools_committed},
    {"jvm_memory_pool_max_bytes", "gauge", "A memory pool's limit.", .write = write_pools_max},
    {"jvm_memory_pool_collection_used_bytes", "gauge",
     "A memory pool's use after the latest GC that collected it.", .write = write_pools_after_gc},
    {"jvm_gc_collection_seconds", "summary", "A collector's runs, and the time that they paused.",
     ALSO_DEAD, .write = write_collections},
    {"jvm_classes_currently_loaded", "gauge", "Classes in the JVM now.", .key = "classes_loaded"},
    {0}};
