#include "internals.h"

#include "common/os/process.h"
#include "common/os/thread.h"
#include "elf_symbols.h"
#include "safe_read.h"
#include "vmstructs.h"

#include <limits.h>
#include <stdatomic.h>
#include <string.h>
#include <time.h>

enum symbol {
    NEXT_GC_ID,
    VM_THREAD,
    CURRENT_OPERATION,
    ANY_ALLOCATION,
    FIRST_ALLOCATION,
    LAST_ALLOCATION = FIRST_ALLOCATION + 5,
    CMS_STATE,
    CMS_USED,
    G1_USED,
    G1_PAUSE_TYPE,
    G1_REMARK,
    LOG_LOCK,
    LOG_OUTPUTS,
    LOG_OUTPUT_COUNT,
    LOG_FILE_OUTPUT,
    Z_SIZES, /* each of these three takes two slots: used, then committed */
    PLAIN_Z_SIZES = Z_SIZES + 2,
    SHENANDOAH_SIZES = PLAIN_Z_SIZES + 2,
    META_USED_WORDS = SHENANDOAH_SIZES + 2,
    META_COMMITTED_WORDS,
    META_BY_TYPE_8, /* two slots each: an array of words used, and a getter of bytes committed */
    META_BY_TYPE_11 = META_BY_TYPE_8 + 2,
    CLASS_USED_WORDS = META_BY_TYPE_11 + 2,
    CLASS_COMMITTED_WORDS,
    CODE_FULL_COUNT,
    Z_YOUNG,
    Z_OLD,
    REPORTED_ERROR,
    FIRST_ERROR_COUNT,
    LAST_ERROR_COUNT = FIRST_ERROR_COUNT + 2,
    SAFEPOINT_STATE,
    SAFEPOINT_BEGIN, /* by CLOCK_MONOTONIC */
    SAFEPOINT_TIMER, /* the same before JDK 13, by ELAPSED_TIME */
    ELAPSED_TIME,
    OPERATION_TYPE,
    OPERATION_NAMES,
    FIRST_LONG_OPERATION,
    SYMBOLS = FIRST_LONG_OPERATION + 11
};

