/* The page that says who a VM is. It is the only place that shows a command line, and being a page
 * it cannot be saved. */
#include "console/screens/screens.h"
#include "host/command_line.h"

#include <stdlib.h>

enum {
    LABEL_WIDTH = 14
};

/* Returns the next free line. */
static int draw_line(struct area area, int y, const char *label, const char *text) {
    paint_text(area, y, 0, STYLE_LABEL, label);
    return paint_wrapped(area, y, LABEL_WIDTH, text);
}

static int draw_fields(struct area area, int y, const struct vm_row *row) {
    static const struct {
        const char *label, *key;
    } lines[] = {{"Name", "name"},       {"Service", "service"},
                 {"Unit", "unit"},       {"Container", "container"},
                 {"Pod", "pod"},         {"User", "user"},
                 {"PID", "pid"},         {"Parent PID", "parent_pid"},
                 {"VM id", "vm"},        {"Started", "start_time"},
                 {"State", "state"},     {"Runtime", "runtime"},
                 {"Version", "version"}, {"Collector", "collector"},
                 {"Source", "source"},   {"GC flags", "gc_flags"}};
    for (size_t i = 0; i < COUNT_OF(lines); i++) {
        const struct field *field = table_field(&vms_table, lines[i].key);
        struct cell_text buffer;
        if (!field_is_unknown(field, row))
            y = draw_line(area, y, lines[i].label, table_show(&vms_table, field, row, &buffer));
    }
    return y;
}

static int draw_command(const struct console *console, struct area area, int y,
                        const struct vm *vm) {
    static const char hidden[] = "Only its own user and root may read it.";
    const struct command_line *line = console->command_line;
    if (line) {
        y = draw_line(area, y, "Directory", *line->folder ? line->folder : hidden);
        return draw_line(area, y, "Command", *line->words ? line->words : hidden);
    }
    return draw_line(area, y, "Command",
                     !console->fleet->source.is_live ? "It is never recorded, nor is the directory."
                     : vm_row_is_dead(&vm->row)      ? "It is gone with the process."
                                                     : "The process cannot be read now.");
}

static void draw(struct console *console, struct area area) {
    const struct vm *vm = screen_vm(console);
    struct page *page = &screen_current_view(console)->page;
    screen_draw_title(console, &area, "%s", vm ? "Details" : "This VM is no longer listed");
    if (!vm)
        return;
    int y = draw_command(console, area, draw_fields(area, -page->top, &vm->row) + 1, vm);
    *page = (struct page){page->top, y + page->top, area.height};
}

static const struct screen vm_details_screen = {.draw = draw};

void vm_details_open_screen(struct console *console) {
    const struct vm *vm = fleet_find(console->fleet, console->vm_id);
    struct command_line *line = xreallocarray(console->command_line, 1, sizeof *line);
    if (!vm || !vm->start_ticks || !command_line_read((pid_t)vm->row.pid, vm->start_ticks, line)) {
        free(line);
        line = NULL;
    }
    console->command_line = line;
    screen_open(console, &vm_details_screen);
}
