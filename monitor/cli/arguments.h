/* Parses the command line. There is one table of options, of which each command takes some. All
 * functions exit with STATUS_USAGE on bad input. */
#ifndef CLI_ARGUMENTS_H
#define CLI_ARGUMENTS_H

#include "cli/message.h"
#include "output/printer.h"

#include <stdint.h>
#include <sys/types.h>

enum option_id {
    OPTION_SEGMENT,
    OPTION_VM,
    OPTION_FROM,
    OPTION_SINCE,
    OPTION_UNTIL,
    OPTION_AT,
    OPTION_OUTPUT,
    OPTION_ALL,
    OPTION_MIN_SPAN,
    OPTION_INTERVAL,
    OPTION_FORMAT,
    OPTION_FIELDS,
    OPTION_SORT,
    OPTION_BY,
    OPTION_FOLLOW,
    OPTION_NAME,
    OPTION_AGENT_OPTIONS,
    OPTION_KEEP,
    OPTION_KEEP_SIZE,
    OPTION_LISTEN,
    OPTION_SIZE,
    OPTION_WATERMARK,
    OPTION_CLASS,
    OPTION_OBJECT,
    OPTION_REFERRERS,
    OPTION_DURATION,
    OPTION_THREAD,
    OPTION_BY_THREAD,
    OPTION_DEPTH,
    OPTION_CUTOFF,
    OPTION_AGE_LIMIT,
    OPTION_GC,
    OPTION_PART,
    OPTION_FORCE,
    OPTION_RULES,
    OPTION_CONFIG,
    OPTION_HELP,
    OPTION_VERSION,
    OPTIONS
};

#define TAKES(option) (UINT64_C(1) << OPTION_##option)
_Static_assert(OPTIONS <= 64, "a command's options must fit a uint64_t");

struct arguments {
    const char *values[OPTIONS]; /* NULL if not given; "" for a given flag */
    char **operands;             /* ends with NULL */
};

struct command {
    const char *name, *operands;
    const char *description; /* its first line goes into the list of commands */
    uint64_t options;
    const char *own_help[OPTIONS];           /* for the options that mean something special here */
    bool runs_a_program;                     /* its options end at the first operand */
    void (*on_failure)(const char *message); /* optional; see message_on_failure */
    int (*run)(const struct arguments *arguments);
};

/* Skips argv[0]. */
struct arguments arguments_parse(const struct command *command, int argc, char **argv);
/* Returns how many words after argv[0] are options that precede the command's name. */
int arguments_before_command(int argc, char **argv);
void arguments_print_options(const struct command *command);
const char *arguments_option_name(enum option_id option);

/* These return `fallback` if the option is not given. */
double arguments_quantity(const struct arguments *arguments, enum option_id option, enum unit unit,
                          double fallback);
int arguments_count(const struct arguments *arguments, enum option_id option, int highest,
                    int fallback);
double arguments_interval(const struct arguments *arguments, double fallback);

/* Returns a printer to stdout for --format and --fields. `extra_format`, unless NULL, is another
 * format that the caller prints itself; if it is chosen, the printer's format is FORMATS. */
struct printer arguments_printer(const struct arguments *arguments, const struct table *table,
                                 const char *extra_format);
struct field_list arguments_fields(const struct table *table, const char *keys);
/* Reads --by, whose only value is `service`. */
bool arguments_by_service(const struct arguments *arguments);
/* Reads --sort. */
struct order arguments_order(const struct arguments *arguments, const struct table *table);

/* Returns the index of `word`, which may be NULL, among `names`, and frees that vector. `what`
 * names the choice in the error message. */
size_t arguments_choose(const char *what, const char *word, struct vector *names);
bool arguments_is_digits(const char *text);
pid_t arguments_pid(const char *text);
/* Fails if any operand is left. */
void arguments_refuse_operands(char *const *operands);

#endif
