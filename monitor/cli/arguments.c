#include "cli/arguments.h"

#include "util/alloc.h"
#include "util/numbers.h"
#include "util/text.h"

#include <getopt.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

static const struct {
    const char *name, *value, *help;
} options[OPTIONS] = {
    [OPTION_SEGMENT] = {"segment", "S", "the segment (default: $VMC_SEGMENT, else 'default')"},
    [OPTION_VM] = {"vm", "GLOB|PID", "only these VMs, by name, service, pid or id, such as a,b"},
    [OPTION_FROM] = {"from", "PATH", "read a recording or a GC log: a file, or a folder"},
    [OPTION_SINCE] = {"since", "TIME", "with --from: start at '2026-12-25 11:30', 11:30 or 2h"},
    [OPTION_UNTIL] = {"until", "TIME", "with --from: the end; 2h means two hours ago"},
    [OPTION_AT] = {"at", "TIME", "with --from: where the second run begins"},
    [OPTION_OUTPUT] = {"output", "FILE", "the file to write, or - for standard output"},
    [OPTION_ALL] = {"all", NULL, "with --from: every snapshot, not just the last"},
    [OPTION_MIN_SPAN] = {"min-span", "T", "plan: advise less memory only after T (default: 24h)"},
    [OPTION_INTERVAL] = {"interval", "T", "time between refreshes, such as 500ms or 2s"},
    [OPTION_FORMAT] = {"format", "F", "table (default), csv or json"},
    [OPTION_FIELDS] = {"fields", "A,B", "print these fields in this order, or 'all'"},
    [OPTION_PART] = {"part", "NAME", "jit: jumps (default), compilations, offheap or nmt"},
    [OPTION_SORT] = {"sort", "[-]FIELD", "sort by this field; descending with a leading -"},
    [OPTION_BY] = {"by", "KEY", "`--by service` gives a row for each service"},
    [OPTION_FOLLOW] = {"follow", NULL, "keep printing new rows until interrupted"},
    [OPTION_NAME] = {"name", "N", "the VM's name (default: its main class or jar)"},
    [OPTION_AGENT_OPTIONS] = {"agent-options", "O",
                              "the agent's options, such as history=4096,refs=off"},
    [OPTION_KEEP] = {"keep", "T", "keep data newer than T, such as 12h or 30d"},
    [OPTION_KEEP_SIZE] = {"keep-size", "SIZE",
                          "remove the oldest hours above this size, such as 2G"},
    [OPTION_LISTEN] = {"listen", "ADDR:PORT", "the address to listen on (default: 127.0.0.1:9474)"},
    [OPTION_SIZE] = {"size", "SIZE", "the size of a new pool (default: 64M)"},
    [OPTION_WATERMARK] = {"watermark", "PCT", "start a shared GC when this full (default: 90%)"},
    [OPTION_CLASS] = {"class", "NAME", "only this class, as in Java source; * matches anything"},
    [OPTION_OBJECT] = {"object", "ID", "chains: only the object with this id, such as 0xf8a1c2d0"},
    [OPTION_REFERRERS] = {"referrers", NULL,
                          "chains: every reference to them, not only the owner's"},
    [OPTION_DURATION] = {"duration", "T", "how long to profile (default: 10s)"},
    [OPTION_THREAD] = {"thread", "GLOB", "only the threads with this name"},
    [OPTION_BY_THREAD] = {"by-thread", NULL, "cpu: a row for each thread and method"},
    [OPTION_DEPTH] = {"depth", "N", "frames per stack (default: table 3, folded 512, else 64)"},
    [OPTION_CUTOFF] = {"cutoff", "PCT", "omit rows below this share (default: table 0.5%, else 0)"},
    [OPTION_AGE_LIMIT] = {"age-limit", "N", "ages: an object is old after N GCs (default: 4)"},
    [OPTION_GC] = {"gc", "ID|-N|all", "ages: this GC, the Nth before the last, or every GC"},
    [OPTION_FORCE] = {"force", NULL, "profile even if the JVM may stay slower afterwards"},
    [OPTION_RULES] = {"rules", NULL, "describe every finding and its check instead"},
    [OPTION_CONFIG] = {"config", "FILE", "read alarms and defaults from FILE; see vmctop.ini(5)"},
    [OPTION_HELP] = {"help", NULL, "print this help"},
    [OPTION_VERSION] = {"version", NULL, "print the version"},
};

