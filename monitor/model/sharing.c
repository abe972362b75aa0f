#include "model/sharing.h"

#include "model/holds.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    SHARED_KEPT = 4096,
    /* A VM is asked again for as long as it takes on old versions, or the pool stays short. */
    RECENT_MS = 10 * 60000
};

const char forced_cause[] = "requested by shared GC";

struct cell_text pool_id_of(uint64_t token) {
    struct cell_text id;
    snprintf(id.text, sizeof id.text, "%016" PRIx64, token);
    return id;
}

bool pool_admits(const struct pool *pool, const struct vm_row *vm) {
    return text_equals(vm->user, pool->row.user);
}

const struct pool *pool_find(const struct fleet *fleet, uint64_t token, const struct vm_row *vm) {
    for (size_t i = 0; i < fleet->pools.count; i++) {
        const struct pool *pool = fleet->pools.items[i];
        if (pool->token == token && pool_admits(pool, vm))
            return pool;
    }
    return NULL;
}

const struct contribution *contribution_latest(const struct vm_sharing *sharing, uint64_t pool_id) {
    for (size_t i = sharing->contributions.count; i-- > 0;) {
        const struct contribution *part = sharing->contributions.items[i];
        if (part->pool_id == pool_id)
            return part;
    }
    return NULL;
}

const struct contribution *contribution_recent(const struct fleet *fleet, const struct vm *vm,
                                               const struct pool *pool) {
    const struct contribution *part = contribution_latest(&vm->sharing, pool->token);
    if (!part || vm_row_is_dead(&vm->row) || !pool_admits(pool, &vm->row))
        return NULL;
    double time = (double)part->time_ns / 1e6 + fleet->clock_offset_ms;
    return vm->row.time - time > RECENT_MS ? NULL : part;
}

static void take_from_account(const struct pool_account *account, const struct vm *vm,
                              struct old_versions *held) {
    held->bytes = 0;
    for (size_t i = 0; i < account->holders.count; i++) {
        const struct holder *holder = account->holders.items[i];
        if (!text_equals(holder->vm, vm->row.vm) || holder->only_lags)
            continue;
        held->bytes = holder->confirmed_bytes;
        held->versions = holder->confirmed_versions;
        for (size_t j = 0; !held->oldest && j < holder->holds.count; j++) {
            const struct hold *hold = holder->holds.items[j];
            held->oldest = hold->is_confirmed ? hold->entry : NULL;
        }
    }
}

static struct old_versions old_versions_in(const struct pool *pool, const struct vm *vm,
                                           const struct contribution *part) {
    const struct pool_row *row = &pool->row;
    /* The VM counts a string for each version that has it, and the pool may have freed some. */
    struct old_versions held = {.pool = row->pool ? row->pool : row->pool_id,
                                .shared_id = part->shared_id,
                                .bytes = part->old_version_bytes > row->used_bytes
                                             ? row->used_bytes
                                             : part->old_version_bytes,
                                .pool_bytes = row->size_bytes,
                                .pool_used_pct = row->used_pct,
                                .is_over_watermark = row->used_pct >= row->watermark_pct};
    if (pool->account && !pool->account->unknown_why)
        take_from_account(pool->account, vm, &held);
    return held;
}

void sharing_note_old_versions(const struct fleet *fleet, struct vm *vm) {
    struct old_versions *most = &vm->sharing.old_versions;
    *most = (struct old_versions){0};
    for (size_t i = 0; vm->sharing.contributions.count && i < fleet->pools.count; i++) {
        const struct pool *pool = fleet->pools.items[i];
        const struct contribution *part = contribution_recent(fleet, vm, pool);
        if (!part)
            continue;
        struct old_versions held = old_versions_in(pool, vm, part);
        if (!most->pool || compare_numbers(-percent(held.bytes, held.pool_bytes),
                                           -percent(most->bytes, most->pool_bytes)) < 0)
            *most = held;
    }
}

