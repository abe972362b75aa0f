/* The rules on the parts outside the heap that a VM counts itself: metaspace, direct buffers and
 * threads. */
#include "analysis/rules/growth_parts.h"

#include "analysis/episode.h"
#include "analysis/rules.h"
#include "analysis/thresholds.h"
#include "model/runtimes.h"

enum {
    /* A part is full if it stays this high for this long. The limit on metaspace applies to whole
     * chunks, so the bytes in use never reach it. */
    FULL_FOR_MS = 5000,
    METASPACE_FULL_PCT = 90,
    METASPACE_COMMITTED_FULL_PCT = 98,
    DIRECT_FULL_PCT = 97,
    /* With large buffers the limit bites earlier. The JVM then calls System.gc() at each try. */
    DIRECT_REFUSING_PCT = 80
};

static struct trend_point read_metaspace(const struct series_sample *sample) {
    return (struct trend_point){.least = sample->value[SERIES_META_USED_BYTES], .most = NAN};
}

static struct trend_point read_direct(const struct series_sample *sample) {
    return (struct trend_point){.least = sample->value[SERIES_DIRECT_BYTES],
                                .most = sample->value[SERIES_DIRECT_PEAK_BYTES]};
}

/* A JVM starts its own threads only as it needs them, which is no growth of the program's. */
static struct trend_point read_threads(const struct series_sample *sample) {
    const double *value = sample->value;
    double all = value[SERIES_THREADS], swing = value[SERIES_THREADS_PEAK] - all;
    double own = isnan(value[SERIES_JAVA_THREADS]) ? all : value[SERIES_JAVA_THREADS];
    return (struct trend_point){.least = own, .most = own + swing};
}

static struct trend_point read_all_threads(const struct series_sample *sample) {
    return (struct trend_point){.least = sample->value[SERIES_THREADS],
                                .most = sample->value[SERIES_THREADS_PEAK]};
}

static const struct quantity metaspace = {read_metaspace, 8 << 20, 16 << 20};
static const struct quantity direct = {read_direct, 8 << 20, 16 << 20};
static const struct quantity program_threads = {read_threads, 30, 60};
static const struct quantity all_threads = {read_all_threads, 100, 200};

/* Returns the least that a value has been of late. A recording may have only one sample of that. */
static double recent_floor(const struct vm *vm, enum vmc_series_value value) {
    return series_least(vm_series(vm), value, vm->row.last_seen - FULL_FOR_MS, INFINITY);
}

/* Returns how much a value has changed during the growth. */
static double change_during(const struct vm *vm, enum vmc_series_value value,
                            struct growth growth) {
    return series_rise(vm_series(vm), value, growth.span_ms).amount;
}

static enum outcome found_full(struct answer *answer, const char *label, double used, double limit,
                               struct growth growth) {
    return answer_found(answer, SEVERITY_CRITICAL, growth.per_s > 0 ? growth_since(growth) : NAN,
                        "%s %.0f%% full: %s of %s", label, percent(used, limit), BYTES_TEXT(used),
                        BYTES_TEXT(limit));
}

static struct room room_for_classes(const struct vm_row *row) {
    struct room own = {row->meta_max_bytes - row->meta_used_bytes, row->meta_max_bytes,
                       "MaxMetaspaceSize"};
    /* The class space takes a steady share of what metaspace grows by. */
    double share = row->class_space_bytes > 0 ? row->class_space_bytes / row->meta_used_bytes : NAN;
    struct room classes = {(row->class_space_max_bytes - row->class_space_bytes) / share,
                           row->class_space_max_bytes, "CompressedClassSpaceSize"};
    return growth_nearer(growth_nearer(own, classes), growth_room_in_memory(row));
}

/* Many small class loaders can waste half of what is committed. */
static bool refuses_classes(const struct vm *vm) {
    double committed_pct = percent(vm->detail.committed_bytes[VMC_META], vm->row.meta_max_bytes);
    if (!(committed_pct >= METASPACE_COMMITTED_FULL_PCT))
        return false;
    struct period period = period_latest(vm, SHORT_PERIOD_S), half = period_later_half(&period);
    return period_rise(&half, SERIES_FULL_CYCLES) >= REPEATED_GCS &&
           period_rise(&half, SERIES_CLASSES_UNLOADED) == 0;
}

