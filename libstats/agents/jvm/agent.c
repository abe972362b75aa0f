/* Implements the JVM agent's entry points and JVMTI callbacks. Whatever fails here, the entry
 * points return JNI_OK, so that the JVM runs on. */
#include "common/hotspot/internals.h"
#include "common/hotspot/libjvm.h"
#include "common/hotspot/vthreads.h"
#include "common/launch/warn.h"
#include "common/os/thread.h"
#include "counters.h"
#include "earlier_gcs.h"
#include "ending.h"
#include "gclog_capture.h"
#include "heap.h"
#include "log_ring.h"
#include "observer.h"
#include "register.h"
#include "singleton.h"
#include "worker.h"

#include <dlfcn.h>
#include <poll.h>
#include <stdatomic.h>
#include <string.h>

enum {
    POLL_MS = 2,
    EXIT_TIMEOUT_MS = 200
};

static JavaVM *jvm;
static struct agent_options options;
static char option_warning[256];
static struct libjvm libjvm;
/* The starting thread and the exiting one each set their own flag and then read the other's, which
 * needs sequential consistency. */
static atomic_bool is_starting, is_exiting;
static bool was_attached;

static void enable_event(jvmtiEnv *jvmti, jvmtiEvent event) {
    (*jvmti)->SetEventNotificationMode(jvmti, JVMTI_ENABLE, event, NULL);
}

/* Returns NULL, or the reason why the agent cannot report cycles. */
static const char *find_cycles_obstacle(struct collector collector, const char *why_no_log) {
    if (!collector.is_supported)
        return "the agent does not know this collector";
    uint32_t full_collections;
    bool sees_full_gcs = counters_gc_counts().known || heap_full_collections(&full_collections);
    bool needs_log = !options.jvmti || collector.is_concurrent || !sees_full_gcs;
    return needs_log ? why_no_log : NULL;
}

static bool start_worker(struct worker_config config, bool is_late) {
    if (was_attached && config.reports_cycles)
        earlier_gcs_publish(config.vm, config.collector);
    config.was_attached = was_attached;
    uint32_t next_id;
    bool has_ids = internals_next_gc_id(&next_id);
    config.first_id = has_ids ? next_id : is_late ? PAUSE_UNKNOWN_ID : 0;
    /* A user who loads the agent at startup expects every GC, so earlier ones count as lost. */
    if (!was_attached && config.reports_cycles)
        vmc_count_dropped(config.vm, has_ids ? next_id : heap_epoch() / 2);
    observer_init(config.vm, config.collector, config.first_id);
    int error = worker_start(&config);
    if (error) {
        warn_once("monitoring is off: cannot start a thread: %s", strerror(error));
        vmc_goodbye(config.vm);
    }
    return !error;
}

/* `is_late` says that the program is already running. `jvmti` may be NULL with jvmti=off. */
static bool start_monitoring(jvmtiEnv *jvmti, JNIEnv *jni, bool is_late) {
    struct collector collector = collector_find();
    struct jdk jdk = jdk_running();
    bool uses_events = jvmti && options.jvmti;
    counters_init();
    heap_init(collector);
    internals_find_threads(jni);
    const char *why_no_log = gclog_init(jni, &libjvm);
    const char *why_no_cycles = find_cycles_obstacle(collector, why_no_log);
    vmc_vm *vm = register_vm(jvmti, &options, collector, !why_no_cycles);
    internals_init(jdk.layout, libjvm.path, libjvm.base);
    if (!vm)
        return false;
    if (uses_events)
        enable_event(jvmti, JVMTI_EVENT_VM_DEATH);

    /* The slow part of the log's setup comes before the JVM's counts are read, since a GC between
     * that reading and the first event is missed. It is enabled only once it has a reader. */
    if (!why_no_cycles && !why_no_log)
        why_no_log = gclog_open(jni, collector, &options, is_late);
    bool has_log = !why_no_cycles && !why_no_log;
    if (!start_worker((struct worker_config){.vm = vm,
                                             .collector = collector,
                                             .reports_cycles = !why_no_cycles,
                                             .observes_pauses = options.jvmti},
                      is_late)) {
        if (has_log)
            gclog_close(jni);
        return false;
    }
    if (has_log)
        why_no_log = gclog_enable(jni);
    if (uses_events && !why_no_cycles) {
        enable_event(jvmti, JVMTI_EVENT_GARBAGE_COLLECTION_FINISH);
        enable_event(jvmti, JVMTI_EVENT_GARBAGE_COLLECTION_START);
    }
    ending_init(vm, libjvm.base);

    if (*option_warning)
        warn_once("%s", option_warning);
    if (why_no_cycles)
        warn_once("cycles are not shown: %s", why_no_cycles);
    /* JDK 8 has no unified log, and its user can do nothing about that, so do not warn. */
    else if (why_no_log && !jdk.lacks_unified_log)
        warn_once("some figures are not shown: %s", why_no_log);
    return true;
}

