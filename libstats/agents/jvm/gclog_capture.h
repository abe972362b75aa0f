/* Adds an output to the JVM's unified log that writes into memory, and reads it back by lines. */
#ifndef AGENTS_JVM_GCLOG_CAPTURE_H
#define AGENTS_JVM_GCLOG_CAPTURE_H

#include "common/hotspot/agent_options.h"
#include "common/hotspot/collector.h"
#include "common/hotspot/libjvm.h"

#include <jni.h>
#include <stdbool.h>
#include <stdint.h>

/* The name of the short-lived Java thread that starts the log when no JVMTI callback does. */
#define GCLOG_SETUP_THREAD "vmctop-setup"

/* The functions that return text return NULL on success, or the reason why there is no log. */

const char *gclog_init(JNIEnv *jni, const struct libjvm *libjvm);
bool gclog_is_available(void);

/* True if ZGC's log will have the tables that say how much each cycle reclaimed. */
bool gclog_has_zgc_tables(void);

/* True if the log will say how long threads waited for memory outside pauses. */
bool gclog_has_stalls(struct collector collector);

/* Creates the output, which stays silent until gclog_enable. Call internals_init first. `is_late`
 * says that the program is already running, in which case this may take 20 ms. */
const char *gclog_open(JNIEnv *jni, struct collector collector, const struct agent_options *options,
                       bool is_late);
/* Call one of these two after gclog_open has succeeded. */
const char *gclog_enable(JNIEnv *jni);
void gclog_close(JNIEnv *jni);

/* The rest is for the worker. */

/* The time since which the log has every line; 0 while it is off. */
uint64_t gclog_started_ns(void);

/* Returns the next whole line, without its newline, or NULL. It is valid until the next call. */
const char *gclog_next_line(void);

/* True if the JVM has closed our output, as it does for `jcmd VM.log disable`. */
bool gclog_was_removed(void);
/* Replaces the log with a new one, in the background. Unread lines are lost. */
void gclog_restart(void);

#endif
