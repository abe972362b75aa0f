/* The help screen, which explains the keys, the inspections and every field. */
#include "console/inspect/inspections.h"
#include "console/screens/screens.h"
#include "model/findings.h"
#include "model/hold_table.h"
#include "model/summary.h"
#include "util/text.h"

#include <sys/param.h>

enum {
    KEY_NAMES_WIDTH = 15
};

/* These functions draw from line `y` on, and return the next free line. */

static int draw_bindings(struct area area, int y, const struct binding *binding) {
    for (; binding && binding->names; binding++) {
        paint_text(area, y, 0, STYLE_LABEL, binding->names);
        y = paint_wrapped(area, y, KEY_NAMES_WIDTH, binding->help);
    }
    return y;
}

static int draw_keys(struct area area, int y, const struct binding *keys) {
    paint_rule(area, y, "Keys");
    y = draw_bindings(area, y + 1, keys);
    paint_text(area, y, 0, STYLE_LABEL, "Mouse");
    return paint_wrapped(area, y, KEY_NAMES_WIDTH,
                         "Click a heading to sort, a row to select it and again to open it, or a "
                         "key on the bottom line. The wheel scrolls.");
}

static int draw_fields(struct area area, int y, const struct table *table) {
    const struct field *end = table->fields + table->field_count;
    int heading_width = 0, key_width = 0;
    for (const struct field *field = table->fields; field < end; field++) {
        heading_width = MAX(heading_width, text_width(field->heading) + 1);
        key_width = MAX(key_width, text_width(field->key) + 1);
    }
    paint_rule(area, y + 1, "Fields of %s", table->name);
    y += 2;
    for (const struct field *field = table->fields; field < end; field++) {
        paint_text(area, y, 0, STYLE_TITLE, field->heading);
        paint_text(area, y, heading_width, STYLE_LABEL, field->key);
        y = paint_wrapped(area, y, heading_width + key_width, field->help);
    }
    return y;
}

static int draw_inspection(struct area area, int y, const struct inspection *inspection) {
    paint_rule(area, y, "%s", inspection->title);
    y = paint_wrapped(area, y + 1, 0, inspection->description);
    y = draw_bindings(area, y, inspection->screen.keys);
    return draw_fields(area, y, inspection->screen.grid->table);
}

/* What concerns the previous screen comes first. */
static void draw(struct console *console, struct area area) {
    static const struct table *const tables[] = {
        &vms_table,   &findings_table, &memory_table,        &cycles_table,
        &pools_table, &shared_table,   &contributions_table, &vm_closures_table,
        &holds_table, &alarms_table,   &plan_table,          &summary_table};
    const struct screen *previous = screen_previous_view(console)->screen;
    const struct table *first_table = previous->grid ? previous->grid->table : &cycles_table;
    const struct inspection *first_inspection = inspection_of(previous);
    struct page *page = &screen_current_view(console)->page;
    screen_draw_title(console, &area, "Help: PgDn for the fields. A dash means unknown.");
    int y = -page->top;
    if (first_inspection)
        y = draw_inspection(area, y, first_inspection) + 1;
    y = draw_keys(area, y, console->help_keys);
    for (int pass = 0; pass < 2; pass++)
        for (size_t i = 0; i < COUNT_OF(tables); i++)
            if (text_equals(tables[i]->name, first_table->name) == (pass == 0))
                y = draw_fields(area, y, tables[i]);
    for (const struct inspection *const *inspection = menu_inspections; *inspection; inspection++)
        if (*inspection != first_inspection)
            y = draw_inspection(area, y + 1, *inspection);
    *page = (struct page){page->top, y + page->top, area.height};
}

static const struct screen help_screen = {.draw = draw};

void help_toggle(struct console *console, const struct binding *keys) {
    console->help_keys = keys;
    if (screen_current(console) == &help_screen)
        screen_close(console);
    else
        screen_open(console, &help_screen);
}