static enum outcome judge_metaspace(struct vm *vm, struct answer *answer) {
    const struct vm_row *row = &vm->row;
    if (!runtime_of_row(row)->is_jvm || !growth_applies(row))
        return OUTCOME_NOT_APPLICABLE;
    struct growth growth;
    double limit = row->meta_max_bytes, used = recent_floor(vm, SERIES_META_USED_BYTES);
    enum outcome outcome = growth_test(vm, &metaspace, limit, answer, &growth);
    if (refuses_classes(vm))
        used = vm->detail.committed_bytes[VMC_META];
    bool is_full = !growth_has_ended(row) && percent(used, limit) >= METASPACE_FULL_PCT;
    if (outcome != OUTCOME_FOUND && !is_full)
        return outcome;
    if (outcome == OUTCOME_FOUND) {
        double added = change_during(vm, SERIES_CLASSES_LOADED, growth);
        double unloaded = change_during(vm, SERIES_CLASSES_UNLOADED, growth);
        growth_describe(answer, "Metaspace", UNIT_BYTES, growth);
        if (!isnan(added + unloaded))
            answer_evidence(answer, "The VM has %.0f more classes, and unloaded %.0f.", added,
                            unloaded);
        answer_advice(answer,
                      "Find the class loaders that pile up, and what keeps them, with "
                      "`vmctop heap suspects %s`, which pauses the JVM for a dump.",
                      answer_pid(&vm->row).text);
    } else {
        answer_advice(answer,
                      "Restart with -XX:MaxMetaspaceSize=%.0fm. If that fills too, class "
                      "loaders leak.",
                      ceil(2 * limit / (1 << 20)));
    }
    if (!is_full)
        return growth_found(row, answer, "metaspace", growth, room_for_classes(row));
    answer_evidence(answer, "Classes take %s, and MaxMetaspaceSize is %s.", BYTES_TEXT(used),
                    BYTES_TEXT(limit));
    return found_full(answer, "metaspace", used, limit, growth);
}

const struct finding_rule metaspace_growth_rule = {
    .id = "metaspace-growth",
    .meaning = "The JVM keeps loading classes that it does not unload, as when class loaders leak.",
    .method =
        "Metaspace in use [keeps growing](growth.md), or has been at 90% of "
        "`-XX:MaxMetaspaceSize` for 5 s. It is full too if 98% is committed, and three full GCs "
        "in the last 30 s unloaded no class.",
    .judge = judge_metaspace};

static enum outcome judge_direct(struct vm *vm, struct answer *answer) {
    const struct vm_row *row = &vm->row;
    if (!runtime_of_row(row)->is_jvm || !growth_applies(row))
        return OUTCOME_NOT_APPLICABLE;
    struct growth growth;
    double limit = row->direct_max_bytes, used = recent_floor(vm, SERIES_DIRECT_BYTES);
    enum outcome outcome = growth_test(vm, &direct, limit, answer, &growth);
    bool is_refusing = row->window_explicit_cycles >= REPEATED_GCS;
    bool is_full = !vm_row_is_dead(row) &&
                   percent(used, limit) >= (is_refusing ? DIRECT_REFUSING_PCT : DIRECT_FULL_PCT);
    if (outcome != OUTCOME_FOUND && !is_full)
        return outcome;
    if (outcome == OUTCOME_FOUND)
        growth_describe(answer, "Memory in direct buffers", UNIT_BYTES, growth);
    answer_advice(answer,
                  "Find what holds the buffers with `vmctop heap chains %s --class "
                  "java.nio.DirectByteBuffer`.",
                  answer_pid(row).text);
    if (!is_full) {
        struct room own = {limit - row->direct_bytes, limit, "MaxDirectMemorySize"};
        return growth_found(row, answer, "direct buffers", growth,
                            growth_nearer(own, growth_room_in_memory(row)));
    }
    answer_evidence(answer, "Direct buffers take %s, and MaxDirectMemorySize is %s.",
                    BYTES_TEXT(used), BYTES_TEXT(limit));
    if (is_refusing)
        answer_evidence(answer, "%.0f System.gc() calls in %s have not made room.",
                        row->window_explicit_cycles, SECONDS_TEXT(row->window_s));
    return found_full(answer, "direct buffers", used, limit, growth);
}

