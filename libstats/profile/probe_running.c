#include "probe_running.h"

#include "class_instructions.h"
#include "libjvm.h"
#include "line.h"

#include <poll.h>

enum {
    /* Few, since the JVM stands still while it reads them. */
    FRAMES = 8,
    /* A main loop is not deeper than this. */
    LOOP_FRAMES = 64,
    WATCHED_THREADS = 8,
    LOOKS = 12,
    NAP_MS = 7
};

static bool is_of_class(const struct probe_targets *targets, jmethodID method) {
    jvmtiEnv *jvmti = session.jvmti;
    jclass class;
    char *signature = NULL;
    if ((*jvmti)->GetMethodDeclaringClass(jvmti, method, &class))
        return false;
    (*jvmti)->GetClassSignature(jvmti, class, &signature, NULL);
    (*session.jni)->DeleteLocalRef(session.jni, class);
    bool is_same = signature && strcmp(signature, targets->signature) == 0;
    session_release(signature);
    return is_same;
}

static bool is_of_the_jdk(jmethodID method) {
    jvmtiEnv *jvmti = session.jvmti;
    jclass class = NULL;
    jobject loader = NULL;
    if (!(*jvmti)->GetMethodDeclaringClass(jvmti, method, &class))
        (*jvmti)->GetClassLoader(jvmti, class, &loader);
    (*session.jni)->DeleteLocalRef(session.jni, class);
    (*session.jni)->DeleteLocalRef(session.jni, loader);
    return !loader;
}

enum place {
    OUTSIDE_LOOPS,
    CALLING_FROM_LOOP,
    COMPUTING_IN_LOOP
};

static enum place place_of(const jvmtiFrameInfo *frame) {
    jint size;
    unsigned char *code;
    if ((*session.jvmti)->GetBytecodes(session.jvmti, frame->method, &size, &code))
        return OUTSIDE_LOOPS;
    enum place place = OUTSIDE_LOOPS;
    if (frame->location >= 0 && frame->location < size &&
        is_in_loop((struct input){code, (size_t)size, false}, (uint32_t)frame->location)) {
        unsigned opcode = code[frame->location];
        bool is_call = opcode >= JVM_OPC_invokevirtual && opcode <= JVM_OPC_invokedynamic;
        place = is_call ? CALLING_FROM_LOOP : COMPUTING_IN_LOOP;
    }
    session_release(code);
    return place;
}

/* The method of the thread's outermost loop, if its own code is running and is of the class. A
 * thread pool's loop does not count, since a task may never return to it. */
static jmethodID running_main_loop(const struct probe_targets *targets, jthread thread) {
    jvmtiFrameInfo frames[LOOP_FRAMES];
    jint count;
    if ((*session.jvmti)->GetStackTrace(session.jvmti, thread, 0, LOOP_FRAMES, frames, &count) ||
        !count || count == LOOP_FRAMES || !is_of_class(targets, frames->method) ||
        place_of(frames) != COMPUTING_IN_LOOP)
        return NULL;
    for (jint i = 1; i < count; i++)
        if (!is_of_the_jdk(frames[i].method) && place_of(&frames[i]) != OUTSIDE_LOOPS)
            return NULL;
    return frames->method;
}

static bool is_computing(const struct probe_targets *targets, const jvmtiStackInfo *thread) {
    for (jint i = 0; thread->state & JVMTI_THREAD_STATE_RUNNABLE && i < thread->frame_count; i++)
        if (is_of_class(targets, thread->frame_buffer[i].method))
            return thread->frame_buffer->location >= 0;
    return false;
}

/* Refuses if a main loop is running in its own code at half of the looks. */
static bool has_no_main_loop(const struct probe_targets *targets, const jvmtiStackInfo *threads,
                             jint count) {
    jthread watched[WATCHED_THREADS];
    int seen[WATCHED_THREADS] = {0}, watching = 0;
    for (jint i = 0; i < count && watching < WATCHED_THREADS; i++)
        if (is_computing(targets, &threads[i]))
            watched[watching++] = threads[i].thread;
    for (int look = 0; watching && look < LOOKS; look++, poll(NULL, 0, NAP_MS))
        for (int i = 0; i < watching; i++) {
            jmethodID loop = running_main_loop(targets, watched[i]);
            char *name;
            if (!loop || ++seen[i] < LOOKS / 2 ||
                (*session.jvmti)->GetMethodName(session.jvmti, loop, &name, NULL, NULL))
                continue;
            session_refuse("use `profile cpu`, probe a method of another class, or add --force",
                           "a thread's main loop, in %.100s of that class, could stay many times "
                           "slower until the thread ends",
                           name);
            session_release(name);
            return false;
        }
    return true;
}

static void report_thread(const struct probe_targets *targets, const jvmtiStackInfo *thread) {
    const jvmtiFrameInfo *frames = thread->frame_buffer;
    if (!(thread->state & JVMTI_THREAD_STATE_RUNNABLE) || !thread->frame_count ||
        frames->location < 0)
        return;
    for (jint i = 0; i < thread->frame_count && is_of_class(targets, frames[i].method); i++) {
        char *name;
        if ((*session.jvmti)->GetMethodName(session.jvmti, frames[i].method, &name, NULL, NULL))
            return;
        bool is_probed = strcmp(name, targets->method) == 0;
        line_post(is_probed ? WIRE_RUNNING_PROBED : WIRE_RUNNING,
                  &(struct part){name, strlen(name) + 1}, 1);
        session_release(name);
    }
}

bool probe_running_allows(const struct probe_targets *targets) {
    JNIEnv *jni = session.jni;
    if ((*jni)->PushLocalFrame(jni, LIBJVM_LOCAL_REFERENCES) != JNI_OK) {
        (*jni)->ExceptionClear(jni);
        return session_refuse("try again", "it has no memory to spare");
    }
    bool is_allowed = true;
    jvmtiStackInfo *threads;
    jint count;
    if (!(*session.jvmti)->GetAllStackTraces(session.jvmti, FRAMES, &threads, &count)) {
        is_allowed = session.request.is_forced || has_no_main_loop(targets, threads, count);
        for (jint i = 0; i < count; i++)
            report_thread(targets, &threads[i]);
        session_release(threads);
    }
    (*jni)->PopLocalFrame(jni, NULL);
    return is_allowed;
}
