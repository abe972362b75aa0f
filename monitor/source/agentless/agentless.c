#include "source/agentless/agentless.h"

#include "common/hotspot/collector.h"
#include "common/hotspot/jdk.h"
#include "host/crash_log.h"
#include "host/procfs.h"
#include "model/runtimes.h"
#include "source/agentless/counters.h"
#include "source/agentless/logged.h"
#include "source/agentless/rates.h"
#include "source/ownership.h"
#include "source/post_mortem.h"
#include "util/timeout.h"
#include "util/times.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

enum {
    /* For a process that was no JVM but whose thread count changes. Its maps may be long to read.
     */
    MAX_INSPECT_INTERVAL_S = 60,
    /* How long an ended JVM stays listed. Tools such as jcmd exit all the time. */
    KEEP_CLEAN_EXIT_S = 60,
    KEEP_OTHER_END_S = 600,
    SECOND_LOOK_MS = 300
};

struct jvm_reader {
    struct jvm jvm;
    struct hsperf_file perf_file;
    struct vm *vm;
    struct process_watch process;
    struct counters_state counters;
    struct rates rates;
    struct logged logged;
    uint64_t retry_ns;
    bool is_selected;
    const char *owned_name; /* the name that the service was made from */
    bool lacks_container_name;

    bool has_crash_log_path, exits_on_out_of_memory, has_anonymous_heap, is_ending;
    char crash_log[CRASH_LOG_PATH_SIZE];
    struct post_mortem post_mortem;
};

static void remove_jvm(struct source_context *context, struct jvm_reader *reader) {
    if (reader->is_selected)
        vector_remove(&context->fleet->vms, reader->vm);
    vector_remove(&context->host.agentless_vms, reader);
    hsperf_close(&reader->perf_file);
    post_mortem_free(&reader->post_mortem);
    logged_free(&reader->logged);
    if (reader->vm)
        vm_free(reader->vm);
    free(reader);
}

/* The follower's VM goes with it. */
static struct log_follower *release_log(struct source_context *context, struct jvm_reader *reader) {
    struct log_follower *follower = reader->logged.follower;
    vector_remove(&context->fleet->vms, reader->vm);
    reader->logged.follower = NULL;
    reader->vm = NULL;
    return follower;
}

struct log_follower *agentless_hand_over(struct source_context *context, pid_t pid,
                                         struct vm *successor, double agent_start_time) {
    struct log_follower *follower = NULL;
    for (size_t i = context->host.agentless_vms.count; i-- > 0;) {
        struct jvm_reader *reader = context->host.agentless_vms.items[i];
        bool is_same = text_equals(reader->vm->row.vm, successor->row.vm);
        if (is_same && reader->logged.follower)
            follower = release_log(context, reader);
        else if (is_same && reader->vm->live.latest_cycle.time < agent_start_time)
            live_swap(&successor->live, &reader->vm->live);
        if (is_same || reader->jvm.process.pid == pid)
            remove_jvm(context, reader);
    }
    return follower;
}

static bool contains_id(const struct vector *ids, const char *id) {
    for (size_t i = 0; i < ids->count; i++)
        if (text_equals(ids->items[i], id))
            return true;
    return false;
}

static void add_jvm(struct source_context *context, const struct jvm *jvm) {
    const struct fleet *fleet = context->fleet;
    const struct identity *process = &jvm->process;
    struct vm *vm = vm_new();
    process_identify_vm(vm,
                        &(struct vm_origin){.pid_namespace = process->pid_namespace,
                                            .pid = (uint64_t)process->inner_pid,
                                            .start_ticks = process->inner_start_ticks,
                                            .owner = process->uid},
                        fleet);
    if (contains_id(&context->host.unmatched_ids, vm->row.vm)) {
        vm_free(vm);
        return;
    }
    vm->row.pid = process->pid;
    vm->start_ticks = process->start_ticks;
    vm->row.runtime = RUNTIME_HOTSPOT;
    vm->row.start_time = round(time_now_ms() - procfs_uptime_s(process->start_ticks) * 1000);
    struct jvm_reader *reader = xcalloc(1, sizeof *reader);
    reader->jvm = *jvm;
    reader->vm = vm;
    reader->process.identity = *process;
    vector_add(&context->host.agentless_vms, reader);
}

