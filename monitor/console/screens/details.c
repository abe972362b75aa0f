/* The screens that show every field of one local cycle or one shared GC, in titled groups. Each of
 * the two links to the other. */
#include "common/os/words.h"
#include "console/screens/screens.h"
#include "model/sharing.h"
#include "util/text.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum {
    MIN_CELL_WIDTH = 27,
    MAX_CELL_WIDTH = 36,
    CELLS_PER_LINE = 3, /* before, after and committed */
    CELL_GAP = 2,
    /* From these heights on, a blank line separates the groups. */
    SPACED_CYCLE_HEIGHT = 27,
    SPACED_SHARED_HEIGHT = 32,
    MIN_CONTRIBUTIONS_HEIGHT = 3
};

static const struct screen cycle_screen, shared_cycle_screen;

static const char *const group_titles[GROUPS] = {[GROUP_HEADER] = "Header",
                                                 [GROUP_OBJECTS] = "Objects",
                                                 [GROUP_YOUNG] = "Young generation",
                                                 [GROUP_OLD] = "Old generation",
                                                 [GROUP_CLASSES] = "Classes",
                                                 [GROUP_REFERENCES] = "References",
                                                 [GROUP_RELEASE] = "Release phase",
                                                 [GROUP_FREED] = "Freed items",
                                                 [GROUP_ITEMS] = "Shared classes and shared data",
                                                 [GROUP_FILL] = "Pool fill",
                                                 [GROUP_COSTS] = "Contributions"};

/* Turns a key into words, and drops the unit, because the value shows it. */
static struct cell_text field_label(const struct field *field) {
    struct cell_text label;
    snprintf(label.text, sizeof label.text, "%s", field->key);
    if (field->unit == UNIT_BYTES || field->unit == UNIT_US)
        *strrchr(label.text, '_') = '\0';
    if (field->unit == UNIT_PCT)
        strcpy(strrchr(label.text, '_'), " %");
    for (char *underscore; (underscore = strchr(label.text, '_'));)
        *underscore = ' ';
    return label;
}

static bool is_old_size(const struct field *field) {
    return field->group == GROUP_OLD &&
           (field->offset == offsetof(struct cycle_row, old_before_bytes) ||
            field->offset == offsetof(struct cycle_row, old_after_bytes) ||
            field->offset == offsetof(struct cycle_row, old_committed_bytes));
}

/* No VM has all of these, and the page needs every line at 80x24. */
static bool is_shown_only_if_known(const struct field *field) {
    return vmci_is_listed("objects_collected humongous_bytes large_alloc_bytes", field->key,
                          strlen(field->key));
}

/* The old generation's three sizes come last, so that its other fields fill one line. */
static struct field_list group_fields(const struct table *table, enum group group,
                                      const void *row) {
    struct field_list list = {0};
    for (int sizes = 0; sizes <= 1; sizes++)
        for (size_t i = 0; i < table->field_count; i++)
            if (table->fields[i].group == group && is_old_size(&table->fields[i]) == sizes &&
                !(is_shown_only_if_known(&table->fields[i]) &&
                  field_is_unknown(&table->fields[i], row)))
                list.fields[list.count++] = &table->fields[i];
    return list;
}

/* Returns the line after the fields. With lines to spare, each kind of reference gets its own. */
static int draw_fields(struct area area, int y, bool is_spaced, const struct field_list *list,
                       const struct table *table, const void *row) {
    int cell = MIN(MAX((area.width + CELL_GAP) / CELLS_PER_LINE, MIN_CELL_WIDTH), MAX_CELL_WIDTH);
    int right = MIN(area.width + CELL_GAP, CELLS_PER_LINE * cell), x = 0;
    for (size_t i = 0; i < list->count; i++) {
        const struct field *field = list->fields[i];
        struct cell_text label = field_label(field), buffer;
        const char *value = table_show(table, field, row, &buffer);
        int width = roundup(text_width(label.text) + 1 + text_width(value) + CELL_GAP, cell);
        bool starts_line =
            strstr(field->key, "_before_") || (is_spaced && strstr(field->key, "_discovered"));
        if (x > 0 && (starts_line || x + width > right)) {
            x = 0;
            y++;
        }
        int value_x = paint_text(area, y, x, STYLE_LABEL, label.text) + 1;
        int end = MIN(x + width, right) - CELL_GAP;
        paint_cell(area, y, value_x, end - value_x, true, STYLE_PLAIN, value);
        x += width;
    }
    return y + 1;
}

/* Draws the table's groups from line `y` on, `gap` lines apart. Returns the line after them. */
static int draw_groups(struct area area, int y, int gap, const struct table *table,
                       const void *row) {
    for (enum group group = GROUP_HEADER; group < GROUPS; group++) {
        struct field_list list = group_fields(table, group, row);
        if (!list.count)
            continue;
        paint_rule(area, y, "%s", group_titles[group]);
        y = draw_fields(area, y + 1, gap > 0, &list, table, row) + gap;
    }
    return y;
}

