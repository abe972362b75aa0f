#include "source/writer.h"

#include "source/bounded.h"
#include "source/procfs.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

enum {
    STUCK_REMEMBERED = 16
};

bool writer_is_foreign(const struct object *object) {
    static uint64_t own_namespace;
    if (!own_namespace)
        own_namespace = vmci_own_namespace("pid");
    return object->header.pid_namespace != own_namespace;
}

enum mapping {
    MAPPING_CLOSED, /* to us, or it does not answer */
    MAPPING_OTHER,
    MAPPING_SAME_NAME,
    MAPPING_SAME_FILE
};

struct look {
    struct object object;
    pid_t pid;
    enum mapping mapping;
};

static enum mapping find_mapping(const struct object *object, pid_t pid) {
    const struct vmc_header *header = &object->header;
    uint64_t page = (uint64_t)sysconf(_SC_PAGESIZE);
    uint64_t end = header->map_address + (header->object_size + page - 1) / page * page;
    char path[96], target[PATH_MAX];
    snprintf(path, sizeof path, "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, pid, header->map_address,
             end);
    ssize_t length = readlink(path, target, sizeof target - 1);
    if (length < 0)
        return errno == EACCES || errno == EPERM ? MAPPING_CLOSED : MAPPING_OTHER;
    target[length] = '\0';
    struct stat link, file;
    /* The link's mode is the mapping's: readers map objects too. */
    if (strcmp(basename(target), object->file) != 0 || lstat(path, &link) != 0 ||
        !(link.st_mode & S_IWUSR))
        return MAPPING_OTHER;
    /* Another /dev/shm can hold the same name. Only root may follow the link to tell. */
    if (stat(path, &file) != 0)
        return MAPPING_SAME_NAME;
    return file.st_dev == object->device && file.st_ino == object->inode ? MAPPING_SAME_FILE
                                                                         : MAPPING_OTHER;
}

static void look_at_mapping(void *data) {
    struct look *look = data;
    look->mapping = find_mapping(&look->object, look->pid);
}

/* Any number of objects may name a process that is stuck, so it is waited for only once. */
static enum mapping find_mapping_in_time(const struct object *object, pid_t pid) {
    static struct {
        pid_t pid;
        uint64_t until_ns;
    } stuck[STUCK_REMEMBERED];
    static size_t stuck_count;
    for (size_t i = 0; i < STUCK_REMEMBERED; i++)
        if (stuck[i].pid == pid && vmc_now() < stuck[i].until_ns)
            return MAPPING_CLOSED;
    struct look look = {*object, pid, MAPPING_CLOSED};
    if (!bounded_run(look_at_mapping, &look, sizeof look)) {
        size_t slot = stuck_count++ % STUCK_REMEMBERED;
        stuck[slot].pid = pid;
        stuck[slot].until_ns = vmc_now() + BOUNDED_RETRY_S * VMC_NS_PER_S;
    }
    return look.mapping;
}

static bool is_writer(const struct object *object, pid_t pid, struct identity *process) {
    /* Before the mapping, so that a pid that changes hands in between vouches for nobody. */
    if (!identity_read(pid, process))
        return false;
    enum mapping mapping = find_mapping_in_time(object, pid);
    /* Without the mappings, a user can still only name their own process. */
    if (mapping == MAPPING_CLOSED)
        return process->uid == object->owner &&
               process->inner_start_ticks == object->header.start_ticks;
    return mapping == MAPPING_SAME_FILE ||
           (mapping == MAPPING_SAME_NAME && (process->uid == object->owner || object->owner == 0));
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
