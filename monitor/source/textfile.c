#include "source/textfile.h"

#include "model/memory.h"

#include <errno.h>
#include <iconv.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

struct textfile {
    gzFile stream;
    bool is_utf16;
    iconv_t converter;
    size_t pending; /* bytes in `raw` that were read but not yet given out */
    char raw[4096];
};

struct textfile *textfile_open(int fd) {
    struct textfile *file = memory_zeroed(1, sizeof *file);
    file->stream = gzdopen(fd, "rb");
    gzbuffer(file->stream, 1 << 16);
    int got = gzread(file->stream, file->raw, 3);
    file->pending = got > 0 && memcmp(file->raw, "\xef\xbb\xbf", 3) != 0 ? (size_t)got : 0;
    file->is_utf16 = memcmp(file->raw, "\xff\xfe", 2) == 0 || memcmp(file->raw, "\xfe\xff", 2) == 0;
    if (file->is_utf16)
        file->converter = iconv_open("UTF-8", "UTF-16");
    return file;
}

void textfile_close(struct textfile *file) {
    if (file->is_utf16 && (intptr_t)file->converter != -1)
        iconv_close(file->converter);
    gzclose(file->stream);
    free(file);
}

static ssize_t read_raw(struct textfile *file, char *to, size_t size, const char **problem) {
    int got = gzread(file->stream, to, (unsigned)size), code = Z_OK;
    if (got <= 0)
        gzerror(file->stream, &code);
    if (code == Z_OK)
        return got;
    *problem = code == Z_ERRNO ? strerror(errno) : "the gzip data is damaged or cut off";
    return -1;
}

ssize_t textfile_read(struct textfile *file, char *to, size_t size, const char **problem) {
    if (!file->is_utf16) {
        size_t early = file->pending;
        memcpy(to, file->raw, early);
        file->pending = 0;
        ssize_t got = read_raw(file, to + early, size - early, problem);
        return got < 0 ? got : got + (ssize_t)early;
    }
    ssize_t got =
        read_raw(file, file->raw + file->pending, sizeof file->raw - file->pending, problem);
    if (got < 0)
        return got;
    char *from = file->raw, *end = to;
    file->pending += (size_t)got;
    bool converted = (intptr_t)file->converter != -1 &&
                     iconv(file->converter, &from, &file->pending, &end, &size) != (size_t)-1;
    memmove(file->raw, from, file->pending);
    *problem = "it is not valid UTF-16";
    return converted || end > to ? end - to : -1;
}
