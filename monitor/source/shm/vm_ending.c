#include "source/shm/vm_ending.h"

#include "model/runtimes.h"

struct limits_reading {
    const struct object *object;
    struct vmc_limits *limits;
    bool is_known;
};

static void copy_limits(void *context) {
    struct limits_reading *reading = context;
    reading->is_known = vmc_ring_read_latest(&reading->object->rings[VMC_PART_LIMITS],
                                             reading->limits, sizeof *reading->limits);
}

static bool read_limits(const struct object *object, struct vmc_limits *limits) {
    struct limits_reading reading = {object, limits, false};
    return object->rings[VMC_PART_LIMITS].record_size >= sizeof *limits &&
           object_read_protected(object, copy_limits, &reading) && reading.is_known;
}

struct note_reading {
    const struct object *object;
    struct vmc_note note;
};

/* The model's copy of the path is sanitized, and so may name another file. */
static void copy_crash_log_note(void *context) {
    struct note_reading *reading = context;
    vmc_ring_read_latest(&reading->object->rings[VMC_PART_NOTES + VMC_NOTE_CRASH_LOG],
                         &reading->note, sizeof reading->note);
}

void vm_ending_fill_running(const struct object *object, struct process_watch *process,
                            struct vm_row *row) {
    struct vmc_limits limits;
    if (!isnan(process->cpu.quota_pct) && read_limits(object, &limits))
        cpu_pressure_start_at(&process->cpu, limits.earlier_cpu.throttled_periods,
                              limits.earlier_cpu.periods);
    cpu_pressure_fill(&process->cpu, process->identity.pid, row);
}

static double plausible_size(double bytes) {
    return bytes >= 0 && bytes < 0x1p62 ? floor(bytes) : NAN;
}

/* A VM's own last reading is later than a watcher's, unless the VM has no heartbeat. */
static void fill_last_limit(const struct cgroup_limit *last, const struct process_watch *process,
                            struct vm_row *row) {
    if (isnan(last->used_pct) ||
        (process->cgroup_read_ns && runtime_find(row->runtime)->is_silent_when_idle))
        return;
    process_fill_limit(
        &(struct cgroup_limit){plausible_size(last->limit_bytes), plausible_size(last->high_bytes),
                               plausible_size(last->used_bytes),
                               isnan(plausible_size(last->used_pct)) ? NAN : last->used_pct},
        row);
}

void vm_ending_fill_ended(const struct object *object, const struct process_watch *process,
                          bool is_dead, struct post_mortem *post, struct vm *vm) {
    const struct vmc_header *header = &object->header;
    struct vm_row *row = &vm->row;
    bool is_jvm = runtime_find(row->runtime)->is_jvm;
    struct vmc_limits limits;
    bool has_limits = read_limits(object, &limits);
    cpu_pressure_clear(vm);
    if (has_limits)
        fill_last_limit(&limits.memory, process, row);
    if (!is_dead)
        return;
    /* Other runtimes say goodbye without a status before an exec. */
    if (!is_jvm && row->state == STATE_EXITED && isnan(row->exit_status))
        post_mortem_free(post);
    else if (process->identity.pid)
        post_mortem_await_status(post, &process->identity);
    if (row->state == STATE_DIED && !post->is_examined) {
        struct note_reading crash_log = {.object = object};
        object_read_protected(object, copy_crash_log_note, &crash_log);
        crash_log.note.text[sizeof crash_log.note.text - 1] = '\0';
        post_mortem_examine(post,
                            &(struct remains){.watched = process,
                                              .claimed = {.inner_pid = (pid_t)header->pid,
                                                          .uid = object->owner,
                                                          .pid_namespace = header->pid_namespace},
                                              .shm_device = object->device,
                                              .published_kills = has_limits ? &limits.kills : NULL,
                                              .crash_log = is_jvm ? crash_log.note.text : NULL},
                            vm);
    }
    post_mortem_fill_row(post, row);
}
