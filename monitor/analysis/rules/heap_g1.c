/* The rules on troubles of G1's regions: humongous and evacuation-failure. */
#include "analysis/rules/heap.h"
#include "analysis/rules/time.h"
#include "analysis/thresholds.h"
#include "common/hotspot/collector.h"

enum {
    FREQUENT_HUMONGOUS_GCS = 12,
    HUMONGOUS_SHARE_PCT = 50,
    /* The largest that every JDK accepts. */
    MAX_REGION_BYTES = 32 << 20,
    /* By itself G1 lets the young generation take up to 60% of the heap, so less was configured. */
    FIXED_YOUNG_PCT = 55,
    /* G1 needs the rest of the heap to copy survivors to. */
    CROWDED_PCT = 80
};

static bool uses_g1(const struct vm_row *row) {
    return collector_named(row->collector)->kind == COLLECTOR_G1;
}

static double evacuating_gcs(const struct period *period) {
    return period_rise(period, SERIES_YOUNG_CYCLES) + period_rise(period, SERIES_FULL_CYCLES);
}

static double humongous_pct(const struct period *period) {
    return percent(period_rise(period, SERIES_HUMONGOUS_CYCLES), evacuating_gcs(period));
}

static double humongous_load(const struct period *period) {
    double load = period_count(period, SERIES_CYCLES) / FREQUENT_HUMONGOUS_GCS;
    /* This much is known without the agent. */
    if (load < 0.5 || period->vm->activity.seems_humongous)
        return load;
    return load_of_both(period_count(period, SERIES_HUMONGOUS_CYCLES) / FREQUENT_HUMONGOUS_GCS,
                        humongous_pct(period) / HUMONGOUS_SHARE_PCT);
}

static void advise_on_humongous(const struct vm *vm, struct answer *answer) {
    double region = vm->row.region_bytes, request = vm->notable.large_request_bytes;
    bool knows_size = request > region / 2;
    double advised =
        knows_size ? exp2(floor(log2(2 * request)) + 1) : fmin(8 * region, MAX_REGION_BYTES);
    if (!isnan(region))
        answer_evidence(answer, "An object is humongous above %s, which is half a region.",
                        BYTES_TEXT(region / 2));
    if (knows_size)
        answer_evidence(answer, "The latest was %s.", BYTES_TEXT(request));
    /* G1 needs more than a few regions to work with. */
    if (advised > region && advised <= fmin(MAX_REGION_BYTES, vm->row.heap_max_bytes / 16))
        answer_advice(answer, "Make the regions larger with `-XX:G1HeapRegionSize=%.0fm`.",
                      advised / (1 << 20));
    else
        answer_advice(answer,
                      "Reuse or split the large arrays. `vmctop profile alloc %s` shows "
                      "where they are allocated.",
                      answer_pid(&vm->row).text);
}

static enum outcome judge_humongous(struct vm *vm, struct answer *answer) {
    const struct vm_row *row = &vm->row;
    if (!uses_g1(row))
        return OUTCOME_NOT_APPLICABLE;
    if (row->humongous_cycles == 0 || row->cycles == 0)
        return OUTCOME_PASSED;
    struct episode episode = episode_find(vm, SHORT_PERIOD_S, humongous_load, 1);
    if (!episode.is_on)
        return answer_no_episode(vm, answer, episode);

    struct period period = period_latest(vm, SHORT_PERIOD_S);
    double caused = period_rise(&period, SERIES_HUMONGOUS_CYCLES);
    bool is_sampled = isnan(caused);
    if (is_sampled)
        answer_evidence(answer,
                        "It ran %.0f GCs in %s. Humongous objects caused nearly all whose "
                        "cause was seen.",
                        evacuating_gcs(&period), SECONDS_TEXT(period.span_s));
    else
        answer_evidence(answer, "Humongous objects caused %.0f of %.0f GCs in %s.", caused,
                        evacuating_gcs(&period), SECONDS_TEXT(period.span_s));
    if (row->humongous_bytes > 0)
        answer_evidence(answer, "They took %s before the latest.",
                        BYTES_TEXT(row->humongous_bytes));
    time_note_pauses(vm, answer);
    advise_on_humongous(vm, answer);
    /* The markings that they start pause the program too, so all pauses count. */
    return answer_found(answer, time_severity_of_pauses(vm, time_lost_to_pauses), episode.since,
                        is_sampled ? "humongous: %.0f GCs in %.0fs" : "%.0f humongous GCs in %.0fs",
                        is_sampled ? evacuating_gcs(&period) : caused, ceil(period.span_s));
}

