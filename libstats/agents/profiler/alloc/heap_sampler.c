#include "heap_sampler.h"

#include "agents/profiler/channel.h"
#include "agents/profiler/inflight.h"
#include "agents/profiler/session.h"
#include "agents/profiler/stack_trace.h"
#include "common/os/process.h"
#include "common/shm/layout.h"
#include "tlab.h"

#include <pthread.h>
#include <sys/mman.h>

enum {
    /* The interval doubles whenever the program has allocated this many times as much. So a quiet
     * program gives enough samples, and a busy one pays little for a total good to about 1%. */
    INTERVALS_PER_DOUBLING = 4000,
    /* A sample costs about 1 µs a frame. So the interval also doubles whenever this many frames of
     * deep stacks are walked within a second, which is about 0.5% of a CPU. */
    DEEP_FRAMES_PER_S = 2500,
    SHALLOW_FRAMES = 10,
    MIN_INTERVAL = 64 << 10,
    MAX_INTERVAL = 1 << 20,
    MAX_INTERVAL_IF_COSTLY = 4 << 20,
    JVM_DEFAULT_INTERVAL = 512 << 10,
    DEATHS_PER_RECORD = 1024
};

static struct inflight inflight;
static bool captures_stacks;
static const atomic_uint *current_epoch;

static atomic_uint interval;
static atomic_uint_fast64_t allocated_bytes;
static atomic_uint deep_frames;
/* Guards the changes of the interval, and the time since which `deep_frames` has counted. */
static atomic_flag is_adjusting_interval = ATOMIC_FLAG_INIT;
static uint64_t deep_frames_since_ns;
/* At each sample, a thread draws the distance to its next one. So a sample's weight is the interval
 * at the thread's previous sample, even if that was in an earlier profile. This key stores it. */
static pthread_key_t thread_interval;
static bool has_key;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct slots {
    _Atomic(jweak) objects[WIRE_SLOTS];
    uint32_t free[WIRE_SLOTS];
} * slots;
static uint32_t free_count;
static atomic_uint slots_used; /* the high-water mark */
static uint64_t last_sweep_ns, sweep_cost_ns;

static bool allocate_slot(uint32_t *slot) {
    pthread_mutex_lock(&lock);
    bool is_available = free_count || slots_used < WIRE_SLOTS;
    if (is_available)
        *slot = free_count ? slots->free[--free_count] : slots_used++;
    pthread_mutex_unlock(&lock);
    return is_available;
}

static void free_slots(const uint32_t *freed, uint32_t count) {
    pthread_mutex_lock(&lock);
    memcpy(slots->free + free_count, freed, count * sizeof *freed);
    free_count += count;
    pthread_mutex_unlock(&lock);
}

/* Stores the current interval for the calling thread, and returns its previous one. */
static uint32_t swap_thread_interval(void) {
    uintptr_t before = (uintptr_t)pthread_getspecific(thread_interval), now = interval;
    if (before != now)
        pthread_setspecific(thread_interval, (void *)now); /* NOLINT(performance-no-int-to-ptr) */
    return before ? (uint32_t)before : JVM_DEFAULT_INTERVAL;
}

static bool are_stacks_costly(void) {
    if (deep_frames < DEEP_FRAMES_PER_S)
        return false;
    uint64_t since_ns = deep_frames_since_ns;
    deep_frames_since_ns = vmci_clock_ns(CLOCK_MONOTONIC);
    deep_frames = 0;
    return deep_frames_since_ns - since_ns < VMC_NS_PER_S;
}

static void adjust_interval(const struct wire_sample *sample) {
    uint64_t total = atomic_fetch_add(&allocated_bytes, sample->interval);
    if (interval >= MAX_INTERVAL_IF_COSTLY || atomic_flag_test_and_set(&is_adjusting_interval))
        return;
    unsigned doubled = 2 * interval;
    bool has_enough =
        doubled <= MAX_INTERVAL && total >= (uint64_t)interval * INTERVALS_PER_DOUBLING;
    if ((has_enough || are_stacks_costly()) && doubled <= MAX_INTERVAL_IF_COSTLY &&
        !JVMTI(SetHeapSamplingInterval, (jint)doubled))
        interval = doubled;
    atomic_flag_clear(&is_adjusting_interval);
}

static bool post_sample(JNIEnv *jni, jthread thread, struct wire_sample *sample, jclass class) {
    jvmtiFrameInfo frames[session.request.depth + 1];
    int count = captures_stacks ? stack_trace_capture(jni, thread, frames) : 0;
    char *name;
    if (count < 0 || JVMTI(GetClassSignature, class, &name, NULL))
        return false;
    sample->frames = (uint32_t)count;
    if (count > SHALLOW_FRAMES)
        deep_frames += sample->frames - SHALLOW_FRAMES;
    bool is_posted = CHANNEL_POST(WIRE_SAMPLE, {sample, sizeof *sample},
                                  {frames, sample->frames * sizeof *frames}, channel_string(name));
    session_deallocate(name);
    return is_posted;
}