/* Creating a JVM starts threads, so a process that was no JVM and has the same thread count is
 * skipped. */
static void find_new_jvms(struct source_context *context) {
    struct process_table *processes = &context->host.processes;
    for (size_t i = 0; i < processes->count; i++) {
        struct process_entry *entry = &processes->entries[i];
        if (entry->has_row) {
            entry->has_row = false;
            entry->inspected_threads = 0;
            continue;
        }
        if (!entry->threads || entry->threads == entry->inspected_threads ||
            processes->updated_ns < entry->inspect_at_ns)
            continue;
        struct jvm jvm;
        int error = jvms_inspect(entry->pid, &jvm);
        if (!error)
            add_jvm(context, &jvm);
        entry->inspected_threads = error == -ENOEXEC ? entry->threads : 0;
        entry->inspect_at_ns =
            error == -ETIMEDOUT ? vmc_now() + TIMEOUT_RETRY_S * VMC_NS_PER_S
                                : process_table_next_time(processes, entry, MAX_INSPECT_INTERVAL_S);
    }
}

static void fill_from_counters(struct jvm_reader *reader, const struct hsperf *perf) {
    struct vm *vm = reader->logged.view ? reader->logged.view : reader->vm;
    vm->row.time = reader->vm->row.time;
    vm->row.uptime_s = reader->vm->row.uptime_s;
    counters_fill(perf, &reader->counters, vm);
}

/* The counters fill either the VM, or while it has a log, a view beside it. */
static void read_figures(struct jvm_reader *reader, const struct hsperf *perf,
                         const struct source_context *context) {
    struct vm *vm = reader->vm;
    const char *source = perf->count ? SOURCE_COUNTERS : SOURCE_PROCESS;
    vm->row.source = source;
    fill_from_counters(reader, perf);
    if (context->options.reads_logs && fleet_selects(context->fleet, &vms_table, vm) &&
        logged_find(&reader->logged, &reader->jvm.process, perf, vm, context->fleet))
        fill_from_counters(reader, perf);
    if (!reader->logged.follower || logged_fill_row(&reader->logged, vm))
        return;
    vm->row.source = source;
    reader->counters = (struct counters_state){0};
    fill_from_counters(reader, perf);
}

/* The counters may improve on the name that the command line gave. */
static void read_ownership(struct jvm_reader *reader) {
    struct vm *vm = reader->vm;
    if (!vm->row.name || (vm->row.name == reader->owned_name &&
                          !(reader->lacks_container_name && vm->row.uptime_s < OWNERSHIP_RETRY_S)))
        return;
    struct vmc_startup startup;
    ownership_read_jvm(&reader->jvm.process, vm->row.name, reader->jvm.is_name_given, &startup);
    reader->lacks_container_name = !ownership_fill_row(&startup, vm);
    reader->owned_name = vm->row.name;
}

/* Options can put the heap in a file or in huge pages, and HotSpot truncates the list of them. */
static bool has_anonymous_heap(const struct hsperf *perf, const struct vm_row *row) {
    const char *options = hsperf_text(perf, "java.rt.vmArgs");
    const char *options_from_file = hsperf_text(perf, "java.rt.vmFlags");
    return row->collector && !collector_named(row->collector)->has_shmem_heap && options &&
           strlen(options) < HSPERF_MAX_TEXT_BYTES && !strstr(options, "-XX:Allocate") &&
           !strstr(options, "LargePages") && !strstr(options, "HugeTLBFS") &&
           !strstr(options, "UseSHM") && text_equals(options_from_file, "");
}

/* Pages that the heap has used stay resident after a GC, until they are given back or swapped. */
static void track_resident_heap(struct vm *vm, const struct vm_row *before) {
    const struct vm_row *row = &vm->row;
    double lost_bytes = fmax(before->heap_committed_bytes - row->heap_committed_bytes, 0) +
                        fmax(before->anon_rss_bytes - row->anon_rss_bytes, 0) +
                        fmax(row->swap_bytes - before->swap_bytes, 0);
    double *bytes = &vm->memory.heap_anon_bytes;
    *bytes = fmax(fmin(*bytes - lost_bytes, row->heap_committed_bytes),
                  row->heap_used_bytes - row->swap_bytes);
}