const struct contribution *contribution_to(const struct vm_sharing *sharing, uint64_t pool_id,
                                           double shared_id) {
    for (size_t i = sharing->contributions.count; i-- > 0;) {
        const struct contribution *part = sharing->contributions.items[i];
        if (part->pool_id == pool_id && part->shared_id <= shared_id)
            return part->shared_id == shared_id ? part : NULL;
    }
    return NULL;
}

void shared_add(struct fleet *fleet, const struct shared_row *cycle) {
    fleet_add_event(fleet, &shared_table, cycle, &fleet->sharing.cycles, SHARED_KEPT);
}

void shared_list(const struct fleet *fleet, struct vector *rows) {
    for (size_t i = 0; i < fleet->sharing.cycles.count; i++)
        vector_add(rows, fleet->sharing.cycles.items[i]);
    for (size_t i = 0; i < fleet->pools.count; i++) {
        const struct pool *pool = fleet->pools.items[i];
        if (pool->open)
            vector_add(rows, pool->open);
    }
}

/* A pool that is recreated under its old name numbers its GCs from the start again, so compare the
 * times too. The slack allows for a full GC that started the shared one, and for rounding. */
bool cycle_is_part_of(const struct cycle_row *cycle, const struct shared_row *shared) {
    static const double slack_ms = 5000;
    return cycle->shared_id == shared->shared_id &&
           (text_equals(cycle->pool, shared->pool) || text_equals(cycle->pool, shared->pool_id)) &&
           !(cycle->time + cycle->wall_us / 1000 + slack_ms < shared->time) &&
           !(shared->time + shared->wall_us / 1000 + slack_ms < cycle->time);
}

const struct shared_row *shared_of_cycle(const struct fleet *fleet, const struct cycle_row *cycle) {
    const struct shared_row *nearest = NULL;
    struct vector all = {0};
    shared_list(fleet, &all);
    for (size_t i = 0; i < all.count; i++) {
        const struct shared_row *shared = all.items[i];
        if (cycle_is_part_of(cycle, shared) &&
            (!nearest || fabs(shared->time - cycle->time) < fabs(nearest->time - cycle->time)))
            nearest = shared;
    }
    vector_free(&all);
    return nearest;
}

/* A recording has no contributions, but it has the cycles that were joined to them. */
static bool find_contribution(const struct fleet *fleet, const struct vm *vm,
                              const struct shared_row *shared, struct contribution *found) {
    if (vm->sharing.contributions.count) {
        const struct contribution *part =
            contribution_to(&vm->sharing, strtoull(shared->pool_id, NULL, 16), shared->shared_id);
        if (part)
            *found = *part;
        return part;
    }
    for (size_t i = vm->history.count; i-- > 0;) {
        const struct cycle_row *cycle = history_at(&vm->history, i);
        const struct shared_row *own =
            cycle_is_part_of(cycle, shared) ? shared_of_cycle(fleet, cycle) : NULL;
        if (!own || own->time != shared->time)
            continue;
        *found = (struct contribution){.gc_id = cycle->gc_id,
                                       .pause_us = cycle->pause_us,
                                       .cpu_us = cycle->cpu_us,
                                       .minor_faults = cycle->minor_faults,
                                       .major_faults = cycle->major_faults,
                                       .is_forced = text_equals(cycle->cause, forced_cause)};
        return true;
    }
    return false;
}

void shared_list_contributions(const struct fleet *fleet, const struct shared_row *shared,
                               struct vector *rows) {
    for (size_t i = 0; i < fleet->vms.count; i++) {
        const struct vm *vm = fleet->vms.items[i];
        struct contribution part;
        if (!find_contribution(fleet, vm, shared, &part))
            continue;
        struct contribution_row row = {.vm = vm->row.vm,
                                       .name = vm->row.name,
                                       .pid = vm->row.pid,
                                       .gc_id = part.gc_id,
                                       .how = part.is_forced ? "forced" : "by itself",
                                       .pause_us = part.pause_us,
                                       .cpu_us = part.cpu_us,
                                       .minor_faults = part.minor_faults,
                                       .major_faults = part.major_faults};
        vector_add(rows, table_copy_row(&contributions_table, &row));
    }
}
