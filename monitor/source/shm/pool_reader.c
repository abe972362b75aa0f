#include "source/shm/pool_reader.h"

#include "host/identity.h"
#include "model/holds.h"
#include "model/sharing.h"
#include "source/records.h"
#include "source/shm/contributions.h"
#include "source/shm/shm_dirs.h"

#include <stdio.h>
#include <stdlib.h>

static const char *const reasons[] = {[VMC_REASON_WATERMARK] = "shared watermark exceeded",
                                      [VMC_REASON_ALLOCATION_FAILED] = no_space_reason,
                                      [VMC_REASON_LOCAL_FULL_GC] = "local full GC",
                                      [VMC_REASON_EXPLICIT] = "explicit request"};

struct reading {
    struct pool_reader *reader;
    struct fleet *fleet;
    const struct vector *vms;
    bool has_open;
    struct vmc_shared_record open;
    uint64_t open_head, done_head;
};

struct pool_reader *pool_reader_new(const struct object *object, const struct fleet *fleet) {
    struct pool_reader *reader = xcalloc(1, sizeof *reader);
    struct pool *pool = pool_new();
    *reader = (struct pool_reader){.object = *object, .pool = pool};
    struct cell_text id = pool_id_of(object->header.token);
    pool->token = object->header.token;
    pool->row.host = fleet->host;
    pool->row.pool = texts_intern(&pool->texts, object->header.name, sizeof object->header.name);
    pool->row.pool_id = texts_intern(&pool->texts, id.text, sizeof id.text);
    pool->row.user = texts_intern(&pool->texts, identity_user_name(object->owner), SIZE_MAX);
    return reader;
}

void pool_reader_free(struct pool_reader *reader) {
    pool_account_free(reader->pool->account);
    pool_free(reader->pool);
    free(reader);
}

const struct vm_reader *pool_reader_find_member(const struct pool_reader *reader,
                                                const struct vector *vms, uint64_t token) {
    for (size_t i = 0; token && i < vms->count; i++) {
        const struct vm_reader *member = vms->items[i];
        if (member->vm->token == token && pool_admits(reader->pool, &member->vm->row))
            return member;
    }
    return NULL;
}

static struct vm *find_member(const struct reading *reading, uint64_t token) {
    const struct vm_reader *member = pool_reader_find_member(reading->reader, reading->vms, token);
    return member ? member->vm : NULL;
}

/* Returns whether every contribution was found. If not, the sums are unknown. */
static bool sum_contributions(const struct reading *reading, struct shared_row *row) {
    const struct pool *pool = reading->reader->pool;
    struct contribution sum = {0};
    double found = 0;
    for (size_t i = 0; i < reading->vms->count; i++) {
        const struct vm *vm = ((const struct vm_reader *)reading->vms->items[i])->vm;
        const struct contribution *part =
            contribution_to(&vm->sharing, pool->token, row->shared_id);
        if (!part || !pool_admits(pool, &vm->row))
            continue;
        found++;
        sum.pause_us += part->pause_us;
        sum.cpu_us += part->cpu_us;
        sum.minor_faults += part->minor_faults;
        sum.major_faults += part->major_faults;
    }
    bool is_complete = found >= row->contributed;
    row->pause_us = is_complete ? sum.pause_us : NAN;
    row->cpu_us = is_complete ? sum.cpu_us : NAN;
    row->minor_faults = is_complete ? sum.minor_faults : NAN;
    row->major_faults = is_complete ? sum.major_faults : NAN;
    return is_complete;
}

static const char *list_waiting(const struct reading *reading, const struct vmc_shared_cycle *cycle,
                                char *text, size_t size) {
    size_t named = 0;
    *text = '\0';
    for (; named < COUNT_OF(cycle->waiting_for) && cycle->waiting_for[named]; named++) {
        struct vm *vm = find_member(reading, cycle->waiting_for[named]);
        size_t used = strlen(text);
        snprintf(text + used, size - used, "%s%s", used ? ", " : "",
                 vm && vm->row.name ? vm->row.name : "?");
        if (vm)
            vm->sharing.uses_pool = true;
    }
    double more =
        METRIC(cycle, VMC_SHARED_VMS) - METRIC(cycle, VMC_SHARED_CONTRIBUTED) - (double)named;
    if (named == COUNT_OF(cycle->waiting_for) && more > 0)
        snprintf(text + strlen(text), size - strlen(text), " and %.0f more", more);
    return *text ? text : NULL;
}

