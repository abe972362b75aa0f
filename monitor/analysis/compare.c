#include "analysis/compare.h"

#include "analysis/findings.h"
#include "model/service_span.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    /* With fewer GCs than this in both runs together, nothing about GCs is judged. */
    MIN_CYCLES = 20,
    SHORT_RUN_MS = 60000,
    MIN_PAUSES = 10 /* in each run, to judge their length */
};

/* The factor by which two equal runs may differ. Times depend on the host's other work, of which a
 * short run meets only one moment. */
static const struct allowance {
    double usual, if_short;
} time_allowance = {1.25, 1.6}, size_allowance = {1.1, 1.1};

/* Figures */

typedef struct observation observer(const struct span_slot *slot, const struct timeline_gcs *gcs);

static struct observation observe_pause_share(const struct span_slot *slot,
                                              const struct timeline_gcs *gcs) {
    return (struct observation){gcs->pause_us / 10, slot->counted_ms};
}

static struct observation observe_stall_share(const struct span_slot *slot,
                                              const struct timeline_gcs *gcs) {
    return (struct observation){gcs->stall_us / 10, slot->counted_ms};
}

static struct observation observe_cycles(const struct span_slot *slot,
                                         const struct timeline_gcs *gcs) {
    return (struct observation){gcs->cycles, slot->counted_ms / 60000};
}

static struct observation observe_full_cycles(const struct span_slot *slot,
                                              const struct timeline_gcs *gcs) {
    return (struct observation){gcs->full_cycles, slot->counted_ms / 60000};
}

static struct observation observe_pause(const struct span_slot *slot,
                                        const struct timeline_gcs *gcs) {
    (void)slot;
    return (struct observation){gcs->pause_us, gcs->pauses};
}

static struct observation observe_allocation(const struct span_slot *slot,
                                             const struct timeline_gcs *gcs) {
    (void)slot;
    return (struct observation){gcs->alloc_bytes, gcs->observed_ms / 1000};
}

/* The middle of a bucket's range depends less on the bucket's width than either end does. */
static struct observation observe_after_gc(const struct span_slot *slot,
                                           const struct timeline_gcs *gcs) {
    (void)slot;
    return (struct observation){(gcs->least_after_gc_bytes + gcs->most_after_gc_bytes) / 2, 1};
}

static struct observation observe_live(const struct span_slot *slot,
                                       const struct timeline_gcs *gcs) {
    (void)slot;
    return (struct observation){(gcs->least_live_bytes + gcs->most_live.bytes) / 2, 1};
}

static struct observation observe_rss(const struct span_slot *slot,
                                      const struct timeline_gcs *gcs) {
    (void)gcs;
    return (struct observation){slot->bucket ? slot->bucket->most.rss_bytes : NAN, 1};
}

enum figure_id {
    SPAN,
    CYCLES,
    PAUSE_SHARE,
    STALL_SHARE,
    PAUSE_MEAN,
    PAUSE_P50,
    PAUSE_P99,
    PAUSE_MAX,
    CYCLE_RATE,
    FULL_RATE,
    ALLOCATION,
    AFTER_GC,
    LIVE,
    RSS,
    PEAK_RSS,
    HEAP_MAX,
    FIGURES
};

