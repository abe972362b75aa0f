#include "source/csv/csvfile.h"

#include "util/alloc.h"
#include "util/textfile.h"

#include <csv.h>
#include <endian.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum {
    BLOCK_BYTES = 1 << 16,
    MAX_RECORD_BYTES = 1 << 20
};

struct csvfile {
    const char *path;
    gzFile stream;
    struct csv_parser parser;
    struct csv_record record;
    bool is_skipped[CSV_MAX_CELLS];
    bool record_is_complete, record_is_too_big, at_end, has_failed, holds_first_block;
    long lines;
    char separator;
    char newline; /* '\r' in a file that has no '\n' */
    size_t position, block_length, cell_bytes;
    char block[BLOCK_BYTES];
    char cells[MAX_RECORD_BYTES];
};

static bool fail(struct csvfile *file, struct error *error, const char *fix, const char *cause) {
    file->has_failed = true;
    return error_set(error, fix, "%s:%ld: %s", file->path, file->record.line, cause);
}

/* Returns false at the end of the file, or on failure. */
static bool read_block(struct csvfile *file, struct error *error) {
    int length = textfile_read(file->stream, file->block, sizeof file->block, error);
    if (length != 0)
        file->holds_first_block = gztell(file->stream) == length;
    if (length < 0)
        fail(file, error, *error->fix ? error->fix : NULL, error->cause);
    if (length <= 0)
        return false;
    file->block_length = (size_t)length;
    file->position = 0;
    if (file->holds_first_block) {
        bool has_only_cr = memchr(file->block, '\r', file->block_length) &&
                           !memchr(file->block, '\n', file->block_length);
        file->newline = has_only_cr ? '\r' : '\n';
        file->position = textfile_bom_length(file->block, file->block_length);
    }
    return true;
}

struct csvfile *csvfile_open(const char *path, struct error *error) {
    gzFile stream = textfile_open_stream(path, BLOCK_BYTES, false, error);
    if (!stream) {
        error_wrap(error, "%s", path);
        return NULL;
    }
    /* The large buffers are not cleared, because a recording has thousands of files. */
    struct csvfile *file = xreallocarray(NULL, 1, sizeof *file);
    memset(file, 0, offsetof(struct csvfile, block));
    file->path = path;
    file->stream = stream;
    csv_init(&file->parser, 0);
    return file;
}

void csvfile_close(struct csvfile *file) {
    csv_free(&file->parser);
    gzclose(file->stream);
    free(file);
}

void csvfile_rewind(struct csvfile *file, char separator) {
    csv_fini(&file->parser, NULL, NULL, NULL);
    csv_set_delim(&file->parser, (unsigned char)separator);
    file->separator = separator;
    file->at_end = file->has_failed = file->record.lacks_newline = false;
    file->lines = 0;
    /* The header is nearly always in the first block, which then need not be read again. */
    if (!file->holds_first_block) {
        gzrewind(file->stream);
        file->block_length = 0;
    }
    file->position = textfile_bom_length(file->block, file->block_length);
}

const char *csvfile_peek(struct csvfile *file, size_t *length) {
    /* If this read fails, csvfile_next repeats it and reports the error. */
    if (file->block_length == 0)
        read_block(file, &(struct error){0});
    *length = file->block_length - file->position;
    return file->block + file->position;
}

void csvfile_skip_column(struct csvfile *file, size_t column) {
    file->is_skipped[column] = true;
}

bool csvfile_has_failed(const struct csvfile *file) {
    return file->has_failed;
}

double csvfile_offset(const struct csvfile *file) {
    return (double)gzoffset(file->stream);
}

static void on_cell(void *text, size_t length, void *context) {
    static char placeholder[] = "?";
    struct csvfile *file = context;
    struct csv_record *record = &file->record;
    if (record->count == CSV_MAX_CELLS || file->cell_bytes + length >= sizeof file->cells) {
        file->record_is_too_big = true;
    } else if (length == 0 || file->is_skipped[record->count]) {
        record->cells[record->count++] = placeholder + (length == 0);
    } else {
        char *cell = record->cells[record->count++] = file->cells + file->cell_bytes;
        file->cell_bytes += length + 1;
        cell[length] = '\0';
        memcpy(cell, text, length);
    }
}