/* Fills everything but the sums of the contributions. The caller frees the row. */
static struct shared_row *convert(const struct reading *reading,
                                  const struct vmc_shared_record *record) {
    const struct vmc_shared_cycle *cycle = &record->cycle;
    struct pool *pool = reading->reader->pool;
    const struct vm *starter = find_member(reading, cycle->started_by);
    char waiting_for[COUNT_OF(cycle->waiting_for) * (VMC_NAME_SIZE + 8)];
    double size = METRIC(cycle, VMC_SHARED_SIZE_BYTES);
    struct shared_row row = {
        .time = unix_ms(record->start_unix_ns),
        .host = pool->row.host,
        .pool = pool->row.pool,
        .pool_id = pool->row.pool_id,
        .shared_id = plausible(cycle->shared_id),
        .reason = cycle->reason < COUNT_OF(reasons) ? reasons[cycle->reason] : NULL,
        .phase = cycle->phase < PHASES ? phase_names[cycle->phase] : NULL,
        .started_by = starter ? starter->row.name : NULL,
        .vms = METRIC(cycle, VMC_SHARED_VMS),
        .contributed = METRIC(cycle, VMC_SHARED_CONTRIBUTED),
        .waiting_for = list_waiting(reading, cycle, waiting_for, sizeof waiting_for),
        .wall_us = METRIC(cycle, VMC_SHARED_WALL_NS) / 1000,
        .release_us = METRIC(cycle, VMC_SHARED_RELEASE_NS) / 1000,
        .freed_bytes = METRIC(cycle, VMC_SHARED_FREED_BYTES),
        .freed_loaders = METRIC(cycle, VMC_SHARED_FREED_LOADERS),
        .freed_classes = METRIC(cycle, VMC_SHARED_FREED_CLASSES),
        .freed_versions = METRIC(cycle, VMC_SHARED_FREED_VERSIONS),
        .freed_strings = METRIC(cycle, VMC_SHARED_FREED_STRINGS),
        .freed_locks = METRIC(cycle, VMC_SHARED_FREED_LOCKS),
        .classes_before_bytes = METRIC(cycle, VMC_SHARED_CLASSES_BEFORE_BYTES),
        .classes_after_bytes = METRIC(cycle, VMC_SHARED_CLASSES_AFTER_BYTES),
        .data_before_bytes = METRIC(cycle, VMC_SHARED_DATA_BEFORE_BYTES),
        .data_after_bytes = METRIC(cycle, VMC_SHARED_DATA_AFTER_BYTES),
        .pool_before_pct = percent(METRIC(cycle, VMC_SHARED_USED_BEFORE_BYTES), size),
        .pool_after_pct = percent(METRIC(cycle, VMC_SHARED_USED_AFTER_BYTES), size)};
    return table_copy_row(&shared_table, &row);
}

static void read_fill(struct pool_row *row, const struct vmc_ring *ring) {
    struct vmc_fill fill;
    vmc_ring_read_latest(ring, &fill, sizeof fill);
    row->size_bytes = METRIC(&fill, VMC_FILL_SIZE_BYTES);
    row->used_bytes = METRIC(&fill, VMC_FILL_USED_BYTES);
    row->used_pct = percent(row->used_bytes, row->size_bytes);
    row->watermark_pct = percent(METRIC(&fill, VMC_FILL_WATERMARK_BYTES), row->size_bytes);
    row->vms = METRIC(&fill, VMC_FILL_VMS);
}

/* A busy pool is full before each shared GC, so only what that GC leaves tells of a lack of space.
 */
static double kept_pct(const struct pool *pool) {
    static const double recent_ms = 60000;
    const struct shared_row *gc = pool->latest;
    bool is_recent = pool->row.time - (gc->time + gc->wall_us / 1000) < recent_ms;
    return is_recent && gc->pool_after_pct < pool->row.used_pct ? gc->pool_after_pct
                                                                : pool->row.used_pct;
}

