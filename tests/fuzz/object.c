/* A VM's object, and after it a pool's, read into rows: while they live, then dead. */
#include "fuzz.h"

#include "analysis/analysis.h"
#include "source/shm/pool_reader.h"
#include "source/shm/shm_dirs.h"
#include "source/shm/vm_reader.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

struct test_file {
    char name[VMC_FILE_NAME_SIZE];
    int fd;
    bool is_open;
    struct object object;
};

static struct shm_dir dir;

static void create_file(struct test_file *test_file, enum vmc_object_kind kind, const void *data,
                        size_t size) {
    int folder = dirfd(dir.directory);
    /* Not an object's name, or a starting VM could clean it up. */
    snprintf(test_file->name, sizeof test_file->name, "vmctop-fuzz-%d.%d", getpid(), kind);
    test_file->fd = openat(folder, test_file->name, O_RDWR | O_CREAT | O_TRUNC | O_NOFOLLOW, 0600);
    REQUIRE(write(test_file->fd, data, size) == (ssize_t)size);
    REQUIRE(fcntl(test_file->fd, F_OFD_SETLK, &(struct flock){.l_type = F_WRLCK}) == 0);
    int error = object_open(&test_file->object, folder, test_file->name, kind);
    REQUIRE(!error || error == -EINVAL || error == -EPROTO);
    test_file->is_open = !error;
    test_file->object.dir = &dir;
}

static void remove_file(struct test_file *test_file) {
    if (test_file->is_open)
        object_close(&test_file->object);
    unlinkat(dirfd(dir.directory), test_file->name, 0);
}

static void refresh(struct fleet *fleet, struct vm_reader *vm, struct pool_reader *pool) {
    struct vector vms = {0};
    if (vm) {
        vector_add(&vms, vm);
        vm_reader_probe(vm, vmc_now());
        REQUIRE(vm_reader_read_row(vm, fleet));
    }
    REQUIRE(!pool || pool_reader_read(pool, fleet, &vms));
    analysis_run(fleet);
    vector_free(&vms);
}

static size_t size_of_first(const uint8_t *data, size_t size) {
    const uint8_t *second =
        size ? memmem(data + 1, size - 1, &(uint64_t){VMC_MAGIC}, sizeof(uint64_t)) : NULL;
    return second ? (size_t)(second - data) : size;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (!dir.directory)
        REQUIRE(dir.directory = opendir(VMC_SHM_DIR));
    struct fleet fleet = {.segment = "fuzz",
                          .host = "host",
                          .time = 1e12,
                          .keeps_history = true,
                          .keeps_timelines = size % 11 == 0};
    struct test_file vm_file, pool_file;
    struct vm_reader *vm = NULL;
    struct pool_reader *pool = NULL;
    size_t first = size_of_first(data, size);
    create_file(&vm_file, VMC_OBJECT_VM, data, first);
    create_file(&pool_file, VMC_OBJECT_SHARED_HEAP, data + first, size - first);
    if (vm_file.is_open) {
        struct writer_check check = {.object = vm_file.object};
        writer_verify(&check, 1, &(struct process_table){0});
        vm = vm_reader_new(&check, NULL, &fleet);
        vector_add(&fleet.vms, vm->vm);
    }
    if (pool_file.is_open) {
        pool = pool_reader_new(&pool_file.object, &fleet);
        vector_add(&fleet.pools, pool->pool);
    }
    refresh(&fleet, vm, pool);
    if (vm)
        fuzz_print(&vms_table, &fleet.vms);
    fcntl(vm_file.fd, F_OFD_SETLK, &(struct flock){.l_type = F_UNLCK});
    close(vm_file.fd);
    close(pool_file.fd);
    if (pool)
        pool->has_no_members = true;
    refresh(&fleet, vm, pool);
    remove_file(&vm_file);
    remove_file(&pool_file);

    REQUIRE(!vm || (vm_row_is_dead(&vm->vm->row) && !(vm->vm->row.gc_time_pct > 100.001)));
    fuzz_fleet(&fleet);
    if (vm)
        vm_reader_free(vm);
    if (pool)
        pool_reader_free(pool);
    fleet_free(&fleet);
    return 0;
}
