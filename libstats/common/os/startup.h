/* What a process's start tells of whose it is. An agent publishes this, so that it outlives a short
 * VM, and the monitor reads the same from /proc for a JVM without one. Nothing in it repeats a path
 * or an argument, since those can hold secrets. */
#ifndef COMMON_OS_STARTUP_H
#define COMMON_OS_STARTUP_H

#include "gc_flags.h"

#include <stdint.h>
#include <sys/types.h>

enum {
    VMC_NAME_SIZE = 128,
    VMC_CGROUP_PATHS_SIZE = 448
};

struct vmc_startup {
    uint64_t place;      /* see place.h; 0 if the VM was given its name, or the place is unknown */
    uint64_t parent_pid; /* 0 if it is outside the PID namespace */
    char program[VMC_NAME_SIZE]; /* the name of the main VM, or for a helper that of its parent */
    char cgroups[VMC_CGROUP_PATHS_SIZE]; /* the distinct paths, each ended by a newline */
    char gc_flags[VMCI_GC_FLAGS_SIZE];
};

/* For all of these, pid 0 is this process. */

/* Sets the place, the program and the flags. For another process this may block. */
void vmci_startup_read_program(pid_t pid, const char *runtime, const char *name, bool is_name_given,
                               struct vmc_startup *startup);

/* Sets the parent and the cgroups. */
void vmci_startup_read_position(pid_t pid, struct vmc_startup *startup);

/* Reads "cmdline" or "environ". On failure the list is empty. Free it in either case. */
struct vmci_words vmci_words_read(pid_t pid, const char *file);
void vmci_words_free(struct vmci_words *words);

#endif
