#include "output/prometheus.h"

#include "common/hotspot/collector.h"
#include "common/hotspot/jdk.h"
#include "common/shm/histogram.h"
#include "model/closures.h"
#include "model/runtimes.h"
#include "model/sharing.h"
#include "output/exposition.h"

#include <stdlib.h>

enum {
    /* Dead VMs stay long enough for a scrape or two, and for the alert on a death. Thousands of
     * short scripts would otherwise fill every scrape for a day. */
    EXITED_KEPT_MS = 2 * 60000,
    DIED_KEPT_MS = 15 * 60000,
    /* This bounds the number of series, because a program may generate closure names. Versions
     * change too often to be labels at all. */
    MAX_CLOSURES = 200
};

static void write_info(struct series *series, const void *row) {
    series_put_info(series, &vms_table, row,
                    "pid,user,runtime,version,collector,source,service,unit,container,pod");
}

static void write_up(struct series *series, const void *row) {
    series_put(series, !vm_row_is_dead(row));
}

static void write_state(struct series *series, const void *row) {
    const struct vm *vm = row;
    for (int state = 0; state < STATES; state++)
        series_put_labelled(series, "state", state_names[state], (int)vm->row.state == state);
}

static void write_alarm(struct series *series, const void *row) {
    const struct vm *vm = row;
    series_put(series, vm->row.alarm == LEVEL_UNKNOWN ? NAN : (double)vm->row.alarm);
}

static void write_findings(struct series *series, const void *row) {
    const struct vm *vm = row;
    for (size_t i = 0; i < vm->findings.count; i++)
        series_put_info(series, &findings_table, vm->findings.items[i], "finding,severity");
}

static void write_live(struct series *series, const void *row) {
    const struct vm *vm = row;
    series_put_labelled(series, "basis", vocabulary_name(&basis_words, vm->row.live_basis),
                        vm->row.live_bytes);
}

static void put_faults(struct series *series, double minor, double major) {
    series_put_labelled(series, "kind", "minor", minor);
    series_put_labelled(series, "kind", "major", major);
}

static void write_faults(struct series *series, const void *row) {
    const struct vm *vm = row;
    put_faults(series, vm->row.minor_faults, vm->row.major_faults);
}

static void write_gc_faults(struct series *series, const void *row) {
    const struct vm *vm = row;
    put_faults(series, vm->row.gc_minor_faults, vm->row.gc_major_faults);
}

static void write_stops(struct series *series, const void *row) {
    const struct vm_row *vm = row;
    series_put_labelled(series, "kind", "safepoint_sync", vm->safepoint_sync_us / 1e6);
    series_put_labelled(series, "kind", "vm_operation", vm->vm_operation_us / 1e6);
    series_put_labelled(series, "kind", "allocation_stall", vm->stall_total_us / 1e6);
}

static void write_references(struct series *series, const void *row) {
    const struct vm *vm = row;
    series_put_labelled(series, "kind", "soft", vm->row.soft_refs);
    series_put_labelled(series, "kind", "weak", vm->row.weak_refs);
    series_put_labelled(series, "kind", "final", vm->row.final_refs);
    series_put_labelled(series, "kind", "phantom", vm->row.phantom_refs);
}

static double count_pauses(const struct vm *vm, unsigned from_bucket, unsigned to_bucket) {
    double count = 0;
    for (unsigned bucket = from_bucket; vm->pause_histogram && bucket < to_bucket; bucket++)
        count += (double)vm->pause_histogram[bucket];
    return count;
}

/* The VM's own buckets do not end on round numbers, so the one that contains an edge is counted as
 * below that edge. */
