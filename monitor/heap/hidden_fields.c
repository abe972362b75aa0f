#include "heap/hidden_fields.h"

#include <limits.h>

#define LANG "java.lang."
#define INVOKE "java.lang.invoke."
#define CONCURRENT "java.util.concurrent."
#define NOW INT_MAX

/* Fields are letters: a size in bytes, R for a reference, P for a native pointer. */
static const struct {
    const char *class;
    int first_release, last_release;
    const char *fields;
} injected[] = {{LANG "Class", 8, 8, "PP44RRR"},
                {LANG "Class", 9, 23, "PP44RRR"},
                {LANG "Class", 24, NOW, "PP44RR"},
                {LANG "ClassLoader", 8, NOW, "P"},
                {LANG "InternalError", 14, NOW, "1"},
                {LANG "Module", 9, NOW, "P"},
                {LANG "StackFrameInfo", 9, NOW, "2"},
                {LANG "String", 17, NOW, "1"},
                {LANG "Thread", 19, NOW, "P412"},
                {LANG "VirtualThread", 24, NOW, "P"},
                {INVOKE "CallSite", 24, NOW, "P8"},
                {INVOKE "MemberName", 8, 8, "PPR"},
                {INVOKE "MemberName", 9, NOW, "P"},
                {INVOKE "MethodHandleNatives$CallSiteContext", 9, NOW, "P8"},
                {INVOKE "ResolvedMethodName", 9, 21, "PR"},
                {INVOKE "ResolvedMethodName", 22, NOW, "P"},
                {"jdk.internal.vm.StackChunk", 19, 23, "R1P4"},
                {"jdk.internal.vm.StackChunk", 24, NOW, "R1P41"}};

/* @Contended, on the class or on one group of its primitive fields. */
static const struct {
    const char *class;
    int first_release, last_release;
    bool is_whole;
    const char *group;
} contended[] = {{LANG "Thread", 8, 18, false, "844"},
                 {CONCURRENT "ConcurrentHashMap$CounterCell", 8, NOW, true, ""},
                 {CONCURRENT "Exchanger$Node", 8, 23, true, ""},
                 {CONCURRENT "Exchanger$Slot", 24, NOW, true, ""},
                 {CONCURRENT "ForkJoinPool", 8, 8, true, ""},
                 {CONCURRENT "ForkJoinPool", 9, 18, false, "8"},
                 {CONCURRENT "ForkJoinPool", 19, NOW, false, "84"},
                 {CONCURRENT "ForkJoinPool$WorkQueue", 8, 16, true, ""},
                 {CONCURRENT "ForkJoinPool$WorkQueue", 17, 18, false, "444"},
                 {CONCURRENT "ForkJoinPool$WorkQueue", 19, 21, false, "44444"},
                 {CONCURRENT "ForkJoinPool$WorkQueue", 22, NOW, false, "444444"},
                 {CONCURRENT "SubmissionPublisher$BufferedSubscription", 9, NOW, true, "84"},
                 {CONCURRENT "atomic.Striped64$Cell", 8, NOW, true, ""}};

static uint32_t *count_of(struct field_counts *counts, unsigned bytes) {
    return bytes ? &counts->primitives[__builtin_ctz(bytes)] : &counts->references;
}

static unsigned bytes_of(char letter, const struct dump *dump) {
    return letter == 'R' ? 0 : letter == 'P' ? dump->id_size : (unsigned)(letter - '0');
}

static void set_apart(struct class_fields *fields, const char *group, const struct dump *dump) {
    for (; *group; group++) {
        uint32_t *plain = count_of(&fields->plain, bytes_of(*group, dump));
        if (*plain) {
            --*plain;
            ++*count_of(&fields->contended, bytes_of(*group, dump));
        }
    }
}

struct class_fields hidden_fields_complete(const struct dump *dump, const struct type *type,
                                           int release) {
    struct class_fields fields = {0};
    for (uint32_t i = 0; i < type->fields.count; i++)
        ++*count_of(&fields.plain, basic_size(dump->fields[type->fields.first + i].basic, 0));
    if (type->loader_id)
        return fields;
    fields.had_fixed_offsets = strcmp(type->name, LANG "ClassLoader") == 0;
    for (size_t i = 0; i < COUNT_OF(injected); i++)
        if (release >= injected[i].first_release && release <= injected[i].last_release &&
            strcmp(type->name, injected[i].class) == 0)
            for (const char *letter = injected[i].fields; *letter; letter++)
                ++*count_of(&fields.plain, bytes_of(*letter, dump));
    for (size_t i = 0; i < COUNT_OF(contended); i++)
        if (release >= contended[i].first_release && release <= contended[i].last_release &&
            strcmp(type->name, contended[i].class) == 0) {
            fields.is_contended = contended[i].is_whole;
            set_apart(&fields, contended[i].group, dump);
        }
    return fields;
}
