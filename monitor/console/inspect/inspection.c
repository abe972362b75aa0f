#include "console/inspect/inspection.h"

#include "model/runtimes.h"
#include "profile/kinds.h"

#include <stdlib.h>
#include <string.h>

enum {
    /* The JVM refuses a new profile until it has finished ending the previous one. */
    RETRIES_AFTER_ANOTHER_PROFILE = 40
};

const struct inspection *inspection_of(const struct screen *screen) {
    return screen->kind == SCREEN_INSPECTION ? (const struct inspection *)screen : NULL;
}

static const struct profile_kind *kind_of(const struct inspection *inspection) {
    return inspection->profile ? profile_kind_find(inspection->profile) : NULL;
}

static const char *task_title(const struct inspection *inspection) {
    return inspection->profile ? inspection->title : "Heap dump";
}

/* The task may belong to any VM. */
static struct task *find_task(const struct console *console, const struct profile_kind *kind) {
    for (size_t i = 0; i < console->inspect.tasks.count; i++) {
        struct task *task = console->inspect.tasks.items[i];
        if (task->request.kind == kind)
            return task;
    }
    return NULL;
}

static bool is_of_current_vm(const struct console *console, const struct task *task) {
    return strcmp(task->vm, console->vm_id) == 0;
}

struct task *inspection_task(const struct console *console, const struct inspection *inspection) {
    struct task *task = find_task(console, kind_of(inspection));
    return task && is_of_current_vm(console, task) ? task : NULL;
}

struct task *inspection_current_task(const struct console *console) {
    return inspection_task(console, inspection_of(screen_current(console)));
}

const char *inspection_why_not(const struct console *console, const struct vm *vm) {
    if (!console->fleet->source.is_live)
        return "This is a replay: inspections need the running JVM. Run vmctop without --from.";
    if (!vm || vm_row_is_dead(&vm->row))
        return "This VM has ended. If it left a heap dump, `vmctop heap suspects FILE` reads it.";
    if (!runtime_find(vm->row.runtime)->is_jvm)
        return "This VM is not a HotSpot JVM, so it cannot be inspected.";
    if (isnan(vm->row.pid))
        return "This VM's pid is unknown. Run vmctop as root, or in the VM's container.";
    return NULL;
}

const char *inspection_why_unavailable(const struct console *console) {
    return inspection_why_not(console, screen_vm(console));
}

static bool check_available(struct console *console) {
    const char *reason = inspection_why_unavailable(console);
    if (reason)
        screen_notify(console, true, "%s", reason);
    return !reason;
}

/* A JVM runs one profile at a time. Returns whether one was running. */
static bool stop_profiles(struct console *console, const struct profile_kind *next) {
    bool found = false;
    for (size_t i = 0; i < console->inspect.tasks.count; i++) {
        struct task *task = console->inspect.tasks.items[i];
        if (!task->profile || !task_is_running(task) || !is_of_current_vm(console, task))
            continue;
        if (task->request.kind != next)
            screen_notify(console, false, "one profile at a time: %s stops and keeps its rows",
                          task->title);
        task_stop(task);
        found = true;
    }
    return found;
}

static void start_requested(struct console *console) {
    struct inspect_state *state = &console->inspect;
    const struct inspection *inspection = state->requested;
    if (screen_current(console) == &confirm_screen)
        screen_close(console);
    if (!check_available(console))
        return;
    struct profile_request request = {
        .kind = kind_of(inspection),
        .duration_s = inspection->duration_s > 0 ? inspection->duration_s : INFINITY,
        .operand = inspection->operand ? state->operand : NULL};
    struct task *old = find_task(console, request.kind);
    if (task_is_running(old) && !is_of_current_vm(console, old))
        screen_notify(console, false, "this ends the same inspection of %s", old->vm_name);
    bool follows_another = request.kind && stop_profiles(console, request.kind);
    if (old)
        vector_remove(&state->tasks, old);
    task_free(old);
    struct task *task = task_start(task_title(inspection), screen_vm(console), request);
    task->retries = follows_another ? RETRIES_AFTER_ANOTHER_PROFILE : 0;
    vector_add(&state->tasks, task);
    /* A frozen console would not show the result. */
    console->frozen = false;
    screen_open(console, state->shows_requested ? &inspection->screen : screen_current(console));
}

