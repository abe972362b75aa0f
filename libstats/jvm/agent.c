/* The JVMTI entry points. Whatever fails here, the JVM is told that all is well and runs on. */
#include "gclog.h"
#include "heap.h"
#include "internals.h"
#include "observer.h"
#include "options.h"
#include "pool_link.h"
#include "presence.h"
#include "vmstructs.h"
#include "warn.h"
#include "worker.h"

#include <dlfcn.h>
#include <errno.h>
#include <jvmti.h>
#include <stdlib.h>
#include <string.h>
#include <vmc/segment.h>

static struct agent_options options;
static char option_problem[256];
static Dl_info libjvm;

/* The caller frees it with free_property. NULL if the JVM does not have it. */
static char *get_property(jvmtiEnv *jvmti, const char *key) {
    char *value = NULL;
    return (*jvmti)->GetSystemProperty(jvmti, key, &value) == JVMTI_ERROR_NONE ? value : NULL;
}

static void free_property(jvmtiEnv *jvmti, char *value) {
    (*jvmti)->Deallocate(jvmti, (unsigned char *)value);
}

static void choose_name(jvmtiEnv *jvmti) {
    const char *inherited = getenv("VMC_NAME");
    if (*options.name || (inherited && *inherited))
        return;
    char *command = get_property(jvmti, "sun.java.command");
    char *class_path = get_property(jvmti, "java.class.path");
    options_default_name(command, class_path, options.name, sizeof options.name);
    free_property(jvmti, command);
    free_property(jvmti, class_path);
}

static const char *unless_empty(const char *text) {
    return *text ? text : NULL;
}

static void warn_of_open_failure(int error) {
    const char *segment = vmci_segment_or_default(unless_empty(options.segment));
    if (!vmci_segment_is_valid(segment))
        warn_once("monitoring is off: a segment's name is " VMC_SEGMENT_RULE ", not '%s'", segment);
    else if (error == -ESRCH)
        warn_once("monitoring is off: the group is not in /etc/group; give its number instead");
    else if (error == -EFBIG)
        warn_once("monitoring is off: the file size limit (ulimit -f) is too low");
    else
        warn_once("monitoring is off: cannot create an object in " VMC_SHM_DIR ": %s",
                  strerror(-error));
}

static vmc_vm *open_vm(jvmtiEnv *jvmti, bool is_hotspot, bool sees_cycles) {
    choose_name(jvmti);
    char *version = get_property(jvmti, "java.vm.version");
    struct vmc_options wanted = {.size = sizeof wanted,
                                 .flags = sees_cycles ? 0 : VMC_NO_CYCLES,
                                 .segment = unless_empty(options.segment),
                                 .name = unless_empty(options.name),
                                 .group = unless_empty(options.group),
                                 .runtime = is_hotspot ? "hotspot" : "jvm",
                                 .version = version,
                                 .collector = heap_collector_name(),
                                 .history = options.history};
    vmc_vm *vm;
    int error = vmc_open(&wanted, &vm);
    free_property(jvmti, version);
    if (error)
        warn_of_open_failure(error);
    pool_link_init(vm, wanted.segment, wanted.group);
    return vm;
}

static void enable(jvmtiEnv *jvmti, jvmtiEvent event) {
    (*jvmti)->SetEventNotificationMode(jvmti, JVMTI_ENABLE, event, NULL);
}

