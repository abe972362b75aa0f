/* Finds the names of a Kubernetes pod and its container in the log folders that the kubelet keeps
 * on each node. */
#ifndef HOST_PODS_H
#define HOST_PODS_H

#include "host/cgroup_owner.h"

#define PODS_LOG_FOLDER "/var/log"

/* A text is empty if the folders do not tell. All are unsanitized. */
struct pod_names {
    char space[64], pod[254], container[64];
};

/* Looks in pods/ and containers/ of that folder, and gives up after a second. */
struct pod_names pods_find(const char *log_folder, const struct cgroup_owner *owner);

#endif
