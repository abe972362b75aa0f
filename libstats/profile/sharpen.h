/* Compiled code knows which inlined method it is in only at safepoints, unless it was compiled with
 * DebugNonSafepoints. So we turn that on, and have the hot methods compiled again, each once in the
 * JVM's life. The flag stays on, or every profile would have to do that anew, and HotSpot gives up
 * on a method that is recompiled too often. */
#ifndef PROFILE_SHARPEN_H
#define PROFILE_SHARPEN_H

#include "walk.h"

/* Needs vmstructs. False if code that is already compiled must stay as it is. */
bool sharpen_start(void *libjvm);

/* Call it for every sample. Gives the number of methods whose code it had discarded. */
uint32_t sharpen_consider(const struct walk_frame *frames, uint32_t count, uintptr_t pc);

#endif