const struct finding_rule direct_growth_rule = {
    .id = "direct-growth",
    .meaning = "Direct buffers pile up. At their limit the JVM calls `System.gc()`, and then "
               "throws an OutOfMemoryError.",
    .method = "Their memory [keeps growing](growth.md), or has been at 97% of "
              "`-XX:MaxDirectMemorySize` for 5 s. With three recent `System.gc()` calls, 80% is "
              "enough.",
    .judge = judge_direct};

static enum outcome test_threads(const struct vm *vm, struct answer *answer,
                                 struct growth *growth) {
    enum outcome outcome = growth_test(vm, &program_threads, NAN, answer, growth);
    /* A native library can leak threads that the JVM does not know. */
    return outcome == OUTCOME_PASSED ? growth_test(vm, &all_threads, NAN, answer, growth) : outcome;
}

/* Adds the forecast to the evidence. Threads run into their own limit, or fill the memory. */
static double forecast_threads(const struct vm *vm, struct growth growth, struct answer *answer) {
    const struct thread_names *names = &vm->thread_names;
    if (vm_row_is_dead(&vm->row))
        return NAN;
    struct room room = growth_room_in_memory(&vm->row);
    struct growth memory;
    bool takes_memory =
        growth_test(vm, growth_outside_heap(vm), NAN, answer, &memory) == OUTCOME_FOUND;
    double by_memory = takes_memory ? room.bytes / memory.per_s : NAN;
    double by_count = names->limit > 0 ? (names->limit - vm->row.threads) / growth.per_s : NAN;
    double seconds = fmin(by_memory, by_count);
    if (isnan(seconds))
        return NAN;
    if (seconds == by_count)
        answer_evidence(answer, "At this rate they reach the limit of %.0f tasks in %s.",
                        names->limit, SECONDS_TEXT(fmax(seconds, 0)));
    else
        answer_evidence(answer, "At this rate the process reaches %s of %s in %s.", room.name,
                        BYTES_TEXT(room.limit), SECONDS_TEXT(fmax(seconds, 0)));
    return fmax(seconds, 0);
}

static enum outcome judge_threads(struct vm *vm, struct answer *answer) {
    const struct thread_names *names = &vm->thread_names;
    if (!growth_applies(&vm->row))
        return OUTCOME_NOT_APPLICABLE;
    struct growth growth;
    enum outcome outcome = test_threads(vm, answer, &growth);
    if (outcome != OUTCOME_FOUND)
        return outcome;
    growth_describe(answer, "The number of threads", UNIT_COUNT, growth);
    if (*names->prefix)
        answer_evidence(answer, "%.0f of %.0f have a name that begins with \"%s\".",
                        names->with_prefix, names->threads, names->prefix);
    double seconds = forecast_threads(vm, growth, answer);
    answer_advice(answer, "Find the code that starts these threads, and have it reuse one pool or "
                          "shut its pools down.");
    return answer_found(answer, growth_severity(&vm->row, growth, seconds, GROWTH_OUTSIDE_HEAP),
                        growth_since(growth), "threads %s%s%s%s",
                        growth_rate_text(UNIT_COUNT, growth.per_s).text, *names->prefix ? ": " : "",
                        names->prefix, *names->prefix ? "*" : "");
}

const struct finding_rule thread_growth_rule = {
    .id = "thread-growth",
    .meaning = "The program keeps starting threads that do not end.",
    .method = "Their number [keeps growing](growth.md). The severity follows the time until they "
              "reach the limit on tasks or fill the memory. The evidence gives the commonest "
              "prefix of their names.",
    .judge = judge_threads};

double growth_parts_overhead_per_s(const struct vm *vm) {
    /* Upper estimates: the touched stack and the buffers of a thread, and what a class loader and
     * its classes take beside the metaspace that they use. */
    enum {
        THREAD_BYTES = 512 << 10,
        BYTES_PER_METASPACE_BYTE = 1
    };
    struct answer unused;
    struct growth threads, classes;
    test_threads(vm, &unused, &threads);
    growth_test(vm, &metaspace, NAN, &unused, &classes);
    return threads.per_s * THREAD_BYTES + classes.per_s * BYTES_PER_METASPACE_BYTE;
}
