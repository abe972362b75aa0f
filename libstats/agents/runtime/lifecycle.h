/* What the Node.js and CPython agents share: naming, opening and closing their VMs, heartbeats, and
 * the goodbye that marks a clean exit. */
#ifndef AGENTS_RUNTIME_LIFECYCLE_H
#define AGENTS_RUNTIME_LIFECYCLE_H

#include <signal.h>
#include <stdbool.h>
#include <vmc/stats.h>

enum {
    WATCHED_VM_NAME_SIZE = 256,
    WATCHED_VM_FLAGS = VMC_NO_DRAFTS | VMC_NO_SHARING
};

struct watched_vm {
    vmc_vm *vm; /* NULL if it could not be opened, and after it is closed */
    struct vm_entry *entry;
    bool is_main;
    uint64_t next_heartbeat_ns;
};

/* Isolate 0 is named $VMC_NAME, or else `script` unless that is empty, or else like the program.
 * Other isolates are named after it, as in "server.js/worker-2", where `kind` is "worker". */
void lifecycle_name_vm(char name[WATCHED_VM_NAME_SIZE], const char *script, const char *kind,
                       uint64_t isolate);

/* If opening fails, this reports the cause and leaves `watched->vm` NULL. */
void lifecycle_open(struct watched_vm *watched, const struct vmc_options *options);
void lifecycle_close(struct watched_vm *watched);

/* Call this at the end of each GC. */
void lifecycle_heartbeat_if_due(struct watched_vm *watched, uint64_t now_ns);

/* These apply to all VMs of a process that is about to exit or exec. Any thread may call them, also
 * in a signal handler. exit() calls lifecycle_goodbye_all. */
void lifecycle_goodbye_all(void);
void lifecycle_cancel_goodbye_all(void);

/* Publishes how the process is about to end, as vmc_publish_exit does. It is as safe to call as the
 * two above, and exit() calls it. */
void lifecycle_publish_exit(int status, int signal);

/* Makes lifecycle_publish_exit call `function` first, unless a signal ends the process. */
void lifecycle_call_before_exit(void (*function)(int status));

/* Says that an abort before that time is the runtime's way of giving up on a full heap. */
void lifecycle_expect_heap_abort(uint64_t until_ns);

/* Blocks the orderly signals in this thread, and returns the mask to restore. */
sigset_t lifecycle_block_signals(void);

#endif
