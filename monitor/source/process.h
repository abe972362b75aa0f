/* Fills the model with what the kernel reports about the host and about a VM's process. */
#ifndef SOURCE_PROCESS_H
#define SOURCE_PROCESS_H

#include "host/identity.h"
#include "host/procfs.h"
#include "model/fleet.h"
#include "source/cpu_pressure.h"
#include "source/rss.h"

struct process {
    bool stopped;
    double rss_bytes, swap_bytes, cpu_us, threads, minor_faults, major_faults;
    double anon_bytes, peak_rss_bytes;
};

/* The latest readings of one process. Start with zeros, and set `identity`. */
struct process_watch {
    struct identity identity;
    struct process now;
    struct procfs_status status;
    uint64_t rss_pages; /* from the stat that was read with it */
    struct rss_count rss;
    struct cgroup_reading cgroup;
    struct cpu_pressure cpu;
    double pss_bytes, rss_at_cgroup_read;
    uint64_t read_ns, cgroup_read_ns;
};

/* Updates `now`, and less often the row's PSS and memory limit. Returns false if the process has
 * ended or its pid was reused. A reading of the same process made after `fresh_ns` may be reused.
 */
bool process_watch_update(struct process_watch *watch, struct vm_row *row, uint64_t fresh_ns);

void process_fill_row(const struct process *process, struct vm_row *row);
void process_fill_limit(const struct cgroup_limit *limit, struct vm_row *row);

/* Call when the rest of a live VM's row is filled. Adds the host's memory, and updates the VM's
 * footprint. */
void process_finish_row(struct vm *vm, const struct fleet *fleet);

/* Reads the host's name and memory into the fleet. */
void process_read_host(struct fleet *fleet);

/* Sets the fleet's time and clock offset from one reading of the wall clock. A step between two
 * readings would look like time that has passed, and end or hasten alarms. */
void process_read_clock(struct fleet *fleet);

/* Copies what says who a VM is. The texts stay those of `from`. */
void process_copy_identity(struct vm_row *to, const struct vm_row *from);

/* A VM's identity as seen inside its own namespaces, which is all that an agent knows. */
struct vm_origin {
    uint64_t pid_namespace, pid, start_ticks, owner, isolate;
};

/* Sets the row's host, id and user. The id is the same for every reader and every source. */
void process_identify_vm(struct vm *vm, const struct vm_origin *origin, const struct fleet *fleet);

#endif
