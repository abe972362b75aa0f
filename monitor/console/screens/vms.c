/* The root screen: the host's totals and its VMs, above a pane for the selected one. */
#include "analysis/findings.h"
#include "console/inspect/parts.h"
#include "console/screens/screens.h"
#include "console/screens/vm_rows.h"
#include "model/sharing.h"
#include "util/text.h"

#include <signal.h>

enum {
    POOL_NAME_WIDTH = 16
};

static enum style vm_style(const void *row) {
    return paint_vm_style(row);
}

static const struct grid_spec vms_grid = {
    .table = &vms_table,
    .columns = "name pid user:14 state alarm collector:6 uptime_s:11 live_bytes heap_used_bytes:10 "
               "heap_max_bytes old_after_gc_pct:2 gc_time_pct stopped_time_pct:3 "
               "cycles:5 full_cycles:7 "
               "pause_mean_us:15 pause_p99_us:9 pause_max_us:3 alloc_bytes_per_s:8 "
               "promoted_bytes_per_s:16 meta_used_bytes:17 rss_bytes:4 swap_bytes:19 cpu_pct:12 "
               "threads:18 gc_major_faults:13 classes_loaded:20 lost_records:21 source:1 why",
    /* One more for the mark of a cut. */
    .last_column_width = SUMMARY_VISIBLE_COLUMNS + 1,
    .identity = "service vm",
    .style = vm_style,
    .label = vm_rows_label,
    .children = vm_rows_children};

/* A shell's status for an end by SIGTERM or SIGINT is 128 plus the signal. */
static bool is_clean_exit(const struct vm_row *row) {
    double status = row->exit_status;
    return row->state == STATE_EXITED && row->alarm <= LEVEL_OK &&
           !findings_is_about_end(row->finding) &&
           (!(status > 0) || status == 128 + SIGTERM || status == 128 + SIGINT);
}

bool vms_is_hidden(const struct console *console, const struct vm *vm) {
    return console->hides_clean_exits && is_clean_exit(&vm->row);
}

static size_t count_clean_exits(const struct fleet *fleet) {
    size_t count = 0;
    for (size_t i = 0; i < fleet->vms.count; i++)
        count += is_clean_exit(fleet->vms.items[i]);
    return count;
}

bool vms_has_clean_exit(const struct console *console) {
    return count_clean_exits(console->fleet);
}

static void load(struct console *console, struct vector *rows) {
    bool all_have_agent = true;
    struct vector shown = {0};
    for (size_t i = 0; i < console->fleet->vms.count; i++) {
        const struct vm *vm = console->fleet->vms.items[i];
        all_have_agent &= vm_row_has_agent(&vm->row);
        if (!vms_is_hidden(console, vm))
            vector_add(&shown, vm);
    }
    vm_rows_fold(&shown, rows, &console->owned_rows);
    vector_free(&shown);
    /* SOURCE explains a row's dashes, and says little while it is the same in all rows. */
    grid_rank_column(screen_grid(console), "source", all_have_agent ? 5 : 1);
}

/* These two return the next free column. */
static int draw_total(struct area line, int x, const char *label, enum unit unit, double number,
                      const char *suffix) {
    x = paint_format(line, 0, x, STYLE_LABEL, "%s ", label);
    return paint_format(line, 0, x, STYLE_PLAIN, "%s%s  ", unit_for_people(unit, number).text,
                        isnan(number) ? "" : suffix);
}

static int draw_fullest_pool(const struct fleet *fleet, struct area line, int x) {
    struct vector pools = {0};
    pools_list_by_fill(fleet, &pools);
    if (pools.count) {
        const struct pool_row *pool = pools.items[0];
        char name[96];
        text_fit(name, sizeof name, or_dash(pool->pool), POOL_NAME_WIDTH);
        x = paint_text(line, 0, x, STYLE_LABEL, "  pool ");
        x = paint_format(line, 0, x, pools_style(pool), "%s %s%s", name,
                         unit_for_people(UNIT_PCT, pool->used_pct).text,
                         isnan(pool->used_pct) ? "" : "%");
    }
    if (pools.count > 1)
        x = paint_format(line, 0, x, STYLE_LABEL, " +%zu more", pools.count - 1);
    vector_free(&pools);
    return x;
}

