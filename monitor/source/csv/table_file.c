#include "source/csv/table_file.h"

#include "model/tables.h"
#include "source/csv/old_findings.h"
#include "util/text.h"
#include "util/textfile.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    EXACT_TIME_LENGTH = sizeof "2026-12-25T11:18:12.187Z" - 1
};

struct table_file *table_file_open(const char *path, struct error *error) {
    struct table_file *file = xcalloc(1, sizeof *file);
    file->path = xasprintf("%s.gz", path);
    if (access(path, F_OK) == 0 || access(file->path, F_OK) != 0)
        file->path[strlen(path)] = '\0';
    file->csv = csvfile_open(file->path, error);
    if (!file->csv || !import_start(&file->import, file->path, file->csv, error)) {
        table_file_close(file);
        return NULL;
    }
    const struct csv_header *header = &file->import.header;
    file->table = header->table;
    file->has_vm_shares = header->has_vm_column && !table_field(file->table, "vm");
    file->since = -INFINITY;
    file->until = INFINITY;
    file->row = xcalloc(1, file->table->row_size);
    file->empty_row = xcalloc(1, file->table->row_size);
    table_clear_row(file->table, file->empty_row);
    for (size_t column = 0; column < header->count; column++)
        if (header->fields[column])
            file->parsed_columns[file->parsed_count++] = column;
    return file;
}

void table_file_close(struct table_file *file) {
    if (file->csv)
        csvfile_close(file->csv);
    free(file->path);
    free(file->row);
    free(file->empty_row);
    free(file);
}

void table_file_select(struct table_file *file, const char *const *keys) {
    size_t kept = 0;
    for (size_t i = 0; i < file->parsed_count; i++) {
        size_t column = file->parsed_columns[i];
        const char *const *key = keys;
        while (*key && strcmp(*key, file->import.header.fields[column]->key) != 0)
            key++;
        if (*key)
            file->parsed_columns[kept++] = column;
        else
            csvfile_skip_column(file->csv, column);
    }
    file->parsed_count = kept;
}

static bool is_empty_from(const struct csv_record *record, size_t first) {
    for (size_t i = first; i < record->count; i++)
        if (*record->cells[i])
            return false;
    return true;
}

static bool is_data(struct table_file *file, const struct csv_record *record) {
    const struct import *import = &file->import;
    if (record->line <= import->header.line || is_empty_from(record, 0))
        return false;
    const char *time =
        import->time_column < record->count ? record->cells[import->time_column] : "";
    if (import_is_header(time)) {
        file->header_count++;
        return false;
    }
    if (import_is_total(time))
        return false;
    /* A recorder may be in the middle of writing the last line. */
    if (record->lacks_newline && record->count < import->header.count && !file->has_short_rows) {
        file->truncated_line = record->line;
        return false;
    }
    size_t length = strlen(time);
    file->time_is_exact = length == EXACT_TIME_LENGTH && time[length - 1] == 'Z';
    return true;
}

/* Sanitizes the cell in place, and makes the row point to it. */
static bool parse_text(const struct field *field, char *cell, void *row, struct error *error) {
    const char *rest = cell;
    while (*rest >= ' ' && *rest < 0x7f)
        rest++;
    size_t length = (size_t)(rest - cell) + (*rest ? strlen(rest) : 0);
    if (length > TABLE_FILE_MAX_TEXT_BYTES)
        return error_set(error, "is a quote not closed?", "it is over 4096 bytes");
    field_set_text(field, row, cell + (*cell == '\'' && text_needs_formula_guard(cell)));
    if (!*rest)
        return true;
    if (!textfile_check_utf8(cell, length, error))
        return false;
    /* Spreadsheets write a newline inside a cell as CR LF. */
    for (char *crlf; (crlf = strstr(cell, "\r\n"));)
        memmove(crlf, crlf + 1, strlen(crlf));
    text_clean(cell, length + 1, cell, length);
    return true;
}

/* Nearly every cell is a plain integer. */
static bool parse_plain_number(const char *cell, bool allows_point, double *number) {
    static const double powers[] = {1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6};
    uint64_t integer = 0;
    const char *digit = cell;
    for (; *digit >= '0' && *digit <= '9'; digit++)
        integer = integer * 10 + (uint64_t)(*digit - '0');
    size_t decimals = 0;
    if (*digit == '.' && allows_point && digit > cell && digit[1])
        for (digit++; *digit >= '0' && *digit <= '9'; digit++, decimals++)
            integer = integer * 10 + (uint64_t)(*digit - '0');
    if (*digit || digit - cell >= 19 || decimals >= COUNT_OF(powers))
        return false;
    *number = decimals ? (double)(int64_t)integer / powers[decimals] : (double)(int64_t)integer;
    return true;
}

