#include "app/app.h"

#include "analysis/analysis.h"
#include "analysis/earlier_findings.h"
#include "analysis/rules.h"
#include "common/shm/segment.h"
#include "source/thread_names.h"

#include <malloc.h>
#include <stdlib.h>

enum {
    TRIM_INTERVAL_S = 30
};

struct open_source {
    const struct source_type *type;
    void *state;
};

static void dispatch_event(void *context, const struct table *table, const void *row) {
    struct app *app = context;
    if (app->fleet.source.is_live)
        alarms_observe(&app->alarms, table, row);
    if (app->options.on_event)
        app->options.on_event(app->options.context, table, row);
}

static bool open_source(struct app *app, const struct source_type *type, struct error *error) {
    void *state = type->open(&app->source, error);
    if (!state)
        return false;
    struct open_source *source = xcalloc(1, sizeof *source);
    *source = (struct open_source){type, state};
    vector_add(&app->open_sources, source);
    app->fleet.source.is_live = type->is_live;
    app->fleet.source.can_seek = type->seek;
    return true;
}

bool app_open(struct app *app, struct config *config, const struct app_options *options,
              struct error *error) {
    const char *path = options->source.path;
    /* A copy, since the name may belong to a configuration that is later replaced. */
    char *segment = path ? NULL : xstrdup(options->source.segment);
    *app = (struct app){.options = *options,
                        .config = config,
                        .fleet = {.source.name = path ? path : segment,
                                  .segment = segment,
                                  .selection = options->selection,
                                  .keeps_history = options->keeps_history,
                                  .keeps_timelines = options->keeps_timelines,
                                  .hides_folders = options->hides_folders,
                                  .on_event = dispatch_event,
                                  .context = app},
                        .alarms = {.rules = &config->rules, .is_one_shot = options->is_one_shot},
                        .source = {.fleet = &app->fleet,
                                   .options = options->source,
                                   .analyse = analysis_run_vm,
                                   .review = earlier_findings_review},
                        .segment = segment};
    app->source.options.segment = segment;
    app->source.options.is_one_shot = options->is_one_shot;
    for (const struct source_type *const *type = source_types; *type; type++) {
        if (!(*type)->accepts(&app->source.options))
            continue;
        if (!open_source(app, *type, error))
            return false;
        if (!(*type)->is_live)
            break;
    }
    return true;
}

void app_close(struct app *app) {
    for (size_t i = app->open_sources.count; i-- > 0;) {
        const struct open_source *source = app->open_sources.items[i];
        source->type->close(source->state);
    }
    vector_free_items(&app->open_sources);
    vector_free_items(&app->source.warnings);
    fleet_free(&app->fleet);
    alarms_free(&app->alarms);
    config_free(app->config);
    free(app->segment);
}

void app_set_config(struct app *app, struct config *config) {
    config_free(app->config);
    app->config = config;
    app->alarms.rules = &config->rules;
}

/* Without this, a reader that runs for months would keep the memory of its busiest moment. */
static void trim_memory(struct app *app) {
    uint64_t now_ns = vmc_now();
    if (now_ns < app->next_trim_ns)
        return;
    if (app->next_trim_ns)
        malloc_trim(0);
    app->next_trim_ns = now_ns + TRIM_INTERVAL_S * VMC_NS_PER_S;
}

/* Only a finding makes it worth reading the threads' names, and it is then made again with them. */
static void name_growing_threads(const struct fleet *fleet) {
    for (size_t i = 0; i < fleet->vms.count; i++) {
        struct vm *vm = fleet->vms.items[i];
        if (finding_find(&vm->findings, thread_growth_rule.id) && thread_names_update(vm))
            analysis_run_vm(vm);
    }
}

/* The stages that follow every read, even one that failed half-way. */
static void analyse_and_alarm(struct app *app) {
    analysis_run(&app->fleet);
    for (size_t i = 0; app->fleet.keeps_timelines && i < app->fleet.vms.count; i++)
        fleet_track_vm(&app->fleet, app->fleet.vms.items[i]);
    /* A recording has the alarms that were raised at the time. */
    if (app->fleet.source.is_live) {
        name_growing_threads(&app->fleet);
        alarms_evaluate(&app->alarms, &app->fleet);
        trim_memory(app);
    }
}

bool app_refresh(struct app *app, struct error *error) {
    bool succeeded = true;
    for (size_t i = 0; succeeded && i < app->open_sources.count; i++) {
        const struct open_source *source = app->open_sources.items[i];
        succeeded = source->type->poll(source->state, error);
    }
    analyse_and_alarm(app);
    return succeeded;
}

void app_poll_cycles(struct app *app) {
    for (size_t i = 0; i < app->open_sources.count; i++) {
        const struct open_source *source = app->open_sources.items[i];
        if (source->type->poll_cycles)
            source->type->poll_cycles(source->state);
    }
}

bool app_seek(struct app *app, double time, bool recent_only, struct error *error) {
    const struct open_source *source = app->open_sources.items[0];
    struct source_context before = app->source;
    struct fleet shown = fleet_set_aside(&app->fleet);
    app->source.warnings = (struct vector){0};
    app->source.is_cancelled = false;
    bool succeeded = source->type->seek(source->state, time, recent_only, error);
    if (app->source.is_cancelled) {
        fleet_unload(&app->fleet);
        vector_free_items(&app->source.warnings);
        app->fleet = shown;
        app->source = before;
        app->source.is_cancelled = true;
        return false;
    }
    fleet_unload(&shown);
    vector_free_items(&before.warnings);
    analyse_and_alarm(app);
    return succeeded;
}
