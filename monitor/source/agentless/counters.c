/* A missing counter is NAN, and so is everything computed from it. */
#include "source/agentless/counters.h"

#include "common/hotspot/collector.h"
#include "common/hotspot/jdk.h"
#include "host/java_release.h"
#include "util/numbers.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

/* HotSpot's numbers for its collectors and generations. */
enum {
    YOUNG,
    FULL,
    CONCURRENT,
    COLLECTORS,
    OLD = FULL
};

struct tally {
    double pauses, paused_us; /* of finished pauses only */
    double entry_ms, exit_ms; /* of the latest pause, since the JVM started */
};

struct reading {
    const struct hsperf *perf;
    const struct collector *collector;
    struct tally tallies[COLLECTORS];
    bool has_tallies;
    bool has_concurrent_counter; /* JDK 8 has none */
};

static enum collector_kind find_collector(const struct reading *reading) {
    static const struct {
        const char *counter, *prefix;
        enum collector_kind kind;
        bool is_fallback; /* only for a JVM that names no policy and no collector */
    } signatures[] = {{"sun.gc.policy.name", "GarbageFirst", COLLECTOR_G1, false},
                      {"sun.gc.policy.name", "ParScav", COLLECTOR_PARALLEL, false},
                      {"sun.gc.collector.1.name", "CMS", COLLECTOR_CMS, false},
                      {"sun.gc.policy.name", "Copy:MSC", COLLECTOR_SERIAL, false},
                      {"sun.gc.policy.name", "ParNew:MSC", COLLECTOR_PARNEW, false},
                      {"sun.gc.collector.1.name", "Shenandoah", COLLECTOR_SHENANDOAH, false},
                      {"sun.gc.collector.2.name", "Z", COLLECTOR_Z, false},
                      {"sun.gc.generation.1.name", "Heap", COLLECTOR_EPSILON, true},
                      {"sun.gc.generation.1.name", "old", COLLECTOR_Z, true}};
    bool names_any = hsperf_text(reading->perf, "sun.gc.policy.name") || reading->has_tallies;
    for (size_t i = 0; i < COUNT_OF(signatures) && !(signatures[i].is_fallback && names_any); i++) {
        const char *text = hsperf_text(reading->perf, signatures[i].counter);
        if (text && strncmp(text, signatures[i].prefix, strlen(signatures[i].prefix)) == 0)
            return signatures[i].kind;
    }
    return COLLECTOR_OTHER;
}

/* Whether the counters show eden, the survivors and the old generation separately. */
static bool shows_spaces(const struct reading *reading) {
    return reading->collector->has_contiguous_spaces || reading->collector->kind == COLLECTOR_G1;
}

static double ticks_per_ms(const struct reading *reading) {
    double per_s = hsperf_number(reading->perf, "sun.os.hrt.frequency");
    return per_s > 0 ? per_s / 1000 : NAN;
}

static void read_tallies(struct reading *reading) {
    const struct hsperf *perf = reading->perf;
    double per_ms = ticks_per_ms(reading);
    for (int i = 0; i < COLLECTORS; i++) {
        char name[48];
        snprintf(name, sizeof name, "sun.gc.collector.%d.name", i);
        if (!hsperf_text(perf, name))
            continue;
        struct tally *tally = &reading->tallies[i];
        *tally =
            (struct tally){hsperf_number(perf, "sun.gc.collector.%d.invocations", i),
                           hsperf_number(perf, "sun.gc.collector.%d.time", i) * 1000 / per_ms,
                           hsperf_number(perf, "sun.gc.collector.%d.lastEntryTime", i) / per_ms,
                           hsperf_number(perf, "sun.gc.collector.%d.lastExitTime", i) / per_ms};
        /* HotSpot counts a pause as it begins, and its time as it ends. */
        tally->pauses -= tally->entry_ms > tally->exit_ms && tally->pauses > 0;
        reading->has_tallies = true;
    }
}

/* Returns the JVM's age on the clock of its counters. This goes by the date, with bounds in case
 * the date was changed since the JVM started. */