static bool parse_digits(const char *text, size_t count, int *value) {
    *value = 0;
    for (size_t i = 0; i < count; i++) {
        if (text[i] < '0' || text[i] > '9')
            return false;
        *value = *value * 10 + text[i] - '0';
    }
    return true;
}

/* A column's times are mostly as vmctop writes them, and within the hour of the one before. */
static bool parse_time(struct table_file *file, const struct field *field, const char *cell,
                       struct error *error) {
    struct known_hour *known = &file->hours[(field - file->table->fields) % COUNT_OF(file->hours)];
    double *time = field_number_at(field, file->row);
    int minute, second, ms;
    bool is_plain = strlen(cell) == EXACT_TIME_LENGTH && cell[13] == ':' && cell[16] == ':' &&
                    cell[19] == '.' && cell[23] == 'Z' && cell[4] == '-' && cell[10] == 'T' &&
                    parse_digits(cell + 14, 2, &minute) && parse_digits(cell + 17, 2, &second) &&
                    parse_digits(cell + 20, 3, &ms) && minute < 60 && second < 60;
    double past_hour = is_plain ? (minute * 60 + second) * 1000 + ms : 0;
    if (is_plain && memcmp(cell, known->text, sizeof known->text) == 0) {
        *time = known->time + past_hour;
        return true;
    }
    if (!import_cell(&file->import, field, cell, file->row, error))
        return false;
    if (is_plain) {
        memcpy(known->text, cell, sizeof known->text);
        known->time = *time - past_hour;
    }
    return true;
}

static bool parse_cell(struct table_file *file, const struct field *field, char *cell,
                       struct error *error) {
    if (field_is_string(field))
        return parse_text(field, cell, file->row, error);
    if (field->unit != UNIT_TEXT && field->unit != UNIT_TIME &&
        parse_plain_number(cell, file->import.decimal_mark == '.',
                           field_number_at(field, file->row)))
        return true;
    if (field->unit == UNIT_TIME ? parse_time(file, field, cell, error)
                                 : import_cell(&file->import, field, cell, file->row, error))
        return true;
    /* If the encoding is wrong too, that is the likelier cause, so it replaces the error. */
    textfile_check_utf8(cell, strlen(cell), error);
    return false;
}

static bool parse_row(struct table_file *file, const struct csv_record *record,
                      struct error *error) {
    const struct csv_header *header = &file->import.header;
    if (!is_empty_from(record, header->count))
        return error_set(error, NULL, "%zu cells under a header of %zu; is a '%c' not quoted?",
                         record->count, header->count, header->separator);
    if (record->count < header->count && file->has_full_rows)
        return error_set(error, NULL, "only %zu cells under a header of %zu", record->count,
                         header->count);
    file->has_full_rows |= record->count >= header->count;
    file->has_short_rows |= record->count < header->count;
    size_t complete_cells = record->count - (record->lacks_newline && file->may_grow);
    memcpy(file->row, file->empty_row, file->table->row_size);
    for (size_t i = 0; i < file->parsed_count && file->parsed_columns[i] < complete_cells; i++) {
        const struct field *field = header->fields[file->parsed_columns[i]];
        char *cell = record->cells[file->parsed_columns[i]];
        if (*cell && !parse_cell(file, field, cell, error))
            return error_wrap(error, "%s is '%.60s'", field->key, cell);
        if (i == 0 && (*(double *)file->row < file->since || *(double *)file->row > file->until))
            break;
    }
    return !isnan(*(const double *)file->row) || error_set(error, NULL, "the row has no time");
}

enum read_result table_file_read(struct table_file *file, void **row, struct error *error) {
    const struct csv_record *record;
    do
        record = csvfile_next(file->csv, error);
    while (record && !is_data(file, record));
    if (!record)
        return csvfile_has_failed(file->csv) ? READ_FAILED : READ_END;
    if (!parse_row(file, record, error)) {
        text_clean(error->cause, sizeof error->cause, error->cause, sizeof error->cause);
        error_wrap(error, "%s:%ld", file->path, record->line);
        return READ_BAD_ROW;
    }
    old_findings_upgrade(file->table, file->row);
    *row = file->row;
    return READ_ROW;
}

bool table_file_sanitize_row(const struct table *table, void *row) {
    for (const struct field *field = table->fields; field < table->fields + table->field_count;
         field++) {
        double limit = table_file_number_limit(field);
        if (field->unit != UNIT_TEXT &&
            (field_number(field, row) < 0 || field_number(field, row) >= limit))
            *field_number_at(field, row) = NAN;
    }
    return !isnan(*(const double *)row);
}
