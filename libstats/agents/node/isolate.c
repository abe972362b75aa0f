#include "isolate.h"

#include "agents/runtime/lifecycle.h"
#include "agents/runtime/signals.h"
#include "heap.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <uv.h>

enum {
    HEARTBEAT_MS = 1000,
    /* V8 gives up only on a heap that is this full, or after a last-resort collection. */
    FULL_HEAP_PCT = 80,
    /* Node.js prints a native stack trace, and perhaps a report, before it aborts. */
    ABORT_WITHIN_MS = 5000
};

/* Every GC type except the steps around a collection, so that a new kind does not go unnoticed. */
static const unsigned watched_types = INT_MAX & ~(V8_GC_INCREMENTAL_MARKING | V8_GC_WEAK_CALLBACKS);
static const unsigned known_types = V8_GC_SCAVENGE | V8_GC_MINOR_MARK_SWEEP | V8_GC_MARK_COMPACT;

struct agent {
    struct watched_vm watched;
    struct heap heap;
    uv_timer_t timer;
    struct vmc_cycle cycle;
    bool is_collecting;
    struct heap_sizes before;
    uint64_t next_gc_id;
    uint64_t allocated_bytes, last_used_bytes;
    napi_async_cleanup_hook_handle cleanup;
};

/* Between two collections the heap grows by what is allocated. */
static struct heap_sizes measure_growth(struct agent *self) {
    struct heap_sizes sizes = heap_measure(&self->heap);
    if (sizes.whole.used > self->last_used_bytes)
        self->allocated_bytes += sizes.whole.used - self->last_used_bytes;
    self->last_used_bytes = sizes.whole.used;
    return sizes;
}

static void publish_gauges(const struct agent *self, struct heap_sizes sizes, uint64_t now_ns) {
    struct vmc_gauges gauges = {.size = sizeof gauges, .time_ns = now_ns};
    VMC_SET(&gauges, VMC_GAUGE_HEAP_USED_BYTES, sizes.whole.used);
    VMC_SET(&gauges, VMC_GAUGE_HEAP_COMMITTED_BYTES, sizes.whole.committed);
    VMC_SET(&gauges, VMC_GAUGE_EDEN_USED_BYTES, sizes.young.used);
    VMC_SET(&gauges, VMC_GAUGE_EDEN_COMMITTED_BYTES, sizes.young.committed);
    VMC_SET(&gauges, VMC_GAUGE_OLD_USED_BYTES, sizes.old.used);
    VMC_SET(&gauges, VMC_GAUGE_OLD_COMMITTED_BYTES, sizes.old.committed);
    VMC_SET(&gauges, VMC_GAUGE_HEAP_MAX_BYTES, self->heap.max_bytes);
    if (self->heap.old_max_bytes)
        VMC_SET(&gauges, VMC_GAUGE_OLD_MAX_BYTES, self->heap.old_max_bytes);
    VMC_SET(&gauges, VMC_GAUGE_ALLOCATED_BYTES, self->allocated_bytes);
    vmc_publish_gauges(self->watched.vm, &gauges);
}

static void set_sizes(struct agent *self, struct heap_sizes after) {
    struct vmc_cycle *cycle = &self->cycle;
    struct heap_sizes before = self->before;
    VMC_SET(cycle, VMC_HEAP_BEFORE_BYTES, before.whole.used);
    VMC_SET(cycle, VMC_HEAP_AFTER_BYTES, after.whole.used);
    VMC_SET(cycle, VMC_HEAP_COMMITTED_BYTES, after.whole.committed);
    VMC_SET(cycle, VMC_EDEN_BEFORE_BYTES, before.young.used);
    VMC_SET(cycle, VMC_EDEN_AFTER_BYTES, after.young.used);
    VMC_SET(cycle, VMC_EDEN_COMMITTED_BYTES, after.young.committed);
    VMC_SET(cycle, VMC_OLD_BEFORE_BYTES, before.old.used);
    VMC_SET(cycle, VMC_OLD_AFTER_BYTES, after.old.used);
    VMC_SET(cycle, VMC_OLD_COMMITTED_BYTES, after.old.committed);
    VMC_SET(cycle, VMC_HEAP_MAX_BYTES, self->heap.max_bytes);
    if (self->heap.old_max_bytes)
        VMC_SET(cycle, VMC_OLD_MAX_BYTES, self->heap.old_max_bytes);
    if (cycle->type == VMC_TYPE_YOUNG && after.old.used >= before.old.used)
        VMC_SET(cycle, VMC_PROMOTED_BYTES, after.old.used - before.old.used);
}

/* V8 does not expose the reason for an ordinary collection. */
static const char *cause_of(unsigned flags) {
    return flags & V8_FLAG_FORCED                  ? "forced"
           : flags & V8_FLAG_ALL_AVAILABLE_GARBAGE ? "all available garbage"
           : flags & V8_FLAG_ALL_EXTERNAL_MEMORY   ? "external memory"
                                                   : "";
}

/* V8's own hooks for a full heap hold one function each, and Node.js needs them. So this foresees
 * the abort, which comes in a mark-compact or right after it. Node.js ends a worker without one. */
static void foresee_abort(const struct agent *self, struct heap_sizes sizes, unsigned flags,
                          uint64_t until_ns) {
    if (!self->watched.is_main || self->cycle.type != VMC_TYPE_FULL)
        return;
    uint64_t limit = self->heap.old_max_bytes ? self->heap.old_max_bytes : self->heap.max_bytes;
    bool is_full =
        flags & V8_FLAG_ALL_AVAILABLE_GARBAGE || sizes.whole.used >= limit / 100 * FULL_HEAP_PCT;
    lifecycle_expect_heap_abort(is_full ? until_ns : 0);
}

