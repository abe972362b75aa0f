#include "source/gclog/facts.h"

#include "common/hotspot/gclog_tokens.h"
#include "host/java_release.h"
#include "util/alloc.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    /* A JVM grows a generation that a full GC leaves fuller than this, if it can. */
    STUCK_PCT = 90,
    STUCK_GCS = 3
};

/* With regions, any part of the heap may become old. */
static void complete_limits(struct jvm_facts *facts) {
    struct vmc_gauges *limits = &facts->limits;
    uint64_t heap = limits->value[VMC_GAUGE_HEAP_MAX_BYTES];
    uint64_t young = limits->value[VMC_GAUGE_YOUNG_MAX_BYTES];
    if (facts->collector.has_regions)
        VMC_COPY(limits, VMC_GAUGE_OLD_MAX_BYTES, limits, VMC_GAUGE_HEAP_MAX_BYTES);
    else if (facts->collector.has_contiguous_spaces && young && young < heap &&
             !VMC_KNOWS(limits, VMC_GAUGE_OLD_MAX_BYTES))
        VMC_SET(limits, VMC_GAUGE_OLD_MAX_BYTES, heap - young);
}

void facts_set_collector(struct jvm_facts *facts, enum collector_kind kind) {
    if (facts->collector.kind != kind)
        facts->collector = *collector_of_kind(kind);
    /* Whether these two have generations shows later, and ParNew is usually CMS's. */
    facts->is_collector_certain =
        !facts->collector.is_concurrent && kind != COLLECTOR_PARNEW && kind != COLLECTOR_OTHER;
    complete_limits(facts);
}

static void infer_generations(struct jvm_facts *facts, const char *at) {
    bool is_z = facts->collector.kind == COLLECTOR_Z;
    if (is_z ? take(&at, "Minor Collection ") || take(&at, "Major Collection ") ||
                   ((*at == 'y' || *at == 'Y' || *at == 'O') && at[1] == ':')
             : strstr(at, "(Young)") || strstr(at, "(Old)") || strstr(at, "(Global)"))
        facts->collector.generational = facts->is_collector_certain = true;
    else if (take(&at, is_z ? "Garbage Collection (" : "Pause Final Mark"))
        facts->is_collector_certain = true;
}

void facts_infer_collector(struct jvm_facts *facts, const char *message) {
    static const struct sign {
        const char *text;
        enum collector_kind kind;
    } signs[] = {{"(G1 ", COLLECTOR_G1},
                 {"Eden regions: ", COLLECTOR_G1},
                 {"[GC pause", COLLECTOR_G1},
                 {"[GC concurrent-", COLLECTOR_G1},
                 {"[Eden: ", COLLECTOR_G1},
                 {"Pause Young (Normal)", COLLECTOR_G1},
                 {"Pause Young (Concurrent Start)", COLLECTOR_G1},
                 {"Pause Initial Mark (", COLLECTOR_G1},
                 {"Pause Cleanup", COLLECTOR_G1},
                 {" Cycle", COLLECTOR_G1},
                 {"PSYoungGen", COLLECTOR_PARALLEL},
                 {"(Ergonomics)", COLLECTOR_PARALLEL},
                 {"CMS", COLLECTOR_CMS},
                 {"Pause Initial Mark", COLLECTOR_CMS},
                 {"ParNew", COLLECTOR_PARNEW},
                 {"DefNew", COLLECTOR_SERIAL},
                 {"Tenured: ", COLLECTOR_SERIAL},
                 {" Collection (", COLLECTOR_Z},
                 {"Pause Mark ", COLLECTOR_Z},
                 {"Pause Relocate Start", COLLECTOR_Z},
                 {"Pause Init ", COLLECTOR_SHENANDOAH},
                 {"Pause Final ", COLLECTOR_SHENANDOAH},
                 {"Pause Degenerated", COLLECTOR_SHENANDOAH},
                 {"Concurrent reset", COLLECTOR_SHENANDOAH},
                 {"Concurrent marking", COLLECTOR_SHENANDOAH}};
    const struct sign *found = NULL;
    for (size_t i = 0; !facts->collector.is_concurrent && i < COUNT_OF(signs); i++)
        /* "Pause Degenerated GC (Outside of Cycle)" has a sign of G1 too. */
        if ((!found || signs[i].kind == COLLECTOR_SHENANDOAH) && strstr(message, signs[i].text))
            found = &signs[i];
    if (found && !(found->kind == COLLECTOR_SERIAL && facts->collector.kind == COLLECTOR_PARNEW))
        facts_set_collector(facts, found->kind);
    if (facts->collector.is_concurrent)
        infer_generations(facts, message);
}

