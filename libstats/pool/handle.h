/* A member's private handle on a pool, and what every other file of the pool needs: error
 * messages, the clock, STEP and sets of members. */
#ifndef POOL_HANDLE_H
#define POOL_HANDLE_H

#include "common/shm/pool_format.h"
#include "common/shm/segment.h"
#include "reporter.h"

#include <errno.h>
#include <pthread.h>
#include <stdbool.h>
#include <vmc/pool.h>

#define NS_PER_MS UINT64_C(1000000)
#define NS_PER_S (1000 * NS_PER_MS)

enum {
    MAX_POOL_NAME = 64,
    POOL_PATH_SIZE = 192
};

/* Whether a VM has released, and whether it still holds, views of items that have no name. */
struct garbage_views {
    bool released, held;
};

/* The hooks of a VM whose own GC decides when a view ends. The member thread calls them, never
 * while it holds the pool lock. */
struct collector {
    /* Releases the views that the VM has found unreachable. */
    struct garbage_views (*release_unreachable)(void *context);
    /* Runs a local GC of the whole heap. */
    void (*force_gc)(void *context);
};

/* The latest GC of the whole heap that this member's VM ran. */
struct local_gc {
    uint64_t number; /* counts these GCs from 1 */
    bool is_full;
    struct vmc_contribution cost; /* its time_ns is the start of the GC */
};

struct vmc_pool {
    char name[MAX_POOL_NAME + 1], path[POOL_PATH_SIZE];
    uint64_t timeout_ns;
    int fd;                     /* carries all file locks; -1 in a forked child */
    struct pool_header *header; /* a writable mapping of the whole file */
    const char *read_only;      /* a second, read-only mapping for views */
    struct geometry geometry;   /* a validated private copy */
    unsigned slot;              /* this member's index in header->members */
    vmc_pool *next_open;

    /* Part of the pool lock, because file locks do not exclude the threads of one process. */
    pthread_mutex_t thread_mutex;

    pthread_mutex_t views_mutex; /* whoever needs both takes the pool lock first */
    void *views;                 /* a tsearch tree of vmc_view, keyed by item */

    struct reporter reporter;
    vmc_shared *shared;

    const struct collector *collector; /* NULL if the program releases its views explicitly */
    void *collector_context;
    pthread_t member_thread;
    atomic_bool closing;
    pthread_mutex_t local_gc_mutex;
    struct local_gc local_gc;
};

/* pool_open is vmc_pool_open with these extra options, which the JNI library needs. */
struct pool_client {
    struct reporter reporter;
    const char *group;
    const struct collector *collector;
    void *collector_context;
};
int pool_open(const struct vmc_pool_options *options, const struct pool_client *client,
              vmc_pool **pool);

/* These macros set the message of vmc_pool_error() and evaluate to the negative errno. */
#define POOL_FAIL(code, ...) (pool_set_error(__VA_ARGS__), -(code))
#define POOL_OUT_OF_MEMORY() POOL_FAIL(ENOMEM, "out of memory outside the pool")
#define POOL_DAMAGED(pool, what) (pool_set_damage_error(pool, what), -EUCLEAN)
__attribute__((format(printf, 1, 2))) void pool_set_error(const char *format, ...);
void pool_set_damage_error(const vmc_pool *pool, const char *what);

/* Times in the pool's file are Unix times, because members may be in different time namespaces,
 * which share only that clock. pool_monotonic_ns converts one to this process's vmc_now(). */
uint64_t pool_unix_ns(void);
uint64_t pool_monotonic_ns(uint64_t unix_ns);

/* Marks a point between two stores that must be seen in order if the process dies. On any
 * processor a process dies between two instructions, so a compiler fence is enough. The kill tests
 * define the hook, and kill or stop a member at each step. */
#ifdef POOL_STEP_HOOK
void POOL_STEP_HOOK(const char *step);
#define STEP(name) (atomic_signal_fence(memory_order_seq_cst), POOL_STEP_HOOK(name))
#else
#define STEP(name) atomic_signal_fence(memory_order_seq_cst)
#endif

static inline void set_add(struct member_set *set, unsigned slot) {
    set->words[slot / 64] |= UINT64_C(1) << slot % 64;
}

static inline void set_remove(struct member_set *set, unsigned slot) {
    set->words[slot / 64] &= ~(UINT64_C(1) << slot % 64);
}

/* Copies word by word, because other members read the set without the pool lock. */
static inline void set_assign(struct member_set *set, const struct member_set *from) {
    for (int word = 0; word < MEMBER_WORDS; word++)
        set->words[word] = from->words[word];
}

static inline unsigned set_count(const struct member_set *set) {
    unsigned count = 0;
    for (int word = 0; word < MEMBER_WORDS; word++)
        count += (unsigned)__builtin_popcountll(set->words[word]);
    return count;
}

static inline uint64_t pool_bytes(const vmc_pool *pool) {
    return (uint64_t)(pool->geometry.end - pool->geometry.first) * GRANULE;
}

/* Translates an address in the writable mapping to the read-only one. */
static inline const void *pool_read_only(const vmc_pool *pool, const void *writable) {
    return pool->read_only + ((const char *)writable - (const char *)pool->header);
}

static inline uint64_t totals_used_bytes(const struct block_totals *totals) {
    uint64_t used = 0;
    for (int kind = BLOCK_FREE + 1; kind < BLOCK_KINDS; kind++)
        used += totals->bytes[kind];
    return used;
}

#endif
