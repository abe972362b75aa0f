/* Reads one CSV file as a stream of typed rows. Its header determines the table and the columns. */
#ifndef SOURCE_CSV_TABLE_FILE_H
#define SOURCE_CSV_TABLE_FILE_H

#include "source/csv/import.h"
#include "util/numbers.h"

enum {
    TABLE_FILE_MAX_TEXT_BYTES = 4096
};

/* Returns the least number that is refused. For a time that is the start of the year 9900. */
static inline double table_file_number_limit(const struct field *field) {
    return field->unit == UNIT_TIME ? 250246627200000.0 : NUMBER_TOO_LARGE;
}

/* Callers may read the first group of members. */
struct table_file {
    const struct table *table;
    struct import import;
    bool has_vm_shares;  /* its rows are single VMs' shares of the sums that its table holds */
    long header_count;   /* so far; more than one if files were concatenated */
    bool time_is_exact;  /* the latest row's time is as vmctop writes it, so it was not rounded */
    long truncated_line; /* an incomplete last line that was skipped, or 0 */
    /* The caller sets this if a recorder may be appending. The last cell of a line without a
     * newline may then be incomplete, and is ignored. */
    bool may_grow;
    /* The caller may narrow these. Of a row outside them, only the time is sure to be parsed. */
    double since, until;

    char *path;
    struct csvfile *csv;
    bool has_full_rows, has_short_rows; /* some programs omit the empty cells at a row's end */
    size_t parsed_columns[CSV_MAX_CELLS], parsed_count;
    void *row, *empty_row;
    struct known_hour {
        char text[sizeof "2026-12-25T11" - 1];
        double time;
    } hours[16]; /* by field */
};

enum read_result {
    READ_ROW,
    READ_END,
    READ_BAD_ROW, /* the error concerns only this row, and reading can continue */
    READ_FAILED
};

/* Opens `path`, or PATH.gz if the recorder has compressed the file since it was listed. Returns
 * NULL on failure. All errors name the file, and the line if there is one. */
struct table_file *table_file_open(const char *path, struct error *error);
void table_file_close(struct table_file *file);

/* Parses only the fields with these keys, which is faster. The list ends with NULL, and may hold
 * keys of other tables. */
void table_file_select(struct table_file *file, const char *const *keys);

/* On READ_ROW, `*row` is valid until the next call. */
enum read_result table_file_read(struct table_file *file, void **row, struct error *error);

/* Prepares a row for writing. A damaged VM object can yield numbers that the reader would refuse,
 * so these become unknown. Returns false if the row has no time, and so must not be written. */
bool table_file_sanitize_row(const struct table *table, void *row);

#endif
