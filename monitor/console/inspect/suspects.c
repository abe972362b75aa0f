/* The inspection of a heap dump's leak suspects, with the selected one's holders below them. */
#include "console/inspect/inspections.h"
#include "heap/chain_label.h"
#include "util/java_names.h"

#include <stdlib.h>
#include <sys/param.h>

enum {
    LABEL_WIDTH = 14,
    MAX_LIST_HEIGHT = 6,
    MAX_CHAIN_LINES = 4
};

static const struct grid_spec grid = {.table = &heap_suspects_table,
                                      .columns =
                                          "class instances retained_bytes retained_pct holder",
                                      .identity = "class holder",
                                      .has_java_names = true};

bool suspects_are_offered(const struct console *console, const struct vm *vm) {
    static const char *const leaks[] = {"heap-leak", "heap-growth", "metaspace-growth"};
    if (inspection_why_not(console, vm))
        return false;
    for (size_t i = 0; i < vm->findings.count; i++)
        for (size_t j = 0; j < COUNT_OF(leaks); j++)
            if (text_equals(((const struct finding_row *)vm->findings.items[i])->finding, leaks[j]))
                return true;
    return false;
}

static void load(struct console *console, struct vector *rows) {
    const struct heap *heap = inspection_current_task(console)->heap;
    if (heap)
        vector_add_all(rows, &heap_suspects(heap)->rows);
}

/* Returns the next free line. `text` may be NULL. */
static int draw_detail(struct area area, int y, const char *label, const char *text, int lines) {
    char shortened[4096];
    if (!text)
        return y;
    paint_text(area, y, 0, STYLE_LABEL, label);
    return paint_wrapped(
        area, y, LABEL_WIDTH,
        java_names_shorten(shortened, sizeof shortened, text, lines * (area.width - LABEL_WIDTH)));
}

static void draw_details(struct area area, const struct heap_suspect_row *row) {
    char *label = chain_label(row->chain);
    paint_rule(area, 0, "%s", "");
    int y = draw_detail(area, 1, "Piled up", row->class, 1);
    y = draw_detail(area, y, "Held by", row->holder, 2);
    y = draw_detail(area, y, "Also held by", row->also_held_by, 2);
    y = draw_detail(area, y, "Mostly in", row->mostly_in, 1);
    y = draw_detail(area, y, "First thread", row->thread, 1);
    y = draw_detail(area, y, "Duplicates", row->duplicates, 2);
    y = draw_detail(area, y, "Chain", label, MAX_CHAIN_LINES);
    paint_wrapped(area, y + 1, 0, SUSPECTS_CAVEAT " Press r later, and compare the counts.");
    free(label);
}

static void draw(struct console *console, struct area area) {
    if (!parts_draw_header(console, &area))
        return;
    struct grid *list = screen_grid(console);
    const char *verdict = heap_suspects(inspection_current_task(console)->heap)->verdict;
    if (!list->loaded.count) {
        paint_wrapped(area, paint_wrapped(area, 1, 2, verdict) + 1, 2,
                      "Classes by age and `vmctop heap diff` show what grows. Press i for the "
                      "other inspections.");
        return;
    }
    area_take_top(&area, paint_wrapped(area, 0, 0, verdict));
    int rows = (int)list->rows.count + 1 + list->shows_totals;
    grid_draw(list, area_take_top(&area, MIN(rows, MAX(MAX_LIST_HEIGHT, area.height / 3))), true);
    if (grid_selected_row(list))
        draw_details(area, grid_selected_row(list));
}

/* Returns the row of the selected suspect's class among the chains, or NULL. */
static const struct heap_chain_row *selected_class(struct console *console) {
    const struct heap_suspect_row *suspect = screen_selected_row(console);
    const struct vector *classes =
        suspect ? heap_chains(inspection_current_task(console)->heap) : NULL;
    for (size_t i = 0; classes && i < classes->count; i++) {
        const struct heap_chain_row *class = classes->items[i];
        if (text_equals(class->class, suspect->class) &&
            text_equals(class->loader, suspect->loader))
            return class;
    }
    return NULL;
}

static void show_referrers(struct console *console) {
    if (selected_class(console))
        chains_open_referrers(console, selected_class(console));
}

static const struct binding keys[] = {
    CHAINS_BINDING(NULL), REFERRERS_BINDING(show_referrers), {.names = NULL}};

const struct inspection suspects_inspection = {
    .screen = {.kind = SCREEN_INSPECTION,
               .grid = &grid,
               .load = load,
               .draw = draw,
               .open = chains_open_at_class,
               .open_label = "Chains",
               .keys = keys},
    .title = "Leak suspects",
    .cost = DUMP_COST,
    .description = "Shows what has piled up in the heap, how much it retains, and which field owns "
                   "it. It also finds class loaders that were replaced but are still held.",
    .warning = DUMP_WARNING};