static const struct figure {
    const char *key;
    observer *observe;
    const struct allowance *allowance; /* NULL if it is not tested: a peak grows with the span */
    enum unit unit;
} figures[FIGURES] = {
    [SPAN] = {"observed_s", .unit = UNIT_S},
    [CYCLES] = {"cycles", .unit = UNIT_COUNT},
    [PAUSE_SHARE] = {"gc_time_pct", observe_pause_share, &time_allowance, UNIT_PCT},
    [STALL_SHARE] = {"stall_time_pct", observe_stall_share, &time_allowance, UNIT_PCT},
    [PAUSE_MEAN] = {"pause_mean_us", observe_pause, &time_allowance, UNIT_US},
    [PAUSE_P50] = {"pause_p50_us", NULL, &time_allowance, UNIT_US},
    [PAUSE_P99] = {"pause_p99_us", NULL, &time_allowance, UNIT_US},
    [PAUSE_MAX] = {"pause_max_us", .unit = UNIT_US},
    [CYCLE_RATE] = {"cycles_per_min", observe_cycles, &size_allowance, UNIT_REAL},
    [FULL_RATE] = {"full_cycles_per_min", observe_full_cycles, &size_allowance, UNIT_REAL},
    [ALLOCATION] = {"alloc_bytes_per_s", observe_allocation, &size_allowance, UNIT_BYTES_PER_S},
    [AFTER_GC] = {"after_gc_bytes", observe_after_gc, &size_allowance, UNIT_BYTES},
    [LIVE] = {"live_bytes", observe_live, &size_allowance, UNIT_BYTES},
    [RSS] = {"rss_bytes", observe_rss, &size_allowance, UNIT_BYTES},
    [PEAK_RSS] = {"peak_rss_bytes", .unit = UNIT_BYTES},
    [HEAP_MAX] = {"heap_max_bytes", .unit = UNIT_BYTES}};

/* One service in one run. */
struct measures {
    const char *name, *collector, *version, *gc_flags;
    struct estimate of[FIGURES];
    bool knows_flags;
    uint64_t findings; /* a bit for each rule */
};

static struct estimate estimate_figure(const struct service_span *span, observer *observe) {
    /* In an empty slot each count is 0, unless it is unknown throughout. */
    const struct timeline_gcs *total = &span->total.gcs;
    struct timeline_gcs none = timeline_total(&(struct timeline){0}).gcs;
    none.cycles = 0 * total->cycles;
    none.full_cycles = 0 * total->full_cycles;
    none.pause_us = 0 * total->pause_us;
    none.stall_us = 0 * total->stall_us;
    struct observation observations[TIMELINE_MAX_BUCKETS];
    for (size_t i = 0; i < span->count; i++) {
        const struct span_slot *slot = &span->slots[i];
        observations[i] = observe(slot, slot->bucket ? &slot->bucket->gcs : &none);
    }
    return noise_of_ratio(observations, span->count, span->watched_ms);
}

static void measure_pauses(struct measures *measures, const struct service_span *span) {
    const struct timeline_gcs *total = &span->total.gcs;
    struct estimate *mean = &measures->of[PAUSE_MEAN];
    mean->value = total->pause_us / total->pauses;
    mean->error = total->pauses >= MIN_PAUSES ? mean->error : NAN;
    measures->of[PAUSE_P50] = noise_of_percentile(span->histogram, 50, *mean);
    measures->of[PAUSE_P99] = noise_of_percentile(span->histogram, 99, *mean);
    measures->of[PAUSE_P50].value = service_span_percentile(span, 50);
    measures->of[PAUSE_P99].value = service_span_percentile(span, 99);
    measures->of[PAUSE_MAX].value = total->pause_max_us;
}

static const char *intern(struct run *run, const char *text) {
    return text ? map_text(&run->texts, text) : NULL;
}

static uint64_t bit_of(const struct finding_row *finding) {
    int position = finding_position(finding->finding);
    return position < 0 ? 0 : UINT64_C(1) << position;
}

static uint64_t find_findings(const struct service *service) {
    uint64_t found = 0;
    for (size_t i = 0; i < service->vms.count; i++) {
        const struct vm *vm = service->vms.items[i];
        for (size_t k = 0; k < vm->findings.count; k++)
            found |= bit_of(vm->findings.items[k]);
        for (size_t k = 0; k < vm->log.earlier.count; k++)
            found |= bit_of(((const struct earlier_finding *)vm->log.earlier.items[k])->finding);
    }
    return found;
}

/* A VM with no flags has none in its row, but nor has one from a log or a recording of 0.1.0. */
static bool knows_flags(const struct vm_row *row) {
    return row->gc_flags || (!isnan(row->parent_pid) && !vm_row_is_log_file(row));
}

