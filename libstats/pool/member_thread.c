#include "member_thread.h"

#include "common/os/thread.h"
#include "common/shm/metrics.h"
#include "members.h"
#include "pool_lock.h"
#include "shared_gc.h"
#include "sync.h"
#include "view.h"

#include <string.h>

#define IDLE_POLL_NS NS_PER_S
#define LISTED_POLL_NS (200 * NS_PER_MS)
/* How long the VM may take to publish a GC. */
#define PUBLISH_TIMEOUT_NS (800 * NS_PER_MS)

struct member_thread {
    vmc_pool *pool;
    uint64_t handled_number; /* of the latest local GC that this thread has handled */
    uint64_t forced_end_ns;  /* a local GC that began before this was forced, or is older still */
    uint64_t released_before_id; /* the shared GC that will free what this VM last released */
    uint64_t held_ns;            /* when the VM was last seen to hold garbage */
    /* A contribution that awaits the pool lock; its size is 0 if there is none. It is kept here so
     * that a timeout on the lock never forces a second GC. */
    struct vmc_contribution pending;
};

/* With a futex bit for each slot, a VM's own GC wakes few other members. */
static uint32_t own_wake_mask(const vmc_pool *pool) {
    return UINT32_C(1) << pool->slot % 32;
}

static void wake(vmc_pool *pool) {
    pool->header->events++;
    futex_wake(&pool->header->events, own_wake_mask(pool));
}

void member_thread_note_cycle(vmc_pool *pool, const struct vmc_cycle *cycle, uint64_t pause_ns) {
    if (pool->fd < 0 || (cycle->type != VMC_TYPE_FULL && !(cycle->flags & VMC_CYCLE_WHOLE_HEAP)))
        return;
    struct vmc_contribution cost = {.time_ns = cycle->start_ns};
    VMC_SET(&cost, VMC_CONTRIBUTION_PAUSE_NS, pause_ns);
    VMC_COPY(&cost, VMC_CONTRIBUTION_GC_ID, cycle, VMC_GC_ID);
    VMC_COPY(&cost, VMC_CONTRIBUTION_CPU_NS, cycle, VMC_CPU_NS);
    VMC_COPY(&cost, VMC_CONTRIBUTION_MINOR_FAULTS, cycle, VMC_MINOR_FAULTS);
    VMC_COPY(&cost, VMC_CONTRIBUTION_MAJOR_FAULTS, cycle, VMC_MAJOR_FAULTS);
    pthread_mutex_lock(&pool->local_gc_mutex);
    pool->local_gc =
        (struct local_gc){pool->local_gc.number + 1, cycle->type == VMC_TYPE_FULL, cost};
    pthread_mutex_unlock(&pool->local_gc_mutex);
    wake(pool);
}

/* Returns whether the VM has collected its whole heap since the last call. */
static bool take_local_gc(struct member_thread *self, struct local_gc *local) {
    pthread_mutex_lock(&self->pool->local_gc_mutex);
    *local = self->pool->local_gc;
    pthread_mutex_unlock(&self->pool->local_gc_mutex);
    bool is_new = local->number != self->handled_number;
    self->handled_number = local->number;
    return is_new && local->cost.time_ns >= self->forced_end_ns;
}

static struct garbage_views release_unreachable(vmc_pool *pool) {
    struct garbage_views garbage = pool->collector->release_unreachable(pool->collector_context);
    STEP("contribute.released");
    return garbage;
}

/* Returns the cost of the GC. That stays unknown if the VM publishes none, as when it ignores the
 * request. */
static struct vmc_contribution force_local_gc(struct member_thread *self) {
    vmc_pool *pool = self->pool;
    struct vmc_contribution cost = {.time_ns = vmc_now()};
    STEP("contribute.forcing");
    pool->collector->force_gc(pool->collector_context);
    uint64_t end_ns = vmc_now();
    release_unreachable(pool);
    while (pool->reporter.vm && vmc_now() - end_ns < PUBLISH_TIMEOUT_NS) {
        uint32_t events = pool->header->events;
        struct local_gc local;
        if (take_local_gc(self, &local) && local.cost.time_ns >= cost.time_ns) {
            cost = local.cost;
            break;
        }
        futex_wait(&pool->header->events, events, own_wake_mask(pool), PUBLISH_TIMEOUT_NS / 8);
    }
    self->forced_end_ns = end_ns;
    /* A GC that began later was not forced, but it serves as the contribution too. */
    cost.flags = cost.time_ns < end_ns ? VMC_CONTRIBUTION_FORCED : 0;
    return cost;
}

static struct vmc_contribution zero_cost(void) {
    struct vmc_contribution cost = {.time_ns = vmc_now()};
    for (int metric = VMC_CONTRIBUTION_PAUSE_NS; metric < VMC_CONTRIBUTION_FIGURES; metric++)
        VMC_SET(&cost, metric, 0);
    return cost;
}

