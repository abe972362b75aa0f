#include "report/plot.h"

#include "report/html.h"
#include "util/times.h"

#include <string.h>
#include <time.h>

enum {
    MAX_TIME_TICKS = 6,
    MIN_BAR = 3,
    FEW_DOTS = 40,
    HALF_LABEL = 44
};

double curve_peak(const struct curve *curve) {
    double peak = NAN;
    for (size_t i = 0; i < curve->count; i++)
        peak = fmax(peak, curve->points[i].value);
    return peak;
}

double curve_latest(const struct curve *curve) {
    for (size_t i = curve->count; i-- > 0;)
        if (!isnan(curve->points[i].value))
            return curve->points[i].value;
    return NAN;
}

struct cell_text plot_label(enum unit unit, double value) {
    struct cell_text label = html_value(unit, value);
    char *zero = strstr(label.text, ".0");
    if (zero)
        memmove(zero, zero + 2, strlen(zero + 2) + 1);
    return label;
}

struct plot plot_begin(FILE *out, const char *label, double from, double to) {
    fprintf(out, "<svg viewBox=\"0 0 %d %d\" role=img ", PLOT_WIDTH, PLOT_HEIGHT);
    html_write(out, "aria-label=\"{}\">", label);
    return (struct plot){out, from, to, PLOT_TOP, PLOT_BOTTOM, 1};
}

static int scale(double share, int from, int to) {
    return from + (int)lround(fmin(fmax(share, 0), 1) * (to - from));
}

int plot_x(const struct plot *plot, double value) {
    return scale((value - plot->from) / (plot->to - plot->from), PLOT_LEFT, PLOT_RIGHT);
}

static int plot_y(const struct plot *plot, double value) {
    return scale(value / plot->highest, plot->bottom, plot->top);
}

/* Returns the least of 1, 2, 5, 10 and so on that is not below `least`; for bytes, of their unit.
 */
static double round_step(enum unit unit, double least) {
    double base = unit == UNIT_BYTES ? pow(1024, floor(log2(least) / 10)) : 1;
    double decade = pow(10, floor(log10(least / base))), digit = least / base / decade;
    double step = decade * (digit <= 1 ? 1 : digit <= 2 ? 2 : digit <= 5 ? 5 : 10);
    return base * (unit == UNIT_BYTES && step > 200 ? exp2(ceil(log2(least / base))) : step);
}

void plot_value_axis(struct plot *plot, enum unit unit, double peak, int lines) {
    double least = unit == UNIT_PCT ? 0.1 : 1;
    double step = round_step(unit, fmin(fmax(peak / lines, least), 1e18));
    int steps = (int)fmin(fmax(ceil(peak / step), 1), lines);
    plot->highest = step * steps;
    fputs("<path class=grid d=\"", plot->out);
    for (int i = 0; i <= steps; i++)
        fprintf(plot->out, "M%d %dH%d", PLOT_LEFT, plot_y(plot, i * step), PLOT_RIGHT);
    fputs("\"/><g class=y>", plot->out);
    for (int i = 0; i <= steps; i++)
        fprintf(plot->out, "<text x=%d y=%d>%s</text>", PLOT_LEFT - 12, plot_y(plot, i * step) + 7,
                i ? plot_label(unit, i * step).text : "0");
    fputs("</g>", plot->out);
}

void plot_tick(const struct plot *plot, double value, const char *label) {
    int x = plot_x(plot, value);
    if (x <= PLOT_WIDTH - HALF_LABEL)
        fprintf(plot->out, "<text x=%d y=%d>%s</text>", x, PLOT_BOTTOM + 32, label);
}

static struct cell_text time_label(double time_ms, double step_s) {
    struct cell_text label = unit_for_people(UNIT_TIME, time_ms);
    struct tm parts;
    if (time_ms < TIME_RELATIVE_LIMIT_MS ||
        !localtime_r(&(time_t){(time_t)(time_ms / 1000)}, &parts))
        return label;
    bool is_day = step_s >= DAY_S || (step_s >= 60 && !parts.tm_hour && !parts.tm_min);
    strftime(label.text, sizeof label.text, is_day ? "%b %d" : step_s < 60 ? "%T" : "%R", &parts);
    return label;
}

static double zone_offset_ms(double time_ms) {
    struct tm parts;
    bool has_zone = time_ms >= TIME_RELATIVE_LIMIT_MS &&
                    localtime_r(&(time_t){(time_t)(time_ms / 1000)}, &parts);
    return has_zone ? (double)parts.tm_gmtoff * 1000 : 0;
}

