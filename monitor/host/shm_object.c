#include "host/shm_object.h"

#include "common/shm/histogram.h"
#include "util/sigbus.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    CACHE_LINE_BYTES = 64,
    /* Without a limit, a planted object could make a reader copy a gigabyte. */
    MAX_DETACHED_BYTES = 1 << 20
};

static bool is_array(int part) {
    return part == VMC_PART_HISTOGRAM || part == VMC_PART_CLOSURES;
}

static int validate_header(const struct vmc_header *header, const struct stat *status,
                           enum vmc_object_kind kind) {
    if (header->magic != VMC_MAGIC)
        return -EINVAL;
    if (header->major != VMC_LAYOUT_MAJOR)
        return -EPROTO;
    if (header->kind != kind || !vmc_object_is_whole(header, status))
        return -EINVAL;
    for (int index = 0; index < VMC_VM_PARTS; index++) {
        const struct vmc_part *part = &header->parts[index];
        /* The series is laid out like a ring, but its capacity need not be a power of two. */
        if (index == VMC_PART_SERIES ? !vmc_part_fits(header, index, vmc_ring_bytes(part))
            : is_array(index)
                ? !vmc_part_fits(header, index, (uint64_t)part->capacity * part->record_size)
                : !vmc_ring_fits(header, index))
            return -EINVAL;
    }
    return 0;
}

static void find_parts(struct object *object) {
    const struct vmc_part *parts = object->header.parts, *histogram = &parts[VMC_PART_HISTOGRAM];
    for (int index = 0; index < VMC_VM_PARTS; index++)
        if (!is_array(index) && parts[index].capacity)
            object->rings[index] = vmc_ring_at(object->base, &parts[index]);
    object->status = (void *)((char *)object->base + VMC_STATUS_OFFSET);
    if (histogram->capacity >= VMC_BUCKETS && histogram->record_size == VMC_WORD)
        object->histogram = (void *)((char *)object->base + histogram->offset);
}

int open_unless_mounted(int directory, const char *file, struct stat *status) {
    struct open_how how = {.flags = O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC,
                           .resolve = RESOLVE_NO_XDEV};
    int fd = (int)syscall(SYS_openat2, directory, file, &how, sizeof how);
    if (fd < 0 && (errno == ENOSYS || errno == EPERM))
        return vmci_open_untrusted(directory, file, status);
    if (fd < 0)
        return errno == EXDEV || errno == ELOOP || errno == ENXIO ? -EINVAL : -errno;
    if (fstat(fd, status) == 0 && S_ISREG(status->st_mode))
        return fd;
    close(fd);
    return -EINVAL;
}

int object_open(struct object *object, int directory, const char *file, enum vmc_object_kind kind) {
    struct stat status = {0};
    int fd = open_unless_mounted(directory, file, &status);
    if (fd < 0)
        return fd;
    *object =
        (struct object){.device = status.st_dev, .inode = status.st_ino, .owner = status.st_uid};
    object->found_dead = status.st_mtime == 0 ? status.st_ctime : 0;
    snprintf(object->file, sizeof object->file, "%s", file);
    struct vmc_header *header = &object->header;
    int result = pread(fd, header, sizeof *header, 0) == sizeof *header
                     ? validate_header(header, &status, kind)
                     : -EINVAL;
    if (!result) {
        object->base = mmap(NULL, header->object_size, PROT_READ, MAP_SHARED, fd, 0);
        if (object->base == MAP_FAILED)
            result = -errno;
    }
    close(fd);
    if (!result)
        find_parts(object);
    return result;
}

void object_close(struct object *object) {
    munmap(object->base, object->header.object_size);
}

enum object_state object_probe(const struct object *object, int directory) {
    struct stat status = {0};
    int fd = open_unless_mounted(directory, object->file, &status);
    if (fd < 0)
        return fd == -ENOENT || fd == -EINVAL ? OBJECT_UNLINKED : OBJECT_UNKNOWN;
    int alive = vmci_is_alive(fd, object->header.kind == VMC_OBJECT_SHARED_HEAP);
    close(fd);
    /* A detached object is never touched again, so only its size shows that it was truncated. */
    if (status.st_ino != object->inode ||
        (object->is_detached && (uint64_t)status.st_size < object->header.object_size))
        return OBJECT_UNLINKED;
    return alive < 0 ? OBJECT_UNKNOWN : alive ? OBJECT_ALIVE : OBJECT_DEAD;
}

/* A prefetch never faults, so it needs no protection. */
void object_prefetch(const struct object *object) {
    for (size_t at = 0; at < sizeof *object->status; at += CACHE_LINE_BYTES)
        __builtin_prefetch((char *)object->status + at);
    for (int index = 0; index < VMC_VM_PARTS; index++)
        if (object->rings[index].head)
            __builtin_prefetch(object->rings[index].head);
}

bool object_read_protected(const struct object *object, void (*read)(void *), void *context) {
    return sigbus_protect(object->base, object->header.object_size, read, context);
}

struct copy_job {
    const struct object *object;
    char *copy;
};

static bool is_within_slots(const struct vmc_part *ring, size_t offset) {
    return offset >= (size_t)ring->offset + VMC_RING_HEAD_BYTES &&
           offset < ring->offset + vmc_ring_bytes(ring);
}

/* Zeros are not written, so that most pages of the copy never take memory. */
static void copy_all_but_cycles(void *context) {
    const struct copy_job *job = context;
    const struct vmc_header *header = &job->object->header;
    const struct vmc_part *cycles = &header->parts[VMC_PART_CYCLES];
    const struct vmc_part *drafts = &header->parts[VMC_PART_DRAFTS];
    for (size_t offset = 0; offset + VMC_WORD <= header->object_size; offset += VMC_WORD) {
        const struct vmc_part *skipped = is_within_slots(cycles, offset)   ? cycles
                                         : is_within_slots(drafts, offset) ? drafts
                                                                           : NULL;
        uint64_t word = 0;
        if (skipped)
            offset = skipped->offset + vmc_ring_bytes(skipped) - VMC_WORD;
        else
            vmc_load_words(&word, (void *)((char *)job->object->base + offset), sizeof word);
        if (word)
            memcpy(job->copy + offset, &word, sizeof word);
    }
}

void object_detach(struct object *object) {
    size_t size = object->header.object_size;
    if (object->is_detached || size > MAX_DETACHED_BYTES)
        return;
    object->is_detached = true;
    char *copy = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (copy == MAP_FAILED)
        return;
    madvise(copy, size, MADV_NOHUGEPAGE);
    if (!object_read_protected(object, copy_all_but_cycles, &(struct copy_job){object, copy}) ||
        mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, object->base) == MAP_FAILED)
        munmap(copy, size);
}
