/* Reads the lines of one run of one JVM into its VM, through the agent's parser and joiner. */
#ifndef SOURCE_GCLOG_LIFE_H
#define SOURCE_GCLOG_LIFE_H

#include "common/hotspot/gclog_joiner.h"
#include "source/gclog/facts.h"
#include "source/gclog/jdk8_parser.h"
#include "source/gclog/tally.h"

/* Which part of a log counts. */
struct life_scope {
    /* A time below TIME_RELATIVE_LIMIT_MS is an uptime. Both are infinite if there is no bound. */
    double since, until;
    uint64_t id_limit;    /* later cycles are left out; UINT64_MAX for none */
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

    bool has_start;      /* the log goes back to the JVM's start */
    bool expects_banner; /* JDK 8 has just begun a new file */
    bool has_ids, has_pauses, has_safepoints, has_pacing, has_reclaimed, has_doubles;
    uint64_t first_id, highest_id, missing_cycles;
    uint64_t seen_ids;      /* a bit for the highest and for each before it, set if it is no gap */
    bool follows_gap;       /* so what the JVM did since its last event is unknown */
    uint64_t open_pause_ns; /* when a pause began that has not ended yet, or 0 */
    uint64_t code_cache_overflows, code_cache_full_ns;
    uint64_t unnamed_operation_ns;
    size_t misread_lines;

    bool is_in_scope;                /* some line was */
    double later_time;               /* of the first event past `until`; NAN if there was none */
    uint64_t settled_ns, sampled_ns; /* up to when the tally and the series are complete */
};

/* The VM is the caller's. Without a fleet, cycles are only counted. */
struct life *life_new(struct vm *vm, struct fleet *fleet, const struct life_scope *scope);

/* Whether the line, which is not FORMAT_UNPROVED, must be from a later run. */
bool life_is_over_at(const struct life *life, const struct log_line *line);

void life_add_line(struct life *life, const struct log_line *line);

/* Counts the pauses that are still waiting for lines about them, since the JVM has gone quiet. */
void life_release(struct life *life);

/* The JVM's counters may know its collector before the log shows it. `name` may be NULL. */
void life_expect_collector(struct life *life, const char *name);

/* Takes the last sample of the VM's past. */
void life_stop_sampling(struct life *life);

/* These return from when the GCs count, and the time of the latest line. */
double life_first_time(const struct life *life);
double life_last_time(const struct life *life);

/* Counts all that is unfinished too. */
void life_flush(struct life *life);

/* Whether the log's tags give details of many GCs, but none of the GCs. */
bool life_lacks_cycles(const struct life *life);

/* Sets the row's totals, sizes and limits. */
void life_fill_totals(struct life *life);

/* Completes the row as of the last line, or of `until`. */
void life_fill_last_row(struct life *life);

#endif
