/* Sanitizes, measures and truncates untrusted UTF-8 text from VMs and users. */
#ifndef UTIL_TEXT_H
#define UTIL_TEXT_H

#include "common/os/text.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Copies at most `from_size` bytes as valid UTF-8. Malformed sequences and control characters
 * become `?`, except newline and tab, which each output format escapes in its own way. `to` may
 * equal `from`. */
void text_clean(char *to, size_t to_size, const char *from, size_t from_size);

/* The JVM's modified UTF-8 encodes a character above U+FFFF as two surrogates of three bytes each.
 * If `from` starts with such a pair, this writes the four bytes of standard UTF-8. */
bool text_join_surrogates(const uint8_t *from, size_t length, uint8_t to[static 4]);

bool text_is_utf8(const char *text);

/* Whether a CSV cell needs a leading ' so that a spreadsheet does not run it as a formula. A cell
 * that is already guarded gets a second ', so removing one always restores the original. */
bool text_needs_formula_guard(const char *text);

/* Whether the locale lets the terminal show more than ASCII. */
bool text_is_unicode(void);

/* Copies `from` as one printable line of at most `columns`, ending in `~` if it was truncated.
 * Returns the width of the result. */
int text_fit(char *to, size_t to_size, const char *from, int columns);

/* Returns the number of terminal columns that text_fit needs for the whole text. */
int text_width(const char *text);

/* Concatenates and frees `text` and `more`. `text` may be NULL. */
char *text_append(char *text, const char *separator, char *more);

/* Returns the Levenshtein distance between two words, ignoring case. */
int text_distance(const char *a, const char *b);

/* The agents hash with the same function. */
#define text_hash vmci_hash
#define TEXT_HASH_START VMCI_HASH_START

#endif
