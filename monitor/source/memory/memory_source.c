#include "source/memory/memory_source.h"

#include "common/os/process.h"
#include "common/shm/layout.h"
#include "source/memory/account.h"
#include "source/rss.h"
#include "util/map.h"
#include "util/timeout.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

enum {
    NS_PER_MS = 1000000,
    /* With less memory outside the heap than this, no finding depends on malloc. */
    MIN_UNEXPLAINED_BYTES = 64 << 20,
    /* Accounts that nobody asked for share 0.1% of a core, after an initial burst. */
    IDLE_PER_CPU_TIME = 1000,
    BURST_CPU_MS = 250,
    /* One VM's are a quarter of its age apart, within these bounds. */
    AGE_PER_INTERVAL = 4,
    MIN_INTERVAL_S = 10,
    MAX_INTERVAL_S = 300,
    /* A larger change of RSS makes the next one due at the lower bound. */
    MAX_DRIFT_PCT = 10,
    /* A row keeps malloc's figures until this many accounts have failed, so no finding flaps. */
    MAX_FAILURES = 3,
    /* An account that is on display gets 2% of a core. */
    WANTED_IDLE_PER_CPU_TIME = 50,
    WANTED_INTERVAL_MS = 900,
    /* The most CPU time for one account, and for one that a command waits for. */
    USUAL_CPU_MS = 400,
    PATIENT_CPU_MS = 10000,
    /* On a busy host, the wall time is several times that. */
    TIMEOUT_PER_CPU_TIME = 5,
    /* A JVM starts to count its uptime a little after its process. */
    UPTIME_SLACK_S = 2
};

struct memory_reader {
    struct fleet *fleet;
    uint64_t queue_end_ns; /* when the accounts that nobody asked for will be paid off */
    struct map taken;      /* by pid, the VM whose account this poll has taken */
};

static bool accepts(const struct source_options *options) {
    return !options->path;
}

static void *open_reader(struct source_context *context, struct error *error) {
    (void)error;
    struct memory_reader *reader = xcalloc(1, sizeof *reader);
    reader->fleet = context->fleet;
    return reader;
}

static bool is_wanted(const struct fleet *fleet, const struct vm *vm) {
    return fleet->memory_wanted &&
           (text_equals(fleet->memory_wanted, MEMORY_OF_ALL_VMS) ||
            fleet_selects(&(struct fleet){.selection = fleet->memory_wanted}, &vms_table, vm));
}

/* Returns an upper bound on what malloc holds, from the figures that every refresh has. */
static double unexplained_bytes(const struct vm *vm) {
    const struct vm_row *row = &vm->row;
    double meta_bytes = fmax(row->meta_used_bytes, 0), heap_bytes = vm->memory.heap_anon_bytes;
    double bytes = isnan(row->offheap_rss_bytes) ? row->rss_bytes - fmax(row->heap_used_bytes, 0)
                                                 : row->offheap_rss_bytes;
    double anon_bytes = row->anon_rss_bytes - (heap_bytes > 0 ? heap_bytes + meta_bytes : 0);
    return fmin(bytes - meta_bytes, anon_bytes) - fmax(row->direct_bytes, 0);
}

static double usual_interval_s(const struct vm *vm) {
    const struct vm_memory *memory = &vm->memory;
    double earlier_bytes = memory->count ? memory->samples[memory->count - 1].rss_bytes : NAN;
    if (percent(fabs(vm->row.rss_bytes - earlier_bytes), earlier_bytes) > MAX_DRIFT_PCT)
        return MIN_INTERVAL_S;
    return fmin(fmax(vm->row.uptime_s / AGE_PER_INTERVAL, MIN_INTERVAL_S), MAX_INTERVAL_S);
}

static bool is_due(const struct vm *vm, bool wanted, uint64_t now_ns) {
    const struct vm_memory *memory = &vm->memory;
    double interval_ns =
        wanted ? fmax(WANTED_INTERVAL_MS * 1e6, WANTED_IDLE_PER_CPU_TIME * (double)memory->cost_ns)
               : 1e9 * usual_interval_s(vm);
    return !memory->tried_ns || now_ns >= memory->tried_ns + (uint64_t)interval_ns;
}

/* Among many VMs, a row may be some seconds old, and its pid in use again. */
static bool is_same_process(const struct vm_row *row) {
    struct procfs_stat stat;
    return procfs_read_stat((pid_t)row->pid, &stat) && !stat.is_zombie &&
           !(procfs_uptime_s(stat.start_ticks) + UPTIME_SLACK_S < row->uptime_s);
}

static double overcounted_bytes(const struct vm_row *row) {
    struct procfs_status status;
    double rss_bytes, pss_bytes;
    if (!runtime_find(row->runtime)->is_jvm || !procfs_read_status((pid_t)row->pid, &status))
        return 0;
    rss_read(&(struct rss_count){0}, (pid_t)row->pid, &status, row, &rss_bytes, &pss_bytes);
    return status.rss_bytes - rss_bytes;
}

/* One process may hold many VMs. */
static bool copy_account(const struct memory_reader *reader, struct vm *vm) {
    const struct vm *other = map_find_pointer(&reader->taken, &vm->row.pid, sizeof vm->row.pid);
    if (!other)
        return false;
    struct vm_memory copy = other->memory;
    if (copy.count)
        vm_memory_add(&vm->memory, &copy.samples[copy.count - 1]);
    copy.samples = vm->memory.samples;
    copy.count = vm->memory.count;
    vm->memory = copy;
    return true;
}