static void write_pauses(struct series *series, const void *row) {
    static const double edges_s[] = {0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1,
                                     0.25,  0.5,    1,     2.5,  5,     10};
    const struct vm *vm = row;
    /* The total comes from the buckets, since row.pauses lags if the VM published during the read.
     */
    double all = count_pauses(vm, 0, VMC_BUCKETS), under = 0;
    if (isnan(vm->row.pauses) || isnan(vm->row.pause_total_us) || (all == 0 && vm->row.pauses > 0))
        return;
    for (unsigned i = 0, from = 0; i < COUNT_OF(edges_s); i++) {
        unsigned to = vmc_bucket_of((uint64_t)(edges_s[i] * 1e9)) + 1;
        under += count_pauses(vm, from, to);
        from = to;
        char edge[16];
        snprintf(edge, sizeof edge, "%g", edges_s[i]);
        series_put_part(series, "_bucket", "le", edge, under);
    }
    series_put_part(series, "_bucket", "le", "+Inf", all);
    series_put_part(series, "_count", NULL, NULL, all);
    series_put_part(series, "_sum", NULL, NULL,
                    (vm->row.pause_total_us - vm->detail.earlier_pause_us) / 1e6);
}

/* A dead VM keeps its identity and its final GC counts, so that the GCs that ended it are seen. It
 * loses every metric that would look like a current value. */
static const struct metric vm_metrics[] = {
    {"vmctop_vm_info", "gauge", "Always 1; its labels describe the VM.", ALSO_DEAD,
     .write = write_info},
    {"vmctop_vm_up", "gauge", "1 until the VM exits or dies, then 0.", ALSO_DEAD,
     .write = write_up},
    {"vmctop_vm_state", "gauge", "1 for the state that the VM is in, 0 for the others.", ALSO_DEAD,
     .write = write_state},
    {"vmctop_vm_alarm_level", "gauge", "0 for ok, 1 for warning, 2 for critical.", ALSO_DEAD,
     .write = write_alarm},
    {"vmctop_vm_finding", "gauge", "1 for each finding that the VM has.", ALSO_DEAD,
     .write = write_findings},
    {"vmctop_vm_last_seen_timestamp_seconds", "gauge", "When the VM was last known to be alive.",
     ALSO_DEAD, .key = "last_seen"},
    {"vmctop_vm_memory_limit_bytes", "gauge", "The lowest memory limit of the process's cgroups.",
     .key = "memory_limit_bytes"},
    {"vmctop_vm_offheap_resident_bytes", "gauge", "Resident memory outside the Java heap.",
     .key = "offheap_rss_bytes"},
    {"vmctop_vm_memory_limit_used_ratio", "gauge",
     "What the process's cgroup uses, over its limit.", .key = "limit_used_pct"},
    {"vmctop_vm_peak_resident_bytes", "gauge", "The highest resident memory that was seen.",
     .key = "peak_rss_bytes"},
    {"vmctop_vm_proportional_bytes", "gauge", "Resident memory, with shared pages divided.",
     .key = "pss_bytes"},
    {"vmctop_vm_threads", "gauge", "The process's threads.", .key = "threads"},
    {"vmctop_vm_stopped_ratio", "gauge",
     "The share of the last minute lost to pauses, safepoints and stalls.",
     .key = "stopped_time_pct"},
    {"vmctop_vm_stopped_seconds_total", "counter", "Time lost outside GC pauses.", ALSO_DEAD,
     .write = write_stops},
    {"vmctop_vm_exit_status", "gauge", "The exit status, or 128 plus the signal that ended it.",
     ALSO_DEAD, .key = "exit_status"},
    {"vmctop_metaspace_max_bytes", "gauge", "Metaspace's limit.", .key = "meta_max_bytes"},
    {"vmctop_direct_used_bytes", "gauge", "Memory in direct buffers.", .key = "direct_bytes"},
    {"vmctop_direct_max_bytes", "gauge", "The limit on direct buffers.", .key = "direct_max_bytes"},
    {"vmctop_code_cache_used_bytes", "gauge", "The code cache in use.", .key = "code_used_bytes"},
    {"vmctop_code_cache_max_bytes", "gauge", "The code cache's size.", .key = "code_max_bytes"},
    {"vmctop_vm_page_faults_total", "counter", "The process's page faults.", .write = write_faults},
    {"process_cpu_seconds_total", "counter", "The process's CPU time.", .key = "cpu_us"},
    {"process_resident_memory_bytes", "gauge", "The process's resident memory.",
     .key = "rss_bytes"},
    {"process_start_time_seconds", "gauge", "When the VM started.", .key = "start_time"},
    {"vmctop_heap_used_bytes", "gauge", "Heap in use, garbage included.", .key = "heap_used_bytes"},
    {"vmctop_heap_committed_bytes", "gauge", "Heap taken from the system.",
     .key = "heap_committed_bytes"},
    {"vmctop_heap_max_bytes", "gauge", "The heap's limit.", .key = "heap_max_bytes"},
    {"vmctop_heap_live_bytes", "gauge",
     "Live data: exact just after a full GC, else an upper bound.", .write = write_live},
    {"vmctop_heap_peak_live_bytes", "gauge", "The most that an old collection has left.",
     .key = "peak_live_bytes"},
    {"vmctop_heap_old_after_gc_ratio", "gauge",
     "The old generation after the latest old collection, over its limit.",
     .key = "old_after_gc_pct"},
    {"vmctop_heap_allocated_bytes_total", "counter", "Allocated on the heap.",
     .key = "alloc_bytes"},
    {"vmctop_heap_promoted_bytes_total", "counter", "Moved to the old generation by young GCs.",
     .key = "promoted_bytes"},
    {"vmctop_gc_cycles_total", "counter", "GC cycles of every type.", ALSO_DEAD, .key = "cycles"},
    {"vmctop_gc_full_cycles_total", "counter", "Full GCs.", ALSO_DEAD, .key = "full_cycles"},
    {"vmctop_gc_pause_seconds", "histogram", "GC pauses.", ALSO_DEAD, .write = write_pauses},
    {"vmctop_gc_page_faults_total", "counter", "Page faults during GC pauses.", ALSO_DEAD,
     .write = write_gc_faults},
    {"vmctop_gc_references", "gauge", "References that the latest cycle discovered.",
     .write = write_references},
    {"vmctop_gc_lost_records_total", "counter",
     "Cycles overwritten before this server read them, or dropped by the agent.", ALSO_DEAD,
     .key = "lost_records"},
    {0}};

