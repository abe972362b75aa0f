/* Finds the function with which the JVM runs the commands of jcmd. */
#ifndef AGENTS_JVM_DIAGNOSTIC_COMMAND_H
#define AGENTS_JVM_DIAGNOSTIC_COMMAND_H

#include "common/hotspot/libjvm.h"

/* Takes a command line, and returns what the command printed. */
typedef jstring JNICALL diagnostic_command(JNIEnv *, jstring);

/* Returns NULL if the function cannot be identified. `jni` is the calling thread's. */
diagnostic_command *diagnostic_command_find(JNIEnv *jni, const struct libjvm *libjvm);

#endif
