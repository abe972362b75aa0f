/* Opens and closes a VM's object, records heartbeats, and recreates the object if it is
 * unlinked. */
#include "vm.h"

#include "common/shm/measures.h"
#include "own_startup.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

enum {
    DEFAULT_CLOSURES = 128,
    DRAFTS = 64,
    MIN_DRAFTS = 32, /* the JVM agent waits for the log lines of 16 pauses */
    CYCLES_PER_CLOSURE = VMC_MIN_HISTORY / DEFAULT_CLOSURES,
    SECONDS_KEPT = 64,
    SHORT_NOTE_BYTES = offsetof(struct vmc_note, text) + 48
};

_Static_assert((int)SECONDS_KEPT > (int)VMC_WINDOW_S + 1, "samples must span the window");

static uint32_t min_u32(uint32_t value, uint32_t limit) {
    return value < limit ? value : limit;
}

static uint32_t wanted_history(const struct vmc_options *options) {
    uint32_t history = options->history ? VMC_LATEST : VMC_MIN_HISTORY;
    while (history < options->history)
        history *= 2;
    return history;
}

static uint32_t wanted_closures(const struct vmc_options *options) {
    return options->closures ? options->closures : DEFAULT_CLOSURES;
}

static uint32_t min_history(const struct vmc_options *options) {
    return options->flags & VMC_NO_DRAFTS ? VMCI_MIN_HISTORY : MIN_DRAFTS;
}

static uint32_t series_length(uint32_t history) {
    uint32_t halves = history > MIN_DRAFTS ? history / MIN_DRAFTS : 1;
    return min_u32(halves * VMC_MIN_SERIES_SAMPLES, VMC_SERIES_SAMPLES);
}

/* Each halving shortens the history. Totals, rates and pause statistics stay exact. */
static void lay_out(struct vmc_header *header, const struct vmc_options *options, int halvings) {
    uint32_t history = wanted_history(options), closures = wanted_closures(options);
    for (int i = 0; i < halvings && history > min_history(options); i++)
        history /= 2;
    if (halvings)
        closures = min_u32(closures, 1 + (history - 1) / CYCLES_PER_CLOSURE);
    /* There are no more drafts than cycles, because a reader searches the cycles for those that
     * replaced the drafts. */
    uint32_t drafts = min_u32(history, halvings ? MIN_DRAFTS : DRAFTS);
    /* There are as many contributions as cycles, so that a cycle does not lose its link to a shared
     * GC. */
    uint32_t contributions = history;
    /* Keep one slot, so that a publisher that ignores its own flags overwrites nothing else. */
    if (options->flags & VMC_NO_DRAFTS)
        drafts = 1;
    if (options->flags & VMC_NO_SHARING)
        contributions = closures = 1;
    header->object_size = VMC_FIRST_PART_OFFSET;
    vmci_add_ring(header, VMC_PART_TOTALS, sizeof(struct vmc_totals), VMC_LATEST);
    vmci_add_ring(header, VMC_PART_GAUGES, sizeof(struct vmc_gauges), VMC_LATEST);
    vmci_add_ring(header, VMC_PART_OLD_CYCLE, sizeof(struct vmc_cycle_record), VMC_LATEST);
    vmci_add_ring(header, VMC_PART_FOLDED, sizeof(struct vmc_folded), VMC_LATEST);
    vmci_add_ring(header, VMC_PART_ALLOCATION, sizeof(struct vmc_sample), SECONDS_KEPT);
    vmci_add_ring(header, VMC_PART_USAGE, sizeof(struct vmc_usage), SECONDS_KEPT);
    vmci_add_ring(header, VMC_PART_MARKS, VMC_MARK_BYTES, SECONDS_KEPT);
    for (int kind = 0; kind < VMC_NOTE_KINDS; kind++)
        vmci_add_ring(header, VMC_PART_NOTES + kind,
                      kind == VMC_NOTE_CRASH_LOG ? sizeof(struct vmc_note) : SHORT_NOTE_BYTES,
                      VMC_LATEST);
    vmci_add_ring(header, VMC_PART_SERIES, sizeof(struct vmc_series_sample),
                  series_length(history));
    vmci_add_ring(header, VMC_PART_LIMITS, sizeof(struct vmc_limits), VMC_LATEST);
    vmci_add_ring(header, VMC_PART_STARTUP, sizeof(struct vmc_startup), 1);
    vmci_add_array(header, VMC_PART_HISTOGRAM, sizeof(uint64_t), VMC_BUCKETS);
    vmci_add_ring(header, VMC_PART_CYCLES, sizeof(struct vmc_cycle_record), history);
    vmci_add_ring(header, VMC_PART_DRAFTS, sizeof(struct vmc_cycle_record), drafts);
    vmci_add_ring(header, VMC_PART_CONTRIBUTIONS, sizeof(struct vmc_contribution), contributions);
    vmci_add_array(header, VMC_PART_CLOSURES, sizeof(struct vmc_closure_row), 1 + closures);
}

