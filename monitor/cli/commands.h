#ifndef CLI_COMMANDS_H
#define CLI_COMMANDS_H

#include "cli/arguments.h"
#include "source/segment.h"

#include <stdlib.h>

extern const struct command console_command, show_command, run_command, clean_command;

/* Opens the segment that the arguments name, or ends the program. */
struct segment *open_segment(const struct arguments *arguments, struct fleet *fleet);

#endif
