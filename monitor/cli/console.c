#include "console/console.h"
#include "cli/commands.h"
#include "cli/stop.h"

#include <unistd.h>
#include <vmc/stats.h>

enum {
    /* A terminal that keeps being readable but gives no key has reached its end. */
    EMPTY_READS_AT_END = 100
};

static double now_s(void) {
    return (double)vmc_now() / 1e9;
}

static void interact(struct console *console, struct segment *segment, double interval) {
    double refresh_at = now_s() + interval;
    bool changed = true;
    for (int empty_reads = 0; !stop_is_requested() && empty_reads < EMPTY_READS_AT_END;) {
        if (changed)
            console_draw(console);
        double wait = console_is_frozen(console) ? interval : refresh_at - now_s();
        enum wakening woken = stop_wait(wait, STDIN_FILENO, true);
        if (woken == WAKE_HUNG_UP)
            return;
        enum console_input input = console_take_input(console);
        if (input == INPUT_QUIT)
            return;
        changed = input != INPUT_NONE;
        empty_reads = woken == WAKE_READABLE && !changed ? empty_reads + 1 : 0;
        if (console_is_frozen(console) || now_s() < refresh_at)
            continue;
        segment_refresh(segment);
        console_reload(console);
        refresh_at = now_s() + interval;
        changed = true;
    }
}

static int run_console(const struct arguments *arguments) {
    arguments_refuse_operands(arguments->operands);
    double interval = arguments_interval(arguments, 1);
    if (!isatty(STDOUT_FILENO) || !isatty(STDIN_FILENO)) {
        struct arguments as_show = *arguments;
        as_show.operands = (char *[]){"vms", NULL};
        return show_command.run(&as_show);
    }
    struct fleet fleet = {.keeps_history = true};
    struct segment *segment = open_segment(arguments, &fleet);
    segment_refresh(segment);
    stop_catch_signals();
    struct console *console = console_open(&fleet);
    if (!console)
        fail(STATUS_FAILED,
             "cannot draw on a terminal of type '%s'; set TERM=xterm, or use `vmctop show vms`",
             getenv("TERM") ? getenv("TERM") : "");
    interact(console, segment, interval);
    console_close(console);
    segment_close(segment);
    return STATUS_OK;
}

const struct command console_command = {
    .name = "",
    .operands = "[COMMAND]",
    .purpose = "Watch the garbage collectors of every VM on this host.\n"
               "With no command: the console, or `show vms` if there is no terminal.",
    .options = TAKES(SEGMENT) | TAKES(VM) | TAKES(INTERVAL),
    .run = run_console};
