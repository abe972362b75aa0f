/* Matches comma-separated lists of globs such as "shop-*, billing", for --vm and alarms. */
#ifndef UTIL_PATTERNS_H
#define UTIL_PATTERNS_H

#include <stdbool.h>

enum {
    PATTERN_SIZE = 512
};

/* Copies the next pattern, and moves `*list` past it. Returns false at the end of the list. */
bool patterns_next(const char **list, char pattern[PATTERN_SIZE]);

/* Returns whether any glob in the list matches the text, which may be NULL. */
bool patterns_match(const char *list, const char *text);

/* The same, but a glob may also match just the start of the text, up to a slash. */
bool patterns_match_start(const char *list, const char *text);

/* Returns whether the list contains the text literally. */
bool patterns_contain(const char *list, const char *text);

#endif
