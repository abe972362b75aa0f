#include "source/segment.h"

#include "source/pools.h"
#include "source/watch.h"

#include <dirent.h>
#include <errno.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum {
    /* So that one user's objects cannot use up the mappings and memory that all need. */
    OBJECTS_PER_OWNER = 4096,
    MEGABYTES_PER_OWNER = 4096,
    /* A live VM replaces an unlinked object at its next heartbeat. */
    UNLINKED_GRACE_S = 3,
    PROBES_PER_REFRESH = 256,
    PROBE_EVERY_NS = 200000000
};

enum trouble {
    TROUBLE_DENIED,
    TROUBLE_DAMAGED,
    TROUBLE_NEWER,
    TROUBLE_TOO_MANY,
    TROUBLES
};

struct member {
    struct watch watch;
    struct sharer sharer;
    bool selected;
    bool retired; /* read for the last time; rows may point into it until the next refresh */
};

struct owner {
    uid_t uid;
    uint64_t objects, bytes;
};

struct segment {
    struct fleet *fleet;
    DIR *directory;
    struct list members, sharers, pools, owners;
    void *by_inode; /* a tsearch tree of the members' objects */
    struct timespec listed_mtime;
    uint64_t listed_ns;
    size_t next_probe;
    unsigned troubles[TROUBLES];
};

struct segment *segment_open(struct fleet *fleet) {
    DIR *directory = opendir(VMC_SHM_DIR);
    if (!directory)
        return NULL;
    struct segment *segment = memory_zeroed(1, sizeof *segment);
    segment->fleet = fleet;
    segment->directory = directory;
    procfs_read_host(fleet);
    return segment;
}

static int compare_inodes(const void *left, const void *right) {
    ino_t a = *(const ino_t *)left, b = *(const ino_t *)right;
    return (a > b) - (a < b);
}

static struct owner *owner_of(struct segment *segment, const struct object *object) {
    for (size_t i = 0; i < segment->owners.count; i++) {
        struct owner *owner = segment->owners.items[i];
        if (owner->uid == object->owner)
            return owner;
    }
    struct owner *owner = memory_zeroed(1, sizeof *owner);
    owner->uid = object->owner;
    list_add(&segment->owners, owner);
    return owner;
}

static void hold(struct segment *segment, struct object *object) {
    struct owner *owner = owner_of(segment, object);
    owner->objects++;
    owner->bytes += object->header.object_size;
    tsearch(&object->inode, &segment->by_inode, compare_inodes);
}

static void release(struct segment *segment, struct object *object) {
    struct owner *owner = owner_of(segment, object);
    owner->objects--;
    owner->bytes -= object->header.object_size;
    tdelete(&object->inode, &segment->by_inode, compare_inodes);
    object_close(object);
}

static void drop_retired(struct segment *segment) {
    size_t kept = 0;
    for (size_t i = 0; i < segment->members.count; i++) {
        struct member *member = segment->members.items[i];
        if (!member->retired) {
            segment->members.items[kept++] = member;
            continue;
        }
        list_remove(&segment->sharers, &member->sharer);
        release(segment, &member->watch.object);
        vm_free(member->watch.vm);
        free(member);
    }
    segment->members.count = kept;
}

/* The VM that made `object` to replace one that was unlinked. */
static struct watch *predecessor(struct segment *segment, const struct object *object) {
    for (size_t i = 0; i < segment->members.count; i++) {
        struct watch *watch = &((struct member *)segment->members.items[i])->watch;
        if (watch->object.header.token == object->header.token &&
            watch->object.owner == object->owner && object->header.kind == VMC_OBJECT_VM &&
            object_probe(&watch->object, dirfd(segment->directory)) == PRESENCE_UNLINKED)
            return watch;
    }
    return NULL;
}

