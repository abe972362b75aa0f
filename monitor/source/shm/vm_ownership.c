#include "source/shm/vm_ownership.h"

#include "model/runtimes.h"
#include "source/ownership.h"
#include "source/shm/shm_dirs.h"
#include "source/shm/writer_identity.h"

struct reading {
    const struct object *object;
    struct vmc_startup startup;
};

/* The object of an older agent has no such record, which leaves it zeroed. */
static void read_startup(void *context) {
    struct reading *reading = context;
    vmc_ring_read_latest(&reading->object->rings[VMC_PART_STARTUP], &reading->startup,
                         sizeof reading->startup);
}

/* Leaves the first path, without its last part. */
static void keep_parent_cgroup(char *paths) {
    char *slash = memrchr(paths, '/', strcspn(paths, "\n"));
    if (slash)
        memcpy(slash, "\n", sizeof "\n");
}

/* In a cgroup namespace, a VM saw only "/". A process that has the same /dev/shm is in its pod, and
 * if it shared the VM's PID namespace, in its container. */
static void borrow_cgroups(const struct object *object, const struct process_table *processes,
                           struct vmc_startup *startup) {
    for (size_t i = 0; i < processes->count; i++) {
        struct identity neighbour;
        if (processes->entries[i].shm_dir_id != object->dir->id ||
            !identity_read(processes->entries[i].pid, &neighbour))
            continue;
        bool is_same = neighbour.pid_namespace == object->header.pid_namespace &&
                       neighbour.inner_start_ticks <= object->header.start_ticks;
        if (!is_same && *startup->cgroups)
            continue;
        ownership_read_position(&neighbour, startup);
        if (is_same)
            return;
        keep_parent_cgroup(startup->cgroups);
    }
}

bool vm_ownership_read(const struct object *object, const struct identity *writer,
                       const struct process_table *processes, struct vm *vm) {
    struct reading reading = {.object = object};
    struct vmc_startup *startup = &reading.startup;
    object_read_protected(object, read_startup, &reading);
    bool is_seen = writer && ownership_read_position(writer, startup);
    if (is_seen && runtime_find(vm->row.runtime)->is_jvm)
        ownership_read_argfiles(writer, startup);
    if (!is_seen && writer_is_foreign(object)) {
        if (!*startup->cgroups && processes)
            borrow_cgroups(object, processes, startup);
        startup->parent_pid = 0;
    }
    return ownership_fill_row(startup, vm);
}
