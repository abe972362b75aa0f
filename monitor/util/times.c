#include "util/times.h"

#include "common/shm/segment.h"
#include "util/numbers.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

double time_now_ms(void) {
    return floor((double)vmci_clock_ns(CLOCK_REALTIME) / 1e6);
}

/* One component of a date or a time. The scan functions move `*cursor` past what they parse. */
struct part {
    int value, digits; /* `digits` is 0 for a month's name */
};

static bool scan_number(const char **cursor, struct part *part) {
    *part = (struct part){0};
    for (; isdigit((unsigned char)**cursor) && part->digits < 9; ++*cursor, part->digits++)
        part->value = part->value * 10 + (**cursor - '0');
    return part->digits;
}

static bool scan_date_part(const char **cursor, struct part *part) {
    static const char months[] = "janfebmaraprmayjunjulaugsepoctnovdec";
    if (scan_number(cursor, part))
        return true;
    for (size_t month = 0; month < 12; month++)
        if (strncasecmp(*cursor, months + 3 * month, 3) == 0) {
            while (isalpha((unsigned char)**cursor))
                ++*cursor;
            part->value = (int)month + 1;
            return true;
        }
    return false;
}

static enum time_result scan_date(const char **cursor, enum date_order *order, struct tm *date) {
    struct part parts[3];
    bool dotted = false;
    for (int i = 0; i < 3; i++) {
        if (!scan_date_part(cursor, &parts[i]))
            return TIME_INVALID;
        dotted |= i == 0 && **cursor == '.';
        *cursor += strspn(*cursor, i < 2 ? "-/., " : "T, ");
    }
    /* These are indexes into `parts`. A date with dots always has the day first. */
    int year = 2, month = 1, day = 0;
    if (parts[0].digits == 4) {
        year = 0;
        day = 2;
    } else if (parts[1].digits && !(dotted && parts[0].digits)) {
        enum date_order evident = !parts[0].digits || parts[1].value > 12 ? ORDER_MONTH_FIRST
                                  : parts[0].value > 12                   ? ORDER_DAY_FIRST
                                                                          : ORDER_UNKNOWN;
        if (evident && *order && evident != *order)
            return TIME_INVALID;
        *order = evident ? evident : *order;
        if (!*order && parts[0].value != parts[1].value)
            return TIME_AMBIGUOUS;
        day = *order == ORDER_MONTH_FIRST;
        month = !day;
    }
    date->tm_year = parts[year].value + (parts[year].digits == 2 ? 100 : -1900);
    date->tm_mon = parts[month].value - 1;
    date->tm_mday = parts[day].value;
    return date->tm_year >= 70 && date->tm_year < 8000 ? TIME_OK : TIME_INVALID;
}

static bool scan_time_of_day(const char **cursor, struct tm *parts, double *fraction_ms) {
    struct part hour, minute, second = {0}, fraction = {0};
    if (!scan_number(cursor, &hour) || *(*cursor)++ != ':' || !scan_number(cursor, &minute))
        return false;
    if (**cursor == ':' && (++*cursor, !scan_number(cursor, &second)))
        return false;
    if (second.digits && (**cursor == '.' || **cursor == ',') &&
        (++*cursor, !scan_number(cursor, &fraction)))
        return false;
    *fraction_ms = fraction.digits == 3 ? fraction.value
                                        : floor(fraction.value * 1000.0 / pow(10, fraction.digits));
    *cursor += strspn(*cursor, " ");
    bool afternoon = strncasecmp(*cursor, "pm", 2) == 0;
    if (afternoon || strncasecmp(*cursor, "am", 2) == 0) {
        hour.value = hour.value > 12 ? 24 : hour.value % 12 + 12 * afternoon;
        *cursor += 2 + strspn(*cursor + 2, " ");
    }
    parts->tm_hour = hour.value;
    parts->tm_min = minute.value;
    parts->tm_sec = second.value;
    return hour.value < 24 && minute.value < 60 && second.value < 60;
}

/* The zone must be the whole remaining text, which may be empty. */
static bool parse_zone(const char *cursor, int *offset_s) {
    *offset_s = 0;
    cursor += strncasecmp(cursor, "UTC", 3) == 0 || strncasecmp(cursor, "GMT", 3) == 0
                  ? 3
                  : *cursor == 'Z';
    if (*cursor != '+' && *cursor != '-')
        return !*cursor;
    int sign = *cursor++ == '-' ? -1 : 1;
    struct part hours, minutes = {0};
    if (!scan_number(&cursor, &hours) ||
        (*cursor == ':' && (cursor++, !scan_number(&cursor, &minutes))))
        return false;
    int total = hours.digits == 4 ? hours.value / 100 * 60 + hours.value % 100
                                  : hours.value % 100 * 60 + minutes.value % 100;
    *offset_s = sign * total * 60;
    return !*cursor && total <= 14 * 60;
}

