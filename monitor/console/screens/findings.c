/* The screen that lists every VM's findings, and the page that explains one VM in full. */
#include "analysis/findings.h"
#include "console/screens/screens.h"
#include "output/explanation.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum {
    LABEL_WIDTH = 12,
    MIN_LIST_HEIGHT = 5
};

static enum style finding_style(const void *row) {
    enum severity severity = ((const struct finding_row *)row)->severity;
    return severity == SEVERITY_CRITICAL  ? STYLE_CRITICAL
           : severity == SEVERITY_WARNING ? STYLE_WARNING
           : severity == SEVERITY_INFO    ? STYLE_PLAIN
                                          : STYLE_DEAD;
}

static const struct grid_spec grid = {.table = &findings_table,
                                      .columns = "name pid:2 severity finding since:1 summary",
                                      .identity = "vm finding",
                                      .is_presorted = true,
                                      .is_grouped = true,
                                      .last_column_width = 32,
                                      .style = finding_style};

/* The VMs are in the order of the first screen. One with no finding gets a row too, after all
 * others, so that one can see what was not checked for it. */
static void load(struct console *console, struct vector *rows) {
    struct vector vms = {0};
    vector_add_all(&vms, &console->fleet->vms);
    table_sort(&vms_table, (struct order){0}, &vms);
    for (size_t i = 0; i < vms.count; i++) {
        const struct vm *vm = vms.items[i];
        for (size_t j = 0; j < vm->findings.count && !vms_is_hidden(console, vm); j++)
            vector_add(rows, table_copy_row(&findings_table, vm->findings.items[j]));
    }
    for (size_t i = 0; i < vms.count; i++) {
        const struct vm *vm = vms.items[i];
        struct finding_row none = finding_of_row(&vm->row);
        if (vm->findings.count == 0 && !vms_is_hidden(console, vm))
            vector_add(rows, table_copy_row(&findings_table, &none));
    }
    vector_free(&vms);
}

/* These draw from line `y` on, and return the next free line. */

static int draw_paragraph(struct area area, int y, const char *label, const char *text) {
    paint_text(area, y, 0, STYLE_LABEL, label);
    return paint_wrapped(area, y, LABEL_WIDTH, text);
}

static int draw_gaps(struct area area, int y, struct vm *vm) {
    const struct gap *gaps[FINDING_RULES];
    const char *label = "Not checked";
    if (findings_list_gaps(vm, gaps) == 0 && !vm_row_is_dead(&vm->row))
        return draw_paragraph(area, y, "Checks", "Every check that applies has run.");
    for (size_t i = 0; i < FINDING_RULES; i++) {
        const struct gap *gap = gaps[i];
        if (!gap)
            continue;
        size_t others = 0;
        for (size_t j = i + 1; j < FINDING_RULES; j++)
            if (gaps[j] == gap) {
                gaps[j] = NULL;
                others++;
            }
        char more[32] = "";
        if (others)
            snprintf(more, sizeof more, " and %zu more", others);
        char *text = xasprintf("%s%s: %s. %s", finding_rules[i]->id, more, gap->what,
                               vm_row_is_dead(&vm->row) ? "" : gap->remedy);
        y = draw_paragraph(area, y, label, text);
        free(text);
        label = "";
    }
    return y;
}

static int draw_details(struct area area, const struct finding_row *finding, struct vm *vm) {
    int x = paint_rule(area, 0, "%.40s:", or_dash(finding->name)), y = 1;
    paint_format(area, 0, x, finding_style(finding), "%s ", or_dash(finding->summary));
    if (finding->finding)
        y = draw_paragraph(area, y, "Evidence",
                           finding->evidence ? finding->evidence : "It was not recorded.");
    if (finding->advice)
        y = draw_paragraph(area, y, "What to do", finding->advice);
    return vm ? draw_gaps(area, y, vm) : y;
}

static void draw_pane(struct console *console, struct area *area,
                      const struct finding_row *finding) {
    struct vm *vm = fleet_find(console->fleet, finding->vm);
    /* Nothing is drawn into an area without height. */
    int needed = draw_details((struct area){.width = area->width}, finding, vm);
    int usual = layout_pane_height(area->height, screen_grid(console)->rows.count);
    int most = area->height - MIN(MIN_LIST_HEIGHT, (int)screen_grid(console)->rows.count + 1);
    if (usual == 0)
        return;
    struct area pane = area_take_bottom(area, MIN(MAX(usual, needed), most));
    if (needed > pane.height)
        paint_text(area_take_bottom(&pane, 1), 0, LABEL_WIDTH, STYLE_TITLE,
                   "Enter shows the rest.");
    draw_details(pane, finding, vm);
}

static void draw(struct console *console, struct area area) {
    screen_draw_title(console, &area, "Findings: causes come before their symptoms");
    if (screen_selected_row(console))
        draw_pane(console, &area, screen_selected_row(console));
    screen_draw_grid(console, area, "There is no VM to check.");
}

/* It shows what `vmctop explain` prints. */
static void draw_explanation(struct console *console, struct area area) {
    struct vm *vm = fleet_find(console->fleet, console->vm_id);
    struct page *page = &screen_current_view(console)->page;
    screen_draw_title(console, &area, "%s", vm ? "Explanation" : "This VM is no longer listed");
    char *text = NULL;
    size_t size;
    FILE *out = vm ? open_memstream(&text, &size) : NULL;
    if (!out)
        return;
    explanation_write(out, vm);
    int y = -page->top;
    for (char *rest = fclose(out) == 0 ? text : NULL; rest && *rest;) {
        const char *line = strsep(&rest, "\n");
        int indent = (int)strspn(line, " ");
        y = *line ? paint_wrapped(area, y, indent, line + indent) : y + 1;
    }
    *page = (struct page){page->top, y + page->top, area.height};
    free(text);
}

const struct screen explanation_screen = {.draw = draw_explanation};

static void open_explanation(struct console *console) {
    screen_set_vm(console, ((const struct finding_row *)screen_selected_row(console))->vm);
    screen_open(console, &explanation_screen);
}

const struct screen findings_screen = {.grid = &grid,
                                       .load = load,
                                       .owns_rows = true,
                                       .draw = draw,
                                       .open = open_explanation,
                                       .open_label = "Explain"};

void findings_open_screen(struct console *console) {
    const struct vm *vm = screen_vm(console);
    screen_open(console, &vms_screen);
    screen_open(console, &findings_screen);
    struct grid *list = screen_grid(console);
    for (size_t i = list->rows.count; vm && i-- > 0;)
        if (text_equals(((const struct finding_row *)list->rows.items[i])->vm, vm->row.vm))
            grid_select(list, (long)i);
}