static void identify_process(struct vmc_header *header) {
    header->pid = (uint64_t)getpid();
    header->pid_namespace = vmci_own_namespace("pid");
    header->time_namespace = vmci_own_namespace("time");
    header->start_ns = header->opened_ns;
    char stat_text[1024];
    if (!vmci_read_text("/proc/self/stat", stat_text, sizeof stat_text)) {
        /* Without /proc, another value must distinguish this process from the next one with its
         * pid. */
        header->start_ticks = header->opened_ns;
        return;
    }
    header->start_ticks = vmci_stat_field(stat_text, VMCI_STAT_START_TICKS);
    uint64_t started_ns = header->start_ticks * (VMC_NS_PER_S / (uint64_t)sysconf(_SC_CLK_TCK));
    if (header->isolate == 0)
        header->start_ns = vmc_now() - (vmci_clock_ns(CLOCK_BOOTTIME) - started_ns);
}

static void init_header(struct vmc_header *header, const struct vmc_options *options) {
    const char *name = options->name ? options->name : getenv("VMC_NAME");
    vmci_header_init(header, VMC_OBJECT_VM, name && *name ? name : program_invocation_short_name);
    header->flags = (uint16_t)(options->flags | (name && *name ? 0 : VMC_NAMED_AFTER_PROGRAM));
    header->token = vmci_random();
    header->isolate = options->isolate;
    vmci_copy_text(header->runtime, sizeof header->runtime, options->runtime);
    vmci_copy_text(header->version, sizeof header->version, options->version);
    vmci_copy_text(header->collector, sizeof header->collector, options->collector);
    identify_process(header);
    header->start_unix_ns = header->start_ns + vmci_unix_offset_ns();
}

static void record_heartbeat(vmc_vm *vm, bool is_final) {
    uint64_t now = vmc_now(), offset = vmci_unix_offset_ns();
    atomic_store_explicit(&vm->unix_offset_ns, offset, memory_order_relaxed);
    atomic_store_explicit(&vm->status->unix_offset_ns, offset, memory_order_relaxed);
    atomic_store_explicit(&vm->status->seen_ns, now, memory_order_relaxed);
    struct rusage used;
    if ((now < vm->next_usage_ns && !is_final) || getrusage(RUSAGE_SELF, &used) != 0)
        return;
    struct vmc_gauges gauges;
    vmc_ring_read_latest(&vm->rings[VMC_PART_GAUGES], &gauges, sizeof gauges);
    struct vmc_usage usage = {.cpu_ns = {.time_ns = now, .value = vmci_usage_cpu_ns(&used)},
                              .minor_faults = (uint64_t)used.ru_minflt,
                              .major_faults = (uint64_t)used.ru_majflt,
                              .other_stopped_ns = vmci_other_stopped_ns(&gauges)};
    vmc_ring_write(&vm->rings[VMC_PART_USAGE], &usage, sizeof usage);
    /* The first call is part of the VM's start, which must stay cheap. */
    if (vm->next_usage_ns)
        vmci_sampler_tick(&vm->sampler, &(struct vmci_heartbeat){&vm->header, vm->rings, vm->status,
                                                                 &gauges, &used, now, is_final});
    else
        vmci_sampler_init(&vm->sampler, &used);
    /* A goodbye may come from a signal handler, and needs no post-mortem. */
    if (!is_final && !vm->header.isolate)
        vmci_limits_update(&vm->limits, &vm->rings[VMC_PART_LIMITS], now, vm->sampler.latest);
    vm->next_usage_ns = (now / VMC_NS_PER_S + 1) * VMC_NS_PER_S;
}