static void read_flags(struct jvm_facts *facts, const char *flags) {
    static const struct {
        const char *flag;
        enum vmc_gauge gauge;
    } sizes[] = {{"-XX:MaxHeapSize=", VMC_GAUGE_HEAP_MAX_BYTES},
                 {"-XX:InitialHeapSize=", VMC_GAUGE_HEAP_MIN_BYTES},
                 {"-XX:MaxNewSize=", VMC_GAUGE_YOUNG_MAX_BYTES},
                 {"-XX:MaxMetaspaceSize=", VMC_GAUGE_META_MAX_BYTES},
                 {"-XX:G1HeapRegionSize=", VMC_GAUGE_REGION_BYTES}};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        const char *at = flags;
        uint64_t bytes;
        if (take_through(&at, sizes[i].flag) && take_number(&at, &bytes) && bytes)
            VMC_SET(&facts->limits, sizes[i].gauge, bytes);
    }
    for (int kind = COLLECTOR_KINDS; --kind > COLLECTOR_OTHER;) {
        char flag[48];
        snprintf(flag, sizeof flag, "-XX:+%s", collector_of_kind(kind)->flag);
        if (strstr(flags, flag))
            facts_set_collector(facts, kind);
    }
}

/* "ParOldGen total 56832K, used 25570K [0xfa000000, 0xfd780000, 0xfe000000)": the addresses span
 * what the space may grow to. */
static bool read_reserved(const char *at, struct vmc_gauges *limits, enum vmc_gauge gauge) {
    const char *last = strrchr(at, 'x');
    if (!take_through(&at, " total ") || !take_through(&at, " [0x"))
        return false;
    uint64_t start = strtoull(at, NULL, 16), end = strtoull(last + 1, NULL, 16);
    if (end > start && at[strlen(at) - 1] == ')')
        VMC_SET(limits, gauge, end - start);
    return true;
}

static bool read_heap_summary(struct jvm_facts *facts, const char *at) {
    struct vmc_gauges *limits = &facts->limits;
    uint64_t bytes;
    if (take(&at, "garbage-first heap"))
        return read_reserved(at, limits, VMC_GAUGE_HEAP_MAX_BYTES);
    if (take(&at, "ZHeap") && take_through(&at, "max capacity ") && take_bytes(&at, &bytes))
        return VMC_SET(limits, VMC_GAUGE_HEAP_MAX_BYTES, bytes);
    if (take(&at, "region size ") && take_bytes(&at, &bytes))
        return VMC_SET(limits, VMC_GAUGE_REGION_BYTES, bytes);
    if (take(&at, "def new generation") || take(&at, "DefNew") || take(&at, "PSYoungGen") ||
        take(&at, "par new generation"))
        return read_reserved(at, limits, VMC_GAUGE_YOUNG_MAX_BYTES);
    if (!(take(&at, "tenured generation") || take(&at, "Tenured") || take(&at, "ParOldGen") ||
          take(&at, "PSOldGen") || take(&at, "concurrent mark-sweep generation")) ||
        !read_reserved(at, limits, VMC_GAUGE_OLD_MAX_BYTES))
        return false;
    facts->is_limit_inferred = false;
    if (VMC_KNOWS(limits, VMC_GAUGE_YOUNG_MAX_BYTES) && VMC_KNOWS(limits, VMC_GAUGE_OLD_MAX_BYTES))
        VMC_SET(limits, VMC_GAUGE_HEAP_MAX_BYTES,
                limits->value[VMC_GAUGE_YOUNG_MAX_BYTES] + limits->value[VMC_GAUGE_OLD_MAX_BYTES]);
    return true;
}

