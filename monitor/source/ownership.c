#include "source/ownership.h"

#include "host/argfiles.h"
#include "host/procfs.h"
#include "host/service_name.h"
#include "model/runtimes.h"
#include "util/timeout.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    SHORT_ID_LENGTH = 12 /* as `docker ps` shows it */
};

bool ownership_read_position(const struct identity *process, struct vmc_startup *startup) {
    struct vmc_startup seen = *startup;
    vmci_startup_read_position(process->pid, &seen);
    if (!procfs_is_running(process->pid, process->start_ticks))
        return false;
    *startup = seen;
    return true;
}

struct jvm_job {
    struct identity jvm;
    struct vmc_startup startup;
    char name[VMC_NAME_SIZE];
    bool is_name_given;
};

static void expand_argfiles(void *data) {
    struct jvm_job *job = data;
    struct vmci_words command = vmci_words_read(job->jvm.pid, "cmdline");
    if (command.length && memmem(command.text, command.length, "\0@", 2)) {
        struct vmci_words environment = vmci_words_read(job->jvm.pid, "environ");
        struct argument_list list = {.text = xcalloc(VMCI_WORDS_SIZE + 1, 1),
                                     .size = VMCI_WORDS_SIZE};
        argfiles_expand(job->jvm.pid, job->jvm.uid, command.text, command.length, &list);
        vmci_gc_flags_of_process(RUNTIME_HOTSPOT, &(struct vmci_words){list.text, list.length},
                                 &environment, job->startup.gc_flags);
        free(list.text);
        vmci_words_free(&environment);
    }
    vmci_words_free(&command);
}

void ownership_read_argfiles(const struct identity *jvm, struct vmc_startup *startup) {
    struct jvm_job job = {*jvm, .startup = *startup};
    if (run_with_timeout(expand_argfiles, &job, sizeof job) &&
        procfs_is_running(jvm->pid, jvm->start_ticks))
        *startup = job.startup;
}

static void read_jvm(void *data) {
    struct jvm_job *job = data;
    vmci_startup_read_program(job->jvm.pid, RUNTIME_HOTSPOT, job->name, job->is_name_given,
                              &job->startup);
    expand_argfiles(job);
}

void ownership_read_jvm(const struct identity *jvm, const char *name, bool is_name_given,
                        struct vmc_startup *startup) {
    struct jvm_job job = {*jvm, .is_name_given = is_name_given};
    snprintf(job.name, sizeof job.name, "%s", name);
    run_with_timeout(read_jvm, &job, sizeof job);
    *startup = job.startup;
    ownership_read_position(jvm, startup);
}

static const char *intern(struct vm *vm, const char *text) {
    return texts_intern(&vm->texts, text, SIZE_MAX);
}

bool ownership_fill_row(const struct vmc_startup *untrusted, struct vm *vm) {
    struct vm_row *row = &vm->row;
    struct vmc_startup startup = *untrusted;
    startup.program[sizeof startup.program - 1] = startup.cgroups[sizeof startup.cgroups - 1] =
        '\0';
    struct cgroup_owner owner = cgroup_owner_parse(startup.cgroups);
    struct pod_names pod = pods_find(PODS_LOG_FOLDER, &owner);
    const char *program = *startup.program ? startup.program : row->name ? row->name : "";
    char service[SERVICE_NAME_SIZE], pod_name[sizeof pod.space + sizeof pod.pod];
    service_name(program, startup.place, startup.subfolder, &owner, &pod, service);
    snprintf(pod_name, sizeof pod_name, "%s/%s", pod.space, pod.pod);

    row->service = intern(vm, service);
    row->unit = intern(vm, owner.unit);
    row->container = texts_intern(&vm->texts, owner.container_id, SHORT_ID_LENGTH);
    row->pod = intern(vm, *pod.pod ? pod_name : owner.pod_uid);
    row->parent_pid =
        startup.parent_pid && startup.parent_pid <= INT_MAX ? (double)startup.parent_pid : NAN;
    row->gc_flags = texts_intern(&vm->texts, startup.gc_flags, sizeof startup.gc_flags);
    return !*pod.pod || *pod.container;
}
