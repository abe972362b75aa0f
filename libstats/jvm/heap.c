#include "heap.h"

#include "counters.h"
#include "internals.h"
#include "vmstructs.h"

static enum collector collector;
static const char *collector_name;
static struct vmc_gauges limits = {.size = sizeof limits};

/* Serial and Parallel. The survivors swap at each GC, so their pointers are followed anew. */
static struct {
    bool found;
    const void *space_pointers[VMC_SPACES];
    ptrdiff_t bottom, top, end;
} contiguous;

static struct {
    bool found;
    const void *heap;
    const volatile size_t *retired_bytes, *region_bytes;
    const volatile size_t *used[VMC_SPACES], *committed[VMC_SPACES];
    const volatile uint32_t *humongous_regions;
} g1;

static void find_collector(void) {
    static const struct {
        const char *flag, *name;
        enum collector collector;
    } choices[] = {
        {"UseG1GC", "G1", COLLECTOR_G1},
        {"UseSerialGC", "Serial", COLLECTOR_SERIAL},
        {"UseParallelGC", "Parallel", COLLECTOR_PARALLEL},
        {"UseZGC", "ZGC", COLLECTOR_OTHER},
        {"UseShenandoahGC", "Shenandoah", COLLECTOR_OTHER},
        {"UseEpsilonGC", "Epsilon", COLLECTOR_OTHER},
    };
    for (size_t i = 0; !collector_name && i < sizeof choices / sizeof *choices; i++) {
        const bool *chosen = vmstructs_flag(choices[i].flag);
        if (chosen && *chosen) {
            collector = choices[i].collector;
            collector_name = choices[i].name;
        }
    }
}

struct generation_types {
    const char *young, *old, *old_space_field, *old_base, *space, *space_with_top;
};

static void find_spaces(const void *young, const void *old, struct generation_types types) {
    const void **pointers = contiguous.space_pointers;
    pointers[VMC_EDEN] = vmstructs_field(young, types.young, "_eden_space");
    pointers[VMC_SURVIVOR] = vmstructs_field(young, types.young, "_from_space");
    pointers[VMC_OLD] = vmstructs_field(old, types.old, types.old_space_field);
    contiguous.bottom = vmstructs_offset(types.space, "_bottom");
    contiguous.end = vmstructs_offset(types.space, "_end");
    contiguous.top = vmstructs_offset(types.space_with_top, "_top");
    contiguous.found = pointers[VMC_EDEN] && pointers[VMC_SURVIVOR] && pointers[VMC_OLD] &&
                       contiguous.bottom >= 0 && contiguous.end >= 0 && contiguous.top >= 0;
    const size_t *reserved_words = vmstructs_field(
        vmstructs_field(old, types.old_base, "_reserved"), "MemRegion", "_word_size");
    if (reserved_words)
        VMC_SET(&limits, VMC_GAUGE_OLD_MAX_BYTES, *reserved_words * sizeof(void *));
}

static void find_serial(const void *heap) {
    find_spaces(vmstructs_follow(vmstructs_field(heap, "GenCollectedHeap", "_young_gen")),
                vmstructs_follow(vmstructs_field(heap, "GenCollectedHeap", "_old_gen")),
                (struct generation_types){"DefNewGeneration", "TenuredGeneration", "_the_space",
                                          "Generation", "Space", "ContiguousSpace"});
}

static void find_parallel(void) {
    find_spaces(vmstructs_follow(vmstructs_static("ParallelScavengeHeap", "_young_gen")),
                vmstructs_follow(vmstructs_static("ParallelScavengeHeap", "_old_gen")),
                (struct generation_types){"PSYoungGen", "PSOldGen", "_object_space", "PSOldGen",
                                          "MutableSpace", "MutableSpace"});
}

static void find_g1(const void *heap) {
    static const char *const fields[VMC_SPACES][2] = {
        [VMC_EDEN] = {"_eden_space_used", "_eden_space_committed"},
        [VMC_SURVIVOR] = {"_survivor_space_used", "_survivor_space_committed"},
        [VMC_OLD] = {"_old_gen_used", "_old_gen_committed"},
    };
    const void *monitoring = vmstructs_follow(vmstructs_field(heap, "G1CollectedHeap", "_g1mm"));
    g1.heap = heap;
    g1.retired_bytes = vmstructs_field(heap, "G1CollectedHeap", "_summary_bytes_used");
    g1.region_bytes = vmstructs_static("HeapRegion", "GrainBytes");
    g1.humongous_regions = vmstructs_field(
        vmstructs_field(heap, "G1CollectedHeap", "_humongous_set"), "HeapRegionSetBase", "_length");
    g1.found = g1.retired_bytes && g1.region_bytes && g1.humongous_regions;
    for (int space = VMC_EDEN; space <= VMC_OLD; space++) {
        g1.used[space] = vmstructs_field(monitoring, "G1MonitoringSupport", fields[space][0]);
        g1.committed[space] = vmstructs_field(monitoring, "G1MonitoringSupport", fields[space][1]);
        g1.found = g1.found && g1.used[space] && g1.committed[space];
    }
    /* Any of G1's regions may become old. */
    VMC_COPY(&limits, VMC_GAUGE_OLD_MAX_BYTES, &limits, VMC_GAUGE_HEAP_MAX_BYTES);
}

