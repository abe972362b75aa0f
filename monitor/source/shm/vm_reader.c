#include "source/shm/vm_reader.h"

#include "common/hotspot/collector.h"
#include "common/shm/histogram.h"
#include "host/java_release.h"
#include "host/jvms.h"
#include "model/runtimes.h"
#include "source/ownership.h"
#include "source/records.h"
#include "source/shm/closures.h"
#include "source/shm/contributions.h"
#include "source/shm/shm_dirs.h"
#include "source/shm/signals.h"
#include "source/shm/vm_ending.h"
#include "source/shm/vm_ownership.h"
#include "util/times.h"

#include <stdlib.h>
#include <time.h>

enum {
    FIRST_MINOR_WITH_CAUSES = 2
};

#define INTERN(vm, array) texts_intern(&(vm)->texts, array, sizeof(array))

static uint64_t load(_Atomic uint64_t *word) {
    /* Acquire, so that all which the VM published before setting `exited` is visible. The other
     * words need no ordering. */
    return atomic_load_explicit(word, memory_order_acquire);
}

static bool is_hotspot(const struct vmc_header *header) {
    return strncmp(header->runtime, RUNTIME_HOTSPOT, sizeof header->runtime) == 0;
}

/* exec() keeps the pid and the start time, so only the token distinguishes two publishers in one
 * process. A JVM's id cannot include the token, because it must be the same before an attach. */
static uint64_t isolate_of(const struct vmc_header *header) {
    return is_hotspot(header) ? header->isolate : header->token;
}

static size_t fetch_series(void *context, struct vmc_series_sample *samples) {
    const struct vm_reader *reader = context;
    size_t count = signals_fetch_series(&reader->object, &reader->vm->row, samples);
    return earlier_log_add_to_series(&reader->earlier_log, samples, count);
}

struct vm_reader *vm_reader_new(const struct writer_check *check,
                                const struct process_table *processes, const struct fleet *fleet) {
    const struct object *object = &check->object;
    const struct vmc_header *header = &object->header;
    struct vm *vm = vm_new();
    struct vm_reader *reader = xcalloc(1, sizeof *reader);
    *reader = (struct vm_reader){.object = *object, .vm = vm};
    process_identify_vm(vm,
                        &(struct vm_origin){header->pid_namespace, header->pid, header->start_ticks,
                                            object->owner, isolate_of(header)},
                        fleet);
    vm->token = header->token;
    /* The counts of a JVM whose agent sees no cycles come from its counters, as we watch. */
    if (signals_has_series(object) && !(is_hotspot(header) && header->flags & VMC_NO_CYCLES))
        vm->series = (struct series_store){.fetch = fetch_series, .context = reader};
    vm->row.name = INTERN(vm, header->name);
    vm->row.runtime = INTERN(vm, header->runtime);
    struct java_release release = java_release_parse(header->version, sizeof header->version);
    vm->row.version = is_hotspot(header) ? INTERN(vm, release.text) : INTERN(vm, header->version);
    vm->row.collector = INTERN(vm, header->collector);
    vm->row.source = SOURCE_AGENT;
    vm->row.start_time = unix_ms(header->start_unix_ns);
    reader->has_pid = check->writers == 1;
    if (reader->has_pid)
        reader->process.identity = check->writer;
    vm->start_ticks = reader->process.identity.start_ticks;
    /* This comes before the probe, so that one of the two catches a VM that ends in between. */
    vm->row.pid = reader->has_pid ? reader->process.identity.pid : writer_last_pid(object, false);
    vm_reader_probe(reader, check->checked_ns);
    if (isnan(vm->row.pid) && reader->is_dead)
        vm->row.pid = writer_last_pid(object, true);
    if (reader->is_dead && runtime_find(vm->row.runtime)->is_silent_when_idle)
        vm->found_dead_ms =
            object->found_dead ? 1000.0 * (double)object->found_dead : time_now_ms();
    reader->lacks_container_name =
        !vm_ownership_read(object, reader->has_pid ? &check->writer : NULL, processes, vm);
    reader->is_selected = fleet_selects(fleet, &vms_table, &vm->row);
    return reader;
}

void vm_reader_free(struct vm_reader *reader) {
    supplement_free(reader->supplement);
    post_mortem_free(&reader->post_mortem);
    vm_free(reader->vm);
    earlier_log_free(&reader->earlier_log);
    free(reader);
}

pid_t vm_reader_live_pid(const struct vm_reader *reader) {
    bool stands_for_process = reader->has_pid && !reader->is_dead && !reader->object.header.isolate;
    return stands_for_process ? reader->process.identity.pid : 0;
}

