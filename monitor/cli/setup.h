/* Sets up the configuration and the app from a command's arguments. These functions exit on error.
 */
#ifndef CLI_SETUP_H
#define CLI_SETUP_H

#include "analysis/plan.h"
#include "app/app.h"
#include "cli/arguments.h"

#define TAKES_LIVE_SOURCE (TAKES(SEGMENT) | TAKES(VM) | TAKES(CONFIG))
#define TAKES_ANY_SOURCE (TAKES_LIVE_SOURCE | TAKES(FROM) | TAKES(SINCE) | TAKES(UNTIL))

struct config *setup_config(const struct arguments *arguments);

/* Returns --segment, else $VMC_SEGMENT, else the configuration's, else the default. */
const char *setup_segment(const struct arguments *arguments, const struct config *config);

/* Returns the option's time, else `fallback`. */
double setup_time(const struct arguments *arguments, enum option_id option, double fallback);

/* Reads --since and --until. One that is not given is infinite. */
void setup_window(const struct arguments *arguments, double *since, double *until);

/* Returns --interval, else the configuration's, else `fallback`. */
double setup_interval(const struct app *app, const struct arguments *arguments, double fallback);

/* Reads --min-span, --by, --since and --vm. */
struct plan_options setup_plan(const struct arguments *arguments);

/* Completes the options from the arguments, and opens the app. */
void setup_app(struct app *app, const struct arguments *arguments, struct app_options options);

/* Prints the warnings of the latest read, and fails with `error` unless that is NULL. */
void setup_report_read(const struct app *app, const struct error *error);

/* Calls app_refresh and setup_report_read. */
void setup_refresh(struct app *app);

#endif
