/* libvmcstats: publish a runtime's garbage collections for vmctop to show.
 *
 * Unless stated otherwise, a function returns 0 or a negative errno. No function exits, aborts or
 * prints. With a NULL handle, or one that was inherited through fork(), a function does nothing and
 * returns -EBADF.
 *
 * The vmc_publish_*, vmc_pause_*, vmc_count_* and vmc_shared_publish_* functions take no lock, make
 * no system call and allocate nothing, so a collector may call them with the world stopped. Only
 * one thread at a time can write each kind of record. A second thread gets -EBUSY instead of
 * waiting.
 *
 * Initialise every struct with `{.size = sizeof x}`. The numbers in a record are called figures.
 * Set them with VMC_SET; a figure that was not set is shown as unknown. Times are CLOCK_MONOTONIC
 * nanoseconds, as returned by vmc_now(). Strings are UTF-8, and are truncated if they are too
 * long. */
#ifndef VMC_STATS_H
#define VMC_STATS_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

/* VMC_SET sets a figure of a record and marks it as known. VMC_KNOWS tests whether it is known. */
#define VMC_SET(record, figure, number)                                                            \
    ((record)->value[figure] = (uint64_t)(number), (record)->known |= UINT64_C(1) << (figure))
#define VMC_KNOWS(record, figure) (((record)->known >> (figure)) & 1)

/* Returns the time of CLOCK_MONOTONIC in nanoseconds. */
uint64_t vmc_now(void);

/* ---- A VM ---- */

typedef struct vmc_vm vmc_vm;

enum vmc_option_flag {
    VMC_NO_CYCLES = 1,  /* The VM cannot report cycles, so their counts are unknown. */
    VMC_NO_DRAFTS = 2,  /* The VM publishes no drafts, so its object can be smaller. */
    VMC_NO_SHARING = 4, /* The VM uses no shared heap, so its object can be smaller. */
    /* `name` is only that of a script or a class, so VMs of that name that were started in
     * different folders are different services. */
    VMC_NAMED_AFTER_PROGRAM = 8
};

/* The options of vmc_open. Every member except `size` may be 0 or NULL.
 *   segment    The segment to publish in: up to 64 letters, digits, - and _. The default is
 *              $VMC_SEGMENT, or else "default".
 *   name       The name to show. The default is $VMC_NAME, or else the program's name.
 *   group      A group that may also read the VM's statistics, as a gid or a name in /etc/group.
 *              The default is $VMC_GROUP.
 *   isolate    Use 0 for a process's main VM, and another number for each further VM. Only the
 *              main VM is shown with the process's RSS and CPU use.
 *   history    How many cycles to keep. The default is 512 and the maximum is 1048576. Fewer are
 *              kept if /dev/shm is short of space.
 *   closures   How many closure versions to count separately. The default is 128 and the maximum
 *              is 65536. */
struct vmc_options {
    uint32_t size;
    uint32_t flags;
    const char *segment;
    const char *name;
    const char *runtime;
    const char *version;
    const char *collector;
    const char *group;
    uint64_t isolate;
    uint32_t history;
    uint32_t closures;
};

/* Creates the VM's object, which is the file in /dev/shm that it publishes to. Returns -ENOSPC if
 * even the smallest object would take all of vmctop's objects past a sixteenth of /dev/shm. On
 * failure, *vm is NULL. */
int vmc_open(const struct vmc_options *options, vmc_vm **vm);

/* Records that the VM is alive, samples the process's CPU time and page faults, and recreates the
 * VM's object if it was removed. Call it about once a second. It makes system calls, so do not call
 * it during a pause. */
int vmc_heartbeat(vmc_vm *vm);

/* Marks the VM as having exited cleanly. The handle stays usable, so other threads may still be
 * publishing. This function and vmc_cancel_goodbye are async-signal-safe. */
void vmc_goodbye(vmc_vm *vm);

/* Undoes vmc_goodbye. Call vmc_goodbye before exec(), and call this if exec() fails. */
void vmc_cancel_goodbye(vmc_vm *vm);

/* Calls vmc_goodbye and frees the handle. Readers can still see what was published. */
void vmc_close(vmc_vm *vm);

/* Returns the number that identifies this VM in a shared cycle. It is 0 only if the VM is not
 * open. */
