#include "source/procfs.h"

#include "model/text.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* As numbered in proc(5). */
enum {
    STAT_FLAGS = 9,
    STAT_MINOR_FAULTS = 10,
    STAT_MAJOR_FAULTS = 12,
    STAT_USER_TICKS = 14,
    STAT_SYSTEM_TICKS = 15,
    STAT_THREADS = 20
};

static bool read_of_pid(uint64_t pid, const char *file, char *text, size_t size) {
    char path[64];
    snprintf(path, sizeof path, "/proc/%" PRIu64 "/%s", pid, file);
    return vmci_read_text(path, text, size);
}

static double number_after(const char *text, const char *label) {
    const char *line = strstr(text, label);
    return line ? strtod(line + strlen(label), NULL) : NAN;
}

static double kilobyte_line(const char *text, const char *label) {
    return number_after(text, label) * 1024;
}

bool procfs_read_process(const struct vmc_header *header, struct process *process) {
    char text[8192];
    if (!read_of_pid(header->pid, "stat", text, sizeof text) ||
        vmci_stat_field(text, VMCI_STAT_START_TICKS) != header->start_ticks)
        return false;
    const char *after_name = strrchr(text, ')');
    if (!after_name || !after_name[1] || after_name[2] == 'Z')
        return false;
    double ticks =
        (double)(vmci_stat_field(text, STAT_USER_TICKS) + vmci_stat_field(text, STAT_SYSTEM_TICKS));
    *process = (struct process){.stopped = after_name[2] == 'T' || after_name[2] == 't',
                                .cpu_us = ticks * 1e6 / (double)sysconf(_SC_CLK_TCK),
                                .threads = (double)vmci_stat_field(text, STAT_THREADS),
                                .minor_faults = (double)vmci_stat_field(text, STAT_MINOR_FAULTS),
                                .major_faults = (double)vmci_stat_field(text, STAT_MAJOR_FAULTS)};
    if (!read_of_pid(header->pid, "status", text, sizeof text))
        return false;
    process->rss_bytes = kilobyte_line(text, "\nVmRSS:");
    process->swap_bytes = kilobyte_line(text, "\nVmSwap:");
    return true;
}

bool procfs_is_exiting(const struct vmc_header *header) {
    static const uint64_t exiting_flag = 4;
    char text[1024];
    return read_of_pid(header->pid, "stat", text, sizeof text) &&
           vmci_stat_field(text, VMCI_STAT_START_TICKS) == header->start_ticks &&
           vmci_stat_field(text, STAT_FLAGS) & exiting_flag;
}

bool procfs_confirms_pid(const struct object *object) {
    const struct vmc_header *header = &object->header;
    uint64_t page = (uint64_t)sysconf(_SC_PAGESIZE);
    uint64_t end = header->map_address + (header->object_size + page - 1) / page * page;
    char path[96], target[PATH_MAX];
    int directory_length = snprintf(path, sizeof path, "/proc/%" PRIu64, header->pid);
    snprintf(path + directory_length, sizeof path - (size_t)directory_length,
             "/map_files/%" PRIx64 "-%" PRIx64, header->map_address, end);
    ssize_t length = readlink(path, target, sizeof target - 1);
    if (length > 0) {
        target[length] = '\0';
        return strcmp(basename(target), object->file) == 0;
    }
    if (errno != EACCES && errno != EPERM)
        return false;
    /* Another user's mappings are closed to us. That user can then only name their own process. */
    struct stat directory;
    struct process process;
    path[directory_length] = '\0';
    return stat(path, &directory) == 0 && directory.st_uid == object->owner &&
           procfs_read_process(header, &process);
}

struct controller {
    const char *prefix, *root, *limit_file, *usage_label;
};

/* A limit on any ancestor binds too. */
static void find_lowest_limit(const struct controller *controller, char *group,
                              struct vm_row *row) {
    static const double unlimited = 0x1p62;
    for (char *cut = group + strlen(group); cut; cut = strrchr(group, '/')) {
        char path[PATH_MAX + 64], text[4096] = "\n";
        *cut = '\0';
        snprintf(path, sizeof path, "%s%s/%s", controller->root, group, controller->limit_file);
        double limit = vmci_read_text(path, text + 1, sizeof text - 1) ? strtod(text + 1, NULL) : 0;
        if (limit <= 0 || limit >= unlimited || limit > row->memory_limit_bytes)
            continue;
        row->memory_limit_bytes = limit;
        snprintf(path, sizeof path, "%s%s/memory.stat", controller->root, group);
        row->cgroup_used_bytes = vmci_read_text(path, text + 1, sizeof text - 1)
                                     ? number_after(text, controller->usage_label)
                                     : NAN;
    }
}

void procfs_read_cgroup(uint64_t pid, struct vm_row *row) {
    static const struct controller controllers[] = {
        {"::", "/sys/fs/cgroup", "memory.max", "\nanon "},
        {":memory:", "/sys/fs/cgroup/memory", "memory.limit_in_bytes", "\ntotal_rss "}};
    char text[PATH_MAX], *rest = text;
    row->memory_limit_bytes = row->cgroup_used_bytes = NAN;
    if (!read_of_pid(pid, "cgroup", text, sizeof text))
        return;
    for (char *line; (line = strsep(&rest, "\n"));) {
        char *named = strchr(line, ':');
        /* A path with .. lies outside our cgroup namespace. */
        for (size_t i = 0; named && !strstr(line, "/..") && i < COUNT_OF(controllers); i++)
            if (strncmp(named, controllers[i].prefix, strlen(controllers[i].prefix)) == 0)
                find_lowest_limit(&controllers[i], named + strlen(controllers[i].prefix), row);
    }
}

void procfs_read_host(struct fleet *fleet) {
    char text[512] = "";
    if (!*fleet->host && gethostname(text, sizeof text - 1) == 0)
        text_clean(fleet->host, sizeof fleet->host, text, sizeof text);
    if (!vmci_read_text("/proc/meminfo", text, sizeof text))
        *text = '\0';
    fleet->memory_bytes = kilobyte_line(text, "MemTotal:");
    fleet->memory_available_bytes = kilobyte_line(text, "MemAvailable:");
}

const char *procfs_user_name(uid_t uid) {
    /* Most VMs have the owner of the one before, and a look-up may go over the network. */
    static uid_t last_uid;
    static char name[64];
    if (!*name || uid != last_uid) {
        const struct passwd *user = getpwuid(uid);
        last_uid = uid;
        if (user)
            snprintf(name, sizeof name, "%s", user->pw_name);
        else
            snprintf(name, sizeof name, "%u", uid);
    }
    return name;
}

uint64_t procfs_vm_id(const struct vmc_header *header, uid_t owner) {
    static char boot_id[64];
    if (!*boot_id)
        vmci_read_text("/proc/sys/kernel/random/boot_id", boot_id, sizeof boot_id);
    uint64_t parts[] = {header->pid_namespace, header->pid, header->start_ticks, owner,
                        header->isolate};
    return text_hash(text_hash(TEXT_HASH_START, boot_id, strlen(boot_id)), parts, sizeof parts);
}
