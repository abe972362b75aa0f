#include "report/charts.h"

#include "common/shm/histogram.h"
#include "model/memory_rows.h"
#include "report/html.h"
#include "report/plot.h"

#include <string.h>

enum {
    GRID_LINES = 5,
    /* A limit that is further above the data would flatten it. */
    MAX_LIMIT_RATIO = 4,
    MAX_MARKED_STARTS = 30,
    /* The share of time has a strip of its own, under the pauses. */
    STRIP_TOP = 268,
    STRIP_GAP = 30,
    SHARE_POINTS = 48,
    MAX_BINS = 48,
    BINS_PER_DOUBLING = 8,
    MIN_BINNED_DOUBLINGS = 4
};

_Static_assert((int)TIMELINE_MAX_BUCKETS <= CURVE_MAX_POINTS, "a curve must hold a timeline");

struct chart {
    FILE *out;
    const struct service *service;
    const struct service_span *span;
};

/* Curves */

static struct curve_point point_of(const struct service_span *span, size_t index, double value) {
    double start = span->slots[index].start;
    return (struct curve_point){fmax(start, span->first_time),
                                fmin(start + span->timeline.width_ms, span->last_time), value};
}

/* A curve runs on through slots without a value, but not through those in which no VM ran. */
static void add_point(struct curve *curve, const struct service_span *span, size_t index,
                      double value) {
    const struct span_slot *slot = &span->slots[index];
    if (!isnan(value) || (!slot->bucket && !slot->watched_ms))
        curve->points[curve->count++] = point_of(span, index, value);
}

static void read_curve(struct curve *curve, const struct service_span *span, size_t offset) {
    curve->count = 0;
    for (size_t i = 0; i < span->count; i++) {
        const char *bucket = (const char *)span->slots[i].bucket;
        add_point(curve, span, i, bucket ? *(const double *)(bucket + offset) : NAN);
    }
}

#define READ_CURVE(curve, span, member)                                                            \
    read_curve(curve, span, offsetof(struct timeline_bucket, member))

/* Parts of a figure */

static void write_empty(const struct chart *chart, const char *title, const char *why) {
    html_write(chart->out, "<figure><figcaption>{}</figcaption><p class=empty>{}</p></figure>\n",
               title, why);
}

static struct plot begin_figure(const struct chart *chart, const char *title, double from,
                                double to) {
    html_write(chart->out, "<figure><figcaption>{}</figcaption>", title);
    return plot_begin(chart->out, title, from, to);
}

static struct plot begin_time_figure(const struct chart *chart, const char *title) {
    const struct service_span *span = chart->span;
    return begin_figure(chart, title, span->first_time,
                        fmax(span->last_time, span->first_time + 1));
}

/* Marks the VMs that started after the first, and returns whether there are any. */
static bool mark_starts(const struct chart *chart, const struct plot *plot) {
    const struct vector *vms = &chart->service->vms;
    bool has_marked = false;
    for (size_t i = 0; vms->count <= MAX_MARKED_STARTS && i < vms->count; i++) {
        double start = ((const struct vm_row *)vms->items[i])->start_time;
        if (start > plot->from + (plot->to - plot->from) / 100 && start < plot->to) {
            plot_mark(plot, start, "start", NULL);
            has_marked = true;
        }
    }
    return has_marked;
}

static void write_key(FILE *out, const char *class, const char *label) {
    html_write(out, "<span class={}>{}</span>", class, label);
}

static void begin_keys(FILE *out) {
    fputs("</svg><p class=key>", out);
}

static void end_figure(FILE *out) {
    fputs("</p></figure>\n", out);
}

/* Draws the axes for data up to `peak`, and returns whether the limit is on the scale. */
static bool draw_byte_axes(struct plot *plot, double peak, const struct curve *limit) {
    bool fits = curve_peak(limit) <= MAX_LIMIT_RATIO * peak;
    plot_value_axis(plot, UNIT_BYTES, fits ? fmax(peak, curve_peak(limit)) : peak, GRID_LINES);
    plot_time_axis(plot);
    return fits;
}

