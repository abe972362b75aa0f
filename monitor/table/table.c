#include "table/table.h"

#include "util/text.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int vocabulary_find(const struct vocabulary *words, const char *name) {
    for (int value = 0; name && value < words->count; value++)
        if (words->names[value] && strcasecmp(name, words->names[value]) == 0)
            return value;
    return words->unknown;
}

const char *table_show(const struct table *table, const struct field *field, const void *row,
                       struct cell_text *buffer) {
    if (field->unit == UNIT_TEXT)
        return field_text(field, row) ? field_text(field, row) : "-";
    if (!table->show || !table->show(row, field, buffer))
        *buffer = unit_for_people(field->unit, field_number(field, row));
    return buffer->text;
}

void table_clear_row(const struct table *table, void *row) {
    memset(row, 0, table->row_size);
    for (size_t i = 0; i < table->field_count; i++)
        if (table->fields[i].unit != UNIT_TEXT)
            *field_number_at(&table->fields[i], row) = NAN;
        else
            field_set_text(&table->fields[i], row, NULL);
}

size_t table_copy_size(const struct table *table, const void *row) {
    const struct field *end = table->fields + table->field_count;
    size_t size = table->row_size;
    for (const struct field *field = table->fields; field < end; field++)
        if (field_is_string(field) && field_text(field, row))
            size += strlen(field_text(field, row)) + 1;
    return size;
}

void *table_copy_row(const struct table *table, const void *row) {
    const struct field *end = table->fields + table->field_count;
    char *copy = memcpy(xreallocarray(NULL, table_copy_size(table, row), 1), row, table->row_size);
    char *text = copy + table->row_size;
    for (const struct field *field = table->fields; field < end; field++)
        if (field_is_string(field) && field_text(field, row)) {
            field_set_text(field, copy, text);
            text = stpcpy(text, field_text(field, row)) + 1;
        }
    return copy;
}

const struct field *table_field(const struct table *table, const char *key) {
    for (size_t i = 0; i < table->field_count; i++)
        if (strcmp(table->fields[i].key, key) == 0)
            return &table->fields[i];
    return NULL;
}

static const struct field *suggest_field(const struct table *table, const char *key) {
    const struct field *best = NULL;
    int least = INT_MAX;
    for (const struct field *field = table->fields; field < table->fields + table->field_count;
         field++) {
        /* People leave the unit off, or type the heading that they see. */
        bool obvious =
            strncmp(field->key, key, strlen(key)) == 0 || strcasecmp(field->heading, key) == 0;
        int distance = obvious ? 1 : text_distance(key, field->key);
        if (distance < least) {
            least = distance;
            best = field;
        }
    }
    return best;
}

struct field_list table_all_fields(const struct table *table) {
    struct field_list list = {.count = table->field_count};
    for (size_t i = 0; i < list.count; i++)
        list.fields[i] = &table->fields[i];
    return list;
}

static bool has_field(const struct field_list *list, const struct field *field) {
    for (size_t i = 0; i < list->count; i++)
        if (list->fields[i] == field)
            return true;
    return false;
}

bool table_parse_fields(const struct table *table, const char *keys, struct field_list *list,
                        struct error *error) {
    list->count = 0;
    while (*(keys += strspn(keys, ", "))) {
        char key[64];
        int length = (int)strcspn(keys, ", ");
        snprintf(key, sizeof key, "%.*s", length, keys);
        keys += length;
        const struct field *field = table_field(table, key);
        if (!field)
            return error_set(error, NULL,
                             "the table %s has no field '%s'; did you mean '%s'? "
                             "`vmctop show fields` lists them all",
                             table->name, key, suggest_field(table, key)->key);
        if (!has_field(list, field))
            list->fields[list->count++] = field;
    }
    return list->count > 0 ||
           error_set(error, "`vmctop show fields` lists them", "no field is named");
}

int compare_numbers(double a, double b) {
    if (isnan(a) || isnan(b))
        return !!isnan(a) - !!isnan(b);
    return (a > b) - (a < b);
}

int compare_texts(const char *a, const char *b) {
    if (!a || !b)
        return !a - !b;
    return a == b ? 0 : strcmp(a, b);
}

struct ranked {
    const void *row;
    double rank;
};

struct sorting {
    const struct table *table;
    struct order order;
};

static struct ranked ranked(const struct table *table, const void *row) {
    return (struct ranked){row, table->rank ? table->rank(row) : 0};
}

static int compare_ranked(const void *left, const void *right, void *context) {
    const struct sorting *sorting = context;
    const struct field *field = sorting->order.field;
    const struct ranked *first = left, *second = right;
    const void *a = first->row, *b = second->row;
    int result = 0;
    if (field) {
        if (field_is_unknown(field, a) != field_is_unknown(field, b))
            return field_is_unknown(field, a) ? 1 : -1;
        result = field->unit == UNIT_TEXT
                     ? compare_texts(field_text(field, a), field_text(field, b))
                     : compare_numbers(field_number(field, a), field_number(field, b));
    }
    if (!result && first->rank != second->rank)
        result = compare_numbers(first->rank, second->rank);
    if (!result && sorting->table->compare)
        result = sorting->table->compare(a, b);
    return sorting->order.descending ? -result : result;
}

int table_compare(const struct table *table, struct order order, const void *a, const void *b) {
    struct ranked left = ranked(table, a), right = ranked(table, b);
    return compare_ranked(&left, &right, &(struct sorting){table, order});
}

void table_sort(const struct table *table, struct order order, struct vector *rows) {
    if (!rows->count || !(order.field || table->compare))
        return;
    struct ranked *all = xreallocarray(NULL, rows->count, sizeof *all);
    for (size_t i = 0; i < rows->count; i++)
        all[i] = ranked(table, rows->items[i]);
    qsort_r(all, rows->count, sizeof *all, compare_ranked, &(struct sorting){table, order});
    for (size_t i = 0; i < rows->count; i++)
        rows->items[i] = (void *)all[i].row;
    free(all);
}

static void add_to_total(const struct table *table, const struct field *field, const void *row,
                         void *total_row) {
    const struct field *addend = table->addend ? table->addend(row, field) : field;
    if (!addend)
        return;
    if (field->unit == UNIT_TEXT) {
        const char *text = field_text(addend, row), *highest = field_text(field, total_row);
        if (text && (!highest || strcmp(text, highest) > 0))
            field_set_text(field, total_row, text);
        return;
    }
    double number = field_number(addend, row), *total = field_number_at(field, total_row);
    bool is_max = field->total == TOTAL_MAX || field->total == TOTAL_MAX_ALIVE;
    *total = is_max ? fmax(*total, number) : add_known(*total, number);
}

void table_total_fields(const struct table *table, const struct field_list *fields,
                        const struct vector *rows, void *total_row) {
    table_clear_row(table, total_row);
    /* Row by row, because thousands of rows do not stay in the cache from one field to the next. */
    for (size_t i = 0; i < rows->count; i++)
        for (size_t j = 0; j < fields->count; j++)
            if (fields->fields[j]->total != TOTAL_NONE)
                add_to_total(table, fields->fields[j], rows->items[i], total_row);
}

void table_total(const struct table *table, const struct vector *rows, void *total_row) {
    struct field_list all = table_all_fields(table);
    table_total_fields(table, &all, rows, total_row);
}

int compare_times(const void *left, const void *right) {
    return compare_numbers(*(const double *)left, *(const double *)right);
}
