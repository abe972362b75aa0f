/* Makes an alarm rule of an [alarm] section. */
#ifndef CONFIG_RULE_PARSER_H
#define CONFIG_RULE_PARSER_H

#include "config/section.h"

/* Ends with NULL. */
extern const char *const alarm_keys[];

/* Checks what shows only as a value is read. `index` is into alarm_keys. */
bool rule_parser_check_value(int index, const char *value, bool was_quoted, struct error *error);

/* On failure, `rules` may have gained an incomplete rule. */
bool rule_parser_add(struct section *section, struct vector *rules);
void rule_parser_free_rules(struct vector *rules);

#endif
