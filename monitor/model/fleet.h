/* The model: every VM and pool that the sources know. Sources fill it, the analysis and the alarms
 * add their results to it, and everything else only reads it. */
#ifndef MODEL_FLEET_H
#define MODEL_FLEET_H

#include "common/shm/metrics.h"
#include "model/history.h"
#include "model/live_samples.h"
#include "model/log_notes.h"
#include "model/memory.h"
#include "model/notable_cycles.h"
#include "model/pool.h"
#include "model/series.h"
#include "model/timeline.h"

#include <stdint.h>

/* Evidence for the findings that is not among the row's fields. */
struct activity {
    double full_cycles; /* in the row's window; NAN if unknown */
    /* Counters name only the latest GC's cause, so they give a sample. These say that it has been
     * System.gc() for nearly all full GCs of late, and a humongous object for the young ones. */
    bool seems_explicit, seems_humongous;
    bool died_in_pause;
    bool omits_marking; /* the row's counts and pause totals lack G1's Remark and Cleanup */
};

/* What the Prometheus exporter needs from a live source beyond the row. NAN if unknown. */
struct vm_detail {
    double used_bytes[VMC_SPACES], committed_bytes[VMC_SPACES];
    double eden_after_gc_bytes, survivor_after_gc_bytes; /* of the latest cycle */
    double concurrent_cycles, full_pause_us, concurrent_pause_us;
    double earlier_pause_us; /* the part of pause_total_us from before an attach, in no bucket */
};

/* The VM as it was when the rules last ran. */
struct judged {
    double time, events; /* the time is 0 before the first run */
    enum vm_state state;
};

/* What an agent reported beyond the row's fields. A recording does not hold it. Times are Unix
 * milliseconds. */
struct vm_events {
    struct {
        double count, first_time, last_time; /* the times are valid if the count is above 0 */
    } out_of_memory[VMC_MEMORIES];
    const char *crash_log; /* the path that a crash would write to, as the VM sees it */
    /* Of the row's vm_operation, if it has one. The time is when the longest run ended. */
    double operation_count, operation_total_us, operation_time;
    const char *running_operation; /* NULL if none runs, or none ran as the VM died */
    double running_operation_time;
};

/* The commonest prefix of the names of a VM's threads. A zeroed struct means that they were not
 * read. */
struct thread_names {
    char prefix[16];
    double with_prefix, threads;
    double limit;    /* the most threads that the process can have; not above 0 if unknown */
    double taken_at; /* the row's count of threads at the time */
};

struct vm {
    struct vm_row row; /* first, so that a pointer to either is a pointer to both */
    struct activity activity;
    struct vm_detail detail;
    struct vm_sharing sharing;
    struct vm_events events;
    struct series_store series;
    struct timeline_store timeline;
    struct vm_memory memory;
    struct live live;
    struct thread_names thread_names;
    struct notable_cycles notable;
    struct history history;
    struct log_notes log;
    uint64_t *pause_histogram; /* VMC_BUCKETS counts; NULL before the first pause */
    double peak_heap_bytes;
    double footprint_bytes; /* an estimate of the process's memory outside the heap */
    bool hides_folders;     /* as its fleet does */
    bool is_analysed;       /* the row was recorded together with the results of the analysis */

    uint64_t start_ticks; /* of its process, if a live source has found that; else 0 */
    uint64_t token;       /* the agent's random id, by which pools name their members */
    double first_seq;     /* of the first cycle that the source delivered */
    double earlier_lost;  /* cycles known to be lost before that one */
    double found_dead_ms; /* when a VM without a heartbeat was found dead; else 0 */
    double end_offset_ms; /* the fleet's clock_offset_ms when the VM's end was noticed; else NAN */

    struct vector texts;        /* owns the strings of the row and of the cycles */
    struct vector findings;     /* owns its finding_rows; the first is the one that `why` tells */
    bool has_recorded_findings; /* they are all that the recorder had, so no rule is run again */
    struct judged judged;
    char why[128];
};

/* What the rest of the monitor may know about the source. */
struct source_info {
    const char *name; /* a live source's segment, else the path that is read */
    bool is_live, can_seek;
};

struct fleet {
    struct source_info source;
    const char *segment;   /* NULL unless the source is live */
    const char *selection; /* globs for names and services, vm ids and pids; NULL selects all */
    /* A selection of VMs whose accounts of memory are needed, MEMORY_OF_ALL_VMS, or NULL. */
    const char *memory_wanted;
    bool keeps_history, keeps_timelines;
    bool hides_folders; /* its rows are passed on, so a crash log goes by its file's name alone */
    /* Called once for each cycle, finished shared GC and alarm. May be NULL. */
    void (*on_event)(void *context, const struct table *table, const void *row);
    void *context;

