/* The rules on objects that references keep in a JVM's heap: soft-references and
 * finalizer-backlog. */
#include "analysis/rules/heap.h"
#include "analysis/rules/time.h"
#include "analysis/thresholds.h"
#include "model/runtimes.h"

enum {
    /* For each GC that clears any. The JDK's own caches lose some dozens now and then. */
    MANY_SOFT_CLEARED = 1000,
    /* Fewer count if they are large: the GCs that clear them free half of a tight heap. */
    SOME_SOFT_CLEARED = 10,

    /* A finalizer thread that keeps up empties its queue between GCs. */
    STANDING_BACKLOG = 100,
    LARGE_BACKLOG = 1000,
    MIN_BACKLOG_S = 10,
    /* The share of the heap that a smaller backlog must have cost to be a warning. */
    BACKLOG_HEAP_PCT = 10
};

static double soft_load(const struct period *period) {
    const struct vm_row *row = &period->vm->row;
    double load = period_count(period, SERIES_OLD_COLLECTIONS) / REPEATED_GCS;
    /* These two ways out are known without the GC log. */
    if (load < 0.5)
        return load;
    double most = period_most(period, SERIES_AFTER_OLD_GC_PEAK_BYTES);
    double is_tight = load_of_level(percent(most, sizing_old_limit(row)), HEAP_TIGHT_PCT, 50);
    double is_slow = time_lost_to_pauses(period) / LOSS_WARNING_PCT;
    if (is_tight < 0.5 && is_slow < 0.5)
        return 0;
    double gcs = period_count(period, SERIES_SOFT_CLEARING_CYCLES);
    if (!(gcs > 0))
        return gcs;
    double each = period_count(period, SERIES_SOFT_CLEARED) / gcs;
    struct period half = period_later_half(period);
    double frees_half = most / (2 * period_least(&half, SERIES_AFTER_OLD_GC_BYTES));
    double many = load_of_both(each / MANY_SOFT_CLEARED, fmax(is_tight, is_slow));
    double large = load_of_both(each / SOME_SOFT_CLEARED, load_of_both(is_tight, frees_half));
    return load_of_both(load_of_both(load, gcs / REPEATED_GCS), fmax(fmax(many, large), 0));
}

static void advise_on_soft_cache(struct answer *answer) {
    answer_advice(answer, "Give the cache of soft references a bound that fits the heap. Until "
                          "then, `-XX:SoftRefLRUPolicyMSPerMB=0` clears them before it is full.");
}

/* Where nothing counts references, what only a last resort can free must have been held by them. */
static bool was_purged_repeatedly(const struct vm *vm) {
    double oldest = vm->notable.last_resorts.purge_times[NOTABLE_PURGES - 1];
    return isnan(vm->row.soft_cleared) && oldest &&
           vm->row.last_seen - oldest <= LONG_PERIOD_S * 1000;
}

static enum outcome report_purges(const struct vm *vm, struct answer *answer) {
    const struct last_resorts *resorts = &vm->notable.last_resorts;
    double oldest = resorts->purge_times[NOTABLE_PURGES - 1];
    answer_evidence(
        answer,
        "%d times in %s, a full GC left no room, and the next one freed most of the heap "
        "by clearing soft references: the latest from %s to %s.",
        NOTABLE_PURGES, SECONDS_TEXT((resorts->purge_times[0] - oldest) / 1000),
        BYTES_TEXT(resorts->purged_from_bytes), BYTES_TEXT(resorts->purged_to_bytes));
    time_note_pauses(vm, answer);
    advise_on_soft_cache(answer);
    return answer_found(answer, time_severity_of_pauses(vm, time_lost_to_pauses), oldest,
                        "soft refs fill %s, again and again",
                        BYTES_TEXT(resorts->purged_from_bytes));
}

static enum outcome judge_soft_references(struct vm *vm, struct answer *answer) {
    const struct vm_row *row = &vm->row;
    if (!runtime_of_row(row)->is_jvm)
        return OUTCOME_NOT_APPLICABLE;
    if (row->soft_cleared == 0 || row->cycles < REPEATED_GCS)
        return OUTCOME_PASSED;
    if (was_purged_repeatedly(vm))
        return report_purges(vm, answer);
    struct episode episode = episode_find(vm, LONG_PERIOD_S, soft_load, 1);
    if (!episode.is_on)
        return answer_no_episode(vm, answer, episode);

