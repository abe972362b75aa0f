#include "analysis/outlook.h"

#include "analysis/trend.h"

enum {
    WEEK = 7,
    /* A week and three days. No fewer can tell a trend from the course of a week. */
    MIN_WEEKLY_PAIRS = 3,
    MIN_DAYS = WEEK + MIN_WEEKLY_PAIRS,
    MIN_RISE_PCT = 5,
    MIN_RISE_OVER_NOISE = 5,
    /* Each half of the days must rise at the rate of the whole, within this factor. */
    HALF_FACTOR = 3,
    /* However straight the line, the rate may change by this much. */
    MIN_DOUBT_PCT = 20,
    MAX_PAIRS = OUTLOOK_DAYS * (OUTLOOK_DAYS - 1) / 2
};

static const struct outlook no_trend = {NAN, NAN, NAN, NAN};

/* The days from `first` up to but not including `end`, counted back from today. */
struct days {
    const double *peaks;
    int first, end;
};

static size_t list_slopes(struct days days, int step, double *slopes) {
    size_t count = 0;
    for (int later = days.first; later < days.end; later++)
        for (int earlier = later + step; earlier < days.end; earlier += step)
            if (!isnan(days.peaks[later] + days.peaks[earlier]))
                slopes[count++] = (days.peaks[later] - days.peaks[earlier]) / (earlier - later);
    return count;
}

/* Sen's slope: the median over all pairs of days, which a spike does not move. Where it can, it
 * pairs only days of the same weekday, so that the course of a week does not either. */
static struct outlook slope_of(struct days days) {
    double slopes[MAX_PAIRS];
    size_t count = list_slopes(days, WEEK, slopes);
    if (count < MIN_WEEKLY_PAIRS)
        count = list_slopes(days, 1, slopes);
    if (!count)
        return no_trend;
    double middle = median(slopes, count);
    return (struct outlook){NAN, middle, slopes[count / 4], slopes[count - 1 - count / 4]};
}

/* Lists the peaks as they would be today, at this slope. */
static size_t list_levels(struct days days, double per_day, double *levels) {
    size_t count = 0;
    for (int day = days.first; day < days.end; day++)
        if (!isnan(days.peaks[day]))
            levels[count++] = days.peaks[day] + per_day * day;
    return count;
}

/* The highest may be a spike. Returns NAN for fewer than two days. */
static double second_highest(struct days days, double per_day) {
    double levels[OUTLOOK_DAYS];
    size_t count = list_levels(days, per_day, levels);
    if (count < 2)
        return NAN;
    median(levels, count);
    return levels[count - 2];
}

/* Returns the typical distance of a day from the line or, if that is less, from a week before. */
static double noise_of(struct days days, double per_day) {
    double distances[OUTLOOK_DAYS];
    size_t count = list_levels(days, per_day, distances);
    double level = median(distances, count);
    for (size_t i = 0; i < count; i++)
        distances[i] = fabs(distances[i] - level);
    /* The factor makes it a standard deviation. */
    double from_line = 1.5 * median(distances, count);
    count = 0;
    for (int day = days.first; day + WEEK < days.end; day++)
        if (!isnan(days.peaks[day] + days.peaks[day + WEEK]))
            distances[count++] = fabs(days.peaks[day] - days.peaks[day + WEEK] - per_day * WEEK);
    return count >= WEEK ? fmin(from_line, 1.5 * median(distances, count)) : from_line;
}

/* After one step the halves are flat, and between restarts they are steeper than the whole. */
static bool rises_alike(struct days half, double per_day) {
    double own = slope_of(half).per_day;
    return own >= per_day / HALF_FACTOR && own <= per_day * HALF_FACTOR;
}

static struct outlook fit(const double *peaks, int end) {
    while (end > 0 && isnan(peaks[end - 1]))
        end--;
    struct days days = {peaks, 0, end};
    double levels[OUTLOOK_DAYS];
    if (list_levels(days, 0, levels) < MIN_DAYS)
        return no_trend;
    struct outlook outlook = slope_of(days);
    double per_day = outlook.per_day, rise = per_day * (end - 1);
    double noise = noise_of(days, per_day);
    outlook.level =
        second_highest((struct days){peaks, 0, end < 2 * WEEK ? end : 2 * WEEK}, per_day);
    /* A peak that is back where it once was has not grown, and one that has fallen no longer does.
     */
    double recent = second_highest((struct days){peaks, 0, WEEK}, 0);
    double before = second_highest((struct days){peaks, end / 2, OUTLOOK_DAYS}, 0);
    double latest = fmax(peaks[0] - peaks[WEEK], peaks[1] - peaks[WEEK + 1]);
    if (!(outlook.least_per_day > 0 && percent(rise, outlook.level) >= MIN_RISE_PCT &&
          rise >= MIN_RISE_OVER_NOISE * noise && recent - before >= rise / 8) ||
        latest < -MIN_RISE_OVER_NOISE * noise ||
        !rises_alike((struct days){peaks, 0, end / 2}, per_day) ||
        !rises_alike((struct days){peaks, end / 2, end}, per_day))
        return no_trend;
    outlook.least_per_day = fmin(outlook.least_per_day, per_day * (1 - MIN_DOUBT_PCT / 100.0));
    outlook.most_per_day = fmax(outlook.most_per_day, per_day * (1 + MIN_DOUBT_PCT / 100.0));
    return outlook;
}

/* Growth that began of late shows only in the later days. */
struct outlook outlook_of(const double peaks[OUTLOOK_DAYS]) {
    struct outlook outlook = no_trend;
    for (int days = OUTLOOK_DAYS; days >= MIN_DAYS && isnan(outlook.per_day); days /= 2)
        outlook = fit(peaks, days);
    return outlook;
}