/* The jvm_* metrics are those that Prometheus's client_java would export from inside the JVM. */

/* The names of a collector's GarbageCollectorMXBeans and MemoryPoolMXBeans. */
struct beans {
    const char *young, *full, *concurrent;
    const char *pools[VMC_SPACES];
};

#define POOLS(eden, survivor, old)                                                                 \
    { [VMC_EDEN] = (eden), [VMC_SURVIVOR] = (survivor), [VMC_OLD] = (old) }

static const struct beans *beans_of(const struct vm *vm) {
    static const struct beans beans[COLLECTOR_KINDS] = {
        [COLLECTOR_SERIAL] = {"Copy", "MarkSweepCompact", NULL,
                              POOLS("Eden Space", "Survivor Space", "Tenured Gen")},
        [COLLECTOR_PARALLEL] = {"PS Scavenge", "PS MarkSweep", NULL,
                                POOLS("PS Eden Space", "PS Survivor Space", "PS Old Gen")},
        [COLLECTOR_G1] = {"G1 Young Generation", "G1 Old Generation", "G1 Concurrent GC",
                          POOLS("G1 Eden Space", "G1 Survivor Space", "G1 Old Gen")}};
    return &beans[collector_named(vm->row.collector)->kind];
}

/* The area "nonheap" is left out, because it includes the code cache, which the agent does not
 * measure. */
static void write_heap_used(struct series *series, const void *row) {
    series_put_labelled(series, "area", "heap", ((const struct vm_row *)row)->heap_used_bytes);
}

static void write_heap_committed(struct series *series, const void *row) {
    series_put_labelled(series, "area", "heap", ((const struct vm_row *)row)->heap_committed_bytes);
}

static void write_heap_max(struct series *series, const void *row) {
    series_put_labelled(series, "area", "heap", ((const struct vm_row *)row)->heap_max_bytes);
}

