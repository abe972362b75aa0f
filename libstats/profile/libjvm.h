#ifndef PROFILE_LIBJVM_H
#define PROFILE_LIBJVM_H

#include "session.h"

#include <dlfcn.h>

enum {
    /* The most that JDK 8 grants a local frame. More only draw a warning from -Xcheck:jni. */
    LIBJVM_LOCAL_REFERENCES = 4096,
    /* A thread's JNIEnv is a part of HotSpot's object for it, and no further in than this. */
    LIBJVM_MAX_JNI_OFFSET = 4096
};

static inline bool libjvm_find(Dl_info *file) {
    return dladdr((void *)(*session.jvm)->GetEnv, file);
}

/* For dlsym and vmstructs_init; NULL if it cannot be found. It is never closed. */
static inline void *libjvm_open(void) {
    Dl_info file;
    return libjvm_find(&file) ? dlopen(file.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : NULL;
}

#endif
