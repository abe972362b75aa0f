/* Fills in whose a live VM is: its service, unit, container, pod, parent and GC flags. */
#ifndef SOURCE_OWNERSHIP_H
#define SOURCE_OWNERSHIP_H

#include "common/os/startup.h"
#include "host/identity.h"
#include "model/fleet.h"

enum {
    /* How long into a VM's life it is worth asking again for its container's name. */
    OWNERSHIP_RETRY_S = 10
};

/* Adds to `startup` what only a look from outside shows: the cgroups and the parent as our
 * namespaces have them. Returns false, and changes nothing, if the process has ended. */
bool ownership_read_position(const struct identity *process, struct vmc_startup *startup);

/* Replaces the flags with those of the JVM's command line, if that has @files. */
void ownership_read_argfiles(const struct identity *jvm, struct vmc_startup *startup);

/* Sets all of `startup` for a JVM that has no agent. It gives up after a second. */
void ownership_read_jvm(const struct identity *jvm, const char *name, bool is_name_given,
                        struct vmc_startup *startup);

/* `startup` may be untrusted. Returns false if the kubelet has yet to name the VM's container. */
bool ownership_fill_row(const struct vmc_startup *startup, struct vm *vm);

#endif