static void measure_service(struct run *run, const struct fleet *fleet,
                            const struct service *service) {
    struct service_span span;
    service_span_load(&span, fleet, service, TIMELINE_MAX_BUCKETS);
    const char *name = service->name ? service->name : "?";
    struct measures *measures = map_get(&run->services, name, strlen(name), sizeof *measures);
    *measures = (struct measures){intern(run, name),
                                  intern(run, span.latest->collector),
                                  intern(run, span.latest->version),
                                  intern(run, span.latest->gc_flags),
                                  .knows_flags = knows_flags(span.latest),
                                  .findings = find_findings(service)};
    for (int id = 0; id < FIGURES; id++)
        measures->of[id] = figures[id].observe ? estimate_figure(&span, figures[id].observe)
                                               : (struct estimate){NAN, NAN, NAN, NAN, NAN};
    measure_pauses(measures, &span);
    measures->of[SPAN].value = span.watched_ms / 1000;
    measures->of[CYCLES].value = span.total.gcs.cycles;
    measures->of[ALLOCATION].value = span.total.gcs.alloc_bytes / span.total.gcs.observed_ms * 1000;
    measures->of[PEAK_RSS].value = span.total.most.rss_bytes;
    measures->of[HEAP_MAX].value = span.latest->heap_max_bytes;
    service_span_free(&span);
}

void run_measure(struct run *run, const struct fleet *fleet) {
    struct vector services = {0};
    services_group(&fleet->vms, &services);
    for (size_t i = 0; i < services.count; i++)
        measure_service(run, fleet, services.items[i]);
    services_free(&services);
}

void run_free(struct run *run) {
    map_free(&run->services);
    map_free(&run->texts);
}

/* Rows */

struct pair {
    const char *service;
    const struct measures *before, *after;
    struct vector *rows;
};

static void add_figure(const struct pair *pair, enum figure_id id) {
    const struct figure *figure = &figures[id];
    struct estimate before = pair->before->of[id], after = pair->after->of[id];
    if (id == STALL_SHARE ? !(before.value > 0 || after.value > 0)
                          : isnan(before.value) && isnan(after.value))
        return;
    if (id != RSS &&
        !(pair->before->of[CYCLES].value + pair->after->of[CYCLES].value >= MIN_CYCLES))
        before.error = NAN;
    struct judgement judgement = {DIFFERENCE_UNTESTED, NAN};
    if (figure->allowance)
        judgement = (figure->unit == UNIT_BYTES ? noise_judge_size : noise_judge)(
            before, after,
            fmin(before.span, after.span) < SHORT_RUN_MS ? figure->allowance->if_short
                                                         : figure->allowance->usual);
    else if (id == HEAP_MAX && fabs(after.value - before.value) > 0)
        judgement.difference = DIFFERENCE_CHANGED;
    struct compare_row row = {pair->service,
                              figure->key,
                              before.value,
                              after.value,
                              percent(after.value - before.value, before.value),
                              judgement.noise_pct,
                              .verdict = judgement.difference};
    vector_add(pair->rows, table_copy_row(&compare_table, &row));
}

static void add_texts(const struct pair *pair, const char *metric, const char *before,
                      const char *after) {
    struct compare_row row = {pair->service,
                              metric,
                              NAN,
                              NAN,
                              NAN,
                              NAN,
                              text_equals(before, after) ? DIFFERENCE_UNTESTED : DIFFERENCE_CHANGED,
                              before,
                              after};
    vector_add(pair->rows, table_copy_row(&compare_table, &row));
}

static void add_change(const struct pair *pair, const char *metric, const char *before,
                       const char *after) {
    if (before && after && strcmp(before, after) != 0)
        add_texts(pair, metric, before, after);
}

/* Returns the option's name without its value: -Xmx of -Xmx1g, and Foo of -XX:+Foo or -XX:Foo=1. */
static const char *flag_name(const char *flag, size_t *length) {
    if (strncmp(flag, "-XX:", 4) == 0) {
        flag += 4 + (flag[4] == '+' || flag[4] == '-');
        *length = strcspn(flag, "=");
    } else {
        *length = strcspn(flag, strncmp(flag, "-X", 2) == 0 ? "=0123456789" : "=");
    }
    return flag;
}

/* Splits `text` in place. Of an option that is given twice the last one counts. */
static void index_flags(char *text, struct map *flags) {
    for (char *rest, *flag = strtok_r(text, " ", &rest); flag; flag = strtok_r(NULL, " ", &rest)) {
        size_t length;
        const char *name = flag_name(flag, &length);
        map_put_pointer(flags, name, length, flag);
    }
}

