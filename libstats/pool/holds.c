#include "holds.h"

#include "blocks.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

enum {
    NO_ROW = -1,
    /* Half of a VM's table, so that views which await a GC cannot crowd out newer versions. */
    MAX_KEPT_ROWS = 64
};

static atomic_int kept_rows;

static int compare_items(const void *left, const void *right) {
    const struct item *a = *(struct item *const *)left, *b = *(struct item *const *)right;
    return (a > b) - (a < b);
}

static vmc_view *find_or_add(vmc_pool *pool, struct item *item) {
    vmc_view **known = tfind(&item, &pool->holds, compare_items);
    if (known)
        return *known;
    vmc_view *view = malloc(sizeof *view);
    if (!view)
        return NULL;
    *view = (vmc_view){.item = item, .pool = pool, .row = NO_ROW};
    if (!tsearch(view, &pool->holds, compare_items)) {
        free(view);
        return NULL;
    }
    set_add(&item->holders, pool->slot);
    return view;
}

int holds_take(vmc_pool *pool, struct item *item, vmc_view **view) {
    pthread_mutex_lock(&pool->holds_mutex);
    *view = find_or_add(pool, item);
    if (*view)
        (*view)->users++;
    pthread_mutex_unlock(&pool->holds_mutex);
    STEP("hold.taken");
    return *view ? 0 : POOL_OUT_OF_MEMORY();
}

static void forget(void *held) {
    vmc_view *view = held;
    if (view->row != NO_ROW) {
        view->pool->reporter.closure_release(view->pool->reporter.vm, view->row);
        kept_rows--;
    }
    free(view);
}

void vmc_view_release(vmc_view *view) {
    if (!view || view->pool->fd < 0)
        return;
    vmc_pool *pool = view->pool;
    pthread_mutex_lock(&pool->holds_mutex);
    bool is_last = --view->users == 0;
    if (is_last) {
        tdelete(view, &pool->holds, compare_items);
        /* Read first: without the bit, the item may be freed at once. */
        bool is_garbage =
            view->item->state != ITEM_NAMED && block_kind(&view->item->block) != BLOCK_LOCK;
        set_remove(&view->item->holders, pool->slot);
        if (is_garbage)
            pool->header->garbage_waits = 1;
    }
    pthread_mutex_unlock(&pool->holds_mutex);
    STEP("hold.released");
    if (is_last)
        forget(view);
}

void holds_free_all(vmc_pool *pool) {
    tdestroy(pool->holds, forget);
    pool->holds = NULL;
}

static int open_row(const vmc_view *view) {
    const struct item *item = view->item;
    struct vmc_closure closure = {.size = sizeof closure,
                                  .pool_id = view->pool->geometry.pool_id,
                                  .closure_id = item->closure_id,
                                  .version = item->version};
    _Static_assert(sizeof closure.name > MAX_NAME_BYTES, "the monitor must show whole names");
    memcpy(closure.name, item_name(item), item->name_bytes);
    return view->pool->reporter.closure_open(view->pool->reporter.vm, &closure);
}

void holds_count(vmc_view *view, enum vmc_closure_operation operation) {
    const struct reporter *reporter = &view->pool->reporter;
    int kept = view->row, row = kept != NO_ROW ? kept : open_row(view);
    if (row < 0)
        return;
    reporter->count_closure(reporter->vm, row, operation, view->item->payload_bytes);
    if (kept != NO_ROW)
        return;
    if (operation == VMC_CLOSURE_MAPPED && row > 0 && kept_rows < MAX_KEPT_ROWS &&
        atomic_compare_exchange_strong(&view->row, &kept, row))
        kept_rows++;
    else
        reporter->closure_release(reporter->vm, row);
}
