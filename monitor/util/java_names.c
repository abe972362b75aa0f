#include "util/java_names.h"

#include "util/alloc.h"
#include "util/text.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

static const char name_separators[] = " @(";

static void erase(char *from, const char *to, int *excess) {
    *excess -= (int)(to - from);
    memmove(from, to, strlen(to) + 1);
}

/* Returns the length of the package name component that starts at `at`, or 0. */
static size_t component_length(const char *at) {
    size_t length = strspn(at, "abcdefghijklmnopqrstuvwxyz0123456789_");
    return islower((unsigned char)*at) && at[length] == '.' && at[length + 1] > ' ' ? length : 0;
}

/* Truncates each package name component to `kept` bytes. If that is 0, its dot is removed too. */
static void shrink_packages(char *text, size_t kept, int *excess) {
    for (char *at = text; *at && *excess > 0; at++) {
        if (at > text && !strchr(name_separators, at[-1]))
            continue;
        /* Drop a package whole, because the rest of it would look like another package. */
        for (size_t length; (length = component_length(at)) && (*excess > 0 || !kept);) {
            erase(at + kept, at + length + !kept, excess);
            at += kept ? kept + 1 : 0;
        }
    }
}

/* Class.method(File.java:12) becomes Class.method:12. */
static void drop_file_name(char *text, int *excess) {
    char *open = strrchr(text, '('), *colon = open ? strchr(open, ':') : NULL;
    char *close = colon ? colon + 1 + strspn(colon + 1, "0123456789") : NULL;
    if (*excess <= 0 || !close || *close != ')')
        return;
    erase(close, close + 1, excess);
    erase(open, colon, excess);
}

static void drop_middle_links(char *text, int *excess) {
    static const char gap[] = JAVA_NAMES_LINK "..";
    char *first = strstr(text, JAVA_NAMES_LINK);
    for (char *next = first; first && *excess > 0 && (next = strstr(next + 1, JAVA_NAMES_LINK));)
        if (next > first + strlen(gap)) {
            memcpy(first, gap, sizeof gap - 1);
            erase(first + strlen(gap), next, excess);
            next = first + strlen(gap);
        }
}

const char *java_names_shorten(char *buffer, size_t size, const char *text, int width) {
    int excess = text_width(text) - width;
    if (excess <= 0)
        return text;
    snprintf(buffer, size, "%s", text);
    drop_file_name(buffer, &excess);
    shrink_packages(buffer, 1, &excess);
    shrink_packages(buffer, 0, &excess);
    drop_middle_links(buffer, &excess);
    return buffer;
}

bool java_names_is_jdk(const char *name) {
    static const char *const packages[] = {"java.", "javax.", "jdk.", "sun.", "com.sun."};
    for (size_t i = 0; i < COUNT_OF(packages); i++)
        if (strncmp(name, packages[i], strlen(packages[i])) == 0)
            return true;
    return false;
}

int java_names_stable_length(const char *name) {
    static const char lambda[] = "$$Lambda";
    const char *found = strstr(name, lambda);
    return (int)(found ? (size_t)(found - name) + strlen(lambda) : strcspn(name, "/"));
}
