/* A process's memory limit, from cgroups of version 1 or 2. */
#ifndef SOURCE_CGROUPS_H
#define SOURCE_CGROUPS_H

#include "model/tables.h"

#include <limits.h>
#include <stdio.h>
#include <sys/types.h>

enum cgroup_version {
    CGROUP_V1,
    CGROUP_V2,
    CGROUP_VERSIONS
};

/* Where each hierarchy is mounted, and the group that is at that point. */
struct cgroup_mounts {
    char point[CGROUP_VERSIONS][PATH_MAX], group[CGROUP_VERSIONS][PATH_MAX];
};

/* Sets memory_limit_bytes and cgroup_used_bytes: NAN if there is no limit to be read. */
void cgroups_read(pid_t pid, struct vm_row *row);

/* Its two steps. `membership` is the text of /proc/PID/cgroup, and gets cut up. */
void cgroups_find_mounts(FILE *mountinfo, struct cgroup_mounts *mounts);
void cgroups_find_limit(const struct cgroup_mounts *mounts, char *membership, struct vm_row *row);

#endif