uint64_t vmc_token(const vmc_vm *vm);

/* Returns the name that the monitor shows, or an empty string if the VM is not open. */
const char *vmc_name(const vmc_vm *vm);

/* ---- Local cycles ---- */

enum vmc_cycle_type {
    VMC_TYPE_UNKNOWN,
    VMC_TYPE_YOUNG,
    VMC_TYPE_MIXED,
    VMC_TYPE_FULL,
    VMC_TYPE_CONCURRENT
};

enum vmc_cycle_flag {
    VMC_CYCLE_EXPLICIT = 1,   /* The program requested it. Set it on one cycle per request. */
    VMC_CYCLE_WHOLE_HEAP = 2, /* The concurrent cycle freed old garbage, beyond marking it. */
    VMC_CYCLE_HUMONGOUS = 4,  /* The allocation of a very large object caused it. */
    VMC_CYCLE_DEGENERATED = 8 /* It was meant to be concurrent, but had to stop the program. */
};

enum vmc_cycle_figure {
    VMC_GC_ID,
    VMC_REQUESTED_BYTES,
    VMC_WALL_NS,
    VMC_SAFEPOINT_NS,
    VMC_CPU_NS,
    VMC_MINOR_FAULTS,
    VMC_MAJOR_FAULTS,
    VMC_HEAP_BEFORE_BYTES,
    VMC_HEAP_AFTER_BYTES,
    VMC_HEAP_COMMITTED_BYTES,
    VMC_EDEN_BEFORE_BYTES,
    VMC_EDEN_AFTER_BYTES,
    VMC_EDEN_COMMITTED_BYTES,
    VMC_SURVIVOR_BEFORE_BYTES,
    VMC_SURVIVOR_AFTER_BYTES,
    VMC_SURVIVOR_COMMITTED_BYTES,
    VMC_OLD_BEFORE_BYTES,
    VMC_OLD_AFTER_BYTES,
    VMC_OLD_COMMITTED_BYTES,
    VMC_META_BEFORE_BYTES,
    VMC_META_AFTER_BYTES,
    VMC_META_COMMITTED_BYTES,
    VMC_HEAP_MAX_BYTES,
    VMC_OLD_MAX_BYTES,
    VMC_PROMOTED_BYTES,
    VMC_CLASSES_LOADED,   /* the number in the VM after the cycle */
    VMC_CLASSES_UNLOADED, /* the number that this cycle unloaded */
    VMC_SOFT_DISCOVERED,
    VMC_SOFT_CLEARED, /* a reference is cleared when its referent is found dead */
    VMC_WEAK_DISCOVERED,
    VMC_WEAK_CLEARED,
    VMC_FINAL_DISCOVERED,
    VMC_FINAL_CLEARED,
    VMC_PHANTOM_DISCOVERED,
    VMC_PHANTOM_CLEARED,
    VMC_OBJECTS_COLLECTED,
    VMC_SERIAL,   /* links drafts to their cycle; counts from 0 as cycles begin; not shown */
    VMC_STALL_NS, /* how long threads waited for memory outside the cycle's pauses */
    VMC_EVACUATION_FAILED, /* 1 if the cycle found no room to copy live objects to, else 0 */
    VMC_HUMONGOUS_BYTES,   /* in very large objects' own regions, before the cycle */
    VMC_LARGE_ALLOC_BYTES, /* an estimate of the largest allocation since the previous cycle */
    VMC_CYCLE_FIGURES
};

struct vmc_cycle {
    uint32_t size;
    uint16_t type;
    uint16_t flags;
    uint64_t start_ns;
    char cause[48];
    uint64_t known;
    uint64_t value[VMC_CYCLE_FIGURES];
};

/* Publishes a finished cycle. `pause_ns` holds the length of each of its pauses. */
int vmc_publish_cycle(vmc_vm *vm, const struct vmc_cycle *cycle, const uint64_t *pause_ns,
                      size_t pauses);

/* Publishes a draft: a provisional record of one pause. This is for publishers that complete their
 * cycle records later, on another thread. If the VM ends before that, readers show the draft as a
 * cycle. Set VMC_WALL_NS to the length of the pause, or to 0 if the next draft includes this pause.
 *
 * Give a cycle and its drafts the same VMC_GC_ID or the same VMC_SERIAL. If they have neither, they
 * are matched by start_ns. A published cycle replaces its own drafts and those of earlier cycles. A
 * concurrent cycle replaces only concurrent drafts, and any other cycle replaces only the other
 * drafts.
 *
 * Concurrent drafts with the same id or serial number are shown as one cycle. So are drafts that
 * have the same id, no type and no VMC_HEAP_AFTER_BYTES. */
