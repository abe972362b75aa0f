/* Keeps one VM's row and cycles up to date from its object and its process. */
#ifndef SOURCE_WATCH_H
#define SOURCE_WATCH_H

#include "source/census.h"
#include "source/cycles.h"
#include "source/procfs.h"

struct watch {
    struct object object;
    struct vm *vm;
    struct cycle_cursor cursor;

    bool dead;
    uint64_t unlinked_ns; /* when its file was found missing; 0 while it is there */
    uint64_t probed_ns;
    bool has_pid, has_process;
    struct process_watch process;

    bool has_remains; /* a dead VM's are read once, into: */
    struct vmc_totals all_totals;
    uint64_t histogram_pauses; /* how many the VM's copy of the histogram has */
};

/* Takes over `object`, and makes the VM. `census` is as writer_find needs it. */
void watch_init(struct watch *watch, const struct object *object, const struct fleet *fleet,
                const struct census *census);

/* Asks the kernel whether the VM lives, and about its process. */
void watch_probe(struct watch *watch);

/* Both return false if the object shrank. The second does the first's work too. */
bool watch_read_cycles(struct watch *watch, struct fleet *fleet);
bool watch_read_row(struct watch *watch, struct fleet *fleet);

#endif
