/* The heap dumps of -XX:+HeapDumpBeforeFullGC and -XX:+HeapDumpAfterFullGC, which most collectors
 * count as part of the GC's pause. */
#ifndef SOURCE_GCLOG_DUMPS_H
#define SOURCE_GCLOG_DUMPS_H

#include <stddef.h>
#include <stdint.h>

enum {
    /* A GC has up to two, and its cycle may be complete only after the next GC's. */
    DUMPS_KEPT = 8
};

/* Start with zeros. */
struct dumps {
    struct dump {
        uint64_t middle_ns, length_ns;
    } latest[DUMPS_KEPT];
    size_t count;
};

/* Notes the dump, if the text after a line's GC id tells of its end. */
void dumps_read(struct dumps *dumps, uint64_t time_ns, const char *message);

/* Returns how long the dumps in that span took. */
uint64_t dumps_ns_within(const struct dumps *dumps, uint64_t start_ns, uint64_t end_ns);

#endif