double vm_reader_opened_time(const struct vm_reader *reader) {
    const struct vmc_header *header = &reader->object.header;
    return unix_ms(header->start_unix_ns + header->opened_ns - header->start_ns);
}

void vm_reader_probe(struct vm_reader *reader, uint64_t fresh_ns) {
    uint64_t asked_ns = vmc_now();
    enum object_state state = shm_dir_probe(&reader->object);
    if (state == OBJECT_ALIVE)
        reader->alive_ns = asked_ns;
    reader->probed_ns = vmc_now();
    if (state == OBJECT_UNLINKED && !reader->unlinked_ns)
        reader->unlinked_ns = reader->probed_ns;
    reader->is_dead = reader->is_dead || state == OBJECT_DEAD;
    reader->has_process = !reader->is_dead && reader->has_pid &&
                          process_watch_update(&reader->process, &reader->vm->row, fresh_ns);
    if (reader->has_process && !reader->object.header.isolate)
        wait_watch_start(&reader->post_mortem.wait, reader->process.identity.pid, true);
    /* Without the file there is no lock to test, but the process's absence still proves the death.
     */
    if (state == OBJECT_UNLINKED && reader->has_pid && !reader->has_process)
        reader->is_dead = true;
}

static bool read_totals(struct vm_reader *reader, struct vmc_totals *totals) {
    const struct object *object = &reader->object;
    if (!vmc_ring_read_latest(&object->rings[VMC_PART_TOTALS], totals, sizeof *totals))
        return false;
    if (!reader->has_final_totals && object->histogram &&
        totals->pauses != reader->histogram_pauses) {
        vmc_load_words(vm_pause_histogram(reader->vm), object->histogram,
                       VMC_BUCKETS * sizeof(uint64_t));
        reader->histogram_pauses = totals->pauses;
    }
    return !(object->header.flags & VMC_NO_CYCLES);
}

struct reading {
    struct vm_reader *reader;
    struct fleet *fleet;
    struct agent_progress agent;
    double other_stopped_pct;
};

static void read_cycles(void *context) {
    const struct reading *reading = context;
    struct vm_reader *reader = reading->reader;
    /* The log's last cycles must come first. */
    if (reader->has_final_totals ||
        (reader->earlier_log.follower && !reader->earlier_log.is_settled))
        return;
    uint64_t lost_before = reader->cursor.lost;
    cycles_read(&reader->cursor, &reader->object, reading->fleet, reader->vm);
    if (reader->is_dead) {
        read_totals(reader, &reader->final_totals);
        cycles_read_uncommitted(&reader->cursor, &reader->object, reading->fleet, reader->vm,
                                &reader->final_totals);
        reader->has_final_totals = true;
    }
    reading->fleet->lost_cycles += (double)(reader->cursor.lost - lost_before);
}

static double load_earlier(const struct object *object, enum vmc_earlier metric) {
    return plausible(load(&object->status->earlier[metric]));
}

/* Adds the GCs from before an attach. Call after records_fill_totals, since the statistics of
 * single pauses cannot include them. */
static void add_earlier_gcs(struct vm *vm, const struct object *object) {
    struct vm_row *row = &vm->row;
    vm->detail.earlier_pause_us = load_earlier(object, VMC_EARLIER_PAUSE_NS) / 1000;
    row->cycles += load_earlier(object, VMC_EARLIER_CYCLES);
    row->full_cycles += load_earlier(object, VMC_EARLIER_FULL_CYCLES);
    row->pauses += load_earlier(object, VMC_EARLIER_PAUSES);
    row->pause_total_us += vm->detail.earlier_pause_us;
    vm->detail.concurrent_cycles += load_earlier(object, VMC_EARLIER_CONCURRENT_CYCLES);
    vm->detail.full_pause_us += load_earlier(object, VMC_EARLIER_FULL_PAUSE_NS) / 1000;
    vm->detail.concurrent_pause_us += load_earlier(object, VMC_EARLIER_CONCURRENT_PAUSE_NS) / 1000;
    if (row->pauses > 0)
        row->pause_mean_us = row->pause_total_us / row->pauses;
}

/* A time namespace shifts the monotonic clock but never the real-time one, so convert through that.
 */
static uint64_t to_vm_clock(const struct object *object, uint64_t our_ns) {
    static uint64_t own_namespace = UINT64_MAX;
    if (own_namespace == UINT64_MAX)
        own_namespace = vmci_own_namespace("time");
    if (object->header.time_namespace == own_namespace)
        return our_ns;
    uint64_t ago_ns = vmc_now() - our_ns;
    return vmci_clock_ns(CLOCK_REALTIME) - load(&object->status->unix_offset_ns) - ago_ns;
}

