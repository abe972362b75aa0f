#include "compiler_threads.h"

#include "agents/profiler/channel.h"
#include "common/hotspot/safe_read.h"
#include "common/hotspot/vmstructs.h"
#include "common/os/process.h"
#include "common/profiler/wire_jit.h"

#include <stdio.h>

enum {
    MAX_THREADS = 1 << 15,
    MAX_COMPILERS = 64,
    HIGHEST_TIER = 4,
    NAME_SIZE = 512
};

enum member {
    STACK_BASE,
    STACK_SIZE,
    OS_THREAD,
    THREAD_ID,
    ENV,
    TASK,
    METHOD,
    TIER,
    COMPILE_ID,
    CONST_METHOD,
    CODE_SIZE,
    NAME_INDEX,
    CONSTANTS,
    HOLDER,
    CLASS_NAME,
    SYMBOL_LENGTH,
    SYMBOL_BODY,
    REQUIRED_MEMBERS,
    /* Threads are a linked list up to JDK 11, and an array later. */
    NEXT_THREAD = REQUIRED_MEMBERS,
    LIST_LENGTH,
    LIST_THREADS,
    MEMBERS
};

static const char *const names[MEMBERS][2] = {[STACK_BASE] = {"JavaThread|Thread", "_stack_base"},
                                              [STACK_SIZE] = {"JavaThread|Thread", "_stack_size"},
                                              [OS_THREAD] = {"JavaThread|Thread", "_osthread"},
                                              [THREAD_ID] = {"OSThread", "_thread_id"},
                                              [ENV] = {"CompilerThread", "_env"},
                                              [TASK] = {"ciEnv", "_task"},
                                              [METHOD] = {"CompileTask", "_method"},
                                              [TIER] = {"CompileTask", "_comp_level"},
                                              [COMPILE_ID] = {"CompileTask", "_compile_id"},
                                              [CONST_METHOD] = {"Method", "_constMethod"},
                                              [CODE_SIZE] = {"ConstMethod", "_code_size"},
                                              [NAME_INDEX] = {"ConstMethod", "_name_index"},
                                              [CONSTANTS] = {"ConstMethod", "_constants"},
                                              [HOLDER] = {"ConstantPool", "_pool_holder"},
                                              [CLASS_NAME] = {"Klass", "_name"},
                                              [SYMBOL_LENGTH] = {"Symbol", "_length"},
                                              [SYMBOL_BODY] = {"Symbol", "_body"},
                                              [NEXT_THREAD] = {"JavaThread", "_next"},
                                              [LIST_LENGTH] = {"ThreadsList", "_length"},
                                              [LIST_THREADS] = {"ThreadsList", "_threads"}};

static ptrdiff_t offsets[MEMBERS];
static size_t pool_header_bytes;
static const void *first_thread, *thread_list;
static struct safe_read reader;
static bool is_started;

/* Each compiler thread's minor faults at its last report. */
static struct {
    int32_t id;
    int64_t faults;
} last_faults[MAX_COMPILERS];
static size_t next_slot;

static bool read_bytes(const char *address, void *to, size_t size) {
    return safe_read_copy(&reader, address, to, size) == size;
}

static const char *read_pointer(const char *address) {
    const char *value;
    return read_bytes(address, &value, sizeof value) ? value : NULL;
}

/* These return NULL or 0 if `object` is NULL or unreadable, so calls can be chained. */

static const char *pointer_member(const char *object, enum member member) {
    return object ? read_pointer(object + offsets[member]) : NULL;
}

static int32_t int_member(const char *object, enum member member) {
    int32_t value;
    return object && read_bytes(object + offsets[member], &value, sizeof value) ? value : 0;
}

static uint16_t short_member(const char *object, enum member member) {
    uint16_t value;
    return object && read_bytes(object + offsets[member], &value, sizeof value) ? value : 0;
}

static bool read_symbol(const char *symbol, char text[static NAME_SIZE]) {
    size_t length = short_member(symbol, SYMBOL_LENGTH);
    length = length < NAME_SIZE ? length : NAME_SIZE - 1;
    text[length] = '\0';
    return length && read_bytes(symbol + offsets[SYMBOL_BODY], text, length);
}

