#include "report/html.h"

#include "util/text.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

void html_text(FILE *out, const char *text) {
    char clean[4096];
    text_clean(clean, sizeof clean, text ? text : "–", SIZE_MAX);
    for (const char *letter = clean; *letter; letter++)
        if (strchr("&<>\"'", *letter))
            fprintf(out, "&#%d;", *letter);
        else
            putc(*letter, out);
}

void html_write(FILE *out, const char *markup, ...) {
    va_list texts;
    va_start(texts, markup);
    for (const char *gap; (gap = strstr(markup, "{}")); markup = gap + 2) {
        fwrite(markup, 1, (size_t)(gap - markup), out);
        html_text(out, va_arg(texts, const char *));
    }
    fputs(markup, out);
    va_end(texts);
}

void html_prose(FILE *out, const char *text) {
    char *copy = xstrdup(text), *rest = copy;
    for (char *start, *end; (start = strchr(rest, '`')) && (end = strchr(start + 1, '`'));
         rest = end + 1) {
        *start = *end = '\0';
        html_write(out, "{}<code>{}</code>", rest, start + 1);
    }
    html_text(out, rest);
    free(copy);
}

/* A reader who is new to vmctop would take the console's 12m for megabytes. */
static struct cell_text spell_duration(struct cell_text brief) {
    static const char *const words[] = {"s", "min", "h", "days"}, letters[] = "smhd";
    struct cell_text text;
    int digits = (int)strcspn(brief.text, letters);
    snprintf(text.text, sizeof text.text, "%.*s %s", digits, brief.text,
             words[strcspn(letters, brief.text + digits) % COUNT_OF(words)]);
    return text;
}

struct cell_text html_value(enum unit unit, double number) {
    if (!isfinite(number))
        return (struct cell_text){"–"};
    if (unit == UNIT_PCT && number > 0 && number < 0.05)
        return (struct cell_text){"<0.1%"};
    if (unit == UNIT_TIME)
        return unit_date_for_people(number);
    struct cell_text brief = unit_for_people(unit, number), text;
    if (unit == UNIT_COUNT && number >= 1000 && number < 99999.5) {
        snprintf(text.text, sizeof text.text, "%d,%03d", (int)lround(number) / 1000,
                 (int)lround(number) % 1000);
        return text;
    }
    if (unit == UNIT_S || (unit == UNIT_US && number >= 99.5e6))
        return spell_duration(brief);
    snprintf(text.text, sizeof text.text, "%.30s%s", brief.text,
             unit == UNIT_PCT           ? "%"
             : unit == UNIT_BYTES_PER_S ? "/s"
                                        : "");
    return text;
}

static bool is_known_in_any(const struct field *field, const struct vector *rows) {
    for (size_t i = 0; i < rows->count; i++)
        if (!field_is_unknown(field, rows->items[i]))
            return true;
    return false;
}

static void write_cell(FILE *out, const struct table *table, const struct field *field,
                       const void *row) {
    if (field->unit != UNIT_TEXT) {
        struct cell_text value;
        if (field_is_unknown(field, row) || !table->show || !table->show(row, field, &value))
            value = html_value(field->unit, field_number(field, row));
        html_write(out, "<td>{}", value.text);
        return;
    }
    const char *text = field_text(field, row);
    if (field->words && text)
        html_write(out, "<td class=t><span class=\"tag {}\">{}</span>", text, text);
    else
        html_write(out, "<td class=t>{}", text);
}

void html_table(FILE *out, const struct table *table, const struct html_column *columns,
                const struct vector *rows, long max_bytes) {
    struct field_list shown = {0};
    long end = ftell(out) + max_bytes;
    fputs("<div class=sheet><table><thead><tr>", out);
    for (; columns->key; columns++) {
        const struct field *field = table_field(table, columns->key);
        if (!is_known_in_any(field, rows))
            continue;
        shown.fields[shown.count++] = field;
        html_write(out,
                   field->unit == UNIT_TEXT ? "<th class=t title=\"{}\">{}" : "<th title=\"{}\">{}",
                   field->help, columns->heading);
    }
    fputs("<tbody>\n", out);
    size_t written = 0;
    for (; written < rows->count && ftell(out) < end; written++) {
        fputs("<tr>", out);
        for (size_t i = 0; i < shown.count; i++)
            write_cell(out, table, shown.fields[i], rows->items[written]);
        putc('\n', out);
    }
    fputs("</table></div>\n", out);
    html_note_left_out(out, rows->count - written, "rows");
}

void html_note_left_out(FILE *out, size_t count, const char *what) {
    if (count)
        html_write(out,
                   "<p class=note>Left out to keep this file small: {} more {}. A report with "
                   "<code>--vm</code>, <code>--since</code> or <code>--until</code> has room for "
                   "them.</p>\n",
                   VALUE(COUNT, (double)count), what);
}
