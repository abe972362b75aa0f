#include "source/shm/shm_source.h"

#include "source/agentless/agentless.h"
#include "source/shm/discovery.h"
#include "source/shm/pool_accounts.h"
#include "source/shm/pool_reader.h"
#include "source/shm/vm_reader.h"

#include <errno.h>
#include <stdlib.h>

enum {
    /* A live VM replaces an unlinked object at its next heartbeat. */
    UNLINKED_GRACE_S = 3,
    /* How long an ended VM is kept for a reader that only polls cycles, and so reads no last row.
     */
    LAST_ROW_TIMEOUT_S = 30,
    OBJECTS_PER_BATCH = 64,
    /* How long the process table may skip a process that is known to have a row. */
    RECHECK_DELAY_S = 2,
    MIN_PROBES = 100,
    PROBE_ALL_WITHIN_S = 10,
    /* These two apply while only cycles are polled. */
    PROBE_INTERVAL_NS = 200000000,
    PROCESS_SCAN_INTERVAL_NS = 1000000000
};

struct segment {
    struct source_context *context;
    struct fleet *fleet;
    struct process_table *processes;
    struct discovery discovery;
    struct vector vms, pools; /* of vm_reader and pool_reader */
    bool has_retired;
    uint64_t probed_ns;
    size_t next_probe; /* an index into `vms` */
};

static void add_vm(struct segment *segment, const struct writer_check *check) {
    struct vm_reader *reader = vm_reader_new(check, segment->processes, segment->fleet);
    struct log_follower *follower = agentless_hand_over(
        segment->context, vm_reader_live_pid(reader), reader->vm, vm_reader_opened_time(reader));
    reader->reads_log = segment->context->options.reads_logs;
    if (follower)
        earlier_log_inherit(&reader->earlier_log, follower, reader->vm);
    discovery_hold(&segment->discovery, &reader->object);
    vector_add(&segment->vms, reader);
    if (reader->is_selected)
        vector_add(&segment->fleet->vms, reader->vm);
}

static void free_vm(struct segment *segment, struct vm_reader *reader) {
    discovery_release(&segment->discovery, &reader->object);
    vm_reader_free(reader);
}

static void free_retired_vms(struct segment *segment) {
    if (!segment->has_retired)
        return;
    segment->has_retired = false;
    size_t kept = 0;
    for (size_t i = 0; i < segment->vms.count; i++) {
        struct vm_reader *reader = segment->vms.items[i];
        if (!reader->is_retired) {
            segment->vms.items[kept++] = reader;
            continue;
        }
        if (kept < segment->next_probe)
            segment->next_probe--;
        free_vm(segment, reader);
    }
    segment->vms.count = kept;
}

static void add_pool(struct segment *segment, const struct object *object) {
    struct pool_reader *reader = pool_reader_new(object, segment->fleet);
    discovery_hold(&segment->discovery, &reader->object);
    vector_add(&segment->pools, reader);
    vector_add(&segment->fleet->pools, reader->pool);
}

static void free_pool(struct segment *segment, struct pool_reader *reader) {
    vector_remove(&segment->fleet->pools, reader->pool);
    vector_remove(&segment->pools, reader);
    discovery_release(&segment->discovery, &reader->object);
    pool_reader_free(reader);
}

/* Takes ownership of the checked object. */
static void add_object(struct segment *segment, struct writer_check *check) {
    struct discovery *discovery = &segment->discovery;
    struct object *object = &check->object, *twin = discovery_find_twin(discovery, object);
    bool is_vm = object->header.kind == VMC_OBJECT_VM;
    /* Two names may lead to one file. */
    bool is_new = !discovery_holds(discovery, object->device, object->inode);
    if (is_new && is_vm && twin && shm_dir_probe(twin) == OBJECT_UNLINKED) {
        /* The VM has replaced its unlinked object, so its reader goes on with the new one. */
        discovery_release(discovery, twin);
        *twin = *object;
        ((struct vm_reader *)twin)->unlinked_ns = 0;
        discovery_hold(discovery, twin);
    } else if (!is_new || !discovery_admits(discovery, object)) {
        object_close(object);
    } else if (is_vm) {
        add_vm(segment, check);
    } else {
        add_pool(segment, object);
    }
}

