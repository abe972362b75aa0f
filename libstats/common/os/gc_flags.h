/* Picks out the options that size a VM's memory or tune its collector. An option passes only if its
 * name is on a list and its value is a number or a known word, so that none can carry a secret. */
#ifndef COMMON_OS_GC_FLAGS_H
#define COMMON_OS_GC_FLAGS_H

#include "words.h"

enum {
    VMCI_GC_FLAGS_SIZE = 256
};

/* `runtime` is as in struct vmc_options. */
bool vmci_gc_flags_knows(const char *runtime);

/* Writes the options in the order in which the runtime applies them. If they do not all fit, the
 * heap's size and the choice of collector come first, and the text ends with "...". */
void vmci_gc_flags_of_process(const char *runtime, const struct vmci_words *command,
                              const struct vmci_words *environment,
                              char flags[static VMCI_GC_FLAGS_SIZE]);

/* The same for a JVM's options in one text. */
void vmci_gc_flags_of_jvm(const char *options, char flags[static VMCI_GC_FLAGS_SIZE]);

#endif