/* Returns NAN for a day that the month does not have. The last result is cached, because a
 * recording has millions of rows and consecutive ones nearly always share a date. */
static double utc_midnight_s(const struct tm *date) {
    static _Thread_local struct tm last;
    static _Thread_local double last_s;
    if (date->tm_mday != last.tm_mday || date->tm_mon != last.tm_mon ||
        date->tm_year != last.tm_year) {
        last =
            (struct tm){.tm_year = date->tm_year, .tm_mon = date->tm_mon, .tm_mday = date->tm_mday};
        struct tm normal = last;
        last_s = (double)timegm(&normal);
        if (normal.tm_mday != last.tm_mday || normal.tm_mon != last.tm_mon)
            last_s = NAN;
    }
    return last_s;
}

/* Parses seconds or milliseconds since 1970. Their ranges do not overlap in this century. */
static enum time_result parse_unix_time(const char *text, double *ms) {
    struct parsed_number number = number_parse(text);
    double value = number.rest && !*number.rest ? number.value : NAN;
    if (value >= 1e9 && value < 4.1e9)
        value = round(value * 1000);
    if (!(value >= 1e12 && value < 4.1e12))
        return TIME_INVALID;
    *ms = value;
    return TIME_OK;
}

static enum time_result parse_relative_time(const char *text, double *ms) {
    char *unit;
    *ms = round(strtod(text, &unit) * 1000);
    return isdigit((unsigned char)*text) && strcmp(unit, "S") == 0 && *ms < TIME_RELATIVE_LIMIT_MS
               ? TIME_OK
               : TIME_INVALID;
}

/* "1:30:00", with any number of hours. */
static bool parse_uptime(const char *cursor, double *ms) {
    struct part hours, minutes, seconds;
    if (!scan_number(&cursor, &hours) || *cursor++ != ':' || !scan_number(&cursor, &minutes) ||
        *cursor++ != ':' || !scan_number(&cursor, &seconds) || *cursor)
        return false;
    *ms = hours.value * HOUR_MS + minutes.value * 60000.0 + seconds.value * 1000.0;
    return *ms < TIME_RELATIVE_LIMIT_MS;
}

enum time_result time_parse(const char *text, enum date_order *order, bool local, double *ms) {
    struct tm parts = {.tm_isdst = -1};
    const char *cursor = text;
    if (text[0] == 'P' && text[1] == 'T')
        return parse_relative_time(text + 2, ms);
    enum time_result result = scan_date(&cursor, order, &parts);
    if (result != TIME_OK)
        return result == TIME_INVALID ? parse_unix_time(text, ms) : result;
    double fraction_ms = 0, seconds = utc_midnight_s(&parts);
    int offset_s = 0;
    if (!*cursor)
        result = TIME_DATE_ONLY;
    else if (!scan_time_of_day(&cursor, &parts, &fraction_ms) || !parse_zone(cursor, &offset_s))
        return TIME_INVALID;
    if (isnan(seconds))
        return TIME_INVALID;
    seconds += parts.tm_hour * 3600 + parts.tm_min * 60 + parts.tm_sec - offset_s;
    *ms = (local && !*cursor ? (double)mktime(&parts) : seconds) * 1000 + fraction_ms;
    return result;
}

bool time_parse_argument(const char *text, double reference, double *ms) {
    double seconds, fraction_ms;
    bool forward = *text == '+';
    if (forward && parse_uptime(text + 1, ms))
        return true;
    if (strncmp(text, "PT", 2) == 0)
        return parse_relative_time(text + 2, ms) == TIME_OK;
    if (*text && isalpha((unsigned char)text[strlen(text) - 1]) &&
        quantity_parse(text + (forward || *text == '-'), UNIT_S, &seconds, &(struct error){0})) {
        *ms = reference + (forward ? 1000 : -1000) * seconds;
        return true;
    }
    time_t day = isfinite(reference) ? (time_t)(reference / 1000) : time(NULL);
    struct tm parts;
    const char *cursor = text;
    if (localtime_r(&day, &parts) && scan_time_of_day(&cursor, &parts, &fraction_ms) && !*cursor) {
        parts.tm_isdst = -1;
        *ms = (double)mktime(&parts) * 1000 + fraction_ms;
        return true;
    }
    enum time_result result = time_parse(text, &(enum date_order){ORDER_UNKNOWN}, true, ms);
    return result == TIME_OK || result == TIME_DATE_ONLY;
}
