/* Names a process's service, by the rule in docs/services.md. The name depends on that process
 * alone, so that all readers agree, whatever else they see. */
#ifndef HOST_SERVICE_NAME_H
#define HOST_SERVICE_NAME_H

#include "host/pods.h"

#include <stdint.h>

enum {
    SERVICE_NAME_SIZE = 256
};

/* `program` and `place` are as in struct vmc_startup. The result is unsanitized. */
void service_name(const char *program, uint64_t place, uint64_t subfolder,
                  const struct cgroup_owner *owner, const struct pod_names *pod,
                  char name[static SERVICE_NAME_SIZE]);

/* Leaves out of a pod's name what differs among the pods of one workload. */
void service_name_of_pod(const char *pod, char workload[static SERVICE_NAME_SIZE]);

/* Leaves out of a GC log's name what %p and %t have put there, which differs at each start. */
void service_name_of_log(const char *stem, char name[static SERVICE_NAME_SIZE]);

#endif
