#include "stack_trace.h"

#include "channel.h"
#include "common/util/hash.h"
#include "session.h"
#include "switch_lock.h"

#include <stdatomic.h>
#include <sys/mman.h>

_Static_assert(sizeof(jvmtiFrameInfo) == sizeof(struct wire_frame), "frames are sent as they are");

enum {
    CACHE_SLOTS = 1 << 16,
    CACHE_WAYS = 4,
    /* A longer line number table would not fit in a record. */
    MAX_LINES = 16 << 10
};

/* A lock-free cache of the methods that were sent. An evicted method is simply sent again. */
static _Atomic(jmethodID) *sent_methods;

bool stack_trace_start(void) {
    return switch_lock_init() &&
           (sent_methods = session_mmap(CACHE_SLOTS * sizeof *sent_methods)) &&
           session_add_capabilities(
               &(jvmtiCapabilities){.can_get_line_numbers = 1, .can_get_source_file_name = 1},
               "report line numbers");
}

void stack_trace_stop(void) {
    if (sent_methods)
        munmap(sent_methods, CACHE_SLOTS * sizeof *sent_methods);
    sent_methods = NULL;
}

/* Converts the table to wire_lines in place. */
static struct part pack_lines(jvmtiLineNumberEntry *table, size_t count) {
    for (size_t i = 0; i < count; i++) {
        struct wire_line line = {(uint16_t)table[i].start_location, (uint16_t)table[i].line_number};
        memcpy((char *)table + i * sizeof line, &line, sizeof line);
    }
    return (struct part){table, count * sizeof(struct wire_line)};
}

static bool post_method(JNIEnv *jni, jmethodID method) {
    char *class_name = NULL, *name = NULL, *file = NULL;
    jvmtiLineNumberEntry *lines = NULL;
    jint line_count = 0;
    jclass class;
    if (!JVMTI(GetMethodDeclaringClass, method, &class)) {
        JVMTI(GetClassSignature, class, &class_name, NULL);
        JVMTI(GetSourceFileName, class, &file);
        JVMTI(GetMethodName, method, &name, NULL, NULL);
        if (JVMTI(GetLineNumberTable, method, &line_count, &lines) || line_count > MAX_LINES)
            line_count = 0;
        (*jni)->DeleteLocalRef(jni, class);
    }
    struct wire_method record = {(uintptr_t)method, (uint64_t)line_count};
    bool is_posted =
        CHANNEL_POST(WIRE_METHOD, {&record, sizeof record}, pack_lines(lines, (size_t)line_count),
                     channel_string(class_name), channel_string(name), channel_string(file));
    session_deallocate(class_name);
    session_deallocate(name);
    session_deallocate(file);
    session_deallocate(lines);
    return is_posted;
}

/* Returns the slot that holds the method, or else the one that it should take. */
static _Atomic(jmethodID) *find_slot(jmethodID method) {
    size_t first = hash_checksum(&method, sizeof(jmethodID));
    for (size_t way = 0;; way++) {
        _Atomic(jmethodID) *slot = &sent_methods[(first + way) % CACHE_SLOTS];
        jmethodID cached = *slot;
        if (cached == method || !cached || way == CACHE_WAYS - 1)
            return slot;
    }
}

bool stack_trace_is_method_sent(jmethodID method) {
    return *find_slot(method) == method;
}

bool stack_trace_send_method(JNIEnv *jni, jmethodID method) {
    if (stack_trace_is_method_sent(method))
        return true;
    /* Cache it only once it is queued, so that another thread's stack cannot overtake it. */
    if (!post_method(jni, method))
        return false;
    *find_slot(method) = method;
    return true;
}

int stack_trace_capture(JNIEnv *jni, jthread self, jvmtiFrameInfo *frames) {
    jint count;
    /* Given a NULL thread, JDK 21 waits for all virtual threads to finish switching, and a switch
     * may need a monitor that this thread holds (JDK-8311218). */
    if (!self || switch_lock_may_be_held(jni) ||
        JVMTI(GetStackTrace, self, 0, (jint)session.request.depth, frames, &count))
        return 0;
    /* Send the methods now, while being on this stack keeps their classes loaded. */
    for (jint i = 0; i < count; i++)
        if (!stack_trace_send_method(jni, frames[i].method))
            return -1;
    return count;
}