static void add_new_objects(struct segment *segment) {
    struct fleet *fleet = segment->fleet;
    struct vector files = {0};
    discovery_list(&segment->discovery, segment->context->options.segment, &files);
    uint64_t listed_ns = vmc_now();
    struct writer_check *checks = xreallocarray(NULL, OBJECTS_PER_BATCH, sizeof *checks);
    for (size_t next = 0; next < files.count;) {
        size_t count = 0;
        while (next < files.count && count < OBJECTS_PER_BATCH) {
            const struct shm_file *file = files.items[next++];
            if (!discovery_open(&segment->discovery, file, &checks[count].object))
                continue;
            if (file->is_vm && writer_is_foreign(&checks[count].object) &&
                segment->processes->updated_ns < listed_ns)
                process_table_renew(segment->processes);
            count++;
        }
        writer_verify(checks, count, segment->processes);
        for (size_t i = 0; i < count; i++)
            add_object(segment, &checks[i]);
    }
    free(checks);
    vector_free_items(&files);
    discovery_describe_skips(&segment->discovery, fleet->warning, sizeof fleet->warning);
}

static void scan_processes(struct segment *segment) {
    process_table_update(segment->processes);
    shm_dirs_update(&segment->discovery.dirs, segment->processes);
}

/* Probes cost system calls, so very many VMs take turns. The turns go by the clock, whatever the
 * refresh interval is. VMs that were probed since `fresh_ns` are skipped. */
static void probe_vms(struct segment *segment, uint64_t fresh_ns) {
    size_t count = segment->vms.count;
    uint64_t now = vmc_now();
    double share = (double)(now - segment->probed_ns) / VMC_NS_PER_S / PROBE_ALL_WITHIN_S;
    size_t budget = (size_t)fmax(MIN_PROBES, ceil(fmin(share, 1) * (double)count));
    segment->probed_ns = now;
    for (size_t i = 0; i < count && i < budget; i++) {
        if (segment->next_probe >= count)
            segment->next_probe = 0;
        struct vm_reader *reader = segment->vms.items[segment->next_probe++];
        if (reader->probed_ns < fresh_ns)
            vm_reader_probe(reader, now);
    }
}

static bool is_gone(const struct vm_reader *reader) {
    if (reader->is_dead && shm_dir_has_expired(reader->object.dir))
        return true;
    if (!reader->unlinked_ns)
        return false;
    /* A stopped VM cannot replace its object, but it still exists and must be shown. */
    return reader->is_dead || (!reader->has_process &&
                               vmc_now() - reader->unlinked_ns > UNLINKED_GRACE_S * VMC_NS_PER_S);
}

/* An object can be removed right after its VM ends, but one refresh must still show that end. */
static bool needs_last_row(const struct vm_reader *reader, bool has_read_row) {
    if (!reader->is_selected || reader->has_shown_end)
        return false;
    return has_read_row ? vm_row_is_dead(&reader->vm->row)
                        : vmc_now() - reader->unlinked_ns < LAST_ROW_TIMEOUT_S * VMC_NS_PER_S;
}

static void read_vms(struct segment *segment, bool with_rows) {
    for (size_t i = 0; i < segment->vms.count; i++) {
        struct vm_reader *reader = segment->vms.items[i];
        if (with_rows && i + 1 < segment->vms.count)
            vm_reader_prefetch(segment->vms.items[i + 1]);
        bool was_truncated =
            reader->is_selected && !(with_rows ? vm_reader_read_row(reader, segment->fleet)
                                               : vm_reader_read_cycles(reader, segment->fleet));
        reader->is_retired =
            was_truncated || (is_gone(reader) && !needs_last_row(reader, with_rows));
        if (with_rows)
            reader->has_shown_end = vm_row_is_dead(&reader->vm->row);
        if (reader->is_retired)
            vector_remove(&segment->fleet->vms, reader->vm);
        else if (reader->is_dead)
            object_detach(&reader->object);
        segment->has_retired |= reader->is_retired;
    }
}

