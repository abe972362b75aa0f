/* What is known of one run of one JVM while its log is read. life.h is the interface. */
#ifndef SOURCE_GCLOG_LIFE_STATE_H
#define SOURCE_GCLOG_LIFE_STATE_H

#include "common/hotspot/gclog_joiner.h"
#include "source/gclog/dumps.h"
#include "source/gclog/facts.h"
#include "source/gclog/gc_ids.h"
#include "source/gclog/jdk8_parser.h"
#include "source/gclog/tally.h"

/* Which part of a log counts. */
struct life_scope {
    /* A time below TIME_RELATIVE_LIMIT_MS is an uptime. Both are infinite if there is no bound. */
    double since, until;
    uint64_t id_limit; /* later cycles are left out; UINT64_MAX for none */
    /* When an agent began to count allocation and lost time; 0 for never. */
    double handover_time;
    bool finishes_cycles; /* one that began before `until` is read to its end */
    bool lists_cycles;    /* so no row or series is needed */
    bool numbers_cycles;
    /* Optional. Called whenever the row has been filled for a sample of the series. */
    void (*on_sample)(void *context, struct vm *vm);
    void *context;
};

struct life {
    struct life_scope scope;
    struct tally tally;
    bool takes_samples;
    /* For a running JVM: when its process and the JVM in it started. Otherwise both are NAN. */
    double process_start_time, jvm_start_time;

    enum log_format format;
    struct log_clock clock;
    struct jvm_facts facts;
    struct log_parser parser;
    struct jdk8_parser jdk8;
    struct joiner joiner;
    struct dumps dumps;

    bool has_start;      /* the log goes back to the JVM's start */
    bool expects_banner; /* JDK 8 has just begun a new file */
    bool has_pauses, has_safepoints, has_pacing, has_reclaimed, has_doubles;
    struct gc_ids ids;
    uint64_t open_pause_ns; /* when a pause began that has not ended yet, or 0 */
    uint64_t code_cache_overflows, code_cache_full_ns;
    uint64_t unnamed_operation_ns;
    size_t misread_lines;

    bool has_final_gauges;           /* as of the hand-over */
    bool is_in_scope;                /* some line was */
    double later_time;               /* of the first event past `until`; NAN if there was none */
    uint64_t settled_ns, sampled_ns; /* up to when the tally and the series are complete */
};

#endif