static void set_pending(struct member_thread *self, uint64_t shared_id,
                        struct vmc_contribution cost) {
    self->pending = cost;
    self->pending.size = sizeof cost;
    self->pending.pool_id = self->pool->geometry.pool_id;
    self->pending.shared_id = shared_id;
    VMC_SET(&self->pending, VMC_CONTRIBUTION_OLD_VERSION_BYTES, view_old_version_bytes(self->pool));
}

/* `local` is a local GC that has just ended, or NULL. */
static void prepare_contribution(struct member_thread *self, const struct local_gc *local) {
    vmc_pool *pool = self->pool;
    uint64_t shared_id = pool->header->gc.id;
    struct garbage_views garbage = release_unreachable(pool);
    uint64_t start_ns = pool_monotonic_ns(pool->header->gc.start_unix_ns);
    if (garbage.held)
        self->held_ns = vmc_now();
    /* The views may have gone in a full GC that the VM has yet to publish. */
    bool may_be_unpublished = vmc_now() - self->held_ns < PUBLISH_TIMEOUT_NS;
    if (local && (!garbage.held || (int64_t)(local->cost.time_ns - start_ns) >= 0))
        set_pending(self, shared_id, local->cost);
    else if (!garbage.held && (!may_be_unpublished || shared_gc_is_due(pool)))
        set_pending(self, shared_id, zero_cost()); /* young GCs were enough */
    else if (garbage.held && shared_gc_is_due(pool))
        set_pending(self, shared_id, force_local_gc(self));
}

/* Garbage that is newer than the GC does not count: this thread may hear of a GC late. */
static bool should_start_shared_gc(const vmc_pool *pool, const struct local_gc *local) {
    const struct pool_header *header = pool->header;
    return local->is_full && header->has_garbage && !shared_gc_is_running(pool) &&
           (int64_t)(pool_monotonic_ns(header->garbage_since_unix_ns) - local->cost.time_ns) <= 0;
}

/* A full GC while the pool has garbage starts a shared GC, and is this VM's contribution to it. */
static void after_local_gc(struct member_thread *self, const struct local_gc *local) {
    vmc_pool *pool = self->pool;
    if (release_unreachable(pool).released)
        self->released_before_id = pool->header->gc.id + 1;
    if (!should_start_shared_gc(pool, local) || pool_lock(pool) != 0)
        return;
    int error = 0;
    if (should_start_shared_gc(pool, local)) {
        error = shared_gc_start(pool, VMC_REASON_LOCAL_FULL_GC, LIST_NEW_HOLDERS,
                                self->released_before_id > pool->header->gc.id);
        if (shared_gc_waits_for_us(pool))
            set_pending(self, pool->header->gc.id, local->cost);
    }
    pool_unlock(pool, error);
}

static int work_with_lock(struct member_thread *self) {
    vmc_pool *pool = self->pool;
    int error = self->pending.size ? shared_gc_contribute(pool, &self->pending) : 0;
    self->pending.size = 0;
    if (error)
        return error;
    members_reap(pool);
    error = shared_gc_advance(pool);
    return error ? error : shared_gc_start_if_over_watermark(pool);
}

static void poll_once(struct member_thread *self) {
    vmc_pool *pool = self->pool;
    struct local_gc local;
    if (pool->collector && !self->pending.size) {
        bool has_collected = take_local_gc(self, &local);
        if (shared_gc_waits_for_us(pool))
            prepare_contribution(self, has_collected ? &local : NULL);
        else if (has_collected)
            after_local_gc(self, &local);
    }
    if ((self->pending.size || shared_gc_has_work(pool) || members_next_is_dead(pool)) &&
        pool_lock(pool) == 0)
        pool_unlock(pool, work_with_lock(self));
}

static void *run(void *context) {
    vmc_pool *pool = context;
    struct member_thread self = {.pool = pool};
    pthread_setname_np(pthread_self(), "vmc-pool");
    for (uint32_t events; events = pool->header->events, !pool->closing;) {
        poll_once(&self);
        futex_wait(&pool->header->events, events, own_wake_mask(pool),
                   shared_gc_waits_for_us(pool) ? LISTED_POLL_NS : IDLE_POLL_NS);
    }
    return NULL;
}

int member_thread_start(vmc_pool *pool) {
    int error = vmci_start_thread(run, pool, &pool->member_thread);
    return error ? POOL_FAIL(error, "cannot start the pool's thread: %s", strerror(error)) : 0;
}

void member_thread_stop(vmc_pool *pool) {
    /* The thread reads these two in the opposite order. So if it sees the new value of `events`, it
     * also sees `closing`, and does not go to sleep on that value. */
    pool->closing = true;
    wake(pool);
    pthread_join(pool->member_thread, NULL);
}