static void read_jvm(struct jvm_reader *reader, const struct source_context *context) {
    struct vm *vm = reader->vm;
    struct hsperf perf = {0};
    if (vmc_now() >= reader->retry_ns &&
        hsperf_read_again(&reader->jvm, &reader->perf_file, &perf) == HSPERF_STUCK)
        reader->retry_ns = vmc_now() + TIMEOUT_RETRY_S * VMC_NS_PER_S;
    vm->row.time = vm->row.last_seen = time_now_ms();
    vm->row.uptime_s = procfs_uptime_s(reader->jvm.process.start_ticks);
    if (perf.count || !vm->row.name) {
        char name[VMC_NAME_SIZE];
        hsperf_name(&perf, &reader->jvm, name, sizeof name);
        vm->row.name = texts_intern(&vm->texts, name, sizeof name);
    }
    read_ownership(reader);
    read_figures(reader, &perf, context);
    if (!reader->has_crash_log_path && (perf.count || !*reader->crash_log)) {
        const char *options = hsperf_text(&perf, "java.rt.vmArgs");
        crash_log_predict(&reader->jvm.process, options, reader->crash_log);
        reader->has_crash_log_path = options;
        reader->exits_on_out_of_memory = options && strstr(options, "-XX:+ExitOnOutOfMemoryError");
    }
    reader->has_anonymous_heap = has_anonymous_heap(&perf, &vm->row);
    hsperf_free(&perf);
}

/* A log may reach back less far than the counters, so rates come from these. */
static void fill_rates(struct jvm_reader *reader) {
    struct vm *vm = reader->vm, *view = reader->logged.view;
    if (view)
        view->row.cpu_us = vm->row.cpu_us;
    rates_fill(&reader->rates, view ? view : vm);
    if (!view)
        return;
    vm->row.cpu_pct = view->row.cpu_pct;
    vm->row.gc_time_pct = view->row.gc_time_pct;
}

static bool read_row(struct jvm_reader *reader, const struct source_context *context) {
    const struct fleet *fleet = context->fleet;
    struct vm *vm = reader->vm;
    struct vm_row *row = &vm->row;
    const struct process *process = &reader->process.now;
    struct vm_row last_row = *row;
    read_jvm(reader, context);
    /* Check the process afterwards, which proves that the counters were its own. With too few
     * threads, it has destroyed its JVM or become another program. */
    if (!process_watch_update(&reader->process, row, vmc_now()) ||
        process->threads < JVM_MIN_THREADS) {
        *row = last_row;
        hsperf_close(&reader->perf_file);
        logged_end(&reader->logged, vm);
        return false;
    }
    wait_watch_start(&reader->post_mortem.wait, reader->jvm.process.pid, false);
    process_fill_row(process, row);
    if (reader->has_anonymous_heap)
        track_resident_heap(vm, &last_row);
    else
        vm->memory.heap_anon_bytes = 0;
    row->time = row->last_seen = fleet->time;
    row->state = process->stopped            ? STATE_STOPPED
                 : row->pause_running_us > 0 ? STATE_IN_GC
                                             : STATE_RUNNING;
    fill_rates(reader);
    cpu_pressure_fill(&reader->process.cpu, reader->jvm.process.pid, row);
    process_finish_row(vm, fleet);
    if (reader->logged.follower)
        logged_finish_row(&reader->logged, vm, reader->rates.other_stopped_pct);
    else
        vm_finish_row(vm, reader->rates.other_stopped_pct);
    return true;
}

