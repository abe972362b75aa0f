/* Tells whether GC pauses were long because the host held the collector back. */
#ifndef ANALYSIS_RULES_TIME_HOST_H
#define ANALYSIS_RULES_TIME_HOST_H

#include "analysis/rule.h"

enum delay {
    DELAY_NONE, /* the collector was at work */
    DELAY_SWAP,
    DELAY_QUOTA,
    DELAY_BUSY_HOST,
    DELAY_UNEXPLAINED, /* it mostly waited, but nothing shows for what */
    DELAY_UNKNOWN
};

/* Takes the length of some pauses, and the CPU time and major faults within them. */
enum delay delay_of_pauses(const struct vm_row *row, double pause_us, double cpu_us, double faults);

/* Whether the collector had a CPU for too little of those pauses. False if that is unknown. */
bool pauses_mostly_waited(double pause_us, double cpu_us);

/* Adds the evidence and the advice for swap, the quota or a busy host. Returns false for others. */
bool delay_explain(const struct vm_row *row, enum delay delay, struct answer *answer);

#endif
