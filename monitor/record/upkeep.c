#include "record/upkeep.h"

#include "record/journal.h"
#include "source/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

static bool write_compressed(FILE *from, int fd) {
    gzFile to = gzdopen(dup(fd), "wb");
    if (!to)
        return false;
    char block[1 << 16];
    bool good = true;
    for (size_t got; good && (got = fread(block, 1, sizeof block, from));)
        good = gzwrite(to, block, (unsigned)got) > 0;
    return gzclose(to) == Z_OK && good && !ferror(from) && fsync(fd) == 0;
}

/* The plain file goes only once the compressed one is whole, on disk and under its name. */
static void compress_file(const char *path, const char *temporary) {
    FILE *from = folder_open(path, O_RDONLY, "r");
    if (!from && errno == EMEDIUMTYPE)
        return;
    char *compressed = memory_format("%s.gz", path);
    int fd = open(temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (from && fd >= 0 && write_compressed(from, fd) && rename(temporary, compressed) == 0)
        unlink(path);
    else
        journal(LOG_WARNING, "cannot compress %s yet: %s", path, strerror(errno));
    unlink(temporary);
    if (from)
        fclose(from);
    if (fd >= 0)
        close(fd);
    free(compressed);
}

static bool is_past(const struct folder_file *file, double now) {
    return file->table && file->hour + HOUR_MS <= now;
}

static void remove_expired(const char *folder, struct retention retention, double now) {
    struct list files = {0};
    double total = 0, last_removed_hour = NAN;
    folder_list(folder, &files);
    for (size_t i = 0; i < files.count; i++) {
        const struct folder_file *file = files.items[i];
        total += file->table ? (double)file->bytes : 0;
    }
    /* An hour goes with all its tables. */
    for (size_t i = 0; i < files.count; i++) {
        const struct folder_file *file = files.items[i];
        bool too_old = file->hour + HOUR_MS + retention.seconds * 1000 <= now;
        if (is_past(file, now) &&
            (too_old || total > retention.bytes || file->hour == last_removed_hour) &&
            unlink(file->path) == 0) {
            total -= (double)file->bytes;
            last_removed_hour = file->hour;
        }
    }
    list_free_items(&files);
}

void upkeep(const char *folder, struct retention retention, double now) {
    char *temporary = memory_format("%s/.compressing", folder);
    struct list files = {0};
    unlink(temporary);
    /* By age first, to make room; by size last, so that files count as they will stay. */
    remove_expired(folder, (struct retention){retention.seconds, INFINITY}, now);
    folder_list(folder, &files);
    for (size_t i = 0; i < files.count; i++) {
        const struct folder_file *file = files.items[i];
        if (is_past(file, now) && !file->is_compressed && !file->is_hollow)
            compress_file(file->path, temporary);
    }
    remove_expired(folder, retention, now);
    list_free_items(&files);
    free(temporary);
}
