#include "util/atomic_file.h"

#include "util/alloc.h"

#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static bool write_all(int fd, const char *bytes, size_t size) {
    for (ssize_t written; size; bytes += written, size -= (size_t)written)
        if ((written = write(fd, bytes, size)) < 0)
            return false;
    return true;
}

int atomic_file_write(const char *path, const void *bytes, size_t size, mode_t mode) {
    char *temporary = xasprintf("%s.XXXXXX", path);
    int fd = mkostemp(temporary, O_CLOEXEC);
    bool is_written = fd >= 0 && write_all(fd, bytes, size) && fchmod(fd, mode) == 0 &&
                      fsync(fd) == 0 && rename(temporary, path) == 0;
    int error = is_written ? 0 : errno;
    if (fd >= 0 && !is_written)
        unlink(temporary);
    if (fd >= 0)
        close(fd);
    free(temporary);
    return error;
}
