#include "source/gclog/line_buffer.h"

#include <string.h>

char *line_buffer_space(struct line_buffer *buffer) {
    size_t kept = buffer->end - buffer->begin;
    kept = kept < LINE_MAX_BYTES ? kept : LINE_MAX_BYTES;
    memmove(buffer->text, buffer->text + buffer->end - kept, kept);
    buffer->begin = 0;
    buffer->end = kept;
    return buffer->text + kept;
}

/* A log that was truncated under its writer begins with NULs. Without them UTF-16, as PowerShell
 * saves it, reads as the ASCII that it holds. One that was pasted may have no-break spaces. */
static size_t drop_noise(char *text, size_t length) {
    if (!memchr(text, '\0', length) && !memchr(text, '\xa0', length))
        return length;
    char *to = text;
    for (const char *from = text; from < text + length; from++)
        if (*from == '\xa0' && to > text && to[-1] == '\xc2')
            to[-1] = ' ';
        else if (*from)
            *to++ = *from;
    return (size_t)(to - text);
}

void line_buffer_commit(struct line_buffer *buffer, size_t length) {
    char *text = buffer->text + buffer->end;
    length = drop_noise(text, length);
    buffer->end += length;
    /* CRLF stays one end, so that lines keep their numbers. */
    for (char *at = text, *end = text + length; (at = memchr(at, '\r', (size_t)(end - at))); at++)
        *at = at + 1 < end && at[1] == '\n' ? ' ' : '\n';
}

char *line_buffer_next(struct line_buffer *buffer, bool at_end) {
    char *line = buffer->text + buffer->begin;
    size_t left = buffer->end - buffer->begin;
    char *end = memchr(line, '\n', left);
    if (!end && !(at_end && left))
        return NULL;
    buffer->begin += end ? (size_t)(end + 1 - line) : left;
    end = end ? end : line + left;
    while (end > line && (end[-1] == ' ' || end[-1] == '\t'))
        end--;
    *end = '\0';
    return line;
}
