#include "source/gclog/prefix.h"

#include "common/hotspot/gclog_tokens.h"

#include <ctype.h>
#include <stdlib.h>

/* Returns the character of the escape at *at, and moves to its last byte. GC lines are ASCII. */
static char unescape(const char **at) {
    if (**at != 'u')
        return (char)(**at == 'n' || **at == 'r' || **at == 't' ? ' ' : **at);
    char digits[5] = "";
    for (size_t i = 0; i < 4 && isxdigit((unsigned char)(*at)[1]); i++)
        digits[i] = *++*at;
    long code = strtol(digits, NULL, 16);
    return (char)(code >= ' ' && code <= '~' ? code : '?');
}

static void unquote(char *text) {
    char *to = text;
    for (const char *from = text; *from && *from != '"'; from++) {
        bool is_escape = *from == '\\' && from[1];
        from += is_escape;
        *to++ = (char)(is_escape ? unescape(&from) : *from);
    }
    while (to > text && to[-1] == ' ')
        to--;
    *to = '\0';
}

/* Docker's json-file, and `journalctl -o json`. A quote inside a value is escaped, so a key cannot
 * be found there. */
static char *remove_json(char *line, struct stamp *stamp, struct writer *writer) {
    const char *text = line, *at = line;
    uint64_t number;
    if (!take_through(&text, "\"log\":\"") && !take_through(&text, "\"MESSAGE\":\""))
        return line;
    if (take_through(&at, "\"time\":\"") && stamp_take_date(&at, &number))
        stamp_set(stamp, STAMP_RECEIVED, number);
    at = line;
    if (take_through(&at, "\"__REALTIME_TIMESTAMP\":\"") && take_number(&at, &number))
        stamp_set(stamp, STAMP_RECEIVED, number * 1000);
    at = line;
    if (take_through(&at, "\"_PID\":\""))
        take_number(&at, &writer->pid);
    unquote(line + (text - line));
    return line + (text - line);
}

/* "[pod/shop-5d8f/app] " from `kubectl logs --prefix`, or "shop-1  | " from `docker compose`. */
static void take_container(const char **at, struct writer *writer) {
    const char *name = *at;
    bool is_pod = take(&name, "[pod/");
    size_t length = strcspn(name, is_pod ? "/] " : " ");
    const char *rest = name + length;
    rest += strspn(rest, " ");
    if (!length || !(is_pod ? take_through(&rest, "]") : take(&rest, "|")))
        return;
    take(&rest, " ");
    writer->name = name;
    writer->name_length = length;
    writer->key_length = is_pod ? strcspn(name, "]") : length;
    *at = rest;
}

/* "Dec 25 11:18:12 ", which has no year and so gives no date. */
static bool take_syslog_time(const char **at) {
    const char *rest = *at;
    uint64_t number;
    if (!isupper((unsigned char)*rest) || strnlen(rest, 4) < 4 || rest[3] != ' ')
        return false;
    rest += 3 + strspn(rest + 3, " ");
    if (!take_number(&rest, &number) || !take(&rest, " ") || !take_number(&rest, &number) ||
        !take(&rest, ":") || !take_number(&rest, &number) || !take(&rest, ":") ||
        !take_billionths(&rest, &number) || !take(&rest, " "))
        return false;
    *at = rest;
    return true;
}

/* "web1 java[1234]: " */
static void take_syslog_writer(const char **at, struct writer *writer) {
    struct writer found = {.host = *at, .host_length = strcspn(*at, " [:")};
    const char *rest = *at + found.host_length;
    if (!found.host_length || !take(&rest, " "))
        return;
    found.name = rest;
    rest += found.key_length = found.name_length = strcspn(rest, " [:");
    if (!found.name_length || !take(&rest, "[") || !take_number(&rest, &found.pid) ||
        !take(&rest, "]:"))
        return;
    take(&rest, " ");
    *writer = found;
    *at = rest;
}

static void remove_colours(char *line) {
    char *to = strchr(line, '\033');
    for (const char *from = to; from && (*to = *from);) {
        size_t length =
            from[0] == '\033' && from[1] == '[' ? 2 + strspn(from + 2, "0123456789;") : 0;
        bool is_colour = length && from[length] == 'm';
        from += is_colour ? length + 1 : 1;
        to += !is_colour;
    }
}

char *prefix_remove(char *line, struct stamp *stamp, struct writer *writer) {
    remove_colours(line);
    if (line[0] == '{' && line[1] == '"')
        return remove_json(line, stamp, writer);
    const char *at = line;
    take_container(&at, writer);
    /* JDK 8 puts a colon after its own date. */
    const char *after_date = at;
    uint64_t date_ns;
    if (stamp_take_date(&after_date, &date_ns) && (!*after_date || take(&after_date, " "))) {
        stamp_set(stamp, STAMP_RECEIVED, date_ns);
        at = after_date;
        if (!take(&at, "stdout F ") && !take(&at, "stderr F "))
            take_syslog_writer(&at, writer);
    } else if (take_syslog_time(&at)) {
        take_syslog_writer(&at, writer);
    }
    return line + (at - line);
}
