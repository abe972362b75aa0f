#include "console/seek.h"

#include "app/app.h"
#include "util/times.h"

#include <string.h>

void seek_show_warnings(struct console *console) {
    const struct vector *warnings = &console->app->source.warnings;
    if (warnings->count == 1)
        screen_notify(console, true, "%s", (const char *)warnings->items[0]);
    else if (warnings->count)
        screen_notify(console, true, "%zu warnings; %s", warnings->count,
                      (const char *)warnings->items[0]);
}

static void seek_to(struct console *console, double time) {
    console->seek.wanted_time = time;
    if (console->seek.is_loading)
        console->seek.step_count = 0;
}

bool seek_is_due(struct console *console) {
    if (isnan(console->seek.wanted_time) && screen_lacks_history(console))
        seek_to(console, isnan(console->fleet->time) ? INFINITY : console->fleet->time);
    return !isnan(console->seek.wanted_time);
}

static void give_up(struct console *console) {
    console->seek.step_count = 0;
    if (screen_lacks_history(console))
        screen_close(console);
    console->quits |= console->seek.loaded == LOADED_NOTHING;
    screen_notify(console, false, "cancelled");
}

bool seek_load(struct console *console, struct error *error) {
    struct app *app = console->app;
    struct seek_state *seek = &console->seek;
    size_t known_warnings = app->source.warnings.count;
    bool is_whole = screen_current(console)->needs_full_history,
         is_first = seek->loaded == LOADED_NOTHING;
    double time = seek->wanted_time;
    /* The screens go on showing the earlier rows, which app_seek keeps until it is done. */
    struct fleet shown = app->fleet;
    console->fleet = &shown;
    app->fleet.keeps_timelines = is_whole;
    seek->wanted_time = NAN;
    seek->is_escaped = false;
    seek->is_loading = true;
    bool succeeded = app_seek(app, time, !is_whole, error);
    seek->is_loading = false;
    console->fleet = &app->fleet;
    if (app->source.is_cancelled) {
        if (seek->is_escaped)
            give_up(console);
        return true;
    }
    seek->loaded = is_whole ? LOADED_HISTORY : LOADED_RECENT;
    screen_reload(console);
    if (!succeeded)
        screen_notify(console, true, "%s", error_message(error).text);
    else if (app->source.warnings.count > known_warnings)
        seek_show_warnings(console);
    return succeeded || !is_first;
}

static bool defers_step(struct console *console) {
    struct seek_state *seek = &console->seek;
    if (seek->is_loading && seek->step_count < COUNT_OF(seek->steps))
        seek->steps[seek->step_count++] = console->key;
    return seek->is_loading;
}

int seek_take_step(struct console *console) {
    struct seek_state *seek = &console->seek;
    if (!seek->step_count)
        return 0;
    int key = seek->steps[0];
    memmove(seek->steps, seek->steps + 1, --seek->step_count * sizeof *seek->steps);
    return key;
}

void seek_snapshot(struct console *console) {
    if (defers_step(console))
        return;
    bool goes_back = console->key == ',';
    double time = goes_back ? console->app->source.previous_time : console->app->source.next_time;
    if (isnan(time))
        screen_notify(console, false, "the recording %s here", goes_back ? "starts" : "ends");
    seek_to(console, time);
}

void seek_ten_minutes(struct console *console) {
    if (!defers_step(console))
        seek_to(console, console->fleet->time + (console->key == '[' ? -10 : 10) * 60000.0);
}

static void seek_to_typed_time(struct console *console) {
    const char *text = console->typed_time;
    double time;
    if (strcmp(text, "start") == 0)
        seek_to(console, -INFINITY);
    else if (strcmp(text, "end") == 0)
        seek_to(console, INFINITY);
    else if (time_parse_argument(text, console->fleet->time, &time))
        seek_to(console, time);
    else if (*text)
        screen_notify(console, true, "write a time as " TIME_ARGUMENT_FORMS);
}

void seek_prompt(struct console *console) {
    *console->typed_time = '\0';
    console->prompt = (struct prompt){"Go to:", "11:30, 2026-12-25 11:30, -2h, +10m, start or end",
                                      console->typed_time, sizeof console->typed_time,
                                      .on_enter = seek_to_typed_time};
}
