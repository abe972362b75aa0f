/* Defines the units of fields, and formats their numbers for people and for programs. */
#ifndef UTIL_UNITS_H
#define UTIL_UNITS_H

#include <stdbool.h>
#include <stddef.h>

enum {
    MINUTE_S = 60,
    HOUR_S = 60 * MINUTE_S,
    DAY_S = 24 * HOUR_S
};

/* Ten years. A time below this counts from a VM's start, as in a log without dates. */
#define TIME_RELATIVE_LIMIT_MS (3650.0 * DAY_S * 1000)

enum unit {
    UNIT_TEXT,
    UNIT_TIME, /* milliseconds since 1970 */
    UNIT_ID,
    UNIT_COUNT,
    UNIT_BYTES,
    UNIT_BYTES_PER_S,
    UNIT_US,
    UNIT_S,
    UNIT_PCT,
    UNIT_REAL /* another field of the row gives the unit */
};

/* Returned by value, so that a formatted number can be an argument of printf. */
struct cell_text {
    char text[40];
};

const char *unit_name(enum unit unit);

/* Formats a short, scaled number such as 49M or 5.6ms, or `-` if unknown. Times are local. */
struct cell_text unit_for_people(enum unit unit, double number);
/* Formats the local day of a time, as 2026-12-25, or a relative time as +12d. */
struct cell_text unit_day_for_people(double ms);
/* Formats a time for people, with its date unless it is relative. */
struct cell_text unit_date_for_people(double time_ms);
/* Formats an unscaled number with a decimal point, or nothing if unknown. Times are ISO 8601 UTC.
 */
struct cell_text unit_for_programs(enum unit unit, double number);
/* Like unit_for_programs, but writes to `to`, which must hold a struct cell_text. It returns the
 * end of the text, and may not add a NUL. */
char *unit_write(char *to, enum unit unit, double number);

#endif