static void write_limit_key(FILE *out, const char *label, const struct curve *limit, bool fits) {
    if (!isnan(curve_peak(limit)))
        html_write(out, "<span class=limit>{} {}{}</span>", label,
                   VALUE(BYTES, curve_latest(limit)), fits ? "" : ", above the scale");
}

/* The heap */

static const char *why_no_gcs(const struct chart *chart) {
    if (chart->span->total.gcs.cycles == 0)
        return "No GC ran in this span.";
    if (!chart->span->count && vm_row_is_log_file(chart->span->latest))
        return "The log has no times.";
    return chart->span->latest->source && !vm_row_has_agent(chart->span->latest) &&
                   !vm_row_is_log_file(chart->span->latest)
               ? "This is not known without the agent."
               : "The data does not have this.";
}

static void write_heap(const struct chart *chart) {
    static const char title[] = "Heap after GC";
    struct curve most, least, live, limit;
    READ_CURVE(&most, chart->span, gcs.most_after_gc_bytes);
    READ_CURVE(&least, chart->span, gcs.least_after_gc_bytes);
    READ_CURVE(&live, chart->span, gcs.most_live.bytes);
    READ_CURVE(&limit, chart->span, most.heap_max_bytes);
    double peak = fmax(curve_peak(&most), curve_peak(&live));
    if (isnan(peak)) {
        write_empty(chart, title, why_no_gcs(chart));
        return;
    }
    struct plot plot = begin_time_figure(chart, title);
    bool fits = draw_byte_axes(&plot, peak, &limit);
    plot_area(&plot, &most, "wash");
    bool has_range = false;
    for (size_t i = 0; i < most.count && i < least.count; i++)
        has_range |= most.points[i].value > least.points[i].value;
    if (has_range)
        plot_line(&plot, &least, "least");
    plot_line(&plot, &most, "heap");
    plot_dots(&plot, &live, "live");
    if (fits)
        plot_line(&plot, &limit, "limit");
    bool has_starts = mark_starts(chart, &plot);
    begin_keys(plot.out);
    write_key(plot.out, "heap", "most in use");
    if (has_range)
        write_key(plot.out, "least", "least");
    if (!isnan(curve_peak(&live)))
        write_key(plot.out, "live", "after an old GC");
    write_limit_key(plot.out, "max heap", &limit, fits);
    if (has_starts)
        write_key(plot.out, "start", "a VM started");
    end_figure(plot.out);
}

/* Memory */

enum layer {
    LAYER_HEAP,
    LAYER_METASPACE,
    LAYER_CODE,
    LAYER_DIRECT,
    LAYER_MALLOC,
    LAYER_FREED,
    LAYER_REST,
    LAYERS
};

static const struct {
    const char *class, *label;
} layers[LAYERS] = {{"heap", "heap"},     {"metaspace", "metaspace"},
                    {"code", "code"},     {"direct", "direct buffers"},
                    {"malloc", "malloc"}, {"freed", "freed, kept by malloc"},
                    {"rest", "other"}};