static void on_record(int terminator, void *context) {
    (void)terminator;
    ((struct csvfile *)context)->record_is_complete = true;
}

static bool is_blank(const char *line, size_t length) {
    while (length > 0 && line[length - 1] && strchr(" \t\r\n", line[length - 1]))
        length--;
    return length == 0;
}

/* Returns the top bit of each of the eight bytes that is below `limit`, or equal to `wanted`. */
static uint64_t find_bytes(const char *text, unsigned char limit, unsigned char wanted) {
    static const uint64_t ones = UINT64_MAX / 255, low = ones * 0x7f;
    uint64_t word;
    memcpy(&word, text, sizeof word);
    word = le64toh(word);
    uint64_t differs = word ^ ones * wanted;
    uint64_t is_above = ((word & low) + ones * (0x80U - limit)) | word;
    return ~(is_above & (((differs & low) + low) | differs)) & ~low;
}

/* Splits a line as vmctop writes it, several times faster than libcsv does. Returns false for one
 * with anything that libcsv would treat specially, but for quotes around a whole cell. */
static bool split_plain_line(struct csvfile *file, const char *line, size_t length) {
    struct csv_record *record = &file->record;
    char *text = memcpy(file->cells, line, length), *cell = text, separator = file->separator;
    const char *resume = text; /* what lies before this is in quotes */
    size_t count = 0;
    text[length] = separator;
    memset(text + length + 1, 'x', sizeof(uint64_t));
    for (char *word = text; word <= text + length; word += sizeof(uint64_t))
        for (uint64_t found = find_bytes(word, '"' + 1, separator); found; found &= found - 1) {
            char *at = word + __builtin_ctzll(found) / 8;
            if (at < resume)
                continue;
            if (*at == separator && count < CSV_MAX_CELLS) {
                *at = '\0';
                record->cells[count++] = cell;
                cell = at + 1;
            } else if (*at == '"' && at == cell) {
                char *close = memchr(at + 1, '"', (size_t)(text + length - at - 1));
                if (!close || close[1] != separator)
                    return false;
                *close = '\0';
                cell = at + 1;
                resume = close + 1;
            } else if (*at != '!' && (*at != ' ' || at == cell || at[1] == separator)) {
                return false;
            }
        }
    record->count = count;
    return true;
}

/* libcsv pushes records at its caller. Fed one line at a time, it completes at most one. */
const struct csv_record *csvfile_next(struct csvfile *file, struct error *error) {
    struct csv_record *record = &file->record;
    size_t record_bytes = record->count = file->cell_bytes = 0;
    file->record_is_complete = file->record_is_too_big = false;
    while (!file->record_is_complete && !file->at_end && !file->has_failed) {
        if (record_bytes == 0)
            record->line = file->lines + 1;
        if (file->position == file->block_length && !read_block(file, error)) {
            file->at_end = record->lacks_newline = true;
            if (!file->has_failed && record->line <= file->lines && record_bytes)
                fail(file, error, NULL, "a quote is not closed");
            csv_fini(&file->parser, on_cell, on_record, file);
            break;
        }
        const char *start = file->block + file->position;
        const char *end = memchr(start, file->newline, file->block_length - file->position);
        size_t length = end ? (size_t)(end + 1 - start) : file->block_length - file->position;
        if (!record_bytes && end && length > 1 && split_plain_line(file, start, length - 1))
            file->record_is_complete = true;
        else
            csv_parse(&file->parser, start, length, on_cell, on_record, file);
        file->position += length;
        file->lines += end != NULL;
        /* An empty line is not part of the record that follows it. */
        if (record_bytes || !end || record->count || !is_blank(start, length))
            record_bytes += length;
        if (file->record_is_too_big || record_bytes > MAX_RECORD_BYTES)
            fail(file, error, "is a quote not closed?", "the row is over 1 MiB or 1024 cells");
    }
    return file->record_is_complete && !file->has_failed ? record : NULL;
}
