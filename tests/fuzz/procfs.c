/* Text from /proc that another process controls: its arguments and environment, its name, the names
 * of its files, its cgroups, and the mounts. */
#include "host/procfs.h"
#include "common/hotspot/naming.h"
#include "common/os/place.h"
#include "common/shm/layout.h"
#include "fuzz.h"
#include "host/argfiles.h"
#include "host/cgroups.h"
#include "host/service_name.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

static void check_owner(const char *text, const struct vmci_words *command, const char *program) {
    struct cgroup_owner owner = cgroup_owner_parse(text);
    REQUIRE(strstr(text, owner.unit) && strstr(text, owner.container_id));
    struct pod_names pod = {0};
    sscanf(text, "%253[^_]_%63[^_]_%63s", pod.pod, pod.space, pod.container);
    char name[SERVICE_NAME_SIZE];
    service_name(program, vmci_place("/dev/null", command, program),
                 vmci_subfolder("/dev/null", command, program), &owner, &pod, name);
    service_name_of_log(text, name);
    REQUIRE(!*text == !*name);
}

static void check_flags(const struct vmci_words *words) {
    static const char *const runtimes[] = {"hotspot", "node", "cpython"};
    char flags[VMCI_GC_FLAGS_SIZE];
    for (size_t i = 0; i < COUNT_OF(runtimes); i++) {
        vmci_gc_flags_of_process(runtimes[i], words, words, flags);
        REQUIRE(fuzz_is_text(flags, ""));
    }
    vmci_gc_flags_of_jvm(words->text, flags);
    REQUIRE(fuzz_is_text(flags, ""));
}

struct mapping_search {
    uint64_t start;
    int found;
};

static bool count_mapping(const struct procfs_mapping *mapping, void *context) {
    struct mapping_search *search = context;
    search->found += mapping->start == search->start && mapping->is_shared && mapping->is_deleted;
    return true;
}

/* The kernel writes these files, so only the names in them can mislead. */
static void check_own_names(const char *text) {
    struct procfs_stat before, after;
    struct procfs_status status;
    REQUIRE(procfs_read_stat(getpid(), &before) && prctl(PR_SET_NAME, text) == 0);
    REQUIRE(procfs_read_stat(getpid(), &after) && procfs_read_status(getpid(), &status));
    REQUIRE(prctl(PR_SET_NAME, "fuzz") == 0);
    REQUIRE(after.start_ticks == before.start_ticks && !after.is_zombie && !after.is_stopped);
    REQUIRE(status.uid == geteuid() && !status.is_zombie && !status.is_stopped);

    char name[200];
    snprintf(name, sizeof name, "%s", text);
    int fd = memfd_create(name, MFD_CLOEXEC);
    void *page = mmap(NULL, 1, PROT_READ, MAP_SHARED, fd, 0);
    struct mapping_search search = {(uintptr_t)page, 0};
    REQUIRE(procfs_each_mapping(getpid(), count_mapping, &search) && search.found == 1);
    REQUIRE(munmap(page, 1) == 0 && close(fd) == 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static struct cgroup_mounts mounts;
    char *text = fuzz_text(data, size), name[VMC_NAME_SIZE];
    naming_from_arguments(text, size, name, sizeof name);
    REQUIRE(strcmp(name, "java") == 0 || memmem(text, size, name, strlen(name)));
    char words[64];
    struct argument_list list = {.text = words, .size = sizeof words};
    argfiles_split(text, &list);
    REQUIRE(!list.length || !words[list.length - 1]);
    struct vmci_words command = {text, size + 1};
    check_owner(text, &command, name);
    check_flags(&command);
    if (size % 8 == 0)
        check_own_names(text);

    FILE *mountinfo = fmemopen(text, size + 1, "r");
    cgroups_find_mounts(mountinfo, &mounts);
    fclose(mountinfo);
    for (int version = 0; version < CGROUP_HIERARCHIES; version++) {
        REQUIRE(*mounts.point[version] &&
                memmem(text, size, mounts.group[version], strlen(mounts.group[version])));
        /* Nothing can be under it, so no input opens a file. */
        strcpy(mounts.point[version], "/dev/null");
    }
    struct cgroup_limit limit = cgroups_read_at(&mounts, text).memory;
    REQUIRE(isnan(limit.limit_bytes) && isnan(limit.used_bytes));
    free(text);
    return 0;
}
