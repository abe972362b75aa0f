/* Describes tables and their fields, and sorts, copies and totals their rows.
 *
 * A row is a plain struct of doubles, strings and enums, and a field says where one value is in it.
 * An unknown number is NAN, so arithmetic keeps it unknown. An unknown string is NULL.
 *
 * A table's .def file has one line FIELD(key, unit, total, group, heading, help) for each field.
 * The row's struct, the columns, the CSV and JSON keys, sorting and the help all come from it. */
#ifndef TABLE_TABLE_H
#define TABLE_TABLE_H

#include "util/alloc.h"
#include "util/error.h"
#include "util/units.h"
#include "util/vector.h"

#include <math.h>

/* How the line of totals combines a field. */
enum total {
    TOTAL_NONE,
    TOTAL_SUM,
    TOTAL_MAX,
    /* For rates and current sizes: these leave out dead VMs. */
    TOTAL_SUM_ALIVE,
    TOTAL_MAX_ALIVE
};

/* The section of the console's detail view that shows a field. */
enum group {
    GROUP_NONE,
    GROUP_HEADER,
    GROUP_OBJECTS,
    GROUP_YOUNG,
    GROUP_OLD,
    GROUP_CLASSES,
    GROUP_REFERENCES,
    GROUP_RELEASE,
    GROUP_FREED,
    GROUP_ITEMS,
    GROUP_FILL,
    GROUP_COSTS,
    GROUPS
};

/* The names under which an enum's values are shown and stored. Any other value is unknown. */
struct vocabulary {
    const char *const *names; /* by value; some may be NULL */
    int count;
    int unknown; /* the value that a cleared row has */
};

struct field {
    const char *key;
    enum unit unit;
    const struct vocabulary *words; /* set if the row holds an enum; the unit is then UNIT_TEXT */
    enum total total;
    enum group group;
    const char *heading, *help;
    size_t offset;
};

enum table_kind {
    TABLE_COMPUTED, /* derived on request, and never recorded */
    TABLE_STATE,    /* how things are now; a recording has periodic snapshots of it */
    TABLE_CYCLES,   /* one row for each GC, which sources can poll for cheaply */
    TABLE_EVENTS,   /* one row for each other event */
    TABLE_STATIC    /* needs no source */
};

/* What a table's rows are about. */
enum subject_kind {
    SUBJECT_NONE,
    SUBJECT_VM,
    SUBJECT_POOL,
    SUBJECT_CLOSURE,
    SUBJECT_ANY /* it differs from row to row */
};

/* Identifies a row's subject. Each member may be unknown. */
struct row_key {
    const char *id, *name;
    double pid;
    double number; /* numbers one subject's rows, in a table of cycles */
};

struct table {
    const char *name;
    enum table_kind kind;
    enum subject_kind subject;
    const struct field *fields;
    size_t field_count, row_size;
    const char *brief_keys; /* the default columns of text output */

    /* The rest is optional. */
    struct row_key (*identify)(const void *row);
    /* The natural order: by rank, lowest first, and then by `compare`. A sort ranks each row once.
     */
    double (*rank)(const void *row);
    int (*compare)(const void *row_a, const void *row_b);
    /* Formats a number for people where its unit alone is not enough. False to use the unit. */
    bool (*show)(const void *row, const struct field *field, struct cell_text *text);
    /* Returns the field whose value the row adds to the total of `field`, or NULL for none. */
    const struct field *(*addend)(const void *row, const struct field *field);
};

enum {
    TABLE_MAX_FIELDS = 192
};

typedef const char *field_TEXT;
typedef double field_TIME, field_ID, field_COUNT, field_BYTES, field_BYTES_PER_S, field_US, field_S,
    field_PCT, field_REAL;
/* The unit ENUM(x) stands for an `enum x` whose vocabulary is x_words. */
#define field_ENUM(tag) enum tag
#define UNIT_ENUM(tag) UNIT_TEXT, .words = &tag##_words

/* Define FIELD as one of these before including a .def file. FIELD_ENTRY also needs ROW, the row's
 * struct. */
#define FIELD_MEMBER(key, unit, total, group, heading, help) field_##unit key;
#define FIELD_ENTRY(KEY, UNIT, TOTAL, GROUP, HEADING, HELP)                                        \
    {.key = #KEY,                                                                                  \
     .unit = UNIT_##UNIT,                                                                          \
     .total = TOTAL_##TOTAL,                                                                       \
     .group = GROUP_##GROUP,                                                                       \
     .heading = (HEADING),                                                                         \
     .help = (HELP),                                                                               \
     .offset = offsetof(ROW, KEY)},

