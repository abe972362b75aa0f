#include "console/charts.h"

#include "model/pauses.h"
#include "util/text.h"

#include <vmc/stats.h>

enum {
    AXIS_WIDTH = 6,
    SERIES_AXIS_WIDTH = 7,
    BIN_LABEL_WIDTH = 14,
    BIN_COUNT_WIDTH = 7,
    MAX_BINS = 32
};

static const char *const vertical_blocks[] = {"\u2581", "\u2582", "\u2583", "\u2584",
                                              "\u2585", "\u2586", "\u2587", "\u2588"};
static const char *const horizontal_blocks[] = {"\u258f", "\u258e", "\u258d", "\u258c",
                                                "\u258b", "\u258a", "\u2589", "\u2588"};

/* Returns the character at `index` of a bar that is `cells` long, or NULL past its end. */
static const char *bar_cell(const char *const *blocks, double cells, int index) {
    double eighths = fmin(ceil((cells - index) * 8), 8);
    if (!(cells > index))
        return NULL;
    if (text_is_unicode())
        return blocks[(int)eighths - 1];
    return eighths > 4 ? "#" : ".";
}

static void draw_column(struct area plot, int x, double fraction) {
    double cells = fraction * plot.height;
    for (int y = 0; y < plot.height && bar_cell(vertical_blocks, cells, y); y++)
        paint_text(plot, plot.height - 1 - y, x, STYLE_CHART, bar_cell(vertical_blocks, cells, y));
}

/* Returns the rest of the area. */
static struct area draw_value_axis(struct area area, int width, enum unit unit, double top) {
    struct area axis = area_take_left(&area, width);
    paint_cell(axis, 0, 0, width - 1, true, STYLE_LABEL, unit_for_people(unit, top).text);
    if (axis.height > 1)
        paint_cell(axis, axis.height - 1, 0, width - 1, true, STYLE_LABEL, "0");
    return area;
}

void chart_label_axis(struct area line, const char *first, const char *last) {
    int last_x = line.width - text_width(last);
    if (paint_text(line, 0, 0, STYLE_LABEL, first) < last_x)
        paint_text(line, 0, last_x, STYLE_LABEL, last);
}

double chart_fit_top(const struct chart_data *timeline, double limit) {
    static const double headroom = 1.05;
    double highest = NAN;
    for (size_t i = 0; i < timeline->count; i++)
        highest = fmax(highest, timeline->points[i].value);
    if (!(highest > 0) || timeline->unit != UNIT_BYTES)
        return highest;
    /* Sizes are round at a power of two, and halfway between two of them. */
    double top = exp2(ceil(log2(highest * headroom)));
    top = top * 3 / 4 >= highest * headroom ? top * 3 / 4 : top;
    return fmax(fmin(top, limit), highest);
}

void chart_bars(struct area area, const struct chart_data *timeline) {
    const struct chart_point *point = timeline->points, *end = point + timeline->count;
    double length = timeline->span.end - timeline->span.start, latest = NAN;
    for (int x = 0; x < area.width; x++) {
        double until = timeline->span.start + length * (x + 1) / area.width, bar = NAN;
        for (; point < end && (x + 1 == area.width || !(point->time > until)); point++) {
            bar = (timeline->kind == CHART_FLOOR ? fmin : fmax)(bar, point->value);
            latest = isnan(point->value) ? latest : point->value;
        }
        if (isnan(bar) && timeline->kind != CHART_EVENTS)
            bar = latest;
        draw_column(area, x, bar / timeline->top);
    }
}

void chart_timeline(struct area area, const struct chart_data *timeline, bool with_times) {
    struct area times = area_take_bottom(&area, with_times);
    struct area plot = draw_value_axis(area, AXIS_WIDTH, timeline->unit, timeline->top);
    chart_label_axis(area_take_right(&times, plot.width),
                     unit_for_people(UNIT_TIME, timeline->span.start).text,
                     unit_for_people(UNIT_TIME, timeline->span.end).text);
    chart_bars(plot, timeline);
}

struct area chart_series(struct area area, const double *values, size_t count, enum unit unit) {
    double top = NAN;
    for (size_t i = 0; i < count; i++)
        top = fmax(top, values[i]);
    struct area plot = draw_value_axis(area, SERIES_AXIS_WIDTH, unit, top);
    for (size_t x = 0, width = (size_t)plot.width; count && x < width; x++) {
        /* A column shows the maximum of its values, so that no spike is lost. */
        size_t first = x * count / width;
        double highest = values[first];
        for (size_t i = first; i < (x + 1) * count / width; i++)
            highest = fmax(highest, values[i]);
        draw_column(plot, (int)x, highest / top);
    }
    return plot;
}

void chart_progress(struct area area, double fraction) {
    for (int x = 0; x < area.width; x++) {
        const char *cell = bar_cell(horizontal_blocks, fraction * area.width, x);
        paint_text(area, 0, x, STYLE_CHART, cell ? cell : text_is_unicode() ? "\u00b7" : ".");
    }
}

void chart_histogram(struct area area, const uint64_t *histogram) {
    struct pause_bin bins[MAX_BINS];
    size_t limit = area.height < MAX_BINS ? (size_t)area.height : MAX_BINS;
    size_t count = histogram ? pauses_bin(histogram, bins, limit) : 0;
    double highest = 0;
    for (size_t i = 0; i < count; i++)
        highest = fmax(highest, (double)bins[i].count);
    int bar_x = BIN_LABEL_WIDTH + BIN_COUNT_WIDTH + 1;
    for (int y = 0; y < (int)count; y++) {
        double pauses = (double)bins[y].count, cells = pauses / highest * (area.width - bar_x);
        paint_format(area, y, 0, STYLE_LABEL, "%5s - %s",
                     unit_for_people(UNIT_US, bins[y].from_us).text,
                     unit_for_people(UNIT_US, bins[y].to_us).text);
        paint_cell(area, y, BIN_LABEL_WIDTH, BIN_COUNT_WIDTH, true, STYLE_PLAIN,
                   unit_for_people(UNIT_COUNT, pauses).text);
        for (int x = 0; bar_cell(horizontal_blocks, cells, x); x++)
            paint_text(area, y, bar_x + x, STYLE_CHART, bar_cell(horizontal_blocks, cells, x));
    }
}
