#include "config/rule_parser.h"

#include "alarm/rule.h"
#include "analysis/findings.h"
#include "util/patterns.h"
#include "util/suggest.h"

#include <stdlib.h>
#include <string.h>

enum {
    /* Every rule is evaluated for every VM at every refresh. */
    MAX_ALARMS = 4096,
    /* A finding judges about a minute, so one at the edge of its threshold returns within this. */
    FINDING_HOLD_S = 120
};

enum alarm_key {
    TABLE,
    FIELD,
    VM,
    USER,
    DIRECTION,
    WARNING,
    CRITICAL,
    CLEAR,
    FOR,
    GRACE,
    EXEC,
    FINDING,
    EXCEPT,
    PRESENT,
    LEVEL,
    HOLD,
    SERVICE,
    ALARM_KEYS
};
const char *const alarm_keys[] = {"table",    "field",   "vm",    "user",  "direction", "warning",
                                  "critical", "clear",   "for",   "grace", "exec",      "finding",
                                  "except",   "present", "level", "hold",  "service",   NULL};

_Static_assert((int)ALARM_KEYS <= (int)SECTION_MAX_KEYS, "a section must hold all keys");

#define KEY(key) (1u << (key))
#define COMMON_KEYS (KEY(USER) | KEY(FOR) | KEY(HOLD) | KEY(EXEC))
#define FIELD_KEYS                                                                                 \
    (COMMON_KEYS | KEY(VM) | KEY(SERVICE) | KEY(GRACE) | KEY(TABLE) | KEY(FIELD) | KEY(WARNING) |  \
     KEY(CRITICAL))

static bool parse_field(struct section *section, struct rule *rule) {
    static const char *const tables[] = {"vms", "cycles", "pools", "shared", "closures", NULL};
    const char *key = section->values[FIELD];
    struct field_list fields = {0};
    int table = 0, line = section->lines[FIELD];
    if (!line)
        return error_set(
            section_error_at(section, section->title_line),
            "add `field = old_after_gc_pct`, `finding = heap-leak` or `present = shop`",
            "the alarm '%s' has no field", rule->name);
    if (!section_get_choice(section, TABLE, tables, &table))
        return false;
    rule->table = tables_find(tables[table]);
    for (int other = 1; !section->lines[TABLE] && tables[other]; other++)
        if (!table_field(rule->table, key) && table_field(tables_find(tables[other]), key))
            return error_set(section_error_at(section, line), NULL,
                             "the table vms has no field '%s'; add `table = %s`", key,
                             tables[other]);
    if (!section_get_fields(section, FIELD, rule->table, &fields))
        return false;
    rule->field = fields.fields[0];
    if (fields.count != 1)
        return error_set(section_error_at(section, line), NULL, "an alarm watches one field");
    rule->kind = rule->field->words == &vm_state_words ? RULE_STATE : RULE_NUMBER;
    if ((rule->field->unit == UNIT_TEXT && rule->kind != RULE_STATE) ||
        rule->field->unit == UNIT_TIME)
        return error_set(section_error_at(section, line),
                         text_equals(key, "finding") ? "write `finding = heap-leak` instead" : NULL,
                         "the field '%s' is not a number", rule->field->key);
    return true;
}

static bool parse_states(struct section *section, struct rule *rule) {
    const char *const words[] = {state_names[STATE_DIED], state_names[STATE_EXITED],
                                 state_names[STATE_STOPPED], NULL};
    for (int key = WARNING; key <= CRITICAL; key++) {
        int choice = 0;
        if (!section_get_choice(section, key, words, &choice))
            return false;
        rule->states[LEVEL_WARNING + key - WARNING] = section->lines[key] ? words[choice] : NULL;
    }
    return true;
}