static void init_mapping(vmc_vm *vm) {
    char *base = vm->object.base;
    vm->header.map_address = (uintptr_t)base;
    memcpy(base, &vm->header, sizeof vm->header);
    for (int part = 0; part < VMC_VM_PARTS; part++)
        vm->rings[part] = vmc_ring_at(base, &vm->header.parts[part]);
    vm->histogram = (void *)(base + vm->header.parts[VMC_PART_HISTOGRAM].offset);
    vm->closure_rows = (void *)(base + vm->header.parts[VMC_PART_CLOSURES].offset);
    vm->closure_capacity = vm->header.parts[VMC_PART_CLOSURES].capacity;
    pthread_mutex_init(&vm->closure_lock, NULL);
    vm->status = (void *)(base + VMC_STATUS_OFFSET);
    vmc_ring_write(&vm->rings[VMC_PART_TOTALS], &vm->totals, sizeof vm->totals);
    struct vmc_startup startup;
    vmci_own_startup(&vm->header, &startup);
    vmc_ring_write(&vm->rings[VMC_PART_STARTUP], &startup, sizeof startup);
    record_heartbeat(vm, false);
}

static int create_object(vmc_vm *vm, const struct vmc_options *options) {
    int error = vmci_object_init(&vm->object, options->segment, options->group, &vm->header);
    if (error)
        return error;
    size_t sizes[VMCI_MAX_SIZES];
    int count = 0;
    for (; count < 2 || wanted_history(options) >> count >= min_history(options); count++) {
        lay_out(&vm->header, options, count);
        sizes[count] = vm->header.object_size;
    }
    vmci_object_name(&vm->object, "", vm->header.token);
    int halvings = vmci_object_create(&vm->object, sizes, count);
    if (halvings < 0)
        return halvings;
    lay_out(&vm->header, options, halvings);
    init_mapping(vm);
    error = vmci_object_rename(&vm->object);
    if (error)
        munmap(vm->object.base, vm->object.size);
    return error;
}

int vmc_open(const struct vmc_options *options, vmc_vm **vm) {
    if (!vm)
        return -EINVAL;
    *vm = NULL;
    struct vmc_options copy;
    options = vmci_resize_struct(options, &copy, sizeof copy);
    if (!options || options->history > VMC_MAX_HISTORY || options->closures > VMC_MAX_CLOSURES)
        return -EINVAL;
    size_t size =
        sizeof(vmc_vm) + (1 + wanted_closures(options)) * sizeof(struct vmci_closure_slot);
    vmc_vm *opened = vmci_handle_allocate(size);
    if (!opened)
        return -errno;
    opened->handle_size = size;
    init_header(&opened->header, options);
    int error = create_object(opened, options);
    if (error)
        munmap(opened, size);
    else
        *vm = opened;
    return error;
}

static void release_writers(vmc_vm *vm, int count) {
    for (int writer = 0; writer < count; writer++)
        vmci_release(&vm->busy[writer]);
}

/* Acquires all writers except the heartbeat writer, which the caller already has. */
static bool acquire_writers(vmc_vm *vm) {
    for (int writer = 0; writer < VMCI_HEARTBEAT_WRITER; writer++)
        if (!vmci_try_acquire(&vm->busy[writer])) {
            release_writers(vm, writer);
            return false;
        }
    return true;
}

static void *rebase(const vmc_vm *vm, const void *address, void *other_base) {
    return (char *)other_base + ((const char *)address - (const char *)vm->object.base);
}

/* Relaxed: once mremap has returned, no thread on any core can store to the old object. */
static void add_count(_Atomic uint64_t *to, _Atomic uint64_t *from) {
    atomic_fetch_add_explicit(to, atomic_load_explicit(from, memory_order_relaxed),
                              memory_order_relaxed);
}

static void carry_over_shortage(struct vmc_shortage *to, struct vmc_shortage *from) {
    if (!from->count)
        return;
    to->first_ns = from->first_ns;
    atomic_compare_exchange_strong(&to->last_ns, &(uint64_t){0}, from->last_ns);
    to->count += from->count;
}

/* Any thread may add to these counts at any time, so they are not copied but added after the swap.
 * The old object keeps them too, because readers show it until they find the new one. */
static void carry_over_counts(const vmc_vm *vm, void *to_base, void *from_base) {
    struct vmc_closure_row *to = rebase(vm, vm->closure_rows, to_base);
    struct vmc_closure_row *from = rebase(vm, vm->closure_rows, from_base);
    for (uint32_t row = 0; row < vm->closure_capacity; row++)
        for (int counter = 0; counter < VMC_CLOSURE_COUNTERS; counter++)
            add_count(&to[row].counters[counter], &from[row].counters[counter]);
    struct vmc_status *to_status = rebase(vm, vm->status, to_base);
    struct vmc_status *from_status = rebase(vm, vm->status, from_base);
    add_count(&to_status->dropped_cycles, &from_status->dropped_cycles);
    add_count(&to_status->dropped_contributions, &from_status->dropped_contributions);
    for (int memory = 0; memory < VMC_MEMORIES; memory++)
        carry_over_shortage(&to_status->shortages[memory], &from_status->shortages[memory]);
    atomic_compare_exchange_strong(&to_status->ending, &(uint64_t){0}, from_status->ending);
    if (from_status->exited)
        to_status->exited = 1;
}