static void put_memory_pool(struct series *series, const struct vm *vm, int space, double bytes) {
    series_put_labelled(series, "pool",
                        space == VMC_META ? "Metaspace" : beans_of(vm)->pools[space], bytes);
}

static void write_memory_pools_used(struct series *series, const void *row) {
    const struct vm *vm = row;
    for (int space = 0; space < VMC_SPACES; space++)
        put_memory_pool(series, vm, space, vm->detail.used_bytes[space]);
}

static void write_memory_pools_committed(struct series *series, const void *row) {
    const struct vm *vm = row;
    for (int space = 0; space < VMC_SPACES; space++)
        put_memory_pool(series, vm, space, vm->detail.committed_bytes[space]);
}

static void write_memory_pools_max(struct series *series, const void *row) {
    const struct vm *vm = row;
    put_memory_pool(series, vm, VMC_OLD, vm->row.old_max_bytes);
}

static void write_memory_pools_after_gc(struct series *series, const void *row) {
    const struct vm *vm = row;
    put_memory_pool(series, vm, VMC_EDEN, vm->detail.eden_after_gc_bytes);
    put_memory_pool(series, vm, VMC_SURVIVOR, vm->detail.survivor_after_gc_bytes);
    put_memory_pool(series, vm, VMC_OLD, vm->row.old_after_gc_bytes);
}

static void put_collections(struct series *series, const char *bean, double count, double us) {
    series_put_part(series, "_count", "gc", bean, count);
    series_put_part(series, "_sum", "gc", bean, us / 1e6);
}

/* Subtracts whole nanoseconds. If a rounding error made the counter fall, Prometheus would take
 * that for a restart. */
static double young_pause_us(const struct vm *vm) {
    return (round(vm->row.pause_total_us * 1000) - round(vm->detail.full_pause_us * 1000) -
            round(vm->detail.concurrent_pause_us * 1000)) /
           1000;
}

static void write_collections(struct series *series, const void *row) {
    const struct vm *vm = row;
    const struct beans *beans = beans_of(vm);
    double stop_the_world = vm->row.cycles - vm->detail.concurrent_cycles;
    put_collections(series, beans->young, stop_the_world - vm->row.full_cycles, young_pause_us(vm));
    put_collections(series, beans->full, vm->row.full_cycles, vm->detail.full_pause_us);
    /* This bean counts pauses, not cycles. */
    if (vm->row.version &&
        jdk_describe((int)strtol(vm->row.version, NULL, 10)).has_g1_concurrent_bean)
        put_collections(series, beans->concurrent, vm->row.pauses - stop_the_world,
                        vm->detail.concurrent_pause_us);
}

static const struct metric jvm_metrics[] = {
    {"jvm_memory_used_bytes", "gauge", "Heap in use, garbage included.", .write = write_heap_used},
    {"jvm_memory_committed_bytes", "gauge", "Heap taken from the system.",
     .write = write_heap_committed},
    {"jvm_memory_max_bytes", "gauge", "The heap's limit (-Xmx).", .write = write_heap_max},
    {"jvm_memory_pool_used_bytes", "gauge", "A memory pool's use.",
     .write = write_memory_pools_used},
    {"jvm_memory_pool_committed_bytes", "gauge", "What a memory pool has taken from the system.",
     .write = write_memory_pools_committed},
    {"jvm_memory_pool_max_bytes", "gauge", "A memory pool's limit.",
     .write = write_memory_pools_max},
    {"jvm_memory_pool_collection_used_bytes", "gauge",
     "A memory pool's use after the latest GC that collected it.",
     .write = write_memory_pools_after_gc},
    {"jvm_gc_collection_seconds", "summary", "A collector's runs, and the time that they paused.",
     ALSO_DEAD, .write = write_collections},
    {"jvm_classes_currently_loaded", "gauge", "Classes in the JVM now.", .key = "classes_loaded"},
    {0}};

static void write_shared_cycles(struct series *series, const void *row) {
    series_put(series, ((const struct pool *)row)->cycles_done);
}

