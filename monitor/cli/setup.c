#include "cli/setup.h"

#include "cli/progress.h"
#include "common/shm/segment.h"
#include "util/times.h"

#include <stdlib.h>
#include <string.h>

enum {
    MAX_WARNINGS = 20
};

struct config *setup_config(const struct arguments *arguments) {
    struct error error;
    struct config *config = config_load(arguments->values[OPTION_CONFIG], &error);
    if (!config)
        message_fail_with(STATUS_USAGE, &error);
    return config;
}

const char *setup_segment(const struct arguments *arguments, const struct config *config) {
    const char *given = arguments->values[OPTION_SEGMENT], *inherited = getenv("VMC_SEGMENT");
    const char *segment =
        vmci_segment_or_default(given || (inherited && *inherited) ? given : config->segment);
    if (!vmci_segment_is_valid(segment))
        message_fail(STATUS_USAGE, "bad segment '%s' in %s; use " VMC_SEGMENT_RULE, segment,
                     given ? "--segment" : "VMC_SEGMENT");
    return segment;
}

static void choose_sources(struct source_options *options) {
    const char *sources = getenv("VMC_SOURCES");
    options->reads_logs = !sources || !*sources;
    options->lists_agentless = options->reads_logs || strcmp(sources, "agent,counters") == 0;
    if (!options->lists_agentless && strcmp(sources, "agent") != 0)
        message_fail(STATUS_USAGE,
                     "bad VMC_SOURCES '%s'; set it to agent or to agent,counters, or unset it to "
                     "read GC logs too",
                     sources);
}

double setup_time(const struct arguments *arguments, enum option_id option, double fallback) {
    const char *text = arguments->values[option];
    if (text && !time_parse_argument(text, *text == '+' ? 0 : time_now_ms(), &fallback))
        message_fail(STATUS_USAGE, "bad time '%s'; write it as " TIME_ARGUMENT_FORMS, text);
    return fallback;
}

void setup_window(const struct arguments *arguments, double *since, double *until) {
    *since = setup_time(arguments, OPTION_SINCE, -INFINITY);
    *until = setup_time(arguments, OPTION_UNTIL, INFINITY);
    if (*since > *until && (*since < TIME_RELATIVE_LIMIT_MS) == (*until < TIME_RELATIVE_LIMIT_MS))
        message_fail(STATUS_USAGE, "--since is later than --until");
}

double setup_interval(const struct app *app, const struct arguments *arguments, double fallback) {
    return arguments_interval(arguments,
                              isnan(app->config->interval_s) ? fallback : app->config->interval_s);
}

static bool show_progress(void *context, double done) {
    (void)context;
    progress_show("reading", done);
    return true;
}

void setup_app(struct app *app, const struct arguments *arguments, struct app_options options) {
    struct config *config = setup_config(arguments);
    struct source_options *source = &options.source;
    options.selection = arguments->values[OPTION_VM];
    source->path = arguments->values[OPTION_FROM];
    if (!source->path && (arguments->values[OPTION_SINCE] || arguments->values[OPTION_UNTIL]))
        message_fail(STATUS_USAGE,
                     "--since and --until need a recording or a GC log; name one with --from");
    setup_window(arguments, &source->since, &source->until);
    if (!source->path) {
        source->segment = setup_segment(arguments, config);
        choose_sources(source);
    }
    struct error error;
    if (!app_open(app, config, &options, &error))
        message_fail_with(STATUS_FAILED, &error);
    app->source.on_progress = show_progress;
}

void setup_report_read(const struct app *app, const struct error *error) {
    const struct vector *warnings = &app->source.warnings;
    progress_clear();
    for (size_t i = 0; i < warnings->count && i < MAX_WARNINGS; i++)
        message_print("warning: %s", (const char *)warnings->items[i]);
    if (warnings->count > MAX_WARNINGS)
        message_print("and %zu more warnings", warnings->count - MAX_WARNINGS);
    if (error)
        message_fail_with(STATUS_USAGE, error);
}

void setup_refresh(struct app *app) {
    struct error error;
    setup_report_read(app, app_refresh(app, &error) ? NULL : &error);
}

struct plan_options setup_plan(const struct arguments *arguments) {
    return (struct plan_options){.min_span_s = arguments_quantity(arguments, OPTION_MIN_SPAN,
                                                                  UNIT_S, plan_defaults.min_span_s),
                                 .by_service = arguments_by_service(arguments),
                                 .is_window = arguments->values[OPTION_SINCE],
                                 .selection = arguments->values[OPTION_VM]};
}
