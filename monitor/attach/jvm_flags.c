#include "attach/jvm_flags.h"

#include "common/launch/jimage.h"
#include "host/java_release.h"
#include "host/open_in_root.h"
#include "host/procfs.h"
#include "host/remote_vmstructs.h"
#include "util/timeout.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

#define ALT_TEMP_DIR_FLAG "AltTempDir"

/* The JVM's memory and files are untrusted, so every walk and read has a limit. */
enum {
    VERSION_SIZE = 64,
    TYPICAL_JIMAGE_INDEX_BYTES = 2 << 20,
    MAX_JIMAGE_INDEX_BYTES = 32 << 20
};

static const struct {
    const char *name;
    enum answer default_value;
} known_flags[FLAG_COUNT] = {[FLAG_DISABLE_ATTACH] = {"DisableAttachMechanism", ANSWER_NO},
                             [FLAG_DYNAMIC_LOADING] = {"EnableDynamicAgentLoading", ANSWER_YES},
                             [FLAG_REDUCE_SIGNALS] = {"ReduceSignalUsage", ANSWER_NO},
                             [FLAG_PERF_DATA] = {"UsePerfData", ANSWER_YES},
                             [FLAG_PERF_PRIVATE] = {"PerfDisableSharedMem", ANSWER_NO}};

static void set_release(struct jvm_flags *flags, const char *version) {
    struct java_release release = java_release_parse(version, strlen(version));
    flags->release = release.feature;
    flags->update = release.update;
}

/* The exact method reads the JVM's memory, through the VMStructs tables that HotSpot exports for
 * debuggers. It does not stop the JVM, but it needs ptrace permission. */

static bool read_memory(void *pid, uint64_t address, void *to, size_t size) {
    struct iovec ours = {to, size}, theirs = {.iov_len = size};
    memcpy(&theirs.iov_base, &address, sizeof theirs.iov_base);
    return process_vm_readv(*(pid_t *)pid, &ours, 1, &theirs, 1, 0) == (ssize_t)size;
}

static void read_vmstructs(pid_t pid, struct remote_vmstructs *jvm, struct jvm_flags *flags) {
    char version[VERSION_SIZE] = "", value;
    /* A read that stops at the end of a mapping has still copied the string. */
    read_memory(&pid, remote_static_containing(jvm, "_s_vm_release"), version, sizeof version - 1);
    if (*version)
        set_release(flags, version);
    flags->lacks_heap = !remote_static(jvm, "Universe", "_collectedHeap");
    flags->has_alt_temp_dir =
        read_memory(&pid, remote_flag(jvm, ALT_TEMP_DIR_FLAG), &value, 1) && value;
    for (int flag = 0; flag < FLAG_COUNT; flag++)
        if (read_memory(&pid, remote_flag_address(jvm, known_flags[flag].name), &value, 1))
            flags->values[flag] = value ? ANSWER_YES : ANSWER_NO;
}

static bool read_from_memory(pid_t pid, uint64_t libjvm_address, struct jvm_flags *flags) {
    struct remote_vmstructs jvm;
    if (remote_vmstructs_open(&jvm, libjvm_address, read_memory, &pid))
        read_vmstructs(pid, &jvm, flags);
    remote_vmstructs_close(&jvm);
    return flags->values[FLAG_DISABLE_ATTACH] != ANSWER_UNKNOWN;
}

/* The fallback infers the flags from the options that are visible from outside. */

struct flags_job {
    struct jvm jvm;
    uint64_t libjvm_address;
    struct jvm_flags flags;
    bool is_exact;
    bool turned_on[FLAG_COUNT], turned_off[FLAG_COUNT];
    bool saw_every_option;
};

static void scan_options(struct flags_job *job, const char *options) {
    for (int flag = 0; flag < FLAG_COUNT; flag++)
        for (const char *at = options; (at = strstr(at, known_flags[flag].name)); at++) {
            job->turned_off[flag] |= at > options && at[-1] == '-';
            job->turned_on[flag] |= at > options && at[-1] == '+';
        }
    if (strstr(options, "-XX:" ALT_TEMP_DIR_FLAG "="))
        job->flags.has_alt_temp_dir = true;
    if (strstr(options, "-Xrs"))
        job->turned_on[FLAG_REDUCE_SIGNALS] = true;
    /* An options file may have changed since the JVM read it, so its content proves nothing. */
    bool names_file = strstr(options, "Flags=") || strstr(options, "VMOptionsFile=");
    for (const char *at = options; (at = strchr(at, '@')); at++)
        names_file = names_file || at == options || strchr("= \t\n\"'", at[-1]);
    if (names_file)
        job->saw_every_option = false;
}

