/* Finds the command, and runs it or prints its help. */
#include "cli/commands.h"
#include "common/version.h"
#include "util/text.h"

#include <locale.h>
#include <string.h>

static const struct command *const commands[] = {
    &console_command, &run_command,     &attach_command, &show_command,
    &explain_command, &record_command,  &check_command,  &plan_command,
    &compare_command, &report_command,  &serve_command,  &pool_command,
    &heap_command,    &profile_command, &doctor_command, &clean_command};

static void print_help(const struct command *command) {
    printf("Usage: vmctop %s%s[OPTIONS]%s%s\n%s\n\nOptions:\n", command->name,
           *command->name ? " " : "", *command->operands ? " " : "", command->operands,
           command->description);
    arguments_print_options(command);
    if (command != &console_command)
        return;
    printf("\nCommands, each with its own --help:\n");
    for (size_t i = 1; i < COUNT_OF(commands); i++)
        printf("  %-7s %.*s\n", commands[i]->name, (int)strcspn(commands[i]->description, "\n"),
               commands[i]->description);
}

static const struct command *find_command(const char *name) {
    const struct command *closest = commands[1];
    for (size_t i = 1; i < COUNT_OF(commands); i++) {
        if (strcmp(commands[i]->name, name) == 0)
            return commands[i];
        if (text_distance(name, commands[i]->name) < text_distance(name, closest->name))
            closest = commands[i];
    }
    if (text_distance(name, closest->name) <= 2)
        message_fail(STATUS_USAGE, "no command '%s'; did you mean '%s'?", name, closest->name);
    message_fail(STATUS_USAGE, "no command '%s'; `vmctop --help` lists them", name);
}

int main(int argc, char **argv) {
    /* Take only the character set from the locale, so that numbers always have a `.`. */
    setlocale(LC_CTYPE, "");
    const struct command *command = &console_command;
    int leading = arguments_before_command(argc, argv);
    if (leading + 1 < argc) {
        command = find_command(argv[leading + 1]);
        /* Remove the command's name from among the options. */
        memmove(argv + 2, argv + 1, (size_t)leading * sizeof *argv);
        argc--;
        argv++;
    }
    struct arguments arguments = arguments_parse(command, argc, argv);
    if (arguments.values[OPTION_HELP])
        print_help(command);
    else if (arguments.values[OPTION_VERSION])
        puts("vmctop " VMC_VERSION);
    else
        return command->run(&arguments);
    return STATUS_OK;
}