static void adopt_vm(struct segment *segment, const struct object *object) {
    struct member *member = memory_zeroed(1, sizeof *member);
    watch_init(&member->watch, object, segment->fleet, dirfd(segment->directory));
    hold(segment, &member->watch.object);
    list_add(&segment->members, member);
    member->selected = fleet_selects(segment->fleet, &vms_table, &member->watch.vm->row);
    member->sharer = (struct sharer){&member->watch.object, member->watch.vm, member->selected};
    list_add(&segment->sharers, &member->sharer);
    if (member->selected)
        list_add(&segment->fleet->vms, member->watch.vm);
}

static void adopt_pool(struct segment *segment, const struct object *object) {
    struct pool_watch *watch = memory_zeroed(1, sizeof *watch);
    pool_watch_init(watch, object, segment->fleet);
    hold(segment, &watch->object);
    list_add(&segment->pools, watch);
    list_add(&segment->fleet->pools, watch->pool);
}

static void drop_pool(struct segment *segment, struct pool_watch *watch) {
    list_remove(&segment->fleet->pools, watch->pool);
    list_remove(&segment->pools, watch);
    release(segment, &watch->object);
    pool_free(watch->pool);
    free(watch);
}

static void adopt(struct segment *segment, struct object *object) {
    struct watch *earlier = predecessor(segment, object);
    if (earlier) {
        release(segment, &earlier->object);
        earlier->object = *object;
        earlier->unlinked_ns = 0;
        hold(segment, &earlier->object);
        return;
    }
    const struct owner *owner = owner_of(segment, object);
    if (owner->objects >= OBJECTS_PER_OWNER ||
        (owner->bytes + object->header.object_size) >> 20 > MEGABYTES_PER_OWNER) {
        segment->troubles[TROUBLE_TOO_MANY]++;
        object_close(object);
        return;
    }
    if (object->header.kind == VMC_OBJECT_VM)
        adopt_vm(segment, object);
    else
        adopt_pool(segment, object);
}

static void describe_troubles(const struct segment *segment) {
    static const char *const words[TROUBLES] = {
        [TROUBLE_DENIED] = "of other users (run as root, or set VMC_GROUP for the VM)",
        [TROUBLE_DAMAGED] = "damaged or unreadable",
        [TROUBLE_NEWER] = "from a newer agent (upgrade vmctop)",
        [TROUBLE_TOO_MANY] = "over one user's limit (try vmctop clean)"};
    char *text = segment->fleet->trouble;
    *text = '\0';
    for (int trouble = 0; trouble < TROUBLES; trouble++) {
        size_t used = strlen(text);
        if (segment->troubles[trouble])
            snprintf(text + used, sizeof segment->fleet->trouble - used, "%s%u %s",
                     used ? ", " : "objects skipped: ", segment->troubles[trouble], words[trouble]);
    }
}

static void list_directory(struct segment *segment) {
    memset(segment->troubles, 0, sizeof segment->troubles);
    rewinddir(segment->directory);
    for (struct dirent *file; (file = readdir(segment->directory));) {
        ino_t inode = file->d_ino;
        bool is_vm = vmci_is_object_file(file->d_name, segment->fleet->segment, "");
        if (!(is_vm ||
              vmci_is_object_file(file->d_name, segment->fleet->segment, VMC_HEAP_PREFIX)) ||
            tfind(&inode, &segment->by_inode, compare_inodes))
            continue;
        struct object object;
        int error = object_open(&object, dirfd(segment->directory), file->d_name,
                                is_vm ? VMC_OBJECT_VM : VMC_OBJECT_SHARED_HEAP);
        if (error == -EACCES)
            segment->troubles[TROUBLE_DENIED]++;
        else if (error && error != -ENOENT)
            segment->troubles[error == -EPROTO ? TROUBLE_NEWER : TROUBLE_DAMAGED]++;
        else if (!error && tfind(&object.inode, &segment->by_inode, compare_inodes))
            object_close(&object);
        else if (!error)
            adopt(segment, &object);
    }
    describe_troubles(segment);
}

