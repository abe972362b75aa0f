/* Finds HotSpot JVMs in /proc, whether or not they have the agent. */
#ifndef HOST_JVMS_H
#define HOST_JVMS_H

#include "common/shm/layout.h"
#include "host/identity.h"
#include "host/perf_memory.h"
#include "util/alloc.h"
#include "util/vector.h"

#include <limits.h>

enum {
    /* The launcher's thread, the VM thread, the reference handler and the finalizer. */
    JVM_MIN_THREADS = 4
};

struct jvm {
    struct identity process;
    /* From the environment or command line, and unsanitized. hsperf_name may improve on it. */
    char name[VMC_NAME_SIZE];
    bool is_name_given;   /* in VMC_NAME */
    bool is_name_certain; /* false if the name is from an @argfile, which may have changed */

    /* True if we could read the process's maps. Otherwise, as with another user's JVM, only its
     * thread names identify it, and the members below are empty. */
    bool is_verified;
    char libjvm[PATH_MAX]; /* the path in its maps; open it with open_in_root */
    bool is_libjvm_deleted;
    bool has_agent;      /* libvmcagent is mapped */
    char perf_file[320]; /* the path of its hsperfdata in its maps; empty if it has none */
    ino_t perf_inode;
    bool is_perf_file_deleted;
    struct perf_memory perf_memory;
};

/* Returns 0, -ESRCH (no such process), -ENOEXEC (not a HotSpot JVM, or not yet) or -ETIMEDOUT (it
 * is stuck in the kernel). A JVM that is still starting counts once it has loaded libjvm. */
int jvms_inspect(pid_t pid, struct jvm *jvm);

/* Adds every JVM to `found`, in pid order. Free them with vector_free_items. */
void jvms_find(struct vector *found);

/* Returns the process's thread count if that is enough for a JVM, or else 0. `proc` is an open
 * /proc. It costs one system call. */
unsigned jvms_enough_threads(int proc, pid_t pid);

#endif
