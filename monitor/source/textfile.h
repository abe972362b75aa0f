/* A file as UTF-8, whether it is plain or gzipped, and UTF-8 or UTF-16 with a byte-order mark. */
#ifndef SOURCE_TEXTFILE_H
#define SOURCE_TEXTFILE_H

#include <stddef.h>
#include <sys/types.h>

struct textfile;

/* Takes over the descriptor. */
struct textfile *textfile_open(int fd);
void textfile_close(struct textfile *file);

/* Up to `size` bytes, which must be at least 8; 0 at the end; -1 with the cause in `*problem`. */
ssize_t textfile_read(struct textfile *file, char *to, size_t size, const char **problem);

#endif
