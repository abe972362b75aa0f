#include "source/writer.h"

#include "source/procfs.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

bool writer_is_foreign(const struct object *object) {
    static uint64_t own_namespace;
    if (!own_namespace)
        own_namespace = vmci_own_namespace("pid");
    return object->header.pid_namespace != own_namespace;
}

static bool is_writer(const struct object *object, pid_t pid, struct identity *process) {
    const struct vmc_header *header = &object->header;
    uint64_t page = (uint64_t)sysconf(_SC_PAGESIZE);
    uint64_t end = header->map_address + (header->object_size + page - 1) / page * page;
    char path[96], target[PATH_MAX];
    snprintf(path, sizeof path, "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, pid, header->map_address,
             end);
    ssize_t length = readlink(path, target, sizeof target - 1);
    bool is_closed = length < 0 && (errno == EACCES || errno == EPERM);
    if ((length <= 0 && !is_closed) || !identity_read(pid, process))
        return false;
    /* Another user's mappings are closed to us. That user can then only name their own process. */
    if (is_closed)
        return process->uid == object->owner && process->inner_start_ticks == header->start_ticks;
    target[length] = '\0';
    struct stat link, file;
    /* The link's mode is the mapping's: readers map objects too. */
    if (strcmp(basename(target), object->file) != 0 || lstat(path, &link) != 0 ||
        !(link.st_mode & S_IWUSR))
        return false;
    /* Another /dev/shm can hold the same name. Only root may follow the link to tell. */
    if (stat(path, &file) == 0)
        return file.st_dev == object->device && file.st_ino == object->inode;
    return process->uid == object->owner || object->owner == 0;
}

bool writer_find(const struct object *object, const struct census *census,
                 struct identity *writer) {
    const struct vmc_header *header = &object->header;
    if (!writer_is_foreign(object))
        return header->pid <= INT_MAX && is_writer(object, (pid_t)header->pid, writer);
    unsigned found = 0;
    for (size_t i = 0; i < census->count; i++) {
        struct resident *resident = &census->residents[i];
        struct identity process;
        if (census_may_be(resident, header->pid_namespace, header->pid) &&
            is_writer(object, resident->pid, &process)) {
            *writer = process;
            found++;
        }
    }
    return found == 1;
}

double writer_last_pid(const struct object *object, bool is_dead) {
    const struct vmc_header *header = &object->header;
    if (writer_is_foreign(object) || header->pid > INT_MAX)
        return NAN;
    pid_t pid = (pid_t)header->pid;
    struct identity holder;
    if (identity_read(pid, &holder) && holder.uid != object->owner)
        return NAN;
    return is_dead || procfs_is_exiting(pid, header->start_ticks) ? (double)pid : NAN;
}