static void before_collection(struct v8_isolate *isolate, unsigned type, unsigned flags,
                              void *data) {
    (void)isolate;
    struct agent *self = data;
    if (!(type & known_types)) {
        vmc_count_dropped(self->watched.vm, 1);
        return;
    }
    /* A weak callback has started a collection inside another. */
    if (self->is_collecting)
        vmc_count_dropped(self->watched.vm, 1);
    self->is_collecting = true;
    self->before = measure_growth(self);
    struct vmc_cycle *cycle = &self->cycle;
    *cycle = (struct vmc_cycle){.size = sizeof *cycle};
    cycle->type = type == V8_GC_MARK_COMPACT ? VMC_TYPE_FULL : VMC_TYPE_YOUNG;
    cycle->flags = flags & V8_FLAG_FORCED ? VMC_CYCLE_EXPLICIT : 0;
    snprintf(cycle->cause, sizeof cycle->cause, "%s", cause_of(flags));
    VMC_SET(cycle, VMC_GC_ID, self->next_gc_id++);
    foresee_abort(self, self->before, flags, UINT64_MAX);
    /* V8's helper threads do most of the work. */
    vmc_measure_begin(self->watched.vm, cycle, VMC_SCOPE_PROCESS);
}

static void after_collection(struct v8_isolate *isolate, unsigned type, unsigned flags,
                             void *data) {
    (void)isolate;
    struct agent *self = data;
    if (!self->is_collecting || !(type & known_types))
        return;
    self->is_collecting = false;
    uint64_t pause_ns = vmc_measure_end(self->watched.vm, &self->cycle);
    uint64_t now_ns = self->cycle.start_ns + pause_ns;
    struct heap_sizes after = heap_measure(&self->heap);
    self->last_used_bytes = after.whole.used;
    foresee_abort(self, after, flags, now_ns + ABORT_WITHIN_MS * UINT64_C(1000000));
    set_sizes(self, after);
    vmc_publish_cycle(self->watched.vm, &self->cycle, &pause_ns, 1);
    publish_gauges(self, after, now_ns);
    /* The timer does not run while the program is busy. */
    lifecycle_heartbeat_if_due(&self->watched, now_ns);
}

static void on_timer(uv_timer_t *timer) {
    struct agent *self = timer->data;
    publish_gauges(self, measure_growth(self), vmc_now());
    vmc_heartbeat(self->watched.vm);
}

static void on_timer_closed(uv_handle_t *timer) {
    struct agent *self = timer->data;
    napi_remove_async_cleanup_hook(self->cleanup);
    free(self);
}

/* A worker aborts the process if its loop still has a handle, so Node.js must wait for ours. */
static void stop(napi_async_cleanup_hook_handle cleanup, void *data) {
    (void)cleanup;
    struct agent *self = data;
    v8_remove_gc_prologue(self->heap.isolate, before_collection, self);
    v8_remove_gc_epilogue(self->heap.isolate, after_collection, self);
    /* When a worker's heap is full, Node.js stops it, and raises its limit so that it can end. */
    if (!self->watched.is_main && heap_read_limit(self->heap.isolate) > self->heap.max_bytes)
        vmc_count_out_of_memory(self->watched.vm, VMC_MEMORY_HEAP);
    lifecycle_close(&self->watched);
    uv_close((uv_handle_t *)&self->timer, on_timer_closed);
}

static void install_callbacks(struct agent *self, uv_loop_t *loop) {
    uv_timer_init(loop, &self->timer);
    self->timer.data = self;
    uv_timer_start(&self->timer, on_timer, HEARTBEAT_MS, HEARTBEAT_MS);
    uv_unref((uv_handle_t *)&self->timer);
    v8_add_gc_prologue(self->heap.isolate, before_collection, self, watched_types);
    v8_add_gc_epilogue(self->heap.isolate, after_collection, self, watched_types);
    struct heap_sizes sizes = heap_measure(&self->heap);
    self->last_used_bytes = sizes.whole.used;
    publish_gauges(self, sizes, vmc_now());
}

void isolate_watch(napi_env env, const struct isolate_facts *facts) {
    uv_loop_t *loop;
    struct agent *self =
        napi_get_uv_event_loop(env, &loop) == napi_ok ? calloc(1, sizeof *self) : NULL;
    if (!self)
        return;
    bool is_main = facts->thread_id == 0;
    char name[WATCHED_VM_NAME_SIZE];
    lifecycle_name_vm(name, facts->script, "worker", facts->thread_id);
    self->heap = heap_describe(v8_current_isolate(), is_main, facts->given_old_bytes);
    /* Install the handlers before opening the VM, because any thread of Node.js may get a
     * signal. */
    if (is_main)
        signals_install_handlers(true);
    lifecycle_open(&self->watched, &(struct vmc_options){.size = sizeof(struct vmc_options),
                                                         .flags = WATCHED_VM_FLAGS,
                                                         .name = name,
                                                         .runtime = "node",
                                                         .version = facts->version,
                                                         .collector = "V8",
                                                         .isolate = facts->thread_id});
    if (self->watched.vm &&
        napi_add_async_cleanup_hook(env, stop, self, &self->cleanup) == napi_ok) {
        install_callbacks(self, loop);
    } else {
        lifecycle_close(&self->watched);
        free(self);
    }
}
