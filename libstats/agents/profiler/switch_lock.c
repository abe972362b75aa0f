/* VirtualThread sets JavaThread::_is_disable_suspend around each use of that monitor outside a
 * switch. VMStructs does not describe the flag, so it is found by setting the profiler thread's. */
#include "switch_lock.h"

#include "common/hotspot/safe_read.h"
#include "common/hotspot/vmstructs.h"
#include "session.h"

enum {
    MAX_DISTANCE = 256 /* from a thread's JNIEnv to its flag */
};

static size_t flag_offset;

/* Returns 0 unless exactly one byte follows the calls. */
static size_t find_flag(void) {
    typedef void JNICALL setter(JNIEnv *, jclass, jboolean);
    setter *set = (setter *)dlsym(session.libjvm.handle, "JVM_VirtualThreadDisableSuspend");
    unsigned char before[MAX_DISTANCE] = {0}, during[MAX_DISTANCE] = {0}, after[MAX_DISTANCE] = {0};
    struct safe_read reader;
    if (!set || !safe_read_open(&reader))
        return 0;
    safe_read_copy(&reader, session.jni, before, sizeof before);
    set(session.jni, NULL, JNI_TRUE);
    safe_read_copy(&reader, session.jni, during, sizeof during);
    set(session.jni, NULL, JNI_FALSE);
    safe_read_copy(&reader, session.jni, after, sizeof after);
    safe_read_close(&reader);
    size_t found = 0, matches = 0;
    for (size_t i = 0; i < MAX_DISTANCE; i++)
        if (before[i] == 0 && during[i] == 1 && after[i] == 0) {
            found = i;
            matches++;
        }
    return matches == 1 ? found : 0;
}

bool switch_lock_init(void) {
    if (flag_offset || !session.jdk.own_stack_waits_for_switches ||
        !vmstructs_flag_is_on("VMContinuations"))
        return true;
    flag_offset = find_flag();
    return flag_offset || session_refuse("profile it on JDK 25 or later",
                                         "reading stacks could deadlock the JVM's virtual threads");
}

bool switch_lock_may_be_held(JNIEnv *jni) {
    return flag_offset && ((const volatile bool *)jni)[flag_offset];
}