    struct period period = period_latest(vm, LONG_PERIOD_S);
    double cleared = period_rise(&period, SERIES_SOFT_CLEARED);
    answer_evidence(answer,
                    "In %s, %.0f GCs cleared %.0f soft references. Old collections left between %s "
                    "and %s of %s.",
                    SECONDS_TEXT(period.span_s), period_rise(&period, SERIES_SOFT_CLEARING_CYCLES),
                    cleared, BYTES_TEXT(period_least(&period, SERIES_AFTER_OLD_GC_BYTES)),
                    BYTES_TEXT(period_most(&period, SERIES_AFTER_OLD_GC_PEAK_BYTES)),
                    BYTES_TEXT(row->heap_max_bytes));
    time_note_pauses(vm, answer);
    advise_on_soft_cache(answer);
    /* A heap that they keep full is a warning, and this is its cause. */
    enum severity severity = time_severity_of_pauses(vm, time_lost_to_pauses);
    struct period minute = period_latest(vm, SHORT_PERIOD_S);
    if (severity == SEVERITY_INFO &&
        percent(heap_live_floor(&minute), sizing_old_limit(row)) >= HEAP_TIGHT_PCT)
        severity = SEVERITY_WARNING;
    return answer_found(answer, severity, episode.since, "%s soft refs cleared in %s",
                        unit_for_people(UNIT_COUNT, cleared).text, SECONDS_TEXT(period.span_s));
}

const struct finding_rule soft_references_rule = {
    .id = "soft-references",
    .meaning = "A cache of soft references fills the heap, is cleared, and fills it again.",
    .method = "In 5 minutes there were three old collections, and three GCs that cleared 1,000 "
              "each while the heap was 75% full or pauses took 5%. Ten each are enough if that "
              "frees half of such a heap. It is a warning if pauses take 5% of the time, one was "
              "long, or the heap stays 75% full. Where references are not counted, three full GCs "
              "that each halved the heap right after another full GC show it.",
    .judge = judge_soft_references};

static double standing_backlog(const struct period *period) {
    struct period half = period_later_half(period);
    double least = period_least(&half, SERIES_FINALIZER_BACKLOG);
    return least > 0 && half.span_s < MIN_BACKLOG_S ? 0 : least;
}

/* Returns by how much the heap after GC has risen since a time. */
static double heap_gain_since(const struct vm *vm, double time) {
    struct period period = period_latest(vm, SHORT_PERIOD_S), half = period_later_half(&period);
    return period_least(&half, SERIES_AFTER_GC_BYTES) -
           series_least(period.series, SERIES_AFTER_GC_BYTES, time - MIN_PERIOD_S * 1000, INFINITY);
}

static enum outcome judge_finalizer_backlog(struct vm *vm, struct answer *answer) {
    const struct vm_row *row = &vm->row;
    if (!runtime_of_row(row)->is_jvm)
        return OUTCOME_NOT_APPLICABLE;
    /* Only a GC puts objects on the queue. */
    if (row->finalizer_backlog == 0 || row->cycles == 0)
        return OUTCOME_PASSED;
    struct episode episode = episode_find(vm, SHORT_PERIOD_S, standing_backlog, STANDING_BACKLOG);
    if (!episode.is_on)
        return answer_no_episode(vm, answer, episode);

    struct period period = period_latest(vm, SHORT_PERIOD_S), half = period_later_half(&period);
    double backlog = series_latest(period.series, SERIES_FINALIZER_BACKLOG);
    double gain = heap_gain_since(vm, episode.since);
    answer_evidence(answer,
                    "%.0f dead objects wait for their finalizer, and at least %.0f did throughout "
                    "the last %s.",
                    backlog, standing_backlog(&period), SECONDS_TEXT(half.span_s));
    if (gain > 0)
        answer_evidence(answer, "The heap after GC has risen by %s since the backlog began.",
                        BYTES_TEXT(gain));
    answer_advice(answer,
                  "Fix the `finalize()` method that is slow or blocked. `jcmd %s "
                  "GC.finalizer_info` lists the classes that wait.",
                  answer_pid(row).text);
    bool is_serious = percent(gain, row->heap_max_bytes) >= BACKLOG_HEAP_PCT ||
                      episode_find(vm, SHORT_PERIOD_S, standing_backlog, LARGE_BACKLOG).is_on;
    return answer_found(answer, is_serious ? SEVERITY_WARNING : SEVERITY_INFO, episode.since,
                        "%s objects await finalizers", unit_for_people(UNIT_COUNT, backlog).text);
}

const struct finding_rule finalizer_backlog_rule = {
    .id = "finalizer-backlog",
    .meaning = "Objects die faster than their finalizers run, and stay in the heap meanwhile. That "
               "looks like a leak.",
    .method = "The finalizer's queue held 100 objects throughout the last 30 s. It is a warning "
              "from 1,000, or if the heap after GC has since risen by 10% of its limit.",
    .judge = judge_finalizer_backlog};
