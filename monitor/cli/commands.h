/* Declares the commands. To add one, define it in a file of its own and list it in main.c. */
#ifndef CLI_COMMANDS_H
#define CLI_COMMANDS_H

#include "cli/setup.h"

#include <stdlib.h>

extern const struct command console_command, run_command, attach_command, show_command,
    explain_command, record_command, check_command, plan_command, compare_command, report_command,
    serve_command, pool_command, heap_command, profile_command, doctor_command, clean_command;

/* Runs `vmctop show` for this table, and returns the exit status. */
int show_table(const struct table *table, const struct arguments *arguments);

/* Does the same for the table summary. */
int show_summary(const struct arguments *arguments);

#endif
