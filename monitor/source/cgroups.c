#include "source/cgroups.h"

#include "source/identity.h"
#include "source/procfs.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <vmc/layout.h>
#include <vmc/segment.h>

static const struct {
    const char *usual_point, *limit_file, *usage_label;
} versions[CGROUP_VERSIONS] = {
    [CGROUP_V1] = {"/sys/fs/cgroup/memory", "memory.limit_in_bytes", "\ntotal_rss "},
    [CGROUP_V2] = {"/sys/fs/cgroup", "memory.max", "\nanon "}};

static bool lists_memory(char *names) {
    for (const char *name; (name = strsep(&names, ","));)
        if (strcmp(name, "memory") == 0)
            return true;
    return false;
}

void cgroups_find_mounts(FILE *mountinfo, struct cgroup_mounts *mounts) {
    bool found[CGROUP_VERSIONS] = {0};
    for (int version = 0; version < CGROUP_VERSIONS; version++) {
        strcpy(mounts->point[version], versions[version].usual_point);
        *mounts->group[version] = '\0';
    }
    char *line = NULL, group[1024], point[1024], type[16], options[256];
    for (size_t size = 0; mountinfo && getline(&line, &size, mountinfo) > 0;) {
        const char *tail = strstr(line, " - ");
        if (!tail || sscanf(line, "%*s %*s %*s %1023s %1023s", group, point) != 2 ||
            sscanf(tail, " - %15s %*s %255s", type, options) != 2)
            continue;
        bool is_v1 = strcmp(type, "cgroup") == 0 && lists_memory(options);
        int version = is_v1 ? CGROUP_V1 : CGROUP_V2;
        /* A later mount may hide it. */
        if ((!is_v1 && strcmp(type, "cgroup2") != 0) || access(point, F_OK) != 0)
            continue;
        if (strcmp(group, "/") == 0)
            *group = '\0';
        if (found[version] && strlen(group) >= strlen(mounts->group[version]))
            continue;
        found[version] = true;
        strcpy(mounts->point[version], point);
        strcpy(mounts->group[version], group);
    }
    free(line);
}

/* A limit on any ancestor binds too. Of equal ones the highest counts: it has more to share. */
static void find_lowest_limit(int version, const char *point, char *group, struct vm_row *row) {
    static const double unlimited = 0x1p62;
    for (char *cut = group + strlen(group); cut; cut = strrchr(group, '/')) {
        char path[2 * PATH_MAX + 64], text[4096] = "\n";
        *cut = '\0';
        snprintf(path, sizeof path, "%s%s/%s", point, group, versions[version].limit_file);
        double limit = vmci_read_text(path, text + 1, sizeof text - 1) ? strtod(text + 1, NULL) : 0;
        if (limit <= 0 || limit >= unlimited || limit > row->memory_limit_bytes)
            continue;
        row->memory_limit_bytes = limit;
        snprintf(path, sizeof path, "%s%s/memory.stat", point, group);
        row->cgroup_used_bytes = vmci_read_text(path, text + 1, sizeof text - 1)
                                     ? procfs_number_after(text, versions[version].usage_label)
                                     : NAN;
    }
}

void cgroups_find_limit(const struct cgroup_mounts *mounts, char *membership, struct vm_row *row) {
    row->memory_limit_bytes = row->cgroup_used_bytes = NAN;
    /* A line is ID:CONTROLLERS:GROUP, with no controllers in version 2. */
    for (char *group; (group = strsep(&membership, "\n"));) {
        strsep(&group, ":");
        char *controllers = strsep(&group, ":");
        if (!group)
            continue;
        int version = *controllers ? CGROUP_V1 : CGROUP_V2;
        size_t above = strlen(mounts->group[version]);
        if ((version == CGROUP_V1 && !lists_memory(controllers)) ||
            strncmp(group, mounts->group[version], above) != 0)
            continue;
        group += above;
        /* A path with .. lies outside our cgroup namespace. */
        if ((*group == '/' || !*group) && !strstr(group, "/.."))
            find_lowest_limit(version, mounts->point[version], group, row);
    }
}

void cgroups_read(pid_t pid, struct vm_row *row) {
    static _Thread_local struct cgroup_mounts mounts;
    if (!*mounts.point[CGROUP_V1]) {
        FILE *mountinfo = fopen("/proc/self/mountinfo", "re");
        cgroups_find_mounts(mountinfo, &mounts);
        if (mountinfo)
            fclose(mountinfo);
    }
    char membership[PATH_MAX];
    identity_read_file(pid, "cgroup", membership, sizeof membership);
    /* Processes that were started together are mostly in one group, and are asked about together.
     */
    static _Thread_local struct {
        char membership[PATH_MAX];
        uint64_t until_ns;
        double limit_bytes, used_bytes;
    } last;
    if (vmc_now() < last.until_ns && strcmp(membership, last.membership) == 0) {
        row->memory_limit_bytes = last.limit_bytes;
        row->cgroup_used_bytes = last.used_bytes;
        return;
    }
    strcpy(last.membership, membership);
    cgroups_find_limit(&mounts, membership, row);
    last.limit_bytes = row->memory_limit_bytes;
    last.used_bytes = row->cgroup_used_bytes;
    last.until_ns = vmc_now() + VMC_NS_PER_S / 10;
}
