/* Opens, validates and maps, read-only, the shared-memory object of a VM or a shared heap.
 * Everything in an object is untrusted. */
#ifndef HOST_SHM_OBJECT_H
#define HOST_SHM_OBJECT_H

#include "common/shm/ring.h"
#include "common/shm/segment.h"

struct object {
    char file[VMC_FILE_NAME_SIZE];
    struct shm_dir *dir; /* where it was found; the caller sets this */
    dev_t device;
    ino_t inode;
    uid_t owner;
    void *base;
    bool is_detached;
    time_t found_dead;        /* when a cleanup first found the VM dead, as of object_open; or 0 */
    struct vmc_header header; /* a validated copy */
    struct vmc_ring rings[VMC_VM_PARTS];
    struct vmc_status *status;
    _Atomic uint64_t *histogram; /* NULL if absent */
};

/* Opens a regular file, or returns a negative errno. A container can mount anything over a name in
 * its /dev/shm, such as a device that root must not open, or a file whose server never answers.
 * Before Linux 5.6 that cannot be detected. */
int open_unless_mounted(int directory, const char *file, struct stat *status);

/* Returns 0 or a negative errno: -EINVAL if it is damaged, -EPROTO for another major version. */
int object_open(struct object *object, int directory, const char *file, enum vmc_object_kind kind);
void object_close(struct object *object);

enum object_state {
    OBJECT_ALIVE,
    OBJECT_DEAD,
    OBJECT_UNLINKED,
    OBJECT_UNKNOWN /* the probe failed; try again later */
};

/* Tests the lock that the object's writer holds while it lives. */
enum object_state object_probe(const struct object *object, int directory);

/* Starts to load what a reader looks at first. Each is a cache miss, and they can overlap. */
void object_prefetch(const struct object *object);

/* Runs `read`, and returns false if the object was truncated meanwhile. Every access to the mapping
 * must happen inside `read`, which may be aborted at any such access and so must hold no resource.
 */
bool object_read_protected(const struct object *object, void (*read)(void *), void *context);

/* Replaces the mapping with a private copy of everything but the cycles and drafts. Call it for a
 * dead VM once those are read: a mapping would keep the space in /dev/shm in use after an unlink.
 */
void object_detach(struct object *object);

#endif
