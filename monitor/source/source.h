/* The interface between app and the sources of VMs. A source only fills the model: app runs the
 * analysis and the alarms.
 *
 * To add a source, put it in a folder of its own, define a `struct source_type` there, and give
 * that a row in registry.c. */
#ifndef SOURCE_SOURCE_H
#define SOURCE_SOURCE_H

#include "host/process_table.h"
#include "model/fleet.h"
#include "util/error.h"

struct source_options {
    const char *path; /* a file or folder to read; NULL for this host's VMs */

    /* For this host. */
    const char *segment;
    bool lists_agentless; /* also list the JVMs that have no object in the segment */
    bool reads_logs;      /* read the GC logs of JVMs, while they have no agent */
    bool is_one_shot;     /* there will be one poll, so it may take a moment longer */

    /* For a path. */
    const char *const *paths; /* if several were named, all of them and then NULL */
    double since, until;      /* infinite if there is no bound */
    /* If set, this table's rows are announced as they were stored, and nothing else is read. */
    const struct table *only_table;
    bool is_for_plan; /* a plan needs no pause histograms or closures, and may meet very many VMs */
};

/* What the live sources share, so that /proc is scanned once and no VM is listed twice. */
struct host_scan {
    struct process_table processes; /* an entry has `has_row` set if some VM stands for it */
    struct vector unmatched_ids;    /* the ids of agents' VMs that match no entry */
    struct vector agentless_vms;    /* the agentless source's readers, selected or not */
};

/* What app gives to each source that it opens. It outlives them. */
struct source_context {
    struct fleet *fleet;
    struct source_options options;
    struct host_scan host;

    /* A source that goes through a VM's past calls these with its rows. The first runs the rules,
     * and the second only keeps what troubles they would find. */
    void (*analyse)(struct vm *vm), (*review)(struct vm *vm);

    /* Optional. A read of a path calls it many times a second with the share that is done, and is
     * cancelled if it returns false. The fleet is incomplete meanwhile. */
    bool (*on_progress)(void *context, double done);
    void *progress_context;

    /* Set by each read of a path. */
    bool is_cancelled;               /* the read failed for that reason */
    struct vector warnings;          /* strings that say what had to be left out */
    bool is_too_large;               /* the read failed for that reason, so a selection may help */
    double previous_time, next_time; /* the snapshots around the loaded one; NAN past the ends */
};

/* Reports progress. Returns false if the read is cancelled. */
static inline bool source_goes_on(struct source_context *context, double done) {
    if (context->on_progress && !context->is_cancelled)
        context->is_cancelled = !context->on_progress(context->progress_context, fmin(done, 1));
    return !context->is_cancelled;
}

struct source_type {
    bool is_live; /* its data changes, and its VMs can be attached to and alarmed about */

    bool (*accepts)(const struct source_options *options);
    /* Returns the state that the other functions take, or NULL with `error` set. Reads no VM yet.
     */
    void *(*open)(struct source_context *context, struct error *error);
    /* Brings the fleet up to date, or to the end of the data. Earlier rows may be freed. */
    bool (*poll)(void *state, struct error *error);
    /* Optional. Reads only new VMs and new cycles, cheaply enough for many calls a second. */
    void (*poll_cycles)(void *state);
    /* Optional. Refills the fleet as it was at `time`, where -INFINITY is the start of the data.
     * With `recent_only` it may skip the distant past, which only trends and plans need. */
    bool (*seek)(void *state, double time, bool recent_only, struct error *error);
    /* Removes the source's VMs from the fleet, and frees the state. */
    void (*close)(void *state);
};

/* All sources, in the order in which they are polled. The list ends with NULL. Every live source
 * that accepts the options is opened, but only the first that accepts a path. */
extern const struct source_type *const source_types[];

#endif
