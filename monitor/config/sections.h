/* A section's values, and what they mean. */
#ifndef CONFIG_SECTIONS_H
#define CONFIG_SECTIONS_H

#include "config/config.h"

enum {
    SECTION_MAX_KEYS = 12
};

struct section {
    const char *const *keys; /* ends with NULL; NULL outside any section */
    char name[200];          /* an alarm's */
    int line, lines[SECTION_MAX_KEYS];
    char values[SECTION_MAX_KEYS][256];
};

extern const char *const alarm_keys[], *const default_keys[];

struct refusal {
    int line;
    char cause[600];
};

/* Always false, so that a check can return it. */
__attribute__((format(printf, 3, 4))) bool refuse_line(struct refusal *refusal, int line,
                                                       const char *format, ...);

/* The index of `word` in any letter case, or -1 after refusing it with the nearest of `words`. */
int choose_word(struct refusal *refusal, int line, const char *what, const char *word,
                const char *const *words);

bool section_apply(const struct section *section, struct config *config, struct refusal *refusal);

#endif
