#include "lifecycle.h"

#include "common/launch/warn.h"
#include "common/os/signals.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    HEARTBEAT_NS = 1000000000,
    OPEN_TIMEOUT_MS = 200
};

/* The open VMs. Entries are reused and never freed, so that a signal handler can walk them. */
struct vm_entry {
    vmc_vm *_Atomic vm;
    struct vm_entry *next;
};

static struct vm_entry *_Atomic entries;
/* The process that the entries belong to. The child of a vfork shares this memory. */
static _Atomic pid_t owner;
/* The threads that are opening a VM, and those that are making the process's goodbye. Each
 * increments its own counter before it reads the other, so at least one of two sees the other. */
static atomic_int opening_threads, exiting_threads;
/* It stays open after its goodbye, which comes before the exit status is known. */
static vmc_vm *_Atomic main_vm;
static _Atomic uint64_t heap_abort_until_ns;
static void (*before_exit)(int status);
/* Written before a program can start a second isolate. */
static char main_name[WATCHED_VM_NAME_SIZE / 2];
static bool is_name_given;

static const char *given_name(void) {
    const char *given = getenv("VMC_NAME");
    return given && *given ? given : NULL;
}

static const char *process_name(const char *script) {
    const char *given = given_name();
    return given ? given : *script ? script : program_invocation_short_name;
}

void lifecycle_name_vm(char name[WATCHED_VM_NAME_SIZE], const char *script, const char *kind,
                       uint64_t isolate) {
    if (isolate) {
        snprintf(name, WATCHED_VM_NAME_SIZE, "%.200s/%s-%" PRIu64,
                 *main_name ? main_name : process_name(""), kind, isolate);
        return;
    }
    snprintf(name, WATCHED_VM_NAME_SIZE, "%s", process_name(script));
    snprintf(main_name, sizeof main_name, "%s", process_name(script));
    is_name_given = given_name();
}

static void forget_parents_vms(void) {
    if (owner == getpid())
        return;
    for (struct vm_entry *entry = entries; entry; entry = entry->next)
        entry->vm = NULL;
    main_vm = NULL;
    opening_threads = exiting_threads = 0;
    owner = getpid();
}

/* Returns NULL if it is out of memory. */
static struct vm_entry *add_entry(vmc_vm *vm) {
    for (struct vm_entry *entry = entries; entry; entry = entry->next)
        if (atomic_compare_exchange_strong(&entry->vm, &(vmc_vm *){NULL}, vm))
            return entry;
    struct vm_entry *added = malloc(sizeof *added);
    if (!added)
        return NULL;
    atomic_init(&added->vm, vm);
    added->next = entries;
    while (!atomic_compare_exchange_weak(&entries, &added->next, added))
        continue;
    return added;
}

sigset_t lifecycle_block_signals(void) {
    sigset_t blocked, previous;
    sigemptyset(&blocked);
    for (int number = 1; number < NSIG; number++)
        if (signal_is_orderly(number))
            sigaddset(&blocked, number);
    pthread_sigmask(SIG_BLOCK, &blocked, &previous);
    return previous;
}

void lifecycle_expect_heap_abort(uint64_t until_ns) {
    heap_abort_until_ns = until_ns;
}

void lifecycle_call_before_exit(void (*function)(int status)) {
    before_exit = function;
}

void lifecycle_publish_exit(int status, int signal) {
    if (before_exit && !signal)
        before_exit(status);
    if (owner != getpid())
        return;
    if (signal == SIGABRT && vmc_now() < atomic_exchange(&heap_abort_until_ns, 0))
        vmc_count_out_of_memory(main_vm, VMC_MEMORY_HEAP);
    vmc_publish_exit(main_vm, status, signal);
}

static void publish_exit_status(int status, void *unused) {
    (void)unused;
    lifecycle_publish_exit(status, 0);
}

static void set_main_vm(vmc_vm *vm) {
    /* A forked child inherits the hook. */
    static bool has_exit_hook;
    has_exit_hook = has_exit_hook || on_exit(publish_exit_status, NULL) == 0;
    main_vm = vm;
}

void lifecycle_open(struct watched_vm *watched, const struct vmc_options *options) {
    /* A multiprocessing pool may terminate a worker that has only just started. Block the signal
     * until the VM has an entry, so that it gets a goodbye. */
    sigset_t mask = lifecycle_block_signals();
    forget_parents_vms();
    *watched = (struct watched_vm){.is_main = !options->isolate,
                                   .next_heartbeat_ns = vmc_now() + HEARTBEAT_NS};
    struct vmc_options named = *options;
    named.flags |= is_name_given ? 0 : VMC_NAMED_AFTER_PROGRAM;
    opening_threads++;
    int error = exiting_threads ? 0 : vmc_open(&named, &watched->vm);
    if (watched->vm)
        watched->entry = add_entry(watched->vm);
    if (watched->vm && watched->is_main)
        set_main_vm(watched->vm);
    opening_threads--;
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    if (error)
        warn_open_failed(options->segment, error);
}

void lifecycle_close(struct watched_vm *watched) {
    vmc_vm *vm = watched->vm;
    if (!vm)
        return;
    vmc_heartbeat(vm);
    vmc_goodbye(vm);
    if (watched->entry)
        atomic_compare_exchange_strong(&watched->entry->vm, &(vmc_vm *){vm}, NULL);
    /* The main VM must live as long as its process. An exiting thread may still be using any
     * other. */
    if (!watched->is_main && !exiting_threads)
        vmc_close(vm);
    *watched = (struct watched_vm){0};
}

__attribute__((destructor)) void lifecycle_goodbye_all(void) {
    if (owner != getpid())
        return;
    exiting_threads++;
    for (int waited_ms = 0; opening_threads && waited_ms < OPEN_TIMEOUT_MS; waited_ms++)
        poll(NULL, 0, 1);
    for (struct vm_entry *entry = entries; entry; entry = entry->next)
        vmc_goodbye(entry->vm);
}

void lifecycle_cancel_goodbye_all(void) {
    if (owner != getpid())
        return;
    for (struct vm_entry *entry = entries; entry; entry = entry->next)
        vmc_cancel_goodbye(entry->vm);
    exiting_threads--;
}

void lifecycle_heartbeat_if_due(struct watched_vm *watched, uint64_t now_ns) {
    if (now_ns < watched->next_heartbeat_ns)
        return;
    watched->next_heartbeat_ns = now_ns + HEARTBEAT_NS;
    vmc_heartbeat(watched->vm);
}