/* Sets each part's size, or NAN. With an RSS, the known ones add up to it. */
static void split_memory(const struct timeline_levels *most, const struct vm_row *latest,
                         double sizes[LAYERS]) {
    /* An agent's own series lacks the mapped files, which hardly change, and with ZGC the RSS. */
    double files = fmax(latest->offheap_rss_bytes - latest->offheap_anon_bytes, 0);
    double offheap =
        isnan(most->offheap_rss_bytes) ? most->offheap_anon_bytes + files : most->offheap_rss_bytes;
    double left = isnan(most->rss_bytes) && memory_has_shared_heap(latest)
                      ? most->heap_committed_bytes + offheap
                      : most->rss_bytes;
    const double parts[LAYERS] = {most->heap_committed_bytes,
                                  most->meta_used_bytes,
                                  most->code_used_bytes,
                                  most->direct_bytes,
                                  most->malloc_bytes,
                                  most->malloc_free_bytes,
                                  left};
    memcpy(sizes, parts, sizeof parts);
    if (isnan(left))
        return;
    /* Heap that is committed need not be resident. */
    double outside = 0;
    for (int layer = LAYER_METASPACE; layer < LAYER_REST; layer++)
        outside = add_known(outside, sizes[layer]);
    outside = fmax(outside, offheap);
    if (sizes[LAYER_HEAP] > left - outside)
        sizes[LAYER_HEAP] = fmax(left - outside, 0);
    for (int layer = 0; layer < LAYERS; layer++)
        if (!isnan(sizes[layer])) {
            sizes[layer] = fmin(sizes[layer], left);
            left -= sizes[layer];
        }
}

static void count_heap_as_other(double sizes[LAYERS]) {
    sizes[LAYER_REST] += fmax(sizes[LAYER_HEAP], 0);
    sizes[LAYER_HEAP] = NAN;
}

/* Fills a curve for the top of each layer, and gives the latest size of each. */
static void stack_layers(const struct service_span *span, struct curve tops[LAYERS],
                         double latest[LAYERS]) {
    bool has_rss = !isnan(span->total.most.rss_bytes);
    bool has_offheap = !isnan(span->total.most.offheap_rss_bytes);
    for (int layer = 0; layer < LAYERS; layer++) {
        tops[layer].count = 0;
        latest[layer] = NAN;
    }
    for (size_t i = 0; i < span->count; i++) {
        const struct timeline_bucket *bucket = span->slots[i].bucket;
        double sizes[LAYERS], top = 0;
        if (bucket)
            split_memory(&bucket->most, span->latest, sizes);
        /* Until the agent's first count, all of the RSS would pass for heap. */
        bool lacks_count = bucket && has_offheap && isnan(bucket->most.offheap_rss_bytes) &&
                           isnan(bucket->most.offheap_anon_bytes);
        if (lacks_count)
            count_heap_as_other(sizes);
        /* Later it is the row of a VM that has ended, which has only the peak of its RSS. */
        bool is_known = bucket && !isnan(sizes[has_rss ? LAYER_REST : LAYER_HEAP]) &&
                        !(lacks_count && !isnan(latest[LAYER_HEAP]));
        for (int layer = 0; layer < LAYERS; layer++) {
            top = is_known ? add_known(top, sizes[layer]) : NAN;
            add_point(&tops[layer], span, i, top);
            if (is_known && !isnan(sizes[layer]))
                latest[layer] = sizes[layer];
        }
    }
}

static void write_memory(const struct chart *chart) {
    bool has_rss = !isnan(chart->span->total.most.rss_bytes);
    const char *title =
        has_rss ? "Resident memory by part" : "Committed memory by part (RSS is not known)";
    struct curve tops[LAYERS], limit, group;
    double latest[LAYERS];
    stack_layers(chart->span, tops, latest);
    if (has_rss)
        READ_CURVE(&limit, chart->span, most.memory_limit_bytes);
    else
        READ_CURVE(&limit, chart->span, most.heap_max_bytes);
    READ_CURVE(&group, chart->span, most.cgroup_used_bytes);
    double peak = curve_peak(&tops[LAYER_REST]);
    if (isnan(peak)) {
        write_empty(chart, "Memory by part",
                    chart->span->count ? "The data does not have this." : why_no_gcs(chart));
        return;
    }
    struct plot plot = begin_time_figure(chart, title);
    /* The limit is the whole cgroup's, which may be far larger than this service. */
    bool shows_group = curve_peak(&limit) <= MAX_LIMIT_RATIO * peak && curve_peak(&group) > 0;
    bool fits = draw_byte_axes(&plot, shows_group ? fmax(peak, curve_peak(&group)) : peak, &limit);
    for (int layer = LAYERS; layer-- > 0;)
        if (!isnan(latest[layer]))
            plot_area(&plot, &tops[layer], layers[layer].class);
    if (shows_group)
        plot_line(&plot, &group, "group");
    if (fits)
        plot_line(&plot, &limit, "limit");
    mark_starts(chart, &plot);
    begin_keys(plot.out);
    for (int layer = 0; layer < LAYERS; layer++)
        if (latest[layer] > 0)
            html_write(plot.out, "<span class={}>{} {}</span>", layers[layer].class,
                       layers[layer].label, VALUE(BYTES, latest[layer]));
    if (shows_group)
        write_key(plot.out, "group", "its whole cgroup");
    write_limit_key(plot.out, has_rss ? "limit" : "max heap", &limit, fits);
    end_figure(plot.out);
}

