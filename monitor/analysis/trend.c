#include "analysis/trend.h"

#include "util/times.h"

#include <stdlib.h>

enum {
    MIN_POINTS = 4,
    /* Many windows are tried, and one with few points could rise by chance. */
    MIN_POINTS_OF_SUFFIX = 12,
    MIN_POINTS_OF_TAIL = 3,
    RISE_OVER_NOISE = 8,

    /* A window is cut into this many equal blocks, to follow a line or to see under a cycle. */
    LINE_BLOCKS = 16,
    CYCLE_BLOCKS = 6,
    FEWEST_BLOCKS = 4,
    MAX_BLOCKS = LINE_BLOCKS + 1,
    /* In a shorter window, too few GCs fall into each block to find the bottom of a cycle. */
    MIN_CYCLE_SPAN_MS = 5 * 60 * 1000,

    /* A rise is compared with at least the same day of the week before. */
    LOOK_BACK_MS = 8 * DAY_S * 1000,
    LOOK_BACK_SPANS = 4
};

static const double min_rise_share = 0.1, next_window_share = 0.7;

/* The points from `first` to the last one. */
struct window {
    const struct trend_point *all, *first, *lowest, *last;
    size_t count;
    double span_ms, needed_rise;
};

struct blocks {
    size_t count;
    struct trend_point at[MAX_BLOCKS];
};

void trend_add(struct trend_points *points, struct trend_point point) {
    bool is_in_order = !points->count || point.time >= points->at[points->count - 1].time;
    if (!isfinite(point.least + point.time) || !is_in_order || points->count == TREND_MAX_POINTS)
        return;
    point.most = fmax(point.most, point.least);
    points->at[points->count++] = point;
}

void trend_read(struct trend_points *points, const struct vm_series *series, trend_reader *read,
                double until) {
    points->count = 0;
    for (size_t i = 0; i < series->count && series->samples[i].time < until; i++) {
        struct trend_point point = read(&series->samples[i]);
        /* What grows is least at the start of a stretch. */
        point.time = series->samples[i ? i - 1 : 0].time;
        trend_add(points, point);
    }
}

