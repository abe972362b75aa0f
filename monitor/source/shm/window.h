/* Computes rates over the last minute from the marks and samples in a VM's object, so that a single
 * read is enough. */
#ifndef SOURCE_SHM_WINDOW_H
#define SOURCE_SHM_WINDOW_H

#include "host/shm_object.h"
#include "model/fleet.h"

/* Where the previous window began in each ring. Start with zeros. */
struct window_starts {
    uint64_t mark, allocation, usage;
};

/* Times are on the VM's clock. */
struct window {
    uint64_t start_ns, end_ns;
    struct window_starts *starts;
    bool is_whole_life;
    bool has_mark;
    struct vmc_mark mark; /* the first at or after start_ns */
};

/* Call before reading the totals, so that they are no older than the mark. */
struct window window_ending_at(const struct object *object, uint64_t end_ns,
                               struct window_starts *starts);

/* Starts to load the records at which the next window will begin. */
void window_prefetch(const struct object *object, const struct window_starts *starts);

/* `published` are the totals in the object. `totals` also include a dead VM's uncommitted cycles.
 */
void window_fill_gc(const struct window *window, const struct vmc_totals *published,
                    const struct vmc_totals *totals, uint64_t pause_since_ns, struct vm *vm);

/* These return the rate per second of a counter that has this value at the window's end. */
double window_alloc_rate(const struct window *window, const struct object *object, double bytes);
double window_cpu_rate(const struct window *window, const struct object *object, double cpu_ns);

/* Returns the share of the window that was lost outside GC pauses. */
double window_other_stopped_pct(const struct window *window, const struct object *object,
                                const struct vmc_gauges *gauges);

#endif
