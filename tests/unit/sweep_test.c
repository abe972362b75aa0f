/* The sweep on a host with more objects than a starting VM may look at. */
#include "harness.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum {
    LIVE = 1400,
    DEAD = 300,
    KEPT = 100,
    STARTS = 40
};

/* Gives the mapping that keeps it alive. */
static void *make_object(const struct bench *bench, int number, size_t size) {
    char path[VMC_FILE_NAME_SIZE];
    snprintf(path, sizeof path, VMC_SHM_DIR "/" VMC_FILE_PREFIX "%s.%016x", bench->name, number);
    int fd = open(path, O_RDWR | O_CREAT | O_EXCL, 0600);
    REQUIRE(fd >= 0 && fcntl(fd, F_OFD_SETLK, &(struct flock){.l_type = F_WRLCK}) == 0);
    uint64_t seen_ns = vmci_clock_ns(CLOCK_REALTIME);
    REQUIRE(pwrite(fd, &seen_ns, sizeof seen_ns, VMC_STATUS_OFFSET) == sizeof seen_ns);
    REQUIRE(fallocate(fd, 0, 0, (off_t)size) == 0);
    void *mapping = mmap(NULL, size, PROT_READ, MAP_SHARED, fd, 0);
    REQUIRE(mapping != MAP_FAILED);
    close(fd);
    return mapping;
}

TEST(cap_holds_among_more_live_vms_than_one_sweep_looks_at) {
    static void *mappings[LIVE + DEAD];
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    struct bench bench;
    bench_open(&bench);
    for (int i = 0; i < LIVE + DEAD; i++)
        mappings[i] = make_object(&bench, i, page);
    /* In the middle, since kernels list from either end. */
    for (int i = 0; i < DEAD; i++)
        munmap(mappings[LIVE / 2 + i], page);
    struct vmci_sweep sweep = vmci_routine_sweep();
    sweep.segment = bench.name;
    sweep.keep_bytes = KEPT * page;
    sweep.deadline_ns = UINT64_MAX;
    vmci_sweep(&sweep);
    CU_ASSERT(sweep.removed < DEAD - KEPT);
    for (int start = 1; start < STARTS; start++)
        vmci_sweep(&sweep);
    CU_ASSERT(DEAD - sweep.removed >= KEPT / 2 && DEAD - sweep.removed <= KEPT * 3 / 2);
    for (int i = 0; i < LIVE + DEAD; i++)
        if (i < LIVE / 2 || i >= LIVE / 2 + DEAD)
            munmap(mappings[i], page);
    bench_close(&bench);
}