static int64_t read_faults(int32_t thread_id) {
    char stat[512];
    return vmci_read_task_text(thread_id, "stat", stat, sizeof stat)
               ? (int64_t)vmci_stat_field(stat, VMCI_STAT_MINOR_FAULTS)
               : -1;
}

static int64_t faults_since_last_report(int32_t thread_id) {
    int64_t now = read_faults(thread_id);
    for (size_t i = 0; now >= 0 && i < MAX_COMPILERS; i++)
        if (last_faults[i].id == thread_id) {
            int64_t before = last_faults[i].faults;
            last_faults[i].faults = now;
            return now - before;
        }
    size_t slot = next_slot++ % MAX_COMPILERS;
    last_faults[slot].id = now >= 0 ? thread_id : 0;
    last_faults[slot].faults = now;
    return -1;
}

/* Other threads have something else at that offset. Only a compiler thread has a pointer into its
 * own stack there. */
static const char *current_task(const char *thread) {
    const char *env = pointer_member(thread, ENV);
    uintptr_t base = env ? (uintptr_t)pointer_member(thread, STACK_BASE) : 0;
    bool is_on_stack = (uintptr_t)env < base &&
                       base - (uintptr_t)env <= (uintptr_t)pointer_member(thread, STACK_SIZE);
    return is_on_stack ? pointer_member(env, TASK) : NULL;
}

static void report_thread(const char *thread) {
    const char *task = current_task(thread);
    struct wire_compiling record = {.id = int_member(task, COMPILE_ID),
                                    .tier = int_member(task, TIER)};
    const char *method = pointer_member(pointer_member(task, METHOD), CONST_METHOD);
    const char *pool = pointer_member(method, CONSTANTS);
    if (!pool || record.id <= 0 || record.tier < 1 || record.tier > HIGHEST_TIER)
        return;
    char class[NAME_SIZE], name[NAME_SIZE];
    const char *slot = pool + pool_header_bytes + short_member(method, NAME_INDEX) * sizeof(void *);
    record.bytecode_bytes = short_member(method, CODE_SIZE);
    if (!read_symbol(pointer_member(pointer_member(pool, HOLDER), CLASS_NAME), class) ||
        !read_symbol(read_pointer(slot), name))
        return;
    /* If the thread still has that task, the method was alive during all the reads. */
    if (current_task(thread) != task || int_member(task, COMPILE_ID) != record.id)
        return;
    record.faults =
        faults_since_last_report(int_member(pointer_member(thread, OS_THREAD), THREAD_ID));
    CHANNEL_POST(WIRE_COMPILING, {&record, sizeof record}, channel_string(class),
                 channel_string(name));
}

void compiler_threads_report(void) {
    if (!is_started)
        return;
    const char *list = vmstructs_follow(thread_list), *threads = pointer_member(list, LIST_THREADS);
    int32_t count = threads ? int_member(list, LIST_LENGTH) : 0;
    for (int32_t i = 0; i < count && i < MAX_THREADS; i++)
        report_thread(read_pointer(threads + (size_t)i * sizeof(void *)));
    const char *thread = list ? NULL : vmstructs_follow(first_thread);
    for (int i = 0; thread && i < MAX_THREADS; i++, thread = pointer_member(thread, NEXT_THREAD))
        report_thread(thread);
}

bool compiler_threads_start(void) {
    for (int member = 0; member < MEMBERS; member++)
        if ((offsets[member] = vmstructs_offset(names[member][0], names[member][1])) < 0 &&
            member < REQUIRED_MEMBERS)
            return false;
    pool_header_bytes = vmstructs_size("ConstantPool");
    first_thread = vmstructs_static("Threads", "_thread_list");
    thread_list = vmstructs_static("ThreadsSMRSupport", "_java_thread_list");
    memset(last_faults, 0, sizeof last_faults);
    is_started = pool_header_bytes && (first_thread || thread_list) && safe_read_open(&reader);
    return is_started;
}

void compiler_threads_stop(void) {
    if (is_started)
        safe_read_close(&reader);
    is_started = false;
}
