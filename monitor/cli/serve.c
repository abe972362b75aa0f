#include "cli/commands.h"
#include "cli/listener.h"
#include "cli/stop.h"
#include "output/exposition.h"
#include "output/http.h"
#include "output/prometheus.h"

#include <signal.h>
#include <string.h>

static const char default_address[] = "127.0.0.1:9474";
/* The smallest ring then takes 10,000 cycles a second without loss. */
static const double cycle_poll_s = 0.05;

struct served {
    struct fleet fleet;
    struct segment *segment;
    char reported_trouble[sizeof((struct fleet *)0)->trouble];
};

static void open_fleet(struct served *served, const struct arguments *arguments) {
    served->segment = open_segment(arguments, &served->fleet);
}

/* Rows are only needed for a scrape, but cycles must be read before their ring wraps. */
static void update_fleet(struct served *served, bool for_scrape) {
    if (for_scrape)
        segment_refresh(served->segment);
    else
        segment_poll_cycles(served->segment);
}

static void report_new_trouble(struct served *served) {
    const char *trouble = served->fleet.trouble;
    if (*trouble && strcmp(trouble, served->reported_trouble) != 0)
        complain("%s", trouble);
    strcpy(served->reported_trouble, trouble);
}

static void write_metrics(FILE *out, void *context) {
    struct served *served = context;
    update_fleet(served, true);
    report_new_trouble(served);
    prometheus_write(out, &served->fleet);
}

static void write_index(FILE *out, void *context) {
    (void)context;
    fputs("<!DOCTYPE html>\n<title>vmctop</title>\n<h1>vmctop</h1>\n"
          "<p>This host's VMs, for Prometheus: <a href=\"metrics\">/metrics</a></p>\n",
          out);
}

static void serve_until_stopped(struct served *served, struct http *http) {
    for (double next_poll_s = 0; !stop_is_requested();) {
        double now_s = (double)vmc_now() / 1e9;
        if (now_s >= next_poll_s) {
            update_fleet(served, false);
            next_poll_s = now_s + cycle_poll_s;
        }
        stop_wait(http_patience(http, next_poll_s - now_s), http_fd(http), true);
        http_work(http);
    }
}

static int serve(const struct arguments *arguments) {
    static const struct http_page pages[] = {{"/metrics", EXPOSITION_CONTENT_TYPE, write_metrics},
                                             {"/", "text/html; charset=utf-8", write_index}};
    arguments_refuse_operands(arguments->operands);
    struct served served = {0};
    open_fleet(&served, arguments);
    const char *address = arguments->values[OPTION_LISTEN];
    struct listener listener = listener_open(address ? address : default_address);
    struct http *http = http_start(listener.fd, pages, COUNT_OF(pages), &served);
    if (!http)
        fail(STATUS_FAILED, "cannot start the web server; check `ulimit -n` and free memory");
    stop_catch_signals();
    /* The server outlives whatever reads its stderr. */
    signal(SIGPIPE, SIG_IGN);
    complain("serving http://%s/metrics", listener.address);
    serve_until_stopped(&served, http);
    http_stop(http);
    segment_close(served.segment);
    return STATUS_OK;
}

const struct command serve_command = {
    .name = "serve",
    .operands = "",
    .purpose = "Serve every VM and shared heap to Prometheus, at /metrics.\n"
               "There is no password: whoever can reach the address can read it.",
    .options = TAKES(SEGMENT) | TAKES(VM) | TAKES(LISTEN),
    .run = serve};