static void read_heads(void *context) {
    struct reading *reading = context;
    const struct vmc_ring *rings = reading->reader->object.rings,
                          *open = &rings[VMC_PART_SHARED_OPEN];
    /* Read the open cycle first, so that one that ends meanwhile is found done and not shown as
     * open. */
    reading->open_head = vmc_ring_head(open);
    reading->has_open = vmc_ring_read_latest(open, &reading->open, sizeof reading->open);
    reading->done_head = vmc_ring_head(&rings[VMC_PART_SHARED_DONE]);
}

/* Whether a shared GC may wait for missing contributions. It may not if the pool was removed, since
 * this is then the last read. */
static bool may_wait(const struct reading *reading, const struct vmc_shared_record *record) {
    const struct pool_reader *reader = reading->reader;
    return reading->fleet->sharing.awaits_contributions &&
           holdback_allows(&reader->holdback, reader->next_done - 1,
                           record->start_unix_ns + record->cycle.value[VMC_SHARED_WALL_NS]) &&
           shm_dir_probe(&reader->object) != OBJECT_UNLINKED;
}

static void read_done(const struct reading *reading) {
    struct pool_reader *reader = reading->reader;
    const struct vmc_ring *ring = &reader->object.rings[VMC_PART_SHARED_DONE];
    struct vmc_shared_record record;
    uint64_t overwritten = 0;
    holdback_note(&reader->holdback, ring, reading->done_head, vmc_now());
    while (vmc_ring_next(ring, reading->done_head, &reader->next_done, &overwritten, &record,
                         sizeof record)) {
        /* Whoever finishes a dead member's cycle may report it a second time. */
        if (plausible(record.cycle.shared_id) == reader->pool->latest->shared_id)
            continue;
        struct shared_row *row = convert(reading, &record);
        if (!sum_contributions(reading, row) && may_wait(reading, &record)) {
            reader->next_done--;
            free(row);
            return;
        }
        free(reader->pool->latest);
        reader->pool->latest = row;
        shared_add(reading->fleet, row);
    }
}

static void read_pool(void *context) {
    const struct reading *reading = context;
    struct pool *pool = reading->reader->pool;
    read_done(reading);
    pool->cycles_done = plausible(reading->reader->next_done);
    reading->reader->open_head = reading->open_head;
    free(pool->open);
    pool->open = NULL;
    if (reading->has_open &&
        !(plausible(reading->open.cycle.shared_id) <= pool->latest->shared_id)) {
        pool->open = convert(reading, &reading->open);
        pool->open->wall_us = fmax(0, reading->fleet->time - pool->open->time) * 1000;
        sum_contributions(reading, pool->open);
    }
    pool->row.time = reading->fleet->time;
    pool->row.phase = pool->open ? pool->open->phase : pool->latest->phase;
    read_fill(&pool->row, &reading->reader->object.rings[VMC_PART_FILL]);
    pool->row.kept_pct = kept_pct(pool);
    /* The last member to die could not update the count. The next to join will finish its shared
     * GC. */
    if (reading->reader->has_no_members)
        pool->row.vms = 0;
    if (reading->reader->has_no_members && pool->open) {
        pool->open->wall_us = NAN;
        pool->open->waiting_for = NULL;
    }
}

static void read_contributions(void *context) {
    const struct vm_reader *member = context;
    contributions_read(&member->object, member->vm);
}

static bool refresh(struct reading *reading, bool only_if_changed) {
    struct pool_reader *reader = reading->reader;
    if (!object_read_protected(&reader->object, read_heads, reading))
        return false;
    bool has_changed =
        reading->done_head != reader->next_done || reading->open_head != reader->open_head;
    if (only_if_changed && !has_changed)
        return true;
    /* This comes after read_heads, because a VM publishes its contribution before the state that
     * counts it. */
    for (size_t i = 0; (has_changed || reader->pool->open) && i < reading->vms->count; i++) {
        struct vm_reader *member = reading->vms->items[i];
        object_read_protected(&member->object, read_contributions, member);
    }
    return object_read_protected(&reader->object, read_pool, reading);
}

bool pool_reader_read(struct pool_reader *reader, struct fleet *fleet, const struct vector *vms) {
    return refresh(&(struct reading){.reader = reader, .fleet = fleet, .vms = vms}, false);
}

void pool_reader_poll_cycles(struct pool_reader *reader, struct fleet *fleet,
                             const struct vector *vms) {
    refresh(&(struct reading){.reader = reader, .fleet = fleet, .vms = vms}, true);
}
