/* The rules on memory that no part of the VM accounts for. */
#include "analysis/rules.h"
#include "analysis/rules/growth_parts.h"
#include "model/runtimes.h"

enum {
    RETAINED_BYTES = 64 << 20,
    RETAINED_PCT = 20,
    /* Memory that malloc keeps does harm once the cgroup is this full. */
    RETENTION_HARMS_PCT = 80
};

static const struct gap gap_malloc = {"malloc could not be read",
                                      "Run `vmctop show memory --vm PID`, which says why."};

static struct trend_point read_native(const struct series_sample *sample) {
    const double *value = sample->value;
    double known = fmax(value[SERIES_META_USED_BYTES], 0) + fmax(value[SERIES_CODE_USED_BYTES], 0) +
                   fmax(value[SERIES_DIRECT_BYTES], 0);
    struct trend_point offheap = growth_offheap.read(sample);
    return (struct trend_point){.least = offheap.least - known, .most = offheap.most - known};
}

/* Finds growth that neither a known part nor malloc's free memory explains. */
static enum outcome test_rest(const struct vm *vm, struct answer *answer, struct growth *growth) {
    struct quantity rest = *growth_outside_heap(vm);
    if (rest.read == growth_offheap.read)
        rest.read = read_native;
    enum outcome outcome = growth_test(vm, &rest, NAN, answer, growth);
    if (outcome != OUTCOME_FOUND)
        return outcome;
    bool is_retained = vm->row.malloc_free_bytes >= fmax(growth->rise / 2, RETAINED_BYTES) &&
                       vm->row.malloc_bytes < growth->rise / 2;
    return is_retained || growth->per_s <= growth_parts_overhead_per_s(vm) ? OUTCOME_PASSED
                                                                           : OUTCOME_FOUND;
}

/* Without the agent, malloc's memory includes direct buffers. In a runtime that does not measure
 * its heap, it includes the program's own objects. */
static bool can_tell_native(const struct vm *vm) {
    return growth_outside_heap(vm) == &growth_offheap ||
           (!runtime_of_row(&vm->row)->is_jvm && vm->row.heap_committed_bytes > 0);
}

static void describe_malloc(const struct vm_row *row, struct answer *answer) {
    if (!isnan(row->malloc_bytes + row->malloc_free_bytes))
        answer_evidence(answer, "malloc has %s in use, and keeps %s that is free.",
                        BYTES_TEXT(row->malloc_bytes), BYTES_TEXT(row->malloc_free_bytes));
}

static enum outcome judge_native(struct vm *vm, struct answer *answer) {
    const struct vm_row *row = &vm->row;
    if (!growth_applies(row) || !can_tell_native(vm))
        return OUTCOME_NOT_APPLICABLE;
    struct growth growth;
    enum outcome outcome = test_rest(vm, answer, &growth);
    if (outcome != OUTCOME_FOUND)
        return outcome;
    growth_describe(answer, "Native memory outside the VM's own areas", UNIT_BYTES, growth);
    describe_malloc(row, answer);
    if (runtime_of_row(row)->is_jvm)
        answer_advice(answer, "Look for a native library or an unclosed Inflater or Deflater. With "
                              "-XX:NativeMemoryTracking=summary, the JVM shows if it is its own.");
    else
        answer_advice(answer, "Look for buffers that the program keeps, or for a native module "
                              "that leaks.");
    return growth_found(row, answer, "native memory", growth, growth_room_in_memory(row));
}

const struct finding_rule native_growth_rule = {
    .id = "native-growth",
    .meaning = "Memory outside the heap, metaspace, code and direct buffers keeps growing, as when "
               "native code leaks.",
    .method = "That rest [keeps growing](growth.md), faster than new threads or classes explain, "
              "and is not memory that malloc merely keeps.",
    .judge = judge_native};

static enum outcome judge_rss(struct vm *vm, struct answer *answer) {
    const struct vm_row *row = &vm->row;
    if (!growth_applies(row) || can_tell_native(vm))
        return OUTCOME_NOT_APPLICABLE;
    struct growth growth;
    enum outcome outcome = test_rest(vm, answer, &growth);
    if (outcome != OUTCOME_FOUND)
        return outcome;
    bool is_jvm = runtime_of_row(row)->is_jvm;
    growth_describe(answer,
                    is_jvm ? "Memory beyond what the heap and the JVM itself can explain"
                           : "The process's own memory",
                    UNIT_BYTES, growth);
    describe_malloc(row, answer);
    if (is_jvm && row->malloc_bytes >= growth.rise / 2)
        answer_advice(answer,
                      "Load the agent with `vmctop attach %s`. It tells whether malloc's "
                      "blocks are direct buffers, or those of a native library.",
                      answer_pid(row).text);
    else if (is_jvm)
        answer_advice(answer, "See which part grows with `vmctop show memory`.");
    else
        answer_advice(answer, "Compare two snapshots from the runtime's memory profiler, such as "
                              "Python's tracemalloc.");
    return growth_found(row, answer, "RSS", growth, growth_room_in_memory(row));
}

const struct finding_rule rss_growth_rule = {
    .id = "rss-growth",
    .meaning = "The process keeps growing, and its figures do not show in which part. This is how "
               "a leak in CPython shows, or a native one in a JVM with no agent.",
    .method = "Anonymous and swapped memory beyond the committed heap [keeps growing](growth.md).",
    .judge = judge_rss};

static enum outcome judge_retention(struct vm *vm, struct answer *answer) {
    const struct vm_row *row = &vm->row;
    if (vm_row_is_dead(row))
        return OUTCOME_NOT_APPLICABLE;
    /* The source looks at malloc only in a process that has enough unexplained memory. */
    if (isnan(row->malloc_free_bytes) && vm->memory.unknown_why)
        return answer_unchecked(answer, &gap_malloc);
    double share_pct = percent(row->malloc_free_bytes, row->rss_bytes);
    if (!(row->malloc_free_bytes >= RETAINED_BYTES && share_pct >= RETAINED_PCT))
        return OUTCOME_PASSED;
    describe_malloc(row, answer);
    answer_evidence(answer, "The free part is %.0f%% of an RSS of %s. It is no leak.", share_pct,
                    BYTES_TEXT(row->rss_bytes));
    if (runtime_of_row(row)->is_jvm)
        answer_advice(answer,
                      "Give it back with `jcmd %s System.trim_native_heap`. On a JDK "
                      "without that command, restart with MALLOC_ARENA_MAX=2.",
                      answer_pid(row).text);
    else
        answer_advice(answer, "Have the program call malloc_trim(0) after its peaks.");
    struct room room = growth_room_in_cgroup(row);
    bool harms = percent(room.limit - room.bytes, room.limit) >= RETENTION_HARMS_PCT &&
                 row->malloc_free_bytes > room.bytes;
    return answer_found(answer, harms ? SEVERITY_WARNING : SEVERITY_INFO, NAN,
                        "malloc keeps %s that is free", BYTES_TEXT(row->malloc_free_bytes));
}

const struct finding_rule malloc_retention_rule = {
    .id = "malloc-retention",
    .meaning = "The program has freed memory that malloc has not given back to the system. RSS is "
               "high, but nothing leaks.",
    .method = "glibc's free lists hold at least 64 MiB of resident memory, and 20% of RSS. It is a "
              "warning if the cgroup is 80% full and has less room left than that.",
    .judge = judge_retention};
