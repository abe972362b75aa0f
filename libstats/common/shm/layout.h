/* The layout of an object: the contract between publishers and readers. docs/segment-format.md
 * explains it.
 *
 * Within a major version nothing here moves. A minor version only appends parts, and fields at the
 * end of records. Readers take sizes from the object, never from these structs. */
#ifndef COMMON_SHM_LAYOUT_H
#define COMMON_SHM_LAYOUT_H

#include "common/os/cgroup.h"
#include "common/os/gc_flags.h"

#include <stdatomic.h>
#include <vmc/stats.h>

#define VMC_MAGIC UINT64_C(0x0a00706f74636d76) /* "vmctop\0\n" */
#define VMC_NS_PER_S UINT64_C(1000000000)
#define VMC_UNKNOWN UINT64_MAX /* in a word that has no `known` bit */
#define VMC_LONG_PAUSE_NS VMC_NS_PER_S

enum {
    VMC_LAYOUT_MAJOR = 1,
    VMC_LAYOUT_MINOR = 2,
    VMC_MIN_HISTORY = 512,
    VMC_MAX_HISTORY = 1 << 20,
    VMC_MAX_CLOSURES = 1 << 16,
    VMC_MAX_RECORD_BYTES = 1 << 16,
    VMC_MAX_OBJECT_BYTES = 1 << 30,
    VMC_LATEST = 2, /* the capacity of a ring that holds a latest value */
    VMC_WINDOW_S = 60,
    VMC_MAX_PARTS = 24,
    VMC_NAME_SIZE = 128,
    VMC_CGROUP_PATHS_SIZE = 448
};

enum vmc_object_kind {
    VMC_OBJECT_VM = 1,
    VMC_OBJECT_SHARED_HEAP = 2
};

/* Each part is a ring (ring.h) unless it says otherwise. */
enum vmc_vm_part {
    VMC_PART_CYCLES,        /* vmc_cycle_record */
    VMC_PART_DRAFTS,        /* vmc_cycle_record */
    VMC_PART_OLD_CYCLE,     /* vmc_cycle_record: the latest cycle that freed old garbage */
    VMC_PART_TOTALS,        /* vmc_totals */
    VMC_PART_MARKS,         /* vmc_mark */
    VMC_PART_HISTOGRAM,     /* array of atomic counts, see histogram.h */
    VMC_PART_GAUGES,        /* vmc_gauges */
    VMC_PART_ALLOCATION,    /* vmc_sample of allocated bytes */
    VMC_PART_USAGE,         /* vmc_usage */
    VMC_PART_CONTRIBUTIONS, /* vmc_contribution */
    VMC_PART_CLOSURES,      /* array of vmc_closure_row */
    VMC_PART_FOLDED,        /* vmc_folded */
    VMC_PART_NOTES,         /* vmc_note, perhaps with a shorter text: one part for each kind */
    VMC_PART_SERIES = VMC_PART_NOTES + VMC_NOTE_KINDS, /* vmc_series_sample, see series_slots.h */
    VMC_PART_LIMITS,                                   /* vmc_limits */
    VMC_PART_STARTUP,                                  /* vmc_startup, written once */
    VMC_VM_PARTS
};

enum vmc_shared_part {
    VMC_PART_FILL,        /* vmc_fill */
    VMC_PART_SHARED_OPEN, /* vmc_shared_record: the cycle in progress */
    VMC_PART_SHARED_DONE, /* vmc_shared_record */
    VMC_SHARED_PARTS
};

struct vmc_part {
    uint32_t offset;
    uint32_t record_size;
    uint32_t capacity; /* a power of two for rings; 0 if the part is absent */
    uint32_t reserved;
};

/* The header is written once, before the object gets its real name. */
struct vmc_header {
    uint64_t magic;
    uint16_t major;
    uint16_t minor;
    uint16_t kind;
    uint16_t flags; /* vmc_option_flag */
    uint64_t object_size;
    uint64_t token; /* a VM's vmc_token, or a shared heap's pool_id */
    uint64_t pid;
    uint64_t pid_namespace;
    uint64_t time_namespace;
    uint64_t start_ticks; /* field 22 of /proc/PID/stat */
    uint64_t isolate;
    uint64_t map_address; /* lets a reader check that pid maps this object */
    uint64_t start_unix_ns;
    uint64_t start_ns; /* modulo 2^64, because the machine may have been suspended since */
    uint64_t opened_ns;
    char name[VMC_NAME_SIZE];
    char runtime[32];
    char version[64];
    char collector[32];
    struct vmc_part parts[VMC_MAX_PARTS];
};

