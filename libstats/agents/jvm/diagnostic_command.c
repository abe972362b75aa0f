/* The function is ExecuteDiagnosticCommand in the table that HotSpot's jmm.h describes. Calling a
 * wrong slot would crash the JVM, and JDK 9 moved the slots without changing the table's version.
 * So a slot is trusted only on a tested release. On any other, the function is found by name. */
#include "diagnostic_command.h"

#include "common/hotspot/elf_symbols.h"
#include "common/hotspot/jdk.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

/* A JVM accepts only its own version, which an update may change. */
static const struct {
    jint version;
    int slot;
} tables[] = {{0x20020000, 37}, {0x20030000, 38}, {0x20040000, 39}};

static jstring(JNICALL *native_method)(JNIEnv *, jobject, jstring);

static diagnostic_command *find_by_slot(const struct libjvm *libjvm) {
    typedef diagnostic_command *const *JNICALL get_management(jint version);
    get_management *get = (get_management *)dlsym(libjvm->handle, "JVM_GetManagement");
    for (size_t i = 0; get && i < sizeof tables / sizeof *tables; i++) {
        diagnostic_command *const *table = get(tables[i].version);
        if (table)
            return table[tables[i].slot];
    }
    return NULL;
}

static jstring JNICALL call_native_method(JNIEnv *jni, jstring command) {
    return native_method(jni, NULL, command);
}

/* The module jdk.management has a native method that only calls the function, and that was compiled
 * with this JVM's own jmm.h. Its library's JNI_OnLoad only fetches the table, so the program can
 * still load the library itself. No class is loaded. */
static diagnostic_command *find_in_class_library(JNIEnv *jni, const struct libjvm *libjvm) {
    const char *name = strrchr(libjvm->path, '/');
    char path[PATH_MAX];
    JavaVM *jvm;
    if (!name || (*jni)->GetJavaVM(jni, &jvm) != JNI_OK ||
        snprintf(path, sizeof path, "%.*s/../libmanagement_ext.so", (int)(name - libjvm->path),
                 libjvm->path) >= (int)sizeof path)
        return NULL;
    void *library = dlopen(path, RTLD_LAZY);
    if (!library)
        return NULL;
    typedef jint JNICALL on_load(JavaVM *, void *);
    on_load *initialise = (on_load *)dlsym(library, "JNI_OnLoad");
    native_method = (jstring(JNICALL *)(JNIEnv *, jobject, jstring))dlsym(
        library, "Java_com_sun_management_internal_DiagnosticCommandImpl_executeDiagnosticCommand");
    bool is_ready =
        initialise && native_method && initialise(jvm, NULL) > 0 && !(*jni)->ExceptionCheck(jni);
    (*jni)->ExceptionClear(jni);
    return is_ready ? call_native_method : NULL;
}

/* For an image that jlink made without that module. */
static diagnostic_command *find_by_symbol(const struct libjvm *libjvm) {
    static const char *const name = "jmm_ExecuteDiagnosticCommand";
    union {
        uint64_t address;
        diagnostic_command *function;
    } symbol;
    elf_symbols_find(libjvm->path, libjvm->base, &name, &symbol.address, 1);
    return symbol.function;
}

diagnostic_command *diagnostic_command_find(JNIEnv *jni, const struct libjvm *libjvm) {
    if (!libjvm->handle)
        return NULL;
    diagnostic_command *found = jdk_running().layout ? find_by_slot(libjvm) : NULL;
    if (!found)
        found = find_in_class_library(jni, libjvm);
    return found ? found : find_by_symbol(libjvm);
}
