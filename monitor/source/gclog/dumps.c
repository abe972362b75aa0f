#include "source/gclog/dumps.h"

#include "common/hotspot/gclog_tokens.h"

/* It reads: Heap Dump (before full gc) 2049.008ms */
void dumps_read(struct dumps *dumps, uint64_t time_ns, const char *message) {
    uint64_t length_ns;
    if (take(&message, "Heap Dump (") && take_through(&message, " full gc) ") &&
        take_duration(&message, &length_ns) && length_ns <= time_ns)
        dumps->latest[dumps->count++ % DUMPS_KEPT] =
            (struct dump){time_ns - length_ns / 2, length_ns};
}

/* It goes by the middle, because a line's time is rounded. */
uint64_t dumps_ns_within(const struct dumps *dumps, uint64_t start_ns, uint64_t end_ns) {
    uint64_t sum_ns = 0;
    for (const struct dump *dump = dumps->latest; dump < dumps->latest + DUMPS_KEPT; dump++)
        if (dump->middle_ns > start_ns && dump->middle_ns < end_ns)
            sum_ns += dump->length_ns;
    return sum_ns;
}