/* The GCs that a VM ran before its agent was attached. They are in no ring, total or histogram. */
enum vmc_earlier {
    VMC_EARLIER_CYCLES,
    VMC_EARLIER_FULL_CYCLES,
    VMC_EARLIER_CONCURRENT_CYCLES,
    VMC_EARLIER_PAUSES,
    VMC_EARLIER_PAUSE_NS,
    VMC_EARLIER_FULL_PAUSE_NS,
    VMC_EARLIER_CONCURRENT_PAUSE_NS,
    VMC_EARLIER_FIGURES
};

/* How often, and when, the VM ran out of one kind of memory. */
struct vmc_shortage {
    _Atomic uint64_t count, first_ns, last_ns;
};

/* The low byte of `ending` is the status or the signal. */
enum {
    VMC_ENDED_WITH_STATUS = 1 << 8,
    VMC_ENDED_BY_SIGNAL = 1 << 9
};

/* Independent words, each stored and loaded atomically. Only `exited` orders other memory, so the
 * rest use relaxed ordering. */
struct vmc_status {
    _Atomic uint64_t seen_ns;
    _Atomic uint64_t unix_offset_ns; /* CLOCK_REALTIME - CLOCK_MONOTONIC, modulo 2^64 */
    _Atomic uint64_t pause_since_ns; /* 0 outside a pause */
    _Atomic uint64_t exited;
    _Atomic uint64_t dropped_cycles;
    _Atomic uint64_t dropped_contributions;
    _Atomic uint64_t earlier[VMC_EARLIER_FIGURES]; /* stored once, before the first gauges */
    _Atomic uint64_t ending;                       /* 0 if unknown */
    struct vmc_shortage shortages[VMC_MEMORIES];
};

enum {
    VMC_STATUS_OFFSET = 768,
    VMC_FIRST_PART_OFFSET = 1024
};

struct vmc_cycle_summary {
    uint64_t seq;
    uint64_t start_unix_ns;
    uint64_t pauses;
    uint64_t pause_ns;
    uint64_t pause_max_ns;
};

struct vmc_cycle_record {
    struct vmc_cycle_summary summary;
    struct vmc_cycle cycle;
};

struct vmc_tally {
    uint64_t cycles, pause_ns;
};

/* The cycles of each kind that a rule asks about, and what they cost. */
struct vmc_causes {
    uint64_t explicit_pause_ns;
    struct vmc_tally humongous, evacuation_failed, degenerated;
    struct vmc_tally long_pauses; /* only each cycle's longest pause is added */
    uint64_t soft_clearing_cycles, soft_cleared;
    uint64_t cpu_ns;
};

/* The state of marking.h. */
struct vmc_marking {
    uint64_t cycles_since; /* a marking and the young GCs after it; 0 once it is judged */
    double last_reclaim;   /* the start of the latest mixed or full GC */
};

/* What GCs have left in the heap. */
struct vmc_live {
    uint64_t after_gc_bytes;
    uint64_t old_collections, after_old_gc_bytes, peak_bytes;
    uint64_t after_mixed_bytes; /* 0 unless a series of mixed GCs is under way */
    struct vmc_marking marking;
};

struct vmc_totals {
    uint64_t cycles;
    uint64_t full_cycles;
    uint64_t explicit_cycles;
    uint64_t pauses;
    uint64_t pause_ns;
    uint64_t pause_max_ns;
    double pause_ns_squared;
    uint64_t known; /* a bit for each metric that at least one cycle had */
    uint64_t promoted_bytes;
    uint64_t minor_faults;
    uint64_t major_faults;
    uint64_t concurrent_cycles;
    uint64_t full_pause_ns;
    uint64_t concurrent_pause_ns;
    struct vmc_causes causes;
    struct vmc_live live;
    uint64_t large_alloc_bytes; /* the most of any cycle */
    uint64_t lacked;            /* a bit for each metric that a cycle with pauses did not have */
    /* Of the cycle with the lowest GC id, which is UINT64_MAX if unknown. It outlasts the ring. */
    uint64_t first_gc_id, first_start_unix_ns;
};

/* A mark is a snapshot of the totals, taken just before the first cycle that ended in a given
 * second. So the first mark at or after a second holds the totals as that second began. To save
 * space it ends before `causes`. */
struct vmc_mark {
    uint64_t second_ns;
    uint64_t pause_start_ns; /* the start of that cycle if it is one pause; may predate a window */
    struct vmc_totals before;
};

#define VMC_MARK_BYTES offsetof(struct vmc_mark, before.causes)

/* At most one sample is taken each second. Like a mark, it starts with its time, so that one search
 * serves both. */
struct vmc_sample {
    uint64_t time_ns;
    uint64_t value;
};

