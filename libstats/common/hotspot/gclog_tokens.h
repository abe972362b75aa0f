/* The tokens of HotSpot's GC logs. Each take_* function moves *at past what it matched. The first
 * two leave it alone if they fail. They are inline so that a literal's length is a constant. */
#ifndef COMMON_HOTSPOT_GCLOG_TOKENS_H
#define COMMON_HOTSPOT_GCLOG_TOKENS_H

#include "common/shm/metrics.h"

#include <string.h>

static inline bool take(const char **at, const char *literal) {
    size_t length = strlen(literal);
    if (**at != *literal || strncmp(*at, literal, length) != 0)
        return false;
    *at += length;
    return true;
}

static inline bool take_through(const char **at, const char *literal) {
    const char *found = strstr(*at, literal);
    if (found)
        *at = found + strlen(literal);
    return found;
}

static inline bool is_digit(char character) {
    return character >= '0' && character <= '9';
}

static inline bool take_number(const char **at, uint64_t *number) {
    if (!is_digit(**at))
        return false;
    for (*number = 0; is_digit(**at); ++*at)
        *number = *number * 10 + (uint64_t)(**at - '0');
    return true;
}

/* Skips whatever comes before the next number. */
static inline bool take_next_number(const char **at, uint64_t *number) {
    *at += strcspn(*at, "0123456789");
    return take_number(at, number);
}

/* Returns the billionths of ".608", or 0 if no fraction follows. The JVM writes its locale's
 * decimal mark, which may be a comma or an Arabic one. */
static inline uint64_t take_fraction(const char **at) {
    const char *digits = *at;
    uint64_t billionths = 0;
    if (!(take(&digits, ".") || take(&digits, ",") || take(&digits, "\u066b")) ||
        !is_digit(*digits))
        return 0;
    for (uint64_t place = 100000000; is_digit(*digits); digits++, place /= 10)
        billionths += place * (uint64_t)(*digits - '0');
    *at = digits;
    return billionths;
}

/* "5.608" gives 5608000000. */
static inline bool take_billionths(const char **at, uint64_t *billionths) {
    if (!take_number(at, billionths))
        return false;
    *billionths = *billionths * 1000000000 + take_fraction(at);
    return true;
}

/* "17M", "503K", "0.0B" or "12.8G" */
static inline bool take_bytes(const char **at, uint64_t *bytes) {
    static const char units[] = "BKMG";
    if (!take_number(at, bytes))
        return false;
    uint64_t billionths = take_fraction(at);
    const char *unit = **at ? strchr(units, **at) : NULL;
    if (!unit)
        return false;
    ++*at;
    int shift = 10 * (int)(unit - units);
    *bytes = (*bytes << shift) + (billionths << shift) / 1000000000;
    return true;
}

/* "5.608ms", "0.419 ms", "0.0000072 seconds", "0.0039925 secs" or "0.01s" */
static inline bool take_duration(const char **at, uint64_t *ns) {
    if (!take_billionths(at, ns))
        return false;
    if (take(at, "ms") || take(at, " ms")) {
        *ns /= 1000;
        return true;
    }
    return take(at, " seconds") || take(at, " secs") || take(at, "s");
}

/* "17M->4M(61M)" or "503K(43712K)->1921K(43712K)": before, after and committed. */
static inline bool take_sizes(const char **at, uint64_t sizes[3]) {
    uint64_t committed_before;
    return take_bytes(at, &sizes[0]) &&
           (!take(at, "(") || (take_bytes(at, &committed_before) && take(at, ")"))) &&
           take(at, "->") && take_bytes(at, &sizes[1]) && take(at, "(") &&
           take_bytes(at, &sizes[2]) && take(at, ")");
}

static inline bool take_space_sizes(const char **at, struct vmc_cycle *cycle,
                                    enum vmc_space space) {
    uint64_t sizes[3];
    const char *first_end = *at + strcspn(*at, "(-");
    if (!take_sizes(at, sizes))
        return false;
    for (int i = 0; i < 3; i++)
        VMC_SET(cycle, VMC_BEFORE(space) + i, sizes[i]);
    /* In the shorter form, metaspace's last size is only what has been reserved. */
    if (space == VMC_META && *first_end == '-')
        VMC_FORGET(cycle, VMC_META_COMMITTED_BYTES);
    return true;
}

/* "(System.gc()) ": a cause may contain parentheses. */
static inline void take_cause(const char **at, struct vmc_cycle *cycle) {
    size_t length = 0;
    for (int depth = 0; (*at)[length] && (length == 0 || depth > 0); length++)
        depth += ((*at)[length] == '(') - ((*at)[length] == ')');
    if (**at != '(' || length < 2)
        return;
    memcpy(cycle->cause, *at + 1,
           length - 2 < sizeof cycle->cause ? length - 2 : sizeof cycle->cause - 1);
    *at += length;
    take(at, " ");
}

/* Returns the kind's VMC_*_DISCOVERED metric, which its VMC_*_CLEARED follows, or 0. */
static inline int take_reference_kind(const char **at) {
    return take(at, "Soft")      ? VMC_SOFT_DISCOVERED
           : take(at, "Weak")    ? VMC_WEAK_DISCOVERED
           : take(at, "Final")   ? VMC_FINAL_DISCOVERED
           : take(at, "Phantom") ? VMC_PHANTOM_DISCOVERED
                                 : 0;
}

/* "GC(12) " */
static inline bool take_gc_id(const char **at, uint64_t *id) {
    return take(at, "GC(") && take_number(at, id) && take(at, ") ");
}

#endif
