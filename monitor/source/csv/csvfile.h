/* Reads a plain or gzipped CSV file as a stream of records, using libcsv. */
#ifndef SOURCE_CSV_CSVFILE_H
#define SOURCE_CSV_CSVFILE_H

#include "util/error.h"

#include <stddef.h>

enum {
    CSV_MAX_CELLS = 1024
};

struct csv_record {
    char *cells[CSV_MAX_CELLS];
    size_t count;
    long line;
    bool lacks_newline; /* the file ended in the middle of this line */
};

struct csvfile;

/* Returns NULL on failure. Errors name the file and the line; `path` must outlive the file. */
struct csvfile *csvfile_open(const char *path, struct error *error);
void csvfile_close(struct csvfile *file);

/* Goes to the first record, and sets the separator. Call it before reading any record. */
void csvfile_rewind(struct csvfile *file, char separator);

/* Returns the first block of the file, without consuming it. Call it right after a rewind. */
const char *csvfile_peek(struct csvfile *file, size_t *length);

/* Saves copying a column that will not be parsed. Its cells may then only show if they are empty.
 */
void csvfile_skip_column(struct csvfile *file, size_t column);

/* Returns the next record, which is valid until the next call, or NULL at the end or on failure. */
const struct csv_record *csvfile_next(struct csvfile *file, struct error *error);
bool csvfile_has_failed(const struct csvfile *file);

/* Returns about how many of the file's bytes have been read. */
double csvfile_offset(const struct csvfile *file);

#endif