enum {
    FIRST_CODE = 256 /* above every letter that getopt can return */
};

static const char *help_of(const struct command *command, int option) {
    return command->own_help[option] ? command->own_help[option] : options[option].help;
}

static bool takes(const struct command *command, int option) {
    return (command->options | TAKES(HELP) | TAKES(VERSION)) >> option & 1;
}

static _Noreturn void refuse_option(const struct command *command, const char *word) {
    const char *bare = word + strspn(word, "-");
    char name[64];
    snprintf(name, sizeof name, "%.*s", (int)strcspn(bare, "="), bare);
    for (int i = 0; i < OPTIONS; i++)
        if (takes(command, i) && text_distance(name, options[i].name) <= 2 && strlen(name) > 2)
            message_fail(STATUS_USAGE, "bad option '%s'; did you mean --%s?", word,
                         options[i].name);
    message_fail(STATUS_USAGE, "bad option '%s'; `vmctop %s%s--help` lists the options", word,
                 command->name, *command->name ? " " : "");
}

/* A repeated option is an error, because keeping only the last value would silently drop the
 * first. Only --vm accumulates. */
static void set_option(struct arguments *arguments, int option, const char *value) {
    static char *selection;
    const char *earlier = arguments->values[option];
    arguments->values[option] = value;
    if (!earlier || strcmp(earlier, value) == 0)
        return;
    if (option != OPTION_VM)
        message_fail(STATUS_USAGE, "--%s is given twice, as '%s' and as '%s'; give it once",
                     options[option].name, earlier, value);
    /* An empty value, as from an unset shell variable, would go unnoticed in the list. */
    if (!*earlier || !*value)
        message_fail(STATUS_USAGE, "one --vm is empty; give a name, a pid or a vm id");
    char *both = xasprintf("%s,%s", earlier, value);
    free(selection);
    arguments->values[option] = selection = both;
}

struct arguments arguments_parse(const struct command *command, int argc, char **argv) {
    struct option known[OPTIONS + 1] = {0};
    for (int i = 0, count = 0; i < OPTIONS; i++)
        if (takes(command, i))
            known[count++] =
                (struct option){options[i].name, options[i].value ? required_argument : no_argument,
                                NULL, FIRST_CODE + i};
    struct arguments arguments = {0};
    const char *letters = command->runs_a_program ? "+:h" : ":h";
    message_on_failure(command->on_failure);
    opterr = 0;
    for (int code; (code = getopt_long(argc, argv, letters, known, NULL)) != -1;) {
        if (code == ':')
            message_fail(STATUS_USAGE, "%s needs a value: %s", argv[optind - 1],
                         help_of(command, optopt - FIRST_CODE));
        if (code == '?')
            refuse_option(command, optopt && optopt < FIRST_CODE ? (char[]){'-', (char)optopt, 0}
                                                                 : argv[optind - 1]);
        set_option(&arguments, code == 'h' ? OPTION_HELP : code - FIRST_CODE, optarg ? optarg : "");
    }
    arguments.operands = argv + optind;
    return arguments;
}

/* Like getopt_long, this accepts a whole name or a prefix. */
static bool needs_value(const char *name) {
    bool needs = false;
    for (int i = 0; *name && i < OPTIONS; i++) {
        if (strcmp(options[i].name, name) == 0)
            return options[i].value;
        needs |= options[i].value && strncmp(options[i].name, name, strlen(name)) == 0;
    }
    return needs;
}

int arguments_before_command(int argc, char **argv) {
    int at = 1;
    while (at < argc && argv[at][0] == '-') {
        const char *word = argv[at++];
        at += word[1] == '-' && needs_value(word + 2);
    }
    return (at < argc ? at : argc) - 1;
}

void arguments_print_options(const struct command *command) {
    for (int i = 0; i < OPTIONS; i++) {
        char usage[40];
        snprintf(usage, sizeof usage, "--%s %s", options[i].name,
                 options[i].value ? options[i].value : "");
        if (takes(command, i))
            printf("  %-20s %s\n", usage, help_of(command, i));
    }
}

