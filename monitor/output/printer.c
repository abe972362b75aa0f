#include "output/printer.h"

#include "model/text.h"

#include <limits.h>
#include <string.h>

const char *const format_names[FORMATS] = {"table", "csv", "json"};

/* For a few letters, quicker than fputs; a recording has them by the million. */
static void print_short(FILE *out, const char *text) {
    for (; *text; text++)
        putc_unlocked(*text, out);
}

static void print_csv_text(FILE *out, const char *text) {
    /* Readers trim spaces around a cell that is not quoted. */
    bool quoted =
        text[strcspn(text, ",;\"\n\t")] || *text == ' ' || (*text && text[strlen(text) - 1] == ' ');
    print_short(out, quoted ? "\"" : "");
    print_short(out, text_needs_formula_guard(text) ? "'" : "");
    for (; *text; text++) {
        if (*text == '"')
            putc_unlocked('"', out);
        putc_unlocked(*text, out);
    }
    print_short(out, quoted ? "\"" : "");
}

static void print_csv_row(const struct printer *printer, const void *row) {
    for (size_t i = 0; i < printer->fields.count; i++) {
        const struct field *field = printer->fields.fields[i];
        if (i)
            putc_unlocked(',', printer->out);
        if (!row)
            print_short(printer->out, field->key);
        else if (field_is_unknown(field, row))
            /* An empty line would be no row at all to most readers. */
            print_short(printer->out, printer->fields.count == 1 ? "\"\"" : "");
        else if (field->unit == UNIT_TEXT)
            print_csv_text(printer->out, field_text(field, row));
        else
            print_short(printer->out,
                        unit_for_programs(field->unit, field_number(field, row)).text);
    }
    putc_unlocked('\n', printer->out);
}

static void print_json_text(FILE *out, const char *text) {
    putc_unlocked('"', out);
    for (; *text; text++)
        if ((unsigned char)*text < ' ')
            fprintf(out, "\\u%04x", *text);
        else if (*text == '"' || *text == '\\')
            fprintf(out, "\\%c", *text);
        else
            putc_unlocked(*text, out);
    putc_unlocked('"', out);
}

static void print_json_row(const struct printer *printer, const void *row) {
    for (size_t i = 0; i < printer->fields.count; i++) {
        const struct field *field = printer->fields.fields[i];
        fprintf(printer->out, "%c\"%s\":", i ? ',' : '{', field->key);
        if (field_is_unknown(field, row))
            fputs_unlocked("null", printer->out);
        else if (field->unit == UNIT_TEXT)
            print_json_text(printer->out, field_text(field, row));
        else
            fprintf(printer->out, field->unit == UNIT_TIME ? "\"%s\"" : "%s",
                    unit_for_programs(field->unit, field_number(field, row)).text);
    }
    fputs_unlocked("}\n", printer->out);
}

static const char *cell(const struct printer *printer, size_t column, const void *row,
                        struct figure *space) {
    const struct field *field = printer->fields.fields[column];
    return row ? table_show(printer->table, field, row, space) : field->heading;
}

/* Columns only ever widen, and the header is printed again when they do. */
static void widen_columns(struct printer *printer, const void *row) {
    struct figure space;
    for (size_t i = 0; i < printer->fields.count; i++) {
        int width = text_width(cell(printer, i, row, &space));
        if (width > printer->widths[i])
            printer->widths[i] = width;
    }
}

static void print_table_row(const struct printer *printer, const void *row) {
    for (size_t i = 0; i < printer->fields.count; i++) {
        char text[512];
        struct figure space;
        int padding = printer->widths[i] -
                      text_fit(text, sizeof text, cell(printer, i, row, &space), INT_MAX);
        bool last = i + 1 == printer->fields.count;
        if (printer->fields.fields[i]->unit == UNIT_TEXT)
            fprintf(printer->out, "%s%*s", text, last ? 0 : padding, "");
        else
            fprintf(printer->out, "%*s%s", padding, "", text);
        putc_unlocked(last ? '\n' : ' ', printer->out);
    }
}

bool printer_print(struct printer *printer, const struct list *rows) {
    /* Given no row, these print the header. */
    static void (*const print_row[FORMATS])(const struct printer *, const void *) = {
        print_table_row, print_csv_row, print_json_row};
    if (printer->format == FORMAT_TABLE) {
        int before[TABLE_MAX_FIELDS];
        memcpy(before, printer->widths, sizeof before);
        widen_columns(printer, NULL);
        for (size_t i = 0; i < rows->count; i++)
            widen_columns(printer, rows->items[i]);
        if (memcmp(before, printer->widths, sizeof before) != 0)
            printer->has_header = false;
    }
    if (!printer->has_header && printer->format != FORMAT_JSON)
        print_row[printer->format](printer, NULL);
    printer->has_header = true;
    for (size_t i = 0; i < rows->count; i++)
        print_row[printer->format](printer, rows->items[i]);
    return fflush(printer->out) == 0 && !ferror(printer->out);
}
