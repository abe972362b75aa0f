/* The doctor's checks of one process. To add one, write a function and call it in check_jvm. */
#include "doctor/doctor.h"

#include "attach/attach.h"
#include "attach/preflight.h"
#include "common/hotspot/jdk.h"
#include "doctor/output.h"
#include "host/open_in_root.h"
#include "host/procfs.h"
#include "host/shm_object.h"
#include "model/runtimes.h"
#include "source/agentless/counters.h"
#include "source/agentless/logged.h"
#include "util/timeout.h"
#include "util/times.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#define ALL_COUNTERS "GC counts and times and heap sizes"

/* Reports the problem if the process publishes in another segment. */
static bool check_segment(const struct target *target, const char *segment) {
    struct error error;
    if (attach_check_segment(target, segment, &error))
        return true;
    doctor_missing(error.fix, "GC cycles: %s", error.cause);
    return false;
}

struct object_job {
    struct target target;
    int result; /* of object_open */
    bool has_cycles;
};

static void run_object_job(void *data) {
    struct object_job *job = data;
    struct object object;
    int shm = open_in_root(job->target.jvm.process.pid, VMC_SHM_DIR, O_PATH | O_DIRECTORY);
    job->result = shm < 0 ? shm : object_open(&object, shm, job->target.maps.object, VMC_OBJECT_VM);
    if (!job->result) {
        job->has_cycles = !(object.header.flags & VMC_NO_CYCLES);
        object_close(&object);
    }
    if (shm >= 0)
        close(shm);
}

static void check_agent(const struct target *target, const char *segment) {
    if (!target_is_publishing(target) || !check_segment(target, segment))
        return;
    struct object_job job = {.target = *target, .result = -ETIMEDOUT};
    run_with_timeout(run_object_job, &job, sizeof job);
    if (target->maps.is_object_deleted)
        doctor_missing("the agent recreates it as soon as the JVM runs and there is space",
                       "GC cycles: its object was removed from " VMC_SHM_DIR);
    else if (job.result)
        doctor_bad_object(target->maps.object, job.result);
    else if (!job.has_cycles)
        doctor_missing("fix what the agent's note or its line on stderr names, and restart the JVM",
                       "GC cycles: its agent cannot see them, with this collector, JDK or option");
    else
        doctor_print("visible", "GC cycles, from the agent");
}

static void check_gc_counters(const struct target *target) {
    static const char fix[] = "attach the agent";
    struct hsperf perf;
    struct vm *vm = vm_new();
    struct jvm jvm = target->jvm;
    hsperf_read(&jvm, &perf);
    counters_fill(&perf, &(struct counters_state){0}, vm);
    bool has_pauses = !isnan(vm->row.pauses);
    doctor_print("visible", "%s, from %s", has_pauses ? ALL_COUNTERS : "heap sizes",
                 perf.is_from_memory ? "the counters in its memory" : "its hsperfdata");
    if (!has_pauses)
        doctor_missing(fix, "GC counts and times: its collector has no reliable counters for them");
    else if (vm->activity.omits_marking)
        doctor_missing(
            fix, "G1's Remark and Cleanup, so its totals are short: JDK 8 has no counter for them");
    hsperf_free(&perf);
    vm_free(vm);
}

static void check_hsperfdata(const struct target *target, const char *segment) {
    static const char *const causes[] = {
        [HSPERF_OFF] = "it has no hsperfdata: perf data is off, or it could not write /tmp",
        [HSPERF_DENIED] = "no permission to read its hsperfdata",
        [HSPERF_DELETED] = "its hsperfdata was removed, perhaps by a /tmp cleaner",
        [HSPERF_STARTING] = "it is still starting",
        [HSPERF_DAMAGED] = "its hsperfdata is damaged",
        [HSPERF_STUCK] = "a read of its hsperfdata or its memory timed out"};
    const enum answer *flags = target->jvm_flags.values;
    if (flags[FLAG_PERF_DATA] == ANSWER_NO) {
        bool lacks_log = jdk_describe(target->jvm_flags.release).lacks_unified_log;
        doctor_missing("restart it without that flag", "%s: perf data is off, by -XX:-UsePerfData",
                       !target_is_publishing(target) ? "GC counts, heap and class counts"
                       : lacks_log                   ? "class counts and GC causes"
                                                     : "class counts");
        return;
    }
    if (target_is_publishing(target) && strcmp(target->maps.segment, segment) == 0)
        return;
    const char *cause = target->perf == HSPERF_OFF && flags[FLAG_PERF_PRIVATE] == ANSWER_YES
                            ? "it has no hsperfdata, as with -XX:+PerfDisableSharedMem"
                            : causes[target->perf];
    if (target->perf == HSPERF_OK)
        check_gc_counters(target);
    else if (target->jvm.perf_memory.is_denied)
        doctor_missing("run vmctop as root or with CAP_SYS_PTRACE, or attach the agent",
                       "GC counts and heap: %s. Reading the counters from its memory needs "
                       "permission to ptrace, which Yama's ptrace_scope or a seccomp filter denies",
                       cause);
    else
        doctor_missing(target->perf == HSPERF_STARTING
                           ? "wait"
                           : "attach the agent, which does not need the file",
                       "GC counts and heap: %s", cause);
}