int vmc_publish_draft(vmc_vm *vm, const struct vmc_cycle *draft);

/* Reports cycles that happened but will never be published. */
void vmc_count_dropped(vmc_vm *vm, uint64_t cycles);

/* Call these before and after each pause, so that readers can show the pause while it lasts. */
void vmc_pause_begin(vmc_vm *vm, uint64_t now_ns);
void vmc_pause_end(vmc_vm *vm);

enum vmc_scope {
    VMC_SCOPE_THREAD, /* The calling thread does all the work of the pause. */
    VMC_SCOPE_PROCESS /* Other threads take part. */
};

/* For a cycle that is a single pause, call these two on one thread instead of vmc_pause_begin and
 * vmc_pause_end. They also set the cycle's start_ns and wall time, and the CPU time and page faults
 * of `scope`. vmc_measure_end returns the wall time. Each makes two system calls, but takes no lock
 * and allocates nothing. `cycle` must not be NULL. */
void vmc_measure_begin(vmc_vm *vm, struct vmc_cycle *cycle, enum vmc_scope scope);
uint64_t vmc_measure_end(vmc_vm *vm, struct vmc_cycle *cycle);

/* ---- Gauges ---- */

enum vmc_gauge {
    VMC_GAUGE_HEAP_USED_BYTES,
    VMC_GAUGE_HEAP_COMMITTED_BYTES,
    VMC_GAUGE_EDEN_USED_BYTES,
    VMC_GAUGE_EDEN_COMMITTED_BYTES,
    VMC_GAUGE_SURVIVOR_USED_BYTES,
    VMC_GAUGE_SURVIVOR_COMMITTED_BYTES,
    VMC_GAUGE_OLD_USED_BYTES,
    VMC_GAUGE_OLD_COMMITTED_BYTES,
    VMC_GAUGE_META_USED_BYTES,
    VMC_GAUGE_META_COMMITTED_BYTES,
    VMC_GAUGE_HEAP_MAX_BYTES,
    VMC_GAUGE_OLD_MAX_BYTES,
    VMC_GAUGE_ALLOCATED_BYTES, /* the total since vmc_open */
    VMC_GAUGE_CLASSES_LOADED,
    VMC_GAUGE_OFFHEAP_RSS_BYTES, /* resident memory outside the heap, without shared memory */
    VMC_GAUGE_META_MAX_BYTES,
    VMC_GAUGE_CLASS_SPACE_USED_BYTES,
    VMC_GAUGE_CLASS_SPACE_MAX_BYTES,
    VMC_GAUGE_CLASSES_UNLOADED, /* a total */
    VMC_GAUGE_DIRECT_BYTES,     /* in buffers outside the heap that the GC frees */
    VMC_GAUGE_DIRECT_MAX_BYTES,
    VMC_GAUGE_CODE_USED_BYTES, /* of the cache for compiled code */
    VMC_GAUGE_CODE_MAX_BYTES,
    VMC_GAUGE_CODE_FULL_COUNT,   /* a total: how often that cache was full */
    VMC_GAUGE_FINALIZER_BACKLOG, /* dead objects that wait for their finalizer */
    VMC_GAUGE_THREADS,           /* the program's threads, without the runtime's own */
    VMC_GAUGE_SAFEPOINT_NS,      /* a total: stopped at safepoints, for GC or otherwise */
    VMC_GAUGE_SAFEPOINT_SYNC_NS, /* a total: reaching safepoints; not part of the above */
    VMC_GAUGE_VM_OPERATION_NS,   /* a total: stopped at safepoints that were no GC */
    VMC_GAUGE_STALL_NS,          /* a total: wall time in which threads waited for memory */
    VMC_GAUGE_STALLS,            /* a total: the number of those waits */
    VMC_GAUGE_HUMONGOUS_BYTES,
    VMC_GAUGE_REGION_BYTES, /* the size of one region of the heap */
    VMC_GAUGE_YOUNG_MAX_BYTES,
    VMC_GAUGE_HEAP_MIN_BYTES,
    VMC_GAUGE_OFFHEAP_ANON_BYTES, /* VMC_GAUGE_OFFHEAP_RSS_BYTES without mapped files */
    VMC_GAUGES
};

