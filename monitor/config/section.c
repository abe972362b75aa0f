#include "config/section.h"

#include "util/numbers.h"
#include "util/text.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

struct error *section_error_at(struct section *section, int line) {
    section->line = line;
    return section->error;
}

int section_find_word(const char *what, const char *word, const char *const *words,
                      struct error *error) {
    int nearest = 0;
    char all[200] = "";
    for (int i = 0; words[i]; i++) {
        if (strcasecmp(word, words[i]) == 0)
            return i;
        if (text_distance(word, words[i]) < text_distance(word, words[nearest]))
            nearest = i;
        snprintf(all + strlen(all), sizeof all - strlen(all), "%s%s", i ? ", " : "", words[i]);
    }
    error_set(error, NULL, "unknown %s '%s'", what, word);
    error_set_fix(error, "did you mean '%s'? The choices are %s", words[nearest], all);
    return -1;
}

bool section_get_quantity(struct section *section, int key, enum unit unit, double *value) {
    return !section->lines[key] ||
           quantity_parse(section->values[key], unit, value, section->error) ||
           error_wrap(section_error_at(section, section->lines[key]), "bad value '%s' for %s",
                      section->values[key], section->keys[key]);
}

bool section_get_choice(struct section *section, int key, const char *const *words, int *choice) {
    if (section->lines[key])
        *choice =
            section_find_word(section->keys[key], section->values[key], words, section->error);
    if (*choice < 0)
        section->line = section->lines[key];
    return *choice >= 0;
}

void section_lower_case(struct section *section, int key) {
    for (char *text = section->values[key]; *text; text++)
        *text = (char)tolower((unsigned char)*text);
}

bool section_get_fields(struct section *section, int key, const struct table *table,
                        struct field_list *fields) {
    section_lower_case(section, key);
    if (!section->lines[key] ||
        table_parse_fields(table, section->values[key], fields, section->error))
        return true;
    section->line = section->lines[key];
    return false;
}

char *section_copy_value(const struct section *section, int key) {
    return section->lines[key] ? xstrdup(section->values[key]) : NULL;
}

bool section_get_command(struct section *section, int key, struct vector *command) {
    const char *text = section->values[key];
    if (!section->lines[key])
        return true;
    while (*(text += strspn(text, " "))) {
        bool quoted = *text == '"' || *text == '\'';
        int length = (int)strcspn(text + quoted, (char[]){(char)(quoted ? *text : ' '), '\0'});
        vector_add(command, xasprintf("%.*s", length, text + quoted));
        text += quoted + length;
        text += *text != '\0';
    }
    vector_add(command, NULL);
    const char *program = command->items[0];
    return (program && *program == '/') ||
           error_set(section_error_at(section, section->lines[key]), NULL,
                     "exec must start with a program's full path");
}
