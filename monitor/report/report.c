#include "report/report.h"

#include "common/version.h"
#include "model/closures.h"
#include "report/charts.h"
#include "report/html.h"
#include "report/troubles.h"
#include "util/times.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

__asm__(".pushsection .rodata\n"
        "report_style: .incbin \"monitor/report/style.css\"\n"
        ".byte 0\n"
        ".popsection");
extern const char report_style[] __attribute__((visibility("hidden")));

/* A section stops after the item that crosses its budget. All together stay under 2,000,000. */
enum {
    FINDINGS_BYTES = 250000,
    SERVICES_END_BYTES = 1700000, /* from the file's start */
    /* What the charts leave free for the overview, and for the last of themselves. */
    OVERVIEW_ROWS = 1200,
    OVERVIEW_ROW_BYTES = 250,
    SECTION_BYTES = 40000,
    SMALL_TABLE_BYTES = 20000,
    PLAN_BYTES = 200000,
    /* The more services share the file, the coarser their charts are. */
    SLOTS_IN_ALL = 16000,
    MIN_SLOTS = 60,
    MAX_SLOTS = 200,
    MAX_ADVISED = 10,
    MAX_SHARED_GCS = 10
};

/* A service with its findings and its main figures. */
struct entry {
    const struct service *service;
    size_t rank; /* among the services, as they were grouped */
    struct vector troubles;
    double first_time, last_time;
    double cycles, full_cycles, paused_pct, pause_p99_us, pause_max_us, alloc_bytes_per_s;
    double peak_live_bytes, heap_max_bytes, peak_rss_bytes;
};

struct page {
    FILE *out;
    const struct report *report;
    struct vector entries; /* the worst first */
    struct vector closures;
};

static void measure(struct entry *entry, const struct fleet *fleet) {
    struct service_span span;
    service_span_load(&span, fleet, entry->service, MIN_SLOTS);
    const struct timeline_gcs *gcs = &span.total.gcs;
    double paused_pct = percent(gcs->pause_us / 1000, span.watched_ms);
    entry->first_time = span.first_time;
    entry->last_time = span.last_time;
    entry->cycles = gcs->cycles;
    entry->full_cycles = gcs->full_cycles;
    entry->paused_pct = paused_pct > 100 ? 100 : paused_pct;
    entry->pause_p99_us = service_span_percentile(&span, 99);
    entry->pause_max_us = gcs->pause_max_us;
    entry->alloc_bytes_per_s = gcs->alloc_bytes / gcs->observed_ms * 1000;
    entry->peak_live_bytes = gcs->most_live.bytes;
    entry->heap_max_bytes = span.latest->heap_max_bytes;
    entry->peak_rss_bytes = span.total.most.rss_bytes;
    service_span_free(&span);
    troubles_list(entry->service, &entry->troubles);
}

static const struct trouble *first_trouble(const struct entry *entry) {
    return entry->troubles.count ? entry->troubles.items[0] : NULL;
}

static int worst_first(const void *left, const void *right) {
    const struct entry *a = *(void *const *)left, *b = *(void *const *)right;
    const struct trouble *of_a = first_trouble(a), *of_b = first_trouble(b);
    int order = of_a && of_b ? troubles_compare(of_a, of_b) : !of_a - !of_b;
    return order ? order : compare_numbers((double)a->rank, (double)b->rank);
}

/* The head */

static const char *plural(size_t count) {
    return count == 1 ? "" : "s";
}

static void write_figure(FILE *out, const char *label, enum unit unit, double value) {
    if (isfinite(value))
        html_write(out, "<div><dt>{}<dd>{}</div>", label, html_value(unit, value).text);
}

static void write_title(const struct page *page) {
    const struct vector *vms = &page->report->fleet->vms;
    const struct entry *first = page->entries.items[0];
    const char *host = ((const struct vm_row *)vms->items[0])->host;
    for (size_t i = 1; i < vms->count; i++)
        host = text_equals(host, ((const struct vm_row *)vms->items[i])->host) ? host : NULL;
    if (page->entries.count == 1)
        html_text(page->out, first->service->name);
    else
        fprintf(page->out, "%zu services", page->entries.count);
    if (host)
        html_write(page->out, " on host {}", host);
}

