/* glibc's malloc in another process: the walk of its lists ends, with a size or with unknown. The
 * input is that process's memory: a page each of libc's data, the brk heap and a second heap. */
#include "fuzz.h"
#include "source/memory/glibc_malloc.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

enum {
    PAGE_BYTES = 4096,
    /* As address_space.c notes a page that is present and resident. */
    RESIDENT = 0x30
};

static const struct region regions[] = {
    {.start = 0x10000, .kind = REGION_FILE, .file = FILE_LIBC, .is_writable = true},
    {.start = 0x20000, .kind = REGION_BRK, .is_writable = true},
    {.start = 0x4000000, .kind = REGION_ANONYMOUS, .is_writable = true}};

/* This memory never changes, so there is nothing to wait for. */
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's names are reserved
int usleep(useconds_t microseconds) {
    (void)microseconds;
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct address_space space = {.pagemap.fd = -1,
                                  .memory_fd = open(fuzz_file("", 0), O_RDWR | O_CLOEXEC),
                                  .page_bytes = PAGE_BYTES,
                                  .regions = xcalloc(COUNT_OF(regions), sizeof *regions),
                                  .cpu_deadline_ns = UINT64_MAX};
    for (size_t at = 0; at < size && space.count < COUNT_OF(regions); at += PAGE_BYTES) {
        struct region *region = &space.regions[space.count];
        *region = regions[space.count++];
        region->end = region->start + PAGE_BYTES;
        region->pages = memset(xcalloc(1, 1), RESIDENT, 1);
        REQUIRE(pwrite(space.memory_fd, data + at, MIN(size - at, PAGE_BYTES),
                       (off_t)region->start) > 0);
    }
    struct glibc_malloc malloc;
    if (glibc_claim_arenas(&space, &malloc)) {
        double free_bytes = glibc_free_bytes(&space, &malloc), parts[MEMORY_PARTS];
        space_total(&space, parts);
        REQUIRE(!(free_bytes < 0) && parts[PART_MALLOC] <= (double)space.count * PAGE_BYTES);
    }
    space_close(&space);
    return 0;
}