static bool track_object(JNIEnv *jni, jthread thread, struct wire_sample *sample, jobject object,
                         jclass class) {
    if (!allocate_slot(&sample->slot))
        return false;
    jweak weak = (*jni)->NewWeakGlobalRef(jni, object);
    /* Post the sample before a sweep can see it, so that its death cannot overtake it. */
    if (weak && post_sample(jni, thread, sample, class)) {
        slots->objects[sample->slot] = weak;
        return true;
    }
    if (weak)
        (*jni)->DeleteWeakGlobalRef(jni, weak);
    else
        (*jni)->ExceptionClear(jni); /* The program must not see this OutOfMemoryError. */
    free_slots(&sample->slot, 1);
    return false;
}

static void JNICALL on_sampled_object_alloc(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread,
                                            jobject object, jclass class, jlong size) {
    (void)jvmti;
    if (!inflight_enter(&inflight))
        return;
    struct wire_sample sample = {.size = (uint64_t)size,
                                 .interval = swap_thread_interval(),
                                 .epoch = current_epoch ? *current_epoch : 0};
    if (!tlab_is_spurious_sample(jni, sample.size)) {
        sample.distance = tlab_bytes_since_last_sample(jni, &sample);
        adjust_interval(&sample);
        if (session_thread_matches(jni, thread) &&
            !track_object(jni, thread, &sample, object, class))
            channel_count_lost();
    }
    inflight_leave(&inflight);
}

static void JNICALL on_thread_start(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread) {
    (void)jvmti, (void)jni, (void)thread;
    swap_thread_interval();
}

bool heap_sampler_start(bool with_stacks, const atomic_uint *epoch) {
    if (!stack_trace_start() ||
        !session_add_capabilities(
            &(jvmtiCapabilities){.can_generate_sampled_object_alloc_events = 1},
            "sample allocations"))
        return false;
    has_key = has_key || pthread_key_create(&thread_interval, NULL) == 0;
    if (!has_key)
        return session_refuse("restart it", "the JVM has run out of pthread keys");
    if (!(slots = session_mmap(sizeof *slots)))
        return false;
    tlab_start();
    channel_send(WIRE_BIAS, &(uint32_t){tlab_sampler_bias()}, sizeof(uint32_t));
    slots_used = free_count = 0;
    allocated_bytes = sweep_cost_ns = 0;
    deep_frames = 0;
    deep_frames_since_ns = vmci_clock_ns(CLOCK_MONOTONIC);
    captures_stacks = with_stacks;
    current_epoch = epoch;
    interval = MIN_INTERVAL;
    JVMTI(SetHeapSamplingInterval, MIN_INTERVAL);
    session.callbacks.SampledObjectAlloc = on_sampled_object_alloc;
    session.callbacks.ThreadStart = on_thread_start;
    inflight_enable(&inflight);
    return session_enable_event(JVMTI_EVENT_THREAD_START) &&
           session_enable_event(JVMTI_EVENT_SAMPLED_OBJECT_ALLOC);
}

static void report_deaths(const uint32_t *dead, uint32_t count) {
    channel_send(WIRE_DEATHS, dead, count * sizeof *dead);
    free_slots(dead, count);
}

static void sweep(void) {
    uint64_t start_ns = vmci_clock_ns(CLOCK_THREAD_CPUTIME_ID);
    uint32_t dead[DEATHS_PER_RECORD], count = 0;
    for (uint32_t slot = 0, end = slots_used; slot < end; slot++) {
        jweak object = slots->objects[slot];
        /* Unlike any other use of a weak reference, this does not keep the object alive. */
        if (!object || !JNI(IsSameObject, object, NULL))
            continue;
        JNI(DeleteWeakGlobalRef, object);
        slots->objects[slot] = NULL;
        dead[count++] = slot;
        if (count == DEATHS_PER_RECORD) {
            report_deaths(dead, count);
            count = 0;
        }
    }
    if (count)
        report_deaths(dead, count);
    sweep_cost_ns = vmci_clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns;
    last_sweep_ns = vmci_clock_ns(CLOCK_MONOTONIC);
}

bool heap_sampler_sweep_if_due(uint64_t interval_ns, unsigned cpu_percent) {
    uint64_t elapsed_ns = vmci_clock_ns(CLOCK_MONOTONIC) - last_sweep_ns;
    bool is_due = elapsed_ns >= interval_ns && elapsed_ns / 100 * cpu_percent >= sweep_cost_ns;
    if (is_due)
        sweep();
    return is_due;
}

void heap_sampler_stop(void) {
    inflight_drain(&inflight);
    stack_trace_stop();
    if (!slots)
        return;
    /* The interval belongs to the whole JVM, and the next agent may rely on the default. */
    JVMTI(SetHeapSamplingInterval, JVM_DEFAULT_INTERVAL);
    interval = JVM_DEFAULT_INTERVAL;
    sweep();
    for (uint32_t slot = 0; slot < slots_used; slot++)
        if (slots->objects[slot])
            JNI(DeleteWeakGlobalRef, slots->objects[slot]);
    munmap(slots, sizeof *slots);
    slots = NULL;
}