static void write_span(FILE *out, double first, double last) {
    struct tm parts;
    if (isnan(last - first))
        return;
    struct cell_text from = html_value(UNIT_TIME, first), to = html_value(UNIT_TIME, last);
    size_t date = strcspn(from.text, " ") + 1;
    bool has_dates = last >= TIME_RELATIVE_LIMIT_MS;
    html_write(out, "{} to {}", from.text,
               to.text + (has_dates && !strncmp(from.text, to.text, date) ? date : 0));
    if (has_dates && localtime_r(&(time_t){(time_t)(last / 1000)}, &parts))
        html_write(out, " {}", parts.tm_zone);
    html_write(out, " ({})", VALUE(S, (last - first) / 1000));
}

static void write_header(const struct page *page) {
    FILE *out = page->out;
    const struct fleet *fleet = page->report->fleet;
    struct entry all = {.first_time = NAN, .last_time = NAN, .cycles = NAN, .pause_max_us = NAN};
    double findings = 0, critical = 0;
    for (size_t i = 0; i < page->entries.count; i++) {
        const struct entry *entry = page->entries.items[i];
        all.first_time = fmin(all.first_time, entry->first_time);
        all.last_time = fmax(all.last_time, entry->last_time);
        all.cycles = add_known(all.cycles, entry->cycles);
        all.pause_max_us = fmax(all.pause_max_us, entry->pause_max_us);
        findings += (double)entry->troubles.count;
        for (size_t k = 0; k < entry->troubles.count; k++)
            critical += ((const struct trouble *)entry->troubles.items[k])->finding->severity ==
                        SEVERITY_CRITICAL;
    }
    const struct vm *vm = fleet->vms.items[0];
    fputs("<header><div><p>GC and memory report</p><h1>", out);
    write_title(page);
    html_write(out, "</h1><p>{}{}",
               fleet->source.is_live                              ? "From the VMs themselves"
               : vm_row_is_log_file(&vm->row) && !vm->is_analysed ? "From a GC log"
                                                                  : "From a recording",
               isnan(all.first_time) ? "" : ", ");
    write_span(out, all.first_time, all.last_time);
    fputs("</p><dl class=figures>", out);
    write_figure(out, "Findings", UNIT_COUNT, findings);
    write_figure(out, "Critical", UNIT_COUNT, critical ? critical : NAN);
    write_figure(out, "VMs", UNIT_COUNT, (double)fleet->vms.count);
    write_figure(out, "GCs", UNIT_COUNT, all.cycles);
    write_figure(out, "Longest pause", UNIT_US, all.pause_max_us);
    fprintf(out,
            "</dl><nav><a href=#findings>Findings</a><a href=#services>Services</a>%s%s"
            "<a href=#plan>Plan</a></nav></div></header>\n",
            page->report->shared_gcs.count ? "<a href=#shared>Shared GCs</a>" : "",
            page->closures.count ? "<a href=#closures>Closures</a>" : "");
}

/* Findings and services */

static struct cell_text anchor_of(size_t index) {
    struct cell_text anchor;
    snprintf(anchor.text, sizeof anchor.text, "s%zu", index + 1);
    return anchor;
}

#define SIZE_COLUMNS                                                                               \
    {"heap_max_bytes", "Max heap"}, {"advised_heap_bytes", "Advised heap"},                        \
        {"memory_limit_bytes", "Limit"}, {                                                         \
        "advised_limit_bytes", "Advised limit"                                                     \
    }

static bool needs_resizing(const struct plan_row *plan) {
    return plan->verdict == VERDICT_UNDERSIZED || plan->verdict == VERDICT_OVERSIZED ||
           plan->advised_heap_bytes > plan->heap_max_bytes;
}

static bool runs_out(const struct plan_row *plan) {
    return !isnan(plan->full_in_min_s);
}

static void write_part_of_plan(const struct page *page, const char *heading,
                               const struct html_column *columns,
                               bool (*is_wanted)(const struct plan_row *plan)) {
    struct vector rows = {0};
    for (size_t i = 0; i < page->report->plan.count; i++)
        if (is_wanted(page->report->plan.items[i]))
            vector_add(&rows, page->report->plan.items[i]);
    size_t count = rows.count;
    if (!count)
        return;
    rows.count = count < MAX_ADVISED ? count : MAX_ADVISED;
    html_write(page->out, "<h3 class=part>{}</h3>", heading);
    html_table(page->out, &plan_table, columns, &rows, SMALL_TABLE_BYTES);
    if (count > rows.count)
        fprintf(page->out, "<p class=note><a href=#plan>The plan</a> has %zu more.</p>\n",
                count - rows.count);
    vector_free(&rows);
}