struct vmc_gauges {
    uint32_t size;
    uint32_t reserved;
    uint64_t time_ns;
    uint64_t known;
    uint64_t value[VMC_GAUGES];
};

/* Publishes the VM's current sizes. It replaces all gauges, so those that are not set become
 * unknown. */
int vmc_publish_gauges(vmc_vm *vm, const struct vmc_gauges *gauges);

/* ---- Events ----
 * Readers see these after the VM has ended too. Any thread may call these functions at any time,
 * even in a signal handler. */

enum vmc_memory {
    VMC_MEMORY_OTHER,
    VMC_MEMORY_HEAP,
    VMC_MEMORY_METASPACE,
    VMC_MEMORY_CLASS_SPACE,
    VMC_MEMORY_DIRECT,
    VMC_MEMORY_THREADS,
    VMC_MEMORIES
};

/* Counts one allocation that failed for good, such as an OutOfMemoryError, and notes its time. */
void vmc_count_out_of_memory(vmc_vm *vm, enum vmc_memory memory);

/* Records how the process is about to end: by `signal`, or if that is 0, with the exit status
 * `status`. It does not replace vmc_goodbye. */
void vmc_publish_exit(vmc_vm *vm, int status, int signal);

enum vmc_note_kind {
    VMC_NOTE_CRASH_LOG,         /* the absolute path of the file that a crash would leave */
    VMC_NOTE_OPERATION,         /* the costliest kind of stop that is no GC */
    VMC_NOTE_RUNNING_OPERATION, /* such a stop that began at time_ns; an empty text ends it */
    VMC_NOTE_KINDS
};

/* An operation's text is its name, of up to 47 bytes. Its numbers are how often it ran, for how
 * long in all, and its longest run, which ended at time_ns. */
struct vmc_note {
    uint32_t size;
    uint32_t kind;
    uint64_t time_ns;
    uint64_t count;
    uint64_t total_ns;
    uint64_t longest_ns;
    char text[256];
};

/* Replaces the note of that kind. */
int vmc_publish_note(vmc_vm *vm, const struct vmc_note *note);

/* ---- A VM's part in a shared heap ---- */

enum vmc_contribution_flag {
    VMC_CONTRIBUTION_FORCED = 1 /* The local cycle ran only because the shared GC requested it. */
};

enum vmc_contribution_figure {
    VMC_CONTRIBUTION_GC_ID, /* the id of the local cycle, which must be published first */
    VMC_CONTRIBUTION_PAUSE_NS,
    VMC_CONTRIBUTION_CPU_NS,
    VMC_CONTRIBUTION_MINOR_FAULTS,
    VMC_CONTRIBUTION_MAJOR_FAULTS,
    VMC_CONTRIBUTION_OLD_VERSION_BYTES, /* superseded or deleted, and still held by this VM */
    VMC_CONTRIBUTION_FIGURES
};

struct vmc_contribution {
    uint32_t size;
    uint32_t flags;
    uint64_t time_ns;
    uint64_t pool_id;
    uint64_t shared_id;
    uint64_t known;
    uint64_t value[VMC_CONTRIBUTION_FIGURES];
};

/* Publishes what the shared GC `shared_id` of the heap `pool_id` cost this VM. */
int vmc_publish_contribution(vmc_vm *vm, const struct vmc_contribution *contribution);

enum vmc_closure_operation {
    VMC_CLOSURE_CREATED,
    VMC_CLOSURE_COPIED,
    VMC_CLOSURE_MAPPED,
    VMC_CLOSURE_DELETED,
    VMC_CLOSURE_OPERATIONS
};

/* Identifies one version of a closure, which is a named, immutable value in a shared heap. */
struct vmc_closure {
    uint32_t size;
    uint32_t reserved;
    uint64_t pool_id;
    uint64_t closure_id;
    uint64_t version;
    char name[152]; /* the full name, with / between its parts */
};

/* Returns the row (0 or more) of the VM's closure table that counts this version. Opening the same
 * version again returns the same row. If the table is full, it returns row 0, which counts all
 * versions that have no row. This function and vmc_closure_release take a mutex. */