/* The functions are getters that take no lock and write nothing. */
static const char *const names[SYMBOLS] = {
    [NEXT_GC_ID] = "_ZN4GCId8_next_idE",
    [VM_THREAD] = "_ZN8VMThread10_vm_threadE",
    [CURRENT_OPERATION] = "_ZN8VMThread17_cur_vm_operationE",
    [ANY_ALLOCATION] = "_ZTV23VM_CollectForAllocation",
    [FIRST_ALLOCATION] = "_ZTV26VM_GenCollectForAllocation",
    "_ZTV29VM_SerialCollectForAllocation",
    "_ZTV29VM_ParallelGCFailedAllocation",
    "_ZTV31VM_ParallelCollectForAllocation",
    "_ZTV23VM_G1IncCollectionPause",
    "_ZTV25VM_G1CollectForAllocation",
    [CMS_STATE] = "_ZN12CMSCollector15_collectorStateE",
    [CMS_USED] = "_ZNK24CompactibleFreeListSpace4usedEv",
    [G1_USED] = "_ZNK15G1CollectedHeap4usedEv",
    [G1_PAUSE_TYPE] = "_ZN15G1CollectedHeap7yc_typeEv",
    [G1_REMARK] = "_ZTV16VM_G1PauseRemark",
    [LOG_LOCK] = "_ZN17ConfigurationLock10_semaphoreE",
    [LOG_OUTPUTS] = "_ZN16LogConfiguration8_outputsE",
    [LOG_OUTPUT_COUNT] = "_ZN16LogConfiguration10_n_outputsE",
    [LOG_FILE_OUTPUT] = "_ZTV13LogFileOutput",
    [Z_SIZES] = "_ZNK14ZCollectedHeap4usedEv",
    "_ZNK14ZCollectedHeap8capacityEv",
    [PLAIN_Z_SIZES] = "_ZNK14XCollectedHeap4usedEv",
    "_ZNK14XCollectedHeap8capacityEv",
    [SHENANDOAH_SIZES] = "_ZNK14ShenandoahHeap4usedEv",
    "_ZNK14ShenandoahHeap9committedEv",
    [META_USED_WORDS] = "_ZN14MetaspaceUtils10used_wordsEv",
    [META_COMMITTED_WORDS] = "_ZN9metaspace15RunningCounters15committed_wordsEv",
    [META_BY_TYPE_8] = "_ZN12MetaspaceAux11_used_wordsE",
    "_ZN12MetaspaceAux15committed_bytesEN9Metaspace12MetadataTypeE",
    [META_BY_TYPE_11] = "_ZN14MetaspaceUtils11_used_wordsE",
    "_ZN14MetaspaceUtils15committed_bytesEN9Metaspace12MetadataTypeE",
    [CLASS_USED_WORDS] = "_ZN9metaspace15RunningCounters16used_words_classEv",
    [CLASS_COMMITTED_WORDS] = "_ZN9metaspace15RunningCounters21committed_words_classEv",
    [CODE_FULL_COUNT] = "_ZN9CodeCache19_codemem_full_countE",
    [Z_YOUNG] = "_ZN11ZGeneration6_youngE",
    [Z_OLD] = "_ZN11ZGeneration4_oldE",
    [REPORTED_ERROR] = "_ZZ25report_java_out_of_memoryPKcE22out_of_memory_reported",
    [FIRST_ERROR_COUNT] = "_ZN10Exceptions37_out_of_memory_error_java_heap_errorsE",
    "_ZN10Exceptions37_out_of_memory_error_metaspace_errorsE",
    "_ZN10Exceptions43_out_of_memory_error_class_metaspace_errorsE",
    [SAFEPOINT_STATE] = "_ZN20SafepointSynchronize6_stateE",
    [SAFEPOINT_BEGIN] = "_ZN16SafepointTracing29_last_safepoint_begin_time_nsE",
    [SAFEPOINT_TIMER] = "_ZN14RuntimeService16_safepoint_timerE",
    [ELAPSED_TIME] = "_ZN2os15elapsed_counterEv",
    [OPERATION_TYPE] = "_ZN16SafepointTracing13_current_typeE",
    [OPERATION_NAMES] = "_ZN12VM_Operation6_namesE",
    [FIRST_LONG_OPERATION] = "_ZTV13VM_HeapDumper",
    "_ZTV20VM_GC_HeapInspection",
    "_ZTV20VM_HeapWalkOperation",
    "_ZTV13VM_ThreadDump",
    "_ZTV15VM_PrintThreads",
    "_ZTV16VM_FindDeadlocks",
    "_ZTV20VM_GetAllStackTraces",
    "_ZTV13VM_RevokeBias",
    "_ZTV17VM_BulkRevokeBias",
    "_ZTV13VM_Deoptimize",
    "_ZTV18VM_RedefineClasses",
};

enum {
    HEAP_WORD = sizeof(void *),
    /* An object's vtable pointer skips the offset-to-top and the type info. */
    VTABLE_PREFIX = 2 * sizeof(void *),
    CMS_SWEEPING = 8, /* in CMSCollector::CollectorState */
    G1_MIXED = 3      /* in G1YCType */
};

static union {
    uint64_t values[SYMBOLS];
    const char *data[SYMBOLS];
    size_t (*getter[SYMBOLS])(void);
    size_t (*getter_by_type[SYMBOLS])(int);
    size_t (*method[SYMBOLS])(const void *);
    int (*enum_method[SYMBOLS])(const void *);
} symbols;

static const void *heap;
static bool has_both_zgcs;
static size_t word_size_offset, log_stream_offset, thread_gc_id_offset;

static bool has_thread_key;
static pthread_key_t thread_key;