/* The rows of the plan that call for action. */
static void write_advice(const struct page *page) {
    static const struct html_column forecast[] = {{"service", "Service"},
                                                  {"outgrows", "Outgrows its"},
                                                  {"peak_growth_bytes_per_day", "Daily growth"},
                                                  {"outgrows_from", "Between"},
                                                  {"outgrows_by", "And"},
                                                  {"full_in_min_s", "Time left, at least"},
                                                  {"full_in_max_s", "At most"},
                                                  {"why", "Why"},
                                                  {0}};
    static const struct html_column sizes[] = {
        {"service", "Service"}, {"verdict", "Verdict"}, SIZE_COLUMNS, {"why", "Why"}, {0}};
    write_part_of_plan(page, "Memory that runs out", forecast, runs_out);
    write_part_of_plan(page, "Sizes to change", sizes, needs_resizing);
}

static void write_findings(const struct page *page) {
    FILE *out = page->out;
    long end = ftell(out) + FINDINGS_BYTES;
    size_t found = 0, written = 0;
    fputs("<h2 id=findings>Findings and advice</h2>\n", out);
    for (size_t i = 0; i < page->entries.count; i++) {
        const struct vector *troubles = &((const struct entry *)page->entries.items[i])->troubles;
        found += troubles->count;
        if (troubles->count && ftell(out) < end) {
            troubles_write(out, troubles, anchor_of(i).text);
            written += troubles->count;
        }
    }
    html_note_left_out(out, found - written, "findings");
    if (!found)
        fputs(
            "<article><h3>No finding</h3><p>None of the checks that could be made found a problem. "
            "Under each service are those that could not be made.</p></article>\n",
            out);
    if (page->report->warnings)
        fprintf(out,
                "<p class=note>Some of the data could not be read: vmctop gave %zu warning%s "
                "about it.</p>\n",
                page->report->warnings, plural(page->report->warnings));
}

static void write_tag(FILE *out, const struct entry *entry) {
    const struct trouble *trouble = first_trouble(entry);
    if (trouble)
        html_write(out, "<span class=\"tag {}\">{}</span>",
                   vocabulary_name(&severity_words, trouble->finding->severity),
                   trouble->finding->finding);
    if (entry->troubles.count > 1)
        fprintf(out, "&nbsp;<span class=tag>+%zu</span>", entry->troubles.count - 1);
}

/* The rows from `charted` on are the targets of the links to their services. */
static void write_overview(const struct page *page, size_t charted, long end) {
    FILE *out = page->out;
    fputs("<div class=sheet><table><thead><tr><th class=t>Service<th "
          "class=t>Finding<th>VMs<th>GCs<th>Full GCs"
          "<th>Time paused<th>99% of pauses<th>Longest pause<th>Peak live<th>Max heap<th>Peak "
          "RSS<tbody>\n",
          out);
    size_t i = 0;
    for (; i < page->entries.count && ftell(out) < end; i++) {
        const struct entry *entry = page->entries.items[i];
        html_write(out,
                   i < charted ? "<tr><td class=t><a href=#{}>{}</a><td class=t>"
                               : "<tr id={}><td class=t>{}<td class=t>",
                   anchor_of(i).text, entry->service->name);
        write_tag(out, entry);
        html_write(out, "<td>{}<td>{}<td>{}<td>{}<td>{}<td>{}<td>{}<td>{}<td>{}\n",
                   VALUE(COUNT, (double)entry->service->vms.count), VALUE(COUNT, entry->cycles),
                   VALUE(COUNT, entry->full_cycles), VALUE(PCT, entry->paused_pct),
                   VALUE(US, entry->pause_p99_us), VALUE(US, entry->pause_max_us),
                   VALUE(BYTES, entry->peak_live_bytes), VALUE(BYTES, entry->heap_max_bytes),
                   VALUE(BYTES, entry->peak_rss_bytes));
    }
    fputs("</table></div>\n", out);
    html_note_left_out(out, page->entries.count - i, "services");
}

static void write_identity(FILE *out, const struct entry *entry, const struct vm_row *latest) {
    size_t vms = entry->service->vms.count;
    const char *const facts[][2] = {{"", latest->runtime},
                                    {"version ", latest->version},
                                    {"collector ", latest->collector},
                                    {"unit ", latest->unit},
                                    {"container ", latest->container},
                                    {"pod ", latest->pod}};
    fprintf(out, "<p class=note>%zu VM%s", vms, plural(vms));
    if (vms == 1 && !isnan(latest->pid))
        html_write(out, ", pid {}", VALUE(ID, latest->pid));
    if (vm_row_is_dead(latest) && latest->state > STATE_UNKNOWN)
        html_write(out, ", {}{}", vms > 1 ? "the last one " : "", state_names[latest->state]);
    for (size_t i = 0; i < COUNT_OF(facts); i++)
        if (facts[i][1])
            html_write(out, " · {}{}", facts[i][0], facts[i][1]);
    fputs(isnan(entry->first_time) ? "" : " · ", out);
    write_span(out, entry->first_time, entry->last_time);
    fputs("</p>", out);
    if (latest->gc_flags)
        html_write(out, "<p class=note><code>{}</code></p>", latest->gc_flags);
}

