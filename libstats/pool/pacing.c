#include "pacing.h"

#include <time.h>

#define REST_NS (1000 * NS_PER_MS)

enum {
    /* Others cannot see that a VM has dropped a view, so a create may be retried once. */
    PROMPT_VAIN_COLLECTIONS = 2
};

uint64_t pacing_unix_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return (uint64_t)now.tv_sec * 1000 * NS_PER_MS + (uint64_t)now.tv_nsec;
}

static uint64_t on_own_clock(uint64_t moment_unix_ns) {
    return vmc_now() - (pacing_unix_ns() - moment_unix_ns);
}

uint64_t pacing_start_ns(const struct cycle *cycle) {
    return on_own_clock(cycle->start_unix_ns);
}

void pacing_note_garbage(vmc_pool *pool) {
    if (!pool->header->garbage_waits)
        pool->header->garbage_since_unix_ns = pacing_unix_ns();
    pool->header->garbage_waits = 1;
    pool->header->cycle.missed_garbage = 1;
}

bool pacing_garbage_came_after(const vmc_pool *pool, uint64_t moment_ns) {
    return pool->header->garbage_waits &&
           (int64_t)(on_own_clock(pool->header->garbage_since_unix_ns) - moment_ns) > 0;
}

/* A date that was set back must not prolong a cycle. */
static bool is_past(const struct cycle *cycle, uint64_t after_due_ns) {
    uint64_t now = pacing_unix_ns();
    return now >= cycle->due_unix_ns + after_due_ns || now < cycle->start_unix_ns;
}

bool pacing_is_due(const vmc_pool *pool) {
    return is_past(&pool->header->cycle, 0);
}

bool pacing_is_ripe(const vmc_pool *pool) {
    const struct cycle *cycle = &pool->header->cycle;
    return set_count(&cycle->pending) == 0 || is_past(cycle, pool->timeout_ns);
}

static bool has_rested(const vmc_pool *pool, uint64_t ns) {
    return pacing_unix_ns() - pool->header->idle_since_unix_ns >= ns;
}

bool pacing_is_over_watermark(const vmc_pool *pool, uint64_t used_bytes) {
    const struct pool_header *header = pool->header;
    return used_bytes >= pool->geometry.watermark_bytes &&
           (used_bytes >= header->trigger_bytes ||
            (header->garbage_waits && has_rested(pool, REST_NS)));
}

bool pacing_may_ask_all(const vmc_pool *pool) {
    uint64_t vain = pool->header->vain_collections;
    if (vain < PROMPT_VAIN_COLLECTIONS)
        return true;
    uint64_t rest_ns = (vain - PROMPT_VAIN_COLLECTIONS + 1) * REST_NS;
    return pacing_unix_ns() - pool->header->vain_unix_ns >=
           (rest_ns < pool->timeout_ns ? rest_ns : pool->timeout_ns);
}

void pacing_note_asking_all(vmc_pool *pool, bool made_room) {
    pool->header->vain_collections = made_room ? 0 : pool->header->vain_collections + 1;
    pool->header->vain_unix_ns = pacing_unix_ns();
}

/* A pool that stays near or over its watermark must not collect at every create. */
uint64_t pacing_next_trigger_bytes(const vmc_pool *pool, uint64_t used_bytes) {
    uint64_t size = pool_bytes(pool);
    return used_bytes + size / 100 +
           (used_bytes >= pool->geometry.watermark_bytes ? (size - used_bytes) / 2 : 0);
}
