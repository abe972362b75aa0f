#include "source/csv/import.h"

#include "model/tables.h"
#include "util/numbers.h"
#include "util/textfile.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

enum {
    MAX_RECORDS_TO_HEADER = 30,
    /* A line that names this many fields is the header, so the search can stop. */
    CONCLUSIVE_COLUMNS = 4,
    /* Spreadsheets count days from 1899-12-30. These are 1970, 2000 and 2100. */
    SERIAL_DAY_OF_EPOCH = 25569,
    MIN_SERIAL_DAY = 36526,
    MAX_SERIAL_DAY = 73050
};

/* Ignores case and punctuation: "Heap After Bytes" and "heapAfterBytes" match heap_after_bytes. */
static bool matches_key(const char *cell, const char *key) {
    for (;; cell++, key++) {
        while (*cell && !isalnum((unsigned char)*cell))
            cell++;
        key += *key == '_';
        if (tolower((unsigned char)*cell) != *key || !*key)
            return !*cell && !*key;
    }
}

bool import_is_header(const char *time_cell) {
    return matches_key(time_cell, "time");
}

bool import_is_total(const char *time_cell) {
    return matches_key(time_cell, "total");
}

static void match_header(const struct csv_record *record, struct csv_header *header) {
    const struct table *table = header->table;
    header->count = record->count;
    header->line = record->line;
    for (size_t column = 0; column < record->count; column++) {
        /* Punctuation is removed once, so that a huge cell is not scanned again for every key. */
        char name[64] = "", *end = name;
        for (const char *at = record->cells[column]; *at && end < name + sizeof name - 1; at++)
            if (isalnum((unsigned char)*at))
                *end++ = *at;
        header->has_vm_column |= matches_key(name, "vm");
        for (const struct field *field = table->fields; field < table->fields + table->field_count;
             field++) {
            if (!matches_key(name, field->key))
                continue;
            for (size_t earlier = 0; earlier < column; earlier++)
                if (header->fields[earlier] == field)
                    header->duplicate = field;
            header->fields[column] = field;
            header->known_count++;
            header->is_distinctive |= header->known_count > CONCLUSIVE_COLUMNS ||
                                      strchr(field->key, '_') || text_equals(field->key, "vm") ||
                                      text_equals(field->key, "seq");
        }
    }
}

/* Titles may precede the header, so the header is the early line that names the most fields.
 * Returns false if the file cannot be parsed with this separator. */
static bool search_header(struct csv_header *best, struct csvfile *file, char separator,
                          struct error *error) {
    const struct csv_record *record;
    csvfile_rewind(file, separator);
    for (int i = 0; i < MAX_RECORDS_TO_HEADER && best->known_count < CONCLUSIVE_COLUMNS &&
                    (record = csvfile_next(file, error));
         i++)
        for (const struct table *const *table = stored_tables; *table; table++) {
            struct csv_header candidate = {.table = *table, .separator = separator};
            match_header(record, &candidate);
            if (candidate.known_count > best->known_count)
                *best = candidate;
            else if (candidate.known_count == best->known_count && candidate.table != best->table)
                best->is_ambiguous = true;
        }
    return !csvfile_has_failed(file);
}

/* Returns the column of a key, or the number of columns if there is none. */
static size_t find_column(const struct csv_header *header, const char *key) {
    size_t column = 0;
    while (column < header->count &&
           !(header->fields[column] && text_equals(header->fields[column]->key, key)))
        column++;
    return column;
}

bool import_has_column(const struct import *import, const char *key) {
    return find_column(&import->header, key) < import->header.count;
}

static bool check_header(const struct csv_header *header, struct error *error) {
    if (header->duplicate)
        return error_set(error, NULL, "two columns are called %s", header->duplicate->key);
    if (header->is_ambiguous)
        return error_set(error, NULL, "too few columns are left to tell which table this is");
    if (find_column(header, "time") == header->count)
        return error_set(error, NULL, "the column time is missing");
    if (table_field(header->table, "vm") && !header->has_vm_column &&
        find_column(header, "name") == header->count)
        return error_set(error, NULL, "a column vm or name is needed to tell the VMs apart");
    return true;
}

/* JSON would otherwise be taken for a row of very many cells, or even for a header. */
static bool check_format(const char *block, size_t length, struct error *error) {
    static const char blanks[] = " \t\r\n";
    char start[16];
    snprintf(start, sizeof start, "%.*s", (int)length, block);
    const char *first = start + strspn(start, blanks);
    if ((*first == '{' || *first == '[') && strchr("{\"]}", first[1 + strspn(first + 1, blanks)]))
        return error_set(error, "save it with --format csv", "it is JSON, and only CSV is read");
    if (strncmp(start, "PK\3\4", 4) == 0 || strncmp(start, "\xd0\xcf\x11\xe0", 4) == 0)
        return error_set(error, "save or unpack it as CSV", "it is a workbook or a zip archive");
    return true;
}

