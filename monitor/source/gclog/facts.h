/* What a log tells of its JVM beside the GCs: the collector, the limits, and how it fared. */
#ifndef SOURCE_GCLOG_FACTS_H
#define SOURCE_GCLOG_FACTS_H

#include "common/hotspot/collector.h"
#include "common/os/gc_flags.h"
#include "common/shm/metrics.h"
#include "source/gclog/line.h"

/* Start with zeros. */
struct jvm_facts {
    struct collector collector;
    bool is_collector_certain; /* later lines cannot change it */
    bool names_collector;      /* the log has its line "Using G1", or JDK 8's banner */
    bool has_exited;
    char version[72], gc_flags[VMCI_GC_FLAGS_SIZE];
    struct vmc_gauges limits;

    bool follows_thread_dump; /* so the next summary of the heap is not the one at the exit */
    /* The latest full GCs that could not grow a full old generation. */
    uint64_t stuck_bytes, stuck_gcs;
    bool is_limit_inferred;
};

/* Returns true if the line was one of the JVM's about itself. */
bool facts_read(struct jvm_facts *facts, const struct log_line *line);

void facts_set_collector(struct jvm_facts *facts, enum collector_kind kind);

/* Most files of a rotated log have no header, but the wording of a GC shows its collector. */
void facts_infer_collector(struct jvm_facts *facts, const char *message);

/* Sets the limits that the header did not give, where a cycle shows that they were reached. */
void facts_infer_limits(struct jvm_facts *facts, const struct vmc_cycle *cycle);

/* Whether a line of the JVM's standard output or error reports that this memory ran out. */
bool facts_find_shortage(const char *message, enum vmc_memory *memory);
bool facts_is_code_cache_full(const char *message);

#endif
