#include "source/gclog/stamp.h"

#include "common/hotspot/gclog_tokens.h"
#include "common/shm/layout.h"
#include "util/times.h"

#include <math.h>
#include <stdlib.h>

#define FIRST_NS (UINT64_C(1) << 60)

enum {
    MIN_STEP_NS = 2000000,
    MAX_LATE_S = 5
};

void stamp_set(struct stamp *stamp, enum stamp_kind kind, uint64_t ns) {
    static const uint64_t longest_uptime_ns = (uint64_t)TIME_RELATIVE_LIMIT_MS * 1000000;
    if (ns >= (kind == STAMP_UPTIME ? longest_uptime_ns : UINT64_C(1) << 62))
        return;
    stamp->ns[kind] = ns;
    stamp->kinds |= 1U << kind;
}

static size_t zone_length(const char *zone) {
    if (*zone == 'Z')
        return 1;
    if ((*zone != '+' && *zone != '-') || !is_digit(zone[1]) || !is_digit(zone[2]))
        return 0;
    const char *minutes = zone + 3 + (zone[3] == ':');
    return is_digit(minutes[0]) && is_digit(minutes[1]) ? (size_t)(minutes + 2 - zone) : 0;
}

/* A log has millions of dates, and nearly each is in the same minute as the one before. */
bool stamp_take_date(const char **at, uint64_t *unix_ns) {
    enum {
        MINUTE_LENGTH = sizeof "2026-12-25T11:18" - 1
    };
    static char minute[sizeof "2026-12-25T11:18+01:00"];
    static double minute_ms = NAN;
    const char *text = *at, *zone = text + MINUTE_LENGTH + 1;
    uint64_t second_ns;
    if (!is_digit(*text) || strnlen(text, MINUTE_LENGTH + 1) <= MINUTE_LENGTH || text[4] != '-' ||
        text[10] != 'T' || text[MINUTE_LENGTH] != ':' || !take_billionths(&zone, &second_ns))
        return false;
    size_t length = zone_length(zone);
    if (memcmp(minute, text, MINUTE_LENGTH) != 0 || minute[MINUTE_LENGTH + length] ||
        memcmp(minute + MINUTE_LENGTH, zone, length) != 0) {
        memset(minute, 0, sizeof minute);
        memcpy(minute, text, MINUTE_LENGTH);
        memcpy(minute + MINUTE_LENGTH, zone, length);
        if (time_parse(minute, &(enum date_order){ORDER_UNKNOWN}, true, &minute_ms) != TIME_OK)
            minute_ms = NAN;
    }
    if (!(minute_ms >= 0 && minute_ms < 0x1p42) || second_ns > 61 * VMC_NS_PER_S)
        return false;
    *unix_ns = (uint64_t)minute_ms * 1000000 + second_ns;
    *at = zone + length;
    return true;
}

/* A line may have been received long after it was written, so that date counts only in a log that
 * has no other. */
static unsigned usable_kinds(const struct log_clock *clock, const struct stamp *stamp) {
    static const unsigned received = 1U << STAMP_RECEIVED;
    return clock->zero.kinds & ~received ? stamp->kinds & ~received : stamp->kinds;
}

static void move_to(struct log_clock *clock, uint64_t ns) {
    clock->now_ns = ns;
    clock->first_ns = clock->first_ns ? clock->first_ns : ns;
    clock->latest_ns = ns > clock->latest_ns ? ns : clock->latest_ns;
}

void log_clock_set(struct log_clock *clock, const struct stamp *stamp) {
    unsigned usable = usable_kinds(clock, stamp), known = usable & clock->zero.kinds;
    if (!usable)
        return;
    /* A kind that is new, as after `jcmd VM.log`, goes on from the time so far. */
    int best = __builtin_ctz(usable);
    bool is_new = !stamp_has(&clock->zero, best);
    if (is_new)
        clock->zero.ns[best] = (clock->now_ns ? clock->now_ns : FIRST_NS) - stamp->ns[best];
    if (is_new && known) {
        int old = __builtin_ctz(known);
        clock->zero.ns[best] = clock->zero.ns[old] + stamp->ns[old] - stamp->ns[best];
    }
    /* The wall clock was set back, and no line is late by this much. */
    if (best >= STAMP_DATE && !is_new && log_clock_lead_s(clock, stamp) < -MAX_LATE_S)
        clock->zero.ns[best] = clock->latest_ns - stamp->ns[best];
    move_to(clock, clock->zero.ns[best] + stamp->ns[best]);
    /* Each date counts, since the wall clock may have been stepped. But stamps are cut to whole
     * milliseconds, and that must not move a GC across --since or --until. */
    for (int kind = best + 1; kind < STAMP_KINDS; kind++) {
        uint64_t zero_ns = clock->now_ns - stamp->ns[kind];
        bool has_moved = kind != STAMP_RECEIVED &&
                         llabs((int64_t)(zero_ns - clock->zero.ns[kind])) >= MIN_STEP_NS;
        if (stamp_has(stamp, kind) && (has_moved || is_new || !stamp_has(&clock->zero, kind)))
            clock->zero.ns[kind] = zero_ns;
    }
    clock->zero.kinds |= stamp->kinds;
}

void log_clock_advance(struct log_clock *clock, uint64_t ns) {
    if (!clock->now_ns)
        move_to(clock, FIRST_NS);
    move_to(clock, clock->now_ns + ns);
}

double log_clock_lead_s(const struct log_clock *clock, const struct stamp *stamp) {
    unsigned known = usable_kinds(clock, stamp) & clock->zero.kinds;
    if (!known)
        return NAN;
    int best = __builtin_ctz(known);
    return (double)(int64_t)(clock->zero.ns[best] + stamp->ns[best] - clock->latest_ns) / 1e9;
}

uint64_t log_clock_origin_ns(const struct log_clock *clock) {
    return stamp_has(&clock->zero, STAMP_UPTIME) ? clock->zero.ns[STAMP_UPTIME] : clock->first_ns;
}

uint64_t log_clock_unix_offset_ns(const struct log_clock *clock) {
    if (!log_clock_has_date(clock))
        return -log_clock_origin_ns(clock);
    return -clock->zero.ns[stamp_has(&clock->zero, STAMP_DATE) ? STAMP_DATE : STAMP_RECEIVED];
}