void heap_init(void) {
    find_collector();
    const size_t *max_bytes = vmstructs_flag("MaxHeapSize");
    if (max_bytes)
        VMC_SET(&limits, VMC_GAUGE_HEAP_MAX_BYTES, *max_bytes);
    const void *heap = vmstructs_follow(vmstructs_static("Universe", "_collectedHeap"));
    if (collector == COLLECTOR_SERIAL)
        find_serial(heap);
    else if (collector == COLLECTOR_PARALLEL)
        find_parallel();
    else if (collector == COLLECTOR_G1)
        find_g1(heap);
}

enum collector heap_collector(void) {
    return collector;
}

const char *heap_collector_name(void) {
    return collector_name;
}

static void add_space(struct vmc_gauges *sizes, int space, uint64_t used, uint64_t committed) {
    VMC_SET(sizes, VMC_GAUGE_USED(space), used);
    VMC_SET(sizes, VMC_GAUGE_COMMITTED(space), committed);
    VMC_SET(sizes, VMC_GAUGE_HEAP_USED_BYTES, sizes->value[VMC_GAUGE_HEAP_USED_BYTES] + used);
    VMC_SET(sizes, VMC_GAUGE_HEAP_COMMITTED_BYTES,
            sizes->value[VMC_GAUGE_HEAP_COMMITTED_BYTES] + committed);
}

static uintptr_t boundary(const char *space, ptrdiff_t offset) {
    return *(const volatile uintptr_t *)(space + offset);
}

static void measure_contiguous(struct vmc_gauges *sizes) {
    for (int space = VMC_EDEN; space <= VMC_OLD; space++) {
        const char *object = vmstructs_follow(contiguous.space_pointers[space]);
        uintptr_t bottom = boundary(object, contiguous.bottom);
        add_space(sizes, space, boundary(object, contiguous.top) - bottom,
                  boundary(object, contiguous.end) - bottom);
    }
}

void heap_discount(struct vmc_gauges *sizes, uintptr_t address, uint64_t bytes) {
    for (int space = VMC_EDEN; contiguous.found && space <= VMC_OLD; space++) {
        const char *object = vmstructs_follow(contiguous.space_pointers[space]);
        if (address >= boundary(object, contiguous.bottom) &&
            address + bytes <= boundary(object, contiguous.top)) {
            sizes->value[VMC_GAUGE_USED(space)] -= bytes;
            sizes->value[VMC_GAUGE_HEAP_USED_BYTES] -= bytes;
        }
    }
}

static void measure_g1(struct vmc_gauges *sizes, enum moment moment) {
    uint64_t total = *g1.retired_bytes;
    bool exact = moment != MOMENT_RUNNING && internals_g1_used(g1.heap, &total);
    uint64_t survivor = *g1.used[VMC_SURVIVOR], old = *g1.used[VMC_OLD];
    add_space(sizes, VMC_SURVIVOR, survivor, *g1.committed[VMC_SURVIVOR]);
    add_space(sizes, VMC_OLD, old, *g1.committed[VMC_OLD]);
    add_space(sizes, VMC_EDEN, total > survivor + old ? total - survivor - old : 0,
              *g1.committed[VMC_EDEN]);
    if (!exact && moment == MOMENT_PAUSE_START) {
        VMC_FORGET(sizes, VMC_GAUGE_HEAP_USED_BYTES);
        VMC_FORGET(sizes, VMC_GAUGE_EDEN_USED_BYTES);
    }
}

struct vmc_gauges heap_measure(enum moment moment) {
    struct vmc_gauges sizes = limits;
    if (contiguous.found)
        measure_contiguous(&sizes);
    else if (g1.found)
        measure_g1(&sizes, moment);
    uint64_t used, committed, loaded, unloaded;
    if (internals_metaspace(&used, &committed) ||
        (moment == MOMENT_PAUSE_END && counters_metaspace(&used, &committed))) {
        VMC_SET(&sizes, VMC_GAUGE_META_USED_BYTES, used);
        VMC_SET(&sizes, VMC_GAUGE_META_COMMITTED_BYTES, committed);
    }
    if (counters_classes(&loaded, &unloaded))
        VMC_SET(&sizes, VMC_GAUGE_CLASSES_LOADED, loaded);
    return sizes;
}

uint64_t heap_humongous_bytes(void) {
    /* G1 pads a humongous object to whole regions, and counts them as used. */
    return g1.found ? *g1.humongous_regions * *g1.region_bytes : 0;
}