static void draw_confirmation(struct console *console, struct area area) {
    const struct inspection *inspection = console->inspect.requested;
    const struct vm *vm = screen_vm(console);
    screen_draw_title(console, &area, "%s of %.40s, pid %s", task_title(inspection),
                      or_dash(vm ? vm->row.name : NULL),
                      unit_for_people(UNIT_ID, vm ? vm->row.pid : NAN).text);
    paint_text(area, 1, 2, STYLE_WARNING, "Continue? Enter confirms, Esc cancels.");
    int y = paint_wrapped(area, 3, 2, inspection->warning);
    if (vm && !inspection->profile && !isnan(vm->row.heap_used_bytes))
        paint_format(area, y + 1, 2, STYLE_PLAIN, "The heap now holds %s, including garbage.",
                     unit_for_people(UNIT_BYTES, vm->row.heap_used_bytes).text);
}

const struct screen confirm_screen = {
    .draw = draw_confirmation, .open = start_requested, .open_label = "Continue"};

static void confirm_and_start(struct console *console) {
    const struct inspection *inspection = console->inspect.requested;
    if (inspection->operand && !*console->inspect.operand)
        return;
    if (inspection->warning)
        screen_open(console, &confirm_screen);
    else
        start_requested(console);
}

void inspection_restart(struct console *console, const struct inspection *inspection, bool shows) {
    struct inspect_state *state = &console->inspect;
    if (!check_available(console))
        return;
    state->requested = inspection;
    state->shows_requested = shows;
    if (inspection->operand)
        console->prompt =
            (struct prompt){inspection->operand, "Enter starts, Esc cancels", state->operand,
                            sizeof state->operand, .on_enter = confirm_and_start};
    else
        confirm_and_start(console);
}

void inspection_open(struct console *console, const struct inspection *inspection, bool shows) {
    const struct task *task = inspection_task(console, inspection);
    if (!task || task->phase == PROFILE_FAILED)
        inspection_restart(console, inspection, shows);
    else if (shows)
        screen_open(console, &inspection->screen);
}

bool inspection_any_running(const struct console *console) {
    for (size_t i = 0; i < console->inspect.tasks.count; i++)
        if (task_is_running(console->inspect.tasks.items[i]))
            return true;
    return false;
}

static void notify_of_end(struct console *console, const struct task *task) {
    bool is_shown =
        inspection_of(screen_current(console)) && inspection_current_task(console) == task;
    if (is_shown || task->is_stopped || console->prompt.text)
        return;
    bool failed = *task->error.cause;
    screen_notify(console, failed, "%s of %s: %s", task->title, task->vm_name,
                  failed ? task->error.cause : "done");
}

bool inspection_poll_all(struct console *console) {
    bool status_changed = false, phase_changed = false;
    for (size_t i = 0; i < console->inspect.tasks.count; i++) {
        struct task *task = console->inspect.tasks.items[i];
        if (!task_is_running(task))
            continue;
        struct task before = *task;
        task_poll(task);
        phase_changed |= task->phase != before.phase;
        status_changed |=
            strcmp(task->status, before.status) != 0 ||
            compare_numbers(floor(100 * task->progress), floor(100 * before.progress)) != 0;
        if (!task_is_running(task))
            notify_of_end(console, task);
    }
    if (phase_changed)
        screen_reload(console);
    return status_changed || phase_changed;
}

void inspection_stop_all(struct console *console) {
    for (size_t i = 0; i < console->inspect.tasks.count; i++)
        task_stop(console->inspect.tasks.items[i]);
}

void inspection_free_all(struct console *console) {
    for (size_t i = 0; i < console->inspect.tasks.count; i++)
        task_free(console->inspect.tasks.items[i]);
    vector_free(&console->inspect.tasks);
    free(console->inspect.target_class);
    free(console->inspect.target_loader);
}
