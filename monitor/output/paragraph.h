/* Writes sentences for a terminal. */
#ifndef OUTPUT_PARAGRAPH_H
#define OUTPUT_PARAGRAPH_H

#include <stdio.h>

/* Wraps the text at spaces, makes it printable, and ends the last line. */
void paragraph_write(FILE *out, int indent, const char *text);
__attribute__((format(printf, 3, 4))) void paragraph_format(FILE *out, int indent,
                                                            const char *format, ...);

/* Writes both on one line if they fit, and otherwise starts a new line for the text. */
void paragraph_write_labelled(FILE *out, int indent, const char *label, const char *text);

#endif
