/* The layout of a pool's file, for its members and for the monitor. docs/pool-design.md explains
 * it. Table.java and Strings.java read tables and strings directly.
 *
 * The chain of blocks is authoritative, and each change to it takes effect with one store. Fields
 * that are marked "derived" are rebuilt from the chain after a member died holding the pool lock.
 *
 * Every atomic is sequentially consistent. Clearing `dirty` and then reading it hands the plain
 * fields from one lock holder to the next. Clearing a hold bit and then reading it orders a view's
 * last read before the block is reused. */
#ifndef COMMON_SHM_POOL_FORMAT_H
#define COMMON_SHM_POOL_FORMAT_H

#include "common/util/hash.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#define POOL_MAGIC UINT64_C(0x0a6c6f6f70636d76) /* "vmcpool\n" */

enum {
    POOL_FORMAT = 1,
    GRANULE = 16,
    MAX_MEMBERS = 256,
    MEMBER_WORDS = MAX_MEMBERS / 64,
    MAX_NAME_BYTES = 151,
    MAX_STRING_BYTES = 1000 << 20,
    SIZE_CLASSES = 32
};

/* A block's offset in the file, in granules. 0 means none. */
typedef uint32_t pool_ref;

enum block_kind {
    BLOCK_FREE,
    BLOCK_STRING, /* strings and classes are interned bytes after a struct block */
    BLOCK_CLASS,
    BLOCK_VERSION, /* versions, loaders (shared jars) and locks are a struct item */
    BLOCK_LOADER,
    BLOCK_LOCK,
    BLOCK_KINDS
};

struct block {
    _Atomic uint64_t word; /* granules << 32 | unused bytes at the end << 8 | kind */
    pool_ref next;         /* derived: the next block in its free list or hash bucket */
    uint32_t hash;         /* of its bytes, or of an item's name */
};

struct member_set {
    _Atomic uint64_t words[MEMBER_WORDS];
};

enum item_state {
    ITEM_RESERVED, /* its refs are not zeroed yet */
    ITEM_BUILDING,
    ITEM_NAMED,
    ITEM_RETIRED,
    ITEM_STATES
};

/* Shape.java has the same constants in the same order. */
enum shape {
    SHAPE_BYTES,
    SHAPE_CHARS,
    SHAPE_SHORTS,
    SHAPE_INTS,
    SHAPE_LONGS,
    SHAPE_FLOATS,
    SHAPE_DOUBLES,
    SHAPE_TEXT_TABLE,
    SHAPE_BYTES_TABLE,
    SHAPE_GRAPH,
    SHAPES
};

/* An item is followed by its name, padded to a granule, then by its refs, then by its data.
 *   array: The data is the elements.
 *   graph: The data is a Java serialisation stream, whose strings are indexes into the refs.
 *   table: The refs are an open-addressed hash table of key and value pairs. The data is the
 *          slot of each entry as a uint32_t. A loader is a table from class names to classes. */
struct item {
    struct block block;
    struct member_set holders;
    _Atomic uint8_t state;
    uint8_t was_listed;      /* a shared GC has already listed its holders */
    _Atomic uint16_t copies; /* copies in progress; only a hint, as a death leaves it too high */
    uint16_t shape;
    uint16_t map_class; /* the class that Java copies a table into */
    uint64_t closure_id, version;
    uint64_t payload_bytes; /* the size that the monitor shows: its data and its strings */
    uint64_t data_bytes;
    uint64_t checksum; /* of refs and data */
    uint32_t ref_count;
    pool_ref loader;
    uint32_t name_bytes;
    uint32_t head_checksum; /* of `shape` to `name_bytes`; set when the item is named */
};

/* The geometry never changes. `magic` and `format` keep their offsets in every format version. */
struct geometry {
    uint64_t magic;
    uint32_t format;
    uint32_t bucket_count;
    uint64_t pool_id;
    uint64_t watermark_bytes;
    pool_ref first, end; /* the range of the blocks; `end` is also the end of the file */
    uint64_t checksum;
};

struct block_totals {
    uint64_t count[BLOCK_KINDS], bytes[BLOCK_KINDS];
};

struct member {
    _Atomic uint32_t joined;
    uint32_t has_collector; /* only a local GC reveals which views it has dropped */
    uint64_t token;
    char name[80];
};

enum gc_phase {
    GC_IDLE,
    GC_START,
    GC_CONTRIBUTION,
    GC_RELEASE,
    GC_DONE,
    GC_PHASES
};

/* Which holders of garbage a shared GC lists. A listed member must contribute a local GC. */
enum listing {
    LIST_NOBODY,
    LIST_NEW_HOLDERS, /* only those of garbage that no earlier GC has found */
    LIST_ALL_HOLDERS
};

/* The state of a shared GC. The atomics are also read without the pool lock. */
struct shared_gc {
    _Atomic uint32_t phase;
    uint16_t reason, listing;
    _Atomic uint64_t id, start_unix_ns;
    _Atomic uint64_t due_unix_ns; /* from this time on, listed members are forced to collect */
    uint64_t started_by;
    uint64_t release_unix_ns, end_unix_ns;
    uint64_t missed_garbage; /* an item was retired after the members were listed */
    struct member_set listed, pending;
    struct block_totals before, after;
};