static double age_ms(const struct reading *reading, const struct vm_row *row) {
    double by_date = row->time - hsperf_number(reading->perf, "sun.rt.createVmBeginTime");
    return fmax(fmin(by_date, row->uptime_s * 1000),
                hsperf_number(reading->perf, "sun.os.hrt.ticks") / ticks_per_ms(reading));
}

static void fill_pauses(const struct reading *reading, struct vm *vm) {
    struct vm_row *row = &vm->row;
    const struct tally *tallies = reading->tallies;
    enum collector_kind kind = reading->collector->kind;
    /* Shenandoah's counters add its concurrent phases to its pauses. */
    bool is_known = reading->has_tallies && (shows_spaces(reading) || kind == COLLECTOR_Z);
    row->pauses = row->pause_total_us = row->pause_running_us = is_known ? 0 : NAN;
    for (int i = 0; is_known && i < COLLECTORS; i++) {
        row->pauses += tallies[i].pauses;
        row->pause_total_us += tallies[i].paused_us;
        /* At least 1, because 0 means that no pause is running. */
        if (tallies[i].entry_ms > tallies[i].exit_ms)
            row->pause_running_us = fmax(fmax(row->pause_running_us, 1),
                                         (age_ms(reading, row) - tallies[i].entry_ms) * 1000);
    }
    row->pause_mean_us = row->pauses > 0 ? row->pause_total_us / row->pauses : NAN;

    /* CMS on JDK 8 counts its marking pauses as full GCs. */
    bool knows_full = is_known && !(kind == COLLECTOR_CMS && !reading->has_concurrent_counter &&
                                    tallies[FULL].pauses > 0);
    /* A ZGC cycle has no fixed number of pauses. A marking by G1 or CMS has two. */
    bool knows_cycles = knows_full && !(kind == COLLECTOR_Z && row->pauses > 0);
    row->full_cycles = knows_full ? tallies[FULL].pauses : NAN;
    vm->detail.full_pause_us = knows_full ? tallies[FULL].paused_us : NAN;
    vm->detail.concurrent_cycles = knows_cycles ? floor(tallies[CONCURRENT].pauses / 2) : NAN;
    vm->detail.concurrent_pause_us = knows_cycles ? tallies[CONCURRENT].paused_us : NAN;
    vm->activity.omits_marking =
        kind == COLLECTOR_G1 && row->pauses > 0 && !reading->has_concurrent_counter;
    row->cycles = tallies[YOUNG].pauses + row->full_cycles + vm->detail.concurrent_cycles;
    row->young_cycles = knows_cycles ? tallies[YOUNG].pauses : NAN;
    row->full_pause_us = vm->detail.full_pause_us;
}

static void fill_safepoints(const struct reading *reading, struct vm *vm) {
    struct vm_row *row = &vm->row;
    double per_us = ticks_per_ms(reading) / 1000;
    struct jdk jdk = jdk_describe(row->version ? (int)strtol(row->version, NULL, 10) : 0);
    row->safepoint_sync_us = hsperf_number(reading->perf, "sun.rt.safepointSyncTime") / per_us;
    double total_us = hsperf_number(reading->perf, "sun.rt.safepointTime") / per_us -
                      (jdk.counts_sync_as_stopped ? row->safepoint_sync_us : 0);
    /* A safepoint's time to reach is counted as it begins, and its length only after its GC's. */
    row->safepoint_total_us =
        isnan(total_us) ? NAN : fmax(total_us, fmax(row->safepoint_total_us, 0));
    double other_us = vm->activity.omits_marking ? NAN : total_us - row->pause_total_us;
    row->vm_operation_us = isnan(other_us) ? NAN : fmax(other_us, fmax(row->vm_operation_us, 0));
}

/* G1 adds 8 bytes to every capacity, to keep it from being 0. */
static double unpadded(double bytes) {
    return floor(bytes / 1024) * 1024;
}

static double unless_zero(double bytes) {
    return bytes > 0 ? bytes : NAN;
}

