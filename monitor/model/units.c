/* Only LC_CTYPE is ever taken from the environment, so printf and strtod always use `.`. */
#include "model/units.h"

#include <math.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum {
    MINUTE_S = 60,
    HOUR_S = 3600,
    DAY_S = 86400
};

const char *unit_name(enum unit unit) {
    static const char *const names[] = {
        [UNIT_TEXT] = "text",   [UNIT_TIME] = "time",   [UNIT_ID] = "id",
        [UNIT_COUNT] = "count", [UNIT_BYTES] = "bytes", [UNIT_BYTES_PER_S] = "bytes/s",
        [UNIT_US] = "us",       [UNIT_S] = "s",         [UNIT_PCT] = "percent",
        [UNIT_REAL] = "number"};
    return names[unit];
}

__attribute__((format(printf, 1, 2))) static struct figure figure_of(const char *format, ...) {
    struct figure figure;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(figure.text, sizeof figure.text, format, arguments);
    va_end(arguments);
    return figure;
}

static struct figure with_suffix(double number, const char *suffix) {
    return figure_of("%.*f%s", fabs(number) < 9.95, number, suffix);
}

static struct figure scaled(double number, double step, const char *letters) {
    size_t steps = 0;
    for (; fabs(number) >= 999.5 && letters[steps]; steps++)
        number /= step;
    if (steps == 0)
        return figure_of("%.0f", number);
    return with_suffix(number, (char[]){letters[steps - 1], '\0'});
}

static struct figure span(double seconds) {
    if (seconds < 99.5)
        return with_suffix(seconds, "s");
    if (seconds < 99.5 * MINUTE_S)
        return with_suffix(seconds / MINUTE_S, "m");
    return seconds < 2 * DAY_S ? with_suffix(seconds / HOUR_S, "h")
                               : with_suffix(seconds / DAY_S, "d");
}

static struct figure short_span(double us) {
    if (us < 999.5)
        return figure_of("%.0fus", us);
    return us < 999500 ? with_suffix(us / 1e3, "ms") : span(us / 1e6);
}

static struct figure local_time(double ms) {
    time_t seconds = (time_t)(ms / 1000);
    struct figure figure = {"-"};
    struct tm parts;
    bool recent = fabs(difftime(time(NULL), seconds)) < DAY_S;
    if (localtime_r(&seconds, &parts))
        strftime(figure.text, sizeof figure.text, recent ? "%H:%M:%S" : "%m-%d %H:%M:%S", &parts);
    return figure;
}

struct figure unit_for_people(enum unit unit, double number) {
    if (!isfinite(number))
        return figure_of("-");
    switch (unit) {
    case UNIT_TIME:
        return local_time(number);
    case UNIT_COUNT:
        return number < 1e5 ? figure_of("%.0f", number) : scaled(number, 1000, "kMGTPE");
    case UNIT_BYTES:
    case UNIT_BYTES_PER_S:
        return scaled(number, 1024, "KMGTPE");
    case UNIT_US:
        return short_span(number);
    case UNIT_S:
        return span(number);
    case UNIT_PCT:
        return with_suffix(number, "");
    default:
        return unit_for_programs(unit, number);
    }
}

static struct figure iso_time(double ms) {
    time_t seconds = (time_t)(ms / 1000);
    struct tm parts;
    if (!gmtime_r(&seconds, &parts))
        return (struct figure){""};
    return figure_of("%04d-%02d-%02dT%02d:%02d:%02d.%03dZ", parts.tm_year + 1900, parts.tm_mon + 1,
                     parts.tm_mday, parts.tm_hour, parts.tm_min, parts.tm_sec, (int)fmod(ms, 1000));
}

/* Most of what a recording holds, and many times quicker than printf. */
static struct figure whole_number(uint64_t number) {
    struct figure figure;
    char digits[2 * sizeof figure.text] = "", *first = digits + sizeof figure.text;
    do
        *--first = (char)('0' + number % 10);
    while (number /= 10);
    memcpy(figure.text, first, sizeof figure.text);
    return figure;
}

struct figure unit_for_programs(enum unit unit, double number) {
    if (!isfinite(number))
        return (struct figure){""};
    if (unit == UNIT_TIME)
        return iso_time(number);
    if (unit == UNIT_S || unit == UNIT_PCT || (unit == UNIT_REAL && number != round(number)))
        return figure_of("%.3f", number);
    return number >= 0 && number < 9e18 ? whole_number((uint64_t)(number + 0.5))
                                        : figure_of("%.0f", number);
}
