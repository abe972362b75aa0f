/* One section of the INI file, and the ways to read its values. A section is collected whole before
 * it is applied, because its keys may come in any order. */
#ifndef CONFIG_SECTION_H
#define CONFIG_SECTION_H

#include "config/inifile.h"
#include "table/table.h"

enum {
    SECTION_MAX_KEYS = 17
};

struct section {
    struct error *error;
    int line; /* that is being read, or that the error is about */

    const char *const *keys; /* ends with NULL; itself NULL before the first section */
    char name[INI_TEXT_SIZE];
    int title_line, lines[SECTION_MAX_KEYS]; /* a key's line is 0 if the key is absent */
    char values[SECTION_MAX_KEYS][INI_TEXT_SIZE];
};

/* Makes the error refer to an earlier line, and returns it to be filled in. */
struct error *section_error_at(struct section *section, int line);

/* Returns the index of `word` in the NULL-terminated `words`, ignoring case, or -1. */
int section_find_word(const char *what, const char *word, const char *const *words,
                      struct error *error);

/* `key` is an index into `keys`. The get functions leave their result unchanged if it is absent. */
bool section_get_quantity(struct section *section, int key, enum unit unit, double *value);
bool section_get_choice(struct section *section, int key, const char *const *words, int *choice);
bool section_get_fields(struct section *section, int key, const struct table *table,
                        struct field_list *fields);
/* Splits at spaces outside quotes. No shell is involved, so nothing else is special. */
bool section_get_command(struct section *section, int key, struct vector *command);

void section_lower_case(struct section *section, int key);
/* Returns NULL if the key is absent. */
char *section_copy_value(const struct section *section, int key);

#endif