static void add_space(const struct reading *reading, int generation, int number, int space,
                      struct vm_detail *detail) {
    static const char format[] = "sun.gc.generation.%d.space.%d.%s";
    if (generation == YOUNG &&
        !(number < hsperf_number(reading->perf, "sun.gc.generation.%d.spaces", generation)))
        return;
    detail->used_bytes[space] += hsperf_number(reading->perf, format, generation, number, "used");
    detail->committed_bytes[space] +=
        unpadded(hsperf_number(reading->perf, format, generation, number, "capacity"));
}

/* No counter has this limit: sun.gc.metaspace.maxCapacity is only what has been reserved. */
static double metaspace_limit(const struct hsperf *perf) {
    static const char option[] = "-XX:MaxMetaspaceSize=";
    const char *value = NULL;
    for (const char *at = hsperf_text(perf, "java.rt.vmArgs"); at && (at = strstr(at, option));)
        value = at += strlen(option);
    if (!value)
        return NAN;
    char size[32];
    snprintf(size, sizeof size, "%.*s", (int)strcspn(value, " "), value);
    double bytes;
    struct error error;
    bool is_limit = quantity_parse(size, UNIT_BYTES, &bytes, &error) && bytes < 0x1p62;
    return is_limit ? unless_zero(bytes) : NAN;
}

static void fill_sizes(const struct reading *reading, struct vm *vm) {
    const struct hsperf *perf = reading->perf;
    struct vm_row *row = &vm->row;
    double *used = vm->detail.used_bytes, *committed = vm->detail.committed_bytes;
    for (int space = VMC_EDEN; space <= VMC_OLD; space++)
        used[space] = committed[space] = 0;
    add_space(reading, YOUNG, 0, VMC_EDEN, &vm->detail);
    add_space(reading, YOUNG, 1, VMC_SURVIVOR, &vm->detail);
    add_space(reading, YOUNG, 2, VMC_SURVIVOR, &vm->detail);
    add_space(reading, OLD, 0, VMC_OLD, &vm->detail);
    /* Counters that only a GC updates stay 0 until the first. */
    row->heap_used_bytes = unless_zero(used[VMC_EDEN] + used[VMC_SURVIVOR] + used[VMC_OLD]);
    row->heap_committed_bytes =
        unless_zero(reading->collector->kind == COLLECTOR_SHENANDOAH
                        ? hsperf_number(perf, "sun.gc.generation.1.capacity")
                        : committed[VMC_EDEN] + committed[VMC_SURVIVOR] + committed[VMC_OLD]);
    for (int space = VMC_EDEN; space <= VMC_OLD; space++) {
        if (!shows_spaces(reading) || isnan(row->heap_used_bytes))
            used[space] = NAN;
        if (!shows_spaces(reading))
            committed[space] = NAN;
    }

    /* Collectors without contiguous spaces give the whole heap as each generation's maximum. */
    double old_max = unless_zero(unpadded(hsperf_number(perf, "sun.gc.generation.1.maxCapacity")));
    row->heap_max_bytes = row->old_max_bytes = reading->collector->name ? old_max : NAN;
    if (reading->collector->has_contiguous_spaces)
        row->heap_max_bytes += hsperf_number(perf, "sun.gc.generation.0.maxCapacity");

    bool is_fresh = row->pauses != 0;
    row->meta_used_bytes = used[VMC_META] =
        is_fresh ? unless_zero(hsperf_number(perf, "sun.gc.metaspace.used")) : NAN;
    committed[VMC_META] =
        is_fresh ? unless_zero(hsperf_number(perf, "sun.gc.metaspace.capacity")) : NAN;
    row->meta_max_bytes = metaspace_limit(perf);
    row->class_space_bytes =
        is_fresh ? unless_zero(hsperf_number(perf, "sun.gc.compressedclassspace.used")) : NAN;
    row->classes_unloaded = hsperf_number(perf, "java.cls.unloadedClasses") +
                            hsperf_number(perf, "java.cls.sharedUnloadedClasses");
    row->classes_loaded =
        unless_zero(hsperf_number(perf, "java.cls.loadedClasses") +
                    hsperf_number(perf, "java.cls.sharedLoadedClasses") - row->classes_unloaded);
    row->java_threads = unless_zero(hsperf_number(perf, "java.threads.live"));
    row->young_max_bytes = reading->collector->has_contiguous_spaces
                               ? unless_zero(hsperf_number(perf, "sun.gc.generation.0.maxCapacity"))
                               : NAN;
}