/* Returns whether the JVM's own log gives its cycles. */
static bool check_log(const struct target *target) {
    const struct identity *process = &target->jvm.process;
    struct jvm jvm = target->jvm;
    struct hsperf perf = {0};
    struct logged logged = {0};
    struct vm *vm = vm_new();
    vm->row.time = time_now_ms();
    vm->row.start_time = vm->row.time - procfs_uptime_s(process->start_ticks) * 1000;
    hsperf_read(&jvm, &perf);
    bool has_log = logged_find(&logged, process, &perf, vm, &(struct fleet){0});
    if (has_log)
        doctor_print("visible", "GC cycles, with their causes and pauses, from its GC log %s",
                     log_follower_name(logged.follower));
    logged_free(&logged);
    hsperf_free(&perf);
    vm_free(vm);
    return has_log;
}

static void check_attach(const struct target *target, const char *segment) {
    if (target_is_publishing(target))
        return;
    struct error space_error, attach_error;
    bool has_space = preflight_check_agent_space(target, &space_error);
    bool is_possible = attach_is_possible(target, &attach_error);
    char option[VMC_SEGMENT_MAX + 16] = "", fix[192];
    if (strcmp(segment, vmci_segment_or_default(NULL)) != 0)
        snprintf(option, sizeof option, "--segment %s ", segment);
    snprintf(fix, sizeof fix, "%s`vmctop attach %s%d`",
             has_space && is_possible ? "" : "solve the problem below, then ", option,
             target->jvm.process.pid);
    const char *cause = target->jvm.has_agent ? "its agent could not start" : "it has no agent";
    if (check_log(target))
        doctor_missing(fix, "page faults in GC, references, direct buffers and the code cache: %s",
                       cause);
    else
        doctor_missing(fix,
                       "GC cycles, with their causes and pauses: %s, and no GC log with times that "
                       "its user can read",
                       cause);
    if (!is_possible)
        doctor_problem(&attach_error);
    if (!has_space)
        doctor_problem(&space_error);
}

static void check_file_size_limit(const struct target *target) {
    double limit = procfs_file_size_limit(target->jvm.process.pid);
    if (isfinite(limit))
        doctor_missing("restart it with `ulimit -f unlimited` or LimitFSIZE=infinity",
                       "references, and ZGC's and Shenandoah's cycles: the agent takes no GC log "
                       "under a file-size limit, here %s",
                       unit_for_people(UNIT_BYTES, limit).text);
}

struct symtab_job {
    struct target target;
    bool is_stripped;
};

static void run_symtab_job(void *data) {
    struct symtab_job *job = data;
    int fd = target_open_mapped(&job->target, job->target.jvm.libjvm);
    if (fd < 0)
        return;
    Elf64_Ehdr elf;
    Elf64_Shdr section;
    job->is_stripped =
        pread(fd, &elf, sizeof elf, 0) == sizeof elf && elf.e_ident[EI_CLASS] == ELFCLASS64;
    for (uint64_t i = 0; job->is_stripped && i < elf.e_shnum; i++)
        if (pread(fd, &section, sizeof section, (off_t)(elf.e_shoff + i * sizeof section)) > 0)
            job->is_stripped = section.sh_type != SHT_SYMTAB;
    close(fd);
}

static void check_symbols(const struct target *target) {
    /* With virtual threads and no symbols, an attached agent does not use JVMTI: see agent.md. */
    const char *lost =
        jdk_describe(target->jvm_flags.release).has_virtual_threads && !target_is_publishing(target)
            ? "requested bytes, profiles, and after an attach a cycle's CPU time and faults"
            : "requested bytes and some exact sizes";
    if (target->jvm.is_libjvm_deleted) {
        /* An agent that started before the upgrade has already read the symbols. */
        if (!target_is_publishing(target))
            doctor_missing("restart it", "%s: %s was replaced since it started", lost,
                           target->jvm.libjvm);
        return;
    }
    struct symtab_job job = {.target = *target};
    run_with_timeout(run_symtab_job, &job, sizeof job);
    if (job.is_stripped)
        doctor_missing("use a JDK that keeps its symbol table, such as Debian's or Temurin",
                       "%s: %s is stripped", lost, target->jvm.libjvm);
}