static struct {
    const char *path;
    const void *base;
    pthread_t thread;
    bool has_thread;
    uint64_t values[SYMBOLS];
} lookup;

static void *run_lookup(void *unused) {
    (void)unused;
    elf_symbols_find(lookup.path, lookup.base, names, lookup.values, SYMBOLS);
    return NULL;
}

void internals_start_search(const char *libjvm_path, const void *libjvm_base) {
    lookup.path = libjvm_path;
    lookup.base = libjvm_base;
    lookup.has_thread = vmci_start_thread(run_lookup, NULL, &lookup.thread) == 0;
}

/* On a release that was not tested, a getter might take a lock, and a structure might differ. A
 * count of errors is safe to read, and its name says all that it means. */
static void keep_only_counts(void) {
    for (int symbol = 0; symbol < SYMBOLS; symbol++)
        if (symbol < REPORTED_ERROR || symbol > LAST_ERROR_COUNT)
            symbols.values[symbol] = 0;
}

void internals_init(const struct jdk_layout *jdk, const char *libjvm_path,
                    const void *libjvm_base) {
    bool is_done = lookup.has_thread && pthread_join(lookup.thread, NULL) == 0;
    lookup.has_thread = false;
    heap = vmstructs_heap();
    if (!heap)
        return;
    if (is_done)
        memcpy(symbols.values, lookup.values, sizeof symbols.values);
    else
        elf_symbols_find(libjvm_path, libjvm_base, names, symbols.values, SYMBOLS);
    if (!jdk) {
        keep_only_counts();
        return;
    }
    word_size_offset = jdk->word_size_offset;
    log_stream_offset = jdk->log_stream_offset;
    has_both_zgcs = vmstructs_flag("ZGenerational");
    /* VMStructs does not describe NamedThread::_gc_id, but it is the only field after this one. */
    ptrdiff_t before = vmstructs_offset("NamedThread", "_processed_thread");
    if (before > 0 && vmstructs_size("NamedThread") == (size_t)before + 2 * sizeof(void *))
        thread_gc_id_offset = (size_t)before + sizeof(void *);
}

/* For JDK 8 and 11. Type 0 is the class space, and type 1 the rest. */
static bool sum_metadata(int types, uint64_t *used_bytes, uint64_t *committed_bytes) {
    int pair = symbols.data[META_BY_TYPE_8] ? META_BY_TYPE_8 : META_BY_TYPE_11;
    const volatile size_t *used_words = (const volatile size_t *)symbols.data[pair];
    if (!used_words || !symbols.getter_by_type[pair + 1])
        return false;
    *used_bytes = *committed_bytes = 0;
    for (int type = 0; type < types; type++) {
        *used_bytes += used_words[type] * HEAP_WORD;
        *committed_bytes += symbols.getter_by_type[pair + 1](type);
    }
    return true;
}

/* `pair` is the getter of words used, which that of words committed follows. */
static bool call_word_getters(int pair, uint64_t *used_bytes, uint64_t *committed_bytes) {
    if (!symbols.getter[pair] || !symbols.getter[pair + 1])
        return false;
    *used_bytes = symbols.getter[pair]() * HEAP_WORD;
    *committed_bytes = symbols.getter[pair + 1]() * HEAP_WORD;
    return true;
}

bool internals_metaspace(uint64_t *used_bytes, uint64_t *committed_bytes) {
    return call_word_getters(META_USED_WORDS, used_bytes, committed_bytes) ||
           sum_metadata(2, used_bytes, committed_bytes);
}

bool internals_class_space(uint64_t *used_bytes, uint64_t *committed_bytes) {
    return call_word_getters(CLASS_USED_WORDS, used_bytes, committed_bytes) ||
           sum_metadata(1, used_bytes, committed_bytes);
}

/* 0 if the symbol is unknown. */
static uint32_t read_int(int symbol) {
    return symbols.data[symbol] ? *(const volatile uint32_t *)symbols.data[symbol] : 0;
}

