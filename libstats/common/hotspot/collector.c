#include "collector.h"

#include "jdk.h"
#include "vmstructs.h"

#include <string.h>

#define ROW(kind, ...) [kind] = {kind, __VA_ARGS__}

/* The first whose flag is on wins: CMS also turns UseParNewGC on. */
static const struct collector collectors[COLLECTOR_KINDS] = {
    ROW(COLLECTOR_G1, "G1", "UseG1GC", .is_supported = true, .generational = true,
        .has_regions = true),
    ROW(COLLECTOR_SERIAL, "Serial", "UseSerialGC", .is_supported = true, .generational = true,
        .has_contiguous_spaces = true),
    ROW(COLLECTOR_PARALLEL, "Parallel", "UseParallelGC", .is_supported = true, .generational = true,
        .has_contiguous_spaces = true),
    ROW(COLLECTOR_CMS, "CMS", "UseConcMarkSweepGC", .is_supported = true, .generational = true,
        .has_contiguous_spaces = true),
    ROW(COLLECTOR_Z, "ZGC", "UseZGC", .is_supported = true, .is_concurrent = true,
        .has_regions = true, .has_shmem_heap = true),
    ROW(COLLECTOR_SHENANDOAH, "Shenandoah", "UseShenandoahGC", .is_supported = true,
        .is_concurrent = true, .has_regions = true, .may_degenerate = true),
    ROW(COLLECTOR_EPSILON, "Epsilon", "UseEpsilonGC", .is_supported = false),
    ROW(COLLECTOR_PARNEW, "ParNew", "UseParNewGC", .generational = true,
        .has_contiguous_spaces = true),
};

const struct collector *collector_of_kind(enum collector_kind kind) {
    return &collectors[kind];
}

const struct collector *collector_named(const char *name) {
    for (int kind = COLLECTOR_OTHER + 1; name && kind < COLLECTOR_KINDS; kind++)
        if (strcmp(name, collectors[kind].name) == 0)
            return &collectors[kind];
    return &collectors[COLLECTOR_OTHER];
}

bool cause_is_lack_of_room(const char *cause) {
    static const char *const causes[] = {"Allocation Failure", CAUSE_ERGONOMICS,
                                         "G1 Evacuation Pause", "G1 Compaction Pause",
                                         CAUSE_HUMONGOUS};
    for (size_t i = 0; cause && i < sizeof causes / sizeof *causes; i++)
        if (strcmp(cause, causes[i]) == 0)
            return true;
    return false;
}

static enum collector_kind find_kind(void) {
    for (int kind = COLLECTOR_OTHER + 1; kind < COLLECTOR_KINDS; kind++)
        if (vmstructs_flag_is_on(collectors[kind].flag))
            return kind;
    /* On a small machine JDK 8 falls back on Serial without setting its flag. */
    return vmstructs_follow(vmstructs_static("GenCollectedHeap", "_gch")) ? COLLECTOR_SERIAL
                                                                          : COLLECTOR_OTHER;
}

struct collector collector_find(void) {
    struct collector collector = collectors[find_kind()];
    if (collector.kind == COLLECTOR_Z) {
        collector.generational =
            vmstructs_flag_is_on("ZGenerational") || jdk_running().has_only_generational_zgc;
    } else if (collector.kind == COLLECTOR_SHENANDOAH) {
        const char *mode = vmstructs_follow(vmstructs_flag("ShenandoahGCMode"));
        collector.generational = mode && strcmp(mode, "generational") == 0;
    }
    return collector;
}
