/* Finds the GCs that a log lacks, from the ids that it has. */
#ifndef SOURCE_GCLOG_GC_IDS_H
#define SOURCE_GCLOG_GC_IDS_H

#include <stdbool.h>
#include <stdint.h>

enum {
    /* Overlapping cycles log their first lines out of order by up to this many ids. */
    GC_IDS_MAX_STEP = 3
};

/* Start with zeros. */
struct gc_ids {
    /* The caller keeps these two up to date. */
    bool counts_gaps;
    bool are_sparse; /* some go to GCs that never run, as with CMS and on JDK 8 */

    bool has_any;
    uint64_t first, highest, missing;
    uint64_t second;  /* the first that was higher than `first`, or 0 */
    uint64_t awaited; /* a bit for the highest and for each before it, set if it may still come */
    bool follows_gap; /* the latest gap was wide. The caller clears this */
};

void gc_ids_add(struct gc_ids *ids, uint64_t id);

/* Whether `later` begins where `earlier` ends. */
bool gc_ids_follow(const struct gc_ids *later, const struct gc_ids *earlier);

/* Counts those that are still awaited, except the last: the log may have been cut before it. */
void gc_ids_finish(struct gc_ids *ids);

#endif
