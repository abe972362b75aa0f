/* Reads from the paths of a process's cgroups which systemd unit, container and pod it is in. */
#ifndef HOST_CGROUP_OWNER_H
#define HOST_CGROUP_OWNER_H

#include <limits.h>
#include <stdbool.h>

/* A text is empty if there is no such thing. All are unsanitized. */
struct cgroup_owner {
    char unit[NAME_MAX + 1]; /* the innermost service or scope, but not a container's scope */
    bool is_user_unit;       /* it belongs to a user's own systemd */
    char container_id[65];
    char pod_uid[37];
};

/* Each path ends with a newline. With cgroup v1, some hierarchies may tell more than others. */
struct cgroup_owner cgroup_owner_parse(const char *paths);

#endif
