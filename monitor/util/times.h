/* Reads the wall clock, and parses dates and times. All times are in milliseconds since 1970,
 * or relative as units.h says. */
#ifndef UTIL_TIMES_H
#define UTIL_TIMES_H

#include "util/units.h"

#include <stdbool.h>

#define HOUR_MS (HOUR_S * 1000.0)
#define DAY_MS (24 * HOUR_MS)

double time_now_ms(void);

enum date_order {
    ORDER_UNKNOWN,
    ORDER_DAY_FIRST,
    ORDER_MONTH_FIRST
};

enum time_result {
    TIME_OK,
    TIME_INVALID,
    TIME_DATE_ONLY, /* the result is that day's midnight */
    TIME_AMBIGUOUS  /* as 01/02/2026 is while the order is unknown */
};

/* Parses a date with a time of day, a Unix time, or a relative one as PT7.096S. A date whose order
 * is evident sets `order`. A time without a zone is in UTC unless `local` is set. */
enum time_result time_parse(const char *text, enum date_order *order, bool local, double *ms);

/* Parses what a user types: a date and time, local unless it has a zone; a time of day on the day
 * of `reference`; or a duration such as 2h, counted back from `reference`, or forward after a +.
 * +1:30:00 is a relative time. */
bool time_parse_argument(const char *text, double reference, double *ms);

#define TIME_ARGUMENT_FORMS "2026-12-25 11:30, 11:30:15, or 2h for two hours earlier"

#endif