static void take_account(struct memory_reader *reader, struct vm *vm, unsigned cpu_ms) {
    map_put_pointer(&reader->taken, &vm->row.pid, sizeof vm->row.pid, vm);
    const struct vm_row *row = &vm->row;
    struct vm_memory *memory = &vm->memory;
    uint64_t before_ns = vmci_clock_ns(CLOCK_PROCESS_CPUTIME_ID);
    memory->tried_ns = vmc_now();
    memory->cost_ns = 0;
    if (!is_same_process(row))
        return;
    struct account_job job = {.pid = (pid_t)row->pid,
                              .layout = runtime_find(row->runtime)->heap_layout,
                              .cpu_ns = (uint64_t)cpu_ms * NS_PER_MS,
                              .direct_bytes = row->direct_bytes,
                              .offheap_rss_bytes = row->offheap_rss_bytes,
                              .overcounted_bytes = overcounted_bytes(row)};
    if (run_with_timeout_of(TIMEOUT_PER_CPU_TIME * job.cpu_ns, account_take, &job, sizeof job)) {
        job.account.time = reader->fleet->time;
        vm_memory_add(memory, &job.account);
        memcpy(memory->limit_bytes, job.limit_bytes, sizeof job.limit_bytes);
        memory->unknown_why = job.unknown_why;
    } else {
        memory->tried_ns = vmc_now() + TIMEOUT_RETRY_S * VMC_NS_PER_S;
        memory->unknown_why = "reading its memory took too long; see whether the process is stuck";
    }
    memory->cost_ns = vmci_clock_ns(CLOCK_PROCESS_CPUTIME_ID) - before_ns;
}

static int longest_waiting_first(const void *left, const void *right) {
    const struct vm *a = *(const struct vm *const *)left, *b = *(const struct vm *const *)right;
    int order = compare_numbers((double)a->memory.tried_ns, (double)b->memory.tried_ns);
    return order ? order : compare_numbers(-unexplained_bytes(a), -unexplained_bytes(b));
}

static bool has_budget(const struct memory_reader *reader, uint64_t now_ns) {
    return reader->queue_end_ns < now_ns + (uint64_t)BURST_CPU_MS * NS_PER_MS * IDLE_PER_CPU_TIME;
}

static void take_within_budget(struct memory_reader *reader, struct vector *due, uint64_t now_ns) {
    if (reader->queue_end_ns < now_ns)
        reader->queue_end_ns = now_ns;
    if (due->count > 1 && has_budget(reader, now_ns))
        qsort(due->items, due->count, sizeof *due->items, longest_waiting_first);
    for (size_t i = 0; i < due->count; i++) {
        struct vm *vm = due->items[i];
        if (copy_account(reader, vm))
            continue;
        if (has_budget(reader, now_ns)) {
            take_account(reader, vm, USUAL_CPU_MS);
            reader->queue_end_ns += IDLE_PER_CPU_TIME * vm->memory.cost_ns;
        } else if (!vm->memory.tried_ns) {
            vm->memory.unknown_why = "its turn has not come yet; select it alone with --vm";
        }
    }
}

/* Without the agent, only an account tells whether the rest of the heap will fit in the cgroup. */
static bool may_outgrow_limit(const struct vm_row *row) {
    return isnan(row->offheap_anon_bytes) && row->heap_max_bytes < row->memory_limit_bytes &&
           row->heap_max_bytes + row->anon_rss_bytes > row->memory_limit_bytes &&
           runtime_find(row->runtime)->is_jvm;
}

static bool needs_account(const struct fleet *fleet, const struct vm *vm) {
    const struct vm_row *row = &vm->row;
    return !vm_row_is_dead(row) && row->pid > 0 &&
           (is_wanted(fleet, vm) || may_outgrow_limit(row) ||
            (row->rss_bytes >= MIN_UNEXPLAINED_BYTES &&
             unexplained_bytes(vm) >= MIN_UNEXPLAINED_BYTES));
}

static void fill_row(const struct fleet *fleet, struct vm *vm) {
    const struct vm_memory *memory = &vm->memory;
    vm->row.malloc_bytes = vm->row.malloc_free_bytes = NAN;
    size_t usable = memory->count && needs_account(fleet, vm) ? memory->count : 0;
    for (size_t age = 1; age <= usable && age <= MAX_FAILURES && isnan(vm->row.malloc_bytes);
         age++) {
        vm->row.malloc_bytes = memory->samples[usable - age].bytes[PART_MALLOC];
        vm->row.malloc_free_bytes = memory->samples[usable - age].bytes[PART_MALLOC_FREE];
    }
}

static bool poll_accounts(void *state, struct error *error) {
    (void)error;
    struct memory_reader *reader = state;
    const struct fleet *fleet = reader->fleet;
    /* The console, which keeps history, must go on answering its keys. */
    unsigned cpu_ms = fleet->keeps_history ? USUAL_CPU_MS : PATIENT_CPU_MS;
    struct vector due = {0};
    uint64_t now_ns = vmc_now();
    for (size_t i = 0; i < fleet->vms.count; i++) {
        struct vm *vm = fleet->vms.items[i];
        if (!needs_account(fleet, vm) || !is_due(vm, is_wanted(fleet, vm), now_ns))
            continue;
        if (!is_wanted(fleet, vm))
            vector_add(&due, vm);
        else if (!copy_account(reader, vm))
            take_account(reader, vm, cpu_ms);
    }
    take_within_budget(reader, &due, now_ns);
    vector_free(&due);
    map_free(&reader->taken);
    for (size_t i = 0; i < fleet->vms.count; i++)
        fill_row(fleet, fleet->vms.items[i]);
    return true;
}

const struct source_type memory_source = {
    .is_live = true, .accepts = accepts, .open = open_reader, .poll = poll_accounts, .close = free};