int vmc_closure_open(vmc_vm *vm, const struct vmc_closure *closure);

/* Undoes one vmc_closure_open. The row stays visible until it is needed for another version. */
void vmc_closure_release(vmc_vm *vm, int row);

/* Counts one operation of that many bytes. Any number of threads may call this at once. */
void vmc_count_closure(vmc_vm *vm, int row, enum vmc_closure_operation operation, uint64_t bytes);

/* ---- A shared heap ----
 * All member processes of a shared heap open it with the same pool_id. A member may publish only
 * while it holds the heap's own lock. A member that dies in the middle of a record does no harm. */

typedef struct vmc_shared vmc_shared;

struct vmc_shared_options {
    uint32_t size;
    uint32_t reserved;
    const char *segment; /* as in vmc_options */
    const char *name;
    const char *group; /* as in vmc_options */
    uint64_t pool_id;  /* must be random, so that no other user can take the file name first */
};

/* vmc_shared_open creates the heap's object, or joins it if it exists. vmc_shared_close frees the
 * handle, and leaves the object for readers and for the other members. */
int vmc_shared_open(const struct vmc_shared_options *options, vmc_shared **heap);
void vmc_shared_close(vmc_shared *heap);

/* Removes the heap from the monitor permanently. The handle must still be closed. */
int vmc_shared_remove(vmc_shared *heap);

enum vmc_fill_figure {
    VMC_FILL_SIZE_BYTES,
    VMC_FILL_USED_BYTES,
    VMC_FILL_WATERMARK_BYTES,
    VMC_FILL_VMS,
    VMC_FILL_FIGURES
};

struct vmc_fill {
    uint32_t size;
    uint32_t reserved;
    uint64_t time_ns;
    uint64_t known;
    uint64_t value[VMC_FILL_FIGURES];
};

/* Publishes how full the heap is, and how many VMs use it. */
int vmc_shared_publish_fill(vmc_shared *heap, const struct vmc_fill *fill);

enum vmc_shared_reason {
    VMC_REASON_UNKNOWN,
    VMC_REASON_WATERMARK,
    VMC_REASON_ALLOCATION_FAILED,
    VMC_REASON_LOCAL_FULL_GC,
    VMC_REASON_EXPLICIT
};

enum vmc_shared_phase {
    VMC_PHASE_START,
    VMC_PHASE_CONTRIBUTION,
    VMC_PHASE_RELEASE,
    VMC_PHASE_DONE
};

enum vmc_shared_figure {
    VMC_SHARED_VMS,
    VMC_SHARED_CONTRIBUTED,
    VMC_SHARED_WALL_NS,
    VMC_SHARED_RELEASE_NS,
    VMC_SHARED_FREED_BYTES,
    VMC_SHARED_FREED_LOADERS,
    VMC_SHARED_FREED_CLASSES,
    VMC_SHARED_FREED_VERSIONS,
    VMC_SHARED_FREED_STRINGS,
    VMC_SHARED_FREED_LOCKS,
    VMC_SHARED_CLASSES_BEFORE_BYTES,
    VMC_SHARED_CLASSES_AFTER_BYTES,
    VMC_SHARED_DATA_BEFORE_BYTES,
    VMC_SHARED_DATA_AFTER_BYTES,
    VMC_SHARED_USED_BEFORE_BYTES,
    VMC_SHARED_USED_AFTER_BYTES,
    VMC_SHARED_SIZE_BYTES,
    VMC_SHARED_FIGURES
};

struct vmc_shared_cycle {
    uint32_t size;
    uint16_t reason;
    uint16_t phase;
    uint64_t start_ns;
    uint64_t shared_id;
    uint64_t started_by;      /* a vmc_token, or 0 */
    uint64_t waiting_for[16]; /* tokens of the first VMs that have not contributed, then zeros */
    uint64_t known;
    uint64_t value[VMC_SHARED_FIGURES];
};

/* Publishes the state of a shared GC. Call it whenever that changes. Each call replaces the cycle
 * in progress, and a call with VMC_PHASE_DONE adds the cycle to the history. */
int vmc_shared_publish_cycle(vmc_shared *heap, const struct vmc_shared_cycle *cycle);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
