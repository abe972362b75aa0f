/* INI syntax, by inih behind a line reader that keeps its surprises away: it would split long
 * lines, join indented ones to the one before, cut inside quotes, and not tell of empty sections.
 */
#ifndef CONFIG_INIFILE_H
#define CONFIG_INIFILE_H

#include <stdbool.h>

/* The callbacks return false to stop. Keys come in lower case, and values without their quotes. */
struct ini_listener {
    bool (*on_section)(void *context, int line, char *name);
    bool (*on_value)(void *context, int line, const char *key, char *value);
    bool (*on_error)(void *context, int line, const char *cause);
    void *context;
};

bool inifile_parse(const char *text, const struct ini_listener *listener);

#endif
