#include "source/segment.h"

#include "source/agentless.h"
#include "source/holdings.h"
#include "source/pools.h"
#include "source/watch.h"
#include "source/writer.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    /* A live VM replaces an unlinked object at its next heartbeat. */
    UNLINKED_GRACE_S = 3,
    PROBES_PER_REFRESH = 256,
    PROBE_EVERY_NS = 200000000,
    /* While only cycles are polled. */
    CENSUS_EVERY_NS = 1000000000
};

enum trouble {
    TROUBLE_DENIED,
    TROUBLE_DAMAGED,
    TROUBLE_NEWER,
    TROUBLE_TOO_MANY,
    TROUBLES
};

struct member {
    struct watch watch; /* first, so that its object leads to it */
    struct sharer sharer;
    bool selected;
    bool retired; /* read for the last time; rows may point into it until the next refresh */
};

struct segment {
    struct fleet *fleet;
    struct census census;
    struct places places;
    struct holdings holdings;
    struct agentless agentless;
    struct list members, sharers, pools;
    uint64_t listed_stamp, listed_ns;
    size_t next_probe;
    unsigned troubles[TROUBLES];
};

struct segment *segment_open(struct fleet *fleet) {
    struct places places;
    if (!places_open(&places))
        return NULL;
    struct segment *segment = memory_zeroed(1, sizeof *segment);
    segment->fleet = fleet;
    segment->places = places;
    procfs_read_host(fleet);
    return segment;
}

static enum presence probe(const struct object *object) {
    return object_probe(object, dirfd(object->place->directory));
}

static pid_t live_pid(const struct watch *watch) {
    bool stands_for_process = watch->has_pid && !watch->dead && !watch->object.header.isolate;
    return stands_for_process ? watch->process.identity.pid : 0;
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
        holdings_release(&segment->holdings, &member->watch.object);
        vm_free(member->watch.vm);
        free(member);
    }
    segment->members.count = kept;
}

static void adopt_vm(struct segment *segment, const struct object *object) {
    struct member *member = memory_zeroed(1, sizeof *member);
    const struct vmc_header *header = &object->header;
    watch_init(&member->watch, object, segment->fleet, &segment->census);
    agentless_give_way(&segment->agentless, segment->fleet, live_pid(&member->watch),
                       member->watch.vm,
                       unix_ms(header->start_unix_ns + header->opened_ns - header->start_ns));
    holdings_add(&segment->holdings, &member->watch.object);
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
    holdings_add(&segment->holdings, &watch->object);
    list_add(&segment->pools, watch);
    list_add(&segment->fleet->pools, watch->pool);
}

static void drop_pool(struct segment *segment, struct pool_watch *watch) {
    list_remove(&segment->fleet->pools, watch->pool);
    list_remove(&segment->pools, watch);
    holdings_release(&segment->holdings, &watch->object);
    pool_free(watch->pool);
    free(watch);
}

