#include "config/config.h"

#include "common/shm/segment.h"
#include "config/permissions.h"
#include "config/rule_parser.h"
#include "util/text.h"
#include "util/textfile.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    MAX_FILE_BYTES = 1 << 20
};

/* The shipped file is the only definition of the built-in rules. */
__asm__(".pushsection .rodata\n"
        "builtin_ini: .incbin \"config/vmctop.ini\"\n"
        ".byte 0\n"
        ".popsection");
extern const char builtin_ini[] __attribute__((visibility("hidden")));

enum default_key {
    SEGMENT,
    INTERVAL,
    COLUMNS,
    CYCLE_COLUMNS,
    KEEP,
    KEEP_SIZE,
    LOG,
    DEFAULT_EXEC
};
static const char *const default_keys[] = {
    "segment", "interval", "columns", "cycle_columns", "keep", "keep_size", "log", "exec", NULL};

_Static_assert(COUNT_OF(default_keys) <= SECTION_MAX_KEYS + 1,
               "a section must hold all default keys");

struct parser {
    struct config *config;
    struct section section;
    bool has_defaults;
};

static bool apply_defaults(struct section *section, struct config *config) {
    /* A word's index plus one gives its log_target bits. */
    static const char *const targets[] = {"stderr", "syslog", "both", NULL};
    int target = 0;
    config->segment = section_copy_value(section, SEGMENT);
    if (config->segment && !vmci_segment_is_valid(config->segment))
        return error_set(section_error_at(section, section->lines[SEGMENT]), NULL,
                         "a segment's name is " VMC_SEGMENT_RULE);
    if (!section_get_quantity(section, INTERVAL, UNIT_S, &config->interval_s) ||
        !section_get_quantity(section, KEEP, UNIT_S, &config->keep_s) ||
        !section_get_quantity(section, KEEP_SIZE, UNIT_BYTES, &config->keep_bytes) ||
        !section_get_fields(section, COLUMNS, &vms_table, &config->vm_columns) ||
        !section_get_fields(section, CYCLE_COLUMNS, &cycles_table, &config->cycle_columns) ||
        !section_get_command(section, DEFAULT_EXEC, &config->command) ||
        !section_get_choice(section, LOG, targets, &target))
        return false;
    config->log_targets = (unsigned)target + 1;
    return !(config->interval_s < 0.001) ||
           error_set(section_error_at(section, section->lines[INTERVAL]), NULL,
                     "interval must be at least 1ms");
}

static bool apply_section(struct parser *parser) {
    struct section *section = &parser->section;
    if (section->keys == alarm_keys)
        return rule_parser_add(section, &parser->config->rules);
    return !section->keys || apply_defaults(section, parser->config);
}

static bool on_section(void *context, char *title) {
    static const char *const kinds[] = {"alarm", "defaults", NULL};
    struct parser *parser = context;
    struct section *section = &parser->section;
    if (!apply_section(parser))
        return false;
    char *name = title + strcspn(title, " ");
    if (*name)
        *name++ = '\0';
    name += strspn(name, " \"");
    name[strcspn(name, "\"")] = '\0';
    int kind = section_find_word("section", title, kinds, section->error);
    if (kind < 0)
        return false;
    section->keys = kind == 0 ? alarm_keys : default_keys;
    section->title_line = section->line;
    memset(section->lines, 0, sizeof section->lines);
    snprintf(section->name, sizeof section->name, "%s", name);
    if (section->keys == alarm_keys)
        return *name || error_set(section->error, NULL,
                                  "an alarm needs a name, as in [alarm old-generation]");
    if (parser->has_defaults || *name)
        return error_set(section->error, NULL,
                         "only one [defaults] is allowed, and it has no name");
    parser->has_defaults = true;
    return true;
}

static bool on_value(void *context, const char *key, const char *value, bool was_quoted) {
    struct parser *parser = context;
    struct section *section = &parser->section;
    if (!section->keys)
        return error_set(section->error, NULL,
                         "'%s' must be in a [defaults] or [alarm NAME] section", key);
    int index = section_find_word("key", key, section->keys, section->error);
    if (index < 0)
        return false;
    if (section->lines[index])
        return error_set(section->error, NULL, "duplicate key '%s'; line %d has already set it",
                         key, section->lines[index]);
    if (!*value)
        return error_set(section->error, NULL, "'%s' has no value", key);
    if (section->keys == alarm_keys &&
        !rule_parser_check_value(index, value, was_quoted, section->error))
        return false;
    section->lines[index] = section->line;
    snprintf(section->values[index], sizeof section->values[index], "%s", value);
    return true;
}

static bool parse_text(const char *text, size_t length, struct config *config,
                       struct error *error) {
    struct parser parser = {.config = config, .section.error = error};
    struct ini_handler handler = {on_section, on_value, &parser};
    if (inifile_parse(text, length, &handler, &parser.section.line, error) &&
        apply_section(&parser))
        return true;
    /* A word that the message quotes may have been truncated inside a character. */
    text_clean(error->cause, sizeof error->cause, error->cause, sizeof error->cause);
    return error_wrap(error, "%s:%d", config->path ? config->path : "vmctop.ini",
                      parser.section.line);
}

static bool parse_file(struct config *config, struct error *error) {
    struct stat status;
    int fd = textfile_open(config->path, true, &status, error);
    if (fd < 0)
        return error_wrap(error, "%s", config->path);
    config->others_can_write = permissions_let_others_change(config->path, &status);
    char *text = xreallocarray(NULL, MAX_FILE_BYTES + 2, 1);
    FILE *file = fdopen(fd, "r");
    size_t length = file ? fread(text, 1, MAX_FILE_BYTES + 1, file) : 0;
    text[length] = '\0';
    bool ok = !file || ferror(file) ? error_set_errno(error, errno, NULL, "%s", config->path)
              : length > MAX_FILE_BYTES
                  ? error_set(error, NULL, "%s: it is over 1 MiB", config->path)
                  : parse_text(text, length, config, error);
    file ? fclose(file) : close(fd);
    free(text);
    return ok;
}

static char *find_default_file(void) {
    const char *base = getenv("XDG_CONFIG_HOME"), *home = getenv("HOME");
    char *user_file = base && *base ? xasprintf("%s/vmctop/vmctop.ini", base)
                                    : xasprintf("%s/.config/vmctop/vmctop.ini", home ? home : "");
    if (access(user_file, F_OK) == 0)
        return user_file;
    free(user_file);
    return access("/etc/vmctop.ini", F_OK) == 0 ? xstrdup("/etc/vmctop.ini") : NULL;
}

struct config *config_load(const char *path, struct error *error) {
    struct config *config = xcalloc(1, sizeof *config), builtin = {.interval_s = NAN};
    *config = (struct config){.path = path ? xstrdup(path) : find_default_file(),
                              .interval_s = NAN,
                              .keep_s = NAN,
                              .keep_bytes = NAN,
                              .log_targets = LOG_TO_STDERR};
    if (config->path && !parse_file(config, error)) {
        config_free(config);
        return NULL;
    }
    if (config->rules.count == 0) {
        /* A broken build would otherwise raise no alarms, and look like a healthy host. */
        if (!parse_text(builtin_ini, strlen(builtin_ini), &builtin, error))
            abort();
        config->rules = builtin.rules;
    }
    return config;
}

void config_free(struct config *config) {
    rule_parser_free_rules(&config->rules);
    vector_free_items(&config->command);
    free(config->path);
    free(config->segment);
    free(config);
}
