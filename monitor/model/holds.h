/* The account of a pool's bytes: what is in the pool, and which members keep it there. The table
 * holds is built from it on demand. */
#ifndef MODEL_HOLDS_H
#define MODEL_HOLDS_H

#include "model/fleet.h"
#include "model/hold_table.h"

enum {
    /* The share of a pool that a VM's old versions must take to be a finding. */
    OLD_VERSIONS_PCT = 25,
    /* VMs that keep less than that, but this much each, count together. */
    SMALL_KEEPER_PCT = 5
};

/* What the bytes in use are spent on. */
struct pool_bytes {
    double data, strings, metadata, overhead;
};

static inline double pool_bytes_sum(struct pool_bytes bytes) {
    return bytes.data + bytes.strings + bytes.metadata + bytes.overhead;
}

void pool_bytes_add(struct pool_bytes *sum, struct pool_bytes bytes);

/* A version, a jar or a lock; or all the garbage of one name. */
struct pool_entry {
    enum pool_part part;
    const char *name;
    double version, retired;
    uint64_t closure_id;
    struct pool_bytes bytes;
    double payload_bytes; /* as its holders count it: with every string, and no overhead */
    bool was_listed;      /* a shared GC has asked its holders to collect */
    bool precedes_current;
    unsigned holders;
};

struct hold {
    const struct pool_entry *entry;
    double share_bytes;
    bool is_confirmed;
};

/* A member of the pool that is alive. */
struct holder {
    uint64_t token;
    const char *vm, *name; /* `vm` is NULL if the member is no VM that the monitor sees */
    double pid;
    bool is_selected;
    bool has_collector, owes_contribution;
    struct vector holds; /* owns its items, which go by closure and then by version */

    double current_bytes, old_bytes;
    double confirmed_bytes, confirmed_share_bytes, confirmed_versions; /* of the old ones */
    bool only_lags; /* for each closure, it kept at most the version before one that is in use */
};

struct pool_account {
    double time;
    const char *unknown_why; /* a constant; if it is set, there are no entries */
    double free_bytes;
    struct vector entries, holders; /* each owns its items */
    struct map texts;
};

/* NULL is allowed. */
void pool_account_free(struct pool_account *account);

/* Decides which of a member's holds are confirmed, and sums them. `latest` is its latest
 * contribution to this pool, or NULL. */
void holder_sum_up(struct holder *holder, const struct contribution *latest);

/* Sums the pool's bytes by part, and those in use by what they are spent on. */
struct pool_bytes holds_sum(const struct pool *pool, double part_bytes[POOL_PARTS]);

/* Whether much of the pool is old versions that no holder is known to keep. */
bool holds_need_shared_gc(const struct pool *pool);
#define HOLDS_SHARED_GC_HINT "to learn who keeps the old versions, run `vmctop pool gc %s`"

/* Adds a newly allocated row for each hold of a selected member. Without a selection, it also adds
 * what nobody holds, and the free space. */
void holds_list(const struct fleet *fleet, struct vector *rows);

#endif