static void draw_host(struct console *console, struct area *area) {
    const struct fleet *fleet = console->fleet;
    struct fleet_totals totals = fleet_total(fleet);
    struct area line = *area;
    int x = screen_draw_title(console, area, "%zu up  %zu dead", totals.alive, totals.dead);
    if (console->hides_clean_exits)
        x = paint_format(line, 0, x, STYLE_LABEL, " (%zu hidden)", count_clean_exits(fleet));
    for (enum level level = LEVEL_CRITICAL; level > LEVEL_OK; level--)
        if (totals.alarmed[level])
            x = paint_format(line, 0, x, paint_level_style(level), "  %zu %s",
                             totals.alarmed[level], level_names[level]);
    x = draw_fullest_pool(fleet, line, x);
    paint_format(line, 0, x, STYLE_LABEL, "  %s, %s%s", fleet->host,
                 fleet->source.is_live ? "segment " : "", fleet->source.name);

    const struct vm_row *sum = &totals.of_alive;
    line = area_take_top(area, 1);
    x = draw_total(line, 0, "RAM", UNIT_BYTES, fleet->memory_bytes, "");
    x = draw_total(line, x, "avail", UNIT_BYTES, fleet->memory_available_bytes, "");
    x = draw_total(line, x, "RSS", UNIT_BYTES, sum->rss_bytes, "");
    x = draw_total(line, x, "heap", UNIT_BYTES, sum->heap_used_bytes, "");
    x = draw_total(line, x - 1, "of", UNIT_BYTES, sum->heap_max_bytes, "");
    x = draw_total(line, x, "alloc", UNIT_BYTES, sum->alloc_bytes_per_s, "/s");
    draw_total(line, x, "CPU", UNIT_PCT, sum->cpu_pct, "%");
    if (*fleet->warning)
        paint_text(area_take_top(area, 1), 0, 0, STYLE_WARNING, fleet->warning);
}

static void draw_no_vms(const struct console *console, struct area area) {
    if (console->fleet->vms.count) {
        paint_text(area, 2, 2, STYLE_PLAIN, "Every VM has exited cleanly. Press e to show them.");
    } else if (!console->fleet->source.is_live) {
        paint_text(area, 2, 2, STYLE_PLAIN, "No VM is recorded at this time.");
    } else if (console->fleet->selection) {
        paint_format(area, 2, 2, STYLE_PLAIN, "No VM matches '%s'.", console->fleet->selection);
    } else {
        paint_text(area, 2, 2, STYLE_PLAIN,
                   "No VMs yet. Start a JVM with the agent, and it appears here:");
        paint_format(area, 4, 4, STYLE_TITLE, "vmctop run --segment %s -- java -jar app.jar",
                     console->fleet->segment);
    }
}

static void draw(struct console *console, struct area area) {
    const struct vm *selected = screen_vm(console);
    draw_host(console, &area);
    parts_draw_running_tasks(console, &area);
    int pane_height = layout_pane_height(area.height, screen_grid(console)->rows.count);
    if (selected && pane_height)
        vm_pane_draw(console, area_take_bottom(&area, pane_height), selected);
    screen_draw_grid(console, area, NULL);
    if (screen_grid(console)->loaded.count == 0)
        draw_no_vms(console, area);
}

static void open_row(struct console *console) {
    if (vm_rows_children(screen_selected_row(console))->count) {
        screen_toggle_row(console);
        return;
    }
    screen_set_vm(console, screen_vm(console)->row.vm);
    screen_open(console, &cycles_screen);
}

const struct screen vms_screen = {.grid = &vms_grid,
                                  .load = load,
                                  .draw = draw,
                                  .open = open_row,
                                  .open_label = "Cycles",
                                  .vm_of_row = vm_rows_vm};
