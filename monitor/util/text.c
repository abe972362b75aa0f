#include "util/text.h"

#include "util/alloc.h"
#include <ctype.h>
#include <langinfo.h>
#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>
#include <wchar.h>

enum {
    INVALID = -1,
    MAX_CHARACTER_BYTES = 4,
    MAX_WORD_LENGTH = 64
};

/* Decodes one character, or returns INVALID. Names are UTF-8 in any locale, so mbrtowc will not
 * do. `available` may be SIZE_MAX for a NUL-terminated string. */
static int32_t decode(const char *text, size_t available, size_t *length) {
    const uint8_t *bytes = (const uint8_t *)text;
    *length = 1;
    if (*bytes < 0x80)
        return *bytes;
    int32_t code;
    size_t limit = strnlen(text, available < MAX_CHARACTER_BYTES ? available : MAX_CHARACTER_BYTES);
    utf8proc_ssize_t decoded = utf8proc_iterate(bytes, (utf8proc_ssize_t)limit, &code);
    if (decoded > 0) {
        *length = (size_t)decoded;
        return code;
    }
    /* A malformed sequence counts as one character, with its continuation bytes. */
    while (*length < limit && (bytes[*length] & 0xc0) == 0x80)
        ++*length;
    return INVALID;
}

/* Covers INVALID, C0 and C1, the Unicode line separators, and the bidirectional marks that would
 * make a terminal reorder a row. */
static bool is_control(int32_t code) {
    return code < 0x20 || (code >= 0x7f && code < 0xa0) || (code >= 0x2028 && code <= 0x202e) ||
           (code >= 0x2066 && code <= 0x2069);
}

void text_clean(char *to, size_t to_size, const char *from, size_t from_size) {
    size_t used = 0, length;
    for (size_t at = 0; at < from_size && from[at]; at += length) {
        int32_t code = decode(from + at, from_size - at, &length);
        bool keep = !is_control(code) || code == '\n' || code == '\t';
        size_t written = keep ? length : 1;
        if (used + written >= to_size)
            break;
        memmove(to + used, keep ? from + at : "?", written);
        used += written;
    }
    to[used] = '\0';
}

bool text_join_surrogates(const uint8_t *from, size_t length, uint8_t to[static 4]) {
    if (length < 6 || from[0] != 0xed || from[1] >> 4 != 0xa || from[3] != 0xed ||
        from[4] >> 4 != 0xb)
        return false;
    int32_t high = (from[1] & 15) << 6 | (from[2] & 63), low = (from[4] & 15) << 6 | (from[5] & 63);
    utf8proc_encode_char(0x10000 + (high << 10 | low), to);
    return true;
}

bool text_is_utf8(const char *text) {
    for (size_t length; *text; text += length)
        if (decode(text, SIZE_MAX, &length) == INVALID)
            return false;
    return true;
}

bool text_needs_formula_guard(const char *text) {
    char first = text[strspn(text, "'")];
    return first && strchr("=+-@\t\n", first);
}

bool text_is_unicode(void) {
    return strcmp(nl_langinfo(CODESET), "UTF-8") == 0;
}

/* Returns the next character's width in columns, or INVALID if it must be shown as `?`. The width
 * comes from wcwidth and not from utf8proc, because it must agree with that of ncurses. */
static int next_width(const char *text, size_t *length) {
    int32_t code = decode(text, SIZE_MAX, length);
    if (is_control(code))
        return INVALID;
    return code < 0x80 ? 1 : text_is_unicode() ? wcwidth(code) : INVALID;
}

int text_width(const char *text) {
    int total = 0;
    for (size_t length; *text; text += length) {
        int width = next_width(text, &length);
        total += width == INVALID ? 1 : width;
    }
    return total;
}

int text_fit(char *to, size_t to_size, const char *from, int columns) {
    bool cut = columns > 0 && text_width(from) > columns;
    int total = 0;
    size_t used = 0;
    for (size_t length; *from; from += length) {
        int width = next_width(from, &length);
        size_t written = width == INVALID ? 1 : length;
        int taken = width == INVALID ? 1 : width;
        if (total + taken > columns - cut || used + written + 1 >= to_size)
            break;
        memcpy(to + used, width == INVALID ? "?" : from, written);
        used += written;
        total += taken;
    }
    if (cut)
        to[used++] = '~';
    to[used] = '\0';
    return total + cut;
}

int text_distance(const char *a, const char *b) {
    size_t b_length = strnlen(b, MAX_WORD_LENGTH);
    int costs[MAX_WORD_LENGTH + 1];
    for (size_t j = 0; j <= b_length; j++)
        costs[j] = (int)j;
    for (; *a; a++) {
        int diagonal = costs[0]++;
        for (size_t j = 1; j <= b_length; j++) {
            int replace =
                diagonal + (tolower((unsigned char)*a) != tolower((unsigned char)b[j - 1]));
            int insert_or_delete = 1 + (costs[j] < costs[j - 1] ? costs[j] : costs[j - 1]);
            diagonal = costs[j];
            costs[j] = replace < insert_or_delete ? replace : insert_or_delete;
        }
    }
    return costs[b_length];
}

char *text_append(char *text, const char *separator, char *more) {
    if (!text)
        return more;
    char *joined = xasprintf("%s%s%s", text, separator, more);
    free(text);
    free(more);
    return joined;
}