static void read_pools(struct segment *segment) {
    for (size_t i = segment->pools.count; i-- > 0;) {
        struct pool_reader *reader = segment->pools.items[i];
        enum object_state state = shm_dir_probe(&reader->object);
        reader->has_no_members = state == OBJECT_DEAD;
        if (!pool_reader_read(reader, segment->fleet, &segment->vms) || state == OBJECT_UNLINKED ||
            shm_dir_has_expired(reader->object.dir))
            free_pool(segment, reader);
        else
            pool_accounts_update(reader, segment->fleet, &segment->vms);
    }
}

/* Shows the agentless source which processes have a row already. */
static void mark_listed_processes(struct segment *segment) {
    struct vector *unmatched_ids = &segment->context->host.unmatched_ids;
    unmatched_ids->count = 0;
    for (size_t i = 0; i < segment->vms.count; i++) {
        const struct vm_reader *reader = segment->vms.items[i];
        struct process_entry *entry =
            process_table_find(segment->processes, vm_reader_live_pid(reader));
        if (!entry) {
            vector_add(unmatched_ids, reader->vm->row.vm);
            continue;
        }
        entry->has_row = true;
        /* Another check would only find again what the process is, and where its object is. */
        const struct shm_dir *dir = reader->object.dir;
        if (dir == segment->discovery.dirs.all.items[0] || dir->id == entry->shm_dir_id) {
            entry->check_at_ns = segment->processes->updated_ns + RECHECK_DELAY_S * VMC_NS_PER_S;
            entry->skips_update = true;
        }
    }
}

static bool accepts_host(const struct source_options *options) {
    return !options->path;
}

static void *open_segment(struct source_context *context, struct error *error) {
    struct shm_dirs dirs;
    if (!shm_dirs_open(&dirs)) {
        error_set_errno(error, errno, "it must be a mounted tmpfs", "cannot list " VMC_SHM_DIR);
        return NULL;
    }
    struct segment *segment = xcalloc(1, sizeof *segment);
    *segment =
        (struct segment){context, context->fleet, &context->host.processes, .discovery.dirs = dirs};
    process_read_host(context->fleet);
    return segment;
}

static bool poll_segment(void *state, struct error *error) {
    (void)error;
    struct segment *segment = state;
    uint64_t start_ns = vmc_now();
    free_retired_vms(segment);
    process_read_host(segment->fleet);
    scan_processes(segment);
    if (discovery_is_due(&segment->discovery) || *segment->fleet->warning ||
        segment->discovery.dirs.is_incomplete)
        add_new_objects(segment);
    /* Probe before reading: once a VM is known to be dead, all that it published is there. */
    probe_vms(segment, start_ns);
    process_read_clock(segment->fleet);
    read_vms(segment, true);
    if (segment->context->options.lists_agentless)
        mark_listed_processes(segment);
    read_pools(segment);
    return true;
}

static void poll_cycles(void *state) {
    struct segment *segment = state;
    free_retired_vms(segment);
    if (vmc_now() - segment->processes->updated_ns > PROCESS_SCAN_INTERVAL_NS)
        scan_processes(segment);
    if (discovery_is_due(&segment->discovery))
        add_new_objects(segment);
    if (vmc_now() - segment->probed_ns > PROBE_INTERVAL_NS)
        probe_vms(segment, vmc_now() - PROBE_INTERVAL_NS / 2);
    read_vms(segment, false);
    for (size_t i = 0; i < segment->pools.count; i++)
        pool_reader_poll_cycles(segment->pools.items[i], segment->fleet, &segment->vms);
}

static void close_segment(void *state) {
    struct segment *segment = state;
    for (size_t i = 0; i < segment->vms.count; i++)
        free_vm(segment, segment->vms.items[i]);
    while (segment->pools.count)
        free_pool(segment, segment->pools.items[0]);
    vector_free(&segment->vms);
    vector_free(&segment->pools);
    /* This source is the last to close. Removing its VMs one by one would take quadratic time. */
    vector_free(&segment->fleet->vms);
    vector_free(&segment->context->host.unmatched_ids);
    discovery_free(&segment->discovery);
    process_table_free(segment->processes);
    free(segment);
}

const struct source_type shm_source = {.is_live = true,
                                       .accepts = accepts_host,
                                       .open = open_segment,
                                       .poll = poll_segment,
                                       .poll_cycles = poll_cycles,
                                       .close = close_segment};