struct vmc_usage {
    struct vmc_sample cpu_ns;
    uint64_t minor_faults;
    uint64_t major_faults;
    uint64_t other_stopped_ns; /* see measures.h */
};

/* The process's cgroups, as of the latest heartbeat or some seconds before. */
struct vmc_limits {
    struct cgroup_limit memory;
    struct cgroup_cpu earlier_cpu; /* as read half a window to a window ago, or at the start */
    struct cgroup_kills kills;
};

/* See common/os/startup.h. */
struct vmc_startup {
    uint64_t
        place; /* see common/os/place.h; 0 if the VM was given its name, or the place is unknown */
    uint64_t parent_pid;         /* 0 if it is outside the PID namespace */
    char program[VMC_NAME_SIZE]; /* the name of the main VM, or for a helper that of its parent */
    char cgroups[VMC_CGROUP_PATHS_SIZE]; /* the distinct paths, each ended by a newline */
    char gc_flags[VMCI_GC_FLAGS_SIZE];
    uint64_t subfolder; /* see common/os/place.h */
};

enum {
    VMC_CLOSURE_COUNTERS = 2 * VMC_CLOSURE_OPERATIONS /* count, then bytes, per operation */
};

struct vmc_closure_row {
    _Atomic uint64_t counters[VMC_CLOSURE_COUNTERS];
    _Atomic uint64_t generation; /* 0 if unused, odd while the name changes; row 0 has no name */
    _Atomic uint64_t closure[sizeof(struct vmc_closure) / sizeof(uint64_t)];
};

/* The summed counts of all closure rows that were reused. They already include `row` for as long as
 * it has `generation`. So one record moves a row's counts, and they are counted exactly once
 * wherever the writer dies. */
struct vmc_folded {
    uint64_t row;
    uint64_t generation;
    uint64_t counters[VMC_CLOSURE_COUNTERS];
};

struct vmc_shared_record {
    uint64_t start_unix_ns;
    struct vmc_shared_cycle cycle;
};

#define VMC_PIN(type, member, at) _Static_assert(offsetof(struct type, member) == (at), #member)
VMC_PIN(vmc_header, token, 24);
VMC_PIN(vmc_header, name, 104);
VMC_PIN(vmc_header, parts, 360);
VMC_PIN(vmc_status, dropped_contributions, 40);
VMC_PIN(vmc_cycle_record, cycle, 40);
VMC_PIN(vmc_cycle, known, 64);
VMC_PIN(vmc_cycle, value[VMC_OBJECTS_COLLECTED], 352);
VMC_PIN(vmc_cycle, value[VMC_SERIAL], 360);
VMC_PIN(vmc_totals, concurrent_pause_ns, 104);
VMC_PIN(vmc_totals, live.marking.last_reclaim, 256);
VMC_PIN(vmc_totals, large_alloc_bytes, 264);
VMC_PIN(vmc_totals, lacked, 272);
VMC_PIN(vmc_totals, first_gc_id, 280);
VMC_PIN(vmc_status, shortages, 112);
VMC_PIN(vmc_note, text, 40);
VMC_PIN(vmc_cycle, value[VMC_LARGE_ALLOC_BYTES], 392);
VMC_PIN(vmc_mark, before, 16);
VMC_PIN(vmc_usage, major_faults, 24);
VMC_PIN(vmc_gauges, value[VMC_GAUGE_CLASSES_LOADED], 128);
VMC_PIN(vmc_contribution, value[VMC_CONTRIBUTION_MAJOR_FAULTS], 72);
VMC_PIN(vmc_closure, name, 32);
VMC_PIN(vmc_closure_row, closure, 72);
VMC_PIN(vmc_folded, counters, 16);
VMC_PIN(vmc_fill, value[VMC_FILL_VMS], 48);
VMC_PIN(vmc_shared_cycle, value[VMC_SHARED_SIZE_BYTES], 296);
VMC_PIN(vmc_limits, earlier_cpu, 32);
VMC_PIN(vmc_limits, kills.group, 96);
VMC_PIN(vmc_startup, gc_flags, 592);
#undef VMC_PIN
_Static_assert(sizeof(struct vmc_header) <= VMC_STATUS_OFFSET, "the header overlaps the status");
_Static_assert(VMC_STATUS_OFFSET + sizeof(struct vmc_status) <= VMC_FIRST_PART_OFFSET,
               "the status overlaps the parts");
_Static_assert(VMC_PART_SERIES == 15, "a further kind of note needs a part at the end");
_Static_assert(sizeof(struct vmc_closure_row) == 256, "rows must not share cache lines");
_Static_assert(ATOMIC_LLONG_LOCK_FREE == 2, "atomics must work across processes");

#endif
