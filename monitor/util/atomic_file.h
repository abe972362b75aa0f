/* Replaces a file so that a reader, or a crash, finds either all of the old or all of the new. */
#ifndef UTIL_ATOMIC_FILE_H
#define UTIL_ATOMIC_FILE_H

#include <stddef.h>
#include <sys/types.h>

/* Returns 0 or an errno. */
int atomic_file_write(const char *path, const void *bytes, size_t size, mode_t mode);

#endif