struct pool_header {
    struct geometry geometry;
    _Atomic uint32_t dirty;       /* set while the pool lock is held */
    _Atomic uint32_t has_garbage; /* a GC might now free something that the last one could not */
    _Atomic uint32_t events;      /* a futex that wakes the member threads */
    _Atomic uint32_t contended;   /* a futex; 1 while a member waits for the pool lock */
    uint64_t last_closure_id;
    /* How many allocations in a row failed after listing all holders, and when one last tried. */
    uint64_t failed_allocations, backoff_unix_ns;
    uint64_t listed_all_unix_ns;
    _Atomic uint64_t garbage_since_unix_ns;
    _Atomic uint64_t trigger_bytes; /* the fill at which the watermark starts the next GC */
    _Atomic uint64_t idle_since_unix_ns;
    _Atomic uint64_t used_bytes_at_unlock; /* for members that read it without the lock */
    uint64_t reported_bytes, reported_vms; /* as last published to the monitor */
    struct shared_gc gc, last_gc;          /* the running one, and the last that finished */
    struct block_totals totals;            /* derived */
    pool_ref free_lists[SIZE_CLASSES];     /* derived */
    struct member members[MAX_MEMBERS];
    pool_ref buckets[]; /* derived: the directory, a chained hash table */
};

_Static_assert(sizeof(struct block) == GRANULE, "any remainder of a split must hold a block");
_Static_assert(sizeof(struct item) == 112, "items are part of the format");
_Static_assert(offsetof(struct pool_header, buckets) == 25584, "the header is part of the format");

/* The byte ranges of the file's locks.
 * A lock's length is its holder's slot plus one, so F_OFD_GETLK reveals the holder. The ranges are
 * far enough apart that the kernel never merges them. */
#define RANGE_AT(index) ((off_t)(index)*2 * MAX_MEMBERS)
#define RANGE_OF_POOL RANGE_AT(0)
#define RANGE_OF_MEMBER(slot) RANGE_AT(1 + (slot))
#define RANGE_OF_LOCK(ref) RANGE_AT(1 + MAX_MEMBERS + (uint64_t)(ref))

static inline bool set_has(const struct member_set *set, unsigned slot) {
    return set->words[slot / 64] >> slot % 64 & 1;
}

static inline uint64_t granules_for(uint64_t bytes) {
    return (bytes + GRANULE - 1) / GRANULE;
}

static inline uint64_t block_word(enum block_kind kind, uint64_t granules, uint64_t unused_bytes) {
    return granules << 32 | unused_bytes << 8 | kind;
}

static inline enum block_kind block_kind(const struct block *block) {
    return (enum block_kind)(block->word & 0xff);
}

static inline uint32_t block_granules(const struct block *block) {
    return (uint32_t)(block->word >> 32);
}

/* The block's size with its header, but without the padding. */
static inline uint64_t block_bytes(const struct block *block) {
    return (uint64_t)block_granules(block) * GRANULE - (block->word >> 8 & (GRANULE - 1));
}

static inline bool block_is_item(const struct block *block) {
    return block_kind(block) >= BLOCK_VERSION;
}

static inline char *item_name(const struct item *item) {
    return (char *)(item + 1);
}

static inline uint64_t item_head_bytes(uint64_t name_bytes) {
    return sizeof(struct item) + granules_for(name_bytes) * GRANULE;
}

static inline pool_ref *item_refs(const struct item *item) {
    return (pool_ref *)((char *)item + item_head_bytes(item->name_bytes));
}

static inline void *item_data(const struct item *item) {
    return item_refs(item) + item->ref_count;
}

/* The size of the item's refs and data together. */
static inline uint64_t item_body_bytes(const struct item *item) {
    return item->ref_count * sizeof(pool_ref) + item->data_bytes;
}

static inline uint32_t item_head_checksum(const struct item *item) {
    size_t from = offsetof(struct item, shape);
    return (uint32_t)hash_checksum((const char *)item + from,
                                   offsetof(struct item, head_checksum) - from);
}

static inline bool shape_is_table(unsigned shape) {
    return shape == SHAPE_TEXT_TABLE || shape == SHAPE_BYTES_TABLE;
}

static inline bool item_is_valid(const struct item *item) {
    uint64_t bytes = block_bytes(&item->block);
    return bytes >= sizeof *item && item->name_bytes <= MAX_NAME_BYTES &&
           item->data_bytes <= bytes && item->state < ITEM_STATES && item->shape < SHAPES &&
           item_head_bytes(item->name_bytes) + item_body_bytes(item) == bytes;
}

/* Whether the block lies inside the `granules_left` of the pool, and its parts inside the block. */
static inline bool block_is_valid(const struct block *block, uint32_t granules_left) {
    return block_granules(block) > 0 && block_granules(block) <= granules_left &&
           block_kind(block) < BLOCK_KINDS && block_bytes(block) >= sizeof *block &&
           (!block_is_item(block) || item_is_valid((const struct item *)block));
}

static inline uint64_t geometry_file_bytes(const struct geometry *geometry) {
    return (uint64_t)geometry->end * GRANULE;
}

static inline pool_ref first_block(uint32_t bucket_count) {
    return (pool_ref)granules_for(offsetof(struct pool_header, buckets) +
                                  bucket_count * sizeof(pool_ref));
}

static inline uint64_t geometry_checksum(const struct geometry *geometry) {
    return hash_checksum(geometry, offsetof(struct geometry, checksum));
}

static inline bool geometry_is_valid(const struct geometry *geometry) {
    return geometry->checksum == geometry_checksum(geometry) && geometry->bucket_count &&
           geometry->first == first_block(geometry->bucket_count) &&
           geometry->end > geometry->first;
}

#endif