bool import_start(struct import *import, const char *path, struct csvfile *file,
                  struct error *error) {
    struct csv_header *header = &import->header;
    *import = (struct import){.path = path};
    size_t length;
    csvfile_rewind(file, ',');
    const char *block = csvfile_peek(file, &length);
    if (!check_format(block, length, error))
        return error_wrap(error, "%s", path);
    const char *newline = memchr(block, '\n', length);
    if (!textfile_check_utf8(block, newline ? (size_t)(newline - block) : length, error))
        return error_wrap(error, "%s:1", path);

    bool can_parse = true;
    for (const char *separator = ",;\t|"; *separator && header->known_count < CONCLUSIVE_COLUMNS;
         separator++)
        can_parse &= search_header(header, file, *separator, error);
    if (header->known_count < 2)
        return can_parse &&
               error_set(error, "`vmctop show fields` lists them",
                         "%s:1: no header with keys such as time and vm, and no line of a GC log",
                         path);
    import->time_column = find_column(header, "time");
    csvfile_rewind(file, header->separator);
    return check_header(header, error) || error_wrap(error, "%s:%ld", path, header->line);
}

/* One cell anywhere in the file may prove what 1,500 or 01/02/2026 means in all the others. The
 * file is scanned for such a cell at most once, and only when an ambiguous cell comes up. */
static void scan_file(struct import *import) {
    const struct csv_header *header = &import->header;
    struct error ignored; /* the main read reports it */
    struct csvfile *file = import->has_scanned_file ? NULL : csvfile_open(import->path, &ignored);
    import->has_scanned_file = true;
    if (!file)
        return;
    csvfile_rewind(file, header->separator);
    for (const struct csv_record *record; (record = csvfile_next(file, &ignored));)
        for (size_t i = 0; record->line > header->line && i < record->count; i++) {
            enum unit unit = header->fields[i] ? header->fields[i]->unit : UNIT_TEXT;
            if (unit == UNIT_TIME)
                time_parse(record->cells[i], &import->date_order, false, &(double){0});
            else if (unit != UNIT_TEXT && !import->decimal_mark)
                import->decimal_mark = number_parse(record->cells[i]).decimal_mark;
        }
    csvfile_close(file);
}

static enum time_result parse_serial_day(const char *cell, double *ms) {
    struct parsed_number days = number_parse(cell);
    if (!days.rest || *days.rest || days.value < MIN_SERIAL_DAY || days.value >= MAX_SERIAL_DAY)
        return TIME_INVALID;
    *ms = round((days.value - SERIAL_DAY_OF_EPOCH) * 24 * HOUR_MS);
    return days.value == floor(days.value) ? TIME_DATE_ONLY : TIME_OK;
}

static bool import_time(struct import *import, const char *cell, double *ms, struct error *error) {
    enum time_result result = time_parse(cell, &import->date_order, false, ms);
    if (result == TIME_INVALID)
        result = parse_serial_day(cell, ms);
    if (result == TIME_AMBIGUOUS) {
        scan_file(import);
        result = time_parse(cell, &import->date_order, false, ms);
    }
    if (result == TIME_AMBIGUOUS)
        return error_set(error, "write dates as 2026-12-25", "day and month are ambiguous");
    return result == TIME_OK || error_set(error, "write it as 2026-12-25T11:18:12.187Z", "%s",
                                          result == TIME_DATE_ONLY ? "the time of day is missing"
                                                                   : "that is not a time");
}

/* Returns the file's decimal mark, given a number such as 1,500; or 0 if it cannot be known. */
static char find_decimal_mark(struct import *import, const struct field *field,
                              const struct parsed_number *number) {
    bool has_fractions =
        field->unit == UNIT_PCT || field->unit == UNIT_S || field->unit == UNIT_REAL;
    char mark = number->ambiguous_mark, separator = import->header.separator;
    /* vmctop itself writes three decimals, and its own files must not need a scan. */
    if (!import->decimal_mark && !(has_fractions && mark == '.' && separator == ','))
        scan_file(import);
    if (import->decimal_mark)
        return import->decimal_mark;
    if (has_fractions)
        return (char)(mark == separator ? 0 : mark);
    /* Nobody writes a fraction of a byte, so the mark must be grouping thousands. */
    if (number->value != floor(number->value))
        return mark == '.' ? ',' : '.';
    return '\0';
}

static bool import_number(struct import *import, const struct field *field, const char *cell,
                          double *value, struct error *error) {
    struct parsed_number number = number_parse(cell);
    if (!number.rest ||
        (*number.rest && !(field->unit == UNIT_PCT && text_equals(number.rest, "%"))))
        return error_set(error, NULL, "that is not a number");
    if (!number_check_range(number.value, error))
        return false;
    if (!import->decimal_mark)
        import->decimal_mark = number.decimal_mark;
    *value = number.value;
    if (!number.ambiguous_mark)
        return true;
    char mark = find_decimal_mark(import, field, &number);
    if (mark != number.ambiguous_mark)
        *value = number.value_if_grouped;
    return mark || error_set(error, "write numbers ungrouped",
                             "it is ambiguous whether that marks thousands or decimals");
}

static bool means_unknown(const char *cell) {
    static const char *const words[] = {"-", "NA", "N/A", "#N/A", "null", "NaN", "None"};
    for (size_t i = 0; !isdigit((unsigned char)*cell) && i < COUNT_OF(words); i++)
        if (strcasecmp(cell, words[i]) == 0)
            return true;
    return false;
}

bool import_cell(struct import *import, const struct field *field, const char *cell, void *row,
                 struct error *error) {
    if (field->words) {
        field_set_text(field, row, cell);
        return field_text(field, row) || means_unknown(cell) ||
               error_set(error, "`vmctop show fields` names the values",
                         "the field has no such value");
    }
    if (means_unknown(cell))
        return true;
    double *value = field_number_at(field, row);
    return field->unit == UNIT_TIME ? import_time(import, cell, value, error)
                                    : import_number(import, field, cell, value, error);
}
