/* Finds the trend of a daily peak over weeks. docs/planning.md explains the method. */
#ifndef ANALYSIS_OUTLOOK_H
#define ANALYSIS_OUTLOOK_H

enum {
    OUTLOOK_DAYS = 56
};

/* All is NAN if there are too few days, or no rise beyond the noise. */
struct outlook {
    double level; /* the peak of a busy day, today */
    double per_day, least_per_day, most_per_day;
};

/* `peaks[n]` is that of n days ago, or NAN. */
struct outlook outlook_of(const double peaks[OUTLOOK_DAYS]);

#endif
