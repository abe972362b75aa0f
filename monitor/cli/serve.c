/* `vmctop serve` is the Prometheus exporter. */
#include "cli/commands.h"
#include "output/exposition.h"
#include "output/http.h"
#include "output/listener.h"
#include "output/prometheus.h"
#include "util/stop.h"

#include <signal.h>
#include <string.h>

static const char default_address[] = "127.0.0.1:9474";
/* At this rate even the smallest ring loses nothing at 10,000 cycles a second. */
static const double cycle_poll_s = 0.05;

/* Alarms are also evaluated between scrapes, so that `for` does not depend on the scrape interval.
 */
static const double evaluate_s = 5;

struct exporter {
    struct app app;
    char reported_warning[sizeof((struct fleet *)0)->warning];
};

static void report_new_warning(struct exporter *exporter) {
    const char *warning = exporter->app.fleet.warning;
    if (*warning && strcmp(warning, exporter->reported_warning) != 0)
        message_print("%s", warning);
    strcpy(exporter->reported_warning, warning);
}

static void write_metrics(FILE *out, void *context) {
    struct exporter *exporter = context;
    setup_refresh(&exporter->app);
    report_new_warning(exporter);
    prometheus_write(out, &exporter->app.fleet);
}

static void write_index(FILE *out, void *context) {
    (void)context;
    fputs("<!DOCTYPE html>\n<title>vmctop</title>\n<h1>vmctop</h1>\n"
          "<p>This host's VMs, for Prometheus: <a href=\"metrics\">/metrics</a></p>\n",
          out);
}

static void serve_until_stopped(struct exporter *exporter, struct http *http) {
    for (double next_poll_s = 0, next_evaluate_s = 0; !stop_is_requested();) {
        double now_s = stop_now_s();
        if (now_s >= next_evaluate_s) {
            setup_refresh(&exporter->app);
            next_evaluate_s = now_s + evaluate_s;
        }
        if (now_s >= next_poll_s) {
            app_poll_cycles(&exporter->app);
            next_poll_s = now_s + cycle_poll_s;
        }
        stop_wait(http_timeout(http, next_poll_s - now_s), http_fd(http), true);
        http_process(http);
    }
}

static int serve(const struct arguments *arguments) {
    static const struct http_page pages[] = {{"/metrics", EXPOSITION_CONTENT_TYPE, write_metrics},
                                             {"/", "text/html; charset=utf-8", write_index}};
    arguments_refuse_operands(arguments->operands);
    struct exporter exporter = {0};
    setup_app(&exporter.app, arguments, (struct app_options){.hides_folders = true});
    const char *address = arguments->values[OPTION_LISTEN];
    struct listener listener;
    struct error error;
    if (!listener_parse(address ? address : default_address, &listener, &error))
        message_fail_with(STATUS_USAGE, &error);
    if (!listener_open(&listener, &error))
        message_fail_with(STATUS_FAILED, &error);
    struct http *http = http_start(listener.fd, pages, COUNT_OF(pages), &exporter, &error);
    if (!http)
        message_fail_with(STATUS_FAILED, &error);
    stop_catch_signals();
    /* The server must survive if the reader of its stderr exits. */
    signal(SIGPIPE, SIG_IGN);
    message_print("serving http://%s/metrics", listener.name);
    serve_until_stopped(&exporter, http);
    http_stop(http);
    app_close(&exporter.app);
    return STATUS_OK;
}

const struct command serve_command = {
    .name = "serve",
    .operands = "",
    .description = "Serve the metrics of all VMs and pools to Prometheus at /metrics.\n"
                   "There is no password: anyone who can reach the address can read them.",
    .options = TAKES_LIVE_SOURCE | TAKES(LISTEN),
    .run = serve};
