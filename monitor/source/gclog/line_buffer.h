/* Splits the bytes of a log into lines, whatever ends them. */
#ifndef SOURCE_GCLOG_LINE_BUFFER_H
#define SOURCE_GCLOG_LINE_BUFFER_H

#include <stdbool.h>
#include <stddef.h>

enum {
    /* No GC line comes near this. Of a longer line, only the end is kept. */
    LINE_MAX_BYTES = 16 << 10,
    LINE_BLOCK_BYTES = 64 << 10
};

/* To initialise one, zero its first two members. */
struct line_buffer {
    size_t begin, end;
    char text[LINE_MAX_BYTES + LINE_BLOCK_BYTES + 1];
};

/* Returns where the next LINE_BLOCK_BYTES may be written. All whole lines must have been taken. */
char *line_buffer_space(struct line_buffer *buffer);

/* Takes the bytes that were written there. */
void line_buffer_commit(struct line_buffer *buffer, size_t length);

/* Returns the next line without its end, or NULL. With `at_end`, a line needs no newline. */
char *line_buffer_next(struct line_buffer *buffer, bool at_end);

#endif