static int ascending(const void *left, const void *right) {
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

double median(double *values, size_t count) {
    if (count == 0)
        return NAN;
    qsort(values, count, sizeof *values, ascending);
    return (values[(count - 1) / 2] + values[count / 2]) / 2;
}

/* The Theil-Sen estimator: the median slope over all pairs, which outliers cannot sway. */
static double slope_of(const struct trend_point *points, size_t count) {
    double slopes[MAX_BLOCKS * MAX_BLOCKS / 2];
    size_t pairs = 0;
    for (size_t i = 0; i < count; i++)
        for (size_t j = i + 1; j < count; j++)
            if (points[j].time > points[i].time)
                slopes[pairs++] =
                    (points[j].least - points[i].least) / (points[j].time - points[i].time);
    return median(slopes, pairs);
}

/* Returns where a line of this slope through the points stands at `time`. */
static double level_at(const struct trend_point *points, size_t count, double slope, double time) {
    double levels[MAX_BLOCKS];
    for (size_t i = 0; i < count; i++)
        levels[i] = points[i].least + slope * (time - points[i].time);
    return median(levels, count);
}

/* Returns how far the blocks typically lie from a line of this slope. */
static double distance_from_line(const struct blocks *blocks, double slope) {
    double start = blocks->at[0].time, distances[MAX_BLOCKS];
    double level = level_at(blocks->at, blocks->count, slope, start);
    for (size_t i = 0; i < blocks->count; i++)
        distances[i] = fabs(blocks->at[i].least - level - slope * (blocks->at[i].time - start));
    return median(distances, blocks->count);
}

/* Keeping only the lowest of several samples hides how much they scatter. */
static double scatter_within(const struct blocks *blocks) {
    double ranges[MAX_BLOCKS];
    for (size_t i = 0; i < blocks->count; i++)
        ranges[i] = blocks->at[i].most - blocks->at[i].least;
    return median(ranges, blocks->count) / 3;
}

/* Keeps the lowest point of each of `parts` equal spans of time, so that the dense end of a series
 * weighs no more than its thin start. */
static void cut_into_blocks(const struct window *window, size_t parts, struct blocks *blocks) {
    double latest_part = 0;
    blocks->count = 0;
    for (const struct trend_point *point = window->first; point <= window->last; point++) {
        double share = (point->time - window->first->time) / window->span_ms;
        double part = fmin(floor(share * (double)parts), (double)parts - 1);
        if (!blocks->count || part > latest_part)
            blocks->at[blocks->count++] = *point;
        latest_part = part;
        struct trend_point *block = &blocks->at[blocks->count - 1];
        double most = fmax(block->most, point->most);
        if (point->least < block->least)
            *block = *point;
        block->most = most;
    }
}

/* The rate is that of the later half, because the earlier one may include a warm-up. */
static struct growth growth_through(const struct window *window, const struct blocks *blocks) {
    size_t middle = (blocks->count - 1) / 2, count = blocks->count - middle;
    double slope = slope_of(blocks->at + middle, count), end = window->last->time;
    double level = level_at(blocks->at + middle, count, slope, end);
    return (struct growth){slope * 1000, end, level, window->span_ms,
                           level - window->lowest->least};
}

static bool follows_a_rising_line(const struct window *window, struct growth *growth) {
    struct blocks blocks = {0};
    if (window->count <= MAX_BLOCKS) {
        for (; blocks.count < window->count; blocks.count++)
            blocks.at[blocks.count] = window->first[blocks.count];
    } else {
        cut_into_blocks(window, LINE_BLOCKS, &blocks);
        if (blocks.at[blocks.count - 1].time < window->last->time)
            blocks.at[blocks.count++] = *window->last;
    }
    const struct trend_point *at = blocks.at;
    size_t count = blocks.count, middle = (count - 1) / 2;
    /* Nearly every window of a healthy VM ends here, before any sorting. */
    if (count < MIN_POINTS ||
        fmax(at[count - 1].least, at[count - 2].least) - at[middle].least < window->needed_rise / 8)
        return false;
    double slope = slope_of(at, count), rise = slope * window->span_ms;
    if (!(rise >= window->needed_rise) ||
        rise < RISE_OVER_NOISE * fmax(distance_from_line(&blocks, slope), scatter_within(&blocks)))
        return false;
    /* After a step up, a slight drift is measured against the new level. */
    if (rise < min_rise_share * level_at(at, count, slope, window->first->time))
        return false;
    /* Both halves must grow, so that neither one step up nor a fading warm-up passes. */
    *growth = growth_through(window, &blocks);
    if (!(slope_of(at, middle + 1) >= slope / 3 && growth->per_s / 1000 >= slope / 2))
        return false;
    /* A cache that has just filled shows only in the last quarter. */
    size_t tail = count - 1;
    while (tail && at[tail - 1].time >= window->last->time - window->span_ms / 4)
        tail--;
    return count - tail < MIN_POINTS_OF_TAIL || slope_of(at + tail, count - tail) >= slope / 4;
}

static double floor_since(const struct window *window, double time) {
    double least = window->last->least;
    for (const struct trend_point *point = window->first; point < window->last; point++)
        least = point->time >= time ? fmin(least, point->least) : least;
    return least;
}

/* Finds growth under a cycle of load that is no longer than a block: each block's floor is then the
 * bottom of a cycle. */
static bool has_rising_floors(const struct window *window, size_t parts, bool floors_only,
                              struct growth *growth) {
    struct blocks blocks;
    if (window->count < 2 * parts)
        return false;
    cut_into_blocks(window, parts, &blocks);
    if (blocks.count < parts)
        return false;
    const struct trend_point *at = blocks.at, *last = &at[parts - 1];
    double step = (last->least - at[0].least) / (double)(parts - 1);
    if (step * (double)parts < window->needed_rise)
        return false;
    /* A block of minutes or hours has few GCs, so its floor is partly chance. It must then rise by
     * a fair share of the scatter, which shows only in the blocks that have several. */
    bool is_sure = floors_only || window->span_ms >= FEWEST_BLOCKS * DAY_MS;
    double least_step = step / 3;
    for (size_t i = 0; !is_sure && i < parts; i++)
        least_step = fmax(least_step, (at[i].most - at[i].least) / 3);
    for (size_t i = 1; i < parts; i++)
        if (at[i].least - at[i - 1].least < least_step)
            return false;
    /* The last floor is up to a block old. The peaks, or the floor of that block's later half, must
     * show that the growth went on since. */
    double half_ms = window->span_ms / (double)parts / 2;
    if (!floors_only && last->most - last[-1].most < step / 3 &&
        floor_since(window, window->last->time - half_ms) - last->least < step / 4)
        return false;
    *growth = growth_through(window, &blocks);
    return growth->per_s > 0;
}

/* Returns the highest level at or above which the points in [from, to) stayed for `ms` in all. */
static double level_held(const struct trend_point *from, const struct trend_point *to, double ms) {
    double held = -INFINITY;
    for (const struct trend_point *candidate = from; candidate < to; candidate++) {
        if (candidate->most <= held)
            continue;
        double total_ms = 0;
        for (const struct trend_point *point = from; point < to; point++)
            total_ms += point->most >= candidate->most ? point[1].time - point->time : 0;
        if (total_ms >= ms)
            held = candidate->most;
    }
    return held;
}

/* Every morning, and every batch of a job, is a steady rise. It is growth only once it clearly
 * passes the level from which the quantity has come down before. */
static bool repeats_an_earlier_rise(const struct window *window, double limit) {
    double oldest = window->lowest->time - fmax(LOOK_BACK_MS, LOOK_BACK_SPANS * window->span_ms);
    const struct trend_point *point = window->lowest;
    while (point > window->all && point->time > oldest)
        point--;
    double held = level_held(point, window->lowest, window->span_ms / 8);
    while (point < window->lowest && point->most < held)
        point++;
    double trough = INFINITY, peak = -INFINITY;
    for (point++; point <= window->last; point++) {
        trough = fmin(trough, point->least);
        peak = point >= window->lowest ? fmax(peak, point->most) : peak;
    }
    if (!(held - trough > window->needed_rise))
        return false;
    /* One day can be busier than any before it, but not each of several in turn. */
    double margin = window->span_ms < FEWEST_BLOCKS * DAY_MS ? (held - trough) / 2 : 0;
    return peak - held < fmin(fmax(margin, window->needed_rise), (limit - held) / 3);
}

static bool grows(const struct window *window, struct trend_criteria criteria,
                  struct growth *growth) {
    bool only = criteria.floors_only;
    bool may_hold_cycles = window->span_ms >= MIN_CYCLE_SPAN_MS;
    bool spans_days = window->span_ms >= FEWEST_BLOCKS * DAY_MS;
    return (follows_a_rising_line(window, growth) ||
            (may_hold_cycles && has_rising_floors(window, CYCLE_BLOCKS, only, growth)) ||
            ((spans_days || only) && has_rising_floors(window, FEWEST_BLOCKS, only, growth))) &&
           !repeats_an_earlier_rise(window, criteria.limit);
}

struct growth trend_fit(const struct trend_points *points, struct trend_criteria criteria) {
    struct growth found = {0};
    if (points->count < MIN_POINTS)
        return found;
    const struct trend_point *all = points->at, *last = &all[points->count - 1];
    const struct trend_point *lowest_from[TREND_MAX_POINTS], *lowest = last;
    for (size_t i = points->count; i-- > 0;)
        lowest_from[i] = lowest = all[i].least <= lowest->least ? &all[i] : lowest;

    /* Growth may begin late in a long life, so try shorter and shorter windows. */
    double longest_ms = INFINITY;
    for (size_t i = 0; i == 0 || i + MIN_POINTS_OF_SUFFIX <= points->count; i++) {
        double span_ms = last->time - all[i].time;
        if (span_ms > longest_ms)
            continue;
        longest_ms = span_ms * next_window_share;
        double needed = fmax(criteria.min_rise, min_rise_share * lowest_from[i]->least);
        double rise = last->least - lowest_from[i]->least;
        if (span_ms < criteria.min_span_ms || rise < criteria.min_rise)
            break;
        struct window window = {all,     &all[i], lowest_from[i], last, points->count - i,
                                span_ms, needed};
        struct growth growth;
        if (rise < needed || !grows(&window, criteria, &growth))
            continue;
        if (found.per_s == 0) {
            found = growth;
        } else if (growth.per_s > 2 * found.per_s) {
            /* The growth has sped up, so the older rate would promise too much time. */
            found.rise += growth.level - found.level;
            found.level = growth.level;
            found.per_s = growth.per_s;
        }
    }
    return found;
}
