/* The VMStructs of a JVM in another process: each look-up ends. The input is that process's memory,
 * from the start of libjvm. */
#include "fuzz.h"
#include "host/remote_vmstructs.h"

#include <string.h>

enum {
    LIBJVM_ADDRESS = 0x10000 /* as in vmstructs_seeds.py */
};

struct memory {
    const uint8_t *data;
    size_t size;
};

/* The last page is whole, as a mapping's is. */
static bool read_memory(void *context, uint64_t address, void *to, size_t size) {
    const struct memory *memory = context;
    uint64_t at = address - LIBJVM_ADDRESS;
    if (at >= memory->size)
        return false;
    memset(to, 0, size);
    memcpy(to, memory->data + at, size < memory->size - at ? size : memory->size - at);
    return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct remote_vmstructs jvm;
    if (remote_vmstructs_open(&jvm, LIBJVM_ADDRESS, read_memory, &(struct memory){data, size})) {
        REQUIRE(jvm.fields.count && jvm.types.count);
        int64_t offset = remote_offset(&jvm, "JVMFlag", "_addr");
        REQUIRE(offset >= -1 && offset <= INT32_MAX);
        REQUIRE(!remote_flag(&jvm, "UsePerfData") || offset >= 0 ||
                remote_offset(&jvm, "Flag", "_addr") >= 0);
        remote_static_containing(&jvm, "numFlags");
    }
    remote_vmstructs_close(&jvm);
    return 0;
}
