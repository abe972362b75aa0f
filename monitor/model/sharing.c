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
const char no_space_reason[] = "shared allocation failed";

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

bool pool_may_have_member(const struct pool *pool, const struct vm *vm) {
    return vm->sharing.uses_pool && !vm_row_is_dead(&vm->row) && pool_admits(pool, &vm->row);
}

static bool is_small_keeper(const struct pool *pool, const struct holder *holder) {
    double pct = percent(holder->confirmed_bytes, pool->row.size_bytes);
    return !holder->only_lags && pct >= SMALL_KEEPER_PCT && pct < OLD_VERSIONS_PCT;
}

static double small_keepers_bytes(const struct pool *pool) {
    double bytes = 0;
    for (size_t i = 0; i < pool->account->holders.count; i++) {
        const struct holder *holder = pool->account->holders.items[i];
        bytes += is_small_keeper(pool, holder) ? holder->confirmed_share_bytes : 0;
    }
    return bytes;
}

/* Returns false unless the VM has contributed, or is a member that never needs to. */
static bool take_from_account(const struct pool *pool, const struct vm *vm,
                              struct old_versions *held) {
    bool is_known = !isnan(held->shared_id);
    for (size_t i = 0; i < pool->account->holders.count; i++) {
        const struct holder *holder = pool->account->holders.items[i];
        if (!text_equals(holder->vm, vm->row.vm))
            continue;
        is_known |= !holder->has_collector;
        /* A VM that has opened the pool twice is two members. */
        if (holder->only_lags || holder->confirmed_bytes < held->bytes)
            continue;
        held->bytes = holder->confirmed_bytes;
        held->versions = holder->confirmed_versions;
        held->group_bytes = is_small_keeper(pool, holder) ? small_keepers_bytes(pool) : 0;
        for (size_t j = holder->holds.count; j-- > 0;) {
            const struct hold *hold = holder->holds.items[j];
            held->oldest = hold->is_confirmed ? hold->entry : held->oldest;
        }
    }
    return is_known;
}

/* Without an account, nothing shows that the VM has let go since, so its figure expires. */
static bool take_from_contribution(const struct fleet *fleet, const struct pool *pool,
                                   const struct vm *vm, const struct contribution *part,
                                   struct old_versions *held) {
    if (!part || vm->row.time - ((double)part->time_ns / 1e6 + fleet->clock_offset_ms) > RECENT_MS)
        return false;
    /* The VM counts a string for each version that has it, and the pool may have freed some. */
    held->bytes = part->old_version_bytes > pool->row.used_bytes ? pool->row.used_bytes
                                                                 : part->old_version_bytes;
    return true;
}

static bool find_old_versions(const struct fleet *fleet, const struct pool *pool,
                              const struct vm *vm, struct old_versions *held) {
    const struct pool_row *row = &pool->row;
    const struct contribution *part = contribution_latest(&vm->sharing, pool->token);
    *held =
        (struct old_versions){.pool = row->pool ? row->pool : row->pool_id,
                              .shared_id = part ? part->shared_id : NAN,
                              .pool_bytes = row->size_bytes,
                              .pool_used_pct = row->used_pct,
                              .is_pool_short = row->used_pct >= row->watermark_pct ||
                                               text_equals(pool->latest->reason, no_space_reason)};
    return pool->account && !pool->account->unknown_why
               ? take_from_account(pool, vm, held)
               : take_from_contribution(fleet, pool, vm, part, held);
}

double old_versions_pct(const struct old_versions *held) {
    return percent(held->group_bytes > held->bytes ? held->group_bytes : held->bytes,
                   held->pool_bytes);
}

void sharing_note_old_versions(const struct fleet *fleet, struct vm *vm) {
    struct old_versions *most = &vm->sharing.old_versions, held;
    *most = (struct old_versions){0};
    for (size_t i = 0; i < fleet->pools.count; i++) {
        const struct pool *pool = fleet->pools.items[i];
        if (pool_may_have_member(pool, vm) && find_old_versions(fleet, pool, vm, &held) &&
            (!most->pool || compare_numbers(-old_versions_pct(&held), -old_versions_pct(most)) < 0))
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