static bool parse_thresholds(struct section *section, struct rule *rule) {
    static const char *const directions[] = {"up", "down", NULL};
    double *thresholds = rule->thresholds, clear = NAN;
    int down = 0;
    if (!section_get_choice(section, DIRECTION, directions, &down) ||
        !section_get_quantity(section, WARNING, rule->field->unit, &thresholds[LEVEL_WARNING]) ||
        !section_get_quantity(section, CRITICAL, rule->field->unit, &thresholds[LEVEL_CRITICAL]) ||
        !section_get_quantity(section, CLEAR, rule->field->unit, &clear))
        return false;
    rule->sign = down ? -1 : 1;
    int first = section->lines[WARNING] ? WARNING : CRITICAL;
    const char *beyond = down ? "below" : "above";
    if (rule->sign * (thresholds[LEVEL_WARNING] - thresholds[LEVEL_CRITICAL]) > 0)
        return error_set(section_error_at(section, section->lines[CRITICAL]), NULL,
                         "warning (%s) is %s critical (%s); swap them, or set `direction = %s`",
                         section->values[WARNING], beyond, section->values[CRITICAL],
                         directions[!down]);
    rule->margin =
        isnan(clear) ? 0 : rule->sign * (thresholds[LEVEL_WARNING + first - WARNING] - clear);
    return rule->margin >= 0 ||
           error_set(section_error_at(section, section->lines[CLEAR]), NULL,
                     "clear (%s) is %s %s (%s), so the alarm would end before it began",
                     section->values[CLEAR], beyond, alarm_keys[first], section->values[first]);
}

/* A key that has no effect is refused, because its author expects one. */
static bool has_only_keys(struct section *section, unsigned allowed, const char *what) {
    for (int key = 0; key < ALARM_KEYS; key++)
        if (section->lines[key] && !(allowed & KEY(key)))
            return error_set(section_error_at(section, section->lines[key]),
                             key == WARNING || key == CRITICAL
                                 ? "to set the level, write `level = critical`"
                                 : NULL,
                             "%s does not apply to %s", alarm_keys[key], what);
    return true;
}

static bool parse_field_rule(struct section *section, struct rule *rule) {
    if (!parse_field(section, rule) || !rule->field)
        return false;
    if (rule->service && rule->table->subject != SUBJECT_VM)
        return error_set(section_error_at(section, section->lines[SERVICE]),
                         "select them by name, with `vm`",
                         "the rows of the table %s have no service", rule->table->name);
    if (!section->lines[WARNING] && !section->lines[CRITICAL])
        return error_set(section_error_at(section, section->title_line), NULL,
                         "the alarm '%s' needs a warning or a critical threshold", rule->name);
    if (rule->kind == RULE_STATE)
        return parse_states(section, rule) && has_only_keys(section, FIELD_KEYS, "the field state");
    return has_only_keys(section, FIELD_KEYS | KEY(DIRECTION) | KEY(CLEAR),
                         "an alarm on a field") &&
           parse_thresholds(section, rule);
}

static bool get_level(struct section *section, enum level *level) {
    const char *const words[] = {level_names[LEVEL_WARNING], level_names[LEVEL_CRITICAL], NULL};
    int choice = 0;
    if (!section_get_choice(section, LEVEL, words, &choice))
        return false;
    if (section->lines[LEVEL])
        *level = choice ? LEVEL_CRITICAL : LEVEL_WARNING;
    return true;
}

static bool check_finding_glob(const char *glob, struct error *error) {
    struct suggestions similar = {0};
    char fix[200] = "findings.md in the manual lists them";
    for (size_t i = 0; i < FINDING_RULES; i++) {
        if (patterns_match(glob, finding_rules[i]->id))
            return true;
        suggest_consider(&similar, glob, finding_rules[i]->id);
    }
    suggest_format(&similar, fix, sizeof fix);
    error_set(error, NULL, "unknown finding '%s'", glob);
    error_set_fix(error, "%s", fix);
    return false;
}

/* A misspelled id is refused, because its alarm would stay silent for ever. */
static bool get_findings(struct section *section, int key, char **globs) {
    section_lower_case(section, key);
    *globs = section_copy_value(section, key);
    const char *list = *globs;
    for (char glob[PATTERN_SIZE]; list && patterns_next(&list, glob);)
        if (!check_finding_glob(glob, section->error)) {
            section->line = section->lines[key];
            return false;
        }
    return true;
}

