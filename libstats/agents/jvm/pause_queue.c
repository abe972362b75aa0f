#include "pause_queue.h"

#include "gc_threads.h"

#include <stdatomic.h>
#include <string.h>

enum {
    QUEUE_LENGTH = 512
};

static struct pause queue[QUEUE_LENGTH];
/* Each has one writer, which may load it relaxed. The other side acquires what it releases. */
static _Atomic uint64_t pushed, popped;
static uint64_t overflowed;

void pause_queue_init(void) {
    /* Touch the queue now, or its page faults would be counted as the collector's. */
    explicit_bzero(queue, sizeof queue);
}

void pause_queue_push(struct pause *pause, uint64_t new_cycles) {
    uint64_t position = atomic_load_explicit(&pushed, memory_order_relaxed);
    /* Acquire: the worker is done with a slot before it is written again. */
    if (position - atomic_load_explicit(&popped, memory_order_acquire) == QUEUE_LENGTH) {
        overflowed += new_cycles;
        return;
    }
    pause->overflowed_before = overflowed;
    overflowed = 0;
    queue[position % QUEUE_LENGTH] = *pause;
    atomic_store_explicit(&pushed, position + 1, memory_order_release);
}

const struct pause *pause_queue_peek(void) {
    uint64_t position = atomic_load_explicit(&popped, memory_order_relaxed);
    /* Acquire pairs with the release in pause_queue_push. */
    if (position == atomic_load_explicit(&pushed, memory_order_acquire))
        return NULL;
    struct pause *oldest = &queue[position % QUEUE_LENGTH];
    if (oldest->gc_threads_number)
        gc_threads_set_faults(oldest->gc_threads_number, &oldest->whole);
    oldest->gc_threads_number = 0;
    return oldest;
}

void pause_queue_pop(void) {
    atomic_fetch_add_explicit(&popped, 1, memory_order_release);
}

uint64_t pause_queue_start_of_newest(size_t count) {
    uint64_t end = atomic_load_explicit(&pushed, memory_order_acquire);
    if (end - atomic_load_explicit(&popped, memory_order_relaxed) <= count)
        return 0;
    return queue[(end - count) % QUEUE_LENGTH].whole.start_ns;
}
