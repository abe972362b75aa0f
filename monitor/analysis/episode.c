#include "analysis/episode.h"

enum {
    /* A VM that was watched for less than this is judged by its whole life. */
    MIN_WATCHED_S = 10
};

static double start_time(const struct vm *vm) {
    const struct vm_row *row = &vm->row;
    /* A log's totals count from its own beginning. */
    if (text_equals(row->source, SOURCE_LOG) && vm->log.first_time > 0)
        return vm->log.first_time;
    /* A VM that was rebuilt from its cycles is known only from the first of them. */
    if (isnan(row->uptime_s) && vm_series(vm)->count)
        return vm_series(vm)->samples[0].time;
    return (isnan(row->last_seen) ? row->time : row->last_seen) - row->uptime_s * 1000;
}

static struct period period_between(struct period period, size_t first, size_t end) {
    const struct series_sample *samples = period.series->samples;
    period.first = first;
    period.end = end;
    if (end) {
        double begin = first ? samples[first - 1].time : start_time(period.vm);
        period.span_s = (samples[end - 1].time - begin) / 1000;
    }
    return period;
}

static struct period period_before(struct period period, size_t end) {
    const struct series_sample *samples = period.series->samples;
    if (!end)
        return period;
    double end_time = samples[end - 1].time, wanted_time = end_time - period.wanted_s * 1000;
    size_t first = end - 1;
    while (first > 0 && samples[first - 1].time > wanted_time)
        first--;
    /* The first sample of a VM that was found late stands for all of its earlier life. */
    if (first == 0 && start_time(period.vm) < wanted_time &&
        end_time - samples[0].time >= MIN_WATCHED_S * 1000)
        first = 1;
    return period_between(period, first, end);
}

struct period period_latest(const struct vm *vm, double wanted_s) {
    struct period period = {vm, vm_series(vm), .wanted_s = wanted_s, .span_s = vm->row.window_s};
    return period_before(period, period.series->count);
}

struct period period_of_sample(const struct period *within, size_t index) {
    return period_between(*within, index, index + 1);
}

struct period period_knowing(const struct period *period, enum vmc_series_value total) {
    const struct series_sample *samples = period->series->samples;
    size_t before = period->first ? period->first - 1 : 0, known = before;
    while (known < period->end && isnan(samples[known].value[total]))
        known++;
    if (known >= period->end || known == before)
        return *period;
    if (period_end_time(period) - samples[known].time >= MIN_WATCHED_S * 1000)
        return period_between(*period, known + 1, period->end);
    const struct vm_row *row = &period->vm->row;
    struct period life = period_between(*period, 0, period->end);
    life.span_s =
        fmax(life.span_s, row->uptime_s - (row->last_seen - period_end_time(period)) / 1000);
    return life;
}

struct period period_later_half(const struct period *period) {
    double middle = period_end_time(period) - period->span_s * 1000 / 2;
    size_t first = period->first;
    while (first + 1 < period->end && period->series->samples[first].time <= middle)
        first++;
    return period_between(*period, first, period->end);
}

bool period_is_latest(const struct period *period) {
    return period->end == period->series->count;
}

double period_end_time(const struct period *period) {
    return period->end ? period->series->samples[period->end - 1].time : period->vm->row.last_seen;
}

double period_rise(const struct period *period, enum vmc_series_value total) {
    const struct series_sample *samples = period->series->samples;
    double before = period->first ? samples[period->first - 1].value[total] : 0;
    /* A total becomes known when an agent is attached. */
    for (size_t i = period->first; isnan(before) && i < period->end; i++)
        before = samples[i].value[total];
    double rise = period->end ? samples[period->end - 1].value[total] - before : NAN;
    return rise < 0 ? 0 : rise;
}

double period_count(const struct period *period, enum vmc_series_value total) {
    return period_rise(period, total) * fmin(1, period->wanted_s / period->span_s);
}

double period_pct(const struct period *period, double us) {
    /* A stop is counted when it ends, and may have begun before the period. */
    double pct = us == 0 ? 0 : percent(us, period->span_s * 1e6);
    return pct > 100 ? 100 : pct;
}

double period_weigh(const struct period *period, double pct) {
    return pct * fmin(1, period->span_s / MIN_PERIOD_S);
}

static double fold(const struct period *period, enum vmc_series_value value,
                   double (*pick)(double, double)) {
    double picked = NAN;
    for (size_t i = period->first; i < period->end; i++)
        picked = pick(picked, period->series->samples[i].value[value]);
    return picked;
}

double period_least(const struct period *period, enum vmc_series_value value) {
    return fold(period, value, fmin);
}

double period_most(const struct period *period, enum vmc_series_value value) {
    return fold(period, value, fmax);
}

struct episode episode_find(const struct vm *vm, double period_s, period_measure *measure,
                            double threshold) {
    struct period period = period_latest(vm, period_s);
    double load = measure(&period) / threshold;
    struct episode episode = {.is_unknown = isnan(load), .since = NAN};
    while (load >= 0.5) {
        if (load >= 1)
            episode = (struct episode){.is_on = true, .since = period_end_time(&period)};
        if (period.end <= 1)
            break;
        period = period_before(period, period.end - 1);
        load = measure(&period) / threshold;
    }
    return episode;
}
