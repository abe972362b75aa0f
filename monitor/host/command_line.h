/* Reads a process's command line and working directory, for the console's details alone. Both can
 * hold secrets, so they never enter the model, from which everything else is written. */
#ifndef HOST_COMMAND_LINE_H
#define HOST_COMMAND_LINE_H

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* Both are sanitized, and empty if they cannot be read. */
struct command_line {
    char words[32 << 10]; /* as one would type them; ends with "..." if they do not fit */
    char folder[PATH_MAX];
};

/* Returns false if that process has ended, or does not answer at once. */
bool command_line_read(pid_t pid, uint64_t start_ticks, struct command_line *line);

#endif
