/* `vmctop record` polls the VMs, and hands their rows and alarms to the recorder until stopped. */
#include "cli/commands.h"
#include "record/actions.h"
#include "record/log.h"
#include "record/recorder.h"
#include "util/stop.h"

#include <signal.h>

/* At 2,000 GCs a second, a ring of the default size takes five polls to fill. */
static const double poll_s = 0.05, evaluate_s = 1;
static const double default_interval_s = 10, default_keep_s = 30 * 86400.0,
                    default_keep_bytes = 10 * 0x1p30;

struct job {
    const struct arguments *arguments;
    struct app app;
    struct recorder *recorder;
    struct actions actions;
    double interval_s;
    struct retention_limits retention;
};

static volatile sig_atomic_t reload_requested;

static void on_hangup(int number) {
    (void)number;
    reload_requested = 1;
}

static void apply_config(struct job *job) {
    const struct config *config = job->app.config;
    log_set_targets(config->log_targets);
    job->interval_s = setup_interval(&job->app, job->arguments, default_interval_s);
    job->retention.seconds =
        arguments_quantity(job->arguments, OPTION_KEEP, UNIT_S,
                           isnan(config->keep_s) ? default_keep_s : config->keep_s);
    job->retention.bytes =
        arguments_quantity(job->arguments, OPTION_KEEP_SIZE, UNIT_BYTES,
                           isnan(config->keep_bytes) ? default_keep_bytes : config->keep_bytes);
    actions_check_config(config);
}

static void reload(struct job *job) {
    struct error error;
    struct config *config = config_load(job->arguments->values[OPTION_CONFIG], &error);
    if (!config) {
        log_message(LOG_ERR, "%s; the old rules stay in force", error_message(&error).text);
        return;
    }
    app_set_config(&job->app, config);
    apply_config(job);
    log_message(LOG_INFO, "reloaded %s", config->path ? config->path : "the built-in rules");
}

static void on_event(void *context, const struct table *table, const void *row) {
    struct job *job = context;
    recorder_queue_event(job->recorder, table, row);
    if (table->kind == TABLE_EVENTS)
        actions_on_alarm(&job->actions, job->app.config, row);
}

static void poll_cycles(void *context) {
    app_poll_cycles(&((struct job *)context)->app);
}

static void refresh(struct job *job, bool takes_snapshot) {
    setup_refresh(&job->app);
    /* If the wall clock has just stepped, the rows' time may be from before or after the step. */
    if (recorder_check_clock(job->recorder)) {
        recorder_keep_ended(job->recorder);
        setup_refresh(&job->app);
    }
    if (takes_snapshot)
        recorder_store_snapshot(job->recorder);
    else
        recorder_keep_ended(job->recorder);
}

static void record_until_stopped(struct job *job) {
    double snapshot_at = 0, evaluate_at = 0;
    poll_cycles(job);
    setup_refresh(&job->app);
    recorder_skip_recorded_deaths(job->recorder, poll_cycles, job);
    for (bool last = false;; last = stop_is_requested()) {
        double now = stop_now_s();
        if (reload_requested) {
            reload_requested = 0;
            reload(job);
            evaluate_at = 0;
        }
        bool takes_snapshot = last || now >= snapshot_at;
        job->app.fleet.sharing.awaits_contributions = !last;
        recorder_check_clock(job->recorder);
        /* Poll before the refresh, so that its rows include the count of lost cycles. */
        poll_cycles(job);
        recorder_store_events(job->recorder, poll_cycles, job);
        if (takes_snapshot || now >= evaluate_at) {
            refresh(job, takes_snapshot);
            evaluate_at = now + evaluate_s;
            recorder_store_events(job->recorder, poll_cycles, job);
        }
        if (takes_snapshot)
            snapshot_at = now - snapshot_at < job->interval_s ? snapshot_at + job->interval_s
                                                              : now + job->interval_s;
        recorder_flush(job->recorder);
        actions_poll(&job->actions, now);
        if (last)
            return;
        recorder_maintain(job->recorder, job->retention, now);
        stop_wait(fmin(poll_s, snapshot_at - stop_now_s()), -1, false);
    }
}

static int record(const struct arguments *arguments) {
    const char *folder = arguments->operands[0];
    if (!folder)
        message_fail(STATUS_USAGE, "record needs a folder, as in `vmctop record /var/lib/vmctop`");
    arguments_refuse_operands(arguments->operands + 1);
    stop_catch_signals();
    sigaction(SIGHUP, &(struct sigaction){.sa_handler = on_hangup, .sa_flags = SA_RESTART}, NULL);
    /* A closed log or a file size limit must cause a write error, not end the recording. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    struct job job = {.arguments = arguments};
    setup_app(&job.app, arguments,
              (struct app_options){.hides_folders = true, .on_event = on_event, .context = &job});
    apply_config(&job);
    struct error error;
    job.recorder = recorder_open(folder, &job.app.fleet, &job.app.alarms, &error);
    if (!job.recorder)
        message_fail_with(STATUS_FAILED, &error);
    log_message(LOG_INFO, "recording segment %s in %s", job.app.fleet.segment, folder);
    record_until_stopped(&job);
    bool complete = recorder_close(job.recorder);
    actions_free(&job.actions);
    app_close(&job.app);
    return complete ? STATUS_OK : STATUS_FAILED;
}

const struct command record_command = {
    .name = "record",
    .operands = "DIR",
    .description = "Write hourly CSV files and raise alarms until stopped.\n"
                   "It records every GC. Other commands read DIR with --from.\n"
                   "SIGHUP reloads the configuration.",
    .options = TAKES_LIVE_SOURCE | TAKES(INTERVAL) | TAKES(KEEP) | TAKES(KEEP_SIZE),
    .own_help = {[OPTION_INTERVAL] = "time between snapshots (default: 10s)",
                 [OPTION_KEEP] = "remove the hours that are older than T (default: 30d)",
                 [OPTION_KEEP_SIZE] = "remove the oldest hours above this size (default: 10G)"},
    .run = record};