static void write_shared_running(struct series *series, const void *row) {
    const struct pool *pool = row;
    series_put(series, pool->open ? pool->open->wall_us / 1e6 : 0);
}

static void write_shared_waiting(struct series *series, const void *row) {
    const struct pool *pool = row;
    series_put(series, pool->open ? pool->open->vms - pool->open->contributed : 0);
}

static void write_shared_duration(struct series *series, const void *row) {
    series_put(series, ((const struct pool *)row)->latest->wall_us / 1e6);
}

static void write_shared_pause(struct series *series, const void *row) {
    series_put(series, ((const struct pool *)row)->latest->pause_us / 1e6);
}

static void write_shared_freed(struct series *series, const void *row) {
    series_put(series, ((const struct pool *)row)->latest->freed_bytes);
}

static const struct metric pool_metrics[] = {
    {"vmctop_pool_size_bytes", "gauge", "The pool's size.", .key = "size_bytes"},
    {"vmctop_pool_used_bytes", "gauge", "How much of the pool is in use.", .key = "used_bytes"},
    {"vmctop_pool_watermark_ratio", "gauge", "The fill at which a shared GC starts.",
     .key = "watermark_pct"},
    {"vmctop_pool_vms", "gauge", "The VMs that have the pool open.", .key = "vms"},
    {"vmctop_shared_gc_cycles_total", "counter", "Finished shared GCs.",
     .write = write_shared_cycles},
    {"vmctop_shared_gc_running_seconds", "gauge",
     "The age of the shared GC in progress; 0 if there is none.", .write = write_shared_running},
    {"vmctop_shared_gc_waiting_vms", "gauge",
     "The VMs that have yet to contribute to the shared GC in progress.",
     .write = write_shared_waiting},
    {"vmctop_shared_gc_last_duration_seconds", "gauge",
     "How long the latest finished shared GC took.", .write = write_shared_duration},
    {"vmctop_shared_gc_last_pause_seconds", "gauge",
     "The sum of the VMs' pauses for the latest finished shared GC.", .write = write_shared_pause},
    {"vmctop_shared_gc_last_freed_bytes", "gauge", "What the latest finished shared GC freed.",
     .write = write_shared_freed},
    {0}};

static void write_pools(FILE *out, const struct fleet *fleet) {
    struct vector pools = {0};
    /* The user is a label too, because another user could copy both the name and the id. */
    for (size_t i = 0; i < fleet->pools.count; i++)
        exposition_add_subject(&pools, &pools_table, fleet->pools.items[i], "pool,pool_id,user",
                               false);
    exposition_deduplicate(&pools);
    exposition_write(out, pool_metrics, &pools_table, &pools);
    exposition_free_subjects(&pools);
}

static void put_vm_closures(struct series *series, const struct vm *vm, bool in_bytes) {
    for (int operation = 0; vm->sharing.closure_count && operation < VMC_CLOSURE_OPERATIONS;
         operation++)
        series_put_labelled(series, "operation", operation_names[operation],
                            closures_vm_total(vm, 2 * operation + in_bytes));
}

static void write_vm_operations(struct series *series, const void *vm) {
    put_vm_closures(series, vm, false);
}

static void write_vm_bytes(struct series *series, const void *vm) {
    put_vm_closures(series, vm, true);
}

static const struct metric vm_closure_metrics[] = {
    {"vmctop_vm_closure_operations_total", "counter", "The VM's operations on shared closures.",
     ALSO_DEAD, .write = write_vm_operations},
    {"vmctop_vm_closure_bytes_total", "counter", "The bytes of those operations.", ALSO_DEAD,
     .write = write_vm_bytes},
    {0}};

static void put_closure(struct series *series, const void *row, bool in_bytes) {
    for (int operation = 0; operation < VMC_CLOSURE_OPERATIONS; operation++)
        series_put_labelled(series, "operation", operation_names[operation],
                            field_number(closure_counter(2 * operation + in_bytes), row));
}

static void write_closure_operations(struct series *series, const void *row) {
    put_closure(series, row, false);
}

