/* Keeps what findings quote of single cycles, because most readers keep no history. */
#ifndef MODEL_NOTABLE_CYCLES_H
#define MODEL_NOTABLE_CYCLES_H

#include "model/tables.h"

/* A GC with a pause of VMC_LONG_PAUSE_NS or more. */
struct long_pause {
    double end_time, longest_us;
    double pause_us, cpu_us, major_faults; /* of all its pauses */
    double dump_us;                        /* the part that a GC log shows to be a heap dump */
    enum vmc_cycle_type type;
    const char *cause; /* the VM owns it */
};

enum {
    NOTABLE_PURGES = 3
};

/* When a full GC leaves no room for an allocation, HotSpot runs one more that clears all soft
 * references, and then throws an OutOfMemoryError. Times are 0 if there was no such GC. */
struct last_resorts {
    double full_end_time; /* of the previous cycle, if that was a full GC for room and no last
                             resort */
    double futile_time;   /* of the latest that freed nothing in a full heap */
    double purge_times[NOTABLE_PURGES]; /* of the latest that freed most of it, the newest first */
    double purged_from_bytes, purged_to_bytes;
};

/* Start with zeros. */
struct notable_cycles {
    struct last_resorts last_resorts;
    struct long_pause long_pause; /* the latest */
    double large_request_bytes;   /* the latest allocation that may have been humongous */
};

void notable_cycles_add(struct notable_cycles *notable, const struct cycle_row *cycle);

/* Adds what was noted of later cycles. */
void notable_cycles_append(struct notable_cycles *notable, const struct notable_cycles *later);

#endif
