/* JVMTI's only way to discard code is to retransform its class. A method that is running then is
 * never compiled again, which would leave a worker's main loop in the interpreter for good. So this
 * uses the function that HotSpot's own tests call, WhiteBox.deoptimizeMethod. */
#include "sharpen.h"

#include "../jvm/jdk.h"
#include "../jvm/vmstructs.h"
#include "code_cache.h"
#include "session.h"

#include <dlfcn.h>
#include <link.h>
#include <string.h>

enum {
    HOT_SAMPLES = 3,
    HOT_PERCENT = 2,
    /* The compiled method is among these: HotSpot inlines up to 15 deep. */
    INLINED_FRAMES = 16,
    TALLY_SLOTS = 1021,
    MAX_SHARPENED = 1024
};

static jint (*deoptimize)(JNIEnv *jni, jobject white_box, jobject method, jboolean is_loop);

static bool may_discard;
static jmethodID sharpened[MAX_SHARPENED];
static size_t sharpened_count;

/* Samples by innermost method. Of two that share a slot, the hotter stays. */
static struct tally {
    jmethodID method;
    uint64_t samples;
} tallies[TALLY_SLOTS];
static uint64_t all_samples;

static bool is_text(const struct dl_phdr_info *file, const char *pointer, const char *text) {
    size_t size = strlen(text) + 1;
    for (const ElfW(Phdr) *part = file->dlpi_phdr; part < file->dlpi_phdr + file->dlpi_phnum;
         part++)
        if (part->p_type == PT_LOAD && part->p_flags & PF_R && part->p_filesz >= size &&
            (uintptr_t)pointer - file->dlpi_addr - part->p_vaddr <= part->p_filesz - size)
            return memcmp(pointer, text, size) == 0;
    return false;
}

/* libjvm does not export the function, but its data has a table of natives that names it. */
static int find_deoptimize(struct dl_phdr_info *file, size_t size, void *libjvm) {
    (void)size;
    if (file->dlpi_addr != ((const struct link_map *)libjvm)->l_addr)
        return 0;
    for (const ElfW(Phdr) *part = file->dlpi_phdr; part < file->dlpi_phdr + file->dlpi_phnum;
         part++) {
        if (part->p_type != PT_LOAD || !(part->p_flags & PF_W))
            continue;
        uintptr_t start = file->dlpi_addr + part->p_vaddr, end = start + part->p_filesz;
        for (uintptr_t at = start - start % sizeof at; at + sizeof(JNINativeMethod) <= end;
             at += sizeof at) {
            const JNINativeMethod *native = (void *)at; /* NOLINT(performance-no-int-to-ptr) */
            if (is_text(file, native->signature, "(Ljava/lang/reflect/Executable;Z)I") &&
                (is_text(file, native->name, "deoptimizeMethod0") ||
                 is_text(file, native->name, "deoptimizeMethod")))
                deoptimize = native->fnPtr;
        }
    }
    return 1;
}

/* A real java.lang.reflect.Method would load the classes of its parameters. */
static jmethodID JNICALL same_method(JNIEnv *jni, jobject method) {
    (void)jni;
    return (jmethodID)method;
}

/* Changes that JNI function for our own thread alone. Gives the table to put back. */
static JNIEnv intercept_jni(void) {
    static struct JNINativeInterface_ ours;
    JNIEnv theirs = *session.jni;
    /* The end of JDK 8's table. */
    memcpy(&ours, theirs, offsetof(struct JNINativeInterface_, GetObjectRefType) + sizeof(void *));
    ours.FromReflectedMethod = same_method;
    *session.jni = &ours;
    return theirs;
}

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
    may_discard = is_sharp && !was_sharp && is_safe();
    if (may_discard && !*is_sharp) {
        *is_sharp = true;
        struct link_map *map;
        if (dlinfo(libjvm, RTLD_DI_LINKMAP, &map) == 0)
            dl_iterate_phdr(find_deoptimize, map);
    }
    may_discard = may_discard && deoptimize;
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

static bool is_first_time(jmethodID method) {
    for (size_t i = 0; i < sharpened_count; i++)
        if (sharpened[i] == method)
            return false;
    if (sharpened_count == MAX_SHARPENED)
        return false;
    sharpened[sharpened_count++] = method;
    return true;
}

static bool is_native(jmethodID method) {
    jboolean answer;
    return (*session.jvmti)->IsMethodNative(session.jvmti, method, &answer) || answer;
}

static bool discard_code(jmethodID method) {
    JNIEnv *jni = session.jni;
    jclass class; /* keeps it loaded */
    if ((*session.jvmti)->GetMethodDeclaringClass(session.jvmti, method, &class))
        return false;
    jint discarded = 0;
    if (!is_native(method)) {
        JNIEnv theirs = intercept_jni();
        discarded += deoptimize(jni, NULL, (jobject)method, JNI_TRUE);
        discarded += deoptimize(jni, NULL, (jobject)method, JNI_FALSE);
        *jni = theirs;
    }
    (*jni)->ExceptionClear(jni);
    (*jni)->DeleteLocalRef(jni, class);
    return discarded > 0;
}

uint32_t sharpen_consider(const struct walk_frame *frames, uint32_t count) {
    if (!may_discard || !count || !frames->method || !is_hot(frames->method) ||
        is_native(frames->method))
        return 0;
    uint32_t discarded = 0;
    for (uint32_t i = 0; i < count && i < INLINED_FRAMES; i++)
        if (frames[i].method && is_first_time(frames[i].method))
            discarded += discard_code(frames[i].method);
    return discarded;
}
