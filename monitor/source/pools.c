#include "source/pools.h"

#include "source/contributions.h"
#include "source/cycles.h"
#include "source/procfs.h"

#include <inttypes.h>
#include <stdio.h>

static const char *const reasons[] = {[VMC_REASON_WATERMARK] = "shared watermark exceeded",
                                      [VMC_REASON_ALLOCATION_FAILED] = "shared allocation failed",
                                      [VMC_REASON_LOCAL_FULL_GC] = "local full GC",
                                      [VMC_REASON_EXPLICIT] = "explicit request"};

struct reading {
    struct pool_watch *watch;
    struct fleet *fleet;
};

void pool_watch_init(struct pool_watch *watch, const struct object *object,
                     const struct fleet *fleet) {
    struct pool *pool = pool_new();
    *watch = (struct pool_watch){.object = *object, .pool = pool};
    char id[17];
    snprintf(id, sizeof id, "%016" PRIx64, object->header.token);
    pool->row.host = fleet->host;
    pool->row.pool = texts_keep(&pool->texts, object->header.name, sizeof object->header.name);
    pool->row.pool_id = texts_keep(&pool->texts, id, sizeof id);
    pool->row.user = texts_keep(&pool->texts, procfs_user_name(object->owner), SIZE_MAX);
}

/* Anyone can claim a token, so only the heap's own user is believed. */
static bool may_be_member(const struct vm *vm, const struct pool *pool) {
    return compare_texts(vm->row.user, pool->row.user) == 0;
}

static const char *name_of(const struct reading *reading, uint64_t token) {
    for (size_t i = 0; token && i < reading->fleet->vms.count; i++) {
        const struct vm *vm = reading->fleet->vms.items[i];
        if (vm->token == token && may_be_member(vm, reading->watch->pool))
            return vm->row.name;
    }
    return NULL;
}

static void sum_contributions(const struct reading *reading, struct shared_row *row) {
    struct contribution sum = {0};
    double found = 0;
    for (size_t i = 0; i < reading->fleet->vms.count; i++) {
        const struct vm *vm = reading->fleet->vms.items[i];
        for (size_t j = 0; j < vm->sharing.contributions.count; j++) {
            const struct contribution *part = vm->sharing.contributions.items[j];
            if (part->pool_id != reading->watch->object.header.token ||
                part->shared_id != row->shared_id || !may_be_member(vm, reading->watch->pool))
                continue;
            found++;
            sum.pause_us += part->pause_us;
            sum.cpu_us += part->cpu_us;
            sum.minor_faults += part->minor_faults;
            sum.major_faults += part->major_faults;
        }
    }
    bool whole = found == row->contributed;
    row->pause_us = whole ? sum.pause_us : NAN;
    row->cpu_us = whole ? sum.cpu_us : NAN;
    row->minor_faults = whole ? sum.minor_faults : NAN;
    row->major_faults = whole ? sum.major_faults : NAN;
}

static const char *list_waiting(const struct reading *reading,
                                const struct vmc_shared_cycle *cycle) {
    char *text = reading->watch->pool->waiting_for;
    *text = '\0';
    for (size_t i = 0; i < COUNT_OF(cycle->waiting_for) && cycle->waiting_for[i]; i++) {
        const char *name = name_of(reading, cycle->waiting_for[i]);
        size_t used = strlen(text);
        snprintf(text + used, sizeof reading->watch->pool->waiting_for - used, "%s%s",
                 used ? ", " : "", name ? name : "?");
    }
    return *text ? text : NULL;
}

