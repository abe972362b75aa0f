#include "source/gclog/line.h"

#include "common/hotspot/gclog_tokens.h"
#include "source/gclog/jdk8_parser.h"
#include "util/times.h"

static bool take_tag(const char *at, const char *tag) {
    return take(&at, tag) && (*at == ',' || *at == ' ' || *at == ']');
}

static bool has_gc_tags(const char *tags) {
    return take_tag(tags, "gc") || take_tag(tags, "safepoint");
}

/* Returns false for a number with no unit of time. */
static bool take_time(const char **at, struct stamp *stamp) {
    uint64_t number, fraction;
    if (stamp_take_date(at, &number)) {
        stamp_set(stamp, STAMP_DATE, number);
        return true;
    }
    if (!take_number(at, &number))
        return false;
    fraction = take_fraction(at);
    if (take(at, "s"))
        stamp_set(stamp, STAMP_UPTIME, number * 1000000000 + fraction);
    else if (take(at, "ms"))
        stamp_set(stamp, (double)number < TIME_RELATIVE_LIMIT_MS ? STAMP_UPTIME : STAMP_DATE,
                  number * 1000000);
    /* Of two, the second is uptimenanos. */
    else if (take(at, "ns"))
        stamp_set(stamp, stamp_has(stamp, STAMP_NANOS) ? STAMP_UPTIME : STAMP_NANOS, number);
    else
        return false;
    return true;
}

static bool take_level(const char **at, struct log_line *line) {
    line->is_debug = take(at, "debug") || take(at, "trace");
    return line->is_debug || take(at, "info") || take(at, "warning") || take(at, "error");
}

static bool take_close(const char **at) {
    while (**at == ' ')
        ++*at;
    return take(at, "]");
}

/* The order is fixed: times, host name, pid, thread id, level, tags. Any may be missing. Returns
 * false, and leaves the line alone, unless they include a time, a level or the tags of a GC. */
static bool take_decorators(const char **start, struct log_line *line) {
    struct log_line found = {.stamp = line->stamp, .writer = line->writer, .is_decorated = true};
    const char *at = *start;
    uint64_t numbers[2];
    size_t number_count = 0;
    bool has_time = false, has_level = false;
    while (!found.tags && take(&at, "[")) {
        const char *word = at;
        if (is_digit(*word) && take_time(&at, &found.stamp) && take_close(&at)) {
            has_time = true;
            continue;
        }
        at = word;
        if (!has_level && take_level(&at, &found) && take_close(&at)) {
            has_level = true;
            continue;
        }
        at = word;
        if (number_count < 2 && take_number(&at, &numbers[number_count]) && take_close(&at)) {
            number_count++;
            continue;
        }
        at = word + strcspn(word, " ][");
        size_t length = (size_t)(at - word);
        if (!take_close(&at))
            return false;
        if (has_level || number_count || has_gc_tags(word) || memchr(word, ',', length)) {
            found.tags = word;
        } else {
            found.writer.host = word;
            found.writer.host_length = length;
        }
    }
    if (!(has_time || has_level || (found.tags && has_gc_tags(found.tags))) || (*at && *at != ' '))
        return false;
    /* A single number may be the thread's. */
    if (number_count == 2)
        found.writer.pid = numbers[0];
    *line = found;
    *start = at + (*at == ' ');
    return true;
}

/* The JVM's line may follow a program's that had no newline, or a prefix that we do not know. */
static void find_decorators(const char **message, struct log_line *line) {
    for (const char *at = *message; (at = strchr(at, '[')); at++) {
        struct log_line found = *line;
        const char *rest = at;
        if (take_decorators(&rest, &found)) {
            *line = found;
            *message = rest;
            return;
        }
    }
}

static bool is_safepoint(const char *at) {
    return take(&at, "Safepoint \"") || take(&at, "Entering safepoint region: ");
}

static void classify(struct log_line *line) {
    const char *at = line->message;
    line->has_id = take_gc_id(&at, &line->id);
    line->after_id = line->has_id ? at : line->message;
    enum log_format starts = line->has_id ? FORMAT_UNPROVED : startup_format(line->message);
    line->is_startup = starts != FORMAT_UNPROVED;
    if (line->is_startup)
        line->format = starts;
    /* A program may begin its own lines with "[gc]". */
    else if (line->has_id || is_safepoint(line->message) ||
             (line->tags && has_gc_tags(line->tags) && line->stamp.kinds & ~(1U << STAMP_RECEIVED)))
        line->format = FORMAT_UNIFIED;
    else if (!line->is_decorated && jdk8_recognise(line->message, &line->stamp))
        line->format = FORMAT_JDK_8;
}

void log_line_parse(char *text, struct log_line *line) {
    /* A byte-order mark, in any encoding. */
    while ((unsigned char)*text >= 0x80)
        text++;
    const char *message = text;
    *line = (struct log_line){0};
    if (*text != '[' || !take_decorators(&message, line) || *message == '[') {
        *line = (struct log_line){0};
        message = prefix_remove(text, &line->stamp, &line->writer);
        find_decorators(&message, line);
        /* A supervisor may put a date of its own in brackets. */
        if (line->is_decorated && *message == '[')
            take_decorators(&message, line);
    }
    line->message = message;
    classify(line);
}
