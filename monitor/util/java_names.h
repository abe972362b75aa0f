/* Shortens Java class names, stack frames and reference chains to fit a column. */
#ifndef UTIL_JAVA_NAMES_H
#define UTIL_JAVA_NAMES_H

#include <stdbool.h>
#include <stddef.h>

/* Separates the links of a chain of names. */
#define JAVA_NAMES_LINK " < "

/* Returns `text` if it fits `width`, or else a shorter form in `buffer`, which may still be too
 * wide. Until the text fits, it drops a frame's file name, abbreviates packages to their initials,
 * drops the packages, and then drops the middle links of a chain. */
const char *java_names_shorten(char *buffer, size_t size, const char *text, int width);

/* Whether a name that starts with a class is in one of the JDK's packages. */
bool java_names_is_jdk(const char *name);

/* Returns the length of a class's name without the number and the address that a hidden class, such
 * as a lambda's, gets anew in each run. */
int java_names_stable_length(const char *name);

#endif