static void write_service(FILE *out, const struct page *page, size_t index) {
    const struct entry *entry = page->entries.items[index];
    size_t slots = SLOTS_IN_ALL / page->entries.count;
    struct service_span span;
    service_span_load(&span, page->report->fleet, entry->service,
                      slots < MIN_SLOTS   ? MIN_SLOTS
                      : slots > MAX_SLOTS ? MAX_SLOTS
                                          : slots);
    html_write(out, "<section class=service id={}><h3>{} ", anchor_of(index).text,
               entry->service->name);
    write_tag(out, entry);
    fputs("</h3>", out);
    write_identity(out, entry, span.latest);
    fputs("<dl class=figures>", out);
    write_figure(out, "GCs", UNIT_COUNT, entry->cycles);
    write_figure(out, "Full GCs", UNIT_COUNT, entry->full_cycles);
    write_figure(out, "Time paused", UNIT_PCT, entry->paused_pct);
    write_figure(out, "Longest pause", UNIT_US, entry->pause_max_us);
    write_figure(out, "Allocation", UNIT_BYTES_PER_S, entry->alloc_bytes_per_s);
    write_figure(out, "Peak live data", UNIT_BYTES, entry->peak_live_bytes);
    write_figure(out, "Max heap", UNIT_BYTES, entry->heap_max_bytes);
    write_figure(out, "Peak RSS", UNIT_BYTES, entry->peak_rss_bytes);
    fputs("</dl>", out);
    charts_write(out, entry->service, &span);
    if (entry->service->vms.count > 1)
        fputs("<p class=note>Sizes are those of the largest VM at each time, rates those of the "
              "average VM, and counts those of all.</p>",
              out);
    troubles_write_gaps(out, (struct vm *)span.latest);
    fputs("</section>\n", out);
    service_span_free(&span);
}

/* The overview comes first, but must know which services have charts. */
static void write_services(const struct page *page) {
    fputs("<h2 id=services>Services</h2>\n", page->out);
    char *sections;
    size_t size, charted = 0;
    FILE *later = open_memstream(&sections, &size);
    size_t rows = page->entries.count < OVERVIEW_ROWS ? page->entries.count : OVERVIEW_ROWS;
    long budget =
        SERVICES_END_BYTES - ftell(page->out) - (long)rows * OVERVIEW_ROW_BYTES - SECTION_BYTES;
    for (; charted < page->entries.count && ftell(later) < budget; charted++)
        write_service(later, page, charted);
    fclose(later);
    if (page->entries.count > 1)
        write_overview(page, charted, SERVICES_END_BYTES - (long)size);
    fwrite(sections, 1, size, page->out);
    free(sections);
    html_note_left_out(page->out, page->entries.count - charted, "services' charts");
}

/* The pools and the plan */

void report_add_shared_gc(struct report *report, const struct shared_row *row) {
    struct vector *rows = &report->shared_gcs;
    report->shared_gc_count++;
    vector_add(rows, table_copy_row(&shared_table, row));
    for (size_t i = rows->count - 1; i > 0 && compare_times(rows->items[i], rows->items[i - 1]) > 0;
         i--) {
        void *later = rows->items[i];
        rows->items[i] = rows->items[i - 1];
        rows->items[i - 1] = later;
    }
    if (rows->count > MAX_SHARED_GCS)
        free(rows->items[--rows->count]);
}

static void write_shared_gcs(const struct page *page) {
    static const struct html_column columns[] = {{"time", "Started"},
                                                 {"pool", "Pool"},
                                                 {"reason", "Reason"},
                                                 {"phase", "Phase"},
                                                 {"vms", "VMs"},
                                                 {"wall_us", "Took"},
                                                 {"pause_us", "Paused"},
                                                 {"freed_bytes", "Freed"},
                                                 {"pool_before_pct", "Full before"},
                                                 {"pool_after_pct", "Full after"},
                                                 {"waiting_for", "Waiting for"},
                                                 {0}};
    const struct vector *rows = &page->report->shared_gcs;
    if (!rows->count)
        return;
    fputs(
        "<h2 id=shared>Shared GCs</h2>\n<p class=note>Collections of a pool that several VMs share",
        page->out);
    if (rows->count < page->report->shared_gc_count)
        fprintf(page->out, ": the latest %zu of %zu", rows->count, page->report->shared_gc_count);
    fputs(".</p>", page->out);
    html_table(page->out, &shared_table, columns, rows, SMALL_TABLE_BYTES);
}

