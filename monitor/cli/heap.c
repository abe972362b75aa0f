#include "cli/commands.h"

static int run(const struct arguments *arguments) {
    (void)arguments;
    fail(STATUS_FAILED, "this build has no such reports");
}

const struct command heap_command = {.name = "heap", .operands = "", .purpose = "", .run = run};
