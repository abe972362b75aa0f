#include "sharpen.h"

#include "../jvm/jdk.h"
#include "../jvm/vmstructs.h"
#include "code_cache.h"
#include "session.h"
#include "white_box.h"

#include <string.h>

enum {
    HOT_SAMPLES = 3,
    /* Compiling is by far a profile's largest cost, and colder code cannot misplace more points. */
    HOT_PERCENT = 5,
    /* The compiled method is among these: HotSpot inlines up to 15 deep. */
    INLINED_FRAMES = 16,
    TALLY_SLOTS = 1021,
    MAX_SHARPENED = 1024
};

static bool may_discard;
static ptrdiff_t code_at, code_size_at;

static struct sharpened {
    jmethodID method;
    bool is_loop;
} sharpened[MAX_SHARPENED];
static size_t sharpened_count;

/* Samples by method. Of two that share a slot, the hotter stays. */
static struct tally {
    jmethodID method;
    uint64_t samples;
} tallies[TALLY_SLOTS];
static uint64_t all_samples;

static bool is_safe(void) {
    /* Another release's function may do more with the method than to ask for its id. And whoever
     * turned the flag off on purpose wants the code left alone. */
    return jdk_find(vmstructs_jdk_version()) &&
           !vmstructs_has_argument("-XX:-DebugNonSafepoints") && code_cache_has_room();
}

bool sharpen_start(void *libjvm) {
    static bool has_met, was_sharp;
    memset(tallies, 0, sizeof tallies);
    all_samples = 0;
    volatile bool *is_sharp = (volatile bool *)vmstructs_flag("DebugNonSafepoints");
    if (!has_met)
        was_sharp = is_sharp && *is_sharp;
    has_met = true;
    code_at = vmstructs_offset("Method", "_code");
    code_size_at = vmstructs_offset("CodeBlob", "_size");
    may_discard = is_sharp && !was_sharp && is_safe() && code_at >= 0 && code_size_at >= 0 &&
                  white_box_find(libjvm);
    if (may_discard)
        *is_sharp = true;
    return was_sharp || may_discard;
}

static bool is_hot(jmethodID method) {
    struct tally *tally = &tallies[(uintptr_t)method % TALLY_SLOTS];
    all_samples++;
    if (tally->method != method && tally->samples && --tally->samples)
        return false;
    tally->method = method;
    return ++tally->samples >= HOT_SAMPLES && tally->samples * 100 >= all_samples * HOT_PERCENT;
}

static bool discard_once(jmethodID method, bool is_loop) {
    for (size_t i = 0; i < sharpened_count; i++)
        if (sharpened[i].method == method && sharpened[i].is_loop == is_loop)
            return false;
    if (sharpened_count == MAX_SHARPENED)
        return false;
    sharpened[sharpened_count++] = (struct sharpened){method, is_loop};
    return white_box_discard(method, is_loop);
}

/* In the releases that we know, an id points to the address of HotSpot's Method. Its code may be
 * freed as we look, but the code cache is never unmapped. */
static bool has_code_at(jmethodID method, uintptr_t pc) {
    jclass class; /* keeps it loaded */
    if (!method || (*session.jvmti)->GetMethodDeclaringClass(session.jvmti, method, &class))
        return false;
    const char *its_own = vmstructs_follow(method);
    const char *code = its_own ? vmstructs_follow(its_own + code_at) : NULL;
    bool is_there = code && pc - (uintptr_t)code < *(const uint32_t *)(code + code_size_at);
    (*session.jni)->DeleteLocalRef(session.jni, class);
    return is_there;
}

uint32_t sharpen_consider(const struct walk_frame *frames, uint32_t count, uintptr_t pc) {
    if (!may_discard || !count || !frames->method)
        return 0;
    count = count < INLINED_FRAMES ? count : INLINED_FRAMES;
    /* Only the code that ran is blurred: its callers know exactly where they called it. */
    for (uint32_t i = 0; i < count; i++)
        if (has_code_at(frames[i].method, pc))
            return is_hot(frames[i].method) && discard_once(frames[i].method, false);
    if (!is_hot(frames->method))
        return 0;
    /* It may have been a loop's code, whose place HotSpot does not tell safely. */
    uint32_t discarded = 0;
    for (uint32_t i = 0; i < count; i++)
        discarded += frames[i].method && discard_once(frames[i].method, true);
    return discarded;
}
