#include "cli/commands.h"

static int run(const struct arguments *arguments) {
    (void)arguments;
    fail(STATUS_FAILED, "this build has no such reports");
}

const struct command profile_command = {
    .name = "profile", .operands = "", .purpose = "", .run = run};
