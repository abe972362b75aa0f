/* Has the JVM write its GC log into memory of ours, and reads it back by lines. */
#ifndef AGENT_GCLOG_H
#define AGENT_GCLOG_H

#include "jdk.h"

#include <jni.h>
#include <stdbool.h>

/* Returns NULL, or why there will be no log. */
const char *gclog_start(JNIEnv *jni, void *libjvm, const struct jdk *jdk, bool references);

bool gclog_is_on(void);

/* The next whole line, without its newline, or NULL. Valid until the next call. */
const char *gclog_next_line(void);

#endif