    struct vector vms, pools; /* the sources own their items */
    struct fleet_sharing sharing;
    struct vector alarms; /* the latest alarm_rows, oldest first */
    char host[72];
    double time, memory_bytes, memory_available_bytes;
    double clock_offset_ms; /* the wall clock minus the monotonic clock */
    double lost_cycles;     /* overwritten before they were read, summed over all VMs ever seen */
    char warning[256];      /* what a live source had to skip; empty if nothing */
};

struct vm *vm_new(void);
/* Initialises a zeroed struct. */
void vm_init(struct vm *vm);
void vm_free(struct vm *vm);

struct pool *pool_new(void);
void pool_free(struct pool *pool);

/* Interns a sanitised copy of untrusted text in the list. Returns NULL if the text is empty or the
 * list is full. */
const char *texts_intern(struct vector *texts, const char *text, size_t size);

/* Returns the histogram, which is allocated on first use. */
uint64_t *vm_pause_histogram(struct vm *vm);

/* Sets the mean, deviation and percentiles from the row's pause totals and the histogram. */
void vm_fill_pause_statistics(struct vm *vm, double pause_us_squared);

/* Updates the peak heap and the footprint from one of the VM's rows. */
void vm_note_memory(struct vm *vm, const struct vm_row *row);

/* A live source calls this last for each row. It sets stopped_time_pct from gc_time_pct and the
 * share that was lost otherwise, which may be NAN, updates the peak RSS, and extends the series. */
void vm_finish_row(struct vm *vm, double other_stopped_pct);

/* Returns the VM's series, which may be empty. It is valid until the next call for another VM, or
 * the next poll. The first call after a poll costs some microseconds, and later ones nothing. */
const struct vm_series *vm_series(const struct vm *vm);

/* Returns the VM's timeline, which the caller frees with timeline_free. It is empty unless the
 * fleet keeps timelines. For a live VM it reaches back to before anyone watched, as far as the
 * series does; there a level may be the least of a long stretch, and not its most. */
struct timeline vm_timeline(const struct fleet *fleet, const struct vm *vm);

/* Returns the entry of `log.earlier` for a finding's id. The caller must fill in a new one. */
struct earlier_finding *vm_earlier_finding(struct vm *vm, const char *id);

/* Notes that `count` cycles are missing before cycle `seq`. The source itself counts only the gaps
 * after the first cycle that it delivered. */
void vm_note_gap(struct vm *vm, double seq, double count);

/* Frees what the fleet owns, after the sources have removed their VMs and pools. */
void fleet_free(struct fleet *fleet);
/* For a fleet that was read from a path: also frees its VMs and pools. */
void fleet_unload(struct fleet *fleet);
/* Empties such a fleet, and returns one that has what it held. */
struct fleet fleet_set_aside(struct fleet *fleet);

/* Whether the row is about a selected VM. Rows about pools and closures always are. */
bool fleet_selects(const struct fleet *fleet, const struct table *table, const void *row);

/* Returns NULL if no VM has this id. */
struct vm *fleet_find(const struct fleet *fleet, const char *id);

/* Passes a row to `on_event`. */
void fleet_emit(const struct fleet *fleet, const struct table *table, const void *row);

/* Announces an event. If the fleet keeps history, adds a copy to `kept`, which holds the latest
 * `limit`. */
void fleet_add_event(struct fleet *fleet, const struct table *table, const void *row,
                     struct vector *kept, size_t limit);
void fleet_add_alarm(struct fleet *fleet, const struct alarm_row *alarm);

/* Completes the cycle from the VM's row, adds it to the VM's samples and history, and announces it.
 */
void fleet_add_cycle(struct fleet *fleet, struct vm *vm, struct cycle_row *cycle, bool whole_heap);

/* Returns how many buckets each VM's timeline may have, which is fewer in a large fleet. */
size_t fleet_bucket_limit(const struct fleet *fleet);

/* If the fleet keeps timelines, these add one of the VM's rows or findings to its timeline. */
void fleet_track_row(const struct fleet *fleet, struct vm *vm, const struct vm_row *row);
void fleet_track_finding(const struct fleet *fleet, struct vm *vm, const struct finding_row *row);
/* Adds the VM's present row and findings. */
void fleet_track_vm(const struct fleet *fleet, struct vm *vm);

struct fleet_totals {
    size_t alive, dead, alarmed[LEVELS];
    struct vm_row of_alive; /* only RSS, the heap in use and its limit, allocation and CPU */
};

struct fleet_totals fleet_total(const struct fleet *fleet);

#endif
