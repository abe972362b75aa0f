/* Works out how much a CPU quota or a busy host has lately held a process back. The kernel has only
 * running totals, so a first look covers all the time that they do. */
#ifndef SOURCE_CPU_PRESSURE_H
#define SOURCE_CPU_PRESSURE_H

#include "host/cgroups.h"
#include "model/fleet.h"

#include <stdint.h>

/* Two running totals, of which `part` is within `whole`. */
struct share_reading {
    uint64_t time_ns;
    double part, whole;
};

/* Start with zeros. */
struct recent_share {
    struct share_reading start, next_start, latest;
};

struct cpu_pressure {
    struct recent_share throttled, waited;
    double quota_pct, throttled_us;
};

void cpu_pressure_note_cgroup(struct cpu_pressure *pressure, const struct cgroup_cpu *cpu);

/* Lets the share of throttled periods start at counts that the VM itself read earlier. */
void cpu_pressure_start_at(struct cpu_pressure *pressure, double throttled_periods, double periods);

/* Call when the rest of a live VM's row is filled. It reads the threads now and then. */
void cpu_pressure_fill(struct cpu_pressure *pressure, pid_t pid, struct vm_row *row);

/* Call for a VM that has ended. A quota that starved it stays, since that explains its last pauses.
 */
void cpu_pressure_clear(struct vm *vm);

#endif