/* Pauses */

/* A pause counts where it began, so a share needs a stretch that is longer than most pauses. */
static void read_share(struct curve *curve, const struct service_span *span) {
    size_t stride = (span->count + SHARE_POINTS - 1) / SHARE_POINTS;
    for (size_t first = 0, end; first < span->count; first = end) {
        end = first + 2 * stride > span->count ? span->count : first + stride;
        double paused_us = NAN, watched_ms = 0;
        for (size_t i = first; i < end; i++) {
            paused_us = add_known(paused_us, span->slots[i].paused_us);
            watched_ms += span->slots[i].watched_ms;
        }
        double pct = percent(paused_us / 1000, watched_ms);
        curve->points[curve->count++] = (struct curve_point){
            point_of(span, first, 0).from, point_of(span, end - 1, 0).to, pct > 100 ? 100 : pct};
    }
}

static void write_pauses(const struct chart *chart) {
    static const char title[] = "Pauses over time";
    const struct service_span *span = chart->span;
    struct curve longest = {0}, with_full = {0}, mean = {0}, share = {0};
    read_share(&share, span);
    for (size_t i = 0; i < span->count; i++) {
        const struct span_slot *slot = &span->slots[i];
        if (!slot->bucket)
            continue;
        const struct timeline_gcs *gcs = &slot->bucket->gcs;
        if (isnan(gcs->pause_us_squared))
            add_point(&mean, span, i, gcs->cycles > 0 ? gcs->pause_us / gcs->cycles : NAN);
        add_point(gcs->full_cycles > 0 ? &with_full : &longest, span, i, gcs->pause_max_us);
    }
    double peak = fmax(fmax(curve_peak(&longest), curve_peak(&with_full)), curve_peak(&mean));
    if (isnan(peak)) {
        write_empty(chart, title, why_no_gcs(chart));
        return;
    }
    struct plot plot = begin_time_figure(chart, title), strip = plot;
    plot.bottom = STRIP_TOP - STRIP_GAP;
    strip.top = STRIP_TOP;
    plot_value_axis(&plot, UNIT_US, peak, GRID_LINES - 1);
    plot_value_axis(&strip, UNIT_PCT, curve_peak(&share), 1);
    plot_time_axis(&plot);
    plot_bars(&plot, &longest, "pause");
    plot_bars(&plot, &with_full, "full");
    plot_dots(&plot, &mean, "mean");
    plot_bars(&strip, &share, "share");
    begin_keys(plot.out);
    if (!isnan(fmax(curve_peak(&longest), curve_peak(&with_full))))
        html_write(plot.out, "<span class=pause>longest in each {}</span>",
                   plot_label(span->timeline.width_ms < 1000 ? UNIT_US : UNIT_S,
                              span->timeline.width_ms < 1000 ? span->timeline.width_ms * 1000
                                                             : span->timeline.width_ms / 1000)
                       .text);
    if (!isnan(curve_peak(&with_full)))
        write_key(plot.out, "full", "a full GC ran");
    if (!isnan(curve_peak(&mean)))
        write_key(plot.out, "mean", "mean for a GC, where single ones are not known");
    write_key(plot.out, "share", "share of time paused");
    end_figure(plot.out);
}

