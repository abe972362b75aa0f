#include "running_calls.h"

#include "agents/profiler/classfile/loops.h"
#include "agents/profiler/deoptimize.h"
#include "agents/profiler/local_refs.h"
#include "agents/profiler/session.h"
#include "agents/profiler/thread_dump.h"
#include "common/util/hash.h"
#include "loop_frames.h"
#include "method_counters.h"

#include <poll.h>

enum {
    BATCH_DEPTH = 1024, /* a deeper stack is read again by itself */
    MAX_CALLS = 256,
    MAX_CALL_SITES = 256,
    /* Reading a stack may take a safepoint, so only this many calls are polled at a time. */
    CALLS_PER_POLL = 16,
    POLL_INTERVAL_MS = 10,
    POLLS_BEFORE_COUNTING = 40,
    POLLS_BETWEEN_DISCARDS = 20,
    MAX_POLLS = 150
};

/* A running call that needs the JIT, from when it is found until it is known to have returned. */
static struct call {
    jthread thread;
    jmethodID method;
    uint64_t callers,
        site; /* hashes of all its callers' frames, and of the method and its caller */
    int polls;
    /* HotSpot's counters at the last poll, and the other threads' CPU time just before that. */
    bool is_counted;
    int64_t invocations, others_cpu_ns;
    /* The caller whose loop makes this call, if no other frame of that method exists. */
    jmethodID loop;
    jclass loop_class; /* keeps it loaded */
    int64_t loop_invocations, loop_backedges;
} calls[MAX_CALLS];
static size_t call_count;
static char *long_call_name;

/* The call sites whose calls have returned. The current scan trusts only those of earlier scans. */
static uint64_t short_sites[MAX_CALL_SITES];
static size_t site_count, trusted_count;
static bool has_found_call;

/* The stack that was read last. */
static struct {
    jvmtiFrameInfo *frames;
    jint count, capacity;
    jint found; /* the result of loop_frames_find */
} stack;

static bool grow_stack(void) {
    jint capacity = stack.capacity ? 2 * stack.capacity : BATCH_DEPTH;
    jvmtiFrameInfo *frames = realloc(stack.frames, (size_t)capacity * sizeof *frames);
    if (!frames)
        return session_refuse_out_of_memory();
    stack.frames = frames;
    stack.capacity = capacity;
    return true;
}

static bool read_stack(jthread thread) {
    jvmtiError error;
    do {
        if (stack.count == stack.capacity && !grow_stack())
            return false;
        error = JVMTI(GetStackTrace, thread, 0, stack.capacity, stack.frames, &stack.count);
        stack.count = error ? 0 : stack.count;
    } while (stack.count == stack.capacity);
    stack.found = loop_frames_find(stack.frames, stack.count);
    return !error || error == JVMTI_ERROR_THREAD_NOT_ALIVE ||
           session_refuse("try again", "the JVM cannot read a thread's stack (JVMTI error %d)",
                          error);
}

static uint64_t hash_callers(jint limit) {
    jint first = stack.found + 1, count = stack.count - first < limit ? stack.count - first : limit;
    return hash_checksum(stack.frames + first, (size_t)count * sizeof *stack.frames);
}

static bool is_on_stack(const struct call *call) {
    return stack.found >= 0 && stack.frames[stack.found].method == call->method &&
           hash_callers(stack.count) == call->callers;
}

static bool is_in_loop(const jvmtiFrameInfo *frame) {
    jint size;
    unsigned char *code;
    if (frame->location < 0 || JVMTI(GetBytecodes, frame->method, &size, &code))
        return false;
    bool is = loops_contain((struct input){code, (size_t)size, false}, (uint32_t)frame->location);
    session_deallocate(code);
    return is;
}

static jmethodID counted_method;
static int frames_of_method;

static bool count_frames_of_method(jthread *threads, jint count) {
    jvmtiStackInfo *stacks = thread_dump_stacks(threads, count, BATCH_DEPTH);
    for (jint i = 0; stacks && i < count; i++) {
        /* A truncated stack may hide more frames. */
        frames_of_method += 2 * (stacks[i].frame_count == BATCH_DEPTH);
        for (jint frame = 0; frame < stacks[i].frame_count; frame++)
            frames_of_method += stacks[i].frame_buffer[frame].method == counted_method;
    }
    session_deallocate(stacks);
    return stacks && frames_of_method <= 1;
}

