#include "console/inspect/task.h"

#include "common/os/thread.h"
#include "util/text.h"
#include "util/times.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

/* Runs heap_analyse, which blocks. The dump's file is removed even if the program exits at once. */
struct dump_thread {
    struct heap_job job;
    struct heap *heap;
    double start_time;
    _Atomic(const char *) stage;
    _Atomic double progress;
    atomic_bool is_cancelled;
    atomic_bool is_finished; /* set last: it hands `heap` and `job` back to the console */
    atomic_int references;   /* the console's and the thread's; the last release frees it */
};

/* The job's is_cancelled callback gets no context. */
static _Thread_local const struct dump_thread *own_dump;

static bool dump_is_cancelled(void) {
    return own_dump && own_dump->is_cancelled;
}

static void set_dump_progress(void *context, const char *stage, double progress) {
    struct dump_thread *dump = context;
    dump->stage = stage;
    dump->progress = progress;
}

static void release_dump(struct dump_thread *dump) {
    if (--dump->references > 0)
        return;
    heap_free(dump->heap);
    free(dump);
}

static void *run_dump(void *context) {
    struct dump_thread *dump = context;
    own_dump = dump;
    dump->heap = heap_analyse(&dump->job);
    /* A search needs the chains of every class, and the console must not wait for them. */
    const struct vector *classes = dump->heap ? heap_chains(dump->heap) : NULL;
    for (size_t i = 0; classes && i < classes->count && !dump->is_cancelled; i++) {
        set_dump_progress(dump, "grouping chains", (double)i / (double)classes->count);
        heap_chain_children(classes->items[i]);
    }
    dump->is_finished = true;
    release_dump(dump);
    return NULL;
}

static struct dump_thread *start_dump(pid_t pid) {
    struct dump_thread *dump = xcalloc(1, sizeof *dump);
    dump->job = (struct heap_job){.pid = pid,
                                  .wants_classes = true,
                                  .wants_chains = true,
                                  .wants_suspects = true,
                                  .is_cancelled = dump_is_cancelled,
                                  .on_progress = set_dump_progress,
                                  .context = dump};
    dump->start_time = time_now_ms();
    dump->references = 2;
    set_dump_progress(dump, "starting", NAN);
    int failure = vmci_start_thread(run_dump, dump, NULL);
    if (failure) {
        error_set_errno(&dump->job.error, failure, "check the limit on processes",
                        "cannot start a thread");
        dump->references = 1;
        dump->is_finished = true;
    }
    return dump;
}

struct task *task_start(const char *title, const struct vm *vm, struct profile_request request) {
    struct task *task = xcalloc(1, sizeof *task);
    /* The phase is left to the first poll, so that even an immediate failure counts as a change. */
    *task = (struct task){.title = title, .status = "starting", .progress = NAN};
    snprintf(task->vm, sizeof task->vm, "%s", vm->row.vm);
    text_fit(task->vm_name, sizeof task->vm_name, or_dash(vm->row.name), 24);
    snprintf(task->operand, sizeof task->operand, "%s", request.operand ? request.operand : "");
    request.pid = (pid_t)vm->row.pid;
    request.operand = request.operand ? task->operand : NULL;
    task->request = request;
    if (request.kind)
        task->profile = profile_start(&request);
    else
        task->dump = start_dump(request.pid);
    return task;
}

static void poll_profile(struct task *task) {
    struct profile_status status = profile_poll(task->profile);
    if (status.phase == PROFILE_FAILED && !task->is_stopped && task->retries-- > 0) {
        profile_free(task->profile);
        task->profile = profile_start(&task->request);
        return;
    }
    task->phase = status.phase;
    task->has_lost_samples = status.lost_samples > 0;
    task->progress =
        isfinite(status.duration_s) ? floor(status.elapsed_s) / status.duration_s : NAN;
    if (status.phase == PROFILE_FAILED || status.ended_early)
        task->error = status.error;
    if (status.phase == PROFILE_STARTING)
        return;
    snprintf(task->status, sizeof task->status, "%s %s",
             status.phase == PROFILE_RUNNING ? "running for"
             : status.ended_early            ? "ended early, after"
             : task->is_stopped              ? "stopped after"
                                             : "done after",
             unit_for_people(UNIT_S, floor(status.elapsed_s)).text);
}

static void poll_dump(struct task *task) {
    struct dump_thread *dump = task->dump;
    task->progress = dump->progress;
    if (!dump->is_finished) {
        const char *stage = dump->stage;
        snprintf(task->status, sizeof task->status, "%s", stage);
        return;
    }
    task->heap = dump->heap;
    task->phase = task->heap ? PROFILE_DONE : PROFILE_FAILED;
    if (!task->heap)
        task->error = dump->job.error;
    snprintf(task->status, sizeof task->status, "dumped at %s",
             unit_for_people(UNIT_TIME, dump->start_time).text);
}

void task_poll(struct task *task) {
    if (task->profile)
        poll_profile(task);
    else
        poll_dump(task);
    if (task->phase == PROFILE_FAILED)
        snprintf(task->status, sizeof task->status, task->is_stopped ? "cancelled" : "failed");
    else if (task->is_stopped && task_is_running(task))
        snprintf(task->status, sizeof task->status, "stopping");
}

bool task_is_running(const struct task *task) {
    return task && (task->phase == PROFILE_STARTING || task->phase == PROFILE_RUNNING);
}

void task_stop(struct task *task) {
    if (!task_is_running(task))
        return;
    task->is_stopped = true;
    if (task->profile)
        profile_stop(task->profile);
    else
        task->dump->is_cancelled = true;
}

void task_free(struct task *task) {
    if (!task)
        return;
    if (task->report)
        profile_report_free(task->report);
    if (task->profile) {
        profile_free(task->profile);
    } else {
        task->dump->is_cancelled = true;
        release_dump(task->dump);
    }
    free(task);
}

void task_update_report(struct task *task) {
    if (!task->profile || task->report_is_final)
        return;
    if (task->report)
        profile_report_free(task->report);
    task->report = profile_report(task->profile, &task->view);
    task->report_is_final = !task_is_running(task);
}

void task_set_view(struct task *task, struct profile_view view) {
    task->view = view;
    task->report_is_final = false;
    task_update_report(task);
}
