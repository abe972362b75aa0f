/* Only LC_CTYPE is ever taken from the environment, so printf and strtod always use `.`. */
#include "util/units.h"

#include <math.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

const char *unit_name(enum unit unit) {
    static const char *const names[] = {
        [UNIT_TEXT] = "text",   [UNIT_TIME] = "time",   [UNIT_ID] = "id",
        [UNIT_COUNT] = "count", [UNIT_BYTES] = "bytes", [UNIT_BYTES_PER_S] = "bytes/s",
        [UNIT_US] = "us",       [UNIT_S] = "s",         [UNIT_PCT] = "percent",
        [UNIT_REAL] = "number"};
    return names[unit];
}

__attribute__((format(printf, 1, 2))) static struct cell_text format_cell(const char *format, ...) {
    struct cell_text cell;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cell.text, sizeof cell.text, format, arguments);
    va_end(arguments);
    return cell;
}

static struct cell_text with_suffix(double number, const char *suffix) {
    return format_cell("%.*f%s", fabs(number) < 9.95, number, suffix);
}

static struct cell_text format_scaled(double number, double step, const char *letters) {
    size_t steps = 0;
    for (; fabs(number) >= 999.5 && letters[steps]; steps++)
        number /= step;
    if (steps == 0)
        return format_cell("%.0f", number);
    return with_suffix(number, (char[]){letters[steps - 1], '\0'});
}

static struct cell_text format_seconds(double seconds) {
    if (seconds < 99.5)
        return with_suffix(seconds, "s");
    if (seconds < 99.5 * MINUTE_S)
        return with_suffix(seconds / MINUTE_S, "m");
    return seconds < 2 * DAY_S ? with_suffix(seconds / HOUR_S, "h")
                               : with_suffix(seconds / DAY_S, "d");
}

static struct cell_text format_microseconds(double us) {
    if (us < 999.5)
        return format_cell("%.0fus", us);
    return us < 999500 ? with_suffix(us / 1e3, "ms") : format_seconds(us / 1e6);
}

static struct cell_text format_local_time(double ms) {
    time_t seconds = (time_t)(ms / 1000);
    struct cell_text cell = {"-"};
    struct tm parts;
    if (ms >= 0 && ms < TIME_RELATIVE_LIMIT_MS)
        return format_cell("+%ld:%02ld:%02ld", seconds / HOUR_S, seconds / MINUTE_S % 60,
                           seconds % 60);
    bool recent = fabs(difftime(time(NULL), seconds)) < DAY_S;
    if (localtime_r(&seconds, &parts))
        strftime(cell.text, sizeof cell.text, recent ? "%H:%M:%S" : "%m-%d %H:%M:%S", &parts);
    return cell;
}

struct cell_text unit_day_for_people(double ms) {
    struct cell_text cell = {"-"};
    if (!isfinite(ms))
        return cell;
    if (ms < TIME_RELATIVE_LIMIT_MS)
        return format_cell("+%.0fd", ms / 1000 / DAY_S);
    time_t seconds = (time_t)fmin(ms / 1000, 1e11);
    struct tm parts;
    if (localtime_r(&seconds, &parts))
        strftime(cell.text, sizeof cell.text, "%F", &parts);
    return cell;
}

struct cell_text unit_for_people(enum unit unit, double number) {
    if (!isfinite(number))
        return format_cell("-");
    switch (unit) {
    case UNIT_TIME:
        return format_local_time(number);
    case UNIT_COUNT:
        return number < 1e5 ? format_cell("%.0f", number) : format_scaled(number, 1000, "kMGTPE");
    case UNIT_BYTES:
    case UNIT_BYTES_PER_S:
        return format_scaled(number, 1024, "KMGTPE");
    case UNIT_US:
        return format_microseconds(number);
    case UNIT_S:
        return format_seconds(number);
    case UNIT_PCT:
        return with_suffix(number, "");
    default:
        return unit_for_programs(unit, number);
    }
}

struct cell_text unit_date_for_people(double time_ms) {
    struct cell_text cell = unit_for_people(UNIT_TIME, time_ms);
    struct tm parts;
    if (time_ms >= TIME_RELATIVE_LIMIT_MS && isfinite(time_ms) &&
        localtime_r(&(time_t){(time_t)(time_ms / 1000)}, &parts))
        strftime(cell.text, sizeof cell.text, "%F %T", &parts);
    return cell;
}

/* A recording has millions of numbers and times, and this is many times faster than printf. */
static char *write_digits(char *to, uint64_t number, int count) {
    static const char pairs[] = "0001020304050607080910111213141516171819"
                                "2021222324252627282930313233343536373839"
                                "4041424344454647484950515253545556575859"
                                "6061626364656667686970717273747576777879"
                                "8081828384858687888990919293949596979899";
    int left = count;
    for (; left >= 2; left -= 2, number /= 100)
        memcpy(to + left - 2, pairs + 2 * (number % 100), 2);
    if (left)
        *to = (char)('0' + number);
    return to + count;
}

static char *write_integer(char *to, int64_t number) {
    int count = 1;
    for (uint64_t limit = 10; (uint64_t)number >= limit; limit *= 10)
        count++;
    return write_digits(to, (uint64_t)number, count);
}

static char *write_iso_time(char *to, double ms) {
    static const double year_10000_ms = 253402300800000;
    if (ms < 0 || ms >= year_10000_ms)
        return to;
    time_t seconds = (time_t)ms / 1000;
    if (ms < TIME_RELATIVE_LIMIT_MS) {
        to = write_integer(stpcpy(to, "PT"), seconds);
        return stpcpy(write_digits(stpcpy(to, "."), (uint64_t)ms % 1000, 3), "S");
    }
    struct tm at;
    gmtime_r(&seconds, &at);
    const int parts[] = {
        at.tm_year + 1900,        at.tm_mon + 1, at.tm_mday, at.tm_hour, at.tm_min, at.tm_sec,
        (int)((int64_t)ms % 1000)};
    static const int digits[] = {4, 2, 2, 2, 2, 2, 3};
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++) {
        to = write_digits(to, (uint64_t)parts[i], digits[i]);
        *to++ = "--T::.Z"[i];
    }
    return to;
}

char *unit_write(char *to, enum unit unit, double number) {
    if (!isfinite(number))
        return to;
    if (unit == UNIT_TIME)
        return write_iso_time(to, number);
    if (unit == UNIT_S || unit == UNIT_PCT || (unit == UNIT_REAL && number != round(number)))
        return stpcpy(to, format_cell("%.3f", number).text);
    return number >= 0 && number < 9e18 ? write_integer(to, (int64_t)(number + 0.5))
                                        : stpcpy(to, format_cell("%.0f", number).text);
}

struct cell_text unit_for_programs(enum unit unit, double number) {
    struct cell_text cell;
    *unit_write(cell.text, unit, number) = '\0';
    return cell;
}