static bool scan_argument(char *argument, void *job) {
    scan_options(job, argument);
    return true;
}

static bool scan_variable(char *variable, void *job) {
    static const char *const names[] = {
        "JAVA_TOOL_OPTIONS=", "_JAVA_OPTIONS=", "JDK_JAVA_OPTIONS="};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strncmp(variable, names[i], strlen(names[i])) == 0)
            scan_options(job, variable);
    return true;
}

/* Any other program passes its JVM options that we cannot see. */
static bool is_java_launcher(pid_t pid) {
    char program[PATH_MAX];
    procfs_read_link(pid, "exe", program, sizeof program);
    return strcmp(basename(program), "java") == 0 ||
           strcmp(basename(program), "java (deleted)") == 0;
}

/* `jlink --add-options` stores options in lib/modules. This reads ever more of that file until it
 * has the index. It does not map the file, because truncating it would then raise SIGBUS here. */
static bool may_have_built_in_options(const struct jvm *jvm) {
    const char *file = strrchr(jvm->libjvm, '/');
    const char *directory = file ? memrchr(jvm->libjvm, '/', (size_t)(file - jvm->libjvm)) : NULL;
    if (!directory)
        return true;
    char path[PATH_MAX + 16];
    snprintf(path, sizeof path, "%.*s/modules", (int)(directory - jvm->libjvm), jvm->libjvm);
    int fd = reopen_regular_file(open_in_root(jvm->process.pid, path, O_PATH));
    if (fd < 0)
        return fd != -ENOENT;
    bool is_parsed = false;
    struct text options = {0};
    for (size_t size = TYPICAL_JIMAGE_INDEX_BYTES; size <= MAX_JIMAGE_INDEX_BYTES && !is_parsed;
         size *= 4) {
        char *bytes = xreallocarray(NULL, size, 1);
        ssize_t got = pread(fd, bytes, size, 0);
        /* jimage_options takes a file with no header for one with no options. */
        is_parsed = got >= getpagesize() && jimage_options((struct text){bytes, got}, &options);
        free(bytes);
    }
    close(fd);
    return !is_parsed || options.length;
}

static void run_flags_job(void *data) {
    struct flags_job *job = data;
    pid_t pid = job->jvm.process.pid;
    job->is_exact = read_from_memory(pid, job->libjvm_address, &job->flags);
    job->saw_every_option =
        !job->is_exact && is_java_launcher(pid) && !may_have_built_in_options(&job->jvm);
    if (!procfs_each_record(pid, "cmdline", '\0', scan_argument, job))
        job->saw_every_option = false;
    if (!procfs_each_record(pid, "environ", '\0', scan_variable, job))
        job->saw_every_option = false;
}

/* A value other than the default is believed once seen. The default needs every option. */
static enum answer infer_flag(const struct flags_job *job, enum flag flag) {
    enum answer default_value = known_flags[flag].default_value;
    if (job->turned_on[flag] && job->turned_off[flag])
        return ANSWER_UNKNOWN;
    enum answer value = job->turned_on[flag]    ? ANSWER_YES
                        : job->turned_off[flag] ? ANSWER_NO
                                                : default_value;
    return value != default_value || job->saw_every_option ? value : ANSWER_UNKNOWN;
}

void jvm_flags_read(const struct jvm *jvm, uint64_t libjvm_address, const struct hsperf *perf,
                    struct jvm_flags *flags) {
    struct flags_job job = {.jvm = *jvm, .libjvm_address = libjvm_address};
    run_with_timeout(run_flags_job, &job, sizeof job);
    const char *arguments = hsperf_text(perf, "java.rt.vmArgs");
    const char *version = hsperf_text(perf, "java.property.java.vm.version");
    const char *capabilities = hsperf_text(perf, "sun.rt.jvmCapabilities");
    if (arguments)
        scan_options(&job, arguments);
    *flags = job.flags;
    if (job.is_exact)
        return;
    /* -XX:AltTempDir may be in a file, or beyond the part of the arguments that hsperfdata has. */
    flags->has_alt_temp_dir |= perf->is_outside_tmp;
    for (int flag = 0; flag < FLAG_COUNT; flag++)
        flags->values[flag] = infer_flag(&job, flag);
    if (version)
        set_release(flags, version);
    if (capabilities && *capabilities)
        flags->values[FLAG_DISABLE_ATTACH] = *capabilities == '1' ? ANSWER_NO : ANSWER_YES;
}
