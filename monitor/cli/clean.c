/* `vmctop clean` removes dead VMs from shared memory. */
#include "cli/commands.h"
#include "common/shm/cleanup.h"
#include "common/shm/layout.h"

#include <string.h>
#include <unistd.h>

static int clean(const struct arguments *arguments) {
    arguments_refuse_operands(arguments->operands);
    struct config *config = setup_config(arguments);
    double keep_s = arguments_quantity(arguments, OPTION_KEEP, UNIT_S, 0);
    struct vmci_cleanup cleanup = {.segment = setup_segment(arguments, config),
                                   .all_owners = geteuid() == 0,
                                   .keep_ns = (uint64_t)fmin(keep_s * VMC_NS_PER_S, 1e19),
                                   .keep_bytes = UINT64_MAX};
    int error = vmci_cleanup_run(&cleanup);
    if (error)
        message_fail(STATUS_FAILED, "cannot list " VMC_SHM_DIR ": %s", strerror(-error));
    printf("removed %u dead VM%s from segment %s, freeing %s\n", cleanup.removed,
           cleanup.removed == 1 ? "" : "s", cleanup.segment,
           unit_for_people(UNIT_BYTES, (double)cleanup.removed_bytes).text);
    if (cleanup.failed)
        message_fail(STATUS_FAILED, "could not remove %u more; is " VMC_SHM_DIR " read-only?",
                     cleanup.failed);
    config_free(config);
    return STATUS_OK;
}

const struct command clean_command = {
    .name = "clean",
    .operands = "",
    .description = "Remove dead VMs from shared memory.\n"
                   "Root removes those of all users; other users remove only their own.",
    .options = TAKES(SEGMENT) | TAKES(CONFIG) | TAKES(KEEP),
    .own_help = {[OPTION_KEEP] = "keep the VMs that ended within T, such as 1h"},
    .run = clean};
