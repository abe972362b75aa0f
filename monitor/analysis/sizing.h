/* Turns a VM's peaks into a heap and a memory limit. The plan and the findings both size with this,
 * so they name the same figures. Each function returns NAN if what it needs is unknown. */
#ifndef ANALYSIS_SIZING_H
#define ANALYSIS_SIZING_H

#include "analysis/peaks.h"

enum {
    SIZING_STEP_BYTES = 16 << 20,
    /* An advised memory limit has this share to spare. */
    SIZING_SPARE_PCT = 15
};

/* Returns the room for long-lived data: the old generation's limit, else the heap's. */
double sizing_old_limit(const struct vm_row *row);

/* Returns the size of a young generation that does not follow the heap's, or 0. */
double sizing_fixed_young_bytes(const struct vm_row *row);

double sizing_round_up(double bytes);

/* Returns the next size worth trying after one that was too small. */
double sizing_raised(double bytes);

/* Returns the value of the heap's flag that suits this much live data. */
double sizing_for_live(const struct vm_row *row, double live_bytes);

/* Returns the least value of the heap's flag that is safe for the load that was seen. */
double sizing_heap(const struct vm_row *row, const struct peaks *peaks);

/* Returns what was seen that less heap would make worse, in a few words, or NULL. */
const char *sizing_objection(const struct vm_row *row, const struct peaks *peaks);

/* Whether its heap has no limit, as CPython's has none. Its memory limit then comes from RSS. */
bool sizing_has_boundless_heap(const struct vm_row *row);

/* Returns the memory limit for the VM alone, with `heap_bytes` as the value of its heap's flag. */
double sizing_limit_alone(const struct vm_row *row, const struct peaks *peaks, double heap_bytes);

/* The same with room for what else its cgroup holds, unless the cgroup is mostly another's. */
double sizing_limit(const struct vm_row *row, const struct peaks *peaks, double heap_bytes);

/* Returns what the VM's cgroup holds beside it, or 0 if that is unknown. */
double sizing_others_in_cgroup(const struct vm_row *row);

/* Whether the VM has a memory limit, and takes at least half of what is used under it. */
bool sizing_owns_cgroup(const struct vm_row *row);

/* Whether the VM's options include one that begins with this. */
bool sizing_has_flag(const struct vm_row *row, const char *flag);

#endif
