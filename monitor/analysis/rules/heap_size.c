/* The rules on the sizes of the heap and its generations: heap-too-small and young-too-small. */
#include "analysis/rules/heap.h"
#include "analysis/rules/time.h"
#include "analysis/rules/time_host.h"
#include "analysis/thresholds.h"
#include "common/hotspot/collector.h"
#include "model/runtimes.h"

enum {
    /* What a concurrent cycle leaves includes all that was allocated meanwhile. When the program
     * outruns the collector, that fills a heap with little live data. */
    OUTRUN_HEAP_FULL_PCT = 95,
    /* An episode ends when the fill is this many points below its threshold. */
    FILL_MARGIN_PCT = 7,
    /* Old collections in a minute that show a struggle, however cheap they are. */
    FREQUENT_OLD_GCS = 10,

    /* A filling cache or a leak promotes up to a third of what is allocated. */
    PREMATURE_PROMOTION_PCT = 40,
    /* Objects that outlive several young GCs at a lower rate are not short-lived. */
    FREQUENT_YOUNG_GCS_PER_S = 1,
    /* Beyond these shares of their limits, a larger young generation has no room. */
    ROOMY_OLD_PCT = 50,
    LARGE_YOUNG_PCT = 45
};

#define YOUNG_TOO_ADVICE "In that heap, enlarge the young generation too"

const struct gap *heap_gap_in_live_data(const struct vm *vm) {
    static const struct gap no_old = {"old generation not visible",
                                      "Start the program with `vmctop run`."},
                            no_heap = {"heap size not visible",
                                       "This runtime does not publish the size of its heap."},
                            no_limit = {"heap limit not in the log",
                                        "It is in the first lines of a log with `-Xlog:gc*`, so "
                                        "name the oldest file of a rotated log too."};
    const struct vm_row *row = &vm->row;
    if (isnan(row->cycles))
        return row->pauses > 0 ? &no_old : &gap_gcs_not_visible;
    if (row->cycles == 0)
        return &gap_no_gc;
    /* Counters show the old generation only when they are read right after a full GC. */
    if (text_equals(row->source, SOURCE_COUNTERS) && isnan(row->old_after_gc_bytes))
        return row->full_cycles > 0 ? &no_old : &gap_no_old_gc;
    if (row->runtime && isnan(row->live_bytes))
        return runtime_find(row->runtime)->is_jvm ? &no_old : &no_heap;
    if (vm_row_is_log_file(row) && isnan(sizing_old_limit(row)))
        return &no_limit;
    /* What young GCs leave may or may not be garbage, so no verdict is safe. */
    if (!vm->live.point_count && row->live_bytes > row->heap_max_bytes / 2)
        return &gap_no_old_gc;
    return NULL;
}

/* A VM that was rebuilt from its cycles has no series, but its row has the latest collection. */
static double live_bytes_in(const struct period *period) {
    const struct vm_row *row = &period->vm->row;
    double live = heap_live_floor(period);
    /* The peak at which a VM died did not pass. */
    if (!period_is_latest(period) || (!isnan(live) && row->state != STATE_DIED))
        return live;
    live =
        fmax(live, fmax(row->old_after_gc_bytes, row->marked_full_pct / 100 * row->heap_max_bytes));
    return row->live_basis == BASIS_EXACT ? fmax(live, row->live_bytes) : live;
}

static double fill_load(double fill_pct, double threshold_pct) {
    return load_of_level(fill_pct, threshold_pct, threshold_pct - FILL_MARGIN_PCT);
}

/* A program that asks for its GCs does not struggle. */
static double struggle_load(const struct period *period) {
    double asked = fmax(0, period_count(period, SERIES_EXPLICIT_CYCLES));
    double lost =
        time_lost_to_pauses(period) - fmax(0, time_lost_to(period, SERIES_EXPLICIT_PAUSE_US));
    double full = period_count(period, SERIES_FULL_CYCLES) - asked;
    return fmax(fmax(full / FREQUENT_OLD_GCS, lost / LOSS_WARNING_PCT), 0);
}

static double heap_too_small_load(const struct period *period) {
    const struct vm_row *row = &period->vm->row;
    double fill_pct = percent(live_bytes_in(period), sizing_old_limit(row));
    if (collector_named(row->collector)->is_concurrent)
        return fill_load(fill_pct,
                         time_lost_to_stalls(period) > 0 ? OUTRUN_HEAP_FULL_PCT : HEAP_FULL_PCT);
    return fmax(fill_load(fill_pct, HEAP_FULL_PCT),
                load_of_both(fill_load(fill_pct, HEAP_TIGHT_PCT), struggle_load(period)));
}

