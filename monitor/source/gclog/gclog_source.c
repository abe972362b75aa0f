#include "source/gclog/gclog_source.h"

#include "source/gclog/lives.h"
#include "util/times.h"

#include <stdlib.h>

enum {
    /* Between two snapshots that are listed or stepped to, as in a recording. */
    STEP_MS = 10000
};

struct logs {
    struct source_context *context;
    struct log_set set;
    bool is_loaded;
};

static void list_snapshot(const struct source_context *context, struct vm *vm) {
    context->analyse(vm);
    vm->log.listed_time = vm->row.time;
    if (context->options.only_table == &vms_table)
        fleet_emit(context->fleet, &vms_table, vm);
    for (size_t i = 0; context->options.only_table == &findings_table && i < vm->findings.count;
         i++)
        fleet_emit(context->fleet, &findings_table, vm->findings.items[i]);
}

static void on_sample(void *context, struct vm *vm) {
    const struct source_context *source = context;
    if (!source->options.only_table) {
        source->review(vm);
        fleet_track_vm(source->fleet, vm);
    } else if (vm->row.time >= vm->log.listed_time + STEP_MS) {
        list_snapshot(source, vm);
    }
}

static void unload(struct source_context *context) {
    struct vector *vms = &context->fleet->vms;
    for (size_t i = 0; i < vms->count; i++)
        vm_free(vms->items[i]);
    vms->count = 0;
    vector_free_items(&context->warnings);
}

static bool check_bounds(const struct source_options *options, const struct lives_result *result,
                         struct error *error) {
    double bounds[] = {options->since, options->until};
    for (size_t i = 0; i < COUNT_OF(bounds); i++) {
        if (isfinite(bounds[i]) && result->lacks_times)
            return error_set(error, "leave out --since and --until", "%s has no times",
                             options->path);
        if (isfinite(bounds[i]) && bounds[i] >= TIME_RELATIVE_LIMIT_MS && result->lacks_dates)
            return error_set(error, "write the time since the JVM's start, as +90s or +1:30:00",
                             "%s has no dates", options->path);
    }
    return true;
}

static void note_position(struct logs *logs, const struct lives_result *result) {
    struct source_context *context = logs->context;
    struct fleet *fleet = context->fleet;
    double first_time = fleet->time = NAN;
    for (size_t i = 0; i < fleet->vms.count; i++) {
        const struct vm *vm = fleet->vms.items[i];
        first_time = fmin(first_time, vm->log.first_time);
        fleet->time = fmax(fleet->time, vm->row.time);
    }
    double previous = fmax(fleet->time - STEP_MS, first_time);
    context->previous_time = previous < fleet->time ? previous : NAN;
    /* A step skips the time in which nothing was logged. */
    context->next_time = result->later_time <= context->options.until
                             ? fmax(result->later_time, fleet->time + STEP_MS)
                             : NAN;
}

static bool read_until(struct logs *logs, double time, struct error *error) {
    struct source_context *context = logs->context;
    const struct source_options *options = &context->options;
    const struct table *listed = options->only_table;
    struct life_scope scope = {.since = options->since,
                               .until = fmin(time, options->until),
                               .id_limit = UINT64_MAX,
                               .lists_cycles = listed && listed->kind != TABLE_STATE,
                               .finishes_cycles = listed && listed->kind != TABLE_STATE,
                               .numbers_cycles = true,
                               .on_sample = on_sample,
                               .context = context};
    struct lives_result result;
    unload(context);
    for (size_t i = 0; i < logs->set.warnings.count; i++)
        vector_add(&context->warnings, xstrdup(logs->set.warnings.items[i]));
    bool ok = lives_read(&logs->set, &scope, context, &result, error) &&
              check_bounds(options, &result, error);
    for (size_t i = 0; listed && !scope.lists_cycles && i < context->fleet->vms.count; i++) {
        struct vm *vm = context->fleet->vms.items[i];
        if (vm->row.time != vm->log.listed_time)
            list_snapshot(context, vm);
    }
    note_position(logs, &result);
    /* A listing leaves the fleet empty, as that of a recording does. */
    for (; listed && context->fleet->vms.count; context->fleet->vms.count--)
        vm_free(context->fleet->vms.items[context->fleet->vms.count - 1]);
    return ok;
}

static bool seek_logs(void *state, double time, bool recent_only, struct error *error) {
    struct logs *logs = state;
    struct source_context *context = logs->context;
    const char *const *paths = context->options.paths;
    (void)recent_only;
    if (!logs->is_loaded &&
        !log_set_load(&logs->set, paths ? paths : (const char *[]){context->options.path, NULL},
                      error))
        return false;
    logs->is_loaded = true;
    if (!read_until(logs, time, error))
        return false;
    /* A time before the log's start means its first line. */
    return context->fleet->vms.count || context->options.only_table || isnan(context->next_time) ||
           read_until(logs, context->next_time, error);
}

static bool poll_logs(void *state, struct error *error) {
    return seek_logs(state, INFINITY, false, error);
}

static bool accepts_logs(const struct source_options *options) {
    return options->path && (options->paths || log_set_accepts(options->path));
}

static void *open_logs(struct source_context *context, struct error *error) {
    (void)error;
    struct logs *logs = xcalloc(1, sizeof *logs);
    logs->context = context;
    return logs;
}

static void close_logs(void *state) {
    struct logs *logs = state;
    unload(logs->context);
    log_set_free(&logs->set);
    free(logs);
}

const struct source_type gclog_source = {.accepts = accepts_logs,
                                         .open = open_logs,
                                         .poll = poll_logs,
                                         .seek = seek_logs,
                                         .close = close_logs};
