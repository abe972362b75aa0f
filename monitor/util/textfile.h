/* Opens the text files that users supply. They must be UTF-8, with or without a byte-order mark. */
#ifndef UTIL_TEXTFILE_H
#define UTIL_TEXTFILE_H

#include "util/error.h"

#include <stddef.h>
#include <sys/stat.h>
#include <zlib.h>

#define FIX_CONVERT_TO_UTF8                                                                        \
    "save the file as UTF-8, or convert it with `iconv -f UTF-16 -t UTF-8` (for Latin-1, use "     \
    "-f WINDOWS-1252)"

/* Returns a descriptor for reading, or -1. It never blocks on a FIFO or a device, but it accepts an
 * anonymous pipe, as from a shell's <(...), if `allow_pipe` is set. */
int textfile_open(const char *path, bool allow_pipe, struct stat *status, struct error *error);

/* Opens a regular file, which may be gzipped, for reads of `block_bytes`. NULL on failure. With
 * `skips_hole`, it begins after the hole that truncating a file under its writer leaves. */
gzFile textfile_open_stream(const char *path, unsigned block_bytes, bool skips_hole,
                            struct error *error);

/* Returns how many bytes it read, 0 at the end, or -1. */
int textfile_read(gzFile stream, char *block, unsigned size, struct error *error);

/* Returns the length of the UTF-8 byte-order mark at the start of the bytes, or 0. */
size_t textfile_bom_length(const char *bytes, size_t length);

/* Fails unless the bytes are valid UTF-8 without NUL. */
bool textfile_check_utf8(const char *bytes, size_t length, struct error *error);

#endif
