/* `vmctop` without a command starts the console. */
#include "console/console.h"
#include "cli/commands.h"
#include "util/stop.h"

#include <unistd.h>

static bool is_before(void *deadline_s, double done) {
    (void)done;
    return stop_now_s() < *(const double *)deadline_s;
}

/* What is quickly read has its warnings and errors on stderr. The rest is left to the console,
 * which shows progress and answers keys meanwhile. */
static void read_first(struct app *app) {
    static const double patience_s = 0.5;
    struct error error;
    app->source.on_progress = is_before;
    app->source.progress_context = &(double){stop_now_s() + patience_s};
    bool loaded = app->fleet.source.can_seek ? app_seek(app, INFINITY, true, &error)
                                             : app_refresh(app, &error);
    app->source.on_progress = NULL;
    if (!app->source.is_cancelled)
        setup_report_read(app, loaded ? NULL : &error);
}

static int run_console(const struct arguments *arguments) {
    arguments_refuse_operands(arguments->operands);
    if (!isatty(STDOUT_FILENO) || !isatty(STDIN_FILENO))
        return show_table(&vms_table, arguments);
    struct app app;
    struct error error;
    setup_app(&app, arguments, (struct app_options){.keeps_history = true});
    double interval = setup_interval(&app, arguments, 1);
    read_first(&app);
    app.fleet.sharing.awaits_contributions = true;
    stop_catch_signals();
    if (!console_run(&app, interval, &error))
        message_fail_with(STATUS_FAILED, &error);
    app_close(&app);
    return STATUS_OK;
}

const struct command console_command = {
    .name = "",
    .operands = "[COMMAND]",
    .description =
        "Watch the garbage collectors of every VM on this host.\n"
        "Without a command, start the console, or run `show vms` if there is no terminal.\n"
        "To learn what is wrong and what to do about it, run `vmctop explain`.",
    .options = TAKES_ANY_SOURCE | TAKES(INTERVAL),
    .run = run_console};
