#include "probe_running.h"

#include "libjvm.h"
#include "line.h"

#include <string.h>

enum {
    /* Few, since the JVM stands still while it reads them. */
    FRAMES = 8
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

void probe_running_report(const struct probe_targets *targets) {
    JNIEnv *jni = session.jni;
    if ((*jni)->PushLocalFrame(jni, LIBJVM_LOCAL_REFERENCES) != JNI_OK) {
        (*jni)->ExceptionClear(jni);
        return;
    }
    jvmtiStackInfo *threads;
    jint count;
    if (!(*session.jvmti)->GetAllStackTraces(session.jvmti, FRAMES, &threads, &count)) {
        for (jint i = 0; i < count; i++)
            report_thread(targets, &threads[i]);
        session_release(threads);
    }
    (*jni)->PopLocalFrame(jni, NULL);
}
