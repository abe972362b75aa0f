#include "util/patterns.h"

#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

/* A comma after a backslash or inside brackets belongs to the glob. */
static size_t pattern_length(const char *list) {
    const char *at = list;
    for (; *at && *at != ','; at++) {
        const char *closing = *at == '[' ? strchr(at, ']') : NULL;
        at = closing ? closing : at + (*at == '\\' && at[1]);
    }
    return (size_t)(at - list);
}

bool patterns_next(const char **list, char pattern[PATTERN_SIZE]) {
    const char *start = *list + strspn(*list, ", ");
    size_t length = pattern_length(start);
    *list = start + length;
    while (length && start[length - 1] == ' ')
        length--;
    /* Strip the quotes that users write, as in `vm = "a", "b"`. */
    if (length > 2 && strchr("\"'", *start) && start[length - 1] == *start) {
        start++;
        length -= 2;
    }
    snprintf(pattern, PATTERN_SIZE, "%.*s", (int)length, start);
    return length > 0;
}

bool patterns_contain(const char *list, const char *text) {
    /* Try the whole list first, because a name may itself contain a comma. */
    bool found = text && *text && strcmp(list, text) == 0;
    for (char pattern[PATTERN_SIZE]; text && !found && patterns_next(&list, pattern);)
        found = strcmp(pattern, text) == 0;
    return found;
}

static bool match(const char *list, const char *text, int flags) {
    bool found = patterns_contain(list, text) || (text && *list && fnmatch(list, text, flags) == 0);
    for (char pattern[PATTERN_SIZE]; text && !found && patterns_next(&list, pattern);)
        found = fnmatch(pattern, text, flags) == 0;
    return found;
}

bool patterns_match(const char *list, const char *text) {
    return match(list, text, 0);
}

bool patterns_match_start(const char *list, const char *text) {
    return match(list, text, FNM_LEADING_DIR);
}
