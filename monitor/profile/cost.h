/* Checks a profile's memory cost against what the JVM's cgroups, vmctop's and the host have free.
 */
#ifndef PROFILE_COST_H
#define PROFILE_COST_H

#include "host/headroom.h"

#include <stdint.h>

/* Call this before contacting the JVM. `budget_mb` receives what is left for the costs that only
 * the library inside the JVM can compute. If the kind needs that budget, it must be known. */
bool profile_cost_check_start(const struct headroom *headroom, bool needs_budget,
                              uint32_t *budget_mb, struct error *error);

/* Call this again at `*due_ns`: the tables on both sides grow, and so may the JVM itself. */
bool profile_cost_check_running(pid_t pid, uint64_t *due_ns, struct error *error);

#endif
