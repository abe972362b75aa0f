#include "cli/commands.h"

static int pool(const struct arguments *arguments) {
    (void)arguments;
    fail(STATUS_FAILED, "this build cannot manage pools");
}

const struct command pool_command = {.name = "pool",
                                     .operands = "create|gc|remove NAME",
                                     .purpose = "Manage a shared pool.",
                                     .run = pool};
