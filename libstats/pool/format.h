/* A pool's file. docs/pool-design.md explains it; vmc/pool/Table.java reads tables and strings.
 *
 * The chain of blocks is the truth, and each change to it takes effect with one store. What is
 * marked "derived" is rebuilt from it after a member died with the lock.
 *
 * Every atomic is sequentially consistent. Clearing and reading `dirty` passes the plain fields
 * from one holder of the lock to the next. Clearing and reading a hold bit puts a view's last read
 * before the block's reuse. */
#ifndef POOL_FORMAT_H
#define POOL_FORMAT_H

#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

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

/* A block's offset in the file, in granules. 0 is none. */
typedef uint32_t pool_ref;

enum block_kind {
    BLOCK_FREE,
    BLOCK_STRING, /* these two are interned: bytes after a struct block */
    BLOCK_CLASS,
    BLOCK_VERSION, /* these three are a struct item */
    BLOCK_LOADER,
    BLOCK_LOCK,
    BLOCK_KINDS
};

struct block {
    _Atomic uint64_t word; /* granules << 32 | unused bytes at the end << 8 | kind */
    pool_ref next;         /* derived: in its free list or its bucket */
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

/* vmc/pool/Shape.java has the same, in the same order. */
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

/* Followed by its name, padded to a granule, then its refs, then its data.
 *   array: the elements are the data.
 *   graph: the data is a Java serialisation stream, whose strings are indexes into the refs.
 *   table: the refs are an open-addressed hash table of key and value pairs, and the data is the
 *          slot of each entry as a uint32_t. A loader is a table of class names to classes. */
struct item {
    struct block block;
    struct member_set holders;
    _Atomic uint8_t state;
    uint8_t was_listed;      /* its holders have been asked for it */
    _Atomic uint16_t copies; /* in progress; a hint, which a death leaves too high */
    uint16_t shape;
    uint16_t map_class; /* what Java copies a table into */
    uint64_t closure_id, version;
    uint64_t payload_bytes; /* as the monitor counts it: the data or strings that were given */
    uint64_t data_bytes;
    uint64_t checksum; /* of refs and data */
    uint32_t ref_count;
    pool_ref loader;
    uint32_t name_bytes;
    uint32_t head_checksum; /* of `shape` to `name_bytes`, once it is named */
};

/* Never changes. `magic` and `format` stay where they are in every format. */
struct geometry {
    uint64_t magic;
    uint32_t format;
    uint32_t bucket_count;
    uint64_t pool_id;
    uint64_t watermark_bytes;
    pool_ref first, end; /* of the blocks; `end` is also the file's */
    uint64_t checksum;
};

struct census {
    uint64_t count[BLOCK_KINDS], bytes[BLOCK_KINDS];
};

struct member {
    _Atomic uint32_t joined;
    uint32_t has_collector; /* it learns only from a local GC which views it has dropped */
    uint64_t token;
    char name[80];
};

enum stage {
    STAGE_IDLE,
    STAGE_START,
    STAGE_CONTRIBUTION,
    STAGE_RELEASE,
    STAGE_DONE,
    STAGES
};

/* Which holders of garbage a cycle asks to collect. */
enum listing {
    LIST_NOBODY,
    LIST_NEW_HOLDERS,
    LIST_ALL_HOLDERS
};

/* A shared GC. The atomics are also read without the lock. */
struct cycle {
    _Atomic uint32_t stage;
    uint16_t reason, listing;
    _Atomic uint64_t id, start_unix_ns;
    _Atomic uint64_t due_unix_ns; /* from when members are forced to collect */
    uint64_t started_by;
    uint64_t release_unix_ns, end_unix_ns;
    uint64_t missed_garbage; /* a name was withdrawn after the members were listed */
    struct member_set listed, pending;
    struct census before, after;
};

struct pool_header {
    struct geometry geometry;
    _Atomic uint32_t dirty;         /* set by whoever has the lock */
    _Atomic uint32_t garbage_waits; /* a cycle might free what the last one could not */
    _Atomic uint32_t news;          /* a futex: a cycle changed */
    _Atomic uint32_t contended;     /* a futex: someone waits for the lock */
    uint64_t last_closure_id;
    uint64_t vain_collections, vain_unix_ns; /* by creates that asked all holders, in a row */
    uint64_t listed_all_unix_ns;
    _Atomic uint64_t garbage_since_unix_ns;
    _Atomic uint64_t trigger_bytes, idle_since_unix_ns;
    _Atomic uint64_t settled_bytes;        /* in use as the lock was last let go */
    uint64_t reported_bytes, reported_vms; /* what the monitor was last told */
    struct cycle cycle, finished_cycle;
    struct census census;              /* derived */
    pool_ref free_lists[SIZE_CLASSES]; /* derived */
    struct member members[MAX_MEMBERS];
    pool_ref buckets[]; /* derived: all that has a key, chained by its hash */
};

_Static_assert(sizeof(struct block) == GRANULE, "any remainder of a split must hold a block");
_Static_assert(sizeof(struct item) == 112, "items are part of the format");
_Static_assert(offsetof(struct pool_header, buckets) == 25584, "the header is part of the format");

#endif