static double log_of_edge(unsigned bucket) {
    return log10(fmax((double)vmc_bucket_start_ns(bucket), 100) / 1000);
}

/* Fills bins of equal width, whose edges are logarithms of microseconds. There are none without
 * pauses. The buckets are not equally wide on that scale, so one on an edge is divided. */
static void bin_pauses(const uint64_t *histogram, struct curve *bins) {
    unsigned first = 0, last = VMC_BUCKETS - 1;
    while (first < VMC_BUCKETS && !histogram[first])
        first++;
    if (first == VMC_BUCKETS)
        return;
    while (!histogram[last])
        last--;
    double from = log_of_edge(first), range = log_of_edge(last + 1) - from;
    double width = fmax(range / MAX_BINS, log10(2) / BINS_PER_DOUBLING);
    for (; bins->count <= (size_t)(range / width); bins->count++) {
        double edge = from + (double)bins->count * width;
        bins->points[bins->count] = (struct curve_point){edge, edge + width, 0};
    }
    for (unsigned bucket = first; bucket <= last; bucket++) {
        double low = log_of_edge(bucket), high = log_of_edge(bucket + 1),
               left = (double)histogram[bucket];
        for (size_t i = (size_t)((low - from) / width); left > 0 && i < bins->count; i++) {
            double taken = round(left * fmin((bins->points[i].to - low) / (high - low), 1));
            bins->points[i].value += taken;
            left -= taken;
            low = bins->points[i].to;
        }
    }
}

static void draw_logarithmic_ticks(const struct plot *plot) {
    static const double digits[] = {1, 2, 5};
    size_t per_decade = plot->to - plot->from < 3 ? COUNT_OF(digits) : 1;
    for (int decade = (int)floor(plot->from); decade <= plot->to; decade++)
        for (size_t i = 0; i < per_decade; i++) {
            double us = digits[i] * pow(10, decade);
            if (us >= 1 && log10(us) >= plot->from && log10(us) <= plot->to)
                plot_tick(plot, log10(us), plot_label(UNIT_US, us).text);
        }
}

static void write_histogram(const struct chart *chart) {
    static const char title[] = "Pauses by length";
    struct curve bins = {0};
    bin_pauses(chart->span->histogram, &bins);
    if (!bins.count) {
        write_empty(chart, title, why_no_gcs(chart));
        return;
    }
    double from = bins.points[0].from, to = bins.points[bins.count - 1].to;
    double padding = fmax((MIN_BINNED_DOUBLINGS * log10(2) - (to - from)) / 2, (to - from) / 12);
    struct plot plot = begin_figure(chart, title, from - padding, to + padding);
    plot_value_axis(&plot, UNIT_COUNT, curve_peak(&bins), GRID_LINES);
    draw_logarithmic_ticks(&plot);
    plot_bars(&plot, &bins, "pause");
    double median = service_span_percentile(chart->span, 50),
           high = service_span_percentile(chart->span, 99);
    bool has_room = plot_x(&plot, log10(high)) - plot_x(&plot, log10(median)) > PLOT_WIDTH / 13;
    plot_mark(&plot, log10(median), "rank", "median");
    if (has_room)
        plot_mark(&plot, log10(high), "rank", "99%");
    begin_keys(plot.out);
    html_write(plot.out,
               "<span class=pause>number of pauses; half took up to {}, and 99% up to {}</span>",
               VALUE(US, median), VALUE(US, high));
    end_figure(plot.out);
}

void charts_write(FILE *out, const struct service *service, const struct service_span *span) {
    struct chart chart = {out, service, span};
    fputs("<div class=charts>\n", out);
    write_heap(&chart);
    write_memory(&chart);
    write_pauses(&chart);
    write_histogram(&chart);
    fputs("</div>", out);
}
