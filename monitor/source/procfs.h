/* What the kernel says of the host and of a VM's process. Nothing here waits on that process. */
#ifndef SOURCE_PROCFS_H
#define SOURCE_PROCFS_H

#include "model/fleet.h"
#include "source/object.h"

struct process {
    bool stopped;
    double rss_bytes, swap_bytes, cpu_us, threads, minor_faults, major_faults;
};

/* False if the pid is gone, or belongs to another process by now. */
bool procfs_read_process(const struct vmc_header *header, struct process *process);

/* Such a process has lost its mappings, but may not have let go of its lock yet. */
bool procfs_is_exiting(const struct vmc_header *header);

/* Whether the header's pid, in our namespace, is the process that writes this object. */
bool procfs_confirms_pid(const struct object *object);

/* Sets memory_limit_bytes and cgroup_used_bytes: NAN if there is no limit to be read. */
void procfs_read_cgroup(uint64_t pid, struct vm_row *row);

void procfs_read_host(struct fleet *fleet);

/* The number if it has no name. Valid until the next call. */
const char *procfs_user_name(uid_t uid);

/* The same for every reader, and for every source of the same VM. */
uint64_t procfs_vm_id(const struct vmc_header *header, uid_t owner);

#endif