static void add_flags(const struct pair *pair) {
    const char *given[] = {pair->before->gc_flags, pair->after->gc_flags};
    char *texts[2];
    struct map flags[2] = {0};
    for (int side = 0; side < 2; side++)
        index_flags(texts[side] = xstrdup(given[side] ? given[side] : ""), &flags[side]);
    for (int side = 0; side < 2; side++)
        for (size_t i = 0; i < flags[side].values.count; i++) {
            size_t length;
            const void *name = map_key(flags[side].values.items[i], &length);
            const char *before = map_find_pointer(&flags[0], name, length);
            const char *after = map_find_pointer(&flags[1], name, length);
            if (side == 0 ? !text_equals(before, after) : !before)
                add_texts(pair, "gc_flag", before, after);
        }
    for (int side = 0; side < 2; side++) {
        map_free(&flags[side]);
        free(texts[side]);
    }
}

static void add_pair(const struct pair *pair) {
    const struct measures *before = pair->before, *after = pair->after;
    if (!before || !after) {
        add_texts(pair, "service", before ? before->name : NULL, after ? after->name : NULL);
        return;
    }
    for (int id = 0; id < FIGURES; id++)
        add_figure(pair, (enum figure_id)id);
    add_change(pair, "service", before->name, after->name);
    add_change(pair, "collector", before->collector, after->collector);
    add_change(pair, "version", before->version, after->version);
    if (before->knows_flags && after->knows_flags)
        add_flags(pair);
    for (int i = 0; i < FINDING_RULES; i++)
        if ((before->findings | after->findings) >> i & 1)
            add_texts(pair, "finding", before->findings >> i & 1 ? finding_rules[i]->id : NULL,
                      after->findings >> i & 1 ? finding_rules[i]->id : NULL);
}

static const struct measures *find_service(const struct run *run, const char *name) {
    return map_find(&run->services, name, strlen(name));
}

void compare_runs(const struct run *before, const struct run *after, struct vector *rows) {
    const struct vector *earlier = &before->services.values, *later = &after->services.values;
    bool is_one_pair = earlier->count == 1 && later->count == 1;
    for (size_t i = 0; i < later->count; i++) {
        const struct measures *service = later->items[i];
        add_pair(&(struct pair){
            service->name, is_one_pair ? earlier->items[0] : find_service(before, service->name),
            service, rows});
    }
    for (size_t i = 0; !is_one_pair && i < earlier->count; i++) {
        const struct measures *service = earlier->items[i];
        if (!find_service(after, service->name))
            add_pair(&(struct pair){service->name, service, NULL, rows});
    }
}

/* The table */

static const char *const difference_names[] = {"higher", "lower", "within_noise", "too_little_data",
                                               "changed"};
static const struct vocabulary difference_words = {difference_names, COUNT_OF(difference_names),
                                                   DIFFERENCE_UNTESTED};

#define FIELD FIELD_ENTRY
#define ROW struct compare_row
static const struct field fields[] = {
#include "analysis/compare_fields.def"
};

static bool show_in_unit(const void *row, const struct field *field, struct cell_text *text) {
    const struct compare_row *compared = row;
    double value = field_number(field, row);
    enum unit unit = UNIT_REAL;
    for (int id = 0; id < FIGURES; id++)
        unit = text_equals(figures[id].key, compared->metric) ? figures[id].unit : unit;
    if (!isfinite(value))
        return false;
    if (field->unit == UNIT_PCT)
        snprintf(text->text, sizeof text->text,
                 field->offset == offsetof(ROW, change_pct) ? "%+.0f%%" : "%.0f%%", value);
    else if (unit == UNIT_REAL || unit == UNIT_PCT)
        snprintf(text->text, sizeof text->text, value < 99.5 ? "%.2g" : "%.0f", value);
    else
        *text = unit_for_people(unit, value);
    return true;
}

const struct table compare_table = {"compare", TABLE_FIELDS(fields, struct compare_row),
                                    .show = show_in_unit};
