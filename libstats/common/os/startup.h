/* What a process's start tells of whose it is. An agent publishes this, so that it outlives a short
 * VM, and the monitor reads the same from /proc for a JVM without one. Nothing in it repeats a path
 * or an argument, since those can hold secrets. */
#ifndef COMMON_OS_STARTUP_H
#define COMMON_OS_STARTUP_H

#include "common/shm/layout.h"

#include <sys/types.h>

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