const struct finding_rule humongous_rule = {
    .id = "humongous",
    .meaning = "Objects larger than half a region keep making G1 collect and mark.",
    .method =
        "They caused 12 GCs in the last minute, and half of all. It is a warning if pauses "
        "take 5% of the time, or one was long. Without the agent, a watcher samples the causes.",
    .judge = judge_humongous};

/* G1 runs a full GC that nobody asked for only when it has run out of room. */
static double time_lost_to_failures(const struct period *period) {
    double failed = time_lost_to(period, SERIES_EVACUATION_FAILURE_US);
    double full =
        time_lost_to(period, SERIES_FULL_PAUSE_US) - time_lost_to(period, SERIES_EXPLICIT_PAUSE_US);
    return failed > 0 ? failed + fmax(0, full) : failed;
}

static double failures_load(const struct period *period) {
    double failures = period_count(period, SERIES_EVACUATION_FAILURES);
    double mean_ns = 1000 * period_rise(period, SERIES_EVACUATION_FAILURE_US) /
                     period_rise(period, SERIES_EVACUATION_FAILURES);
    return mean_ns >= VMC_LONG_PAUSE_NS ? 1 : failures / REPEATED_GCS;
}

static enum outcome judge_evacuation_failure(struct vm *vm, struct answer *answer) {
    static const struct gap no_log = {
        "failed evacuations not visible",
        "The agent learns of them from the GC log, which it can start on JDK 11 and later."};
    const struct vm_row *row = &vm->row;
    if (!uses_g1(row))
        return OUTCOME_NOT_APPLICABLE;
    if (row->evacuation_failures == 0 || row->cycles == 0)
        return OUTCOME_PASSED;
    if (isnan(row->evacuation_failures) && vm_row_has_agent(row) && !isnan(row->young_cycles))
        return answer_unchecked(answer, &no_log);
    struct episode episode = episode_find(vm, LONG_PERIOD_S, failures_load, 1);
    if (!episode.is_on)
        return answer_no_episode(vm, answer, episode);

    struct period period = period_latest(vm, LONG_PERIOD_S);
    double failures = period_rise(&period, SERIES_EVACUATION_FAILURES);
    double live = heap_live_floor(&period), young = row->young_max_bytes;
    answer_evidence(answer,
                    "In %s, %.0f GC%s found no room for surviving objects, and paused it for %s. "
                    "Full GCs paused it for %s.",
                    SECONDS_TEXT(period.span_s), failures, failures == 1 ? "" : "s",
                    US_TEXT(period_rise(&period, SERIES_EVACUATION_FAILURE_US)),
                    US_TEXT(period_rise(&period, SERIES_FULL_PAUSE_US)));
    if (percent(young, row->heap_max_bytes) < FIXED_YOUNG_PCT &&
        percent(young + live, row->heap_max_bytes) >= CROWDED_PCT) {
        answer_evidence(answer, "A young generation of %s and %s of live data crowd a heap of %s.",
                        BYTES_TEXT(young), BYTES_TEXT(live), BYTES_TEXT(row->heap_max_bytes));
        answer_advice(answer, "Remove `-Xmn` or `-XX:NewSize`, so that G1 can shrink the young "
                              "generation when room is short.");
    } else {
        heap_advise_larger(vm, answer);
    }
    return answer_found(answer, time_severity_of_pauses(vm, time_lost_to_failures), episode.since,
                        "%.0f failed evacuation%s in %s", failures, failures == 1 ? "" : "s",
                        SECONDS_TEXT(period.span_s));
}

const struct finding_rule evacuation_failure_rule = {
    .id = "evacuation-failure",
    .meaning = "G1 finds no free region to copy surviving objects to. Such GCs are slow, and full "
               "GCs often follow.",
    .method = "Three GCs failed in 5 minutes, or one that took a second. It is a warning if they "
              "and the full GCs took 5% of the last minute, or a pause was long.",
    .judge = judge_evacuation_failure};
