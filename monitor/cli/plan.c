#include "cli/commands.h"

static int plan(const struct arguments *arguments) {
    arguments_refuse_operands(arguments->operands);
    return show_table(&plan_table, arguments);
}

const struct command plan_command = {
    .name = "plan",
    .operands = "",
    .purpose = "Say what heap each VM needs, when a leak runs out, and how many more VMs fit.\n"
               "It forces no GC, and says unknown where the GCs that happened cannot tell.",
    .options = TAKES_ANY_SOURCE | TAKES(FORMAT) | TAKES(FIELDS) | TAKES(SORT),
    .run = plan};
