/* Tells whether a thread may hold the monitor that a virtual thread needs in order to switch.
 *
 * On JDK 24, a platform thread that asks JVMTI for its own stack waits until no virtual thread is
 * switching. With that monitor held, it would wait for ever. */
#ifndef AGENTS_PROFILER_SWITCH_LOCK_H
#define AGENTS_PROFILER_SWITCH_LOCK_H

#include <jni.h>
#include <stdbool.h>

/* For the profiler thread. It may refuse. */
bool switch_lock_init(void);

/* `jni` is the calling thread's. Always false on a release where holding it does no harm. */
bool switch_lock_may_be_held(JNIEnv *jni);

#endif