static void write_closure_bytes(struct series *series, const void *row) {
    put_closure(series, row, true);
}

/* These are gauges, because they fall when old versions are merged into "(the rest)" or a dead VM
 * is removed. */
static const struct metric closure_metrics[] = {
    {"vmctop_closure_operations", "gauge",
     "Operations on the closure's versions that VMs still count separately.",
     .write = write_closure_operations},
    {"vmctop_closure_bytes", "gauge", "The bytes of those operations.",
     .write = write_closure_bytes},
    {"vmctop_closure_version", "gauge", "The closure's newest version that a VM has used.",
     .key = "version"},
    {0}};

static void write_closures(FILE *out, const struct fleet *fleet) {
    struct vector versions = {0}, subjects = {0};
    closures_list(fleet, &versions);
    struct closure_row *sums = xcalloc(MAX_CLOSURES + 1, sizeof *sums), *sum = sums;
    for (size_t first = 0, count; first < versions.count; first += count, sum++) {
        bool is_rest = sum == sums + MAX_CLOSURES;
        count = is_rest ? versions.count - first : closures_count_versions(&versions, first);
        *sum = closures_sum(versions.items + first, count);
        sum->version = ((const struct closure_row *)versions.items[first + count - 1])->version;
        if (is_rest) {
            sum->pool = sum->pool_id = NULL;
            sum->closure = rest_of_closures;
            sum->version = NAN;
        }
        exposition_add_subject(&subjects, &closures_table, sum, "pool,pool_id,closure", false);
    }
    exposition_write(out, closure_metrics, &closures_table, &subjects);
    exposition_free_subjects(&subjects);
    vector_free_items(&versions);
    free(sums);
}

static bool has_expired(const struct vm_row *row, double now) {
    bool was_orderly =
        row->state == STATE_EXITED && row->alarm <= LEVEL_OK && row->severity < SEVERITY_WARNING;
    return vm_row_is_dead(row) &&
           now - row->last_seen > (was_orderly ? EXITED_KEPT_MS : DIED_KEPT_MS);
}

static void write_vms(FILE *out, const struct fleet *fleet) {
    struct vector vms = {0}, jvms = {0};
    for (size_t i = 0; i < fleet->vms.count; i++) {
        const struct vm_row *row = fleet->vms.items[i];
        if (!has_expired(row, fleet->time))
            exposition_add_subject(&vms, &vms_table, row, "name,vm", vm_row_is_dead(row));
    }
    /* A JVM that execs another one keeps its id, so a dead VM may have the same labels. */
    exposition_deduplicate(&vms);
    for (size_t i = 0; i < vms.count; i++) {
        const struct subject *subject = vms.items[i];
        if (runtime_find(((const struct vm_row *)subject->row)->runtime)->is_jvm)
            vector_add(&jvms, subject);
    }
    exposition_write(out, vm_metrics, &vms_table, &vms);
    exposition_write(out, vm_closure_metrics, &vms_table, &vms);
    exposition_write(out, jvm_metrics, &vms_table, &jvms);
    vector_free(&jvms);
    exposition_free_subjects(&vms);
}

static void write_incomplete(struct series *series, const void *fleet) {
    series_put(series, *((const struct fleet *)fleet)->warning != '\0');
}

static void write_segment(FILE *out, const struct fleet *fleet) {
    static const struct metric metrics[] = {
        {"vmctop_segment_incomplete", "gauge",
         "1 if some VMs or pools cannot be read; the server's stderr says why.",
         .write = write_incomplete},
        {0}};
    char labels[96];
    /* A segment's name never needs escaping. */
    snprintf(labels, sizeof labels, "segment=\"%s\"", fleet->segment);
    void *subject = &(struct subject){.row = fleet, .labels = labels};
    exposition_write(out, metrics, NULL, &(struct vector){.items = &subject, .count = 1});
}

void prometheus_write(FILE *out, const struct fleet *fleet) {
    write_segment(out, fleet);
    write_vms(out, fleet);
    write_pools(out, fleet);
    write_closures(out, fleet);
}