static bool start_monitoring(jvmtiEnv *jvmti, JNIEnv *jni) {
    void *library = libjvm.dli_fname ? dlopen(libjvm.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    bool is_hotspot = vmstructs_init(library);
    const struct jdk *jdk = jdk_find(vmstructs_jdk_version());
    counters_init();
    heap_init();
    bool sees_cycles = heap_collector() != COLLECTOR_OTHER;
    vmc_vm *vm = open_vm(jvmti, is_hotspot, sees_cycles);
    if (!vm)
        return false;
    internals_init(jdk, libjvm.dli_fname, libjvm.dli_fbase);
    observer_init(vm);
    /* Before the log: with nobody to read it, that would only grow. */
    int error = worker_start(vm);
    if (error) {
        warn_once("monitoring is off: cannot start a thread: %s", strerror(-error));
        vmc_goodbye(vm);
        return false;
    }
    enable(jvmti, JVMTI_EVENT_VM_DEATH);
    if (*option_problem)
        warn_once("%s", option_problem);
    if (!sees_cycles) {
        warn_once("cycles are not shown: the agent knows only HotSpot's Serial, Parallel and G1");
        return true;
    }
    const char *no_log = gclog_start(jni, library, jdk, options.references);
    if (no_log)
        warn_once("some figures are not shown: %s", no_log);
    enable(jvmti, JVMTI_EVENT_GARBAGE_COLLECTION_FINISH);
    enable(jvmti, JVMTI_EVENT_GARBAGE_COLLECTION_START);
    return true;
}

/* After a failure nothing is left behind, so that an attach can try again. */
static void JNICALL on_vm_init(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread) {
    (void)thread;
    if (start_monitoring(jvmti, jni))
        return;
    (*jvmti)->DisposeEnvironment(jvmti);
    presence_release();
}

static void JNICALL on_pause_start(jvmtiEnv *jvmti) {
    (void)jvmti;
    observer_pause_started();
}

static void JNICALL on_pause_finish(jvmtiEnv *jvmti) {
    (void)jvmti;
    observer_pause_finished();
    worker_wake();
}

static void JNICALL on_vm_death(jvmtiEnv *jvmti, JNIEnv *jni) {
    (void)jvmti;
    (void)jni;
    worker_finish(true);
}

/* Daemon threads can cause GCs after VMDeath, and -XX:+ExitOnOutOfMemoryError skips it. */
__attribute__((destructor)) static void on_process_exit(void) {
    worker_finish(false);
}

static jvmtiEnv *prepare(JavaVM *vm, const char *option_text) {
    options_parse(option_text, &options, option_problem, sizeof option_problem);
    dladdr((void *)(*vm)->GetEnv, &libjvm);
    jvmtiEnv *jvmti;
    jvmtiCapabilities needed = {.can_generate_garbage_collection_events = 1};
    jvmtiEventCallbacks callbacks = {.VMInit = on_vm_init,
                                     .VMDeath = on_vm_death,
                                     .GarbageCollectionStart = on_pause_start,
                                     .GarbageCollectionFinish = on_pause_finish};
    if ((*vm)->GetEnv(vm, (void **)&jvmti, JVMTI_VERSION_1_2) == JNI_OK &&
        (*jvmti)->AddCapabilities(jvmti, &needed) == JVMTI_ERROR_NONE &&
        (*jvmti)->SetEventCallbacks(jvmti, &callbacks, sizeof callbacks) == JVMTI_ERROR_NONE)
        return jvmti;
    warn_once("monitoring is off: this JVM does not report its garbage collections");
    presence_release();
    return NULL;
}

JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM *vm, char *option_text, void *reserved) {
    (void)reserved;
    if (!presence_claim()) {
        warn_once("the agent is named twice; only the first takes effect");
        return JNI_OK;
    }
    jvmtiEnv *jvmti = prepare(vm, option_text);
    if (jvmti)
        enable(jvmti, JVMTI_EVENT_VM_INIT);
    return JNI_OK;
}

JNIEXPORT jint JNICALL Agent_OnAttach(JavaVM *vm, char *option_text, void *reserved) {
    (void)reserved;
    JNIEnv *jni;
    if ((*vm)->GetEnv(vm, (void **)&jni, JNI_VERSION_1_6) != JNI_OK || !presence_claim())
        return JNI_OK;
    jvmtiEnv *jvmti = prepare(vm, option_text);
    if (jvmti)
        on_vm_init(jvmti, jni, NULL);
    return JNI_OK;
}
