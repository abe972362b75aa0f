#include "host/jvms.h"

#include "common/hotspot/naming.h"
#include "host/argfiles.h"
#include "host/procfs.h"
#include "util/timeout.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum {
    /* Only the collector's workers start before the VM thread. */
    MAX_SEARCHED_THREADS = 256
};

struct inspect_job {
    struct jvm jvm;
    bool is_hotspot, is_openj9, has_vm_thread;
    int searched_threads;
};

static bool add_mapping(const struct procfs_mapping *mapping, void *context) {
    struct inspect_job *job = context;
    struct jvm *jvm = &job->jvm;
    job->is_openj9 |= strncmp(mapping->file, "libj9vm", strlen("libj9vm")) == 0;
    jvm->has_agent = jvm->has_agent || strstr(mapping->file, "libvmcagent");
    bool is_libjvm = strcmp(mapping->file, "libjvm.so") == 0;
    if (is_libjvm && !jvm->perf_memory.libjvm_address)
        jvm->perf_memory.libjvm_address = mapping->start;
    if (is_libjvm && mapping->is_executable) {
        snprintf(jvm->libjvm, sizeof jvm->libjvm, "%s", mapping->path);
        jvm->is_libjvm_deleted = mapping->is_deleted;
    }
    /* Tools such as jstat map other JVMs' files, but read-only. */
    if (mapping->is_writable && strstr(mapping->path, "/hsperfdata_") &&
        strtol(mapping->file, NULL, 10) == jvm->process.inner_pid) {
        snprintf(jvm->perf_file, sizeof jvm->perf_file, "%s", mapping->path);
        jvm->perf_inode = mapping->inode;
        jvm->is_perf_file_deleted = mapping->is_deleted;
    }
    return true;
}

static bool match_vm_thread(const char *name, void *context) {
    struct inspect_job *job = context;
    job->has_vm_thread = strcmp(name, "VM Thread") == 0;
    return !job->has_vm_thread && ++job->searched_threads < MAX_SEARCHED_THREADS;
}

static bool is_hotspot(struct inspect_job *job) {
    struct jvm *jvm = &job->jvm;
    pid_t pid = jvm->process.pid;
    jvm->is_verified = procfs_each_mapping(pid, add_mapping, job);
    if (jvm->is_verified) {
        if (!*jvm->libjvm || job->is_openj9)
            return false;
        /* A program other than `java` may load libjvm long before it creates a JVM, or never. */
        char command[32];
        procfs_read(pid, "comm", command, sizeof command);
        if (*jvm->perf_file || strcmp(command, "java\n") == 0)
            return true;
    }
    procfs_each_thread(pid, match_vm_thread, job);
    return job->has_vm_thread;
}

static void name_from_argfiles(struct jvm *jvm, const char *arguments, size_t length) {
    struct argument_list list = {.text = xreallocarray(NULL, VMCI_WORDS_SIZE, 1),
                                 .size = VMCI_WORDS_SIZE};
    argfiles_expand(jvm->process.pid, jvm->process.uid, arguments, length, &list);
    naming_from_arguments(list.text, list.length, jvm->name, sizeof jvm->name);
    free(list.text);
}

static void find_name(struct jvm *jvm) {
    static const char variable[] = "VMC_NAME=";
    char *text = xreallocarray(NULL, VMCI_WORDS_SIZE, 1);
    size_t length = procfs_read(jvm->process.pid, "environ", text, VMCI_WORDS_SIZE);
    for (const char *at = text; at < text + length && !*jvm->name; at += strlen(at) + 1)
        if (strncmp(at, variable, strlen(variable)) == 0)
            snprintf(jvm->name, sizeof jvm->name, "%s", at + strlen(variable));
    jvm->is_name_certain = jvm->is_name_given = *jvm->name;
    if (!jvm->is_name_certain) {
        length = procfs_read(jvm->process.pid, "cmdline", text, VMCI_WORDS_SIZE);
        jvm->is_name_certain = naming_from_arguments(text, length, jvm->name, sizeof jvm->name);
    }
    if (!jvm->is_name_certain)
        name_from_argfiles(jvm, text, length);
    free(text);
}

static void run_inspect_job(void *data) {
    struct inspect_job *job = data;
    job->is_hotspot = is_hotspot(job);
    if (job->is_hotspot)
        find_name(&job->jvm);
}

int jvms_inspect(pid_t pid, struct jvm *jvm) {
    struct inspect_job job = {0};
    if (!identity_read(pid, &job.jvm.process))
        return -ESRCH;
    bool finished = run_with_timeout(run_inspect_job, &job, sizeof job);
    *jvm = job.jvm;
    return !finished ? -ETIMEDOUT : job.is_hotspot ? 0 : -ENOEXEC;
}

unsigned jvms_enough_threads(int proc, pid_t pid) {
    /* A directory has two links, and one more for each subdirectory, here each thread. */
    char path[32];
    struct stat status;
    snprintf(path, sizeof path, "%d/task", pid);
    bool enough = fstatat(proc, path, &status, 0) == 0 && status.st_nlink >= 2 + JVM_MIN_THREADS;
    return enough ? (unsigned)status.st_nlink - 2 : 0;
}

void jvms_find(struct vector *found) {
    DIR *proc = opendir("/proc");
    if (!proc)
        return;
    for (const struct dirent *entry; (entry = readdir(proc));) {
        pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
        struct jvm jvm;
        if (pid > 0 && jvms_enough_threads(dirfd(proc), pid) && jvms_inspect(pid, &jvm) == 0)
            vector_add(found, memcpy(xcalloc(1, sizeof jvm), &jvm, sizeof jvm));
    }
    closedir(proc);
}
