/* Keeps a pool's row and its shared GCs up to date from its object. */
#ifndef SOURCE_SHM_POOL_READER_H
#define SOURCE_SHM_POOL_READER_H

#include "host/shm_object.h"
#include "model/fleet.h"
#include "source/shm/holdback.h"
#include "source/shm/vm_reader.h"

struct pool_reader {
    struct object object;
    struct pool *pool;
    uint64_t next_done, open_head;
    struct holdback holdback;
    bool has_no_members; /* no process has the pool open; set this before each read */
    uint64_t account_ns, account_cpu_ns; /* when the latest account was taken, and its cost */
};

/* Creates the pool too, and copies the object. The caller closes that copy before
 * pool_reader_free. */
struct pool_reader *pool_reader_new(const struct object *object, const struct fleet *fleet);
void pool_reader_free(struct pool_reader *reader);

/* Returns the one of `vms` that has this token and may be a member of the pool, or NULL. */
const struct vm_reader *pool_reader_find_member(const struct pool_reader *reader,
                                                const struct vector *vms, uint64_t token);

/* `vms` holds the segment's vm_readers, whose contributions are read again and summed. Returns
 * false if the object was truncated. */
bool pool_reader_read(struct pool_reader *reader, struct fleet *fleet, const struct vector *vms);

/* Does the same, but only if a shared GC has made progress. */
void pool_reader_poll_cycles(struct pool_reader *reader, struct fleet *fleet,
                             const struct vector *vms);

#endif
