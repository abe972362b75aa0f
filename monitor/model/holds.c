#include "model/holds.h"

#include <stdlib.h>

void pool_bytes_add(struct pool_bytes *sum, struct pool_bytes bytes) {
    sum->data += bytes.data;
    sum->strings += bytes.strings;
    sum->metadata += bytes.metadata;
    sum->overhead += bytes.overhead;
}

void pool_account_free(struct pool_account *account) {
    if (!account)
        return;
    for (size_t i = 0; i < account->holders.count; i++)
        vector_free_items(&((struct holder *)account->holders.items[i])->holds);
    vector_free_items(&account->holders);
    vector_free_items(&account->entries);
    map_free(&account->texts);
    free(account);
}

static int by_closure_then_version(const void *left, const void *right) {
    const struct pool_entry *a = (*(struct hold *const *)left)->entry,
                            *b = (*(struct hold *const *)right)->entry;
    int order = (a->closure_id > b->closure_id) - (a->closure_id < b->closure_id);
    return order ? order : compare_numbers(a->version, b->version);
}

/* A JVM's hold outlasts the view until its next GC, so only a contribution shows what it keeps. The
 * file does not say which shared GC listed a version. While a contribution is due, the bytes that
 * the one before reported are taken to be the oldest versions. */
static void confirm_holds(struct holder *holder, const struct contribution *latest) {
    double reported_bytes = latest ? latest->old_version_bytes : 0;
    if (isnan(reported_bytes))
        reported_bytes = holder->owes_contribution ? 0 : INFINITY;
    for (size_t i = 0; i < holder->holds.count; i++) {
        struct hold *hold = holder->holds.items[i];
        const struct pool_entry *entry = hold->entry;
        if (entry->part != POOL_PART_OLD)
            continue;
        hold->is_confirmed = !holder->has_collector || (latest && entry->was_listed &&
                                                        entry->payload_bytes <= reported_bytes);
        if (hold->is_confirmed)
            reported_bytes -= entry->payload_bytes;
    }
}

/* Any reader is one version behind for a moment, and a shared GC may come in that moment. */
static bool is_one_behind(const struct hold *hold, const struct hold *next) {
    if (!next || next->entry->closure_id != hold->entry->closure_id)
        return hold->entry->precedes_current;
    return !next->is_confirmed && next->entry->version == hold->entry->version + 1;
}

void holder_sum_up(struct holder *holder, const struct contribution *latest) {
    struct vector *holds = &holder->holds;
    if (holds->count)
        qsort(holds->items, holds->count, sizeof *holds->items, by_closure_then_version);
    confirm_holds(holder, latest);
    holder->only_lags = true;
    for (size_t i = 0; i < holds->count; i++) {
        const struct hold *hold = holds->items[i];
        double bytes = pool_bytes_sum(hold->entry->bytes);
        holder->current_bytes += hold->entry->part == POOL_PART_CURRENT ? bytes : 0;
        holder->old_bytes += hold->entry->part == POOL_PART_OLD ? bytes : 0;
        if (!hold->is_confirmed)
            continue;
        holder->confirmed_bytes += bytes;
        holder->confirmed_share_bytes += hold->share_bytes;
        holder->confirmed_versions++;
        holder->only_lags &= is_one_behind(hold, i + 1 < holds->count ? holds->items[i + 1] : NULL);
    }
}

struct pool_bytes holds_sum(const struct pool *pool, double part_bytes[POOL_PARTS]) {
    const struct pool_account *account = pool->account;
    struct pool_bytes sum = {0};
    for (int part = 0; part < POOL_PARTS; part++)
        part_bytes[part] = 0;
    for (size_t i = 0; i < account->entries.count; i++) {
        const struct pool_entry *entry = account->entries.items[i];
        part_bytes[entry->part] += pool_bytes_sum(entry->bytes);
        pool_bytes_add(&sum, entry->bytes);
    }
    part_bytes[POOL_PART_FREE] = account->free_bytes;
    return sum;
}

bool holds_need_shared_gc(const struct pool *pool) {
    if (!pool->account)
        return false;
    double parts[POOL_PARTS], confirmed_bytes = 0;
    holds_sum(pool, parts);
    for (size_t i = 0; i < pool->account->holders.count; i++)
        confirmed_bytes +=
            ((const struct holder *)pool->account->holders.items[i])->confirmed_bytes;
    return percent(parts[POOL_PART_OLD] - confirmed_bytes, pool->row.size_bytes) >=
           OLD_VERSIONS_PCT;
}

static struct hold_row row_of_part(const struct pool *pool, enum pool_part part,
                                   const char *closure, double bytes) {
    struct hold_row row;
    table_clear_row(&holds_table, &row);
    row.time = pool->account->time;
    row.host = pool->row.host;
    row.pool = pool->row.pool;
    row.pool_id = pool->row.pool_id;
    row.part = part;
    row.closure = closure;
    row.bytes = row.share_bytes = bytes;
    return row;
}

static struct hold_row row_of_entry(const struct pool *pool, const struct pool_entry *entry) {
    struct hold_row row = row_of_part(pool, entry->part, entry->name, pool_bytes_sum(entry->bytes));
    row.version = entry->version;
    row.retired = entry->retired;
    row.holders = entry->holders;
    row.data_bytes = entry->bytes.data;
    row.string_bytes = entry->bytes.strings;
    row.metadata_bytes = entry->bytes.metadata;
    row.overhead_bytes = entry->bytes.overhead;
    return row;
}

static void add_row(struct vector *rows, struct hold_row row) {
    vector_add(rows, table_copy_row(&holds_table, &row));
}

static void add_holds(const struct pool *pool, const struct holder *holder, struct vector *rows) {
    for (size_t i = 0; i < holder->holds.count; i++) {
        const struct hold *hold = holder->holds.items[i];
        struct hold_row row = row_of_entry(pool, hold->entry);
        row.vm = holder->vm;
        row.name = holder->name;
        row.pid = holder->pid;
        row.share_bytes = hold->share_bytes;
        if (row.part == POOL_PART_OLD)
            row.confirmed = hold->is_confirmed;
        add_row(rows, row);
    }
}

static void add_unheld(const struct pool *pool, struct vector *rows) {
    const struct pool_account *account = pool->account;
    for (size_t i = 0; i < account->entries.count; i++) {
        const struct pool_entry *entry = account->entries.items[i];
        if (!entry->holders)
            add_row(rows, row_of_entry(pool, entry));
    }
    double free_bytes = account->free_bytes;
    if (account->unknown_why) {
        add_row(rows, row_of_part(pool, POOL_PART_UNKNOWN, "(unknown)", pool->row.used_bytes));
        free_bytes = pool->row.size_bytes - pool->row.used_bytes;
    }
    add_row(rows, row_of_part(pool, POOL_PART_FREE, "(free)", free_bytes >= 0 ? free_bytes : NAN));
}

void holds_list(const struct fleet *fleet, struct vector *rows) {
    for (size_t i = 0; i < fleet->pools.count; i++) {
        const struct pool *pool = fleet->pools.items[i];
        for (size_t j = 0; pool->account && j < pool->account->holders.count; j++) {
            const struct holder *holder = pool->account->holders.items[j];
            if (holder->is_selected)
                add_holds(pool, holder, rows);
        }
        if (pool->account && !fleet->selection)
            add_unheld(pool, rows);
    }
}