/* Returns false if nothing tells how the JVM ended. */
static bool examine_end(struct jvm_reader *reader) {
    struct post_mortem *post = &reader->post_mortem;
    struct vm_row *row = &reader->vm->row;
    post_mortem_examine(
        post, &(struct remains){.watched = &reader->process, .crash_log = reader->crash_log},
        reader->vm);
    bool gave_up = reader->exits_on_out_of_memory && post->has_status && WIFEXITED(post->status) &&
                   WEXITSTATUS(post->status) == JDK_OUT_OF_MEMORY_STATUS;
    if (gave_up)
        post->exhausted = SPACE_OTHER;
    bool has_died = row->crash_log || gave_up ||
                    (post->has_status ? WIFSIGNALED(post->status) : row->cgroup_oom_kills > 0);
    row->state = has_died ? STATE_DIED : STATE_EXITED;
    row->pause_running_us = 0;
    row->rss_bytes = row->anon_rss_bytes = row->swap_bytes = row->threads = NAN;
    cpu_pressure_clear(reader->vm);
    post_mortem_fill_row(post, row);
    return has_died || post->has_status;
}

/* Returns false when the JVM should leave the fleet. */
static bool keep_ended(struct jvm_reader *reader, const struct fleet *fleet) {
    struct post_mortem *post = &reader->post_mortem;
    struct vm_row *row = &reader->vm->row;
    if (!reader->is_selected)
        return false;
    row->time = fleet->time;
    if (!post_mortem_await_status(post, &reader->jvm.process))
        return true;
    if (post->has_outlived_vm || (!post->is_examined && !examine_end(reader)))
        return false;
    uint64_t keep_s = row->exit_status == 0 ? KEEP_CLEAN_EXIT_S : KEEP_OTHER_END_S;
    return vmc_now() - post->asked_ns < keep_s * VMC_NS_PER_S;
}

static void read_rows(struct source_context *context) {
    const struct fleet *fleet = context->fleet;
    for (size_t i = context->host.agentless_vms.count; i-- > 0;) {
        struct jvm_reader *reader = context->host.agentless_vms.items[i];
        reader->is_ending = reader->is_ending || !read_row(reader, context);
        if (reader->is_ending) {
            if (!keep_ended(reader, fleet))
                remove_jvm(context, reader);
        } else if (!reader->is_selected && fleet_selects(fleet, &vms_table, reader->vm)) {
            reader->is_selected = true;
            vector_add(&context->fleet->vms, reader->vm);
        }
    }
}

/* One read of the counters gives only totals, and no sizes if it falls in a GC. A second shows what
 * the JVM is doing now. */
static bool needs_second_look(const struct source_context *context) {
    for (size_t i = 0; i < context->host.agentless_vms.count; i++) {
        const struct jvm_reader *reader = context->host.agentless_vms.items[i];
        if (reader->is_selected && text_equals(reader->vm->row.source, SOURCE_COUNTERS))
            return true;
    }
    return false;
}

static bool poll_jvms(void *state, struct error *error) {
    (void)error;
    struct source_context *context = state;
    struct process_table *processes = &context->host.processes;
    for (size_t i = 0; i < context->host.agentless_vms.count; i++) {
        const struct jvm_reader *reader = context->host.agentless_vms.items[i];
        struct process_entry *entry = process_table_find(processes, reader->jvm.process.pid);
        if (entry && !reader->post_mortem.is_status_settled)
            entry->has_row = true;
    }
    find_new_jvms(context);
    read_rows(context);
    if (context->options.is_one_shot && needs_second_look(context)) {
        poll(NULL, 0, SECOND_LOOK_MS);
        read_rows(context);
    }
    return true;
}

static void poll_logs(void *state) {
    const struct source_context *context = state;
    for (size_t i = 0; i < context->host.agentless_vms.count; i++)
        logged_poll_cycles(&((struct jvm_reader *)context->host.agentless_vms.items[i])->logged);
}

static void close_jvms(void *state) {
    struct source_context *context = state;
    while (context->host.agentless_vms.count)
        remove_jvm(context,
                   context->host.agentless_vms.items[context->host.agentless_vms.count - 1]);
    vector_free(&context->host.agentless_vms);
}

static bool accepts_host(const struct source_options *options) {
    return !options->path && options->lists_agentless;
}

/* All of this source's state is in the host scan, where the shm source can reach it too. */
static void *open_jvms(struct source_context *context, struct error *error) {
    (void)error;
    return context;
}

const struct source_type agentless_source = {.is_live = true,
                                             .accepts = accepts_host,
                                             .open = open_jvms,
                                             .poll = poll_jvms,
                                             .poll_cycles = poll_logs,
                                             .close = close_jvms};
