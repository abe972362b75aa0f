#include "own_startup.h"

#include "common/os/startup.h"

/* The first VM's record stands for the program's later isolates and forked workers, because by then
 * the program may have changed its directory, or written a title over its command line. */
static struct {
    atomic_bool is_claimed, is_ready;
    char name[VMC_NAME_SIZE];
    struct vmc_startup startup;
} first;

/* An isolate is named as in "server.js/worker-2". */
static bool belongs_to_first(const char *name) {
    if (!first.is_ready)
        return false;
    size_t length = strlen(first.name);
    return strncmp(name, first.name, length) == 0 && (!name[length] || name[length] == '/');
}

void vmci_own_startup(const struct vmc_header *header, struct vmc_startup *startup) {
    *startup = (struct vmc_startup){0};
    if (belongs_to_first(header->name))
        *startup = first.startup;
    else
        vmci_startup_read_program(0, header->runtime, header->name,
                                  !(header->flags & VMC_NAMED_AFTER_PROGRAM), startup);
    if (!atomic_exchange(&first.is_claimed, true)) {
        memcpy(first.name, header->name, sizeof first.name);
        first.startup = *startup;
        first.is_ready = true;
    }
    vmci_startup_read_position(0, startup);
}
