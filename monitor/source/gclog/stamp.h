/* The times that a log's lines carry, and the one steady clock that they are converted to. */
#ifndef SOURCE_GCLOG_STAMP_H
#define SOURCE_GCLOG_STAMP_H

#include <stdbool.h>
#include <stdint.h>

/* The best comes first. */
enum stamp_kind {
    STAMP_UPTIME,
    STAMP_NANOS, /* since the JVM's start or the host's: the log does not say which */
    STAMP_DATE,
    STAMP_RECEIVED, /* the date at which journald or a container runtime got the line */
    STAMP_KINDS
};

struct stamp {
    unsigned kinds; /* a bit for each that the line has */
    uint64_t ns[STAMP_KINDS];
};

static inline bool stamp_has(const struct stamp *stamp, enum stamp_kind kind) {
    return stamp->kinds >> kind & 1;
}

/* Ignores a value that no JVM could have written. */
void stamp_set(struct stamp *stamp, enum stamp_kind kind, uint64_t ns);

/* Parses "2026-12-25T11:18:12.187+0100", with any fraction and any form of the zone. It leaves *at
 * alone if it fails. */
bool stamp_take_date(const char **at, uint64_t *unix_ns);

/* Start with zeros. It counts nanoseconds from an arbitrary point far in the past. */
struct log_clock {
    uint64_t now_ns;              /* of the latest stamp; 0 before the first */
    uint64_t first_ns, latest_ns; /* the first and the highest that now_ns has been */
    struct stamp zero;            /* for each kind seen, the time at which it would read 0 */
};

void log_clock_set(struct log_clock *clock, const struct stamp *stamp);

/* For a log without stamps, whose pauses are then all that takes time. */
void log_clock_advance(struct log_clock *clock, uint64_t ns);

/* Returns how many seconds the stamp is after latest_ns, or NAN if the two cannot be compared. */
double log_clock_lead_s(const struct log_clock *clock, const struct stamp *stamp);

static inline bool log_clock_has_date(const struct log_clock *clock) {
    return stamp_has(&clock->zero, STAMP_DATE) || stamp_has(&clock->zero, STAMP_RECEIVED);
}

/* Returns when the JVM started if the stamps tell, and else the first time. */
uint64_t log_clock_origin_ns(const struct log_clock *clock);

/* Adding this to a time gives its date or, without dates, the time since the origin. */
uint64_t log_clock_unix_offset_ns(const struct log_clock *clock);

#endif