static bool read_size(struct jvm_facts *facts, const char *at) {
    struct vmc_gauges *limits = &facts->limits;
    uint64_t bytes;
    if ((take(&at, "Heap Max Capacity: ") || take(&at, "Max Capacity: ")) &&
        take_bytes(&at, &bytes))
        return VMC_SET(limits, VMC_GAUGE_HEAP_MAX_BYTES, bytes);
    if ((take(&at, "Heap Initial Capacity: ") || take(&at, "Initial Capacity: ")) &&
        take_bytes(&at, &bytes))
        return VMC_SET(limits, VMC_GAUGE_HEAP_MIN_BYTES, bytes);
    if ((take(&at, "Heap Region Size: ") || take(&at, "Heap region size: ")) &&
        take_bytes(&at, &bytes))
        return VMC_SET(limits, VMC_GAUGE_REGION_BYTES, bytes);
    /* Before JDK 17, this is all that tells the heap's limit. */
    if (take(&at, "Heap address: ") && take_through(&at, "size: ") && take_number(&at, &bytes))
        return VMC_SET(limits, VMC_GAUGE_HEAP_MAX_BYTES, bytes << 20);
    return false;
}

static void set_version(struct jvm_facts *facts, const char *at) {
    snprintf(facts->version, sizeof facts->version, "%s",
             java_release_parse(at, strcspn(at, " )")).text);
}

static bool read_fact(struct jvm_facts *facts, const struct log_line *line) {
    const char *at = line->after_id;
    enum collector_kind kind = startup_collector(at);
    if (*at == ' ')
        return read_heap_summary(facts, at + strspn(at, " "));
    if (line->has_id)
        return facts->collector.kind == COLLECTOR_Z && read_size(facts, at);
    if (kind != COLLECTOR_OTHER) {
        facts_set_collector(facts, kind);
        facts->names_collector = true;
    } else if (line->is_startup && line->format == FORMAT_JDK_8 && startup_take_banner(&at)) {
        set_version(facts, at);
        facts->names_collector = true;
    } else if (take(&at, "Version: ") && strstr(at, " (release)")) {
        set_version(facts, at);
    } else if (take(&at, "CommandLine flags: ")) {
        read_flags(facts, at);
        vmci_gc_flags_of_jvm(at, facts->gc_flags);
    } else if (strcmp(at, "Heap") == 0) {
        facts->has_exited = line->is_decorated || !facts->follows_thread_dump;
        facts->follows_thread_dump = false;
    } else if (take(&at, "Full thread dump ")) {
        facts->follows_thread_dump = true;
    } else {
        return read_size(facts, at);
    }
    return true;
}

bool facts_read(struct jvm_facts *facts, const struct log_line *line) {
    if (!read_fact(facts, line))
        return false;
    complete_limits(facts);
    return true;
}

static bool was_for_room(const struct vmc_cycle *cycle) {
    return cycle->type == VMC_TYPE_FULL && cause_is_lack_of_room(cycle->cause);
}

/* G1 takes all the heap that it may before it fails to evacuate, or resorts to a full GC. */
static void infer_g1_limit(struct jvm_facts *facts, const struct vmc_cycle *cycle) {
    uint64_t committed = vmc_figure_or_zero(cycle, VMC_HEAP_COMMITTED_BYTES);
    uint64_t before = vmc_figure_or_zero(cycle, VMC_HEAP_BEFORE_BYTES);
    if (committed && before <= committed &&
        (vmc_figure_or_zero(cycle, VMC_EVACUATION_FAILED) ||
         (was_for_room(cycle) && before >= committed / 100 * STUCK_PCT))) {
        VMC_SET(&facts->limits, VMC_GAUGE_HEAP_MAX_BYTES, committed);
        facts->is_limit_inferred = true;
    }
}