static void open_cycle(struct console *console, const struct cycle_row *cycle) {
    free(console->cycle);
    console->cycle = table_copy_row(&cycles_table, cycle);
    screen_open(console, &cycle_screen);
}

static void set_shared_cycle(struct console *console, const struct shared_row *cycle) {
    free(console->shared_cycle);
    console->shared_cycle = table_copy_row(&shared_table, cycle);
}

void details_open_cycle(struct console *console) {
    open_cycle(console, screen_selected_row(console));
}

void details_open_shared_cycle(struct console *console) {
    set_shared_cycle(console, screen_selected_row(console));
    screen_open(console, &shared_cycle_screen);
}

/* A local cycle */

static void draw_cycle(struct console *console, struct area area) {
    const struct cycle_row *cycle = console->cycle;
    screen_draw_title(console, &area, "GC(%s) of %.60s (%s) on %s, vm %s",
                      unit_for_people(UNIT_ID, cycle->gc_id).text, or_dash(cycle->name),
                      unit_for_people(UNIT_ID, cycle->pid).text, or_dash(cycle->host), cycle->vm);
    struct page *page = &screen_current_view(console)->page;
    int y = draw_groups(area, -page->top, area.height >= SPACED_CYCLE_HEIGHT, &cycles_table, cycle);
    *page = (struct page){page->top, y + page->top, area.height};
}

static bool has_shared_cycle(const struct console *console) {
    return !isnan(console->cycle->shared_id);
}

static void follow_to_shared_cycle(struct console *console) {
    const struct shared_row *shared = shared_of_cycle(console->fleet, console->cycle);
    if (!shared) {
        screen_notify(console, true, "shared GC %s is %s",
                      unit_for_people(UNIT_ID, console->cycle->shared_id).text,
                      console->fleet->source.is_live ? "no longer in the history"
                                                     : "not in this part of the recording");
        return;
    }
    set_shared_cycle(console, shared);
    screen_open(console, &shared_cycle_screen);
}

static const struct screen cycle_screen = {.draw = draw_cycle,
                                           .open = follow_to_shared_cycle,
                                           .can_open = has_shared_cycle,
                                           .open_label = "Shared GC"};

/* A shared GC, with each VM's contribution */

static const struct grid_spec contributions_grid = {
    .table = &contributions_table,
    .columns = "name pid gc_id how pause_us cpu_us minor_faults major_faults",
    .identity = "vm"};

/* Also updates the copy of the shared GC, which may still be in progress. */
static void load_contributions(struct console *console, struct vector *rows) {
    struct vector all = {0};
    shared_list(console->fleet, &all);
    for (size_t i = 0; i < all.count; i++) {
        const struct shared_row *cycle = all.items[i];
        if (cycle->shared_id == console->shared_cycle->shared_id &&
            text_equals(cycle->pool_id, console->shared_cycle->pool_id))
            set_shared_cycle(console, cycle);
    }
    vector_free(&all);
    shared_list_contributions(console->fleet, console->shared_cycle, rows);
}

static void draw_shared_cycle(struct console *console, struct area area) {
    const struct shared_row *cycle = console->shared_cycle;
    screen_draw_title(console, &area, "Shared GC %s of %.60s on %s, id %s",
                      unit_for_people(UNIT_ID, cycle->shared_id).text, or_dash(cycle->pool),
                      or_dash(cycle->host), or_dash(cycle->pool_id));
    struct area groups = area;
    area_take_bottom(&groups, MIN_CONTRIBUTIONS_HEIGHT);
    int height = draw_groups(groups, 0, area.height >= SPACED_SHARED_HEIGHT, &shared_table, cycle);
    area_take_top(&area, MIN(height, groups.height));
    double missing = cycle->contributed - (double)screen_grid(console)->loaded.count;
    if (missing > 0)
        paint_format(area_take_bottom(&area, area.height > 2), 0, 0, STYLE_LABEL,
                     "%.0f of the %.0f contributions cannot be shown: %s", missing,
                     cycle->contributed,
                     console->fleet->source.is_live ? "removed, or not selected"
                                                    : "their cycles are not loaded");
    screen_draw_grid(console, area, NULL);
}

static void follow_to_local_cycle(struct console *console) {
    const struct contribution_row *contribution = screen_selected_row(console);
    const struct vm *vm = fleet_find(console->fleet, contribution->vm);
    for (size_t i = vm ? vm->history.count : 0; i-- > 0;) {
        const struct cycle_row *cycle = history_at(&vm->history, i);
        if (cycle->gc_id == contribution->gc_id || cycle_is_part_of(cycle, console->shared_cycle)) {
            open_cycle(console, cycle);
            return;
        }
    }
    screen_notify(console, false, "the history has no local cycle for this contribution");
}

static const struct screen shared_cycle_screen = {.grid = &contributions_grid,
                                                  .load = load_contributions,
                                                  .owns_rows = true,
                                                  .draw = draw_shared_cycle,
                                                  .open = follow_to_local_cycle,
                                                  .open_label = "Local cycle"};