static void copy_content(const vmc_vm *vm, void *to_base) {
    vmc_load_words(to_base, vm->object.base, vm->object.size);
    struct vmc_closure_row *rows = rebase(vm, vm->closure_rows, to_base);
    for (uint32_t row = 0; row < vm->closure_capacity; row++)
        memset((void *)rows[row].counters, 0, sizeof rows[row].counters);
    struct vmc_status *status = rebase(vm, vm->status, to_base);
    status->dropped_cycles = status->dropped_contributions = status->ending = 0;
    memset((void *)status->shortages, 0, sizeof status->shortages);
    /* Otherwise a pause that ended during the swap would seem to go on. */
    status->pause_since_ns = 0;
    /* This is carried over after the swap, because a goodbye can be made or cancelled meanwhile. */
    status->exited = 0;
}

static int swap_in(vmc_vm *vm, struct vmci_object *fresh) {
    void *base = vm->object.base;
    size_t size = vm->object.size;
    void *old = mremap(base, 0, size, MREMAP_MAYMOVE); /* a second mapping of the old object */
    if (old == MAP_FAILED)
        return -errno;
    copy_content(vm, fresh->base);
    int error = 0;
    if (mremap(fresh->base, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, base) == MAP_FAILED)
        error = -errno;
    else
        carry_over_counts(vm, base, old);
    munmap(old, size);
    return error;
}

/* Replaces an object that was unlinked, as by systemd's RemoveIPC when a user logs out. The new
 * object has the same content and is mapped at the same address. */
static int recreate_object(vmc_vm *vm) {
    struct vmci_object fresh = vm->object;
    /* Use a new name, because another user may have taken the old one meanwhile. */
    vmci_object_name(&fresh, "", vmci_random());
    int error = vmci_object_create(&fresh, &vm->object.size, 1);
    if (error < 0)
        return error;
    pthread_mutex_lock(&vm->closure_lock);
    error = -EBUSY;
    if (acquire_writers(vm)) {
        error = swap_in(vm, &fresh);
        release_writers(vm, VMCI_HEARTBEAT_WRITER);
    }
    pthread_mutex_unlock(&vm->closure_lock);
    if (error) {
        vmci_object_discard(&fresh);
        return error;
    }
    fresh.base = vm->object.base;
    vm->object = fresh;
    return vmci_object_rename(&fresh);
}

int vmc_heartbeat(vmc_vm *vm) {
    if (!vmci_is_open(vm))
        return -EBADF;
    if (!vmci_try_acquire(&vm->busy[VMCI_HEARTBEAT_WRITER]))
        return -EBUSY;
    /* A GC callback may call this, and some of the cgroup's files are always missing. */
    int saved_errno = errno;
    record_heartbeat(vm, false);
    struct stat status;
    bool removed =
        lstat(vm->object.path, &status) != 0 ? errno == ENOENT : status.st_ino != vm->object.inode;
    int error = removed ? recreate_object(vm) : 0;
    vmci_release(&vm->busy[VMCI_HEARTBEAT_WRITER]);
    errno = saved_errno;
    return error;
}

/* Signal handlers call this, so it must not lock or allocate. */
void vmc_goodbye(vmc_vm *vm) {
    if (!vmci_is_open(vm))
        return;
    if (vmci_try_acquire(&vm->busy[VMCI_HEARTBEAT_WRITER])) {
        record_heartbeat(vm, true);
        vmci_release(&vm->busy[VMCI_HEARTBEAT_WRITER]);
    }
    /* Release: a reader that sees the exit also sees everything that was published before it. */
    atomic_store_explicit(&vm->status->exited, 1, memory_order_release);
}

void vmc_cancel_goodbye(vmc_vm *vm) {
    if (vmci_is_open(vm))
        atomic_store_explicit(&vm->status->exited, 0, memory_order_relaxed);
}

void vmc_close(vmc_vm *vm) {
    if (!vmci_is_open(vm))
        return;
    vmc_heartbeat(vm);
    vmc_goodbye(vm);
    munmap(vm->object.base, vm->object.size);
    munmap(vm, vm->handle_size);
}

const char *vmc_name(const vmc_vm *vm) {
    return vmci_is_open(vm) ? vm->header.name : "";
}

uint64_t vmc_token(const vmc_vm *vm) {
    return vmci_is_open(vm) ? vm->header.token : 0;
}