static bool stop_at_first(jthread *threads, jint count) {
    (void)threads, (void)count;
    return false;
}

/* Returns false also if any virtual thread exists, since those are not searched. */
static bool has_one_frame(jmethodID method) {
    counted_method = method;
    frames_of_method = 0;
    return thread_dump_visit_platform(count_frames_of_method) &&
           thread_dump_visit_virtual(stop_at_first) && frames_of_method == 1;
}

/* Returns the class of a loop that is worth counting, or NULL. The JDK's loops, such as those of
 * thread pools and collections, run for other threads too. */
static jclass class_of_own_loop(jint loop) {
    jmethodID method = stack.frames[loop].method;
    jclass class;
    jobject loader;
    return loop - stack.found < MAX_INLINED_FRAMES &&
                   !JVMTI(GetMethodDeclaringClass, method, &class) &&
                   !JVMTI(GetClassLoader, class, &loader) && loader
               ? class
               : NULL;
}

/* Sums the CPU time of all Java threads but this one and the profiler's. Returns 0 if unknown. */
static int64_t others_cpu_ns(jthread thread) {
    struct ref_list threads;
    if (!local_refs_list_threads(&threads))
        return 0;
    jthread self = NULL;
    JVMTI(GetCurrentThread, &self);
    jlong sum = 0, ns;
    for (jint i = 0; i < threads.count; i++)
        if (!JNI(IsSameObject, threads.items[i], thread) &&
            !JNI(IsSameObject, threads.items[i], self) &&
            !JVMTI(GetThreadCpuTime, threads.items[i], &ns))
            sum += ns;
    local_refs_release(&threads);
    return sum;
}

/* C2's code updates no counters. So this discards the code of the call and of its caller's loop,
 * as the probe would do anyway. */
static void start_counting_in_loop(struct call *call) {
    jint loop = stack.found + 1;
    while (loop < stack.count && !is_in_loop(&stack.frames[loop]))
        loop++;
    if (loop == stack.count)
        return;
    jclass class = class_of_own_loop(loop);
    /* Read these first, since C2 may have compiled a hot method again by the next poll. */
    call->is_counted = true;
    call->others_cpu_ns = others_cpu_ns(call->thread);
    call->invocations = method_counters_invocations(call->method);
    if (deoptimize_has_code_cache_space() && deoptimize_init()) {
        jint end = (class ? loop : stack.found) + MAX_INLINED_FRAMES;
        for (jint i = stack.found; i < stack.count && i < end; i++) {
            deoptimize_method(stack.frames[i].method, false);
            if (i > stack.found)
                deoptimize_method(stack.frames[i].method, true);
        }
    }
    /* In this order, any other frame of the loop's method is either found or counted. */
    jmethodID method = stack.frames[loop].method;
    call->loop_invocations = method_counters_invocations(method);
    if (class && has_one_frame(method) && (call->loop_class = JNI(NewGlobalRef, class))) {
        call->loop = method;
        call->loop_backedges = method_counters_backedges(method);
    }
}

/* Short calls in a tight loop look like one long call, and only counters can tell them apart. */
static bool start_counting(struct call *call) {
    struct ref_list classes;
    if (!local_refs_list_classes(&classes))
        return false;
    bool ok = read_stack(call->thread);
    /* The callers are the same as before, so their ids are safe to use: see thread_dump.h. */
    if (ok && is_on_stack(call))
        start_counting_in_loop(call);
    else
        call->polls--; /* Try again at the next poll, if that finds the call. */
    local_refs_release(&classes);
    return ok;
}

/* On a busy host, C2 may compile the method again before its thread makes one counted call. */
static void keep_counting(const struct call *call) {
    if (call->is_counted && call_count == 1 && call->polls % POLLS_BETWEEN_DISCARDS == 0 &&
        deoptimize_has_code_cache_space() && deoptimize_init())
        deoptimize_method(call->method, false);
}

/* The counters are shared by all threads, so they prove a return only if no other thread can have
 * raised them. Otherwise one long call would hide among other threads' short ones. */
static bool counters_show_return(struct call *call) {
    if (call->loop && method_counters_backedges(call->loop) > call->loop_backedges &&
        method_counters_invocations(call->loop) == call->loop_invocations)
        return true;
    if (!call->is_counted || call_count > 1)
        return false;
    /* The two readings of the CPU time enclose the two readings of the counter. */
    bool was_invoked = method_counters_invocations(call->method) > call->invocations;
    int64_t cpu_ns = others_cpu_ns(call->thread);
    bool ran_alone = cpu_ns && cpu_ns == call->others_cpu_ns;
    call->others_cpu_ns = cpu_ns;
    call->invocations = method_counters_invocations(call->method);
    return was_invoked && ran_alone;
}