static bool parse_finding_rule(struct section *section, struct rule *rule) {
    unsigned keys =
        COMMON_KEYS | KEY(VM) | KEY(SERVICE) | KEY(GRACE) | KEY(FINDING) | KEY(EXCEPT) | KEY(LEVEL);
    rule->kind = RULE_FINDING;
    rule->field = table_field(&vms_table, "finding");
    rule->level = LEVEL_UNKNOWN;
    rule->hold_s = FINDING_HOLD_S;
    return has_only_keys(section, keys, "an alarm on findings") &&
           get_findings(section, FINDING, &rule->findings) &&
           get_findings(section, EXCEPT, &rule->except) && get_level(section, &rule->level);
}

static bool parse_presence_rule(struct section *section, struct rule *rule) {
    rule->kind = RULE_PRESENCE;
    rule->present = section_copy_value(section, PRESENT);
    rule->level = LEVEL_CRITICAL;
    return has_only_keys(section, COMMON_KEYS | KEY(PRESENT) | KEY(LEVEL),
                         "an alarm with `present`") &&
           get_level(section, &rule->level);
}

bool rule_parser_add(struct section *section, struct vector *rules) {
    if (rules->count == MAX_ALARMS)
        return error_set(section_error_at(section, section->title_line),
                         "one alarm can cover many VMs, as in `vm = shop-*`",
                         "there are over %d alarms", MAX_ALARMS);
    for (size_t i = 0; i < rules->count; i++)
        if (strcmp(((const struct rule *)rules->items[i])->name, section->name) == 0)
            return error_set(section_error_at(section, section->title_line),
                             "give each its own name", "duplicate alarm '%s'", section->name);
    struct rule *rule = xcalloc(1, sizeof *rule);
    *rule = (struct rule){.name = xstrdup(section->name),
                          .table = &vms_table,
                          .vm = section_copy_value(section, VM),
                          .service = section_copy_value(section, SERVICE),
                          .user = section_copy_value(section, USER),
                          .thresholds = {NAN, NAN, NAN}};
    vector_add(rules, rule);
    bool is_valid = section->lines[FINDING]   ? parse_finding_rule(section, rule)
                    : section->lines[PRESENT] ? parse_presence_rule(section, rule)
                                              : parse_field_rule(section, rule);
    return is_valid && section_get_quantity(section, FOR, UNIT_S, &rule->for_s) &&
           section_get_quantity(section, GRACE, UNIT_S, &rule->grace_s) &&
           section_get_quantity(section, HOLD, UNIT_S, &rule->hold_s) &&
           section_get_command(section, EXEC, &rule->command);
}

void rule_parser_free_rules(struct vector *rules) {
    for (size_t i = 0; i < rules->count; i++) {
        struct rule *rule = rules->items[i];
        free(rule->name);
        free(rule->vm);
        free(rule->service);
        free(rule->user);
        free(rule->findings);
        free(rule->except);
        free(rule->present);
        vector_free_items(&rule->command);
    }
    vector_free_items(rules);
}

/* `vm = a b` could mean one name or two, so a space inside a glob must be quoted or escaped. */
static bool has_bare_space(const char *list) {
    char quote = 0;
    for (const char *at = list; *at; at++) {
        const char *next = at + strspn(at, " ");
        if (quote)
            quote = (char)(*at == quote ? 0 : quote);
        else if (*at == '[' || (strchr("\"'", *at) && (at == list || strchr(", ", at[-1]))))
            quote = (char)(*at == '[' ? ']' : *at);
        else if (*at == '\\' && at[1])
            at++;
        else if (*at == ',')
            at += strspn(at + 1, " ");
        else if (*at == ' ' && *next && *next != ',')
            return true;
    }
    return false;
}

bool rule_parser_check_value(int index, const char *value, bool was_quoted, struct error *error) {
    bool takes_globs = (KEY(index) & (KEY(VM) | KEY(SERVICE) | KEY(USER) | KEY(FINDING) |
                                      KEY(EXCEPT) | KEY(PRESENT)));
    if (takes_globs && !was_quoted && has_bare_space(value))
        return error_set(error,
                         "put commas between names, or quotes around a name that has a space",
                         "`%s = %s` is ambiguous", alarm_keys[index], value);
    bool needs_a_name = takes_globs && (index == FINDING || index == PRESENT);
    if (needs_a_name && !value[strspn(value, ", ")])
        return error_set(error, NULL, "'%s' names nothing", alarm_keys[index]);
    return true;
}
