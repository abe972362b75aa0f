#include "counters.h"

#include "common/hotspot/jdk.h"
#include "common/hotspot/perfdata.h"
#include "common/hotspot/vmstructs.h"
#include "common/os/text.h"

#include <string.h>

enum counter {
    PAUSES, /* one for each pause_kind */
    TIME = PAUSES + PAUSE_KINDS,
    FULL_ENTRY = TIME + PAUSE_KINDS,
    FULL_EXIT,
    FULL_FOLLOWS,
    CONCURRENT_PAUSES,
    CONCURRENT_TIME,
    LOADED,
    SHARED_LOADED,
    UNLOADED,
    SHARED_UNLOADED,
    META_USED,
    META_COMMITTED,
    SAFEPOINTS,
    SAFEPOINT_SYNC,
    SAFEPOINT_TIME,
    THREADS,
    TLAB_WORDS,
    TLABS,
    OUTSIDE_TLABS,
    CAUSE,
    LAST_CAUSE,
    COUNTERS
};

static const char *const names[COUNTERS] = {
    [PAUSES + PAUSE_YOUNG] = "sun.gc.collector.0.invocations",
    [PAUSES + PAUSE_FULL] = "sun.gc.collector.1.invocations",
    [TIME + PAUSE_YOUNG] = "sun.gc.collector.0.time",
    [TIME + PAUSE_FULL] = "sun.gc.collector.1.time",
    [FULL_ENTRY] = "sun.gc.collector.1.lastEntryTime",
    [FULL_EXIT] = "sun.gc.collector.1.lastExitTime",
    [FULL_FOLLOWS] = "sun.gc.policy.fullFollowsScavenge",
    [CONCURRENT_PAUSES] = "sun.gc.collector.2.invocations",
    [CONCURRENT_TIME] = "sun.gc.collector.2.time",
    [LOADED] = "java.cls.loadedClasses",
    [SHARED_LOADED] = "java.cls.sharedLoadedClasses",
    [UNLOADED] = "java.cls.unloadedClasses",
    [SHARED_UNLOADED] = "java.cls.sharedUnloadedClasses",
    [META_USED] = "sun.gc.metaspace.used",
    [META_COMMITTED] = "sun.gc.metaspace.capacity",
    [SAFEPOINTS] = "sun.rt.safepoints",
    [SAFEPOINT_SYNC] = "sun.rt.safepointSyncTime",
    [SAFEPOINT_TIME] = "sun.rt.safepointTime",
    [THREADS] = "java.threads.live",
    [TLAB_WORDS] = LARGE_ALLOC_TLAB_COUNTER,
    [TLABS] = LARGE_ALLOC_FILLS_COUNTER,
    [OUTSIDE_TLABS] = LARGE_ALLOC_OUTSIDE_COUNTER,
    [CAUSE] = "sun.gc.cause",
    [LAST_CAUSE] = "sun.gc.lastCause",
};

static const void *addresses[COUNTERS];
static bool counts_sync_as_stopped;

void counters_init(void) {
    const struct perf_prologue *prologue =
        vmstructs_follow(vmstructs_static("PerfMemory", "_prologue"));
    if (!prologue || prologue->major != 2)
        return;
    counts_sync_as_stopped = jdk_running().counts_sync_as_stopped;
    uint64_t offset = prologue->first_entry, end = prologue->used;
    while (offset + sizeof(struct perf_entry) <= end) {
        const char *bytes = (const char *)prologue + offset;
        const struct perf_entry *entry = (const void *)bytes;
        if (entry->length < sizeof *entry || offset + entry->length > end)
            break;
        for (int counter = 0; counter < COUNTERS; counter++)
            if (strcmp(bytes + entry->name_offset, names[counter]) == 0)
                addresses[counter] = bytes + entry->data_offset;
        offset += entry->length;
    }
}

static uint64_t value_of(enum counter counter) {
    return addresses[counter] ? *(const volatile uint64_t *)addresses[counter] : 0;
}

/* On Linux a tick is a nanosecond. */
struct gc_counts counters_gc_counts(void) {
    struct gc_counts counts = {.known = addresses[PAUSES],
                               .full_followed_young = value_of(FULL_FOLLOWS),
                               .last_full_ns = value_of(FULL_EXIT) - value_of(FULL_ENTRY)};
    for (int kind = 0; kind < PAUSE_KINDS; kind++) {
        counts.pauses[kind] = value_of(PAUSES + kind);
        counts.time_ns[kind] = value_of(TIME + kind);
    }
    return counts;
}

bool counters_concurrent_pauses(uint64_t *count, uint64_t *time_ns) {
    *count = value_of(CONCURRENT_PAUSES);
    *time_ns = value_of(CONCURRENT_TIME);
    return addresses[CONCURRENT_PAUSES];
}

bool counters_classes(uint64_t *loaded_now, uint64_t *unloaded_ever) {
    *unloaded_ever = value_of(UNLOADED) + value_of(SHARED_UNLOADED);
    *loaded_now = value_of(LOADED) + value_of(SHARED_LOADED) - *unloaded_ever;
    return addresses[LOADED] && addresses[UNLOADED];
}

bool counters_metaspace(uint64_t *used_bytes, uint64_t *committed_bytes) {
    *used_bytes = value_of(META_USED);
    *committed_bytes = value_of(META_COMMITTED);
    return *used_bytes != 0;
}

bool counters_safepoints(uint64_t *count, uint64_t *sync_ns) {
    *count = value_of(SAFEPOINTS);
    *sync_ns = value_of(SAFEPOINT_SYNC);
    return addresses[SAFEPOINTS] && addresses[SAFEPOINT_SYNC];
}

bool counters_safepoint_time(uint64_t *time_ns) {
    /* The time to reach a safepoint is counted first, so while one lasts the result is too low. */
    uint64_t total_ns = value_of(SAFEPOINT_TIME);
    uint64_t sync_ns = counts_sync_as_stopped ? value_of(SAFEPOINT_SYNC) : 0;
    *time_ns = total_ns > sync_ns ? total_ns - sync_ns : 0;
    return addresses[SAFEPOINT_TIME];
}

bool counters_threads(uint64_t *count) {
    *count = value_of(THREADS);
    return addresses[THREADS];
}

struct allocated counters_tlabs(void) {
    return (struct allocated){.tlab_words = value_of(TLAB_WORDS),
                              .tlabs = value_of(TLABS),
                              .outside_objects = value_of(OUTSIDE_TLABS)};
}

const char *counters_current_cause(void) {
    return addresses[CAUSE];
}

bool counters_cause_starts_with(const char *text) {
    return addresses[CAUSE] && strncmp(addresses[CAUSE], text, strlen(text)) == 0;
}

void counters_copy_cause(char *cause, size_t size) {
    /* Serial and Parallel have reset the cause before the GarbageCollectionFinish event. */
    const char *text = addresses[CAUSE];
    if (text && strcmp(text, "No GC") == 0)
        text = addresses[LAST_CAUSE];
    vmci_copy_text(cause, size, text);
}