/* Two changes within one tick of the file system's clock share an mtime, hence also by age. */
static bool needs_listing(struct segment *segment) {
    struct stat status = {0};
    fstat(dirfd(segment->directory), &status);
    uint64_t now = vmc_now();
    if (now - segment->listed_ns < PROBE_EVERY_NS &&
        status.st_mtim.tv_sec == segment->listed_mtime.tv_sec &&
        status.st_mtim.tv_nsec == segment->listed_mtime.tv_nsec)
        return false;
    segment->listed_mtime = status.st_mtim;
    segment->listed_ns = now;
    return true;
}

/* Probes cost system calls, so with very many VMs each refresh takes a tenth of them. */
static void probe_some(struct segment *segment, uint64_t unless_since_ns) {
    size_t count = segment->members.count;
    size_t budget = count / 10 > PROBES_PER_REFRESH ? count / 10 : PROBES_PER_REFRESH;
    for (size_t i = 0; i < count && i < budget; i++) {
        struct member *member = segment->members.items[segment->next_probe++ % count];
        if (member->watch.probed_ns < unless_since_ns)
            watch_probe(&member->watch, dirfd(segment->directory));
    }
}

static bool is_gone(const struct watch *watch) {
    if (!watch->unlinked_ns)
        return false;
    /* A stopped VM cannot replace its object, but is still there to be shown. */
    return watch->dead || (!watch->has_process &&
                           vmc_now() - watch->unlinked_ns > UNLINKED_GRACE_S * VMC_NS_PER_S);
}

static void read_members(struct segment *segment, bool (*read)(struct watch *, struct fleet *)) {
    for (size_t i = 0; i < segment->members.count; i++) {
        struct member *member = segment->members.items[i];
        bool shrank = member->selected && !read(&member->watch, segment->fleet);
        member->retired = shrank || is_gone(&member->watch);
        if (member->retired)
            list_remove(&segment->fleet->vms, member->watch.vm);
    }
}

static void read_pools(struct segment *segment) {
    for (size_t i = segment->pools.count; i-- > 0;) {
        struct pool_watch *watch = segment->pools.items[i];
        if (!pool_watch_read(watch, segment->fleet, &segment->sharers) ||
            object_probe(&watch->object, dirfd(segment->directory)) == PRESENCE_UNLINKED)
            drop_pool(segment, watch);
    }
}

void segment_refresh(struct segment *segment) {
    uint64_t began_ns = vmc_now();
    drop_retired(segment);
    procfs_read_host(segment->fleet);
    list_directory(segment);
    /* Before reading: what a VM published is all there once it is known to be dead. */
    probe_some(segment, began_ns);
    segment->fleet->time = unix_ms(vmci_clock_ns(CLOCK_REALTIME));
    read_members(segment, watch_read_row);
    read_pools(segment);
    sharers_read(&segment->sharers, segment->fleet);
}

void segment_poll_cycles(struct segment *segment) {
    drop_retired(segment);
    if (needs_listing(segment)) {
        list_directory(segment);
        probe_some(segment, vmc_now() - PROBE_EVERY_NS / 2);
    }
    read_members(segment, watch_read_cycles);
    pools_poll(&segment->pools, segment->fleet, &segment->sharers);
}

void segment_close(struct segment *segment) {
    for (size_t i = 0; i < segment->members.count; i++)
        ((struct member *)segment->members.items[i])->retired = true;
    drop_retired(segment);
    while (segment->pools.count)
        drop_pool(segment, segment->pools.items[0]);
    list_free(&segment->pools);
    list_free(&segment->sharers);
    fleet_sharing_free(&segment->fleet->sharing);
    list_free(&segment->fleet->pools);
    list_free(&segment->fleet->vms);
    list_free(&segment->members);
    list_free_items(&segment->owners);
    closedir(segment->directory);
    free(segment);
}