static void fill_process(struct vm_reader *reader, const struct window *window, bool ended) {
    const struct vmc_ring *samples = &reader->object.rings[VMC_PART_USAGE];
    struct vm_row *row = &reader->vm->row;
    struct process process = {false, NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN};
    struct vmc_usage usage;
    struct window measured = *window;
    if (reader->has_process && !ended) {
        process = reader->process.now;
        /* With many VMs, the process may have been read seconds ago. */
        measured.end_ns = to_vm_clock(&reader->object, reader->process.read_ns);
    } else if (vmc_ring_read_latest(samples, &usage, sizeof usage)) {
        process.cpu_us = plausible(usage.cpu_ns.value) / 1000;
        process.minor_faults = plausible(usage.minor_faults);
        process.major_faults = plausible(usage.major_faults);
        measured.end_ns = usage.cpu_ns.time_ns;
    }
    process_fill_row(&process, row);
    /* The agent's count is older than the RSS, and may no longer be consistent with it. */
    if (ended || row->offheap_rss_bytes > row->rss_bytes)
        row->offheap_rss_bytes = row->offheap_anon_bytes = NAN;
    row->cpu_pct = 100 * window_cpu_rate(&measured, &reader->object, process.cpu_us * 1000) / 1e9;
}

static uint64_t later(uint64_t a, uint64_t b) {
    return a > b ? a : b;
}

/* An idle Python shows no sign of life for hours, so its death would look too old for an alarm. Use
 * the latest probe that found it alive instead. */
static uint64_t last_alive_ns(const struct vm_reader *reader, uint64_t seen_ns) {
    static const uint64_t late_heartbeat_ns = 3 * VMC_NS_PER_S;
    uint64_t found_ns = reader->alive_ns ? to_vm_clock(&reader->object, reader->alive_ns) : 0;
    return found_ns > seen_ns + late_heartbeat_ns ? found_ns : seen_ns;
}

static enum vm_state state_of(const struct vm_reader *reader, bool exited, bool paused) {
    if (exited)
        return STATE_EXITED;
    if (reader->is_dead)
        return STATE_DIED;
    if (reader->has_process && reader->process.now.stopped)
        return STATE_STOPPED;
    return paused ? STATE_IN_GC : STATE_RUNNING;
}

static void read_row(void *context) {
    struct reading *reading = context;
    struct vm_reader *reader = reading->reader;
    const struct object *object = &reader->object;
    struct vm *vm = reader->vm;
    struct vm_row *row = &vm->row;
    bool exited = load(&object->status->exited), ended = exited || reader->is_dead;
    read_cycles(context);
    uint64_t since_ns = exited ? 0 : load(&object->status->pause_since_ns);
    uint64_t seen_ns =
        !ended ? to_vm_clock(object, vmc_now())
               : later(later(load(&object->status->seen_ns), since_ns), reader->cursor.last_end_ns);
    struct window window = window_ending_at(object, seen_ns, &reader->window_starts);

    row->time = reading->fleet->time;
    row->state = state_of(reader, exited, since_ns);
    uint64_t last_ns = ended && !exited ? last_alive_ns(reader, seen_ns) : seen_ns;
    row->last_seen = ended ? unix_ms(last_ns + load(&object->status->unix_offset_ns)) : row->time;
    /* This uses the VM's monotonic clock, which a change of the date does not move. */
    row->uptime_s = plausible(window.end_ns - object->header.start_ns) / 1e9;
    row->window_s = plausible(window.end_ns - window.start_ns) / 1e9;
    row->lost_records = plausible(reader->cursor.lost + load(&object->status->dropped_cycles));
    row->lost_records += vm->earlier_lost;
    row->pause_running_us = since_ns && !ended ? plausible(seen_ns - since_ns) / 1000 : 0;
    vm->activity.died_in_pause = since_ns && ended;

    reading->agent.has_started = vmc_ring_head(&object->rings[VMC_PART_GAUGES]);
    reading->agent.has_ended = ended;
    struct vmc_totals published;
    const struct vmc_totals *totals = NULL;
    if (read_totals(reader, &published)) {
        totals = reader->has_final_totals ? &reader->final_totals : &published;
        records_fill_totals(vm, totals, load_earlier(object, VMC_EARLIER_PAUSES));
        add_earlier_gcs(vm, object);
        reading->agent.has_cycles = totals->cycles;
        window_fill_gc(&window, &published, totals, since_ns, vm);
        /* Only the GC log, which died with the VM, could show whether that cycle became a full GC.
         */
        if (reader->cursor.has_untyped_cycle && collector_named(row->collector)->may_degenerate)
            row->full_cycles = NAN;
        contributions_discount_forced(vm, window.start_ns);
    }
    struct vmc_gauges gauges;
    vmc_ring_read_latest(&object->rings[VMC_PART_GAUGES], &gauges, sizeof gauges);
    records_fill_gauges(vm, &gauges);
    row->alloc_bytes_per_s = window_alloc_rate(&window, object, row->alloc_bytes);
    if (totals)
        records_fill_causes(vm, totals, object->status,
                            object->header.minor >= FIRST_MINOR_WITH_CAUSES);
    signals_fill_events(object, ended, vm);
    reading->other_stopped_pct = window_other_stopped_pct(&window, object, &gauges);
    row->peak_rss_bytes = fmax(row->peak_rss_bytes, signals_peak_rss_bytes(object, row));
    /* Only one row of a process has its metrics. Otherwise sums would count it once for each
     * isolate. */
    if (!object->header.isolate)
        fill_process(reader, &window, ended);
    if (object->header.flags & VMC_NO_CYCLES)
        row->pause_running_us = NAN;
    if (totals)
        earlier_log_add_to_row(&reader->earlier_log, object->status, vm);
    closures_read(object, &vm->sharing);
}

