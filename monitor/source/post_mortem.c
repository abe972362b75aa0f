#include "source/post_mortem.h"

#include "common/os/process.h"
#include "common/os/signals.h"
#include "common/shm/segment.h"
#include "host/as_user.h"
#include "host/crash_log.h"
#include "host/open_in_root.h"
#include "host/process_table.h"
#include "util/times.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    /* Freeing a large heap takes the kernel a while. */
    MAX_STATUS_WAIT_S = 30,
    /* A heartbeat goes on while the log is written, for at most -XX:ErrorLogTimeout. It may also
     * stop a little before. */
    CRASH_LOG_BEFORE_MS = 130000,
    CRASH_LOG_AFTER_MS = 15000
};

bool post_mortem_await_status(struct post_mortem *post, const struct identity *process) {
    if (post->is_status_settled)
        return true;
    if (!post->asked_ns)
        post->asked_ns = vmc_now();
    /* A process that goes on running has become another program, whose end is not the VM's. */
    enum wait_result result = wait_watch_read(&post->wait, process, &post->status);
    post->has_status = result == WAIT_KNOWN;
    post->has_outlived_vm = result == WAIT_RUNNING;
    post->is_status_settled =
        result != WAIT_PENDING || vmc_now() - post->asked_ns > MAX_STATUS_WAIT_S * VMC_NS_PER_S;
    if (post->is_status_settled)
        wait_watch_stop(&post->wait);
    return post->is_status_settled;
}

/* The counts only rise, so of two for one group the higher is the later. */
static struct cgroup_kills latest_kills(const struct remains *remains) {
    const struct cgroup_kills *published = remains->published_kills;
    struct cgroup_kills kills = remains->watched->cgroup.kills;
    if (!remains->watched->cgroup_read_ns)
        return published ? *published : (struct cgroup_kills){.in_group = NAN, .on_host = NAN};
    if (published && published->id == kills.id)
        kills.in_group = fmax(kills.in_group, published->in_group);
    if (published)
        kills.on_host = fmax(kills.on_host, published->on_host);
    return kills;
}

static double rise(double before, double now) {
    return before >= 0 && now >= before ? floor(now - before) : NAN;
}

struct recount {
    struct cgroup_kills before;
    struct vm_row *row;
};

static void recount_kills(void *data) {
    struct recount *recount = data;
    struct vm_row *row = recount->row;
    struct cgroup found;
    const struct cgroup *group = cgroups_find_again(&recount->before, &found);
    row->cgroup_oom_kills = rise(recount->before.in_group, vmci_cgroup_oom_kills(group));
    if (row->cgroup_oom_kills > 0)
        row->cgroup_empty = vmci_cgroup_is_empty(group);
    if (!isnan(recount->before.on_host))
        row->host_oom_kills = rise(recount->before.on_host, vmci_host_oom_kills());
}

static bool sees_shm(pid_t pid, dev_t device) {
    struct stat status;
    int fd = open_in_root(pid, VMC_SHM_DIR, O_PATH | O_DIRECTORY);
    bool is_same = fd >= 0 && fstat(fd, &status) == 0 && status.st_dev == device;
    if (fd >= 0)
        close(fd);
    return is_same;
}

/* Returns the first process of the VM's container if that still runs, else 0. An object can name
 * any namespace, so the container must also have the object's /dev/shm. */
static pid_t find_container(uint64_t pid_namespace, dev_t shm_device) {
    if (!pid_namespace || pid_namespace == vmci_own_namespace("pid"))
        return 0;
    struct process_table table = {0};
    process_table_update(&table);
    pid_t found = 0;
    for (struct process_entry *entry = table.entries; !found && entry < table.entries + table.count;
         entry++)
        if (entry->view && process_table_may_be(entry, pid_namespace, 1) &&
            entry->pid_namespace == pid_namespace &&
            (!shm_device || sees_shm(entry->pid, shm_device)))
            found = entry->pid;
    process_table_free(&table);
    return found;
}

static void read_crash_log(struct post_mortem *post, const struct remains *remains,
                           const struct identity *jvm, struct vm *vm) {
    struct vm_row *row = &vm->row;
    /* Without an object, the last sign of life is only as recent as the last refresh. */
    double end = remains->shm_device ? row->last_seen : row->post_mortem_time;
    struct crash_search search = {
        .jvm = *jvm,
        .root_of = find_container(jvm->pid_namespace, remains->shm_device),
        .not_before = fmax(row->start_time, row->last_seen - CRASH_LOG_BEFORE_MS),
        .not_after = end + CRASH_LOG_AFTER_MS};
    snprintf(search.path, sizeof search.path, "%s", remains->crash_log);
    struct crash_log log;
    if (!crash_log_find(&search, &log))
        return;
    /* It is usually in the working directory, whose name can hold a secret. */
    row->crash_log =
        texts_intern(&vm->texts, vm->hides_folders ? basename(log.path) : log.path, SIZE_MAX);
    row->crash_cause = texts_intern(&vm->texts, log.cause, sizeof log.cause);
    row->crash_signal = log.signal ? (double)log.signal : NAN;
    post->exhausted = log.is_out_of_memory ? (enum memory_space)log.memory : SPACE_NONE;
}

void post_mortem_examine(struct post_mortem *post, const struct remains *remains, struct vm *vm) {
    post->is_examined = true;
    post->exhausted = SPACE_NONE;
    struct identity process = remains->watched->identity;
    if (!process.pid) {
        process = remains->claimed;
        process.gid = process.uid ? as_user_group(process.uid) : 0;
    }
    vm->row.post_mortem_time = time_now_ms();
    as_user(process.uid, process.gid, recount_kills,
            &(struct recount){latest_kills(remains), &vm->row});
    bool was_killed =
        post->has_status && WIFSIGNALED(post->status) && WTERMSIG(post->status) == SIGKILL;
    if (remains->crash_log && !was_killed)
        read_crash_log(post, remains, &process, vm);
}

void post_mortem_fill_row(const struct post_mortem *post, struct vm_row *row) {
    if (post->has_status) {
        int signal = WIFSIGNALED(post->status) ? WTERMSIG(post->status) : 0;
        row->exit_signal = signal ? (double)signal : NAN;
        row->exit_status = signal ? STATUS_OF_SIGNAL + signal : WEXITSTATUS(post->status);
        if (signal_is_orderly(signal))
            row->state = STATE_EXITED;
    }
    if (!post->is_examined || post->exhausted == SPACE_NONE)
        return;
    row->out_of_memory_errors = fmax(row->out_of_memory_errors, 1);
    row->out_of_memory_space = post->exhausted;
    row->out_of_memory_time = row->last_seen;
}

void post_mortem_free(struct post_mortem *post) {
    wait_watch_stop(&post->wait);
}