void plot_time_axis(const struct plot *plot) {
    static const double steps_s[] = {1,   2,   5,    10,   15,   30,    60,    120,   300,
                                     600, 900, 1800, 3600, 7200, 10800, 21600, 43200, DAY_S};
    double least_s = (plot->to - plot->from) / 1000 / (MAX_TIME_TICKS + 1);
    double step_s = DAY_S * round(least_s / DAY_S + 0.4);
    for (size_t i = COUNT_OF(steps_s); i-- > 0 && steps_s[i] >= least_s;)
        step_s = steps_s[i];
    double step = step_s * 1000, first = ceil((plot->from + zone_offset_ms(plot->from)) / step);
    for (int i = 0; i <= 2 * MAX_TIME_TICKS; i++) {
        double local = (first + i) * step;
        double time = local - zone_offset_ms(local - zone_offset_ms(plot->from));
        if (time >= plot->from && time <= plot->to)
            plot_tick(plot, time, time_label(time, step_s).text);
    }
}

/* Writes a path in relative steps, and joins the level ones, to keep the file small. */
struct pen {
    FILE *out;
    int x, y, level_run;
};

static void pen_flush(struct pen *pen) {
    if (pen->level_run)
        fprintf(pen->out, "h%d", pen->level_run);
    pen->level_run = 0;
}

static void pen_draw(struct pen *pen, int x, int y) {
    if (y == pen->y) {
        pen->level_run += x - pen->x;
    } else {
        pen_flush(pen);
        fprintf(pen->out, y < pen->y ? "l%d%d" : "l%d %d", x - pen->x, y - pen->y);
    }
    pen->x = x;
    pen->y = y;
}

static int middle_x(const struct plot *plot, const struct curve_point *point) {
    return plot_x(plot, (point->from + point->to) / 2);
}

static void trace(const struct plot *plot, const struct curve *curve, const char *class,
                  bool is_filled) {
    struct pen pen = {.out = plot->out};
    fprintf(plot->out, "<path class=\"%s %s\" d=\"", is_filled ? "area" : "line", class);
    for (size_t i = 0; i < curve->count; i++) {
        const struct curve_point *point = &curve->points[i];
        if (isnan(point->value))
            continue;
        int y = plot_y(plot, point->value);
        if (i == 0 || isnan(point[-1].value)) {
            pen =
                (struct pen){plot->out, plot_x(plot, point->from), is_filled ? plot->bottom : y, 0};
            fprintf(plot->out, "M%d %d", pen.x, pen.y);
            pen_draw(&pen, pen.x, y);
        }
        pen_draw(&pen, middle_x(plot, point), y);
        if (i + 1 == curve->count || isnan(point[1].value)) {
            pen_draw(&pen, plot_x(plot, point->to), y);
            pen_draw(&pen, pen.x, is_filled ? plot->bottom : y);
            pen_flush(&pen);
        }
    }
    fputs("\"/>", plot->out);
}

void plot_line(const struct plot *plot, const struct curve *curve, const char *class) {
    trace(plot, curve, class, false);
}

void plot_area(const struct plot *plot, const struct curve *curve, const char *class) {
    trace(plot, curve, class, true);
}

void plot_dots(const struct plot *plot, const struct curve *curve, const char *class) {
    int x = 0, y = 0;
    fprintf(plot->out, "<path class=\"dots %s%s\" d=\"", class,
            curve->count <= FEW_DOTS ? " few" : "");
    for (size_t i = 0; i < curve->count; i++) {
        const struct curve_point *point = &curve->points[i];
        if (isnan(point->value))
            continue;
        int next_x = middle_x(plot, point), next_y = plot_y(plot, point->value);
        fprintf(plot->out, "m%d %dh0", next_x - x, next_y - y);
        x = next_x;
        y = next_y;
    }
    fputs("\"/>", plot->out);
}

void plot_bars(const struct plot *plot, const struct curve *curve, const char *class) {
    fprintf(plot->out, "<path class=\"area %s\" d=\"", class);
    for (size_t i = 0; i < curve->count; i++) {
        const struct curve_point *point = &curve->points[i];
        if (!(point->value > 0))
            continue;
        int x = plot_x(plot, point->from), width = plot_x(plot, point->to) - x;
        int height = plot->bottom - plot_y(plot, point->value);
        width -= width > 4 * MIN_BAR ? 2 : width > 2 * MIN_BAR;
        height = height < MIN_BAR ? MIN_BAR : height;
        fprintf(plot->out, "M%d %dv-%dh%dv%d", x, plot->bottom, height,
                width < MIN_BAR ? MIN_BAR : width, height);
    }
    fputs("\"/>", plot->out);
}

void plot_mark(const struct plot *plot, double value, const char *class, const char *label) {
    int x = plot_x(plot, value);
    fprintf(plot->out, "<path class=\"mark %s\" d=\"M%d %dV%d\"/>", class, x, plot->top - 4,
            plot->bottom);
    if (label)
        fprintf(plot->out, "<text x=%d y=%d>%s</text>", x, plot->top - 11, label);
}
