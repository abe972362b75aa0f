/* libvmcpool: immutable data that the processes of one user keep once, in shared memory.
 *
 * A closure is a value under a name such as prices/eu/today. Creating under a taken name adds a
 * version. A deleted or superseded version stays valid for whoever holds a view of it, and a
 * shared GC frees it afterwards. A member may die or be stopped at any moment.
 *
 * Functions return 0, a version number (from 1) or a negative errno, and never exit or print.
 * After a failure, vmc_pool_error() has the cause and the fix in words. Besides the system's own:
 *   -EINVAL     a bad argument or name, or a closure of another kind than the call needs
 *   -ENOENT     no such pool, closure or key
 *   -ENOSPC     the pool is full, and a shared GC did not help
 *   -ETIMEDOUT  another member kept a lock for too long
 *   -EPROTO     the pool has another format version
 *   -EUCLEAN    the pool is damaged
 *   -EUSERS     the pool has 256 members already
 *   -EPERM      the pool is another user's
 *   -EBADF      the pool is not open in this process
 *
 * Any thread may call any function. A forked child inherits no pool and no view: it opens its own.
 */
#ifndef VMC_POOL_H
#define VMC_POOL_H

#include <vmc/stats.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

typedef struct vmc_pool vmc_pool;
typedef struct vmc_view vmc_view;
typedef struct vmc_lock vmc_lock;

struct vmc_bytes {
    const void *data;
    size_t size;
};

/* About this thread's latest failure. */
const char *vmc_pool_error(void);

/* ---- A pool ---- */

enum vmc_pool_flag {
    VMC_POOL_CREATE = 1,   /* make it if it is absent */
    VMC_POOL_EXCLUSIVE = 2 /* with VMC_POOL_CREATE: -EEXIST unless it is absent */
};

struct vmc_pool_options {
    uint32_t size;
    uint32_t flags;
    const char *name;     /* 1 to 64 letters, digits, -, _ or . */
    const char *segment;  /* as in vmc_options */
    vmc_vm *vm;           /* whose operations these are, for the monitor; may be NULL */
    uint64_t bytes;       /* of a new pool: 0 for 64 MiB, else 4 KiB to 60 GiB */
    double watermark_pct; /* of a new pool: 0 for 90 */
    uint64_t timeout_ms;  /* for other members: 0 for $VMC_POOL_TIMEOUT_MS, else 10 s */
};

/* Joins the pool, and starts a thread that stands in for members that die. */
int vmc_pool_open(const struct vmc_pool_options *options, vmc_pool **pool);

/* Ends all its views and locks too. No other thread may be using any of them. */
void vmc_pool_close(vmc_pool *pool);

/* Destroys a pool, also a damaged one or one of another format. -EBUSY while it has members. */
int vmc_pool_remove(const char *segment, const char *name);

/* Runs a shared GC and waits for it. `result` may be NULL; set its `size`. */
int vmc_pool_collect(vmc_pool *pool, struct vmc_shared_cycle *result);

/* ---- Closures ----
 * A name is at most 151 bytes of UTF-8 with no control character, and no part between its
 * slashes is empty. */

int64_t vmc_pool_create(vmc_pool *pool, const char *name, const void *data, size_t size);

struct vmc_entry {
    struct vmc_bytes key, value;
};

enum vmc_table_values {
    VMC_VALUES_TEXT, /* UTF-8, like the keys: Java sees a Map<String, String> */
    VMC_VALUES_BYTES /* Java sees a Map<String, byte[]> */
};

/* Equal keys and values are stored once for the whole pool. No key may come twice. */
int64_t vmc_pool_create_table(vmc_pool *pool, const char *name, const struct vmc_entry *entries,
                              size_t count, enum vmc_table_values values);

/* A private copy of the newest version, which must be bytes or a Java array. free() it. */
int64_t vmc_pool_copy(vmc_pool *pool, const char *name, void **data, size_t *size);

/* A read-only view of the newest version, in time independent of its size. So, unlike a copy,
 * it is not compared with its checksum. */
int64_t vmc_pool_map(vmc_pool *pool, const char *name, vmc_view **view);

/* Returns the version whose name it withdrew. */
int64_t vmc_pool_delete(vmc_pool *pool, const char *name);

/* ---- Views ---- What they give is valid until the view is released. */

/* Aligned to 16 bytes. Its `data` is NULL for a table. */
struct vmc_bytes vmc_view_bytes(const vmc_view *view);

/* A table's entries, in the order in which they were given. -ENOENT past the last. */
size_t vmc_view_count(const vmc_view *view);
int vmc_view_entry(const vmc_view *view, size_t index, struct vmc_entry *entry);
int vmc_view_find(const vmc_view *view, const void *key, size_t key_size, struct vmc_bytes *value);

/* Once for each vmc_pool_map that succeeded. */
void vmc_view_release(vmc_view *view);

/* ---- Locks ---- Named like closures, but apart from them. Not reentrant. A holder's death
 * unlocks. */

int vmc_pool_lock(vmc_pool *pool, const char *name, uint64_t timeout_ms, vmc_lock **lock);
void vmc_pool_unlock(vmc_lock *lock);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
