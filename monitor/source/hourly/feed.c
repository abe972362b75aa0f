#include "source/hourly/feed.h"

#include "source/hourly/storage.h"
#include "source/hourly/summarise.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <time.h>

enum {
    /* Each takes about 10 MB for 80 VMs. */
    MAX_THREADS = 4,
    SLOTS = 2 * MAX_THREADS,
    WAIT_NS = 20 * 1000 * 1000,
    /* A recording this small is read at once anyway, so nothing is left beside it. */
    MIN_BYTES_TO_KEEP = 1 << 20
};

struct slot {
    bool is_ready, is_to_keep;
    struct hour_state state;
    struct codec summary;
};

struct feed {
    const struct vector *hours;
    bool keeps, has_cached;
    pthread_t threads[MAX_THREADS];
    size_t thread_count;
    atomic_bool is_stopped;

    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t changed;
    size_t begun, delivered;
    struct slot slots[SLOTS]; /* hour N has slot N modulo their number */
};

static struct slot prepare(struct feed *feed, const struct hour *hour) {
    struct slot slot = {.is_ready = true};
    bool is_examined = hourly_examine(hour, &slot.state);
    if (!is_examined || !hourly_load(hour, &slot.state, &slot.summary))
        slot.is_to_keep = hourly_summarise(hour, &feed->is_stopped, &slot.summary) && is_examined;
    slot.summary.is_reading = true;
    return slot;
}

/* Call it with the lock held. */
static void prepare_next(struct feed *feed) {
    size_t index = feed->begun++;
    pthread_mutex_unlock(&feed->lock);
    struct slot slot = prepare(feed, feed->hours->items[index]);
    pthread_mutex_lock(&feed->lock);
    feed->slots[index % SLOTS] = slot;
    pthread_cond_broadcast(&feed->changed);
}

static void *work(void *context) {
    struct feed *feed = context;
    pthread_mutex_lock(&feed->lock);
    while (!feed->is_stopped && feed->begun < feed->hours->count)
        if (feed->begun < feed->delivered + SLOTS)
            prepare_next(feed);
        else
            pthread_cond_wait(&feed->changed, &feed->lock);
    pthread_mutex_unlock(&feed->lock);
    return NULL;
}

struct feed *feed_start(const struct vector *hours) {
    struct feed *feed = xcalloc(1, sizeof *feed);
    uint64_t bytes = 0;
    for (size_t i = 0; i < hours->count; i++)
        bytes += ((const struct hour *)hours->items[i])->bytes;
    feed->hours = hours;
    feed->keeps = bytes >= MIN_BYTES_TO_KEEP;
    pthread_mutex_init(&feed->lock, NULL);
    pthread_cond_init(&feed->changed, NULL);
    cpu_set_t cpus;
    size_t wanted = sched_getaffinity(0, sizeof cpus, &cpus) == 0 ? (size_t)CPU_COUNT(&cpus) : 1;
    /* Signals are for the caller's thread. */
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    while (feed->thread_count < wanted && feed->thread_count < MAX_THREADS &&
           pthread_create(&feed->threads[feed->thread_count], NULL, work, feed) == 0)
        feed->thread_count++;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return feed;
}

static void keep(struct feed *feed, const struct hour *hour, const struct slot *slot) {
    if (feed->keeps && slot->is_to_keep && !hourly_keep_beside(hour, &slot->state, &slot->summary))
        feed->has_cached |= hourly_keep_in_cache(hour, &slot->state, &slot->summary);
}

bool feed_next(struct feed *feed, struct codec *summary) {
    struct timespec limit;
    clock_gettime(CLOCK_MONOTONIC, &limit);
    limit.tv_sec += (limit.tv_nsec + WAIT_NS) / 1000000000;
    limit.tv_nsec = (limit.tv_nsec + WAIT_NS) % 1000000000;
    pthread_mutex_lock(&feed->lock);
    size_t index = feed->delivered;
    struct slot *waited_for = &feed->slots[index % SLOTS];
    if (!feed->thread_count)
        prepare_next(feed);
    if (!waited_for->is_ready)
        pthread_cond_clockwait(&feed->changed, &feed->lock, CLOCK_MONOTONIC, &limit);
    struct slot slot = *waited_for;
    if (slot.is_ready) {
        *waited_for = (struct slot){0};
        feed->delivered++;
        pthread_cond_broadcast(&feed->changed);
    }
    pthread_mutex_unlock(&feed->lock);
    keep(feed, feed->hours->items[index], &slot);
    *summary = slot.summary;
    return slot.is_ready;
}

void feed_stop(struct feed *feed) {
    pthread_mutex_lock(&feed->lock);
    feed->is_stopped = true;
    pthread_cond_broadcast(&feed->changed);
    pthread_mutex_unlock(&feed->lock);
    for (size_t i = 0; i < feed->thread_count; i++)
        pthread_join(feed->threads[i], NULL);
    for (size_t i = 0; i < SLOTS; i++)
        free(feed->slots[i].summary.bytes);
    if (feed->has_cached)
        hourly_expire_cache();
    pthread_cond_destroy(&feed->changed);
    pthread_mutex_destroy(&feed->lock);
    free(feed);
}
