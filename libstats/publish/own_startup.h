/* Gives each VM of this process the record of how the process started. */
#ifndef PUBLISH_OWN_STARTUP_H
#define PUBLISH_OWN_STARTUP_H

#include "common/shm/layout.h"

/* The header must have its name, runtime and flags. */
void vmci_own_startup(const struct vmc_header *header, struct vmc_startup *startup);

#endif
