#include "output/paragraph.h"

#include "util/alloc.h"
#include "util/text.h"

#include <limits.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

enum {
    LINE_COLUMNS = 80
};

/* Returns the length of the next word. A command in backquotes stays whole, to be copied. */
static size_t word_length(const char *text) {
    size_t length = strcspn(text, " `");
    const char *closing = text[length] == '`' ? strchr(text + length + 1, '`') : NULL;
    length = closing ? (size_t)(closing - text) : length;
    return length + strcspn(text + length, " ");
}

void paragraph_write(FILE *out, int indent, const char *text) {
    int column = 0;
    for (text += strspn(text, " "); *text; text += strspn(text, " ")) {
        char *word = xasprintf("%.*s", (int)word_length(text), text), printable[1024];
        int width = text_fit(printable, sizeof printable, word, INT_MAX);
        if (column && column + 1 + width > LINE_COLUMNS) {
            putc('\n', out);
            column = 0;
        }
        int space = column ? 1 : indent;
        fprintf(out, "%*s%s", space, "", printable);
        column += space + width;
        text += strlen(word);
        free(word);
    }
    putc('\n', out);
}

void paragraph_format(FILE *out, int indent, const char *format, ...) {
    char text[8192];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    paragraph_write(out, indent, text);
}

void paragraph_write_labelled(FILE *out, int indent, const char *label, const char *text) {
    if (indent + text_width(label) + 1 + text_width(text) <= LINE_COLUMNS) {
        paragraph_format(out, indent, "%s %s", label, text);
    } else {
        paragraph_write(out, indent, label);
        paragraph_write(out, indent, text);
    }
}