/* HotSpot resets the cause only after it has updated the sizes. */
static bool has_settled_sizes(const struct reading *reading, const struct vm_row *row) {
    return shows_spaces(reading) && !(row->pause_running_us > 0) &&
           text_equals(hsperf_text(reading->perf, "sun.gc.cause"), "No GC");
}

static void follow_old_generation(const struct reading *reading, struct counters_state *state,
                                  struct vm *vm) {
    const struct tally *tallies = reading->tallies;
    if (!has_settled_sizes(reading, &vm->row) || isnan(vm->detail.used_bytes[VMC_OLD]))
        return;
    /* Where the counters cannot tell a full GC from a marking's pauses, each may be a marking. */
    bool knows_full = !isnan(vm->row.full_cycles);
    struct old_reading old = {.young_gcs = tallies[YOUNG].pauses,
                              .full_gcs = knows_full ? tallies[FULL].pauses : 0,
                              .markings = floor(tallies[knows_full ? CONCURRENT : FULL].pauses / 2),
                              .old_bytes = vm->detail.used_bytes[VMC_OLD]};
    old.was_full = old.full_gcs > 0 && tallies[FULL].exit_ms >= tallies[YOUNG].exit_ms;
    old_floor_add(&state->old_floor, &old, &vm->row);
}

/* No counter has eden's use before a GC. But what it had free then was too little for the failed
 * allocation, so all of it that was no TLAB counts. */
static void sample_large_alloc(const struct reading *reading, struct counters_state *state,
                               struct vm *vm) {
    if (!reading->collector->has_contiguous_spaces || !has_settled_sizes(reading, &vm->row))
        return;
    const struct tally *young = &reading->tallies[YOUNG];
    double gcs = young->pauses - state->young_gcs, eden = vm->detail.committed_bytes[VMC_EDEN];
    double words = hsperf_number(reading->perf, LARGE_ALLOC_TLAB_COUNTER);
    double tlabs = hsperf_number(reading->perf, LARGE_ALLOC_FILLS_COUNTER);
    double objects = hsperf_number(reading->perf, LARGE_ALLOC_OUTSIDE_COUNTER);
    /* Parallel resizes eden after a GC. */
    bool knows_eden = gcs == 1 || (gcs > 1 && eden == state->eden_bytes);
    if (knows_eden && state->eden_bytes > 0 && words > 0 && objects >= 0 && tlabs >= 0 &&
        state->eden_bytes + words + tlabs + objects < 0x1p56 &&
        young->exit_ms > reading->tallies[FULL].exit_ms &&
        text_equals(hsperf_text(reading->perf, "sun.gc.lastCause"), CAUSE_ALLOCATION_FAILURE)) {
        if (isnan(vm->row.peak_large_alloc_bytes))
            state->large_alloc.usual_bytes = LARGE_ALLOC_FIRST_USUAL_BYTES;
        struct allocated allocated = {.bytes = (uint64_t)state->eden_bytes,
                                      .tlab_words = (uint64_t)words,
                                      .tlabs = (uint64_t)tlabs,
                                      .outside_objects = (uint64_t)objects,
                                      .eden_bytes = (uint64_t)state->eden_bytes};
        vm->row.peak_large_alloc_bytes =
            fmax(vm->row.peak_large_alloc_bytes,
                 (double)large_alloc_estimate(&state->large_alloc, &allocated));
    }
    state->young_gcs = young->pauses;
    state->eden_bytes = eden;
}

