/* Describes what differs between JDK releases. No other file compares release numbers, except
 * monitor/heap/hidden_fields.c, which lists the fields that each release injects.
 *
 * A tested release has a row in the table in jdk.c. Any other has the traits below and gives whole
 * cycles through its log, but nothing reads or writes its undocumented structures. */
#ifndef COMMON_HOTSPOT_JDK_H
#define COMMON_HOTSPOT_JDK_H

#include <stdbool.h>
#include <stddef.h>

/* The releases that messages name. */
enum {
    JDK_OLDEST_SUPPORTED = 8,
    JDK_FIRST_WITH_ALLOCATION_SAMPLING = 11
};

enum {
    JDK_OUT_OF_MEMORY_STATUS = 3 /* of -XX:+ExitOnOutOfMemoryError */
};

/* What HotSpot does not describe in VMStructs. Each value has been tested on its release. */
struct jdk_layout {
    int release;
    size_t word_size_offset;  /* in VM_CollectForAllocation, where _result follows it */
    size_t log_stream_offset; /* of the FILE pointer in LogFileOutput */
};

/* Each trait is worded so that false is the cautious answer. All are false for release 0. */
struct jdk {
    int release;                     /* 8, 11, 17 and so on; 0 if unknown */
    const struct jdk_layout *layout; /* NULL if the release has no row */

    /* Garbage collection */
    bool lacks_unified_log;
    bool waits_for_log_writers; /* when VM.log changes the decorators of a tag set */
    bool hides_g1_cleanup;      /* neither JVMTI nor a counter reports that pause */
    bool has_g1_concurrent_bean;
    bool has_only_generational_zgc;    /* which maps the heap once, not three times */
    bool parallel_skips_young_gc;      /* before a full GC */
    bool counts_sync_as_stopped;       /* sun.rt.safepointTime includes the time to reach them */
    bool shenandoah_counts_tlabs_late; /* by one cycle; earlier releases are untested */

    /* Threads and the attach mechanism */
    bool has_virtual_threads;
    bool lists_jvm_once_ready; /* JNI_GetCreatedJavaVMs omits one that is still initialising */
    bool names_native_threads;
    bool lacks_notification_thread;
    bool recreates_attach_socket; /* in every update, after the socket file was deleted */
    /* Otherwise an update does so if it is at least this one and its libjvm holds this text. */
    int attach_restart_update;
    const char *attach_restart_marker; /* NULL for release 0 */

    /* Profiling */
    bool has_fast_method_ids;          /* JDK-8062116 */
    bool lacks_intrinsic_annotation;   /* so intrinsics can only be recognised by name */
    bool lacks_inline_eden_allocation; /* which bypasses the sampler when TLABs are off */
    bool own_stack_waits_for_switches; /* in GetStackTrace, for those of all virtual threads */
    bool skews_samples_beside_arrays;
    bool has_exact_allocation_sampler; /* JDK-8356372 */
    int invocation_counter_flag_bits;  /* below the count */
    /* Updates before this one may post CompiledMethodLoad for an unloaded class, and crash
     * (JDK-8173361, JDK-8305165). INT_MAX if no update is known to be safe. */
    int safe_compiled_method_update;
    /* Likewise, G1 may unload a class that GetLoadedClasses has just returned (JDK-8187577). */
    int safe_loaded_classes_update;

    /* Object layout and heap dumps */
    bool has_old_field_layout; /* a field never fills a hole among its superclasses' fields */
    bool has_direct_mirrors;   /* a Klass points at its Class object, and not at a handle */
    bool has_tight_arrays;     /* elements need not start on a word boundary */
    bool dumps_without_merge;  /* later releases write parts, then copy them into the dump */
};

struct jdk jdk_describe(int release);
/* Describes the JVM that this process runs. Call vmstructs_init first. */
struct jdk jdk_running(void);
/* The update number of that JVM, such as 382 for 8u382 or 15 for 11.0.15; 0 if unknown. */
int jdk_running_update(void);

#endif