static struct shared_row convert(const struct reading *reading,
                                 const struct vmc_shared_record *record) {
    const struct vmc_shared_cycle *cycle = &record->cycle;
    struct pool *pool = reading->watch->pool;
    const char *starter = name_of(reading, cycle->started_by);
    double size = FIGURE(cycle, VMC_SHARED_SIZE_BYTES);
    struct shared_row row = {
        .time = unix_ms(record->start_unix_ns),
        .host = pool->row.host,
        .pool = pool->row.pool,
        .pool_id = pool->row.pool_id,
        .shared_id = plausible(cycle->shared_id),
        .reason = cycle->reason < COUNT_OF(reasons) ? reasons[cycle->reason] : NULL,
        .phase = cycle->phase < PHASES ? phase_names[cycle->phase] : NULL,
        .started_by = starter ? texts_keep(&pool->texts, starter, SIZE_MAX) : NULL,
        .vms = FIGURE(cycle, VMC_SHARED_VMS),
        .contributed = FIGURE(cycle, VMC_SHARED_CONTRIBUTED),
        .waiting_for = list_waiting(reading, cycle),
        .wall_us = FIGURE(cycle, VMC_SHARED_WALL_NS) / 1000,
        .release_us = FIGURE(cycle, VMC_SHARED_RELEASE_NS) / 1000,
        .freed_bytes = FIGURE(cycle, VMC_SHARED_FREED_BYTES),
        .freed_loaders = FIGURE(cycle, VMC_SHARED_FREED_LOADERS),
        .freed_classes = FIGURE(cycle, VMC_SHARED_FREED_CLASSES),
        .freed_versions = FIGURE(cycle, VMC_SHARED_FREED_VERSIONS),
        .freed_strings = FIGURE(cycle, VMC_SHARED_FREED_STRINGS),
        .freed_locks = FIGURE(cycle, VMC_SHARED_FREED_LOCKS),
        .classes_before_bytes = FIGURE(cycle, VMC_SHARED_CLASSES_BEFORE_BYTES),
        .classes_after_bytes = FIGURE(cycle, VMC_SHARED_CLASSES_AFTER_BYTES),
        .data_before_bytes = FIGURE(cycle, VMC_SHARED_DATA_BEFORE_BYTES),
        .data_after_bytes = FIGURE(cycle, VMC_SHARED_DATA_AFTER_BYTES),
        .pool_before_pct = percent(FIGURE(cycle, VMC_SHARED_USED_BEFORE_BYTES), size),
        .pool_after_pct = percent(FIGURE(cycle, VMC_SHARED_USED_AFTER_BYTES), size)};
    sum_contributions(reading, &row);
    return row;
}

static void read_fill(struct pool_row *row, const struct vmc_ring *ring) {
    struct vmc_fill fill;
    vmc_ring_read_latest(ring, &fill, sizeof fill);
    row->size_bytes = FIGURE(&fill, VMC_FILL_SIZE_BYTES);
    row->used_bytes = FIGURE(&fill, VMC_FILL_USED_BYTES);
    row->used_pct = percent(row->used_bytes, row->size_bytes);
    row->watermark_pct = percent(FIGURE(&fill, VMC_FILL_WATERMARK_BYTES), row->size_bytes);
    row->vms = FIGURE(&fill, VMC_FILL_VMS);
}

static void read_pool(void *context) {
    const struct reading *reading = context;
    struct pool_watch *watch = reading->watch;
    const struct vmc_ring *rings = watch->object.rings, *done = &rings[VMC_PART_SHARED_DONE];
    struct pool *pool = watch->pool;
    struct vmc_shared_record open, record;
    /* First: a cycle that ends meanwhile is then found done below, and not shown as open. */
    bool has_open = vmc_ring_read_latest(&rings[VMC_PART_SHARED_OPEN], &open, sizeof open);
    uint64_t head = vmc_ring_head(done), overwritten = 0;
    while (vmc_ring_next(done, head, &watch->next_done, &overwritten, &record, sizeof record)) {
        pool->latest = convert(reading, &record);
        pool->latest.waiting_for = NULL;
        fleet_announce(reading->fleet, &shared_table, &pool->latest);
    }
    pool->cycles_done = plausible(head);
    pool->is_collecting = has_open && !(plausible(open.cycle.shared_id) <= pool->latest.shared_id);
    if (pool->is_collecting) {
        pool->open = convert(reading, &open);
        pool->open.wall_us = fmax(0, reading->fleet->time - pool->open.time) * 1000;
    }
    pool->row.time = reading->fleet->time;
    pool->row.phase = pool->is_collecting ? pool->open.phase : pool->latest.phase;
    read_fill(&pool->row, &rings[VMC_PART_FILL]);
}

bool pool_watch_read(struct pool_watch *watch, struct fleet *fleet, const struct list *sharers) {
    sharers_read(sharers, fleet);
    return object_guard(&watch->object, read_pool, &(struct reading){watch, fleet});
}

void pools_poll(const struct list *watches, struct fleet *fleet, const struct list *sharers) {
    for (size_t i = 0; i < watches->count; i++)
        pool_watch_read(watches->items[i], fleet, sharers);
}

static void read_sharer(void *context) {
    const struct sharer *sharer = context;
    contributions_read(sharer->object, sharer->vm);
}

void sharers_read(const struct list *sharers, struct fleet *fleet) {
    for (size_t i = 0; fleet->pools.count && i < sharers->count; i++) {
        struct sharer *sharer = sharers->items[i];
        object_guard(sharer->object, read_sharer, sharer);
    }
}
