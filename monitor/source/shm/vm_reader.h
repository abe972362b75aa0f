/* Keeps one VM's row, cycles and closure counts up to date from its object and its process. */
#ifndef SOURCE_SHM_VM_READER_H
#define SOURCE_SHM_VM_READER_H

#include "source/post_mortem.h"
#include "source/shm/cycles.h"
#include "source/shm/earlier_log.h"
#include "source/shm/hsperf_fallback.h"
#include "source/shm/window.h"
#include "source/shm/writer_identity.h"

struct vm_reader {
    struct object object; /* first, so that a pointer to either is a pointer to both */
    struct vm *vm;
    struct cycle_cursor cursor;
    struct window_starts window_starts;

    /* A VM that is not selected has no row in the fleet, but still counts in shared GCs. */
    bool is_selected;
    bool has_shown_end; /* a refresh has given its row as ended */
    bool is_retired;    /* it has left the fleet, but rows may point into it until the next poll */

    bool is_dead;
    uint64_t unlinked_ns; /* when its file was found missing; 0 while it exists */
    uint64_t probed_ns;
    uint64_t alive_ns; /* when a probe last found it alive; 0 if none has */
    bool has_pid, has_process, lacks_container_name;
    struct process_watch process;
    struct post_mortem post_mortem;

    bool has_final_totals;
    struct vmc_totals final_totals; /* of a dead VM, with the cycles that it left uncommitted */
    uint64_t histogram_pauses;      /* the number of pauses in our copy of the histogram */
    struct supplement *supplement;
    struct earlier_log earlier_log;
    bool reads_log; /* for the time before an attach */
};

/* Creates the VM too, and copies the checked object. The caller closes that copy before
 * vm_reader_free. */
struct vm_reader *vm_reader_new(const struct writer_check *check,
                                const struct process_table *processes, const struct fleet *fleet);
void vm_reader_free(struct vm_reader *reader);

/* Returns when the VM began to publish, in Unix milliseconds. */
double vm_reader_opened_time(const struct vm_reader *reader);

/* Returns the pid of the running process that this VM's row stands for, or 0. */
pid_t vm_reader_live_pid(const struct vm_reader *reader);

/* Asks the kernel whether the VM is alive, and reads its process. If that process was read for
 * another VM after `fresh_ns`, that reading is reused. */
void vm_reader_probe(struct vm_reader *reader, uint64_t fresh_ns);

/* Call a little before its row is read. Among many VMs, cache misses are most of that time. */
void vm_reader_prefetch(const struct vm_reader *reader);

/* Both return false if the object was truncated. Reading the row includes reading the cycles. */
bool vm_reader_read_cycles(struct vm_reader *reader, struct fleet *fleet);
bool vm_reader_read_row(struct vm_reader *reader, struct fleet *fleet);

#endif