bool internals_code_cache_full_count(uint64_t *count) {
    *count = read_int(CODE_FULL_COUNT);
    return symbols.data[CODE_FULL_COUNT];
}

bool internals_heap(struct collector collector, uint64_t *used_bytes, uint64_t *committed_bytes) {
    /* In a JDK that has both ZGCs, the classes of the single-generation one start with X. */
    bool renamed = !collector.generational && has_both_zgcs;
    int pair = collector.kind == COLLECTOR_SHENANDOAH ? SHENANDOAH_SIZES
               : renamed                              ? PLAIN_Z_SIZES
                                                      : Z_SIZES;
    if (!symbols.method[pair] || !symbols.method[pair + 1])
        return false;
    *used_bytes = symbols.method[pair](heap);
    *committed_bytes = symbols.method[pair + 1](heap);
    return true;
}

bool internals_cms_used(const void *space, uint64_t *bytes) {
    if (symbols.method[CMS_USED])
        *bytes = symbols.method[CMS_USED](space);
    return symbols.method[CMS_USED];
}

bool internals_cms_is_sweeping(void) {
    return symbols.data[CMS_STATE] &&
           *(const volatile int *)symbols.data[CMS_STATE] == CMS_SWEEPING;
}

bool internals_next_gc_id(uint32_t *id) {
    if (symbols.data[NEXT_GC_ID])
        memcpy(id, symbols.data[NEXT_GC_ID], sizeof *id);
    return symbols.data[NEXT_GC_ID];
}

const void *internals_zgc_generation(bool young) {
    return vmstructs_follow(symbols.data[young ? Z_YOUNG : Z_OLD]);
}

/* The flag may be set without a command-line option, and the table of flags may be unreadable. */
bool internals_may_checkpoint(void) {
    return vmstructs_follow(vmstructs_flag("CRaCCheckpointTo")) ||
           vmstructs_has_argument("-XX:CRaCCheckpointTo=");
}

bool internals_reported_out_of_memory(void) {
    return read_int(REPORTED_ERROR);
}

bool internals_out_of_memory_errors(uint64_t *count) {
    uint64_t thrown = 0;
    for (int symbol = FIRST_ERROR_COUNT; symbol <= LAST_ERROR_COUNT; symbol++)
        thrown += read_int(symbol);
    /* The first error is reported before it is thrown, and a heap dump may come between. */
    if (symbols.data[FIRST_ERROR_COUNT])
        *count = thrown ? thrown : internals_reported_out_of_memory();
    return symbols.data[FIRST_ERROR_COUNT];
}

struct safepoint internals_safepoint(void) {
    bool is_monotonic = symbols.data[SAFEPOINT_BEGIN];
    const volatile uint64_t *begin =
        (const volatile uint64_t *)symbols.data[is_monotonic ? SAFEPOINT_BEGIN : SAFEPOINT_TIMER];
    if (!begin || !symbols.getter[ELAPSED_TIME])
        return (struct safepoint){0};
    uint64_t begin_ns = *begin;
    uint64_t now_ns =
        is_monotonic ? vmci_clock_ns(CLOCK_MONOTONIC) : symbols.getter[ELAPSED_TIME]();
    /* The JVM notes the time and then sets the state. If the time is the same before and after the
     * state is read, that safepoint was still in progress at `now_ns`. */
    atomic_thread_fence(memory_order_acquire);
    uint32_t state = read_int(SAFEPOINT_STATE);
    atomic_thread_fence(memory_order_acquire);
    if (*begin != begin_ns || !begin_ns || begin_ns > now_ns)
        return (struct safepoint){0};
    return (struct safepoint){state, begin_ns, now_ns - begin_ns};
}