static enum outcome judge_heap_too_small(struct vm *vm, struct answer *answer) {
    const struct vm_row *row = &vm->row;
    struct episode episode = episode_find(vm, SHORT_PERIOD_S, heap_too_small_load, 1);
    if (!episode.is_on) {
        const struct gap *gap = heap_gap_in_live_data(vm);
        return gap ? answer_unchecked(answer, gap) : OUTCOME_PASSED;
    }

    struct period period = period_latest(vm, SHORT_PERIOD_S);
    double live = live_bytes_in(&period), limit = sizing_old_limit(row);
    double full = period_rise(&period, SERIES_FULL_CYCLES);
    answer_evidence(answer, "Old collections leave %s in use in a heap of %s.", BYTES_TEXT(live),
                    BYTES_TEXT(row->heap_max_bytes));
    if (limit < row->heap_max_bytes)
        answer_evidence(answer, "The old generation's limit is %s.", BYTES_TEXT(limit));
    if (full >= REPEATED_GCS)
        answer_evidence(answer, "It ran %.0f full GCs in %s.", full, SECONDS_TEXT(period.span_s));
    time_note_pauses(vm, answer);
    if (collector_named(row->collector)->has_contiguous_spaces && limit < row->heap_max_bytes / 2 &&
        live < row->heap_max_bytes / 2)
        answer_advice(answer, "Leave the old generation more of the heap with `-Xmn%.0fm`.",
                      heap_flag_megabytes(row->heap_max_bytes / 4));
    else
        heap_advise_larger(vm, answer);
    /* It is one burst away from running out of memory, even while it loses no time. */
    enum severity severity = time_severity(vm, time_lost_to_pauses) == SEVERITY_CRITICAL
                                 ? SEVERITY_CRITICAL
                                 : SEVERITY_WARNING;
    return answer_found(answer, severity, episode.since, "heap too small: %.0f%% full after GC",
                        fmin(100, percent(live, limit)));
}

const struct finding_rule heap_too_small_rule = {
    .id = "heap-too-small",
    .meaning = "The live data leaves the collector too little room.",
    .method = "The least that GCs left in the last 30 s, or else the latest old collection, fills "
              "85% of the old generation's limit. 75% is enough with 10 full GCs in a minute or 5% "
              "of it paused. While ZGC or Shenandoah stalls, it takes 95%.",
    .judge = judge_heap_too_small};

static double young_limit(const struct vm *vm) {
    const struct vm_row *row = &vm->row;
    double rest = row->heap_max_bytes - row->old_max_bytes;
    /* A log may not give the limit, but a generation that is collected this often has reached it.
     */
    if (isnan(rest) && vm_row_is_log_file(row) &&
        collector_named(row->collector)->has_contiguous_spaces)
        rest = row->heap_committed_bytes - vm->detail.committed_bytes[VMC_OLD];
    return !isnan(row->young_max_bytes) ? row->young_max_bytes : rest > 0 ? rest : NAN;
}

static double promoted_pct(const struct period *period) {
    return percent(period_rise(period, SERIES_PROMOTED_BYTES),
                   period_rise(period, SERIES_ALLOC_BYTES));
}

static double young_gcs_per_s(const struct period *period) {
    return period_rise(period, SERIES_YOUNG_CYCLES) / fmax(period->span_s, MIN_PERIOD_S);
}

static double young_too_small_load(const struct period *period) {
    double load = load_of_both(young_gcs_per_s(period) / FREQUENT_YOUNG_GCS_PER_S,
                               period_count(period, SERIES_OLD_COLLECTIONS) / REPEATED_GCS);
    /* What rules it out is known without the agent. */
    if (load < 0.5)
        return load;
    double live = heap_live_floor(period), limit = sizing_old_limit(&period->vm->row);
    double has_room =
        load_of_level(percent(live, limit), ROOMY_OLD_PCT, ROOMY_OLD_PCT + FILL_MARGIN_PCT);
    double promoted_dies = period_rise(period, SERIES_PROMOTED_BYTES) / (REPEATED_GCS * live);
    return load_of_both(load_of_both(load, promoted_pct(period) / PREMATURE_PROMOTION_PCT),
                        load_of_both(has_room, promoted_dies));
}

/* HotSpot warns of an -Xmn that reaches -Xms, and starts with next to no old generation. */
static void advise_xmn(const struct vm_row *row, const char *lead, double bytes,
                       struct answer *answer) {
    double megabytes = heap_flag_megabytes(bytes);
    bool reaches_xms = sizing_has_flag(row, "-Xms") && row->heap_min_bytes <= megabytes * (1 << 20);
    answer_advice(answer, "%s with `-Xmn%.0fm`%s.", lead, megabytes,
                  reaches_xms ? ", and set `-Xms` to the heap's limit" : "");
}