/* A failure leaves nothing behind, so that a later attach can try again. */
static void start(jvmtiEnv *jvmti, JNIEnv *jni, bool is_late) {
    is_starting = true;
    bool started = !is_exiting && start_monitoring(jvmti, jni, is_late);
    is_starting = false;
    if (jvmti && !(started && options.jvmti))
        (*jvmti)->DisposeEnvironment(jvmti);
    if (!started)
        singleton_release();
}

static void JNICALL on_vm_init(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread) {
    (void)thread;
    start(jvmti, jni, false);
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

/* Lets another thread finish starting the agent, so that the VM is then marked as exited. */
static void wait_for_start(void) {
    is_exiting = true;
    for (int waited_ms = 0; is_starting && waited_ms < EXIT_TIMEOUT_MS; waited_ms += POLL_MS)
        poll(NULL, 0, POLL_MS);
}

static void JNICALL on_vm_death(jvmtiEnv *jvmti, JNIEnv *jni) {
    (void)jvmti;
    (void)jni;
    log_ring_forbid_install();
    wait_for_start();
    worker_shut_down();
}

/* Daemon threads can cause GCs after VMDeath, and -XX:+ExitOnOutOfMemoryError skips that event. */
__attribute__((destructor)) static void on_process_exit(void) {
    wait_for_start();
    worker_flush();
    if (!options.jvmti)
        worker_shut_down();
}

static void init(JavaVM *vm, const char *option_text) {
    jvm = vm;
    agent_options_parse(option_text, &options, option_warning, sizeof option_warning);
    libjvm = libjvm_open(vm);
}

/* Returns NULL if the agent is to use only the log, which it prefers to slowing virtual threads. */
static jvmtiEnv *choose_environment(jvmtiEnv *(*get_fast_env)(JavaVM *)) {
    if (!options.jvmti && jdk_running().has_virtual_threads)
        return NULL;
    jvmtiEnv *jvmti = get_fast_env(jvm);
    if (!jvmti && options.forces_jvmti)
        jvmti = vthreads_get_slow_env(jvm);
    options.jvmti = options.jvmti && jvmti;
    return jvmti;
}

static bool set_callbacks(jvmtiEnv *jvmti) {
    jvmtiCapabilities needed = {.can_generate_garbage_collection_events = 1};
    jvmtiEventCallbacks callbacks = {.VMInit = on_vm_init,
                                     .VMDeath = on_vm_death,
                                     .GarbageCollectionStart = on_pause_start,
                                     .GarbageCollectionFinish = on_pause_finish};
    if ((*jvmti)->AddCapabilities(jvmti, &needed) == JVMTI_ERROR_NONE &&
        (*jvmti)->SetEventCallbacks(jvmti, &callbacks, sizeof callbacks) == JVMTI_ERROR_NONE)
        return true;
    warn_once("monitoring is off: this JVM does not report its garbage collections");
    singleton_release();
    return false;
}

/* Replaces VMInit when there is no JVMTI. Attaching to a JVM that is not ready would crash it. */
static void *start_when_created(void *unused) {
    (void)unused;
    jint (*list)(JavaVM **, jsize, jsize *) =
        (jint(*)(JavaVM **, jsize, jsize *))dlsym(libjvm.handle, "JNI_GetCreatedJavaVMs");
    JavaVM *created;
    jsize count = 0;
    while (list && list(&created, 1, &count) == JNI_OK && count == 0)
        poll(NULL, 0, POLL_MS);
    JNIEnv *jni = count ? libjvm_attach_thread(jvm, GCLOG_SETUP_THREAD) : NULL;
    if (!jni) {
        singleton_release();
        return NULL;
    }
    start(NULL, jni, true);
    (*jvm)->DetachCurrentThread(jvm);
    return NULL;
}

JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM *vm, char *option_text, void *reserved) {
    (void)reserved;
    if (!singleton_claim()) {
        warn_once("the agent is named twice; only the first takes effect");
        return JNI_OK;
    }
    init(vm, option_text);
    jvmtiEnv *jvmti = choose_environment(vthreads_get_env_on_load);
    if (jvmti && set_callbacks(jvmti)) {
        enable_event(jvmti, JVMTI_EVENT_VM_INIT);
        internals_start_search(libjvm.path, libjvm.base);
    } else if (!jvmti && !jdk_running().lists_jvm_once_ready) {
        warn_once("monitoring is off: this JVM refuses JVMTI");
        singleton_release();
    } else if (!jvmti && vmci_start_thread(start_when_created, NULL, NULL) != 0) {
        warn_once("monitoring is off: cannot start a thread");
        singleton_release();
    }
    return JNI_OK;
}

JNIEXPORT jint JNICALL Agent_OnAttach(JavaVM *vm, char *option_text, void *reserved) {
    (void)reserved;
    JNIEnv *jni;
    if ((*vm)->GetEnv(vm, (void **)&jni, JNI_VERSION_1_6) != JNI_OK || !singleton_claim())
        return JNI_OK;
    was_attached = true;
    init(vm, option_text);
    jvmtiEnv *jvmti = choose_environment(vthreads_get_env);
    if (!jvmti || set_callbacks(jvmti))
        start(jvmti, jni, true);
    return JNI_OK;
}