/* A closure may have thousands of versions, so each has one row. */
static void write_closures(const struct page *page) {
    static const struct html_column columns[] = {{"closure", "Closure"},
                                                 {"pool", "Pool"},
                                                 {"created_count", "Stored"},
                                                 {"created_bytes", "Bytes stored"},
                                                 {"copied_count", "Copied"},
                                                 {"copied_bytes", "Bytes copied"},
                                                 {"mapped_count", "Mapped"},
                                                 {"mapped_bytes", "Bytes mapped"},
                                                 {"deleted_count", "Deleted"},
                                                 {"deleted_bytes", "Bytes deleted"},
                                                 {0}};
    if (!page->closures.count)
        return;
    struct vector rows = {0};
    for (size_t first = 0, count; first < page->closures.count; first += count) {
        count = closures_count_versions(&page->closures, first);
        struct closure_row sum = closures_sum(page->closures.items + first, count);
        vector_add(&rows, table_copy_row(&closures_table, &sum));
    }
    table_sort(&closures_table, (struct order){table_field(&closures_table, "created_bytes"), true},
               &rows);
    fputs(
        "<h2 id=closures>Closures</h2>\n<p class=note>The data that VMs keep in the pools, summed "
        "over its versions and over the VMs' whole lives.</p>",
        page->out);
    html_table(page->out, &closures_table, columns, &rows, SMALL_TABLE_BYTES);
    vector_free_items(&rows);
}

static void write_plan(const struct page *page) {
    static const struct html_column columns[] = {
        {"service", "Service"},   {"verdict", "Verdict"},
        {"observed_s", "Seen"},   {"peak_live_bytes", "Peak"},
        {"peak_time", "Peak at"}, SIZE_COLUMNS,
        {"why", "Why"},           {0}};
    fputs("<h2 id=plan>Plan</h2>\n<p class=note>The heap and the container limit that each service "
          "needs, by the most that a GC left in use. A peak after &lt; may include garbage.</p>",
          page->out);
    html_table(page->out, &plan_table, columns, &page->report->plan, PLAN_BYTES);
}

static void write_page(const struct page *page) {
    FILE *out = page->out;
    html_write(out, REPORT_START
               "\n<html lang=en><head><meta charset=utf-8>\n"
               "<meta http-equiv=Content-Security-Policy content=\"default-src 'none'; "
               "style-src 'unsafe-inline'; img-src data:; base-uri 'none'; form-action 'none'\">\n"
               "<meta name=viewport content=\"width=device-width, initial-scale=1\">\n"
               /* Without an icon, a browser asks the server for one. */
               "<link rel=icon href=\"data:,\">\n"
               "<title>GC and memory report: ");
    write_title(page);
    fprintf(out, "</title>\n<style>\n%s</style></head><body>\n", report_style);
    write_header(page);
    fputs("<main>\n", out);
    write_findings(page);
    write_advice(page);
    write_services(page);
    write_shared_gcs(page);
    write_closures(page);
    write_plan(page);
    html_write(out,
               "</main><footer>Made by vmctop " VMC_VERSION
               " at {}. K, M and G are 1,024 bytes and "
               "its powers, and a dash is unknown. Live data is what an old collection left in the "
               "heap, and RSS is a process's resident memory.</footer></body></html>\n",
               VALUE(TIME, time_now_ms()));
}

void report_write(FILE *out, const struct report *report) {
    struct page page = {.out = out, .report = report};
    struct vector services = {0};
    services_group(&report->fleet->vms, &services);
    for (size_t i = 0; i < services.count; i++) {
        struct entry *entry = xcalloc(1, sizeof *entry);
        *entry = (struct entry){.service = services.items[i], .rank = i};
        measure(entry, report->fleet);
        vector_add(&page.entries, entry);
    }
    if (!page.entries.count)
        return;
    qsort(page.entries.items, page.entries.count, sizeof(void *), worst_first);
    closures_list(report->fleet, &page.closures);
    write_page(&page);
    for (size_t i = 0; i < page.entries.count; i++)
        vector_free_items(&((struct entry *)page.entries.items[i])->troubles);
    vector_free_items(&page.entries);
    vector_free_items(&page.closures);
    services_free(&services);
}