static void adopt(struct segment *segment, struct object *object) {
    struct object *earlier = holdings_twin(&segment->holdings, object);
    /* A VM has replaced an object that was unlinked. */
    if (earlier && object->header.kind == VMC_OBJECT_VM && probe(earlier) == PRESENCE_UNLINKED) {
        holdings_release(&segment->holdings, earlier);
        *earlier = *object;
        ((struct watch *)earlier)->unlinked_ns = 0;
        holdings_add(&segment->holdings, earlier);
        return;
    }
    if (!holdings_has_room_for(&segment->holdings, object)) {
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
    size_t used = strlen(text);
    if (segment->places.is_incomplete)
        snprintf(text + used, sizeof segment->fleet->trouble - used,
                 "%ssome containers skipped (raise ulimit -n)", used ? "; " : "");
}

static bool open_file(struct segment *segment, const struct place_file *file,
                      struct object *object) {
    int error = object_open(object, dirfd(file->place->directory), file->name,
                            file->is_vm ? VMC_OBJECT_VM : VMC_OBJECT_SHARED_HEAP);
    object->place = file->place;
    if (error == -EACCES)
        segment->troubles[TROUBLE_DENIED]++;
    else if (error && error != -ENOENT)
        segment->troubles[error == -EPROTO ? TROUBLE_NEWER : TROUBLE_DAMAGED]++;
    else if (!error && holdings_has(&segment->holdings, object->device, object->inode))
        object_close(object);
    else
        return !error;
    return false;
}

static void list_objects(struct segment *segment) {
    memset(segment->troubles, 0, sizeof segment->troubles);
    struct list files = {0};
    places_list_new(&segment->places, segment->fleet->segment, &segment->holdings, &files);
    uint64_t listed_ns = vmc_now();
    for (size_t i = 0; i < files.count; i++) {
        const struct place_file *file = files.items[i];
        struct object object;
        if (!open_file(segment, file, &object))
            continue;
        if (file->is_vm && writer_is_foreign(&object) && segment->census.updated_ns < listed_ns)
            census_update(&segment->census);
        adopt(segment, &object);
    }
    list_free_items(&files);
    describe_troubles(segment);
}

static void find_containers(struct segment *segment) {
    census_update(&segment->census);
    places_update(&segment->places, &segment->census);
}

/* Two changes within one tick of the file system's clock share an mtime, hence also by age. */
static bool needs_listing(struct segment *segment) {
    uint64_t now = vmc_now(), stamp = places_stamp(&segment->places);
    if (now - segment->listed_ns < PROBE_EVERY_NS && stamp == segment->listed_stamp)
        return false;
    segment->listed_stamp = stamp;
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
            watch_probe(&member->watch);
    }
}

static bool is_gone(const struct watch *watch) {
    if (watch->dead && place_has_expired(watch->object.place))
        return true;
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
        enum presence presence = probe(&watch->object);
        watch->is_deserted = presence == PRESENCE_DEAD;
        if (!pool_watch_read(watch, segment->fleet, &segment->sharers) ||
            presence == PRESENCE_UNLINKED || place_has_expired(watch->object.place))
            drop_pool(segment, watch);
    }
}

static void read_agentless(struct segment *segment) {
    struct list taken_ids = {0};
    for (size_t i = 0; i < segment->members.count; i++) {
        const struct member *member = segment->members.items[i];
        struct resident *resident = census_find(&segment->census, live_pid(&member->watch));
        if (resident)
            resident->has_row = true;
        else
            list_add(&taken_ids, member->watch.vm->row.vm);
    }
    agentless_refresh(&segment->agentless, &segment->census, &taken_ids, segment->fleet);
    list_free(&taken_ids);
}

void segment_refresh(struct segment *segment) {
    uint64_t began_ns = vmc_now();
    drop_retired(segment);
    procfs_read_host(segment->fleet);
    find_containers(segment);
    list_objects(segment);
    /* Before reading: what a VM published is all there once it is known to be dead. */
    probe_some(segment, began_ns);
    segment->fleet->time = procfs_now_ms();
    read_members(segment, watch_read_row);
    if (segment->fleet->lists_agentless)
        read_agentless(segment);
    read_pools(segment);
    sharers_read(&segment->sharers);
}

void segment_poll_cycles(struct segment *segment) {
    drop_retired(segment);
    if (vmc_now() - segment->census.updated_ns > CENSUS_EVERY_NS)
        find_containers(segment);
    if (needs_listing(segment)) {
        list_objects(segment);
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
    agentless_free(&segment->agentless, segment->fleet);
    list_free(&segment->pools);
    list_free(&segment->sharers);
    fleet_sharing_free(&segment->fleet->sharing);
    list_free(&segment->fleet->pools);
    list_free(&segment->fleet->vms);
    list_free(&segment->members);
    holdings_free(&segment->holdings);
    places_close(&segment->places);
    census_free(&segment->census);
    free(segment);
}