static void advise_on_young(const struct vm *vm, double live, struct answer *answer) {
    const struct vm_row *row = &vm->row;
    double young = young_limit(vm);
    double advised = fmin(row->heap_max_bytes / 2, row->heap_max_bytes - 2 * live);
    if (runtime_of_row(row)->semi_space_flag) {
        /* Its young generation is three semi-spaces. */
        answer_advice(answer, "Enlarge the young generation with `%s%.0f`.",
                      runtime_of_row(row)->semi_space_flag, heap_flag_megabytes(4 * young / 3));
    } else if (runtime_of_row(row)->is_jvm && advised >= 1.5 * young) {
        advise_xmn(row, "Enlarge the young generation", advised, answer);
    } else {
        heap_advise_larger(vm, answer);
        /* A fixed size does not grow with the heap. A third is HotSpot's default share. */
        if (sizing_fixed_young_bytes(row) > 0 &&
            percent(young, row->heap_max_bytes) < LARGE_YOUNG_PCT)
            advise_xmn(row, YOUNG_TOO_ADVICE, heap_larger(vm) / 3, answer);
    }
}

bool heap_advises_young_too(const struct finding_row *finding) {
    return finding->advice && strstr(finding->advice, YOUNG_TOO_ADVICE);
}

void heap_advise_fewer_gcs(const struct period *period, struct answer *answer) {
    const struct vm_row *row = &period->vm->row;
    double young = sizing_fixed_young_bytes(row);
    if (young > 0 && period_rise(period, SERIES_FULL_PAUSE_US) <
                         period_rise(period, SERIES_PAUSE_TOTAL_US) / 2) {
        answer_evidence(answer, "Its young generation is limited to %s.", BYTES_TEXT(young));
        double live = heap_live_floor(period);
        advise_on_young(period->vm, isnan(live) ? row->after_gc_bytes : live, answer);
    } else {
        heap_advise_larger(period->vm, answer);
    }
}

static enum outcome judge_young_too_small(struct vm *vm, struct answer *answer) {
    const struct vm_row *row = &vm->row;
    double young = young_limit(vm);
    if (vm_row_is_log_file(row) && isnan(young / row->heap_max_bytes) &&
        !collector_named(row->collector)->has_regions && row->cycles >= MIN_PERIOD_S)
        return answer_unchecked(answer, &gap_not_logged);
    /* A collector that may use most of the heap for young objects sizes that space itself. */
    if (!(percent(young, row->heap_max_bytes) < LARGE_YOUNG_PCT))
        return OUTCOME_NOT_APPLICABLE;
    if (row->cycles < MIN_PERIOD_S * FREQUENT_YOUNG_GCS_PER_S)
        return OUTCOME_PASSED;
    struct episode episode = episode_find(vm, LONG_PERIOD_S, young_too_small_load, 1);
    if (!episode.is_on)
        return answer_no_episode(vm, answer, episode);

    struct period period = period_latest(vm, LONG_PERIOD_S);
    double live = heap_live_floor(&period), pct = fmin(100, promoted_pct(&period));
    answer_evidence(answer,
                    "In %s, %.0f GCs of a young generation of %s promoted %s, which is %.0f%% of "
                    "what was allocated. It died there: %.0f old collections left as little as %s.",
                    SECONDS_TEXT(period.span_s), period_rise(&period, SERIES_YOUNG_CYCLES),
                    BYTES_TEXT(young), BYTES_TEXT(period_rise(&period, SERIES_PROMOTED_BYTES)), pct,
                    period_rise(&period, SERIES_OLD_COLLECTIONS), BYTES_TEXT(live));
    time_note_pauses(vm, answer);
    advise_on_young(vm, live, answer);
    /* Pauses that mostly wait for a CPU are long for another reason, which must come first. */
    bool has_waited = pauses_mostly_waited(period_rise(&period, SERIES_PAUSE_TOTAL_US),
                                           time_cpu_in_pauses_us(&period));
    return answer_found(
        answer, has_waited ? SEVERITY_INFO : time_severity_of_pauses(vm, time_lost_to_pauses),
        episode.since, "young too small: %.0f%% promoted", pct);
}

const struct finding_rule young_too_small_rule = {
    .id = "young-too-small",
    .meaning = "Short-lived objects are promoted before they die, and fill the old generation.",
    .method = "Over 5 minutes, young GCs ran once a second and promoted 40% of what was allocated, "
              "and three old collections freed most of that and left the old generation at most "
              "half full. It is a warning if pauses take 5% of the time, or one was long, unless "
              "they mostly waited.",
    .judge = judge_young_too_small};
