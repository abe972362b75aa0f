/* The pipeline behind every command that reads VMs: poll the sources, analyse, evaluate alarms. */
#ifndef APP_APP_H
#define APP_APP_H

#include "alarm/alarms.h"
#include "config/config.h"
#include "source/source.h"

struct app_options {
    struct source_options source;
    const char *selection; /* as in struct fleet */
    bool keeps_history;    /* keep recent cycles and alarms in the fleet */
    bool keeps_timelines;  /* see model/timeline.h */
    bool hides_folders;    /* as in struct fleet */
    bool is_one_shot;      /* there will be one refresh, so alarms ignore `for` */
    /* Called once for each cycle, finished shared GC and alarm. May be NULL. */
    void (*on_event)(void *context, const struct table *table, const void *row);
    void *context;
};

/* It must not move once it is open. */
struct app {
    struct app_options options;
    struct config *config;
    struct fleet fleet;
    struct alarms alarms;
    struct source_context source;

    struct vector open_sources;
    char *segment;
    uint64_t next_trim_ns;
};

/* Takes ownership of `config`, and opens the sources without reading any VM. */
bool app_open(struct app *app, struct config *config, const struct app_options *options,
              struct error *error);
void app_close(struct app *app);

/* Frees the old configuration, and takes ownership of the new one. */
void app_set_config(struct app *app, struct config *config);

/* Runs the pipeline. Only a source that is not live can fail, or leave `source.warnings`. */
bool app_refresh(struct app *app, struct error *error);

/* Reads only new VMs and new cycles, cheaply enough for many calls a second. */
void app_poll_cycles(struct app *app);

/* Runs the pipeline up to `time`, if `fleet.source.can_seek`. See `seek` in source.h. The earlier
 * rows stay valid while it reads, and are the fleet's again if it is cancelled. */
bool app_seek(struct app *app, double time, bool recent_only, struct error *error);

#endif
