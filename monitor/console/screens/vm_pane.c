/* The pane below the list of VMs: the selected VM's latest cycles, and its heap and pauses over
 * time. Where one of them is empty, it says why. */
#include "console/charts.h"
#include "console/inspect/inspections.h"
#include "console/screens/screens.h"
#include "util/text.h"

#include <stdlib.h>
#include <sys/param.h>

enum {
    LATEST_CYCLES_WIDTH = 52,
    MIN_CHART_WIDTH = 20,
    /* The charts are side by side if each gets this width, and else one above the other. */
    WIDE_CHART_WIDTH = 30,
    MIN_STACKED_HEIGHT = 6
};

static const struct grid_spec latest_cycles_grid = {
    .table = &cycles_table,
    .columns =
        "gc_id time:2 type cause pause_us stall_us:? cpu_us:4 heap_before_bytes:1 heap_after_bytes "
        "objects_collected:? promoted_bytes:5 major_faults:3 weak_discovered:6",
    .identity = "seq",
    .sort_key = "seq",
    .label = cycles_label_cell};

static void draw_latest_cycles(struct grid *grid, struct area area, const struct vm *vm) {
    if (!grid->spec)
        grid_init(grid, &latest_cycles_grid);
    grid->loaded.count = 0;
    for (size_t i = vm->history.count; i-- > 0 && (int)grid->loaded.count < area.height;)
        vector_add(&grid->loaded, history_at(&vm->history, i));
    grid_update(grid);
    grid_draw(grid, area, false);
}

/* Concurrent marking starts long before its last pause, so what it left has no point in time. */
static struct chart_point heap_point(const struct cycle_row *cycle) {
    bool is_marking = cycle->type == VMC_TYPE_CONCURRENT && !(cycle->whole_heap > 0);
    return (struct chart_point){cycle->time, is_marking ? NAN : cycle->heap_after_bytes};
}

static struct chart_point pause_point(const struct cycle_row *cycle) {
    return (struct chart_point){cycle->time, cycle->pause_max_us};
}

/* The caller frees the points. */
static struct chart_data timeline_of(const struct vm *vm, enum chart_kind kind, enum unit unit,
                                     struct chart_point (*point_of)(const struct cycle_row *)) {
    const struct history *history = &vm->history;
    struct chart_point *points = xcalloc(history->count, sizeof *points);
    struct time_span span = {NAN, vm->row.last_seen};
    for (size_t i = 0; i < history->count; i++) {
        points[i] = point_of(history_at(history, i));
        span = (struct time_span){fmin(span.start, points[i].time), fmax(span.end, points[i].time)};
    }
    struct chart_data timeline = {kind, unit, span, points, history->count, NAN};
    timeline.top = chart_fit_top(&timeline, vm->row.heap_max_bytes);
    return timeline;
}

static void draw_chart(struct area area, const char *title, const struct chart_data *timeline,
                       bool with_times) {
    struct area heading = area_take_top(&area, 1);
    paint_fill(heading, 0, STYLE_HEADING);
    paint_text(heading, 0, 0, STYLE_HEADING, title);
    if (isnan(timeline->top))
        paint_wrapped(area, 0, 0, "The VM does not report it.");
    else
        chart_timeline(area, timeline, with_times);
}

static void draw_charts(struct area area, const struct vm *vm) {
    struct chart_data heap = timeline_of(vm, CHART_FLOOR, UNIT_BYTES, heap_point),
                      pauses = timeline_of(vm, CHART_EVENTS, UNIT_US, pause_point);
    bool is_wide = area.width > 2 * WIDE_CHART_WIDTH;
    bool is_stacked = !is_wide && area.height >= MIN_STACKED_HEIGHT;
    if (is_wide) {
        draw_chart(area_take_right(&area, area.width / 2), "pauses", &pauses, true);
        area_take_right(&area, 1);
    } else if (is_stacked) {
        draw_chart(area_take_bottom(&area, (area.height + 1) / 2), "pauses", &pauses, true);
    }
    char *title = isnan(vm->row.heap_max_bytes)
                      ? xstrdup("heap after GC")
                      : xasprintf("heap after GC, of %s",
                                  unit_for_people(UNIT_BYTES, vm->row.heap_max_bytes).text);
    draw_chart(area, title, &heap, !is_stacked);
    free(title);
    free((void *)heap.points);
    free((void *)pauses.points);
}

static const char *why_no_cycles(const struct console *console, const struct vm_row *row) {
    bool is_live = console->fleet->source.is_live;
    if (row->source && !vm_row_has_agent(row) && !text_equals(row->source, SOURCE_LOG))
        return is_live && attach_is_offered(console)
                   ? "No agent: press A to load it. Only it or a GC log has each GC and its pauses."
                   : "This VM had no agent and no GC log, so its single GCs are unknown.";
    if (vm_row_is_log_file(row) && row->cycles == 0)
        return "This part of the log has no GC.";
    if (row->cycles > 0)
        return is_live ? "Its GCs ended before they could be read. The next one appears here."
                       : "This part of the recording has none of its GCs.";
    return vm_row_is_dead(row) ? "It ended before the agent saw a GC."
                               : "No GC yet. Its cycles, heap and pauses appear with the first.";
}

static void draw_title(const struct console *console, struct area line, const struct vm *vm) {
    /* A folded row has the pane of its worst VM, which only the pid tells from the others. */
    int x = screen_selected_row(console) == vm || isnan(vm->row.pid)
                ? paint_rule(line, 0, "%.40s:", or_dash(vm->row.name))
                : paint_rule(line, 0, "%.40s, pid %.0f:", or_dash(vm->row.name), vm->row.pid);
    x = paint_format(line, 0, x, paint_vm_style(&vm->row), "%s ", or_dash(vm->row.why));
    const char *hint = suspects_are_offered(console, vm) ? " Press l to find the cause. "
                       : vm->findings.count              ? " Press f for advice. "
                                                         : "";
    if (x + text_width(hint) <= line.width)
        paint_text(line, 0, x, STYLE_TITLE, hint);
}

void vm_pane_draw(struct console *console, struct area area, const struct vm *vm) {
    draw_title(console, area_take_top(&area, 1), vm);
    if (vm->history.count == 0) {
        paint_wrapped(area, 1, 2, why_no_cycles(console, &vm->row));
        return;
    }
    int chart_width = MIN(area.width - LATEST_CYCLES_WIDTH, area.width * 11 / 20);
    if (chart_width >= MIN_CHART_WIDTH) {
        draw_charts(area_take_right(&area, chart_width), vm);
        area_take_right(&area, 1);
    }
    draw_latest_cycles(&console->latest_cycles, area, vm);
}