const char *internals_operation_name(void) {
    if (symbols.data[OPERATION_TYPE] && symbols.data[OPERATION_NAMES])
        return ((const char *const *)symbols.data[OPERATION_NAMES])[read_int(OPERATION_TYPE)];
    /* The operation is on the stack of the thread that asked for it, which may have ended. */
    struct safe_read reader;
    if (!safe_read_open(&reader))
        return NULL;
    const char *vtable =
        safe_read_pointer(&reader, vmstructs_follow(symbols.data[CURRENT_OPERATION]));
    safe_read_close(&reader);
    for (int kind = FIRST_LONG_OPERATION; kind < SYMBOLS; kind++)
        if (symbols.data[kind] && vtable == symbols.data[kind] + VTABLE_PREFIX)
            return strstr(names[kind], "VM_") + strlen("VM_");
    return NULL;
}

struct log_outputs internals_log_outputs(void) {
    for (int symbol = LOG_LOCK; symbol <= LOG_FILE_OUTPUT; symbol++)
        if (!symbols.data[symbol])
            return (struct log_outputs){0};
    return (struct log_outputs){.lock = (sem_t *)symbols.data[LOG_LOCK],
                                .all = (char **const *)symbols.data[LOG_OUTPUTS],
                                .count = (const size_t *)symbols.data[LOG_OUTPUT_COUNT],
                                .file_vtable = symbols.data[LOG_FILE_OUTPUT] + VTABLE_PREFIX,
                                .stream_offset = log_stream_offset};
}

/* HotSpot keeps each thread's Thread object under one pthread key, and a Java thread's JNIEnv lies
 * inside it. */
void internals_find_threads(JNIEnv *jni) {
    size_t size = vmstructs_size("JavaThread");
    for (pthread_key_t key = 0; key < PTHREAD_KEYS_MAX && !has_thread_key; key++) {
        uintptr_t value = (uintptr_t)pthread_getspecific(key);
        thread_key = key;
        has_thread_key = value < (uintptr_t)jni && (uintptr_t)jni - value < size;
    }
}

bool internals_current_gc_id(uint32_t *id) {
    const char *thread = vmstructs_follow(symbols.data[VM_THREAD]);
    if (!thread && has_thread_key)
        thread = pthread_getspecific(thread_key);
    if (!thread || !thread_gc_id_offset)
        return false;
    uint32_t next = UINT32_MAX; /* a thread also holds this value outside a GC */
    internals_next_gc_id(&next);
    memcpy(id, thread + thread_gc_id_offset, sizeof *id);
    return *id < next;
}

static bool is_operation(int kind) {
    const char *vtable = vmstructs_follow(vmstructs_follow(symbols.data[CURRENT_OPERATION]));
    return symbols.data[kind] && vtable == symbols.data[kind] + VTABLE_PREFIX;
}

bool internals_g1_is_remarking(void) {
    return is_operation(G1_REMARK);
}

bool internals_failed_allocation(struct allocation *allocation) {
    const char *operation = vmstructs_follow(symbols.data[CURRENT_OPERATION]);
    /* Early updates of JDK 8 lack the common base class that the offset refers to. */
    for (int kind = FIRST_ALLOCATION; symbols.data[ANY_ALLOCATION] && kind <= LAST_ALLOCATION;
         kind++)
        if (is_operation(kind)) {
            const size_t *size_and_result = (const size_t *)(operation + word_size_offset);
            *allocation = (struct allocation){size_and_result[0] * HEAP_WORD, size_and_result[1]};
            /* G1 uses the same operation, with no size, when no allocation has failed. */
            return allocation->bytes != 0;
        }
    return false;
}

bool internals_g1_used(uint64_t *bytes) {
    if (symbols.method[G1_USED])
        *bytes = symbols.method[G1_USED](heap);
    return symbols.method[G1_USED];
}

bool internals_g1_is_mixed(bool *mixed) {
    if (symbols.enum_method[G1_PAUSE_TYPE])
        *mixed = symbols.enum_method[G1_PAUSE_TYPE](heap) == G1_MIXED;
    return symbols.enum_method[G1_PAUSE_TYPE];
}