static void infer_old_limit(struct jvm_facts *facts, const struct vmc_cycle *cycle) {
    struct vmc_gauges *limits = &facts->limits;
    uint64_t old = vmc_figure_or_zero(cycle, VMC_OLD_COMMITTED_BYTES);
    uint64_t young = vmc_figure_or_zero(cycle, VMC_EDEN_COMMITTED_BYTES) +
                     2 * vmc_figure_or_zero(cycle, VMC_SURVIVOR_COMMITTED_BYTES);
    if (young && young + old == limits->value[VMC_GAUGE_HEAP_MAX_BYTES]) {
        VMC_SET(limits, VMC_GAUGE_YOUNG_MAX_BYTES, young);
        return;
    }
    if (!old || !was_for_room(cycle))
        return;
    bool is_full = vmc_figure_or_zero(cycle, VMC_OLD_AFTER_BYTES) >= old / 100 * STUCK_PCT;
    facts->stuck_gcs = !is_full ? 0 : old == facts->stuck_bytes ? facts->stuck_gcs + 1 : 1;
    facts->stuck_bytes = old;
    if (facts->stuck_gcs >= STUCK_GCS) {
        VMC_SET(limits, VMC_GAUGE_OLD_MAX_BYTES, old);
        facts->is_limit_inferred = true;
    }
}

void facts_infer_limits(struct jvm_facts *facts, const struct vmc_cycle *cycle) {
    struct vmc_gauges *limits = &facts->limits;
    bool is_g1 = facts->collector.kind == COLLECTOR_G1;
    if (facts->is_limit_inferred &&
        vmc_figure_or_zero(cycle, VMC_COMMITTED(is_g1 ? VMC_HEAP : VMC_OLD)) >
            limits->value[VMC_GAUGE_OLD_MAX_BYTES]) {
        VMC_FORGET(limits, VMC_GAUGE_OLD_MAX_BYTES);
        if (is_g1)
            VMC_FORGET(limits, VMC_GAUGE_HEAP_MAX_BYTES);
        facts->is_limit_inferred = false;
    }
    if (VMC_KNOWS(limits, VMC_GAUGE_OLD_MAX_BYTES))
        return;
    if (is_g1)
        infer_g1_limit(facts, cycle);
    else if (facts->collector.has_contiguous_spaces)
        infer_old_limit(facts, cycle);
    complete_limits(facts);
}

/* A logger's line may quote another JVM's error, so only the JVM's own ways to say it count. */
bool facts_find_shortage(const char *at, enum vmc_memory *memory) {
    static const char error[] = "java.lang.OutOfMemoryError";
    bool is_introduced = take(&at, "Exception in thread \"")
                             ? take_through(&at, "\" ")
                             : take(&at, "Terminating due to ") || take(&at, "Aborting due to ") ||
                                   take(&at, "Exception: ") || *at == *error;
    if (!is_introduced || !take(&at, error))
        return false;
    *memory = strstr(at, "Java heap space") || strstr(at, "GC overhead") ? VMC_MEMORY_HEAP
              : strstr(at, "Metaspace")                                  ? VMC_MEMORY_METASPACE
              : strstr(at, "Compressed class space")                     ? VMC_MEMORY_CLASS_SPACE
              : strstr(at, "irect buffer memory")                        ? VMC_MEMORY_DIRECT
              : strstr(at, "native thread")                              ? VMC_MEMORY_THREADS
                                                                         : VMC_MEMORY_OTHER;
    return true;
}

bool facts_is_code_cache_full(const char *at) {
    if (take(&at, "OpenJDK ") || take(&at, "Java HotSpot"))
        take_through(&at, " VM warning: ");
    return (take(&at, "CodeCache") || take(&at, "CodeHeap '")) && strstr(at, " is full. Compiler");
}
