#include "source/process.h"

#include "common/os/process.h"
#include "common/shm/layout.h"
#include "host/procfs.h"
#include "model/runtimes.h"
#include "util/text.h"
#include "util/times.h"

#include <inttypes.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum {
    RECENT_PROCESSES = 251
};

/* The status is the dearer file, and only its sizes are needed. They change through page faults or
 * with the RSS, except that pages in swap can be freed. */
static bool has_same_sizes(const struct process_watch *watch, const struct procfs_stat *stat) {
    return watch->rss_pages && stat->rss_pages == watch->rss_pages &&
           stat->minor_faults == watch->now.minor_faults &&
           stat->major_faults == watch->now.major_faults && watch->status.swap_bytes == 0;
}

static bool read_process(struct process_watch *watch, const struct vm_row *row) {
    pid_t pid = watch->identity.pid;
    struct procfs_stat stat;
    if (!procfs_read_stat(pid, &stat) || stat.start_ticks != watch->identity.start_ticks ||
        stat.is_zombie || stat.is_exiting || stat.is_being_killed)
        return false;
    struct procfs_status *status = &watch->status;
    if (!has_same_sizes(watch, &stat) && !procfs_read_status(pid, status))
        return false;
    watch->rss_pages = stat.rss_pages;
    watch->now = (struct process){.stopped = stat.is_stopped,
                                  .cpu_us = stat.cpu_us,
                                  .threads = stat.threads,
                                  .minor_faults = stat.minor_faults,
                                  .major_faults = stat.major_faults};
    rss_read(&watch->rss, pid, status, row, &watch->now.rss_bytes, &watch->pss_bytes);
    watch->now.swap_bytes = status->swap_bytes;
    watch->now.anon_bytes = status->anon_bytes;
    /* The kernel's peak has each page once for each mapping of it. */
    bool is_overstated = runtime_find(row->runtime)->is_jvm && rss_may_map_heap_thrice(row);
    watch->now.peak_rss_bytes = is_overstated ? NAN : status->peak_rss_bytes;
    return true;
}

static void read_cgroups(struct process_watch *watch) {
    struct cgroup_reading *cgroup = &watch->cgroup;
    double change_pct = percent(fabs(watch->now.rss_bytes - watch->rss_at_cgroup_read),
                                fmin(cgroup->memory.limit_bytes, cgroup->memory.high_bytes));
    if (!watch->cgroup_read_ns || change_pct >= CGROUP_NOTABLE_CHANGE_PCT ||
        watch->read_ns - watch->cgroup_read_ns > CGROUP_REFRESH_S * VMC_NS_PER_S) {
        *cgroup = cgroups_read(watch->identity.pid);
        cpu_pressure_note_cgroup(&watch->cpu, &cgroup->cpu);
        watch->cgroup_read_ns = watch->read_ns;
        watch->rss_at_cgroup_read = watch->now.rss_bytes;
    } else if (!isnan(cgroup->memory.limit_bytes)) {
        /* Otherwise the kill of a neighbour would be taken for this process's. */
        struct cgroup found;
        cgroup->kills.in_group = vmci_cgroup_oom_kills(cgroups_find_again(&cgroup->kills, &found));
    }
}

/* The cgroups come first, so that their counts are from a time when the process still lived. */
static bool read_process_and_cgroups(struct process_watch *watch, const struct vm_row *row) {
    struct process_watch before = *watch;
    watch->read_ns = vmc_now();
    read_cgroups(watch);
    if (read_process(watch, row))
        return true;
    *watch = before;
    return false;
}

void process_fill_limit(const struct cgroup_limit *limit, struct vm_row *row) {
    row->memory_limit_bytes = limit->limit_bytes;
    row->memory_high_bytes = limit->high_bytes;
    row->cgroup_used_bytes = limit->used_bytes;
    row->limit_used_pct = limit->used_pct;
}

bool process_watch_update(struct process_watch *watch, struct vm_row *row, uint64_t fresh_ns) {
    /* A small cache, because one process may hold thousands of VMs. */
    static struct process_watch recent[RECENT_PROCESSES];
    struct process_watch *known = &recent[(size_t)watch->identity.pid % RECENT_PROCESSES];
    if (known->read_ns > fresh_ns && known->identity.pid == watch->identity.pid &&
        known->identity.start_ticks == watch->identity.start_ticks)
        *watch = *known;
    else if (read_process_and_cgroups(watch, row))
        *known = *watch;
    else
        return false;
    row->pss_bytes = watch->pss_bytes;
    process_fill_limit(&watch->cgroup.memory, row);
    return true;
}

void process_fill_row(const struct process *process, struct vm_row *row) {
    row->rss_bytes = process->rss_bytes;
    row->pss_bytes = isnan(process->rss_bytes) ? NAN : row->pss_bytes;
    row->anon_rss_bytes = process->anon_bytes;
    row->peak_rss_bytes = fmax(row->peak_rss_bytes, process->peak_rss_bytes);
    row->swap_bytes = process->swap_bytes;
    row->threads = process->threads;
    row->cpu_us = process->cpu_us;
    row->minor_faults = process->minor_faults;
    row->major_faults = process->major_faults;
}

void process_finish_row(struct vm *vm, const struct fleet *fleet) {
    vm->row.host_memory_bytes = fleet->memory_bytes;
    vm->row.host_available_bytes = fleet->memory_available_bytes;
    vm_note_memory(vm, &vm->row);
}

void process_read_host(struct fleet *fleet) {
    char name[512] = "";
    if (!*fleet->host && gethostname(name, sizeof name - 1) == 0)
        text_clean(fleet->host, sizeof fleet->host, name, sizeof name);
    struct host_memory memory = procfs_host_memory();
    fleet->memory_bytes = memory.total_bytes;
    fleet->memory_available_bytes = memory.available_bytes;
}

void process_read_clock(struct fleet *fleet) {
    fleet->time = time_now_ms();
    fleet->clock_offset_ms = fleet->time - (double)vmc_now() / 1e6;
}

void process_copy_identity(struct vm_row *to, const struct vm_row *from) {
    to->host = from->host;
    to->vm = from->vm;
    to->name = from->name;
    to->pid = from->pid;
    to->user = from->user;
    to->runtime = from->runtime;
    to->version = from->version;
    to->collector = from->collector;
    to->start_time = from->start_time;
    to->service = from->service;
    to->unit = from->unit;
    to->container = from->container;
    to->pod = from->pod;
    to->parent_pid = from->parent_pid;
    to->gc_flags = from->gc_flags;
}

void process_identify_vm(struct vm *vm, const struct vm_origin *origin, const struct fleet *fleet) {
    const char *boot_id = procfs_boot_id();
    char id[17];
    snprintf(
        id, sizeof id, "%016" PRIx64,
        text_hash(text_hash(TEXT_HASH_START, boot_id, strlen(boot_id)), origin, sizeof *origin));
    vm->hides_folders = fleet->hides_folders;
    vm->row.host = fleet->host;
    vm->row.vm = texts_intern(&vm->texts, id, sizeof id);
    vm->row.user = texts_intern(&vm->texts, identity_user_name((uid_t)origin->owner), SIZE_MAX);
}
