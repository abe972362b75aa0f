#include "vthreads.h"

#include "jdk.h"
#include "libjvm.h"
#include "vmstructs.h"
#include "vthreads_reset.h"

#include <string.h>

static struct libjvm libjvm;
static bool can_reset;

/* Returns the address of -XX:VMContinuations, or NULL if this JVM has no such flag. */
static bool *find_continuations_flag(JavaVM *jvm) {
    libjvm = libjvm_open(jvm);
    return (bool *)vmstructs_flag("VMContinuations");
}

static bool is_affected(const bool *continuations) {
    return jdk_running().has_virtual_threads && (!continuations || *continuations);
}

/* A debug build lays out its objects differently, and has assertions on thread states. */
static bool is_known_build(void) {
    const char *build =
        vmstructs_follow(vmstructs_static("Abstract_VM_Version", "_s_internal_vm_info_string"));
    return jdk_running().layout && build && !strstr(build, "debug ");
}

/* Marks an environment that needs no notifications. The value is the same in each of our libraries,
 * and no other agent would store it. */
static const void *idle_tag(JavaVM *jvm) {
    return (const void *)(*jvm)->GetEnv;
}

static jvmtiEnv *mark_idle(JavaVM *jvm, jvmtiEnv *jvmti) {
    if (jvmti)
        (*jvmti)->SetEnvironmentLocalStorage(jvmti, idle_tag(jvm));
    return jvmti;
}

static JNIEnv *current_jni(JavaVM *jvm) {
    JNIEnv *jni;
    return (*jvm)->GetEnv(jvm, (void **)&jni, JNI_VERSION_1_6) == JNI_OK ? jni : NULL;
}

jvmtiEnv *vthreads_get_slow_env(JavaVM *jvm) {
    jvmtiEnv *jvmti;
    return (*jvm)->GetEnv(jvm, (void **)&jvmti, JVMTI_VERSION_1_2) == JNI_OK ? jvmti : NULL;
}

jvmtiEnv *vthreads_get_env_on_load(JavaVM *jvm) {
    bool *continuations = find_continuations_flag(jvm);
    if (!is_affected(continuations))
        return vthreads_get_slow_env(jvm);
    /* What GetEnv makes of the flag differs between releases: JDK 20 can refuse JVMTI for it. */
    if (!continuations || !jdk_running().layout)
        return NULL;
    /* GetEnv leaves the notifications alone in a JVM without virtual threads. No other thread of
     * the JVM exists yet to see the flag change. */
    *continuations = false;
    jvmtiEnv *jvmti = vthreads_get_slow_env(jvm);
    *continuations = true;
    return mark_idle(jvm, jvmti);
}

jvmtiEnv *vthreads_get_env(JavaVM *jvm) {
    if (!is_affected(find_continuations_flag(jvm)))
        return vthreads_get_slow_env(jvm);
    JNIEnv *jni = current_jni(jvm);
    can_reset = can_reset || (is_known_build() && vthreads_reset_init(libjvm.path, libjvm.base));
    if (!jni || !can_reset)
        return NULL;
    return mark_idle(jvm, vthreads_reset_create_env(jni, idle_tag(jvm)));
}

void vthreads_begin_notifications(JavaVM *jvm, jvmtiEnv *jvmti) {
    if (!can_reset)
        return;
    (*jvmti)->SetEnvironmentLocalStorage(jvmti, NULL);
    /* An ordinary GetEnv enables them in HotSpot's own way. */
    jvmtiEnv *temporary = vthreads_get_slow_env(jvm);
    if (temporary)
        (*temporary)->DisposeEnvironment(temporary);
}

void vthreads_end_notifications(JavaVM *jvm, jvmtiEnv *jvmti) {
    JNIEnv *jni = current_jni(jvm);
    if (!jni || !can_reset)
        return;
    mark_idle(jvm, jvmti);
    vthreads_reset_notifications(jni, idle_tag(jvm));
}
