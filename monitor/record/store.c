#include "record/store.h"

#include "output/printer.h"
#include "record/log.h"
#include "source/csv/folder.h"
#include "source/csv/table_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MAX_BUFFERED_BYTES = 32 << 20
};

static char *format_csv(const struct table *table, const struct vector *rows, bool with_header,
                        size_t *length) {
    char *text;
    struct printer printer = {.out = open_memstream(&text, length),
                              .format = FORMAT_CSV,
                              .table = table,
                              .fields = table_all_fields(table),
                              .has_header = !with_header};
    printer_print(&printer, rows);
    fclose(printer.out);
    return text;
}

bool store_add(struct store *store, const struct vector *rows) {
    if (rows->count == 0 || store->buffered_bytes > MAX_BUFFERED_BYTES)
        return rows->count == 0;
    size_t length;
    struct vector valid = {0};
    for (size_t i = 0; i < rows->count; i++)
        if (table_file_sanitize_row(store->table, rows->items[i]))
            vector_add(&valid, rows->items[i]);
    char *text = format_csv(store->table, &valid, false, &length);
    vector_free(&valid);
    store->buffer = xreallocarray(store->buffer, store->buffered_bytes + length, 1);
    memcpy(store->buffer + store->buffered_bytes, text, length);
    store->buffered_bytes += length;
    free(text);
    return true;
}

/* Returns the offset after the last complete row. A newline inside quotes does not end a row. */
static size_t complete_rows_length(const char *text, size_t length, bool *in_quotes) {
    size_t end = 0;
    for (size_t i = 0; i < length; i++) {
        *in_quotes ^= text[i] == '"';
        if (text[i] == '\n' && !*in_quotes)
            end = i + 1;
    }
    return end;
}

/* A file that a spreadsheet has saved may have other line ends or another encoding. Its rows would
 * look incomplete, so it must not be trimmed. */
static bool has_recorder_format(int fd) {
    unsigned char start[4096];
    ssize_t got = pread(fd, start, sizeof start, 0);
    return got <= 0 || (start[0] < 0x80 && !memchr(start, '\r', (size_t)got));
}

bool store_repair_file(const char *path) {
    FILE *file = folder_open(path, O_RDWR, "r+");
    if (!file)
        return errno == EMEDIUMTYPE;
    char block[1 << 16];
    int fd = fileno(file);
    if (!has_recorder_format(fd)) {
        fclose(file);
        return true;
    }
    off_t offset = 0, complete = 0;
    ssize_t got = 0;
    bool in_quotes = false;
    /* SEEK_DATA skips holes, which may be of any length. */
    for (;
         (offset = lseek(fd, offset, SEEK_DATA)) >= 0 && (got = read(fd, block, sizeof block)) > 0;
         offset += got) {
        size_t end = complete_rows_length(block, (size_t)got, &in_quotes);
        complete = end ? offset + (off_t)end : complete;
    }
    bool ok = offset < 0 ? errno == ENXIO : got == 0;
    off_t size = lseek(fd, 0, SEEK_END);
    if (ok && complete == 0)
        log_message(LOG_NOTICE, "deleting %s: it has no complete line", path);
    else if (ok && complete < size)
        log_message(LOG_NOTICE, "trimming an unfinished last row from %s", path);
    ok = ok && (complete == size || ftruncate(fd, complete) == 0);
    fclose(file);
    return ok && (complete > 0 || unlink(path) == 0);
}

/* Returns the number of bytes that were appended, which always ends with a complete row. If that is
 * less than `length`, errno says why. */
static size_t append_rows(FILE *file, const char *text, size_t length) {
    int fd = fileno(file);
    off_t start = lseek(fd, 0, SEEK_END);
    size_t written = 0;
    for (ssize_t count;
         written < length && (count = write(fd, text + written, length - written)) > 0;)
        written += (size_t)count;
    if (written == length)
        return length;
    int error = errno;
    size_t complete = complete_rows_length(text, written, &(bool){false});
    if (complete < written && ftruncate(fd, start + (off_t)complete) != 0)
        error = errno;
    errno = error;
    return complete;
}

void store_close_file(struct store *store) {
    if (store->file)
        fclose(store->file);
    store->file = NULL;
}

/* Returns 0 with the file open, EEXIST if the next name should be tried, or another errno. */
static int open_with_header(struct store *store, const char *path, const char *header,
                            size_t length) {
    char *compressed = xasprintf("%s.gz", path), *existing = xcalloc(length, 1);
    struct stat status;
    /* Another user who owns the file could read whatever is appended to it. */
    bool is_taken =
        access(compressed, F_OK) == 0 || (lstat(path, &status) == 0 && status.st_uid != geteuid());
    int error = is_taken                                                               ? EEXIST
                : (store->file = folder_open(path, O_RDWR | O_CREAT | O_APPEND, "a+")) ? 0
                : errno == EMEDIUMTYPE                                                 ? EEXIST
                                                                                       : errno;
    ssize_t got = error ? -1 : pread(fileno(store->file), existing, length, 0);
    if (got == 0 && append_rows(store->file, header, length) < length) {
        error = errno;
        unlink(path);
    } else if (got > 0 && memcmp(existing, header, length) != 0) {
        error = EEXIST;
    }
    if (error)
        store_close_file(store);
    free(compressed);
    free(existing);
    return error;
}

static int open_hour(struct store *store, double hour, int first_number) {
    size_t length;
    char *header = format_csv(store->table, &(struct vector){0}, true, &length);
    int error = EEXIST;
    for (int number = first_number; error == EEXIST; number++) {
        char *path = folder_path(store->folder, store->table, hour, number);
        error = open_with_header(store, path, header, length);
        free(path);
    }
    free(header);
    store->hour = hour;
    return error;
}

int store_flush(struct store *store, const struct clock *clock) {
    double hour = floor(clock_now(clock) / HOUR_MS) * HOUR_MS;
    struct stat status;
    /* The file is also replaced if someone has deleted it. */
    if (store->file &&
        (store->hour != hour || (fstat(fileno(store->file), &status) == 0 && status.st_nlink == 0)))
        store_close_file(store);
    int error = store->buffered_bytes && !store->file
                    ? open_hour(store, hour, steps_first_file_number(&clock->steps, hour))
                    : 0;
    if (error || !store->buffered_bytes)
        return error;
    size_t written = append_rows(store->file, store->buffer, store->buffered_bytes);
    error = written < store->buffered_bytes ? errno : 0;
    store->buffered_bytes -= written;
    if (written)
        memmove(store->buffer, store->buffer + written, store->buffered_bytes);
    return error;
}

void store_free(struct store *store) {
    store_close_file(store);
    free(store->buffer);
}
