/* The menu of inspections, with the cost and the status of each. */
#include "console/inspect/inspections.h"

const struct inspection *const menu_inspections[] = {&suspects_inspection, &ages_inspection,
                                                     &alloc_inspection,    &classes_inspection,
                                                     &chains_inspection,   &cpu_inspection,
                                                     &locks_inspection,    &method_inspection,
                                                     &jit_inspection,      NULL};

#define ENTRY_FIELDS(FIELD)                                                                        \
    FIELD(title, TEXT, NONE, NONE, "INSPECTION", "")                                               \
    FIELD(cost, TEXT, NONE, NONE, "COST", "")                                                      \
    FIELD(status, TEXT, NONE, NONE, "STATUS", "")

struct entry {
    ENTRY_FIELDS(FIELD_MEMBER)
    const struct inspection *inspection;
};

#define ROW struct entry
static const struct field entry_fields[] = {ENTRY_FIELDS(FIELD_ENTRY)};

static const struct table entries_table = {.name = "inspections",
                                           .fields = entry_fields,
                                           .field_count = COUNT_OF(entry_fields),
                                           .row_size = sizeof(struct entry)};

static enum style entry_style(const void *row) {
    return ((const struct entry *)row)->inspection->warning ? STYLE_WARNING : STYLE_PLAIN;
}

static const struct grid_spec grid = {.table = &entries_table,
                                      .columns = "title cost status",
                                      .identity = "title",
                                      .style = entry_style};

const struct inspection *menu_selected(const struct console *console) {
    const struct entry *entry = screen_selected_row(console);
    return entry ? entry->inspection : NULL;
}

/* An entry points to its task's status, so it stays current without a reload. */
static void load(struct console *console, struct vector *rows) {
    for (const struct inspection *const *each = menu_inspections; *each; each++) {
        const struct task *task = inspection_task(console, *each);
        struct entry *entry = xcalloc(1, sizeof *entry);
        *entry = (struct entry){(*each)->title, (*each)->cost, task ? task->status : "", *each};
        vector_add(rows, entry);
    }
}

static void draw(struct console *console, struct area area) {
    const struct vm *vm = screen_vm(console);
    const struct inspection *selected = menu_selected(console);
    screen_draw_title(console, &area, "Inspect %.40s, pid %s", or_dash(vm ? vm->row.name : NULL),
                      unit_for_people(UNIT_ID, vm ? vm->row.pid : NAN).text);
    int height = (int)screen_grid(console)->loaded.count + 1;
    screen_draw_grid(console, area_take_top(&area, height), NULL);
    if (inspection_why_unavailable(console)) {
        paint_wrapped(area, 1, 2, inspection_why_unavailable(console));
    } else if (selected) {
        int y = paint_wrapped(area, 1, 2, selected->description) + 1;
        paint_wrapped(area, y, 2,
                      selected->profile
                          ? "This loads the profiler into the JVM. It runs one profile at a time, "
                            "and costs nothing once stopped. JDK 21 and later print a warning on "
                            "their stderr."
                          : "You are asked to confirm first. All inspections share one dump.");
    }
}

static void open_entry(struct console *console) {
    chains_set_target(console, NULL, NULL);
    inspection_open(console, menu_selected(console), true);
}

const struct screen menu_screen = {.kind = SCREEN_CHOOSER,
                                   .grid = &grid,
                                   .load = load,
                                   .owns_rows = true,
                                   .draw = draw,
                                   .open = open_entry,
                                   .open_label = "Open"};
