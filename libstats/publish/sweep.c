/* Removes what dead VMs left. Runs inside starting VMs too, so its time and memory are bounded. */
#include "object.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/statvfs.h>
#include <time.h>
#include <unistd.h>

enum {
    KEEP_S = 24 * 3600,
    KEEP_BYTES = 64 << 20,
    KEEP_SHARE_OF_SHM = 8,
    OUTSIZED_SHARE = 8,
    /* A sweep with a deadline opens this many objects, which takes about 4 ms. The deadline itself
     * is a last resort: a sweep that it cuts short sees too little to keep the cap. */
    MAX_LOOKS = 512,
    BUDGET_NS = 50000000,
    /* A temporary file is unlocked for an instant after it is made. */
    TEMPORARY_GRACE_S = 60,
    MAX_CANDIDATES = 1024
};

struct dead_object {
    char file[VMC_FILE_NAME_SIZE];
    uint64_t bytes;
    uint64_t seen_unix_ns;
    bool exited;
    bool is_outsized; /* one with a long history, which would push out dozens of others */
};

struct vmci_sweep vmci_routine_sweep(void) {
    struct vmci_sweep sweep = {.keep_ns = KEEP_S * VMC_NS_PER_S,
                               .keep_bytes = KEEP_BYTES,
                               .deadline_ns = vmc_now() + BUDGET_NS};
    struct statvfs shm;
    if (statvfs(VMC_SHM_DIR, &shm) == 0 && shm.f_blocks > 0) {
        uint64_t share = shm.f_blocks * shm.f_frsize / KEEP_SHARE_OF_SHM;
        if (share < sweep.keep_bytes)
            sweep.keep_bytes = share;
    }
    return sweep;
}

static bool is_late(const struct vmci_sweep *sweep) {
    return sweep->deadline_ns && vmc_now() > sweep->deadline_ns;
}

/* NULL at the end. Temporary files count too. */
static const char *next_object(const struct vmci_sweep *sweep, DIR *listing) {
    for (const struct dirent *entry; !is_late(sweep) && (entry = readdir(listing));)
        if (vmci_is_object_file(entry->d_name + (*entry->d_name == '.'), sweep->segment, ""))
            return entry->d_name;
    return NULL;
}

/* Of too many objects every nth is looked at, and those get an nth of the cap. */
static uint64_t choose_stride(const struct vmci_sweep *sweep, DIR *listing) {
    uint64_t objects = 0;
    while (sweep->deadline_ns && next_object(sweep, listing))
        objects++;
    rewinddir(listing);
    return 1 + objects / MAX_LOOKS;
}

static bool inspect_if_dead(const struct vmci_sweep *sweep, int directory, const char *file,
                            struct dead_object *object) {
    bool temporary = file[0] == '.';
    struct stat status;
    int fd = vmci_open_untrusted(directory, file, &status);
    if (fd < 0)
        return false;
    bool dead = (sweep->all_owners || status.st_uid == geteuid()) &&
                vmci_is_alive(fd, false) == 0 &&
                !(temporary && time(NULL) - status.st_ctime < TEMPORARY_GRACE_S);
    struct vmc_status last;
    if (dead) {
        *object = (struct dead_object){.bytes = (uint64_t)status.st_blocks * 512};
        snprintf(object->file, sizeof object->file, "%.127s", file);
        if (!temporary && pread(fd, &last, sizeof last, VMC_STATUS_OFFSET) == sizeof last) {
            object->seen_unix_ns = last.seen_ns + last.unix_offset_ns;
            object->exited = last.exited;
        }
    }
    close(fd);
    return dead;
}

static void remove_object(struct vmci_sweep *sweep, int directory,
                          const struct dead_object *object) {
    if (unlinkat(directory, object->file, 0) == 0) {
        sweep->removed++;
        sweep->removed_bytes += object->bytes;
    } else if (errno != ENOENT) {
        sweep->failed++;
    }
}

/* A death is better evidence than a clean exit, and a recent one better than an old one. */
static int least_valuable_first(const void *left, const void *right) {
    const struct dead_object *a = left, *b = right;
    if (a->is_outsized != b->is_outsized)
        return a->is_outsized ? -1 : 1;
    if (a->exited != b->exited)
        return a->exited ? -1 : 1;
    return (a->seen_unix_ns > b->seen_unix_ns) - (a->seen_unix_ns < b->seen_unix_ns);
}

int vmci_sweep(struct vmci_sweep *sweep) {
    DIR *listing = opendir(VMC_SHM_DIR);
    if (!listing)
        return -errno;
    struct dead_object *kept = malloc(MAX_CANDIDATES * sizeof *kept);
    if (!kept) {
        closedir(listing);
        return -ENOMEM;
    }
    size_t count = 0;
    uint64_t kept_bytes = 0, now = vmci_clock_ns(CLOCK_REALTIME);
    uint64_t stride = choose_stride(sweep, listing), turn = vmci_random();
    for (const char *file; (file = next_object(sweep, listing));) {
        struct dead_object object;
        if (turn++ % stride != 0 || !inspect_if_dead(sweep, dirfd(listing), file, &object))
            continue;
        uint64_t age_ns = now > object.seen_unix_ns ? now - object.seen_unix_ns : 0;
        if (age_ns >= sweep->keep_ns) {
            remove_object(sweep, dirfd(listing), &object);
        } else if (count < MAX_CANDIDATES) {
            object.is_outsized = object.bytes > sweep->keep_bytes / OUTSIZED_SHARE;
            kept[count++] = object;
            kept_bytes += object.bytes;
        }
    }
    qsort(kept, count, sizeof *kept, least_valuable_first);
    for (size_t i = 0; i < count && kept_bytes > sweep->keep_bytes / stride; i++) {
        remove_object(sweep, dirfd(listing), &kept[i]);
        kept_bytes -= kept[i].bytes;
    }
    free(kept);
    closedir(listing);
    return 0;
}