/* Initialises the members of a struct table that follow from its fields and its row type. */
#define TABLE_FIELDS(array, row)                                                                   \
    .fields = (array), .field_count = COUNT_OF(array), .row_size = sizeof(row)

/* Returns NULL if the value is unknown. */
static inline const char *vocabulary_name(const struct vocabulary *words, int value) {
    return value >= 0 && value < words->count ? words->names[value] : NULL;
}

/* Ignores letter case. Returns `words->unknown` if there is no such name. */
int vocabulary_find(const struct vocabulary *words, const char *name);

static inline double *field_number_at(const struct field *field, void *row) {
    return (double *)((char *)row + field->offset);
}

static inline double field_number(const struct field *field, const void *row) {
    return *(const double *)((const char *)row + field->offset);
}

/* Whether the row holds a pointer to a string, rather than a number or an enum. */
static inline bool field_is_string(const struct field *field) {
    return field->unit == UNIT_TEXT && !field->words;
}

/* Returns a string, or an enum's name. */
static inline const char *field_text(const struct field *field, const void *row) {
    const void *value = (const char *)row + field->offset;
    return field->words ? vocabulary_name(field->words, *(const int *)value)
                        : *(const char *const *)value;
}

/* Only for a field that is a string. */
static inline const char **field_text_at(const struct field *field, void *row) {
    return (const char **)((char *)row + field->offset);
}

/* Stores the pointer, or for an enum the value that has this name. */
static inline void field_set_text(const struct field *field, void *row, const char *text) {
    if (field->words)
        *(int *)((char *)row + field->offset) = vocabulary_find(field->words, text);
    else
        *field_text_at(field, row) = text;
}

static inline bool field_is_unknown(const struct field *field, const void *row) {
    return field->unit == UNIT_TEXT ? !field_text(field, row) : !isfinite(field_number(field, row));
}

static inline double percent(double part, double whole) {
    return whole > 0 ? 100 * part / whole : NAN;
}

/* Adds the known values. The sum is unknown only if both are. */
static inline double add_known(double a, double b) {
    return isnan(a) ? b : isnan(b) ? a : a + b;
}

static inline void add_to(double *sum, double value) {
    *sum = add_known(*sum, value);
}

/* These order unknown values last. compare_times takes rows that start with their time. */
int compare_numbers(double a, double b);
int compare_texts(const char *a, const char *b);
int compare_times(const void *left, const void *right);

/* Compares two strings, either of which may be NULL. */
static inline bool text_equals(const char *text, const char *word) {
    /* Most are the same constant, or differ in their first letter. */
    return text == word || (text && word && *text == *word && compare_texts(text, word) == 0);
}

/* Formats a value for people. `buffer` holds the result unless the field is text. */
const char *table_show(const struct table *table, const struct field *field, const void *row,
                       struct cell_text *buffer);

/* Makes every value unknown. */
void table_clear_row(const struct table *table, void *row);

/* Copies a row and its strings into one block of table_copy_size bytes, which the caller frees. */
void *table_copy_row(const struct table *table, const void *row);
size_t table_copy_size(const struct table *table, const void *row);

/* Returns NULL if the table has no such key. */
const struct field *table_field(const struct table *table, const char *key);

struct field_list {
    const struct field *fields[TABLE_MAX_FIELDS];
    size_t count;
};

struct field_list table_all_fields(const struct table *table);

/* Parses "a,b,c". */
bool table_parse_fields(const struct table *table, const char *keys, struct field_list *list,
                        struct error *error);

struct order {
    const struct field *field; /* NULL for the table's natural order */
    bool descending;
};

/* Unknown values go last in either direction. Ties fall back on the natural order. */
int table_compare(const struct table *table, struct order order, const void *a, const void *b);
void table_sort(const struct table *table, struct order order, struct vector *rows);

/* Fills `total_row` with the sums and maxima of the known values. */
void table_total(const struct table *table, const struct vector *rows, void *total_row);
/* The same for some fields. The others are unknown. */
void table_total_fields(const struct table *table, const struct field_list *fields,
                        const struct vector *rows, void *total_row);

#endif
