/* Writes HTML in which all that comes from a VM or a file stays text. */
#ifndef REPORT_HTML_H
#define REPORT_HTML_H

#include "table/table.h"

#include <stdio.h>

/* Writes text, for an element's content or a quoted attribute. NULL is a dash. */
void html_text(FILE *out, const char *text);

/* Copies `markup`, in which each {} stands for one more argument: a string that is written as text.
 */
void html_write(FILE *out, const char *markup, ...);

/* Writes sentences, whose `commands` become code. */
void html_prose(FILE *out, const char *text);

/* Like unit_for_people, but with the unit of a rate or share, and the date of a time. */
struct cell_text html_value(enum unit unit, double number);
#define VALUE(unit, number) (html_value(UNIT_##unit, number).text)

struct html_column {
    const char *key, *heading; /* a NULL key ends a list */
};

/* Writes the rows that fit in about `max_bytes`, and says how many did not. A column that is
 * unknown in all rows is left out. */
void html_table(FILE *out, const struct table *table, const struct html_column *columns,
                const struct vector *rows, long max_bytes);

/* Says that the last `count` of `what` are not shown, unless that is 0. */
void html_note_left_out(FILE *out, size_t count, const char *what);

#endif
