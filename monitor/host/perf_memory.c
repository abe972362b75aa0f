#include "host/perf_memory.h"

#include "common/hotspot/perfdata.h"
#include "common/os/process.h"
#include "common/shm/layout.h"
#include "host/remote_vmstructs.h"
#include "util/alloc.h"
#include "util/timeout.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#include <time.h>

struct reader {
    pid_t pid;
    struct perf_memory *memory;
};

/* Unlike /proc/PID/mem, this call unlocks the JVM's address space while a page comes from disk. */
static bool read_bytes(void *context, uint64_t address, void *to, size_t size) {
    const struct reader *reader = context;
    // NOLINTNEXTLINE(performance-no-int-to-ptr): an address in the other process
    struct iovec local = {to, size}, remote = {(void *)(uintptr_t)address, size};
    ssize_t got = process_vm_readv(reader->pid, &local, 1, &remote, 1, 0);
    reader->memory->is_denied = got < 0 && (errno == EPERM || errno == ENOSYS);
    return got == (ssize_t)size;
}

/* A search can fail because libjvm is still being loaded, so it is repeated, but rarely. */
static bool find_pointer(struct reader *reader) {
    struct perf_memory *memory = reader->memory;
    uint64_t now_ns = vmci_clock_ns(CLOCK_MONOTONIC);
    if (memory->pointer_address || now_ns < memory->next_search_ns)
        return memory->pointer_address;
    memory->next_search_ns = now_ns + TIMEOUT_RETRY_S * VMC_NS_PER_S;
    struct remote_vmstructs jvm;
    if (remote_vmstructs_open(&jvm, memory->libjvm_address, read_bytes, reader))
        memory->pointer_address = remote_address(&jvm, "PerfMemory", "_prologue");
    remote_vmstructs_close(&jvm);
    return memory->pointer_address;
}

char *perf_memory_copy(pid_t pid, struct perf_memory *memory, size_t max_size, size_t *size) {
    struct reader reader = {pid, memory};
    uint64_t start;
    struct perf_prologue prologue;
    /* The pointer is null with -XX:-UsePerfData, and early in the JVM's start. */
    if (!find_pointer(&reader) ||
        !read_bytes(&reader, memory->pointer_address, &start, sizeof start) || !start ||
        !read_bytes(&reader, start, &prologue, sizeof prologue) ||
        prologue.used < sizeof prologue || prologue.used > max_size)
        return NULL;
    /* Keep this prologue: a later one could count entries beyond the copy. */
    char *bytes = memcpy(xreallocarray(NULL, prologue.used, 1), &prologue, sizeof prologue);
    *size = prologue.used;
    if (read_bytes(&reader, start + sizeof prologue, bytes + sizeof prologue,
                   *size - sizeof prologue))
        return bytes;
    free(bytes);
    return NULL;
}
