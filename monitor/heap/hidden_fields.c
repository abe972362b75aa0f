#include "heap/hidden_fields.h"

#include <limits.h>

#define LANG "java.lang."
#define INVOKE "java.lang.invoke."
#define CONCURRENT "java.util.concurrent."
#define LATEST INT_MAX

/* Each character is a field: its size in bytes, R for a reference, or P for a native pointer. */
static const struct {
    const char *class;
    int first_release, last_release;
    const char *fields;
} injected[] = {{LANG "Class", 8, 8, "PP44RRR"},
                {LANG "Class", 9, 23, "PP44RRR"},
                {LANG "Class", 24, LATEST, "PP44RR"},
                {LANG "ClassLoader", 8, LATEST, "P"},
                {LANG "InternalError", 14, LATEST, "1"},
                {LANG "Module", 9, LATEST, "P"},
                {LANG "StackFrameInfo", 9, LATEST, "2"},
                {LANG "String", 17, LATEST, "1"},
                {LANG "Thread", 19, 20, "P2"},
                {LANG "Thread", 21, LATEST, "P412"},
                {LANG "VirtualThread", 24, LATEST, "P"},
                {INVOKE "CallSite", 24, LATEST, "P8"},
                {INVOKE "MemberName", 8, 8, "PPR"},
                {INVOKE "MemberName", 9, LATEST, "P"},
                {INVOKE "MethodHandleNatives$CallSiteContext", 9, LATEST, "P8"},
                {INVOKE "ResolvedMethodName", 9, 21, "PR"},
                {INVOKE "ResolvedMethodName", 22, LATEST, "P"},
                {"jdk.internal.vm.StackChunk", 19, 23, "R1P4"},
                {"jdk.internal.vm.StackChunk", 24, LATEST, "R1P41"}};

/* These have @Contended on the whole class, or on one group of primitive fields. */
static const struct {
    const char *class;
    int first_release, last_release;
    bool is_whole;
    const char *group;
} contended[] = {{LANG "Thread", 8, 18, false, "844"},
                 {CONCURRENT "ConcurrentHashMap$CounterCell", 8, LATEST, true, ""},
                 {CONCURRENT "Exchanger$Node", 8, 23, true, ""},
                 {CONCURRENT "Exchanger$Slot", 24, LATEST, true, ""},
                 {CONCURRENT "ForkJoinPool", 8, 8, true, ""},
                 {CONCURRENT "ForkJoinPool", 9, 18, false, "8"},
                 {CONCURRENT "ForkJoinPool", 19, LATEST, false, "84"},
                 {CONCURRENT "ForkJoinPool$WorkQueue", 8, 16, true, ""},
                 {CONCURRENT "ForkJoinPool$WorkQueue", 17, 18, false, "444"},
                 {CONCURRENT "ForkJoinPool$WorkQueue", 19, 21, false, "44444"},
                 {CONCURRENT "ForkJoinPool$WorkQueue", 22, LATEST, false, "444444"},
                 {CONCURRENT "SubmissionPublisher$BufferedSubscription", 9, LATEST, true, "84"},
                 {CONCURRENT "atomic.Striped64$Cell", 8, LATEST, true, ""}};

static uint32_t *counter_for(struct field_counts *counts, unsigned bytes) {
    return bytes ? &counts->primitives[__builtin_ctz(bytes)] : &counts->references;
}

static unsigned field_bytes(char letter, const struct hprof *dump) {
    return letter == 'R' ? 0 : letter == 'P' ? dump->id_size : (unsigned)(letter - '0');
}

static void move_to_contended(struct class_fields *fields, const char *group,
                              const struct hprof *dump) {
    for (; *group; group++) {
        uint32_t *plain = counter_for(&fields->plain, field_bytes(*group, dump));
        if (*plain) {
            --*plain;
            ++*counter_for(&fields->contended, field_bytes(*group, dump));
        }
    }
}

struct class_fields hidden_fields_count(const struct hprof *dump, const struct hprof_type *type,
                                        int release) {
    struct class_fields fields = {0};
    for (uint32_t i = 0; i < type->fields.count; i++)
        ++*counter_for(&fields.plain, basic_size(dump->fields[type->fields.first + i].basic, 0));
    if (type->loader_id)
        return fields;
    fields.had_fixed_offsets = strcmp(type->name, LANG "ClassLoader") == 0;
    for (size_t i = 0; i < COUNT_OF(injected); i++)
        if (release >= injected[i].first_release && release <= injected[i].last_release &&
            strcmp(type->name, injected[i].class) == 0)
            for (const char *letter = injected[i].fields; *letter; letter++)
                ++*counter_for(&fields.plain, field_bytes(*letter, dump));
    for (size_t i = 0; i < COUNT_OF(contended); i++)
        if (release >= contended[i].first_release && release <= contended[i].last_release &&
            strcmp(type->name, contended[i].class) == 0) {
            fields.is_contended = contended[i].is_whole;
            move_to_contended(&fields, contended[i].group, dump);
        }
    return fields;
}
