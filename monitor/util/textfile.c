#include "util/textfile.h"

#include "util/alloc.h"
#include "util/text.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>
#include <unistd.h>

enum {
    /* These stop a gzip bomb. Rows that differ only in their time compress about 100 times, and
     * one repeated byte about 1,000 times. */
    MAX_EXPANSION = 400,
    UNCHECKED_EXPANSION_BYTES = 16 << 20
};

static bool check_file_type(int fd, const struct stat *status, bool allow_pipe,
                            struct error *error) {
    struct statfs filesystem;
    bool is_dev_null = S_ISCHR(status->st_mode) && status->st_rdev == makedev(1, 3);
    if (S_ISREG(status->st_mode) || is_dev_null)
        return true;
    if (S_ISDIR(status->st_mode))
        return error_set(error, NULL, "%s", strerror(EISDIR));
    /* Reads from a pipe must wait for its writer, so O_NONBLOCK is cleared. */
    if (allow_pipe && fstatfs(fd, &filesystem) == 0 && filesystem.f_type == PIPEFS_MAGIC &&
        fcntl(fd, F_SETFL, 0) == 0)
        return true;
    return error_set(error, "save it as a regular file", "it is a pipe or a device");
}

int textfile_open(const char *path, bool allow_pipe, struct stat *status, struct error *error) {
    int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (fd < 0 || fstat(fd, status) != 0)
        error_set(error, NULL, "%s", strerror(errno));
    else if (check_file_type(fd, status, allow_pipe, error))
        return fd;
    if (fd >= 0)
        close(fd);
    return -1;
}

gzFile textfile_open_stream(const char *path, unsigned block_bytes, bool skips_hole,
                            struct error *error) {
    int fd = textfile_open(path, false, &(struct stat){0}, error);
    if (fd >= 0 && skips_hole && lseek(fd, 0, SEEK_DATA) < 0 && errno == ENXIO)
        lseek(fd, 0, SEEK_END);
    gzFile stream = fd < 0 ? NULL : gzdopen(fd, "rb");
    if (stream) {
        /* zlib fills a block directly, without a copy, if that is at least twice its own buffer. */
        gzbuffer(stream, block_bytes / 2);
    } else if (fd >= 0) {
        close(fd);
        error_set(error, NULL, "%s", strerror(ENOMEM));
    }
    return stream;
}

int textfile_read(gzFile stream, char *block, unsigned size, struct error *error) {
    int length = gzread(stream, block, size), code = Z_OK;
    off_t offset = gztell(stream);
    if (length <= 0)
        gzerror(stream, &code);
    if (offset > UNCHECKED_EXPANSION_BYTES && !gzdirect(stream) &&
        offset / MAX_EXPANSION > gzoffset(stream))
        error_set(error, "if that is intended, gunzip it first",
                  "the gzip data expands over 400 times");
    else if (code != Z_OK)
        error_set(error, NULL, "%s",
                  code == Z_ERRNO ? strerror(errno) : "the gzip data is damaged or cut off");
    else
        return length;
    return -1;
}

size_t textfile_bom_length(const char *bytes, size_t length) {
    return length >= 3 && memcmp(bytes, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
}

bool textfile_check_utf8(const char *bytes, size_t length, struct error *error) {
    char *text = xasprintf("%.*s", (int)length, bytes);
    bool is_valid = strlen(text) == length && text_is_utf8(text);
    free(text);
    return is_valid || error_set(error, FIX_CONVERT_TO_UTF8, "the text is not UTF-8");
}
