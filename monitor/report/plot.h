/* Draws axes and curves in SVG. The style sheet gives each class its colour. */
#ifndef REPORT_PLOT_H
#define REPORT_PLOT_H

#include "table/table.h"

#include <stdio.h>

/* In the picture's own units, which are about half a pixel, so that whole numbers will do. */
enum {
    PLOT_WIDTH = 1000,
    PLOT_HEIGHT = 380,
    PLOT_LEFT = 92,
    PLOT_RIGHT = 984,
    PLOT_TOP = 30,
    PLOT_BOTTOM = 338,
    CURVE_MAX_POINTS = 512
};

struct plot {
    FILE *out;
    double from, to; /* the values at the left and right edges */
    int top, bottom;
    double highest; /* the value at the top */
};

/* Each point stands for the stretch `from`..`to`. One whose value is NAN interrupts the curve. */
struct curve {
    size_t count;
    struct curve_point {
        double from, to, value;
    } points[CURVE_MAX_POINTS];
};

/* These return the highest and the last value, or NAN. */
double curve_peak(const struct curve *curve);
double curve_latest(const struct curve *curve);

/* Formats a round value for an axis. */
struct cell_text plot_label(enum unit unit, double value);

/* Starts a picture, which the caller ends with </svg>. `label` is for screen readers. */
struct plot plot_begin(FILE *out, const char *label, double from, double to);

int plot_x(const struct plot *plot, double value);

/* Sets the scale to a round value that is at least `peak`, and draws up to `lines` grid lines. */
void plot_value_axis(struct plot *plot, enum unit unit, double peak, int lines);
void plot_time_axis(const struct plot *plot);
/* Puts one label under the horizontal axis. */
void plot_tick(const struct plot *plot, double value, const char *label);

void plot_line(const struct plot *plot, const struct curve *curve, const char *class);
void plot_area(const struct plot *plot, const struct curve *curve, const char *class);
void plot_dots(const struct plot *plot, const struct curve *curve, const char *class);
/* A value above 0 gets a bar that can be seen, however small it is. */
void plot_bars(const struct plot *plot, const struct curve *curve, const char *class);
/* Draws a vertical line. `label` may be NULL. */
void plot_mark(const struct plot *plot, double value, const char *class, const char *label);

#endif