struct boundary_search {
    struct vm_reader *reader;
    struct log_boundary boundary;
    bool is_found;
};

static void find_boundary(void *context) {
    struct boundary_search *search = context;
    struct vm_reader *reader = search->reader;
    search->is_found = earlier_log_find_boundary(&reader->earlier_log, &reader->object,
                                                 vm_reader_opened_time(reader), &search->boundary);
}

static void read_earlier_log(struct vm_reader *reader, struct fleet *fleet) {
    const struct vmc_header *header = &reader->object.header;
    struct boundary_search search = {.reader = reader};
    if (reader->reads_log && !reader->earlier_log.is_settled && is_hotspot(header) &&
        !header->isolate && !(header->flags & VMC_NO_CYCLES) &&
        object_read_protected(&reader->object, find_boundary, &search) && search.is_found)
        earlier_log_start(&reader->earlier_log, &search.boundary,
                          reader->has_process ? &reader->process.identity : NULL, reader->vm,
                          fleet);
    earlier_log_read(&reader->earlier_log, reader->vm, !reader->is_dead);
}

void vm_reader_prefetch(const struct vm_reader *reader) {
    object_prefetch(&reader->object);
    window_prefetch(&reader->object, &reader->window_starts);
}

bool vm_reader_read_cycles(struct vm_reader *reader, struct fleet *fleet) {
    read_earlier_log(reader, fleet);
    return object_read_protected(&reader->object, read_cycles,
                                 &(struct reading){.reader = reader, .fleet = fleet});
}

bool vm_reader_read_row(struct vm_reader *reader, struct fleet *fleet) {
    const struct vmc_header *header = &reader->object.header;
    struct vm *vm = reader->vm;
    struct reading reading = {.reader = reader,
                              .fleet = fleet,
                              .agent = {.sees_cycles = !(header->flags & VMC_NO_CYCLES),
                                        .opened_time = vm_reader_opened_time(reader)}};
    read_earlier_log(reader, fleet);
    if (!object_read_protected(&reader->object, read_row, &reading))
        return false;
    if (reader->lacks_container_name && reader->has_process && vm->row.uptime_s < OWNERSHIP_RETRY_S)
        reader->lacks_container_name =
            !vm_ownership_read(&reader->object, &reader->process.identity, NULL, vm);
    bool runs_jvm = reader->has_process && !reading.agent.has_ended &&
                    reader->process.now.threads >= JVM_MIN_THREADS;
    if (is_hotspot(header) && !header->isolate)
        supplement_fill(&reader->supplement, runs_jvm ? reader->process.identity.pid : 0,
                        &reading.agent, vm);
    if (!header->isolate && reading.agent.has_ended)
        vm_ending_fill_ended(&reader->object, &reader->process, reader->is_dead,
                             &reader->post_mortem, vm);
    else if (!header->isolate && reader->has_process)
        vm_ending_fill_running(&reader->object, &reader->process, &vm->row);
    process_finish_row(vm, fleet);
    vm_finish_row(vm, reading.other_stopped_pct);
    return true;
}