static void check_release(const struct target *target) {
    struct jdk jdk = jdk_describe(target->jvm_flags.release);
    if (jdk.release && !jdk.layout)
        doctor_missing(
            "use a long-term release, or upgrade vmctop", "%s: the agent does not know JDK %d",
            jdk.has_virtual_threads ? "profiles, requested bytes, and a cycle's CPU time and faults"
                                    : "requested bytes and some exact sizes",
            jdk.release);
    else if (jdk.lacks_unified_log)
        doctor_missing("use JDK 11 or later",
                       "references: JDK %d has no log that an agent can turn on", jdk.release);
}

static void check_usdt_probes(const struct target *target) {
    if (target->jvm.is_libjvm_deleted)
        return;
    enum answer has_probes = target_file_contains(target, target->jvm.libjvm, ".note.stapsdt");
    if (has_probes == ANSWER_YES)
        doctor_print("visible",
                     "HotSpot's USDT probes, which `bpftrace -p %d -l 'usdt:*:hotspot:*'` lists",
                     target->jvm.process.pid);
    else if (has_probes == ANSWER_NO)
        doctor_missing("trace the agent's probes, or use a JDK such as Debian's or Temurin",
                       "HotSpot's USDT probes: %s was built without them", target->jvm.libjvm);
}

static void print_note(const struct target *target) {
    if (*target->maps.note)
        doctor_print("note", "%s", target->maps.note);
}

static void check_jvm(const struct target *target, const char *segment) {
    const struct identity *process = &target->jvm.process;
    char release[24] = "", inner_pid[40] = "";
    if (target->jvm_flags.release)
        snprintf(release, sizeof release, ", JDK %d", target->jvm_flags.release);
    if (process->inner_pid != process->pid)
        snprintf(inner_pid, sizeof inner_pid, ", pid %d in its container", process->inner_pid);
    putchar('\n');
    doctor_print("", "%d %s (%s%s%s%s)", process->pid, target->name,
                 identity_user_name(process->uid), release, inner_pid,
                 target->jvm_state.is_stopped ? ", stopped" : "");
    print_note(target);
    doctor_print("visible", "memory, CPU and threads, from /proc");
    if (!target->is_permitted) {
        if (target->perf == HSPERF_OK)
            doctor_print("visible", ALL_COUNTERS ", from its hsperfdata");
        doctor_missing(target_permission_fix(target),
                       "everything else, unless its agent publishes for a group of yours: no "
                       "permission to inspect it");
        return;
    }
    check_agent(target, segment);
    check_hsperfdata(target, segment);
    check_attach(target, segment);
    check_file_size_limit(target);
    check_symbols(target);
    check_release(target);
    check_usdt_probes(target);
}

/* Returns false if nothing suggests that the process is a VM. */
static bool check_other_vm(pid_t pid, const char *segment) {
    struct target target = {0};
    bool is_publishing = jvm_maps_read(pid, &target.maps) && *target.maps.object;
    const struct runtime *runtime = target_other_runtime(pid);
    if (!is_publishing && !runtime && !*target.maps.note)
        return false;
    putchar('\n');
    doctor_print("", "%d (%s)", pid,
                 is_publishing ? "a VM, but not a HotSpot JVM"
                 : runtime     ? runtime->title
                               : "not watched");
    print_note(&target);
    if (!is_publishing)
        doctor_missing(runtime && !*target.maps.note ? runtime->fix_unwatched : "see the note",
                       "everything: no agent is publishing");
    else if (check_segment(&target, segment))
        doctor_print("visible", "what it publishes");
    return true;
}

bool doctor_check_process(pid_t pid, const char *segment, struct error *error) {
    struct target target;
    if (!target_find(pid, &target, error))
        return check_other_vm(pid, segment);
    check_jvm(&target, segment);
    return true;
}

void doctor_check_all_jvms(const char *segment) {
    struct vector jvms = {0};
    jvms_find(&jvms);
    /* A JVM that has ended since it was found is not worth a message. */
    struct error ignored;
    for (size_t i = 0; i < jvms.count; i++)
        doctor_check_process(((struct jvm *)jvms.items[i])->process.pid, segment, &ignored);
    if (!jvms.count)
        puts("\nNo JVM is running.");
    vector_free_items(&jvms);
}