static bool refuse_long_call(const struct call *call) {
    char *name = NULL;
    JVMTI(GetMethodName, call->method, &name, NULL, NULL);
    snprintf(long_call_name, CALL_NAME_SIZE, "%s", name ? name : "a method");
    session_deallocate(name);
    return session_refuse("use `profile cpu`, probe a method of another class, or add --force",
                          "a long call or a thread's main loop, in %s of that class, could stay "
                          "many times slower until it returns",
                          long_call_name);
}

static bool is_short_site(uint64_t site, size_t count) {
    while (count && short_sites[count - 1] != site)
        count--;
    return count;
}

static void remove_call(struct call *call) {
    JNI(DeleteGlobalRef, call->thread);
    JNI(DeleteGlobalRef, call->loop_class);
    *call = calls[--call_count];
}

static bool poll_call(struct call *call) {
    if (!session_heartbeat() || !read_stack(call->thread))
        return false;
    if (is_on_stack(call) && !counters_show_return(call)) {
        if (++call->polls == POLLS_BEFORE_COUNTING)
            return start_counting(call);
        keep_counting(call);
        return call->polls < MAX_POLLS || refuse_long_call(call);
    }
    if (!is_short_site(call->site, site_count)) {
        if (site_count == MAX_CALL_SITES)
            return refuse_long_call(call);
        short_sites[site_count++] = call->site;
    }
    remove_call(call);
    return true;
}

static bool wait_for_calls(void) {
    while (call_count) {
        poll(NULL, 0, POLL_INTERVAL_MS);
        for (size_t i = call_count < CALLS_PER_POLL ? call_count : CALLS_PER_POLL; i--;)
            if (!poll_call(&calls[i]))
                return false;
    }
    return true;
}

static bool scan_thread(jthread thread) {
    if (!read_stack(thread))
        return false;
    if (stack.found < 0)
        return true;
    jmethodID method = stack.frames[stack.found].method;
    uint64_t site = hash_callers(1) + (uintptr_t)method;
    if (is_short_site(site, trusted_count))
        return true;
    if (!(thread = JNI(NewGlobalRef, thread)))
        return session_refuse_out_of_memory();
    has_found_call = true;
    calls[call_count++] = (struct call){
        .thread = thread, .method = method, .callers = hash_callers(stack.count), .site = site};
    return call_count < MAX_CALLS || wait_for_calls();
}

static bool scan_threads(jthread *threads, jint count) {
    /* One safepoint rules out most of the threads. */
    jvmtiStackInfo *stacks = count > 1 ? thread_dump_stacks(threads, count, BATCH_DEPTH) : NULL;
    bool ok = true;
    for (jint i = 0; ok && i < count; i++)
        if (!stacks || stacks[i].frame_count == BATCH_DEPTH ||
            loop_frames_find(stacks[i].frame_buffer, stacks[i].frame_count) >= 0)
            ok = scan_thread(threads[i]);
    session_deallocate(stacks);
    return ok;
}

/* A long call may begin while we wait for others. So this scans again after each wait, until it
 * finds only calls from sites that have proved short. */
static bool scan_until_safe(void) {
    site_count = 0;
    do {
        trusted_count = site_count;
        has_found_call = false;
        if (!thread_dump_visit_virtual(scan_threads) || !thread_dump_visit_platform(scan_threads) ||
            !wait_for_calls())
            return false;
    } while (has_found_call);
    return true;
}

bool running_calls_wait(const struct probe_targets *targets, char name[CALL_NAME_SIZE]) {
    *(long_call_name = name) = '\0';
    /* Without a JIT, all code is interpreted anyway. A full code cache can turn it off too. */
    if (!deoptimize_is_jit_enabled() && deoptimize_has_code_cache_space())
        return true;
    if (!local_refs_push_frame())
        return false;
    method_counters_start();
    bool is_safe = loop_frames_start(targets) && scan_until_safe();
    while (call_count)
        remove_call(calls);
    free(stack.frames);
    memset(&stack, 0, sizeof stack);
    loop_frames_stop();
    local_refs_pop_frame();
    return is_safe;
}