/* Another cause weighs double. Returns whether the cause prevails. */
static bool vote(int *votes, bool is_that_cause) {
    enum {
        ENOUGH_VOTES = 3,
        MOST_VOTES = 8
    };
    *votes = is_that_cause ? MIN(*votes + 1, MOST_VOTES) : MAX(*votes - 2, 0);
    return *votes >= ENOUGH_VOTES;
}

static void sample_cause(const struct reading *reading, bool was_full, struct counters_state *state,
                         struct activity *activity) {
    const char *cause = hsperf_text(reading->perf, "sun.gc.lastCause");
    if (was_full)
        activity->seems_explicit =
            vote(&state->explicit_votes, text_equals(cause, CAUSE_SYSTEM_GC));
    else
        activity->seems_humongous =
            vote(&state->humongous_votes, text_equals(cause, CAUSE_HUMONGOUS));
}

/* Between GCs the spaces only fill, so their current use is an upper bound on what the latest GC
 * left. */
static void sample_live_data(const struct reading *reading, struct counters_state *state,
                             struct vm *vm) {
    const struct vm_row *row = &vm->row;
    const struct tally *young = &reading->tallies[YOUNG], *full = &reading->tallies[FULL];
    if (!has_settled_sizes(reading, row) || !(row->pauses > state->pauses))
        return;
    const double *used = vm->detail.used_bytes;
    bool was_young = young->exit_ms > full->exit_ms;
    bool was_full = !was_young && row->full_cycles > state->full_cycles;
    sample_cause(reading, was_full, state, &vm->activity);
    /* Except on G1, a full GC leaves in eden what does not fit in the old generation. */
    bool emptied_eden = was_young || reading->collector->kind == COLLECTOR_G1;
    double ago_ms = fmax(0, age_ms(reading, row) - (was_young ? young : full)->entry_ms);
    struct vm_row sample = {.live_time = round(row->time - ago_ms),
                            .live_bytes =
                                row->heap_used_bytes - (emptied_eden ? used[VMC_EDEN] : 0),
                            .live_basis = BASIS_UNKNOWN,
                            .old_after_gc_bytes = NAN};
    /* If the old generation has shrunk, an old collection ran unseen and left no more than this. */
    if (was_full || used[VMC_OLD] < state->old_bytes)
        sample.old_after_gc_bytes = state->old_bytes = used[VMC_OLD];
    /* Mixed GCs or a sweep follow a marking, and the counters do not show what they leave. */
    else if (row->full_cycles > state->full_cycles ||
             vm->detail.concurrent_cycles > state->markings)
        vm->live.latest_old = (struct live_sample){NAN, NAN, NAN, false};
    live_add_snapshot(&vm->live, &sample);
    state->pauses = row->pauses;
    state->full_cycles = row->full_cycles;
    state->markings = vm->detail.concurrent_cycles;
}

void counters_fill(const struct hsperf *perf, struct counters_state *state, struct vm *vm) {
    struct vm_row *row = &vm->row;
    struct reading reading = {
        .perf = perf, .has_concurrent_counter = hsperf_text(perf, "sun.gc.collector.2.name")};
    read_tallies(&reading);
    reading.collector = collector_of_kind(find_collector(&reading));
    const char *version = hsperf_text(perf, "java.property.java.vm.version");
    if (version)
        row->version =
            texts_intern(&vm->texts, java_release_parse(version, strlen(version)).text, SIZE_MAX);
    if (reading.collector->name)
        row->collector = reading.collector->name;
    fill_pauses(&reading, vm);
    fill_safepoints(&reading, vm);
    fill_sizes(&reading, vm);
    if (!perf->count) {
        live_reset(&vm->live);
        *state = (struct counters_state){0};
        row->old_collections = row->after_old_gc_bytes = NAN;
    }
    sample_live_data(&reading, state, vm);
    follow_old_generation(&reading, state, vm);
    sample_large_alloc(&reading, state, vm);
    row->after_gc_bytes = row->pauses == state->pauses ? vm->live.latest_cycle.heap_bytes : NAN;
}