double arguments_quantity(const struct arguments *arguments, enum option_id option, enum unit unit,
                          double fallback) {
    const char *text = arguments->values[option];
    struct error error;
    if (text && !quantity_parse(text, unit, &fallback, &error))
        message_fail(STATUS_USAGE, "bad value '%s' for --%s: %s", text, options[option].name,
                     error_message(&error).text);
    return fallback;
}

int arguments_count(const struct arguments *arguments, enum option_id option, int highest,
                    int fallback) {
    const char *text = arguments->values[option];
    if (!text)
        return fallback;
    long count = arguments_is_digits(text) ? strtol(text, NULL, 10) : 0;
    if (count < 1 || count > highest)
        message_fail(STATUS_USAGE, "bad value '%s' for --%s: use a whole number from 1 to %d", text,
                     options[option].name, highest);
    return (int)count;
}

double arguments_interval(const struct arguments *arguments, double fallback) {
    double seconds = arguments_quantity(arguments, OPTION_INTERVAL, UNIT_S, fallback);
    if (seconds < 0.001)
        message_fail(STATUS_USAGE, "--interval must be at least 1ms");
    return seconds;
}

size_t arguments_choose(const char *what, const char *word, struct vector *names) {
    char list[256] = "";
    for (size_t i = 0; i < names->count; i++) {
        const char *name = names->items[i];
        if (word && strcmp(word, name) == 0) {
            vector_free(names);
            return i;
        }
        size_t used = strlen(list);
        snprintf(list + used, sizeof list - used, "%s%s", used ? ", " : "", name);
    }
    if (word)
        message_fail(STATUS_USAGE, "no %s '%s'; choose from %s", what, word, list);
    message_fail(STATUS_USAGE, "the %s is missing; choose from %s", what, list);
}

struct field_list arguments_fields(const struct table *table, const char *keys) {
    if (!keys || strcmp(keys, "all") == 0)
        return table_all_fields(table);
    struct field_list fields;
    struct error error;
    if (!table_parse_fields(table, keys, &fields, &error))
        message_fail_with(STATUS_USAGE, &error);
    return fields;
}

struct printer arguments_printer(const struct arguments *arguments, const struct table *table,
                                 const char *extra_format) {
    const char *name = arguments->values[OPTION_FORMAT], *keys = arguments->values[OPTION_FIELDS];
    struct vector names = {0};
    for (enum format format = 0; format < FORMATS; format++)
        vector_add(&names, format_names[format]);
    if (extra_format)
        vector_add(&names, extra_format);
    enum format format =
        (enum format)arguments_choose("format", name ? name : format_names[FORMAT_TABLE], &names);
    if (!keys && format == FORMAT_TABLE)
        keys = table->brief_keys;
    return (struct printer){
        .out = stdout, .format = format, .table = table, .fields = arguments_fields(table, keys)};
}

const char *arguments_option_name(enum option_id option) {
    return options[option].name;
}

bool arguments_by_service(const struct arguments *arguments) {
    const char *key = arguments->values[OPTION_BY];
    if (key && strcmp(key, "service") != 0)
        message_fail(STATUS_USAGE, "bad value '%s' for --by: use --by service", key);
    return key;
}

struct order arguments_order(const struct arguments *arguments, const struct table *table) {
    const char *key = arguments->values[OPTION_SORT];
    if (!key)
        return (struct order){0};
    bool descending = *key == '-';
    struct field_list fields = arguments_fields(table, key + descending);
    if (fields.count > 1)
        message_fail(STATUS_USAGE, "--sort takes one field, not '%s'", key);
    return (struct order){fields.fields[0], descending};
}

bool arguments_is_digits(const char *text) {
    return !text[strspn(text, "0123456789")];
}

pid_t arguments_pid(const char *text) {
    long pid = arguments_is_digits(text) ? strtol(text, NULL, 10) : 0;
    if (pid <= 0 || pid > INT_MAX)
        message_fail(STATUS_USAGE, "'%s' is not a process id; `vmctop show vms` lists the JVMs",
                     text);
    return (pid_t)pid;
}

void arguments_refuse_operands(char *const *operands) {
    if (*operands)
        message_fail(STATUS_USAGE, "unexpected argument '%s'; see the command's --help", *operands);
}
